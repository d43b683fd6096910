//! `tpc diff`, as its user meets it.

use libtest_mimic::Trial;

use super::networks::one_way_ring;
use crate::support::project::{Output, Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_fabric_implements_one_big_switch,
        a_changed_route_is_a_class_of_packets,
        a_loop_is_not_a_drop,
        a_port_with_no_link_is_not_a_drop,
        copies_for_the_controller_are_compared,
        each_copy_counts,
        queues_are_compared,
        meters_are_compared_where_their_colour_shows,
        registers_are_compared_where_their_value_shows,
        every_link_of_a_host_is_compared,
        what_is_left_out_is_unknown,
        bad_input_is_refused,
    ]
}

fn a_fabric_implements_one_big_switch() {
    let examples = Project::copy_of("examples");
    let diff = |flags: &str, status| {
        Output::of(
            examples
                .command(&format!("diff common/big-switch slicing {flags}"))
                .args(["--assume", "%hdr.ipv4.ttl > 3"]),
            status,
        )
        .out
    };
    assert_eq!(
        diff("--ignore hdr.ipv4.ttl,hdr.ipv4.checksum", 0),
        "The networks treat every packet alike.\n"
    );
    assert_has(&diff("--max-classes 1", 1), "changed  hdr.ipv4.ttl, hdr.ipv4.checksum\n");
    let expired =
        examples.run("diff common/big-switch slicing --ignore hdr.ipv4 --max-classes 1", 1).out;
    assert_has(&expired, "hdr.ipv4.ttl in 2..3");
    assert_has(&expired, "physical dropped");
    assert_has(&expired, "more than 1 class");
}

fn changed(file: &str, from: &str, to: &str) -> Output {
    let (before, after) = (Project::example("slicing"), Project::example("slicing"));
    after.edit(file, from, to);
    let output = before.run(&format!("diff . {} -o out", after.folder().display()), 1);
    assert!(before.path("out/difference-1.pcap").exists());
    output
}

fn a_changed_route_is_a_class_of_packets() {
    let told = changed("routes/s2.txt", "10.0.2.3/32 => 1", "10.0.2.3/32 => 2").out;
    assert_has(&told, "from h1, h2, h3, h4, h5, h6\n");
    assert_has(&told, "hdr.ipv4.dst == 10.0.2.3");
    assert_has(&told, "view     delivered to h3 (path: ");
    assert_has(&told, "physical delivered to h4 (path: ");
    assert!(!told.contains("unknown"), "{told}");
}

fn a_loop_is_not_a_drop() {
    let told = changed(
        "routes/s2.txt",
        "table_add routes forward 10.0.2.3/32 => 1",
        "table_add routes forward 10.0.2.3/32 => 1\ntable_add routes forward 10.0.2.128/25 => 3",
    )
    .out;
    assert_has(&told, "hdr.ipv4.dst in 10.0.2.128/25");
    assert_has(&told, "view     dropped");
    assert_has(&told, "physical loops");
}

