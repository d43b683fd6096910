//! Files, processes and the terminal.

pub mod bmv2;
pub mod builds;
pub mod capture;
mod clock;
pub mod collector;
pub mod control;
mod disk;
mod folder_lock;
pub mod follow;
pub mod network;
mod output;
pub mod page_file;
mod rewrite;
mod staging;
mod terminal;
pub mod tofino;
pub mod upgrade;
pub mod xdp;

pub use clock::Clock;
pub use disk::Disk;
pub use folder_lock::FolderLock;
pub use output::OutputFolder;
pub use rewrite::rewrite;
pub use staging::{Staging, defer_signals, was_interrupted, write_files};
pub use terminal::{Terminal, tell};

use std::fmt::Display;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::source::Diagnostic;

/// A folder that goes with its value. Ctrl-C then ends the tools that are running, but not `tpc`.
pub fn scratch_folder() -> Result<tempfile::TempDir, Diagnostic> {
    staging::defer_signals();
    tempfile::tempdir().map_err(|cause| failure("write to", &std::env::temp_dir(), cause))
}

/// The first file of this name in a folder of `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// No reader, and no later run, finds a part of the file.
fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let draft = path.with_extension("draft");
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&draft, bytes))
        .and_then(|()| fs::rename(&draft, path))
        .map_err(|cause| failure("write", path, cause))
}

/// Names what is kept of a compile.
fn fingerprint(contents: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    hasher.finish()
}

/// `cannot read `x`: cause`, for `verb` "read".
fn failure(verb: &str, path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot {verb} `{}`: {cause}", path.display()))
}
