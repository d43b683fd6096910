//! Replaces whatever has one value on every path by that value.
//!
//! ```text
//! w' = first_hop ? 3 : w;  seen' = seen || switch_id == w'        seen' = seen || switch_id == 3
//! ```

use crate::place::machine::{Machine, Workspace};
use crate::place::reach::{Hop, Leaving, Stepper, ranges_on};
use crate::place::term::Node;

pub fn run(space: &mut Workspace, machine: &mut Machine) {
    let states = Stepper::new(space, machine).always();
    let order = space.terms.reachable(machine.roots());
    let [first, later] = [Hop::First, Hop::Later(&states)].map(|hop| {
        [Leaving::Network, Leaving::Switch].map(|leaving| ranges_on(space, &order, hop, leaving))
    });
    let first_hop = space.terms.first_hop();
    machine.rewrite(&mut space.terms, |terms, old, node| {
        let on_first = first[0][&old].join(first[1][&old]).value()?;
        let on_later = later[0][&old].join(later[1][&old]).value()?;
        let width = terms.width(old);
        let (a, b) = (terms.constant(on_first, width), terms.constant(on_later, width));
        (a == b || matches!(node, Node::State(_))).then(|| terms.choose(first_hop, a, b))
    });
}
