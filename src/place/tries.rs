//! Turns a host's lookups by prefix into exact ones, which are all that its maps and tables have.
//!
//! ```text
//! @zone[dst]          a = @zone_trie[1, dst[31:24]];  b = @zone_trie[a.child, dst[23:16]];  ...
//!                     @zone[the class of the last step that has one]
//! ```
//!
//! A class is a set of entries that an address matches. It is also the root of the trie for the key's
//! next prefix. The steps depend only on the type, so new values never need a new program.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::catalog::{Catalog, Static};
use super::machine::{Machine, Workspace};
use super::term::{Lookup, Node, Part, Term, Terms};
use crate::monitor::{Capacity, KeyPart, Scalar, StaticType, Type};
use crate::network::values::{Assignment, Contents};

/// The bits that one step takes.
const STRIDE: u32 = 8;
const NODE_BITS: u32 = 32;
/// Zero stands for no node, and for no class.
const ROOT: u128 = 1;
/// The items of a step.
const CHILD: u32 = 0;
const CLASS: u32 = 1;

pub fn run(space: &mut Workspace, host: &mut Machine) {
    let Workspace { terms, catalog, .. } = space;
    let has_prefixes = |catalog: &Catalog, at: usize| !catalog.statics[at].ty.prefixes.is_empty();
    if !(0..catalog.statics.len()).any(|at| has_prefixes(catalog, at)) {
        return;
    }
    let mut derived = HashMap::new();
    host.rewrite(terms, |terms, old, node| {
        let Node::Lookup(lookup) = node else { return None };
        let source = Some(lookup.source).filter(|&it| has_prefixes(catalog, it))?;
        let [trie, leaves] = *derived.entry(source).or_insert_with(|| derive(catalog, source));
        let mut keys = vec![terms.constant(ROOT, NODE_BITS)];
        for (at, &key) in lookup.keys.iter().enumerate() {
            match catalog.statics[source].ty.prefixes.contains(&at) {
                true => keys[0] = walk(terms, trie, lookup.owner, keys[0], key),
                false => keys.push(key),
            }
        }
        let exact = Node::Lookup(Lookup { source: leaves, keys, ..*lookup });
        Some(terms.make(exact, terms.width(old)))
    });
}

/// The class of `address` in the trie that starts at `node`.
fn walk(
    terms: &mut Terms,
    trie: usize,
    owner: Option<Term>,
    mut node: Term,
    address: Term,
) -> Term {
    let mut class = terms.constant(0, NODE_BITS);
    for step in (0..terms.width(address).div_ceil(STRIDE)).rev() {
        let keys = vec![node, terms.slice(address, step * STRIDE, STRIDE)];
        let [child, found] = [CHILD, CLASS].map(|item| {
            let lookup = Lookup { source: trie, owner, keys: keys.clone(), part: Part::Item(item) };
            terms.make(Node::Lookup(lookup), NODE_BITS)
        });
        let has_none = terms.equals(found, 0);
        (node, class) = (child, terms.choose(has_none, class, found));
    }
    class
}

/// Adds the trie and the dict of classes for the static at `source`, and gives their positions.
fn derive(catalog: &mut Catalog, source: usize) -> [usize; 2] {
    let Static { name, ty, values, book } = catalog.statics[source].clone();
    let mut built = HashMap::new();
    let [steps, leaves] = [0, 1].map(|which| {
        let mut of = |contents: &Arc<Contents>| {
            let both =
                built.entry(Arc::as_ptr(contents)).or_insert_with(|| Trie::of(&ty, contents));
            Arc::clone(&both[which])
        };
        let default = values.default.as_ref().map(&mut of);
        Assignment {
            default,
            switches: values.switches.iter().map(|(&at, it)| (at, of(it))).collect(),
        }
    });
    let (node, exact) = (Scalar::Bits(NODE_BITS), |keys, value| StaticType {
        keys,
        prefixes: Vec::new(),
        value,
        is_set: false,
    });
    let others = (0..ty.keys.len()).filter(|at| !ty.prefixes.contains(at)).map(|at| ty.keys[at]);
    let of_steps = exact(vec![node, Scalar::Bits(STRIDE)], Type::List(node, Capacity::Fixed(2)));
    let of_leaves = exact([node].into_iter().chain(others).collect(), ty.value);
    catalog.statics.push(Static {
        name: format!("{name}_trie"),
        ty: of_steps,
        values: steps,
        book: None,
    });
    catalog.statics.push(Static { name, ty: of_leaves, values: leaves, book });
    [catalog.statics.len() - 2, catalog.statics.len() - 1]
}

