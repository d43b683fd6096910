//! Dropping the choices that a condition has already made.

use rustc_hash::FxHashMap;

use super::{Bit, Gate, Logic, Word};

pub struct Settler<'l> {
    logic: &'l Logic,
    given: Bit,
    decided: FxHashMap<Bit, Option<bool>>,
}

impl Logic {
    /// The condition by which most of these bits are chosen, if it chooses at least `least` of them.
    pub fn main_choice(&self, bits: impl IntoIterator<Item = Bit>, least: usize) -> Option<Bit> {
        let mut counts = FxHashMap::<Bit, usize>::default();
        for node in bits.into_iter().map(|bit| self.node(bit.gate())) {
            if let (Gate::Choice(condition, ..), true) = (node.gate, node.is_data) {
                *counts.entry(condition).or_default() += 1;
            }
        }
        counts.into_iter().filter(|it| it.1 >= least).max_by_key(|it| (it.1, it.0)).map(|it| it.0)
    }

    /// The word as it is when `condition` has this value, as far as its outermost gates say.
    pub fn given(&self, word: &[Bit], condition: Bit, holds: bool) -> Word {
        let side = |&bit: &Bit| match self.node(bit.gate()).gate {
            _ if bit.gate() == condition.gate() => Bit::from(holds == (bit == condition)),
            Gate::Choice(own, a, b) if own == condition => {
                if holds { a } else { b }.negated_if(bit.is_negated())
            }
            _ => bit,
        };
        word.iter().map(side).collect()
    }

    /// A constant, if `bit` has one value wherever `given` holds.
    pub fn constant_if(&self, given: Bit, bit: Bit) -> Bit {
        let never = |it| !self.may(self.and(given, it));
        match bit.known() {
            None if never(bit) => Bit::FALSE,
            None if never(!bit) => Bit::TRUE,
            _ => bit,
        }
    }

    /// Nothing without decision diagrams, since each choice would cost a search.
    pub fn settler(&self, given: Bit) -> Option<Settler<'_>> {
        self.diagrams.as_ref().map(|_| Settler {
            logic: self,
            given,
            decided: FxHashMap::default(),
        })
    }
}

impl Settler<'_> {
    pub fn has_choice(&self, bits: &[Bit]) -> bool {
        let (gates, mut at) = (self.logic.gates.borrow(), 0);
        while at < bits.len() && !matches!(gates.nodes[bits[at].gate()].gate, Gate::Choice(..)) {
            at += 1;
        }
        at < bits.len()
    }

    /// A bit that equals `bit` wherever the given condition holds.
    pub fn settle(&mut self, mut bit: Bit) -> Bit {
        let (logic, given) = (self.logic, self.given);
        loop {
            let gate = logic.node(bit.gate()).gate;
            let Gate::Choice(condition, a, b) = gate else { return bit };
            let decide = || {
                [true, false]
                    .into_iter()
                    .find(|&it| !logic.may(logic.and(given, condition.negated_if(it))))
            };
            let Some(holds) = *self.decided.entry(condition).or_insert_with(decide) else {
                return bit;
            };
            bit = if holds { a } else { b }.negated_if(bit.is_negated());
        }
    }
}
