//! The checker, on a leaf and on a host.

use libtest_mimic::Trial;
use tpc::backend::int::{OnUnknown, Options};
use tpc::source::{Sources, Span};

use super::node::{Engine, Fate, Node, SINK, TRANSIT, line, on};
use super::packet::{Int, Packet};

type Test = fn(Engine);
/// A frame, the frame that is delivered, and how what fires starts.
type Case<'a> = (Vec<u8>, Option<Vec<u8>>, Vec<&'a str>);

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, Test); 6] = [
        ("checks_the_specifications_examples", checks_the_specifications_examples),
        ("reads_past_source_only_metadata", reads_past_source_only_metadata),
        ("restores_every_shape_of_packet", restores_every_shape_of_packet),
        ("knows_what_it_does_not_know", knows_what_it_does_not_know),
        ("notices_a_switch_that_adds_no_entry", notices_a_switch_that_adds_no_entry),
        ("drops_what_it_cannot_strip", drops_what_it_cannot_strip),
    ];
    tests
        .into_iter()
        .flat_map(|(name, test)| on(Engine::ALL, &format!("sink::{name}"), test))
        .collect()
}

const QUEUES: &str =
    r#"telemetry { if (queue_length > @limit) reject("long queue", switch_id, queue_length); }"#;
const PATH: &str = r#"check { report("took", path); }"#;

fn expect(node: &Node, cases: &[Case]) -> Vec<Fate> {
    let fates = node.run(&cases.iter().map(|case| case.0.clone()).collect::<Vec<_>>());
    for (fate, (frame, delivered, fired)) in fates.iter().zip(cases) {
        let (frame, said) = (hex::encode(frame), fate.fired());
        assert_eq!(
            fate.left.as_ref().map(hex::encode),
            delivered.as_ref().map(hex::encode),
            "{frame} {said:?}"
        );
        let is_expected = said.iter().zip(fired).all(|(said, start)| said.starts_with(start));
        assert!(is_expected && said.len() == fired.len(), "{frame}: {said:?}, not {fired:?}");
    }
    fates
}

/// What reaches the checker, given what reaches the leaf and the entry that the leaf would push.
fn reaching(engine: Engine, int: Int, entry: &[u32]) -> Int {
    if engine.is_host() { int.pushed(entry) } else { int }
}

/// The same, for the words of an example from its shim on.
fn spelled(engine: Engine, words: &str, entry: &[u32]) -> Vec<u8> {
    let mut bytes = hex::decode(words.replace([' ', '\n'], "")).unwrap();
    if engine.is_host() {
        (bytes[1], bytes[7]) = (bytes[1] + entry.len() as u8, bytes[7] - 1);
        bytes.splice(16..16, entry.iter().flat_map(|word| word.to_be_bytes()));
    }
    bytes
}

/// INT 2.1, "Example with new UDP header and INT-MD inserted before TCP" and "Example with INT-MD
/// in-between UDP header and UDP payload".
fn checks_the_specifications_examples(engine: Engine) {
    let examples = [(Packet::tcp(), 2, "18 07 0006"), (Packet::udp(), 1, "14 07 1389")];
    let cases = examples.into_iter().flat_map(|(packet, npt, shim)| {
        let example = |second_queue: &str, first_queue: &str| {
            let stack = format!("00000002 {second_queue} 00000001 {first_queue}");
            let words = format!("{shim} 20000206 90000000 00000000 {stack}");
            packet.with_bytes(npt, &spelled(engine, &words, &[7, 0]))
        };
        let took = "report in p1: took [s1, s2, s3]";
        [
            // Each switch has its own limit, and a queue's id is no part of its length.
            (example("050000c8", "00000064"), Some(packet.frame()), vec![took]),
            (example("000000c9", "00000064"), None, vec!["reject in p0: long queue s2 201", took]),
            (example("000000c9", "00000065"), None, vec!["reject in p0: long queue s1 101", took]),
        ]
    });
    let node =
        Node { engine, switch: SINK, properties: &[QUEUES, PATH], options: Options::default() };
    let fates = expect(&node, &cases.collect::<Vec<_>>());
    assert_eq!(fates[1].report.as_ref().unwrap().frame, Packet::tcp().frame());
}

