//! The start of all telemetry, by which a switch tells its own from another build's, and knows how much
//! to remove of either.
//!
//! The high bits of the first byte give the encapsulation and the length, and mean the same to every
//! build. The low bits are the layout's id, or all ones on a packet that is exempt. The commonest
//! lengths get the most ids. Any other takes a second byte: `111 P iii L LLLLLLLL`, where `P` is set
//! for the prefix and `L` counts the bytes that the frame has grown by.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Encapsulation::{self, Prefix, Tag};
use crate::bits::mask;
use crate::place::Machine;

/// The stamps of one byte that stand for one encapsulation and one length.
#[derive(Clone, Copy)]
pub struct Class {
    pub encapsulation: Encapsulation,
    pub state_bytes: usize,
    pub first: u8,
    pub id_bits: u32,
}

const fn class(encapsulation: Encapsulation, state_bytes: usize, first: u8, id_bits: u32) -> Class {
    Class { encapsulation, state_bytes, first, id_bits }
}

pub const CLASSES: [Class; 11] = [
    class(Tag, 0, 0x00, 5),
    class(Tag, 1, 0x20, 5),
    class(Tag, 2, 0x40, 5),
    class(Tag, 3, 0x60, 4),
    class(Tag, 4, 0x70, 4),
    class(Tag, 5, 0x80, 4),
    class(Tag, 6, 0x90, 4),
    class(Prefix, 0, 0xA0, 4),
    class(Prefix, 1, 0xB0, 4),
    class(Prefix, 2, 0xC0, 4),
    class(Prefix, 3, 0xD0, 4),
];

/// The bits of a stamp of two bytes.
pub mod long {
    pub const MARK: u16 = 0xE000;
    pub const PREFIX: u16 = 0x1000;
    pub const ID_BITS: u32 = 3;
    pub const LENGTH_BITS: u32 = 9;
    pub const LENGTH: u16 = (1 << LENGTH_BITS) - 1;
}

/// The encapsulation that a stamp of two bytes names, and how much its frame has grown.
pub fn measure(stamp: u16) -> Option<(Encapsulation, usize)> {
    let encapsulation = if stamp & long::PREFIX == 0 { Tag } else { Prefix };
    let bytes = usize::from(stamp & long::LENGTH);
    let is_sound = stamp & long::MARK == long::MARK && bytes >= encapsulation.framing_bytes() + 2;
    is_sound.then_some((encapsulation, bytes))
}

/// What a build puts round its states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// How much a frame grows, in all.
    pub bytes: usize,
    /// 8 or 16.
    pub bits: u32,
    pub value: u16,
    /// On a controller's packet, whose states mean nothing.
    pub exempt: u16,
    /// The bits between the states and the next whole byte hold more of the id.
    pub padding_bits: u32,
    pub padding: u8,
    /// Of the machine. Builds that share it can read each other's telemetry.
    pub fingerprint: u32,
}

impl Encapsulation {
    /// What it adds beside the stamp and the states.
    pub fn framing_bytes(self) -> usize {
        if self == Tag { 2 } else { 14 }
    }
}

impl Class {
    /// How much a frame has grown.
    pub fn bytes(self) -> usize {
        self.encapsulation.framing_bytes() + 1 + self.state_bytes
    }

    /// For the templates of parsers.
    pub fn context(self) -> Value {
        let is_tag = self.encapsulation == Tag;
        json!({
            "name": format!("{}_{}", if is_tag { "tag" } else { "prefix" }, self.state_bytes),
            "first": format!("{:#04X}", self.first),
            "mask": format!("{:#04X}", !mask(self.id_bits) as u8),
            "is_tag": is_tag,
            "stamped_bytes": 1 + self.state_bytes,
            "bytes": self.bytes(),
        })
    }
}

fn state_bytes(machine: &Machine) -> usize {
    machine.wire_bits().div_ceil(8) as usize
}

impl Stamp {
    /// For the telemetry between switches. It differs from that of the `previous` build, unless that
    /// has the same machine.
    pub fn for_fabric(
        machine: &Machine,
        fingerprint: u32,
        encapsulation: Encapsulation,
        previous: Option<Stamp>,
    ) -> Stamp {
        let shape = (encapsulation, state_bytes(machine));
        match CLASSES.into_iter().find(|it| (it.encapsulation, it.state_bytes) == shape) {
            Some(class) => {
                let (fixed, id) = (class.first.into(), (class.id_bits, 0));
                let form = Form { bytes: class.bytes(), bits: 8, fixed, id };
                form.stamp(machine, fingerprint, previous)
            }
            None => Stamp::for_hand_off(machine, fingerprint, encapsulation, previous),
        }
    }

