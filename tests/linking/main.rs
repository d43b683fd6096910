//! Placement and linking: the design's promises, on simulated networks and with the real tools.

mod corpus;
#[path = "../support/corpus_list.rs"]
mod corpus_list;
#[path = "../support/needs.rs"]
mod needs;
#[allow(dead_code)]
#[path = "../support/programs.rs"]
mod programs;
mod rig;
#[allow(dead_code)]
#[path = "../support/simple_switch.rs"]
mod simple_switch;
#[path = "../support/traffic.rs"]
mod traffic;
mod transparency;

use libtest_mimic::Arguments;

fn main() {
    let trials = [transparency::trials(), corpus::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
