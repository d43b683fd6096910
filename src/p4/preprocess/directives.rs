//! Lines that start with `#`.

use std::mem;

use super::{Kind, Preprocessor, Result, Token, lexer, limits};
use crate::source::{Diagnostic, Span};

/// An `#if` whose `#endif` is still to come.
pub(super) struct Conditional {
    pub span: Span,
    is_active: bool,
    /// Whether no later branch may be taken.
    is_settled: bool,
    has_else: bool,
}

const NAMES: &[&str] = &["define", "undef", "include", "ifdef", "ifndef", "elif", "else", "endif"];

impl Preprocessor<'_> {
    /// Obeys the directive whose `#` is at `start`, and skips any text that it turns off.
    pub(super) fn directive(&mut self, start: usize) -> Result<()> {
        // A directive may interrupt the arguments of a macro.
        let (interrupted, was_unportable) = (self.current, self.is_unportable);
        let expanding = mem::take(&mut self.expanding);
        self.obey(start)?;
        while !self.is_active() {
            let lexeme = self.scan()?;
            if lexeme.kind == Kind::End {
                break;
            }
            if self.starts_directive(&lexeme) {
                self.obey(lexeme.range.start)?;
            }
        }
        (self.current, self.is_unportable) = (interrupted, was_unportable);
        self.expanding = expanding;
        Ok(())
    }

    fn is_active(&self) -> bool {
        self.input.conditionals.last().is_none_or(|conditional| conditional.is_active)
    }

    fn obey(&mut self, start: usize) -> Result<()> {
        let line = self.rest_of_line(start)?;
        let flat_start = self.copy_to(start);
        let name = line.first().map_or("", |&token| self.spelling(token)).to_owned();
        let rest = line.get(1..).unwrap_or_default();
        match name.as_str() {
            "if" | "ifdef" | "ifndef" => {
                let is_reached = self.is_active();
                let is_active = is_reached && self.test(&name, rest)?;
                let (span, is_settled) = (self.current, is_active || !is_reached);
                let conditional = Conditional { span, is_active, is_settled, has_else: false };
                self.input.conditionals.push(conditional);
                self.within(limits::NESTING, self.input.conditionals.len())?;
            }
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.next_branch(&name, rest)?,
            _ if !self.is_active() => {}
            "include" | "include_next" => return self.include(rest),
            "define" => self.define(rest)?,
            "undef" => {
                let name = self.macro_name(rest)?;
                self.macros.remove(&name.symbol);
                self.record_macro(name, None);
            }
            "pragma" if rest.first().is_some_and(|&word| self.spelling(word) == "once") => {
                self.include_only_once();
                self.rewrite_directive("");
            }
            "error" => return self.fail(self.cx.sources.snippet(self.current).to_owned(), ""),
            "warning" => {
                let title = self.cx.sources.snippet(self.current);
                self.cx.warn(Diagnostic::warning(title).at(self.current, ""));
            }
            // p4c ignores any other such line, so only a likely slip is worth a word.
            _ if line.first().is_some_and(|word| !word.spaced) => {
                let warning = Diagnostic::warning(format!("`#{name}` is ignored"));
                let warning = warning.at(self.current, "not a directive").suggest(&name, NAMES);
                if !warning.notes.is_empty() {
                    self.cx.warn(warning);
                }
            }
            _ => {}
        }
        self.record_directive(flat_start);
        Ok(())
    }

    fn rest_of_line(&mut self, start: usize) -> Result<Vec<Token>> {
        let mut line = Vec::new();
        loop {
            self.current = self.span(start..self.input.position);
            let next = lexer::scan(&self.input.text, self.input.position);
            if next.starts_line || next.kind == Kind::End {
                return Ok(line);
            }
            self.scan()?;
            line.push(self.token(&next));
            self.within(limits::TOKENS, line.len())?;
        }
    }

    /// Puts `text` in the flat text in the place of the current directive.
    pub(super) fn rewrite_directive(&mut self, text: &str) {
        if self.input.path.is_some() {
            self.out.flat.push_str(text);
            self.input.copied = self.input.position;
        }
    }

    pub(super) fn record_directive(&mut self, flat_start: usize) {
        let end = self.copy_to(self.input.position);
        if end > flat_start {
            self.out.directives.push(flat_start..end);
        }
    }

    fn next_branch(&mut self, name: &str, rest: &[Token]) -> Result<()> {
        let Some(mut conditional) = self.input.conditionals.pop() else {
            return self.fail(format!("`#{name}` without `#if`"), "");
        };
        if name == "endif" {
            return Ok(());
        }
        if conditional.has_else {
            return self.fail(format!("`#{name}` after `#else`"), "");
        }
        conditional.has_else = name == "else";
        conditional.is_active =
            !conditional.is_settled && (conditional.has_else || self.test(name, rest)?);
        conditional.is_settled |= conditional.is_active;
        self.input.conditionals.push(conditional);
        Ok(())
    }

    fn test(&mut self, name: &str, rest: &[Token]) -> Result<bool> {
        if name.ends_with("def") {
            let symbol = self.macro_name(rest)?.symbol;
            return Ok(self.macros.contains_key(&symbol) != name.ends_with("ndef"));
        }
        self.is_unportable = false;
        let holds = self.condition(rest)?;
        if self.is_unportable {
            self.rewrite_directive(&format!("#{name} {}", u8::from(holds)));
        }
        Ok(holds)
    }

    pub(super) fn macro_name(&mut self, rest: &[Token]) -> Result<Token> {
        match rest.first() {
            Some(&name) if name.kind == Kind::Word => Ok(name),
            _ => self.fail("expected the name of a macro", ""),
        }
    }

    pub(super) fn record_macro(&mut self, name: Token, definition: Option<String>) {
        self.effects += 1;
        if self.input.path.is_some() {
            let change = (self.copy_to(self.input.position), definition);
            self.out.macro_history.entry(self.spelling(name).to_owned()).or_default().push(change);
        }
    }
}
