//! Symbolic execution of typed P4 programs, and the proofs that rest on it.
//!
//! Every value is a word of `logic`'s bits, over the `SymbolicInputs`: one packet, and
//! whatever a switch knows that cannot be known here. `execute` runs a block on such values, `v1model`
//! and `tna` join blocks into a `switch`, and `walk` joins switches into a network.

pub mod assertions;
pub mod classes;
pub mod diff;
pub mod execute;
pub mod failures;
mod frame;
mod fresh;
mod hash;
pub mod linked;
pub mod logic;
mod ordinary;
pub mod property;
pub mod rows;
pub mod sequence;
pub mod shards;
pub mod snapshot;
pub mod switch;
mod symbolic;
pub mod threads;
mod tna;
mod v1model;
pub mod variants;
pub mod walk;
mod witness;

pub use frame::{Frame, MAX_FRAME_BYTES};
pub use symbolic::{Epoch, Idle, SymbolicInputs, Unknown, UnknownKind};
pub use witness::{Finding, SoftConstraints, Witness};
