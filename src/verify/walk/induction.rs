//! Covers paths of any length, by induction over the links that a packet crosses.
//!
//! On each link between switches, all of the frame but its EtherType is forgotten, and only what the
//! analysis carries is kept. The walk ends when no port gets a state that it has not had before. It
//! visits more than real packets do, so it can show that something never happens, but gives no witness.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::walker::{MIN_FRAME_BYTES, Waiting, Walker};
use super::{Lineage, Net, PathAnalysis, Source, Walk};
use crate::network::topology::Port;
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, Position, Word};
use crate::verify::{Frame, SymbolicInputs};

const ETHER_TYPE: Range<usize> = 12..14;
/// Numbers the states of all ports.
const STATE_BITS: u32 = 12;
/// Into how many parts the packets on one path are divided, to tell all their states apart.
const EXACT_PARTS: usize = 1024;
/// The same, once that has proved too few. The bits that are left are forgotten.
const ROUGH_PARTS: usize = 64;

/// An analysis whose state can be parted from the packets that it was computed for.
pub trait Inductive: PathAnalysis {
    /// Divides the packets of `when` into those whose states have one shape, which is given as numbers.
    /// Nothing if the state depends on more of the frame than its EtherType.
    fn shapes(&self, when: Bit, state: Self::State) -> Option<Vec<Shaped<Self::State>>>;
    fn bits(state: &mut Self::State) -> Vec<&mut Bit>;
    /// True only if no packet has it. Decision diagrams alone would let impossible states in.
    fn is_never(&self, bit: Bit) -> bool;
    /// Gives the state to the packets of `when`.
    fn assign(&self, _when: Bit, _state: &mut Self::State) {}
}

pub struct Shaped<S> {
    pub when: Bit,
    pub shape: Vec<usize>,
    pub state: S,
}

/// A switch, its port, the hops so far, a shape, and the state's bits.
type Seen = (usize, Port, usize, Vec<usize>, Word);

struct Induction<'a> {
    symbolic: &'a SymbolicInputs,
    /// Keeps apart the packets of each state. Zero is for those that hosts send.
    number: Word,
    seen: FxHashSet<Seen>,
    /// By position among a state's bits, what stands for one that is forgotten.
    free: Word,
    is_exact: bool,
}

impl<'a> Net<'a> {
    /// As [`Net::walk`]. Each hop after the first `counted` passes for the next.
    pub fn walk_inductively<R: Inductive>(
        &self,
        symbolic: &'a SymbolicInputs,
        sent: &[(Source, Bit)],
        analysis: (&mut R, R::State),
        counted: usize,
    ) -> Walk<R::State> {
        let logic = &symbolic.logic;
        let number = logic.input("state".to_owned(), STATE_BITS, Position::Back);
        let sent =
            Vec::from_iter(sent.iter().map(|it| (it.0, logic.and(it.1, logic.is(&number, 0u8)))));
        let (seen, free) = (FxHashSet::default(), symbolic.wire(ETHER_TYPE));
        let mut induction = Induction { symbolic, number, seen, free, is_exact: true };
        self.walker(symbolic, &sent, analysis).follow_all(0, &mut |walker| {
            let mut round = walker.take_waiting().into_iter().flat_map(|(place, group)| {
                group.into_iter().map(move |it| (place.switch, place.hops.min(counted + 1), it))
            });
            if round
                .try_for_each(|(switch, hops, it)| induction.resend(walker, switch, hops, it))
                .is_none()
            {
                let reason = "the induction does not close".to_owned();
                walker.walk.cuts.push(Cut { when: Bit::TRUE, reason, span: None });
                walker.take_waiting();
            }
        })
    }
}

impl Induction<'_> {
    /// Sends any frame with each of the packets' states that is new at their port.
    fn resend<R: Inductive>(
        &mut self,
        walker: &mut Walker<R>,
        switch: usize,
        hops: usize,
        Waiting { when, port, frame, path_state, .. }: Waiting<R::State>,
    ) -> Option<()> {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        if logic.may(logic.and(when, !frame.has_bytes(symbolic, MIN_FRAME_BYTES))) {
            return None;
        }
        for Shaped { when, shape, mut state } in walker.analysis.shapes(when, path_state)? {
            let mut bits = frame.wire(symbolic, ETHER_TYPE);
            bits.extend(R::bits(&mut state).into_iter().map(|it| *it));
            for (when, values) in self.values(when, bits) {
                let seen = (switch, port, hops, shape.clone(), values.clone());
                if self.seen.contains(&seen) || walker.analysis.is_never(when) {
                    continue;
                }
                self.seen.insert(seen);
                if self.seen.len() >> STATE_BITS > 0 {
                    return None;
                }
                let (ether_type, rest) = values.split_at(8 * ETHER_TYPE.len());
                let when = logic.all([
                    logic.is(&self.number, self.seen.len() as u64),
                    logic.equal(&symbolic.wire(ETHER_TYPE), ether_type),
                    symbolic.has_bytes(MIN_FRAME_BYTES),
                ]);
                let mut state = state.clone();
                R::bits(&mut state).into_iter().zip(rest).for_each(|(bit, value)| *bit = *value);
                walker.analysis.assign(when, &mut state);
                let before = hops - usize::from(walker.counts_as_hop(switch));
                walker.send(
                    (switch, port),
                    (before, Lineage::new()),
                    when,
                    Frame::default(),
                    state,
                );
            }
        }
        Some(())
    }

    /// Divides the packets, and gives each part a word that covers all that `whole` can be for it. The result of a test
    /// is tried both ways. Data is forgotten, but copies of one bit stay equal.
    fn values(&mut self, all: Bit, whole: Word) -> Vec<(Bit, Word)> {
        let logic = &self.symbolic.logic;
        while self.free.len() < whole.len() {
            self.free.extend(logic.input("carried".to_owned(), 1, Position::Back));
        }
        let (mut waiting, mut found) = (vec![(all, whole.clone())], Vec::new());
        while let Some((when, mut bits)) = waiting.pop() {
            if let Some(mut settler) = logic.settler(when) {
                bits.iter_mut()
                    .for_each(|bit| *bit = logic.constant_if(when, settler.settle(*bit)));
            }
            let test = bits.iter().copied().find(|&it| it.known().is_none() && !logic.is_data(it));
            let parts = waiting.len() + found.len();
            if parts >= EXACT_PARTS {
                self.is_exact = false;
                return self.values(all, whole);
            }
            if let Some(test) = test.filter(|_| self.is_exact || parts < ROUGH_PARTS) {
                waiting.extend([true, false].map(|holds| {
                    let side = if holds { test } else { !test };
                    (logic.and(when, side), logic.given(&bits, test, holds))
                }));
                continue;
            }
            let mut first = FxHashMap::default();
            let values = Word::from_iter(bits.iter().zip(&self.free).map(|(&bit, &free)| {
                if bit.known().is_some() { bit } else { *first.entry(bit).or_insert(free) }
            }));
            found.push((when, values));
        }
        found
    }
}
