//! Rewriting arithmetic on wide values into the instructions that the chip has.
//!
//! ```text
//! a < b   (32 bits)     (b |-| a) != 0
//! a + b   (12 bits)     (bit<12>)((bit<16>)a + (bit<16>)b)
//! a * 10                (a << 1) + (a << 3)
//! ```
//!
//! Arithmetic on a few bits stays as it is, since a table can list its results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Refusal;
use super::flatten::flatten;
use crate::bits::{mask, width_for};
use crate::monitor::BinaryOp::{self, *};
use crate::place::term::{Node, Term, Terms};

/// Operands with no more bits than this between them are tabulated.
const TABULATED_BITS: u32 = 8;
/// Two values of this width still leave a table room to test them for equality.
const WIDEST_EQUALITY: u32 = 64;

/// The size of the container that computes on `width` bits.
pub fn container_for(width: u32) -> Option<u32> {
    [8, 16, 32].into_iter().find(|&size| width <= size)
}

/// The size of a field's container, or its own width if it needs several.
pub fn held_bits(width: u32) -> u32 {
    container_for(width).unwrap_or(width)
}

#[derive(Default)]
pub struct Arithmetic {
    /// The terms that an instruction must compute.
    pub instructions: FxHashSet<Term>,
    /// The logarithm of a bound on how many values a term takes.
    variety: FxHashMap<Term, u32>,
    /// How many low bits of a term can be set.
    significant: FxHashMap<Term, u32>,
}

impl Arithmetic {
    pub fn significant_bits(&mut self, terms: &Terms, root: Term) -> u32 {
        if !self.significant.contains_key(&root) {
            let order = terms.reachable([root]);
            let ranges = terms.ranges(&order, |_| None);
            for term in order {
                let bits = width_for(ranges[&term].high).max(1);
                let variety = match terms.node(term) {
                    Node::Constant(_) => 0,
                    node @ (Node::Not(_) | Node::Cast(_) | Node::Binary(..) | Node::If(..)) => {
                        node.operands().iter().map(|operand| self.variety[operand]).sum()
                    }
                    _ => bits,
                };
                self.variety.insert(term, variety.min(bits));
                self.significant.insert(term, bits);
            }
        }
        self.significant[&root]
    }

    /// `root`, with only what a table or an instruction can compute.
    pub fn lower(&mut self, terms: &mut Terms, root: Term) -> Result<Term, Refusal> {
        let (root, mut refusal) = (flatten(terms, root), None);
        let lowered = terms.rewrite([root], |terms, old, node| {
            let &Node::Binary(op, a, b) = node else { return None };
            let term = terms.binary(op, a, b);
            terms.copy_name(old, term);
            let is_hard = self.is_hard(terms, term);
            is_hard.then(|| self.expand(terms, term))?.map_err(|why| refusal = Some(why)).ok()
        });
        refusal.map_or(Ok(lowered[&root]), Err)
    }

    fn is_hard(&mut self, terms: &Terms, term: Term) -> bool {
        let Node::Binary(op, a, b) = *terms.node(term) else { return false };
        self.significant_bits(terms, term);
        let (left, right) = (self.variety[&a], self.variety[&b]);
        match op {
            And | Or | Xor | Concatenate => false,
            Equal => self.significant[&a].min(self.significant[&b]) > WIDEST_EQUALITY && right > 0,
            Less => left.min(right) > TABULATED_BITS / 2,
            ShiftLeft | ShiftRight if right == 0 => false,
            _ => left + right > TABULATED_BITS,
        }
    }

