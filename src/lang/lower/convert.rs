//! Values, and the rules by which one takes a type.

use std::ops::RangeInclusive;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::{Lowered, Lowerer, build};
use crate::bits::mask;
use crate::lang::infer::{Basis, Slot};
use crate::lang::syntax;
use crate::monitor::{Expr, ExprKind, MAX_WIDTH, Reduction, Scalar, Type};
use crate::source::{Diagnostic, Span};

/// A lowered expression, which may still lack a width.
#[derive(Clone)]
pub struct Value {
    pub form: Form,
    pub basis: Basis,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    /// Bare numbers are exact until they meet a type.
    Number(BigInt),
    Typed(Expr),
}

impl Value {
    pub fn number(value: BigInt, span: Span) -> Self {
        let usual_widths = [32, 48, 64].into_iter();
        let literal_width = usual_widths.filter(|width| value.bits() <= u64::from(*width)).min();
        let basis = Basis { literal_width: literal_width.unwrap_or(MAX_WIDTH), ..Basis::default() };
        Value { form: Form::Number(value), basis, span }
    }

    pub fn resting_on(expr: Expr, basis: Basis) -> Self {
        Value { span: expr.span, form: Form::Typed(expr), basis }
    }

    pub fn ty(&self) -> Option<Type> {
        match &self.form {
            Form::Number(_) => None,
            Form::Typed(expr) => Some(expr.ty),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.ty(), Some(Type::List(..)))
    }

    pub fn constant(&self) -> Option<BigInt> {
        match &self.form {
            Form::Number(value) => Some(value.clone()),
            Form::Typed(expr) => build::as_constant(expr).map(BigInt::from),
        }
    }

    fn description(&self) -> String {
        self.ty().map_or("a number".into(), |ty| format!("`{ty}`"))
    }
}

/// A value whose type owes nothing to inference.
impl From<Expr> for Value {
    fn from(expr: Expr) -> Self {
        let basis = Basis::declared(expr.ty.scalar());
        Value::resting_on(expr, basis)
    }
}

