//! What the command line says of INT.

use libtest_mimic::Trial;
use pcap_file::pcap::{PcapPacket, PcapWriter};
use serde_json::json;

use super::packet::{Int, Packet};
use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    let mut all = trials![needs &["tshark", "unshare"]; wireshark_decodes_a_stack];
    all.extend(trials![
        tells_what_to_configure,
        refuses_at_the_line,
        refuses_settings,
        needs_no_linked_switch,
        warns_of_what_would_go_unnoticed,
        hosts_decide_in_the_example
    ]);
    all
}

fn project(property: &str) -> Project {
    let project = Project::example("int-core");
    project.write("int-core.tpc", property);
    project
}

fn tells_what_to_configure() {
    let cases = [
        ("check { if (egress_port == 1) reject; }", "", 0x8000),
        ("check { if (egress_port == 1) reject; }", "--target xdp", 0xC000),
        // A value that the report would only like to show asks for nothing.
        ("telemetry { if (switch_id == 4 || queue_length != queue_length) reject; }", "", 0x8000),
        ("telemetry { if (hop_latency > 5) reject; }", "", 0xA000),
        ("telemetry { report(ingress_port, queue_length); }", "", 0xD000),
        ("telemetry { if (hop_latency > 5) reject; }", "--int-instructions 0xAC01", 0xAC01),
    ];
    for (property, flags, bitmap) in cases {
        let manifest = project(property).run(&format!("compile --format json {flags}"), 0).json();
        assert_eq!(manifest["int"]["instructions"], bitmap, "{property}");
    }

    let project = project("telemetry { if (hop_latency > 5) reject; }");
    for command in ["compile", "plan"] {
        let said = project.run(&format!("{command} --int-port 9555"), 0).out;
        assert_has(&said, "over UDP, to port 9555");
        assert_has(&said, "0xA000 (node id, hop latency), so Hop ML 2");
        assert_has(&said, "s4 = 4, s5 = 5");
        assert_has(&said, "at least 1564");
    }
    let manifest: serde_json::Value =
        serde_json::from_str(&project.read("build/manifest.json")).unwrap();
    assert_eq!(
        (&manifest["encapsulation"], &manifest["telemetry_bytes"]),
        (&json!("int"), &json!(64))
    );
    assert!(manifest["switches"]["s4"].is_null() && !project.path("build/transit.p4").exists());
    assert_eq!(project.run("plan --int-port 9555 --format json", 0).json()["int"], manifest["int"]);
}

fn refuses_at_the_line() {
    let cases = [
        (
            "check { report(%hdr.ipv4.ttl); }\ntelemetry { if (%hdr.ipv4.ttl == 1) reject; }",
            "",
            "read before the last hop",
        ),
        ("\nwhen %hdr.ipv4.src == 1; check { reject; }", "", "--int-unchanged 'hdr.ipv4.src'"),
        (
            "bit<32> first;\ninit { first = packet_length; }\ncheck { report(first); }",
            "",
            "read before the last hop",
        ),
        (
            "\nsensor bit<8> seen;\ntelemetry { seen += 1; } check { report(seen); }",
            "",
            "keeps no sensor",
        ),
        ("\ncheck { if (to_be_dropped) report; }", "", "never reaches a checker"),
        ("\ncheck { if (%hdr.vlan.id == 1) reject; }", "--target xdp", "only the leaf knows this"),
        (
            "\nsensor bit<8> seen;\ncheck { seen += 1; report(seen); }",
            "--target xdp",
            "lives on a switch",
        ),
    ];
    for (property, flags, reason) in cases {
        let project = project(property);
        let said = project.run(&format!("compile {flags}"), 2).err;
        ["needs what INT does not carry", "int-core.tpc:2:", reason]
            .iter()
            .for_each(|it| assert_has(&said, it));
        if !flags.is_empty() {
            project.run("compile", 0);
        }
    }
}

