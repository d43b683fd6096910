//! The fields that a property may read, and how their values are written.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::prefixes::Prefix;
use crate::bits::{Ranges, mask};
use crate::monitor::Scalar;
use crate::p4::typed::{Program, RecordKind, Type, TypeId};
use crate::verify::logic::{Bit, Logic, Word};

/// The later headers of a stack are seldom looked up, and each costs time.
const MAX_STACK_ITEMS: u32 = 2;
/// A larger set goes in the values file.
const MAX_WRITTEN_RANGES: usize = 4;

pub const IS_VALID: &str = ".isValid()";

#[derive(Clone)]
pub struct Field {
    /// As written after `%`.
    pub path: String,
    pub ty: Scalar,
    /// As the packet's first switch parses it.
    pub entering: Word,
    /// Whether a table matches it.
    pub is_matched: bool,
}

/// The path of each header's `isValid()` and of its fields, under a struct of headers.
pub fn paths(program: &Program, path: &str, ty: TypeId) -> Vec<String> {
    match &program[program.underlying(ty)] {
        Type::Record(record) => {
            let own = (record.kind == RecordKind::Header).then(|| format!("{path}{IS_VALID}"));
            let inner = record
                .fields
                .iter()
                .map(|it| paths(program, &format!("{path}.{}", it.name), it.ty));
            own.into_iter().chain(inner.flatten()).collect()
        }
        Type::Stack { element, size } => (0..MAX_STACK_ITEMS.min(*size))
            .flat_map(|at| paths(program, &format!("{path}[{at}]"), *element))
            .collect(),
        _ => vec![path.to_owned()],
    }
}

/// The path and the size of each header stack.
pub fn stacks(program: &Program, path: &str, ty: TypeId) -> Vec<(String, u32)> {
    match &program[program.underlying(ty)] {
        Type::Record(record) => (record.fields.iter())
            .flat_map(|it| stacks(program, &format!("{path}.{}", it.name), it.ty))
            .collect(),
        Type::Stack { size, .. } => vec![(path.to_owned(), *size)],
        _ => Vec::new(),
    }
}

impl Field {
    pub fn width(&self) -> u32 {
        self.ty.width()
    }

    pub fn is_validity(&self) -> bool {
        self.path.ends_with(IS_VALID)
    }

    /// `hdr.ipv4`, for its fields and its `isValid()`.
    pub fn header(&self) -> &str {
        self.path.rsplit_once('.').map_or("", |it| it.0)
    }

    /// `ipv4_dst`, for the names of variables.
    pub fn word(&self) -> String {
        let words = self.path.split(|it: char| !it.is_ascii_alphanumeric());
        Vec::from_iter(words.filter(|it| !matches!(*it, "" | "hdr"))).join("_")
    }

    /// As a property reads it.
    pub fn read(&self) -> String {
        if self.path.contains('.') { format!("%{}", self.path) } else { self.path.clone() }
    }

    pub fn is_address(&self) -> bool {
        let last = self.path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_named_so =
            ["addr", "src", "dst", "source", "dest"].iter().any(|it| last.contains(it));
        is_named_so && matches!(self.width(), 32 | 48 | 128)
    }

    pub fn show(&self, value: u128) -> String {
        match self.width() {
            _ if self.ty == Scalar::Bool => (value == 1).to_string(),
            16 if self.path.to_lowercase().ends_with("type") => format!("{value:#06x}"),
            _ if !self.is_address() => value.to_string(),
            32 => Ipv4Addr::from_bits(value as u32).to_string(),
            128 => Ipv6Addr::from_bits(value).to_string(),
            _ => Vec::from_iter(value.to_be_bytes()[10..].iter().map(|it| format!("{it:02x}")))
                .join(":"),
        }
    }

    pub fn show_prefix(&self, prefix: Prefix) -> String {
        match prefix.length == self.width() {
            true => self.show(prefix.value),
            false => format!("{}/{}", self.show(prefix.value), prefix.length),
        }
    }

    /// A condition that it has one of these values, if that is short.
    pub fn condition(&self, values: &Ranges) -> Option<String> {
        let (read, top) = (self.read(), mask(self.width()));
        let term = |&(low, high): &(u128, u128)| match (self.show(low), self.show(high)) {
            (only, _) if low == high => format!("{read} == {only}"),
            (_, last) if low == 0 => format!("{read} <= {last}"),
            (first, _) if high == top => format!("{read} >= {first}"),
            (first, last) => format!("({read} >= {first} && {read} <= {last})"),
        };
        Some(match (values.ranges(), values.complement(self.width()).ranges()) {
            ([], _) => "false".to_owned(),
            (_, []) => "true".to_owned(),
            ([(1, 1)], _) if self.ty == Scalar::Bool => read,
            _ if self.ty == Scalar::Bool => format!("!{read}"),
            (_, &[(low, high)]) if low == high => format!("{read} != {}", self.show(low)),
            (ranges, _) if ranges.len() > MAX_WRITTEN_RANGES => return None,
            (ranges, _) => Vec::from_iter(ranges.iter().map(term)).join(" || "),
        })
    }

    /// The packets that enter with one of these values.
    pub fn within(&self, logic: &Logic, values: &Ranges) -> Bit {
        within(logic, &self.entering, values)
    }
}

pub fn within(logic: &Logic, word: &[Bit], values: &Ranges) -> Bit {
    logic.any(values.ranges().iter().map(|&(low, high)| match high.checked_add(1) {
        _ if low == high => logic.is(word, low),
        Some(end) => logic.and(!logic.is_below(word, low), logic.is_below(word, end)),
        None => !logic.is_below(word, low),
    }))
}
