//! What the control plane loads into a switch.

mod command;

pub use command::*;