fn refuses_settings() {
    let project = project("telemetry { if (hop_latency > 5) reject; }");
    let cases = [
        ("--mode hop", "cannot be used in `hop` mode"),
        ("--encapsulation tag", "takes no `--encapsulation`"),
        ("--int-instructions 0x9000", "lack: hop latency"),
        ("--int-instructions 0xA002", "are reserved"),
        ("--int-instructions 0xFF81 --max-hops 20", "holds at most 252"),
        ("--int-port 0", "1..=65535"),
        ("--telemetry tpc", "needs `--telemetry int`"),
        ("--p4 tna-router.p4", "v1model programs only"),
    ];
    for (flags, reason) in cases {
        assert_has(&project.run(&format!("compile {flags}"), 2).err, reason);
    }
    project.edit("topology.json", r#", "program": "core.p4", "cli_input": "s4.txt""#, "");
    project.run("compile", 0);
    assert_has(&project.run("sim", 2).err, "needs a `program` to be run");
}

fn warns_of_what_would_go_unnoticed() {
    let project = project("telemetry { if (%hdr.ipv4.ttl == %hdr.ipv4.dst[7:0]) reject; }");
    let said = project.run("compile --int-unchanged %hdr.ipv4.ttl", 0).err;
    assert_has(&said, "`hdr.ipv4.ttl` is listed as unchanged, but may be written");
    assert_has(&said, "hdr.ipv4.ttl = hdr.ipv4.ttl - 1;");
    assert_eq!(said.matches("warning").count(), 1, "{said}");

    project.write("int-core.tpc", "check { report(path); }");
    project.edit("topology.json", r#""cli_input": "routes/s2.txt""#, r#""speaks_int": true"#);
    assert_has(&project.run("compile", 0).err, "nothing checks the packets for `h3`");
    assert_eq!(project.run("compile --target xdp", 0).err, "");
}

fn needs_no_linked_switch() {
    let project = project("check { if (%hdr.ipv4.dst == 1) report(path); }");
    for leaf in 1..=3 {
        let entries = format!(r#""cli_input": "routes/s{leaf}.txt""#);
        project.edit("topology.json", &entries, r#""speaks_int": true"#);
    }
    let compile =
        |target| project.run(&format!("compile --target {target} --format json"), 0).json();
    let with_program = ["xdp", "pna"].map(compile);
    project.edit("tpc.toml", "p4 = ", "# ");
    assert_has(&project.run("compile --target xdp", 2).err, "the forwarding program's IPv4 header");
    project.write("int-core.tpc", "check { report(path); }");
    let without = compile("xdp");
    assert_ne!(without["report"]["build"], with_program[0]["report"]["build"]);
    for manifest in with_program.iter().chain([&without]) {
        assert_eq!(
            (&manifest["switches"], &manifest["hosts"]["h5"]["switch"]),
            (&json!({}), &json!("s3"))
        );
    }
}

fn hosts_decide_in_the_example() {
    let results = crate::support::project::run(
        crate::support::project::repository(),
        "test examples/int-core --target xdp --format json",
        0,
    );
    assert_eq!(results.json()["passed"], 4);
}

fn wireshark_decodes_a_stack() {
    let project = project("check { report(path); }");
    project.run("compile", 0);
    let stack = [4, 0x0001_0003, 0x0500_0009, 1, 0x0002_0003, 0];
    let mut capture = PcapWriter::new(Vec::new()).unwrap();
    for (packet, npt) in [(Packet::tcp(), 2), (Packet::udp(), 1)] {
        let frame = packet.with(&Int { flags: npt, ..Int::new(npt, 0xD000, 3, &stack) });
        capture
            .write_packet(&PcapPacket::new(Default::default(), frame.len() as u32, &frame))
            .unwrap();
    }
    project.write("link.pcap", capture.into_writer());
    // As root, tshark runs no script.
    let tshark = "unshare --user tshark -X lua_script:build/tpc.lua -r link.pcap -T fields";
    let fields = "-e tpc_int.node -e tpc_int.ingress_port -e tpc_int.queue_length -e tpc_int.original -e tcp.dstport";
    let shown = project.run_line(&format!("{tshark} {fields}"), 0).out;
    assert_eq!(shown, "1,4\t2,1\t0,9\t6\t80\n1,4\t2,1\t0,9\t5001\t\n");
    let filtered =
        project.run_line(&format!("{tshark} -Y tpc_int.mtu_exceeded==1 -e frame.number"), 0);
    assert_eq!(filtered.out, "2\n");
}
