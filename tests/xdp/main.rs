//! Hosts' XDP checkers, in this machine's kernel.

mod built;
#[cfg(target_os = "linux")]
mod deploy;
mod examples;
mod frames;
#[path = "../support/mod.rs"]
mod support;
mod ten;

fn main() {
    support::run_trials([
        examples::trials(),
        frames::trials(),
        ten::trials(),
        #[cfg(target_os = "linux")]
        deploy::trials(),
    ])
}