/// INT 2.1, "Example with INT-MD including domain specific source-only metadata".
fn reads_past_source_only_metadata(engine: Engine) {
    let words =
        "18 08 0006 20000105 80005453 80004000 00000002 00000001 00000002 a61af6b1 647d0000";
    let (packet, took) = (Packet::tcp(), "report in p0: took [s2, s1, s2, s3]");
    let example = packet.with_bytes(2, &spelled(engine, words, &[7]));
    let plain = packet.with(&reaching(engine, Int::new(2, 0x8000, 1, &[2, 1, 2]), &[7]));
    for (source_words, said) in [(2, took), (0, "unknown in p0: the INT stack is empty, or its")] {
        let options = Options { source_words, ..Options::default() };
        let cases = [(&example, said), (&plain, took)];
        let cases = cases.map(|(frame, said)| (frame.clone(), Some(packet.frame()), vec![said]));
        expect(&Node { engine, switch: SINK, properties: &[PATH], options }, &cases);
    }
}

fn restores_every_shape_of_packet(engine: Engine) {
    // The sources ask for a timestamp too, which the property has no use for.
    let options = Options { instructions: Some(0xC800), ..Options::default() };
    let property = r#"bit<9> entered = ingress_port;
        check { report("from", entered, egress_port, %hdr.ipv4.length, %hdr.ipv4.protocol); }"#;
    let entry = |node, ports| [node, ports, 0xDEAD_BEEF, u32::MAX];
    let (mut cases, mut said) = (Vec::new(), Vec::new());
    let mut shapes = Packet::shapes();
    shapes.retain(|it| it.vlans == 0 || it.is_ipv6 || !engine.is_host());
    // Among these are the checksums 0xFFFF, with INT and without.
    let every_checksum =
        (0..=u16::MAX).map(|it| Packet { payload: it.to_be_bytes().into(), ..Packet::udp() });
    let int = |npt| {
        let stack = [entry(2, 0x0001_0002), entry(1, 0x0005_0002)].concat();
        reaching(engine, Int::new(npt, 0xC800, 4, &stack), &entry(7, 0x0001_0002))
    };
    let int_1 = int(1);
    shapes.extend(
        every_checksum
            .filter(|it| [it.frame(), it.with(&int_1)].iter().any(|it| it[40..42] == [0xFF; 2])),
    );
    for packet in &shapes {
        let is_seen = !packet.is_ipv6 && packet.vlans == 0;
        let fields =
            [packet.frame().len() - 14, packet.protocol.into()].map(|it| it * usize::from(is_seen));
        for npt in packet.npts() {
            cases.push((packet.with(&int(npt)), Some(packet.frame())));
            said.push(format!("report in p0: from 5 2 {} {}", fields[0], fields[1]));
        }
    }
    // A host finds IPv4 behind VLAN tags, though this forwarding program does not.
    for packet in Packet::shapes().iter().filter(|it| it.vlans > 0 && engine.is_host()) {
        for npt in packet.npts() {
            cases.push((packet.with(&int(npt)), Some(packet.frame())));
            said.push("report in p0: from 5 2".into());
        }
    }
    let cases =
        cases.into_iter().zip(&said).map(|((frame, left), said)| (frame, left, vec![&said[..]]));
    expect(
        &Node { engine, switch: SINK, properties: &[property], options },
        &cases.collect::<Vec<_>>(),
    );
}