    /// An operation, by instructions.
    pub fn expand(&mut self, terms: &mut Terms, term: Term) -> Result<Term, Refusal> {
        let width = terms.width(term);
        let Node::Binary(op, a, b) = *terms.node(term) else {
            self.instructions.insert(term);
            return Ok(term);
        };
        let widest = self.significant_bits(terms, a).max(self.significant_bits(terms, b));
        let result_bits = self.significant_bits(terms, term);
        match op {
            And | Or | Xor => Ok(self.instruction(terms, op, a, b, width)),
            Equal => {
                let difference = self.instruction(terms, Xor, a, b, terms.width(a));
                Ok(terms.equals(difference, 0))
            }
            Less => {
                let excess = self.instruction(terms, SaturatingSubtract, b, a, size_for(widest)?);
                Ok(terms.exceeds(excess, 0))
            }
            // The compiler finds no container for this sum once a hash reads a part of it.
            Add if a == b => Ok(shift(terms, ShiftLeft, a, 1)),
            Add | Subtract | SaturatingSubtract | Min | Max => {
                let result = self.instruction(terms, op, a, b, size_for(widest.max(result_bits))?);
                Ok(terms.cast(result, width))
            }
            SaturatingAdd => {
                let size = size_for(result_bits)?;
                let mut sum = self.instruction(terms, op, a, b, size);
                if size > width {
                    let most = terms.constant(mask(width), size);
                    sum = self.instruction(terms, Min, sum, most, size);
                }
                Ok(terms.cast(sum, width))
            }
            Multiply => self.product(terms, a, b),
            ShiftLeft | ShiftRight => Ok(barrel_shift(terms, op, a, b)),
            Divide | Remainder => Err(Refusal::new(
                "Tofino divides a wide value only by a power of two",
                "multiply the other side instead, or narrow the operands to 8 bits in all",
            )),
            Concatenate => Ok(term),
        }
    }

    fn instruction(
        &mut self,
        terms: &mut Terms,
        op: BinaryOp,
        a: Term,
        b: Term,
        size: u32,
    ) -> Term {
        let (a, b) = (terms.cast(a, size), terms.cast(b, size));
        let result = terms.binary(op, a, b);
        if matches!(*terms.node(result), Node::Binary(kept, ..) if kept == op) {
            self.instructions.insert(result);
        }
        result
    }

    fn product(&mut self, terms: &mut Terms, a: Term, b: Term) -> Result<Term, Refusal> {
        let Some(factor) = terms.value(b) else {
            return Err(Refusal::new(
                "Tofino multiplies a wide value only by a constant",
                "look the product up in a dict, or narrow the operands to 8 bits in all",
            ));
        };
        let shifts = (0..terms.width(a)).filter(|bit| factor >> bit & 1 == 1);
        let mut parts: Vec<Term> = shifts.map(|by| shift(terms, ShiftLeft, a, by)).collect();
        // Summing in pairs keeps the chain of stages short.
        while let [x, y, ..] = parts[..] {
            let sum = terms.binary(Add, x, y);
            parts.drain(..2);
            parts.push(self.expand(terms, sum)?);
        }
        Ok(parts[0])
    }
}

fn size_for(bits: u32) -> Result<u32, Refusal> {
    container_for(bits).ok_or_else(|| {
        Refusal::new(
            format!("Tofino adds and orders values of up to 32 bits, and this needs {bits}"),
            "use a narrower type, or compare with a constant",
        )
    })
}

pub fn shift(terms: &mut Terms, op: BinaryOp, value: Term, by: u32) -> Term {
    let by = terms.constant(by.into(), 8);
    terms.binary(op, value, by)
}

/// Bits `low..low + width` of `value`.
pub fn slice(terms: &mut Terms, value: Term, low: u32, width: u32) -> Term {
    let shifted = shift(terms, ShiftRight, value, low);
    terms.cast(shifted, width)
}

/// A shift by each power of two in turn, where the amount has that bit.
fn barrel_shift(terms: &mut Terms, op: BinaryOp, mut value: Term, amount: Term) -> Term {
    let last = terms.width(value) - 1;
    for position in 0..width_for(last.into()).min(terms.width(amount)) {
        let (bit, shifted) =
            (slice(terms, amount, position, 1), shift(terms, op, value, 1 << position));
        value = terms.choose(bit, shifted, value);
    }
    let (is_far, zero) = (terms.exceeds(amount, last.into()), terms.zero_like(value));
    terms.choose(is_far, zero, value)
}
