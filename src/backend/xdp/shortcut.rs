//! The way of a frame that passes every check, which is nearly every frame.
//!
//! It takes one check at a time and reads each field from the frame where it is used, so that little
//! is held at once. Any other frame is judged again by the full program.

use serde_json::{Value, json};

use super::body::Body;
use super::expression::is_wide;
use super::hand_off::{possible, reads};
use super::statics::Statics;
use crate::backend::hosts::HostCheck;
use crate::backend::stamp::Stamp;
use crate::bits::mask;
use crate::monitor::BinaryOp::{Equal, Less};
use crate::place::term::{Node, Term};
use crate::place::{State, handed};

/// The verifier would take too long over more.
const MAX_WORDS: usize = 400;

/// The templates' `shortcut`, which is null if there is none.
pub fn context(check: &HostCheck, statics: &Statics, used: &[Term], stamp: Stamp) -> Value {
    let (states, terms) = (&check.machine.states, &check.space.terms);
    let mut fields: Vec<String> = (states.iter().zip(reads(check, stamp)))
        .map(|(state, read)| match is_wide(terms.width(state.term)) {
            true => format!("(u128)({read})"),
            false => format!("({read})"),
        })
        .collect();
    // Much turns on these two, so the compiler makes a copy of the code for each of their values.
    let first_hop =
        states.iter().position(|it| it.name == handed::FIRST_HOP && terms.width(it.term) == 1);
    let first_hop = first_hop.map(|at| std::mem::replace(&mut fields[at], "is_first_hop".into()));
    let count = busiest_count(check, used).map(|at| {
        let values =
            Vec::from_iter(0..=states[at].limit.unwrap_or(mask(states[at].wire_bits)) as u8);
        json!({ "field": std::mem::replace(&mut fields[at], "count".into()), "values": values })
    });

    let is_sound = [fields[handed::TRACED].clone()].into_iter().chain(possible(check, &fields));
    let mut steps =
        vec![format!("if (!likely({})) return 0;", Vec::from_iter(is_sound).join(" && "))];
    let texts = states.iter().map(|it| it.term).zip(fields).collect();
    let mut body = Body::reading(check, statics, used, texts);
    for verdict in &check.verdicts {
        steps.extend(body.compute([verdict.condition], "return 0;"));
        steps.push(format!("if (!likely(!{})) return 0;", body.text(verdict.condition)));
    }
    if body.words > MAX_WORDS {
        return Value::Null;
    }
    json!({ "members": body.members, "steps": steps, "first_hop": first_hop, "count": count })
}

/// The position of the narrow state that is most often compared with a constant, as a list's length is.
fn busiest_count(check: &HostCheck, used: &[Term]) -> Option<usize> {
    let terms = &check.space.terms;
    let tests = |state: &State| {
        let is_test = |&&term: &&Term| match *terms.node(term) {
            Node::Binary(Equal | Less, a, b) => [(a, b), (b, a)].iter().any(|&(it, other)| {
                terms.unwidened(it) == state.term && terms.value(other).is_some()
            }),
            _ => false,
        };
        used.iter().filter(is_test).count()
    };
    let narrow =
        check.machine.states.iter().enumerate().filter(|(_, it)| (2..=3).contains(&it.wire_bits));
    let busiest = narrow.map(|(at, state)| (tests(state), at)).max();
    busiest.filter(|&(tests, _)| tests > 2).map(|(_, at)| at)
}
