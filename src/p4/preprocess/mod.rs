//! The C preprocessor, as p4c runs it, keeping the place where each token was written.

mod assertion;
mod condition;
mod directives;
mod includes;
pub mod lexer;
mod macros;
mod output;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::{self, Limit};
use super::{Builtins, Options};
use crate::source::{Context, Diagnostic, FileId, Loader, Reported, Span};
use directives::Conditional;
pub use lexer::Kind;
use lexer::Lexeme;
use macros::Macro;
pub use output::Preprocessed;
use output::{Symbol, Symbols, Token};

type Result<T> = std::result::Result<T, Reported>;

/// A file that is being read.
struct Input {
    file: FileId,
    text: Rc<str>,
    /// None for a built-in file, of which nothing goes into the flat text.
    path: Option<PathBuf>,
    position: usize,
    /// How much of `text` is in the flat text.
    copied: usize,
    conditionals: Vec<Conditional>,
    opened_at: Progress,
}

/// How much had been produced at some moment.
#[derive(Clone, Copy, Default)]
struct Progress {
    flat: usize,
    directives: usize,
    effects: usize,
}

struct Preprocessor<'a> {
    cx: &'a mut Context,
    loader: &'a dyn Loader,
    options: &'a Options,
    builtins: &'a Builtins,
    out: Preprocessed,
    input: Input,
    /// The files to go back to.
    suspended: Vec<Input>,
    loaded: FxHashMap<PathBuf, (FileId, Rc<str>)>,
    included_once: FxHashSet<PathBuf>,
    macros: FxHashMap<Symbol, Rc<Macro>>,
    /// The macros whose expansions are being read.
    expanding: FxHashSet<Symbol>,
    /// A token read while looking for a macro's `(`.
    lookahead: Option<Written>,
    /// The macro use or directive being worked on.
    current: Span,
    current_end: u32,
    is_unportable: bool,
    /// Counts tokens, definitions and built-in includes, to tell whether a file did anything.
    effects: usize,
    /// Whether to stop at the `architecture`'s file.
    is_scouting: bool,
    architecture: Option<&'static str>,
    used: Usage,
}

#[derive(Default)]
struct Usage {
    includes: usize,
    bytes: usize,
    emitted_bytes: usize,
    expansion: usize,
    nesting: usize,
    counter: usize,
}

/// A token of a file, before expansion.
#[derive(Clone)]
struct Written {
    token: Token,
    span: Span,
    place: Range<u32>,
}

pub fn run(
    cx: &mut Context,
    loader: &dyn Loader,
    path: &Path,
    options: &Options,
    builtins: &Builtins,
) -> Result<Preprocessed> {
    let mut this = Preprocessor::new(cx, loader, path, options, builtins)?;
    this.read_all()?;
    Ok(this.out)
}

/// What comes before a program's architecture.
#[derive(Default)]
pub struct Scouted {
    /// The first built-in file that the program includes, apart from `core.p4`.
    pub architecture: Option<&'static str>,
    symbols: Symbols,
}

impl Scouted {
    pub fn mentions(&self, word: &str) -> bool {
        self.symbols.contains(word)
    }
}

/// Reads a program as far as its architecture or its first error, and reports nothing.
pub fn scout(loader: &dyn Loader, path: &Path, options: &Options, builtins: &Builtins) -> Scouted {
    let mut cx = Context::default();
    let Ok(mut this) = Preprocessor::new(&mut cx, loader, path, options, builtins) else {
        return Scouted::default();
    };
    this.is_scouting = true;
    this.read_all().ok();
    Scouted { architecture: this.architecture, symbols: this.out.symbols }
}

/// The `-D` flags as `#define` lines.
fn define_lines(cx: &mut Context, options: &Options) -> Result<String> {
    let mut lines = String::new();
    for (name, value) in &options.defines {
        let line = format!("#define {name} {}", value.as_deref().unwrap_or("1"));
        let is_open = |lexeme: Lexeme| matches!(lexeme.kind, Kind::OpenString | Kind::OpenComment);
        let line = line.trim_end();
        if line.contains(['\n', '\r']) || line.ends_with('\\') || lexer::scan_all(line).any(is_open)
        {
            let title = format!("the definition of `{}` is not one line", name.escape_debug());
            return Err(cx.error(Diagnostic::error(title)));
        }
        lines.extend([line, "\n"]);
    }
    Ok(lines)
}

impl Input {
    fn new(file: FileId, text: Rc<str>, path: Option<PathBuf>) -> Self {
        let (conditionals, opened_at) = Default::default();
        Input { file, text, path, position: 0, copied: 0, conditionals, opened_at }
    }
}

impl<'a> Preprocessor<'a> {
    fn new(
        cx: &'a mut Context,
        loader: &'a dyn Loader,
        path: &Path,
        options: &'a Options,
        builtins: &'a Builtins,
    ) -> Result<Self> {
        let flags = define_lines(cx, options)?;
        let file = cx.load(loader, path, None)?;
        let mut this = Preprocessor {
            input: Input::new(file, cx.sources.text(file).into(), Some(path.to_owned())),
            cx,
            loader,
            options,
            builtins,
            out: Preprocessed::default(),
            suspended: Vec::new(),
            loaded: FxHashMap::default(),
            included_once: FxHashSet::default(),
            macros: FxHashMap::default(),
            expanding: FxHashSet::default(),
            lookahead: None,
            current: Span::new(file, 0..0),
            current_end: 0,
            is_unportable: false,
            effects: 0,
            is_scouting: false,
            architecture: None,
            used: Usage::default(),
        };
        this.predefine();
        if !flags.is_empty() {
            let file = this.cx.sources.add("<command line>", &flags);
            this.open(Input::new(file, flags.into(), Some(PathBuf::new())))?;
        }
        Ok(this)
    }