    /// It always has two bytes, so that hosts need know no other kind.
    pub fn for_hand_off(
        machine: &Machine,
        fingerprint: u32,
        encapsulation: Encapsulation,
        previous: Option<Stamp>,
    ) -> Stamp {
        let bytes = encapsulation.framing_bytes() + 2 + state_bytes(machine);
        let kind = if encapsulation == Tag { 0 } else { long::PREFIX };
        let fixed = long::MARK | kind | bytes as u16 & long::LENGTH;
        let form = Form { bytes, bits: 16, fixed, id: (long::ID_BITS, long::LENGTH_BITS) };
        form.stamp(machine, fingerprint, previous)
    }

    /// With the next id that none of `taken` has, if there is one.
    pub fn avoiding(self, taken: &[Stamp]) -> Stamp {
        let (class, shared) = self.class();
        let id = mask(self.bits) as u16 & !shared;
        let step = 1 << id.trailing_zeros();
        let values = (0..=id / step).map(|more| class | ((self.value & id) + more * step) & id);
        let is_taken = |value| taken.iter().any(|it| (it.bits, it.value) == (self.bits, value));
        let mut free = values.filter(|&value| value != self.exempt && !is_taken(value));
        Stamp { value: free.next().unwrap_or(self.value), ..self }
    }

    /// What all stamps of this length and encapsulation have, and in which bits.
    pub fn class(&self) -> (u16, u16) {
        let class = CLASSES.iter().rev().find(|it| u16::from(it.first) <= self.value);
        let id = match (self.bits, class) {
            (8, Some(class)) => mask(class.id_bits),
            _ => mask(long::ID_BITS) << long::LENGTH_BITS,
        };
        let shared = (mask(self.bits) & !id) as u16;
        (self.value & shared, shared)
    }

    /// For the templates.
    pub fn context(&self) -> Value {
        let hex = |value: u16| format!("{value:#0width$X}", width = 2 + self.bits as usize / 4);
        json!({
            "bits": self.bits,
            "value": hex(self.value),
            "exempt": hex(self.exempt),
            "class": hex(self.class().0),
            "class_mask": hex(self.class().1),
            "padding_bits": self.padding_bits,
            "padding": self.padding,
        })
    }
}

/// A stamp but for its id.
struct Form {
    bytes: usize,
    bits: u32,
    fixed: u16,
    /// Its width, and how many bits lie below it.
    id: (u32, u32),
}

impl Form {
    fn stamp(&self, machine: &Machine, fingerprint: u32, previous: Option<Stamp>) -> Stamp {
        let (ids, shift) = (mask(self.id.0) as u32, self.id.1);
        let padding_bits = 8 * state_bytes(machine) as u32 - machine.wire_bits();
        let with_id = |id: u32| Stamp {
            bytes: self.bytes,
            bits: self.bits,
            value: self.fixed | ((id % ids) << shift) as u16,
            exempt: self.fixed | (ids << shift) as u16,
            padding_bits,
            padding: (fingerprint >> 24) as u8 & mask(padding_bits) as u8,
            fingerprint,
        };
        let usual = with_id(fingerprint);
        match previous {
            Some(old) if (old.fingerprint, old.exempt) == (fingerprint, usual.exempt) => old,
            Some(old) if old.value == usual.value => with_id(fingerprint % ids + 1),
            _ => usual,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_first_byte_has_one_meaning() {
        let mut next = 0;
        for class in CLASSES {
            assert_eq!(u16::from(class.first), next);
            next += 1 << class.id_bits;
        }
        assert_eq!(next, long::MARK >> 8);
    }

    #[test]
    fn a_changed_machine_never_keeps_the_stamp_of_the_build_that_it_replaces() {
        let stamp =
            |fingerprint, old| Stamp::for_fabric(&Machine::default(), fingerprint, Tag, old);
        let first = stamp(5, None);
        assert_eq!(stamp(5 + 31, None).value, first.value);
        let second = stamp(5 + 31, Some(first));
        assert!(![first.value, first.exempt].contains(&second.value));
        assert_eq!(stamp(5 + 31, Some(second)), second);
    }

    #[test]
    fn a_taken_id_gives_way_to_the_next_and_never_to_the_exempt_mark() {
        let last = Stamp::for_hand_off(&Machine::default(), 6, Prefix, None);
        let first = Stamp::for_hand_off(&Machine::default(), 0, Prefix, None);
        assert_eq!(last.avoiding(&[first]), last);
        assert_eq!(last.avoiding(&[last]).value, first.value);
    }
}
