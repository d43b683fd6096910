//! Whatever path a packet takes through a program, linking changes no byte and skips no check.
//!
//! The program runs on `s1`. Each of its ports 0 to 6 leads through a relay to a host, and port 7
//! straight to one.

use libtest_mimic::{Failed, Trial};
use serde_json::json;
use tpc::backend::{Build, DEFAULT_ETHER_TYPE, Encapsulation};
use tpc::network::entries::{Catalog, write_commands};
use tpc::network::topology::{Endpoint, Topology};
use tpc::p4::typed::{Callee, Expr, ExprKind, Node};
use tpc::place::Mode;
use tpc::report::{Fired, Kind, Value};

use crate::support::rig::{Program, Rig, executable, file, start, topology};
use crate::support::simple_switch::{Frame, SimpleSwitch, TOOLS};
use crate::support::{needs, traffic};

const RELAYS: usize = 7;
const FIRST_RELAY_ID: usize = 10;

pub const SLICING: &str = "bit<32> slice;
    for switch in path { init { if (first_hop) slice = @slice; } checker { if (slice != @slice) reject; } }";
/// Shows that state is kept, and that each switch counts as one hop.
const REPORTS_PATH: &str = r#"check { report("left", path, path_length); }"#;
const WATCHES_DROPS: &str = "check { if (to_be_dropped && egress_port != 511) reject; }";

const PROGRAMS: [(&str, Encapsulation); 8] = [
    ("linking/programs/split.p4", Encapsulation::Tag),
    ("linking/programs/tagged.p4", Encapsulation::Tag),
    ("linking/programs/exits.p4", Encapsulation::Prefix),
    ("linking/programs/awkward.p4", Encapsulation::Prefix),
    ("programs/paths.p4", Encapsulation::Prefix),
    ("programs/headers.p4", Encapsulation::Prefix),
    ("programs/tables.p4", Encapsulation::Prefix),
    ("programs/router.p4", Encapsulation::Tag),
];

pub fn trials() -> Vec<Trial> {
    let trials = PROGRAMS.into_iter().flat_map(|(path, encapsulation)| {
        let name = path.rsplit('/').next().unwrap().trim_end_matches(".p4");
        let simulated = Trial::test(format!("linking::transparency::{name}"), move || {
            let program = Program::read(path);
            let chosen = Rig::new(&star(), &[&program], SLICING).built().manifest.encapsulation;
            assert_eq!(chosen, encapsulation);
            Ok(holds_promises(&program, 300)?)
        });
        let real =
            needs::trial(format!("linking::transparency::{name}_on_bmv2"), &TOOLS, move || {
                bmv2_agrees(&Program::read(path))
            });
        [simulated, real]
    });
    let simulated =
        Trial::test("linking::transparency::wrapping", || Ok(holds_promises(&wrapping(), 300)?));
    let real =
        needs::trial(
            "linking::transparency::wrapping_on_bmv2",
            &TOOLS,
            || bmv2_agrees(&wrapping()),
        );
    trials.chain([simulated, real]).collect()
}

/// `tagged.p4`, with a header before Ethernet on some frames, which then need the prefix.
fn wrapping() -> Program {
    let text = std::fs::read_to_string(file("linking/programs/tagged.p4")).unwrap();
    let text = text.replace("struct headers_t {", "struct headers_t { shim_t note;");
    let text =
        text.replace("if (ORDER(33))", "if (ORDER(34)) { hdr.note = { 7 }; } if (ORDER(33))");
    let commands = Program::read("linking/programs/tagged.p4").commands;
    let program = Program { commands, ..Program::from_text(&text).unwrap() };
    assert!(Rig::new(&star(), &[&program], SLICING).built().manifest.tag_bytes.is_some());
    program
}

pub fn star() -> Topology {
    let mut json =
        json!({ "hosts": {}, "switches": { "s1": { "id": 1 } }, "links": [["h7", "s1-p7"]] });
    for port in 0..=RELAYS {
        let (host, relay) = (format!("h{port}"), format!("r{port}"));
        json["hosts"][&host] = json!({ "ip": format!("10.0.0.{}/8", port + 1), "mac": format!("02:00:00:00:00:0{port}") });
        if port < RELAYS {
            json["switches"][&relay] = json!({ "id": FIRST_RELAY_ID + port });
            let links = json["links"].as_array_mut().unwrap();
            links.extend([
                json!([host, format!("{relay}-p1")]),
                json!([format!("{relay}-p2"), format!("s1-p{port}")]),
            ]);
        }
    }
    topology(json)
}

