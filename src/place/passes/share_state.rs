//! Carries once any states that always hold the same value, also across properties.
//!
//! ```text
//! a' = a + 1;  b' = b + 1        a' = a + 1, and a is read for b
//! ```

use rustc_hash::FxHashMap;

use crate::place::machine::{Machine, State, Workspace};
use crate::place::term::Term;

pub fn run(space: &mut Workspace, machine: &mut Machine) {
    let terms = &mut space.terms;
    // All states start as zero. Assume that those of one shape are equal, and split until that lasts.
    let mut stands_for = first_of_each(&machine.states, |state| {
        (terms.width(state.term), state.wire_bits, state.book.clone())
    });
    loop {
        if stands_for.iter().all(|(state, first)| state == first) {
            return;
        }
        let assumed = terms.rewrite(machine.nexts(), |_, old, _| stands_for.get(&old).copied());
        let split = first_of_each(&machine.states, |s| (stands_for[&s.term], assumed[&s.next]));
        if split == stands_for {
            break;
        }
        stands_for = split;
    }

    let (mut kept, dropped): (Vec<State>, Vec<State>) =
        machine.states.drain(..).partition(|state| stands_for[&state.term] == state.term);
    for other in dropped {
        if let Some(state) = kept.iter_mut().find(|state| state.term == stands_for[&other.term]) {
            state.owners.extend(other.owners);
            state.owners.sort_unstable();
            state.owners.dedup();
            state.must_hold = state.must_hold.max(other.must_hold);
            state.is_builtin |= other.is_builtin;
        }
    }
    machine.states = kept;
    machine.substitute(terms, &stands_for);
}

/// Maps each state to the first one with the same key.
fn first_of_each<K: std::hash::Hash + Eq>(
    states: &[State],
    key: impl Fn(&State) -> K,
) -> FxHashMap<Term, Term> {
    let mut first = FxHashMap::default();
    states.iter().map(|s| (s.term, *first.entry(key(s)).or_insert(s.term))).collect()
}
