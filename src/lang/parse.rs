//! Tokens to syntax, going on after an error so that one run shows them all.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use lalrpop_util::{ErrorRecovery, ParseError, lalrpop_mod};

use super::lexer::{self, KEYWORDS, Located, Token};
use super::limits;
use super::syntax::{Expr, ExprKind, File, Length, Name, Stmt, StmtKind, Type, TypeKind};
use crate::source::{Diagnostic, FileId, Span};

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/tpc.rs"
);

type Error<'a> = ParseError<usize, Token<'a>, ()>;

/// How many forgotten semicolons are put back; each costs another parse.
const REPAIRS: usize = 20;

/// `None` if too little of the file can be read to check the rest.
pub fn parse<'a>(id: FileId, text: &'a str, diagnostics: &mut Vec<Diagnostic>) -> Option<File<'a>> {
    let mut tokens = lexer::tokens(id, text, diagnostics)?;
    if let Err(error) = check_outline(id, &tokens) {
        diagnostics.push(error);
        return None;
    }
    let mut repairs = 0;
    loop {
        let mut build = Builder { file: id, text, errors: Vec::new(), diagnostics: Vec::new() };
        let parsed = grammar::ItemsParser::new().parse(&mut build, tokens.iter().cloned().map(Ok));
        let items = parsed.map_err(|error| build.errors.push((error, 0..0))).ok();
        let forgotten =
            build.errors.iter().find_map(|(error, _)| forgotten_semicolon(error, &tokens, text));
        if let Some(index) = forgotten.filter(|_| repairs < REPAIRS) {
            let (start, _, end) = tokens[index - 1];
            let error = Diagnostic::error("missing `;`");
            diagnostics.push(error.at(build.span(start..end), "add one after this"));
            tokens.insert(index, (end, Token::Fixed(";"), end));
            repairs += 1;
            continue;
        }
        let mut skipped_words = HashSet::new();
        for (position, (error, skipped)) in build.errors.iter().enumerate() {
            let first = tokens.partition_point(|token| token.0 < skipped.start);
            let skipped = tokens[first..].iter().take_while(|token| token.0 < skipped.end);
            skipped_words.extend(skipped.map(|token| &text[token.0..token.2]));
            let statement = &tokens[first..];
            diagnostics.extend(build.describe(error, statement, position > 0));
        }
        diagnostics.append(&mut build.diagnostics);
        return Some(File { id, text, items: items?, skipped_words });
    }
}

/// Checks that braces pair up, and that the parser's work is bounded.
fn check_outline(file: FileId, tokens: &[Located]) -> Result<(), Diagnostic> {
    let mut open = Vec::new();
    let mut statement_tokens = 0;
    for (start, token, end) in tokens {
        let span = Span::new(file, *start..*end);
        statement_tokens += 1;
        match token {
            Token::Fixed("{") if open.len() == limits::NESTING as usize => {
                return Err(too_deep(span));
            }
            Token::Fixed("{") => open.push(span),
            Token::Fixed("}") if open.pop().is_none() => {
                return Err(Diagnostic::error("this `}` closes nothing").at(span, ""));
            }
            Token::Fixed("}" | ";") => statement_tokens = 0,
            _ if statement_tokens > limits::STATEMENT_TOKENS => {
                let title = format!("a statement may have {} tokens", limits::STATEMENT_TOKENS);
                return Err(Diagnostic::error(title).at(span, "passed here"));
            }
            _ => {}
        }
    }
    match open.pop() {
        Some(span) => Err(Diagnostic::error("this `{` is never closed").at(span, "")),
        None => Ok(()),
    }
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(format!("this nests more than {} deep", limits::NESTING))
        .at(Span { end: span.start + 1, ..span }, "")
        .hint("each operator of a chain and each `elif` is a level; name a part with a variable")
}

