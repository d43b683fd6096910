//! Proving a network's properties and invariants, or one program's assertions.

pub mod advice;
mod attempts;
mod claims;
pub mod invariants;
pub mod linked;
mod network;
pub mod program;
pub mod report;
mod scenario;
mod unknowns;
mod unread;
mod witness;

pub use network::{Proved, network};
