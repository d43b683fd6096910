//! Reading the user's files, and remembering which they are.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::source::{Loader, MAX_FILE_BYTES};

#[derive(Default)]
pub struct Disk {
    inputs: RefCell<HashSet<PathBuf>>,
}

impl Disk {
    /// Opens a file of the user's, which no output may then replace.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let file = File::open(path)?;
        self.inputs.borrow_mut().insert(Disk::identity(path));
        Ok(file)
    }

    pub fn is_input(&self, path: &Path) -> bool {
        self.inputs.borrow().contains(&Disk::identity(path))
    }

    /// Reads a file that an earlier run may have written, without taking it for an input.
    pub fn read_output(path: &Path) -> Option<Vec<u8>> {
        path.is_file().then(|| fs::read(path).unwrap_or_default())
    }

    /// The same for every path to one file.
    pub fn identity(path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }

    /// The files in `folder` that end in `.extension` and are not hidden, sorted.
    pub fn list(folder: &Path, extension: &str) -> Vec<PathBuf> {
        entries(folder, |path| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
                && path.file_name().is_some_and(|it| !it.as_encoded_bytes().starts_with(b"."))
                && path.is_file()
        })
    }

    /// The folders in `folder`, sorted.
    pub fn folders(folder: &Path) -> Vec<PathBuf> {
        entries(folder, |path| path.is_dir())
    }
}

fn entries(folder: &Path, is_wanted: impl Fn(&PathBuf) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_wanted).collect();
    paths.sort();
    paths
}

impl Loader for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(bytes)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }
}
