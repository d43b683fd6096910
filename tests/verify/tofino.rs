//! Proofs of Tofino programs agree with the linked checker, and with those of their v1model twins.

use std::collections::BTreeSet;

use libtest_mimic::Trial;
use serde_json::{Value, json};
use tpc::driver::build::Builder;
use tpc::driver::proof::{ProofOptions, Replay, Sent, Subject};
use tpc::host::Disk;
use tpc::source::Context;
use tpc::verify::logic::Bit;
use tpc::verify::property::SymbolicChecker;
use tpc::verify::walk::Sender;

use crate::support::project::{Project, assert_has};
use crate::support::trials;

/// Each reads something in a place of its own: before or after ingress, after egress, or from the chip.
const CONDITIONS: [&str; 9] = [
    "last_hop && %hdr.orders.exit_egress == 1",
    "%hdr.orders.ingress_note == 2",
    "%hdr.orders.egress_note == 2",
    "%hdr.orders.length == 68",
    "arrived != %hdr.orders.ingress_note",
    "!%hdr.own.isValid()",
    "%standard_metadata.egress_port == 8",
    "egress_port == 9",
    "to_be_dropped",
];

pub fn trials() -> Vec<Trial> {
    let each = CONDITIONS.iter().enumerate().map(|(at, condition)| {
        Trial::test(format!("verify::tofino::fires_where_the_linked_checker_does::{at}"), || {
            compare(condition);
            Ok(())
        })
    });
    each.chain(trials![
        what_egress_never_sees_is_not_taken_for_zero,
        a_recirculation_port_with_a_link_is_a_link,
        a_network_may_mix_targets,
        init_sees_a_packet_before_it_is_recirculated,
        a_tofino_is_compared_with_its_twin,
        coverage_and_service_levels_are_alike
    ])
    .collect()
}

/// Two switches in a row. The first has hosts on the ports of its multicast group and its mirror.
fn busy_line(condition: &str) -> Project {
    let project = Project::empty();
    let hosts = (1..=4).map(|it| {
        let host =
            json!({ "ip": format!("10.0.0.{it}/8"), "mac": format!("02:00:00:00:00:0{it}") });
        (format!("h{it}"), host)
    });
    let switch = json!({ "cli_input": "commands.txt" });
    let topology = json!({
        "hosts": Value::from_iter(hosts),
        "switches": { "s1": switch, "s2": switch },
        "links": [["h1", "s1-p1"], ["s1-p2", "s2-p1"], ["s2-p2", "h2"], ["s1-p8", "h3"], ["s1-p9", "h4"]],
    });
    project.write("topology.json", topology.to_string());
    project.write("commands.txt", include_str!("../linking/programs/tna-busy.commands"));
    project.write("busy.p4", include_str!("../linking/programs/tna-busy.p4"));
    let start = "bit<8> arrived;\ninit { arrived = %hdr.orders.ingress_note; }";
    project.write("busy.tpc", format!("{start}\ntelemetry {{ if ({condition}) reject; }}"));
    let files = "p4 = 'busy.p4'\ntopology = 'topology.json'\nproperties = ['busy.tpc']";
    project.write("tpc.toml", format!("{files}\nmode = 'hop'\n"));
    project
}

/// Tries every mixture of bypassing, leaving, mirroring, copying, resubmitting and dropping.
fn compare(condition: &str) {
    let (folder, cx) = (busy_line(condition), &mut Context::default());
    let project = super::load(cx, folder.folder());
    let subject = Subject::new(cx, &Disk::default(), project, &[], None).unwrap();
    let switches = subject.switches(cx).unwrap();
    let properties = subject.properties(cx, &subject.project.monitors).unwrap();
    let (net, symbolic) = (&switches.net(), &ProofOptions::default().symbolic());
    let (logic, sender) = (&symbolic.logic, Sender::new(symbolic, net.topology.hosts.len()));
    let sent = sender.share(symbolic, &net.sources()[..1], Bit::TRUE);
    let mut judge = SymbolicChecker::new(symbolic, net, &properties, subject.max_hops);
    let path_state = judge.path_state();
    assert!(net.walk(symbolic, &sent, (&mut judge, path_state), 24).cuts.is_empty());

    let (mut builder, cx) = (Builder::new(&subject.project), cx);
    let linked = builder.usual(cx).unwrap_or_else(|_| panic!("{}", cx.render()));
    let mut fired = 0;
    for orders in 0..=u8::MAX {
        let mut frame = vec![0; 64];
        frame[14] = orders;
        let solution = symbolic.given(&frame, &[(&sender.choice, 0)]);
        let found = judge.breaches.iter().filter(|it| solution.holds(logic, it.when));
        let found = BTreeSet::from_iter(found.map(|it| it.switch));
        let sent = Sent { host: 0, link: None, frame };
        let seen = Replay::run(cx, &mut builder, &linked, &[], &sent).unwrap().seen;
        let expected = BTreeSet::from_iter(seen.reports.iter().map(|(switch, _)| *switch));
        assert_eq!(found, expected, "{condition}, with orders {orders:08b}");
        fired += usize::from(!found.is_empty());
    }
    assert!(0 < fired && fired < 256, "{condition}");
}

