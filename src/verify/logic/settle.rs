//! Dropping the choices that a condition has already made.

use rustc_hash::FxHashMap;

use super::{Bit, Gate, Logic};

pub struct Settler<'l> {
    logic: &'l Logic,
    given: Bit,
    decided: FxHashMap<Bit, Option<bool>>,
}

impl Logic {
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
