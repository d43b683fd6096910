//! Gives the verdict `unknown`, and no other, where a property needs what the stack lacks.
//!
//! ```text
//! reject if latency_0 > 9        unknown if gap != 0;  unknown if latency_0 is all ones;
//!                                reject if neither && latency_0 > 9
//! ```

use std::collections::BTreeMap;

use super::replay::Replay;
use super::stack::{Gap, Instruction, Slot, Stack};
use crate::monitor::{BinaryOp, Scalar, StaticType, Type};
use crate::network::values::{Assignment, Contents};
use crate::place::catalog::{Statement, StatementKind, Static};
use crate::place::machine::{Check, Machine, Workspace};
use crate::place::term::{Input, Lookup, Node, Part, Term};
use crate::source::Span;

const GAPS: [Gap; 3] = [Gap::TooLong, Gap::Mtu, Gap::Layout];

/// A property's statements: one for each gap, and one for values.
pub fn statements(space: &mut Workspace, property: usize, span: Span) -> [usize; 4] {
    let max_hops = space.bounds.max_hops;
    let messages = [
        format!("the INT stack has the E bit, or the path has more than {max_hops} switches"),
        "the INT stack has the M bit: a switch had no room for its entry".into(),
        "the INT stack is empty, or its instructions are not those of this build".into(),
        "an INT value is unavailable, or names a switch, port or path that cannot be".into(),
    ];
    let outcome = StatementKind::Unknown;
    messages.map(|message| {
        space.catalog.add_statement(Statement { property, outcome, message: Some(message), span })
    })
}

/// Checks that can never fire are kept.
pub fn guard(
    space: &mut Workspace,
    stack: &mut Stack,
    replay: Replay,
    statements: [usize; 4],
) -> Machine {
    let [doubts, doubts_of_when] = [replay.required(), vec![replay.applies]]
        .map(|roots| doubts_of(space, stack, roots, replay.is_on_host));
    let terms = &mut space.terms;
    let when_is_in_doubt = terms.any(doubts_of_when);
    let may_apply = terms.or(replay.applies, when_is_in_doubt);
    let (mut checks, mut in_doubt) = (Vec::new(), terms.flag(false));
    for (statement, doubt) in statements.into_iter().zip(doubts) {
        // Only the first cause is named, and the gaps exclude each other.
        let is_first =
            if checks.len() < GAPS.len() { doubt } else { terms.and_not(doubt, in_doubt) };
        checks.push(Check::bare(statement, terms.and(may_apply, is_first)));
        in_doubt = terms.or(in_doubt, doubt);
    }
    let Replay { checks: verdicts, mut accesses, .. } = replay;
    for check in verdicts {
        checks.push(Check { condition: terms.and_not(check.condition, in_doubt), ..check });
    }
    accesses.iter_mut().for_each(|it| it.new = terms.choose(in_doubt, it.old, it.new));
    Machine { checks, accesses, ..Machine::default() }
}

/// For each of the statements, whether its cause keeps `roots` from being known.
fn doubts_of(
    space: &mut Workspace,
    stack: &mut Stack,
    roots: Vec<Term>,
    is_on_host: bool,
) -> [Term; 4] {
    let mut slots = stack.used_by(&space.terms, roots);
    slots.retain(|slot| !matches!(slot, Slot::IsIpv4 | Slot::Ipv4Word(_)));
    if slots.is_empty() {
        return [space.terms.flag(false); 4];
    }
    let mut unfit: Vec<Term> = slots.into_iter().map(|slot| is_unfit(space, stack, slot)).collect();
    unfit.push(skips_a_switch(space, stack));
    let terms = &mut space.terms;
    if is_on_host {
        let top = stack.read(terms, Slot::LastWord(Instruction::Node));
        let leaf = terms.input(Input::SwitchId, 16);
        let ends_at_leaf = terms.widened(BinaryOp::Equal, top, leaf);
        unfit.push(terms.not(ends_at_leaf));
    }
    let gap = stack.read(terms, Slot::Gap);
    let [too_long, mtu, layout] = GAPS.map(|kind| terms.equals(gap, kind as u128));
    [too_long, mtu, layout, terms.any(unfit)]
}

