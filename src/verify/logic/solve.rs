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
pub struct Solution(Rc<RefCell<Values>>);

/// By gate: zero until it is known, and then one more than its value. Also the inputs that were set.
#[derive(Default)]
struct Values(Box<[u8]>, Vec<(Bit, bool)>);

impl Values {
    fn reserve(&mut self, count: usize) {
        if self.0.len() < count {
            let mut longer = vec![0; 2 * count].into_boxed_slice();
            longer[..self.0.len()].copy_from_slice(&self.0);
            self.0 = longer;
        }
    }

    /// Fails with the bit's gate, if that is not known yet.
    fn of(&self, bit: Bit) -> Result<bool, usize> {
        match self.0[bit.gate()] {
            0 => Err(bit.gate()),
            value => Ok((value == 2) != bit.is_negated()),
        }
    }

    /// It asks only for the operands that matter, so one packet takes one way through a table.
    fn output(&self, gate: Gate) -> Result<bool, usize> {
        Ok(match gate {
            Gate::False | Gate::Input { .. } => false,
            Gate::And(a, b) => self.of(a)? && self.of(b)?,
            Gate::Xor(a, b) => self.of(a)? != self.of(b)?,
            Gate::Choice(c, a, b) => self.of(if self.of(c)? { a } else { b })?,
        })
    }
}

impl Solution {
    fn with_ones(gates: Vec<usize>) -> Solution {
        let solution = Solution::default();
        gates.into_iter().for_each(|gate| solution.set(Bit((gate as u32) << 1), true));
        solution
    }

    /// Gives a value to an input's bit, which must not have been asked about yet.
    pub fn set(&self, input: Bit, value: bool) {
        let mut values = self.0.borrow_mut();
        values.reserve(input.gate() + 1);
        values.0[input.gate()] = 1 + u8::from(value);
        values.1.push((input, value));
    }

    /// A copy of which nothing has been asked yet.
    pub fn inputs_only(&self) -> Solution {
        let copy = Solution::default();
        self.0.borrow().1.iter().for_each(|&(input, value)| copy.set(input, value));
        copy
    }

    pub fn holds(&self, logic: &Logic, bit: Bit) -> bool {
        let (mut values, mut waiting) = (self.0.borrow_mut(), Vec::new());
        values.reserve(bit.gate() + 1);
        waiting.extend(values.of(bit).err());
        while let Some(&at) = waiting.last() {
            match values.output(logic.node(at).gate) {
                Ok(value) => {
                    values.0[at] = 1 + u8::from(value);
                    waiting.pop();
                }
                Err(operand) => waiting.push(operand),
            }
        }
        values.of(bit) == Ok(true)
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

    /// Any of the bits of which [`Logic::may`] has said no. Every proof rests on its never holding.
    pub fn ruled_out(&self) -> Bit {
        self.any(self.ruled_out.borrow().iter().copied())
    }

    /// Inputs for which the bit holds as far as its decision diagram knows.
    pub fn guess(&self, bit: Bit) -> Option<Solution> {
        match self.diagrams.as_ref()?.borrow_mut().hint(self, bit) {
            Hint::With { ones, .. } => Some(Solution::with_ones(ones)),
            Hint::Never | Hint::Perhaps => None,
        }
    }

    pub fn solve(&self, bit: Bit) -> Answer {
        if self.is_stopped() {
            return Answer::Stopped;
        } else if bit == Bit::FALSE {
            return Answer::Impossible;
        }
        match self.diagrams.as_ref().map(|it| it.borrow_mut().hint(self, bit)) {
            Some(Hint::Never) => return Answer::Impossible,
            Some(Hint::With { ones, is_exact }) => {
                let solution = Solution::with_ones(ones);
                if is_exact || solution.holds(self, bit) {
                    return Answer::Found(solution);
                }
            }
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
