//! Prefix keys in the values file, and under INT. `examples/prefixes` runs on every other engine.

use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![bad_keys_are_named, are_looked_up_under_int, are_facts_for_coverage]
}

fn bad_keys_are_named() {
    for (key, error) in [
        ("10.0.3.1/24", "has bits set past its first 24"),
        ("10.0.3.0/33", "length must be from 0 to 32"),
        ("10.0.3.0/", "length must be from 0 to 32"),
        ("::/0", "is not of 32 bits"),
        ("10.0.3.6/32", "already has another value"),
    ] {
        let project = Project::example("prefixes");
        project.edit("values.toml", "\"10.0.3.0/24\" =", &format!("\"{key}\" ="));
        assert_has(&project.run("check", 2).err, error);
    }
    let project = Project::example("prefixes");
    project.edit("prefixes.tpc", "dict<prefix<32>", "dict<bit<32>");
    assert_has(&project.run("check", 2).err, "declare the key as a `prefix<32>`");
}

fn are_looked_up_under_int() {
    let project = Project::example("prefixes");
    project.edit("prefixes.tpc", "when %hdr.ethernet.ether_type == %ETHERTYPE_IPV4;", "");
    let int = "telemetry = 'int'\nint_unchanged = ['hdr.ipv4.src', 'hdr.ipv4.dst']\np4 =";
    project.edit("tpc.toml", "p4 =", int);
    assert_has(&project.run("test", 0).out, "2 passed");
}

fn are_facts_for_coverage() {
    let output = Project::example("prefixes").command("cover --format json").output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), "zone_of[10.0.3.0/24] = 2");
}
