//! `--failures`, as its user meets it in `verify` and `diff`.

use libtest_mimic::Trial;
use serde_json::json;

use super::networks::one_way_ring;
use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_fast_reroute_survives_one_failure_and_not_two,
        a_missing_backup_shows_only_under_a_failure,
        a_packet_in_a_failed_link_counts_as_dropped,
        link_down_may_change_a_multicast_group,
        an_invariant_is_decided_under_failures,
        diff_fails_the_same_link_in_both_networks,
    ]
}

fn examples() -> Project {
    Project::copy_of("examples")
}

fn a_fast_reroute_survives_one_failure_and_not_two() {
    let project = examples();
    for program in ["reroute.p4", "tna-reroute.p4"] {
        let verify = |most, status| {
            let line = format!("verify fast-reroute --p4 fast-reroute/{program} --failures {most}");
            project.run(&line, status).out
        };
        assert_has(&verify(0, 0), "holds    fast-reroute");
        assert_has(&verify(1, 0), "with up to 1 fabric link down\nholds    fast-reroute");
        assert_has(&verify(2, 1), "violated fast-reroute");
        assert_has(&verify(99, 1), "violated fast-reroute");
    }
}

fn a_missing_backup_shows_only_under_a_failure() {
    let project = examples();
    project.run("verify fast-reroute --scenario backup", 0);
    let found = project.run("verify fast-reroute --scenario backup --failures 2 --format json", 1);
    let violation = &found.json()["properties"][0]["violations"][0];
    assert_eq!(violation["failed_links"], json!([["s4-p2", "s2-p2"]]));
    assert_eq!(violation["at"], "s2");
    project.run("test fast-reroute fast-reroute/build/fast-reroute.witness.toml", 0);
}

fn a_packet_in_a_failed_link_counts_as_dropped() {
    let project = examples();
    project.edit("fast-reroute/tpc.toml", "link_down =", "# link_down =");
    let told = project.run("verify fast-reroute --failures 1", 1).out;
    assert_has(&told, "no way round the failure\n    down: s");
    assert_has(&told, "it is lost on a failed link");
    let witness = "fast-reroute/build/fast-reroute.witness.toml";
    assert_has(&project.read(witness), "dropped = true");
    project.run(&format!("test fast-reroute {witness}"), 0);
    // A property that does not look for drops has nothing against a loss.
    project.write("fast-reroute/fast-reroute.tpc", "check { if (path_length > 3) report; }");
    project.run("verify fast-reroute --failures 2", 0);
}

fn link_down_may_change_a_multicast_group() {
    let project = one_way_ring(3);
    let group = "mc_mgrp_create 1\nmc_node_create 0 1\nmc_node_associate 1 0\n";
    for file in ["s1.txt", "s2.txt", "s3.txt"] {
        let routes = "table_add routes spread 10.0.0.9/32 => 1\n";
        project.write(file, project.read(file) + group + routes);
    }
    project
        .write("near.tpc", "when %hdr.ip.dst == 10.0.0.9;\ncheck { if (path_length > 1) report; }");
    project.run("verify . near.tpc --failures 1", 0);
    project.write("tpc.toml", project.read("tpc.toml") + "link_down = ['mc_node_update 0 1 2']\n");
    project.run("verify . near.tpc", 0);
    assert_has(&project.run("verify . near.tpc --failures 1", 1).out, "violated near");
}

fn an_invariant_is_decided_under_failures() {
    let project = examples();
    let check =
        r#"reachability[ingress == "h1"][egress == "h2"][dstIp == egress.ip] verify all result"#;
    project.write("fast-reroute/reach.inv", check);
    let verify = |most, status| {
        project
            .run(&format!("verify fast-reroute fast-reroute/reach.inv --failures {most}"), status)
    };
    verify(1, 0);
    assert_has(&verify(2, 1).out, "does not reach h2");
}

fn diff_fails_the_same_link_in_both_networks() {
    let (view, physical) = (examples(), examples());
    let line = |most| {
        let other = physical.path("fast-reroute");
        format!("diff fast-reroute {} --failures {most} --format json", other.display())
    };
    view.run(&line(1), 0);
    physical.edit("fast-reroute/routes/s1.txt", "=> 2 3", "=> 2 0");
    view.run(&line(0), 0);
    let found = view.run(&line(1), 1).json();
    for difference in found["differences"].as_array().unwrap() {
        assert_eq!(difference["failed_links"][0], json!(["s1-p2", "s2-p1"]), "{found:#}");
        assert_eq!(difference["reason"], json!(null), "{found:#}");
    }
    assert_eq!(found["more"], false);
}
