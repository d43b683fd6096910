//! The v1model architecture, as BMv2's `simple_switch` runs it.

mod hash;
mod pipeline;
mod standard;

pub use hash::HashAlgorithm;
pub use pipeline::Pipeline;
pub use standard::{DROP_PORT, Instance};
