//! Laying out a property. Only the white space between its tokens and comments changes.
//!
//! ```text
//! check{                                check {
//! if(a>1)reject;  // why         =>         if (a > 1) reject; // why
//!   else{x=1;y=2;}}                         else {
//!                                               x = 1;
//!                                               y = 2;
//!                                           }
//!                                       }
//! ```

mod page;
mod spacing;

use self::page::{Gap, Page, Spacing, WIDTH};
use self::spacing::{breaks_before, flat_width, is_spaced};
use super::outline::{Piece, Role, heading_end, pieces};
use super::{limits, parse};
use crate::source::{Context, Diagnostic, FileId, Reported, Severity, Span};

const INDENT: usize = 4;

/// A file with a syntax error is refused, since its structure would be a guess.
pub fn format(cx: &mut Context, file: FileId) -> Result<String, Reported> {
    let (text, mut errors) = (cx.sources.text(file), Vec::new());
    let whole = |title: &str| Diagnostic::error(title).at(Span::new(file, 0..0), "");
    if text.len() > limits::FILE_BYTES {
        errors.push(whole("this file is larger than a property may be"));
    } else {
        parse::parse(file, text, &mut errors);
    }
    errors.retain(|it| it.severity == Severity::Error);
    let Some(written) = pieces(file, text).filter(|_| errors.is_empty()) else {
        cx.diagnostics.extend(errors);
        return Err(Reported);
    };
    let formatted = Formatter::new(text, &written).file();
    let is_same = |a: &Piece, b: &Piece| (a.text, a.role) == (b.text, b.role);
    let is_faithful = pieces(file, &formatted).is_some_and(|read| {
        read.len() == written.len() && read.iter().zip(&written).all(|(a, b)| is_same(a, b))
    });
    match is_faithful {
        true => Ok(formatted),
        false => Err(cx.error(whole("formatting would change this file's tokens"))),
    }
}

struct Formatter<'a> {
    pieces: &'a [Piece<'a>],
    /// What stands before each piece, and then before the end.
    gaps: Vec<Gap<'a>>,
    page: Page,
    /// The next piece.
    at: usize,
}

impl<'a> Formatter<'a> {
    fn new(text: &'a str, pieces: &'a [Piece<'a>]) -> Self {
        let starts = [0].into_iter().chain(pieces.iter().map(|it| it.range.end));
        let ends = pieces.iter().map(|it| it.range.start).chain([text.len()]);
        let gaps = starts.zip(ends).map(|(start, end)| Gap::of(&text[start..end])).collect();
        Formatter { pieces, gaps, page: Page::default(), at: 0 }
    }

    fn file(mut self) -> String {
        while self.at < self.pieces.len() {
            self.statement(Spacing::Paragraph, 0);
        }
        self.page.comments(&self.gaps[self.at], Spacing::Paragraph, 0);
        self.page.finish()
    }

    fn peek(&self) -> &'a str {
        self.pieces.get(self.at).map_or("", |it| it.text)
    }

    /// `indent` is for a line that the piece may come to start.
    fn put(&mut self, spacing: Spacing, indent: usize) {
        self.page.put(&self.gaps[self.at], self.peek(), spacing, indent);
        self.at += 1;
    }

    /// The position of the next `;`, `{` or `}`.
    fn next_end(&self, from: usize) -> usize {
        let mut rest = self.pieces[from..].iter();
        rest.position(|it| it.role == Role::Ends).map_or(self.pieces.len() - 1, |it| from + it)
    }

    fn fits(&self, end: usize) -> bool {
        let has_comment = self.gaps[self.at..end].iter().any(Gap::has_comments);
        !has_comment && self.page.column() + 1 + flat_width(&self.pieces[self.at..end]) <= WIDTH
    }

