//! Lets a wide value travel as a short code, if it comes from statics and is only compared.
//!
//! ```text
//! zone: 32 bits;  reject if zone != @zone        zone: 8 bits;  reject if zone != code(@zone)
//! ```
//!
//! Code 0 is the value 0. Earlier codes are kept, so that switches can be updated one by one.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::size_state::needed_bits;
use crate::bits::width_for;
use crate::monitor::{BinaryOp, Scalar, StaticType, Type};
use crate::place::catalog::Static;
use crate::place::machine::{Machine, Root, Workspace};
use crate::place::term::{Input, Lookup, Node, Part, Term, Terms};

/// Terms among which values flow unchanged, or are compared.
#[derive(Default)]
struct Class {
    members: Vec<Term>,
    /// The constants, lookups and ids that its values come from.
    sources: BTreeSet<Term>,
    is_computed_with: bool,
}

struct Book {
    name: String,
    values: IndexSet<u128>,
}

impl Book {
    /// A byte leaves room for the values that an operator adds later.
    fn width(&self) -> u32 {
        if self.values.len() <= 256 { 8 } else { width_for(2 * self.values.len() as u128) }
    }
}

pub fn run(space: &mut Workspace, machine: &mut Machine, earlier: &BTreeMap<String, Vec<u128>>) {
    let (bits, _) = needed_bits(space, machine);
    let bits: FxHashMap<Term, u32> = machine.states.iter().map(|s| s.term).zip(bits).collect();
    let mut books: Vec<Book> = Vec::new();
    let mut coded: Vec<(Class, usize)> = Vec::new();
    for class in classes(&space.terms, machine).into_iter().filter(|c| !c.is_computed_with) {
        let widest = class.members.iter().filter_map(|member| bits.get(member)).max().copied();
        if widest.is_none_or(|widest| widest <= 8) {
            continue;
        }
        let book = book_for(space, &class, earlier);
        if Some(book.width()) < widest {
            let position = books.iter().position(|known| known.name == book.name);
            coded.push((class, position.unwrap_or(books.len())));
            match position {
                Some(known) => books[known].values.extend(book.values),
                None => books.push(book),
            }
        }
    }
    let book_of = coded.iter().flat_map(|(class, book)| class.members.iter().map(|&m| (m, *book)));
    let mut book_of: FxHashMap<Term, usize> = book_of.collect();
    let sources = coded.iter().flat_map(|(class, book)| class.sources.iter().map(|&s| (s, *book)));
    let lookups =
        sources.filter(|(source, _)| matches!(space.terms.node(*source), Node::Lookup(_)));
    let lookups: FxHashMap<Term, usize> = lookups.collect();
    follow_into_reports(&space.terms, machine, &lookups, &mut book_of);
    recode(space, machine, &book_of, &lookups, &books);
    machine.books = books.into_iter().map(|b| (b.name, b.values.into_iter().collect())).collect();
}

/// Lets an optional value that only chooses among coded values be a code as well.
fn follow_into_reports(
    terms: &Terms,
    machine: &Machine,
    lookups: &FxHashMap<Term, usize>,
    book_of: &mut FxHashMap<Term, usize>,
) {
    let required = terms.reachable(machine.required());
    for term in terms.reachable(machine.roots()) {
        if let (Node::If(_, a, b), Err(_)) = (terms.node(term), required.binary_search(&term)) {
            let book = |arm| book_of.get(arm).or(lookups.get(arm)).copied();
            let (arms, has_zero) = ([book(a), book(b)], terms.is(*a, 0) || terms.is(*b, 0));
            if let Some(book) = arms[0].or(arms[1]).filter(|_| arms[0] == arms[1] || has_zero) {
                book_of.insert(term, book);
            }
        }
    }
}

fn is_source(terms: &Terms, term: Term) -> bool {
    match terms.node(terms.unwidened(term)) {
        Node::Constant(_) | Node::Input(Input::SwitchId) => true,
        Node::Lookup(lookup) => lookup.part != Part::Length,
        _ => false,
    }
}

