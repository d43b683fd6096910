//! Unary, binary and conditional operators.

use num_traits::{Signed, Zero};

use super::fold::{are_equal, is_constant, value_of};
use super::type_table::{BIT_32, BOOL, INTEGER, RUN_TIME_INTEGER_BITS, VOID};
use super::{Checker, Result};
use crate::p4::typed::{BinaryOp, Expr, ExprKind, Loc, Type, UnaryOp};

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: Option<UnaryOp>, operand: Expr, loc: Loc) -> Result<Expr> {
        let operand = match op {
            Some(UnaryOp::Not) => self.coerce(operand, BOOL)?,
            _ => self.numeric(operand)?,
        };
        let ty = operand.ty;
        match (op, value_of(&operand)) {
            (None, _) => Ok(Expr { loc, ..operand }),
            (Some(UnaryOp::Not), Some(value)) => self.constant(value.is_zero(), ty, loc),
            (Some(UnaryOp::Complement), Some(value)) => self.constant(!value, ty, loc),
            (Some(UnaryOp::Negate), Some(value)) => self.constant(-value, ty, loc),
            (Some(op), None) => Ok(Expr { kind: ExprKind::Unary(op, operand.into()), ty, loc }),
        }
    }

    pub(super) fn numeric(&mut self, value: Expr) -> Result<Expr> {
        let value = self.as_number(value)?;
        if self.types.is_number(value.ty) {
            Ok(value)
        } else {
            self.unexpected_type(&value, "a number")
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: Expr,
        right: Expr,
        loc: Loc,
    ) -> Result<Expr> {
        use BinaryOp as Op;
        match op {
            Op::And | Op::Or => {
                let (left, right) = (self.coerce(left, BOOL), self.coerce(right, BOOL));
                self.fold(op, [left?, right?], BOOL, loc)
            }
            Op::Equal | Op::NotEqual => self.equality(op, left, right, loc),
            Op::ShiftLeft | Op::ShiftRight => self.shift(op, left, right, loc),
            Op::Concatenate => self.concatenate(left, right, loc),
            _ => {
                let (left, right) = (self.numeric(left), self.numeric(right));
                let sides = self.unify(left?, right?, loc)?;
                if matches!(op, Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual) {
                    let sides = self.comparable(sides)?;
                    return self.fold(op, sides, BOOL, loc);
                }
                let ty = sides[0].ty;
                self.fold(op, sides, ty, loc)
            }
        }
    }

    /// Gives two values one type.
    pub(super) fn unify(&mut self, left: Expr, right: Expr, loc: Loc) -> Result<[Expr; 2]> {
        if left.ty == right.ty {
            return Ok([left, right]);
        }
        let (left, right) = (self.as_number(left)?, self.as_number(right)?);
        // The side whose type says less takes the other's.
        let looseness = |value: &Expr| {
            let is_list = matches!(self.types[value.ty], Type::Tuple(_))
                && matches!(value.kind, ExprKind::Aggregate(_));
            (value.ty == VOID, self.types.facts(value.ty).is_loose, is_list)
        };
        let (a, b) = (looseness(&left), looseness(&right));
        if a > b {
            return Ok([self.coerce(left, right.ty)?, right]);
        }
        if b == (false, false, false) && left.ty != right.ty {
            let [a, b] = [&left, &right].map(|side| format!("`{}`", self.types.name(side.ty)));
            let error = self
                .diagnostic(loc, "the operands have different types", "")
                .at(self.source.span(left.loc), a)
                .at(self.source.span(right.loc), b);
            return Err(self.report(error));
        }
        let right = self.coerce(right, left.ty)?;
        Ok([left, right])
    }

    /// Two `int`s compared at run time need some width.
    fn comparable(&mut self, [left, right]: [Expr; 2]) -> Result<[Expr; 2]> {
        if left.ty != INTEGER || (is_constant(&left) && is_constant(&right)) {
            return Ok([left, right]);
        }
        let ty = self.types.bits(RUN_TIME_INTEGER_BITS, true);
        Ok([self.coerce(left, ty)?, self.coerce(right, ty)?])
    }

    /// Refuses a value computed at run time whose width nothing gives.
    pub(super) fn require_settled(&mut self, value: &Expr) -> Result<()> {
        match &value.kind {
            _ if !self.types.facts(value.ty).is_loose => Ok(()),
            ExprKind::Constant(_) => Ok(()),
            ExprKind::Aggregate(parts) => {
                parts.iter().try_for_each(|part| self.require_settled(part))
            }
            _ if value.ty == INTEGER => self.unknown_width(value.loc),
            _ => self.fail(value.loc, "the type of this is not known", "give it one with a cast"),
        }
    }

    fn unknown_width<T>(&mut self, loc: Loc) -> Result<T> {
        self.fail(loc, "the width of this number is not known", "give it one, as in `8w1`")
    }

    fn equality(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Result<Expr> {
        let sides = self.unify(left, right, loc).and_then(|sides| self.comparable(sides))?;
        if let Some(equal) = are_equal(&sides[0], &sides[1]) {
            return self.constant(equal == (op == BinaryOp::Equal), BOOL, loc);
        }
        sides.iter().try_for_each(|side| self.require_settled(side))?;
        if matches!(self.types[sides[0].ty], Type::Void | Type::Extern { .. }) {
            return self.unexpected_type(&sides[0], "a value that can be compared");
        }
        self.fold(op, sides, BOOL, loc)
    }

    fn shift(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Result<Expr> {
        let (left, right) = (self.numeric(left)?, self.numeric(right)?);
        let right = match value_of(&right) {
            Some(distance) if distance.is_negative() => {
                return self.fail(right.loc, "a shift cannot be negative", "");
            }
            Some(distance) if !matches!(self.types.width(right.ty), Some((_, false))) => {
                self.constant(u32::try_from(distance).unwrap_or(u32::MAX), BIT_32, right.loc)?
            }
            None if left.ty == INTEGER => return self.unknown_width(left.loc),
            None if right.ty == INTEGER => self.coerce(right, BIT_32)?,
            None if matches!(self.types.width(right.ty), Some((_, true))) => {
                return self.unexpected_type(&right, "an unsigned number");
            }
            _ => right,
        };
        let ty = left.ty;
        self.fold(op, [left, right], ty, loc)
    }

    fn concatenate(&mut self, left: Expr, right: Expr, loc: Loc) -> Result<Expr> {
        if let (ExprKind::String(a), ExprKind::String(b)) = (&left.kind, &right.kind) {
            self.charge((a.len() + b.len()) / 16, loc)?;
            return Ok(Expr { kind: ExprKind::String(format!("{a}{b}")), ty: left.ty, loc });
        }
        let (left, right) = (self.numeric(left)?, self.numeric(right)?);
        let ty = match (self.types.width(left.ty), self.types.width(right.ty)) {
            (Some((high, signed)), Some((low, _))) => self.bits(high + low, signed, loc)?,
            (None, _) => return self.unknown_width(left.loc),
            (_, None) => return self.unknown_width(right.loc),
        };
        self.fold(BinaryOp::Concatenate, [left, right], ty, loc)
    }

    pub(super) fn conditional(
        &mut self,
        condition: Expr,
        branches: [Expr; 2],
        loc: Loc,
    ) -> Result<Expr> {
        let [then, otherwise] = branches;
        let [then, otherwise] = self.unify(then, otherwise, loc)?;
        match value_of(&condition).filter(|_| is_constant(&then) && is_constant(&otherwise)) {
            Some(holds) => Ok(Expr { loc, ..if holds.is_zero() { otherwise } else { then } }),
            None => Ok(Expr {
                ty: then.ty,
                kind: ExprKind::Conditional {
                    condition: condition.into(),
                    then: then.into(),
                    otherwise: otherwise.into(),
                },
                loc,
            }),
        }
    }
}
