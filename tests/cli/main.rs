//! The `tpc` binary, run as a user runs it.

mod compile;
mod general;
#[cfg(target_os = "linux")]
mod limits;
mod schemas;
mod sim;
mod starting;
#[path = "../support/mod.rs"]
mod support;
mod test;

use crate::support::project::{Project, assert_has, contents, repository, run};

impl Project {
    /// The slicing example.
    fn new() -> Project {
        Project::example("slicing")
    }
}
