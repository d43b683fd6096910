//! A property as it is written.

use std::collections::HashSet;

use super::literal::Literal;
use crate::source::{FileId, Span};

pub struct File<'a> {
    pub id: FileId,
    pub text: &'a str,
    pub items: Vec<Item<'a>>,
    /// The words in text skipped after a syntax error, which may have declared them.
    pub skipped_words: HashSet<&'a str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

pub enum Item<'a> {
    Declaration(Declaration<'a>),
    When(Expr<'a>),
    Block(Name<'a>, Vec<Stmt<'a>>),
    /// `for switch in path { ... }`
    Hops {
        switch: Name<'a>,
        path: Name<'a>,
        items: Vec<Item<'a>>,
    },
    /// `import "path";`, with the place of the path.
    Import(Span),
    Definition(Definition<'a>),
    Use(Use<'a>),
}

/// `def name(parameters) = value;` or `property name(parameters) { ... }`
pub struct Definition<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Parameter<'a>>,
    pub body: Body<'a>,
    pub span: Span,
}

pub struct Parameter<'a> {
    pub ty: Option<Scalar<'a>>,
    pub name: Name<'a>,
}

pub enum Body<'a> {
    Function(Expr<'a>),
    Property(Vec<Item<'a>>),
}

/// `name: property(arguments) when condition;`
pub struct Use<'a> {
    pub name: Option<Name<'a>>,
    pub property: Name<'a>,
    pub arguments: Vec<Expr<'a>>,
    pub when: Option<Expr<'a>>,
    pub span: Span,
}

pub struct Declaration<'a> {
    /// `tele`, `control` and so on.
    pub kind: Option<Name<'a>>,
    /// The path after `header@`.
    pub alias: Option<Expr<'a>>,
    pub ty: Option<Type<'a>>,
    pub name: Name<'a>,
    pub value: Option<Expr<'a>>,
}

impl Declaration<'_> {
    /// From the name to the end of the value.
    pub fn span(&self) -> Span {
        self.value.as_ref().map_or(self.name.span, |value| self.name.span.to(value.span))
    }
}

pub struct Type<'a> {
    pub kind: TypeKind<'a>,
    pub span: Span,
}

pub enum TypeKind<'a> {
    Value(ValueType<'a>),
    Set(Vec<Key<'a>>),
    Dict(Vec<Key<'a>>, ValueType<'a>),
}

pub enum Key<'a> {
    Exact(Scalar<'a>),
    /// `prefix<W>`, or another word in its place.
    Prefix(Name<'a>, Box<Expr<'a>>),
}

pub struct ValueType<'a> {
    pub item: Scalar<'a>,
    /// Set for a list.
    pub length: Option<Length<'a>>,
}

pub enum Length<'a> {
    PerHop,
    Fixed(Box<Expr<'a>>),
}

pub enum Scalar<'a> {
    Bool,
    Bits(Box<Expr<'a>>),
}

pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
    pub depth: u32,
}

pub enum StmtKind<'a> {
    Block(Vec<Stmt<'a>>),
    Declaration(Box<Declaration<'a>>),
    Assign { target: Expr<'a>, operator: Option<Operator>, value: Expr<'a> },
    Expr(Expr<'a>),
    If { condition: Expr<'a>, then: Box<Stmt<'a>>, otherwise: Option<Box<Stmt<'a>>> },
    For { names: Vec<Name<'a>>, lists: Vec<Expr<'a>>, body: Box<Stmt<'a>> },
    Alert { rejects: bool, arguments: Vec<Expr<'a>> },
}

impl<'a> StmtKind<'a> {
    pub fn branch(condition: Expr<'a>, then: Stmt<'a>, otherwise: Option<Stmt<'a>>) -> Self {
        StmtKind::If { condition, then: Box::new(then), otherwise: otherwise.map(Box::new) }
    }

    /// How deep the statements inside it go.
    pub fn inner_depth(&self) -> u32 {
        match self {
            StmtKind::Block(body) => body.iter().map(|stmt| stmt.depth).max().unwrap_or(0),
            StmtKind::If { then, otherwise, .. } => {
                then.depth.max(otherwise.as_ref().map_or(0, |stmt| stmt.depth))
            }
            StmtKind::For { body, .. } => body.depth,
            _ => 0,
        }
    }
}

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
    pub depth: u32,
}

impl<'a> Expr<'a> {
    pub fn without_parentheses(&self) -> &Expr<'a> {
        match &self.kind {
            ExprKind::Group(items) if items.len() == 1 => items[0].without_parentheses(),
            _ => self,
        }
    }

    /// The parts of `(a, b)`; anything else is its own only part.
    pub fn parts(&self) -> &[Expr<'a>] {
        match &self.without_parentheses().kind {
            ExprKind::Group(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

pub enum ExprKind<'a> {
    /// Its error has been reported.
    Invalid,
    Literal(Literal),
    Text(String),
    Name(Name<'a>),
    /// `@name`
    Static(Name<'a>),
    /// `%name`
    Forwarding(Name<'a>),
    /// Parentheses, around one expression or a tuple.
    Group(Vec<Expr<'a>>),
    List(Vec<Expr<'a>>),
    Unary(Unary, Box<Expr<'a>>),
    Cast(Scalar<'a>, Box<Expr<'a>>),
    Binary(Operator, Box<[Expr<'a>; 2]>),
    Conditional(Box<[Expr<'a>; 3]>),
    Index(Box<Expr<'a>>, Vec<Expr<'a>>),
    /// `base[high:low]`
    Slice(Box<[Expr<'a>; 3]>),
    Member(Box<Expr<'a>>, Name<'a>),
    Method(Box<Expr<'a>>, Name<'a>, Vec<Expr<'a>>),
    Call(Name<'a>, Vec<Expr<'a>>),
    /// `all(x in xs: body)`, as `x in xs` and the body.
    Comprehension(Name<'a>, Box<[Expr<'a>; 2]>),
}

impl ExprKind<'_> {
    /// How deep the expressions inside it go.
    pub fn inner_depth(&self) -> u32 {
        use ExprKind::*;
        let deepest = |items: &[Expr]| items.iter().map(|item| item.depth).max().unwrap_or(0);
        match self {
            Invalid | Literal(_) | Text(_) | Name(_) | Static(_) | Forwarding(_) => 0,
            Cast(Scalar::Bits(width), operand) => width.depth.max(operand.depth),
            Unary(_, operand) | Cast(_, operand) | Member(operand, _) => operand.depth,
            Group(items) | List(items) | Call(_, items) => deepest(items),
            Binary(_, items) | Comprehension(_, items) => deepest(&items[..]),
            Conditional(items) | Slice(items) => deepest(&items[..]),
            Index(base, items) | Method(base, _, items) => base.depth.max(deepest(items)),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Not,
    Complement,
    Negate,
    Plus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Concatenate,
    SaturatingAdd,
    SaturatingSubtract,
    Multiply,
    Divide,
    Remainder,
}
