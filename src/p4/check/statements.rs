//! Statements.

use std::mem;

use rustc_hash::FxHashSet;

use super::fold::value_of;
use super::scope::Place;
use super::type_table::{BIT_32, BOOL, INTEGER, VOID};
use super::{Checker, Result};
use crate::p4::syntax::tree::{self, Name, StmtKind as Syntax};
use crate::p4::typed::{
    BinaryOp, Callee, Expr, ExprKind, Iteration, Loc, Stmt, StmtKind, SwitchCase, TableId,
    TableResult, Type, TypeId,
};

pub const NOTHING: StmtKind = StmtKind::Block { body: Vec::new(), annotations: Vec::new() };

impl<'a> Checker<'a> {
    /// A statement with an error becomes an empty one, so that checking goes on.
    pub(super) fn statement(&mut self, stmt: &'a tree::Stmt) -> Stmt {
        let kind = self.deeper(1, stmt.loc, |this| this.statement_kind(stmt));
        Stmt { kind: kind.unwrap_or(NOTHING), loc: stmt.loc }
    }

    pub(super) fn statements(&mut self, all: &'a [tree::Stmt]) -> Vec<Stmt> {
        all.iter().map(|stmt| self.statement(stmt)).collect()
    }

    fn statement_kind(&mut self, stmt: &'a tree::Stmt) -> Result<StmtKind> {
        let (loc, place) = (stmt.loc, self.frame.place);
        // A statement takes the memory of several expressions.
        self.charge(2, loc)?;
        match &stmt.kind {
            Syntax::Block(annotations, body) => Ok(StmtKind::Block {
                body: self.scoped(|this| this.statements(body)),
                annotations: self.annotations(annotations),
            }),
            Syntax::Assert(assertion) => self.assertion(assertion),
            Syntax::Declaration(declaration) => {
                Ok(self.declaration(declaration).map_or(NOTHING, |stmt| stmt.kind))
            }
            Syntax::Assign(target, op, value) => self.assignment(target, *op, value, loc),
            Syntax::Call(call) => self.expression(call).map(|call| match call.kind {
                ExprKind::Call(_) => StmtKind::Call(call),
                _ => NOTHING,
            }),
            Syntax::If(condition, then, otherwise) => {
                let condition = self.typed(condition, BOOL);
                let then = self.branch(then);
                let otherwise = otherwise.as_ref().map(|stmt| self.branch(stmt));
                Ok(StmtKind::If { condition: condition?, then, otherwise })
            }
            Syntax::Switch(value, cases) => self.switch(value, cases),
            Syntax::For { start, condition, step, body } => self.scoped(|this| {
                let (start, condition) = (this.statements(start), this.typed(condition, BOOL));
                let (step, body) = (this.statements(step), this.loop_body(body));
                Ok(StmtKind::For { start, condition: condition?, step, body })
            }),
            Syntax::ForIn { ty, name, items, last, body } => {
                self.scoped(|this| this.for_in(ty, *name, (items, last.as_ref()), body))
            }
            Syntax::Break | Syntax::Continue if !self.frame.is_in_loop => {
                self.fail(loc, format!("`{}` outside a loop", self.source.text(loc.first)), "")
            }
            Syntax::Break => Ok(StmtKind::Break),
            Syntax::Continue => Ok(StmtKind::Continue),
            Syntax::Exit if matches!(place, Place::Control | Place::Action) => Ok(StmtKind::Exit),
            Syntax::Exit => self.fail(loc, "`exit` works only in a control or an action", ""),
            Syntax::Return(_) if place == Place::Parser => {
                self.fail(loc, "a parser cannot `return`", "use `transition accept`")
            }
            Syntax::Return(value) => match (value, self.frame.result.unwrap_or(VOID)) {
                (None, VOID) => Ok(StmtKind::Return(None)),
                (None, _) => self.fail(loc, "this function must return a value", ""),
                (Some(value), VOID) => self.fail(value.loc, "no value can be returned here", ""),
                (Some(value), ty) => Ok(StmtKind::Return(Some(self.typed(value, ty)?))),
            },
        }
    }

    fn branch(&mut self, stmt: &'a tree::Stmt) -> Box<Stmt> {
        match stmt.kind {
            Syntax::Declaration(_) => self.scoped(|this| this.statement(stmt)).into(),
            _ => self.statement(stmt).into(),
        }
    }

    fn loop_body(&mut self, body: &'a tree::Stmt) -> Box<Stmt> {
        let outer = mem::replace(&mut self.frame.is_in_loop, true);
        let body = self.branch(body);
        self.frame.is_in_loop = outer;
        body
    }

