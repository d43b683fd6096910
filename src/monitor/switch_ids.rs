//! Which values are switches' ids, so that a report can show their names.

use std::collections::BTreeSet;

use super::{
    AlertValue, BinaryOp, Builtin, Expr, ExprKind, Monitor, StaticId, Stmt, StmtKind, VariableId,
};

/// Each is also taken for those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Constants,
    Ids,
    Anything,
}

pub struct SwitchIds {
    variables: Vec<Holds>,
    /// Those that are compared with ids.
    statics: BTreeSet<StaticId>,
}

/// Where values go, and which are compared.
#[derive(Default)]
struct Flows<'m> {
    stored: Vec<(VariableId, &'m Expr)>,
    compared: Vec<[&'m Expr; 2]>,
}

impl<'m> Flows<'m> {
    fn block(&mut self, block: &'m [Stmt]) {
        for statement in block {
            match &statement.kind {
                StmtKind::Assign(to, value)
                | StmtKind::Add { list: to, value, .. }
                | StmtKind::AssignItem { list: to, value, .. } => self.store(*to, value),
                StmtKind::If { condition, then, otherwise } => {
                    self.expr(condition);
                    self.block(then);
                    self.block(otherwise);
                }
                StmtKind::For { lists, body } => {
                    lists.iter().for_each(|(item, list)| self.store(*item, list));
                    self.block(body);
                }
                StmtKind::WriteSensor { .. } | StmtKind::Alert(_) => {}
            }
        }
    }

    fn store(&mut self, to: VariableId, value: &'m Expr) {
        self.stored.push((to, value));
        self.expr(value);
    }

    fn expr(&mut self, expr: &'m Expr) {
        match &expr.kind {
            ExprKind::Binary(BinaryOp::Equal, one, other) | ExprKind::ListsEqual(one, other) => {
                self.compared.extend([[&**one, other], [other, one]]);
            }
            ExprKind::Reduce { item, list, .. } => self.stored.push((*item, list)),
            _ => {}
        }
        expr.operands().into_iter().for_each(|operand| self.expr(operand));
    }

    /// The static that `expr` reads, or takes an item of.
    fn static_behind(&self, expr: &Expr) -> Option<StaticId> {
        match &expr.kind {
            ExprKind::Static(id, _) => Some(*id),
            ExprKind::Cast(inner) | ExprKind::Item { list: inner, .. } if !narrows(expr) => {
                self.static_behind(inner)
            }
            ExprKind::Variable(item) => self.stored.iter().find_map(|(to, from)| match from.kind {
                ExprKind::Static(id, _) if to == item => Some(id),
                _ => None,
            }),
            _ => None,
        }
    }
}

fn narrows(expr: &Expr) -> bool {
    let width = |expr: &Expr| expr.ty.scalar().width();
    matches!(&expr.kind, ExprKind::Cast(inner) if width(expr) < width(inner).min(16))
}

impl SwitchIds {
    pub fn of(monitor: &Monitor) -> SwitchIds {
        let mut flows = Flows::default();
        flows.block(&monitor.init);
        flows.block(&monitor.checker);
        let plain = SwitchIds::settled(monitor, &flows, BTreeSet::new());
        let beside_ids = flows.compared.iter().filter(|[_, other]| plain.are_in(other));
        let statics = beside_ids.filter_map(|[one, _]| flows.static_behind(one)).collect();
        SwitchIds::settled(monitor, &flows, statics)
    }

    fn settled(monitor: &Monitor, flows: &Flows, statics: BTreeSet<StaticId>) -> SwitchIds {
        let mut ids =
            SwitchIds { variables: vec![Holds::Constants; monitor.variables.len()], statics };
        loop {
            let before = ids.variables.clone();
            for (to, value) in &flows.stored {
                ids.variables[to.0] = ids.variables[to.0].max(ids.holds(value));
            }
            if ids.variables == before {
                return ids;
            }
        }
    }

    /// Whether `expr` is an id, or a list of them.
    pub fn are_in(&self, expr: &Expr) -> bool {
        self.holds(expr) == Holds::Ids
    }

    fn holds(&self, expr: &Expr) -> Holds {
        match &expr.kind {
            ExprKind::Constant(_) => Holds::Constants,
            ExprKind::Builtin(Builtin::SwitchId | Builtin::Path) => Holds::Ids,
            ExprKind::Variable(id) => self.variables[id.0],
            ExprKind::Static(id, _) if self.statics.contains(id) => Holds::Ids,
            ExprKind::Cast(inner) | ExprKind::Item { list: inner, .. } if !narrows(expr) => {
                self.holds(inner)
            }
            ExprKind::Conditional(_, one, other) => self.holds(one).max(self.holds(other)),
            ExprKind::List(items) => {
                items.iter().map(|it| self.holds(it)).max().unwrap_or(Holds::Constants)
            }
            _ => Holds::Anything,
        }
    }
}

impl Monitor {
    /// Has each `reject` and `report` list `path`, beside what it shows already.
    pub fn list_path(&mut self) {
        let label = Builtin::Path.name();
        for alert in &mut self.alerts {
            let is_path =
                |shown: &AlertValue| matches!(shown.value.kind, ExprKind::Builtin(Builtin::Path));
            if alert.values.iter().any(|shown| shown.listed && is_path(shown)) {
                continue;
            }
            alert.values.retain(|shown| !is_path(shown));
            // A declaration may have taken the bare name.
            let is_taken = alert.values.iter().any(|shown| shown.label == label);
            let label = if is_taken { format!("%{label}") } else { label.to_owned() };
            let value = Expr {
                kind: ExprKind::Builtin(Builtin::Path),
                ty: Builtin::Path.ty(),
                span: alert.span,
            };
            alert.values.push(AlertValue { label, value, listed: true });
        }
    }
}
