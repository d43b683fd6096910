//! The whole suite, as one program. See docs/testing.md.

mod assertions;
mod bmv2;
mod cli;
mod cover;
mod driver;
mod editing;
mod equivalence;
mod examples;
mod explain;
mod fuzzing;
mod int;
mod language;
mod linked;
mod linking;
mod mininet;
mod network;
mod operate;
mod p4;
mod page;
mod pna;
mod simulator;
mod sla;
mod snapshot;
mod suggest;
mod support;
mod upgrade;
mod verify;
mod xdp;

use libtest_mimic::{Arguments, Trial};

type Area = (&'static str, fn() -> Vec<Trial>);

/// Those with short tests come last, so that the threads finish together.
const AREAS: &[Area] = &[
    ("equivalence", equivalence::trials),
    ("upgrade", upgrade::trials),
    ("bmv2", bmv2::trials),
    ("mininet", mininet::trials),
    ("operate", operate::trials),
    ("snapshot", snapshot::trials),
    ("explain", explain::trials),
    ("suggest", suggest::trials),
    ("xdp", xdp::trials),
    ("verify", verify::trials),
    ("linked", linked::trials),
    ("pna", pna::trials),
    ("int", int::trials),
    ("fuzzing", fuzzing::trials),
    ("assertions", assertions::trials),
    ("cover", cover::trials),
    ("page", page::trials),
    ("sla", sla::trials),
    ("p4", p4::trials),
    ("cli", cli::trials),
    ("editing", editing::trials),
    ("simulator", simulator::trials),
    ("linking", linking::trials),
    ("driver", driver::trials),
    ("examples", examples::trials),
    ("language", language::trials),
    ("network", network::trials),
];

/// The longest tests of all, which start before any area.
const LONGEST: &str = "linking::fitting::";

fn main() {
    let arguments = Arguments::from_args();
    // Listing an area looks for its tools, which a run of one test elsewhere need not wait for.
    let only = arguments.filter.as_deref().filter(|_| arguments.exact);
    let mut trials = Vec::new();
    for &(area, list) in AREAS {
        let prefix = format!("{area}::");
        if only.is_some_and(|name| !name.starts_with(&prefix)) {
            continue;
        }
        for trial in list() {
            assert!(trial.name().starts_with(&prefix), "`{}` lacks `{prefix}`", trial.name());
            trials.push(trial);
        }
    }
    trials.sort_by_key(|trial| !trial.name().starts_with(LONGEST));
    libtest_mimic::run(&arguments, trials).exit()
}