fn passes_values_on(terms: &Terms, term: Term) -> bool {
    let moves = matches!(terms.node(term), Node::State(_) | Node::If(..));
    terms.width(term) > 1 && (moves || terms.unwidened(term) != term && !is_source(terms, term))
}

fn classes(terms: &Terms, machine: &Machine) -> Vec<Class> {
    let states = machine.states.iter().map(|state| state.term);
    let order = terms.reachable(machine.required().into_iter().chain(states));
    let mut links: Vec<(Term, Term)> = machine.states.iter().map(|s| (s.term, s.next)).collect();
    let mut computed: Vec<Term> = machine.accesses.iter().flat_map(|a| [a.index, a.new]).collect();
    for &term in &order {
        match *terms.node(term) {
            Node::If(_, a, b) => links.extend([(term, a), (term, b)]),
            Node::Cast(a) if terms.unwidened(term) == a => links.push((term, a)),
            Node::Binary(BinaryOp::Equal, a, b) => links.push((a, b)),
            ref other => computed.extend(other.operands()),
        }
    }

    let position = |term: Term| order.partition_point(|&other| other < term);
    let is_member = |term: &Term| passes_values_on(terms, *term);
    let mut sets = UnionFind::new(order.len());
    for (a, b) in links.iter().filter(|(a, b)| is_member(a) && is_member(b)) {
        sets.union(position(*a), position(*b));
    }
    let mut classes: BTreeMap<usize, Class> = BTreeMap::new();
    for member in order.iter().copied().filter(is_member) {
        classes.entry(sets.find(position(member))).or_default().members.push(member);
    }
    let uses = computed.into_iter().map(|term| (term, None));
    let links = links.into_iter().flat_map(|(a, b)| [(a, Some(b)), (b, Some(a))]);
    for (member, other) in links.chain(uses).filter(|(member, _)| is_member(member)) {
        let class = classes.entry(sets.find(position(member))).or_default();
        match other {
            Some(other) if is_member(&other) => {}
            Some(other) if is_source(terms, other) => {
                _ = class.sources.insert(terms.unwidened(other))
            }
            _ => class.is_computed_with = true,
        }
    }
    classes.into_values().collect()
}

/// The static that `source` reads; the switch's id counts as one.
fn static_behind(space: &Workspace, source: Term) -> Option<Static> {
    match space.terms.node(source) {
        Node::Lookup(lookup) => Some(space.catalog.statics[lookup.source].clone()),
        Node::Input(_) => Some(Static {
            name: "switch_id".into(),
            ty: StaticType {
                keys: Vec::new(),
                prefixes: Vec::new(),
                value: Type::Scalar(Scalar::Bits(16)),
                is_set: false,
            },
            values: space.bounds.id_values.clone(),
            book: None,
        }),
        _ => None,
    }
}

fn book_for(space: &Workspace, class: &Class, earlier: &BTreeMap<String, Vec<u128>>) -> Book {
    let mut statics: Vec<Static> =
        class.sources.iter().filter_map(|&source| static_behind(space, source)).collect();
    statics.sort_by(|a, b| a.name.cmp(&b.name));
    statics.dedup_by(|a, b| a.name == b.name && a.ty == b.ty);
    let names: Vec<&str> = statics.iter().map(|source| source.name.as_str()).collect();
    let name = if names.is_empty() { "constants".to_owned() } else { names.join("+") };

    // Constants are written into the programs, so they come before values that may change.
    let constants: BTreeSet<u128> =
        class.sources.iter().filter_map(|&source| space.terms.value(source)).collect();
    let contents =
        statics.iter().flat_map(|s| s.values.default.iter().chain(s.values.switches.values()));
    let given: BTreeSet<u128> = contents.flat_map(|c| c.values().flatten().copied()).collect();
    let kept = earlier.get(&name).into_iter().flatten().copied();
    let values = [0].into_iter().chain(kept).chain(constants).chain(given).collect();
    Book { name, values }
}

