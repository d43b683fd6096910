//! Statements and expressions.

use num_bigint::BigInt;

use super::{
    Annotation, BlockId, CallSite, Direction, ExternId, Loc, RoutineId, TableId, TypeId,
    ValueSetId, VariableId,
};

#[derive(Debug, Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    /// Through the closing `;` or `}`.
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub enum StmtKind {
    /// Also stands for an empty statement or a local constant, with no statements inside.
    Block {
        body: Vec<Stmt>,
        annotations: Vec<Annotation>,
    },
    Declare {
        variable: VariableId,
        value: Option<Expr>,
    },
    /// `op` is set for `+=` and its like, which evaluate `target` once.
    Assign {
        target: Expr,
        op: Option<BinaryOp>,
        value: Expr,
    },
    /// A call whose result is unused.
    Call(Expr),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    /// On a [`TableResult::ActionRun`], the labels are [`ExprKind::Action`]s.
    Switch {
        value: Expr,
        cases: Vec<SwitchCase>,
    },
    For {
        start: Vec<Stmt>,
        condition: Expr,
        step: Vec<Stmt>,
        body: Box<Stmt>,
    },
    ForIn {
        variable: VariableId,
        items: Iteration,
        body: Box<Stmt>,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Exit,
}

#[derive(Debug, Clone)]
pub enum Iteration {
    /// Both ends are included.
    Range(Expr, Expr),
    /// A stack or a list.
    Items(Expr),
}

/// Labels that fall through to one body.
#[derive(Debug, Clone)]
pub struct SwitchCase {
    pub labels: Vec<Expr>,
    pub is_default: bool,
    pub body: Stmt,
}

#[derive(Debug, Clone)]
pub enum Keyset {
    Any,
    Value(Expr),
    Mask { value: Expr, mask: Expr },
    Range { low: Expr, high: Expr },
    ValueSet(ValueSetId),
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    /// A number in its type's range, a `bool` as 0 or 1, an enum's value, or an error's position.
    Constant(BigInt),
    String(String),
    Variable(VariableId),
    Extern(ExternId),
    /// A label of a `switch` on `action_run`.
    Action(RoutineId),
    /// `_` as an `out` argument.
    Discard,
    /// A field of a record, or an item of a tuple, by position.
    Field(Box<Expr>, usize),
    Index {
        stack: Box<Expr>,
        index: Box<Expr>,
    },
    Stack(Box<Expr>, StackMember),
    Slice {
        value: Box<Expr>,
        high: u32,
        low: u32,
    },
    Unary(UnaryOp, Box<Expr>),
    /// Both sides have one type, except in shifts and `++`.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// Between scalar types.
    Cast(Box<Expr>),
    /// A struct, a valid header, a tuple or a stack, with every part, in the type's order.
    Aggregate(Vec<Expr>),
    /// The type's default value: zero, with every header invalid. `{#}` is one.
    Default,
    Call(Box<Call>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackMember {
    Next,
    Last,
    LastIndex,
    NextIndex,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Complement,
    Negate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    SaturatingAdd,
    SaturatingSubtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Concatenate,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub callee: Callee,
    /// In the order of the callee's parameters, with defaults filled in.
    pub arguments: Vec<Argument>,
    pub site: CallSite,
}

#[derive(Debug, Clone)]
pub struct Argument {
    pub value: Expr,
    pub direction: Direction,
}

#[derive(Debug, Clone)]
pub enum Callee {
    Routine(RoutineId),
    /// `apply` of a parser or control.
    Block(BlockId),
    /// `apply` of a table, with the member of its result that is read.
    Table(TableId, TableResult),
    /// An extern function, such as `mark_to_drop` or `verify`.
    Function(String),
    /// A method of an extern: `receiver` is an [`ExprKind::Extern`] or a parameter such as the packet.
    Method {
        receiver: Expr,
        name: String,
    },
    Builtin {
        receiver: Expr,
        method: BuiltinMethod,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableResult {
    Unused,
    Hit,
    Miss,
    ActionRun,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuiltinMethod {
    IsValid,
    SetValid,
    SetInvalid,
    PushFront(u32),
    PopFront(u32),
}
