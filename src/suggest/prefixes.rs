//! The smallest table of prefixes that gives each number its label, by longest match.
//!
//! This is ORTC, from Draves, King, Venkatachary and Zill, "Constructing Optimal IP Routing Tables".

use std::collections::BTreeSet;

use crate::bits::{Ranges, mask};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Prefix {
    pub value: u128,
    pub length: u32,
}

/// `label` is given the items whose sets hold a number. A number with no entry has the default label.
pub fn smallest_table<T: Copy, L: Ord + Clone + Default>(
    width: u32,
    sets: &[(T, Ranges)],
    label: impl Fn(Vec<T>) -> L,
) -> Vec<(Prefix, L)> {
    let ranges = sets.iter().flat_map(|it| it.1.ranges());
    let starts = ranges.flat_map(|&(low, high)| [Some(low), high.checked_add(1)]).flatten();
    let starts = BTreeSet::from_iter(starts.filter(|&it| it <= mask(width)).chain([0]));
    let holders = |start| sets.iter().filter(|it| it.1.contains(start)).map(|it| it.0).collect();
    let mut steps = Vec::from_iter(starts.into_iter().map(|it| (it, label(holders(it)))));
    steps.dedup_by(|next, last| next.1 == last.1);
    let mut table = Vec::new();
    Node::new(width, Prefix { value: 0, length: 0 }, &steps).choose(&L::default(), &mut table);
    table
}

struct Node<'a, L> {
    prefix: Prefix,
    /// The labels that, if it inherits one, leave it needing the fewest entries.
    best: BTreeSet<&'a L>,
    halves: Vec<Node<'a, L>>,
}

impl<'a, L: Ord + Clone> Node<'a, L> {
    /// `steps` has each label within the prefix, after the number at which it starts.
    fn new(width: u32, prefix: Prefix, steps: &'a [(u128, L)]) -> Self {
        if let [(_, only)] = steps {
            return Node { prefix, best: BTreeSet::from([only]), halves: Vec::new() };
        }
        let length = prefix.length + 1;
        let middle = prefix.value + (1 << (width - length));
        let below = &steps[..steps.partition_point(|it| it.0 < middle)];
        let above = &steps[steps.partition_point(|it| it.0 <= middle) - 1..];
        let low = Node::new(width, Prefix { length, ..prefix }, below);
        let high = Node::new(width, Prefix { value: middle, length }, above);
        let shared = &low.best & &high.best;
        let best = if shared.is_empty() { &low.best | &high.best } else { shared };
        Node { prefix, best, halves: vec![low, high] }
    }

    fn choose(&self, inherited: &L, table: &mut Vec<(Prefix, L)>) {
        let own = self.best.first().copied().filter(|_| !self.best.contains(inherited));
        table.extend(own.map(|label| (self.prefix, label.clone())));
        self.halves.iter().for_each(|half| half.choose(own.unwrap_or(inherited), table));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fewest entries for these labels, by trying every label at every prefix.
    fn fewest(labels: &[u8], inherited: u8) -> usize {
        let (low, high) = labels.split_at(labels.len() / 2);
        let with = |own| usize::from(own != inherited) + fewest(low, own) + fewest(high, own);
        match labels {
            [only] => usize::from(*only != inherited),
            _ => (0..3).map(with).min().unwrap(),
        }
    }

    #[test]
    fn tables_are_right_and_smallest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let labels = Vec::from_iter((0..16).map(|_| random.u8(..5) % 3));
            let with = |label| {
                (0..16).filter(|&it| labels[it as usize] == label).map(|it| (it, it)).collect()
            };
            let table = smallest_table(4, &[(1, with(1)), (2, with(2))], |it| {
                it.first().copied().unwrap_or(0)
            });
            for (number, label) in (0..).zip(&labels) {
                let matching =
                    table.iter().filter(|(it, _)| (it.value ^ number) >> (4 - it.length) == 0);
                assert_eq!(matching.max_by_key(|it| it.0.length).map_or(0, |it| it.1), *label);
            }
            assert_eq!(table.len(), fewest(&labels, 0));
        }
    }
}