    fn statement(&mut self, spacing: Spacing, indent: usize) {
        let word = self.peek();
        let is_control = matches!(word, "if" | "elif" | "for");
        let Some(end) = heading_end(self.pieces, self.at).filter(|_| is_control) else {
            let end = self.next_end(self.at);
            if self.pieces[end].text != "{" {
                return self.run(end + 1, spacing, indent);
            }
            let spacing = if end > self.at { self.heading(end, spacing, indent) } else { spacing };
            return self.block(spacing, indent);
        };
        self.heading(end, spacing, indent);
        let is_braced = self.body(indent);
        // An `else` belongs to the nearest `if`, which has already taken its own.
        let spacing = if is_braced { Spacing::Space } else { Spacing::Line };
        match self.peek() {
            "elif" if word != "for" => self.statement(spacing, indent),
            "else" if word != "for" => {
                self.put(spacing, indent);
                match self.peek() {
                    "if" => self.statement(Spacing::Space, indent),
                    _ => _ = self.body(indent),
                }
            }
            _ => {}
        }
    }

    fn heading(&mut self, end: usize, spacing: Spacing, indent: usize) -> Spacing {
        self.run(end, spacing, indent);
        Spacing::Space
    }

    /// What an `if`, an `else` or a `for` governs. Says whether it ends with a `}` that starts a line.
    fn body(&mut self, indent: usize) -> bool {
        let end = self.next_end(self.at);
        match self.peek() {
            "{" => {
                self.block(Spacing::Space, indent);
                return self.page.column() == indent + 1;
            }
            ";" => self.put(Spacing::None, indent + INDENT),
            _ if self.is_simple(end) && self.fits(end + 1) && !self.page.is_continued(indent) => {
                self.statement(Spacing::Space, indent + INDENT);
            }
            _ => self.statement(Spacing::Line, indent + INDENT),
        }
        false
    }

    /// Whether the statement ends at `end`, with no block and no `else` of its own.
    fn is_simple(&self, end: usize) -> bool {
        let has_if = self.pieces[self.at..end].iter().any(|it| it.text == "if");
        let has_else =
            self.pieces.get(end + 1).is_some_and(|it| matches!(it.text, "else" | "elif"));
        self.pieces[end].text == ";" && !(has_if && has_else)
    }

    fn block(&mut self, spacing: Spacing, indent: usize) {
        self.put(spacing, indent);
        if self.peek() == "}" && !self.gaps[self.at].has_comments() {
            return self.put(Spacing::None, indent);
        }
        // A block of one statement stays on one line, if it was written so.
        let end = self.next_end(self.at);
        let is_short = self.pieces[end].text == ";"
            && self.pieces.get(end + 1).is_some_and(|it| it.text == "}")
            && self.gaps[self.at..end + 2].iter().all(Gap::is_on_one_line)
            && !self.page.is_continued(indent)
            && self.fits(end + 2);
        if is_short {
            self.run(end + 1, Spacing::Space, indent);
            return self.put(Spacing::Space, indent);
        }
        let mut spacing = Spacing::Line;
        while self.at + 1 < self.pieces.len() && self.peek() != "}" {
            self.statement(spacing, indent + INDENT);
            spacing = Spacing::Paragraph;
        }
        self.page.comments(&self.gaps[self.at], spacing, indent + INDENT);
        self.page.put(&Gap::default(), self.peek(), Spacing::Line, indent);
        self.at += 1;
    }

    /// The pieces up to `end`, on as few lines as hold them.
    fn run(&mut self, end: usize, spacing: Spacing, indent: usize) {
        // The `{` after a heading needs room too.
        let has_brace = self.pieces.get(end).is_some_and(|it| it.text == "{");
        let last = end + usize::from(has_brace && self.pieces[end - 1].role != Role::Ends);
        self.put(spacing, indent);
        // The depth of each line's first piece, so that deeper lines are indented further.
        let mut depths: Vec<usize> = Vec::new();
        while self.at < end {
            let (line, depth) = (&self.pieces[self.at - 1..last], self.pieces[self.at].depth);
            let inner = indent + INDENT * (1 + depths.iter().filter(|&&it| it < depth).count());
            let spacing = match breaks_before(line, self.page.column(), inner) {
                true => Spacing::Line,
                false if is_spaced(&line[0], &line[1]) => Spacing::Space,
                false => Spacing::None,
            };
            if spacing == Spacing::Line {
                depths.retain(|&it| it < depth);
                depths.push(depth);
            }
            self.put(spacing, inner);
        }
    }
}
