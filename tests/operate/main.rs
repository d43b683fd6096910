//! `deploy`, `watch`, `counters` and the dissector, on captures and on real switches.

#[cfg(target_os = "linux")]
mod deploy;
#[cfg(target_os = "linux")]
mod lab;
mod offline;
mod order;
mod project;
#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod watch;

use std::process::Command;

use libtest_mimic::Trial;

use crate::support::needs;

/// Set in a test's second run, which has a network namespace to itself.
const ISOLATED: &str = "TPC_TEST_ISOLATED";

const TOOLS: [&str; 5] = ["p4c-bm2-ss", "simple_switch", "simple_switch_CLI", "unshare", "ip"];

fn isolated(name: &'static str, more_tools: &[&str], test: fn()) -> Trial {
    if std::env::var_os(ISOLATED).is_some() {
        return needs::trial(name, &[], test);
    }
    needs::trial(name, &[&TOOLS, more_tools].concat(), move || {
        let output = Command::new("unshare")
            .args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"])
            .arg(std::env::current_exe()?)
            .args(["--exact", name, "--nocapture"])
            .env(ISOLATED, "1")
            .output()?;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() && said.contains("1 passed") { Ok(()) } else { Err(said.into()) }
    })
}

fn main() {
    support::run_trials([
        offline::trials(),
        order::trials(),
        #[cfg(target_os = "linux")]
        deploy::trials(),
        #[cfg(target_os = "linux")]
        watch::trials(),
    ])
}
