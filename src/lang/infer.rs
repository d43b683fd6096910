//! Types for what is not declared: statics, fields with no program to ask, and bare literals.
//!
//! The checker runs with guessed types and records how each such value is used. Those uses give
//! better guesses, until they stop changing. Only the set of uses counts, never their order.

use std::collections::HashMap;

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use crate::monitor::{Capacity, Scalar};
use crate::source::Span;

const DEFAULT_WIDTH: u32 = 32;

/// A scalar type that is to be found.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Slot {
    /// A static's value, or its items.
    Static(String),
    Key(String, usize),
    Field(String),
    /// An expression made of bare numbers, such as `[1, 2]`, by its place and the call that it is in.
    Literal(Span, u64),
}

/// What an expression's type rests on.
#[derive(Debug, Clone, Default)]
pub struct Basis {
    pub slots: Vec<Slot>,
    /// The widest declared type among its operands.
    pub declared: Option<Scalar>,
    /// The width that its bare numbers need.
    pub literal_width: u32,
}

impl Basis {
    pub fn declared(ty: Scalar) -> Self {
        Basis { declared: Some(ty), ..Basis::default() }
    }

    pub fn slot(slot: Slot) -> Self {
        Basis { slots: vec![slot], ..Basis::default() }
    }

    pub fn merge(&mut self, other: &Basis) {
        for slot in &other.slots {
            if !self.slots.contains(slot) {
                self.slots.push(slot.clone());
            }
        }
        self.absorb(other);
    }

    /// `bool` wins a conflict, which the checker then reports where a number is wanted.
    fn absorb(&mut self, other: &Basis) {
        let both = self.declared.into_iter().chain(other.declared);
        self.declared = both.max_by_key(|ty| (*ty == Scalar::Bool, ty.width()));
        self.literal_width = self.literal_width.max(other.literal_width);
    }
}

/// How an undeclared static is used, apart from its scalar types.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of keys in `@x[a, b]`.
    pub lookup_keys: usize,
    /// The number of keys in `(a, b) in @x`.
    pub member_keys: usize,
    /// `@x` stands where a list must.
    pub is_list: bool,
    /// `@x[k]` stands where a list must.
    pub holds_lists: bool,
    /// That of the longest list that it is compared with or assigned to.
    pub capacity: Option<Capacity>,
}

impl Usage {
    pub fn meets_list(&mut self, capacity: Capacity) {
        let rank = |capacity: &Capacity| capacity.items(u32::MAX);
        self.capacity = self.capacity.into_iter().chain([capacity]).max_by_key(rank);
    }
}

#[derive(Default)]
struct Facts {
    met: Basis,
    /// The narrowest variable that it is assigned to.
    limit: Option<u32>,
}

/// Everything seen so far.
#[derive(Default)]
pub struct Uses {
    slots: IndexMap<Slot, Facts>,
    links: Vec<(usize, usize)>,
    statics: HashMap<String, Usage>,
}

impl Uses {
    /// Records that the parts of `basis` are combined or compared.
    pub fn meet(&mut self, basis: &Basis) {
        let mut first = None;
        for slot in &basis.slots {
            let entry = self.slots.entry(slot.clone());
            let index = entry.index();
            entry.or_default().met.absorb(basis);
            self.links.push((*first.get_or_insert(index), index));
        }
    }

    /// Records that a value is stored in a `ty`, and so can be no wider.
    pub fn store(&mut self, basis: &Basis, ty: Scalar) {
        for slot in &basis.slots {
            let facts = self.slots.entry(slot.clone()).or_default();
            facts.met.absorb(&Basis::declared(ty));
            facts.limit = Some(facts.limit.unwrap_or(u32::MAX).min(ty.width()));
        }
    }

    pub fn usage(&mut self, name: &str) -> &mut Usage {
        self.statics.entry(name.into()).or_default()
    }

    /// Gives each slot the widest type that it meets, directly or through other slots.
    pub fn solve(&self) -> Guesses {
        let mut groups = UnionFind::new(self.slots.len());
        for (one, other) in &self.links {
            groups.union(*one, *other);
        }
        let mut met = vec![Basis::default(); self.slots.len()];
        for (index, facts) in self.slots.values().enumerate() {
            met[groups.find_mut(index)].absorb(&facts.met);
        }
        let types = self.slots.iter().enumerate().map(|(index, (slot, facts))| {
            let group = &met[groups.find(index)];
            let fallback = Scalar::Bits(group.literal_width.max(DEFAULT_WIDTH));
            let ty = match (group.declared.unwrap_or(fallback), facts.limit) {
                (Scalar::Bits(width), Some(limit)) => Scalar::Bits(width.min(limit)),
                (ty, _) => ty,
            };
            (slot.clone(), ty)
        });
        Guesses { types: types.collect(), statics: self.statics.clone() }
    }
}

#[derive(Default, PartialEq, Eq)]
pub struct Guesses {
    types: HashMap<Slot, Scalar>,
    statics: HashMap<String, Usage>,
}

impl Guesses {
    pub fn ty(&self, slot: &Slot) -> Scalar {
        self.types.get(slot).copied().unwrap_or(Scalar::Bits(DEFAULT_WIDTH))
    }

    pub fn usage(&self, name: &str) -> Usage {
        self.statics.get(name).copied().unwrap_or_default()
    }
}
