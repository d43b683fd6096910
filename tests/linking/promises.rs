//! The design's promises about hosts, faults, counters and rollout.

use libtest_mimic::Trial;
use serde_json::json;
use tpc::backend::{Encapsulation, Rollout};
use tpc::network::entries::Command;
use tpc::network::topology::Endpoint;
use tpc::place::Mode;
use tpc::report::{Damage, FRAME_BYTES};

use super::line::{
    H1, H2, assert_delivered, assert_dropped, frame, in_each_encapsulation, line, line_with, relay,
    relay_edited, relay_with,
};
use super::transparency::SLICING;
use crate::support::p4c::{self, P4C};
use crate::support::rig::{Rig, Running, Seen, topology};
use crate::support::trials;

/// An unset static is zero, which only the last switch can know of its own.
const REJECTS_AT_THE_END: &str = "check { if (@zero == 0) reject; }";
const FORGED: u32 = 0;
const MALFORMED: u32 = 1;
const UNTRACKED: u32 = 2;
const UNCONFIGURED: u32 = 3;
const FOREIGN: u32 = 4;
const FIRST_STATEMENT: u32 = 6;

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        telemetry_from_a_host_is_forged,
        damaged_telemetry_is_malformed,
        a_bare_frame_on_a_fabric_port_is_untracked,
        a_missing_entry_never_leaks_telemetry,
        exempt_ports_are_not_judged,
        one_report_names_every_statement,
        rollout_decides_what_firing_does,
        the_meter_limits_reports_but_not_counts,
        telemetry_crosses_an_l2_switch,
        codes_are_only_appended,
        a_damaged_report_is_refused,
        the_tag_is_refused_with_its_reason,
        a_refused_frame_never_reaches_the_program,
        a_frame_with_no_ethernet_header_gets_no_tag,
        reports_keep_clear_of_the_programs_own_clones,
    ];
    trials.extend(trials![needs &[P4C]; p4c_has_no_warning_about_our_code]);
    trials
}

/// The frame as it arrives at `s2`.
fn tracked(network: &mut Running) -> Vec<u8> {
    network.send(H1, &frame()).arrivals.remove(1).2
}

fn telemetry_from_a_host_is_forged() {
    in_each_encapsulation(SLICING, |rig| {
        let mut network = rig.linked();
        let tracked = tracked(&mut network);
        assert_dropped(&network.send(H1, &tracked), &["forged@1"]);
        assert_dropped(&network.send(H1, &tracked[..14]), &["forged@1"]);
        assert_eq!(network.count(0, FORGED), 2);
    });
}

fn damaged_telemetry_is_malformed() {
    in_each_encapsulation(
        "tele bit<1>[4] xs; telemetry { xs.push(1); } check { if (length(xs) == 2) reject; }",
        |rig| {
            let mut network = rig.linked();
            let tracked = tracked(&mut network);
            // The stamp comes first, and goes on in the bits that the state leaves over.
            let spare = tracked[15] & 0x1f;
            let with_state =
                |state: u8| [&tracked[..15], &[state ^ spare], &tracked[16..]].concat();
            let s2 = Endpoint::Switch(1, 1);
            assert_delivered(&network.send(s2, &with_state(1 << 5)), &[]);
            // A length past the capacity, no room for the state, and none for the stamp.
            for damaged in [with_state(5 << 5), tracked[..15].to_vec(), tracked[..14].to_vec()] {
                assert_dropped(&network.send(s2, &damaged), &["malformed@2"]);
            }
            assert_dropped(&network.send(s2, &with_state(1 << 5 | 1)), &["foreign@2"]);
            assert_eq!([MALFORMED, FOREIGN].map(|fault| network.count(1, fault)), [3, 1]);
        },
    );
}

fn a_bare_frame_on_a_fabric_port_is_untracked() {
    in_each_encapsulation(REJECTS_AT_THE_END, |rig| {
        let s2 = Endpoint::Switch(1, 1);
        assert_dropped(&rig.linked().send(s2, &frame()), &["untracked@2"]);
        let mut network = Rig { rollout: vec![Rollout::Monitor], ..rig }.linked();
        let seen = network.send(s2, &frame());
        assert_delivered(&seen, &["untracked@2", "untracked@3"]);
        assert_eq!([network.count(1, UNTRACKED), network.count(2, UNTRACKED)], [1, 1]);
    });
}

