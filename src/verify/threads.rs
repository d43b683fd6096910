//! Parts of a proof that share nothing, on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::failures::Failures;
use super::logic::Watch;
use super::snapshot::Snapshot;
use super::switch::SwitchModel;
use super::walk::Net;
use crate::network::topology::Topology;
use crate::p4::typed::Program;

const STACK_BYTES: usize = 256 << 20;

/// What each thread builds its own [`Net`] from.
pub struct SharedNet<'a> {
    pub topology: &'a Topology,
    pub programs: Vec<&'a Program>,
    /// Each switch's program, and what it holds.
    pub snapshots: &'a [Option<(usize, Snapshot)>],
    pub failures: &'a Failures,
}

impl<'a> SharedNet<'a> {
    pub fn models(&self) -> Option<Vec<SwitchModel<'a>>> {
        self.programs.iter().map(|it| SwitchModel::new(it).ok()).collect()
    }

    pub fn net<'m>(&'m self, models: &'m [SwitchModel]) -> Net<'m> {
        let switches = self.snapshots.iter().map(|it| it.as_ref().map(|it| (&models[it.0], &it.1)));
        Net::new(self.topology, switches.collect()).with_failures(self.failures.clone())
    }
}

/// The result of each of `count` parts. The first that has none stops the others.
pub fn on_threads<T: Send>(
    watch: &Watch,
    jobs: usize,
    count: usize,
    part: &(dyn Fn(&Watch, usize) -> Option<T> + Sync),
) -> Vec<Option<T>> {
    let (watch, next) = (&watch.part(), AtomicUsize::new(0));
    let worker = || {
        let parts = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(parts.take_while(|&at| at < count).map(|at| {
            let result = if watch.is_stopped() { None } else { part(watch, at) };
            // What was computed after a stop cannot be trusted.
            let result = result.filter(|_| !watch.is_stopped());
            if result.is_none() {
                watch.stop();
            }
            (at, result)
        }))
    };
    let mut results = std::thread::scope(|scope| {
        let spawn = |_| {
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok()
        };
        let (helpers, mut results) = (Vec::from_iter((1..jobs).filter_map(spawn)), worker());
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}
