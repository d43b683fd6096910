//! Which bits of a report mean what.
//!
//! After an Ethernet header come the version (8 bits), the build (32), the switch's id (16), the
//! ingress and egress ports (16 each) and whether the packet was dropped (8). Each statement follows
//! as one bit that says whether it fired and then its values. The frame starts at the next whole byte.
//! A value that is the same as another statement's may take no bits, and be read from that one's.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Number;

pub const ETHER_TYPE: u16 = 0x88B6;
pub const VERSION: u8 = 1;
/// Everything before the first statement.
pub const FIXED_BYTES: usize = 26;
/// How much of the offending frame a report keeps, so that it fits any collector's MTU.
pub const FRAME_BYTES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Tells one compiled set of programs from another.
    pub build: u32,
    /// A statement's position is also its index in the switch's counter.
    pub statements: Vec<Statement>,
    /// For each code book, the value that each code stands for.
    pub codes: BTreeMap<String, Vec<Number>>,
    /// Each switch's name by its id, if some value holds ids.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub switches: BTreeMap<u16, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub kind: Kind,
    /// Absent for a fault of the telemetry itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueLayout>,
    /// The labels of the values that are switches' ids, or lists of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switch_values: Vec<String>,
    /// Set on an `unknown` that drops the packet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_strict: bool,
    /// Set on an `overflow` that does not, since its property has no `reject`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_lenient: bool,
}

impl Statement {
    /// Its place, kind and message, as counts are listed.
    pub fn label(&self) -> String {
        let place = self.place.as_ref().map(ToString::to_string).or(self.property.clone());
        let parts = [place.as_deref(), Some(self.kind.name()), self.message.as_deref()];
        crate::source::printable(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
    }

    /// Whether it drops the packet, where its property is enforced.
    pub fn drops(&self) -> bool {
        self.kind.drops() && !self.is_lenient || self.is_strict
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Reject,
    Report,
    Overflow,
    Forged,
    Malformed,
    Untracked,
    Unconfigured,
    Foreign,
    Exempt,
    Unknown,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Reject => "reject",
            Kind::Report => "report",
            Kind::Overflow => "overflow",
            Kind::Forged => "forged",
            Kind::Malformed => "malformed",
            Kind::Untracked => "untracked",
            Kind::Unconfigured => "unconfigured",
            Kind::Foreign => "foreign",
            Kind::Exempt => "exempt",
            Kind::Unknown => "unknown",
        }
    }

    /// Whether a statement of this kind drops the packet, unless it is lenient.
    pub fn drops(self) -> bool {
        matches!(self, Kind::Reject | Kind::Overflow | Kind::Forged | Kind::Malformed)
    }
}

/// A line of a property's source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub text: String,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ValueLayout {
    pub label: String,
    /// The width in the property; 0 for a `bool`.
    pub width: u32,
    /// One for a scalar. For a list, its length and then each item. None with `same_as`.
    pub fields: Vec<FieldLayout>,
    pub is_list: bool,
    /// The value whose fields hold this one too, whichever statement fires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<ValueId>,
}

/// By position among the statements, and then among that one's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueId {
    pub statement: usize,
    pub value: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldLayout {
    pub bits: u32,
    /// The code book, if the field holds a code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub codes: Option<String>,
}

fn bits_of(values: &[ValueLayout]) -> usize {
    values.iter().flat_map(|value| &value.fields).map(|field| field.bits as usize).sum()
}

impl Layout {
    /// The bit that says whether the statement at `index` fired, from the start of the report.
    pub fn flag_offset(&self, index: usize) -> usize {
        let earlier = self.statements[..index].iter().map(|it| 1 + bits_of(&it.values));
        8 * FIXED_BYTES + earlier.sum::<usize>()
    }

    /// The first bit of a value that has fields of its own, and those. Absent for any other.
    pub fn locate(&self, id: ValueId) -> Option<(usize, &[FieldLayout])> {
        let values = &self.statements.get(id.statement)?.values;
        let fields = Some(&values.get(id.value)?.fields[..]).filter(|it| !it.is_empty())?;
        Some((self.flag_offset(id.statement) + 1 + bits_of(&values[..id.value]), fields))
    }

    /// The offset and layout of each field that the statement at `index` fills when it fires.
    pub fn filled_by(&self, index: usize) -> Vec<(usize, &FieldLayout)> {
        (0..self.statements[index].values.len()).flat_map(|at| self.fields_of(index, at)).collect()
    }

    /// The same, for one of its values.
    pub fn fields_of(&self, statement: usize, value: usize) -> Vec<(usize, &FieldLayout)> {
        let home = self.statements[statement].values[value].same_as;
        let (mut next, fields) =
            self.locate(home.unwrap_or(ValueId { statement, value })).unwrap_or_default();
        let placed = fields.iter().map(|field| {
            next += field.bits as usize;
            (next - field.bits as usize, field)
        });
        placed.collect()
    }

    /// The bits of all statements, without padding.
    pub fn statement_bits(&self) -> usize {
        self.flag_offset(self.statements.len()) - 8 * FIXED_BYTES
    }

    /// Everything before the offending frame.
    pub fn header_bytes(&self) -> usize {
        FIXED_BYTES + self.statement_bits().div_ceil(8)
    }
}
