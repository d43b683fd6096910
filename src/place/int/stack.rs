//! What a checker learns from an INT stack, as the states of its machine.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::monitor::BinaryOp;
use crate::place::machine::{Machine, State};
use crate::place::term::{Input, Term, Terms};

/// The instructions that a property can need. Each is the bit of this number, from the top of the
/// bitmap, and adds one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instruction {
    Node,
    Ports,
    Latency,
    Queue,
}

/// Why a stack is not the whole path. Zero means that it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// The E bit, or more entries than `max_hops`.
    TooLong = 1,
    /// The M bit.
    Mtu = 2,
    /// Other instructions than the build's, or no whole entry.
    Layout = 3,
}

/// A value that the framing gives the checker. One that the packet lacks is zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// Set if the INT headers cannot be removed.
    Damaged,
    /// Goes the other way: the id that a switch pushes.
    OwnId,
    Gap,
    /// How many switches came before the last.
    Earlier,
    /// Of the switch at this position, from 0 for the first.
    Word(u32, Instruction),
    /// Of the last switch, for a host.
    LastWord(Instruction),
    IsIpv4,
    /// Of the IPv4 header once it is restored. Its checksum is left out.
    Ipv4Word(u32),
}

impl Instruction {
    pub const ALL: [Instruction; 4] =
        [Instruction::Node, Instruction::Ports, Instruction::Latency, Instruction::Queue];

    pub fn bit(self) -> u16 {
        0x8000 >> self as u16
    }

    pub fn name(self) -> &'static str {
        ["node", "ports", "latency", "queue"][self as usize]
    }

    /// The instruction whose word holds `input`, and how many bits lie below it there.
    pub(super) fn carrying(input: Input) -> Option<(Instruction, u32)> {
        Some(match input {
            Input::SwitchId => (Instruction::Node, 0),
            Input::IngressPort => (Instruction::Ports, 16),
            Input::EgressPort => (Instruction::Ports, 0),
            Input::HopLatency => (Instruction::Latency, 0),
            Input::QueueLength => (Instruction::Queue, 0),
            _ => return None,
        })
    }
}

impl Slot {
    pub fn instruction(self) -> Option<Instruction> {
        match self {
            Slot::Word(_, instruction) | Slot::LastWord(instruction) => Some(instruction),
            _ => None,
        }
    }

    fn describe(self) -> (String, u32) {
        match self {
            Slot::Damaged => ("damaged".into(), 1),
            Slot::OwnId => ("own_id".into(), 16),
            Slot::Gap => ("gap".into(), 2),
            Slot::Earlier => ("earlier_hops".into(), 8),
            Slot::Word(hop, instruction) => (format!("{}_{hop}", instruction.name()), 32),
            Slot::LastWord(instruction) => (format!("last_{}", instruction.name()), 32),
            Slot::IsIpv4 => ("is_ipv4".into(), 1),
            Slot::Ipv4Word(word) => (format!("ipv4_word_{word}"), 32),
        }
    }
}

/// The states that all the properties share.
pub struct Stack {
    states: BTreeMap<Slot, State>,
    properties: usize,
}

impl Stack {
    pub fn new(properties: usize) -> Stack {
        Stack { states: BTreeMap::new(), properties }
    }

    pub fn read(&mut self, terms: &mut Terms, slot: Slot) -> Term {
        let state = self.states.entry(slot).or_insert_with(|| {
            let (name, width) = slot.describe();
            State {
                next: match slot {
                    Slot::OwnId => terms.input(Input::SwitchId, width),
                    _ => terms.constant(0, width),
                },
                owners: (0..self.properties).collect(),
                limit: (slot == Slot::Damaged).then_some(0),
                ..State::new(terms, name, width, 0)
            }
        });
        state.term
    }

    /// `width` bits of a slot, above its lowest `below`.
    pub fn read_bits(&mut self, terms: &mut Terms, slot: Slot, below: u32, width: u32) -> Term {
        let (word, shift) = (self.read(terms, slot), terms.constant(below.into(), 8));
        let shifted = terms.binary(BinaryOp::ShiftRight, word, shift);
        terms.cast(shifted, width)
    }

    /// An input of the hop whose words `slot` names, if INT carries it.
    pub fn read_input(
        &mut self,
        terms: &mut Terms,
        input: Input,
        width: u32,
        slot: impl Fn(Instruction) -> Slot,
    ) -> Option<Term> {
        const OCCUPANCY_BITS: u32 = 24;
        let (instruction, below) = Instruction::carrying(input)?;
        let bits = if instruction == Instruction::Queue { OCCUPANCY_BITS } else { width };
        let value = self.read_bits(terms, slot(instruction), below, bits);
        Some(terms.cast(value, width))
    }

    /// The slots that `roots` depend on.
    pub fn used_by(&self, terms: &Terms, roots: Vec<Term>) -> Vec<Slot> {
        let used: FxHashSet<Term> = terms.reachable(roots).into_iter().collect();
        let states = self.states.iter().filter(|(_, state)| used.contains(&state.term));
        states.map(|(slot, _)| *slot).collect()
    }

    /// Gives `machine` the states that it reads and `also`, and returns the slot of each.
    pub fn declare(
        &mut self,
        terms: &mut Terms,
        machine: &mut Machine,
        also: &[Slot],
    ) -> Vec<Slot> {
        also.iter().for_each(|&slot| _ = self.read(terms, slot));
        let slots = [also, &self.used_by(terms, machine.roots())].concat();
        machine.states = slots.iter().map(|slot| self.states[slot].clone()).collect();
        slots
    }
}