/// The most that a length or a count can be, which lets it narrow with no cast.
fn count_bound(expr: &Expr) -> Option<u128> {
    let list = match &expr.kind {
        ExprKind::Length(list) => list,
        ExprKind::Reduce { op: Reduction::Sum, list, body, .. } => match &body.kind {
            ExprKind::Cast(test) if test.ty == Type::Scalar(Scalar::Bool) => list,
            _ => return None,
        },
        _ => return None,
    };
    Some(list.ty.capacity(u8::MAX.into()).into())
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn mismatch<T>(&mut self, value: &Value, expected: &str) -> Lowered<T> {
        let error =
            Diagnostic::error(format!("expected {expected}, found {}", value.description()));
        let error = match (expected, value.ty()) {
            ("`bool`", Some(Type::Scalar(_))) => error
                .hint(format!("to test a number, compare it: `{} != 0`", self.quote(value.span))),
            // Of bare numbers, only a switch's name has a type.
            ("`bool`", None) if value.basis.declared.is_some() => {
                error.hint(format!("write `switch_id == {}`", self.quote(value.span)))
            }
            ("a list", _) => error,
            (_, Some(Type::Scalar(Scalar::Bool))) => {
                error.hint("a `bool` becomes a number only by a cast, such as `(bit<1>)`")
            }
            _ => error,
        };
        self.fail(explain_inference(error.at(value.span, ""), &value.basis))
    }

    /// Gives `value` the type of the place where it is stored.
    pub(super) fn store(&mut self, value: Value, ty: Scalar) -> Lowered<Expr> {
        self.uses.store(&value.basis, ty);
        self.fit(value, ty)
    }

    /// Widens `value` to `ty`, which says nothing about the types being inferred.
    pub(super) fn fit(&mut self, value: Value, ty: Scalar) -> Lowered<Expr> {
        match (value.form, ty) {
            (Form::Number(number), Scalar::Bits(width)) => {
                // `-1` and `~0` wrap as they would have at this width.
                let wrapped = if number.is_negative() {
                    &number + (BigInt::from(1) << width)
                } else {
                    number
                };
                if let Some(bits) = wrapped.to_u128().filter(|bits| *bits <= mask(width)) {
                    return Ok(build::constant(bits, ty, value.span));
                }
                let title = format!("`{}` does not fit in `{ty}`", self.quote(value.span));
                let label = format!("the largest value is {}", mask(width));
                self.fail(Diagnostic::error(title).at(value.span, label))
            }
            (Form::Typed(expr), _) if expr.ty == Type::Scalar(ty) => Ok(expr),
            (
                Form::Typed(expr @ Expr { ty: Type::Scalar(Scalar::Bits(from)), .. }),
                Scalar::Bits(to),
            ) => {
                if from < to || count_bound(&expr).is_some_and(|bound| bound <= mask(to)) {
                    return Ok(build::cast(expr, ty));
                }
                self.fail(
                    Diagnostic::error(format!("`{}` is too wide for `{ty}`", expr.ty))
                        .at(value.span, "")
                        .hint(format!("to keep only the low bits, cast it with `({ty})`")),
                )
            }
            (form, _) => self.mismatch(&Value { form, ..value }, &format!("`{ty}`")),
        }
    }

    pub(super) fn condition(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<Expr> {
        let value = self.value(expr)?;
        self.store(value, Scalar::Bool)
    }

    /// Gives a bare number the width that its context turns out to have.
    pub(super) fn settle(&mut self, value: Value) -> Lowered<(Expr, Basis)> {
        if let Form::Typed(expr) = value.form {
            return Ok((expr, value.basis));
        }
        let mut basis = value.basis.clone();
        let ty = self.literal_type(value.span, &mut basis);
        Ok((self.fit(value, ty)?, basis))
    }

    pub(super) fn literal_type(&mut self, span: Span, basis: &mut Basis) -> Scalar {
        let slot = Slot::Literal(span, self.scopes.site());
        let ty = self.guesses.ty(&slot);
        basis.slots.push(slot);
        self.uses.meet(basis);
        ty
    }

    /// A value of any `bit` type.
    pub(super) fn bits(&mut self, value: Value) -> Lowered<(Expr, Basis)> {
        match value.ty() {
            None | Some(Type::Scalar(Scalar::Bits(_))) => self.settle(value),
            _ => self.mismatch(&value, "a number"),
        }
    }

    pub(super) fn meet<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Basis {
        let mut basis = Basis::default();
        values.into_iter().for_each(|value| basis.merge(&value.basis));
        self.uses.meet(&basis);
        basis
    }

    /// Brings two scalars to the wider one's type.
    pub(super) fn unify(&mut self, left: Value, right: Value) -> Lowered<(Expr, Expr, Basis)> {
        let mut basis = self.meet([&left, &right]);
        if let Some(list) = [&left, &right].into_iter().find(|value| value.is_list()) {
            return self.mismatch(list, "a single value");
        }
        let ty = match (left.ty().map(Type::scalar), right.ty().map(Type::scalar)) {
            (Some(Scalar::Bits(one)), Some(Scalar::Bits(other))) => Scalar::Bits(one.max(other)),
            // In a conflict, blame the side whose type was only inferred.
            (Some(_), Some(ty)) if left.basis.declared.is_none() => ty,
            (Some(ty), _) | (_, Some(ty)) => ty,
            (None, None) => self.literal_type(left.span.to(right.span), &mut basis),
        };
        if basis.declared.is_some() {
            // Bare numbers take the width of their nearest typed neighbour, and no later one.
            basis.slots.retain(|slot| !matches!(slot, Slot::Literal(..)));
        }
        let [left, right] =
            [left, right].map(|value| self.fit(Value { basis: basis.clone(), ..value }, ty));
        Ok((left?, right?, basis))
    }

    /// A width, a capacity or a bit's position.
    pub(super) fn constant_in(
        &mut self,
        expr: &'a syntax::Expr<'a>,
        range: RangeInclusive<u32>,
        what: &str,
    ) -> Lowered<u32> {
        let value = self.value(expr)?;
        let number = value.constant().filter(|_| value.ty() != Some(Type::Scalar(Scalar::Bool)));
        number.and_then(|number| number.to_u32()).filter(|n| range.contains(n)).ok_or_else(|| {
            let title = format!("{what} is a constant from {} to {}", range.start(), range.end());
            self.report(Diagnostic::error(title).at(expr.span, ""))
        })
    }
}

fn explain_inference(error: Diagnostic, basis: &Basis) -> Diagnostic {
    match basis.slots.first() {
        Some(Slot::Static(name)) => error
            .note(format!("`@{name}` has no declared type, and takes one from all of its uses")),
        Some(Slot::Field(path)) => {
            error.note(format!("with no P4 program, `%{path}` takes its type from all of its uses"))
        }
        _ => error,
    }
}
