//! The stages of an upgrade as files, for Tofinos.

use libtest_mimic::Trial;
use serde_json::{Value, json};
use tpc::backend::StoredBuild;

use crate::linking::fitting::fit_in;
use crate::support::project::{Project, assert_has, contents};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    let tools = [tpc::host::tofino::COMPILER, "python3"];
    let mut trials = trials![
        each_stage_is_a_folder,
        a_damaged_record_is_named,
        a_record_of_version_1_opens_whole,
        usual_frames_keep_the_tag_that_the_next_program_reads,
        a_tofino_cannot_join_a_shortened_tag
    ];
    trials.extend(
        trials![needs &tools; a_bridge_fits_the_chip, a_bridge_that_reads_tags_fits_the_chip],
    );
    trials
}

/// Slicing runs, and the project adds a second property.
fn growing() -> Project {
    let project = Project::example("slicing");
    project.edit("tpc.toml", "router.p4", "tna-router.p4");
    project.run("compile", 0);
    project.write("short.tpc", "check { if (length(path) > 3) reject(\"is too long\"); }");
    project.edit("tpc.toml", "\"slicing.tpc\"", "\"slicing.tpc\", \"short.tpc\"");
    project
}

fn each_stage_is_a_folder() {
    let project = growing();
    let (before, running) = (contents(&project.path("build")), project.manifest("build"));
    let planned = project.run("deploy --upgrade --dry-run", 0).out;
    assert!(contents(&project.path("build")) == before && !project.path("build/upgrade").exists());
    assert_has(&planned, "s1: turn the first hops over (build/upgrade/stages/2-turn)");

    let said = project.run("deploy --upgrade --format json", 0).json();
    let from = format!("{:08x}", running["report"]["build"].as_u64().unwrap());
    assert_eq!(said["from"][0], from);
    let [bridge, turn, last] = ["1-bridge", "2-turn", "3-final"]
        .map(|it| contents(&project.path("build/upgrade/stages").join(it)));
    assert!(bridge["leaf.p4"] == turn["leaf.p4"] && bridge["s1-bfrt.py"] != turn["s1-bfrt.py"]);
    assert_eq!(last["transit.p4"], contents(&project.path("build"))["transit.p4"]);
    assert_eq!(project.run("deploy --upgrade", 0).out, planned);
    assert_eq!(project.run(&format!("deploy --upgrade --from {from}"), 0).out, planned);
    assert_has(
        &project.run("deploy --upgrade --from unlinked --dry-run", 0).out,
        "from no checker",
    );
    assert_has(
        &project.run("deploy --upgrade --from 12ab", 2).err,
        "has no record of build 000012ab",
    );
    assert_has(
        &project.run("deploy --upgrade --encapsulation prefix", 2).err,
        "cannot change the encapsulation",
    );
}

fn a_damaged_record_is_named() {
    let project = growing();
    let (name, _) = contents(&project.path("build/builds")).pop_first().unwrap();
    let name = format!("build/builds/{name}");
    project.edit(&name, "\"source\":0", "\"source\":7");
    assert_has(&project.run("deploy --upgrade", 2).err, "is damaged");
    project.write(&name, &project.read(&name)[..100]);
    assert_has(&project.run("deploy --upgrade", 2).err, &format!("cannot read `{name}`"));
}

/// `stored.json` has slicing, loops and a sensor, as the first release with records stored them.
fn a_record_of_version_1_opens_whole() {
    let (project, text) = (growing(), include_str!("stored.json"));
    let stored: StoredBuild = serde_json::from_str(text).unwrap();
    assert_eq!(
        serde_json::to_value(&stored).unwrap(),
        serde_json::from_str::<Value>(text).unwrap()
    );
    let build = format!("{:08x}", stored.manifest.report.build);
    project.write(format!("build/builds/{build}.json"), text);
    project.run(&format!("deploy --upgrade --from {build}"), 0);
    let bridge = project.manifest("build/upgrade/stages/1-bridge")["report"].to_string();
    ["left its slice", "too many bytes", "is too long"]
        .iter()
        .for_each(|it| assert_has(&bridge, it));
}

/// Slicing runs in a program whose usual frames alone get the tag.
fn with_usual_frames() -> Project {
    let project = Project::example("slicing");
    let mut topology: Value = serde_json::from_str(&project.read("routed.json")).unwrap();
    topology["switches"].as_object_mut().unwrap().values_mut().for_each(|it| *it = json!({}));
    project.write("routed.json", topology.to_string());
    project.write("router.p4", include_str!("../linking/programs/tna-split.p4"));
    project.run("compile", 0);
    project
}

fn a_bridge_that_reads_tags_fits_the_chip() {
    let project = with_usual_frames();
    project.write("slicing.tpc", "check { if (length(path) > 3) reject; }");
    project.run("deploy --upgrade", 0);
    assert!(fit_in(&project, "build/upgrade/stages/2-turn", &["s1"]).stages <= 6);
}

fn usual_frames_keep_the_tag_that_the_next_program_reads() {
    let project = with_usual_frames();
    project.edit("router.p4", "0xBF03: unwrap;", "0xBF03: unwrap; 0xBF04: unwrap;");
    assert_has(&project.run("deploy --upgrade --dry-run", 2).err, "cannot read the tag of build");
    project.edit("router.p4", "0xBF03: unwrap; 0xBF04: unwrap;", "0xBF02: unwrap;");
    assert_has(&project.run("deploy --upgrade --dry-run", 0).out, "turn the first hops over");
}

fn a_tofino_cannot_join_a_shortened_tag() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    let running = project.manifest("build")["report"]["build"].as_u64().unwrap();
    project.edit("tpc.toml", "router.p4", "tna-router.p4");
    let said = project.run(&format!("deploy --upgrade --from {running:08x}"), 2).err;
    assert_has(&said, "a Tofino cannot read the telemetry of the running build");
}

fn a_bridge_fits_the_chip() {
    let project = growing();
    project.run("deploy --upgrade", 0);
    assert!(fit_in(&project, "build/upgrade/stages/2-turn", &["s1", "s4"]).stages <= 6);
}
