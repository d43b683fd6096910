//! TOML with spans.

use std::ops::Range;

use ::toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;

use super::{
    Checked, MAX_DEPTH, MAX_NUMBER_CHARS, Member, Node, Value, syntax_error, too_deep, too_large,
};
use crate::source::{FileId, Span};

// The parser takes tens of bytes for each token, and over a thousand for each table.
const MAX_BYTES: usize = 16 << 20;
const MAX_TOKENS: usize = 2_000_000;
const MAX_TABLES: usize = 200_000;

fn check_size(text: &str, file: FileId) -> Checked<()> {
    let refuse =
        |offset, limit| Err(too_large(file, offset, limit).hint("JSON may hold more values"));
    if text.len() > MAX_BYTES {
        return refuse(0, format!("{} MiB", MAX_BYTES >> 20));
    }
    let mut tables = 0;
    for (count, token) in toml_parser::Source::new(text).lex().enumerate() {
        use TokenKind::{Dot, LeftCurlyBracket, LeftSquareBracket};
        tables += usize::from(matches!(token.kind(), Dot | LeftCurlyBracket | LeftSquareBracket));
        if count > MAX_TOKENS {
            return refuse(token.span().start(), format!("{MAX_TOKENS} tokens"));
        }
        if tables > MAX_TABLES {
            return refuse(token.span().start(), format!("{MAX_TABLES} lists and tables"));
        }
    }
    Ok(())
}

pub fn parse(text: &str, file: FileId) -> Checked<Node> {
    check_size(text, file)?;
    let table = DeTable::parse(text).map_err(|error| {
        let span = Span::new(file, error.span().unwrap_or_default());
        syntax_error("TOML", text, span, error.message())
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
            _ if number.as_str().len() > MAX_NUMBER_CHARS => number.to_string(),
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
            Value::Table(members.into())
        }
    };
    Ok(Node { span, value })
}
