//! Several builds' machines as one, which judges each packet wholly by one of them.
//!
//! ```text
//! side 1: reject if zone != @zone        reject if side == 1 && zone != @zone
//! side 2: reject if hops > 4             reject if side == 2 && hops > 4
//! ```
//!
//! Each side keeps its own states, and only those of a packet's side travel. A sensor that several sides
//! have is one register, so that it sees the packets of all.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::catalog::{Bounds, Catalog};
use super::machine::{Machine, SensorAccess, State, Workspace};
use super::stored::StoredMachine;
use super::term::{Input, Phase, Term, Terms};
use super::{MaxHops, Plan, roles};
use crate::network::topology::Topology;
use crate::source::Span;

pub const SIDE_BITS: u32 = 8;

pub struct Bridged<'a> {
    pub machine: &'a StoredMachine,
    /// The constant that fills its telemetry's last byte, and its width.
    pub padding: (u8, u32),
}

/// Sides count from 1. Also gives the positions of each side's states, of which its padding is the last.
/// `span` stands for all their sources. Nothing if one of them is damaged.
pub fn bridge(
    sides: &[Bridged],
    topology: &Topology,
    max_hops: u32,
    span: Span,
) -> Option<(Plan, Vec<Range<usize>>)> {
    let bounds = Bounds::new(topology, MaxHops::Given(max_hops));
    let mut space = Workspace { terms: Terms::default(), catalog: Catalog::default(), bounds };
    let watches_drops = sides.iter().any(|it| it.machine.watches_drops);
    let (mut whole, mut placements, mut states) = (Machine::default(), Vec::new(), Vec::new());
    let mut accesses = Vec::new();
    for (side, number) in sides.iter().zip(1..) {
        let mut machine = side.machine.restore(&mut space, topology, placements.len(), span)?;
        let terms = &mut space.terms;
        let (padding, bits) = side.padding;
        if bits > 0 {
            let next = terms.constant(padding.into(), bits);
            machine
                .states
                .push(State { next, ..State::new(terms, "fill", bits, placements.len()) });
        }
        if watches_drops && !side.machine.watches_drops {
            ignore_dropped(terms, &mut machine);
        }
        let own = terms.input(Input::Side, SIDE_BITS);
        let is_own = terms.equals(own, number);
        for check in &mut machine.checks {
            check.condition = terms.and(is_own, check.condition);
            // All sides share one report, which shows as many values as it has room for.
            check.values.iter_mut().for_each(|it| it.required = false);
        }
        share_accesses(terms, &mut accesses, &mut machine, is_own);
        states.push(whole.states.len()..whole.states.len() + machine.states.len());
        placements.extend(&side.machine.placements);
        whole.books.append(&mut machine.books);
        whole.absorb(machine);
    }
    let terms = &mut space.terms;
    whole.accesses = accesses.iter().map(|it| joined(terms, it, sides.len())).collect();
    let roles = roles::assign(&mut space, &whole, topology, watches_drops);
    let (machine, host, printed) = (whole, None, String::new());
    Some((Plan { space, placements, machine, roles, host, watches_drops, printed }, states))
}

/// For a side whose own build never ran it on a packet that the forwarding program had dropped.
fn ignore_dropped(terms: &mut Terms, machine: &mut Machine) {
    let dropped = terms.input(Input::Dropped, 1);
    for check in &mut machine.checks {
        check.condition = terms.and_not(check.condition, dropped);
    }
    for access in machine.accesses.iter_mut().filter(|it| it.phase == Phase::Departure) {
        access.new = terms.choose(dropped, access.old, access.new);
    }
}

/// One access to a sensor, as each of the sides that have it makes it, with the test for that side.
type Shared = Vec<(Term, SensorAccess)>;

/// Moves a side's accesses into `all`, where each side's stay in their order.
fn share_accesses(terms: &mut Terms, all: &mut Vec<Shared>, machine: &mut Machine, is_own: Term) {
    let (mut next, mut places, mut readings) = (0, Vec::new(), FxHashMap::default());
    for access in &machine.accesses {
        let is_alike =
            |it: &Shared| (it[0].1.sensor, it[0].1.phase) == (access.sensor, access.phase);
        match all[next..].iter().position(is_alike) {
            Some(skipped) => {
                next += skipped;
                readings.insert(access.old, all[next][0].1.old);
            }
            None => all.insert(next, Vec::new()),
        }
        places.push(next);
        next += 1;
    }
    // A check that can never fire stays, since the report keeps its statement.
    let rebuilt = terms.rewrite(machine.roots(), |_, old, _| readings.get(&old).copied());
    machine.replace_roots(&rebuilt);
    for (mut access, at) in machine.accesses.drain(..).zip(places) {
        access.old = readings.get(&access.old).copied().unwrap_or(access.old);
        all[at].push((is_own, access));
    }
}

fn joined(terms: &mut Terms, shared: &Shared, sides: usize) -> SensorAccess {
    let mut joined = shared[0].1.clone();
    if shared.len() < sides {
        joined.new = joined.old;
    }
    for (is_own, access) in shared {
        joined.index = terms.choose(*is_own, access.index, joined.index);
        joined.new = terms.choose(*is_own, access.new, joined.new);
    }
    joined
}
