//! Hosts' PNA checkers: in the simulator, through p4c-dpdk, and on DPDK's software pipeline.

#[path = "../xdp/built.rs"]
mod built;
mod examples;
mod frames;
mod linking;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use tpc::cli::settings::{Flags, Target};

use crate::built::Built;

fn on_every_host(folder: &Path, flags: Flags) -> Built {
    Built::new(folder, Flags { target: Some(Target::Pna), ..flags })
}

fn main() {
    support::run_trials([examples::trials(), frames::trials(), linking::trials()])
}
