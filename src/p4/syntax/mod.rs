//! A recursive-descent parser for P4_16. After an error it goes on at the next statement or
//! declaration.

mod assertion;
mod blocks;
mod declarations;
mod expressions;
mod statements;
pub mod tree;
mod types;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::limits::{self, Limit};
use super::preprocess::{Kind, Preprocessed};
use super::typed::Loc;
use crate::source::{Context, Diagnostic, Reported};
pub use expressions::radix_of;
use tree::{Declaration, Name};

type Result<T> = std::result::Result<T, Reported>;

struct Parser<'a> {
    cx: &'a mut Context,
    source: &'a Preprocessed,
    texts: Vec<&'a str>,
    position: u32,
    /// Whether each name is a type, which the grammar needs to know. The innermost scope is last.
    scopes: Vec<FxHashMap<&'a str, bool>>,
    nesting: usize,
    /// The `else if`s around the current statement.
    chain: usize,
    errors: usize,
    last_error_at: Option<u32>,
    has_given_up: bool,
    reads_assertions: bool,
    /// The assertions that have not become statements.
    unplaced: BTreeSet<Loc>,
}

pub fn parse(
    cx: &mut Context,
    source: &Preprocessed,
    reads_assertions: bool,
) -> Result<Vec<Declaration>> {
    let mut parser = Parser {
        cx,
        source,
        texts: source.tokens.iter().map(|token| source.symbols.text(token.symbol)).collect(),
        position: 0,
        scopes: vec![FxHashMap::default()],
        nesting: 0,
        chain: 0,
        errors: 0,
        last_error_at: None,
        has_given_up: false,
        reads_assertions,
        unplaced: BTreeSet::new(),
    };
    let mut declarations = Vec::new();
    while parser.kind(0) != Kind::End && !parser.has_given_up {
        if !parser.eat(";") {
            declarations.extend(parser.recovering(Parser::top_level));
        }
    }
    if parser.errors == 0 {
        parser.refuse_unplaced();
    }
    if parser.errors == 0 { Ok(declarations) } else { Err(Reported) }
}

/// Words that cannot be names. P4's other keywords, such as `key` and `type`, can.
#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    matches!(word,
        "_" | "abstract" | "action" | "bit" | "bool" | "break" | "const" | "continue" | "control"
        | "default" | "else" | "enum" | "error" | "exit" | "extern" | "false" | "for" | "header"
        | "header_union" | "if" | "in" | "inout" | "int" | "match_kind" | "out" | "package"
        | "parser" | "return" | "select" | "string" | "struct" | "switch" | "table" | "this"
        | "transition" | "true" | "tuple" | "typedef" | "value_set" | "varbit" | "void")
}

impl<'a> Parser<'a> {
    fn index(&self, ahead: u32) -> usize {
        ((self.position + ahead) as usize).min(self.texts.len() - 1)
    }

