//! From the syntax tree to the typed form: names, types, constants and instances, in one pass.
//!
//! Declarations are checked in order. A parser, a control or a generic function is checked each
//! time it is instantiated, when its type arguments and constructor arguments are known.

mod arguments;
mod assertion;
mod blocks;
mod calls;
mod conformance;
mod constants;
mod conversions;
mod declarations;
mod expressions;
mod fold;
mod generics;
mod instances;
mod keysets;
mod names;
mod operators;
mod resolve;
mod routines;
mod scope;
mod specialized;
mod statements;
mod tables;
mod type_table;
mod unused;

use std::mem;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::{self, Limit};
use super::preprocess::Preprocessed;
use super::syntax::tree::{self, Name};
use super::typed::{
    Assertion, Block, ExternObject, Loc, Package, Program, Routine, RoutineId, Table, TypeId,
    ValueSet, Variable, VariableId,
};
use crate::source::{Context, Diagnostic, Reported};
use arguments::Formal;
use scope::{Entity, Frame};
use specialized::{Copies, CopyNames};
use type_table::TypeTable;

type Result<T> = std::result::Result<T, Reported>;

struct Checker<'a> {
    cx: &'a mut Context,
    source: &'a Preprocessed,
    types: TypeTable,
    out: Output<'a>,
    /// Each top-level name, with the token from which it is visible.
    globals: FxHashMap<&'a str, (u32, Entity<'a>)>,
    frame: Frame<'a>,
    match_kinds: IndexSet<&'a str>,
    extern_types: FxHashMap<&'a str, &'a tree::Extern>,
    generic_records: FxHashMap<(Name, Vec<TypeId>), TypeId>,
    generic_functions: FxHashMap<(Name, Vec<TypeId>), RoutineId>,
    /// The fields that `@name` renames in the names of table keys.
    field_names: FxHashMap<(TypeId, usize), String>,
    read_only: FxHashSet<VariableId>,
    instantiated: FxHashSet<Name>,
    copies: Copies,
    copy_names: &'a CopyNames,
    /// What the body being checked has cost so far.
    cost: Cost,
    /// The nesting at which that body started, and the nesting now.
    base_depth: usize,
    depth: usize,
    elaborated: usize,
    errors: usize,
    /// Set while checking with made-up arguments, when errors mean nothing.
    is_quiet: bool,
    has_given_up: bool,
}

