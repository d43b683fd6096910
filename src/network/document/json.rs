//! JSON with spans. Each raw value borrows from the file's text, so its address gives its place.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Checked, MAX_DEPTH, Member, Node, Value, syntax_error, too_deep, too_large};
use crate::source::{Diagnostic, FileId, Span};

const MAX_VALUES: usize = 4_000_000;

/// The offset of the comma or bracket before each value, so that values are counted unbuilt.
fn value_marks(text: &str) -> impl Iterator<Item = usize> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.bytes().enumerate().filter_map(move |(offset, byte)| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        (!is_quoted && matches!(byte, b',' | b'[' | b'{')).then_some(offset)
    })
}

pub fn parse(text: &str, file: FileId) -> Checked<Node> {
    if let Some(offset) = value_marks(text).nth(MAX_VALUES) {
        return Err(too_large(file, offset, format!("{MAX_VALUES} values")));
    }
    let reader = Reader { text, file };
    reader.node(reader.decode(text)?, 0)
}

struct Reader<'a> {
    text: &'a str,
    file: FileId,
}

impl<'a> Reader<'a> {
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(self.file, start..start + part.len())
    }

    fn decode<T: Deserialize<'a>>(&self, part: &'a str) -> Checked<T> {
        serde_json::from_str(part).map_err(|error| {
            let lines = part.split_inclusive('\n').take(error.line().saturating_sub(1));
            let mut offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            while !part.is_char_boundary(offset) {
                offset -= 1;
            }
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            syntax_error("JSON", self.text, self.span(&part[offset..offset]), cause)
        })
    }

    fn node(&self, raw: &'a RawValue, depth: usize) -> Checked<Node> {
        let text = raw.get();
        let span = self.span(text);
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let value = match text.as_bytes().first() {
            Some(b'{') => Value::Table(self.members(text, depth)?.into()),
            Some(b'[') => {
                let items = self.decode::<Vec<&RawValue>>(text)?.into_iter();
                Value::List(items.map(|item| self.node(item, depth + 1)).collect::<Checked<_>>()?)
            }
            Some(b'"') => Value::Text(self.decode(text)?),
            Some(b't' | b'f') => Value::Bool(text == "true"),
            Some(b'n') => Value::Null,
            _ => Value::Number(text.to_owned()),
        };
        Ok(Node { span, value })
    }

    fn members(&self, text: &'a str, depth: usize) -> Checked<Vec<Member>> {
        let Pairs(pairs) = self.decode(text)?;
        let mut seen = FxHashMap::default();
        let mut members = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            let key_span = self.span(key.get());
            let name: String = self.decode(key.get())?;
            if let Some(first) = seen.insert(key.get(), key_span) {
                return Err(Diagnostic::error(format!("the key `{name}` is given twice"))
                    .at(key_span, "again here")
                    .at(first, "first here"));
            }
            members.push(Member { key: name, key_span, node: self.node(value, depth + 1)? });
        }
        Ok(members)
    }
}

/// An object's keys and values, in order and with any repeats.
#[derive(Default)]
struct Pairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Pairs<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Pairs::default())
    }
}

impl<'a> Visitor<'a> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}
