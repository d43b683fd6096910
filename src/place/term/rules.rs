//! Constructors that fold constants and apply local identities.

use super::{Node, Term, Terms};
use crate::bits::mask;
use crate::monitor::{self, BinaryOp, BinaryOp::*};

impl Terms {
    /// The simplest known term for `node`.
    pub fn make(&mut self, node: Node, width: u32) -> Term {
        match node {
            Node::Not(a) => self.not(a),
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::If(condition, a, b) => self.choose(condition, a, b),
            Node::Cast(a) => self.cast(a, width),
            Node::Hash(ref arguments) => {
                let known = arguments.iter().map(|&a| Some((self.value(a)?, self.width(a))));
                match known.collect::<Option<Vec<_>>>() {
                    Some(values) => self.constant(monitor::hash(values), width),
                    None => self.plain(node, width),
                }
            }
            other => self.plain(other, width),
        }
    }

    fn plain(&mut self, node: Node, width: u32) -> Term {
        if node.operands().into_iter().any(|operand| self.is_unknown(operand)) {
            return self.unknown(width);
        }
        self.intern(node, width)
    }

    pub fn not(&mut self, a: Term) -> Term {
        let width = self.width(a);
        match *self.node(a) {
            Node::Constant(value) => self.constant(!value, width),
            Node::Not(inner) => inner,
            _ => self.plain(Node::Not(a), width),
        }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(And, a, b)
    }

