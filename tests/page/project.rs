//! Projects for `tpc` to draw.

use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::support::project::Project;

impl Project {
    /// Slicing on a fat tree of 80 switches and 128 hosts, with `core5` in a slice of its own.
    pub fn fat_tree() -> Project {
        let project = Project::example("slicing");
        let (mut hosts, mut switches, mut links) = (Map::new(), Map::new(), Vec::new());
        let address = |host: usize| format!("10.0.0.{}", host + 1);
        let mut add_switch = |name: &str, port_to: &dyn Fn(usize) -> usize| {
            let routes = (0..128).map(|host| {
                format!("table_add routes forward {}/32 => {}\n", address(host), port_to(host))
            });
            project.write(format!("routes/{name}.txt"), routes.collect::<String>());
            switches.insert(name.to_owned(), json!({"cli_input": format!("routes/{name}.txt")}));
        };
        for index in 0..32 {
            let (pod, own) = (index / 4, index % 4);
            let (edge, aggregation) = (format!("edge{index}"), format!("agg{index}"));
            add_switch(&edge, &|host| host % 4 + if host / 4 == index { 1 } else { 5 });
            add_switch(&aggregation, &|host| host / 4 % 4 + if host / 16 == pod { 1 } else { 5 });
            for port in 0..4 {
                let host = 4 * index + port;
                let mac = format!("02:00:00:00:00:{host:02x}");
                hosts.insert(format!("h{host}"), json!({"ip": address(host) + "/16", "mac": mac}));
                links.extend([
                    [format!("h{host}"), format!("{edge}-p{}", port + 1)],
                    [
                        format!("{edge}-p{}", port + 5),
                        format!("agg{}-p{}", 4 * pod + port, own + 1),
                    ],
                    [
                        format!("{aggregation}-p{}", port + 5),
                        format!("core{}-p{}", 4 * own + port, pod + 1),
                    ],
                ]);
            }
        }
        (0..16).for_each(|core| add_switch(&format!("core{core}"), &|host| host / 16 + 1));
        let topology = json!({"hosts": hosts, "switches": switches, "links": links});
        project.write("routed.json", topology.to_string());
        project.write("values.toml", "default.slice = 1\nswitches.core5.slice = 2\n");
        fs::remove_file(project.path("scenarios.toml")).unwrap();
        project
    }

    /// Runs a command with `--html`, and returns the page's path.
    pub fn draw(&self, arguments: &str, status: i32) -> PathBuf {
        self.run(&format!("{arguments} --html page.html"), status);
        self.path("page.html")
    }

    /// The model in the page that was last drawn.
    pub fn model(&self) -> Value {
        let page = self.read("page.html");
        let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }
}
