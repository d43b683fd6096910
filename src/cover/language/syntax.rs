//! A file of invariants as it was written.

use crate::cover::value::Value;
use crate::source::{Diagnostic, Span};

const MAX_DEPTH: u32 = 500;

pub enum Statement {
    /// In force to the end of its file.
    Let(Name, Expr),
    Invariant(Invariant),
}

pub struct Invariant {
    pub title: Option<String>,
    pub subject: Expr,
    pub checks: Vec<Check>,
}

pub struct Check {
    pub quantifier: Quantifier,
    pub condition: Expr,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantifier {
    All,
    Some,
    None,
}

pub struct Name {
    pub text: String,
    pub span: Span,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    depth: u32,
}

pub enum ExprKind {
    Literal(Value),
    Name(String),
    List(Vec<Expr>),
    Field(Box<Expr>, Name),
    Filter(Box<Expr>, Vec<Expr>),
    Let(Name, Box<Expr>, Box<Expr>),
    Count(Box<Expr>),
    Not(Box<Expr>),
    Binary(Op, Box<Expr>, Box<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    AnyOf,
    Matches,
    Add,
    Subtract,
    Multiply,
}

impl Quantifier {
    pub fn named(name: &Name) -> Result<Quantifier, Diagnostic> {
        match &name.text.to_lowercase()[..] {
            "all" => Ok(Quantifier::All),
            "some" => Ok(Quantifier::Some),
            "none" => Ok(Quantifier::None),
            _ => Err(Diagnostic::error("expected `all`, `some` or `none`").at(name.span, "")),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Result<Expr, Diagnostic> {
        let mut expr = Expr { kind, span, depth: 0 };
        expr.depth = 1 + expr.parts().iter().map(|part| part.depth).max().unwrap_or(0);
        if expr.depth > MAX_DEPTH {
            let title = format!("this expression nests more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(title).at(span, ""));
        }
        Ok(expr)
    }

    pub fn parts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Name(_) => Vec::new(),
            ExprKind::List(items) => items.iter().collect(),
            ExprKind::Field(only, _) | ExprKind::Count(only) | ExprKind::Not(only) => vec![only],
            ExprKind::Filter(first, rest) => [&**first].into_iter().chain(rest).collect(),
            ExprKind::Let(_, a, b) | ExprKind::Binary(_, a, b) => vec![a, b],
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        matches!(&self.kind, ExprKind::Name(own) if own == name)
            || self.parts().iter().any(|part| part.mentions(name))
    }
}
