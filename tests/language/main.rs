//! The TPC front end and the evaluator.

mod corpus;
mod diagnostics;
mod inference;
mod limits;
mod manual;
mod meaning;
#[path = "../support/needs.rs"]
mod needs;

use libtest_mimic::{Arguments, Trial};
use tpc::lang::{self, FieldTypes, NoProgram};
use tpc::monitor::Monitor;
use tpc::source::Context;

/// The monitor, if there is no error, and every diagnostic as text.
fn check_with(source: &str, fields: &dyn FieldTypes) -> (Option<Monitor>, String) {
    let mut cx = Context::default();
    let file = cx.sources.add("property.tpc", source);
    let monitor = lang::compile(&mut cx, file, "property", fields).ok();
    assert_eq!(monitor.is_none(), cx.error_count() > 0, "{source}");
    (monitor, cx.render())
}

fn check(source: &str) -> (Option<Monitor>, String) {
    check_with(source, &NoProgram)
}

fn compile(source: &str) -> Monitor {
    let (monitor, diagnostics) = check(source);
    monitor.unwrap_or_else(|| panic!("{diagnostics}"))
}

/// A trial for each of a module's functions.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$($crate::trial(concat!(module_path!(), "::", stringify!($test)), $test)),*]
        }
    };
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name.trim_start_matches("language::"), || {
        test();
        Ok(())
    })
}

fn main() {
    let trials = [
        corpus::trials(),
        diagnostics::trials(),
        inference::trials(),
        limits::trials(),
        manual::trials(),
        meaning::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
