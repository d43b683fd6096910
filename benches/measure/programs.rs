//! Proofs over public programs with many headers, on four switches and with no assumption.
//!
//! `h1` and `h2` are on port 1 of the leaves `s1` and `s2`, whose ports 2 and 3 lead to the spines.

use std::fmt::Write;
use std::path::Path;

use libtest_mimic::Failed;
use serde_json::{Value, json};

use crate::cost::cost;
use crate::support::needs;
use crate::support::project::{Project, copy_tree};
use crate::table;

const PROPERTY: &str = "check { if (path_length > 3) report; }\n";

pub fn run() -> Result<(), Failed> {
    let corpus = needs::corpus().ok_or("needs TPC_CORPUS")?;
    let fabric = corpus.join("stratum/fabric-tna/p4src");
    let srv6 = corpus.join("opennetworkinglab/ngsdn-tutorial/solution/p4src");
    let dendrite = corpus.join("oxidecomputer/dendrite/dpd/p4");
    let projects = [
        ("fabric-tna", leaf_spine(&fabric, "v1model/fabric_v1model.p4", fabric_entries)),
        ("link_monitor", link_monitor(&corpus.join("p4lang/tutorials/exercises/link_monitor"))),
        ("SRv6", leaf_spine(&srv6, "main.p4", srv6_entries)),
        ("dendrite", leaf_spine(&dendrite, "sidecar.p4", |_| String::new())),
    ];
    table(&[
        "Program",
        "`tpc verify`",
        "Three switches at most",
        "No loop",
        "`tpc cover`",
        "Ratio",
    ]);
    for (name, project) in projects {
        let Some(project) = project else {
            println!("| {name} | not in the corpus | | | | |");
            continue;
        };
        project.write("short.tpc", PROPERTY);
        project.write("tpc.toml", project.read("tpc.toml") + "properties = ['short.tpc']\n");
        // Hosts may choose their routes in each of them, or else there are no entries.
        let proved = cost(&mut project.command("verify --format json --timeout 2m"), 1)?;
        let report: Value = serde_json::from_slice(&proved.output)?;
        let end = if report["unfinished"].is_null() { "" } else { ", unfinished" };
        let [short, loops] =
            [&report["properties"][0], &report["loops"]].map(|it| it["answer"].as_str());
        print!(
            "| {name} | {proved}{end} | {} | {} |",
            short.unwrap_or_default(),
            loops.unwrap_or_default()
        );
        if name == "fabric-tna" {
            let covered = cost(&mut project.command("cover"), 0)?;
            println!(" {covered} | {:.1} |", covered.seconds / proved.seconds);
        } else {
            println!(" | |");
        }
    }
    Ok(())
}

fn link_monitor(exercise: &Path) -> Option<Project> {
    let project = exercise.is_dir().then(Project::empty)?;
    copy_tree(exercise, project.folder());
    project.write(
        "tpc.toml",
        "p4 = 'solution/link_monitor.p4'\ntopology = 'pod-topo/topology.json'\n",
    );
    Some(project)
}

fn leaf_spine(folder: &Path, program: &str, entries: fn(usize) -> String) -> Option<Project> {
    let project = folder.is_dir().then(Project::empty)?;
    let host =
        |at| (format!("h{at}"), json!({ "ip": format!("10.0.{at}.1/16"), "mac": host_mac(at) }));
    let switch = |at| (format!("s{at}"), json!({ "cli_input": format!("s{at}.txt") }));
    let topology = json!({
        "hosts": Value::from_iter([1, 2].map(host)),
        "switches": Value::from_iter([1, 2, 3, 4].map(switch)),
        "links": [
            ["h1", "s1-p1"], ["s1-p2", "s3-p1"], ["s1-p3", "s4-p1"],
            ["h2", "s2-p1"], ["s2-p2", "s3-p2"], ["s2-p3", "s4-p2"],
        ],
    });
    project.write("topology.json", topology.to_string());
    (1..=4).for_each(|at| project.write(format!("s{at}.txt"), entries(at)));
    let (program, define) = (
        folder.join(program),
        Vec::from_iter((program == "sidecar.p4").then_some("__TARGET_TOFINO__=2")),
    );
    let settings = format!("p4 = {program:?}\ninclude = [{folder:?}]\ndefine = {define:?}\n");
    project.write("tpc.toml", settings + "topology = 'topology.json'\n");
    Some(project)
}

