//! Bounds on the values that terms can take.

use rustc_hash::FxHashMap;

use super::{Node, Term, Terms};
use crate::bits::{mask, width_for};
use crate::monitor::{BinaryOp, BinaryOp::*};

/// Both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub low: u128,
    pub high: u128,
}

pub type Ranges = FxHashMap<Term, Range>;

impl Range {
    pub const fn exactly(value: u128) -> Range {
        Range { low: value, high: value }
    }

    pub const fn up_to(high: u128) -> Range {
        Range { low: 0, high }
    }

    pub const fn full(width: u32) -> Range {
        Range::up_to(mask(width))
    }

    pub fn value(self) -> Option<u128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn join(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn contains(self, other: Range) -> bool {
        self.join(other) == self
    }

    fn of_test(always: bool, never: bool) -> Range {
        Range { low: always.into(), high: (!never).into() }
    }

    /// None where nothing better than the full range is known.
    fn combine(op: BinaryOp, a: Range, b: Range, widths: (u32, u32)) -> Option<Range> {
        let apply = |x, y| op.apply(x, y, widths);
        if let (Some(x), Some(y)) = (a.value(), b.value()) {
            return Some(Range::exactly(apply(x, y)));
        }
        let rising = Range { low: apply(a.low, b.low), high: apply(a.high, b.high) };
        let crossed = Range { low: apply(a.low, b.high), high: apply(a.high, b.low) };
        let if_fits = |high: Option<u128>| high.filter(|&h| h <= mask(widths.0)).map(|_| rising);
        let any_bits = mask(width_for(a.high | b.high));
        match op {
            Add => if_fits(a.high.checked_add(b.high)),
            Multiply => if_fits(a.high.checked_mul(b.high)),
            ShiftLeft => {
                let factor = u32::try_from(b.high).ok().and_then(|by| 1u128.checked_shl(by));
                if_fits(factor.and_then(|factor| a.high.checked_mul(factor)))
            }
            SaturatingAdd | Min | Max | Concatenate => Some(rising),
            And if widths.0 == 1 => Some(rising),
            Subtract => (a.low >= b.high).then_some(crossed),
            SaturatingSubtract | ShiftRight => Some(crossed),
            Divide => Some(if b.low > 0 { crossed } else { Range::up_to(a.high) }),
            Remainder => Some(Range::up_to(a.high.min(b.high.saturating_sub(1)))),
            And => Some(Range::up_to(a.high.min(b.high))),
            Or => Some(Range { low: a.low.max(b.low), high: any_bits }),
            Xor => Some(Range::up_to(any_bits)),
            Equal => Some(Range::of_test(false, a.high < b.low || b.high < a.low)),
            Less => Some(Range::of_test(a.high < b.low, a.low >= b.high)),
        }
    }
}

impl Terms {
    /// Bounds for `order`, which has operands first. `leaf` bounds the terms that are not operations.
    pub fn ranges(&self, order: &[Term], leaf: impl Fn(Term) -> Option<Range>) -> Ranges {
        let mut ranges = Ranges::with_capacity_and_hasher(order.len(), Default::default());
        for &term in order {
            let width = self.width(term);
            let range = match *self.node(term) {
                Node::Constant(value) => Some(Range::exactly(value)),
                Node::Not(a) => {
                    let Range { low, high } = ranges[&a];
                    Some(Range { low: mask(width) - high, high: mask(width) - low })
                }
                Node::Cast(a) => match ranges[&a].value() {
                    Some(value) => Some(Range::exactly(value & mask(width))),
                    None => Some(ranges[&a]).filter(|range| range.high <= mask(width)),
                },
                Node::If(condition, a, b) => Some(match ranges[&condition].value() {
                    Some(0) => ranges[&b],
                    Some(_) => ranges[&a],
                    None => ranges[&a].join(ranges[&b]),
                }),
                Node::Binary(op, a, b) => {
                    Range::combine(op, ranges[&a], ranges[&b], (self.width(a), self.width(b)))
                }
                _ => leaf(term),
            };
            ranges.insert(term, range.unwrap_or(Range::full(width)));
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_lies_in_its_range() {
        let ranges: Vec<Range> =
            (0..8).flat_map(|low| (low..8).map(move |high| Range { low, high })).collect();
        let arithmetic = [Add, Subtract, SaturatingAdd, SaturatingSubtract, Multiply, Divide];
        let others =
            [Remainder, ShiftLeft, ShiftRight, And, Or, Xor, Concatenate, Min, Max, Equal, Less];
        for op in arithmetic.into_iter().chain(others) {
            for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
                let Some(range) = Range::combine(op, a, b, (3, 3)) else { continue };
                for (x, y) in (a.low..=a.high).flat_map(|x| (b.low..=b.high).map(move |y| (x, y))) {
                    let result = Range::exactly(op.apply(x, y, (3, 3)));
                    assert!(range.contains(result), "{op:?} of {x} in {a:?} and {y} in {b:?}");
                }
            }
        }
    }
}
