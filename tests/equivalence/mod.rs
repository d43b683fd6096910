//! On random properties, values and walks, the evaluator, the linked `hop` program and the linked
//! `edge` program deliver the same packets, whether leaves or hosts do the last hop's checking, and with
//! standard INT too. Each case then meets one of the [`seams`].
//!
//! `TPC_CASES` sets the number of cases, `TPC_KERNEL_CASES` and `TPC_DPDK_CASES` that of those in the
//! kernel and on DPDK, and `TPC_SEED` the first one's seed. A failing case is shrunk and printed;
//! with `TPC_KEEP=DIR` it is also written there as a project.

mod hosts;
mod int;
mod judge;
pub mod linked;
pub mod programs;
mod seams;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{env, fs};

use crate::support::generate::{Case, setting};
use crate::support::{kernel, needs, nic};
use hosts::Hosts;
use judge::{Failure, Tally};
use libtest_mimic::Trial;

/// Of each kind; the rest are only listed.
const FAILURES_SHOWN: usize = 2;

pub fn trials() -> Vec<Trial> {
    [on_each_checker("", Case::new), on_each_checker("with_int::", int::case), tofino_trials()]
        .into_iter()
        .flatten()
        .collect()
}

/// A case that the chip cannot run must be refused, and is then passed over.
fn tofino_trials() -> Vec<Trial> {
    let cases = setting("TPC_TOFINO_CASES", 16);
    let draw = |seed| Case { on_tofino: true, ..Case::new(seed) };
    vec![
        needs::trial("equivalence::on_tofino::on_leaves", &[], move || run_all(None, draw, cases)),
        needs::trial("equivalence::on_tofino::on_modelled_hosts", &[], move || {
            run_all(Some(hosts::MODELLED), draw, cases / 2)
        }),
    ]
}

fn on_each_checker(prefix: &str, draw: fn(u64) -> Case) -> Vec<Trial> {
    let trial = |name, needs, hosts, cases| {
        needs::trial(format!("equivalence::{prefix}{name}"), needs, move || {
            run_all(hosts, draw, cases)
        })
    };
    let cases = setting("TPC_CASES", 64);
    vec![
        trial("on_leaves", &[], None, cases),
        trial("on_modelled_hosts", &[], Some(hosts::MODELLED), cases),
        trial("on_simulated_nics", &[], Some(hosts::SIMULATED_NICS), cases),
        trial("on_dpdk", nic::DPDK_NEEDS, Some(hosts::ON_DPDK), setting("TPC_DPDK_CASES", 3)),
        trial(
            "in_the_kernel",
            kernel::NEEDS,
            Some(hosts::IN_THE_KERNEL),
            setting("TPC_KERNEL_CASES", 20),
        ),
    ]
}

fn run_all(hosts: Option<Hosts>, draw: fn(u64) -> Case, cases: u64) {
    let first = setting("TPC_SEED", 0);
    let mut tally = Tally::default();
    let mut failed: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for seed in first..first + cases {
        let case = draw(seed);
        if let Err(failure) = run(&case, seed, hosts, &mut tally) {
            let alike = failed.entry(failure.kind.clone()).or_default();
            alike.push(seed);
            println!("seed {seed}: {}", failure.kind);
            if alike.len() <= FAILURES_SHOWN {
                show(seed, case, hosts, failure);
            }
        }
    }
    println!("{cases} cases: {tally:?}");
    assert!(failed.is_empty(), "seeds that failed: {failed:?}");
    assert!(tally.delivered + tally.rejected > 0, "no case could be built");
    if cases >= 50 {
        let total = tally.delivered + tally.rejected;
        assert!(tally.delivered.min(tally.rejected) > total / 4, "verdicts are lopsided");
        let sample = draw(first);
        let most = most_refused(&sample, hosts);
        assert!(
            100 * tally.builds_refused <= most * tally.builds,
            "over {most}% of builds are refused"
        );
        for seam in seams::Seam::all(&sample, hosts) {
            assert!(tally.at_seams.get(&format!("{seam:?}")) > Some(&0), "no packet met {seam:?}");
        }
    }
}

/// The share of builds, in percent, that a target may refuse.
fn most_refused(case: &Case, hosts: Option<Hosts>) -> usize {
    match (case.on_tofino, case.uses_int, hosts) {
        (true, ..) => 40,
        (_, true, Some(_)) => 45,
        (_, true, None) => 25,
        _ => 10,
    }
}

fn run(case: &Case, seed: u64, hosts: Option<Hosts>, tally: &mut Tally) -> Result<(), Failure> {
    let checks =
        || judge::case(case, hosts, tally).and_then(|()| seams::case(case, seed, hosts, tally));
    catch_unwind(AssertUnwindSafe(checks)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        // What follows names the frame, which differs from one shrinking step to the next.
        let kind = message.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or("");
        Err(Failure::new(format!("a panic: {kind}"), message))
    })
}

/// Removes properties and lines for as long as the case fails in the same way.
fn shrink(case: &mut Case, seed: u64, hosts: Option<Hosts>, mut failure: Failure) -> Failure {
    let mut attempt = |case: &mut Case, change: &dyn Fn(&mut Case)| {
        let before = case.properties.clone();
        change(case);
        match run(case, seed, hosts, &mut Tally::default()) {
            Err(again) if again.kind == failure.kind => failure = again,
            _ => case.properties = before,
        }
    };
    for index in (0..case.properties.len()).rev() {
        if case.properties.len() > 1 {
            attempt(case, &|case| drop(case.properties.remove(index)));
        }
    }
    for index in 0..case.properties.len() {
        for line in (0..case.properties[index].source.lines().count()).rev() {
            attempt(case, &|case| {
                let mut lines: Vec<&str> = case.properties[index].source.lines().collect();
                lines.remove(line);
                case.properties[index].source = lines.join("\n");
            });
        }
    }
    failure
}

fn show(seed: u64, mut case: Case, hosts: Option<Hosts>, failure: Failure) {
    let failure = shrink(&mut case, seed, hosts, failure);
    let files = case.files();
    for (name, text) in files.iter().filter(|(name, _)| name != "scenarios.toml") {
        println!("--- {name}\n{text}");
    }
    println!("--- {}\n{}\n", failure.kind, failure.detail);
    if let Some(folder) = env::var_os("TPC_KEEP") {
        let folder = Path::new(&folder).join(seed.to_string());
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in files.into_iter().chain(linked::programs(&case)) {
            fs::write(folder.join(name), text).unwrap();
        }
    }
}
