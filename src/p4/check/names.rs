//! Control-plane names, as p4c writes them in P4Info.

use super::scope::Entity;
use super::{Checker, Result};
use crate::p4::preprocess::Kind;
use crate::p4::syntax::radix_of;
use crate::p4::syntax::tree::{self, Name, Path};
use crate::p4::typed::{BinaryOp, BuiltinMethod, Callee, Expr, ExprKind, Loc, Type};

impl<'a> Checker<'a> {
    /// The argument of `@name`.
    pub(super) fn annotated_name(&mut self, all: &'a [tree::Annotation]) -> Result<Option<String>> {
        let Some(annotation) = self.annotation(all, "name") else { return Ok(None) };
        if let [argument] = &annotation.arguments[..]
            && let ExprKind::String(name) = self.expression(argument)?.kind
        {
            return Ok(Some(name));
        }
        self.fail(annotation.loc, "`@name` needs one string", "")
    }

    /// The name of something that has no prefix, such as an action's parameter.
    pub(super) fn plain_name(&mut self, name: Name, all: &'a [tree::Annotation]) -> Result<String> {
        let name = self.annotated_name(all)?.unwrap_or_else(|| self.text(name).into());
        Ok(join("", &name))
    }

    /// The name of something declared in the current block.
    pub(super) fn path_of(&mut self, name: Name, all: &'a [tree::Annotation]) -> Result<String> {
        let own = self.annotated_name(all)?.unwrap_or_else(|| self.text(name).into());
        self.charge((self.frame.path.len() + own.len()) / 32, name.loc())?;
        Ok(join(&self.frame.path, &own))
    }

    /// None for a key that p4c cannot name unaided.
    pub(super) fn key_name(&self, key: &Expr) -> Option<String> {
        Some(match &key.kind {
            ExprKind::Variable(id) => self.out.variables[id.0 as usize].name.clone(),
            ExprKind::Constant(value) => match self.radix(key.loc) {
                16 => format!("{value:#x}"),
                8 => format!("{value:#o}"),
                2 => format!("{value:#b}"),
                _ => value.to_string(),
            },
            ExprKind::Field(record, position) => {
                let field =
                    match (self.field_names.get(&(record.ty, *position)), &self.types[record.ty]) {
                        (Some(name), _) => name,
                        (None, Type::Record(record)) => &record.fields[*position].name,
                        _ => return Some(format!("{}[{position}]", self.key_name(record)?)),
                    };
                join(&self.key_name(record)?, field)
            }
            ExprKind::Index { stack, index } => {
                format!("{}[{}]", self.key_name(stack)?, self.key_name(index)?)
            }
            ExprKind::Slice { value, high, low } => {
                let name = self.key_name(value)?;
                if value.ty == key.ty { name } else { format!("{name}[{high}:{low}]") }
            }
            ExprKind::Binary(BinaryOp::BitAnd, left, right) => {
                format!("{} & {}", self.key_name(left)?, self.key_name(right)?)
            }
            ExprKind::Cast(inner) => self.key_name(inner)?,
            ExprKind::Call(call) => match &call.callee {
                Callee::Builtin { receiver, method: BuiltinMethod::IsValid } => {
                    format!("{}.$valid$", self.key_name(receiver)?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// p4c prints a folded constant in the radix of its first literal.
    fn radix(&self, mut loc: Loc) -> u32 {
        loop {
            let mut tokens = (loc.first..=loc.last).filter(|&token| {
                // The width in a cast is not the value.
                token == loc.first || self.source.text(token - 1) != "<"
            });
            let origin = tokens.find_map(|token| match self.source.tokens[token as usize].kind {
                Kind::Number => Some(Name(token).loc()),
                _ => match self.find(Path { name: Name(token), is_global: false })? {
                    Entity::Value(value) if value.loc.last < loc.first => Some(value.loc),
                    _ => None,
                },
            });
            match origin {
                Some(origin) if origin.first < loc.first => loc = origin,
                Some(literal) => return radix_of(self.source.text(literal.first)),
                None => return 10,
            }
        }
    }
}

/// A name that starts with `.` is absolute.
pub fn join(prefix: &str, name: &str) -> String {
    match name.strip_prefix('.') {
        Some(absolute) => absolute.to_owned(),
        None if prefix.is_empty() => name.to_owned(),
        None => format!("{prefix}.{name}"),
    }
}
