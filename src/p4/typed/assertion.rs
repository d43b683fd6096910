//! `@assert` annotations, which are read only where [`crate::p4::Options`] asks for them.
//!
//! Each becomes a call of [`PROBE`] at its place, which hands over the values that it speaks of.

use std::fmt::Write;

use super::{BlockId, Callee, Expr, ExprKind, Loc};

/// Its arguments are a text as for `log_msg`, the assertion's position in the program's list, each
/// of its tests, and then the validity and the value of each of its `kept` places.
pub const PROBE: &str = "@assert";

/// One instance of an annotation.
#[derive(Debug, Clone)]
pub struct Assertion {
    pub formula: Formula,
    /// Conditions on values. One that reads a field of an invalid header is false.
    pub tests: Vec<Expr>,
    /// The places that it calls invariant.
    pub kept: Vec<Expr>,
    /// The headers whose extraction or emission it speaks of.
    pub headers: Vec<Expr>,
    pub message: Option<String>,
    pub owner: Option<BlockId>,
    /// The formula as written.
    pub body: Loc,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub enum Formula {
    Atom(Atom),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    /// A condition, what must hold if it does, and what must hold otherwise.
    Choice(Box<[Formula; 3]>),
}

/// The numbers are positions in the assertion's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Atom {
    Test(usize),
    Invariant(usize),
    Extract(usize),
    Emit(usize),
    Forward,
    MarkAsDrop,
    Traverse,
}

impl Formula {
    pub fn mentions(&self, atom: Atom) -> bool {
        match self {
            Formula::Atom(own) => *own == atom,
            Formula::Not(inner) => inner.mentions(atom),
            Formula::All(parts) | Formula::Any(parts) => parts.iter().any(|it| it.mentions(atom)),
            Formula::Choice(parts) => parts.iter().any(|it| it.mentions(atom)),
        }
    }
}

impl Expr {
    /// The position of the assertion whose probe this is.
    pub fn probed(&self) -> Option<usize> {
        let ExprKind::Call(call) = &self.kind else { return None };
        match (&call.callee, &call.arguments.get(1)?.value.kind) {
            (Callee::Function(name), ExprKind::Constant(id)) if name == PROBE => id.try_into().ok(),
            _ => None,
        }
    }

    /// A text that is the same for two expressions without effects only if they compute the same.
    pub fn form(&self) -> String {
        let mut text = String::new();
        self.visit(&mut |part| {
            let _ = match &part.kind {
                ExprKind::Field(_, at) => write!(text, ".{at}"),
                ExprKind::Stack(_, member) => write!(text, "{member:?}"),
                ExprKind::Slice { high, low, .. } => write!(text, "[{high}:{low}]"),
                ExprKind::Unary(op, _) => write!(text, "{op:?}"),
                ExprKind::Binary(op, ..) => write!(text, "{op:?}"),
                kind @ (ExprKind::Constant(_) | ExprKind::Variable(_)) => write!(text, "{kind:?}"),
                kind => write!(text, "{:?}", std::mem::discriminant(kind)),
            };
            let _ = write!(text, ":{} ", part.ty.0);
        });
        text
    }
}