#[derive(Default)]
struct Output<'a> {
    variables: Vec<Variable>,
    blocks: Vec<(Block, Interface<'a>)>,
    routines: Vec<(Routine, Interface<'a>)>,
    tables: Vec<(Table, Cost)>,
    externs: Vec<ExternObject>,
    value_sets: Vec<ValueSet>,
    assertions: Vec<Assertion>,
    errors: IndexSet<&'a str>,
}

/// What a caller needs to know.
#[derive(Clone)]
struct Interface<'a> {
    signature: &'a tree::Signature,
    formals: Rc<[Formal<'a>]>,
    cost: Cost,
}

/// The size of some code once every call in it is inlined.
#[derive(Clone, Copy, Default)]
struct Cost {
    operations: usize,
    depth: usize,
}

/// The levels of nesting that a call or an instantiation counts as.
const CALL_LEVELS: usize = 8;

pub fn program(
    cx: &mut Context,
    source: &Preprocessed,
    declarations: &[tree::Declaration],
) -> Result<Program> {
    let (program, copy_names) = elaborate(cx, source, declarations, &CopyNames::default())?;
    if copy_names.is_empty() {
        return Ok(program);
    }
    drop(program);
    elaborate(cx, source, declarations, &copy_names).map(|(program, _)| program)
}

fn elaborate(
    cx: &mut Context,
    source: &Preprocessed,
    declarations: &[tree::Declaration],
    copy_names: &CopyNames,
) -> Result<(Program, CopyNames)> {
    let mut checker = Checker {
        cx,
        source,
        types: TypeTable::new(),
        out: Output::default(),
        globals: FxHashMap::default(),
        frame: Frame::default(),
        match_kinds: IndexSet::default(),
        extern_types: FxHashMap::default(),
        generic_records: FxHashMap::default(),
        generic_functions: FxHashMap::default(),
        field_names: FxHashMap::default(),
        read_only: FxHashSet::default(),
        instantiated: FxHashSet::default(),
        copies: Copies::default(),
        copy_names,
        cost: Cost::default(),
        base_depth: 0,
        depth: 0,
        elaborated: 0,
        errors: 0,
        is_quiet: false,
        has_given_up: false,
    };
    for declaration in declarations {
        checker.cost = Cost::default();
        checker.declaration(declaration);
    }
    let copy_names = checker.copies.names(source);
    checker.instantiate_unused(declarations);
    let main = checker.main()?;
    let constants = checker.constants();
    let Checker { types, out, .. } = checker;
    let own = declarations.iter().filter(|declaration| !source.is_builtin(declaration.loc.first));
    let program = Program {
        types: types.into_list(),
        variables: out.variables,
        blocks: out.blocks.into_iter().map(|(block, _)| block).collect(),
        routines: out.routines.into_iter().map(|(routine, _)| routine).collect(),
        tables: out.tables.into_iter().map(|(table, _)| table).collect(),
        externs: out.externs,
        value_sets: out.value_sets,
        assertions: out.assertions,
        errors: out.errors.into_iter().map(str::to_owned).collect(),
        constants,
        main,
        top_level: own.map(|declaration| declaration.loc).collect(),
        token_spans: source.spans.clone(),
    };
    Ok((program, copy_names))
}

impl<'a> Checker<'a> {
    fn main(&mut self) -> Result<Package> {
        if self.errors > 0 {
            return Err(Reported);
        }
        if let Some((_, Entity::Package(package))) = self.globals.get("main") {
            return Ok(Package::clone(package));
        }
        let end = Name(self.source.tokens.len() as u32 - 1).loc();
        let label = "expected an instance of a package, as in `V1Switch(...) main;`";
        self.fail(end, "the program has no `main`", label)
    }

    fn text(&self, name: Name) -> &'a str {
        self.source.text(name.0)
    }

    fn diagnostic(
        &self,
        loc: Loc,
        title: impl Into<String>,
        label: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::error(title).at(self.source.span(loc), label)
    }

    fn fail<T>(
        &mut self,
        loc: Loc,
        title: impl Into<String>,
        label: impl Into<String>,
    ) -> Result<T> {
        Err(self.report(self.diagnostic(loc, title, label)))
    }

    fn report(&mut self, error: Diagnostic) -> Reported {
        if !self.is_quiet && !self.has_given_up {
            // Every instance of a block repeats its errors, and the context drops the repeats.
            let before = self.cx.diagnostics.len();
            self.cx.error(error);
            self.errors = (self.errors + self.cx.diagnostics.len() - before).max(1);
            self.has_given_up = self.errors >= limits::ERRORS_SHOWN;
        }
        Reported
    }

    fn within(&mut self, limit: Limit, count: usize, loc: Loc) -> Result<()> {
        if count <= limit.max {
            return Ok(());
        }
        Err(self.report(limit.exceeded(self.source.span(loc))))
    }

    /// For limits on the whole program, past which nothing more is checked.
    fn within_budget(&mut self, limit: Limit, count: usize, loc: Loc) -> Result<()> {
        if count > limit.max {
            self.is_quiet = false;
            self.report(limit.exceeded(self.source.span(loc)));
            self.has_given_up = true;
        }
        if self.has_given_up { Err(Reported) } else { Ok(()) }
    }

    fn charge(&mut self, operations: usize, loc: Loc) -> Result<()> {
        self.elaborated += operations;
        self.cost.operations += operations;
        self.within_budget(limits::ELABORATED, self.elaborated, loc)
    }

    fn charge_call(&mut self, callee: Cost, loc: Loc) -> Result<()> {
        let depth = self.depth - self.base_depth + CALL_LEVELS + callee.depth;
        self.cost.depth = self.cost.depth.max(depth);
        self.cost.operations += callee.operations;
        self.within_budget(limits::CALL_DEPTH, depth, loc)?;
        self.within_budget(limits::INLINED, self.cost.operations, loc)
    }

    fn deeper<T>(
        &mut self,
        levels: usize,
        loc: Loc,
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.charge(1, loc)?;
        self.within_budget(limits::CALL_DEPTH, self.depth + levels, loc)?;
        self.depth += levels;
        self.cost.depth = self.cost.depth.max(self.depth - self.base_depth);
        let result = check(self);
        self.depth -= levels;
        result
    }

    /// Checks a body whose cost counts only where it is called.
    fn measured<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Cost) {
        let outer = (mem::take(&mut self.cost), mem::replace(&mut self.base_depth, self.depth));
        let checked = (check(self), self.cost);
        (self.cost, self.base_depth) = outer;
        checked
    }

    /// Checks every item, so that an error in one does not hide those in the rest.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut check: impl FnMut(&mut Self, I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut checked, mut outcome) = (Vec::new(), Ok(()));
        for item in items {
            match check(self, item) {
                Ok(value) => checked.push(value),
                Err(reported) if self.has_given_up => return Err(reported),
                Err(reported) => outcome = Err(reported),
            }
        }
        outcome.map(|()| checked)
    }
}

/// "1 key" or "2 keys".
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
