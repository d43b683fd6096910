//! Reading one value by the shape of its static.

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
        let widths = self.widths(parts.len(), node.span)?;
        parts.iter().zip(widths).map(|(part, &width)| self.scalar(part, width)).collect()
    }

    fn key(&self, text: &str, span: Span) -> Checked<Vec<u128>> {
        let widths = self.widths(text.split(',').count(), span)?;
        text.split(',').zip(widths).map(|(part, &width)| self.word(part, width, span)).collect()
    }

    fn widths(&self, parts: usize, span: Span) -> Checked<&[u32]> {
        let widths = &self.shape.key_widths;
        if parts == widths.len() {
            return Ok(widths);
        }
        Err(Diagnostic::error("this key has the wrong number of parts")
            .at(span, format!("it has {parts}, and needs {}", widths.len())))
    }

    fn scalar(&self, node: &Node, width: u32) -> Checked<u128> {
        match &node.value {
            Value::Bool(value) => Ok((*value).into()),
            Value::Number(text) | Value::Text(text) => self.word(text, width, node.span),
            _ => Err(node.expected("a number, a boolean, an address or a switch's name")),
        }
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