/// Whether the stack's switches are not a path from a leaf. One that adds no entry sets no flag.
fn skips_a_switch(space: &mut Workspace, stack: &mut Stack) -> Term {
    let Some(steps) = space.bounds.steps.clone() else { return space.terms.flag(false) };
    let value = Type::Scalar(Scalar::Bool);
    let source = space.catalog.add_static(Static {
        name: "is a step".into(),
        ty: StaticType {
            keys: vec![Scalar::Bits(16); 2],
            prefixes: Vec::new(),
            value,
            is_set: false,
        },
        values: Assignment { default: Some(steps), switches: BTreeMap::new() },
        book: None,
    });
    let terms = &mut space.terms;
    let (earlier, last) = (stack.read(terms, Slot::Earlier), terms.input(Input::SwitchId, 16));
    let (mut skips, mut previous) = (Vec::new(), None);
    for position in 0..space.bounds.max_hops {
        let mut node = last;
        if position + 1 < space.bounds.max_hops {
            let listed = stack.read_bits(terms, Slot::Word(position, Instruction::Node), 0, 16);
            let is_listed = terms.exceeds(earlier, position.into());
            node = terms.choose(is_listed, listed, last);
        }
        let keys = vec![previous.replace(node).unwrap_or(node), node];
        let lookup = Lookup { source, owner: None, keys, part: Part::Item(0) };
        let is_step = terms.make(Node::Lookup(lookup), 1);
        let happened = match position.checked_sub(1) {
            Some(before) => terms.exceeds(earlier, before.into()),
            None => terms.flag(true),
        };
        skips.push(terms.and_not(happened, is_step));
    }
    terms.any(skips)
}

/// Whether the packet has this word, and it cannot be used.
fn is_unfit(space: &mut Workspace, stack: &mut Stack, slot: Slot) -> Term {
    /// The bits of a word of two ports that the language's nine do not hold.
    const BEYOND_PORTS: u128 = 0xFE00_FE00;
    let word = stack.read(&mut space.terms, slot);
    let unfit = match slot.instruction() {
        None => space.terms.flag(false),
        Some(Instruction::Node) => is_stranger(space, word),
        Some(Instruction::Ports) => {
            let beyond = space.terms.with_constant(BinaryOp::And, word, BEYOND_PORTS);
            space.terms.exceeds(beyond, 0)
        }
        Some(_) => space.terms.equals(word, u32::MAX.into()),
    };
    let terms = &mut space.terms;
    let Slot::Word(position, _) = slot else { return unfit };
    let earlier = stack.read(terms, Slot::Earlier);
    let happened = terms.exceeds(earlier, position.into());
    terms.and(happened, unfit)
}

/// Whether no switch of the topology has the id `node`.
fn is_stranger(space: &mut Workspace, node: Term) -> Term {
    let (terms, bounds) = (&mut space.terms, &space.bounds);
    let (low, high) = (bounds.switch_ids.low, bounds.switch_ids.high);
    let above_lowest = terms.with_constant(BinaryOp::Subtract, node, low);
    let outside = terms.exceeds(above_lowest, high - low);
    let switches = &bounds.id_values.switches;
    if !bounds.is_known() || high - low + 1 == switches.len() as u128 {
        return outside;
    }
    let yes = std::sync::Arc::new(Contents::from([(Vec::new(), vec![1])]));
    let switches = switches.keys().map(|&switch| (switch, yes.clone())).collect();
    // A property cannot spell this name.
    let source = space.catalog.add_static(Static {
        name: "in topology".into(),
        ty: StaticType {
            keys: Vec::new(),
            prefixes: Vec::new(),
            value: Type::Scalar(Scalar::Bool),
            is_set: false,
        },
        values: Assignment { default: None, switches },
        book: None,
    });
    let owner = Some(terms.cast(node, 16));
    let lookup = Lookup { source, owner, keys: Vec::new(), part: Part::Item(0) };
    let is_listed = terms.make(Node::Lookup(lookup), 1);
    let is_unlisted = terms.not(is_listed);
    terms.or(outside, is_unlisted)
}
