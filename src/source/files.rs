//! The text of every file that has been read, and positions in it.

use std::ops::Range;

use codespan_reporting::files::{Files, SimpleFile, SimpleFiles};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub(super) u32);

/// A range of bytes in one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    /// From the start of `self` to the end of `other`; just `self` if `other` is elsewhere.
    pub fn to(self, other: Span) -> Span {
        if self.file == other.file { Span { end: other.end.max(self.end), ..self } } else { self }
    }
}

#[derive(Clone)]
pub struct Sources(pub(super) SimpleFiles<String, String>);

impl Default for Sources {
    fn default() -> Self {
        Sources(SimpleFiles::new())
    }
}

impl Sources {
    /// Adds a file. Its line ends become `\n`, so no parser meets a carriage return.
    pub fn add(&mut self, name: impl Into<String>, text: &str) -> FileId {
        // Joining files leaves their byte order marks inside, and Windows' `copy` ends the result with Ctrl-Z.
        let mut text = text.trim_end_matches('\u{1a}').replace('\u{feff}', "");
        if text.contains('\r') {
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
        }
        FileId(self.0.add(name.into(), text) as u32)
    }

    fn file(&self, file: FileId) -> &SimpleFile<String, String> {
        self.0.get(file.0 as usize).expect("a FileId comes from `add`")
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        (0..).take_while(|&at| self.0.get(at as usize).is_ok()).map(FileId)
    }

    pub fn name(&self, file: FileId) -> &str {
        self.file(file).name()
    }

    pub fn text(&self, file: FileId) -> &str {
        self.file(file).source()
    }

    pub fn snippet(&self, span: Span) -> &str {
        self.text(span.file).get(span.range()).unwrap_or_default()
    }

    /// The line on which `span` starts, from 1.
    pub fn line(&self, span: Span) -> usize {
        self.file(span.file).line_index((), span.start as usize).map_or(1, |index| index + 1)
    }

    /// The whole line on which `span` starts, trimmed.
    pub fn line_text(&self, span: Span) -> &str {
        let range = self.file(span.file).line_range((), self.line(span) - 1).unwrap_or_default();
        self.text(span.file)[range].trim()
    }
}