fn what_egress_never_sees_is_not_taken_for_zero() {
    // Frames that are too short for the parser are dropped before a checker sees them.
    let project = busy_line("to_be_dropped && packet_length < 19");
    assert_has(&project.run("verify", 0).out, "holds    busy");
    // One that a port could really hand it is a drop that the property misses.
    let project = busy_line(
        "to_be_dropped && switch_id == 1 && ingress_port == 1 \
         && %hdr.ethernet.type == 7 && %hdr.orders.drop_in_egress == 0",
    );
    project.run("verify", 0);
    let select = "transition select(hdr.ethernet.type) { 0x0800: accept; } }\n}\n\ncontrol Skip";
    project.edit("busy.p4", "transition accept; }\n}\n\ncontrol Skip", select);
    assert_has(&project.run("verify", 1).out, "s1 drops it in the parser");

    let project = busy_line("to_be_dropped && %hdr.orders.bypass == 1 && %meta.length == 7");
    project.edit("busy.p4", "tm.bypass_egress = 1;", "invalidate(tm.ucast_egress_port);");
    assert_has(&project.run("verify", 1).out, "unknown  busy");
}

fn a_recirculation_port_with_a_link_is_a_link() {
    let project = busy_line("egress_port == 68 && %hdr.orders.bypass == 0");
    project.edit("busy.p4", "intrinsic.ingress_port ^ 3", "68");
    project.edit("topology.json", "s1-p2", "s1-p68");
    let found = project.run("verify --assume switch_id==1", 1).out;
    assert_has(&found, "violated busy");
    assert_has(&found, "caught at s1");
}

fn init_sees_a_packet_before_it_is_recirculated() {
    let project = busy_line("arrived != 0");
    project.edit(
        "busy.p4",
        "intrinsic.ingress_port ^ 3",
        "intrinsic.ingress_port == 1 ? 9w68 : 9w2",
    );
    assert_has(&project.run("verify --assume %hdr.orders.ingress_note==0", 0).out, "holds    busy");

    // The packet keeps its trace.
    project.write(
        "busy.tpc",
        "when switch_id == 1 && ingress_port == 1;\ncheck { if (switch_id == 2) reject; }",
    );
    let found = project.run("verify", 1).out;
    assert_has(&found, "violated busy");
    assert_has(&found, "path: s1 s2, caught at s2");
}

fn a_network_may_mix_targets() {
    let examples = Project::copy_of("examples");
    for (switch, target) in [("s1", "tofino"), ("s4", "tofino2")] {
        let start = format!(r#""{switch}": {{"#);
        let own = format!(
            r#"{start}"program": "tna-router.p4", "target": "{target}", "report_port": 64, "#
        );
        examples.edit("common/routed.json", &start, &own);
    }
    assert_has(&examples.run("verify vlan-isolation", 0).out, "holds    vlan-isolation");
    let found = examples.run("verify vlan-isolation --scenario rewrites", 1).out;
    assert_has(&found, "violated vlan-isolation");
}

fn a_tofino_is_compared_with_its_twin() {
    let (view, physical) = (Project::copy_of("examples"), Project::copy_of("examples"));
    physical.edit("slicing/tpc.toml", "router.p4", "tna-router.p4");
    let both = format!("diff slicing {}", physical.path("slicing").display());
    let short = view.run(&format!("{both} --max-classes 1"), 1).out;
    // Only a Tofino drops a frame that ends inside a header.
    assert_has(&short, "the length in 34..37\n");
    assert_has(&short, "physical dropped");
    let diff = |flags: &str, status| {
        view.run(&format!("{both} --assume packet_length>=42 {flags}"), status).out
    };
    assert_eq!(diff("", 0), "The networks treat every packet alike.\n");

    // Egress parses nothing, so only ingress can say where a field lies.
    let parse = "packet.extract(eg_intr_md);\n        frame.apply(packet, hdr);";
    physical.edit("common/tna-router.p4", parse, "packet.extract(eg_intr_md);");
    physical.edit(
        "common/tna-router.p4",
        "hdr.ipv4.ttl - 1;",
        "hdr.ipv4.ttl - 1; hdr.ipv4.id = 7;",
    );
    assert_has(&diff("--max-classes 1", 1), "changed  hdr.ipv4.id, hdr.ipv4.checksum\n");
    diff("--ignore hdr.ipv4.id,hdr.ipv4.checksum", 0);

    physical.edit(
        "common/tna-router.p4",
        "hdr.ipv4.ttl > 1",
        "hdr.ipv4.ttl > 1 && hdr.ipv4.ttl != 99",
    );
    let reversed = format!(
        "diff slicing {} --ignore hdr.ipv4 --assume packet_length>=42",
        view.path("slicing").display()
    );
    assert_has(&physical.run(&reversed, 1).out, "hdr.ipv4.ttl in 99..101");
}

fn coverage_and_service_levels_are_alike() {
    let examples = Project::copy_of("examples");
    for (command, status) in [("verify coverage", 0), ("cover coverage", 0), ("sla sla", 1)] {
        let on_tofino = examples.run(&format!("{command} --p4 common/tna-router.p4"), status);
        assert_eq!(on_tofino.out, examples.run(command, status).out);
    }
}
