//! Large tables, large networks, and proofs that do not finish.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use tpc::driver::proof::{ProofOptions, Subject};
use tpc::driver::prove;
use tpc::host::Disk;
use tpc::source::Context;
use tpc::verify::logic::Watch;
use tpc::verify::walk::{End, Sender};

use super::networks::one_way_ring;
use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        the_longest_of_many_prefixes_wins,
        threads_give_the_same_answers,
        an_unfinished_proof_names_the_header_that_took_the_time,
        a_parser_loop_with_too_many_layouts_is_cut_short,
    ]
}

fn subject(cx: &mut Context, project: &Project) -> Subject {
    let project = super::load(cx, project.folder());
    Subject::new(cx, &Disk::default(), project, &[], None).unwrap()
}

fn the_longest_of_many_prefixes_wins() {
    let (project, mut rng, mut routes) = (one_way_ring(2), Rng::with_seed(1), BTreeMap::new());
    let mask = |length: u32| (u64::MAX << (32 - length)) as u32;
    while routes.len() < 1000 {
        let length = rng.u32(8..=32);
        routes.insert((length, rng.u32(..) & 0x0f0f_33ff & mask(length)), rng.u16(4..12));
    }
    let lines = routes.iter().map(|(&(length, address), port)| {
        format!("table_add routes send {}/{length} => {port}\n", Ipv4Addr::from_bits(address))
    });
    project.write("s1.txt", String::from_iter(lines));
    let cx = &mut Context::default();
    let (subject, symbolic) = (subject(cx, &project), &ProofOptions::default().symbolic());
    let (switches, sender) = (subject.switches(cx).unwrap(), Sender::new(symbolic, 2));
    let net = switches.net();
    let sent = subject.traffic(cx, symbolic, &net, &sender).unwrap();
    let walk = net.walk(symbolic, &sent[..1], (&mut (), ()), 0);
    for &(_, near) in routes.keys() {
        let address = near ^ (rng.u32(..) >> rng.u32(..32));
        let expected = (0..=32).rev().find_map(|it| routes.get(&(it, address & mask(it))));
        let frame = [&[0; 12][..], &[8, 0], &[0; 16], &address.to_be_bytes(), &[0; 30]].concat();
        let (solution, logic) = (symbolic.given(&frame, &[(&sender.choice, 0)]), &symbolic.logic);
        let ends = Vec::from_iter(walk.endings.iter().filter(|it| solution.holds(logic, it.when)));
        assert_eq!(ends.len(), 1);
        let port = ends[0].sent.as_ref().map(|it| solution.count(logic, &it.0) as u16);
        assert_eq!((port, ends[0].end == End::Left), (expected.copied(), expected.is_some()));
    }
}

/// A hub, with a host behind each of 32 leaves.
fn star() -> Project {
    let project = one_way_ring(1);
    let (mut topology, mut links) =
        (json!({ "switches": { "s99": { "cli_input": "hub.txt" } } }), Vec::new());
    let route =
        |to: usize, port: usize| format!("table_add routes send 10.0.0.{to}/32 => {port}\n");
    for at in 1..=32 {
        topology["hosts"][format!("h{at}")] = json!({ "ip": format!("10.0.0.{at}/8") });
        topology["switches"][format!("s{at}")] = json!({ "cli_input": format!("s{at}.txt") });
        links.push([format!("h{at}"), format!("s{at}-p1")]);
        links.push([format!("s{at}-p2"), format!("s99-p{at}")]);
        project
            .write(format!("s{at}.txt"), route(at, 1) + "table_add routes send 10.0.0.0/8 => 2\n");
    }
    topology["links"] = json!(links);
    project.write("hub.txt", String::from_iter((1..=32).map(|at| route(at, at))));
    project.write("topology.json", topology.to_string());
    project.write("tpc.toml", project.read("tpc.toml") + "properties = ['it.tpc']\nmax_hops = 3\n");
    project
}

fn threads_give_the_same_answers() {
    let project = star();
    let answers = |property: &str, status| -> Value {
        project.write("it.tpc", property);
        let [one, many] = [1, 8].map(|jobs| {
            let report = project.run(&format!("verify --format json --jobs {jobs}"), status).json();
            json!([
                report["properties"][0]["answer"],
                report["loops"]["answer"],
                report["longest_path"]["switches"]
            ])
        });
        assert_eq!(one, many);
        one
    };
    assert_eq!(answers("check { if (path_length > 3) reject; }", 0), json!(["holds", "holds", 3]));
    let last_host = "when switch_id == 32;\ncheck { if (switch_id == 7) reject; }";
    assert_eq!(answers(last_host, 1)[0], "violated");
    assert_eq!(
        answers("when switch_id == 99;\ncheck { if (switch_id == 7) reject; }", 1)[0],
        "unknown"
    );
    project.edit("hub.txt", "10.0.0.9/32 => 9", "10.0.0.9/32 => 8");
    assert_eq!(answers("check { if (switch_id == 0) report; }", 1)[1], "violated");
}

fn an_unfinished_proof_names_the_header_that_took_the_time() {
    let (project, cx) = (Project::example("loops"), &mut Context::default());
    let settings = project.read("tpc.toml");
    project.write("tpc.toml", &settings[..settings.find("assume").unwrap()]);
    let subject = subject(cx, &project);
    let options = ProofOptions { watch: Watch::with_budget(400_000), ..ProofOptions::default() };
    let report = prove::network(cx, &Disk::default(), &subject, &options, None).unwrap().report;
    let unfinished = report.unfinished.unwrap();
    assert_has(&unfinished.cause.unwrap(), "packets that are sent with `hdr.route[");
    assert!(unfinished.switches_followed > 0);
    let offered = project.command("verify --format json").args(&unfinished.flags).output().unwrap();
    let finished: Value = serde_json::from_slice(&offered.stdout).unwrap();
    assert_eq!(finished["assumptions"], json!([unfinished.flags[1]]));
}

fn a_parser_loop_with_too_many_layouts_is_cut_short() {
    let project = one_way_ring(2);
    let options = "packet.extract(hdr.ip);
        transition select(hdr.ip.start[7:0]) { 7: options; default: accept; }
    }
    state options {
        transition select(packet.lookahead<bit<8>>()) { 1: one; 2: two; default: accept; }
    }
    state one { packet.advance(8); transition options; }
    state two {
        packet.advance(16);
        transition options;
    }
    state unused {";
    project.edit("net.p4", "packet.extract(hdr.ip);", options);
    assert_has(
        &project.run("verify", 1).out,
        "the parser goes back to `options` after `hdr.ip` in too many ways",
    );
    project.run("verify --assume %hdr.ip.start[7:0]!=7", 0);
}
