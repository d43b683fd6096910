//! Types of run-time values. They are interned, and `typedef`s are resolved away.

use num_bigint::BigInt;

use super::{Loc, TypeId};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    /// `int`, of any precision. Only constants have it.
    Integer,
    String,
    Bits {
        width: u32,
        signed: bool,
    },
    Varbit {
        max_width: u32,
    },
    Error,
    MatchKind,
    /// With no `underlying` type, a member's value is its position.
    Enum {
        name: String,
        underlying: Option<TypeId>,
        members: Vec<(String, BigInt)>,
    },
    /// Declared with `type`; values are those of `underlying`.
    Named {
        name: String,
        underlying: TypeId,
    },
    Record(Record),
    Stack {
        element: TypeId,
        size: u32,
    },
    Tuple(Vec<TypeId>),
    /// `packet_in`, `packet_out`, or another extern.
    Extern {
        name: String,
        arguments: Vec<TypeId>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RecordKind {
    Struct,
    Header,
    Union,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Record {
    pub kind: RecordKind,
    pub name: String,
    /// The arguments of a generic record.
    pub arguments: Vec<TypeId>,
    pub fields: Vec<Field>,
    pub annotations: Vec<Annotation>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    /// The evaluated arguments of `@field_list`.
    pub field_lists: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Annotation {
    pub name: String,
    /// The tokens between the brackets, as written.
    pub body: Vec<String>,
    pub loc: Loc,
}
