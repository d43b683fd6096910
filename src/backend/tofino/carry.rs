//! Choosing what ingress computes for egress.
//!
//! Ingress and egress share the stages, so work that is split between them needs fewer. A term that
//! ingress has all the inputs of moves there if it reads a field, or takes a lookup or a hash.

use rustc_hash::FxHashSet;

use super::arrive::Carried;
use super::map::Arithmetic;
use super::signals::{Signal, Signals, Time};
use crate::backend::names::{Names, USUAL_PREFIX};
use crate::monitor::BinaryOp::{Add, And, Or, Subtract};
use crate::place::term::{Node, Term};

/// The chip keeps its full rate while a packet grows by at most 28 bytes on its way to egress.
const BUDGET_BITS: u32 = 8 * 20;

/// What must or should come from ingress for egress to compute `roots`.
pub fn choose(
    signals: &Signals,
    arithmetic: &mut Arithmetic,
    roots: &[Term],
    names: &Names,
) -> Vec<Carried> {
    let terms = &signals.terms;
    let tainted = |test: &dyn Fn(Term) -> bool| terms.tainted(roots.iter().copied(), test);
    let only = |side: usize| -> FxHashSet<Term> {
        signals.all.iter().filter(|it| !it.sides[1 - side]).map(|it| it.term).collect()
    };
    let (of_ingress, of_egress) = (only(0), only(1));
    let is_slow = |term| match terms.node(term) {
        Node::Lookup(lookup) => lookup.owner.is_some() || !lookup.keys.is_empty(),
        node => matches!(node, Node::Hash(_)),
    };
    let stays = tainted(&|term| of_egress.contains(&term));
    let gains = tainted(&|term| of_ingress.contains(&term) || is_slow(term));
    let reading = |test: fn(&Signal) -> bool| {
        tainted(&|term| signals.all.iter().any(|it| it.term == term && it.sides[0] && test(it)))
    };
    let (late, of_arrival) =
        (reading(|it| it.time == Time::Late), reading(|it| it.time == Time::Arrival));
    // A recirculated packet keeps the one kind and computes the other again, so no term may be both.
    let of_each_pass = reading(|it| it.time != Time::Arrival && !it.sides[1]);
    let is_mixed = |term| of_arrival.contains(&term) && of_each_pass.contains(&term);
    let mut frontier = |moves: &dyn Fn(Term) -> bool| {
        // A cast or a negation is free where the value is used, and hides that two uses are alike.
        let moves = |term| {
            moves(term)
                && !matches!(*terms.node(term), Node::Not(_))
                && terms.unwidened(term) == term
        };
        let mut found = terms.reachable_until(roots.iter().copied(), moves);
        found.retain(|&term| moves(term));
        let carried =
            found.into_iter().map(|term| (term, arithmetic.significant_bits(terms, term)));
        carried.collect::<Vec<_>>()
    };
    let mut much =
        frontier(&|term| gains.contains(&term) && !stays.contains(&term) && !is_mixed(term));
    let least = frontier(&|term| of_ingress.contains(&term));
    // A flag that follows from other flags, and from what egress has anyway, need not travel.
    for (term, _) in much.clone().into_iter().filter(|it| it.1 == 1) {
        let is_carried = |part| part != term && much.iter().any(|it| it.0 == part);
        let cone = terms.reachable_until([term], is_carried);
        let is_at_hand = |&part: &Term| {
            let is_plain = matches!(
                terms.node(part),
                Node::Not(_) | Node::If(..) | Node::Binary(And | Or, ..)
            );
            let is_flag = terms.width(part) == 1 && (is_carried(part) || is_plain);
            is_flag
                || !gains.contains(&part)
                    && !matches!(terms.node(part), Node::Binary(Add | Subtract, ..))
        };
        if cone.iter().all(is_at_hand) {
            much.retain(|it| it.0 != term);
        }
    }
    let size =
        |carried: &[(Term, u32)]| carried.iter().map(|it| it.1.next_multiple_of(8)).sum::<u32>();
    let chosen = if size(&much) <= size(&least).max(BUDGET_BITS) { much } else { least };

    // Every pipeline must name them alike, since a packet can leave by another.
    let own = ["spare", "role", "arrival", "ingress_port", "arrival_length"];
    let mut names = Names::new(&names.fixed(USUAL_PREFIX), own);
    let first_flag = chosen.iter().find(|it| it.1 == 1).map(|it| it.0);
    let carried = chosen.into_iter().map(|(term, bits)| Carried {
        term,
        name: names.unique(terms.name(term).unwrap_or("carried")),
        bits: if bits > 4 { terms.width(term) } else { bits },
        time: match term {
            _ if late.contains(&term) => Time::Late,
            _ if of_arrival.contains(&term) => Time::Arrival,
            _ => Time::Early,
        },
        is_beside_port: first_flag == Some(term),
    });
    carried.collect()
}
