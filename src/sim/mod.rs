//! Runs P4 programs on a topology, as BMv2 would.

mod event;

pub use event::*;
