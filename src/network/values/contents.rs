//! Reading one value by the shape of its static.

use std::net::IpAddr;

use super::{Contents, Shape};
use crate::bits;
use crate::network::document::{Checked, Node, Value, number_of_width};
use crate::source::{Diagnostic, Span};

type SwitchIds<'a> = &'a dyn Fn(&str) -> Option<u16>;

pub fn read(node: &Node, shape: &Shape, switch_ids: SwitchIds) -> Checked<Contents> {
    let reader = Reader { shape, switch_ids };
    if shape.is_set {
        let members = node.items().map_err(|_| node.expected("a list of the set's members"))?;
        return members.iter().map(|member| Ok((reader.member(member)?, vec![1]))).collect();
    }
    if shape.key_widths.is_empty() {
        return Ok(Contents::from([(Vec::new(), reader.value(node)?)]));
    }
    let mut contents = Contents::new();
    for member in node.members()? {
        let key = reader.key(&member.key, member.key_span)?;
        let value = reader.value(&member.node)?;
        if contents.insert(key, value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(Diagnostic::error("this key already has another value")
                .at(member.key_span, "it is an earlier key, spelt another way"));
        }
    }
    Ok(contents)
}

fn spelling(node: &Node) -> Checked<&str> {
    match &node.value {
        Value::Bool(value) => Ok(if *value { "1" } else { "0" }),
        Value::Number(text) | Value::Text(text) => Ok(text),
        _ => Err(node.expected("a number, a boolean, an address or a switch's name")),
    }
}

struct Reader<'a> {
    shape: &'a Shape,
    switch_ids: SwitchIds<'a>,
}

impl Reader<'_> {
    fn value(&self, node: &Node) -> Checked<Vec<u128>> {
        let Some(capacity) = self.shape.capacity else {
            return Ok(vec![self.scalar(node, self.shape.width)?]);
        };
        let items = node.items()?;
        if let Some(extra) = items.get(capacity as usize) {
            return Err(extra.error(format!("this list holds at most {capacity} items")));
        }
        items.iter().map(|item| self.scalar(item, self.shape.width)).collect()
    }

    fn member(&self, node: &Node) -> Checked<Vec<u128>> {
        if let Value::Text(text) = &node.value {
            return self.key(text, node.span);
        }
        let parts = node.one_or_more();
        self.check_parts(parts.len(), node.span)?;
        let words = parts.iter().map(|part| Ok((spelling(part)?, part.span)));
        self.key_of(&words.collect::<Checked<Vec<_>>>()?)
    }

    fn key(&self, text: &str, span: Span) -> Checked<Vec<u128>> {
        self.check_parts(text.split(',').count(), span)?;
        self.key_of(&Vec::from_iter(text.split(',').map(|part| (part, span))))
    }

    fn key_of(&self, parts: &[(&str, Span)]) -> Checked<Vec<u128>> {
        let (mut key, mut lengths) = (Vec::new(), Vec::new());
        for (at, (&(text, span), &width)) in parts.iter().zip(&self.shape.key_widths).enumerate() {
            if self.shape.prefixes.contains(&at) {
                let (value, length) = self.prefix(text, width, span)?;
                key.push(value);
                lengths.push(length.into());
            } else if text.contains('/') && (self.switch_ids)(text.trim()).is_none() {
                return Err(Diagnostic::error("this key cannot be a prefix")
                    .at(span, "")
                    .hint(format!("declare the key as a `prefix<{width}>`")));
            } else {
                key.push(self.word(text, width, span)?);
            }
        }
        Ok([key, lengths].concat())
    }

    /// A value with no length matches only itself.
    fn prefix(&self, text: &str, width: u32, span: Span) -> Checked<(u128, u32)> {
        let Some((address, length)) = text.split_once('/') else {
            return Ok((self.word(text, width, span)?, width));
        };
        if let Ok(parsed) = address.trim().parse::<IpAddr>()
            && width != if parsed.is_ipv4() { 32 } else { 128 }
        {
            let title = format!("this address is not of {width} bits");
            return Err(Diagnostic::error(title).at(span, ""));
        }
        let value = self.word(address, width, span)?;
        let length = length.trim().parse().ok().filter(|it| *it <= width).ok_or_else(|| {
            Diagnostic::error(format!("this prefix's length must be from 0 to {width}"))
                .at(span, "")
        })?;
        if value & bits::mask(width - length) != 0 {
            let title = format!("this prefix has bits set past its first {length}");
            return Err(Diagnostic::error(title)
                .at(span, "")
                .hint("clear them, or make it longer"));
        }
        Ok((value, length))
    }

    fn check_parts(&self, parts: usize, span: Span) -> Checked<()> {
        let needed = self.shape.key_widths.len();
        if parts == needed {
            return Ok(());
        }
        Err(Diagnostic::error("this key has the wrong number of parts")
            .at(span, format!("it has {parts}, and needs {needed}")))
    }

    fn scalar(&self, node: &Node, width: u32) -> Checked<u128> {
        self.word(spelling(node)?, width, node.span)
    }

    fn word(&self, text: &str, width: u32, span: Span) -> Checked<u128> {
        let text = text.trim();
        let is_name = text.starts_with(|first: char| !first.is_ascii_digit());
        let number = match (self.switch_ids)(text) {
            Some(id) if is_name || bits::parse_number(text).is_none() => &id.to_string(),
            _ if text.eq_ignore_ascii_case("true") => return Ok(1),
            _ if text.eq_ignore_ascii_case("false") => return Ok(0),
            _ => text,
        };
        let number = number_of_width(number, width.min(u128::BITS), span).map_err(|error| {
            if is_name { error.note("a switch's name stands for its id") } else { error }
        })?;
        Ok(u128::try_from(number).unwrap_or(u128::MAX))
    }
}
