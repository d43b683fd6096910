//! Pure expressions over one hop's inputs and the state that arrived with the packet.
//!
//! Equal terms are stored once, so whatever two statements or two properties have in common is
//! computed once. A term is always created after its operands.

mod range;
mod rules;
mod walk;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use range::{Range, Ranges};

use crate::monitor::BinaryOp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Term(u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    Constant(u128),
    Input(Input),
    /// A value that arrived with the packet; zero on the first hop.
    State(u32),
    Lookup(Lookup),
    /// A sensor's cell, as the access of this number found it.
    Sensor(u32),
    /// Stands for a list's item or a loop's variable while a loop is analysed.
    Hole(u32),
    /// Not available on this switch. It spreads to whatever uses it.
    Unknown,
    Not(Term),
    Binary(BinaryOp, Term, Term),
    If(Term, Term, Term),
    Cast(Term),
    Hash(Vec<Term>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    /// The start of ingress.
    Arrival,
    /// The end of egress.
    Departure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Input {
    SwitchId,
    FirstHop,
    /// Also true where the forwarding program drops the packet.
    LastHop,
    Dropped,
    IngressPort,
    EgressPort,
    PacketLength(Phase),
    QueueLength,
    HopLatency,
    /// By position in the catalog's fields.
    Field(usize, Phase),
    /// In a bridge: the number of the checker that judges this packet.
    Side,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lookup {
    /// By position in the catalog's statics.
    pub source: usize,
    /// The id of the switch whose value is wanted, if that is not this switch.
    pub owner: Option<Term>,
    pub keys: Vec<Term>,
    pub part: Part,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Length,
    /// A scalar is item 0.
    Item(u32),
}

#[derive(Clone, Default)]
pub struct Terms {
    nodes: Vec<(Node, u32)>,
    known: FxHashMap<(Node, u32), Term>,
    names: FxHashMap<Term, String>,
    serial: u32,
}

impl Terms {
    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }

    pub fn width(&self, term: Term) -> u32 {
        self.nodes[term.0 as usize].1
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// Stores `node` as it is; [`Terms::make`] simplifies first.
    fn intern(&mut self, node: Node, width: u32) -> Term {
        let next = Term(self.nodes.len() as u32);
        *self.known.entry((node, width)).or_insert_with_key(|key| {
            self.nodes.push(key.clone());
            next
        })
    }

    /// A new state, hole or sensor reading, different from every other.
    pub fn fresh(&mut self, node: fn(u32) -> Node, width: u32) -> Term {
        self.serial += 1;
        self.intern(node(self.serial), width)
    }

    pub fn constant(&mut self, value: u128, width: u32) -> Term {
        self.intern(Node::Constant(value & crate::bits::mask(width)), width)
    }

    pub fn flag(&mut self, value: bool) -> Term {
        self.constant(value.into(), 1)
    }

    /// Zero, as wide as `term`.
    pub fn zero_like(&mut self, term: Term) -> Term {
        self.constant(0, self.width(term))
    }

    pub fn input(&mut self, input: Input, width: u32) -> Term {
        self.intern(Node::Input(input), width)
    }

    pub fn first_hop(&mut self) -> Term {
        self.input(Input::FirstHop, 1)
    }

    pub fn last_hop(&mut self) -> Term {
        self.input(Input::LastHop, 1)
    }

    pub fn unknown(&mut self, width: u32) -> Term {
        self.intern(Node::Unknown, width)
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        match self.node(term) {
            Node::Constant(value) => Some(*value),
            _ => None,
        }
    }

    pub fn is(&self, term: Term, value: u128) -> bool {
        self.value(term) == Some(value)
    }

    pub fn is_unknown(&self, term: Term) -> bool {
        *self.node(term) == Node::Unknown
    }

    /// Remembers which variable held `term`, to name it in generated code. The first name stays.
    pub fn suggest_name(&mut self, term: Term, name: &str) {
        self.names.entry(term).or_insert_with(|| name.to_owned());
    }

    /// Lets `new`, which replaces `old`, go by the same name.
    pub fn copy_name(&mut self, old: Term, new: Term) {
        if let Some(name) = self.names.get(&old).filter(|_| new != old).cloned() {
            self.suggest_name(new, &name);
        }
    }

    pub fn name(&self, term: Term) -> Option<&str> {
        self.names.get(&term).map(String::as_str)
    }
}

impl Node {
    pub fn operands(&self) -> Vec<Term> {
        match self {
            Node::Not(a) | Node::Cast(a) => vec![*a],
            Node::Binary(_, a, b) => vec![*a, *b],
            Node::If(a, b, c) => vec![*a, *b, *c],
            Node::Hash(arguments) => arguments.clone(),
            Node::Lookup(lookup) => lookup.owner.iter().chain(&lookup.keys).copied().collect(),
            _ => Vec::new(),
        }
    }

    pub fn map_operands(&self, mut f: impl FnMut(Term) -> Term) -> Node {
        match self {
            Node::Not(a) => Node::Not(f(*a)),
            Node::Cast(a) => Node::Cast(f(*a)),
            Node::Binary(op, a, b) => Node::Binary(*op, f(*a), f(*b)),
            Node::If(a, b, c) => Node::If(f(*a), f(*b), f(*c)),
            Node::Hash(arguments) => Node::Hash(arguments.iter().copied().map(f).collect()),
            Node::Lookup(lookup) => Node::Lookup(Lookup {
                owner: lookup.owner.map(&mut f),
                keys: lookup.keys.iter().copied().map(f).collect(),
                ..*lookup
            }),
            leaf => leaf.clone(),
        }
    }
}
