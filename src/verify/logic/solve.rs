//! Whether a bit can hold, and with which inputs.

use std::cell::RefCell;
use std::rc::Rc;

use num_bigint::BigUint;

use super::diagrams::Hint;
use super::{Bit, Gate, Logic};

pub enum Answer {
    Found(Solution),
    Impossible,
    Stopped,
}

/// A value for every input. One that the question left open is zero.
#[derive(Clone, Default)]
pub struct Solution(Rc<RefCell<Vec<Option<bool>>>>);

impl Solution {
    fn with_ones(gates: Vec<usize>) -> Solution {
        let solution = Solution::default();
        gates.into_iter().for_each(|gate| solution.set(Bit((gate as u32) << 1), true));
        solution
    }

    /// Gives a value to an input's bit, which must not have been asked about yet.
    pub fn set(&self, input: Bit, value: bool) {
        let mut values = self.0.borrow_mut();
        if values.len() <= input.gate() {
            values.resize(input.gate() + 1, None);
        }
        values[input.gate()] = Some(value);
    }

    pub fn holds(&self, logic: &Logic, bit: Bit) -> bool {
        let (mut values, nodes) = (self.0.borrow_mut(), logic.nodes.borrow());
        values.resize(nodes.len(), None);
        for at in logic.cone(bit, true, &|at| values[at].is_some()) {
            let of = |bit: Bit| values[bit.gate()] == Some(!bit.is_negated());
            values[at] = Some(match nodes[at].gate {
                Gate::False | Gate::Input { .. } => false,
                Gate::And(a, b) => of(a) && of(b),
                Gate::Xor(a, b) => of(a) != of(b),
                Gate::Choice(c, a, b) => of(if of(c) { a } else { b }),
            });
        }
        values[bit.gate()] == Some(!bit.is_negated())
    }

    pub fn value(&self, logic: &Logic, word: &[Bit]) -> BigUint {
        let mut value = BigUint::ZERO;
        for (at, &bit) in word.iter().enumerate() {
            value.set_bit(at as u64, self.holds(logic, bit));
        }
        value
    }

    /// The value of a word of at most 64 bits.
    pub fn count(&self, logic: &Logic, word: &[Bit]) -> usize {
        word.iter().rev().fold(0, |high, &bit| high << 1 | usize::from(self.holds(logic, bit)))
    }
}

impl Logic {
    /// False only if the bit never holds. With decision diagrams it is quick, and may say yes wrongly.
    pub fn may(&self, bit: Bit) -> bool {
        let may = match (bit.known(), &self.diagrams) {
            (Some(value), _) => return value,
            (None, Some(diagrams)) => !diagrams.borrow_mut().is_never(self, bit),
            (None, None) => !matches!(self.solve(bit), Answer::Impossible),
        };
        self.ruled_out.borrow_mut().extend((!may).then_some(bit));
        may
    }

    /// Frees the large decision diagrams that have been built since the last call. It changes no answer.
    pub fn forget_all_but(&self, kept: &[Bit]) {
        self.diagrams.iter().for_each(|diagrams| diagrams.borrow_mut().forget_all_but(kept));
    }

    /// Any of the bits of which [`Logic::may`] has said no. Every proof rests on its never holding.
    pub fn ruled_out(&self) -> Bit {
        self.any(self.ruled_out.borrow().iter().copied())
    }

    pub fn solve(&self, bit: Bit) -> Answer {
        if self.is_stopped() {
            return Answer::Stopped;
        } else if bit == Bit::FALSE {
            return Answer::Impossible;
        }
        match self.diagrams.as_ref().map(|it| it.borrow_mut().hint(self, bit)) {
            Some(Hint::Never) => return Answer::Impossible,
            Some(Hint::With(ones)) => return Answer::Found(Solution::with_ones(ones)),
            Some(Hint::Perhaps) | None => {}
        }
        // One side of each fork is open to the inputs that led to it.
        let mut latest = self.latest.borrow_mut();
        if !latest.holds(self, bit) {
            match self.sat.borrow_mut().solve(self, bit) {
                Some(Some(ones)) => *latest = Solution::with_ones(ones),
                Some(None) => return Answer::Impossible,
                None => return Answer::Stopped,
            }
        }
        Answer::Found(latest.clone())
    }
}
