//! A role's machine, once for each place in a path where its switches can stand.
//!
//! ```text
//! reject if (first_hop ? @slice : slice) != @slice
//!
//! on a first hop:  nothing        on a later one:  reject if slice != @slice
//! ```

use rustc_hash::FxHashMap;

use super::machine::Machine;
use super::term::{Input, Node, Terms};

pub struct Case {
    pub is_first: bool,
    pub is_last: bool,
    /// Its lookups are the role's own, keys and all, so that one table serves every case. On a last
    /// hop it has no states.
    pub machine: Machine,
}

/// The commonest cases come first.
pub fn split(
    terms: &mut Terms,
    machine: &Machine,
    is_leaf: bool,
    watches_drops: bool,
) -> Vec<Case> {
    let places = [(true, false), (false, true), (false, false), (true, true)];
    let mut places: Vec<(bool, bool)> = places.into();
    if !is_leaf {
        places =
            [(false, false)].into_iter().chain(watches_drops.then_some((false, true))).collect();
    }
    let case = |(is_first, is_last)| {
        let mut known = FxHashMap::default();
        known.insert(terms.first_hop(), terms.flag(is_first));
        known.insert(terms.last_hop(), terms.flag(is_last));
        if !is_last || !is_leaf {
            known.insert(terms.input(Input::Dropped, 1), terms.flag(is_last));
        }
        if is_first {
            known.extend(machine.states.iter().map(|s| (s.term, terms.zero_like(s.term))));
        }
        let mut machine = machine.clone();
        if is_last {
            machine.states.clear();
        }
        machine.rewrite(terms, |_, old, node| match node {
            Node::Lookup(_) => Some(old),
            _ => known.get(&old).copied(),
        });
        Case { is_first, is_last, machine }
    };
    places.into_iter().map(case).collect()
}
