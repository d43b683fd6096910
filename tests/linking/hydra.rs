//! Hydra's checkers, linked into the tutorials' `basic.p4` on `pod-topo` and measured on BMv2's wire.

use std::fs;

use libtest_mimic::{Failed, Trial};
use tpc::backend::Rollout;
use tpc::network::entries::{self, Catalog, write_commands};
use tpc::network::topology::Topology;
use tpc::p4::Options;
use tpc::place::Mode;
use tpc::source::Context;

use super::transparency::compile_for_bmv2;
use crate::support::needs::{self, CORPUS};
use crate::support::p4c;
use crate::support::rig::{Program, Rig};
use crate::support::simple_switch::TOOLS;
use tpc::host::Disk;

/// Each program, and the bytes that it adds to an IPv4 frame on a path of three switches: linked by `tpc`, stamp
/// included, and by Hydra. docs/measurements.md has the same figures.
const PROGRAMS: [(&str, usize, usize); 13] = [
    ("examples/color/color", 3, 11),
    ("examples/egress-validity/eg6-egress-validity", 1, 3),
    ("examples/ipv4-routing/eg7-ipv4-routing", 1, 3),
    ("examples/load-balancing/eg2-load-balancing", 6, 20),
    ("examples/loops/eg8-loops", 2, 12),
    ("examples/multi-tenancy/eg1-multi-tenancy", 2, 3),
    ("examples/service-chains/eg10-service-chains", 2, 7),
    ("examples/source_routing/eg11-source-routing", 5, 10),
    ("examples/stateful-firewall/eg3-stateful-firewall", 1, 3),
    ("examples/vlan-isolation/eg5-vlan-isolation", 1, 4),
    ("examples/waypointing_1/eg9-waypointing", 2, 7),
    ("examples/waypointing_2/eg9-waypointing_2", 2, 7),
    ("studies/valley_free/valley-free", 2, 3),
];

/// An IPv4 packet from `h1` to `h3`, which `s1` sends out of port 3.
const TO_H3: &str = "08000000010008000000011108004500001400000000401100000a0001010a000303";

pub fn trials() -> Vec<Trial> {
    let needs = [&TOOLS[..], &[CORPUS]].concat();
    vec![needs::trial("linking::hydra::needs_30_bytes_in_all", &needs, measure)]
}

fn measure() -> Result<(), Failed> {
    let corpus = needs::corpus().unwrap();
    let basic = corpus.join("p4lang/tutorials/exercises/basic");
    let mut cx = Context::default();
    let topology = Topology::load(
        &mut cx,
        &Disk::default(),
        &basic.join("pod-topo/topology.json"),
        None,
        None,
    );
    let topology = topology.map_err(|_| cx.render())?;
    let mut program =
        Program::load(&Disk::default(), &basic.join("solution/basic.p4"), &Options::default())?;
    let catalog = Catalog::new(&program.parsed.program);
    program.commands = entries::load(&mut cx, &Disk::default(), &topology.switches[0], &catalog)
        .map_err(|_| cx.render())?;
    let frame = hex::decode(TO_H3)?;

    let mut total = 0;
    for (path, expected, hydra_bytes) in PROGRAMS {
        let text =
            fs::read_to_string(corpus.join(format!("cornell-netlab/hydra-artifact/{path}.tpc")))?;
        let text = text.replace("src_addr", "srcAddr").replace("dst_addr", "dstAddr");
        // Only monitored, so that the packet goes on whatever the verdict.
        let rig = Rig {
            mode: Mode::Auto,
            max_hops: 3,
            rollout: vec![Rollout::Monitor],
            ..Rig::new(&topology, &[&program], &text)
        };
        let build = rig.compile()?;
        let in_edge_mode = Rig { mode: Mode::Edge, ..rig.clone() }.compile()?;
        for linked in build.programs.iter().skip(1).chain(&in_edge_mode.programs) {
            assert_eq!(p4c::compile_text(&linked.text)?.warnings, "", "{path}");
        }
        let (switch, linked) = compile_for_bmv2(&build, 0)?;
        let script =
            write_commands(&rig.commands(&build, 0), &Catalog::new(&linked.parsed.program));
        let sent = switch.replay(&script, &[(1, frame.clone())], [3])?;
        let bytes = sent[0].1.len() - frame.len();
        println!("{path}: {bytes} bytes, against {hydra_bytes}");
        assert_eq!([bytes, build.manifest.telemetry_bytes], [expected, expected + 2], "{path}");
        total += bytes;
    }
    println!("in all: {total} bytes");
    assert_eq!(total, 30);
    Ok(())
}
