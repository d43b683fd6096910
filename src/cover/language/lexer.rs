//! Text to tokens.

use crate::cover::value::Value;
use crate::source::{Diagnostic, FileId, Span};

#[derive(Debug, Clone)]
pub enum Token<'a> {
    Word(&'a str),
    /// A keyword or a piece of punctuation.
    Fixed(&'static str),
    Literal(Value),
    Text(String),
    /// A `[` that follows nothing which it could filter.
    ListStart,
}

const KEYWORDS: [&str; 6] = ["anyof", "count", "in", "let", "matches", "verify"];

/// Each comes before those that it starts with.
const PUNCTUATION: [&str; 21] = [
    "&&", "||", "==", "!=", "<=", ">=", "(", ")", "[", "]", ",", ";", ":", ".", "=", "!", "<", ">",
    "+", "-", "*",
];

type Located<'a> = (usize, Token<'a>, usize);

/// How long the faulty text is, and what is wrong with it.
type Fault = (usize, &'static str);

pub fn tokens(file: FileId, text: &str) -> Result<Vec<Located<'_>>, Diagnostic> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (length, token) = next(rest, &tokens).map_err(|(length, title)| {
            Diagnostic::error(title).at(Span::new(file, start..start + length), "")
        })?;
        tokens.extend(token.map(|token| (start, token, start + length)));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn run(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|letter| !is_part(letter)).unwrap_or(text.len())]
}

/// The length of what comes first, and its token unless it is a comment.
fn next<'a>(text: &'a str, earlier: &[Located]) -> Result<(usize, Option<Token<'a>>), Fault> {
    let previous = |back: usize| earlier.iter().rev().nth(back).map(|it| &it.1);
    let word = run(text, |it| it.is_alphanumeric() || it == '_');
    let address = run(text, |it| it.is_ascii_hexdigit() || it == ':');
    let (length, token) = if text.starts_with("//") || text.starts_with('#') {
        return Ok((run(text, |it| it != '\n').len(), None));
    } else if let Some(comment) = text.strip_prefix("/*") {
        return Ok((comment.find("*/").ok_or((2, "this comment does not end"))? + 4, None));
    } else if text.starts_with('"') {
        string(text)?
    } else if text.starts_with(|it: char| it.is_ascii_digit()) || address.matches(':').count() > 1 {
        literal(text)?
    } else if !word.is_empty() {
        let is_field = matches!(previous(0), Some(Token::Fixed(".")));
        let keyword = KEYWORDS.into_iter().find(|it| it.eq_ignore_ascii_case(word) && !is_field);
        (word.len(), keyword.map_or(Token::Word(word), Token::Fixed))
    } else {
        let stray =
            (text.chars().next().map_or(0, char::len_utf8), "this character means nothing here");
        let sign = PUNCTUATION.into_iter().find(|it| text.starts_with(it)).ok_or(stray)?;
        let follows_operand = match previous(0) {
            Some(Token::Fixed(sign)) => matches!(*sign, ")" | "]"),
            Some(Token::Word(_)) => !matches!(previous(1), Some(Token::Fixed("verify"))),
            Some(Token::Literal(_) | Token::Text(_)) => true,
            Some(Token::ListStart) | None => false,
        };
        (
            sign.len(),
            if sign == "[" && !follows_operand { Token::ListStart } else { Token::Fixed(sign) },
        )
    };
    Ok((length, Some(token)))
}

/// A backslash stays, for the sake of regular expressions, unless a quote follows it.
fn string(text: &str) -> Result<(usize, Token<'_>), Fault> {
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(1).take_while(|it| it.1 != '\n') {
        if letter == '"' && !is_escaped {
            return Ok((at + 1, Token::Text(text[1..at].replace("\\\"", "\""))));
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    Err((1, "this string does not end on its line"))
}

fn literal(text: &str) -> Result<(usize, Token<'_>), Fault> {
    let mut length = run(text, |it| it.is_alphanumeric() || "_:.".contains(it)).len();
    if let Some(rest) = text[length..].strip_prefix('/') {
        let digits = run(rest, |it| it.is_ascii_digit()).len();
        length += if digits == 0 { 0 } else { 1 + digits };
    }
    let value = Value::spelt(&text[..length]);
    Ok((
        length,
        Token::Literal(
            value.ok_or((length, "this is not a whole number, an address or a prefix"))?,
        ),
    ))
}
