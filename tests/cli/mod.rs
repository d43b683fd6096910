//! The `tpc` binary, run as a user runs it.

mod captures;
mod ci;
mod compile;
mod general;
mod generated;
mod layers;
#[cfg(target_os = "linux")]
mod limits;
mod packets;
mod saving;
mod schemas;
mod sim;
mod starting;
#[cfg(unix)]
mod stopping;
mod test;
mod text;
mod tutorial;
mod unused;

use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    [
        captures::trials(),
        ci::trials(),
        compile::trials(),
        general::trials(),
        generated::trials(),
        layers::trials(),
        #[cfg(target_os = "linux")]
        limits::trials(),
        packets::trials(),
        saving::trials(),
        schemas::trials(),
        sim::trials(),
        starting::trials(),
        #[cfg(unix)]
        stopping::trials(),
        test::trials(),
        text::trials(),
        tutorial::trials(),
        unused::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
