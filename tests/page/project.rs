//! Projects for `tpc` to draw.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    /// A copy of an example.
    pub fn example(name: &str) -> Project {
        let project = Project(TempDir::new().unwrap());
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
        for (from, to) in [(name, ""), ("common", ""), ("common/routes", "routes")] {
            fs::create_dir_all(project.path(to)).unwrap();
            for entry in fs::read_dir(examples.join(from)).unwrap().map(Result::unwrap) {
                if entry.path().is_file() {
                    fs::copy(entry.path(), project.path(to).join(entry.file_name())).unwrap();
                }
            }
        }
        project.edit("tpc.toml", "../common/", "");
        project
    }

    /// Slicing on a fat tree of 80 switches and 128 hosts, with `core5` in a slice of its own.
    pub fn fat_tree() -> Project {
        let project = Project::example("slicing");
        let (mut hosts, mut switches, mut links) = (Map::new(), Map::new(), Vec::new());
        let address = |host: usize| format!("10.0.0.{}", host + 1);
        let mut add_switch = |name: &str, port_to: &dyn Fn(usize) -> usize| {
            let routes = (0..128).map(|host| {
                format!("table_add routes forward {}/32 => {}\n", address(host), port_to(host))
            });
            project.write(&format!("routes/{name}.txt"), &routes.collect::<String>());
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
        project.write("routed.json", &topology.to_string());
        project.write("values.toml", "default.slice = 1\nswitches.core5.slice = 2\n");
        fs::remove_file(project.path("scenarios.toml")).unwrap();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, &text.replace(from, to));
    }

    pub fn run(&self, arguments: &str, status: i32) -> Output {
        let mut tpc = Command::new(env!("CARGO_BIN_EXE_tpc"));
        let output = tpc.current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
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
