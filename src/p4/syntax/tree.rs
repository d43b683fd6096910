//! A program as written.

use std::ops::Range;

use num_bigint::BigInt;

use crate::p4::typed::{BinaryOp, Direction, Formula, Loc, RecordKind, UnaryOp};

/// An identifier, as the position of its token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(pub u32);

impl Name {
    pub fn loc(self) -> Loc {
        Loc { first: self.0, last: self.0 }
    }
}

/// A use of a name.
#[derive(Debug, Clone, Copy)]
pub struct Path {
    pub name: Name,
    /// Whether a leading `.` skips the local scopes.
    pub is_global: bool,
}

pub struct Annotation {
    pub name: Name,
    /// The tokens between the brackets.
    pub body: Range<u32>,
    /// The body, for the few annotations whose values matter.
    pub arguments: Vec<Expr>,
    /// Until it becomes a statement.
    pub assertion: Option<Box<Assertion>>,
    pub loc: Loc,
}

/// See [`crate::p4::typed::Assertion`].
pub struct Assertion {
    pub formula: Formula,
    pub tests: Vec<Test>,
    pub kept: Vec<Expr>,
    pub headers: Vec<Expr>,
    pub message: Option<String>,
    pub body: Loc,
    pub loc: Loc,
}

pub enum Test {
    Compare(BinaryOp, [Expr; 2], Loc),
    Valid(Expr, Loc),
    /// A `bool` or one bit.
    Holds(Expr),
}

pub struct Type {
    pub kind: TypeKind,
    pub loc: Loc,
}

pub enum TypeKind {
    Void,
    Bool,
    Integer,
    String,
    Error,
    MatchKind,
    /// `_`
    Inferred,
    Bits {
        width: Option<Box<Expr>>,
        signed: bool,
    },
    Varbit(Box<Expr>),
    Named(Path, Vec<Type>),
    Stack(Box<Type>, Box<Expr>),
    Tuple(Vec<Type>),
    List(Vec<Type>),
}

pub struct Expr {
    pub kind: ExprKind,
    pub loc: Loc,
    /// The longest way down to a leaf.
    pub height: usize,
}

pub enum ExprKind {
    /// With the width and signedness of a prefix such as `8w`.
    Number(BigInt, Option<(u32, bool)>),
    Bool(bool),
    String(String),
    Path(Path),
    Type(Box<Type>),
    /// `_`
    Discard,
    /// `...` or `{#}`
    Default,
    Member(Box<Expr>, Name),
    Index(Box<[Expr; 2]>),
    /// `value[high:low]`
    Slice(Box<[Expr; 3]>),
    /// `value[low+:width]`
    SliceFrom(Box<[Expr; 3]>),
    /// No operator stands for `+`.
    Unary(Option<UnaryOp>, Box<Expr>),
    Binary(BinaryOp, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Cast(Box<Type>, Box<Expr>),
    /// `{1, 2}` or `{a = 1, b = 2}`
    Braces(Vec<Argument>),
    Call(Box<Call>),
}

pub struct Call {
    pub callee: Expr,
    pub type_arguments: Vec<Type>,
    pub arguments: Arguments,
}

pub struct Arguments {
    pub list: Vec<Argument>,
    /// From `(` to `)`.
    pub loc: Loc,
}

pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub loc: Loc,
}

pub enum StmtKind {
    Block(Vec<Annotation>, Vec<Stmt>),
    Assert(Box<Assertion>),
    Declaration(Box<Declaration>),
    Assign(Expr, Option<BinaryOp>, Expr),
    Call(Expr),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Switch(Expr, Vec<SwitchCase>),
    For { start: Vec<Stmt>, condition: Expr, step: Vec<Stmt>, body: Box<Stmt> },
    ForIn { ty: Box<Type>, name: Name, items: Expr, last: Option<Expr>, body: Box<Stmt> },
    Break,
    Continue,
    Return(Option<Expr>),
    Exit,
}

pub struct SwitchCase {
    /// None for `default`.
    pub label: Option<Expr>,
    pub body: Option<Stmt>,
    pub loc: Loc,
}

