//! The design's promises on simulated Tofino switches, on the line `h1 - s1 - s2 - s3 - h2`.

use libtest_mimic::Trial;
use serde_json::json;
use tpc::backend::{Encapsulation, Rollout};
use tpc::network::entries::Command;
use tpc::network::topology::Endpoint;
use tpc::place::Mode;

use super::line::{H1, frame, line, line_with, relay};
use super::transparency::SLICING;
use crate::support::rig::{Program, Rig, Running, Seen, file, topology};
use crate::support::trials;

const H2: Endpoint = Endpoint::Host(1);
const REJECTS_AT_THE_END: &str = "check { if (@zero == 0) reject; }";
const TAKES_THE_LINE: &str = "check { if (path != [1, 2, 3]) reject; }";

pub fn trials() -> Vec<Trial> {
    trials![
        faults_are_counted_and_reported,
        a_missing_entry_never_leaks_telemetry,
        one_report_names_every_statement,
        rollout_and_the_meter_work,
        bmv2_and_tofino_share_a_network,
        telemetry_crosses_an_l2_switch,
        a_busy_program_does_what_it_did,
        no_way_through_a_busy_program_escapes_the_check,
        fields_are_read_as_they_leave,
        each_pipeline_is_checked,
        reports_avoid_the_sessions_that_the_program_names,
        what_the_chip_cannot_do_is_refused_at_its_line,
        a_program_that_cannot_be_linked_is_told_why,
    ]
}

fn reports_avoid_the_sessions_that_the_program_names() {
    let text = std::fs::read_to_string(file("linking/programs/tna-busy.p4")).unwrap();
    for (own, expected) in [(5, 470), (470, 471), (471, 472)] {
        let text = text.replace("meta.session = 5", &format!("meta.session = {own}"));
        let (topology, program) = (line(), Program::from_text(&text).unwrap());
        let build = Rig::new(&topology, &[&program], SLICING).built();
        assert_eq!(build.manifest.mirror_session, expected);
    }
}

fn relay_text() -> String {
    std::fs::read_to_string(file("linking/programs/tna-relay.p4")).unwrap()
}

fn tna_relay() -> Program {
    Program::read("linking/programs/tna-relay.p4")
}

fn busy() -> Program {
    Program::read("linking/programs/tna-busy.p4")
}

fn ordering(orders: u8) -> Vec<u8> {
    [&frame()[..14], &[orders, 0, 0, 0, 0], &[0xab; 81]].concat()
}

/// On both chips, in both encapsulations.
fn in_each_form(property: &str, test: impl Fn(Rig)) {
    for chip in [1, 2] {
        let text = format!("#define __TARGET_TOFINO__ {chip}\n{}", relay_text());
        let (topology, relay) = (line(), Program::from_text(&text).unwrap());
        for encapsulation in [Encapsulation::Tag, Encapsulation::Prefix].map(Some) {
            test(Rig { encapsulation, ..Rig::new(&topology, &[&relay], property) });
        }
    }
}

/// The sum over the counters that share the statements.
fn count(network: &Running, switch: usize, statement: u32) -> u64 {
    let names = [
        "tpc_ingress.tpc_faults",
        "tpc_egress.tpc_fired",
        "tpc_egress.tpc_fired_2",
        "tpc_egress.tpc_fired_3",
    ];
    let switch = network.network.switch(switch).unwrap();
    names.iter().filter_map(|name| switch.counter(name, statement)).map(|it| it.packets).sum()
}

#[track_caller]
fn assert_delivered(seen: &Seen, fired: &[&str]) {
    assert!(seen.out == [(H2, frame())] && seen.fired() == fired, "{seen}");
    assert!(
        seen.reports
            .iter()
            .all(|report| !report.dropped && frame().starts_with(&report.frame[..256]))
    );
}

#[track_caller]
fn assert_dropped(seen: &Seen, fired: &[&str]) {
    assert!(seen.out.is_empty() && seen.fired() == fired, "{seen}");
    assert!(seen.reports.iter().all(|report| report.dropped));
}

