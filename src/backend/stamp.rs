//! The start of all telemetry, by which a switch tells its own from another build's, and knows how much
//! to remove of either.
//!
//! The high bits of the first byte give the encapsulation and the length, and mean the same to every
//! build. The low bits are the layout's id, or all ones on a packet that is exempt. The commonest
//! lengths get the most ids. Any other takes a second byte: `111 P iii L LLLLLLLL`, where `P` is set
//! for the prefix and `L` counts the bytes that the frame has grown by.
//!
//! Below the id, a tag's stamp of one byte has a bit that stands for the saved EtherType of IPv4.
//! A build that prefers the tag to its prefix has a stamp of each kind, with one id.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Encapsulation::{self, Prefix, Tag};
use super::templates::merged;
use crate::bits::{mask, read_field};
use crate::place::Machine;

/// It follows the addresses and the EtherType.
pub const STAMP_AT: usize = 14;

const OF_IPV4: u16 = 1;

/// What the tag adds to keep any EtherType but IPv4's.
pub const SAVED_TYPE_BYTES: usize = 2;

/// The stamps of one byte that stand for one encapsulation and one length.
#[derive(Clone, Copy)]
pub struct Class {
    pub encapsulation: Encapsulation,
    pub state_bytes: usize,
    pub first: u8,
    low_bits: u32,
}

const fn class(
    encapsulation: Encapsulation,
    state_bytes: usize,
    first: u8,
    low_bits: u32,
) -> Class {
    Class { encapsulation, state_bytes, first, low_bits }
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
    pub const LENGTH_BITS: u32 = 9;
    /// Its width, and how many bits lie below it.
    pub const ID: (u32, u32) = (3, LENGTH_BITS);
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
    /// Of the machine, and of the EtherTypes that never get the tag. Builds that share it can read each other's telemetry.
    pub fingerprint: u32,
    /// Whether an IPv4 frame goes without its EtherType.
    pub(super) shortens: bool,
    /// Whether this is the stamp of a prefix that only unusual frames get. The others get the tag.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) prefers_tag: bool,
}

/// What may make a frame's telemetry shorter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saving {
    None,
    /// The tag leaves out IPv4's EtherType.
    TypeOfIpv4,
    /// Usual frames get the tag in place of the prefix.
    Tag,
}

impl Encapsulation {
    /// What it adds beside the stamp and the states.
    pub fn framing_bytes(self) -> usize {
        if self == Tag { SAVED_TYPE_BYTES } else { 14 }
    }
}

impl Class {
    fn of(shape: (Encapsulation, usize)) -> Option<Class> {
        CLASSES.into_iter().find(|it| (it.encapsulation, it.state_bytes) == shape)
    }

    /// How much a frame has grown.
    pub fn bytes(self) -> usize {
        self.encapsulation.framing_bytes() + 1 + self.state_bytes
    }

    /// Its width, and how many bits lie below it.
    fn id(self) -> (u32, u32) {
        let below = u32::from(self.encapsulation == Tag);
        (self.low_bits - below, below)
    }

    /// The bits that its stamps share, in each form.
    pub fn mask(self) -> u8 {
        let (bits, below) = self.id();
        !(mask(bits) << below) as u8
    }

    /// For the templates of parsers: each form that its telemetry takes.
    pub fn contexts(self) -> impl Iterator<Item = Value> {
        let (kind, (_, below)) = (name_of(self.encapsulation), self.id());
        (0..=below as u8).map(move |of_ipv4| {
            let form = form_context(self.encapsulation, self.bytes(), of_ipv4 == 1);
            let suffix = form["suffix"].as_str().unwrap_or_default();
            let own = json!({
                "name": format!("{kind}_{}{suffix}", self.state_bytes),
                "first": format!("{:#04X}", self.first | of_ipv4),
                "mask": format!("{:#04X}", self.mask()),
                "is_tag": self.encapsulation == Tag,
                "stamped_bytes": 1 + self.state_bytes,
            });
            merged([&form, &own])
        })
    }
}

fn name_of(encapsulation: Encapsulation) -> &'static str {
    if encapsulation == Tag { "tag" } else { "prefix" }
}

