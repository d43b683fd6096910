//! The gates of a circuit, each stored once.

use super::Bit;
use super::nodes::mix;

const LEAST_SLOTS: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    False,
    Input { input: u32, bit: u32 },
    And(Bit, Bit),
    Xor(Bit, Bit),
    Choice(Bit, Bit, Bit),
}

#[derive(Clone, Copy)]
pub struct Node {
    pub gate: Gate,
    /// Whether it carries an input's value, rather than the result of a test.
    pub is_data: bool,
    /// Whether its decision diagram is expected to be exponential.
    pub is_opaque: bool,
    /// Whether an opaque operation starts from it.
    pub is_operand: bool,
    /// Whether an input that is marked lies behind it.
    pub is_marked: bool,
}

/// Like [`super::nodes`], it keeps to plain indexing.
pub struct Gates {
    /// Operands come first. Those from `count` on are spare.
    pub nodes: Box<[Node]>,
    pub count: usize,
    /// Positions among the nodes, by hash. Zero for none.
    slots: Box<[u32]>,
}

impl Gate {
    /// Three numbers that no other gate has.
    #[inline(always)]
    fn key(self) -> (u32, u32, u32) {
        match self {
            Gate::False => (0, 0, u32::MAX - 3),
            Gate::Input { input, bit } => (input, bit, u32::MAX - 2),
            Gate::And(a, b) => (a.0, b.0, u32::MAX - 1),
            Gate::Xor(a, b) => (a.0, b.0, u32::MAX),
            Gate::Choice(c, a, b) => (c.0, a.0, b.0),
        }
    }
}

const SPARE: Node = Node {
    gate: Gate::False,
    is_data: false,
    is_opaque: false,
    is_operand: false,
    is_marked: false,
};

impl Gates {
    pub fn new() -> Gates {
        let (nodes, slots) = (vec![SPARE; LEAST_SLOTS / 2].into(), vec![0; LEAST_SLOTS].into());
        Gates { nodes, count: 1, slots }
    }

    /// The gate's position, at which it is added if it is new.
    pub fn insert(&mut self, gate: Gate, is_data: bool) -> usize {
        let slot = self.slot_of(gate);
        if self.slots[slot] != 0 {
            return self.slots[slot] as usize;
        }
        let (at, nodes) = (self.count, &self.nodes);
        let is_marked = match gate {
            Gate::False | Gate::Input { .. } => false,
            Gate::And(a, b) | Gate::Xor(a, b) => {
                nodes[a.gate()].is_marked || nodes[b.gate()].is_marked
            }
            Gate::Choice(c, a, b) => {
                nodes[c.gate()].is_marked || nodes[a.gate()].is_marked || nodes[b.gate()].is_marked
            }
        };
        self.nodes[at] = Node { gate, is_data, is_opaque: false, is_operand: false, is_marked };
        self.slots[slot] = at as u32;
        self.count += 1;
        if self.count == self.nodes.len() {
            self.grow();
        }
        at
    }

    /// The slot that has the gate, or else the free one that would.
    fn slot_of(&self, gate: Gate) -> usize {
        let ((a, b, c), mask) = (gate.key(), self.slots.len() - 1);
        let mut slot = mix(a, b, c) & mask;
        while self.slots[slot] != 0 {
            let (x, y, z) = self.nodes[self.slots[slot] as usize].gate.key();
            if x == a && y == b && z == c {
                break;
            }
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn grow(&mut self) {
        let mut nodes = std::mem::take(&mut self.nodes).into_vec();
        nodes.extend_from_within(..);
        (self.nodes, self.slots) = (nodes.into(), vec![0; 4 * self.count].into());
        for at in 1..self.count {
            self.slots[self.slot_of(self.nodes[at].gate)] = at as u32;
        }
    }
}