fn knows_what_it_does_not_know(engine: Engine) {
    const TOO_LONG: &str = "unknown in p0: the INT stack has the E bit";
    const MTU: &str = "unknown in p0: the INT stack has the M bit";
    const LAYOUT: &str = "unknown in p0: the INT stack is empty";
    const VALUE: &str = "unknown in p0: an INT value is unavailable";
    let applies = format!("when %hdr.ipv4.protocol == 17; {QUEUES}");
    // This one needs nothing of the stack, so it always has a verdict.
    let properties = &[&applies[..], r#"check { if (@limit == 100) report("judged"); }"#];
    let int = |flags, stack: &[u32]| Int {
        flags,
        ..reaching(engine, Int::new(1, 0x9000, 2, stack), &[7, 0])
    };
    let longest: Vec<u32> = (0..252).map(|word| word * 0x0103_0507).collect();
    // Each would be rejected for its first queue, if its stack could be trusted.
    let incomplete = [
        (int(2, &[1, 999]), TOO_LONG),
        (int(0, &[2, 0, 1, 0, 2, 0, 1, 999]), TOO_LONG),
        (Int::new(1, 0x9000, 2, &longest), TOO_LONG),
        (int(1, &[1, 999]), MTU),
        (Int::new(1, 0x9000, 2, &[]), LAYOUT),
        (int(0, &[0, 1, 999]), LAYOUT),
        (Int { instructions: 0xA000, ..int(0, &[1, 999]) }, LAYOUT),
        (Int { hop_words: 1, ..int(0, &[1, 999]) }, LAYOUT),
        (int(0, &[2, u32::MAX, 1, 999]), VALUE),
        (int(0, &[u32::MAX, 0, 1, 999]), VALUE),
        (int(0, &[0x1_0002, 0, 1, 999]), VALUE),
        (int(0, &[3, 0, 1, 999]), VALUE),
    ];
    let not_from_leaf = engine.is_host().then(|| (Int::new(1, 0x9000, 2, &[2, 0, 1, 999]), VALUE));
    for unknown in [OnUnknown::Forward, OnUnknown::Drop] {
        let (udp, tcp, judged) = (Packet::udp(), Packet::tcp(), "report in p1: judged");
        let left = (unknown == OnUnknown::Forward).then(|| udp.frame());
        let mut cases = vec![
            (udp.with(&int(0, &[1, 0, 2, 0, 1, 999])), None, vec!["reject in p0", judged]),
            // With the D bit, the packet is judged and then discarded.
            (udp.with(&int(4, &[1, 0])), None, vec![judged]),
        ];
        for (int, said) in incomplete.iter().chain(&not_from_leaf) {
            cases.push((udp.with(int), left.clone(), vec![said, judged]));
            cases.push((tcp.with(&Int { npt: 2, ..int.clone() }), Some(tcp.frame()), vec![judged]));
        }
        let unchanged = vec!["hdr.ipv4.protocol".into()];
        let options = Options { unknown, unchanged, ..Options::default() };
        expect(&Node { engine, switch: SINK, properties, options }, &cases);
    }
}

fn drops_what_it_cannot_strip(engine: Engine) {
    let packet = Packet { payload: Vec::new(), ..Packet::udp() };
    let good = packet.with(&reaching(engine, Int::new(1, 0x8000, 1, &[2, 1]), &[7]));
    let (udp, shim) = (packet.header_bytes(), packet.header_bytes() + 8);
    let changed = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    let malformed = [
        changed(shim, 0x34),     // INT-MX
        changed(shim, 0x10),     // no NPT
        changed(shim, 0x1C),     // a reserved NPT
        changed(shim + 1, 2),    // shorter than its header
        changed(shim + 1, 200),  // longer than the packet
        changed(shim + 4, 0x10), // version 1
        changed(udp + 5, 8 + 16),
        changed(17, 20 + 8 + 16),
        changed(17, 3),
    ];
    // DPDK's parser cannot see where a frame ends.
    let cut_to = |length: usize| (engine != Engine::Dpdk).then(|| good[..length].to_vec());
    let cut = (shim..good.len()).filter_map(cut_to);
    let mut cases: Vec<_> =
        malformed.into_iter().chain(cut).map(|it| (it, None, vec!["malformed"])).collect();
    let later_fragment = changed(21, 1);
    let others =
        [packet.frame(), later_fragment, changed(14, 0x44), changed(13, 6), changed(23, 6)];
    let untracked = others.into_iter().chain((14..shim).filter_map(cut_to));
    cases.extend(untracked.map(|frame| (frame.clone(), Some(frame), vec!["untracked"])));
    cases.push((good.clone(), Some(packet.frame()), vec!["report in p0: took [s1, s2, s3]"]));
    if !engine.is_host() {
        // A tag of three bytes, from a build without INT.
        let tagged = [&good[..12], &[0x88, 0xB5, 0], &packet.frame()[12..]].concat();
        cases.push((tagged, Some(packet.frame()), vec!["foreign"]));
    }
    expect(
        &Node { engine, switch: SINK, properties: &[PATH], options: Options::default() },
        &cases,
    );
}

fn notices_a_switch_that_adds_no_entry(engine: Engine) {
    let mut line = line(engine.checker());
    line.switches[TRANSIT].speaks_int = Some(Span::new(Sources::default().add("", ""), 0..0));
    let stacks: [&[u32]; 3] = [&[2, 1], &[1], &[2]];
    let frames = stacks
        .map(|stack| Packet::udp().with(&reaching(engine, Int::new(1, 0x8000, 1, stack), &[7])));
    let properties = &["check { if (2 in path) report; if (length(path) > 3) reject; }"];
    let node = Node { engine, switch: SINK, properties, options: Options::default() };
    let fates = node.run_in(line, &frames);
    assert_eq!(fates[0].left, Some(Packet::udp().frame()));
    for fate in &fates[1..] {
        assert!(fate.left.is_none() && fate.fired()[0].starts_with("unknown"), "{fate:?}");
    }
}
