//! A monitor to a machine, by running one hop on symbols.
//!
//! ```text
//! if (first_hop) zone = @zone;       zone' = first_hop ? @zone : zone
//! if (zone != @zone) reject;         reject if zone' != @zone
//! ```
//!
//! A list that only grows at one end is never built: each question about it becomes a running value
//! (`running`, `exists`, `fold_loop`). Any other list is a length and one state per item (`list`).

mod exists;
mod expression;
mod fold_loop;
mod list;
mod running;
mod sensor;
mod statement;
mod survey;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Placement;
use super::catalog::{Outcome, Statement};
use super::machine::{Check, Machine, State, Workspace};
use super::term::{Phase, Term, Terms};
use crate::monitor::{BinaryOp, Monitor, Type, VariableId};
use crate::source::{Diagnostic, Span};
use list::List;
use running::{Growing, Running};
use survey::Survey;
pub use survey::{each_expression, expressions_of};

/// The most terms that one property may unroll to.
const MAX_TERMS: usize = 200_000;

/// A property, and where its statics are in the catalog.
pub struct Property<'a> {
    pub number: usize,
    pub monitor: &'a Monitor,
    /// Absent for a declared `switch_id` that takes the built-in's value.
    pub statics: Vec<Option<usize>>,
    /// Where its sensors start in the catalog.
    pub first_sensor: usize,
}

#[derive(Clone, PartialEq)]
enum Value {
    Scalar(Term),
    List(List),
}

enum Abort {
    /// These lists turned out to need their items.
    NeedItems(Vec<VariableId>),
    TooLarge(Span),
}

struct Lowering<'a> {
    space: &'a mut Workspace,
    property: &'a Property<'a>,
    placement: Placement,
    survey: &'a Survey,
    machine: Machine,
    variables: Vec<Option<Value>>,
    growing: Vec<Growing>,
    running: Vec<Running>,
    /// The condition under which the current statement is reached, rejections aside.
    reached: Term,
    phase: Phase,
    /// For each sensor, the access that is still being written.
    open_accesses: FxHashMap<usize, usize>,
    path_length: Term,
    term_limit: usize,
}

pub fn lower(
    space: &mut Workspace,
    property: &Property,
    placement: Placement,
) -> Result<Machine, Diagnostic> {
    let survey = Survey::of(property);
    let mut need_items = FxHashSet::default();
    loop {
        let lowering = Lowering {
            reached: space.terms.flag(true),
            path_length: space.terms.unknown(8),
            term_limit: space.terms.count() + MAX_TERMS,
            space: &mut *space,
            property,
            placement,
            survey: &survey,
            machine: Machine::default(),
            variables: vec![None; property.monitor.variables.len()],
            growing: Vec::new(),
            running: Vec::new(),
            phase: Phase::Arrival,
            open_accesses: FxHashMap::default(),
        };
        match lowering.run(&need_items) {
            Ok(machine) => return Ok(machine),
            Err(Abort::NeedItems(lists)) => need_items.extend(lists),
            Err(Abort::TooLarge(span)) => {
                return Err(Diagnostic::error("the property is too large once it is unrolled")
                    .at(span, format!("more than {MAX_TERMS} operations by here"))
                    .hint("use shorter lists, fewer nested loops or a smaller `--max-hops`"));
            }
        }
    }
}

impl Lowering<'_> {
    fn run(mut self, need_items: &FxHashSet<VariableId>) -> Result<Machine, Abort> {
        let monitor = self.property.monitor;
        self.start_path();
        let mut carried = Vec::new();
        for (number, variable) in monitor.variables.iter().enumerate().filter(|(_, v)| v.travels) {
            let id = VariableId(number);
            let arrived = match variable.ty {
                Type::Scalar(ty) => Value::Scalar(self.new_state(&variable.name, ty.width())),
                Type::List(ty, capacity) => {
                    let capacity = capacity.items(self.space.bounds.max_hops);
                    let items = self.carried_items(&variable.name, ty.width(), capacity);
                    Value::List(match self.survey.only_end(id) {
                        Some(end) if !need_items.contains(&id) => self.grow(Some(id), items, end),
                        _ => List::Items(items),
                    })
                }
            };
            carried.push((number, arrived.clone()));
            self.variables[number] = Some(arrived);
        }

        self.machine.when = monitor.when.as_ref().map(|when| self.scalar(when));
        self.block(&monitor.init)?;
        self.phase = Phase::Departure;
        self.open_accesses.clear();
        self.block(&monitor.checker)?;

        for (number, arrived) in carried {
            match (arrived, self.variables[number].take()) {
                (Value::Scalar(state), Some(Value::Scalar(next))) => self.set_next(state, next),
                (Value::List(List::Items(states)), Some(Value::List(list))) => {
                    self.carry_items(&states, &list);
                }
                _ => {}
            }
        }
        self.finish_running()?;
        let terms = &self.space.terms;
        self.machine.checks.retain(|check| !terms.is(check.condition, 0));
        Ok(self.machine)
    }

    /// Sets up `path_length`, and `path` as the first growing list.
    fn start_path(&mut self) {
        let before = self.new_state("path_length", 8);
        self.path_length = self.terms().with_constant(BinaryOp::Add, before, 1);
        // Past the largest constant that it is compared with, the count no longer matters.
        let ceiling = self.survey.path_length_ceiling.filter(|&ceiling| ceiling < 255);
        let next =
            self.space.terms.with_constant(BinaryOp::Min, self.path_length, ceiling.unwrap_or(255));
        self.set_next(before, next);
        self.state_mut(before).must_hold = ceiling.unwrap_or(0);

        let items = self.carried_items("path", 16, self.space.bounds.max_hops);
        self.grow(None, items, crate::monitor::End::Back);
        if let Some(span) = self.survey.reads_path {
            let id = self.switch_id();
            self.add_to_growing(0, id, span);
        }
        self.machine.states.iter_mut().for_each(|state| state.is_builtin = true);
    }

    fn terms(&mut self) -> &mut Terms {
        &mut self.space.terms
    }

    fn new_state(&mut self, name: &str, width: u32) -> Term {
        let state = State::new(&mut self.space.terms, name, width, self.property.number);
        let term = state.term;
        self.machine.states.push(state);
        term
    }

    fn state_mut(&mut self, term: Term) -> &mut State {
        // States are created in the order of their terms.
        let position = self.machine.states.partition_point(|state| state.term < term);
        &mut self.machine.states[position]
    }

    fn set_next(&mut self, state: Term, next: Term) {
        self.state_mut(state).next = next;
    }

    /// Fires an overflow where `full` holds at the current statement.
    fn overflow_if(&mut self, full: Term, list: &str, span: Span) {
        let statement = self.space.catalog.add_statement(Statement {
            property: self.property.number,
            outcome: Outcome::Overflow,
            message: Some(format!("`{list}` is full")),
            span,
        });
        let condition = self.space.terms.and(self.reached, full);
        self.machine.checks.push(Check::bare(statement, condition));
    }
}
