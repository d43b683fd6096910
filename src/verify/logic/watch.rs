//! What another thread can see of a long run, and how it ends one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

#[derive(Clone, Default)]
pub struct Watch(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_hurried: AtomicBool,
    is_stopped: AtomicBool,
    paths: AtomicU64,
    max_work: Option<u64>,
    work: AtomicU64,
    /// It stops when this one does.
    outer: Option<Watch>,
}

impl Watch {
    /// Stops by itself after this much work, so at the same point on every machine. A unit is about
    /// the making of one node of a decision diagram.
    pub fn with_budget(work: u64) -> Watch {
        Watch(Arc::new(Shared { max_work: Some(work), ..Shared::default() }))
    }

    /// For a part of this run that may be stopped by itself.
    pub fn part(&self) -> Watch {
        Watch(Arc::new(Shared { outer: Some(self.clone()), ..Shared::default() }))
    }

    /// For a part of this run that has a budget of its own.
    pub fn within(&self, work: u64) -> Watch {
        let outer = Some(self.clone());
        Watch(Arc::new(Shared { max_work: Some(work), outer, ..Shared::default() }))
    }

    pub(super) fn spend(&self, work: u64) {
        if let Some(most) = self.0.max_work
            && self.0.work.fetch_add(work, Relaxed) > most
        {
            self.stop();
        }
    }

    /// Says that what time is left should go on what has been found so far.
    pub fn hurry(&self) {
        self.0.is_hurried.store(true, Relaxed);
    }

    pub fn is_hurried(&self) -> bool {
        self.0.is_hurried.load(Relaxed)
    }

    pub fn stop(&self) {
        self.0.is_stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped.load(Relaxed) || matches!(&self.0.outer, Some(it) if it.is_stopped())
    }

    /// How many paths through a switch have been followed.
    pub fn paths(&self) -> u64 {
        self.0.paths.load(Relaxed)
    }

    pub fn count_path(&self) {
        self.0.paths.fetch_add(1, Relaxed);
        self.0.outer.iter().for_each(Watch::count_path);
    }
}
