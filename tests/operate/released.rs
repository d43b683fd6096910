//! The output folder and the reports of release 138f51e.
//!
//! `released/output` is what that release compiled of `project`, under `--rollout monitor` and with `s2`
//! in zone 9. `released/reports.pcap` is what its `s2` sent for a packet to port 23.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::project::{MESSAGE, Project, assert_has, json_lines};
use crate::support::project::{copy_tree, repository};

pub fn trials() -> Vec<Trial> {
    let mut all = crate::support::trials![reports_are_decoded, codes_and_rollout_are_kept];
    #[cfg(target_os = "linux")]
    all.push(super::isolated("operate::released::switches_are_read", &[], switches_are_read));
    all
}

fn project() -> Project {
    let (project, released) = (Project::new(), repository().join("tests/operate/released"));
    copy_tree(&released.join("output"), &project.path("build"));
    fs::copy(released.join("reports.pcap"), project.path("reports.pcap")).unwrap();
    project
}

fn reports_are_decoded() {
    let output = project().run("watch -r reports.pcap --format json", 0);
    assert_has(&output.err, "1 report, 0 damaged");
    let report = &json_lines(&output.out)[0];
    assert_eq!((&report["switch"], &report["dropped"]), (&json!("s2"), &json!(false)));
    assert_eq!(report["fired"][0]["message"], MESSAGE);
    assert_eq!(report["fired"][0]["values"], json!({"zone": 700_000, "@zone": 9, "path": [1, 2]}));
    assert_eq!(report["fired"][1]["message"], "closed port");
}

fn codes_and_rollout_are_kept() {
    let project = project();
    let codes = || project.manifest("build")["report"]["codes"].take();
    let before = codes();
    assert_has(&before.to_string(), "700000");
    assert_has(&project.run("compile", 0).err, "last deployed as `monitor`");
    assert_eq!(codes(), before);
}

#[cfg(target_os = "linux")]
fn switches_are_read() {
    let lab = super::lab::Lab::start_as_built(project(), super::lab::THRIFT);
    for position in [0, 1] {
        let commands = lab.project.read(&format!("build/s{}-commands.txt", position + 1));
        lab.cli(position, &format!("reset_state\n{commands}"));
    }
    let _watch = lab.project.watch("-i r2");
    assert!(lab.delivers(23));
    assert_eq!([lab.fired("zones"), lab.fired("ports")], [1, 1]);
    lab.project.wait_for("watch.out", "zone = 700000, @zone = 9");
    assert_eq!(lab.project.run("counters", 0).err, "");
    let before = lab.project.read("build/manifest.json");
    assert_has(&lab.project.run("deploy --max-hops 9", 2).err, "`tpc deploy --upgrade`");
    assert_eq!(lab.project.read("build/manifest.json"), before);
}
