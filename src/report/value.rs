//! Values in a report, and how they are shown.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// In JSON a number, or a decimal string where a reader that uses doubles would round it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number(pub u128);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0 < 1 << 53 { out.serialize_u64(self.0 as u64) } else { out.collect_str(&self.0) }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Small(u64),
            Large(String),
        }
        match Written::deserialize(input)? {
            Written::Small(value) => Ok(Number(value.into())),
            Written::Large(text) => text.parse().map(Number).map_err(de::Error::custom),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Bool(bool),
    Number(u128),
    /// A number whose width and name say that it is an address.
    Address {
        value: u128,
        width: u32,
    },
    /// Text shows its name, and JSON its id.
    Switch {
        id: u16,
        name: String,
    },
    /// A code that was handed out after this manifest was written.
    UnknownCode(u128),
    List(Vec<Value>),
}

impl Value {
    /// An id that no switch has stays a number.
    pub fn name_switches(&mut self, names: &BTreeMap<u16, String>) {
        match self {
            Value::List(items) => items.iter_mut().for_each(|item| item.name_switches(names)),
            Value::Number(value) | Value::Address { value, .. } => {
                let id = u16::try_from(*value).ok();
                if let Some((&id, name)) = id.and_then(|id| names.get_key_value(&id)) {
                    *self = Value::Switch { id, name: name.clone() };
                }
            }
            _ => {}
        }
    }

    pub fn scalar(label: &str, width: u32, value: u128) -> Value {
        let label = label.to_lowercase();
        let mut words = label.split(|c: char| !c.is_ascii_alphanumeric());
        let names_address = label.contains("addr")
            || words.next_back().is_some_and(|word| ["ip", "mac", "src", "dst"].contains(&word));
        match width {
            0 => Value::Bool(value != 0),
            32 | 48 | 128 if names_address => Value::Address { value, width },
            _ => Value::Number(value),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(out),
            Value::Number(value) => value.fmt(out),
            Value::Address { value, width: 32 } => Ipv4Addr::from_bits(*value as u32).fmt(out),
            Value::Address { value, width: 48 } => {
                let bytes = value.to_be_bytes().map(|byte| format!("{byte:02x}"));
                out.write_str(&bytes[10..].join(":"))
            }
            Value::Address { value, .. } => Ipv6Addr::from_bits(*value).fmt(out),
            Value::Switch { name, .. } => out.write_str(name),
            Value::UnknownCode(code) => write!(out, "code {code}"),
            Value::List(items) => {
                let items: Vec<String> = items.iter().map(Value::to_string).collect();
                write!(out, "[{}]", items.join(", "))
            }
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Bool(value) => value.serialize(out),
            Value::Number(value) => Number(*value).serialize(out),
            Value::Switch { id, .. } => id.serialize(out),
            Value::List(items) => items.serialize(out),
            Value::Address { .. } | Value::UnknownCode(_) => out.collect_str(self),
        }
    }
}