fn a_missing_entry_never_leaks_telemetry() {
    in_each_encapsulation(REJECTS_AT_THE_END, |rig| {
        let without = |table: &'static str, rollout| {
            let rig = Rig { rollout: vec![rollout], ..rig.clone() };
            let mut build = rig.built();
            build.switches[2].as_mut().unwrap().commands.retain(|command| match command {
                Command::TableAdd(entry) => !entry.table.contains(table),
                Command::TableSetDefault { table: name, .. } => !name.contains(table),
                _ => !table.is_empty(),
            });
            let mut network = rig.run(&build).unwrap();
            let seen = network.send(H1, &frame());
            assert_eq!(network.count(2, UNCONFIGURED), 1, "{table}");
            seen
        };
        for (table, fired) in [
            ("ingress_ports", &["unconfigured@3"][..]),
            ("egress_ports", &["unconfigured@3"]),
            ("config", &["unconfigured@0"]),
            ("", &[]),
        ] {
            assert_delivered(&without(table, Rollout::Monitor), fired);
            assert_dropped(&without(table, Rollout::Enforce), fired);
        }
    });
}

fn exempt_ports_are_not_judged() {
    let topology = topology(json!({
        "hosts": { "h1": { "ip": "10.0.0.1/8", "mac": "02:00:00:00:00:01" } },
        "switches": { "s1": {}, "s2": { "cpu_port": 2 } },
        "links": [["h1", "s1-p1"], ["s1-p2", "s2-p1"]],
    }));
    let relay = relay();
    let mut network = Rig::new(
        &topology,
        &[&relay],
        "for switch in path { checker { if (switch_id == 2) reject; } }",
    )
    .linked();
    let cpu = Endpoint::Switch(1, 2);
    let to_cpu = network.send(H1, &frame());
    assert!(to_cpu.out == [(cpu, frame())] && to_cpu.reports.is_empty(), "{to_cpu}");
    let from_cpu = network.send(cpu, &frame());
    assert!(from_cpu.out == [(H1, frame())] && from_cpu.reports.is_empty(), "{from_cpu}");
}

fn one_report_names_every_statement() {
    let (topology, relay) = (line(), relay());
    let first = r#"control bit<32> big;
        check { report("seen", path); if (big > 0) reject("no", %hdr.ethernet.source, big); report; }"#;
    for mode in [Mode::Hop, Mode::Edge] {
        let mut network = Rig {
            mode,
            properties: vec![first, "control bit<32> big; check { if (big > 3) reject; }"],
            values: json!({ "default": { "big": 70000 } }),
            ..Rig::new(&topology, &[&relay], "")
        }
        .linked();
        let seen = network.send(H1, &frame());
        assert_dropped(&seen, &["report@3", "reject@3", "reject@3"]);
        let report = &seen.reports[0];
        let values: Vec<String> =
            report.fired.iter().map(|fired| json!(fired.values).to_string()).collect();
        assert_eq!(
            values,
            [
                r#"{"path":[1,2,3]}"#,
                r#"{"%hdr.ethernet.source":2199023255553,"big":70000}"#,
                r#"{"big":70000}"#
            ]
        );
        assert_eq!((report.ingress_port, report.egress_port), (1, 2));
        assert_eq!(report.frame, frame()[..FRAME_BYTES]);
        assert!(report.fired.iter().all(|fired| network.count(2, fired.statement as u32) == 1));
    }
}

fn rollout_decides_what_firing_does() {
    let (topology, relay) = (line(), relay());
    let rig = Rig::new(&topology, &[&relay], REJECTS_AT_THE_END);
    let under = |rollout| Rig { rollout: vec![rollout], ..rig.clone() };
    assert_delivered(&under(Rollout::Off).linked().send(H1, &frame()), &[]);
    assert_delivered(&under(Rollout::Monitor).linked().send(H1, &frame()), &["reject@3"]);
    assert_dropped(&under(Rollout::Enforce).linked().send(H1, &frame()), &["reject@3"]);
    // Only what a switch does before it has any entries is compiled in.
    let (off, enforced) = (under(Rollout::Off).built(), rig.built());
    let lines = off.programs[0].text.lines().zip(enforced.programs[0].text.lines());
    let changed: Vec<_> = lines.filter(|(off, enforced)| off != enforced).collect();
    assert!(
        matches!(changed[..], [(line, _)] if line.contains("tpc_starts_closed =")),
        "{changed:?}"
    );
    assert_eq!(off.manifest.report.build, enforced.manifest.report.build);
}

fn the_meter_limits_reports_but_not_counts() {
    let (topology, relay) = (line(), relay());
    let mut network =
        Rig { report_rate: Some(2), ..Rig::new(&topology, &[&relay], REJECTS_AT_THE_END) }.linked();
    let all: Vec<Seen> = (0..100).map(|_| network.send(H1, &frame())).collect();
    assert!(all.iter().all(|seen| seen.out.is_empty()));
    assert_eq!(all.iter().map(|seen| seen.reports.len()).sum::<usize>(), 20);
    assert_eq!(network.count(2, FIRST_STATEMENT), 100);
}

