//! `tpc deploy --upgrade`, on running switches and hosts.

mod drain;
mod hosts;
mod programs;
mod progress;
mod run;
mod staged;
mod switch;

use std::time::Duration;

pub use self::progress::{Progress, forget_upgrades};
pub use self::run::Upgrader;
pub use self::staged::write_stages;

pub struct Options {
    pub dry_run: bool,
    /// What the switches are to be taken to run.
    pub from: Option<Origin>,
    /// How long no earlier packet must have been seen, for them all to count as gone.
    pub quiet: Duration,
    /// Whether registers and value sets may start afresh where they cannot be read.
    pub may_reset: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Unlinked,
    Build(u32),
}

impl Origin {
    pub fn parse(text: &str) -> Result<Origin, &'static str> {
        match u32::from_str_radix(text, 16) {
            Ok(build) => Ok(Origin::Build(build)),
            Err(_) if text.eq_ignore_ascii_case("unlinked") => Ok(Origin::Unlinked),
            Err(_) => Err(
                "expected a build's id, as in the names of the files in `builds`, or `unlinked`",
            ),
        }
    }
}
