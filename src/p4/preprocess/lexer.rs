//! Splits text into the tokens that the preprocessor and P4 share.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// An operator, a bracket, or any stray character.
    Mark,
    /// A string that its line does not close.
    OpenString,
    OpenComment,
    End,
}

#[derive(Debug, Clone)]
pub struct Lexeme {
    pub kind: Kind,
    pub range: Range<usize>,
    /// Whether white space or a comment comes before it.
    pub spaced: bool,
    pub starts_line: bool,
}

/// Longest first. `>>` is two tokens, since it may close two lists of types.
const OPERATORS: &[&str] = &[
    "|+|=", "|-|=", "&&&", "...", "<<=", "|+|", "|-|", "{#}", "##", "..", "<<", "&&", "||", "==",
    "!=", ">=", "<=", "++", "+:", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The first token at or after `from`.
pub fn scan(text: &str, from: usize) -> Lexeme {
    let bytes = text.as_bytes();
    let mut start = from;
    let mut starts_line = from == 0;
    let (kind, end) = loop {
        match &bytes[start..] {
            [] => break (Kind::End, start),
            [b'\n', ..] => (start, starts_line) = (start + 1, true),
            [b' ' | b'\t' | 0x0b | 0x0c, ..] => start += 1,
            [b'/', b'/', ..] => start = line_end(bytes, start),
            [b'/', b'*', ..] => match text[start + 2..].find("*/") {
                Some(length) => start += length + 4,
                None => break (Kind::OpenComment, text.len()),
            },
            [b'"', ..] => break string_end(text, start + 1),
            rest @ [first, ..] if is_word_byte(*first) => {
                let kind = if first.is_ascii_digit() { Kind::Number } else { Kind::Word };
                break (kind, start + rest.iter().take_while(|&&byte| is_word_byte(byte)).count());
            }
            _ => match splice_end(bytes, start) {
                Some(end) => start = end,
                None => break (Kind::Mark, start + mark_length(&text[start..])),
            },
        }
    };
    Lexeme { kind, range: start..end, spaced: start > from, starts_line }
}

pub fn scan_all(text: &str) -> impl Iterator<Item = Lexeme> {
    std::iter::successors(Some(scan(text, 0)), |last| Some(scan(text, last.range.end)))
        .take_while(|lexeme| lexeme.kind != Kind::End)
}

fn mark_length(rest: &str) -> usize {
    let may_be_long = rest.as_bytes().get(1).is_some_and(|second| b"+-&.<#|=:".contains(second));
    let operator = may_be_long.then(|| OPERATORS.iter().find(|mark| rest.starts_with(**mark)));
    operator.flatten().map_or_else(|| rest.chars().next().map_or(0, char::len_utf8), |op| op.len())
}

/// Where the next line starts, if a backslash at `at` joins it to this one.
fn splice_end(bytes: &[u8], at: usize) -> Option<usize> {
    let rest = bytes[at..].strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(at + blanks + 2)
}

fn line_end(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte != b'\n') {
        at = splice_end(bytes, at).unwrap_or(at + 1);
    }
    at
}

/// Reads the inside of a string, through its closing quote or else to the end of the line.
pub fn string_end(text: &str, mut at: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    loop {
        match &bytes[at..] {
            [] | [b'\n', ..] => return (Kind::OpenString, at),
            [b'"', ..] => return (Kind::String, at + 1),
            [b'\\', _, ..] => at = splice_end(bytes, at).unwrap_or(at + 2),
            _ => at += 1,
        }
    }
}

/// Whether two tokens written with nothing between them would be read as other tokens.
pub fn would_join(left: &str, right: &str) -> bool {
    scan(&format!("{left}{right}"), 0).range != (0..left.len())
}
