//! Moving bits between containers, and hashing them, through the hash units.
//!
//! An instruction can take bits from only two containers, both of its own size. The identity hash
//! takes them from anywhere, and so leaves the compiler free to place each field.

use super::arithmetic::held_bits;
use super::{Holder, Mapped, Mapper, Needs, Place, Step, number};
use crate::monitor::BinaryOp::{Concatenate, ShiftLeft, ShiftRight};
use crate::place::term::{Node, Term};

/// The most that one table gets from the hash units.
const HASH_BITS: usize = 32;

/// What one bit of a result is.
#[derive(Clone, Copy, PartialEq)]
enum Wire {
    Fixed(bool),
    Bit(Term, u32),
}

fn are_one_run(low: &Wire, high: &Wire) -> bool {
    match (*low, *high) {
        (Wire::Bit(a, i), Wire::Bit(b, j)) => a == b && i + 1 == j,
        (low, high) => matches!((low, high), (Wire::Fixed(_), Wire::Fixed(_))),
    }
}

impl Mapper<'_> {
    /// Whether `term` is at hand, or only rearranges its operands' bits.
    pub(super) fn is_wiring(&self, term: Term) -> bool {
        match *self.terms.node(term) {
            Node::Constant(_) | Node::Cast(_) | Node::Binary(Concatenate, ..) => true,
            Node::Binary(ShiftLeft | ShiftRight, _, by) if self.terms.value(by).is_some() => true,
            _ => self.places.contains_key(&term),
        }
    }

    /// Whether `term` only rearranges bits that are at hand.
    pub(super) fn only_moves_bits(&self, term: Term) -> bool {
        let is_held = |term| self.places.contains_key(&term);
        let parts =
            self.terms.reachable_until([term], |term| is_held(term) || !self.is_wiring(term));
        parts.into_iter().all(|part| self.is_wiring(part))
    }

    /// The bits of `term`, lowest first.
    fn wires(&self, term: Term) -> Vec<Wire> {
        let width = self.terms.width(term) as usize;
        let amount = |by| self.terms.value(by).map_or(0, |by| by as usize);
        let mut wires = match *self.terms.node(term) {
            _ if self.places.contains_key(&term) || !self.is_wiring(term) => {
                let bits = self.places.get(&term).map_or(width as u32, |place| place.bits);
                (0..bits).map(|bit| Wire::Bit(term, bit)).collect()
            }
            Node::Constant(value) => {
                (0..width).map(|at| Wire::Fixed(value >> at & 1 == 1)).collect()
            }
            Node::Binary(Concatenate, a, b) => [self.wires(b), self.wires(a)].concat(),
            Node::Binary(ShiftLeft, a, by) => {
                [vec![Wire::Fixed(false); amount(by)], self.wires(a)].concat()
            }
            Node::Binary(_, a, by) => self.wires(a).split_off(amount(by)),
            ref cast => self.wires(cast.operands()[0]),
        };
        wires.resize(width, Wire::Fixed(false));
        wires
    }

    /// `term` as neighbouring bits of one variable, if it is that.
    pub(super) fn as_slice(&self, term: Term) -> Option<Place> {
        let mut wires = self.wires(term);
        while wires.pop_if(|wire| *wire == Wire::Fixed(false)).is_some() {}
        let Wire::Bit(source, low) = *wires.first()? else { return None };
        let place = self.places.get(&source).filter(|place| place.kind != Holder::Bool)?;
        let width = wires.len() as u32;
        wires.into_iter().eq((low..low + width).map(|bit| Wire::Bit(source, bit))).then(|| Place {
            ready: place.ready,
            ..Place::new(place.slice(low + width - 1, low), width, Holder::Packed)
        })
    }

    /// Whether `term` is bits of something that no instruction may tie to `target`.
    pub(super) fn is_out_of_reach(&self, term: Term, target: &Place) -> bool {
        let Some(&Wire::Bit(source, _)) = self.wires(term).first() else { return false };
        self.places.get(&source).is_some_and(|word| {
            word.kind == Holder::Stacked || held_bits(word.width) > held_bits(target.width)
        })
    }

    /// The low `width` bits of `term`, once all that they come from is in variables of bits.
    fn placed_wires(&mut self, term: Term, width: u32) -> Mapped<Vec<Wire>> {
        for wire in self.wires(term).into_iter().take(width as usize) {
            if let Wire::Bit(source, _) = wire
                && self.place(source)?.kind == Holder::Bool
            {
                let bit = self.whole(source, 1)?;
                self.places.insert(source, bit);
            }
        }
        let mut wires = self.wires(term);
        wires.resize(width as usize, Wire::Fixed(false));
        Ok(wires)
    }

    /// A hash unit takes each bit once, so one that is in `seen` comes from a copy.
    fn without_repeats(&mut self, mut wires: Vec<Wire>, seen: &mut Vec<Wire>) -> Vec<Wire> {
        for run in wires.chunk_by_mut(are_one_run) {
            if matches!(run[0], Wire::Bit(..)) && run.iter().any(|wire| seen.contains(wire)) {
                let ((fields, ready), width) = (self.field_list(run), run.len() as u32);
                let (term, mut copy) =
                    (self.terms.fresh(Node::Hole, width), self.variable("again", width));
                copy.ready = self.assign(&copy, &fields[0], Step::default(), ready);
                self.places.insert(term, copy);
                run.iter_mut().zip(0..).for_each(|(wire, bit)| *wire = Wire::Bit(term, bit));
            }
            seen.extend(&*run);
        }
        wires
    }

    /// A list of slices and constants, highest first, and the stage that can read them.
    fn field_list(&self, wires: &[Wire]) -> (Vec<String>, u32) {
        let mut ready = 0;
        let parts = wires.chunk_by(are_one_run).rev().map(|run| match run[0] {
            Wire::Bit(term, low) => {
                ready = ready.max(self.places[&term].ready);
                self.places[&term].slice(low + run.len() as u32 - 1, low)
            }
            Wire::Fixed(_) => {
                let bits = run.iter().rev().map(|wire| u128::from(*wire == Wire::Fixed(true)));
                format!("{}w{}", run.len(), number(bits.fold(0, |value, bit| value << 1 | bit)))
            }
        });
        (parts.collect(), ready)
    }

    pub(super) fn rewire(&mut self, term: Term, target: &Place) -> Mapped<u32> {
        let wires = self.placed_wires(term, target.width)?;
        let mut done = 0;
        for (index, chunk) in wires.chunks(HASH_BITS).enumerate() {
            let (low, width) = ((index * HASH_BITS) as u32, chunk.len() as u32);
            let part = Place::new(target.slice(low + width - 1, low), width, target.kind);
            let chunk = self.without_repeats(chunk.to_vec(), &mut Vec::new());
            let (fields, ready) = self.field_list(&chunk);
            done = done.max(match chunk.iter().all(|wire| matches!(wire, Wire::Fixed(_))) {
                true => self.assign(&part, &fields[0], Step::default(), 0),
                false => self.through_hash_unit(&part, "IDENTITY", &fields, ready),
            });
        }
        Ok(done)
    }

    /// The language's `hash`, which takes each argument as whole bytes.
    pub(super) fn hash(&mut self, term: Term, target: &Place) -> Mapped<u32> {
        let (mut fields, mut seen, mut ready) = (Vec::new(), Vec::new(), 0);
        for argument in self.terms.node(term).operands() {
            let wires =
                self.placed_wires(argument, self.terms.width(argument).next_multiple_of(8))?;
            let wires = self.without_repeats(wires, &mut seen);
            let (more, from) = self.field_list(&wires);
            fields.extend(more);
            ready = ready.max(from);
        }
        Ok(self.through_hash_unit(target, "CRC32", &fields, ready))
    }

    fn through_hash_unit(
        &mut self,
        target: &Place,
        kind: &str,
        fields: &[String],
        ready: u32,
    ) -> u32 {
        let verb = if kind == "IDENTITY" { "gather" } else { "hash" };
        let unit = self.names.unique(&format!("{verb}_{}", self.subject(target)));
        let step = Step {
            declarations: vec![format!(
                "Hash<bit<{}>>(HashAlgorithm_t.{kind}) {unit};",
                target.width
            )],
            needs: Needs { hash_units: target.width.div_ceil(16), ..Needs::default() },
            ..Step::default()
        };
        self.assign(target, &format!("{unit}.get({{ {} }})", fields.join(", ")), step, ready)
    }
}
