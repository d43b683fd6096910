//! Statements.

use super::expression::arithmetic;
use super::{Note, Run};
use crate::p4::typed::{
    Callee, Expr, ExprKind, Iteration, Loc, Stmt, StmtKind, SwitchCase, VariableId,
};
use crate::verify::logic::{Bit, number, resize};

/// How often a loop is followed round.
const MAX_ROUNDS: usize = 1024;

const BREAK: usize = 0;
const CONTINUE: usize = 1;

impl Run<'_> {
    pub(super) fn statements(&mut self, body: &[Stmt]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    pub(super) fn statement(&mut self, statement: &Stmt) {
        let scope = self.scope();
        if self.logic.is_stopped() {
            self.cut("the run was stopped", statement.loc);
        }
        if let StmtKind::Declare { variable, value } = &statement.kind {
            let place = self.cleared(self.program[*variable].ty);
            value.iter().for_each(|value| self.assign(&place, value));
            self.close((scope.0 + 1, scope.1));
            return self.bind(*variable, place);
        }
        match &statement.kind {
            _ if self.is_dead() => {}
            StmtKind::Declare { .. } => {}
            StmtKind::Block { body, annotations } => {
                if self.on.notes_details && !annotations.is_empty() {
                    self.note(Note::Annotated {
                        block: statement.loc,
                        variables: self.variables(),
                    });
                }
                self.statements(body);
            }
            StmtKind::Assign { target, op: None, value } => {
                let place = self.place(target);
                self.assign(&place, value);
            }
            StmtKind::Assign { target, op: Some(op), value } => {
                let (place, signed) = (self.place(target), self.on.code.is_signed(target.ty));
                let (a, b) = (self.read(&place, target), self.word(value));
                self.store(&place, &arithmetic(self.logic, *op, a.bits(), &b, signed));
            }
            StmtKind::Call(call) => drop(self.value(call)),
            StmtKind::If { condition, then, otherwise } => {
                let holds = self.truth(condition);
                self.cases(&[holds, !holds], &mut |run, side| {
                    let (condition, taken) = (condition.loc, side == 0);
                    run.detail(Bit::TRUE, || Note::Branch { condition, taken });
                    [Some(then), otherwise.as_ref()][side].iter().for_each(|it| run.statement(it));
                });
            }
            StmtKind::Switch { value, cases } => self.switch(value, cases),
            StmtKind::For { start, condition, step, body } => {
                self.statements(start);
                self.repeat(statement.loc, body, &mut |run, round| {
                    run.statements(if round == 0 { &[] } else { step });
                    run.truth(condition)
                });
            }
            StmtKind::ForIn { variable, items, body } => {
                self.for_each(*variable, items, body, statement.loc);
            }
            StmtKind::Break => self.leave_loop(BREAK),
            StmtKind::Continue => self.leave_loop(CONTINUE),
            StmtKind::Return(value) => self.leave_routine(value.as_ref()),
            StmtKind::Exit => {
                let activations = self.activations.iter().rev();
                let copies: Vec<_> = activations.flat_map(|it| it.copies_on_exit.clone()).collect();
                self.copy_out(&copies);
                self.finish();
            }
        }
        self.close(scope);
    }

    /// Ends the block that the architecture is running.
    pub fn finish(&mut self) {
        let flow = self.leave();
        self.finished.extend(flow);
    }

    fn leave_loop(&mut self, how: usize) {
        let flow = self.leave();
        self.loops.last_mut().into_iter().zip(flow).for_each(|(left, flow)| left[how].push(flow));
    }

    fn leave_routine(&mut self, value: Option<&Expr>) {
        let result = self.activations.last().and_then(|activation| activation.result.clone());
        result.iter().zip(value).for_each(|(result, value)| self.assign(result, value));
        let flow = self.leave();
        self.activations
            .last_mut()
            .into_iter()
            .zip(flow)
            .for_each(|(it, flow)| it.returned.push(flow));
    }

    fn switch(&mut self, value: &Expr, cases: &[SwitchCase]) {
        let (logic, chosen) = (self.logic, self.word(value));
        let actions = match &value.kind {
            ExprKind::Call(call) => match call.callee {
                Callee::Table(table, _) => &self.program[table].actions[..],
                _ => &[],
            },
            _ => &[],
        };
        let (mut conditions, mut rest) = (Vec::new(), Bit::TRUE);
        for case in cases {
            let matches = logic.any(case.labels.iter().map(|label| {
                match label.kind {
                    ExprKind::Action(action) => (actions.iter().position(|it| it.action == action))
                        .map_or(Bit::FALSE, |at| logic.is(&chosen, at as u64)),
                    _ => logic.equal(&chosen, &resize(&self.word(label), chosen.len(), false)),
                }
            }));
            conditions.push(logic.and(rest, matches));
            rest = logic.and(rest, !matches);
        }
        match cases.iter().position(|case| case.is_default) {
            Some(at) => conditions[at] = logic.or(conditions[at], rest),
            None => conditions.push(rest),
        }
        self.cases(&conditions, &mut |run, at| {
            if let Some(SwitchCase { labels, body, .. }) = cases.get(at) {
                run.detail(Bit::TRUE, || Note::Case(labels.first().map_or(body.loc, |it| it.loc)));
                run.statement(body);
            }
        });
    }

    /// A loop. `begin` prepares each round, and says for which packets there is one.
    fn repeat(&mut self, loc: Loc, body: &Stmt, begin: &mut dyn FnMut(&mut Self, usize) -> Bit) {
        let (scope, start) = (self.scope(), self.mark());
        self.loops.push(Default::default());
        for round in 0.. {
            let goes_on = begin(self, round);
            self.close(scope);
            self.cases(&[!goes_on, goes_on], &mut |run, side| {
                if side == 0 {
                    run.leave_loop(BREAK);
                }
            });
            if round == MAX_ROUNDS {
                self.cut(format!("a loop goes round more than {MAX_ROUNDS} times"), loc);
            } else if goes_on.known().is_none() && !self.is_reached() {
                self.leave_loop(BREAK);
            }
            if self.is_dead() {
                break;
            }
            let mark = self.mark();
            self.statement(body);
            let continued = self.loops.last_mut().map(|left| std::mem::take(&mut left[CONTINUE]));
            self.rejoin(continued.unwrap_or_default(), scope.0, mark);
        }
        let [broken, _] = self.loops.pop().unwrap_or_default();
        self.rejoin(broken, scope.0, start);
    }

    fn for_each(&mut self, variable: VariableId, items: &Iteration, body: &Stmt, loc: Loc) {
        let (logic, item) = (self.logic, self.cleared(self.program[variable].ty));
        self.bind(variable, item.clone());
        match items {
            Iteration::Range(low, high) => {
                let (width, signed) =
                    (self.load(&item).bits().len(), self.on.code.is_signed(item.ty));
                // Wide enough that counting cannot wrap round.
                let wide = width + MAX_ROUNDS.ilog2() as usize + 2;
                let [low, high] = [low, high]
                    .map(|end| resize(&resize(&self.word(end), width, false), wide, signed));
                self.repeat(loc, body, &mut |run, round| {
                    let value = logic.sum(&low, &number(round as u64, wide));
                    run.store(&item, &value);
                    !logic.less(&high, &value, true)
                });
            }
            Iteration::Items(items) => {
                let (count, all) = (self.on.code.parts(items.ty).len(), self.value(items));
                self.repeat(loc, body, &mut |run, round| {
                    all.parts()[..count].get(round).iter().for_each(|it| run.write(&item, it));
                    (round < count).into()
                });
            }
        }
    }
}