    fn read_all(&mut self) -> Result<()> {
        loop {
            let Written { token, span, place } = self.next_written()?;
            (self.current, self.current_end) = (span, place.end);
            if token.kind == Kind::Word && self.macros.contains_key(&token.symbol) {
                self.is_unportable = false;
                let tokens = self.expand_use(token)?;
                if self.is_unportable {
                    self.out.unportable.insert(place.start);
                }
                for token in tokens {
                    self.emit(token, place.start..self.current_end)?;
                }
            } else {
                self.emit(token, place)?;
            }
            if token.kind == Kind::End {
                return Ok(());
            }
        }
    }

    fn emit(&mut self, token: Token, place: Range<u32>) -> Result<()> {
        match self.is_quoted_assertion(token) {
            true => self.unquote(token, place),
            false => self.push(token, place),
        }
    }

    fn push(&mut self, token: Token, place: Range<u32>) -> Result<()> {
        let length = self.spelling(token).len();
        if token.kind == Kind::Word {
            self.within(limits::NAME, length)?;
        }
        self.used.emitted_bytes += length;
        self.within(limits::SOURCE_BYTES, self.used.emitted_bytes)?;
        self.out.tokens.push(token);
        self.out.spans.push(self.current);
        self.out.places.push(place);
        self.within(limits::TOKENS, self.out.tokens.len())
    }

    /// The next token of the files, after obeying the directives before it.
    fn next_written(&mut self) -> Result<Written> {
        if let Some(written) = self.lookahead.take() {
            return Ok(written);
        }
        loop {
            let lexeme = self.scan()?;
            if self.starts_directive(&lexeme) {
                self.directive(lexeme.range.start)?;
                continue;
            }
            if lexeme.kind == Kind::End && self.close()? {
                continue;
            }
            let start = self.copy_to(lexeme.range.start) as u32;
            let mut token = self.token(&lexeme);
            let span = self.span(lexeme.range);
            if token.kind == Kind::OpenString {
                token = self.finish_string(token, span)?;
            }
            self.effects += 1;
            let place = start..self.copy_to(self.input.position) as u32;
            return Ok(Written { token, span, place });
        }
    }

    /// Reads the other lines of a string. Directives among them count, as they do for p4c.
    fn finish_string(&mut self, first: Token, span: Span) -> Result<Token> {
        let mut string = self.spelling(first).to_owned();
        loop {
            let (text, start) = (self.input.text.clone(), self.input.position);
            let line = text[start..].trim_start();
            if line.is_empty() {
                return Err(self.error(span, "unclosed string", "no `\"` ends this"));
            }
            let line_start = text.len() - line.len();
            if line.starts_with('#') {
                self.input.position = line_start + 1;
                self.directive(line_start)?;
                continue;
            }
            let (kind, end) = lexer::string_end(&text, line_start);
            string.push_str(&text[start..end]);
            self.input.position = end;
            if kind == Kind::String {
                return Ok(Token { kind, symbol: self.out.symbols.intern(&string), ..first });
            }
        }
    }

    fn scan(&mut self) -> Result<Lexeme> {
        let lexeme = lexer::scan(&self.input.text, self.input.position);
        self.input.position = lexeme.range.end;
        if lexeme.kind == Kind::OpenComment {
            let span = self.span(lexeme.range.start..lexeme.range.start + 2);
            return Err(self.error(span, "unclosed comment", "no `*/` ends this"));
        }
        Ok(lexeme)
    }

    fn starts_directive(&self, lexeme: &Lexeme) -> bool {
        lexeme.starts_line && self.input.text[lexeme.range.clone()].starts_with('#')
    }

    /// Brings the flat text up to `end` of the current file, and gives its length.
    fn copy_to(&mut self, end: usize) -> usize {
        if self.input.path.is_some() && end > self.input.copied {
            self.out.flat.push_str(&self.input.text[self.input.copied..end]);
            self.input.copied = end;
        }
        self.out.flat.len()
    }

    fn token(&mut self, lexeme: &Lexeme) -> Token {
        let symbol = self.out.symbols.intern(&self.input.text[lexeme.range.clone()]);
        let Lexeme { kind, spaced, starts_line, .. } = *lexeme;
        Token { kind, symbol, spaced, starts_line, painted: false }
    }

    fn made_token(&mut self, kind: Kind, text: &str) -> Token {
        let symbol = self.out.symbols.intern(text);
        Token { kind, symbol, spaced: false, starts_line: false, painted: false }
    }

    fn spelling(&self, token: Token) -> &str {
        self.out.symbols.text(token.symbol)
    }

    fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.input.file, range)
    }

    fn error(&mut self, span: Span, title: impl Into<String>, label: &str) -> Reported {
        self.cx.error(Diagnostic::error(title).at(span, label))
    }

    fn fail<T>(&mut self, title: impl Into<String>, label: &str) -> Result<T> {
        Err(self.error(self.current, title, label))
    }

    fn within(&mut self, limit: Limit, count: usize) -> Result<()> {
        if count > limit.max { Err(self.cx.error(limit.exceeded(self.current))) } else { Ok(()) }
    }
}
