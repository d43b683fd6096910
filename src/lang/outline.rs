//! What each token does where it stands. It needs no parse, so it also serves half-written files.

use std::ops::Range;

use super::lexer::{self, Token};
use crate::source::FileId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Name,
    Keyword,
    Literal,
    /// `(` or `[` after an operand or a type.
    Applies,
    /// `(` or `[` anywhere else.
    Opens,
    Closes,
    ClosesCast,
    /// The `)` after the condition of an `if`, or the lists of a `for`.
    ClosesHeading,
    OpensType,
    ClosesType,
    /// A unary operator, `@` or `%`.
    Prefix,
    /// A binary operator, an assignment, `?`, or the `:` that answers it.
    Infix,
    /// `.`, a slice's `:`, or the `@` of an alias.
    Joins,
    /// `,`, or a comprehension's `:`.
    Separates,
    /// `;`, `{` or `}`.
    Ends,
}

#[derive(Debug, Clone)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub range: Range<usize>,
    pub role: Role,
    /// How many parentheses, square brackets and angle brackets are open before it.
    pub depth: usize,
}

struct Bracket<'a> {
    text: &'a str,
    closer: Role,
    /// How many `?` in it await their `:`.
    questions: usize,
}

/// Nothing if the text passes a limit, or ends inside a comment. `>>` is one piece where it shifts.
pub fn pieces(file: FileId, text: &str) -> Option<Vec<Piece<'_>>> {
    let tokens = lexer::tokens(file, text, &mut Vec::new())?;
    let outermost = || vec![Bracket { text: "", closer: Role::Closes, questions: 0 }];
    let (mut pieces, mut open) = (Vec::<Piece>::new(), outermost());
    let mut tokens = tokens.iter().peekable();
    while let Some((start, token, end)) = tokens.next() {
        let (mut range, depth) = (*start..*end, open.len() - 1);
        if *token == Token::JoinedGreater && open[depth].closer != Role::ClosesType {
            range.end = tokens.next().map_or(*end, |it| it.2);
        }
        let next = tokens.peek().map_or("", |it| &text[it.0..it.2]);
        let text = &text[range.clone()];
        let role = match token {
            Token::Word(_) => Role::Name,
            Token::Literal(_) | Token::Text(_) | Token::Invalid => Role::Literal,
            Token::PrefixFunction(_) => Role::Keyword,
            Token::Fixed(";" | "{" | "}") => {
                open = outermost();
                Role::Ends
            }
            _ => role_of_fixed(text, next, &pieces, &mut open),
        };
        pieces.push(Piece { text, range, role, depth });
    }
    Some(pieces)
}

fn role_of_fixed<'a>(
    text: &'a str,
    next: &str,
    before: &[Piece],
    open: &mut Vec<Bracket<'a>>,
) -> Role {
    let (previous, role) = before.last().map_or(("", Role::Ends), |it| (it.text, it.role));
    let follows_operand = matches!(role, Role::Name | Role::Literal | Role::Closes);
    let follows_keyword = |words: &[&str]| role == Role::Keyword && words.contains(&previous);
    let depth = open.len() - 1;
    let is_in_type = open[depth].closer == Role::ClosesType;
    let is_key = open.iter().rev().take(2).any(|it| it.closer == Role::ClosesType);
    let mut push = |closer, role| {
        open.push(Bracket { text, closer, questions: 0 });
        role
    };
    match text {
        "<" if follows_keyword(&["bit", "set", "dict"]) || previous == "prefix" && is_key => {
            push(Role::ClosesType, Role::OpensType)
        }
        "(" if follows_keyword(&["if", "elif", "for"]) => push(Role::ClosesHeading, Role::Opens),
        "(" if follows_operand || follows_keyword(&["reject", "report"]) => {
            push(Role::Closes, Role::Applies)
        }
        "(" if matches!(next, "bit" | "bool") && !is_in_type => push(Role::ClosesCast, Role::Opens),
        "[" if follows_operand || role == Role::ClosesType || follows_keyword(&["bool"]) => {
            push(Role::Closes, Role::Applies)
        }
        "(" | "[" => push(Role::Closes, Role::Opens),
        ")" | "]" | ">" if text != ">" || is_in_type => {
            open.pop_if(|_| depth > 0).map_or(Role::Closes, |it| it.closer)
        }
        "?" => {
            open[depth].questions += 1;
            Role::Infix
        }
        ":" if open[depth].questions > 0 => {
            open[depth].questions -= 1;
            Role::Infix
        }
        ":" if open[depth].text == "[" => Role::Joins,
        ":" | "," => Role::Separates,
        "." => Role::Joins,
        "@" if role == Role::Name => Role::Joins,
        "in" => Role::Infix,
        "not" if next == "in" => Role::Infix,
        _ if text.starts_with(|it: char| it.is_ascii_alphabetic()) => Role::Keyword,
        "!" | "~" | "@" => Role::Prefix,
        "-" | "+" | "%" if !follows_operand => Role::Prefix,
        _ => Role::Infix,
    }
}

/// The position after the `)` that ends the heading of the `if` or `for` at `at`, if it has one.
pub fn heading_end(pieces: &[Piece], at: usize) -> Option<usize> {
    pieces.get(at + 1).filter(|it| it.text == "(" && pieces[at].role == Role::Keyword)?;
    let mut rest = pieces[at..].iter().take_while(|it| it.role != Role::Ends);
    Some(at + 1 + rest.position(|it| it.role == Role::ClosesHeading)?)
}
