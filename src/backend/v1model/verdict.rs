//! What a switch does with a traced packet at one place in its path: checks, then the next state.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Shared;
use super::block::{Block, Home, Scope};
use super::expression::{Text, bare};
use crate::backend::names::comment;
use crate::backend::policy::Drops;
use crate::monitor::BinaryOp::Or;
use crate::place::term::{Node, Term};
use crate::place::{Case, Check, SensorAccess, State};

#[derive(Clone, Copy)]
pub struct Style {
    /// Whether the states are read from the header that they are written to.
    pub is_in_place: bool,
    /// Whether sensors run also on the packets that a host is to check.
    pub senses_for_hosts: bool,
}

#[derive(Serialize)]
pub struct Verdict {
    is_first: bool,
    is_last: bool,
    steps: Vec<String>,
    /// One test that lets the common packet pass over all the checks; may be empty.
    gate: String,
    checks: Vec<Firing>,
    pack: Vec<String>,
}

#[derive(Serialize)]
struct Firing {
    comment: String,
    condition: String,
    record: Vec<String>,
    index: usize,
    /// When it drops the packet, unless it never does.
    drops: Option<String>,
}

/// The terms for the values of `check` that the report has room for.
pub fn shown_parts(shared: &Shared, check: &Check) -> Vec<Term> {
    let values = shared.layout.statements[shared.index_of(check)].values.iter();
    let shown = values.filter_map(|value| check.values.iter().find(|it| it.label == value.label));
    shown.flat_map(|shown| shown.parts.iter().copied()).collect()
}

impl Verdict {
    pub fn new(
        shared: &Shared,
        scope: &mut Scope,
        case: &Case,
        accesses: &[&SensorAccess],
        style: Style,
    ) -> Verdict {
        let (terms, machine) = (&shared.plan.space.terms, &case.machine);
        let mut block = Block::new(scope, Home::Locals);
        let conditions: Vec<Term> = machine.checks.iter().map(|check| check.condition).collect();
        let is_grouped =
            conditions.len() > 1 && conditions.iter().all(|&c| terms.value(c).is_none());
        block.run(&conditions.repeat(1 + usize::from(is_grouped)), accesses);
        let steps = block.take();
        let distinct: IndexSet<&Term> = conditions.iter().filter(|_| is_grouped).collect();
        let any_fires = distinct.into_iter().map(|&c| block.text(c).as_bool());
        let mut gate = any_fires.collect::<Vec<_>>().join(" || ");
        if style.senses_for_hosts && case.is_last && !conditions.is_empty() {
            let rest = if is_grouped { format!(" && ({gate})") } else { String::new() };
            gate = shared.names.fixed("!tpc_meta.tpc_hands_over") + &rest;
        }
        let checks = machine.checks.iter().map(|c| block.branch(|block| firing(shared, block, c)));
        let checks = checks.collect();
        // A header that has just been made valid holds zeros.
        let is_fresh = case.is_first || !style.is_in_place;
        let pack = pack(shared, &mut block, &machine.states, is_fresh);
        Verdict { is_first: case.is_first, is_last: case.is_last, steps, gate, checks, pack }
    }

    /// How many statements and checks it has.
    pub fn size(&self) -> usize {
        self.steps.len() + self.checks.len() + self.pack.len()
    }
}

