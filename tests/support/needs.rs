//! Tests that need an outside tool or the corpus of public programs.

use std::env;
use std::path::PathBuf;

use libtest_mimic::{Completion, Failed, Trial};

/// Stands for the corpus in a list of needs; any other need is a program on `PATH`.
pub const CORPUS: &str = "TPC_CORPUS";

/// The folder that holds public repositories as `OWNER/NAME`.
pub fn corpus() -> Option<PathBuf> {
    env::var_os(CORPUS).map(PathBuf::from).filter(|folder| folder.is_dir())
}

fn is_present(need: &str) -> bool {
    if need == CORPUS {
        return corpus().is_some();
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(need).is_file())
}

/// What a test function may return.
pub trait Outcome {
    fn into_result(self) -> Result<(), Failed>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), Failed> {
        Ok(())
    }
}

impl Outcome for Result<(), Failed> {
    fn into_result(self) -> Result<(), Failed> {
        self
    }
}

pub fn missing<'a>(needs: &[&'a str]) -> Vec<&'a str> {
    needs.iter().copied().filter(|need| !is_present(need)).collect()
}

/// A test that is skipped, by name, when a need is absent, or fails then if `TPC_REQUIRE_TOOLS=1`.
pub fn trial<O: Outcome>(
    name: impl Into<String>,
    needs: &[&str],
    run: impl FnOnce() -> O + Send + 'static,
) -> Trial {
    ignorable_trial(name, needs, || run().into_result().map(|()| Completion::Completed))
}

/// As [`trial`], for a test that may find that it does not apply.
pub fn ignorable_trial(
    name: impl Into<String>,
    needs: &[&str],
    run: impl FnOnce() -> Result<Completion, Failed> + Send + 'static,
) -> Trial {
    let missing = missing(needs);
    if missing.is_empty() {
        return Trial::ignorable_test(name, run);
    }
    let reason = format!("needs {}", missing.join(", "));
    let required = env::var("TPC_REQUIRE_TOOLS").is_ok_and(|value| value == "1");
    Trial::test(name, {
        let reason = reason.clone();
        move || Err(reason.into())
    })
    .with_kind(reason)
    .with_ignored_flag(!required)
}
