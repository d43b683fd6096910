//! Implicit and explicit casts.
//!
//! An expression is first typed on its own. Numbers without a width and lists in braces get loose
//! types, which [`Checker::coerce`] settles once their use is known.

use super::fold::value_of;
use super::type_table::{BOOL, INTEGER, VOID};
use super::{Checker, Result, count};
use crate::p4::syntax::tree;
use crate::p4::typed::{Expr, ExprKind, Loc, RecordKind, Type, TypeId};

/// The name given to the `...` that ends `{a = 1, ...}`.
pub const REST: &str = "...";

impl<'a> Checker<'a> {
    pub(super) fn typed(&mut self, expr: &'a tree::Expr, ty: TypeId) -> Result<Expr> {
        let value = match &expr.kind {
            tree::ExprKind::Call(call) => {
                self.deeper(1, expr.loc, |this| this.call(call, Some(ty), expr.loc))?
            }
            _ => self.expression(expr)?,
        };
        self.coerce(value, ty)
    }

    pub(super) fn coerce(&mut self, value: Expr, ty: TypeId) -> Result<Expr> {
        if value.ty == ty {
            return Ok(value);
        }
        let takes_numbers = matches!(self.types[ty], Type::Bits { .. } | Type::Named { .. })
            && self.types.is_number(self.types.underlying(ty));
        let is_list = self.types.record(value.ty).is_none_or(|record| record.name.is_empty())
            && !matches!(self.types[value.ty], Type::Stack { .. });
        let Expr { loc, ty: from, .. } = value;
        match value.kind {
            ExprKind::Default if from == VOID => Ok(self.default_value(ty, loc)),
            ExprKind::Aggregate(parts) if is_list => self.fill(parts, from, ty, loc),
            ExprKind::Conditional { condition, then, otherwise }
                if self.types.facts(from).is_loose
                    || matches!(self.types[from], Type::Tuple(_)) =>
            {
                let then = self.coerce(*then, ty)?.into();
                let otherwise = self.coerce(*otherwise, ty)?.into();
                Ok(Expr { kind: ExprKind::Conditional { condition, then, otherwise }, ty, loc })
            }
            _ if from == INTEGER && takes_numbers => self.give_width(value, ty),
            ExprKind::Constant(_) if ty == INTEGER && self.types.is_number(from) => {
                self.convert(value, ty)
            }
            _ if matches!(self.types[from], Type::Enum { underlying: Some(base), .. } if base == ty) => {
                self.convert(value, ty)
            }
            _ if self.is_wildcard_for(ty, from) => Ok(value),
            _ => self.mismatch(from, ty, loc),
        }
    }

    /// Whether `pattern` is the extern type `ty` with some of its arguments written as `_`.
    fn is_wildcard_for(&self, pattern: TypeId, ty: TypeId) -> bool {
        matches!((&self.types[pattern], &self.types[ty]),
            (Type::Extern { name: a, arguments: wanted }, Type::Extern { name: b, arguments })
                if a == b && wanted.iter().zip(arguments).all(|(w, a)| w == a || *w == VOID))
    }

    /// Settles an `int`. One that is not constant is made of choices between constants, or of casts.
    fn give_width(&mut self, value: Expr, ty: TypeId) -> Result<Expr> {
        let loc = value.loc;
        let kind = match value.kind {
            ExprKind::Constant(number) => return self.constant(number, ty, loc),
            ExprKind::Cast(inner) => {
                let [from, to] =
                    [inner.ty, ty].map(|ty| self.types.width(self.types.underlying(ty)));
                let Some(((_, signed), (width, _))) = from.zip(to) else {
                    return self.not_constant(loc);
                };
                let resized = self.bits(width, signed, loc)?;
                ExprKind::Cast(self.convert(*inner, resized)?.into())
            }
            ExprKind::Unary(op, inner) => ExprKind::Unary(op, self.coerce(*inner, ty)?.into()),
            ExprKind::Binary(op, left, mut right) => {
                if right.ty == INTEGER {
                    *right = self.coerce(*right, ty)?;
                }
                ExprKind::Binary(op, self.coerce(*left, ty)?.into(), right)
            }
            _ => return self.not_constant(loc),
        };
        Ok(Expr { kind, ty, loc })
    }

    pub(super) fn default_value(&self, ty: TypeId, loc: Loc) -> Expr {
        let kind = match self.types[self.types.underlying(ty)] {
            Type::Bool | Type::Integer | Type::Bits { .. } | Type::Error | Type::Enum { .. } => {
                ExprKind::Constant(0.into())
            }
            Type::String => ExprKind::String(String::new()),
            _ => ExprKind::Default,
        };
        Expr { kind, ty, loc }
    }

