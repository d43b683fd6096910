//! The loops of a parser that no header stack ends.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::p4::typed::{Expr, ExprKind, Next, Node, StackMember, State, Transition};

/// The transitions that start another round of such a loop, as over a list of options.
pub fn open_ended(states: &[State]) -> Vec<(usize, usize)> {
    let edges = (0..states.len()).flat_map(|from| {
        successors(&states[from]).into_iter().map(move |to| (from as u32, to as u32))
    });
    let mut loop_of = vec![None; states.len()];
    for (at, members) in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)).iter().enumerate() {
        if !members.iter().any(|it| fills_a_stack(&states[it.index()])) {
            members.iter().for_each(|it| loop_of[it.index()] = Some(at));
        }
    }
    let (mut found, mut seen) = (Vec::new(), vec![false; states.len()]);
    search(states, &mut vec![0], &mut seen, &mut found);
    found.retain(|&(from, _)| loop_of[from].is_some());
    found
}

/// Adds the transitions that lead back to a state of `trail`.
fn search(
    states: &[State],
    trail: &mut Vec<usize>,
    seen: &mut [bool],
    found: &mut Vec<(usize, usize)>,
) {
    let from = trail[trail.len() - 1];
    seen[from] = true;
    for to in successors(&states[from]) {
        if trail.contains(&to) {
            found.push((from, to));
        } else if !seen[to] {
            trail.push(to);
            search(states, trail, seen, found);
            trail.pop();
        }
    }
}

fn successors(state: &State) -> Vec<usize> {
    let all = match &state.transition {
        Transition::Direct(next) => vec![*next],
        Transition::Select { cases, .. } => cases.iter().map(|case| case.next).collect(),
    };
    all.into_iter()
        .filter_map(|it| if let Next::State(at) = it { Some(at) } else { None })
        .collect()
}

fn fills_a_stack(state: &State) -> bool {
    let mut fills = false;
    for statement in &state.body {
        statement.visit(&mut |node| {
            fills |= matches!(
                node,
                Node::Expr(Expr { kind: ExprKind::Stack(_, StackMember::Next), .. })
            );
        });
    }
    fills
}