fn telemetry_crosses_an_l2_switch() {
    let (topology, relay) = (line_with(json!({ "checked": false })), relay());
    for encapsulation in [Encapsulation::Tag, Encapsulation::Prefix] {
        let rig = Rig::new(&topology, &[&relay], "check { if (path != [1, 3]) reject; }");
        let seen = Rig { encapsulation: Some(encapsulation), ..rig }.linked().send(H1, &frame());
        assert_delivered(&seen, &[]);
        assert_eq!(seen.arrivals[1].2[..12], frame()[..12]);
    }
}

fn codes_are_only_appended() {
    let (topology, relay) = (line(), relay());
    let with = |default: u32, s2: u32| Rig {
        values: json!({ "default": { "slice": default }, "switches": { "s2": { "slice": s2 } } }),
        ..Rig::new(&topology, &[&relay], SLICING)
    };
    let before = with(900_000, 900_000).built();
    let rig = Rig { previous: Some(&before.manifest), ..with(900_000, 5) };
    let after = rig.built();
    assert_eq!(json!(after.manifest.report.codes), json!({ "slice": [0, 900_000, 5] }));
    assert_eq!(after.manifest.report.build, before.manifest.report.build);
    let seen = rig.linked().send(H1, &frame());
    assert_dropped(&seen, &["reject@2"]);
    assert_eq!(json!(seen.reports[0].fired[0].values), json!({ "slice": 900_000, "@slice": 5 }));
}

fn a_damaged_report_is_refused() {
    let (topology, relay) = (line(), relay());
    let rig = Rig::new(&topology, &[&relay], r#"check { if (@zero == 0) reject("no", path); }"#);
    let (layout, mut network) = (rig.built().manifest.report, rig.linked());
    let tracked = network.send(H1, &frame()).arrivals.remove(2).2;
    let report = network.network.switch_mut(2).unwrap().process(1, &tracked).frames.remove(0).1;
    assert!(layout.decode(&report).is_ok());
    assert!((0..layout.header_bytes()).all(|length| layout.decode(&report[..length]).is_err()));
    let changed =
        |at: usize, byte: u8| layout.decode(&[&report[..at], &[byte], &report[at + 1..]].concat());
    assert_eq!(changed(12, 8), Err(Damage::NotAReport));
    assert_eq!(changed(14, 9), Err(Damage::OtherVersion(9)));
    assert!(matches!(changed(15, !report[15]), Err(Damage::OtherBuild(_))));
    // The list's length is past its capacity.
    let too_long = [&report[..26], &[0x03, 0xff], &report[28..]].concat();
    assert_eq!(layout.decode(&too_long), Err(Damage::Inconsistent));
}

fn the_tag_is_refused_with_its_reason() {
    const SPARE_PARTS: &[(&str, &str)] = &[
        ("struct headers_t { ", "header label_t { bit<16> id; } struct headers_t { label_t label; "),
        (
            "control Deparse",
            "control Sum(inout headers_t hdr, inout metadata_t meta) { apply {
                update_checksum(true, { hdr.ethernet.type }, hdr.label.id, HashAlgorithm.csum16); } }
            control Deparse",
        ),
    ];
    let (topology, harmless) = (line(), relay_edited(SPARE_PARTS));
    let manifest = Rig::new(&topology, &[&harmless], SLICING).built().manifest;
    assert_eq!(manifest.encapsulation, Encapsulation::Tag);
    for (old, new, reason) in [
        (
            "{ packet.extract",
            "{ verify(std.ingress_port != 9, error.NoMatch); packet.extract",
            "first header parsed",
        ),
        (
            "transition accept;",
            "transition select(hdr.ethernet.type) { 1: start; default: accept; }",
            "first header parsed",
        ),
        ("bit<16> type;", "bit<8> type; bit<8> more;", "end in a 16-bit type"),
        ("packet.emit(hdr.ethernet);", "", "first header emitted"),
        ("^ 3;", "^ 3; hdr.ethernet.setInvalid();", "off the frame"),
        ("^ 3;", "^ 3; truncate(13);", "off the frame"),
        ("^ 3;", "^ 3; ethernet_t none; hdr.ethernet = none;", "off the frame"),
        (
            "apply { std.egress_spec",
            "action forget(out headers_t all) { } apply { forget(hdr); std.egress_spec",
            "off the frame",
        ),
        (
            "{ packet.extract",
            "{ bit<32> all = std.packet_length; packet.extract",
            "first header parsed",
        ),
        ("Nothing(), Deparse())", "Sum(), Deparse())", "a checksum would cover"),
        (
            "packet.emit(hdr.ethernet);",
            "packet.emit(hdr.label); packet.emit(hdr.ethernet);",
            "first header emitted",
        ),
        ("V1Switch(Parse(),", "Parse() spare; V1Switch(Parse(),", "instantiated twice"),
    ] {
        let program = relay_edited(&[SPARE_PARTS, &[(old, new)]].concat());
        let stamp = Rig::new(&topology, &[&program], SLICING).built().manifest.stamp.unwrap();
        assert_eq!(stamp.encapsulation(), Encapsulation::Prefix, "{new}");
        // With its addresses in one field, not even usual frames get the tag.
        let joined = ("bit<48> destination; bit<48> source;", "bit<96> addresses;");
        let program = relay_edited(&[SPARE_PARTS, &[(old, new), joined]].concat());
        let rig = Rig::new(&topology, &[&program], SLICING);
        assert_eq!(rig.built().manifest.encapsulation, Encapsulation::Prefix, "{new}");
        let said = Rig { encapsulation: Some(Encapsulation::Tag), ..rig }.compile().err().unwrap();
        assert!(said.contains(reason), "{said}");
    }
}

