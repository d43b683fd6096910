//! Confines a property to the packets that it is about: those that passed its `when` on the first
//! hop and, unless it reads `to_be_dropped`, that the forwarding program lets live.
//!
//! ```text
//! when w;  reject if x        active' = first_hop ? w : active;  reject if active' && x
//! ```

use crate::place::machine::{Machine, State, Workspace};
use crate::place::term::{Input, Phase, Term};

/// Gives the state that says whether the property applies, if it has a `when`.
pub fn run(
    space: &mut Workspace,
    machine: &mut Machine,
    property: usize,
    skips_drops: bool,
) -> Option<Term> {
    let terms = &mut space.terms;
    let (mut active, mut carried) = (terms.flag(true), None);
    if let Some(when) = machine.when.take() {
        let mut state = State::new(terms, "applies", 1, property);
        let first = terms.first_hop();
        active = terms.choose(first, when, state.term);
        terms.suggest_name(active, "applies");
        state.next = active;
        carried = Some(state.term);
        machine.states.push(state);
    }
    let dropped = if skips_drops { terms.input(Input::Dropped, 1) } else { terms.flag(false) };
    let judged = terms.and_not(active, dropped);
    for check in &mut machine.checks {
        check.condition = terms.and(judged, check.condition);
    }
    for access in &mut machine.accesses {
        let runs = if access.phase == Phase::Arrival { active } else { judged };
        access.new = terms.choose(runs, access.new, access.old);
    }
    carried
}