/// The index of the token before which a line ended with no `;`, if that is the cause of `error`.
fn forgotten_semicolon(error: &Error, tokens: &[Located], text: &str) -> Option<usize> {
    let (index, expected) = match error {
        ParseError::UnrecognizedEof { expected, .. } => (tokens.len(), expected),
        ParseError::UnrecognizedToken { token, expected } => {
            (tokens.partition_point(|other| other.0 < token.0), expected)
        }
        _ => return None,
    };
    let (_, previous, end) = tokens.get(index.checked_sub(1)?)?;
    let ends_line = tokens.get(index).is_none_or(|(start, next, _)| match next {
        Token::Fixed("}" | "else" | "elif") => true,
        Token::Fixed("{" | ";") | Token::Invalid => false,
        _ => text[*end..*start].contains('\n'),
    });
    let could_end = !matches!(previous, Token::Fixed(";" | "{" | "}"));
    (ends_line && could_end && expected.iter().any(|token| token == r#"";""#)).then_some(index)
}

/// What the grammar's actions call.
pub struct Builder<'a> {
    file: FileId,
    text: &'a str,
    /// Each with the text that was skipped because of it.
    errors: Vec<(Error<'a>, Range<usize>)>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Builder<'a> {
    pub fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.file, range)
    }

    /// Cuts off a tree that is too deep, since even dropping one would overflow the stack.
    pub fn expr(&mut self, (kind, span): (ExprKind<'a>, Span)) -> Expr<'a> {
        let depth = kind.inner_depth() + 1;
        Expr { kind: if self.allows(depth, span) { kind } else { ExprKind::Invalid }, span, depth }
    }

    pub fn stmt(&mut self, (kind, span): (StmtKind<'a>, Span)) -> Stmt<'a> {
        let depth = kind.inner_depth() + 1;
        let kind = if self.allows(depth, span) { kind } else { StmtKind::Block(Vec::new()) };
        Stmt { kind, span, depth }
    }

    fn allows(&mut self, depth: u32, span: Span) -> bool {
        if depth == limits::NESTING + 1 {
            self.diagnostics.push(too_deep(span));
        }
        depth <= limits::NESTING
    }

    pub fn recover(
        &mut self,
        recovery: ErrorRecovery<usize, Token<'a>, ()>,
        skipped: Range<usize>,
    ) -> Result<(), Error<'a>> {
        self.errors.push((recovery.error, skipped));
        match self.errors.len() < limits::DIAGNOSTICS {
            true => Ok(()),
            false => Err(ParseError::User { error: () }),
        }
    }

    /// Reports `bit<8> xs[4]`, and goes on with the type that was meant.
    pub fn misplaced_brackets(
        &mut self,
        mut ty: Type<'a>,
        name: Name,
        (length, span): (Length<'a>, Span),
    ) -> Type<'a> {
        let (item, brackets) = (&self.text[ty.span.range()], &self.text[span.range()]);
        self.diagnostics.push(
            Diagnostic::error("a list's brackets follow its type")
                .at(span, "")
                .hint(format!("write `{item}{brackets} {}`", name.text)),
        );
        if let TypeKind::Value(value) = &mut ty.kind {
            value.length = Some(length);
        }
        ty
    }

    /// `statement` holds the tokens from the start of the statement at fault.
    fn describe(
        &self,
        error: &Error,
        statement: &[Located],
        follows_error: bool,
    ) -> Option<Diagnostic> {
        let ((start, token, end), expected) = match error {
            ParseError::UnrecognizedToken { token, expected } => (token, expected),
            ParseError::UnrecognizedEof { location, expected } => {
                let span = self.span(*location..*location);
                let error = Diagnostic::error("the file ends too early");
                return Some(error.at(span, expectation(expected)));
            }
            ParseError::User { .. } => return None,
            ParseError::InvalidToken { location }
            | ParseError::ExtraToken { token: (location, ..) } => {
                return Some(
                    Diagnostic::error("syntax error").at(self.span(*location..*location), ""),
                );
            }
        };
        // Skipping a broken `if` strands its `else`.
        let is_stranded = follows_error && matches!(token, Token::Fixed("else" | "elif"));
        if is_stranded || *token == Token::Invalid {
            return None;
        }
        let found = &self.text[*start..*end];
        let error = Diagnostic::error(format!("unexpected `{found}`"))
            .at(self.span(*start..*end), expectation(expected));
        let wants = |token: &str| expected.iter().any(|other| other.trim_matches('"') == token);
        Some(match (found, statement.first()) {
            ("=", _) if wants("==") => error.hint("to compare, write `==`"),
            ("and", _) if wants("&&") => error.hint("write `&&`"),
            ("or", _) if wants("||") => error.hint("write `||`"),
            ("++", _) if wants("+=") => error.hint("write `+= 1`"),
            _ if KEYWORDS.contains(&found) && wants("name") && !wants("(") => {
                error.hint(format!("`{found}` is a keyword; choose another name"))
            }
            (_, Some((_, Token::Word("when"), _))) => {
                error.hint("`when` goes among the declarations, outside every block")
            }
            (_, Some((_, Token::Fixed("def"), _))) => {
                error.hint("a function is written `def name(a, b) = value;`")
            }
            (_, Some((_, Token::Word(word), _))) => error.suggest(word, KEYWORDS),
            _ => error,
        })
    }
}

/// Sums up the tokens that could have come next.
fn expectation(expected: &[String]) -> String {
    let tokens: BTreeSet<&str> = expected.iter().map(|token| token.trim_matches('"')).collect();
    let summary = |word| tokens.contains(word);
    if summary("reject") {
        return "expected a statement".into();
    } else if summary("def") {
        return "expected a declaration or a block".into();
    } else if summary("literal") {
        return "expected an expression".into();
    } else if summary("+=") {
        return "expected an assignment or a call".into();
    }
    let mut choices = Vec::new();
    for token in &tokens {
        match *token {
            "name" => choices.push("a name".to_string()),
            "string" => choices.push("a path between two `\"`".to_string()),
            "joined >" => {}
            ")" | "]" | "," | ";" | ":" => choices.push(format!("`{token}`")),
            _ if !summary("*") => choices.push(format!("`{token}`")),
            _ => {}
        }
    }
    if summary("*") {
        choices.push("an operator".into());
    }
    match choices.split_last() {
        Some((last, [])) => format!("expected {last}"),
        Some((last, others)) => format!("expected {} or {last}", others.join(", ")),
        None => String::new(),
    }
}
