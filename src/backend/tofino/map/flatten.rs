//! Rewriting comparisons so that less waits for earlier stages.
//!
//! ```text
//! t < max(a, b) - min(a, b)        t < a |-| b || t < b |-| a
//! x == (y == p ? q : r)            y == p ? x == q : x == r
//! ```

use crate::monitor::BinaryOp::{self, *};
use crate::place::term::{Node, Term, Terms};

/// Each arm costs a table and a container.
const MAX_ARMS: usize = 5;

pub fn flatten(terms: &mut Terms, root: Term) -> Term {
    let rewritten = terms.rewrite([root], |terms, old, node| {
        let flat = match *node {
            Node::Binary(Less, a, b) => distance_test(terms, a, b),
            Node::Binary(Equal, a, b) => each_arm(terms, a, b).or_else(|| each_arm(terms, b, a)),
            _ => None,
        };
        flat.inspect(|&flat| terms.copy_name(old, flat))
    });
    rewritten[&root]
}

/// The two values whose distance `term` is.
fn ends(terms: &Terms, term: Term) -> Option<(Term, Term)> {
    let operands = |term, wanted: BinaryOp| match *terms.node(term) {
        Node::Binary(op, a, b) if op == wanted => Some((a, b)),
        _ => None,
    };
    let (most, least) = operands(term, Subtract)?;
    operands(most, Max).filter(|&ends| operands(least, Min) == Some(ends))
}

fn distance_test(terms: &mut Terms, low: Term, high: Term) -> Option<Term> {
    let above = ends(terms, high);
    let (a, b) = above.or(ends(terms, low))?;
    let [first, second] = [(a, b), (b, a)].map(|(a, b)| {
        let excess = terms.binary(SaturatingSubtract, a, b);
        if above.is_some() {
            terms.binary(Less, low, excess)
        } else {
            terms.binary(Less, excess, high)
        }
    });
    Some(if above.is_some() { terms.or(first, second) } else { terms.and(first, second) })
}

/// `value == choice`, if `choice` picks one of a few given values by the outcome of other such tests.
fn each_arm(terms: &mut Terms, value: Term, choice: Term) -> Option<Term> {
    let (mut chain, mut last) = (Vec::new(), choice);
    while let Node::If(condition, then, otherwise) = *terms.node(last) {
        chain.push((condition, then));
        last = otherwise;
    }
    let is_given = |term| {
        let node = terms.node(terms.unwidened(term));
        matches!(node, Node::Hole(_) | Node::Lookup(_) | Node::Constant(_))
    };
    let compares = |term| match *terms.node(term) {
        Node::Binary(Equal, a, b) => terms.value(a).or(terms.value(b)).is_none(),
        _ => false,
    };
    let is_chained = chain.len() < MAX_ARMS
        && chain.iter().map(|it| it.1).chain([last]).all(is_given)
        && chain.iter().any(|it| terms.mentions(it.0, compares));
    is_chained.then(|| {
        let otherwise = terms.binary(Equal, value, last);
        chain.into_iter().rfold(otherwise, |otherwise, (condition, arm)| {
            let then = terms.binary(Equal, value, arm);
            terms.choose(condition, then, otherwise)
        })
    })
}
