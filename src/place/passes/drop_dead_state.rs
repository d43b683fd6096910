//! Drops state that no verdict, listed value or sensor depends on.
//!
//! ```text
//! a' = a + 1;  b' = @x;  reject if b != @x        b' = @x;  reject if b != @x
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::monitor::BinaryOp;
use crate::place::machine::{Machine, Workspace};
use crate::place::term::{Node, Term};

pub fn run(space: &mut Workspace, machine: &mut Machine) {
    let terms = &mut space.terms;
    // Only later hops read what arrived, and only hops before the last send anything on.
    let middle = machine.on_hop(terms, Some(false), Some(false));
    let last = machine.on_hop(terms, Some(false), Some(true));
    let live = middle.states_behind(terms, [middle.effects(), last.effects()].concat());
    let dead: FxHashSet<Term> =
        machine.states.iter().map(|state| state.term).filter(|t| !live.contains(t)).collect();
    machine.states.retain(|state| live.contains(&state.term));

    let values = machine.checks.iter().flat_map(|check| &check.values);
    let optional = values.filter(|v| !v.required).flat_map(|value| value.parts.iter().copied());
    let needed: FxHashSet<Term> = terms.reachable(machine.required()).into_iter().collect();
    let unavailable = terms.tainted(optional, |term| match terms.node(term) {
        Node::Unknown => true,
        // This one would cost a table.
        Node::Lookup(lookup) if lookup.owner.is_some() || !lookup.keys.is_empty() => {
            !needed.contains(&term)
        }
        Node::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => !needed.contains(&term),
        _ => dead.contains(&term),
    });
    for check in &mut machine.checks {
        let available = |parts: &[Term]| !parts.iter().any(|part| unavailable.contains(part));
        check.values.retain(|value| value.required || available(&value.parts));
    }

    let zeros: FxHashMap<Term, Term> =
        dead.into_iter().map(|term| (term, terms.zero_like(term))).collect();
    machine.substitute(terms, &zeros);
}
