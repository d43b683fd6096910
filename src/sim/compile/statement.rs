//! Statements.

use super::place::Place;
use super::{Compiler, Compiling};
use crate::p4::typed::{
    BinaryOp, Callee, Expr, ExprKind, Iteration, Loc, Stmt, StmtKind, SwitchCase, VariableId,
};
use crate::sim::machine::code::{Label, Mark, Op, Scalar};

impl Compiler<'_> {
    pub(super) fn statements(&mut self, body: &[Stmt]) -> Compiling<()> {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    pub(super) fn statement(&mut self, statement: &Stmt) -> Compiling<()> {
        self.nested(statement.loc, |this| match &statement.kind {
            StmtKind::Block { body, .. } => this.statements(body),
            StmtKind::Declare { variable, value } => this.declare(*variable, value.as_ref()),
            StmtKind::Assign { target, op: None, value } => {
                let place = this.place(target)?;
                this.assign(place, value)
            }
            StmtKind::Assign { target, op: Some(op), value } => this.modify(target, *op, value),
            StmtKind::Call(call) => this.value(call).map(drop),
            StmtKind::If { .. } => this.conditional(statement),
            StmtKind::Switch { value, cases } => this.switch(value, cases),
            StmtKind::For { start, condition, step, body } => {
                this.statements(start)?;
                this.repeat(
                    statement.loc,
                    body,
                    |this, end| this.branch(condition, false, end),
                    |this, _| this.statements(step),
                )
            }
            StmtKind::ForIn { variable, items, body } => {
                this.for_each(*variable, items, body, statement.loc)
            }
            StmtKind::Break | StmtKind::Continue => {
                if let Some(&(end, next)) = this.loops.last() {
                    let is_break = matches!(statement.kind, StmtKind::Break);
                    this.emit(Op::Jump(if is_break { end } else { next }));
                }
                Ok(())
            }
            StmtKind::Return(value) => this.leave(value.as_ref()),
            StmtKind::Exit => this.exit(),
        })
    }

    fn declare(&mut self, variable: VariableId, value: Option<&Expr>) -> Compiling<()> {
        let ty = self.program[variable].ty;
        let place = match value {
            Some(_) if self.layout.is_scalar(ty) => self.temporary(ty)?,
            _ => self.cleared(ty)?,
        };
        self.variables.insert(variable, place);
        value.map_or(Ok(()), |value| self.assign(place, value))
    }

    fn modify(&mut self, target: &Expr, op: BinaryOp, value: &Expr) -> Compiling<()> {
        let place = self.place(target)?;
        let mut a = Scalar { slot: self.read(place)?, ..self.shape_of(target) };
        if value.has_effects() {
            let copy = self.reserve(a.words())?;
            self.copy_words(copy, a.slot, a.words());
            a.slot = copy;
        }
        let b = self.scalar(value)?;
        let result = self.arithmetic(op, a, b)?;
        self.write(place, result)
    }

    /// Follows a chain of `else if` without nesting.
    fn conditional(&mut self, first: &Stmt) -> Compiling<()> {
        let end = self.label();
        let mut rest = Some(first);
        while let Some(Stmt { kind: StmtKind::If { condition, then, otherwise }, .. }) = rest {
            let next = self.label();
            self.branch(condition, false, next)?;
            self.mark(condition.loc, Mark::Branch(true));
            self.statement(then)?;
            self.emit(Op::Jump(end));
            self.emit(Op::Label(next));
            self.mark(condition.loc, Mark::Branch(false));
            rest = otherwise.as_deref();
        }
        rest.map_or(Ok(()), |last| self.statement(last))?;
        self.emit(Op::Label(end));
        Ok(())
    }

    fn switch(&mut self, value: &Expr, cases: &[SwitchCase]) -> Compiling<()> {
        let table = match &value.kind {
            ExprKind::Call(call) => match call.callee {
                Callee::Table(table, _) => Some(&self.program[table]),
                _ => None,
            },
            _ => None,
        };
        let chosen = self.scalar(value)?;
        let end = self.label();
        let mut otherwise = end;
        let mut starts = Vec::new();
        for case in cases {
            let start = self.label();
            starts.push(start);
            if case.is_default {
                otherwise = start;
            }
            for label in &case.labels {
                if let (ExprKind::Action(action), Some(table)) = (&label.kind, table) {
                    if let Some(position) = table.actions.iter().position(|it| it.action == *action)
                    {
                        self.jump_on(Op::JumpIfEqual, chosen.slot, position as u64, start)?;
                    }
                } else {
                    let label = self.scalar(label)?;
                    let label = self.resize(label, chosen.width)?;
                    self.jump_on_equality(chosen.slot, label, chosen.words(), true, start)?;
                }
            }
        }
        self.emit(Op::Jump(otherwise));
        for (case, start) in cases.iter().zip(starts) {
            self.emit(Op::Label(start));
            self.mark(case.labels.first().map_or(case.body.loc, |label| label.loc), Mark::Case);
            self.statement(&case.body)?;
            self.emit(Op::Jump(end));
        }
        self.emit(Op::Label(end));
        Ok(())
    }

    /// A loop. `before` and `after` surround the body, and are given the label that ends the loop.
    fn repeat(
        &mut self,
        loc: Loc,
        body: &Stmt,
        before: impl FnOnce(&mut Self, Label) -> Compiling<()>,
        after: impl FnOnce(&mut Self, Label) -> Compiling<()>,
    ) -> Compiling<()> {
        let (start, end) = (self.label(), self.label());
        self.emit(Op::Label(start));
        before(self, end)?;
        self.iteration(body, end)?;
        after(self, end)?;
        self.emit(Op::Tick(self.program.span(loc)));
        self.emit(Op::Jump(start));
        self.emit(Op::Label(end));
        Ok(())
    }

    fn iteration(&mut self, body: &Stmt, end: Label) -> Compiling<()> {
        let next = self.label();
        self.loops.push((end, next));
        self.statement(body)?;
        self.loops.pop();
        self.emit(Op::Label(next));
        Ok(())
    }

    fn for_each(
        &mut self,
        variable: VariableId,
        items: &Iteration,
        body: &Stmt,
        loc: Loc,
    ) -> Compiling<()> {
        let item = self.cleared(self.program[variable].ty)?;
        self.variables.insert(variable, item);
        match items {
            Iteration::Range(low, high) => self.for_range(item, low, high, body, loc),
            Iteration::Items(items) => {
                let (all, end) = (self.snapshot(items)?, self.label());
                for (offset, _) in self.layout.parts(items.ty) {
                    self.write(item, all + offset)?;
                    self.iteration(body, end)?;
                }
                self.emit(Op::Label(end));
                Ok(())
            }
        }
    }

    fn for_range(
        &mut self,
        item: Place,
        low: &Expr,
        high: &Expr,
        body: &Stmt,
        loc: Loc,
    ) -> Compiling<()> {
        let shape = self.layout.scalar(0, item.ty);
        let mut bound = |expr| {
            let (value, slot) = (self.scalar(expr)?, self.reserve(shape.words())?);
            let from = self.resize(value, shape.width)?;
            self.copy_words(slot, from, shape.words());
            Ok(Scalar { slot, ..shape })
        };
        let (counter, last): (Scalar, Scalar) = (bound(low)?, bound(high)?);
        let before = |this: &mut Self, end| {
            this.jump_on_less(last, counter, true, end)?;
            this.write(item, counter.slot)
        };
        self.repeat(loc, body, before, |this, end| {
            // Tested before the step, which could wrap round.
            this.jump_on_equality(counter.slot, last.slot, shape.words(), true, end)?;
            let one = Scalar { slot: this.constant(&1.into(), shape.width)?, ..shape };
            let next = this.arithmetic(BinaryOp::Add, counter, one)?;
            this.copy_words(counter.slot, next, shape.words());
            Ok(())
        })
    }

    fn leave(&mut self, value: Option<&Expr>) -> Compiling<()> {
        let Some(activation) = self.activations.last() else { return Ok(()) };
        let end = activation.end;
        if let (Some(result), Some(value)) = (activation.result, value) {
            self.assign(result, value)?;
        }
        self.emit(Op::Jump(end));
        Ok(())
    }

    fn exit(&mut self) -> Compiling<()> {
        let activations = self.activations.iter().rev();
        let copies: Vec<_> = activations.flat_map(|it| it.copies_on_exit.clone()).collect();
        self.copy_out(&copies)?;
        self.emit(Op::Finish);
        Ok(())
    }
}
