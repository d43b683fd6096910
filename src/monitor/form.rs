//! A property with its names resolved, its types checked and its sugar removed.
//!
//! Every scalar is an unsigned number of 1 to 128 bits; a `bool` is one bit. Widening is explicit.

use serde::{Deserialize, Serialize};

use crate::source::Span;

/// The widest scalar.
pub const MAX_WIDTH: u32 = 128;

#[derive(Debug, Clone)]
pub struct Monitor {
    pub name: String,
    pub variables: Vec<Variable>,
    pub statics: Vec<Static>,
    pub sensors: Vec<Sensor>,
    pub fields: Vec<Field>,
    /// Every `reject` and `report`, in source order.
    pub alerts: Vec<Alert>,
    /// Evaluated on the first switch, before `init`. If false, nothing of the property runs.
    pub when: Option<Expr>,
    /// Runs at the start of ingress on every switch. It opens with the checker variables' initial
    /// values, under `if (first_hop)`.
    pub init: Vec<Stmt>,
    /// Runs at the end of egress on every switch: the `sensor` block, then `checker`.
    pub checker: Vec<Stmt>,
    /// Where the property first reads `to_be_dropped`.
    pub reads_dropped: Option<Span>,
    /// The start of the file, for what concerns the property as a whole.
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    Bits(u32),
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Bits(width) => width,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Capacity {
    Fixed(u32),
    /// `T[]`: `max_hops` items.
    PerHop,
}

impl Capacity {
    pub fn items(self, max_hops: u32) -> u32 {
        match self {
            Capacity::Fixed(items) => items,
            Capacity::PerHop => max_hops,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Scalar(Scalar),
    List(Scalar, Capacity),
}

impl Type {
    /// The type itself, or that of a list's items.
    pub fn scalar(self) -> Scalar {
        match self {
            Type::Scalar(scalar) | Type::List(scalar, _) => scalar,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StaticId(pub usize);
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SensorId(pub usize);
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(pub usize);
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AlertId(pub usize);

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// A checker variable travels with the packet. Any other is a local, assigned before it is read.
    pub travels: bool,
    pub span: Span,
}

/// A value that the control plane sets on each switch.
#[derive(Debug, Clone)]
pub struct Static {
    pub name: String,
    pub ty: StaticType,
    /// False where the property only uses it, with `@`.
    pub is_declared: bool,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StaticType {
    /// Empty unless it is a set or a dict.
    pub keys: Vec<Scalar>,
    /// The positions of the keys that are prefixes. A lookup finds the longest match.
    pub prefixes: Vec<usize>,
    /// `bool` for a set.
    pub value: Type,
    pub is_set: bool,
}

/// A register on each switch, which starts as zero.
#[derive(Debug, Clone)]
pub struct Sensor {
    pub name: String,
    pub ty: Scalar,
    /// One for a plain sensor. An index is taken modulo this.
    pub cells: u32,
    pub span: Span,
}

/// A value of the forwarding program.
#[derive(Debug, Clone)]
pub struct Field {
    /// As written after `%`, without spaces: `hdr.ipv4.ttl`, `hdr.vlan[0].isValid()`.
    pub path: String,
    pub ty: Scalar,
    pub span: Span,
}

/// A `reject` or `report` statement.
#[derive(Debug, Clone)]
pub struct Alert {
    pub rejects: bool,
    pub message: Option<String>,
    /// What its report shows. Without listed values, these are the variables, statics, fields and
    /// built-ins that the enclosing conditions read.
    pub values: Vec<AlertValue>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct AlertValue {
    /// The expression's source text.
    pub label: String,
    /// Evaluated where the statement stands; a scalar or a list.
    pub value: Expr,
    /// Whether the statement lists it. One that it does not is shown only if that costs no telemetry.
    pub listed: bool,
}

#[derive(Debug, Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum StmtKind {
    /// The value has the variable's scalar type. A list longer than the variable's capacity overflows.
    Assign(VariableId, Expr),
    /// `xs[i] = e`. An index past the end changes nothing.
    AssignItem {
        list: VariableId,
        index: Expr,
        value: Expr,
    },
    /// Adding to a full list overflows, which ends the run as `reject` does.
    Add {
        list: VariableId,
        end: End,
        value: Expr,
    },
    WriteSensor {
        sensor: SensorId,
        index: Option<Expr>,
        value: Expr,
    },
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    /// Runs from index 0 over the lists as they were on entry, until the shortest ends.
    For {
        lists: Vec<(VariableId, Expr)>,
        body: Vec<Stmt>,
    },
    /// If it fires more than once on a switch, the first values are kept.
    Alert(AlertId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum End {
    /// `push`
    Front,
    /// `append`
    Back,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

/// No expression has an effect.
#[derive(Debug, Clone)]
pub enum ExprKind {
    Constant(u128),
    Variable(VariableId),
    Builtin(Builtin),
    Field(FieldId),
    /// A static with its keys, which have the declared types. A miss is zero, false or empty.
    Static(StaticId, Vec<Expr>),
    Sensor(SensorId, Option<Box<Expr>>),
    /// Bitwise, which on a `bool` is `!`.
    Not(Box<Expr>),
    /// Both sides have one type, except in shifts and `++`.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Zero-extends or cuts a scalar to this expression's width.
    Cast(Box<Expr>),
    /// CRC-32 of the arguments, each as the fewest whole big-endian bytes of its type. One may be a
    /// list, which stands for its items.
    Hash(Vec<Expr>),
    List(Vec<Expr>),
    /// `bit<32>`.
    Length(Box<Expr>),
    /// Zero past the end.
    Item {
        list: Box<Expr>,
        index: Box<Expr>,
    },
    /// Combines `body` over the items, each bound to `item`. Membership is an `Any`; `all` is a negated
    /// one; `count` is a `Sum`. The result has the body's type, and is zero for an empty list.
    Reduce {
        op: Reduction,
        item: VariableId,
        list: Box<Expr>,
        body: Box<Expr>,
    },
    /// Whether no two items are equal.
    Distinct(Box<Expr>),
    /// Equal lengths and equal items. The item widths may differ.
    ListsEqual(Box<Expr>, Box<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reduction {
    Any,
    Sum,
    Min,
    Max,
}

/// Arithmetic wraps. `And`, `Or` and `Xor` are bitwise, and so also serve `bool`s. The other
/// comparisons are `Equal` and `Less`, negated or swapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    SaturatingAdd,
    SaturatingSubtract,
    Multiply,
    /// By zero gives zero.
    Divide,
    /// By zero gives zero.
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Concatenate,
    Min,
    Max,
    Equal,
    Less,
}

impl BinaryOp {
    /// The result for operands of `widths` bits.
    pub fn apply(self, left: u128, right: u128, widths: (u32, u32)) -> u128 {
        let all = crate::bits::mask(widths.0);
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        match self {
            BinaryOp::Add => left.wrapping_add(right) & all,
            BinaryOp::Subtract => left.wrapping_sub(right) & all,
            BinaryOp::SaturatingAdd => left.saturating_add(right).min(all),
            BinaryOp::SaturatingSubtract => left.saturating_sub(right),
            BinaryOp::Multiply => left.wrapping_mul(right) & all,
            BinaryOp::Divide => left.checked_div(right).unwrap_or(0),
            BinaryOp::Remainder => left.checked_rem(right).unwrap_or(0),
            BinaryOp::ShiftLeft => left.checked_shl(shift).unwrap_or(0) & all,
            BinaryOp::ShiftRight => left.checked_shr(shift).unwrap_or(0),
            BinaryOp::And => left & right,
            BinaryOp::Or => left | right,
            BinaryOp::Xor => left ^ right,
            BinaryOp::Concatenate => left.checked_shl(widths.1).unwrap_or(0) | right,
            BinaryOp::Min => left.min(right),
            BinaryOp::Max => left.max(right),
            BinaryOp::Equal => u128::from(left == right),
            BinaryOp::Less => u128::from(left < right),
        }
    }
}

/// The value of [`ExprKind::Hash`] for arguments given with their widths.
pub fn hash(arguments: impl IntoIterator<Item = (u128, u32)>) -> u128 {
    const CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    let mut digest = CRC32.digest();
    for (value, width) in arguments {
        digest.update(&value.to_be_bytes()[16 - width.div_ceil(8) as usize..]);
    }
    digest.finalize().into()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Builtin {
    SwitchId,
    PathLength,
    Path,
    FirstHop,
    LastHop,
    IngressPort,
    EgressPort,
    PacketLength,
    QueueLength,
    HopLatency,
    ToBeDropped,
}

impl Builtin {
    pub fn name(self) -> &'static str {
        match self {
            Builtin::SwitchId => "switch_id",
            Builtin::PathLength => "path_length",
            Builtin::Path => "path",
            Builtin::FirstHop => "first_hop",
            Builtin::LastHop => "last_hop",
            Builtin::IngressPort => "ingress_port",
            Builtin::EgressPort => "egress_port",
            Builtin::PacketLength => "packet_length",
            Builtin::QueueLength => "queue_length",
            Builtin::HopLatency => "hop_latency",
            Builtin::ToBeDropped => "to_be_dropped",
        }
    }

    pub fn ty(self) -> Type {
        use Builtin::*;
        Type::Scalar(match self {
            Path => return Type::List(Scalar::Bits(16), Capacity::PerHop),
            SwitchId => Scalar::Bits(16),
            PathLength => Scalar::Bits(8),
            FirstHop | LastHop | ToBeDropped => Scalar::Bool,
            IngressPort | EgressPort => Scalar::Bits(9),
            PacketLength | QueueLength | HopLatency => Scalar::Bits(32),
        })
    }
}
