//! `deploy`, `watch`, `counters` and the dissector, on captures and on real switches.

#[cfg(target_os = "linux")]
mod deploy;
#[cfg(target_os = "linux")]
mod lab;
#[path = "../support/needs.rs"]
#[allow(dead_code)]
mod needs;
mod offline;
mod order;
mod project;
#[cfg(target_os = "linux")]
mod watch;

use std::process::Command;

use libtest_mimic::{Arguments, Trial};

/// Set in a test's second run, which has a network namespace to itself.
const ISOLATED: &str = "TPC_TEST_ISOLATED";

const TOOLS: [&str; 5] = ["p4c-bm2-ss", "simple_switch", "simple_switch_CLI", "unshare", "ip"];

fn plain(name: &str, needs: &[&str], test: fn()) -> Trial {
    needs::trial(name, needs, move || {
        test();
        Ok(())
    })
}

fn isolated(name: &'static str, more_tools: &[&str], test: fn()) -> Trial {
    if std::env::var_os(ISOLATED).is_some() {
        return plain(name, &[], test);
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
    let trials = [
        offline::trials(),
        order::trials(),
        #[cfg(target_os = "linux")]
        deploy::trials(),
        #[cfg(target_os = "linux")]
        watch::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
