//! The constants that a property may name.

use super::Checker;
use super::scope::Entity;
use crate::bits::parse_number;
use crate::p4::tokens;
use crate::p4::typed::{Expr, ExprKind, Loc, NamedConstant};

impl Checker<'_> {
    /// Sorted by name.
    pub(super) fn constants(&self) -> Vec<NamedConstant> {
        let declared = self.globals.iter().filter_map(|(name, (token, entity))| {
            let Entity::Value(Expr { kind: ExprKind::Constant(value), ty, .. }) = entity else {
                return None;
            };
            let declared = Some((*ty, Loc { first: *token, last: *token }));
            Some(NamedConstant { name: (*name).to_owned(), value: value.clone(), declared })
        });
        let defined = self.source.macro_history.iter().filter_map(|(name, changes)| {
            let value = defined_number(changes.last()?.1.as_ref()?)?.into();
            Some(NamedConstant { name: name.clone(), value, declared: None })
        });
        let mut constants: Vec<NamedConstant> = declared.chain(defined).collect();
        constants.sort_by(|one, other| one.name.cmp(&other.name));
        constants
    }
}

/// The value of a `#define` line that gives just a number, with or without a width.
fn defined_number(line: &str) -> Option<num_bigint::BigUint> {
    let body = tokens(line).skip_while(|word| *word != "define").skip(2);
    let ([number] | ["(", number, ")"]) = body.collect::<Vec<_>>()[..] else { return None };
    let digits = number.split_once('w').map_or(number, |(_, digits)| digits);
    let is_number = number.starts_with(|first: char| first.is_ascii_digit());
    parse_number(&digits.replace('_', "")).filter(|_| is_number)
}
