//! A monitor to a machine, by running one hop on symbols.
//!
//! ```text
//! if (first_hop) zone = @zone;       zone' = first_hop ? @zone : zone
//! if (zone != @zone) reject;         reject if zone' != @zone
//! ```
//!
//! A list that only grows at one end is never built: each question about it becomes a running value
//! (`running`, `exists`, `fold_loop`). Any other list is a length and one state per item (`list`).

mod abort;
mod exists;
mod expression;
mod fold_loop;
mod hash;
mod list;
mod property;
mod running;
mod sensor;
mod statement;
mod survey;

use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog::{Bounds, Statement, StatementKind};
use super::machine::{Check, Machine, State, Workspace};
use super::term::{Phase, Term, Terms};
use super::{MAX_HOPS, Placement};
use crate::monitor::{BinaryOp, Capacity, Type, VariableId};
use crate::source::{Diagnostic, Span};
use abort::Abort;
use list::List;
pub use property::Property;
use running::{Growing, Running};
use survey::PropertyAnalysis;
pub use survey::{each_expression, expressions_of};

/// The most terms that one property may unroll to.
const MAX_TERMS: usize = 200_000;

#[derive(Clone, PartialEq)]
enum Value {
    Scalar(Term),
    List(List),
}

struct Lowering<'a> {
    space: &'a mut Workspace,
    property: &'a Property<'a>,
    placement: Placement,
    survey: &'a PropertyAnalysis,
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
    per_hop: PerHop,
}

/// The carried lists that have room for an item a hop: `path`, and each `T[]`.
#[derive(Default)]
struct PerHop {
    /// The capacity of those that only grow.
    room: u32,
    /// Their states.
    counts: Vec<Term>,
    items: Vec<Term>,
    /// The statements that fire when a growing one is full.
    overflows: Vec<usize>,
}

pub fn lower(
    space: &mut Workspace,
    property: &Property,
    placement: Placement,
) -> Result<Machine, Diagnostic> {
    let Bounds { max_hops, longest_path, .. } = space.bounds;
    let (mut machine, lists) = lower_with_room(space, property, placement, max_hops)?;
    machine.carries_items = carries_any(space, &machine, &lists.items);
    if machine.carries_items || lists.overflows.is_empty() || longest_path == max_hops {
        return Ok(machine);
    }
    // Only running values travel, so `max_hops` need not bound them.
    match lower_with_room(space, property, placement, MAX_HOPS) {
        Ok((roomy, lists)) if !carries_any(space, &roomy, &lists.items) => {
            let mut uncounted = roomy.clone();
            uncounted.checks.retain(|check| !lists.overflows.contains(&check.statement));
            Ok(if carries_any(space, &uncounted, &lists.counts) { roomy } else { uncounted })
        }
        _ => Ok(Machine { carries_items: true, ..machine }),
    }
}

fn carries_any(space: &Workspace, machine: &Machine, states: &[Term]) -> bool {
    let live = machine.states_behind(&space.terms, machine.effects());
    states.iter().any(|state| live.contains(state))
}

fn lower_with_room(
    space: &mut Workspace,
    property: &Property,
    placement: Placement,
    room: u32,
) -> Result<(Machine, PerHop), Diagnostic> {
    let survey = PropertyAnalysis::of(property);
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
            per_hop: PerHop { room, ..PerHop::default() },
        };
        match lowering.run(&need_items) {
            Ok(lowered) => return Ok(lowered),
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
    fn run(mut self, need_items: &FxHashSet<VariableId>) -> Result<(Machine, PerHop), Abort> {
        let monitor = self.property.monitor;
        self.start_path();
        let mut carried = Vec::new();
        for (number, variable) in monitor.variables.iter().enumerate().filter(|(_, v)| v.travels) {
            let id = VariableId(number);
            let arrived = match variable.ty {
                Type::Scalar(ty) => Value::Scalar(self.new_state(&variable.name, ty.width())),
                Type::List(ty, capacity) => {
                    let end = self.survey.only_end(id).filter(|_| !need_items.contains(&id));
                    let list = (&variable.name[..], ty.width());
                    let items = self.carried_items(list, capacity, end.is_some());
                    Value::List(match end {
                        Some(end) => self.grow(Some(id), items, end),
                        None => List::Items(items),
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
        Ok((self.machine, self.per_hop))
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

        let items = self.carried_items(("path", 16), Capacity::PerHop, true);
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

    /// Fires an overflow where `full` holds at the current statement, and gives its number.
    fn overflow_if(&mut self, full: Term, list: &str, span: Span) -> usize {
        let statement = self.space.catalog.add_statement(Statement {
            property: self.property.number,
            outcome: StatementKind::Overflow,
            message: Some(format!("`{list}` is full")),
            span,
        });
        let condition = self.space.terms.and(self.reached, full);
        self.machine.checks.push(Check::bare(statement, condition));
        statement
    }
}
