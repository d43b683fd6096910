//! The framing of a linked leaf's hand-off.

use serde_json::{Value, json};

use super::body::Body;
use super::expression::{constant, read_field};
use crate::bits::mask;
use crate::place::handed;
use crate::target::hosts::{ETHERNET_BYTES, HostCheck};
use crate::target::{Encapsulation, layout};

/// The templates' `framing`.
pub fn context(
    check: &HostCheck,
    body: &Body,
    encapsulation: Encapsulation,
    ether_type: u16,
) -> Value {
    let (machine, terms) = (&check.machine, &check.space.terms);
    let field = |at: usize| body.text(machine.states[at].term);
    let stamp = terms.value(machine.states[handed::STAMP].next).unwrap_or(0);
    let (mut reads, mut consistent) =
        (Vec::new(), vec![format!("{} == {stamp}", field(handed::STAMP))]);
    let mut offset = 8 * ETHERNET_BYTES;
    for (at, state) in machine.states.iter().enumerate() {
        reads.push(format!("{} = {};", field(at), read_field("data", offset, state.wire_bits)));
        offset += state.wire_bits as usize;
        let limit = state.limit.filter(|&limit| limit < mask(state.wire_bits));
        consistent
            .extend(limit.map(|it| format!("{} <= {}", field(at), constant(it, state.wire_bits))));
    }
    let padding = layout::padding(machine, encapsulation);
    consistent.extend((padding > 0).then(|| format!("!{}", read_field("data", offset, padding))));
    json!({
        "name": "hand_off",
        "tag": encapsulation == Encapsulation::Tag,
        "ether_type": format!("{ether_type:#06X}"),
        "bytes": layout::telemetry_bytes(machine, encapsulation),
        "reads": reads,
        "consistent": consistent.join(" && "),
        "traced": field(handed::TRACED),
        "ingress_port": field(handed::INGRESS_PORT),
        "egress_port": field(handed::EGRESS_PORT),
    })
}
