//! Comparing the packets that hosts send with INT of their own.
//!
//! Each length of a stack, behind each layout of headers, is a path of its own through the linked
//! parser. They are nearly all of a proof's work, and share none. So each layout gets a proof to
//! itself, which bounds the memory, and uses every core.

use super::{Build, Checker};
use crate::verify::SymbolicInputs;
use crate::verify::logic::{Solver, Watch};
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::threads::{SharedNet, on_threads};
use crate::verify::walk::Sender;

pub struct Forgeries<'a> {
    pub unlinked: SharedNet<'a>,
    pub linked: SharedNet<'a>,
    pub checker: &'a Checker,
    pub assumptions: &'a [Property<'a>],
    pub properties: &'a [Property<'a>],
    pub is_idle: bool,
}

impl Forgeries<'_> {
    /// For each of `count` layouts, whether none of its packets breaks a promise. Once one is in doubt,
    /// the rest are left untried.
    pub fn clear(&self, watch: &Watch, jobs: usize, count: usize) -> Vec<bool> {
        let cleared = on_threads(watch, jobs, count, &|watch, at| self.clear_layout(watch, at));
        cleared.into_iter().map(|it| it.is_some()).collect()
    }

    fn clear_layout(&self, watch: &Watch, at: usize) -> Option<()> {
        let models = [self.unlinked.models()?, self.linked.models()?];
        let (net, linked) = (&self.unlinked.net(&models[0]), &self.linked.net(&models[1]));
        let mut symbolic = SymbolicInputs::new(Solver::Diagrams, watch);
        (symbolic.is_idle, symbolic.defers_checksums) = (self.is_idle, true);
        let (symbolic, max_hops) = (&symbolic, self.checker.max_hops as u32);
        net.prepare(symbolic);
        let sender = Sender::any_host_or_cpu(symbolic, net);
        let packets = self.checker.marker.forged_stacks(symbolic)[at];
        let sent = sender.share(symbolic, &net.sources(), packets);
        let sent = SymbolicChecker::new(symbolic, net, self.assumptions, max_hops).admitted(&sent);
        let build = Build { net: linked, hosts: None, checker: self.checker };
        let judge = SymbolicChecker::new(symbolic, net, self.properties, max_hops);
        build.compare(symbolic, net, judge, &sent, Some(0)).is_clear(symbolic).then_some(())
    }
}