fn host_mac(host: usize) -> String {
    format!("02:00:00:00:00:0{host}")
}

fn switch_mac(switch: usize) -> String {
    format!("02:00:00:00:01:0{switch}")
}

/// The port and the MAC address of each next hop from one switch to another, or to its own host.
fn next_hops(from: usize, to: usize) -> Vec<(usize, String)> {
    match (from, to) {
        _ if from == to => vec![(1, host_mac(to))],
        (1 | 2, 1 | 2) => vec![(2, switch_mac(3)), (3, switch_mac(4))],
        (1 | 2, _) => vec![(to - 1, switch_mac(to))],
        (_, 1 | 2) => vec![(to, switch_mac(to))],
        _ => vec![(1, switch_mac(1)), (2, switch_mac(2))],
    }
}

/// A selector's group for each key of its table, with an action for each member.
fn groups(profile: &str, table: &str, groups: Vec<(String, Vec<String>)>) -> String {
    let (mut text, mut member) = (String::new(), 0);
    for (group, (key, actions)) in groups.into_iter().enumerate() {
        writeln!(text, "act_prof_create_group {profile}").unwrap();
        for action in actions {
            writeln!(text, "act_prof_create_member {profile} {action}").unwrap();
            writeln!(text, "act_prof_add_member_to_group {profile} {member} {group}").unwrap();
            member += 1;
        }
        writeln!(text, "table_indirect_add_with_group {table} {key} => {group}").unwrap();
    }
    text
}

/// Routes untagged IPv4 over both spines.
fn fabric_entries(switch: usize) -> String {
    let (mut text, mac) = (String::new(), switch_mac(switch));
    for port in 1..=if switch < 3 { 3 } else { 2 } {
        let kind = if switch < 3 && port == 1 { 1 } else { 2 };
        text += &format!(
            "table_add ingress_port_vlan permit_with_internal_vlan {port} 0 0&&&0 => 10 {kind} 1\n\
             table_add fwd_classifier set_forwarding_type {port} {mac}&&&0xffffffffffff 0x0800&&&0xffff 0x0800 => 2 1\n\
             table_add egress_vlan pop_vlan 10 {port} =>\n"
        );
    }
    let routes = [1, 2].map(|to| {
        writeln!(text, "table_add routing_v4 set_next_id_routing_v4 10.0.{to}.0/24 => {to}")
            .unwrap();
        let hops = next_hops(switch, to).into_iter();
        (
            to.to_string(),
            hops.map(|(port, next)| format!("routing_hashed {port} {mac} {next}")).collect(),
        )
    });
    text + &groups("hashed_profile", "hashed", routes.into())
}

/// Routes IPv6 to the hosts and to every switch's segment id. `s1` sends `h2`'s packets by way of `s3`.
fn srv6_entries(switch: usize) -> String {
    let mut text = format!("table_add my_station_table NoAction {} =>\n", switch_mac(switch));
    writeln!(text, "table_add srv6_my_sid srv6_end 3:{switch}::/128 =>").unwrap();
    for (port, mac) in [1, 2].into_iter().flat_map(|to| next_hops(switch, to)) {
        writeln!(text, "table_add l2_exact_table set_egress_port {mac} => {port}").unwrap();
    }
    if switch == 1 {
        text += "table_add srv6_transit srv6_t_insert_3 2001:2::1/128 => 3:3:: 3:2:: 2001:2::1\n";
    }
    let segments = (1..=4).filter(|&to| to != switch).map(|to| (format!("3:{to}::/128"), to));
    let routes = [1, 2].map(|to| (format!("2001:{to}::/64"), to)).into_iter().chain(segments);
    let routes = routes.map(|(prefix, to)| {
        (prefix, next_hops(switch, to).iter().map(|it| format!("set_next_hop {}", it.1)).collect())
    });
    text + &groups("ecmp_selector", "routing_v6_table", routes.collect())
}