fn faults_are_counted_and_reported() {
    let property =
        "tele bit<1>[4] xs; telemetry { xs.push(1); } check { if (length(xs) == 2) reject; }";
    in_each_form(property, |rig| {
        let (mut network, s2) = (rig.linked(), Endpoint::Switch(1, 1));
        let seen = network.send(H1, &frame());
        assert_delivered(&seen, &[]);
        let tracked = &seen.arrivals[1].2;
        assert_dropped(&network.send(H1, tracked), &["forged@1"]);
        // A length past the capacity, and another stamp in the bits that the state leaves over.
        for (change, fault) in [(4 << 5, "malformed@2"), (1, "foreign@2")] {
            let damaged = [&tracked[..15], &[tracked[15] ^ change], &tracked[16..]].concat();
            assert_dropped(&network.send(s2, &damaged), &[fault]);
        }
        assert_dropped(&network.send(s2, &frame()), &["untracked@2"]);
        let counts =
            [(0, 0), (1, 1), (1, 2), (1, 4)].map(|(switch, fault)| count(&network, switch, fault));
        assert_eq!(counts, [1; 4]);
        let mut network = Rig { rollout: vec![Rollout::Monitor], ..rig }.linked();
        assert_delivered(&network.send(s2, &frame()), &["untracked@2", "untracked@3"]);
    });
}

fn a_missing_entry_never_leaks_telemetry() {
    in_each_form(REJECTS_AT_THE_END, |rig| {
        let tables = ["ingress_ports", "egress_ports", "config"];
        let rollouts = [Rollout::Monitor, Rollout::Enforce];
        for (missing, rollout) in tables.into_iter().flat_map(|it| rollouts.map(|r| (it, r))) {
            let rig = Rig { rollout: vec![rollout], ..rig.clone() };
            let mut build = rig.built();
            build.switches[2].as_mut().unwrap().commands.retain(|command| match command {
                Command::TableAdd(entry) => !entry.table.contains(missing),
                Command::TableSetDefault { table, .. } => !table.contains(missing),
                _ => true,
            });
            let mut network = rig.run(&build).unwrap();
            let expect =
                if rollout == Rollout::Enforce { assert_dropped } else { assert_delivered };
            expect(&network.send(H1, &frame()), &["unconfigured@3"]);
            assert_eq!(count(&network, 2, 3), 1, "{missing}");
        }
    });
}

fn one_report_names_every_statement() {
    let first = r#"control bit<32> big;
        check { report("seen", path); if (big > 0) reject("no", %hdr.ethernet.type, big); report; }"#;
    in_each_form("", |rig| {
        for mode in [Mode::Hop, Mode::Edge] {
            let properties = vec![first, "control bit<32> big; check { if (big > 3) reject; }"];
            let values = json!({ "default": { "big": 70000 } });
            let mut network = Rig { mode, properties, values, ..rig.clone() }.linked();
            let seen = network.send(H1, &frame());
            assert_dropped(&seen, &["report@3", "reject@3", "reject@3"]);
            let report = &seen.reports[0];
            let values = json!(report.fired.iter().map(|fired| &fired.values).collect::<Vec<_>>());
            assert_eq!(
                values,
                json!([{ "path": [1, 2, 3] }, { "%hdr.ethernet.type": 2048, "big": 70000 }, { "big": 70000 }])
            );
            assert_eq!((report.ingress_port, report.egress_port), (1, 2));
            assert!(report.frame.starts_with(&frame()[..256]));
            assert!(
                report.fired.iter().all(|fired| count(&network, 2, fired.statement as u32) == 1)
            );
        }
    });
}

fn rollout_and_the_meter_work() {
    in_each_form("for switch in path { checker { if (switch_id == 2) reject; } }", |rig| {
        let under =
            |rollout| Rig { rollout: vec![rollout], ..rig.clone() }.linked().send(H1, &frame());
        assert_delivered(&under(Rollout::Off), &[]);
        assert_delivered(&under(Rollout::Monitor), &["reject@2"]);
        assert_dropped(&under(Rollout::Enforce), &["reject@2"]);
        let mut network = Rig { report_rate: Some(2), ..rig.clone() }.linked();
        let reports: usize = (0..100).map(|_| network.send(H1, &frame()).reports.len()).sum();
        assert_eq!((reports, count(&network, 1, 6)), (20, 100));
    });
}

