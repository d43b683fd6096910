//! The names of blocks that a package is given with constructor or type arguments.
//!
//! p4c copies a parser or control for each such use, calls the copies `Name_0`, `Name_1` and so on
//! in source order, and uses the copy's name as the control-plane prefix. Uses inside other blocks
//! take numbers too, so the names are known only when the whole program has been checked.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::scope::{Entity, Place};
use crate::p4::preprocess::Preprocessed;
use crate::p4::syntax::tree::{self, ExprKind, Name};
use crate::p4::typed;

/// By the last token of the constructor call.
pub type CopyNames = FxHashMap<u32, String>;

/// By the last token of the constructor call: the block, and whether a package is given it.
#[derive(Default)]
pub struct Copies(BTreeMap<u32, (Name, bool)>);

impl Copies {
    /// Empty unless a package is given a copy.
    pub fn names(&self, source: &Preprocessed) -> CopyNames {
        let mut names = CopyNames::default();
        if self.0.values().all(|(_, is_packaged)| !is_packaged) {
            return names;
        }
        let words = (0..source.tokens.len() as u32).map(|token| source.text(token));
        let used: FxHashSet<&str> = words.collect();
        let mut counters: FxHashMap<&str, usize> = FxHashMap::default();
        for (&site, &(block, is_packaged)) in &self.0 {
            let name = source.text(block.0);
            let base = name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('_');
            let base = base.unwrap_or(name);
            let counter = counters.entry(base).or_default();
            let copy = loop {
                let candidate = match counter.checked_sub(1) {
                    Some(number) => format!("{base}_{number}"),
                    None => base.to_owned(),
                };
                *counter += 1;
                if !used.contains(candidate.as_str()) {
                    break candidate;
                }
            };
            names.extend(is_packaged.then_some((site, copy)));
        }
        names
    }
}

impl<'a> Checker<'a> {
    /// Notes an instantiation, and gives its prefix if it is given to a package.
    pub(super) fn packaged_path(
        &mut self,
        block: &tree::Block,
        has_type_arguments: bool,
        arguments: &tree::Arguments,
    ) -> Option<String> {
        let is_packaged = self.frame.place == Place::TopLevel && self.frame.path.is_empty();
        let (name, site) = (block.signature.name, arguments.loc.last);
        if (has_type_arguments || !block.constructor_parameters.is_empty())
            && arguments.list.iter().all(|argument| self.is_known_at_once(&argument.value))
        {
            self.copies.0.insert(site, (name, is_packaged));
        }
        let copy = self.copy_names.get(&site).map(String::as_str);
        is_packaged.then(|| copy.unwrap_or(self.text(name)).to_owned())
    }

    /// False for the name of an instance or of a parameter, which p4c leaves until later.
    fn is_known_at_once(&self, argument: &tree::Expr) -> bool {
        let ExprKind::Path(path) = argument.kind else { return true };
        // A constant's value is written before its uses, and a parameter's value after them.
        match self.find(path) {
            Some(Entity::Value(typed::Expr { kind: typed::ExprKind::Extern(_), .. })) => false,
            Some(Entity::Value(value)) => value.loc.last < argument.loc.first,
            _ => false,
        }
    }
}
