//! Text to tokens.

use logos::Logos;

use super::limits;
use super::literal::{self, Literal};
use crate::source::{Diagnostic, FileId, Span};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A keyword or a piece of punctuation.
    Fixed(&'a str),
    Literal(Literal),
    Text(String),
    /// `length` or `abs` before an operand with no parentheses.
    PrefixFunction(&'a str),
    /// The first half of `>>`, which is a shift or closes two types.
    JoinedGreater,
    /// Its error has been reported.
    Invalid,
}

pub type Located<'a> = (usize, Token<'a>, usize);

/// Words such as `control`, `init` and `count` are not here, so they remain free as names.
pub const KEYWORDS: [&str; 13] = [
    "bit", "bool", "dict", "elif", "else", "for", "if", "in", "not", "pass", "reject", "report",
    "set",
];

#[derive(Logos, Clone, Copy)]
#[logos(skip r"[\s\u{feff}]+")]
enum Lexeme {
    #[token("//")]
    LineComment,
    #[token("/*")]
    BlockComment,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex("[0-9]")]
    Digit,
    #[token("\"")]
    Quote,
    #[regex(r"[-+*/%&|^~!<>=?:;,.@()\[\]{}]")]
    #[regex(r"[-+|&^=!<>]=|&&|\|\||<<|\+\+")]
    Punctuation,
}

/// A token, or the title and label of an error, and how many bytes it takes.
type Scanned<'a> = (Result<Token<'a>, (&'static str, String)>, usize);

/// The tokens of `text`, or `None` if it passes a limit or ends inside a comment.
pub fn tokens<'a>(
    file: FileId,
    text: &'a str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<Located<'a>>> {
    let mut tokens: Vec<Located> = Vec::new();
    let mut lexer = Lexeme::lexer(text);
    while let Some(lexeme) = lexer.next() {
        let (start, matched) = (lexer.span().start, lexer.slice());
        let rest = &text[start..];
        let here = |title: String| {
            Diagnostic::error(title).at(Span::new(file, start..start + matched.len()), "")
        };
        let comment = match lexeme {
            Ok(Lexeme::LineComment) => Some(rest.find('\n').unwrap_or(rest.len())),
            Ok(Lexeme::BlockComment) => {
                let Some(length) = rest[2..].find("*/") else {
                    diagnostics.push(here("this comment is never closed".into()));
                    return None;
                };
                Some(length + 4)
            }
            _ => None,
        };
        if let Some(length) = comment {
            lexer.bump(length - matched.len());
            continue;
        }
        if tokens.len() == limits::TOKENS {
            diagnostics.push(here(format!("a property may have {} tokens", limits::TOKENS)));
            return None;
        }
        let previous = tokens.last().map(|(_, token, _)| token);
        let (token, length) = scan(lexeme.ok(), matched, rest, previous);
        lexer.bump(length - matched.len());
        let token = token.unwrap_or_else(|(title, label)| {
            if previous != Some(&Token::Invalid) {
                let span = Span::new(file, start..start + length);
                diagnostics.push(Diagnostic::error(title).at(span, label));
            }
            Token::Invalid
        });
        tokens.push((start, token, start + length));
    }
    mark_contextual_keywords(&mut tokens);
    Some(tokens)
}

fn scan<'a>(
    lexeme: Option<Lexeme>,
    matched: &'a str,
    rest: &'a str,
    previous: Option<&Token>,
) -> Scanned<'a> {
    let literal = |(literal, length): literal::Scanned| {
        (literal.map(Token::Literal).map_err(|label| ("invalid literal", label)), length)
    };
    if let Some(address) = literal::scan_address(rest) {
        return literal(address);
    }
    let token = match (lexeme, matched) {
        (Some(Lexeme::Digit), _) => return literal(literal::scan_number(rest)),
        (Some(Lexeme::Quote), _) => return scan_text(rest),
        (Some(Lexeme::Word), _) if matches!(previous, Some(Token::Fixed("." | "@"))) => {
            Token::Word(matched)
        }
        (_, "true" | "false") => Token::Literal(Literal::Bool(matched == "true")),
        (Some(Lexeme::Word), _) if !KEYWORDS.contains(&matched) => Token::Word(matched),
        (_, "|") if rest.starts_with("|+|") || rest.starts_with("|-|") => {
            return (Ok(Token::Fixed(&rest[..3])), 3);
        }
        (_, ">") if rest.starts_with(">>") => Token::JoinedGreater,
        (Some(_), _) => Token::Fixed(matched),
        (None, _) => {
            let label = match matched {
                "#" => "a comment starts with `//`",
                "'" | "“" | "”" => "a message goes between two `\"`",
                _ => "",
            };
            return (Err(("unexpected character", label.into())), matched.len());
        }
    };
    (Ok(token), matched.len())
}

