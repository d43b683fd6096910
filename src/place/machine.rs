//! What one hop does, as terms: the form that every pass reads and writes.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::catalog::{Bounds, Catalog};
use super::term::{Node, Phase, Term, Terms};
use crate::monitor::Scalar;

/// What the machines of one compilation share.
#[derive(Clone)]
pub struct Workspace {
    pub terms: Terms,
    pub catalog: Catalog,
    pub bounds: Bounds,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Machine {
    pub states: Vec<State>,
    /// In the order of running. One that stops ends its property's run, until `merge-checks`.
    pub checks: Vec<Check>,
    pub accesses: Vec<SensorAccess>,
    /// The property's `when`, until `apply-when`.
    pub when: Option<Term>,
    /// For a property, a condition under which the state that leaves is no longer exact, until
    /// `stop-when-inexact`.
    pub inexact: Vec<(usize, Term)>,
    /// Whether it carries something for each hop, so that `max_hops` bounds its paths.
    pub carries_items: bool,
    /// For each code book in use, the value that each code stands for.
    pub books: Vec<(String, Vec<u128>)>,
}

/// A value that travels with the packet.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct State {
    /// Its value on arrival.
    pub term: Term,
    pub name: String,
    /// Its value on leaving for another switch.
    pub next: Term,
    /// How many of its low bits travel.
    pub wire_bits: u32,
    /// The properties that use it.
    pub owners: Vec<usize>,
    /// A value that `next` never passes, so that a larger one marks damaged telemetry.
    pub limit: Option<u128>,
    /// The largest value that must fit, whatever `max_hops` is.
    pub must_hold: u128,
    pub book: Option<String>,
    /// Whether the property's author never wrote it, so that any switch may compute it.
    pub is_builtin: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    /// By position in the catalog.
    pub statement: usize,
    pub condition: Term,
    pub values: Vec<ReportedValue>,
}

/// A value in a report.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReportedValue {
    pub label: String,
    pub ty: Scalar,
    pub is_list: bool,
    /// A scalar, or a list's length and then its items.
    pub parts: Vec<Term>,
    /// The code book of each part that is a code.
    pub books: Vec<Option<String>>,
    /// An optional value is shown only if that costs nothing; otherwise a part becomes unknown.
    pub required: bool,
}

/// One read of a sensor's cell, and the write that follows it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SensorAccess {
    /// By position in the catalog.
    pub sensor: usize,
    pub phase: Phase,
    pub index: Term,
    pub old: Term,
    pub new: Term,
}

/// A place where a machine holds a term that it computes.
pub enum Root<'a> {
    /// The state's `next`.
    Next(&'a mut State),
    /// A part of a value in a report, with its code book.
    ReportedValue { part: &'a mut Term, book: &'a mut Option<String> },
    /// A condition, or a sensor's index or new value.
    Other(&'a mut Term),
}

impl State {
    /// A state that keeps its value.
    pub fn new(terms: &mut Terms, name: impl Into<String>, width: u32, property: usize) -> State {
        let term = terms.fresh(Node::State, width);
        State {
            term,
            name: name.into(),
            next: term,
            wire_bits: width,
            owners: vec![property],
            limit: None,
            must_hold: 0,
            book: None,
            is_builtin: false,
        }
    }
}

impl Check {
    pub fn bare(statement: usize, condition: Term) -> Check {
        Check { statement, condition, values: Vec::new() }
    }

    /// The condition, and the values that must be reported.
    pub fn required(&self) -> impl Iterator<Item = Term> {
        let values = self.values.iter().filter(|value| value.required);
        [self.condition].into_iter().chain(values.flat_map(|value| value.parts.iter().copied()))
    }

    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let values = self.values.iter_mut().flat_map(|value| &mut value.parts);
        [&mut self.condition].into_iter().chain(values)
    }
}

impl Machine {
    /// What is seen outside the telemetry: verdicts, listed values and sensors.
    pub fn effects(&self) -> Vec<Term> {
        let sensors = self.accesses.iter().flat_map(|access| [access.index, access.new]);
        let conditions = self.inexact.iter().map(|(_, condition)| *condition).chain(self.when);
        self.checks.iter().flat_map(Check::required).chain(sensors).chain(conditions).collect()
    }

