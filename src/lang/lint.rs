//! Warnings about checks that can never fire and flags that are never set.
//!
//! Each variable is assumed to keep its first value until a statement that can run gives it another,
//! so `if (valid) valid = true;` does not count as setting `valid`.

use crate::bits::mask;
use crate::monitor::{
    BinaryOp, Builtin, Expr, ExprKind, Monitor, Reduction, Scalar, Stmt, StmtKind, Type, VariableId,
};
use crate::source::Diagnostic;

/// A property that takes more passes than this to settle gets no warnings.
const PASSES: usize = 64;

/// The least and the greatest value of a scalar, or of a list's length.
type Bounds = (u128, u128);
const FALSE: Bounds = (0, 0);
const TRUE: Bounds = (1, 1);

pub fn warnings(monitor: &Monitor) -> Vec<Diagnostic> {
    let mut analysis = Analysis {
        monitor,
        variables: monitor.variables.iter().map(|v| v.travels.then_some(FALSE)).collect(),
        is_read: vec![false; monitor.variables.len()],
        can_fire: vec![false; monitor.alerts.len()],
        assumed: Vec::new(),
    };
    let is_settled = (0..PASSES).any(|_| {
        let before = analysis.variables.clone();
        if monitor.when.as_ref().is_none_or(|when| analysis.bounds(when) != FALSE) {
            analysis.block(&monitor.init);
            analysis.block(&monitor.checker);
        }
        analysis.variables == before
    });
    if !is_settled {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for (index, variable) in monitor.variables.iter().enumerate() {
        let is_flag = variable.ty == Type::Scalar(Scalar::Bool);
        if is_flag && analysis.is_read[index] && analysis.variables[index] == Some(FALSE) {
            warnings.push(
                Diagnostic::warning(format!("the flag `{}` is never set", variable.name))
                    .at(variable.span, "false wherever it is read")
                    .note("no statement that can run makes it true"),
            );
        }
    }
    for (alert, _) in monitor.alerts.iter().zip(analysis.can_fire).filter(|(_, can)| !can) {
        warnings.push(
            Diagnostic::warning("this check can never fire").at(alert.span, "no packet gets here"),
        );
    }
    if monitor.alerts.is_empty() {
        let warning = Diagnostic::warning(format!("`{}` checks nothing", monitor.name));
        warnings.push(warning.at(monitor.span, "it has no `reject` or `report`"));
    }
    warnings
}

struct Analysis<'m> {
    monitor: &'m Monitor,
    /// One value, or every value; `None` until it is first assigned.
    variables: Vec<Option<Bounds>>,
    is_read: Vec<bool>,
    can_fire: Vec<bool>,
    /// Conditions known to hold, or not to, that no statement can change.
    assumed: Vec<(&'m Expr, bool)>,
}

fn anything(ty: Type) -> Bounds {
    match ty {
        Type::Scalar(scalar) => (0, mask(scalar.width())),
        Type::List(_, capacity) => (0, capacity.items(u32::MAX).into()),
    }
}

/// Whether both are the same plain read.
fn same_read(one: &Expr, other: &Expr) -> bool {
    match (&one.kind, &other.kind) {
        (ExprKind::Variable(one), ExprKind::Variable(other)) => one == other,
        (ExprKind::Builtin(one), ExprKind::Builtin(other)) => one == other,
        (ExprKind::Field(one), ExprKind::Field(other)) => one == other,
        (ExprKind::Static(one, keys), ExprKind::Static(other, _)) => {
            one == other && keys.is_empty()
        }
        _ => false,
    }
}

impl<'m> Analysis<'m> {
    /// Returns whether the end of the block can be reached.
    fn block(&mut self, block: &'m [Stmt]) -> bool {
        block.iter().all(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &'m Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Assign(variable, value) => {
                let bounds = self.bounds(value);
                self.assign(*variable, Some(bounds));
            }
            StmtKind::Add { list, .. } => self.assign(*list, None),
            StmtKind::AssignItem { .. } | StmtKind::WriteSensor { .. } => {}
            StmtKind::If { condition, then, otherwise } => {
                let bounds = self.bounds(condition);
                let mut goes_on = false;
                for (holds, excluded, branch) in [(true, FALSE, then), (false, TRUE, otherwise)] {
                    let outer = self.assumed.len();
                    self.assume(condition, holds);
                    goes_on |= bounds != excluded && self.block(branch);
                    self.assumed.truncate(outer);
                }
                return goes_on;
            }
            StmtKind::For { lists, body } => {
                if lists.iter().all(|(_, list)| self.bounds(list) != FALSE) {
                    lists.iter().for_each(|(item, _)| self.assign(*item, None));
                    self.block(body);
                }
            }
            StmtKind::Alert(alert) => {
                self.can_fire[alert.0] = true;
                return !self.monitor.alerts[alert.0].rejects;
            }
        }
        true
    }

    fn assign(&mut self, variable: VariableId, value: Option<Bounds>) {
        let known = &mut self.variables[variable.0];
        let single =
            value.filter(|value| value.0 == value.1 && known.is_none_or(|old| old == *value));
        *known = Some(single.unwrap_or(anything(self.monitor.variables[variable.0].ty)));
    }

    fn assume(&mut self, condition: &'m Expr, holds: bool) {
        match (&condition.kind, holds) {
            (ExprKind::Not(operand), _) => self.assume(operand, !holds),
            (ExprKind::Binary(BinaryOp::And, left, right), true)
            | (ExprKind::Binary(BinaryOp::Or, left, right), false) => {
                self.assume(left, holds);
                self.assume(right, holds);
            }
            (ExprKind::Builtin(_) | ExprKind::Field(_) | ExprKind::Static(..), _) => {
                self.assumed.push((condition, holds));
            }
            _ => {}
        }
    }

    fn bounds(&mut self, expr: &'m Expr) -> Bounds {
        let unknown = anything(expr.ty);
        if let Some((_, holds)) = self.assumed.iter().find(|(read, _)| same_read(read, expr)) {
            return if *holds { TRUE } else { FALSE };
        }
        match &expr.kind {
            ExprKind::Constant(value) => (*value, *value),
            ExprKind::Variable(variable) => {
                self.is_read[variable.0] = true;
                self.variables[variable.0].unwrap_or(unknown)
            }
            ExprKind::Builtin(Builtin::PathLength | Builtin::Path) => (1, unknown.1),
            ExprKind::Not(operand) => {
                let (least, greatest) = self.bounds(operand);
                (unknown.1 - greatest, unknown.1 - least)
            }
            ExprKind::Cast(operand) | ExprKind::Length(operand) => {
                Some(self.bounds(operand)).filter(|bounds| bounds.1 <= unknown.1).unwrap_or(unknown)
            }
            ExprKind::List(items) => (items.len() as u128, items.len() as u128),
            ExprKind::Item { list, .. } if self.bounds(list) == FALSE => FALSE,
            ExprKind::Reduce { op, list, body, .. } => {
                let is_zero = self.bounds(list) == FALSE || self.bounds(body) == FALSE;
                match op {
                    Reduction::Any | Reduction::Sum if is_zero => FALSE,
                    _ => unknown,
                }
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right).unwrap_or(unknown),
            _ => unknown,
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &'m Expr, right: &'m Expr) -> Option<Bounds> {
        let one = self.bounds(left);
        let outer = self.assumed.len();
        if left.ty == Type::Scalar(Scalar::Bool) && matches!(op, BinaryOp::And | BinaryOp::Or) {
            self.assume(left, op == BinaryOp::And);
        }
        let other = self.bounds(right);
        self.assumed.truncate(outer);
        let widths = (left.ty.scalar().width(), right.ty.scalar().width());
        match op {
            _ if one.0 == one.1 && other.0 == other.1 => {
                let value = op.apply(one.0, other.0, widths);
                Some((value, value))
            }
            BinaryOp::And => Some((0, one.1.min(other.1))),
            BinaryOp::Or => Some((one.0.max(other.0), mask(widths.0))),
            BinaryOp::Equal if same_read(left, right) => Some(TRUE),
            BinaryOp::Equal if one.1 < other.0 || other.1 < one.0 => Some(FALSE),
            BinaryOp::Less if one.1 < other.0 => Some(TRUE),
            BinaryOp::Less if one.0 >= other.1 || same_read(left, right) => Some(FALSE),
            _ => None,
        }
    }
}
