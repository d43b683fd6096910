//! One module for each job. Each takes a project, and returns results and files as values.

pub mod build;
pub mod check;
pub mod cover;
pub mod deploy;
pub mod diff;
pub mod explain;
mod facts;
mod files;
pub mod plan;
pub mod proof;
pub mod prove;
pub mod run;
pub mod sla;
pub mod snapshot;
pub mod suggest;
pub mod symbolic;
pub mod topology;
pub mod upgrade;

pub use files::{OutputFiles, Overlay};

/// Recursion in the front ends is limited, but deep enough to need more than the usual stack.
pub const STACK_BYTES: usize = 256 << 20;
