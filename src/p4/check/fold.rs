//! Arithmetic on constants.

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::{Checker, Result};
use crate::p4::limits;
use crate::p4::syntax::tree;
use crate::p4::typed::{BinaryOp, Expr, ExprKind, Loc, TypeId};

pub fn value_of(expr: &Expr) -> Option<&BigInt> {
    match &expr.kind {
        ExprKind::Constant(value) => Some(value),
        _ => None,
    }
}

pub fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Constant(_) | ExprKind::String(_) | ExprKind::Default => true,
        ExprKind::Aggregate(parts) => parts.iter().all(is_constant),
        _ => false,
    }
}

/// Whether two values of one type are equal, if that is known now.
pub fn are_equal(left: &Expr, right: &Expr) -> Option<bool> {
    match (&left.kind, &right.kind) {
        (ExprKind::Constant(a), ExprKind::Constant(b)) => Some(a == b),
        (ExprKind::String(a), ExprKind::String(b)) => Some(a == b),
        (ExprKind::Default, ExprKind::Default) => Some(true),
        (ExprKind::Aggregate(a), ExprKind::Aggregate(b)) => {
            a.iter().zip(b).try_fold(true, |all, (a, b)| Some(are_equal(a, b)? && all))
        }
        _ => None,
    }
}

/// The lowest and highest value of a type.
fn range((width, signed): (u32, bool)) -> (BigInt, BigInt) {
    let above = BigInt::one() << (width - u32::from(signed));
    (if signed { -&above } else { BigInt::zero() }, above - 1)
}

pub fn wrap(value: BigInt, (width, signed): (u32, bool)) -> BigInt {
    if !value.is_negative() && value.bits() + u64::from(signed) <= width.into() {
        return value;
    }
    let (lowest, _) = range((width, signed));
    ((value - &lowest) & range((width, false)).1) + lowest
}

impl<'a> Checker<'a> {
    /// `value`, wrapped into the range of `ty`.
    pub(super) fn constant(
        &mut self,
        value: impl Into<BigInt>,
        ty: TypeId,
        loc: Loc,
    ) -> Result<Expr> {
        let value = match self.types.width(self.types.underlying(ty)) {
            Some(width) => wrap(value.into(), width),
            None => value.into(),
        };
        // One more, so that `(1 << W) - 1` works for the widest type.
        self.within(limits::WIDTH, (value.bits() as usize).saturating_sub(1), loc)?;
        self.charge(value.bits() as usize / 256, loc)?;
        Ok(Expr { kind: ExprKind::Constant(value), ty, loc })
    }

    /// Applies `op`, whose operands have been checked and whose result has the type `ty`.
    pub(super) fn fold(
        &mut self,
        op: BinaryOp,
        sides: [Expr; 2],
        ty: TypeId,
        loc: Loc,
    ) -> Result<Expr> {
        let [left, right] = sides;
        if matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
            && value_of(&right).is_some_and(BigInt::is_zero)
        {
            return self.fail(right.loc, "division by zero", "");
        }
        let (Some(a), Some(b)) = (value_of(&left), value_of(&right)) else {
            return Ok(Expr { kind: ExprKind::Binary(op, left.into(), right.into()), ty, loc });
        };
        let saturate = |value: BigInt| match self.types.width(ty).map(range) {
            Some((lowest, highest)) => value.clamp(lowest, highest),
            None => value,
        };
        let distance = || b.to_usize().unwrap_or(usize::MAX).min(limits::WIDTH.max + 1);
        let value: BigInt = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Subtract => a - b,
            BinaryOp::SaturatingAdd => saturate(a + b),
            BinaryOp::SaturatingSubtract => saturate(a - b),
            BinaryOp::Multiply => a * b,
            BinaryOp::Divide => a / b,
            BinaryOp::Remainder => a % b,
            BinaryOp::ShiftLeft => a << distance(),
            BinaryOp::ShiftRight => a >> distance(),
            BinaryOp::BitAnd | BinaryOp::And => a & b,
            BinaryOp::BitOr | BinaryOp::Or => a | b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::Concatenate => {
                let width = self.types.width(right.ty).map_or(0, |(width, _)| width);
                (a << width) | wrap(b.clone(), (width, false))
            }
            BinaryOp::Equal => (a == b).into(),
            BinaryOp::NotEqual => (a != b).into(),
            BinaryOp::Less => (a < b).into(),
            BinaryOp::LessEqual => (a <= b).into(),
            BinaryOp::Greater => (a > b).into(),
            BinaryOp::GreaterEqual => (a >= b).into(),
        };
        self.constant(value, ty, loc)
    }

    pub(super) fn require_constant(&mut self, value: Expr) -> Result<Expr> {
        if is_constant(&value) { Ok(value) } else { self.not_constant(value.loc) }
    }

    pub(super) fn not_constant<T>(&mut self, loc: Loc) -> Result<T> {
        self.fail(loc, "expected a constant", "this is not known at compile time")
    }

    pub(super) fn number(&mut self, value: &Expr) -> Result<BigInt> {
        if !self.types.is_number(self.types.underlying(value.ty)) {
            return self.unexpected_type(value, "a number");
        }
        value_of(value).cloned().map_or_else(|| self.not_constant(value.loc), Ok)
    }

    /// A constant that is not negative. A huge one is given as the largest `u64`.
    pub(super) fn natural(&mut self, expr: &'a tree::Expr) -> Result<u64> {
        let value = self.expression(expr)?;
        let number = self.number(&value)?;
        if number.is_negative() {
            return self.fail(expr.loc, "this cannot be negative", format!("it is {number}"));
        }
        Ok(number.to_u64().unwrap_or(u64::MAX))
    }

    /// A constant that fits the unsigned type `T`.
    pub(super) fn small<T: TryFrom<u64>>(&mut self, expr: &'a tree::Expr) -> Result<T> {
        let label = format!("it must fit {} bits", 8 * size_of::<T>());
        T::try_from(self.natural(expr)?)
            .or_else(|_| self.fail(expr.loc, "too large a number", label))
    }
}
