//! Headers as words of 8, 16 or 32 bits, which is how the chip holds and writes them.

use std::ops::Range;

use serde_json::{Value, json};

use super::map::slice;
use crate::backend::bridge::{BridgeDesign, UNCHECKED};
use crate::backend::names::Names;
use crate::backend::stamp::Stamp;
use crate::monitor::BinaryOp;
use crate::place::term::{Term, Terms};
use crate::place::{Machine, SIDE_BITS, State};

/// A header that carries a machine's states.
#[derive(Clone)]
pub struct Words {
    /// The width of each state, and then that of the padding.
    pub fields: Vec<u32>,
    pub words: Vec<(String, u32)>,
    pub stamp: Stamp,
}

impl Words {
    pub fn new(machine: &Machine, stamp: Stamp, names: &Names) -> Words {
        Words::of_states(&machine.states, stamp.padding_bits, stamp, &mut names.clone())
    }

    /// The header of each side of a bridge. Its padding is among its states.
    pub fn of_sides(design: &BridgeDesign, machine: &Machine, names: &Names) -> Vec<Words> {
        let (sides, names) = (design.bridge.sides.iter().zip(&design.states), &mut names.clone());
        let states = |own: &Range<usize>| &machine.states[own.clone()];
        sides.map(|(side, own)| Words::of_states(states(own), 0, side.stamp, names)).collect()
    }

    /// What a bridge holds of a packet: the words of all its sides, and then the side that judges it.
    pub fn joined(sides: &[Words], names: &Names) -> Words {
        let fields = sides.iter().flat_map(|it| it.fields.iter().copied()).chain([SIDE_BITS]);
        let words = sides.iter().flat_map(|it| it.words.iter().cloned());
        let words = words.chain([(names.fixed("tpc_side"), SIDE_BITS)]);
        let stamp = Stamp { padding: UNCHECKED, ..sides[0].stamp };
        Words { fields: fields.collect(), words: words.collect(), stamp }
    }

    fn of_states(states: &[State], padding_bits: u32, stamp: Stamp, names: &mut Names) -> Words {
        let mut fields: Vec<u32> = states.iter().map(|state| state.wire_bits).collect();
        fields.extend(Some(padding_bits).filter(|&bits| bits > 0));
        let spans = spans(&fields);
        // A field of whole bytes gets words of its own, so that instructions can read it.
        let alone = spans.iter().filter(|(start, end)| start % 8 == 0 && end % 8 == 0);
        let alone: Vec<(u32, u32)> = alone.copied().collect();
        let (mut words, mut at) = (Vec::new(), 0);
        let total = fields.iter().sum();
        while at < total {
            let room = match alone.iter().find(|(_, end)| *end > at) {
                Some(&(start, end)) if start <= at => end - at,
                next => (next.map_or(total, |span| span.0) - at).min(16),
            };
            let bits = [32, 16].into_iter().find(|&size| size <= room).unwrap_or(8);
            let inside = spans
                .iter()
                .zip(states)
                .filter(|((start, end), _)| *start < at + bits && *end > at);
            let inside: Vec<&str> = inside.map(|(_, state)| state.name.as_str()).take(3).collect();
            let name = if inside.is_empty() { "padding".to_owned() } else { inside.join("_") };
            words.push((names.unique(&name), bits));
            at += bits;
        }
        Words { fields, words, stamp }
    }

    /// For each word, the fields in it: which, from which bit, and how many bits.
    pub fn overlaps(&self) -> Vec<Vec<(usize, u32, u32)>> {
        overlaps(&self.fields, &self.widths())
    }

    /// The fields, given the words.
    pub fn unpack(&self, terms: &mut Terms, words: &[Term]) -> Vec<Term> {
        let fields = overlaps(&self.widths(), &self.fields).into_iter().map(|parts| {
            let parts: Vec<Term> = parts
                .into_iter()
                .map(|(at, low, bits)| slice(terms, words[at], low, bits))
                .collect();
            let whole = parts
                .into_iter()
                .reduce(|high, low| terms.binary(BinaryOp::Concatenate, high, low));
            whole.unwrap_or_else(|| terms.flag(false))
        });
        fields.collect()
    }

    fn widths(&self) -> Vec<u32> {
        self.words.iter().map(|(_, bits)| *bits).collect()
    }

    pub fn context(&self) -> Vec<Value> {
        let words = self.words.iter().zip(1..).map(|((name, bits), number)| {
            let initial = if number == self.words.len() { self.stamp.padding } else { 0 };
            json!({ "name": name, "bits": bits, "initial": initial })
        });
        words.collect()
    }
}

/// Where each of some neighbouring fields starts and ends.
fn spans(widths: &[u32]) -> Vec<(u32, u32)> {
    let ends = widths.iter().scan(0, |end, width| {
        *end += width;
        Some(*end)
    });
    ends.zip(widths).map(|(end, width)| (end - width, end)).collect()
}

/// For each of `pieces`, the `parts` that it covers: which, from which bit, and how many bits.
fn overlaps(parts: &[u32], pieces: &[u32]) -> Vec<Vec<(usize, u32, u32)>> {
    let parts = spans(parts);
    let pieces = spans(pieces).into_iter().map(|(start, end)| {
        let covered = parts.iter().enumerate().filter(|(_, (from, to))| *from < end && start < *to);
        covered
            .map(|(at, &(from, to))| (at, to - to.min(end), to.min(end) - from.max(start)))
            .collect()
    });
    pieces.collect()
}
