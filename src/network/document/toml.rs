//! TOML with spans.

use std::ops::Range;

use ::toml::de::{DeTable, DeValue};

use super::{Checked, MAX_DEPTH, Member, Node, Value, too_deep};
use crate::source::{Diagnostic, FileId, Span};

pub fn parse(text: &str, file: FileId) -> Checked<Node> {
    let table = DeTable::parse(text).map_err(|error| {
        Diagnostic::error("this is not valid TOML")
            .at(Span::new(file, error.span().unwrap_or_default()), error.message())
    })?;
    node(file, table.span(), &DeValue::Table(table.into_inner()), 0)
}

fn node(file: FileId, range: Range<usize>, value: &DeValue, depth: usize) -> Checked<Node> {
    let span = Span::new(file, range);
    if depth > MAX_DEPTH {
        return Err(too_deep(span));
    }
    let value = match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Boolean(value) => Value::Bool(*value),
        DeValue::Integer(number) => Value::Number(match number.radix() {
            10 => number.as_str().to_owned(),
            radix => num_bigint::BigUint::parse_bytes(number.as_str().as_bytes(), radix)
                .map_or_else(|| number.to_string(), |value| format!("{value:#x}")),
        }),
        DeValue::Float(number) => Value::Number(number.as_str().to_owned()),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| node(file, item.span(), item.get_ref(), depth + 1));
            Value::List(items.collect::<Checked<_>>()?)
        }
        DeValue::Table(table) => {
            let mut members = Vec::with_capacity(table.len());
            for (key, value) in table {
                members.push(Member {
                    key: key.get_ref().to_string(),
                    key_span: Span::new(file, key.span()),
                    node: node(file, value.span(), value.get_ref(), depth + 1)?,
                });
            }
            members.sort_by_key(|member| member.key_span.start);
            Value::Table(members)
        }
    };
    Ok(Node { span, value })
}
