//! `tpc diff`, as its user meets it.

use libtest_mimic::Trial;

use crate::support::project::{Output, Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_fabric_implements_one_big_switch,
        a_changed_route_is_a_class_of_packets,
        a_loop_is_not_a_drop,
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

fn bad_input_is_refused() {
    let project = Project::example("slicing");
    assert_has(&project.run("diff . router.p4", 2).err, "`router.p4` is not a project");
    assert_has(
        &project.run("diff . . --ignore hdr.ipv4.tll", 2).err,
        "`hdr.ipv4.tll` is not a header",
    );
    assert_has(&project.run("diff . . --timeout 0", 1).out, "It is unknown whether");
}
