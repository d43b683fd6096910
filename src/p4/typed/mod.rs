//! The typed form of a P4 program, shared by the linker, the simulator and the verifier.
//!
//! It is *elaborated*: every instantiation of a parser or control is a [`Block`] of its own, with
//! type arguments and constructor arguments substituted and its own variables, actions, tables and
//! extern objects. P4 has no recursion, so each variable can be given one fixed place in memory.
//! Names are resolved to ids, constants are folded, and implicit casts are explicit.
//!
//! It keeps the *shape of the source*: nothing is inlined, and every node has a [`Loc`]. Two
//! instances of one declaration share their `Loc`s.

mod assertion;
mod body;
mod calls;
mod declarations;
mod forms;
mod queries;
mod reach;
mod types;
mod visit;

pub use assertion::*;
pub use body::*;
pub use calls::*;
pub use declarations::*;
pub(super) use queries::{type_name, underlying};
pub use reach::Reached;
pub use types::*;
pub use visit::Node;

use crate::source::Span;

/// Tokens `first..=last` of the preprocessed program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc {
    pub first: u32,
    pub last: u32,
}

#[derive(Debug, Clone)]
pub struct Program {
    pub types: Vec<Type>,
    /// These lists also hold declarations that `main` never reaches; see [`Program::reached`].
    pub variables: Vec<Variable>,
    pub blocks: Vec<Block>,
    pub routines: Vec<Routine>,
    pub tables: Vec<Table>,
    pub externs: Vec<ExternObject>,
    pub value_sets: Vec<ValueSet>,
    pub assertions: Vec<Assertion>,
    /// Members of `error`, in the order of their declaration.
    pub errors: Vec<String>,
    /// The top-level numbers and `bool`s that the user's files name, by `const` or `#define`.
    pub constants: Vec<NamedConstant>,
    pub main: Package,
    /// Every top-level declaration in the user's own files, in order, annotations included.
    pub top_level: Vec<Loc>,
    /// Where each token was written; for a token that a macro produced, the macro's use.
    pub token_spans: Vec<Span>,
}

#[derive(Debug, Clone)]
pub struct NamedConstant {
    pub name: String,
    pub value: num_bigint::BigInt,
    /// Its type, and the end of its declaration. Absent for a macro.
    pub declared: Option<(TypeId, Loc)>,
}

impl Program {
    /// The place in the user's files to show for `loc`.
    pub fn span(&self, loc: Loc) -> Span {
        self.token_spans[loc.first as usize].to(self.token_spans[loc.last as usize])
    }
}

macro_rules! ids {
    ($($id:ident => $field:ident: $item:ty),* $(,)?) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl std::ops::Index<$id> for Program {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }
    )*};
}

ids! {
    TypeId => types: Type,
    VariableId => variables: Variable,
    BlockId => blocks: Block,
    RoutineId => routines: Routine,
    TableId => tables: Table,
    ExternId => externs: ExternObject,
    ValueSetId => value_sets: ValueSet,
}
