//! Splits the last hop between a leaf, which only records, and a host, which decides.
//!
//! ```text
//! reject if last_hop && zone != @zone && queue_length > 9
//!
//! leaf:  hand over zone, queue_length        host:  reject if zone != @zone && queue_length > 9
//! ```
//!
//! Sensors stay on the leaf, since all its ports share them, and their readings are handed over.

use rustc_hash::FxHashMap;

use super::machine::{Machine, State, Workspace};
use super::print::leaf_name;
use super::term::{Input, Node, Term, Terms};

/// The fields that start every hand-off, by position among the host's states.
pub mod handed {
    /// Zero on a packet that has no trace, whose other fields are zero too.
    pub const TRACED: usize = 0;
    pub const INGRESS_PORT: usize = 1;
    pub const EGRESS_PORT: usize = 2;
    /// The name of a later one, if the checks ask whether the leaf is also the first hop.
    pub const FIRST_HOP: &str = "first_hop";
}

const PORT_BITS: u32 = 9;

/// The host's machine, whose states are the fields of the hand-off, and the leaf's term for each.
///
/// The host's checks read only those states, the leaf's id and statics.
pub fn split(space: &mut Workspace, machine: &Machine) -> (Machine, Vec<Term>) {
    let terms = &mut space.terms;
    let mut host = Machine { checks: machine.checks.clone(), ..Machine::default() };
    let known =
        [(terms.last_hop(), terms.flag(true)), (terms.input(Input::Dropped, 1), terms.flag(false))];
    host.substitute(terms, &known.into_iter().collect());

    let traced = field(terms, "traced", 1);
    let mut fields = vec![(traced, terms.flag(true))];
    let ports = [Input::IngressPort, Input::EgressPort].map(|it| terms.input(it, PORT_BITS));
    let used = terms.reachable(host.roots());
    let bits_read = bits_read(terms, &used, host.roots());
    let is_recorded = |term: &Term| match terms.node(*term) {
        Node::Input(input) => *input != Input::SwitchId && !ports.contains(term),
        node => matches!(node, Node::Sensor(_)),
    };
    let recorded: Vec<Term> = used.iter().copied().filter(is_recorded).collect();

    let mut standing_in = FxHashMap::default();
    for term in ports.into_iter().chain(recorded) {
        let (name, width) = (leaf_name(space, term), space.terms.width(term));
        let mut state = field(&mut space.terms, &name, width);
        if !ports.contains(&term) {
            state.wire_bits = bits_read[&term];
        }
        standing_in.insert(term, state.term);
        fields.push((state, term));
    }
    let arrived = machine.states.iter().filter(|state| bits_read.contains_key(&state.term));
    fields.extend(arrived.map(|state| (State { next: state.term, ..state.clone() }, state.term)));
    host.substitute(&mut space.terms, &standing_in);

    let values;
    (host.states, values) = fields.into_iter().unzip();
    host.books = machine.books.clone();
    (host, values)
}

/// A field that is no property's own.
fn field(terms: &mut Terms, name: &str, width: u32) -> State {
    State { owners: Vec::new(), ..State::new(terms, name, width, 0) }
}

/// For each term in `used`, how many of its low bits anything reads.
fn bits_read(terms: &Terms, used: &[Term], roots: Vec<Term>) -> FxHashMap<Term, u32> {
    let by_operations = used.iter().flat_map(|&term| {
        let most =
            if matches!(terms.node(term), Node::Cast(_)) { terms.width(term) } else { u32::MAX };
        terms.node(term).operands().into_iter().map(move |operand| (operand, most))
    });
    let mut bits = FxHashMap::default();
    for (term, most) in by_operations.chain(roots.into_iter().map(|root| (root, u32::MAX))) {
        let so_far: &mut u32 = bits.entry(term).or_default();
        *so_far = terms.width(term).min(most).max(*so_far);
    }
    bits
}
