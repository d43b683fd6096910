//! Small networks of the examples' router, for tests to vary.

use serde_json::{Value, json};

use crate::support::project::{Output, Project};

pub struct Network {
    pub project: Project,
    pub topology: Value,
}

pub const CLASSES: &str = r#"
[classes]
udp = "%hdr.ipv4.protocol == 17"
tcp = "%hdr.ipv4.protocol == 6"
gold = "%hdr.ipv4.dscp == 46"
"#;

/// From `h1` to `h2`.
pub const FLOW: &str = "[[flow]]\nname = 'f'\nfrom = 'h1'\nto = 'h2'\nload = 60\n";

impl Network {
    /// Host `hN` is `10.0.0.N`. Each switch lists its port for each host, or 0 for no route.
    pub fn new(switches: &[(&str, &[u16])], links: Value) -> Network {
        let project = Project::copy_of("examples/common");
        project.write("tpc.toml", "p4 = 'router.p4'\ntopology = 'topology.json'\n");
        let mut topology = json!({ "links": links });
        for (name, ports) in switches {
            let routes = ports.iter().zip(1..).filter(|it| *it.0 != 0).map(|(port, host)| {
                format!("table_add routes forward 10.0.0.{host}/32 => {port}\n")
            });
            project.write(format!("{name}.txt"), routes.collect::<String>());
            topology["switches"][name] = json!({ "cli_input": format!("{name}.txt") });
        }
        for host in 1..=switches[0].1.len() {
            topology["hosts"][format!("h{host}")] = json!({ "ip": format!("10.0.0.{host}/24") });
        }
        Network { project, topology }
    }

    /// `h1 s1 s2 s3 h2`, with `h3` on `s3`. The links between switches have 1 ms and 100 Mbit/s.
    pub fn line() -> Network {
        Network::new(
            &[("s1", &[1, 2, 2]), ("s2", &[1, 2, 2]), ("s3", &[1, 2, 3])],
            json!([
                ["h1", "s1-p1"],
                ["s1-p2", "s2-p1", 1, 100],
                ["s2-p2", "s3-p1", 1, 100],
                ["s3-p2", "h2"],
                ["s3-p3", "h3"],
            ]),
        )
    }

    /// `h1` and `h3` on `s1` can reach `h2` on `s2` by way of `a` or `b`.
    /// Links have 100 Mbit/s, and all routes take `a`.
    pub fn diamond() -> Network {
        Network::new(
            &[("s1", &[1, 3, 2]), ("s2", &[3, 1, 3]), ("a", &[1, 2, 1]), ("b", &[1, 2, 1])],
            json!([
                ["h1", "s1-p1"],
                ["h3", "s1-p2"],
                ["h2", "s2-p1"],
                ["s1-p3", "a-p1", 1, 100],
                ["a-p2", "s2-p3", 1, 100],
                ["s1-p4", "b-p1", 1, 100],
                ["b-p2", "s2-p4", 1, 100],
            ]),
        )
    }

    /// In the diamond, has a hash of the ports choose between `a` and `b`.
    pub fn hash_at_s1(&self) {
        let choice = "routes.apply();
            if (standard_metadata.egress_spec == 3 && hdr.ipv4.dst == 0x0a000002) {
                hash(standard_metadata.egress_spec, HashAlgorithm.crc16, 9w3, { hdr.ports.src, hdr.ports.dst }, 9w2);
            }";
        self.project.edit("router.p4", "routes.apply();", choice);
    }

    pub fn set(&mut self, switch: &str, key: &str, value: Value) -> &mut Network {
        self.topology["switches"][switch][key] = value;
        self
    }

    pub fn save(&self, traffic: &str) {
        self.project.write("topology.json", format!("{:#}", self.topology));
        self.project.write("traffic.toml", traffic);
    }

    #[track_caller]
    pub fn run(&self, traffic: &str, status: i32) -> Output {
        self.save(traffic);
        self.project.run("sla --format json", status)
    }

    /// The result of one query about [`FLOW`], whose keys are separated by `;`.
    #[track_caller]
    pub fn ask(&self, query: &str, status: i32) -> Value {
        self.ask_of(FLOW, query, status)
    }

    #[track_caller]
    pub fn ask_of(&self, flows: &str, query: &str, status: i32) -> Value {
        let traffic = format!("{CLASSES}{flows}[[query]]\n{}\n", query.replace(';', "\n"));
        self.run(&traffic, status).json()["queries"][0].take()
    }
}

/// The worst finding of a query, whether or not it is a violation.
pub fn worst(query: &Value) -> &Value {
    query["violations"].get(0).unwrap_or(&query["tightest"])
}

pub fn path(finding: &Value) -> String {
    let nodes = finding["path"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    nodes.collect::<Vec<_>>().join(" ")
}