/// `bytes` count the saved EtherType.
fn form_context(encapsulation: Encapsulation, bytes: usize, is_of_ipv4: bool) -> Value {
    let (suffix, unsaved) = if is_of_ipv4 { ("_of_ipv4", SAVED_TYPE_BYTES) } else { ("", 0) };
    let form = format!("{}{suffix}", name_of(encapsulation));
    json!({ "suffix": suffix, "form": form, "bytes": bytes - unsaved })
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
        saving: Saving,
        previous: Option<Stamp>,
    ) -> Stamp {
        let shape = (encapsulation, state_bytes(machine));
        let has_ids = |class: &Class| {
            saving != Saving::Tag
                || Class::of((Tag, shape.1)).is_some_and(|it| it.id().0 == class.id().0)
        };
        let form = match Class::of(shape).filter(has_ids) {
            Some(class) => {
                let saving = if saving == Saving::TypeOfIpv4 && encapsulation != Tag {
                    Saving::None
                } else {
                    saving
                };
                Form {
                    bytes: class.bytes(),
                    bits: 8,
                    fixed: class.first.into(),
                    id: class.id(),
                    saving,
                }
            }
            None if saving == Saving::Tag => Form { saving, ..Form::long(shape) },
            None => Form::long(shape),
        };
        form.stamp(machine, fingerprint, previous)
    }

    /// It always has two bytes, so that hosts need know no other kind.
    pub fn for_hand_off(
        machine: &Machine,
        fingerprint: u32,
        encapsulation: Encapsulation,
        previous: Option<Stamp>,
    ) -> Stamp {
        Form::long((encapsulation, state_bytes(machine))).stamp(machine, fingerprint, previous)
    }

    /// The stamp of the tag that usual frames get in place of this prefix, if they do.
    pub fn as_tag(&self) -> Option<Stamp> {
        let bytes = self.bytes.checked_sub(Prefix.framing_bytes()).filter(|_| self.prefers_tag)?;
        let shape = (Tag, bytes.checked_sub(self.bits as usize / 8)?);
        let bytes = bytes + Tag.framing_bytes();
        let (fixed, shift) = match Class::of(shape).filter(|_| self.bits == 8) {
            Some(class) => (class.first.into(), class.id().1),
            None => (Form::long(shape).fixed, 0),
        };
        let [value, exempt] =
            [self.value, self.exempt].map(|it| fixed | (it & !self.class().1) << shift);
        Some(Stamp { bytes, value, exempt, prefers_tag: false, ..*self })
    }

    /// Itself, and then its tag if it has one.
    pub fn forms(self) -> impl Iterator<Item = Stamp> {
        [self].into_iter().chain(self.as_tag())
    }

    /// With the mark of a controller's packet in place of its own.
    pub fn of_controller(self) -> Stamp {
        Stamp { value: self.exempt, ..self }
    }

    /// Whether a frame with one's trace could be taken for the other's.
    fn collides(&self, other: &Stamp) -> bool {
        let marks = |it: &Stamp| it.forms().map(|it| (it.bits, it.value));
        marks(self).any(|it| marks(other).any(|other| it == other))
    }

    /// With the next id that none of `taken` has, if there is one.
    pub fn avoiding(self, taken: &[Stamp]) -> Stamp {
        let (class, shared) = self.class();
        let id = mask(self.bits) as u16 & !shared;
        let step = 1 << id.trailing_zeros();
        let values = (0..=id / step).map(|more| class | ((self.value & id) + more * step) & id);
        let is_taken = |value| taken.iter().any(|it| it.collides(&Stamp { value, ..self }));
        let mut free = values.filter(|&value| value != self.exempt && !is_taken(value));
        Stamp { value: free.next().unwrap_or(self.value), ..self }
    }

    fn short_class(&self) -> Option<Class> {
        CLASSES.into_iter().rfind(|it| self.bits == 8 && u16::from(it.first) <= self.value)
    }

    pub fn encapsulation(&self) -> Encapsulation {
        let of_long = if self.value & long::PREFIX == 0 { Tag } else { Prefix };
        self.short_class().map_or(of_long, |class| class.encapsulation)
    }

    /// What takes the place of both `value` and the saved EtherType on an IPv4 frame, if anything.
    pub fn of_ipv4(&self) -> Option<u16> {
        self.shortens.then_some(self.value | OF_IPV4)
    }

    /// How much an IPv4 frame grows.
    pub fn ipv4_bytes(&self) -> usize {
        self.bytes - self.of_ipv4().map_or(0, |_| SAVED_TYPE_BYTES)
    }

    /// How much `frame` has grown, if it has this build's trace.
    pub fn bytes_in(&self, frame: &[u8]) -> Option<usize> {
        let found = read_field(frame, 8 * STAMP_AT, self.bits)? as u16;
        let of_ipv4 = (self.of_ipv4() == Some(found)).then(|| self.ipv4_bytes());
        let as_tag = self.as_tag().and_then(|it| it.bytes_in(frame));
        of_ipv4.or(as_tag).or((found == self.value).then_some(self.bytes))
    }

    /// What all stamps of this length and encapsulation have, and in which bits.
    pub fn class(&self) -> (u16, u16) {
        let (bits, below) = self.short_class().map_or(long::ID, Class::id);
        let shared = (mask(self.bits) & !(mask(bits) << below)) as u16;
        (self.value & shared, shared)
    }

    /// For the templates.
    pub fn context(&self) -> Value {
        let hex = |value: u16| format!("{value:#0width$X}", width = 2 + self.bits as usize / 4);
        let own = form_context(self.encapsulation(), self.bytes, false);
        let of_ipv4 = self.of_ipv4().map(|_| form_context(Tag, self.bytes, true));
        json!({
            "bits": self.bits,
            "forms": Vec::from_iter([own].into_iter().chain(of_ipv4)),
            "of_ipv4": self.of_ipv4().map(hex),
            "value": hex(self.value),
            "exempt": hex(self.exempt),
            "class": hex(self.class().0),
            "class_mask": hex(self.class().1),
            "padding_bits": self.padding_bits,
            "padding": self.padding,
            "padding_mask": mask(self.padding_bits) as u8,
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
    saving: Saving,
}

impl Form {
    /// Of two bytes, for an encapsulation and so many bytes of states.
    fn long((encapsulation, state_bytes): (Encapsulation, usize)) -> Form {
        let bytes = encapsulation.framing_bytes() + 2 + state_bytes;
        let kind = if encapsulation == Tag { 0 } else { long::PREFIX };
        let fixed = long::MARK | kind | bytes as u16 & long::LENGTH;
        Form { bytes, bits: 16, fixed, id: long::ID, saving: Saving::None }
    }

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
            shortens: self.saving == Saving::TypeOfIpv4,
            prefers_tag: self.saving == Saving::Tag,
        };
        let usual = with_id(fingerprint);
        match previous {
            Some(old) if Stamp { value: usual.value, ..old } == usual => old,
            Some(old) if old.collides(&usual) => with_id(fingerprint % ids + 1),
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
            next += 1 << class.low_bits;
        }
        assert_eq!(next, long::MARK >> 8);
    }

    #[test]
    fn a_changed_machine_never_keeps_the_stamp_of_the_build_that_it_replaces() {
        let stamp = |fingerprint, old| {
            Stamp::for_fabric(&Machine::default(), fingerprint, Tag, Saving::TypeOfIpv4, old)
        };
        let first = stamp(5, None);
        assert_eq!(stamp(5 + 15, None).value, first.value);
        let second = stamp(5 + 15, Some(first));
        assert!(![first.value, first.exempt].contains(&second.value));
        assert_eq!(stamp(5 + 15, Some(second)), second);
        let unshortened = Stamp::for_fabric(&Machine::default(), 5, Tag, Saving::None, Some(first));
        assert_ne!(unshortened.value, first.value);
    }

    #[test]
    fn no_stamp_of_a_tag_is_that_of_another_on_ipv4() {
        let stamps = (0..15)
            .map(|id| Stamp::for_fabric(&Machine::default(), id, Tag, Saving::TypeOfIpv4, None));
        let values = stamps.flat_map(|it| [it.value, it.of_ipv4().unwrap(), it.exempt]);
        assert_eq!(std::collections::BTreeSet::from_iter(values).len(), 2 * 15 + 1);
        assert_eq!(
            Stamp::for_fabric(&Machine::default(), 0, Prefix, Saving::TypeOfIpv4, None).of_ipv4(),
            None
        );
        assert_eq!(Stamp::for_hand_off(&Machine::default(), 0, Tag, None).of_ipv4(), None);
    }

    #[test]
    fn a_prefix_that_prefers_the_tag_has_the_stamp_of_a_tag_too() {
        let stamp = |id, encapsulation, saving, old| {
            Stamp::for_fabric(&Machine::default(), id, encapsulation, saving, old)
        };
        for id in 0..15 {
            let tag = stamp(id, Tag, Saving::None, None);
            assert_eq!(stamp(id, Prefix, Saving::Tag, None).as_tag(), Some(tag));
            assert_ne!(stamp(id, Prefix, Saving::Tag, Some(tag)).as_tag(), Some(tag));
            assert_eq!(stamp(id, Prefix, Saving::None, None).as_tag(), None);
            let long = Stamp {
                prefers_tag: true,
                ..Stamp::for_hand_off(&Machine::default(), id, Prefix, None)
            };
            assert_eq!(
                long.as_tag(),
                Some(Stamp::for_hand_off(&Machine::default(), id, Tag, None))
            );
        }
    }

    #[test]
    fn a_taken_id_gives_way_to_the_next_and_never_to_the_exempt_mark() {
        let last = Stamp::for_hand_off(&Machine::default(), 6, Prefix, None);
        let first = Stamp::for_hand_off(&Machine::default(), 0, Prefix, None);
        assert_eq!(last.avoiding(&[first]), last);
        assert_eq!(last.avoiding(&[last]).value, first.value);
    }
}
