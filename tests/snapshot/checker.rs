//! The statics and the rollout of real switches.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::isolated;
use crate::operate::lab::{GRPC, Lab, THRIFT};
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("snapshot::checker::is_read_over_thrift", &[], || is_read(THRIFT, "hop")),
        isolated("snapshot::checker::is_read_over_p4runtime", &[GRPC], || is_read(GRPC, "edge")),
    ]
}

fn is_read(binary: &'static str, mode: &str) {
    let project = Project::new();
    project.edit("tpc.toml", "p4 =", &format!("mode = \"{mode}\"\np4 ="));
    let lab = Lab::start(project, binary);
    let (project, protocol) = (&lab.project, if binary == GRPC { "p4runtime" } else { "thrift" });
    let snapshot =
        |flags: &str| project.run(&format!("snapshot -o now --protocol {protocol} {flags}"), 0);
    assert_has(&snapshot("").err, "it has no entries; `tpc deploy` loads them");

    // The switches get values that the project's file then loses.
    let values = project.read("values.toml");
    project.split_zones(9);
    project.edit("values.toml", "10.0.2.2, 23", "10.0.2.2, 25");
    lab.deploy("--rollout zones=monitor");
    project.write("values.toml", values);
    let output = snapshot("");
    assert_has(&output.out, "zones: monitor\nports: enforce\n");
    let held: Value = serde_json::from_str(&project.read("now/values.json")).unwrap();
    assert_eq!(held["switches"]["s2"]["zone"], 9);
    assert_eq!(held["switches"]["s2"]["closed"], json!({"167772674, 25": 0x100000000001u64}));
    assert_eq!(held["switches"]["s1"]["zone"], Value::Null);
    let (commands, settings) = (project.read("now/s1-commands.txt"), project.read("now/tpc.toml"));
    assert!(!commands.contains("tpc_") && !commands.contains("mirroring"), "{commands}");
    assert!(!commands.contains("mc_"), "{commands}");
    assert!(!settings.contains("checker") && !settings.contains("static"), "{settings}");

    let answer = |arguments: &str| {
        let output = project.command(&format!("verify {arguments} --format json")).output();
        let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        report["properties"][0]["answer"].as_str().unwrap().to_owned()
    };
    assert_eq!(answer("-o proofs"), "holds");
    assert_eq!(answer("--live -o proofs"), "violated");
    if binary == GRPC {
        // The routes were written by Thrift, behind the P4Runtime server's back.
        assert_has(&output.err, "out-of-sync");
        assert_eq!(answer("now"), "unknown");
        return;
    }
    assert_eq!(commands.lines().count(), 2);
    assert_eq!(answer("now"), "violated");
    assert_eq!(project.run("sim now", 0).out, project.run("sim --live", 0).out);
    assert_eq!(project.run("sim now", 0).out.contains(" 0 rejected"), lab.delivers(80));
    assert_has(&project.run("cover --live -o proofs", 0).out, "Exercised");
    assert_has(&project.run("suggest --live -o suggested", 0).out, "paths (");
    assert_eq!(project.read("suggested/s1-commands.txt"), commands);
    project.run("verify suggested", 0);
    project.run("compile now", 0);
    assert_eq!(project.manifest("now/build")["properties"]["zones"]["rollout"], "monitor");

    lab.deploy("--only s1 --rollout zones=off");
    assert_has(&snapshot("").err, "the switches disagree");
    assert_has(&snapshot("--mode edge").err, "give the properties and flags that it was compiled");
    assert_eq!(answer("now"), "unknown");
    assert_has(&snapshot("--only s1").out, "s2: not read");
    let swapped = "--switch s1=thrift://127.0.0.1:9091 --switch s2=thrift://127.0.0.1:9090";
    assert_has(&project.run(&format!("snapshot -o now {swapped}"), 2).err, "switch id 2, not 1");
}
