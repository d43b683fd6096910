//! The formatted text as it grows, and the places of comments in it.

pub const WIDTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    None,
    Space,
    Line,
    /// A new line, after a blank one if the source has any there.
    Paragraph,
}

/// What stands between two tokens.
#[derive(Default)]
pub struct Gap<'a> {
    comments: Vec<Comment<'a>>,
    /// After the last comment.
    newlines: usize,
}

struct Comment<'a> {
    /// Before it.
    newlines: usize,
    text: &'a str,
}

impl<'a> Gap<'a> {
    pub fn of(mut rest: &'a str) -> Self {
        let mut comments = Vec::new();
        while let Some(start) = rest.find('/') {
            let (space, from) = rest.split_at(start);
            let length = match from.strip_prefix("/*") {
                Some(inner) => inner.find("*/").map(|it| it + 4),
                None => from.find('\n'),
            };
            let text;
            (text, rest) = from.split_at(length.unwrap_or(from.len()));
            comments.push(Comment { newlines: space.matches('\n').count(), text: text.trim_end() });
        }
        Gap { comments, newlines: rest.matches('\n').count() }
    }

    pub fn has_comments(&self) -> bool {
        !self.comments.is_empty()
    }

    pub fn is_on_one_line(&self) -> bool {
        self.newlines == 0
    }
}

#[derive(Default)]
struct Line {
    indent: usize,
    text: String,
    /// A `//` comment after code.
    remark: Option<String>,
}

#[derive(Default)]
pub struct Page {
    lines: Vec<Line>,
}

impl Page {
    pub fn column(&self) -> usize {
        self.lines.last().map_or(0, Line::width)
    }

    /// Whether this line goes on with a statement that began on an earlier one, at `indent`.
    pub fn is_continued(&self, indent: usize) -> bool {
        self.lines.last().is_some_and(|it| it.indent > indent)
    }

    fn start_line(&mut self, indent: usize, after_blank: bool, text: &str) {
        if after_blank && !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.lines.push(Line { indent, text: text.to_owned(), remark: None });
    }

    /// A comment stays after the code that it followed, or on a line of its own. Says whether any
    /// has begun a line.
    pub fn comments(&mut self, gap: &Gap, spacing: Spacing, indent: usize) -> bool {
        let mut has_begun_line = false;
        for &Comment { newlines, text } in &gap.comments {
            match self.lines.last_mut().filter(|_| newlines == 0) {
                Some(line) if text.starts_with("//") => line.remark = Some(text.to_owned()),
                Some(line) => line.text.extend([" ", text]),
                None => {
                    let allows_blank = has_begun_line || spacing == Spacing::Paragraph;
                    self.start_line(indent, allows_blank && newlines > 1, text);
                    has_begun_line = true;
                }
            }
        }
        has_begun_line
    }

    pub fn put(&mut self, gap: &Gap, text: &str, spacing: Spacing, indent: usize) {
        let has_begun_line = self.comments(gap, spacing, indent);
        let starts_line = match gap.comments.last() {
            Some(last) if last.text.starts_with("//") => true,
            Some(_) if has_begun_line => gap.newlines > 0,
            _ => matches!(spacing, Spacing::Line | Spacing::Paragraph),
        };
        match self.lines.last_mut().filter(|_| !starts_line) {
            Some(line) if spacing == Spacing::None && !gap.has_comments() => line.text += text,
            Some(line) => line.text.extend([" ", text]),
            None => {
                let allows_blank = has_begun_line || spacing == Spacing::Paragraph;
                self.start_line(indent, allows_blank && gap.newlines > 1, text);
            }
        }
    }

    /// The comments at the ends of neighbouring lines start in one column.
    pub fn finish(self) -> String {
        let mut out = String::new();
        for lines in self.lines.chunk_by(|a, b| a.remark.is_some() && b.remark.is_some()) {
            let widest = lines.iter().map(Line::width).max().unwrap_or(0);
            for line in lines {
                out.extend([&" ".repeat(line.indent), &line.text[..]]);
                if let Some(remark) = &line.remark {
                    out.extend([&" ".repeat(widest + 1 - line.width()), &remark[..]]);
                }
                out.push('\n');
            }
        }
        out
    }
}

impl Line {
    fn width(&self) -> usize {
        match self.text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => self.indent + self.text.chars().count(),
        }
    }
}
