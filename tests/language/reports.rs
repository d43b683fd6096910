//! What reports show: switches' names, the path, and values that many statements share.

use crate::support::needs;
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = crate::support::trials![switches_are_named, the_path_is_shown_on_request];
    for (target, count) in [("bmv2", 50), ("xdp", 50), ("pna", 50), ("tofino", 4)] {
        let name = format!("language::reports::values_are_shared_on_{target}");
        trials.push(needs::trial(name, &[], move || values_are_shared(target, count)));
    }
    trials
}

fn switches_are_named() {
    let project = Project::example("slicing");
    let source = "control bit<16>[] route; control bit<16> size; bit<16> entered = switch_id;
        check { if (path != route) report(path, route, entered, size, entered + 0x100); }";
    project.write("slicing.tpc", source);
    project.write(
        "scenarios.toml",
        "[[scenario]]\nname = 'a'\n[[scenario.send]]\nfrom = 'h1'\nto = 'h3'",
    );
    project.write("values.toml", "[default]\nroute = ['s1', 9]\nsize = 2");
    let values =
        "path = [s1, s4, s2], route = [s1, 9], entered = s1, size = 2, entered + 0x100 = 257";
    assert_has(&project.run("sim", 0).out, values);
    assert_has(
        &project.run("sim --format json", 0).out.replace([' ', '\n'], ""),
        r#""path":[1,4,2]"#,
    );
}

fn the_path_is_shown_on_request() {
    let project = Project::example("slicing");
    assert!(!project.run("sim", 0).out.contains("path = "));
    project.edit("tpc.toml", "p4 =", "report_path = true\np4 =");
    assert_has(&project.run("sim --mode hop", 0).out, "path = [s1, s4], slice = 1, @slice = 2");
    assert_has(&project.run("sim --mode edge", 0).out, "path = [s1, s4");
    project.run("test", 0);
}

fn values_are_shared(target: &str, count: u16) {
    let project = Project::listing_addresses(count);
    if target == "tofino" {
        project.edit("tpc.toml", "router.p4", "tna-router.p4");
    }
    let shown = project.run(&format!("sim --target {target}"), 0).out;
    let values = "%hdr.ipv4.src = 10.0.1.1, %hdr.ipv4.dst = 10.0.2.3";
    assert_eq!(shown.matches(values).count(), 3, "{shown}");
    assert_eq!(shown.matches(&format!("{values}, %hdr.ports.dst = {count}")).count(), 1, "{shown}");
}
