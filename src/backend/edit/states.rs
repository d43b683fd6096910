//! The states of parsers.

use super::flatten;
use crate::p4::typed::{BlockBody, BlockId, Next, Program, State, Stmt, Transition};

pub fn successors(state: &State) -> Vec<Next> {
    match &state.transition {
        Transition::Direct(next) => vec![*next],
        Transition::Select { cases, .. } => cases.iter().map(|case| case.next).collect(),
    }
}

pub fn states(program: &Program, parser: BlockId) -> &[State] {
    match &program[parser].body {
        BlockBody::Parser(states) => states,
        BlockBody::Control(_) => &[],
    }
}

pub fn statements(state: &State) -> Vec<&Stmt> {
    let mut statements = Vec::new();
    state.body.iter().for_each(|stmt| flatten(stmt, &mut statements));
    statements
}

pub fn loops_back(program: &Program, parser: BlockId, state: usize) -> bool {
    let states = states(program, parser);
    let (mut pending, mut seen) = (successors(&states[state]), vec![false; states.len()]);
    while let Some(next) = pending.pop() {
        if let Next::State(at) = next
            && !std::mem::replace(&mut seen[at], true)
        {
            pending.extend(successors(&states[at]));
        }
    }
    seen[state]
}
