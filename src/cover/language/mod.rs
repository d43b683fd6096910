//! Invariants as text.

pub(super) mod lexer;
pub mod syntax;

use lalrpop_util::{ParseError, lalrpop_mod};

use self::syntax::Statement;
use crate::source::{Context, Diagnostic, FileId, Reported, Span};

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/invariants.rs"
);

pub fn parse(cx: &mut Context, file: FileId) -> Result<Vec<Statement>, Reported> {
    let statements = statements(file, cx.sources.text(file)).map_err(|error| cx.error(error))?;
    if !statements.iter().any(|it| matches!(it, Statement::Invariant(_))) {
        let error = Diagnostic::error("this file has no invariant").at(Span::new(file, 0..0), "");
        return Err(cx.error(error.hint("write one such as `nodes verify all count(entries) > 0`")));
    }
    Ok(statements)
}

fn statements(file: FileId, text: &str) -> Result<Vec<Statement>, Diagnostic> {
    let tokens = lexer::tokens(file, text)?;
    let parsed = grammar::StatementsParser::new().parse(file, tokens.into_iter().map(Ok));
    parsed.map_err(|error| {
        let (range, expected) = match error {
            ParseError::User { error } => return error,
            ParseError::UnrecognizedToken { token, expected } => (token.0..token.2, expected),
            ParseError::UnrecognizedEof { location, expected } => (location..location, expected),
            ParseError::ExtraToken { token } => (token.0..token.2, Vec::new()),
            ParseError::InvalidToken { location } => (location..location, Vec::new()),
        };
        let found = &text[range.clone()];
        let error = Diagnostic::error(format!("expected {}", wanted(&expected)));
        let error = error
            .at(Span::new(file, range), if found.is_empty() { "the file ends here" } else { "" });
        match found {
            "=" => error.hint("`==` compares"),
            "and" | "or" => error.hint("write `&&` or `||`"),
            _ => error,
        }
    })
}

/// The likeliest of the tokens that could have come next.
fn wanted(expected: &[String]) -> &'static str {
    let choices = [
        ("literal", "an expression"),
        ("]", "an operator or `]`"),
        (")", "an operator or `)`"),
        ("verify", "an operator or `verify`"),
        ("name", "a name"),
        ("=", "`=`"),
    ];
    let is_expected = |token: &str| expected.iter().any(|it| it.trim_matches('"') == token);
    choices.into_iter().find(|it| is_expected(it.0)).map_or("something else", |it| it.1)
}
