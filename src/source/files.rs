//! The text of every file that has been read, and positions in it.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use codespan_reporting::files::{Files, SimpleFile, SimpleFiles};

/// The largest text file that a [`Loader`] hands over.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// Each line takes memory of its own, however short it is.
const MAX_LINES: usize = 4_000_000;

/// How the core reads files without doing I/O itself.
pub trait Loader {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    fn is_file(&self, path: &Path) -> bool;
}

/// Takes UTF-8, unless a byte order mark says otherwise or it can only be Windows-1252.
pub fn decode_text(bytes: &[u8]) -> String {
    let has_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
    let encoding = if has_utf8 { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    let text = encoding.decode(bytes).0;
    // Joining files leaves their marks inside, and Windows' `copy` ends the result with Ctrl-Z.
    text.trim_end_matches('\u{1a}').replace('\u{feff}', "")
}

pub fn read_text(loader: &dyn Loader, path: &Path) -> io::Result<String> {
    let text = decode_text(&loader.read(path)?);
    if text.contains('\0') {
        return Err(io::Error::other("it is not text, or it is UTF-16 with no byte order mark"));
    }
    if ['\n', '\r'].into_iter().any(|end| text.matches(end).nth(MAX_LINES).is_some()) {
        return Err(io::Error::other(format!("it has over {MAX_LINES} lines")));
    }
    Ok(text)
}

/// Files held in memory.
#[derive(Default, Clone)]
pub struct MemoryLoader(pub HashMap<PathBuf, Vec<u8>>);

impl MemoryLoader {
    pub fn with(mut self, path: impl Into<PathBuf>, text: impl Into<Vec<u8>>) -> Self {
        self.0.insert(path.into(), text.into());
        self
    }
}

impl Loader for MemoryLoader {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn is_file(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }
}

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

    /// From the start of `self` to the end of `other`; just `self` if `other` is elsewhere.
    pub fn to(self, other: Span) -> Span {
        if self.file == other.file { Span { end: other.end.max(self.end), ..self } } else { self }
    }
}

pub struct Sources(pub(super) SimpleFiles<String, String>);

impl Default for Sources {
    fn default() -> Self {
        Sources(SimpleFiles::new())
    }
}

impl Sources {
    /// Adds a file. Its line ends become `\n`, so no parser meets a carriage return.
    pub fn add(&mut self, name: impl Into<String>, text: &str) -> FileId {
        let text = match text.contains('\r') {
            true => text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"),
            false => text.to_owned(),
        };
        FileId(self.0.add(name.into(), text) as u32)
    }

    fn file(&self, file: FileId) -> &SimpleFile<String, String> {
        self.0.get(file.0 as usize).expect("a FileId comes from `add`")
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