fn firing(shared: &Shared, block: &mut Block, check: &Check) -> Firing {
    let (space, index) = (&shared.plan.space, shared.index_of(check));
    let (statement, parts) = (&shared.layout.statements[index], shown_parts(shared, check));
    block.run(&parts, &[]);
    let pending = shared.names.fixed("tpc_hdr.tpc_pending");
    // Another target in the network may have widened a value's field.
    let filled = shared.layout.filled_by(index);
    let widths = filled.iter().map(|(_, field)| field.bits);
    let values =
        parts.iter().zip(widths).map(|(&part, bits)| match space.terms.width(part) == bits {
            true => block.number(part),
            false => format!("(bit<{bits}>){}", block.text(part).as_bits()),
        });
    let values = ["1".to_owned()].into_iter().chain(values);
    let offsets =
        [shared.layout.flag_offset(index)].into_iter().chain(filled.iter().map(|it| it.0));
    let fields = offsets.map(|offset| &shared.report_names[&offset]).zip(values);
    let fields: Vec<_> =
        fields.map(|(field, value)| format!("{pending}.{field} = {value};")).collect();
    let rule = shared.policy.rule(space, check);
    let is_on = format!("{} != {}", shared.rollouts[rule.property], shared.names.fixed("tpc_off"));
    let property = statement.property.as_deref().unwrap_or_default();
    Firing {
        comment: comment(&match (&statement.place, &statement.message) {
            (Some(place), _) => format!("{place}: {}", place.text),
            (None, message) => format!("{property}: {}", message.as_deref().unwrap_or_default()),
        }),
        condition: match space.terms.value(check.condition) {
            Some(_) => is_on,
            None => format!("{} && {is_on}", block.text(check.condition).as_bool()),
        },
        record: [block.take(), fields].concat(),
        index,
        drops: (rule.drops != Drops::Never).then(|| shared.drops(rule.drops)),
    }
}

/// A field of the telemetry that changes.
struct Update<'a> {
    state: &'a State,
    name: &'a str,
    /// It changes only if this term has this value.
    only_if: Option<(Term, bool)>,
    value: Term,
    /// The other states that it reads.
    reads: FxHashSet<Term>,
}

/// Writes the next states over a header that holds zeros if it `is_fresh`, or else the old states.
fn pack(shared: &Shared, block: &mut Block, states: &[State], is_fresh: bool) -> Vec<String> {
    let terms = &shared.plan.space.terms;
    let updates = states.iter().zip(&shared.state_names).filter_map(|(state, name)| {
        let is_there = |term| if is_fresh { terms.is(term, 0) } else { term == state.term };
        let (only_if, value) = match *terms.node(state.next) {
            _ if is_there(state.next) => return None,
            Node::If(condition, a, b) if is_there(b) => (Some((condition, true)), a),
            Node::If(condition, a, b) if is_there(a) => (Some((condition, false)), b),
            // A flag that stays set.
            Node::Binary(Or, a, b) if terms.width(a) == 1 && (is_there(a) || is_there(b)) => {
                let other = if is_there(a) { b } else { a };
                (Some((other, true)), other)
            }
            _ => (None, state.next),
        };
        let used = terms.reachable([state.next].into_iter().filter(|_| !is_fresh)).into_iter();
        let reads = used.filter(|&t| t != state.term && matches!(terms.node(t), Node::State(_)));
        Some(Update { state, name, only_if, value, reads: reads.collect() })
    });
    let mut updates: Vec<Update> = updates.collect();
    // What others read is written last, so that few values must be set aside.
    let reads: Vec<Term> = updates.iter().flat_map(|update| update.reads.iter().copied()).collect();
    updates.sort_by_cached_key(|it| reads.iter().filter(|&&read| read == it.state.term).count());

    let roots = updates
        .iter()
        .flat_map(|it| it.only_if.map(|(term, _)| term).into_iter().chain([it.value]));
    block.run(&roots.collect::<Vec<_>>(), &[]);
    let (mut written, mut writes) = (FxHashSet::default(), Vec::new());
    for Update { state, name, only_if, value, reads } in updates {
        let mut before_writes = |term: Term| -> Text {
            let text = block.text(term).clone();
            let is_safe = reads.is_disjoint(&written) || terms.value(term).is_some();
            if is_safe { text } else { block.store(term, &text) }
        };
        let value = match terms.width(value) == state.wire_bits {
            _ if only_if == Some((value, true)) => "1".to_owned(),
            true => bare(&before_writes(value).as_number()).to_owned(),
            false => format!("(bit<{}>){}", state.wire_bits, before_writes(value).as_bits()),
        };
        let write = format!("{}.{name} = {value};", shared.names.fixed("tpc_hdr.tpc_telemetry"));
        writes.push(match only_if.map(|(term, wanted)| (before_writes(term).as_bool(), wanted)) {
            Some((condition, true)) => format!("if ({}) {{ {write} }}", bare(&condition)),
            Some((condition, false)) => format!("if (!{condition}) {{ {write} }}"),
            None => write,
        });
        written.insert(state.term);
    }
    [block.take(), writes].concat()
}
