//! Failed links as inputs of a proof.
//!
//! Each failure that is allowed is one word, which holds a link's number or else stands for none. So
//! one proof covers every set of links, and a path's condition names only the links that it meets.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::logic::{Bit, Copier, Position, Solution, Word};
use super::{SoftConstraints, SymbolicInputs};
use crate::bits::width_for;
use crate::network::topology::{Endpoint, Port, PortRole, Topology};

/// A fabric link's number, from 1.
pub type LinkId = usize;

/// The links of one network that may fail.
#[derive(Debug, Clone, Default)]
pub struct Failures {
    /// How many may be down at once.
    pub most: usize,
    /// The highest number of a link, in this network or in one that it is compared with.
    pub count: usize,
    pub links: BTreeMap<LinkId, [Endpoint; 2]>,
}

impl Failures {
    /// Links of several networks have one number if they join switches of the same names. Parallel
    /// links are matched in order.
    pub fn of<const N: usize>(topologies: [&Topology; N], most: usize) -> [Failures; N] {
        let mut numbers = IndexSet::new();
        let links = topologies.map(|topology| {
            let is_fabric = |end: &Endpoint| match *end {
                Endpoint::Switch(switch, port) => {
                    topology.switches[switch].roles.get(&port) == Some(&PortRole::Fabric)
                }
                Endpoint::Host(_) => false,
            };
            let (mut parallel, all) = (BTreeMap::new(), topology.links.iter().map(|it| it.ends));
            let numbered = all.filter(|ends| most > 0 && ends.iter().all(is_fabric)).map(|ends| {
                let mut names = ends.map(|end| topology.name_of(end));
                names.sort_unstable();
                let turn = *parallel.entry(names).and_modify(|it| *it += 1).or_insert(0);
                (numbers.insert_full((names, turn)).0 + 1, ends)
            });
            BTreeMap::from_iter(numbered)
        });
        let count = numbers.len();
        links.map(|links| Failures { most: most.min(count), count, links })
    }

    /// By switch, the link of each port that may fail.
    pub fn by_port(&self, switches: usize) -> Vec<BTreeMap<Port, LinkId>> {
        let mut by_port = vec![BTreeMap::new(); switches];
        for (&link, ends) in &self.links {
            for end in ends {
                if let Endpoint::Switch(switch, port) = *end {
                    by_port[switch].insert(port, link);
                }
            }
        }
        by_port
    }

    /// The ends of those links that this network has.
    pub fn ends(&self, links: &[LinkId]) -> Vec<[Endpoint; 2]> {
        links.iter().filter_map(|link| self.links.get(link).copied()).collect()
    }
}

/// Every set of at most `most` of the items, the smallest first. Nothing if there are over `limit`.
pub fn sets_of<T: Copy + Ord>(items: &[T], most: usize, limit: usize) -> Option<Vec<Vec<T>>> {
    let (mut sets, mut at) = (vec![Vec::new()], 0);
    while let Some(set) = sets.get(at).filter(|it| it.len() < most).cloned() {
        let later = items.iter().filter(|&item| set.last() < Some(item));
        sets.extend(later.map(|&item| [&set[..], &[item]].concat()));
        (sets.len() <= limit).then_some(())?;
        at += 1;
    }
    Some(sets)
}

impl SymbolicInputs {
    /// Until this is called, no link fails. Only the first call counts.
    pub fn allow(&self, failures: &Failures) {
        let width = width_for(failures.count as u128);
        let word = |at| self.logic.input(format!("failure{at}"), width, Position::Back);
        if failures.most > 0 {
            self.failed.get_or_init(|| (failures.count, (1..=failures.most).map(word).collect()));
        }
    }

    /// Allows the failures that `other` does.
    pub(super) fn allow_like(&self, other: &SymbolicInputs) {
        let (most, count) = (other.failure_words().len(), other.failed.get().map_or(0, |it| it.0));
        self.allow(&Failures { most, count, links: BTreeMap::new() });
    }

    /// `bit`, as it is when no link has failed.
    pub fn when_intact(&self, bit: Bit) -> Bit {
        let (mut copier, words) = (Copier::new(&self.logic, &self.logic), self.failure_words());
        words.iter().for_each(|word| copier.replace(word, &vec![Bit::FALSE; word.len()]));
        copier.bit(bit)
    }

    /// The number of a failed link is in each.
    pub fn failure_words(&self) -> &[Word] {
        self.failed.get().map_or(&[], |it| &it.1)
    }

    pub fn is_down(&self, link: LinkId) -> Bit {
        self.logic.any(self.failure_words().iter().map(|word| self.logic.is(word, link as u64)))
    }

    /// When just these links are down, of those of `among`.
    pub fn are_down(&self, links: &[LinkId], among: impl IntoIterator<Item = LinkId>) -> Bit {
        let state =
            |link| if links.contains(&link) { self.is_down(link) } else { !self.is_down(link) };
        self.logic.all(among.into_iter().map(state))
    }

    /// When the same links are down as in a solution.
    pub fn fails_as(&self, solution: &Solution) -> Bit {
        let same = |word: &Word| self.logic.is(word, solution.count(&self.logic, word) as u64);
        self.logic.all(self.failure_words().iter().map(same))
    }

    pub fn is_intact(&self) -> Bit {
        !self.logic.any(self.failure_words().iter().flatten().copied())
    }

    /// In the order of their numbers.
    pub fn failed_in(&self, solution: &Solution) -> Vec<LinkId> {
        let count = self.failed.get().map_or(0, |it| it.0);
        let named = self.failure_words().iter().map(|word| solution.count(&self.logic, word));
        let links = std::collections::BTreeSet::from_iter(named);
        links.into_iter().filter(|link| (1..=count).contains(link)).collect()
    }
}

impl SoftConstraints<'_> {
    /// Asks for as few failed links as will do.
    pub fn fewest_failures(&mut self) {
        let symbolic = self.symbolic;
        let mut words = symbolic.failure_words().iter().rev();
        let _ = words.all(|word| self.try_add(symbolic.logic.is(word, 0u8)));
    }
}
