//! The tag in programs that need the prefix for some frames, on the line `h1 - s1 - s2 - s3 - h2`.

use libtest_mimic::Trial;
use serde_json::json;
use tpc::backend::{Encapsulation, Rollout};
use tpc::network::topology::{Endpoint, Topology};

use super::line::{H1, frame, line, line_with, relay_edited};
use super::transparency::SLICING;
use crate::support::project::Project;
use crate::support::rig::{Program, Rig, Seen, file};
use crate::support::trials;

/// With no state, one byte of it, and enough for the long stamp.
const PROPERTIES: [&str; 3] = [
    "check { if (ingress_port == 99) reject; }",
    "bit<8> hops; telemetry { hops = hops * 2 + (bit<8>) ingress_port; } check { if (hops == 99) reject; }",
    "bit<32> s; bit<32> t; init { s = @s; t = @t; } check { if (s < @s || t < @t) reject; }",
];

pub fn trials() -> Vec<Trial> {
    trials![
        only_unusual_frames_get_the_prefix,
        a_tofino_forwards_and_copies_as_it_did,
        a_violation_is_caught_in_either_form,
        another_builds_telemetry_is_removed_in_either_form,
        a_forged_tag_is_refused,
        an_address_is_not_taken_for_the_sign_of_recirculation,
        a_controllers_packet_stays_exempt,
        the_prefix_can_be_asked_for,
        a_parser_that_looks_for_the_tags_own_type_gets_the_prefix,
        linked_code_is_proved_on_both_targets,
    ]
}

/// It parses as `tna-split.p4` does.
fn bmv2_text() -> String {
    let text = std::fs::read_to_string(file("linking/programs/split.p4")).unwrap();
    let [start, end] = ["control Route", "control Nothing"].map(|it| text.find(it).unwrap());
    let parameters = "(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std)";
    let route = format!(
        "control Route{parameters} {{ apply {{ std.egress_spec = std.ingress_port ^ 3; }} }}"
    );
    format!(
        "{}{route}\ncontrol Finish{parameters} {{ apply {{ }} }}\n{}",
        &text[..start],
        &text[end..]
    )
}

fn tofino() -> Program {
    Program::read("linking/programs/tna-split.p4")
}

/// `s1` runs the first program, and the others the second.
fn in_each_network(topology: &Topology, property: &str, test: impl Fn(Rig)) {
    let (bmv2, tofino) = (Program::from_text(&bmv2_text()).unwrap(), tofino());
    for programs in [[&bmv2, &bmv2], [&tofino, &tofino], [&bmv2, &tofino], [&tofino, &bmv2]] {
        test(Rig::new(topology, &programs, property));
    }
}

fn sent(orders: u8, types: &[u16]) -> Vec<u8> {
    let part = |ether_type: &u16| match ether_type {
        0xBF02 | 0xBF03 => [&ether_type.to_be_bytes()[..], &frame()[..11], &[orders]].concat(),
        _ => [ether_type.to_be_bytes(), [0, 5]].concat(),
    };
    [&frame()[..11], &[orders], &Vec::from_iter(types.iter().flat_map(part)), &[0xab; 80]].concat()
}

fn usual() -> Vec<u8> {
    sent(0, &[0x0800])
}

fn wrapped() -> Vec<u8> {
    sent(0, &[0xBF02, 0x0800])
}

/// How much the frame has grown on each link between switches.
fn growth(seen: &Seen, frame: &[u8]) -> Vec<usize> {
    seen.arrivals[1..].iter().map(|it| it.2.len() - frame.len()).collect()
}

#[track_caller]
fn assert_arrives(seen: &Seen, frame: &[u8], fired: &[&str]) {
    assert!(seen.out == [(Endpoint::Host(1), frame.to_vec())] && seen.fired() == fired, "{seen}");
}

fn only_unusual_frames_get_the_prefix() {
    for (property, [tag, prefix]) in PROPERTIES.into_iter().zip([[3, 15], [4, 16], [12, 24]]) {
        in_each_network(&line(), property, |rig| {
            let (manifest, mut network) = (rig.built().manifest, rig.linked());
            let told = (manifest.encapsulation, manifest.tag_bytes, manifest.telemetry_bytes);
            assert_eq!(told, (Encapsulation::Tag, Some(tag), prefix));
            for (frame, bytes) in [(usual(), tag), (wrapped(), prefix)] {
                let seen = network.send(H1, &frame);
                assert_arrives(&seen, &frame, &[]);
                assert_eq!(growth(&seen, &frame), [bytes; 2]);
            }
            let tagged = network.send(H1, &usual()).arrivals.remove(1).2;
            assert_eq!(tagged[..14], [&usual()[..12], &[0x88, 0xb5]].concat());
            assert_eq!(tagged[12 + tag..], usual()[12..]);
        });
    }
}

fn a_tofino_forwards_and_copies_as_it_did() {
    let (topology, tofino) = (line_with(json!({ "monitoring_ports": [9] })), tofino());
    let all_types: [&[u16]; 6] = [
        &[0x0800],
        &[0x8100, 0x0800],
        &[0x8100, 0xBF02],
        &[0xBF02, 0x0800],
        &[0xBF02, 0xBF02],
        &[0xBF03],
    ];
    for property in PROPERTIES {
        let rig = Rig::new(&topology, &[&tofino], property);
        let (mut plain, mut linked) = (rig.unlinked().unwrap(), rig.linked());
        for (orders, types) in (0..32).flat_map(|orders| all_types.map(|it| (orders, it))) {
            let [before, after] =
                [&mut plain, &mut linked].map(|it| it.send(H1, &sent(orders, types)));
            let is_same = before.out == after.out && after.reports.is_empty();
            assert!(
                is_same && !before.out.is_empty(),
                "{orders:#07b} {types:x?}\n{before}\n{after}"
            );
        }
    }
}

