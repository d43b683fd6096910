//! Building gates again over other inputs.

use rustc_hash::FxHashMap;

use super::{Bit, Gate, Logic, Position, Word};

/// Copies gates from one circuit to another, or within one.
pub struct Copier<'l> {
    from: &'l Logic,
    to: &'l Logic,
    copies: FxHashMap<usize, Bit>,
    /// Inputs that stand for other gates of their own circuit.
    meanings: FxHashMap<usize, Bit>,
    /// Whether an input with no replacement stays itself. Otherwise it gets a new one.
    keeps_inputs: bool,
}

impl<'l> Copier<'l> {
    pub fn new(from: &'l Logic, to: &'l Logic) -> Self {
        let (copies, meanings) = Default::default();
        Copier { from, to, copies, meanings, keeps_inputs: std::ptr::eq(from, to) }
    }

    /// The copies of `input` are to be these bits of the new circuit.
    pub fn replace(&mut self, input: &[Bit], by: &[Bit]) {
        self.copies.extend(input.iter().zip(by).map(|(input, &by)| (input.gate(), by)));
    }

    /// The copies of `input` are to be those of `meaning`, which must not rest on it.
    pub fn define(&mut self, input: &[Bit], meaning: &[Bit]) {
        self.meanings.extend(input.iter().zip(meaning).map(|(input, &it)| (input.gate(), it)));
    }

    pub fn word(&mut self, word: &[Bit]) -> Word {
        word.iter().map(|&bit| self.bit(bit)).collect()
    }

    /// Meaningless once the new circuit has stopped.
    pub fn bit(&mut self, root: Bit) -> Bit {
        let mut waiting = Vec::from_iter(self.copied(root).err());
        while let Some(&at) = waiting.last().filter(|_| !self.to.is_stopped()) {
            match self.copy(at) {
                Ok(copy) => {
                    self.copies.insert(at, copy);
                    waiting.pop();
                }
                Err(operand) => waiting.push(operand),
            }
        }
        self.copied(root).unwrap_or(Bit::FALSE)
    }

    /// Fails with the bit's gate, if that has no copy yet.
    fn copied(&self, bit: Bit) -> Result<Bit, usize> {
        self.copies.get(&bit.gate()).map(|it| it.negated_if(bit.is_negated())).ok_or(bit.gate())
    }

    fn copy(&self, at: usize) -> Result<Bit, usize> {
        let (to, node) = (self.to, self.from.node(at));
        let copy = match node.gate {
            Gate::False => Bit::FALSE,
            Gate::Input { .. } => match self.meanings.get(&at) {
                Some(&meaning) => self.copied(meaning)?,
                None if self.keeps_inputs => Bit((at as u32) << 1),
                None => to.input(format!("copy{at}"), 1, Position::Back)[0],
            },
            Gate::And(a, b) => match self.copied(a)? {
                Bit::FALSE => Bit::FALSE,
                a => to.and(a, self.copied(b)?),
            },
            Gate::Xor(a, b) => to.xor(self.copied(a)?, self.copied(b)?),
            Gate::Choice(c, a, b) => match self.copied(c)? {
                Bit::TRUE => self.copied(a)?,
                Bit::FALSE => self.copied(b)?,
                c => to.branch(c, self.copied(a)?, self.copied(b)?),
            },
        };
        if node.is_opaque {
            to.hide(&[copy]);
        }
        Ok(copy)
    }
}
