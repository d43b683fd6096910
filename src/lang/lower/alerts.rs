//! `reject` and `report`, and the values that their reports show.

use super::scope::{Binding, Closure};
use super::{Lowered, Lowerer};
use crate::lang::syntax::{self, ExprKind as Syntax};
use crate::monitor::{Alert, AlertId, AlertValue, Expr, ExprKind, StmtKind, VariableId};
use crate::source::Span;

/// The most values that a report shows without being asked to.
const UNLISTED_VALUES: usize = 16;
/// A lookup larger than this is shown only through what its keys read.
const UNLISTED_SIZE: u64 = 32;

fn is_small(expr: &Expr) -> bool {
    expr.unrolled_size(1) <= UNLISTED_SIZE + u64::from(expr.ty.capacity(1))
}

fn mentions(expr: &Expr, variables: &[VariableId]) -> bool {
    matches!(expr.kind, ExprKind::Variable(id) if variables.contains(&id))
        || expr.operands().into_iter().any(|operand| mentions(operand, variables))
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn alert(
        &mut self,
        rejects: bool,
        arguments: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<StmtKind> {
        let arguments: Vec<_> = arguments.iter().flat_map(|it| self.parts(it)).collect();
        let mut arguments = arguments.into_iter().peekable();
        let message = match arguments.peek().map(|first| &first.expr.kind) {
            Some(Syntax::Text(message)) => arguments.next().map(|_| message.clone()),
            _ => None,
        };
        let mut values = self.each(arguments, |this, argument| {
            let value = this.value_of(argument)?;
            let (value, _) = this.settle(value)?;
            Ok(AlertValue { label: this.label(argument), value, listed: true })
        })?;
        if values.is_empty() {
            values.clone_from(&self.context);
        }
        self.monitor.alerts.push(Alert { rejects, message, values, span });
        Ok(StmtKind::Alert(AlertId(self.monitor.alerts.len() - 1)))
    }

    /// A parameter goes by its argument's text.
    fn label(&self, listed: Closure) -> String {
        match listed.expr.kind {
            Syntax::Name(name) => match self.scopes.get_in(listed.frame, name.text) {
                Some(Binding::Argument(argument, _)) => self.label(*argument),
                _ => name.text.into(),
            },
            _ => self.quote(listed.expr.span),
        }
    }

    /// Has reports show `expr` in place of a read that was given the same span, and so the same label.
    pub(super) fn shown_whole(&mut self, expr: Expr) -> Expr {
        self.wrapped_reads.insert(expr.span, is_small(&expr).then(|| expr.clone()));
        expr
    }

    /// Adds what `condition` reads to the values of the alerts under it.
    pub(super) fn note_reads(&mut self, condition: &Expr) {
        self.note_reads_outside(condition, &mut Vec::new());
    }

    /// `items` are those of the comprehensions around `expr`, which have no value at the alert.
    fn note_reads_outside(&mut self, expr: &Expr, items: &mut Vec<VariableId>) {
        use ExprKind::*;
        if self.context.len() == UNLISTED_VALUES {
            return;
        }
        if matches!(expr.kind, Variable(_) | Builtin(_) | Field(_) | Static(..) | Sensor(..))
            && let Some(whole) =
                self.wrapped_reads.get(&expr.span).map_or(Some(expr), Option::as_ref)
            && is_small(whole)
            && !mentions(whole, items)
        {
            let (label, value) = (self.quote(expr.span), whole.clone());
            if self.context.iter().all(|seen| seen.label != label) {
                self.context.push(AlertValue { label, value, listed: false });
            }
        }
        if let Reduce { item, .. } = expr.kind {
            items.push(item);
        }
        expr.operands().into_iter().for_each(|operand| self.note_reads_outside(operand, items));
    }
}
