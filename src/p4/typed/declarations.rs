//! Parsers, controls, actions, functions, tables and extern objects.
//!
//! A `path` is the control-plane name that p4c gives in P4Info, such as `MyIngress.ipv4_lpm`.

use super::{
    Annotation, BlockId, Expr, ExternId, Keyset, Loc, RoutineId, Stmt, TypeId, VariableId,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
    /// Action data, or an extern such as the packet.
    None,
}

/// A parameter or a local variable.
#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub variable: VariableId,
    pub direction: Direction,
    /// The name in P4Info, which `@name` may change.
    pub control_plane_name: String,
    /// The `in`, `out` or `inout` token.
    pub direction_loc: Option<Loc>,
}

/// A parameter list as written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ParameterList {
    /// From `(` to `)`.
    pub loc: Loc,
}

/// An instance of a package.
#[derive(Debug, Clone)]
pub struct Package {
    /// Absent for one that is constructed as an argument.
    pub name: Option<String>,
    pub type_name: String,
    /// In the order of the package's parameters. Optional ones that were left out are absent.
    pub arguments: Vec<PackageArgument>,
    /// The whole instantiation, through its `;`.
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub struct PackageArgument {
    pub parameter: String,
    pub value: PackageValue,
    /// The argument's expression: `MyIngress()`, or the name of an instance.
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub enum PackageValue {
    Block(BlockId),
    Package(Package),
    Constant(Expr),
}

/// One instance of a parser or control.
#[derive(Debug, Clone)]
pub struct Block {
    /// The declaration's name.
    pub name: String,
    /// The prefix of the control-plane names of what it declares.
    pub path: String,
    pub parameters: Vec<Parameter>,
    pub parameter_list: ParameterList,
    /// The parameter lists of the user's parser or control *types* that this instance is passed as.
    pub passed_as: Vec<ParameterList>,
    /// Local variables, as `Declare` statements that run at the start of every `apply`.
    pub locals: Vec<Stmt>,
    pub body: BlockBody,
    /// What constructed it, such as `Inner<bit<8>>` and `(4, other)`. Absent for `Inner.apply()`.
    pub constructor: Option<Constructor>,
    /// The whole declaration.
    pub loc: Loc,
}

#[derive(Debug, Clone, Copy)]
pub struct Constructor {
    pub ty: Loc,
    /// From `(` to `)`.
    pub arguments: Loc,
}

#[derive(Debug, Clone)]
pub enum BlockBody {
    /// `start` comes first.
    Parser(Vec<State>),
    Control(Stmt),
}

#[derive(Debug, Clone)]
pub struct State {
    pub name: String,
    pub body: Vec<Stmt>,
    pub transition: Transition,
    pub loc: Loc,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    State(usize),
    Accept,
    Reject,
}

#[derive(Debug, Clone)]
pub enum Transition {
    Direct(Next),
    Select { keys: Vec<Expr>, cases: Vec<SelectCase>, loc: Loc },
}

#[derive(Debug, Clone)]
pub struct SelectCase {
    /// One per key, except that a value set over several keys stands alone.
    pub keysets: Vec<Keyset>,
    pub next: Next,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub struct ValueSet {
    pub path: String,
    pub element: TypeId,
    pub size: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoutineKind {
    Action,
    Function,
    /// The body of an extern's abstract method.
    Method,
}

/// An action, or a function with its type arguments substituted.
#[derive(Debug, Clone)]
pub struct Routine {
    pub kind: RoutineKind,
    pub name: String,
    pub path: String,
    /// The block that declares it and whose variables it sees; none at top level.
    pub owner: Option<BlockId>,
    pub parameters: Vec<Parameter>,
    pub parameter_list: ParameterList,
    pub result: TypeId,
    pub body: Stmt,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub path: String,
    pub owner: BlockId,
    pub keys: Vec<TableKey>,
    /// Includes `NoAction` where it is the implicit default.
    pub actions: Vec<ActionRef>,
    pub default_action: ActionRef,
    pub default_is_const: bool,
    pub entries: Vec<TableEntry>,
    pub entries_are_const: bool,
    pub size: Option<u64>,
    /// The other properties, such as `implementation`, `counters` and `meters`.
    pub properties: Vec<(String, Expr)>,
    /// Those of its assertions, which run before each lookup.
    pub probes: Vec<Stmt>,
    pub loc: Loc,
}

#[derive(Debug, Clone)]
pub struct TableKey {
    /// The name in P4Info.
    pub name: String,
    pub value: Expr,
    pub match_kind: String,
}

/// An action as a table names it.
#[derive(Debug, Clone)]
pub struct ActionRef {
    pub action: RoutineId,
    /// For the action's first parameters: in `actions`, just those with a direction; elsewhere all.
    pub arguments: Vec<Expr>,
    /// Absent where the source says nothing, as for an implicit `NoAction`.
    pub site: Option<CallSite>,
    pub annotations: Vec<Annotation>,
}

/// How a call was written, for whoever must add an argument to it.
#[derive(Debug, Clone, Copy)]
pub struct CallSite {
    /// What is called, with its type arguments: `forward`, `inner.apply`.
    pub callee: Loc,
    /// From `(` to `)`. A table may name an action without them.
    pub arguments: Option<Loc>,
    /// Whether the arguments are given as `name = value`.
    pub named: bool,
}

#[derive(Debug, Clone)]
pub struct TableEntry {
    pub keysets: Vec<Keyset>,
    pub action: ActionRef,
    /// As p4c hands it to BMv2: the lowest number wins.
    pub priority: u32,
    pub loc: Loc,
}

/// An instance of an extern, such as a register.
#[derive(Debug, Clone)]
pub struct ExternObject {
    pub path: String,
    /// A [`super::Type::Extern`].
    pub ty: TypeId,
    /// The block that declares it; none at top level.
    pub owner: Option<BlockId>,
    /// The constructor's arguments, in the order of its parameters.
    pub arguments: Vec<Expr>,
    pub methods: Vec<RoutineId>,
    pub loc: Loc,
}

impl Table {
    /// Its action profile or selector.
    pub fn implementation(&self) -> Option<ExternId> {
        self.extern_property("implementation").or(self.extern_property("pna_implementation"))
    }

    /// The extern object that the property `name` refers to.
    pub fn extern_property(&self, name: &str) -> Option<ExternId> {
        self.properties.iter().find_map(|(key, value)| match value.kind {
            super::ExprKind::Extern(id) if key == name => Some(id),
            _ => None,
        })
    }
}
