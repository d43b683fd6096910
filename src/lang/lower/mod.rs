//! Syntax to a monitor: resolves names, checks types and removes sugar, in one walk.

mod alerts;
mod blocks;
mod build;
mod calls;
mod convert;
mod declarations;
mod definitions;
mod expressions;
mod fields;
mod lists;
mod operators;
mod outside;
mod scope;
mod statements;
mod statics;
mod uses;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use self::scope::Scopes;
pub use self::uses::lower;
use super::infer::{Guesses, Uses};
use super::syntax::File;
use super::{Environment, limits};
use crate::monitor::{AlertValue, Builtin, Expr, FieldId, Monitor, StaticId};
use crate::source::{Diagnostic, Reported, Span};

/// Each round of inference uncovers the uses that a wrong guess hid; real properties need three.
const ROUNDS: usize = 12;

type Lowered<T> = Result<T, Reported>;

/// A property file, with all that it can name.
pub struct Unit<'a> {
    pub library: &'a [File<'a>],
    pub imported: &'a [File<'a>],
    pub own: &'a File<'a>,
    pub environment: Environment<'a>,
}

impl<'a> Unit<'a> {
    fn files(&self) -> impl Iterator<Item = &'a File<'a>> + use<'a> {
        [self.own].into_iter().chain(self.imported).chain(self.library)
    }
}

/// What lowering one property of a file gives.
struct Outcome {
    monitor: Monitor,
    diagnostics: Vec<Diagnostic>,
    file_names: FileNames,
    is_exhausted: bool,
}

/// What became of the file's own top-level names, which its properties share.
#[derive(Default)]
struct FileNames {
    /// By the place of the declaration.
    read: HashSet<Span>,
    /// A warning for each of the others.
    unread: Vec<(Span, Diagnostic)>,
}

/// Runs `body` until the types that it infers have settled.
fn settled<'u>(unit: &Unit<'u>, name: &str, body: impl Fn(&mut Lowerer<'_, 'u>)) -> Outcome {
    let mut uses = Uses::default();
    let mut guesses = Guesses::default();
    let mut round = 1;
    loop {
        let mut lowerer = Lowerer::new(unit, name, &guesses, &mut uses);
        lowerer.in_file(&body);
        lowerer.check_size();
        let Lowerer { monitor, diagnostics, file_names, is_exhausted, .. } = lowerer;
        let better = uses.solve();
        if better == guesses || round == ROUNDS || is_exhausted {
            return Outcome { monitor, diagnostics, file_names, is_exhausted };
        }
        guesses = better;
        round += 1;
    }
}

/// When the code being lowered runs, which decides what it may read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    When,
    Init,
    Checker,
}

struct Lowerer<'r, 'a> {
    unit: &'r Unit<'a>,
    guesses: &'r Guesses,
    uses: &'r mut Uses,
    diagnostics: Vec<Diagnostic>,
    monitor: Monitor,
    scopes: Scopes<'a>,
    file_names: FileNames,
    /// The declared statics that the property has, by the place of the declaration.
    declared_statics: HashMap<Span, StaticId>,
    /// The statics whose types come from their use.
    inferred_statics: HashMap<&'a str, StaticId>,
    field_ids: HashMap<String, FieldId>,
    phase: Phase,
    /// What the enclosing conditions read.
    context: Vec<AlertValue>,
    /// The value of each piece of source that is more than the read within it, such as `x not in s`.
    /// Absent where that is too large to show.
    wrapped_reads: BTreeMap<Span, Option<Expr>>,
    builtins_read: BTreeSet<Builtin>,
    /// The size of the expressions that removing sugar has duplicated.
    copied: u64,
    /// How many calls and arguments have been expanded, and whether that has passed the limit.
    expanded: u64,
    is_exhausted: bool,
    /// Of the expression being lowered, with calls expanded.
    depth: u32,
}

impl<'r, 'a> Lowerer<'r, 'a> {
    fn new(unit: &'r Unit<'a>, name: &str, guesses: &'r Guesses, uses: &'r mut Uses) -> Self {
        let monitor = Monitor {
            name: name.into(),
            variables: Vec::new(),
            statics: Vec::new(),
            sensors: Vec::new(),
            fields: Vec::new(),
            alerts: Vec::new(),
            when: None,
            init: Vec::new(),
            checker: Vec::new(),
            reads_dropped: None,
            span: Span::new(unit.own.id, 0..0),
        };
        Lowerer {
            unit,
            guesses,
            uses,
            diagnostics: Vec::new(),
            monitor,
            scopes: Scopes::new(),
            file_names: FileNames::default(),
            declared_statics: HashMap::new(),
            inferred_statics: HashMap::new(),
            field_ids: HashMap::new(),
            phase: Phase::Init,
            context: Vec::new(),
            wrapped_reads: BTreeMap::new(),
            builtins_read: BTreeSet::new(),
            copied: 0,
            expanded: 0,
            is_exhausted: false,
            depth: 0,
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        self.diagnostics.push(diagnostic);
        Reported
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Lowered<T> {
        Err(self.report(diagnostic))
    }

    /// The source at `span`, on one line.
    fn quote(&self, span: Span) -> String {
        let file = self.unit.files().find(|file| file.id == span.file).unwrap_or(self.unit.own);
        file.text[span.range()].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Lowers every item, even after one fails, so that each gets its errors.
    fn each<I: IntoIterator, T>(
        &mut self,
        items: I,
        mut lower: impl FnMut(&mut Self, I::Item) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        let results: Vec<_> = items.into_iter().map(|item| lower(self, item)).collect();
        results.into_iter().collect()
    }

    /// Duplicates an expression. Nested sugar could otherwise double a property at every level.
    fn copy(&mut self, expr: &Expr) -> Lowered<Expr> {
        if self.copied > limits::UNROLLED_SIZE {
            return Err(Reported);
        }
        self.copied = self.copied.saturating_add(expr.unrolled_size(1));
        if self.copied > limits::UNROLLED_SIZE {
            return self.fail(too_large(expr.span));
        }
        Ok(expr.clone())
    }

    fn check_size(&mut self) {
        if let Some(span) = self.monitor.exceeds(limits::UNROLLED_SIZE, limits::ASSUMED_HOPS) {
            self.report(too_large(span));
        }
    }
}

fn too_large(span: Span) -> Diagnostic {
    let limit = limits::UNROLLED_SIZE;
    Diagnostic::error(format!("the property unrolls to more than {limit} operations"))
        .at(span, "the limit is passed here")
        .hint("a switch cannot loop, so nested loops multiply; use shorter lists or a `set`")
}