fn scan_text(rest: &str) -> Scanned<'_> {
    let mut text = String::new();
    let mut is_valid = true;
    let mut characters = rest.char_indices().skip(1).take_while(|(_, next)| *next != '\n');
    while let Some((offset, character)) = characters.next() {
        match character {
            '"' if is_valid => return (Ok(Token::Text(text)), offset + 1),
            '"' => {
                let label = r#"the escapes are `\"`, `\\`, `\n` and `\t`"#;
                return (Err(("unknown escape in a message", label.into())), offset + 1);
            }
            '\\' => match characters.next() {
                Some((_, 'n')) => text.push('\n'),
                Some((_, 't')) => text.push('\t'),
                Some((_, escaped @ ('"' | '\\'))) => text.push(escaped),
                _ => is_valid = false,
            },
            _ => text.push(character),
        }
    }
    (
        Err(("this message is never closed", "it must end on this line".into())),
        rest.find('\n').unwrap_or(rest.len()),
    )
}

/// `when`, `import`, `def`, `property`, `length` and `abs` are keywords only where a name could not stand.
fn mark_contextual_keywords(tokens: &mut [Located]) {
    // For each open brace, whether it holds a property's items.
    let (mut braces, mut opens_property) = (Vec::new(), false);
    for index in 0..tokens.len() {
        let previous = index.checked_sub(1).map(|previous| &tokens[previous].1);
        let next = tokens.get(index + 1).map(|next| &next.1);
        let is_among_items = braces.last().is_none_or(|holds_items| *holds_items);
        let starts_item =
            is_among_items && matches!(previous, None | Some(Token::Fixed(";" | "{" | "}")));
        let follows_use = is_among_items && previous == Some(&Token::Fixed(")"));
        let is_qualified = matches!(previous, Some(Token::Fixed("." | "@")));
        tokens[index].1 = match (&tokens[index].1, next) {
            (Token::Fixed("{"), _) => {
                braces.push(std::mem::take(&mut opens_property));
                continue;
            }
            (Token::Fixed("}"), _) => {
                braces.pop();
                continue;
            }
            (Token::Word("when"), _) if starts_item || follows_use => Token::Fixed("when"),
            (Token::Word("import"), Some(Token::Text(_) | Token::Word(_))) if starts_item => {
                Token::Fixed("import")
            }
            (&Token::Word(word @ ("def" | "property")), Some(Token::Word(_))) if starts_item => {
                opens_property = word == "property";
                Token::Fixed(word)
            }
            (&Token::Word(word @ ("length" | "abs")), _)
                if !is_qualified && starts_operand(tokens[index].2, &tokens[index + 1..]) =>
            {
                Token::PrefixFunction(word)
            }
            _ => continue,
        };
    }
}

/// Whether `rest` starts an operand on the same footing as `xs` in `length xs`, which ends at `end`.
fn starts_operand(end: usize, rest: &[Located]) -> bool {
    match rest {
        [(_, Token::Word(_) | Token::Literal(_) | Token::Fixed("@" | "~"), _), ..] => true,
        [(start, Token::Fixed("["), _), ..] => *start > end,
        [(start, Token::Fixed("%"), sigil_end), (next, Token::Word(_), _), ..] => {
            *start > end && sigil_end == next
        }
        _ => false,
    }
}
