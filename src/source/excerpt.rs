//! The part of a line that a diagnostic shows, where the whole would flood or command a terminal.

use std::borrow::Cow;
use std::ops::Range;

use codespan_reporting::files::{Error, Files};

use super::{Sources, Span};

/// A longer line is cut down to what is near a label.
const LONGEST_LINE: usize = 400;
/// Letters kept before a label, and from its start.
const KEPT: (usize, usize) = (30, 70);
/// Letters kept of a title, a label's text or a note.
const LONGEST_TEXT: usize = 2000;

fn is_command(letter: char) -> bool {
    letter.is_control() && !['\t', '\n'].contains(&letter)
}

fn harmless(letter: char) -> char {
    if is_command(letter) { char::REPLACEMENT_CHARACTER } else { letter }
}

/// A sentence that may quote a user's text, without its middle if it is very long.
pub fn clip(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST_TEXT && !text.contains(is_command) {
        return text.into();
    }
    let surplus = text.chars().nth(LONGEST_TEXT).is_some();
    if !surplus {
        return text.chars().map(harmless).collect();
    }
    let mut ending: Vec<char> = text.chars().rev().take(KEPT.1).collect();
    ending.reverse();
    text.chars().take(2 * KEPT.1).chain(['…']).chain(ending).map(harmless).collect()
}

/// Whether every line that is drawn for a label at `span` can be shown as it is.
pub fn is_showable(sources: &Sources, span: Span) -> bool {
    /// How many lines next to each end of a label may be drawn.
    const NEAR: usize = 4;
    let ends = [span, Span { start: span.end, ..span }].map(|end| sources.line(end) - 1);
    let near = ends.into_iter().flat_map(|line| line.saturating_sub(NEAR)..=line + NEAR);
    let mut lines = near.filter_map(|line| sources.0.line_range(span.file.0 as usize, line).ok());
    let text = sources.text(span.file);
    !sources.name(span.file).contains(is_command)
        && lines.all(|line| line.len() <= LONGEST_LINE && !text[line].contains(is_command))
}

/// One label's surroundings on its first line.
pub struct Excerpt<'a> {
    name: &'a str,
    line: usize,
    column: usize,
    text: String,
    /// Where the label lies in `text`.
    pub label: Range<usize>,
}

impl<'a> Excerpt<'a> {
    pub fn new(sources: &'a Sources, span: Span) -> Self {
        let whole = sources.text(span.file);
        let (before, after) = whole.split_at_checked(span.start as usize).unwrap_or((whole, ""));
        let before = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        let after = after.split('\n').next().unwrap_or_default();
        let letters_before = before.chars().count();

        let mut text = String::from(if letters_before > KEPT.0 { "…" } else { "" });
        text.extend(before.chars().skip(letters_before.saturating_sub(KEPT.0)).map(harmless));
        let mut label = text.len()..text.len();
        for (offset, letter) in after.char_indices().take(KEPT.1) {
            text.push(harmless(letter));
            if offset < span.range().len() {
                label.end = text.len();
            }
        }
        text.extend(after.chars().nth(KEPT.1).map(|_| '…'));
        let name = sources.name(span.file);
        Excerpt { name, line: sources.line(span), column: letters_before + 1, text, label }
    }
}

/// Each excerpt as a file of one line, which is numbered as in its source.
pub struct Excerpts<'a>(pub Vec<Excerpt<'a>>);

impl Excerpts<'_> {
    fn get(&self, index: usize) -> Result<&Excerpt<'_>, Error> {
        self.0.get(index).ok_or(Error::FileMissing)
    }
}

impl<'a> Files<'a> for Excerpts<'_> {
    type FileId = usize;
    type Name = Cow<'a, str>;
    type Source = &'a str;

    fn name(&'a self, index: usize) -> Result<Cow<'a, str>, Error> {
        Ok(clip(self.get(index)?.name))
    }

    fn source(&'a self, index: usize) -> Result<&'a str, Error> {
        Ok(&self.get(index)?.text)
    }

    fn line_index(&'a self, _index: usize, _offset: usize) -> Result<usize, Error> {
        Ok(0)
    }

    fn line_range(&'a self, index: usize, _line: usize) -> Result<Range<usize>, Error> {
        Ok(0..self.get(index)?.text.len())
    }

    fn line_number(&'a self, index: usize, _line: usize) -> Result<usize, Error> {
        Ok(self.get(index)?.line)
    }

    fn column_number(&'a self, index: usize, _line: usize, _offset: usize) -> Result<usize, Error> {
        Ok(self.get(index)?.column)
    }
}
