//! Prefix keys on real switches: deployed, changed and read back.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::isolated;
use crate::operate::lab::{GRPC, Lab, THRIFT};
use crate::support::project::Project;

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("snapshot::prefixes::over_thrift", &[], || are_read_back(THRIFT, "hop")),
        isolated("snapshot::prefixes::over_p4runtime", &[GRPC], || are_read_back(GRPC, "edge")),
    ]
}

/// The first dict takes `lpm`, and the others `ternary`.
const PROPERTY: &str = "
    control dict<prefix<32>, bit<16>> lowest;
    control dict<(prefix<32>, prefix<16>), bool> closed;
    control set<prefix<9>> entrances;
    telemetry {
        if (%hdr.ports.dst < lowest[%hdr.ipv4.dst] || closed[%hdr.ipv4.dst, %hdr.ports.dst]) reject;
        if (ingress_port not in entrances) reject;
    }";

fn are_read_back(binary: &'static str, mode: &str) {
    let project = Project::new();
    project.edit("tpc.toml", "\"zones.tpc\", ", "");
    project.edit("tpc.toml", "p4 =", &format!("mode = \"{mode}\"\np4 ="));
    project.edit("tpc.toml", "values.toml", "values.json");
    project.write("ports.tpc", PROPERTY);
    let first = json!({
        "lowest": {"0.0.0.0/0": 90, "10.0.2.0/23": 20},
        "closed": {"0.0.0.0/0, 0x0/0": true, "10.0.0.0/8, 0x40/10": false, "10.0.2.2/32, 0x0/11": false},
        "entrances": ["0x0/8"],
    });
    let give = |project: &Project, values: &Value| {
        project.write("values.json", json!({"default": values}).to_string());
    };
    give(&project, &first);
    let lab = Lab::start(project, binary);
    let delivered = || [10, 23, 40, 80].map(|port| lab.delivers(port));
    lab.deploy("");
    assert_eq!(lab.deploy(""), [0, 0]);
    assert_eq!(delivered(), [false, true, false, true]);

    // A zero hides the shorter prefixes, so it is no missing key.
    let second = json!({
        "lowest": {"0.0.0.0/0": 90, "10.0.2.2/31": 0},
        "closed": {"10.0.0.0/8, 0x50/12": true, "10.0.2.0/24, 0x10/12": true},
        "entrances": ["0x0/0"],
    });
    give(&lab.project, &second);
    lab.deploy("");
    assert_eq!(lab.deploy(""), [0, 0]);
    assert_eq!(delivered(), [true, false, true, false]);

    give(&lab.project, &first);
    let protocol = if binary == GRPC { "p4runtime" } else { "thrift" };
    lab.project.run(&format!("snapshot -o now --protocol {protocol}"), 0);
    let held: Value = serde_json::from_str(&lab.project.read("now/values.json")).unwrap();
    assert_eq!(held["switches"], json!({"s1": second, "s2": second}));
}