fn recode(
    space: &mut Workspace,
    machine: &mut Machine,
    book_of: &FxHashMap<Term, usize>,
    lookups: &FxHashMap<Term, usize>,
    books: &[Book],
) {
    // A member's old form stays as "unknown", which only optional values can still reach.
    let mut plain: FxHashMap<Term, Term> = FxHashMap::default();
    let mut codes: FxHashMap<Term, Term> = FxHashMap::default();
    let code = |space: &mut Workspace,
                (plain, codes): (&FxHashMap<Term, Term>, &FxHashMap<Term, Term>),
                old: Term,
                book: usize| match book_of.get(&old) {
        Some(&own) if own == book => codes[&old],
        None if is_source(&space.terms, old) => coded_source(space, plain[&old], &books[book]),
        _ => space.terms.unknown(books[book].width()),
    };
    let states = machine.states.iter().map(|state| state.term);
    for old in space.terms.reachable(machine.roots().into_iter().chain(states)) {
        let (node, width) = (space.terms.node(old).clone(), space.terms.width(old));
        let new = match (book_of.get(&old), &node) {
            (Some(&book), _) => {
                let new = match node {
                    Node::If(condition, a, b) => {
                        let [a, b] = [a, b].map(|arm| code(space, (&plain, &codes), arm, book));
                        space.terms.choose(plain[&condition], a, b)
                    }
                    Node::Cast(a) => code(space, (&plain, &codes), a, book),
                    _ => space.terms.fresh(Node::State, books[book].width()),
                };
                space.terms.copy_name(old, new);
                codes.insert(old, new);
                space.terms.unknown(width)
            }
            (None, &Node::Binary(BinaryOp::Equal, a, b))
                if book_of.contains_key(&a) || book_of.contains_key(&b) =>
            {
                let book = *book_of.get(&a).unwrap_or_else(|| &book_of[&b]);
                let [a, b] = [a, b].map(|side| code(space, (&plain, &codes), side, book));
                space.terms.binary(BinaryOp::Equal, a, b)
            }
            _ => space.terms.make(node.map_operands(|operand| plain[&operand]), width),
        };
        space.terms.copy_name(old, new);
        plain.insert(old, new);
    }

    machine.visit_roots(|root| match root {
        Root::Next(state) => match book_of.get(&state.term) {
            Some(&book) => {
                (state.term, state.next) =
                    (codes[&state.term], code(space, (&plain, &codes), state.next, book));
                (state.book, state.limit) = (Some(books[book].name.clone()), None);
            }
            None => state.next = plain[&state.next],
        },
        Root::ReportedValue { part, book } => {
            let coded = book_of.get(part).or(lookups.get(part)).copied();
            *book = coded.map(|book| books[book].name.clone());
            *part = coded.map_or(plain[part], |book| code(space, (&plain, &codes), *part, book));
        }
        Root::Other(term) => *term = plain[term],
    });
}

fn coded_source(space: &mut Workspace, source: Term, book: &Book) -> Term {
    let source = space.terms.unwidened(source);
    let Some(plain) = static_behind(space, source) else {
        let code = space.terms.value(source).and_then(|value| book.values.get_index_of(&value));
        return match code {
            Some(code) => space.terms.constant(code as u128, book.width()),
            None => space.terms.unknown(book.width()),
        };
    };
    let contents = plain.values.default.iter().chain(plain.values.switches.values());
    let mut given = contents.flat_map(|contents| contents.values().flatten());
    let is_known = |s: &Static| {
        s.name == plain.name && s.ty == plain.ty && s.book.as_ref() == Some(&book.name)
    };
    if !space.catalog.statics.iter().any(is_known)
        && !given.all(|value| book.values.contains(value))
    {
        return space.terms.unknown(book.width());
    }
    let coded = space.catalog.add_static(Static { book: Some(book.name.clone()), ..plain });
    let lookup = match space.terms.node(source) {
        Node::Lookup(lookup) => Lookup { source: coded, ..lookup.clone() },
        _ => Lookup { source: coded, owner: None, keys: Vec::new(), part: Part::Item(0) },
    };
    space.terms.make(Node::Lookup(lookup), book.width())
}
