//! Registers that keep their values, sequences of packets that change them, and the controller's packets.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::networks::one_way_ring;
use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_register_that_no_packet_writes_keeps_its_value,
        a_broken_firewall_gives_two_packets,
        a_count_takes_as_many_packets_as_it_needs,
        a_controller_may_open_the_way,
        a_loop_of_the_controllers_packets_is_found,
        diff_compares_the_controllers_packets,
    ]
}

/// `h2` never gets a packet from 10.0.0.66.
fn guarded(declarations: &str, code: &str) -> Project {
    let project = one_way_ring(2);
    project.edit("net.p4", "// declarations", declarations);
    project.edit("net.p4", "// after routing", code);
    let property =
        "when %hdr.ip.src == 10.0.0.66 && switch_id == 1;\ncheck { if (switch_id == 2) reject; }";
    project.write("guard.tpc", property);
    project.write("tpc.toml", project.read("tpc.toml") + "properties = ['guard.tpc']\n");
    project
}

fn violation(project: &Project) -> Value {
    let claim = &project.run("verify --format json", 1).json()["properties"][0];
    assert_eq!(claim["answer"], "violated", "{claim:#}");
    claim["violations"][0].clone()
}

fn with_cpu(project: &Project) {
    project.edit(
        "topology.json",
        r#""cli_input":"s1.txt""#,
        r#""cli_input":"s1.txt","cpu_port":64"#,
    );
}

const GATE: &str = "open.read(meta.value, 0);
    if (std.egress_spec == 2 && hdr.ip.src == 0x0a000042 && meta.value != 3) { drop(); }";

fn a_register_that_no_packet_writes_keeps_its_value() {
    let project = guarded("register<bit<8>>(4) open;", GATE);
    project.run("verify", 0);
    project.write("s1.txt", project.read("s1.txt") + "register_write open 0 3\n");
    assert_eq!(violation(&project)["earlier"], json!(null));
}

/// It lets in what an inside host has answered, but files two addresses under one cell.
fn a_broken_firewall_gives_two_packets() {
    let code = "bit<32> cell;
        hash(cell, HashAlgorithm.crc16, 32w0, { std.ingress_port == 1 ? hdr.ip.src : hdr.ip.dst }, 32w64);
        if (std.ingress_port == 3 && hdr.ip.dst != 0x0a000042) { seen.write(cell, 1); }
        seen.read(meta.value, cell);
        if (std.egress_spec == 2 && hdr.ip.src == 0x0a000042 && meta.value == 0) { drop(); }";
    let project = guarded("register<bit<8>>(64) seen;", code);
    project.write("s2.txt", project.read("s2.txt") + "table_add routes send 10.0.0.0/8 => 2\n");
    project.run("verify --idle", 0);
    let found = violation(&project);
    assert_eq!(found["earlier"].as_array().map(Vec::len), Some(1), "{found:#}");
    assert_eq!([&found["earlier"][0]["from"], &found["from"]], ["h2", "h1"]);
    project.run("test build/guard.witness.toml", 0);
    assert_has(&project.run("verify", 1).out, "\n    then h1 sends UDP 10.0.0.66:");
}

fn a_count_takes_as_many_packets_as_it_needs() {
    let code = format!("{GATE} open.write(0, meta.value + 1);");
    let project = guarded("register<bit<8>>(4) open;", &code);
    assert_eq!(violation(&project)["earlier"].as_array().map(Vec::len), Some(3));
    project.run("test build/guard.witness.toml", 0);
    project.edit("net.p4", "meta.value != 3", "meta.value != 30");
    assert_has(&project.run("verify", 1).out, "it depends on state: Route.open = 30");

    project
        .write("guard.tpc", "sensor bit<8> seen;\ntelemetry { seen += 1; if (seen == 2) report; }");
    assert_eq!(violation(&project)["earlier"].as_array().map(Vec::len), Some(1));
}

fn a_controller_may_open_the_way() {
    let code = format!("{GATE} if (std.ingress_port == 64) {{ open.write(0, 3); }}");
    let project = guarded("register<bit<8>>(4) open;", &code);
    assert_has(&project.run("verify", 1).out, "unknown  guard");
    with_cpu(&project);
    assert_eq!(violation(&project)["earlier"][0]["from"], "the CPU of s1");
}

/// Only the controller can send a packet for 10.0.0.9 into the ring, and no switch takes it out.
const CIRCLE: &str = "if (hdr.ip.dst == 0x0a000009 && std.ingress_port != 1) { send(2); }";

fn a_loop_of_the_controllers_packets_is_found() {
    let project = one_way_ring(3);
    project.edit("net.p4", "// after routing", CIRCLE);
    project.write("short.tpc", "check { if (!distinct(path)) reject; }");
    project.run("verify . short.tpc", 0);
    with_cpu(&project);
    let told = project.run("verify . short.tpc", 1).out;
    assert_has(&told, "holds    short\nviolated no forwarding loop\n    the CPU of s1 sends");
    assert_has(&told, "path: s1 s2 s3 s1");
}

fn diff_compares_the_controllers_packets() {
    let [view, physical] = [(); 2].map(|()| one_way_ring(2));
    physical.edit("net.p4", "// after routing", "if (std.ingress_port == 64) { drop(); }");
    let line = format!("diff . {}", physical.folder().display());
    view.run(&line, 0);
    [&view, &physical].into_iter().for_each(with_cpu);
    assert_has(&view.run(&line, 1).out, "1. from the CPU of s1\n");
}
