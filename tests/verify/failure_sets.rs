//! On seeded networks, `--failures` agrees with proving each set of failed links on its own.
//!
//! There a failed link leads to a switch that drops everything, and the files of entries already say
//! what the failure does, so those proofs use nothing of the model of failures.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::trials;

const SWITCHES: usize = 4;
/// One on port 1 of each of the first switches.
const HOSTS: usize = 3;
const PROPERTIES: [(&str, &str); 3] = [
    ("lost", "when %hdr.tiny.dst == 1;\ncheck { if (to_be_dropped) report; }"),
    ("long", "check { if (path_length > 3) report; }"),
    ("avoid", "when %hdr.tiny.dst == 2;\ncheck { if (4 in path) report; }"),
];
/// What tells the switches. Without either, members watch their ports.
const LINK_DOWN: [Option<&str>; 3] =
    [Some("register_write down {port} 1"), Some("table_add failed use_backup {port} =>"), None];

/// By the numbers of its switches, the lower first.
type Link = (usize, usize);

pub fn trials() -> Vec<Trial> {
    trials![one_proof_agrees_with_one_for_each_set]
}

fn port(from: usize, to: usize) -> usize {
    if from == to { 1 } else { to + usize::from(to < from) }
}

fn links() -> Vec<Link> {
    (1..=SWITCHES).flat_map(|b| (1..b).map(move |a| (a, b))).collect()
}

/// With `down`, the network after that failure. Without, one whose links may fail.
fn network(seed: u64, down: Option<&[Link]>) -> Project {
    let (project, mut rng) = (Project::empty(), Rng::with_seed(seed));
    let link_down = LINK_DOWN[seed as usize % LINK_DOWN.len()];
    let is_down = |a: usize, b: usize| down.is_some_and(|it| it.contains(&(a.min(b), a.max(b))));
    for at in 1..=SWITCHES {
        let (mut text, mut member, mut group) = (String::new(), 0, 0);
        for to in 1..=HOSTS {
            let others = (1..=SWITCHES).filter(|it| ![at, to].contains(it));
            let other = rng.choice(Vec::from_iter(others)).unwrap_or(at);
            let backup = if rng.u8(..12) == 0 { 511 } else { port(at, other) };
            let is_spread = link_down.is_none() && at != to && rng.u8(..12) > 0 && at < SWITCHES;
            let mut nexts = if is_spread { vec![to, other] } else { vec![to] };
            nexts.retain(|&next| link_down.is_some() || !is_down(at, next));
            if nexts.is_empty() {
                continue;
            }
            text += "act_prof_create_group spread\n";
            for next in nexts.into_iter().map(|next| port(at, next)) {
                writeln!(text, "act_prof_create_member spread send {next} {backup}").unwrap();
                writeln!(text, "act_prof_add_member_to_group spread {member} {group}").unwrap();
                if link_down.is_none() && down.is_none() {
                    writeln!(text, "act_prof_watch_port spread {member} {group} {next}").unwrap();
                }
                member += 1;
            }
            writeln!(text, "table_indirect_add_with_group routes {to} => {group}").unwrap();
            group += 1;
        }
        for other in (1..=SWITCHES).filter(|&other| is_down(at, other)) {
            let port = port(at, other).to_string();
            text.extend(link_down.map(|it| it.replace("{port}", &port) + "\n"));
        }
        project.write(format!("s{at}.txt"), text);
    }
    let mut wires = Vec::from_iter((1..=HOSTS).map(|it| [format!("h{it}"), format!("s{it}-p1")]));
    for (a, b) in links() {
        let ends = [(a, b), (b, a)].map(|(from, to)| format!("s{from}-p{}", port(from, to)));
        match is_down(a, b) {
            true => {
                ends.into_iter().for_each(|it| wires.push([it, format!("s9-p{}", wires.len())]))
            }
            false => wires.push(ends),
        }
    }
    let hosts = (1..=HOSTS).map(|it| (format!("h{it}"), json!({ "ip": format!("10.0.0.{it}/8") })));
    let switches =
        (1..=SWITCHES).map(|it| (format!("s{it}"), json!({ "cli_input": format!("s{it}.txt") })));
    let sink = down.is_some_and(|it| !it.is_empty()).then(|| ("s9".to_owned(), json!({})));
    let (hosts, switches) = (Value::from_iter(hosts), Value::from_iter(switches.chain(sink)));
    let topology = json!({ "hosts": hosts, "switches": switches, "links": wires });
    project.write("topology.json", topology.to_string());
    project.write("failover.p4", include_str!("failover.p4"));
    PROPERTIES.iter().for_each(|(name, text)| project.write(format!("{name}.tpc"), text));
    let properties = PROPERTIES.map(|it| format!("{}.tpc", it.0));
    let link_down = Vec::from_iter(link_down.filter(|_| down.is_none()));
    project.write(
        "tpc.toml",
        format!(
            "p4 = 'failover.p4'\ntopology = 'topology.json'\nmax_hops = 8\nproperties = {properties:?}\n\
             link_down = {link_down:?}\nassume = '%hdr.tiny.left == 7'\n"
        ),
    );
    project
}

/// The claims, and the one that nothing loops.
fn claims(project: &Project, flags: &str) -> Vec<Value> {
    let output = project.command(&format!("verify --format json {flags}")).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&errors);
    report["properties"].as_array().unwrap().iter().chain([&report["loops"]]).cloned().collect()
}

fn failed_links(violation: &Value) -> Vec<Link> {
    let switch = |end: &Value| end.as_str().unwrap()[1..2].parse::<usize>().unwrap();
    let named = violation["failed_links"].as_array().into_iter().flatten();
    named.map(|ends| (switch(&ends[0]), switch(&ends[1]))).collect()
}

fn one_proof_agrees_with_one_for_each_set() {
    let (mut fewest, all) = (BTreeSet::new(), links());
    let pairs =
        all.iter().enumerate().flat_map(|(at, &b)| all[..at].iter().map(move |&a| vec![a, b]));
    let sets =
        Vec::from_iter([Vec::new()].into_iter().chain(all.iter().map(|&it| vec![it])).chain(pairs));
    for seed in super::seeds(3) {
        let alone = |set: &Vec<Link>| (set.clone(), claims(&network(seed, Some(set)), ""));
        let (each, project) = (BTreeMap::from_iter(sets.iter().map(alone)), network(seed, None));
        for most in [1, 2] {
            for (at, claim) in claims(&project, &format!("--failures {most}")).iter().enumerate() {
                let violating = each.iter().filter(|it| it.1[at]["answer"] == "violated");
                let least = violating.map(|it| it.0.len()).min().filter(|&it| it <= most);
                let context = format!("seed {seed}, {most} failures: {claim:#}");
                assert_eq!(claim["answer"], least.map_or("holds", |_| "violated"), "{context}");
                let named = Vec::from_iter(
                    claim["violations"].as_array().unwrap().iter().map(failed_links),
                );
                assert_eq!(named.iter().map(Vec::len).min(), least, "{context}");
                assert!(named.iter().all(|it| each[it][at]["answer"] == "violated"), "{context}");
                fewest.insert(least);
            }
        }
    }
    assert!([None, Some(1), Some(2)].iter().all(|it| fewest.contains(it)), "only {fewest:?} occur");
}
