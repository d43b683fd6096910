//! The framing of a linked leaf's hand-off.

use serde_json::{Value, json};

use super::arithmetic::Number;
use super::frame::{Edit, Header, Opened, Reader};
use crate::bits::mask;
use crate::monitor::BinaryOp::{Equal, Less};
use crate::place::handed;
use crate::target::hosts::HostCheck;
use crate::target::{Encapsulation, layout};

/// Also gives the parser template's `framing`.
pub fn open(
    check: &HostCheck,
    mut reader: Reader,
    encapsulation: Encapsulation,
    ether_type: u16,
) -> (Opened, Value) {
    let (machine, is_tag) = (&check.machine, encapsulation == Encapsulation::Tag);
    let (addresses, found_type) = (Header::new("addresses", &[48, 48]), Header::new("type", &[16]));
    // The saved EtherType, or the inner Ethernet header. The leaf has added as much besides the fields.
    let after = Header::new("after", if is_tag { &[16] } else { &[48, 48, 16] });
    let own_bytes = after.widths.iter().sum::<u32>() as usize / 8;
    let fields =
        Header::stretch("fields", layout::telemetry_bytes(machine, encapsulation) - own_bytes);

    let (has_type, type_word) =
        (reader.is_valid(&found_type), reader.fields(&found_type)[0].words[0]);
    let mut sound = vec![reader.is_valid(&after)];
    let wire: Vec<Number> = fields.iter().flat_map(|header| reader.fields(header)).collect();
    let (words, mut states, mut offset) = (reader.words, Vec::new(), 0);
    for state in &machine.states {
        let value = words.slice(&wire, offset, state.wire_bits);
        offset += state.wire_bits;
        if let Some(limit) = state.limit.filter(|&limit| limit < mask(state.wire_bits)) {
            let bound = words.number(limit + 1, value.width);
            sound.push(words.compare(Less, &value, &bound));
        }
        states.push(value);
    }
    let padding = words.slice(&wire, offset, layout::padding(machine, encapsulation)).words;
    let (padding, state) = (words.any(padding), |at: usize| states[at].words[0]);
    let stamp = check.space.terms.value(machine.states[handed::STAMP].next).unwrap_or(0);
    sound.extend([words.not(padding), words.with(Equal, state(handed::STAMP), stamp as u64)]);
    let (is_ours, is_whole) = (words.with(Equal, type_word, ether_type.into()), words.all(&sound));

    let framing =
        json!({ "name": "hand_off", "ether_type": format!("{ether_type:#06X}"), "fields": fields });
    let headers = [vec![addresses, found_type], fields, vec![after]].concat();
    let removed = headers[usize::from(is_tag)..headers.len() - 1].iter().map(|it| it.name.clone());
    let opened = Opened {
        prologue: Vec::new(),
        is_marked: words.all(&[has_type, is_ours]),
        is_whole,
        is_traced: state(handed::TRACED),
        is_probe: words.constant(0),
        ports: [handed::INGRESS_PORT, handed::EGRESS_PORT].map(state),
        edits: vec![Edit { when: is_whole, removed: removed.collect(), added: None }],
        states,
        headers,
    };
    (opened, framing)
}
