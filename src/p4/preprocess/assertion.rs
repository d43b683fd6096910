//! Takes an assertion out of its quotes, so that both spellings are parsed alike.
//!
//! `@assert("if(ttl == LOW, !forward)?why")` becomes `@assert(if(ttl == 0, !forward) ? "why")`.

use std::ops::Range;

use super::lexer::{self, Lexeme};
use super::{Kind, Preprocessor, Result, Token};
use crate::source::Span;

impl Preprocessor<'_> {
    pub(super) fn is_quoted_assertion(&self, token: Token) -> bool {
        let is_after = |[at, name, open]: &[Token; 3]| {
            [self.spelling(*at), self.spelling(*open)] == ["@", "("]
                && self.spelling(*name).eq_ignore_ascii_case("assert")
        };
        self.options.reads_assertions
            && token.kind == Kind::String
            && self.out.tokens.last_chunk().is_some_and(is_after)
    }

    pub(super) fn unquote(&mut self, string: Token, place: Range<u32>) -> Result<()> {
        let (quoted, whole) = (self.spelling(string).to_owned(), self.current);
        let text = &quoted[1..quoted.len() - 1];
        // A string that a macro made, or that has several lines, has no finer places.
        let is_as_written = self.cx.sources.snippet(whole) == quoted;
        let span_of = |Range { start, end }: Range<usize>| match is_as_written {
            true => Span::new(
                whole.file,
                whole.range().start + 1 + start..whole.range().start + 1 + end,
            ),
            false => whole,
        };
        let (lexemes, mut depth) = (Vec::from_iter(lexer::scan_all(text)), 0);
        let mut rest = &lexemes[..];
        while let [first, ..] = rest {
            let word = &text[first.range.clone()];
            let is_macro = self.macros.contains_key(&self.out.symbols.intern(word));
            let (used, after) = rest.split_at(if is_macro { macro_use(text, rest) } else { 1 });
            let mut tokens = Vec::from_iter(used.iter().map(|it| Token {
                spaced: it.spaced,
                ..self.made_token(it.kind, &text[it.range.clone()])
            }));
            self.current = span_of(first.range.start..used[used.len() - 1].range.end);
            (rest, depth) = (after, depth + nesting(word));
            if is_macro {
                tokens = self.expand_all(&tokens)?;
            } else if word == "?" && depth == 0 {
                tokens.push(
                    self.made_token(Kind::String, &format!("\"{}\"", &text[first.range.end..])),
                );
                rest = &[];
            }
            tokens.into_iter().try_for_each(|token| self.push(token, place.clone()))?;
        }
        self.current = whole;
        Ok(())
    }
}

fn nesting(word: &str) -> i32 {
    i32::from(matches!(word, "(" | "[")) - i32::from(matches!(word, ")" | "]"))
}

/// How many of the lexemes are a macro's name and its arguments.
fn macro_use(text: &str, lexemes: &[Lexeme]) -> usize {
    let mut words = lexemes.iter().skip(1).map(|it| &text[it.range.clone()]).peekable();
    if words.peek() != Some(&"(") {
        return 1;
    }
    let mut depth = 0;
    let close = words.position(|word| {
        depth += nesting(word);
        depth == 0
    });
    close.map_or(1, |at| at + 2)
}