fn clones(program: &Program) -> bool {
    let program = &program.parsed.program;
    let mut found = false;
    let mut look = |node: Node| {
        if let Node::Expr(Expr { kind: ExprKind::Call(call), .. }) = node {
            found |= matches!(&call.callee, Callee::Function(name) if name.starts_with("clone"));
        }
    };
    program.blocks.iter().for_each(|block| block.visit(&mut look));
    program.routines.iter().for_each(|routine| routine.body.visit(&mut look));
    found
}

/// Frames that reach far into the program, and the host that sends each.
fn frames(program: &Program, count: usize) -> Result<Vec<(Endpoint, Vec<u8>)>, String> {
    let switch = start(&executable(program)?, &program.commands);
    let frames = traffic::explore(&program.parsed.program, switch, 7, 10 * count, count);
    let is_honest = |frame: &[u8]| frame.get(12..14) != Some(&DEFAULT_ETHER_TYPE.to_be_bytes());
    // A documented limit: the ingress clone of a frame too short for any Ethernet link.
    let shortest = if clones(program) { 14 } else { 0 };
    let frames =
        frames.into_iter().filter(|(_, f)| is_honest(f) && f.len() >= shortest).enumerate();
    let host = |index: usize, port: u16| if index % 5 == 4 { RELAYS } else { port.into() };
    Ok(frames.map(|(index, (port, frame))| (Endpoint::Host(host(index, port)), frame)).collect())
}

fn ids(from: Endpoint, to: Endpoint) -> Value {
    let relay = |end| match end {
        Endpoint::Host(host) if host < RELAYS => Some((FIRST_RELAY_ID + host) as u128),
        _ => None,
    };
    Value::List(
        [relay(from), Some(1), relay(to)].into_iter().flatten().map(Value::Number).collect(),
    )
}

pub fn holds_promises(program: &Program, count: usize) -> Result<(), String> {
    let (topology, relay) = (star(), Program::read("linking/programs/relay.p4"));
    let frames = frames(program, count)?;
    let rig = Rig::new(&topology, &[program, &relay], SLICING);
    let mut unlinked = rig.unlinked()?;
    let expected: Vec<_> = frames.iter().map(|(from, frame)| unlinked.send(*from, frame)).collect();

    for (mode, properties, encapsulation) in [
        (Mode::Hop, vec![SLICING, REPORTS_PATH, WATCHES_DROPS], None),
        (Mode::Edge, vec![SLICING, REPORTS_PATH], Some(Encapsulation::Prefix)),
        (Mode::Edge, vec![SLICING], None),
    ] {
        let rig = Rig {
            mode,
            properties,
            encapsulation,
            values: json!({ "default": { "slice": 7 } }),
            ..rig.clone()
        };
        let build = rig.compile()?;
        let mut network = rig.run(&build)?;
        // A frame too short for Ethernet cannot take the tag. It goes untracked, and so is dropped.
        let is_tracked = |frame: &[u8]| {
            frame.len() >= 14
                || build.manifest.stamp.unwrap().encapsulation() == Encapsulation::Prefix
        };
        for ((from, frame), expected) in frames.iter().zip(&expected) {
            let seen = network.send(*from, frame);
            let case = format!("{mode:?}, {from:?} sends {}", hex::encode(frame));
            let is_closed_to = |it: &Fired| !is_tracked(frame) && it.kind == Kind::Untracked;
            if expected.ran_away {
                continue;
            } else if seen.reports.iter().flat_map(|it| &it.fired).any(is_closed_to) {
                assert!(seen.out.is_empty(), "{case}: an untracked frame is delivered");
                continue;
            } else if seen.out != expected.out {
                return Err(format!("{case}:\n{expected}became\n{seen}"));
            }
            let fired = seen.reports.iter().flat_map(|report| &report.fired);
            let (paths, faults): (Vec<_>, Vec<_>) =
                fired.partition(|fired| fired.kind == Kind::Report);
            if is_tracked(frame) && !faults.is_empty() {
                return Err(format!("{case}: {:?}", seen.fired()));
            }
            let relayed =
                expected.out.iter().filter(|(to, _)| matches!(to, Endpoint::Host(..RELAYS)));
            let mut paths: Vec<&Value> = paths.iter().map(|fired| &fired.values["path"]).collect();
            for (to, _) in relayed.filter(|_| is_tracked(frame) && rig.properties.len() > 1) {
                let found = paths.iter().position(|path| json!(path) == json!(ids(*from, *to)));
                paths.swap_remove(
                    found.ok_or(format!("{case}: no report for {to:?} in {paths:?}"))?,
                );
            }
        }

        // With `s1` in another slice, nothing may get through that passes a relay.
        let values = json!({ "default": { "slice": 7 }, "switches": { "s1": { "slice": 8 } } });
        let rig = Rig { values, ..rig };
        let mut network = rig.run(&rig.compile()?)?;
        for ((from, frame), expected) in frames.iter().zip(&expected) {
            let seen = network.send(*from, frame);
            if expected.ran_away || !is_tracked(frame) {
                continue;
            }
            let stays_on_s1 = |to| ids(*from, to) == Value::List(vec![Value::Number(1)]);
            let is_lost = expected.out.iter().any(|(to, _)| !stays_on_s1(*to));
            if seen.out.iter().any(|(to, _)| !stays_on_s1(*to))
                || is_lost && !seen.reports.iter().any(|r| r.dropped)
            {
                return Err(format!("{mode:?}, {from:?} sends {}:\n{seen}", hex::encode(frame)));
            }
        }
    }
    Ok(())
}

