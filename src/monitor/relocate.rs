//! Moving what a definition wrote to the place that uses it.

use super::{Expr, ExprKind, Monitor, Stmt, StmtKind};
use crate::source::Span;

type Move<'a> = &'a dyn Fn(Span) -> Span;

impl Expr {
    pub fn relocate(&mut self, to: Move) {
        use ExprKind::*;
        self.span = to(self.span);
        let operands: Vec<&mut Expr> = match &mut self.kind {
            Constant(_) | Variable(_) | Builtin(_) | Field(_) | Sensor(_, None) => Vec::new(),
            Static(_, operands) | Hash(operands) | List(operands) => operands.iter_mut().collect(),
            Sensor(_, Some(one)) | Not(one) | Cast(one) | Length(one) | Distinct(one) => vec![one],
            Binary(_, one, other)
            | ListsEqual(one, other)
            | Item { list: one, index: other }
            | Reduce { list: one, body: other, .. } => vec![one, other],
            Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
        };
        operands.into_iter().for_each(|operand| operand.relocate(to));
    }
}

fn relocate_block(block: &mut [Stmt], to: Move) {
    for Stmt { kind, span } in block {
        *span = to(*span);
        match kind {
            StmtKind::Assign(_, value) | StmtKind::Add { value, .. } => value.relocate(to),
            StmtKind::AssignItem { index, value, .. } => {
                [index, value].into_iter().for_each(|it| it.relocate(to));
            }
            StmtKind::WriteSensor { index, value, .. } => {
                index.iter_mut().chain([value]).for_each(|it| it.relocate(to));
            }
            StmtKind::If { condition, then, otherwise } => {
                condition.relocate(to);
                relocate_block(then, to);
                relocate_block(otherwise, to);
            }
            StmtKind::For { lists, body } => {
                lists.iter_mut().for_each(|(_, list)| list.relocate(to));
                relocate_block(body, to);
            }
            StmtKind::Alert(_) => {}
        }
    }
}

impl Monitor {
    pub fn relocate(&mut self, to: Move) {
        let values = self.alerts.iter_mut().flat_map(|alert| &mut alert.values);
        values.map(|it| &mut it.value).chain(&mut self.when).for_each(|it| it.relocate(to));
        relocate_block(&mut self.init, to);
        relocate_block(&mut self.checker, to);
        let spans = (self.variables.iter_mut().map(|it| &mut it.span))
            .chain(self.statics.iter_mut().map(|it| &mut it.span))
            .chain(self.sensors.iter_mut().map(|it| &mut it.span))
            .chain(self.fields.iter_mut().map(|it| &mut it.span))
            .chain(self.alerts.iter_mut().map(|it| &mut it.span))
            .chain(&mut self.reads_dropped);
        spans.for_each(|span| *span = to(*span));
    }
}
