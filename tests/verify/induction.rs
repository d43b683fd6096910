//! Networks in which packets go further than a proof follows them.

use libtest_mimic::Trial;
use serde_json::Value;

use super::networks::one_way_ring;
use crate::support::project::{Project, assert_has};
use crate::support::trials;

const STAYS_IN_ITS_SLICE: &str =
    "control bit<8> slice;\nbit<8> first = slice;\ntelemetry { if (first != slice) reject; }";

pub fn trials() -> Vec<Trial> {
    trials![
        a_property_holds_beside_an_endless_loop,
        what_fires_only_after_many_rounds_does_not_hold,
        a_value_from_an_earlier_frame_is_not_taken_for_a_later_one,
        routes_of_any_length_are_proved,
        a_violation_is_found_among_routes_of_any_length,
        linked_code_is_proved_for_routes_of_any_length,
    ]
}

fn with_property(project: Project, property: &str) -> Project {
    let settings = "properties = ['p.tpc']\nvalues = 'values.toml'\n";
    project.write("tpc.toml", project.read("tpc.toml") + settings);
    project.write("values.toml", if property.contains("slice") { "default.slice = 1" } else { "" });
    project.write("p.tpc", property);
    project
}

/// Packets for 10.0.0.9 go round for ever.
fn endless_ring(property: &str) -> Project {
    let project = with_property(one_way_ring(3), property);
    for file in ["s1.txt", "s2.txt", "s3.txt"] {
        project.write(file, project.read(file) + "table_add routes send 10.0.0.9/32 => 2\n");
    }
    project
}

/// Hosts choose each port, and the place of the next choice.
fn source_routed(property: &str) -> Project {
    let project = with_property(one_way_ring(3), property);
    ["s1.txt", "s2.txt", "s3.txt"].iter().for_each(|it| project.write(it, ""));
    project.write("net.p4", include_str!("routed.p4"));
    project
}

fn verify(project: &Project, flags: &str) -> Value {
    let found = project.run(&format!("verify --format json {flags}"), 1).json();
    assert_eq!(found["loops"]["answer"], "violated", "{found:#}");
    assert!(found["unfinished"].is_null(), "{found:#}");
    found
}

#[track_caller]
fn assert_answer(found: &Value, answer: &str) {
    assert_eq!(found["properties"][0]["answer"], answer, "{found:#}");
}

fn a_property_holds_beside_an_endless_loop() {
    assert_answer(&verify(&endless_ring(STAYS_IN_ITS_SLICE), ""), "holds");
}

fn what_fires_only_after_many_rounds_does_not_hold() {
    for property in [
        "bit<64> seen;\ntelemetry { seen = seen << 1 | 1; if (seen >> 50 != 0) report; }",
        "telemetry { if (path_length == 200) report; }",
    ] {
        for flags in ["", "--idle"] {
            let found = verify(&endless_ring(property), flags);
            assert_answer(&found, "unknown");
            assert_has(&found.to_string(), "loop for longer than they were followed");
        }
    }
}

/// The EtherType falls by one at each hop, and has fallen by 90 only after the walk has ended.
fn a_value_from_an_earlier_frame_is_not_taken_for_a_later_one() {
    let project = endless_ring(
        "bit<16> first = %hdr.frame.ether_type;\ntelemetry { if (first - %hdr.frame.ether_type == 90) report; }",
    );
    project.edit("net.p4", "default: accept;", "default: ip;");
    project.edit("net.p4", "// after routing", "hdr.frame.ether_type = hdr.frame.ether_type - 1;");
    assert_answer(&verify(&project, ""), "unknown");
}

fn routes_of_any_length_are_proved() {
    let found = verify(&source_routed(STAYS_IN_ITS_SLICE), "");
    assert_answer(&found, "holds");
    assert!(found["longest_path"].is_null(), "{found:#}");
}

fn a_violation_is_found_among_routes_of_any_length() {
    let project = source_routed("check { if (path_length > 5) report; }");
    assert_answer(&verify(&project, ""), "violated");
    project.run("test . build/p.witness.toml", 0);
}

fn linked_code_is_proved_for_routes_of_any_length() {
    let project = source_routed(STAYS_IN_ITS_SLICE);
    project.write("values.toml", "default.slice = 1\nswitches.s3.slice = 2\n");
    let found = verify(&project, "--linked");
    assert_answer(&found, "violated");
    let claims = found["linked"]["claims"].as_array().unwrap();
    assert!(claims.len() == 3 && claims.iter().all(|it| it["answer"] == "holds"), "{found:#}");
}
