//! Turns labels into positions, and leaves out what does nothing.
//!
//! `Jump(a); Trace; Label(a); Move` becomes `Move`, unless it is to be traced.

use crate::sim::machine::code::{Instructions, Label, Op};

/// How many jumps to jumps are followed.
const MAX_CHAIN: usize = 8;

pub fn assemble(ops: &[Op], entries: &[Label], labels: Label, traced: bool) -> Instructions {
    // Built from the end, so that a jump can see whether its target comes next.
    let mut reversed = Vec::with_capacity(ops.len());
    let mut from_end = vec![usize::MAX; labels as usize];
    for &op in ops.iter().rev() {
        match op {
            Op::Label(label) => from_end[label as usize] = reversed.len(),
            Op::Trace(_) if !traced => {}
            Op::Jump(label) if from_end[label as usize] == reversed.len() => {}
            _ => reversed.push(op),
        }
    }
    let position = |mut label: Label| {
        for _ in 0..MAX_CHAIN {
            match reversed[from_end[label as usize] - 1] {
                Op::Jump(further) => label = further,
                _ => break,
            }
        }
        (reversed.len() - from_end[label as usize]) as Label
    };
    let resolve = |&(mut op): &Op| {
        if let Some(target) = op.target_mut() {
            *target = position(*target);
        }
        op
    };
    Instructions {
        ops: reversed.iter().rev().map(resolve).collect(),
        entries: entries.iter().map(|&label| position(label)).collect(),
    }
}
