//! Who sends a proof's packet.

use super::{Net, Source};
use crate::bits::width_for;
use crate::verify::SymbolicInputs;
use crate::verify::logic::{Bit, Position, Solution, Word};

/// Which host sends the packet, as one more input.
pub struct Sender {
    /// A host's position or, from `count` on, a position among `others`.
    pub choice: Word,
    pub count: usize,
    others: Vec<Source>,
}

impl Sender {
    /// Each of `count` hosts sends on its first link.
    pub fn new(symbolic: &SymbolicInputs, count: usize) -> Sender {
        Sender::with_others(symbolic, count, Vec::new())
    }

    pub fn with_others(symbolic: &SymbolicInputs, count: usize, others: Vec<Source>) -> Sender {
        let width = width_for((count + others.len()).saturating_sub(1) as u128);
        Sender {
            choice: symbolic.logic.input("sender".to_owned(), width, Position::Sender),
            count,
            others,
        }
    }

    /// Any host, on any of its links.
    pub fn any_host(symbolic: &SymbolicInputs, net: &Net) -> Sender {
        Sender::with_others(symbolic, net.topology.hosts.len(), net.other_sources())
    }

    /// Or else any switch's controller.
    pub fn any_host_or_cpu(symbolic: &SymbolicInputs, net: &Net) -> Sender {
        let others = [net.other_sources(), net.cpu_sources()].concat();
        Sender::with_others(symbolic, net.topology.hosts.len(), others)
    }

    /// The same choice, among other inputs.
    pub fn like(&self, symbolic: &SymbolicInputs) -> Sender {
        Sender::with_others(symbolic, self.count, self.others.clone())
    }

    pub fn is(&self, symbolic: &SymbolicInputs, position: usize) -> Bit {
        symbolic.logic.is(&self.choice, position as u64)
    }

    /// The host that sends a solution's packet, and the link unless that is its first.
    pub fn chosen(
        &self,
        symbolic: &SymbolicInputs,
        solution: &Solution,
    ) -> (usize, Option<Source>) {
        self.at(solution.count(&symbolic.logic, &self.choice))
    }

    /// How many values `choice` has.
    pub fn positions(&self) -> usize {
        self.count + self.others.len()
    }

    /// The host and the link that a value of `choice` stands for.
    pub fn at(&self, position: usize) -> (usize, Option<Source>) {
        let other = position.checked_sub(self.count).and_then(|at| self.others.get(at)).copied();
        (other.map_or(position, |source| source.host), other)
    }

    /// Gives each of the first links, and each of the others, the packets of `when` that it sends.
    pub fn share(
        &self,
        symbolic: &SymbolicInputs,
        sources: &[Source],
        when: Bit,
    ) -> Vec<(Source, Bit)> {
        let numbered =
            sources.iter().map(|it| (it, it.host)).chain(self.others.iter().zip(self.count..));
        numbered
            .map(|(source, at)| (*source, symbolic.logic.and(self.is(symbolic, at), when)))
            .collect()
    }
}
