//! Runs a property on each entry of the stack, oldest first, and then on the last hop itself.
//!
//! ```text
//! zone' = first_hop ? @zone : zone          reject if earlier > 1 && @zone of node_0 != @zone of node_1
//! reject if zone' != @zone                  ...
//!                                           reject if earlier > 0 && @zone of node_0 != @zone
//! ```

use rustc_hash::FxHashMap;

use super::refusal;
use super::stack::{Slot, Stack};
use crate::monitor::Monitor;
use crate::place::machine::{Check, Machine, SensorAccess, Workspace};
use crate::place::passes::merge_checks;
use crate::place::term::{Input, Lookup, Node, Phase, Term};
use crate::source::Diagnostic;

/// The most terms that a replay may have.
const MAX_TERMS: usize = 500_000;

/// A property on the last hop, for a stack that can be trusted.
#[derive(Clone)]
pub struct Replay {
    /// One for each statement.
    pub checks: Vec<Check>,
    pub accesses: Vec<SensorAccess>,
    /// The property's `when`, which the checks and sensors already heed.
    pub applies: Term,
    /// The count of earlier hops, if they matter. On the paths that fit they may not, so the checks
    /// need not mention it.
    pub earlier: Option<Term>,
    pub is_on_host: bool,
}

struct Replayer<'a> {
    space: &'a mut Workspace,
    stack: &'a mut Stack,
    unchanged: &'a [String],
    /// For each input or sensor reading that no entry holds, the hole that stands for it.
    missing: FxHashMap<Term, Term>,
}

pub fn run(
    space: &mut Workspace,
    stack: &mut Stack,
    monitor: &Monitor,
    machine: &Machine,
    unchanged: &[String],
) -> Result<Replay, Diagnostic> {
    if let Some(span) = monitor.reads_dropped {
        return Err(refusal::dropped(monitor, span));
    }
    let (terms, room) = (&mut space.terms, space.bounds.max_hops - 1);
    let term_limit = terms.count() + MAX_TERMS;
    let [first, middle] = [true, false].map(|it| machine.on_hop(terms, Some(it), Some(false)));
    let mut last = machine.on_hop(terms, None, Some(true));
    let mut accesses = first.accesses.iter().chain(&middle.accesses);
    if let Some(access) = accesses.find(|access| access.new != access.old) {
        return Err(refusal::sensor(space, monitor, access.sensor));
    }

    let earlier = stack.read(terms, Slot::Earlier);
    let is_first = terms.equals(earlier, 0);
    let looks_back = |term| matches!(terms.node(term), Node::State(_));
    let earlier_matter = !first.checks.is_empty()
        || !middle.checks.is_empty()
        || terms.reachable(last.effects()).into_iter().any(looks_back);
    // The states after the latest entry, and after the latest that the packet really has.
    let mut replayed: FxHashMap<Term, Term> =
        machine.states.iter().map(|state| (state.term, terms.zero_like(state.term))).collect();
    let mut arrived = replayed.clone();
    let (mut checks, mut applied) = (Vec::new(), None);
    let mut replayer = Replayer { space, stack, unchanged, missing: FxHashMap::default() };
    for position in 0..room {
        let hop = if position == 0 { &first } else { &middle };
        let hop = replayer.entry(hop, position, &replayed);
        let terms = &mut replayer.space.terms;
        let happened = terms.exceeds(earlier, position.into());
        applied = applied.or(hop.when);
        for check in hop.checks {
            checks.push(Check { condition: terms.and(happened, check.condition), ..check });
        }
        for state in hop.states {
            replayed.insert(state.term, state.next);
            arrived.insert(state.term, terms.choose(happened, state.next, arrived[&state.term]));
        }
        if terms.count() > term_limit {
            return Err(Diagnostic::error("the property is too large to replay from an INT stack")
                .at(monitor.span, format!("more than {MAX_TERMS} operations"))
                .hint("use a smaller `--max-hops`"));
        }
    }

    let Replayer { space, missing, .. } = replayer;
    let terms = &mut space.terms;
    arrived.insert(terms.first_hop(), is_first);
    last.states.clear();
    last.substitute(terms, &arrived);
    let applies = match last.when {
        Some(here) => terms.choose(is_first, here, applied.unwrap_or(here)),
        None => terms.flag(true),
    };
    last.checks.splice(0..0, checks);
    merge_checks::run(space, &mut last);
    let terms = &mut space.terms;
    last.checks.iter_mut().for_each(|it| it.condition = terms.and(applies, it.condition));
    last.accesses.iter_mut().for_each(|it| it.new = terms.choose(applies, it.new, it.old));

    let replay = Replay {
        checks: last.checks,
        accesses: last.accesses,
        applies,
        earlier: earlier_matter.then_some(earlier),
        is_on_host: false,
    };
    let needed = terms.reachable(replay.required());
    let lacking = missing.iter().filter(|(_, hole)| needed.binary_search(hole).is_ok());
    match lacking.map(|(&term, _)| term).min() {
        Some(term) => Err(refusal::not_carried(space, monitor, machine, term)),
        None => Ok(replay),
    }
}

impl Replayer<'_> {
    /// A hop as terms over the entry at `position` and the states before it.
    fn entry(&mut self, hop: &Machine, position: u32, states: &FxHashMap<Term, Term>) -> Machine {
        let Replayer { space, stack, unchanged, missing } = self;
        let (terms, fields) = (&mut space.terms, &space.catalog.fields);
        let slot = |instruction| Slot::Word(position, instruction);
        let owner = stack.read_input(terms, Input::SwitchId, 16, slot);
        let mut hop = Machine { accesses: Vec::new(), ..hop.clone() };
        hop.rewrite(terms, |terms, old, node| {
            let width = terms.width(old);
            let found = match *node {
                Node::State(_) => states.get(&old).copied(),
                Node::Lookup(ref lookup) => {
                    let owner = lookup.owner.or(owner);
                    Some(terms.make(Node::Lookup(Lookup { owner, ..lookup.clone() }), width))
                }
                Node::Input(Input::Field(at, _)) if unchanged.contains(&fields[at].path) => {
                    Some(terms.input(Input::Field(at, Phase::Arrival), width))
                }
                Node::Input(input) => stack.read_input(terms, input, width, slot),
                Node::Sensor(_) => None,
                _ => return None,
            };
            found.or_else(|| {
                Some(*missing.entry(old).or_insert_with(|| terms.fresh(Node::Hole, width)))
            })
        });
        hop
    }
}