fn bmv2_and_tofino_share_a_network() {
    let (topology, bmv2, tofino) = (line(), relay(), tna_relay());
    let property = r#"for switch in path { checker { if (switch_id == @last) reject("far", path, ingress_port); } }"#;
    for encapsulation in [Encapsulation::Tag, Encapsulation::Prefix].map(Some) {
        let wire = |programs: [&Program; 2]| {
            let rig = Rig { encapsulation, ..Rig::new(&topology, &programs, property) };
            for (last, path) in [(1, json!([1])), (3, json!([1, 2, 3]))] {
                let values = json!({ "default": { "last": last } });
                let seen = Rig { values, ..rig.clone() }.linked().send(H1, &frame());
                assert_dropped(&seen, &[&format!("reject@{last}")]);
                assert_eq!(
                    json!(seen.reports[0].fired[0].values),
                    json!({ "path": path, "ingress_port": 1 })
                );
            }
            let seen = rig.linked().send(H1, &frame());
            assert_delivered(&seen, &[]);
            seen.arrivals.into_iter().map(|(.., frame)| frame[12..].to_vec()).collect::<Vec<_>>()
        };
        let usual = wire([&tofino, &tofino]);
        assert_eq!([[&bmv2, &tofino], [&tofino, &bmv2]].map(wire), [usual.clone(), usual.clone()]);
        // With no Tofino to read it, the tag's stamp stands for IPv4's EtherType.
        let mut shortened = usual;
        for frame in
            shortened.iter_mut().skip(1).filter(|_| encapsulation == Some(Encapsulation::Tag))
        {
            let saved = frame.len() - (super::line::frame().len() - 12);
            assert_eq!(Vec::from_iter(frame.drain(saved..saved + 2)), [0x08, 0x00]);
            frame[2] |= 1;
        }
        assert_eq!(wire([&bmv2, &bmv2]), shortened);
    }
}

fn telemetry_crosses_an_l2_switch() {
    let (topology, busy) = (line_with(json!({ "checked": false })), busy());
    let seen = Rig::new(&topology, &[&busy], "check { if (path != [1, 3]) reject; }")
        .linked()
        .send(H1, &ordering(0));
    assert!(seen.out.len() == 1 && seen.reports.is_empty(), "{seen}");
    assert_eq!(seen.arrivals[1].2[..14], [&frame()[..12], &[0x88, 0xb5]].concat());
}

fn a_busy_program_does_what_it_did() {
    let (topology, busy) = (line(), busy());
    let late =
        "telemetry { if (%hdr.orders.ingress_note > 3 || %hdr.orders.egress_note > 3) reject; }";
    let watching = "check { if (to_be_dropped && ingress_port == 7) reject; }";
    for property in [SLICING, late, watching] {
        let rig = Rig::new(&topology, &[&busy], property);
        let mut watched = Rig { rollout: vec![Rollout::Monitor], ..rig.clone() }.linked();
        let (mut plain, mut enforced) = (rig.unlinked().unwrap(), rig.linked());
        for orders in 0..=u8::MAX {
            let [mut before, after, strict] =
                [&mut plain, &mut watched, &mut enforced].map(|it| it.send(H1, &ordering(orders)));
            assert!(before.out == after.out, "orders {orders:#010b}\n{before}\n{after}");
            // Nothing is said of the ports that s2 multicasts and mirrors to.
            let is_copied = orders & 0b1_1100 != 0;
            assert!(after.fired().iter().all(|it| it == "unconfigured@2" && is_copied), "{after}");
            before.out.retain(|(to, _)| !matches!(to, Endpoint::Switch(1, _)));
            assert!(before.out == strict.out, "orders {orders:#010b}\n{before}\n{strict}");
        }
    }
}

fn no_way_through_a_busy_program_escapes_the_check() {
    let (topology, busy) = (line(), busy());
    let mut network =
        Rig::new(&topology, &[&busy], "check { if (path == [1, 2, 3]) reject; }").linked();
    // With neither a drop of its own nor a multicast.
    for orders in (0..=u8::MAX).filter(|orders| orders & 0b101 == 0) {
        let seen = network.send(H1, &ordering(orders));
        // Each switch mirrors to a port of its own, and the copies are judged too.
        let (in_ingress, in_egress) = (orders & 0x10 != 0, orders & 0x88 == 0x08);
        let copies = usize::from(in_ingress) + usize::from(in_egress);
        assert!(seen.out.iter().map(|(to, _)| *to).eq(vec![Endpoint::Switch(0, 9); copies]));
        let expected = [vec!["unconfigured@2"; copies], vec!["reject@3"; copies + 1]].concat();
        assert_eq!(seen.fired(), expected, "orders {orders:#010b}");
        let tracked = seen.arrivals.iter().find(|(switch, ..)| *switch == 1).unwrap();
        let forged = network.send(H1, &tracked.2);
        assert!(forged.arrivals.len() == 1 && forged.out.is_empty(), "{forged}");
        // The program's ingress never sees it, so no mirror copies it.
        assert_eq!(forged.fired(), ["forged@1"], "orders {orders:#010b}");
    }
}