    /// Makes a value of `ty` from a list in braces.
    fn fill(&mut self, mut parts: Vec<Expr>, from: TypeId, ty: TypeId, loc: Loc) -> Result<Expr> {
        let wanted = match &self.types[ty] {
            Type::Extern { name, arguments } if name == "list" && arguments.len() == 1 => {
                Some(vec![arguments[0]; parts.len()])
            }
            Type::Record(record) if record.kind == RecordKind::Union => None,
            _ => self.types.parts(ty),
        };
        let Some(wanted) = wanted else { return self.mismatch(from, ty, loc) };
        self.charge(wanted.len(), loc)?;
        let rest = parts.pop_if(|last| self.source.text(last.loc.first) == REST);
        let mut slots: Vec<Option<Expr>> = Vec::new();
        if self.types.record(from).is_some() {
            slots = self.by_name(parts, from, ty, loc)?;
        } else {
            slots.extend(parts.into_iter().map(Some));
        }
        if slots.len() > wanted.len() || (slots.len() < wanted.len() && rest.is_none()) {
            let title = format!("`{}` needs {}", self.types.name(ty), count(wanted.len(), "value"));
            return self.fail(loc, title, format!("found {}", slots.len()));
        }
        slots.resize(wanted.len(), None);
        let parts =
            self.each(slots.into_iter().zip(wanted).enumerate(), |this, (at, slot)| {
                match (slot, &rest, this.types.record(ty)) {
                    ((Some(part), wanted), ..) => this.coerce(part, wanted),
                    ((None, _), None, Some(record)) => {
                        let title = format!("missing the field `{}`", record.fields[at].name);
                        this.fail(loc, title, "")
                    }
                    ((None, wanted), ..) => Ok(this.default_value(wanted, loc)),
                }
            })?;
        Ok(Expr { kind: ExprKind::Aggregate(parts), ty, loc })
    }

    /// Puts named values in the order of the fields of `ty`.
    fn by_name(
        &mut self,
        parts: Vec<Expr>,
        from: TypeId,
        ty: TypeId,
        loc: Loc,
    ) -> Result<Vec<Option<Expr>>> {
        let (Some(given), Some(wanted)) = (self.types.record(from), self.types.record(ty)) else {
            return self.mismatch(from, ty, loc);
        };
        let mut slots = vec![None; wanted.fields.len()];
        for (part, field) in parts.into_iter().zip(&given.fields) {
            let Some(position) = self.types.position(ty, &field.name) else {
                return self.no_member(ty, &field.name.clone(), part.loc);
            };
            if let Some(earlier) = slots[position].replace(part) {
                let title = format!("the field `{}` is given twice", field.name);
                return self.fail(earlier.loc, title, "");
            }
        }
        Ok(slots)
    }

    /// `(ty) value`
    pub(super) fn cast(&mut self, value: Expr, ty: TypeId, loc: Loc) -> Result<Expr> {
        let (from, to) = (self.types.underlying(value.ty), self.types.underlying(ty));
        let is_allowed = match (self.types.width(from), self.types.width(to)) {
            (Some(a), Some(b)) => a.0 == b.0 || a.1 == b.1 || value_of(&value).is_some(),
            (Some(bits), None) => (to == BOOL && bits == (1, false)) || to == INTEGER,
            (None, Some(bits)) => from == INTEGER || (from == BOOL && bits == (1, false)),
            (None, None) if from == INTEGER && to == BOOL => {
                value_of(&value).is_some_and(|number| matches!(u8::try_from(number), Ok(0 | 1)))
            }
            (None, None) if from == to => true,
            (None, None) => return Ok(Expr { loc, ..self.coerce(value, ty)? }),
        };
        if !is_allowed && value.ty != VOID {
            let (from, to) = (self.types.name(value.ty), self.types.name(ty));
            let label = "a cast changes the width or the sign, and a `bool` is a `bit<1>`";
            return self.fail(loc, format!("cannot cast `{from}` to `{to}`"), label);
        }
        let value = match value.ty {
            VOID => self.coerce(value, to)?,
            INTEGER if to != BOOL => self.coerce(value, to)?,
            _ => value,
        };
        // An inner value keeps its own place, in case it is edited.
        match self.convert(value, ty)? {
            cast @ Expr { kind: ExprKind::Cast(_) | ExprKind::Constant(_), .. } => {
                Ok(Expr { loc, ..cast })
            }
            same => Ok(Expr { loc, ..self.keep_place(same) }),
        }
    }

    /// Wraps a scalar in a cast to its own type, so that the cast and the value each have a place.
    fn keep_place(&self, value: Expr) -> Expr {
        let is_scalar = self.types.width(self.types.underlying(value.ty)).is_some();
        let Expr { ty, loc, .. } = value;
        if is_scalar { Expr { kind: ExprKind::Cast(value.into()), ty, loc } } else { value }
    }

    /// A cast between scalars that is known to be allowed. One to `int` is undone by its use.
    pub(super) fn convert(&mut self, value: Expr, ty: TypeId) -> Result<Expr> {
        let loc = value.loc;
        match value.kind {
            _ if value.ty == ty => Ok(value),
            ExprKind::Constant(number) => self.constant(number, ty, loc),

            _ => Ok(Expr { kind: ExprKind::Cast(value.into()), ty, loc }),
        }
    }

    /// A serializable enum as its number; anything else as it is.
    pub(super) fn as_number(&mut self, value: Expr) -> Result<Expr> {
        match self.types[value.ty] {
            Type::Enum { underlying: Some(ty), .. } => self.convert(value, ty),
            _ => Ok(value),
        }
    }

    pub(super) fn mismatch<T>(&mut self, found: TypeId, wanted: TypeId, loc: Loc) -> Result<T> {
        let name = self.types.name(wanted);
        let label = format!("expected `{name}`, found `{}`", self.types.name(found));
        let mut error = self.diagnostic(loc, "mismatched types", label);
        if [found, wanted].iter().all(|&ty| self.types.is_number(self.types.underlying(ty))) {
            error = error.hint(format!("convert it with a cast: `({name}) ...`"));
        }
        Err(self.report(error))
    }

    pub(super) fn unexpected_type<T>(&mut self, value: &Expr, wanted: &str) -> Result<T> {
        let label = format!("this is `{}`", self.types.name(value.ty));
        self.fail(value.loc, format!("expected {wanted}"), label)
    }
}
