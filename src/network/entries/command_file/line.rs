//! The words of one command.

use std::collections::VecDeque;

use num_bigint::BigUint;

use crate::network::document::{Checked, number_of_width};
use crate::source::{Diagnostic, Span};

pub const ARROW: &str = "=>";

#[derive(Debug, Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Span,
}

impl Word<'_> {
    pub fn error(&self, title: impl Into<String>) -> Diagnostic {
        Diagnostic::error(title).at(self.span, "")
    }

    pub fn bits<T: TryFrom<BigUint>>(&self, width: u32) -> Checked<T> {
        let number = number_of_width(self.text, width, self.span)?;
        T::try_from(number).map_err(|_| self.error("this value is too large"))
    }

    /// The words on either side of `separator`.
    pub fn split(&self, separator: &str) -> Option<(Self, Self)> {
        let (left, right) = self.text.split_at(find(self.text, separator)?);
        Some((Word { text: left, ..*self }, Word { text: &right[separator.len()..], ..*self }))
    }
}

pub struct Line<'a> {
    words: VecDeque<Word<'a>>,
    pub span: Span,
}

impl<'a> Line<'a> {
    pub fn in_file(text: &'a str, span: Span) -> Self {
        Line::new(text, span, |word| {
            let start = span.start as usize + (word.as_ptr().addr() - text.as_ptr().addr());
            Span::new(span.file, start..start + word.len())
        })
    }

    /// Escapes in a quoted string hide where each word is, so all of them share its span.
    pub fn in_string(text: &'a str, span: Span) -> Self {
        Line::new(text, span, |_| span)
    }

    fn new(text: &'a str, span: Span, place: impl Fn(&str) -> Span) -> Self {
        let words = (without_comment(text).split_whitespace())
            .flat_map(|word| match find(word, ARROW) {
                Some(at) => [&word[..at], &word[at..at + ARROW.len()], &word[at + ARROW.len()..]],
                None => [word, "", ""],
            })
            .filter(|word| !word.is_empty());
        Line { words: words.map(|text| Word { text, span: place(text) }).collect(), span }
    }

    pub fn optional(&mut self) -> Option<Word<'a>> {
        self.words.pop_front()
    }

    /// The next word. `what` describes it, in case the line or its keys have ended.
    pub fn word(&mut self, what: impl std::fmt::Display) -> Checked<Word<'a>> {
        self.optional().filter(|word| word.text != ARROW).ok_or_else(|| {
            Diagnostic::error(format!("this command lacks {what}")).at(self.span, "")
        })
    }

    /// Passes the next word if it is `text`.
    pub fn skip(&mut self, text: &str) -> bool {
        let is_next = self.words.front().is_some_and(|word| word.text == text);
        is_next && self.optional().is_some()
    }

    pub fn has(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.text == text)
    }

    pub fn finish(&mut self) -> Checked<()> {
        match self.optional() {
            None => Ok(()),
            Some(extra) => Err(Diagnostic::error("this command has too many words")
                .at(extra.span, "it should end before this")),
        }
    }
}

/// In a text as short as a word, `str::find` spends most of its time preparing to search.
fn find(word: &str, mark: &str) -> Option<usize> {
    let (word, mark) = (word.as_bytes(), mark.as_bytes());
    (0..word.len()).find(|&at| word[at] == mark[0] && word[at..].starts_with(mark))
}

/// A name may hold `#` or `//`, so these start a comment only at a word's start or after a value.
fn without_comment(text: &str) -> &str {
    if find(text, "#").or(find(text, "//")).is_none() {
        return text;
    }
    for word in text.split_whitespace() {
        let Some(mark) = [find(word, "#"), find(word, "//")].into_iter().flatten().min() else {
            continue;
        };
        if mark == 0 || crate::bits::parse_number(&word[..mark]).is_some() {
            return &text[..word.as_ptr().addr() - text.as_ptr().addr() + mark];
        }
    }
    text
}
