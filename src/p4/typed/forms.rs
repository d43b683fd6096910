//! Questions about the form of expressions, actions and tables.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{
    BinaryOp, BuiltinMethod, Callee, Direction, Expr, ExprKind, ExternId, Parameter, Routine,
    StackMember, Table, TableKey,
};

impl Expr {
    pub fn as_constant(&self) -> Option<&BigInt> {
        match &self.kind {
            ExprKind::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_constant()?.to_u64()
    }

    pub fn as_object(&self) -> Option<ExternId> {
        match self.kind {
            ExprKind::Extern(id) => Some(id),
            _ => None,
        }
    }

    /// Whether computing it may change a variable.
    pub fn has_effects(&self) -> bool {
        match &self.kind {
            ExprKind::Call(call) => match &call.callee {
                Callee::Builtin { receiver, method: BuiltinMethod::IsValid } => {
                    receiver.has_effects()
                }
                _ => true,
            },
            ExprKind::Field(inner, _)
            | ExprKind::Stack(inner, _)
            | ExprKind::Slice { value: inner, .. }
            | ExprKind::Unary(_, inner)
            | ExprKind::Cast(inner) => inner.has_effects(),
            ExprKind::Index { stack: a, index: b } | ExprKind::Binary(_, a, b) => {
                a.has_effects() || b.has_effects()
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                condition.has_effects() || then.has_effects() || otherwise.has_effects()
            }
            ExprKind::Aggregate(parts) => parts.iter().any(Expr::has_effects),
            _ => false,
        }
    }

    /// Whether it names a place, rather than computing a value.
    pub fn is_place(&self) -> bool {
        match &self.kind {
            ExprKind::Variable(_) => true,
            ExprKind::Field(inner, _)
            | ExprKind::Index { stack: inner, .. }
            | ExprKind::Stack(inner, StackMember::Next | StackMember::Last) => inner.is_place(),
            _ => false,
        }
    }

    /// The two sides of `field & constant`.
    pub fn masked_field(&self) -> Option<(&Expr, &BigInt)> {
        let ExprKind::Binary(BinaryOp::BitAnd, a, b) = &self.kind else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(field, mask)| match &mask.kind {
            ExprKind::Constant(mask) if field.is_place() => Some((&**field, mask)),
            _ => None,
        })
    }
}

impl Direction {
    pub fn is_written(self) -> bool {
        matches!(self, Direction::Out | Direction::InOut)
    }
}

impl Routine {
    /// The parameters that the control plane gives values to, which come last.
    pub fn data(&self) -> &[Parameter] {
        let directed = self.parameters.iter().rposition(|it| it.direction != Direction::None);
        &self.parameters[directed.map_or(0, |last| last + 1)..]
    }
}

impl TableKey {
    pub fn is_selector(&self) -> bool {
        self.match_kind == "selector"
    }
}

impl Table {
    /// The keys that entries give values for.
    pub fn matched_keys(&self) -> impl Iterator<Item = &TableKey> {
        self.keys.iter().filter(|key| !key.is_selector())
    }
}
