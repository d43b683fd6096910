//! What a switch holds once it has been told that some of its links are down.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_bigint::BigUint;

use super::SymbolicInputs;
use super::failures::LinkId;
use super::logic::Bit;
use super::snapshot::{Contents, Snapshot};
use crate::network::topology::Port;

#[derive(Debug, Clone, Default)]
pub struct UnderFailures {
    /// The link of each port that may fail.
    pub links: BTreeMap<Port, LinkId>,
    /// Writes to registers, in order, each made if its link is down.
    pub writes: Vec<FailureWrite>,
    /// All that the switch holds when just these of its links are down.
    variants: Vec<(Vec<LinkId>, Snapshot)>,
}

#[derive(Debug, Clone)]
pub struct FailureWrite {
    pub link: LinkId,
    pub register: String,
    pub index: u32,
    pub value: BigUint,
}

impl Contents {
    /// Where entries were written does not count.
    fn acts_like(&self, other: &Contents) -> bool {
        let (ours, theirs) = (&self.rows.all, &other.rows.all);
        self.default == other.default
            && ours.len() == theirs.len()
            && ours
                .iter()
                .zip(theirs)
                .all(|(a, b)| a.patterns == b.patterns && a.members == b.members)
    }

    pub(super) fn is_shared_with(&self, other: &Contents) -> bool {
        Arc::ptr_eq(&self.rows, &other.rows)
    }
}

impl Snapshot {
    /// Tables that the failures leave as they were are kept once.
    pub fn add_variant(&mut self, links: Vec<LinkId>, mut variant: Snapshot) {
        for (own, usual) in variant.tables.iter_mut().zip(&self.tables) {
            if own.acts_like(usual) {
                own.clone_from(usual);
            }
        }
        variant.failures.links = self.failures.links.clone();
        self.failures.variants.push((links, variant));
    }

    /// Each variant that `differs` from this snapshot and when it applies, and last this one.
    pub fn versions(
        &self,
        symbolic: &SymbolicInputs,
        differs: impl Fn(&Snapshot) -> bool,
    ) -> Vec<(Bit, &Snapshot)> {
        let UnderFailures { links, variants, .. } = &self.failures;
        let others = variants.iter().filter(|(_, variant)| differs(variant));
        let mut versions = Vec::from_iter(
            others.map(|(down, it)| (symbolic.are_down(down, links.values().copied()), it)),
        );
        versions.push((!symbolic.logic.any(versions.iter().map(|it| it.0)), self));
        versions
    }

    /// Tables and registers are merged within one run through a switch. Other objects need a run each.
    pub(super) fn needs_own_run(&self, variant: &Snapshot) -> bool {
        self.groups != variant.groups
            || self.sessions != variant.sessions
            || self.value_sets != variant.value_sets
            || self.crcs != variant.crcs
            || self.queues != variant.queues
    }

    /// Whether nothing that a parser can read tells the two apart.
    pub fn parses_like(&self, other: &Snapshot) -> bool {
        let is_plain = |it: &Snapshot| {
            it.unread.is_empty() && it.failures.writes.is_empty() && it.failures.variants.is_empty()
        };
        is_plain(self)
            && is_plain(other)
            && (&self.value_sets, &self.registers, &self.crcs)
                == (&other.value_sets, &other.registers, &other.crcs)
    }

    /// Whether any command writes the register.
    pub fn may_load(&self, register: &str) -> bool {
        let UnderFailures { writes, variants, .. } = &self.failures;
        self.registers.contains_key(register)
            || writes.iter().any(|it| it.register == register)
            || variants.iter().any(|(_, variant)| variant.may_load(register))
    }

    pub fn is_port_down(&self, symbolic: &SymbolicInputs, port: Port) -> Bit {
        self.failures.links.get(&port).map_or(Bit::FALSE, |&link| symbolic.is_down(link))
    }
}
