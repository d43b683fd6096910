//! The simulator against real BMv2, live and from recordings. See docs/testing.md.

mod cases;
mod generated;
mod harness;
mod transcript;
pub mod tutorials;
mod walks;

use std::process::Command;
use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use tpc::host::bmv2::TOOLS;
use tpc::host::xdp::CLANG;

use crate::support::needs;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for case in cases::all().into_iter().map(Arc::new) {
        let recorded = Arc::clone(&case);
        if !needs::is_recording() {
            trials.push(Trial::test(format!("bmv2::recorded::{}", case.name), move || {
                recorded.check_recording()
            }));
        }
        let xdp: &[&str] = if case.name.contains("xdp") { &[CLANG, needs::BPF] } else { &[] };
        trials.push(needs::trial(
            format!("bmv2::live::{}", case.name),
            &[TOOLS, xdp].concat(),
            move || case.check_and_record(),
        ));
    }
    for case in tutorials::all() {
        let needs = [TOOLS, &[needs::CORPUS]].concat();
        trials.push(needs::trial(format!("bmv2::live::{}", case.name), &needs, move || {
            case.check_live().map(drop)
        }));
    }
    trials.push(needs::trial("bmv2::live::the_test_command", TOOLS, the_test_command));
    trials.extend(generated::trials());
    trials
}

fn the_test_command() -> Result<(), Failed> {
    let mut tpc = Command::new(env!("CARGO_BIN_EXE_tpc"));
    let output = tpc.args(["test", "--engine", "bmv2"]).arg(cases::input("bridged")).output()?;
    assert!(output.stdout.ends_with(b"3 passed, 0 failed, 0 skipped\n"), "{output:?}");
    Ok(())
}
