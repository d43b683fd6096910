//! Which statements of two builds are the same, so that their counts go on.

use std::collections::HashMap;

use crate::backend::{StoredBuild, statement_index};
use crate::report::{Kind, Statement};

/// A statement's kind, property, source line and message, and how many of its side have those before it.
type Identity<'a> = ((Kind, Option<&'a str>, Option<&'a str>, Option<&'a str>), usize);

fn identities(build: &StoredBuild) -> Vec<Identity<'_>> {
    let faults = build.manifest.report.statements.get(..statement_index(0)).unwrap_or_default();
    let sides = [faults].into_iter().chain(build.sides.iter().map(|it| &it.statements[..]));
    let each = sides.flat_map(|statements| {
        let mut seen = HashMap::new();
        statements.iter().map(move |Statement { kind, property, place, message, .. }| {
            let text = place.as_ref().map(|it| it.text.trim());
            let words = (*kind, property.as_deref(), text, message.as_deref());
            (words, *seen.entry(words).and_modify(|it| *it += 1).or_insert(0))
        })
    });
    each.collect()
}

/// What each counter of `to` starts from. A bridge has a statement once for each side, and their sum counts.
pub fn carried_counts(from: &StoredBuild, counts: &[u64], to: &StoredBuild) -> Vec<u64> {
    let mut sums = HashMap::<Identity, u64>::new();
    for (identity, count) in identities(from).into_iter().zip(counts) {
        *sums.entry(identity).or_default() += count;
    }
    identities(to).iter().map(|identity| sums.remove(identity).unwrap_or(0)).collect()
}
