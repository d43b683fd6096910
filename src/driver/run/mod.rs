//! Sending packets through a deployment, and saying what became of them.

mod decision;
mod entries;
mod follower;
pub mod journey;
mod lookups;
mod observe;
mod page;
mod scenario;
mod source_lines;
mod stages;
mod stf;

pub use decision::{Decision, Lookup, TableLookup};
pub use entries::{EntryIndex, SwitchEntries};
pub use observe::{
    Emission, Observer, Packet, run_in_stages, run_on_simulator, simulate_packet, warn_of_fault,
    watch_from,
};
pub use page::PageRecorder;
pub use scenario::{Engine, scenario};
pub use source_lines::SourceLines;
pub use stages::{Operation, Stage, stages};
pub use stf::packet_test;
