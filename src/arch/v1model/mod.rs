//! The v1model architecture, as BMv2's `simple_switch` runs it.

mod pipeline;

pub use pipeline::Pipeline;