fn a_violation_is_caught_in_either_form() {
    in_each_network(&line(), SLICING, |rig| {
        let values = json!({ "default": { "slice": 7 }, "switches": { "s2": { "slice": 8 } } });
        let rig = Rig { values, ..rig };
        let mut watched = Rig { rollout: vec![Rollout::Monitor], ..rig.clone() }.linked();
        for frame in [usual(), wrapped()] {
            let seen = rig.linked().send(H1, &frame);
            assert!(seen.out.is_empty() && seen.fired() == ["reject@2"], "{seen}");
            assert_eq!(seen.reports[0].frame, frame);
            let seen = watched.send(H1, &frame);
            assert_arrives(&seen, &frame, &["reject@2"]);
            assert_eq!(seen.reports[0].frame, frame);
        }
    });
}

fn another_builds_telemetry_is_removed_in_either_form() {
    in_each_network(&line(), SLICING, |rig| {
        let mut network = Rig { rollout: vec![Rollout::Monitor], ..rig.clone() }.linked();
        let previous = Some(&rig.built().manifest);
        for property in PROPERTIES {
            let mut other = Rig { properties: vec![property], previous, ..rig.clone() }.linked();
            for frame in [usual(), wrapped()] {
                let tracked = other.send(H1, &frame).arrivals.remove(2).2;
                assert_arrives(
                    &network.send(Endpoint::Switch(2, 1), &tracked),
                    &frame,
                    &["foreign@3"],
                );
            }
        }
    });
}

fn a_forged_tag_is_refused() {
    in_each_network(&line(), SLICING, |rig| {
        let mut network = rig.linked();
        for frame in [usual(), wrapped()] {
            let tracked = network.send(H1, &frame).arrivals.remove(1).2;
            let seen = network.send(H1, &tracked);
            assert!(seen.out.is_empty() && seen.fired() == ["forged@1"], "{seen}");
        }
    });
}

fn an_address_is_not_taken_for_the_sign_of_recirculation() {
    in_each_network(&line(), SLICING, |rig| {
        let frame = [&[0x03, 0x74, 0x70, 0x62], &usual()[4..]].concat();
        assert_arrives(&rig.linked().send(H1, &frame), &frame, &[]);
    });
}

fn a_controllers_packet_stays_exempt() {
    let topology = crate::support::rig::topology(json!({
        "hosts": { "h1": { "ip": "10.0.0.1/8" }, "h2": { "ip": "10.0.0.2/8" } },
        "switches": { "s1": { "cpu_port": 1 }, "s2": {}, "s3": {} },
        "links": [["h1", "s1-p5"], ["s1-p2", "s2-p1"], ["s2-p2", "s3-p1"], ["s3-p2", "h2"]],
    }));
    in_each_network(&topology, "check { if (@zero == 0) reject; }", |rig| {
        for frame in [usual(), wrapped()] {
            assert_arrives(&rig.linked().send(Endpoint::Switch(0, 1), &frame), &frame, &[]);
        }
    });
}

fn the_prefix_can_be_asked_for() {
    in_each_network(&line(), PROPERTIES[1], |rig| {
        let rig = Rig { encapsulation: Some(Encapsulation::Prefix), ..rig };
        assert_eq!(rig.built().manifest.tag_bytes, None);
        assert_eq!(growth(&rig.linked().send(H1, &usual()), &usual()), [16; 2]);
    });
}

fn a_parser_that_looks_for_the_tags_own_type_gets_the_prefix() {
    let looks_for = |ether_type: &str| {
        let ahead = format!(
            "{{ transition select(packet.lookahead<bit<112>>()[15:0]) {{ {ether_type}: accept; default: frame; }} }}
            state frame {{ packet.extract"
        );
        let (topology, program) = (line(), relay_edited(&[("{ packet.extract", &ahead)]));
        Rig::new(&topology, &[&program], SLICING).built().manifest.encapsulation
    };
    assert_eq!(looks_for("0x8900 &&& 0xFF00"), Encapsulation::Tag);
    assert_eq!(looks_for("0x8800 &&& 0xFF00"), Encapsulation::Prefix);
}

fn linked_code_is_proved_on_both_targets() {
    let project = Project::empty();
    project.write("bmv2.p4", bmv2_text());
    project.write(
        "tofino.p4",
        std::fs::read_to_string(file("linking/programs/tna-split.p4")).unwrap(),
    );
    project.write("mirror.txt", "mirroring_add 5 9\n");
    project.write("slicing.tpc", SLICING);
    project.write("values.toml", "default.slice = 1\n");
    let on = |program: &str| json!({ "program": program, "cli_input": "mirror.txt", "monitoring_ports": [9] });
    let topology = json!({
        "hosts": { "h1": {}, "h2": {} },
        "switches": { "s1": on("tofino.p4"), "s2": on("bmv2.p4"), "s3": on("tofino.p4") },
        "links": [["h1", "s1-p1"], ["s1-p2", "s2-p1"], ["s2-p2", "s3-p1"], ["s3-p2", "h2"]],
    });
    project.write("topology.json", topology.to_string());
    project.write(
        "tpc.toml",
        "properties = ['slicing.tpc']\ntopology = 'topology.json'\nvalues = 'values.toml'\n",
    );
    let report = project.run("verify --linked --format json", 0).json();
    assert_eq!(report["linked"]["claims"].as_array().unwrap().len(), 3, "{report:#}");
}
