//! Each kind of suggestion, on a network where it is there to be found, and the command's files.

use serde_json::{Value, json};

use crate::support::project::{Project, assert_has, contents};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        a_routed_fabric_gets_a_project_that_holds,
        an_access_list_and_a_tunnel_are_described,
        failures_leave_only_what_survives_them,
        only_earlier_suggestions_are_replaced,
        nothing_is_offered_without_a_proof,
    ]
}

fn names(said: &Value) -> Vec<&str> {
    said["properties"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

/// The properties that `tpc verify` finds violated.
fn violated(project: &Project, arguments: &str) -> Vec<String> {
    let report = project.run(&format!("verify {arguments} --format json"), 1).json();
    let claims = report["properties"].as_array().unwrap().iter();
    claims
        .filter(|it| it["answer"] == "violated")
        .map(|it| it["name"].as_str().unwrap().into())
        .collect()
}

fn a_routed_fabric_gets_a_project_that_holds() {
    let project = Project::example("slicing");
    let said = project.run("suggest -o out --format json --deny-warnings", 0).json();
    for name in "loops paths longest-path reachability destinations valley-free unchanged-ipv4-dst"
        .split(' ')
    {
        assert!(names(&said).contains(&name), "{name}: {said:#}");
    }
    assert_eq!(said["withheld"], json!([]));
    project.run("verify out --deny-warnings", 0);
    project.run("fmt --check out", 0);
    assert_has(&project.run("sim out", 0).out, "30 delivered, 0 rejected, 0 reports");
    assert_eq!(
        project.run("compile out --format json", 0).json()["telemetry_bytes"],
        said["telemetry_bytes"]
    );
    assert_has(&project.read("out/reachability.tpc"), "when %hdr.ipv4.ttl >= 4;");
    assert_has(&project.read("out/tpc.toml"), "rollout = \"monitor\"");

    // The entries are read in place, so a change to them shows at once.
    project.edit("routes/s1.txt", "10.0.2.3/32 => 3", "10.0.2.3/32 => 4");
    assert_eq!(violated(&project, "out"), ["paths"]);
}

/// A line of three switches, with a label across the middle one. Neither TCP nor h1 gets to h3.
fn guarded() -> Project {
    let project = Project::copy_of("tests/suggest/guarded");
    project.write("ipv4.p4", include_str!("../../examples/common/ipv4.p4"));
    project
}

fn an_access_list_and_a_tunnel_are_described() {
    let project = guarded();
    let said = project.run("suggest -o out --format json", 0).json();
    for name in ["isolation", "filter-ipv4-protocol", "waypoint-s2", "hidden-headers"] {
        assert!(names(&said).contains(&name), "{name}: {said:#}");
    }
    project.run("verify out", 0);
    for (file, line, caught_by) in [
        ("s1.txt", "table_add access drop 1&&&511 10.0.3.3/32 0&&&0 => 1", "isolation"),
        ("s3.txt", "table_add access drop 0&&&0 10.0.3.3/32 6&&&255 => 1", "filter-ipv4-protocol"),
        ("s3.txt", "table_add labels pop 7 =>", "reachability"),
    ] {
        let whole = project.read(file);
        project.edit(file, line, "");
        let found = violated(&project, "out");
        assert!(found.iter().any(|it| it == caught_by), "{caught_by}: {found:?}");
        project.write(file, whole);
    }
}

fn failures_leave_only_what_survives_them() {
    let project = Project::empty();
    let example = crate::support::project::repository().join("examples/fast-reroute");
    let run = |command: &str, status| {
        crate::support::project::Output::of(project.command(command).arg(&example), status)
    };
    let intact = run("suggest -o intact --format json", 0).json();
    let robust = run("suggest -o robust --failures 1 --format json", 0).json();
    assert!(names(&intact).contains(&"waypoint-s2") && !names(&robust).contains(&"waypoint-s2"));
    assert!(names(&robust).contains(&"reachability"), "{robust:#}");
    project.run("verify robust --failures 1", 0);
    assert!(violated(&project, "intact --failures 1").contains(&"paths".to_owned()));
}

fn only_earlier_suggestions_are_replaced() {
    let project = guarded();
    let before = contents(project.folder());
    assert_has(&project.run("suggest", 0).out, "Nothing is written");
    assert_has(&project.run("suggest -o .", 2).err, "is not a suggestion");
    assert_eq!(contents(project.folder()), before);

    project.run("suggest -o out", 0);
    project.write("out/mine.tpc", "check { reject; }");
    project.edit("s1.txt", "table_add access", "# table_add access");
    project.run("suggest -o out --rollout enforce", 0);
    assert!(project.path("out/mine.tpc").exists() && !project.path("out/isolation.tpc").exists());
    assert_has(&project.read("out/tpc.toml"), "rollout = \"enforce\"");
    project.write("out/paths.tpc", "check { reject; }");
    assert_has(&project.run("suggest -o out", 2).err, "paths.tpc` exists");
}

fn nothing_is_offered_without_a_proof() {
    let project = guarded();
    assert_has(&project.run("suggest -o out --timeout 0", 2).err, "the time limit was reached");
    // An assumption becomes part of each property, with the values that it reads.
    project.write("values.toml", "[default]\nleast = 9");
    project.run("suggest -o assumed --values values.toml --assume %hdr.ipv4.ttl>@least", 0);
    assert_has(&project.read("assumed/paths.tpc"), "when %hdr.ipv4.ttl > @least;");
    project.run("verify assumed --deny-warnings", 0);
    ["s1.txt", "s2.txt", "s3.txt"].iter().for_each(|it| project.write(it, ""));
    let output = project.run("suggest -o out", 1);
    assert_has(&output.err, "--live");
    assert!(!project.path("out").exists());
}
