//! Placement and linking: the design's promises, on simulated networks and with the real tools.

mod corpus;
#[path = "../support/corpus_list.rs"]
mod corpus_list;
mod hydra;
#[path = "../support/needs.rs"]
mod needs;
mod placement;
#[allow(dead_code)]
#[path = "../support/programs.rs"]
mod programs;
mod promises;
mod rig;
#[allow(dead_code)]
#[path = "../support/simple_switch.rs"]
mod simple_switch;
#[path = "../support/traffic.rs"]
mod traffic;
mod transparency;

use libtest_mimic::Arguments;

/// A trial for each of the named functions, which panic on failure.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(
            concat!(module_path!(), "::", stringify!($test)).trim_start_matches("linking::"),
            || {
                $test();
                Ok(())
            },
        )),*]
    };
}
use trials;

fn main() {
    let trials = [
        placement::trials(),
        promises::trials(),
        transparency::trials(),
        corpus::trials(),
        hydra::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
