//! The values of static variables on each switch.

use std::collections::BTreeMap;
use std::sync::Arc;

/// What a property expects of a static.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    pub name: String,
    /// The width of each key; empty unless it is a set or a dict.
    pub key_widths: Vec<u32>,
    pub is_set: bool,
    /// The width of the value, or of each item. A `bool` has one bit.
    pub width: u32,
    /// Set if the value is a list.
    pub capacity: Option<u32>,
    /// Where a property declares or first uses it.
    pub span: crate::source::Span,
}

/// Keys to values. A scalar or a list has the one key `[]`, a scalar value is one item, and each
/// member of a set has the value `[1]`. A missing key means zero, false or empty.
pub type Contents = BTreeMap<Vec<u128>, Vec<u128>>;

/// One static's contents across the network.
#[derive(Debug, Clone, Default)]
pub struct Assignment {
    pub default: Option<Arc<Contents>>,
    /// By position in the topology's switches. Each replaces the default whole.
    pub switches: BTreeMap<usize, Arc<Contents>>,
}

impl Assignment {
    pub fn on(&self, switch: usize) -> Option<&Arc<Contents>> {
        self.switches.get(&switch).or(self.default.as_ref())
    }
}
