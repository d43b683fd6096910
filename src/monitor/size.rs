//! How large a monitor is once its loops are unrolled.

use super::{Expr, ExprKind, Monitor, Stmt, StmtKind, Type};
use crate::source::Span;

impl Type {
    /// How many scalars a value of this type can hold.
    pub fn capacity(self, max_hops: u32) -> u32 {
        match self {
            Type::Scalar(_) => 1,
            Type::List(_, capacity) => capacity.items(max_hops),
        }
    }
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Constant(_) | Variable(_) | Builtin(_) | Field(_) | Sensor(_, None) => Vec::new(),
            Static(_, operands) | Hash(operands) | List(operands) => operands.iter().collect(),
            Sensor(_, Some(one)) | Not(one) | Cast(one) | Length(one) | Distinct(one) => vec![one],
            Binary(_, one, other)
            | ListsEqual(one, other)
            | Item { list: one, index: other }
            | Reduce { list: one, body: other, .. } => vec![one, other],
            Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
        }
    }

    /// About how many operations it takes with no loop.
    pub fn unrolled_size(&self, max_hops: u32) -> u64 {
        let items = |list: &Expr| u64::from(list.ty.capacity(max_hops).max(1));
        let size = |expr: &Expr| expr.unrolled_size(max_hops);
        match &self.kind {
            ExprKind::Reduce { list, body, .. } => {
                size(body).saturating_mul(items(list)).saturating_add(size(list))
            }
            ExprKind::Distinct(list) => size(list).saturating_add(items(list).pow(2) / 2),
            _ => self.operands().into_iter().map(size).fold(items(self), u64::saturating_add),
        }
    }
}

impl Monitor {
    /// Where the monitor, unrolled, passes `limit` operations, if it does.
    pub fn exceeds(&self, limit: u64, max_hops: u32) -> Option<Span> {
        let when = self.when.iter().map(|when| (when.unrolled_size(max_hops), when.span));
        let statements = self.init.iter().chain(&self.checker);
        let sizes = statements.map(|stmt| (self.statement_size(stmt, max_hops), stmt.span));
        let mut total = 0u64;
        when.chain(sizes).find_map(|(size, span)| {
            total = total.saturating_add(size);
            (total > limit).then_some(span)
        })
    }

    fn statement_size(&self, stmt: &Stmt, max_hops: u32) -> u64 {
        let total = |sizes: &mut dyn Iterator<Item = u64>| sizes.fold(1, u64::saturating_add);
        let size = |expr: &Expr| expr.unrolled_size(max_hops);
        let block =
            |block: &[Stmt]| total(&mut block.iter().map(|s| self.statement_size(s, max_hops)));
        let slots = |list: &super::VariableId| self.variables[list.0].ty.capacity(max_hops).into();
        let sizes = match &stmt.kind {
            StmtKind::Assign(_, value) => vec![size(value)],
            StmtKind::AssignItem { list, index, value } => {
                vec![slots(list), size(index), size(value)]
            }
            StmtKind::Add { list, value, .. } => vec![slots(list), size(value)],
            StmtKind::WriteSensor { index, value, .. } => {
                index.iter().chain([value]).map(size).collect()
            }
            StmtKind::If { condition, then, otherwise } => {
                vec![size(condition), block(then), block(otherwise)]
            }
            StmtKind::For { lists, body } => {
                let rounds = lists.iter().map(|(_, list)| list.ty.capacity(max_hops)).min();
                let bodies = block(body).saturating_mul(rounds.unwrap_or(0).into());
                lists.iter().map(|(_, list)| size(list)).chain([bodies]).collect()
            }
            StmtKind::Alert(alert) => {
                self.alerts[alert.0].values.iter().map(|shown| size(&shown.value)).collect()
            }
        };
        total(&mut sizes.into_iter())
    }
}
