//! Random, cut-short and forged frames at one linked switch, in the simulator and on BMv2.
//!
//! The switch is `s1` of `h1 - s1 - s2 - h2`: its port 1 is an edge port and its port 2 a fabric port.

use fastrand::Rng;
use libtest_mimic::{Failed, Trial};
use serde_json::json;
use tpc::backend::stamp::Stamp;
use tpc::backend::{Build, DEFAULT_ETHER_TYPE, Encapsulation};
use tpc::network::entries::{Catalog, write_commands};
use tpc::network::topology::Endpoint;
use tpc::place::Mode;
use tpc::report::Kind;

use super::line::{H1, frame, relay};
use super::transparency::{SLICING, compile_for_bmv2};
use crate::support::needs;
use crate::support::rig::{Program, Rig, executable, start, topology};
use crate::support::simple_switch::{Frame, TOOLS};

/// For each of two EtherTypes.
const FRAMES: usize = 1500;
const IPV4: [u8; 2] = [0x08, 0x00];
const EDGE: u16 = 1;
const FABRIC: u16 = 2;
const MARK: [u8; 2] = DEFAULT_ETHER_TYPE.to_be_bytes();

/// Forged state reaches a count, a list's index, a register's index and a table's key.
const INDEXES: &str = "control dict<bit<3>, bit<1>> banned; sensor bit<8>[5] seen;
    tele bit<3>[3] ports; bit<3> at;
    telemetry { ports.append((bit<3>)ingress_port); seen[at] += 1; at += ports[at]; }
    check { if (banned[at] == 1 || !distinct(path)) reject(\"no\", ports); }";

pub fn trials() -> Vec<Trial> {
    let kinds = [("tag", Encapsulation::Tag), ("prefix", Encapsulation::Prefix)];
    let trials = kinds.into_iter().flat_map(|(name, encapsulation)| {
        [("", &[][..]), ("_on_bmv2", &TOOLS[..])].map(|(place, tools)| {
            let name = format!("linking::hostile::{name}{place}");
            needs::trial(name, tools, move || survives(encapsulation, !tools.is_empty()))
        })
    });
    trials.collect()
}

fn is_marked(frame: &[u8]) -> bool {
    frame.get(12..14) == Some(&MARK)
}

/// Mutations of `tracked`, which has this stamp, and plain noise.
fn frames(tracked: &[u8], stamp: Stamp) -> Vec<Frame> {
    let added = stamp.bytes_in(tracked).unwrap();
    let mut random = Rng::with_seed(1);
    let (tracked, end) = (&tracked[..added + 40], 14 + added);
    let cut = (1..tracked.len()).map(|length| tracked[..length].to_vec());
    let mut all: Vec<Vec<u8>> = cut.collect();
    let mark = &stamp.exempt.to_be_bytes()[2 - stamp.bits as usize / 8..];
    all.push([&tracked[..14], mark, &tracked[14 + mark.len()..]].concat());
    while all.len() < FRAMES / 2 {
        let mut frame = tracked.to_vec();
        match random.u8(..4) {
            0 => random.fill(&mut frame),
            1 => random.fill(&mut frame[14..end]),
            2 => frame[random.usize(12..end)] ^= 1 << random.u8(..8),
            _ => frame[14..end].iter_mut().for_each(|byte| *byte &= random.u8(..)),
        }
        if random.u8(..4) == 0 {
            frame.truncate(random.usize(1..frame.len()));
        }
        all.push(frame);
    }
    all.into_iter().flat_map(|frame| [(EDGE, frame.clone()), (FABRIC, frame)]).collect()
}

/// Holds what `s1` sent for one frame to the promises, and names the frame's fate.
fn judge(build: &Build, (port, frame): &Frame, sent: &[Frame]) -> &'static str {
    let (manifest, case) = (&build.manifest, format!("port {port}, {}", hex::encode(frame)));
    let (forwarded, reports): (Vec<_>, Vec<_>) = sent.iter().partition(|it| it.0 <= FABRIC);
    let reports = reports.into_iter().map(|(_, bytes)| manifest.report.decode(bytes).expect(&case));
    let kinds: Vec<Kind> = reports.flat_map(|it| it.fired).map(|fired| fired.kind).collect();
    let stamp = manifest.stamp.unwrap();
    let out = forwarded.first().map(|(_, frame)| &frame[..]);
    assert!(forwarded.len() <= 1, "{case}");
    match (*port, is_marked(frame), out) {
        (EDGE, true, _) => assert!(out.is_none() && kinds == [Kind::Forged], "{case}"),
        (EDGE, false, _) => {
            let is_tracked = frame.len() >= 14 || manifest.encapsulation == Encapsulation::Prefix;
            let added =
                if frame.get(12..14) == Some(&IPV4) { stamp.ipv4_bytes() } else { stamp.bytes };
            let length = frame.len() + usize::from(is_tracked) * added;
            assert!(out.map(<[u8]>::len) == Some(length) && kinds.is_empty(), "{case}");
        }
        (_, false, _) => assert!(out.is_none() && kinds == [Kind::Untracked], "{case}"),
        (_, true, None) => {
            let drops = |kind: &Kind| kind.drops() || *kind == Kind::Foreign;
            assert!(!kinds.is_empty() && kinds.iter().all(drops), "{case}")
        }
        (_, true, Some(out)) => {
            let (stamped, state) = frame[14..].split_at(stamp.bits as usize / 8);
            let stamped = stamped.iter().fold(0, |all, &byte| all << 8 | u16::from(byte));
            let is_short = Some(stamped) == stamp.of_ipv4();
            let expected = match manifest.encapsulation {
                Encapsulation::Prefix => frame[stamp.bytes..].to_vec(),
                _ if is_short => [&frame[..12], &IPV4, &frame[12 + stamp.bytes..]].concat(),
                _ => [&frame[..12], &frame[12 + stamp.bytes..]].concat(),
            };
            assert_eq!(out, expected, "{case}");
            assert!(kinds.is_empty(), "{case}");
            if stamped == stamp.exempt {
                return "exempt";
            }
            // The slice's code comes first, and must be this switch's.
            let slice = state[0] >> (8 - manifest.telemetry[0].bits);
            assert!((is_short || stamped == stamp.value) && slice == 1, "{case}");
            return "delivered";
        }
    }
    kinds.first().map_or("tracked", |kind| kind.name())
}

fn survives(encapsulation: Encapsulation, is_real: bool) -> Result<(), Failed> {
    let topology = topology(json!({
        "hosts": { "h1": { "ip": "10.0.0.1/8", "mac": "02:00:00:00:00:01" },
                   "h2": { "ip": "10.0.0.2/8", "mac": "02:00:00:00:00:02" } },
        "switches": { "s1": {}, "s2": {} },
        "links": [["h1", "s1-p1"], ["s1-p2", "s2-p1"], ["s2-p2", "h2"]],
    }));
    let relay = relay();
    let rig = Rig {
        mode: Mode::Hop,
        properties: vec![SLICING, INDEXES],
        values: json!({ "default": { "slice": 70_000, "banned": { "7": 1 } } }),
        encapsulation: Some(encapsulation),
        ..Rig::new(&topology, &[&relay], "")
    };
    let build = rig.built();
    let mut inputs = Vec::new();
    for ether_type in [IPV4, [0x86, 0xDD]] {
        let sent = [&frame()[..12], &ether_type, &frame()[14..]].concat();
        let seen = rig.run(&build)?.send(Endpoint::Host(1), &sent);
        assert_eq!(seen.out, [(H1, sent)]);
        inputs.extend(frames(&seen.arrivals[1].2, build.manifest.stamp.unwrap()));
    }

    let (linked, commands) =
        (Program::from_text(&build.programs[0].text)?, rig.commands(&build, 0));
    let mut simulated = start(&executable(&linked)?, &commands);
    let (mut expected, mut fates) = (Vec::new(), std::collections::BTreeSet::new());
    for input in &inputs {
        let sent = simulated.process(input.0, &input.1).frames;
        fates.insert(judge(&build, input, &sent));
        expected.extend(sent);
    }
    let all = "delivered exempt foreign forged malformed overflow reject tracked untracked";
    assert_eq!(Vec::from_iter(fates).join(" "), all);

    if is_real {
        let script = write_commands(&commands, &Catalog::new(&linked.parsed.program));
        let ports = [topology.switches[0].report_port];
        let real = compile_for_bmv2(&build, 0)?.0.replay(&script, &inputs, ports)?;
        expected.sort();
        let difference = real.iter().zip(&expected).find(|(real, expected)| real != expected);
        assert_eq!((real.len(), difference), (expected.len(), None));
    }
    Ok(())
}
