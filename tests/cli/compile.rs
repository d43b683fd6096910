use std::fs;

use crate::support::project::{Project, assert_has, contents};

/// Of an output folder's entries, `builds` is no file.
pub const FOLDERS: usize = 1;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        the_manifest_names_files_that_hold_everything,
        with_no_topology_there_is_one_switch,
        compiling_again_changes_nothing,
        a_failed_compile_leaves_earlier_output,
        a_users_file_is_never_overwritten,
        only_untouched_output_is_cleared_away,
        a_pass_can_be_printed,
    ]
}

fn the_manifest_names_files_that_hold_everything() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    let manifest: serde_json::Value =
        serde_json::from_str(&project.read("build/manifest.json")).unwrap();
    let switch = &manifest["switches"]["s1"];
    assert_eq!(
        [&manifest["version"], &manifest["max_hops"], &switch["id"], &switch["report_port"]],
        [1, 13, 1, 511]
    );
    let file = |key: &str| project.read(&format!("build/{}", switch[key].as_str().unwrap()));
    for part in ["routes", "tpc_", "mirroring_add"] {
        assert_has(&file("commands"), part);
    }
    for part in ["routes", "tpc_", "clone_session_id"] {
        assert_has(&file("runtime_json"), part);
    }
    project.write("alone/linked.p4", file("program"));
    crate::support::project::run(&project.path("alone"), "check --p4 linked.p4", 0);
}

fn with_no_topology_there_is_one_switch() {
    let project = Project::example("slicing");
    fs::remove_file(project.path("tpc.toml")).unwrap();
    let manifest = project.run("compile slicing.tpc --p4 router.p4 --format json", 0).json();
    assert_eq!(manifest["switches"].as_object().unwrap().keys().collect::<Vec<_>>(), ["any"]);
    assert_eq!(manifest["max_hops"], 255);
    assert_has(&project.run("sim slicing.tpc --p4 router.p4", 2).err, "no topology");
}

fn compiling_again_changes_nothing() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    let first = contents(&project.path("build"));
    project.run("compile", 0);
    assert_eq!(contents(&project.path("build")), first);
    assert_eq!(fs::read_dir(project.path("build")).unwrap().count(), first.len() + FOLDERS);
}

fn a_failed_compile_leaves_earlier_output() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    fs::remove_file(project.path("build/s5-commands.txt")).unwrap();
    fs::create_dir(project.path("build/s5-commands.txt")).unwrap();
    let before = contents(&project.path("build"));
    assert_has(&project.run("compile --mode edge", 2).err, "it is a folder");
    project.edit("slicing.tpc", "reject", "rejekt");
    project.run("compile", 2);
    project.run("compile -o fresh", 2);
    assert_eq!(contents(&project.path("build")), before);
    assert_eq!(fs::read_dir(project.path("build")).unwrap().count(), before.len() + FOLDERS + 1);
    assert!(!project.path("fresh").exists());
}

fn a_users_file_is_never_overwritten() {
    let project = Project::example("slicing");
    project.write("s1-commands.txt", project.read("routes/s1.txt"));
    let before = contents(&project.path(""));
    assert_has(&project.run("compile -o .", 2).err, "tpc did not write it");
    assert_eq!(contents(&project.path("")), before);

    // Nor is one that tpc once wrote, and that is now an input.
    project.run("compile", 0);
    project.write("build/s1-commands.txt", project.read("routes/s1.txt"));
    project.edit("routed.json", "routes/s1.txt", "build/s1-commands.txt");
    assert_has(&project.run("compile", 2).err, "is an input");
    assert_eq!(project.read("build/s1-commands.txt"), project.read("routes/s1.txt"));
}

fn only_untouched_output_is_cleared_away() {
    let project = Project::example("slicing");
    project.run("compile", 0);
    project.write("build/notes.txt", "mine");
    project.write("build/s5-runtime.json", "edited");
    project.edit("routed.json", "s5", "s6");
    project.run("compile", 0);
    assert!(!project.path("build/s5-commands.txt").exists());
    assert_eq!(
        [project.read("build/notes.txt"), project.read("build/s5-runtime.json")],
        ["mine", "edited"]
    );
}

fn a_pass_can_be_printed() {
    let project = Project::example("slicing");
    let plain = project.run("compile", 0).out;
    let printed = project.run("compile --print-after all", 0).out;
    assert_has(printed.strip_suffix(&plain).unwrap(), "slice");
}
