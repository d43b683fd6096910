//! Names, literals, members, indexes and slices.

use super::conversions::REST;
use super::fold::{is_constant, value_of};
use super::scope::{Entity, Place};
use super::type_table::{BIT_32, BOOL, ERROR, INTEGER, STRING, VOID};
use super::{Checker, Result, count};
use crate::p4::limits;
use crate::p4::syntax::tree::{self, ExprKind as Syntax, Name};
use crate::p4::typed::{
    BinaryOp, Call, Callee, Expr, ExprKind, Field, Loc, Record, RecordKind, StackMember,
    TableResult, Type, TypeId,
};

impl<'a> Checker<'a> {
    pub(super) fn expression(&mut self, expr: &'a tree::Expr) -> Result<Expr> {
        self.deeper(1, expr.loc, |this| this.expression_kind(expr))
    }

    /// Like [`Self::expression`], but a name or a type need not stand for a value.
    pub(super) fn entity(&mut self, expr: &'a tree::Expr) -> Result<Entity<'a>> {
        match &expr.kind {
            Syntax::Type(ty) => self.type_entity(ty),
            Syntax::Path(path) => match self.lookup(*path, "name")? {
                Entity::Value(mut value) => {
                    let copied = match &value.kind {
                        ExprKind::Variable(_) => 0,
                        ExprKind::String(text) => text.len() / 16,
                        ExprKind::Constant(number) => number.bits() as usize / 256,
                        _ => self.types.facts(value.ty).words,
                    };
                    self.charge(copied, expr.loc)?;
                    if let ExprKind::Cast(parameter) = &mut value.kind {
                        parameter.loc = expr.loc;
                    }
                    Ok(Entity::Value(Expr { loc: expr.loc, ..value }))
                }
                other => Ok(other),
            },
            _ => self.expression(expr).map(Entity::Value),
        }
    }

    fn expression_kind(&mut self, expr: &'a tree::Expr) -> Result<Expr> {
        let loc = expr.loc;
        match &expr.kind {
            Syntax::Number(value, None) => self.constant(value.clone(), INTEGER, loc),
            Syntax::Number(value, Some((width, signed))) => {
                let ty = self.bits(*width, *signed, loc)?;
                self.constant(value.clone(), ty, loc)
            }
            Syntax::Bool(value) => self.constant(*value, BOOL, loc),
            Syntax::String(text) => {
                self.charge(text.len() / 16, loc)?;
                Ok(Expr { kind: ExprKind::String(text.clone()), ty: STRING, loc })
            }
            Syntax::Discard => Ok(Expr { kind: ExprKind::Discard, ty: VOID, loc }),
            Syntax::Default => Ok(Expr { kind: ExprKind::Default, ty: VOID, loc }),
            Syntax::Path(_) | Syntax::Type(_) => match self.entity(expr)? {
                Entity::Value(value) => Ok(value),
                other => self.wrong_entity(loc, &other, "a value"),
            },
            Syntax::Member(base, name) => self.member(base, *name, loc),
            Syntax::Index(parts) => self.index(parts, loc),
            Syntax::Slice(parts) => self.slice_between(parts, loc),
            Syntax::SliceFrom(parts) => self.slice_from(parts, loc),
            Syntax::Unary(op, operand) => {
                self.expression(operand).and_then(|operand| self.unary(*op, operand, loc))
            }
            Syntax::Binary(op, sides) => {
                let (left, right) = (self.expression(&sides[0]), self.expression(&sides[1]));
                self.binary(*op, left?, right?, loc)
            }
            Syntax::Conditional(parts) => {
                let condition = self.typed(&parts[0], BOOL);
                let (then, otherwise) = (self.expression(&parts[1]), self.expression(&parts[2]));
                self.conditional(condition?, [then?, otherwise?], loc)
            }
            Syntax::Cast(ty, value) => {
                let (ty, value) = (self.resolve(ty), self.expression(value));
                self.cast(value?, ty?, loc)
            }
            Syntax::Braces(items) => self.braces(items, loc),
            Syntax::Call(call) => self.call(call, None, loc),
        }
    }

    fn braces(&mut self, items: &'a [tree::Argument], loc: Loc) -> Result<Expr> {
        let parts = self.each(items, |this, item| this.expression(&item.value))?;
        if items.first().is_none_or(|item| item.name.is_none()) {
            if let Some(name) = items.iter().find_map(|item| item.name) {
                return self.fail(name.loc(), "name every value or none", "");
            }
            let ty = self.intern(Type::Tuple(parts.iter().map(|part| part.ty).collect()), loc)?;
            return Ok(Expr { kind: ExprKind::Aggregate(parts), ty, loc });
        }
        let fields = self.each(items.iter().zip(&parts), |this, (item, part)| {
            let name = this.text(item.name.unwrap_or(Name(part.loc.first)));
            if item.name.is_none() && name != REST {
                return this.fail(part.loc, "name every value or none", "");
            }
            Ok(Field { name: name.into(), ty: part.ty, field_lists: Vec::new() })
        })?;
        let (name, arguments, annotations) = Default::default();
        let record = Record { kind: RecordKind::Struct, name, arguments, fields, annotations };
        Ok(Expr {
            kind: ExprKind::Aggregate(parts),
            ty: self.intern(Type::Record(record), loc)?,
            loc,
        })
    }

    fn member(&mut self, base: &'a tree::Expr, name: Name, loc: Loc) -> Result<Expr> {
        let text = self.text(name);
        let mut value = match self.entity(base)? {
            Entity::Value(value) => value,
            Entity::Type(ty) => return self.enum_member(ty, name, loc),
            other => return self.wrong_entity(base.loc, &other, "a value"),
        };
        if let ExprKind::Call(call) = &mut value.kind
            && let Call { callee: Callee::Table(_, read @ TableResult::Unused), .. } = &mut **call
        {
            (*read, value.ty) = match text {
                "hit" => (TableResult::Hit, BOOL),
                "miss" => (TableResult::Miss, BOOL),
                "action_run" => (TableResult::ActionRun, VOID),
                _ => {
                    let title = format!("a table's result has no `{text}`");
                    return self.fail(name.loc(), title, "expected `hit`, `miss` or `action_run`");
                }
            };
            return Ok(Expr { loc, ..value });
        }
        match (&self.types[value.ty], self.types.position(value.ty, text)) {
            (Type::Record(record), Some(position)) => {
                Ok(self.part(value, position, record.fields[position].ty, loc))
            }
            (&Type::Stack { element, size }, _) => {
                let (member, ty) = match text {
                    "size" => return self.constant(size, BIT_32, loc),
                    "next" => (StackMember::Next, element),
                    "last" => (StackMember::Last, element),
                    "lastIndex" => (StackMember::LastIndex, BIT_32),
                    "nextIndex" => (StackMember::NextIndex, BIT_32),
                    _ => return self.no_member(value.ty, text, name.loc()),
                };
                if self.frame.place != Place::Parser {
                    return self.fail(name.loc(), format!("`{text}` works only in a parser"), "");
                }
                Ok(Expr { kind: ExprKind::Stack(value.into(), member), ty, loc })
            }
            _ => self.no_member(value.ty, text, name.loc()),
        }
    }

    /// A field or an item, which is taken out of a constant at once.
    pub(super) fn part(&self, whole: Expr, position: usize, ty: TypeId, loc: Loc) -> Expr {
        let is_known = is_constant(&whole);
        match whole.kind {
            ExprKind::Aggregate(mut parts) if is_known => {
                Expr { loc, ..parts.swap_remove(position) }
            }
            ExprKind::Default => self.default_value(ty, loc),
            _ => Expr { kind: ExprKind::Field(whole.into(), position), ty, loc },
        }
    }

    fn enum_member(&mut self, ty: TypeId, name: Name, loc: Loc) -> Result<Expr> {
        let text = self.text(name);
        let value = match &self.types[ty] {
            Type::Error => self.out.errors.get_index_of(text).map(Into::into),
            Type::Enum { members, .. } => {
                self.types.position(ty, text).map(|position| members[position].1.clone())
            }
            _ => return self.wrong_entity(loc, &Entity::Type(ty), "a value"),
        };
        match value {
            Some(value) => self.constant(value, ty, loc),
            None => self.no_member(ty, text, name.loc()),
        }
    }

    pub(super) fn no_member<T>(&mut self, ty: TypeId, name: &str, loc: Loc) -> Result<T> {
        let (noun, known): (_, Vec<&str>) = match &self.types[ty] {
            Type::Record(record) => ("field", record.fields.iter().map(|f| &*f.name).collect()),
            Type::Enum { members, .. } => ("member", members.iter().map(|m| &*m.0).collect()),
            Type::Stack { .. } => ("member", vec!["size", "next", "last", "lastIndex"]),
            _ if ty == ERROR => ("member", self.out.errors.iter().copied().collect()),
            _ => ("field", Vec::new()),
        };
        let title = format!("`{}` has no {noun} `{name}`", self.types.name(ty));
        let searched = known.len();
        let error = self.diagnostic(loc, title, format!("unknown {noun}")).suggest(name, known);
        self.charge(searched, loc)?;
        Err(self.report(error))
    }

    fn index(&mut self, [base, index]: &'a [tree::Expr; 2], loc: Loc) -> Result<Expr> {
        let (base, index) = (self.expression(base), self.expression(index));
        let (base, index) = (base?, self.numeric(index?)?);
        let size = match &self.types[base.ty] {
            Type::Stack { size, .. } => *size as usize,
            Type::Tuple(items) => items.len(),
            _ => return self.unexpected_type(&base, "a stack or a tuple"),
        };
        let position = value_of(&index).map(|value| usize::try_from(value).unwrap_or(usize::MAX));
        if position.is_some_and(|position| position >= size) {
            let label = format!("`{}` has {}", self.types.name(base.ty), count(size, "element"));
            return self.fail(index.loc, "index out of range", label);
        }
        match (&self.types[base.ty], position) {
            (Type::Tuple(items), Some(position)) => {
                Ok(self.part(base, position, items[position], loc))
            }
            (&Type::Stack { element, .. }, Some(position)) if is_constant(&base) => {
                Ok(self.part(base, position, element, loc))
            }
            (&Type::Stack { element, .. }, _) => {
                let index = if index.ty == INTEGER { self.coerce(index, BIT_32)? } else { index };
                let kind = ExprKind::Index { stack: base.into(), index: index.into() };
                Ok(Expr { kind, ty: element, loc })
            }
            _ => self.not_constant(index.loc),
        }
    }

    fn slice_between(&mut self, [value, high, low]: &'a [tree::Expr; 3], loc: Loc) -> Result<Expr> {
        let value = self.expression(value)?;
        let (high, low) = (self.size(high, limits::WIDTH)?, self.size(low, limits::WIDTH)?);
        self.slice(value, high, low, loc)
    }

    fn slice_from(&mut self, [value, low, width]: &'a [tree::Expr; 3], loc: Loc) -> Result<Expr> {
        let (value, low) = (self.expression(value)?, self.expression(low)?);
        let Some(top) = self.size(width, limits::WIDTH)?.checked_sub(1) else {
            return self.fail(width.loc, "a slice needs at least one bit", "");
        };
        match value_of(&low).and_then(|low| u16::try_from(low).ok()).map(u32::from) {
            Some(low) => self.slice(value, low + top, low, loc),
            None => {
                let shifted = self.binary(BinaryOp::ShiftRight, value, low, loc)?;
                self.slice(shifted, top, 0, loc)
            }
        }
    }

    fn slice(&mut self, value: Expr, high: u32, low: u32, loc: Loc) -> Result<Expr> {
        let value = self.numeric(value)?;
        self.require_settled(&value)?;
        if high < low {
            return self.fail(loc, "the slice is backwards", "the high bit comes first");
        }
        if self.types.width(value.ty).is_some_and(|(width, _)| high >= width) {
            let label = format!("`{}` has no bit {high}", self.types.name(value.ty));
            return self.fail(loc, "slice out of range", label);
        }
        let ty = self.bits(high - low + 1, false, loc)?;
        match value_of(&value) {
            Some(number) => self.constant(number >> low, ty, loc),
            None => Ok(Expr { kind: ExprKind::Slice { value: value.into(), high, low }, ty, loc }),
        }
    }

    /// Refuses what cannot be assigned to.
    pub(super) fn require_writable(&mut self, target: &Expr) -> Result<()> {
        let mut root = target;
        while let ExprKind::Field(inner, _)
        | ExprKind::Index { stack: inner, .. }
        | ExprKind::Slice { value: inner, .. }
        | ExprKind::Stack(inner, StackMember::Next | StackMember::Last) = &root.kind
        {
            root = inner;
        }
        match root.kind {
            ExprKind::Variable(id) if self.read_only.contains(&id) => {
                let variable = &self.out.variables[id.0 as usize];
                let error = self
                    .diagnostic(
                        target.loc,
                        format!("`{}` is read-only", variable.name),
                        "changed here",
                    )
                    .at(self.source.span(variable.loc), "not declared `out` or `inout`");
                Err(self.report(error))
            }
            ExprKind::Variable(_) => Ok(()),
            ExprKind::Binary(BinaryOp::ShiftRight, ..) if !std::ptr::eq(root, target) => self.fail(
                target.loc,
                "changing a slice whose position is not constant is not supported",
                "",
            ),
            _ => self.fail(
                target.loc,
                "this cannot be changed",
                "expected a variable or a part of one",
            ),
        }
    }
}
