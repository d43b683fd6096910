//! The record of every build that an output folder has held.

use std::path::{Path, PathBuf};

use super::{Disk, failure, write_whole};
use crate::backend::{STORED_BUILD_VERSION, StoredBuild};
use crate::source::{Diagnostic, decode_text};

fn path_of(output: &Path, build: u32) -> PathBuf {
    output.join("builds").join(format!("{build:08x}.json"))
}

pub fn store(output: &Path, build: &StoredBuild) -> Result<(), Diagnostic> {
    let path = path_of(output, build.manifest.report.build);
    write_whole(&path, &serde_json::to_vec(build).map_err(|cause| failure("write", &path, cause))?)
}

/// Nothing if the folder has never held it.
pub fn load(output: &Path, build: u32) -> Result<Option<StoredBuild>, Diagnostic> {
    let path = path_of(output, build);
    let Some(bytes) = Disk::read_output(&path) else { return Ok(None) };
    let stored: StoredBuild = serde_json::from_str(&decode_text(&bytes))
        .map_err(|cause| failure("read", &path, cause))?;
    match stored.version {
        STORED_BUILD_VERSION => Ok(Some(stored)),
        other => Err(failure("read", &path, format!("it has version {other}"))),
    }
}
