//! Places as the protocol gives them: URIs, and lines with columns in UTF-16.

use std::path::{Path, PathBuf};

use lsp_types::{Location, Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A column past the end of its line stands for that end.
pub fn offset(text: &str, position: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
    let (line, mut columns) = (text[start..].lines().next().unwrap_or_default(), 0);
    let mut letters = line.char_indices().skip_while(|(_, letter)| {
        columns += letter.len_utf16();
        columns <= position.character as usize
    });
    start + letters.next().map_or(line.len(), |it| it.0)
}

pub fn position(text: &str, offset: usize) -> Position {
    let before = text.get(..offset).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    Position::new(before.matches('\n').count() as u32, line.encode_utf16().count() as u32)
}

pub fn range(text: &str, bytes: &std::ops::Range<usize>) -> Range {
    Range::new(position(text, bytes.start), position(text, bytes.end))
}

/// Nothing for a buffer that is no file.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    uri.scheme().filter(|it| it.eq_lowercase("file"))?;
    let path = percent_decode_str(uri.path().as_str()).decode_utf8().ok()?;
    // `/C:/folder`
    let has_drive = cfg!(windows) && path.get(2..3) == Some(":");
    Some(PathBuf::from(&path[usize::from(has_drive)..]))
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    let path = path.to_str().filter(|_| path.is_absolute())?.trim_start_matches(r"\\?\");
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED)).parse().ok()
}

pub fn location(uri: Uri, text: &str, bytes: &std::ops::Range<usize>) -> Location {
    Location::new(uri, range(text, bytes))
}