fn fields_are_read_as_they_leave() {
    let (topology, busy) = (line(), busy());
    let property = r#"bit<8> first = %hdr.orders.ingress_note;
        check { report("notes", first, %hdr.orders.ingress_note, %hdr.orders.egress_note, packet_length); }"#;
    let mut network = Rig::new(&topology, &[&busy], property).linked();
    // Plainly; bypassing egress; after an exit in ingress; after one in egress.
    for (orders, ingress, egress) in [(0, 3, 3), (0x80, 3, 0), (0x40, 0, 3), (0x20, 3, 0)] {
        let seen = network.send(H1, &ordering(orders));
        let values: Vec<_> = seen.reports[0].fired[0].values.values().collect();
        assert_eq!(json!(values), json!([0, ingress, egress, 100]), "orders {orders:#x}");
    }
}

fn each_pipeline_is_checked() {
    let second =
        "Pipeline(InParser(), In(), InDeparser(), OutParser(), Out(), OutDeparser()) other;";
    let text = relay_text()
        .replace("Switch(pipe)", &format!("{second}\nSwitch(pipe, other)"))
        .replace("^ 3", "^ 0x83");
    let program = Program::from_text(&text).unwrap();
    let topology = topology(json!({
        "hosts": { "h1": { "ip": "10.0.0.1/8", "mac": "02:00:00:00:00:01" }, "h2": { "ip": "10.0.0.2/8", "mac": "02:00:00:00:00:02" } },
        "switches": { "s1": {}, "s2": {}, "s3": {} },
        "links": [["h1", "s1-p1"], ["s1-p130", "s2-p130"], ["s2-p1", "s3-p1"], ["s3-p130", "h2"]],
    }));
    let mut network = Rig::new(&topology, &[&program], TAKES_THE_LINE).linked();
    assert_delivered(&network.send(H1, &frame()), &[]);
    assert!(network.send(H2, &frame()).out.is_empty());
}

fn what_the_chip_cannot_do_is_refused_at_its_line() {
    let (topology, relay) = (line(), tna_relay());
    let cases = [
        (
            "control bit<32> a; control bit<32> b; check { report;\nif (a * b > 9) reject; }",
            "multiplies",
            "dict",
        ),
        ("control bit<32> a; check { report;\nif (a % 7 == 1) reject; }", "divides", "narrow"),
        (
            "control bit<48> a; check { report;\nif (%hdr.ethernet.source < a) reject; }",
            "32 bits",
            "narrower type",
        ),
        (
            "\nsensor bit<64> n;\ntelemetry { n += 1; if (n == 9) reject; }",
            "at most 32 bits",
            "narrower type",
        ),
        (
            "\nsensor bit<8>[4] n;\ntelemetry { n[0] += 1; if (n[1] == 9) reject; }",
            "one cell",
            "a sensor for each",
        ),
        (
            "control bit<128> a; control bit<128> b;\ncheck { reject(\"wide\", a, b); }",
            "27 bytes",
            "fewer",
        ),
        (
            "\nbit<16> n = %parsed.parser_err + %output.update_delay_on_tx;\ncheck { if (n == 1) reject; }",
            "only egress",
            "telemetry",
        ),
    ];
    for (property, reason, way_out) in cases {
        let said = Rig::new(&topology, &[&relay], property).compile().err().unwrap();
        assert!([reason, way_out, "p0.tpc:2:"].iter().all(|part| said.contains(part)), "{said}");
    }
}

fn a_program_that_cannot_be_linked_is_told_why() {
    let topology = line();
    for (old, new, reason) in [
        ("packet.advance(PORT_METADATA_SIZE);", "packet.advance(8);", "where the frame starts"),
        (
            "transition frame;",
            "transition select(intrinsic.ingress_port) { 9: start; default: frame; }",
            "where the frame starts",
        ),
        (
            "{ packet.extract(intrinsic); transition accept; }",
            "{ transition accept; }",
            "must extract the intrinsic",
        ),
        (
            "{ packet.extract(intrinsic); transition accept; }",
            "{ packet.extract(intrinsic); transition select(intrinsic.pkt_length) { default: accept; } }",
            "count the telemetry",
        ),
    ] {
        let program = Program::from_text(&relay_text().replace(old, new)).unwrap();
        let said = Rig::new(&topology, &[&program], SLICING).compile().err().unwrap();
        assert!(said.contains(reason), "{said}");
    }
}
