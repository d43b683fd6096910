//! Unary and binary operators.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::convert::{Form, Value};
use super::{Lowered, Lowerer, build};
use crate::lang::syntax::{self, ExprKind as Syntax, Operator, Unary};
use crate::monitor::{BinaryOp, Expr, MAX_WIDTH, Scalar, Type};
use crate::source::{Diagnostic, Span};

/// The exact result for two bare numbers, unless it depends on their width.
fn exactly(op: BinaryOp, left: &BigInt, right: &BigInt) -> Option<BigInt> {
    let shift = || right.to_u32().map_or(2 * MAX_WIDTH, |amount| amount.min(2 * MAX_WIDTH));
    Some(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        _ if left.is_negative() || right.is_negative() => return None,
        BinaryOp::Divide | BinaryOp::Remainder if right.is_zero() => BigInt::ZERO,
        BinaryOp::Divide => left / right,
        BinaryOp::Remainder => left % right,
        BinaryOp::ShiftLeft => left << shift(),
        BinaryOp::ShiftRight => left >> shift(),
        BinaryOp::Min => left.min(right).clone(),
        BinaryOp::Max => left.max(right).clone(),
        _ => return None,
    })
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn unary(
        &mut self,
        operator: Unary,
        operand: &'a syntax::Expr<'a>,
        span: Span,
    ) -> Lowered<Value> {
        if operator == Unary::Not {
            return Ok(build::not(self.condition(operand)?, span).into());
        }
        let value = self.value(operand)?;
        if let Form::Number(number) = value.form {
            let number = match operator {
                Unary::Complement => !number,
                Unary::Negate => -number,
                _ => number,
            };
            return Ok(Value { form: Form::Number(number), span, ..value });
        }
        let (expr, basis) = self.bits(value)?;
        let expr = match operator {
            Unary::Complement => build::not(expr, span),
            Unary::Negate => {
                build::binary(BinaryOp::Subtract, build::zero(expr.ty, span), expr, span)
            }
            _ => expr,
        };
        Ok(Value::resting_on(expr, basis))
    }

    pub(super) fn binary(
        &mut self,
        operator: Operator,
        [left, right]: &'a [syntax::Expr<'a>; 2],
        span: Span,
    ) -> Lowered<Value> {
        match operator {
            Operator::In | Operator::NotIn => {
                let test = self.membership(left, right, span)?;
                let test = if operator == Operator::In { test } else { build::not(test, span) };
                return Ok(self.shown_whole(test).into());
            }
            Operator::Or if matches!(right.kind, Syntax::Binary(Operator::And, _)) => {
                self.warn_of_precedence(right.span);
            }
            _ => {}
        }
        let (left, right) = (self.value(left), self.value(right));
        if let (Ok(value), Err(_)) | (Err(_), Ok(value)) = (&left, &right)
            && matches!(operator, Operator::And | Operator::Or)
        {
            self.store(value.clone(), Scalar::Bool)?;
        }
        self.apply(operator, left?, right?, span)
    }

    fn warn_of_precedence(&mut self, conjunction: Span) {
        self.report(
            Diagnostic::warning("`a || b && c` means `a || (b && c)`")
                .at(conjunction, "this is evaluated first")
                .note("Indus reads it as `(a || b) && c`")
                .hint("add parentheses to say which is meant"),
        );
    }

    pub(super) fn apply(
        &mut self,
        operator: Operator,
        left: Value,
        right: Value,
        span: Span,
    ) -> Lowered<Value> {
        let negated = |test: Lowered<Expr>| test.map(|test| build::not(test, span));
        let op = match operator {
            Operator::Add => BinaryOp::Add,
            Operator::Subtract => BinaryOp::Subtract,
            Operator::SaturatingAdd => BinaryOp::SaturatingAdd,
            Operator::SaturatingSubtract => BinaryOp::SaturatingSubtract,
            Operator::Multiply => BinaryOp::Multiply,
            Operator::Divide => BinaryOp::Divide,
            Operator::Remainder => BinaryOp::Remainder,
            Operator::BitAnd => BinaryOp::And,
            Operator::BitOr => BinaryOp::Or,
            Operator::BitXor => BinaryOp::Xor,
            Operator::ShiftLeft => BinaryOp::ShiftLeft,
            Operator::ShiftRight => BinaryOp::ShiftRight,
            Operator::Concatenate => return self.concatenate(left, right, span).map(Value::from),
            Operator::And => {
                return self.logical(BinaryOp::And, left, right, span).map(Value::from);
            }
            Operator::Or => return self.logical(BinaryOp::Or, left, right, span).map(Value::from),
            Operator::Equal => return self.equal(left, right, span).map(Value::from),
            Operator::NotEqual => return negated(self.equal(left, right, span)).map(Value::from),
            Operator::Less => return self.less(left, right, span).map(Value::from),
            Operator::Greater => return self.less(right, left, span).map(Value::from),
            Operator::LessOrEqual => return negated(self.less(right, left, span)).map(Value::from),
            Operator::GreaterOrEqual => {
                return negated(self.less(left, right, span)).map(Value::from);
            }
            Operator::In | Operator::NotIn => unreachable!("`binary` handles membership"),
        };
        self.arithmetic(op, left, right, span)
    }

    /// An operation whose result has its operands' type.
    pub(super) fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: Value,
        right: Value,
        span: Span,
    ) -> Lowered<Value> {
        if let (Form::Number(one), Form::Number(other)) = (&left.form, &right.form)
            && let Some(result) = exactly(op, one, other)
        {
            if result.bits() > u64::from(MAX_WIDTH) + 1 {
                let title = format!("this constant needs more than {MAX_WIDTH} bits");
                return self.fail(Diagnostic::error(title).at(span, ""));
            }
            return Ok(Value::number(result, span));
        }
        if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            let (left, amount) = (self.bits(left), self.bits(right));
            let (left, basis) = left?;
            return Ok(Value::resting_on(build::binary(op, left, amount?.0, span), basis));
        }
        if !matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) {
            self.require_numbers([&left, &right])?;
        }
        let (left, right, basis) = self.unify(left, right)?;
        Ok(Value::resting_on(build::binary(op, left, right, span), basis))
    }

    fn require_numbers(&mut self, values: [&Value; 2]) -> Lowered<()> {
        match values.into_iter().find(|value| value.ty() == Some(Type::Scalar(Scalar::Bool))) {
            Some(value) => self.mismatch(value, "a number"),
            None => Ok(()),
        }
    }

    fn logical(&mut self, op: BinaryOp, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        let (left, right) = (self.store(left, Scalar::Bool), self.store(right, Scalar::Bool));
        Ok(build::binary(op, left?, right?, span))
    }

    pub(super) fn equal(&mut self, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        if left.is_list() || right.is_list() {
            return self.lists_equal(left, right, span);
        }
        let (left, right, _) = self.unify(left, right)?;
        Ok(build::binary(BinaryOp::Equal, left, right, span))
    }

    fn less(&mut self, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        self.require_numbers([&left, &right])?;
        let (left, right, _) = self.unify(left, right)?;
        Ok(build::binary(BinaryOp::Less, left, right, span))
    }

    fn concatenate(&mut self, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        let [left, right] = [left, right].map(|value| match value.form {
            Form::Typed(_) => self.bits(value).map(|(expr, _)| expr),
            Form::Number(_) => self.fail(
                Diagnostic::error("each side of `++` needs a width")
                    .at(value.span, "")
                    .hint("cast it, as in `(bit<8>) 1`"),
            ),
        });
        let (left, right) = (left?, right?);
        let width = left.ty.scalar().width() + right.ty.scalar().width();
        if width > MAX_WIDTH {
            let error = Diagnostic::error(format!("a value may have {MAX_WIDTH} bits"));
            return self.fail(error.at(span, format!("this has {width}")));
        }
        Ok(build::binary(BinaryOp::Concatenate, left, right, span))
    }
}