    fn peek(&self, ahead: u32) -> &'a str {
        self.texts[self.index(ahead)]
    }

    fn kind(&self, ahead: u32) -> Kind {
        self.source.tokens[self.index(ahead)].kind
    }

    fn starts_line(&self) -> bool {
        self.source.tokens[self.index(0)].starts_line
    }

    fn is(&self, text: &str) -> bool {
        self.peek(0) == text
    }

    fn is_name(&self, ahead: u32) -> bool {
        self.kind(ahead) == Kind::Word && !is_reserved(self.peek(ahead))
    }

    fn advance(&mut self) -> Name {
        let taken = Name(self.position);
        self.position = self.index(1) as u32;
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.is(text);
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// A `;` missing at the end of a line is reported there, and parsing goes straight on.
    fn semicolon(&mut self) -> Result<()> {
        if self.eat(";") {
            return Ok(());
        }
        if !self.starts_line() && !self.is("}") {
            return self.expected("`;`");
        }
        let span = self.source.spans[self.index(0).saturating_sub(1)];
        self.report(Diagnostic::error("missing `;`").at(span, "expected `;` after this"));
        Ok(())
    }

    fn name(&mut self) -> Result<Name> {
        if self.is_name(0) { Ok(self.advance()) } else { self.expected("a name") }
    }

    /// From `first` through the last token taken.
    fn since(&self, first: u32) -> Loc {
        Loc { first, last: self.position.saturating_sub(1).max(first) }
    }

    fn declare(&mut self, name: Name, is_type: bool) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(self.texts[name.0 as usize], is_type);
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within(limits::NESTING, self.nesting + 1)?;
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(FxHashMap::default());
        let result = parse(self);
        self.scopes.pop();
        result
    }

    /// Items with commas between them, through `close`.
    fn separated<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        // Only a list in braces may end with a comma.
        while !(self.is(close) && (items.is_empty() || close == "}")) {
            items.push(item(self)?);
            if !self.eat(",") {
                break;
            }
        }
        if self.eat(close) { Ok(items) } else { self.expected(&format!("`,` or `{close}`")) }
    }

    /// Items up to a `}` or a token that `stop` accepts, leaving out those with errors.
    fn until<T>(
        &mut self,
        stop: impl Fn(&Self) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.is("}") && !stop(self) {
            if self.kind(0) == Kind::End || self.has_given_up {
                return self.expected("`}`");
            }
            items.extend(self.recovering(&mut item));
        }
        Ok(items)
    }

    fn braced<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("{")?;
        let items = self.until(|_| false, item)?;
        self.expect("}").map(|()| items)
    }

    /// Parses one item or, failing that, skips to its end.
    fn recovering<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let start = self.position;
        let parsed = item(self).ok();
        if parsed.is_none() && !self.has_given_up {
            let failed_at = std::mem::replace(&mut self.position, start);
            self.skip_item(failed_at);
        }
        parsed
    }

    fn skip_item(&mut self, failed_at: u32) {
        let (start, mut depth) = (self.position, 0usize);
        while self.kind(0) != Kind::End {
            let (text, is_past) = (self.peek(0), self.position >= failed_at);
            match text {
                "}" if depth == 0 && self.position > start => return,
                "}" => depth = depth.saturating_sub(1),
                "{" => depth += 1,
                _ => {}
            }
            self.advance();
            let goes_on = matches!(self.peek(0), "else" | ";" | "," | ")");
            if is_past && depth == 0 && matches!(text, ";" | "}") && !goes_on {
                return;
            }
        }
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let found = match self.kind(0) {
            Kind::End => "the end of the program".to_owned(),
            Kind::String | Kind::OpenString => "a string".to_owned(),
            _ => format!("`{}`", self.peek(0).escape_debug()),
        };
        self.fail(format!("expected {what}, found {found}"), &format!("expected {what}"))
    }

    fn fail<T>(&mut self, title: impl Into<String>, label: &str) -> Result<T> {
        let mut error = Diagnostic::error(title);
        let mut at = self.index(0);
        // What the user left unfinished before an `#include` shows only inside the included file.
        while at > 0 && self.source.is_builtin(at as u32) {
            at -= 1;
        }
        if self.source.is_builtin(at as u32) {
            at = self.index(0);
            error = error.note("a macro may have replaced one of this file's words");
        }
        Err(self.report(error.at(self.source.spans[at], label)))
    }

    fn report(&mut self, error: Diagnostic) -> Reported {
        if !self.has_given_up && self.last_error_at != Some(self.position) {
            self.cx.error(error);
            self.errors += 1;
        }
        self.last_error_at = Some(self.position);
        self.has_given_up |= self.errors >= limits::ERRORS_SHOWN;
        Reported
    }

    fn give_up(&mut self, error: Diagnostic) -> Reported {
        let reported = self.report(error);
        self.has_given_up = true;
        reported
    }

    fn within(&mut self, limit: Limit, count: usize) -> Result<()> {
        if count <= limit.max {
            return Ok(());
        }
        Err(self.give_up(limit.exceeded(self.source.spans[self.index(0)])))
    }
}
