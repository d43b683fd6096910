//! Matching arguments to parameters.

use std::rc::Rc;

use super::type_table::{INTEGER, RUN_TIME_INTEGER_BITS, VOID};
use super::{Checker, Result, count};
use crate::p4::syntax::tree::{self, Name};
use crate::p4::typed::{Argument, Direction, Expr, ExprKind, Loc, TypeId};

/// A parameter with its type resolved.
pub struct Formal<'a> {
    pub written: &'a tree::Parameter,
    pub ty: TypeId,
    pub default: Option<Expr>,
}

/// The arguments of a call, as written.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub list: &'a [tree::Argument],
    /// Where to point when they are wrong.
    pub loc: Loc,
}

impl<'a> From<&'a tree::Arguments> for Given<'a> {
    fn from(arguments: &'a tree::Arguments) -> Self {
        Given { list: &arguments.list, loc: arguments.loc }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn formals(
        &mut self,
        parameters: &'a [tree::Parameter],
    ) -> Result<Rc<[Formal<'a>]>> {
        self.formals_with(parameters, INTEGER)
    }

    /// For a body that is checked once for all its calls, where an `int` needs a width.
    pub(super) fn run_time_formals(
        &mut self,
        parameters: &'a [tree::Parameter],
    ) -> Result<Rc<[Formal<'a>]>> {
        let integer = self.types.bits(RUN_TIME_INTEGER_BITS, true);
        self.formals_with(parameters, integer)
    }

    fn formals_with(
        &mut self,
        parameters: &'a [tree::Parameter],
        integer: TypeId,
    ) -> Result<Rc<[Formal<'a>]>> {
        let formals = self.each(parameters, |this, written| {
            let ty = match written.ty.kind {
                tree::TypeKind::Integer => integer,
                _ => this.resolve(&written.ty)?,
            };
            let default = match &written.default {
                Some(value) => Some(this.typed(value, ty).and_then(|v| this.require_constant(v))?),
                None => None,
            };
            Ok(Formal { written, ty, default })
        });
        formals.map(Rc::from)
    }

    pub(super) fn is_optional(&self, parameter: &'a tree::Parameter) -> bool {
        parameter.default.is_some() || self.annotation(&parameter.annotations, "optional").is_some()
    }

    /// The overload that takes these arguments or, to explain the mistake with, the nearest.
    pub(super) fn choose<T: Copy>(
        &self,
        overloads: impl IntoIterator<Item = (T, &'a tree::Signature)>,
        given: Given<'a>,
    ) -> Option<T> {
        let misfit = |signature: &'a tree::Signature| {
            let parameters = &signature.parameters;
            let is_known = |name| parameters.iter().any(|p| self.text(p.name) == self.text(name));
            let unknown = given.list.iter().filter_map(|a| a.name).filter(|&name| !is_known(name));
            let needed = parameters.iter().filter(|parameter| !self.is_optional(parameter)).count();
            let fits = (needed..=parameters.len()).contains(&given.list.len());
            (unknown.count(), !fits, parameters.len().abs_diff(given.list.len()))
        };
        overloads.into_iter().min_by_key(|(_, signature)| misfit(signature)).map(|(item, _)| item)
    }

    /// The argument written for each parameter. None only for one that may be left out.
    pub(super) fn arrange(
        &mut self,
        callee: Name,
        parameters: &'a [tree::Parameter],
        given: Given<'a>,
    ) -> Result<Vec<Option<&'a tree::Expr>>> {
        let is_named = given.list.first().is_some_and(|argument| argument.name.is_some());
        self.charge(parameters.len() * if is_named { given.list.len() } else { 1 }, given.loc)?;
        let mut slots = vec![None; parameters.len()];
        for (position, tree::Argument { name, value }) in given.list.iter().enumerate() {
            let position = match *name {
                _ if name.is_some() != is_named => {
                    return self.fail(value.loc, "name every argument or none", "");
                }
                Some(name) => self.parameter_named(callee, parameters, name)?,
                None => position,
            };
            let Some(slot) = slots.get_mut(position) else {
                let label = format!("expected {}", count(parameters.len(), "argument"));
                let title = format!("too many arguments for `{}`", self.text(callee));
                return self.fail(value.loc, title, label);
            };
            if slot.replace(value).is_some() {
                return self.fail(value.loc, "this argument is given twice", "");
            }
        }
        let mut pairs = parameters.iter().zip(&slots);
        match pairs.find(|(parameter, slot)| slot.is_none() && !self.is_optional(parameter)) {
            Some((missing, _)) => {
                let title = format!("too few arguments for `{}`", self.text(callee));
                self.fail(given.loc, title, format!("missing `{}`", self.text(missing.name)))
            }
            None => Ok(slots),
        }
    }

    fn parameter_named(
        &mut self,
        callee: Name,
        all: &[tree::Parameter],
        name: Name,
    ) -> Result<usize> {
        let text = self.text(name);
        let names = all.iter().map(|parameter| self.source.text(parameter.name.0));
        names.clone().position(|other| other == text).ok_or_else(|| {
            let title = format!("`{}` has no parameter `{text}`", self.text(callee));
            self.report(self.diagnostic(name.loc(), title, "").suggest(text, names))
        })
    }

    /// The value given for each parameter, not yet converted to its type.
    pub(super) fn values(
        &mut self,
        callee: Name,
        parameters: &'a [tree::Parameter],
        given: Given<'a>,
    ) -> Result<Vec<Option<Expr>>> {
        let slots = self.arrange(callee, parameters, given)?;
        self.each(slots, |this, slot| slot.map(|expr| this.expression(expr)).transpose())
    }

    pub(super) fn bind(
        &mut self,
        formals: &[Formal<'a>],
        values: Vec<Option<Expr>>,
        loc: Loc,
    ) -> Result<Vec<Argument>> {
        self.each(formals.iter().zip(values), |this, (formal, value)| {
            let value = match (value, &formal.default) {
                (Some(value), _) => this.pass(value, formal)?,
                (None, Some(default)) => {
                    this.charge(this.types.facts(formal.ty).words, loc)?;
                    default.clone()
                }
                (None, None) if formal.written.direction == Direction::Out => {
                    Expr { kind: ExprKind::Discard, ty: formal.ty, loc }
                }
                (None, None) => this.default_value(formal.ty, loc),
            };
            Ok(Argument { value, direction: formal.written.direction })
        })
    }

    fn pass(&mut self, value: Expr, formal: &Formal<'a>) -> Result<Expr> {
        if formal.ty == VOID {
            return self.cannot_infer(&self.source.spell(formal.written.ty.loc), value.loc);
        }
        match (formal.written.direction, &value.kind) {
            (Direction::Out, ExprKind::Discard) => Ok(Expr { ty: formal.ty, ..value }),
            (_, ExprKind::Discard) => {
                self.fail(value.loc, "`_` stands only for an `out` argument", "")
            }
            (Direction::Out | Direction::InOut, _) => {
                self.require_writable(&value)?;
                if value.ty == formal.ty {
                    Ok(value)
                } else {
                    self.mismatch(value.ty, formal.ty, value.loc)
                }
            }
            (Direction::In | Direction::None, _) => {
                let value = self.coerce(value, formal.ty)?;
                self.require_settled(&value).map(|()| value)
            }
        }
    }
}
