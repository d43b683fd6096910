//! `deploy --follow` on real switches, while the values are edited.

use libtest_mimic::Trial;

use super::isolated;
use super::lab::{GRPC, Lab, THRIFT};
use super::project::{Project, assert_has};
use crate::support::wire::eventually;

const GOOD: u16 = 80;
const BAD: u16 = 23;
const DEPLOYED: &str = "values.toml was edited, and is now deployed";
const RESTORED: &str = "had lost its checker, which is now restored";

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("operate::follow::edits_are_deployed_by_thrift", &[], || are_deployed(THRIFT)),
        isolated("operate::follow::edits_are_deployed_by_p4runtime", &[GRPC], || {
            are_deployed(GRPC)
        }),
        isolated("operate::follow::a_bad_edit_changes_nothing", &[], a_bad_edit_changes_nothing),
        isolated("operate::follow::an_edit_may_need_another_build", &[], may_need_another_build),
    ]
}

impl Lab {
    fn wipe(&self, position: u16) {
        self.cli(position, &format!("reset_state\n{}", self.project.read("routes.txt")));
    }

    #[track_caller]
    fn await_news(&self, text: &str, count: usize) {
        eventually(text, || self.project.read("follow.out").matches(text).count() >= count);
    }
}

fn are_deployed(binary: &'static str) {
    let mut lab = Lab::start(Project::new(), binary);
    let _follow = lab.project.spawn("tpc deploy --follow --rollout enforce", "follow");
    lab.project.wait_for("follow.err", "following");
    // An edit keeps a later rollout, and takes no other file with it.
    lab.deploy("--rollout ports=monitor");
    lab.project.edit("ports.tpc", "!= 0", "== 0");
    lab.project.split_zones(9);
    lab.await_news(DEPLOYED, 1);
    assert!(!lab.delivers(GOOD));
    lab.wipe(1);
    lab.await_news(RESTORED, 1);
    assert!(!lab.delivers(GOOD));
    assert!(lab.fired("zones") > 0);

    // An edit waits for a switch that is away.
    lab.switches.pop();
    lab.project.split_zones(700_000);
    lab.project.wait_for("follow.err", "it is tried again");
    lab.switches.push(lab.start_switch(1));
    lab.await_news(DEPLOYED, 2);
    assert!(lab.delivers(GOOD) && lab.delivers(BAD));
}

fn a_bad_edit_changes_nothing() {
    let lab = Lab::start(Project::new(), THRIFT);
    let _follow = lab.project.spawn("tpc deploy --follow", "follow");
    lab.project.wait_for("follow.err", "following");
    let (values, manifest) = (lab.project.read("values.toml"), lab.project.manifest("build"));
    lab.project.write("values.toml", values.replace("700000", "[oops"));
    lab.project.wait_for("follow.err", "nothing has changed");
    assert_has(&lab.project.read("follow.err"), "┌─ values.toml:");

    // A key of its own for every port outgrows the table.
    let keys = (1..=5000).map(|port| format!("\"10.0.2.2, {port}\" = 1"));
    let closed = format!("closed = {{ {} }}", Vec::from_iter(keys).join(", "));
    lab.project.write("values.toml", format!("[default]\nzone = 700000\n{closed}"));
    lab.project.wait_for("follow.err", "--upgrade");
    assert_eq!(lab.project.manifest("build"), manifest);
    lab.wipe(1);
    lab.await_news(RESTORED, 1);
    assert_eq!([lab.delivers(GOOD), lab.delivers(BAD)], [true, false]);

    lab.project.write("values.toml", values.replace("23", "24"));
    lab.await_news(DEPLOYED, 1);
    assert!(lab.delivers(BAD));
}

/// A code has one byte for up to 256 values.
fn may_need_another_build() {
    let project = Project::new();
    project.edit(
        "zones.tpc",
        "bit<32> zone;",
        "control dict<bit<16>, bit<32>> zone_of; bit<32> zone;",
    );
    project
        .write("zones.tpc", project.read("zones.tpc").replace("@zone", "zone_of[%hdr.ports.dst]"));
    let values = |count: u32| {
        let zones = String::from_iter((1..=count).map(|port| format!("{port} = {port}00000\n")));
        format!("default.closed = {{}}\n[default.zone_of]\n{zones}")
    };
    project.write("values.toml", values(200));
    let lab = Lab::start(project, THRIFT);
    let _follow = lab.project.spawn("tpc deploy --follow", "follow");
    lab.project.wait_for("follow.err", "following");
    lab.project.write("values.toml", values(600));
    lab.project.wait_for("follow.err", "these values need another build");

    // So many entries are written in batches.
    lab.wipe(1);
    lab.await_news(RESTORED, 1);
    lab.project.write("values.toml", values(200));
    lab.await_news("is now deployed: 0 changes", 1);
}
