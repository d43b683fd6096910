//! The flag, as a user meets it.

use libtest_mimic::Trial;

use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        the_claims_follow_the_properties,
        each_rollout_and_encapsulation_is_proved,
        it_covers_failed_links,
        it_needs_a_property_and_a_network,
        with_no_entries_nothing_is_proved
    ]
}

fn project() -> Project {
    Project::copy_of("tests/linked/project")
}

fn answers(project: &Project, arguments: &str, status: i32) -> Vec<String> {
    let report = project.run(&format!("verify --linked --format json {arguments}"), status).json();
    let claims = report["linked"]["claims"].as_array().unwrap().iter();
    claims.map(|it| it["answer"].as_str().unwrap().to_owned()).collect()
}

fn the_claims_follow_the_properties() {
    let out = project().run("verify --linked", 1).out;
    assert_has(&out, "violated slicing\n");
    assert_has(&out, "holds    the linked checker rejects and reports as the properties say\n");
    assert_has(&out, "holds    no telemetry leaves the network\n");
    assert_has(&out, "frames that are sent with another build's telemetry");
}

fn each_rollout_and_encapsulation_is_proved() {
    let project = project();
    for flags in [
        "--rollout monitor",
        "--rollout off",
        ". slicing.tpc volume.tpc --mode edge --encapsulation prefix",
    ] {
        assert_eq!(answers(&project, flags, 1), ["holds"; 3], "{flags}");
    }
}

fn it_covers_failed_links() {
    assert_eq!(
        answers(&Project::copy_of("examples"), "fast-reroute --failures 1", 0),
        ["holds"; 3]
    );
}

fn it_needs_a_property_and_a_network() {
    let project = project();
    project.edit("tpc.toml", "properties =", "# ");
    assert_has(&project.run("verify --linked", 2).err, "`--linked` needs a property");
    assert_has(&project.run("verify switch.p4 --linked", 2).err, "`--linked` needs a");
}

fn with_no_entries_nothing_is_proved() {
    let project = project();
    ["s1.txt", "s2.txt", "leaf.txt"].into_iter().for_each(|file| project.write(file, ""));
    assert_eq!(answers(&project, "", 1), ["unknown"; 3]);
}
