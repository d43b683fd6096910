//! What the preprocessor hands on: tokens for the parser, and one flat text for the rewriter.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lexer::{Kind, would_join};
use crate::p4::typed::Loc;
use crate::source::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

#[derive(Default)]
pub struct Symbols(IndexSet<Box<str>, FxBuildHasher>);

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Symbol(index as u32)
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.0[symbol.0 as usize]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub symbol: Symbol,
    pub spaced: bool,
    pub starts_line: bool,
    /// Set on a macro's name inside its own expansion, which is never expanded again.
    pub painted: bool,
}

/// A macro's `#define` line from an offset of the flat text onward, or none after an `#undef`.
pub type MacroChange = (usize, Option<String>);

#[derive(Default)]
pub struct Preprocessed {
    pub symbols: Symbols,
    /// The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    pub spans: Vec<Span>,
    /// The user's files as one text, with each include in the place of its directive.
    pub flat: String,
    /// Where each token is in `flat`. The tokens of one macro use share its range, and those of a
    /// built-in file have an empty one.
    pub places: Vec<Range<u32>>,
    /// The directives in `flat`, in order.
    pub directives: Vec<Range<usize>>,
    /// Where macro uses start that would mean something else in another file, as `__LINE__` does.
    pub unportable: FxHashSet<u32>,
    /// Every macro of the user's.
    pub macro_history: FxHashMap<String, Vec<MacroChange>>,
}

impl Preprocessed {
    pub fn text(&self, token: u32) -> &str {
        self.symbols.text(self.tokens[token as usize].symbol)
    }

    pub fn span(&self, loc: Loc) -> Span {
        self.spans[loc.first as usize].to(self.spans[loc.last as usize])
    }

    pub fn is_builtin(&self, token: u32) -> bool {
        self.places[token as usize].is_empty()
    }

    /// Whether a space must or should be written before `token`, which is not the first.
    pub fn needs_space(&self, token: u32) -> bool {
        self.tokens[token as usize].spaced || would_join(self.text(token - 1), self.text(token))
    }

    /// The tokens of `loc` on one line.
    pub fn spell(&self, loc: Loc) -> String {
        let mut text = String::new();
        for token in loc.first..=loc.last {
            if token > loc.first && self.needs_space(token) {
                text.push(' ');
            }
            text.push_str(self.text(token));
        }
        text
    }
}
