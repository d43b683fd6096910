//! A stack made by an implementation that we did not write: the INT-MD 2.1 source and transit node
//! of `mandaryoshi/p4-int`, a Tofino program that the simulator runs.
//!
//! It marks INT with a DSCP value, so its INT-MD header and stack are put behind a shim for UDP.

use std::path::Path;

use libtest_mimic::Trial;
use tpc::backend::int::{OnUnknown, Options};
use tpc::network::entries::{self, Catalog};
use tpc::network::topology::{NamedPath, Switch};
use tpc::source::{Context, MemoryLoader, Span};

use super::node::{Engine, Node, SINK};
use super::packet::Packet;
use crate::support::needs::{self, CORPUS};
use crate::support::rig::{Program, executable, start};
use tpc::host::Disk;

const PROGRAM: &str = "mandaryoshi/p4-int/int-md-2-1/p4src/int_md_2_1.p4";

pub fn trials() -> Vec<Trial> {
    let trial = |&engine: &Engine| {
        let name = format!("int::foreign::checks_its_stack::{engine:?}").to_lowercase();
        needs::trial(name, &[&[CORPUS], engine.needs()].concat(), move || checks_its_stack(engine))
    };
    Engine::ALL.iter().map(trial).collect()
}

/// What leaves the last of `hops`, each a node id with an ingress and an egress port.
fn through(program: &Program, hops: &[(u32, u16, u16)], frame: Vec<u8>) -> Vec<u8> {
    let (catalog, executable) =
        (Catalog::new(&program.parsed.program), executable(program).unwrap());
    hops.iter().enumerate().fold(frame, |frame, (position, (id, from, to))| {
        let mut text = format!(
            "table_add tb_port_forward set_egress_port 10.0.0.2/32 => {to}
             table_set_default tb_int_insert init_metadata {id}\n"
        );
        if position == 0 {
            // Bits 0 to 3 and 7. With its instructions of two words, it miscounts the shim's length.
            text += &format!(
                "table_add tb_set_source int_set_source {from} =>
                 table_add tb_int_source int_source 10.0.0.2/32 => 5 4 15 1"
            );
        }
        let (mut cx, path) = (Context::default(), Path::new("commands"));
        let span = Span::new(cx.sources.add("test", ""), 0..0);
        let switch = Switch {
            cli_input: Some(NamedPath { path: path.into(), span }),
            ..Switch::new("s", 1)
        };
        let commands =
            entries::load(&mut cx, &MemoryLoader::default().with(path, text), &switch, &catalog);
        let commands = commands.unwrap_or_else(|_| panic!("{}", cx.render()));
        let mut left = start(&executable, &commands).process(*from, &frame).frames;
        assert_eq!(left.len(), 1);
        left.remove(0).1
    })
}

fn checks_its_stack(engine: Engine) {
    let path = needs::corpus().unwrap().join(PROGRAM);
    let program = Program::load(&Disk::default(), &path, &Default::default()).unwrap();
    // Its egress parser wants 88 bytes after the header.
    let packet = Packet { payload: vec![0x5A; 100], ..Packet::udp() };
    let arriving = |mut hops: Vec<(u32, u16, u16)>| {
        hops.extend(engine.is_host().then_some((7, 1, 2)));
        let left = through(&program, &hops, packet.frame());
        let (shim, end) = (packet.header_bytes() + 8, left.len() - packet.payload.len());
        assert_eq!(left[end..], packet.payload);
        packet.with_bytes(1, &[&[0x14, left[shim + 1], 0x13, 0x89], &left[shim + 4..end]].concat())
    };
    let property = r#"bit<9>[8] ports;
        telemetry { ports.append(ingress_port); ports.append(egress_port); if (hop_latency > 1s) reject; }
        check { report("took", path, ports); if (!distinct(path)) reject("loop"); }"#;
    let options =
        Options { instructions: Some(0xF100), unknown: OnUnknown::Forward, ..Options::default() };
    let frames = [
        arriving(vec![(1, 5, 12), (2, 8, 9)]),
        arriving(vec![(1, 5, 12), (2, 8, 9), (1, 3, 4)]),
        arriving(vec![(1, 5, 12), (99, 8, 9)]),
    ];
    let fates = Node { engine, switch: SINK, properties: &[property], options }.run(&frames);

    assert_eq!(fates[0].fired(), ["report in p0: took [s1, s2, s3] [5, 12, 8, 9, 1, 2]"]);
    assert_eq!(
        fates[1].fired()[0],
        "report in p0: took [s1, s2, s1, s3] [5, 12, 8, 9, 3, 4, 1, 2]"
    );
    assert!(fates[1].fired()[1].starts_with("reject in p0: loop"));
    assert!(fates[2].fired()[0].starts_with("unknown in p0"));
    let left: Vec<_> = fates.into_iter().map(|fate| fate.left).collect();
    assert_eq!(left, [Some(packet.frame()), None, Some(packet.frame())]);
}
