//! The classes of traffic that a traffic file names.

use crate::network::document::{Checked, Member, Node};
use crate::source::{Diagnostic, Span};

/// Stands for every packet, or every host.
pub const EVERY: &str = "*";

pub struct Class {
    pub name: String,
    pub name_span: Span,
    /// In TPC, as after `when`.
    pub condition: String,
    pub condition_span: Span,
}

pub struct Classes(pub Vec<Class>);

impl Classes {
    pub fn read(members: &[Member]) -> Checked<Classes> {
        let class = |Member { key, key_span, node }: &Member| {
            check_name(key, *key_span)?;
            let condition = node.text()?.to_owned();
            if condition.contains(';') {
                return Err(node.error("a class is one condition, with no `;`"));
            }
            Ok(Class {
                name: key.clone(),
                name_span: *key_span,
                condition,
                condition_span: node.span,
            })
        };
        members.iter().map(class).collect::<Checked<_>>().map(Classes)
    }

    fn find(&self, name: &str, span: Span) -> Checked<usize> {
        let names = self.0.iter().map(|it| &it.name);
        names.clone().position(|it| it == name).ok_or_else(|| {
            Diagnostic::error(format!("no class is named `{name}`"))
                .at(span, "")
                .note("the traffic file defines classes, under `[classes]`")
                .suggest(name, names)
        })
    }

    pub fn named(&self, node: &Node) -> Checked<usize> {
        self.find(node.text()?.trim(), node.span)
    }

    /// The class that a key names, or none for every packet.
    pub fn key(&self, member: &Member) -> Checked<Option<usize>> {
        (member.key != EVERY).then(|| self.find(&member.key, member.key_span)).transpose()
    }
}

/// Names become parts of files' names and of properties, so they are kept plain.
pub fn check_name(name: &str, span: Span) -> Checked<()> {
    const MAX_CHARS: usize = 60;
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        && name.len() <= MAX_CHARS;
    is_plain.then_some(()).ok_or_else(|| {
        Diagnostic::error("this cannot name a flow or a class").at(span, "").note(format!(
            "a name starts with a letter, and has up to {MAX_CHARS} letters, digits, `_` and `-`"
        ))
    })
}
