//! The sets of failed links under which a stream takes each of its paths.

use std::collections::BTreeSet;

use crate::verify::SymbolicInputs;
use crate::verify::failures::{LinkId, sets_of};
use crate::verify::logic::{Answer, Bit};
use crate::verify::walk::Net;

/// How many sets are tried for one stream, or for the loads of all.
pub const MAX_SETS: usize = 50_000;

/// The links whose state can bear on a stream: those of the switches that it comes to.
#[derive(Debug, Clone, Default)]
pub struct Exposure {
    links: BTreeSet<LinkId>,
    /// Each set of them that may be down. Empty unless a query needs them.
    sets: Vec<Vec<LinkId>>,
}

impl Exposure {
    /// Nothing if there are too many sets.
    pub fn of(net: &Net, visited: impl Iterator<Item = usize>) -> Option<Exposure> {
        let links = BTreeSet::from_iter(visited.flat_map(|it| net.fallible(it).values().copied()));
        let sets = sets_of(&Vec::from_iter(links.iter().copied()), net.failures.most, MAX_SETS)?;
        Some(Exposure { links, sets })
    }

    /// The sets under which some packet is one of `when`.
    pub fn allowing(&self, symbolic: &SymbolicInputs, when: Bit) -> BTreeSet<Vec<LinkId>> {
        let (logic, words) = (&symbolic.logic, symbolic.failure_words());
        let allows = |set: &&Vec<LinkId>| {
            let links = set.iter().copied().chain(std::iter::repeat(0));
            let named =
                logic.all(words.iter().zip(links).map(|(word, it)| logic.is(word, it as u64)));
            !matches!(logic.solve(logic.and(when, named)), Answer::Impossible)
        };
        self.sets.iter().filter(allows).cloned().collect()
    }

    /// Those of these links that bear on the stream.
    pub fn narrowed(&self, down: &[LinkId]) -> Vec<LinkId> {
        down.iter().copied().filter(|it| self.links.contains(it)).collect()
    }

    /// The links that are down if this stream sees `ours` and another sees `theirs`, unless no
    /// failure of at most `most` links looks so to both.
    pub fn together(
        &self,
        ours: &[LinkId],
        other: &Exposure,
        theirs: &[LinkId],
        most: usize,
    ) -> Option<Vec<LinkId>> {
        let all = Vec::from_iter(BTreeSet::from_iter(ours.iter().chain(theirs).copied()));
        (all.len() <= most && self.narrowed(&all) == ours && other.narrowed(&all) == theirs)
            .then_some(all)
    }
}
