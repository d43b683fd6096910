//! What an architecture declares, and what its pipeline and externs mean.

mod declarations;
pub mod v1model;

use std::path::Path;

use crate::p4::{self, Parsed};
use crate::source::{Context, Loader, Reported};

/// Reads and checks the P4 program at `path`, with the architectures' include files built in.
pub fn load(
    cx: &mut Context,
    loader: &dyn Loader,
    path: &Path,
    options: &p4::Options,
) -> Result<Parsed, Reported> {
    p4::parse(cx, loader, path, options, &declarations::BUILTINS)
}