    pub fn nexts(&self) -> Vec<Term> {
        self.states.iter().map(|state| state.next).collect()
    }

    /// All that must be computed; optional values are left out.
    pub fn required(&self) -> Vec<Term> {
        [self.effects(), self.nexts()].concat()
    }

    /// All that is computed.
    pub fn roots(&self) -> Vec<Term> {
        let values = self.checks.iter().flat_map(|check| &check.values);
        self.required().into_iter().chain(values.flat_map(|v| v.parts.iter().copied())).collect()
    }

    /// Visits each place that holds one of [`Machine::roots`], so that it can be replaced.
    pub fn visit_roots(&mut self, mut visit: impl FnMut(Root)) {
        // No `..`, so that a new field does not compile until it is considered here.
        let Machine { states, checks, accesses, when, inexact, carries_items: _, books: _ } = self;
        for state in states {
            visit(Root::Next(state));
        }
        for SensorAccess { index, new, sensor: _, phase: _, old: _ } in accesses {
            visit(Root::Other(index));
            visit(Root::Other(new));
        }
        for condition in inexact.iter_mut().map(|(_, condition)| condition).chain(when) {
            visit(Root::Other(condition));
        }
        for Check { condition, values, statement: _ } in checks {
            visit(Root::Other(condition));
            for ReportedValue { parts, books, .. } in values {
                debug_assert_eq!(parts.len(), books.len());
                for (part, book) in parts.iter_mut().zip(books) {
                    visit(Root::ReportedValue { part, book });
                }
            }
        }
    }

    /// Applies [`Terms::rewrite`] to everything, and drops the checks that can no longer fire.
    pub fn rewrite(
        &mut self,
        terms: &mut Terms,
        replace: impl FnMut(&mut Terms, Term, &Node) -> Option<Term>,
    ) {
        self.replace_roots(&terms.rewrite(self.roots(), replace));
        self.checks.retain(|check| !terms.is(check.condition, 0));
    }

    pub fn replace_roots(&mut self, rebuilt: &FxHashMap<Term, Term>) {
        self.visit_roots(|root| {
            let (Root::Next(State { next: term, .. })
            | Root::ReportedValue { part: term, .. }
            | Root::Other(term)) = root;
            *term = rebuilt[term];
        });
    }

    pub fn substitute(&mut self, terms: &mut Terms, pairs: &FxHashMap<Term, Term>) {
        self.rewrite(terms, |_, old, _| pairs.get(&old).copied());
    }

    /// This machine on hops where `first_hop` and `last_hop` are as given.
    pub fn on_hop(&self, terms: &mut Terms, first: Option<bool>, last: Option<bool>) -> Machine {
        let mut known = FxHashMap::default();
        for (input, value) in [(terms.first_hop(), first), (terms.last_hop(), last)] {
            known.extend(value.map(|value| (input, terms.flag(value))));
        }
        if first == Some(true) {
            known.extend(self.states.iter().map(|s| (s.term, terms.zero_like(s.term))));
        }
        let mut machine = self.clone();
        machine.substitute(terms, &known);
        machine
    }

    /// The states that `roots` depend on, on this hop or through earlier ones.
    pub fn states_behind(&self, terms: &Terms, roots: Vec<Term>) -> FxHashSet<Term> {
        let next: FxHashMap<Term, Term> = self.states.iter().map(|s| (s.term, s.next)).collect();
        let mut seen = FxHashSet::default();
        let mut pending = roots;
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(terms.node(term).operands());
                pending.extend(next.get(&term));
            }
        }
        seen.retain(|term| next.contains_key(term));
        seen
    }

    /// Adds the work of another property.
    pub fn absorb(&mut self, other: Machine) {
        self.states.extend(other.states);
        self.checks.extend(other.checks);
        self.accesses.extend(other.accesses);
        self.inexact.extend(other.inexact);
        self.carries_items |= other.carries_items;
    }

    pub fn wire_bits(&self) -> u32 {
        self.states.iter().map(|state| state.wire_bits).sum()
    }
}
