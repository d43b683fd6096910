//! Edits a program at its tokens, and writes it out as one file that is still the user's text.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use super::Parsed;
use super::preprocess::{Kind, Preprocessed, lexer};
use super::typed::Loc;

/// The text of an edit is taken literally: the user's macros do not apply to it. An edit inside a
/// replaced range, or inside a built-in file, has no effect.
pub struct Rewriter<'a> {
    source: &'a Preprocessed,
    before: BTreeMap<u32, String>,
    after: BTreeMap<u32, String>,
    /// By first token: the last token, and the new text.
    replacements: BTreeMap<u32, (u32, String)>,
    appended: String,
}

impl<'a> Rewriter<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        let (before, after, replacements, appended) = Default::default();
        Rewriter { source: &parsed.source, before, after, replacements, appended }
    }

    /// Several insertions at one place keep the order of the calls.
    pub fn insert_before(&mut self, loc: Loc, text: impl Into<String>) {
        self.before.entry(loc.first).or_default().push_str(&text.into());
    }

    pub fn insert_after(&mut self, loc: Loc, text: impl Into<String>) {
        self.after.entry(loc.last).or_default().push_str(&text.into());
    }

    /// Of two replacements of one range the later holds; of nested ones, the outer.
    pub fn replace(&mut self, loc: Loc, text: impl Into<String>) {
        if self.replacements.get(&loc.first).is_none_or(|(last, _)| *last <= loc.last) {
            self.replacements.insert(loc.first, (loc.last, text.into()));
        }
    }

    /// Adds to the end of the program.
    pub fn append(&mut self, text: impl Into<String>) {
        self.appended.push_str(&text.into());
    }

    /// The tokens of `loc` on one line, with macros expanded and without edits.
    pub fn text(&self, loc: Loc) -> String {
        self.source.spell(loc)
    }

    /// The white space that starts the line on which `loc` starts.
    pub fn indentation(&self, loc: Loc) -> &'a str {
        let before = &self.source.flat[..self.source.places[loc.first as usize].start as usize];
        let line = before.rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// The edited program, which needs no `-I` or `-D`.
    pub fn finish(self) -> String {
        let mut writer = Writer { edits: &self, out: String::new(), copied: 0, resume_at: 0 };
        let mut first = 0;
        for unit in self.source.places.chunk_by(|a, b| a == b) {
            let next = first + unit.len() as u32;
            if !unit[0].is_empty() {
                writer.unit(first..=next - 1, unit[0].start as usize..unit[0].end as usize);
            }
            first = next;
        }
        let mut out = writer.out + &self.source.flat[writer.copied..];
        for (name, _) in self.colliding_macros(&self.appended, usize::MAX) {
            out.extend(["#undef ", name, "\n"]);
        }
        out + &self.appended
    }

    /// The words of `text` that are the user's macros at `offset`, with their definitions.
    fn colliding_macros<'t>(&self, text: &'t str, offset: usize) -> BTreeSet<(&'t str, &'a str)> {
        let definition = |name: &str| {
            let history = self.source.macro_history.get(name)?;
            history[..history.partition_point(|(from, _)| *from <= offset)].last()?.1.as_deref()
        };
        // A directive in an edit means to ask about the user's macros.
        let words = text.lines().filter(|line| !line.starts_with('#')).flat_map(|line| {
            let words = lexer::scan_all(line).filter(|lexeme| lexeme.kind == Kind::Word);
            words.map(move |lexeme| &line[lexeme.range])
        });
        words.filter_map(|word| Some((word, definition(word)?))).collect()
    }
}

struct Writer<'r, 'a> {
    edits: &'r Rewriter<'a>,
    out: String,
    /// How much of the flat text has been dealt with.
    copied: usize,
    /// The first token after the latest replacement.
    resume_at: u32,
}

impl Writer<'_, '_> {
    /// Writes one token or one macro use, and the text that leads up to it.
    fn unit(&mut self, tokens: RangeInclusive<u32>, place: Range<usize>) {
        let (first, last) = (*tokens.start(), *tokens.end());
        self.copy(place.start, first >= self.resume_at);
        if self.must_expand(first, last) {
            let mut text = String::new();
            for token in tokens {
                if token > first && token >= self.resume_at && self.edits.source.needs_space(token)
                {
                    text.push(' ');
                }
                text.push_str(&self.opening(token));
                if token >= self.resume_at {
                    text.push_str(self.edits.source.text(token));
                }
                text.push_str(self.closing(token));
            }
            self.insert(&text);
            return self.copy(place.end, false);
        }
        let opening = self.opening(first);
        self.insert(&opening);
        self.copy(place.end, last >= self.resume_at);
        let closing = self.closing(last).to_owned();
        self.insert(&closing);
    }

    /// Whether an edit falls between the tokens of a macro use.
    fn must_expand(&self, first: u32, last: u32) -> bool {
        let Rewriter { source, before, after, replacements, .. } = self.edits;
        let ends_inside = |end: u32| (first..last).contains(&end);
        source.unportable.contains(&source.places[first as usize].start)
            || (first < last
                && (before.range(first + 1..=last).next().is_some()
                    || after.range(first..last).next().is_some()
                    || self.resume_at.checked_sub(1).is_some_and(ends_inside)
                    || (replacements.range(first..=last))
                        .any(|(start, (end, _))| *start > first || ends_inside(*end))))
    }

    /// What goes before `token`, including a replacement that starts there.
    fn opening(&mut self, token: u32) -> String {
        if token < self.resume_at {
            return String::new();
        }
        let mut text = self.edits.before.get(&token).cloned().unwrap_or_default();
        if let Some((last, replacement)) = self.edits.replacements.get(&token) {
            text.push_str(replacement);
            self.resume_at = last + 1;
        }
        text
    }

    fn closing(&self, token: u32) -> &str {
        let text = self.edits.after.get(&token).filter(|_| token + 1 >= self.resume_at);
        text.map_or("", String::as_str)
    }

    /// Moves on to `end`. Where the text is not kept its directives still are, for what follows.
    fn copy(&mut self, end: usize, is_kept: bool) {
        let Preprocessed { flat, directives, .. } = self.edits.source;
        if is_kept {
            self.out.push_str(&flat[self.copied..end]);
        } else {
            let inside = &directives[directives.partition_point(|line| line.start < self.copied)..];
            for line in inside.iter().take_while(|line| line.end <= end) {
                self.line(&flat[line.clone()]);
            }
        }
        self.copied = end;
    }

    fn insert(&mut self, text: &str) {
        let macros = self.edits.colliding_macros(text, self.copied);
        macros.iter().for_each(|(name, _)| self.line(&format!("#undef {name}")));
        self.out.push_str(text);
        macros.iter().for_each(|(_, definition)| self.line(definition));
    }

    /// Writes a directive on a line of its own, and goes on at the same indentation.
    fn line(&mut self, directive: &str) {
        let line = self.out.rsplit('\n').next().unwrap_or_default();
        let code = line.trim_start_matches([' ', '\t']);
        let indentation = line[..line.len() - code.len()].to_owned();
        if code.is_empty() {
            self.out.truncate(self.out.len() - indentation.len());
        } else {
            self.out.push('\n');
        }
        self.out.extend([directive, "\n", &indentation]);
    }
}
