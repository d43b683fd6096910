//! Leaves one check for each statement, which says by itself whether the statement fires.
//!
//! ```text
//! reject A if x;  report B if y;  report B if z        reject A if x;  report B if !x && (y || z)
//! ```

use crate::place::machine::{Check, Machine, Workspace};

pub fn run(space: &mut Workspace, machine: &mut Machine) {
    let terms = &mut space.terms;
    let mut merged: Vec<Check> = Vec::new();
    // For each stopping statement, whether it has fired so far.
    let mut stopped: Vec<(usize, _)> = Vec::new();
    for mut check in machine.checks.drain(..) {
        // A statement that has already fired is not changed by firing again.
        let others = stopped.iter().filter(|(statement, _)| *statement != check.statement);
        let stopped_by_others = terms.any(others.map(|(_, condition)| *condition));
        let reached = check.condition;
        check.condition = terms.and_not(reached, stopped_by_others);
        if space.catalog.stops(check.statement) {
            match stopped.iter_mut().find(|(statement, _)| *statement == check.statement) {
                Some((_, so_far)) => *so_far = terms.or(*so_far, reached),
                None => stopped.push((check.statement, reached)),
            }
        }

        let Some(earlier) = merged.iter_mut().find(|c| c.statement == check.statement) else {
            merged.push(check);
            continue;
        };
        earlier.values.retain_mut(|value| {
            let Some(later) = check.values.iter().find(|later| later.label == value.label) else {
                return false;
            };
            for (position, &other) in later.parts.iter().enumerate() {
                if position == value.parts.len() {
                    value.parts.push(terms.zero_like(other));
                    value.books.push(None);
                }
                let part = &mut value.parts[position];
                let width = terms.width(*part).max(terms.width(other));
                let (a, b) = (terms.cast(*part, width), terms.cast(other, width));
                *part = terms.choose(earlier.condition, a, b);
            }
            true
        });
        earlier.condition = terms.or(earlier.condition, check.condition);
    }
    merged.retain(|check| !terms.is(check.condition, 0));
    machine.checks = merged;
}