pub struct Declaration {
    pub annotations: Vec<Annotation>,
    pub kind: DeclarationKind,
    pub loc: Loc,
}

pub enum DeclarationKind {
    Constant(Type, Name, Expr),
    Variable(Type, Name, Option<Expr>),
    Instance(Instance),
    /// `inner` is the declaration in `typedef struct s { .. } t;`. `type` makes a distinct type.
    Alias {
        ty: Type,
        name: Name,
        is_distinct: bool,
        inner: Option<Box<Declaration>>,
    },
    Record(Record),
    Enum {
        name: Name,
        underlying: Option<Type>,
        members: Vec<(Name, Option<Expr>)>,
    },
    Errors(Vec<Name>),
    MatchKinds(Vec<Name>),
    Extern(Extern),
    ExternFunction(Signature),
    /// A function or, with no result type, an action.
    Routine(Routine),
    Block(Block),
    Table(Table),
    ValueSet {
        element: Type,
        size: Expr,
        name: Name,
    },
}

pub struct Instance {
    pub ty: Type,
    pub arguments: Arguments,
    pub name: Name,
    /// The bodies of abstract methods, and what they use.
    pub members: Vec<Declaration>,
}

pub struct Record {
    pub kind: RecordKind,
    pub name: Name,
    pub type_parameters: Vec<Name>,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub annotations: Vec<Annotation>,
    pub ty: Type,
    pub name: Name,
}

pub struct Extern {
    pub name: Name,
    pub type_parameters: Vec<Name>,
    /// Constructors are those with no result type.
    pub methods: Vec<Signature>,
}

pub struct Signature {
    pub result: Option<Type>,
    pub name: Name,
    pub type_parameters: Vec<Name>,
    pub parameters: Vec<Parameter>,
    /// From `(` to `)`.
    pub list: Loc,
}

pub struct Parameter {
    pub annotations: Vec<Annotation>,
    pub direction: Direction,
    pub direction_loc: Option<Loc>,
    pub ty: Type,
    pub name: Name,
    pub default: Option<Expr>,
}

pub struct Routine {
    pub signature: Signature,
    pub body: Stmt,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Parser,
    Control,
    Package,
}

/// A parser or control or, with no body, the type of one or a package.
pub struct Block {
    pub kind: BlockKind,
    pub signature: Signature,
    pub constructor_parameters: Vec<Parameter>,
    pub locals: Vec<Declaration>,
    pub body: Option<Body>,
    pub loc: Loc,
}

pub enum Body {
    States(Vec<State>),
    Apply(Stmt),
}

pub struct State {
    pub name: Name,
    pub body: Vec<Stmt>,
    pub transition: Option<Transition>,
    pub loc: Loc,
}

pub enum Transition {
    Direct(Name),
    Select { keys: Vec<Expr>, cases: Vec<SelectCase>, loc: Loc },
}

pub struct SelectCase {
    pub keysets: Keysets,
    pub next: Name,
    pub loc: Loc,
}

pub struct Keysets {
    pub list: Vec<Keyset>,
    pub loc: Loc,
}

pub enum Keyset {
    Any,
    Value(Expr),
    Mask(Expr, Expr),
    Range(Expr, Expr),
}

pub struct Table {
    pub name: Name,
    pub properties: Vec<Property>,
    pub probes: Vec<Stmt>,
}

pub struct Property {
    pub annotations: Vec<Annotation>,
    pub is_const: bool,
    pub name: Name,
    pub value: PropertyValue,
}

pub enum PropertyValue {
    Keys(Vec<Key>),
    Actions(Vec<ActionRef>),
    Entries(Vec<Entry>),
    Other(Expr),
}

pub struct Key {
    pub value: Expr,
    pub match_kind: Name,
    pub annotations: Vec<Annotation>,
}

pub struct ActionRef {
    /// The action's name, or a call of it.
    pub call: Expr,
    pub annotations: Vec<Annotation>,
}

pub struct Entry {
    pub priority: Option<Expr>,
    pub keysets: Keysets,
    pub action: ActionRef,
    pub loc: Loc,
}
