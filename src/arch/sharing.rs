//! Finds the parsers and controls whose arguments p4c copies in and out.
//!
//! p4c substitutes an instance's arguments for its parameters only if every `apply` of it has the
//! same ones. Otherwise a parser error or an `exit` inside loses what the instance has written.

use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::p4::typed::{BlockId, Call, Callee, Expr, ExprKind, Node, Program};

/// When a parameter may be another name for its argument, if no other argument can write that.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// The callee sees the caller's variables, or p4c would copy.
    Never,
    /// An `out` parameter that is not written must still change its argument.
    UnlessOut,
    Always,
}

pub fn applied_in_different_ways(program: &Program) -> FxHashSet<BlockId> {
    let (mut first_calls, mut found) = (FxHashMap::default(), FxHashSet::default());
    for caller in &program.blocks {
        caller.visit(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Call(call), .. }) = node
                && let Callee::Block(block) = call.callee
                && !same_arguments(first_calls.entry(block).or_insert(call), call)
            {
                found.insert(block);
            }
        });
        first_calls.clear();
    }
    found
}

fn same_arguments(a: &Call, b: &Call) -> bool {
    let [a, b] = [a, b].map(|call| {
        let mut nodes = Vec::new();
        call.arguments.iter().for_each(|it| it.value.visit(&mut |expr| nodes.push(&expr.kind)));
        nodes
    });
    a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| same_node(a, b))
}

/// Compares two expressions, but not their operands.
fn same_node(a: &ExprKind, b: &ExprKind) -> bool {
    use ExprKind::*;
    match (a, b) {
        (Constant(a), Constant(b)) => a == b,
        (Variable(a), Variable(b)) => a == b,
        (Field(_, a), Field(_, b)) => a == b,
        (Stack(_, a), Stack(_, b)) => a == b,
        (Slice { high, low, .. }, Slice { high: h, low: l, .. }) => (high, low) == (h, l),
        (Unary(a, _), Unary(b, _)) => a == b,
        (Binary(a, ..), Binary(b, ..)) => a == b,
        _ => discriminant(a) == discriminant(b),
    }
}