fn a_refused_frame_never_reaches_the_program() {
    let topology = line();
    let drops = relay_with("^ 3;", "^ 3; mark_to_drop(std);");
    let forged = [&frame()[..12], &[0x88, 0xb5], &frame()[14..]].concat();
    assert_dropped(
        &Rig::new(&topology, &[&drops], SLICING).linked().send(H1, &forged),
        &["forged@1"],
    );
}

fn a_frame_with_no_ethernet_header_gets_no_tag() {
    let (topology, relay, runt) = (line(), relay(), &frame()[..13]);
    let rig = Rig::new(&topology, &[&relay], SLICING);
    assert_dropped(&rig.linked().send(H1, runt), &["untracked@2"]);
    let seen = Rig { rollout: vec![Rollout::Monitor], ..rig }.linked().send(H1, runt);
    assert!(seen.arrivals.iter().all(|(.., frame)| frame == runt), "{seen}");
    assert_eq!(seen.out, [(H2, runt.to_vec())]);
}

/// The first switch sends a clone in place of each packet, by the session that reports usually have.
fn reports_keep_clear_of_the_programs_own_clones() {
    let (topology, relay, property) = (line(), relay(), "telemetry { report; }");
    let session = Rig::new(&topology, &[&relay], property).built().manifest.mirror_session;
    let egress = format!(
        "std) {{ apply {{ if (std.instance_type == 0) {{ clone(CloneType.E2E, {session}); mark_to_drop(std); }} }} }}"
    );
    let mut clones = relay_with("std) { apply { } }", &egress);
    let rig = Rig::new(&topology, &[&clones, &relay], property);
    assert_ne!(rig.built().manifest.mirror_session, session);
    clones.commands.push(Command::MirrorToPort { session, port: 2 });
    let seen = Rig::new(&topology, &[&clones, &relay], property).linked().send(H1, &frame());
    assert_delivered(&seen, &["report@1", "report@2", "report@3"]);

    // Only a clone that egress asks for takes a report's place.
    let shares = relay_edited(&[
        ("control Pass", "action copy(CloneType kind) { clone(kind, 5); } control Pass"),
        ("^ 3;", "^ 3; copy(CloneType.I2E);"),
        (
            "std) { apply { } }",
            "std) { apply { if (std.egress_port == 7) { copy(CloneType.E2E); } } }",
        ),
    ]);
    let seen = Rig::new(&topology, &[&shares], property).linked().send(H1, &frame());
    assert_delivered(&seen, &["report@1", "report@2", "report@3"]);
}

fn p4c_has_no_warning_about_our_code() {
    let busy = r#"sensor bit<8>[3] seen; control dict<bit<9>, bit<8>> limits; tele bit<16>[] types;
        when %hdr.ethernet.type != 0;
        init { seen[hash(ingress_port)] += 1; }
        telemetry { types.append(%hdr.ethernet.type); if (hop_latency > 5us) report; } // ends in \
        check { if (seen[1] > limits[egress_port] || !distinct(types)) reject("*/ \" x", types); } // \"#;
    for (mode, properties) in [
        (Mode::Hop, vec!["check { if (to_be_dropped) reject; }"]),
        (Mode::Hop, vec!["check { report; }"]),
        (Mode::Edge, vec![SLICING, busy]),
    ] {
        in_each_encapsulation("", |rig| {
            for program in (Rig { mode, properties: properties.clone(), ..rig }).built().programs {
                assert_eq!(
                    p4c::compile_text(&program.text).unwrap().warnings,
                    "",
                    "{}",
                    program.file_name
                );
            }
        });
    }
}