    fn assignment(
        &mut self,
        target: &'a tree::Expr,
        op: Option<BinaryOp>,
        value: &'a tree::Expr,
        loc: Loc,
    ) -> Result<StmtKind> {
        let target = self.expression(target);
        let Ok(target) = target else {
            return self.expression(value).and(target).map(|_| NOTHING);
        };
        self.require_writable(&target)?;
        if op.is_some() && self.types.width(target.ty).is_none() {
            return self.unexpected_type(&target, "a number");
        }
        if matches!(self.types[target.ty], Type::Extern { .. }) {
            return self.unexpected_type(&target, "a value that can be copied");
        }
        let Some(operator) = op else {
            return Ok(StmtKind::Assign { value: self.typed(value, target.ty)?, target, op });
        };
        let value = self.expression(value)?;
        match self.binary(operator, target, value, loc)?.kind {
            ExprKind::Binary(_, target, value) => {
                Ok(StmtKind::Assign { target: *target, op, value: *value })
            }
            _ => self.fail(loc, "this cannot be changed", ""),
        }
    }

    fn for_in(
        &mut self,
        ty: &'a tree::Type,
        name: Name,
        (items, last): (&'a tree::Expr, Option<&'a tree::Expr>),
        body: &'a tree::Stmt,
    ) -> Result<StmtKind> {
        let ty = self.resolve(ty);
        let items = ty.and_then(|ty| match last {
            Some(last) => {
                let first = self.typed(items, ty).and_then(|first| self.numeric(first))?;
                Ok(Iteration::Range(
                    first,
                    self.typed(last, ty).and_then(|last| self.numeric(last))?,
                ))
            }
            None => self.items(items, ty).map(Iteration::Items),
        });
        let variable = self.declare_variable(name, ty);
        let body = self.loop_body(body);
        Ok(StmtKind::ForIn { variable: variable?, items: items?, body })
    }

    fn items(&mut self, items: &'a tree::Expr, element: TypeId) -> Result<Expr> {
        let mut items = self.expression(items)?;
        let size = match (&self.types[items.ty], &items.kind) {
            (Type::Stack { size, .. }, _) => *size,
            (Type::Tuple(_), ExprKind::Aggregate(parts)) => parts.len() as u32,
            (Type::Extern { .. }, ExprKind::Aggregate(parts)) => {
                items.ty = self.types.intern(Type::Tuple(parts.iter().map(|p| p.ty).collect()));
                parts.len() as u32
            }
            _ => return self.unexpected_type(&items, "a stack, a list or a range"),
        };
        let ty = self.intern(Type::Stack { element, size }, items.loc)?;
        self.coerce(items, ty)
    }

    fn switch(
        &mut self,
        value: &'a tree::Expr,
        written: &'a [tree::SwitchCase],
    ) -> Result<StmtKind> {
        let value = self.switch_value(value);
        let mut seen = FxHashSet::default();
        let mut cases = Vec::new();
        let (mut labels, mut is_default) = (Vec::new(), false);
        for (position, case) in written.iter().enumerate() {
            let is_last = position + 1 == written.len();
            match (&case.label, &value) {
                (None, _) if !is_last => {
                    self.fail::<()>(case.loc, "`default` must be the last label", "").ok();
                }
                (None, _) => is_default = true,
                (Some(label), Ok(value)) => {
                    labels.extend(self.label(label, value).and_then(|label| {
                        let identity = match label.kind {
                            ExprKind::Action(action) => Some(action.0.into()),
                            _ => value_of(&label).cloned(),
                        };
                        match seen.insert(identity) {
                            true => Ok(label),
                            false => self.fail(label.loc, "this label is used twice", ""),
                        }
                    }));
                }
                (Some(_), Err(_)) => {}
            }
            let body = match &case.body {
                Some(body) => self.statement(body),
                None if is_last => Stmt { kind: NOTHING, loc: case.loc },
                None => continue,
            };
            cases.push(SwitchCase { labels: mem::take(&mut labels), is_default, body });
        }
        Ok(StmtKind::Switch { value: value?, cases })
    }

    fn switch_value(&mut self, value: &'a tree::Expr) -> Result<Expr> {
        let value = self.expression(value)?;
        match self.types[self.types.underlying(value.ty)] {
            Type::Bits { .. } | Type::Bool | Type::Enum { .. } | Type::Error => Ok(value),
            _ if value.ty == INTEGER => self.coerce(value, BIT_32),
            _ if switched_table(&value).is_some() => Ok(value),
            _ => self.unexpected_type(&value, "a number, an enum, an error or `action_run`"),
        }
    }

    fn label(&mut self, label: &'a tree::Expr, value: &Expr) -> Result<Expr> {
        let Some(table) = switched_table(value) else {
            let label = self.expression(label)?;
            return self.pattern(label, value.ty).and_then(|label| self.require_constant(label));
        };
        let action = self.action_named(label)?;
        let listed = &self.out.tables[table.0 as usize].0.actions;
        if !listed.iter().any(|listed| listed.action == action) {
            return self.not_listed(label.loc);
        }
        Ok(Expr { kind: ExprKind::Action(action), ty: VOID, loc: label.loc })
    }
}

fn switched_table(value: &Expr) -> Option<TableId> {
    let ExprKind::Call(call) = &value.kind else { return None };
    match call.callee {
        Callee::Table(table, TableResult::ActionRun) => Some(table),
        _ => None,
    }
}