    pub fn and_not(&mut self, a: Term, b: Term) -> Term {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(Or, a, b)
    }

    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let none = self.flag(false);
        conditions.into_iter().fold(none, |so_far, condition| self.or(so_far, condition))
    }

    /// `a op value`.
    pub fn with_constant(&mut self, op: BinaryOp, a: Term, value: u128) -> Term {
        let constant = self.constant(value, self.width(a));
        self.binary(op, a, constant)
    }

    /// Whether `a` is `value`, which need not fit its width.
    pub fn equals(&mut self, a: Term, value: u128) -> Term {
        if value > mask(self.width(a)) {
            return self.flag(false);
        }
        self.with_constant(Equal, a, value)
    }

    /// Whether `a` is above `value`, which need not fit its width.
    pub fn exceeds(&mut self, a: Term, value: u128) -> Term {
        let width = self.width(a);
        let bound = self.constant(value.min(mask(width)), width);
        self.binary(Less, bound, a)
    }

    /// `a op b`, after widening the narrower one.
    pub fn widened(&mut self, op: BinaryOp, a: Term, b: Term) -> Term {
        let width = self.width(a).max(self.width(b));
        let (a, b) = (self.cast(a, width), self.cast(b, width));
        self.binary(op, a, b)
    }

    /// `a` where `condition` holds, and zero elsewhere.
    pub fn or_zero(&mut self, condition: Term, a: Term) -> Term {
        let zero = self.zero_like(a);
        self.choose(condition, a, zero)
    }

    /// `width` bits of `a`, from bit `low` up.
    pub fn slice(&mut self, a: Term, low: u32, width: u32) -> Term {
        let amount = self.constant(low.into(), 8);
        let shifted = if low == 0 { a } else { self.binary(BinaryOp::ShiftRight, a, amount) };
        self.cast(shifted, width)
    }

    pub fn cast(&mut self, a: Term, width: u32) -> Term {
        match *self.node(a) {
            _ if self.width(a) == width => a,
            Node::Constant(value) => self.constant(value, width),
            Node::Cast(inner) if self.width(a) >= self.width(inner).min(width) => {
                self.cast(inner, width)
            }
            _ => self.plain(Node::Cast(a), width),
        }
    }

    /// `a` without the cast that only widens it.
    pub fn unwidened(&self, a: Term) -> Term {
        match *self.node(a) {
            Node::Cast(inner) if self.width(inner) < self.width(a) => inner,
            _ => a,
        }
    }

    pub fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let width = self.width(a);
        debug_assert_eq!((self.width(condition), self.width(b)), (1, width));
        match (self.node(condition), self.node(a), self.node(b)) {
            (Node::Constant(0), _, _) => b,
            (Node::Constant(_), _, _) => a,
            _ if a == b => a,
            (&Node::Not(inner), _, _) => self.choose(inner, b, a),
            (_, &Node::If(inner, a, _), _) if inner == condition => self.choose(condition, a, b),
            (_, _, &Node::If(inner, _, b)) if inner == condition => self.choose(condition, a, b),
            (&Node::Binary(Less, x, y), _, _) if (x, y) == (a, b) => self.binary(Min, a, b),
            (&Node::Binary(Less, x, y), _, _) if (x, y) == (b, a) => self.binary(Max, a, b),
            _ if width == 1 => self.choose_flag(condition, a, b),
            _ => self.plain(Node::If(condition, a, b), width),
        }
    }

    fn choose_flag(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let (a_given, b_given) = (self.given(condition, true, a), self.given(condition, false, b));
        if (a_given, b_given) != (a, b) {
            return self.choose(condition, a_given, b_given);
        }
        let otherwise = self.not(condition);
        match (self.value(a), self.value(b)) {
            (Some(1), _) => self.or(condition, b),
            (Some(_), _) => self.and(otherwise, b),
            (_, Some(1)) => self.or(otherwise, a),
            (_, Some(_)) => self.and(condition, a),
            _ => self.plain(Node::If(condition, a, b), 1),
        }
    }

    /// The flag `a` where `condition` is known, looking one level into `a`.
    fn given(&mut self, condition: Term, holds: bool, a: Term) -> Term {
        let decided = |terms: &Terms, part: Term| match part == condition {
            true => Some(holds),
            false => terms.are_opposite(part, condition).then_some(!holds),
        };
        if let Some(value) = decided(self, a) {
            return self.flag(value);
        }
        match *self.node(a) {
            Node::Binary(op @ (And | Or), x, y) => match (decided(self, x), decided(self, y)) {
                (Some(value), _) | (_, Some(value)) if value == (op == Or) => self.flag(value),
                (Some(_), _) => y,
                (_, Some(_)) => x,
                _ => a,
            },
            Node::If(inner, x, y) => decided(self, inner).map_or(a, |v| if v { x } else { y }),
            _ => a,
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        *self.node(a) == Node::Not(b) || *self.node(b) == Node::Not(a)
    }

    pub fn binary(&mut self, op: BinaryOp, mut a: Term, mut b: Term) -> Term {
        let widths = (self.width(a), self.width(b));
        debug_assert!(widths.0 == widths.1 || matches!(op, ShiftLeft | ShiftRight | Concatenate));
        let width = match op {
            Equal | Less => 1,
            Concatenate => widths.0 + widths.1,
            _ => widths.0,
        };
        if let (Some(x), Some(y)) = (self.value(a), self.value(b)) {
            return self.constant(op.apply(x, y, widths), width);
        }
        let commutes =
            matches!(op, Add | SaturatingAdd | Multiply | And | Or | Xor | Min | Max | Equal);
        if commutes && (self.value(a).is_some(), a) > (self.value(b).is_some(), b) {
            (a, b) = (b, a);
        }
        self.identity(op, a, b).unwrap_or_else(|| self.plain(Node::Binary(op, a, b), width))
    }

    /// A constant operand of a commuting operator is `b`.
    fn identity(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let ones = Some(mask(width));
        let same = a == b && !self.is_unknown(a);
        Some(match (op, self.value(a), self.value(b)) {
            (Add | Subtract | SaturatingAdd | SaturatingSubtract, _, Some(0))
            | (Or | Xor | Max | ShiftLeft | ShiftRight, _, Some(0))
            | (Multiply | Divide, _, Some(1)) => a,
            (Multiply | Divide | Remainder | And | Min, _, Some(0))
            | (Divide | Remainder | ShiftLeft | ShiftRight, Some(0), _)
            | (Remainder, _, Some(1)) => self.zero_like(a),
            (ShiftLeft | ShiftRight, _, Some(by)) if by >= width.into() => self.zero_like(a),
            (And | Min, _, value) if value == ones => a,
            (Or | Max, _, value) if value == ones => b,
            (Xor, _, value) if value == ones => self.not(a),
            (Divide, _, Some(by)) if by.is_power_of_two() => {
                let shift = self.constant(by.ilog2().into(), 8);
                self.binary(ShiftRight, a, shift)
            }
            (Remainder, _, Some(by)) if by.is_power_of_two() => self.with_constant(And, a, by - 1),
            (Equal, _, Some(1)) if width == 1 => a,
            (Equal, _, Some(0)) if width == 1 => self.not(a),
            (Less, _, Some(0)) => self.flag(false),
            (Less, value, _) if value == ones => self.flag(false),
            (And | Or | Min | Max, _, _) if same => a,
            (Xor | Subtract | SaturatingSubtract, _, _) if same => self.zero_like(a),
            (Equal | Less, _, _) if same => self.flag(op == Equal),
            (And | Or, _, _) if width == 1 => return self.absorb(op, a, b),
            (Equal | Less, _, _) => return self.comparison(op, a, b),
            _ => return None,
        })
    }

    fn absorb(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        [(a, b), (b, a)].into_iter().find_map(|(known, other)| {
            if self.is_unknown(known) {
                return None;
            }
            let simpler = self.given(known, op == And, other);
            (simpler != other).then(|| self.binary(op, known, simpler))
        })
    }

    fn comparison(&mut self, op: BinaryOp, a: Term, b: Term) -> Option<Term> {
        let (x, y) = (self.unwidened(a), self.unwidened(b));
        match (op, self.value(a), self.value(b)) {
            (Equal, _, Some(value)) if x != a => Some(self.equals(x, value)),
            (Less, Some(value), _) if y != b => Some(self.exceeds(y, value)),
            (Less, _, Some(value)) if x != a => Some(match value > mask(self.width(x)) {
                true => self.flag(true),
                false => self.with_constant(Less, x, value),
            }),
            _ if x != a && y != b => Some(self.widened(op, x, y)),
            // Splitting a maximum lets its carried half be proved harmless, and so be dropped.
            (Less, Some(value), _) => match *self.node(b) {
                Node::Binary(Max, p, q) if matches!(self.node(p), Node::State(_)) => {
                    let halves = [self.exceeds(p, value), self.exceeds(q, value)];
                    Some(self.any(halves))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
