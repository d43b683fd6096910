//! Which packets a walk spends its time on, from a sample of them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Net, Visit};
use crate::verify::execute::Value;
use crate::verify::logic::{Bit, Solution};
use crate::verify::switch::{Departure, HEADERS};
use crate::verify::{SymbolicInputs, UnknownKind};

/// What a path through a switch costs besides its gates and diagrams.
const PATH_WORK: u64 = 20_000;
/// A sample stands for at least this much work, and for at least this share of all so far.
const LEAST_WORK: u64 = 100_000;
const LEAST_SHARE: u64 = 64;

#[derive(Default)]
pub struct Effort {
    paths: u64,
    sampled_at: u64,
    /// Packets, each with the path that it was on and the work that it stands for.
    samples: Vec<(Solution, Bit, u64)>,
    /// Each way through a first switch, with the memory that its parser left.
    entrances: Vec<(Bit, usize, Rc<[Value]>)>,
}

/// What the slow packets have in common, and the share of the work that they took.
pub enum Culprit {
    /// As it is sent, such as `hdr.labels[3]`.
    Header(String, f64),
    State(String, f64),
}

impl Effort {
    pub(super) fn note(
        &mut self,
        symbolic: &SymbolicInputs,
        visit: &Visit,
        is_first: bool,
        departure: &Departure,
    ) {
        let when = departure.path.when;
        if is_first {
            self.entrances.push((when, visit.switch, Rc::clone(&departure.arrived)));
        }
        self.paths += 1;
        let work = self.work(symbolic);
        if work - self.sampled_at >= LEAST_WORK.max(work / LEAST_SHARE) {
            let weight = work - std::mem::replace(&mut self.sampled_at, work);
            self.samples.extend(symbolic.logic.guess(when).map(|it| (it, when, weight)));
        }
    }

    pub(super) fn work(&self, symbolic: &SymbolicInputs) -> u64 {
        symbolic.logic.work() + PATH_WORK * self.paths
    }

    pub(super) fn paths(&self) -> u64 {
        self.paths
    }

    /// The header or else the state that took the most work. The headers of `ordinary` packets, which
    /// nobody would assume away, do not count.
    pub fn culprit(
        &self,
        symbolic: &SymbolicInputs,
        net: &Net,
        ordinary: &[Solution],
    ) -> Option<Culprit> {
        let usual =
            BTreeSet::from_iter(ordinary.iter().flat_map(|it| self.headers(symbolic, net, it)));
        let total: u64 = self.samples.iter().map(|it| it.2).sum();
        let heaviest = |names: &dyn Fn(&Solution, Bit) -> Vec<String>| {
            let mut weights = BTreeMap::<String, u64>::new();
            for (solution, when, weight) in &self.samples {
                let names = BTreeSet::from_iter(names(solution, *when));
                names.into_iter().for_each(|name| *weights.entry(name).or_default() += weight);
            }
            // Of those that take most of the work, the rarest rules out the fewest packets.
            let most = weights.values().copied().max().filter(|it| 4 * it >= total)?;
            let heavy = weights.into_iter().filter(|it| 4 * it.1 >= 3 * most);
            heavy.min_by_key(|it| it.1).map(|(name, weight)| (name, weight as f64 / total as f64))
        };
        let header = heaviest(&|solution, _| {
            let all = self.headers(symbolic, net, solution).into_iter();
            all.filter(|it| !usual.contains(it)).collect()
        });
        header.map(|(name, share)| Culprit::Header(name, share)).or_else(|| {
            let (name, share) = heaviest(&|_, when| {
                let unknowns = symbolic.unknowns_in(when).into_iter().map(|it| it.0);
                unknowns.filter(|it| it.kind == UnknownKind::State).map(|it| it.name).collect()
            })?;
            Some(Culprit::State(name, share))
        })
    }

    /// Those that a packet's first switch parses.
    fn headers(&self, symbolic: &SymbolicInputs, net: &Net, solution: &Solution) -> Vec<String> {
        let holds = |bit| solution.holds(&symbolic.logic, bit);
        let entrance = self.entrances.iter().find(|it| holds(it.0) && !it.2.is_empty());
        let Some(((model, _), memory)) = entrance.and_then(|it| Some((net.switches[it.1]?, &it.2)))
        else {
            return Vec::new();
        };
        let (code, (root, _)) = (model.code(), model.parsed(memory));
        let valid = code.headers(root).into_iter().filter(|(steps, _)| {
            holds(steps.iter().fold(&memory[HEADERS], |value, &at| &value.parts()[at]).is_valid())
        });
        valid.map(|(steps, _)| format!("hdr{}", code.spell(root, &steps))).collect()
    }
}
