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
}

impl Watch {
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
        self.0.is_stopped.load(Relaxed)
    }

    /// How many paths through a switch have been followed.
    pub fn paths(&self) -> u64 {
        self.0.paths.load(Relaxed)
    }

    pub fn count_path(&self) {
        self.0.paths.fetch_add(1, Relaxed);
    }
}