/// Compiles a linked program with p4c.
pub fn compile_for_bmv2(build: &Build, switch: usize) -> Result<(SimpleSwitch, Program), Failed> {
    let text = &build.programs[build.switches[switch].as_ref().unwrap().program].text;
    let file = tempfile::Builder::new().suffix(".p4").tempfile()?;
    std::fs::write(&file, text)?;
    Ok((SimpleSwitch::compile(file.path(), &[])?, Program::from_text(text)?))
}

/// The real switch sends what the simulator does for all that reaches `s1`, reports included.
fn bmv2_agrees(program: &Program) -> Result<(), Failed> {
    let (topology, relay) = (star(), Program::read("linking/programs/relay.p4"));
    let rig = Rig {
        properties: vec![SLICING, REPORTS_PATH, WATCHES_DROPS],
        values: json!({ "default": { "slice": 7 }, "switches": { "r1": { "slice": 8 } } }),
        ..Rig::new(&topology, &[program, &relay], SLICING)
    };
    let build = rig.compile()?;
    let mut network = rig.run(&build)?;
    let arrivals =
        frames(program, 300)?.into_iter().map(|(from, frame)| network.send(from, &frame));
    let arrivals = arrivals.filter(|seen| !seen.ran_away).flat_map(|seen| seen.arrivals);
    let mut inputs: Vec<_> = arrivals
        .filter(|(switch, ..)| *switch == 0)
        .map(|(_, port, frame)| (port, frame))
        .collect();
    let tracked =
        inputs.iter().find(|(port, frame)| *port == 0 && frame.len() > 40).unwrap().1.clone();
    inputs.extend([
        (7, tracked.clone()),
        (9, tracked.clone()),
        (0, tracked[..15].into()),
        (0, vec![0; 60]),
    ]);

    let (real, linked) = compile_for_bmv2(&build, 0)?;
    let commands = rig.commands(&build, 0);
    let mut simulated = start(&executable(&linked)?, &commands);
    let ports = || (0..=9).chain([topology.switches[0].report_port]);
    let outputs = inputs.iter().flat_map(|(port, frame)| simulated.process(*port, frame).frames);
    let mut expected: Vec<_> =
        outputs.filter(|(port, _)| ports().any(|known| known == *port)).collect();
    expected.sort();
    let script = write_commands(&commands, &Catalog::new(&linked.parsed.program));
    let frames = real.replay(&script, &inputs, ports())?;
    assert!(expected.len() > 20);
    let only_in = |all: &[Frame], other: &[Frame]| {
        let unmatched = all.iter().filter(|frame| !other.contains(frame)).take(4);
        unmatched
            .map(|(port, frame)| format!("\n{port}: {}", hex::encode(frame)))
            .collect::<String>()
    };
    let (simulated, real) = (only_in(&expected, &frames), only_in(&frames, &expected));
    assert!(frames == expected, "the simulator alone sends{simulated}\nBMv2 alone sends{real}");
    Ok(())
}