/// A ring of two, with more in its program and in the entries of `s1`.
fn ring(declarations: &str, code: &str, commands: &str) -> Project {
    let project = one_way_ring(2);
    project.edit("net.p4", "// declarations", declarations);
    project.edit("net.p4", "// after routing", code);
    project.edit("topology.json", r#"{"cli_input""#, r#"{"cpu_port":255,"cli_input""#);
    project.write("s1.txt", project.read("s1.txt") + commands + "\n");
    project
}

#[track_caller]
fn diff(view: &Project, physical: &Project, status: i32) -> String {
    view.run(&format!("diff . {}", physical.folder().display()), status).out
}

/// Each is like itself, and surely unlike the other.
#[track_caller]
fn assert_differ(view: &Project, physical: &Project, words: &str) {
    diff(physical, physical, 0);
    let told = diff(view, physical, 1);
    assert_has(&told, words);
    assert_has(&told, "The networks differ on");
    assert_has(&diff(physical, view, 1), "The networks differ on");
}

fn a_port_with_no_link_is_not_a_drop() {
    let uplink = |port: u16| ring("", "", &format!("table_add routes send 8.0.0.0/8 => {port}"));
    assert_differ(&ring("", "", ""), &uplink(9), "physical delivered to port 9 of s1");
    assert_differ(&uplink(8), &uplink(9), "view     delivered to port 8 of s1");
    assert_differ(&uplink(9), &uplink(255), "physical delivered to the CPU of s1");
    let rewritten = uplink(9);
    rewritten.edit(
        "net.p4",
        "routes.apply();",
        "routes.apply(); if (std.egress_spec == 9) { hdr.ip.src = 1; }",
    );
    assert_differ(&uplink(9), &rewritten, "changed  hdr.ip.src");
}

fn copies_for_the_controller_are_compared() {
    let mirrored = |commands| ring("", "clone(CloneType.I2E, 5);", commands);
    assert_differ(&mirrored(""), &mirrored("mirroring_add 5 255"), "the CPU of s1");
    let digested = |field| ring("", &format!("digest(1, hdr.ip.{field});"), "");
    assert_differ(&ring("", "", ""), &digested("src"), "changed  the digest");
    assert_differ(&digested("dst"), &digested("src"), "changed  the digest");
}

fn each_copy_counts() {
    let copies = |marked: u8| {
        let nodes = (0..3).map(|it| format!("mc_node_create {it} 1\nmc_node_associate 1 {it}\n"));
        let commands = format!("mc_mgrp_create 1\n{}", String::from_iter(nodes));
        let project = ring("", "", &(commands + "table_add routes spread 224.0.0.0/8 => 1"));
        let mark = format!("apply {{ if (std.egress_rid >= {marked}) {{ hdr.ip.src = 1; }} }}");
        project.write("net.p4", project.read("net.p4").replacen("apply {}", &mark, 1));
        project
    };
    assert_differ(&copies(1), &copies(2), "delivered to h1, h1, h1");
}

fn queues_are_compared() {
    let (plain, urgent) =
        (ring("", "", ""), ring("", "if (hdr.ip.src == 7) { std.priority = 1; }", ""));
    assert_differ(&plain, &urgent, "physical dropped");
    urgent.edit("topology.json", r#""cpu_port""#, r#""priority_queues":2,"cpu_port""#);
    assert_differ(&plain, &urgent, "changed  the queue");
    assert_differ(&plain, &ring("", "", "set_queue_rate 10 2"), "changed  the queue");
    assert_differ(&plain, &ring("", "", "set_queue_depth 5"), "changed  the queue");
    diff(&plain, &ring("", "", "set_queue_rate 10 9"), 0);
}

fn meters_are_compared_where_their_colour_shows() {
    const POLICE: &str = "if (meta.value == 2) { drop(); }";
    let metered = |unit: &str, index: &str, then: &str, commands: &str| {
        let code = format!("police.execute_meter({index}, meta.value); {then}");
        ring(&format!("meter(4, MeterType.{unit}) police;"), &code, commands)
    };
    let [fast, slow] = ["1", "0.001"].map(|it| format!("meter_set_rates police 0 {it}:9 {it}:9"));
    let usual = metered("packets", "0", POLICE, &fast);
    for other in [metered("packets", "0", POLICE, &slow), metered("bytes", "0", POLICE, &fast)] {
        assert_differ(&usual, &other, "changed  the rates of the meter Route.police");
    }
    let shared = |index| metered("packets", index, POLICE, "meter_array_set_rates police 1:9 1:9");
    assert_has(&diff(&shared("0"), &shared("hdr.ip.src & 3"), 1), "the cell of the meter");
    diff(
        &usual,
        &metered("packets", "0", POLICE, &format!("{fast}\nmeter_set_rates police 1 5:5 5:5")),
        0,
    );
    diff(&metered("packets", "0", "", &fast), &metered("packets", "0", "", &slow), 0);

    let direct = |commands: &str| {
        let project = ring("direct_meter<bit<8>>(MeterType.packets) police;", POLICE, commands);
        project.edit(
            "net.p4",
            "std.egress_spec = port;",
            "std.egress_spec = port; police.read(meta.value);",
        );
        project.edit("net.p4", "default_action =", "meters = police; default_action =");
        project
    };
    let told = diff(&direct(&fast), &direct(&slow), 1);
    assert_has(&told, "hdr.ip.dst == 10.0.0.1");
    assert!(!told.contains("hdr.ip.dst == 10.0.0.2"), "{told}");
}

fn registers_are_compared_where_their_value_shows() {
    let counting = |step: u8, then: &str, commands: &str| {
        let code = format!("seen.read(meta.value, 0); seen.write(0, meta.value + {step}); {then}");
        ring("register<bit<8>>(1) seen;", &code, commands)
    };
    let limit = "if (meta.value > 9) { drop(); }";
    let usual = counting(1, limit, "");
    assert_differ(&usual, &counting(1, limit, "register_write seen 0 10"), "physical dropped");
    let told = diff(&usual, &counting(2, limit, ""), 1);
    assert_has(&told, "changed  the use of the register Route.seen");
    assert_has(&told, "It is unknown whether");
    diff(&counting(1, "", ""), &counting(2, "", ""), 0);
}

fn every_link_of_a_host_is_compared() {
    let with_second_link = |code| {
        let project = ring("", code, "");
        project.edit("topology.json", r#"["h2","s2-p1"]"#, r#"["h2","s2-p1"],["h1","s2-p7"]"#);
        project
    };
    let closed = with_second_link("if (std.ingress_port == 7) { drop(); }");
    assert_differ(&with_second_link(""), &closed, "from h1 on its link 2\n");
    assert_differ(&ring("", "", ""), &closed, "from h1 on its link 2\n");
    diff(&ring("", "", ""), &with_second_link(""), 0);
}

fn what_is_left_out_is_unknown() {
    let (usual, more) = (ring("", "", ""), ring("", "", ""));
    more.edit("topology.json", r#"["h2","s2-p1"]"#, r#"["h2","s2-p1"],["h9","s2-p7"]"#);
    more.edit("topology.json", r#""h2":{"#, r#""h9":{"ip":"10.0.0.9/8"},"h2":{"#);
    assert_has(&diff(&usual, &more, 1), "`h9` is in only one project");

    let endless = ring("", "if (hdr.ip.src == 7) { send(2); }", "");
    assert_has(
        &diff(&endless, &endless, 1),
        "some packets loop for longer than they were followed",
    );

    ["s1.txt", "s2.txt"].iter().for_each(|it| usual.write(it, ""));
    assert_has(&diff(&usual, &usual, 1), "the switches have no entries");

    let [view, physical] = [(); 2].map(|()| Project::example("nic-pna"));
    diff(&view, &physical, 0);
    physical.write("filter.p4", physical.read("filter.p4") + "const bit<8> ANOTHER = 1;\n");
    assert_has(&diff(&view, &physical, 1), "a NIC's program is not run");
}

fn bad_input_is_refused() {
    let project = Project::example("slicing");
    assert_has(&project.run("diff . router.p4", 2).err, "`router.p4` is not a project");
    assert_has(
        &project.run("diff . . --ignore hdr.ipv4.tll", 2).err,
        "`hdr.ipv4.tll` is not a header",
    );
    assert_has(&project.run("diff . . --timeout 0", 1).out, "It is unknown whether");
}
