//! Symbolic execution of typed P4 programs, and the proofs that rest on it.
//!
//! Every value is a word of `logic`'s bits, over the inputs that a `World` holds: one packet, and
//! whatever a switch knows that cannot be known here. `execute` runs a block on such values, `v1model`
//! and `tna` join blocks into a `switch`, and `walk` joins switches into a network.

pub mod assertions;
pub mod classes;
pub mod diff;
pub mod execute;
mod frame;
mod hash;
pub mod logic;
mod ordinary;
pub mod property;
pub mod snapshot;
pub mod switch;
mod tna;
mod v1model;
pub mod walk;
mod witness;
mod world;

pub use frame::{Frame, MAX_FRAME_BYTES};
pub use witness::{Finding, Wishes, Witness};
pub use world::{Epoch, Idle, Unknown, UnknownKind, World};
