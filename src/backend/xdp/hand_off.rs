//! The framing of a linked leaf's hand-off.

use serde_json::{Value, json};

use super::body::Body;
use super::expression::{constant, read_field};
use crate::backend::Encapsulation;
use crate::backend::hosts::{ETHERNET_BYTES, HostCheck};
use crate::backend::stamp::{Stamp, long};
use crate::bits::mask;
use crate::place::handed;

/// The bit of the frame at which the first field starts.
fn start(stamp: Stamp) -> usize {
    8 * ETHERNET_BYTES + stamp.bits as usize
}

/// C that reads each of the machine's states from `data`.
pub fn reads(check: &HostCheck, stamp: Stamp) -> Vec<String> {
    let mut offset = start(stamp);
    let each = check.machine.states.iter().map(|state| {
        offset += state.wire_bits as usize;
        read_field("data", offset - state.wire_bits as usize, state.wire_bits)
    });
    each.collect()
}

/// The tests that only a damaged hand-off fails, given C for each state.
pub fn possible(check: &HostCheck, fields: &[String]) -> Vec<String> {
    let tests = check.machine.states.iter().zip(fields).filter_map(|(state, field)| {
        let limit = state.limit.filter(|&limit| limit < mask(state.wire_bits))?;
        Some(format!("{field} <= {}", constant(limit, state.wire_bits)))
    });
    tests.collect()
}

/// The templates' `framing`.
pub fn context(
    check: &HostCheck,
    body: &Body,
    (encapsulation, ether_type, stamp): (Encapsulation, u16, Stamp),
) -> Value {
    let states = &check.machine.states;
    let field = |at: usize| body.text(states[at].term);
    let fields: Vec<String> = (0..states.len()).map(|at| field(at).to_owned()).collect();
    let reads =
        fields.iter().zip(reads(check, stamp)).map(|(field, read)| format!("{field} = {read};"));
    let end = start(stamp) + check.machine.wire_bits() as usize;
    let padding = (stamp.padding_bits > 0).then(|| read_field("data", end, stamp.padding_bits));
    json!({
        "name": "hand_off",
        "tag": encapsulation == Encapsulation::Tag,
        "ether_type": format!("{ether_type:#06X}"),
        "bytes": stamp.bytes,
        "stamp": stamp.context(),
        "long": { "mark": long::MARK, "prefix": long::PREFIX, "length": long::LENGTH },
        "padding": padding,
        "reads": Vec::from_iter(reads),
        "possible": possible(check, &fields).join(" && "),
        "traced": field(handed::TRACED),
        "ingress_port": field(handed::INGRESS_PORT),
        "egress_port": field(handed::EGRESS_PORT),
    })
}
