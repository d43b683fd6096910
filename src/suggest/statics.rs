//! The statics of drafts: their types, their smallest contents, and the values file.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::fields::Field;
use super::prefixes::{Prefix, smallest_table};
use crate::bits::Ranges;
use crate::monitor::Scalar;
use crate::network::topology::{Port, Topology};

#[derive(Clone)]
pub struct Static {
    pub name: String,
    pub ty: String,
    /// By position in the topology. It does not matter what the other switches have.
    pub by_switch: BTreeMap<usize, Value>,
}

/// The entries of a dict or a set on one switch, each perhaps for one port.
pub type Rows<L> = Vec<(Option<Port>, Prefix, L)>;

impl Static {
    /// How many entries the switches get in all.
    pub fn entries(&self) -> usize {
        let count = |value: &Value| match value {
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len(),
            _ => 1,
        };
        self.by_switch.values().map(count).sum()
    }

    /// A dict from a field's values to `value_type`, or without that a set of them.
    pub fn table<L: Clone + Into<Value>>(
        name: String,
        field: &Field,
        value_type: Option<&str>,
        rows: &BTreeMap<usize, Rows<L>>,
    ) -> Static {
        let mut all = rows.values().flatten();
        // An exact match costs a switch less.
        let mut key = match all.clone().all(|it| it.1.length == field.width()) {
            true => field.ty.to_string(),
            false => format!("prefix<{}>", field.width()),
        };
        if all.any(|it| it.0.is_some()) {
            key = format!("(bit<9>, {key})");
        }
        let contents = |rows: &Rows<L>| {
            let members = rows.iter().map(|(port, prefix, label)| {
                let port = port.map(|it| format!("{it}, ")).unwrap_or_default();
                (port + &field.show_prefix(*prefix), label.clone().into())
            });
            match value_type {
                Some(_) => Value::Object(members.collect()),
                None => members.map(|it| it.0).collect(),
            }
        };
        let ty = value_type.map_or(format!("set<{key}>"), |it| format!("dict<{key}, {it}>"));
        Static { name, ty, by_switch: rows.iter().map(|(&at, it)| (at, contents(it))).collect() }
    }

    /// A set of a field's values for each port, and the expression that looks the field up in it.
    /// `port` is the built-in that gives the port. With `may_share`, a switch whose ports agree need
    /// not tell them apart.
    pub fn membership(
        name: String,
        field: &Field,
        port: &str,
        sets: &BTreeMap<(usize, Port), Ranges>,
        may_share: bool,
    ) -> (Static, String) {
        let neighbours = sets.iter().zip(sets.iter().skip(1));
        let is_by_port =
            !may_share || neighbours.into_iter().any(|(a, b)| a.0.0 == b.0.0 && a.1 != b.1);
        let mut rows = BTreeMap::<usize, Rows<bool>>::new();
        for (&(switch, own), set) in sets {
            let rows = rows.entry(switch).or_default();
            if is_by_port || rows.is_empty() {
                let table = match field.ty {
                    Scalar::Bool => {
                        set.members().map(|value| (Prefix { value, length: 1 }, true)).collect()
                    }
                    Scalar::Bits(width) => {
                        smallest_table(width, &[((), set.clone())], |it| !it.is_empty())
                    }
                };
                rows.extend(
                    table.into_iter().map(|(prefix, it)| (is_by_port.then_some(own), prefix, it)),
                );
            }
        }
        let has_port = rows.values().flatten().any(|it| it.0.is_some());
        let key = if has_port { format!("{port}, {}", field.read()) } else { field.read() };
        // Only a dict can carve an exception out of a shorter prefix.
        let has_exception = rows.values().flatten().any(|it| !it.2);
        let test = match (has_exception, has_port) {
            (true, _) => format!("{name}[{key}]"),
            (false, true) => format!("({key}) in {name}"),
            (false, false) => format!("{key} in {name}"),
        };
        (Static::table(name, field, has_exception.then_some("bool"), &rows), test)
    }
}

/// As JSON, with a line for each entry. What most switches have becomes the default.
pub fn values_file<'a>(
    topology: &Topology,
    statics: impl Iterator<Item = &'a Static>,
    mut file: Value,
) -> String {
    for Static { name, by_switch, .. } in statics {
        let mut alike = IndexMap::<&Value, usize>::new();
        by_switch.values().for_each(|it| *alike.entry(it).or_default() += 1);
        let usual = alike.into_iter().filter(|it| it.1 > 1).max_by_key(|it| it.1).map(|it| it.0);
        file["default"][name] = match by_switch.values().next() {
            Some(Value::Array(_)) => json!([]),
            Some(Value::Object(_)) => json!({}),
            _ => json!(0),
        };
        for (&switch, value) in by_switch {
            let section = match Some(value) == usual {
                true => &mut file["default"],
                false => &mut file["switches"][&topology.switches[switch].name],
            };
            section[name] = value.clone();
        }
    }
    file.as_object_mut().into_iter().for_each(|sections| sections.retain(|_, it| !it.is_null()));
    pretty(&file, 0) + "\n"
}

/// A short list stays on one line.
fn pretty(value: &Value, indent: usize) -> String {
    let (brackets, lines) = match value {
        Value::Object(members) => {
            let line = |(key, value)| format!("{}: {}", json!(key), pretty(value, indent + 2));
            (["{", "}"], Vec::from_iter(members.iter().map(line)))
        }
        Value::Array(items) => {
            (["[", "]"], items.iter().map(|it| pretty(it, indent + 2)).collect())
        }
        _ => return value.to_string(),
    };
    let [open, close] = brackets;
    match lines.join(", ") {
        line if line.is_empty() || value.is_array() && line.len() < 60 => {
            format!("{open}{line}{close}")
        }
        _ => {
            let (outer, inner) = (" ".repeat(indent), " ".repeat(indent + 2));
            format!("{open}\n{inner}{}\n{outer}{close}", lines.join(&format!(",\n{inner}")))
        }
    }
}