struct Entry<'a> {
    rank: u32,
    prefixes: Vec<KeyPart>,
    exact: Vec<u128>,
    value: &'a Vec<u128>,
}

#[derive(Default)]
struct Trie {
    steps: Contents,
    leaves: Contents,
    /// The greatest number that a node or a class has.
    last: u128,
}

impl Trie {
    /// Its steps, and its leaves.
    fn of(ty: &StaticType, contents: &Contents) -> [Arc<Contents>; 2] {
        let entries = contents.iter().map(|(key, value)| {
            let (prefixes, exact): (Vec<_>, Vec<_>) = ty.parts(key).partition(|it| it.is_prefix);
            Entry {
                rank: ty.rank(key),
                prefixes,
                exact: exact.iter().map(|it| it.value).collect(),
                value,
            }
        });
        let entries: Vec<Entry> = entries.collect();
        let mut trie = Trie { last: ROOT, ..Trie::default() };
        trie.add_class(ROOT, entries.iter().collect(), 0);
        [trie.steps, trie.leaves].map(Arc::new)
    }

    /// `entries` are those that match in the prefixes before `depth`.
    fn add_class(&mut self, class: u128, mut entries: Vec<&Entry>, depth: usize) {
        // The winner for each exact key comes first, and after the last prefix it is all that counts.
        entries.sort_by_key(|entry| entry.rank);
        if entries.first().is_none_or(|entry| entry.prefixes.len() == depth) {
            for entry in entries {
                let key = [&[class], &entry.exact[..]].concat();
                self.leaves.entry(key).or_insert_with(|| entry.value.clone());
            }
            return;
        }
        // Shorter prefixes come first, so that longer ones replace their steps.
        let mut by_prefix = BTreeMap::<(u32, u128), Vec<&Entry>>::new();
        for entry in entries {
            let prefix = entry.prefixes[depth];
            by_prefix.entry((prefix.length, prefix.value)).or_default().push(entry);
        }
        for own in by_prefix.values() {
            let prefix = own[0].prefixes[depth];
            let around = (0..=prefix.length).filter_map(|length| {
                by_prefix.get(&(length, prefix.value & KeyPart { length, ..prefix }.mask()))
            });
            let inner = self.number();
            self.add_prefix(class, prefix, inner);
            self.add_class(inner, around.flatten().copied().collect(), depth + 1);
        }
    }

    fn number(&mut self) -> u128 {
        self.last += 1;
        self.last
    }

    fn step(&mut self, node: u128, bits: u128, item: u32) -> &mut u128 {
        &mut self.steps.entry(vec![node, bits]).or_insert_with(|| vec![0; 2])[item as usize]
    }

    /// A prefix that ends inside a step fills all the steps that start with it.
    fn add_prefix(&mut self, mut node: u128, prefix: KeyPart, class: u128) {
        let free = prefix.width - prefix.length;
        for low in (0..prefix.width.div_ceil(STRIDE)).rev().map(|step| step * STRIDE) {
            let bits = prefix.value >> low & crate::bits::mask(STRIDE);
            if free >= low {
                (bits..bits + (1 << (free - low)))
                    .for_each(|it| *self.step(node, it, CLASS) = class);
                return;
            }
            if *self.step(node, bits, CHILD) == 0 {
                *self.step(node, bits, CHILD) = self.number();
            }
            node = *self.step(node, bits, CHILD);
        }
    }
}
