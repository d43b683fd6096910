//! Replacing one file in one step.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::failure;
use crate::source::Diagnostic;

/// A symbolic link stays a link, and a file keeps its permissions.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace(path, bytes).map_err(|cause| failure("write", path, cause))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(real) = fs::canonicalize(path) else {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        return fs::write(path, bytes);
    };
    let permissions = fs::metadata(&real)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let folder = real.parent().unwrap_or(&real);
    let mut file = tempfile::Builder::new().prefix(".tpc-").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.persist(&real)?;
    Ok(())
}
