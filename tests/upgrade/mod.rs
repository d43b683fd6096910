//! `tpc deploy --upgrade`: in the simulator, on real switches, and as files for a Tofino.

#[cfg(target_os = "linux")]
mod fabric;
#[cfg(target_os = "linux")]
mod life;
mod pairs;
mod simulated;
mod stages;
#[cfg(target_os = "linux")]
mod state;
#[cfg(target_os = "linux")]
mod stream;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    [
        #[cfg(target_os = "linux")]
        life::trials(),
        #[cfg(target_os = "linux")]
        state::trials(),
        pairs::trials(),
        stages::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

#[cfg(target_os = "linux")]
fn isolated(name: &'static str, more_tools: &[&str], test: fn()) -> Trial {
    let tools = [&crate::support::simple_switch::TOOLS, more_tools].concat();
    crate::support::wire::isolated(name, &["--map-root-user"], &tools, test)
}
