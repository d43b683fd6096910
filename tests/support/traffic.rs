//! Seeded frames that reach far into a program that they were not written for.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use tpc::network::topology::{Endpoint, Topology};
use tpc::p4::typed::{ExprKind, Node, Program};
use tpc::sim::{Event, EventKind, Network, Switch};

const MAX_BYTES: usize = 110;
const PORTS: u16 = 4;

/// The program's constants, as bytes.
fn dictionary(program: &Program) -> Vec<Vec<u8>> {
    let mut words = BTreeSet::from([vec![0]]);
    for block in &program.blocks {
        block.visit(&mut |node| {
            if let Node::Expr(expr) = node
                && let ExprKind::Constant(value) = &expr.kind
                && let Some(width @ 1..=128) = program.bit_width(expr.ty)
            {
                let bytes = u128::try_from(value).unwrap_or(0).to_be_bytes();
                words.insert(bytes[16 - width.div_ceil(8) as usize..].to_vec());
            }
        });
    }
    words.into_iter().collect()
}

/// Small values are the ones that programs compare with.
fn byte(rng: &mut Rng) -> u8 {
    match rng.u8(..8) {
        0 | 1 => 0,
        2 | 3 => rng.u8(..4),
        4 => 0xff,
        _ => rng.u8(..),
    }
}

fn mutate(rng: &mut Rng, frame: &mut Vec<u8>, dictionary: &[Vec<u8>]) {
    let at = rng.usize(..frame.len());
    match rng.u8(..8) {
        0 => frame.resize_with(rng.usize(1..=MAX_BYTES), || byte(rng)),
        1..4 => frame[at] = byte(rng),
        _ => {
            let word = &dictionary[rng.usize(..dictionary.len())];
            frame[at..].iter_mut().zip(word).for_each(|(byte, new)| *byte = *new);
        }
    }
}

/// Makes `count` frames. Of `tries` mutations, it keeps those that take `switch` through a new pair
/// of decisions, and fills up with variations on those that it forwards.
pub fn explore(
    program: &Program,
    switch: Switch,
    seed: u64,
    tries: usize,
    count: usize,
) -> Vec<(u16, Vec<u8>)> {
    let (mut rng, dictionary) = (Rng::with_seed(seed), dictionary(program));
    let mut network = Network::new(&Topology::default(), vec![Some(switch)]);
    network.set_tracing(true);
    let mut kept = vec![(0, (0..60).map(|_| byte(&mut rng)).collect::<Vec<_>>())];
    let (mut seen, mut forwarded) = (BTreeSet::new(), Vec::new());
    for _ in 0..tries {
        let (port, mut frame) = (rng.u16(..PORTS), kept[rng.usize(..kept.len())].1.clone());
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut rng, &mut frame, &dictionary));
        let (known, mut previous, mut has_left) = (seen.len(), 0, false);
        network.inject(Endpoint::Switch(0, port), 0, &frame);
        network.run(&mut |event: Event| {
            has_left |= matches!(event.kind, EventKind::Left { .. });
            if let EventKind::Step { span, step, .. } = event.kind {
                let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((span, step));
                seen.insert((std::mem::replace(&mut previous, hash), hash));
            }
        });
        if seen.len() > known {
            forwarded.extend(has_left.then(|| (port, frame.clone())));
            kept.push((port, frame));
        }
    }
    rng.shuffle(&mut kept);
    kept.truncate(count);
    while kept.len() < count {
        let (port, mut frame) = rng.choice(&forwarded).unwrap_or(&kept[0]).clone();
        let most = if rng.bool() { frame.len() } else { 4 };
        (0..rng.usize(1..=most)).for_each(|_| mutate(&mut rng, &mut frame, &dictionary));
        kept.push((port, frame));
    }
    kept
}
