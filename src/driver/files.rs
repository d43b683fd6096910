//! Files for the caller to write.

use std::io;
use std::path::{Path, PathBuf};

use crate::source::Loader;

type IsStale = dyn Fn(&str, &dyn Fn() -> Vec<u8>) -> bool;

pub struct OutputFiles {
    pub folder: PathBuf,
    /// Each a name and its bytes.
    pub files: Vec<(String, Vec<u8>)>,
    /// Given the name of another file in the folder, and a way to read it: whether an earlier run
    /// of the same job left it.
    pub is_stale: Box<IsStale>,
}

impl OutputFiles {
    pub fn new(
        folder: PathBuf,
        files: Vec<(String, Vec<u8>)>,
        is_stale: impl Fn(&str) -> bool + 'static,
    ) -> OutputFiles {
        OutputFiles { folder, files, is_stale: Box::new(move |name, _| is_stale(name)) }
    }
}

/// Files that were never written, over those that were.
pub struct Overlay<'a> {
    pub files: OutputFiles,
    pub beneath: &'a dyn Loader,
}

impl Overlay<'_> {
    fn own(&self, path: &Path) -> Option<&Vec<u8>> {
        let OutputFiles { folder, files, .. } = &self.files;
        files.iter().find(|(name, _)| folder.join(name) == path).map(|(_, bytes)| bytes)
    }
}

impl Loader for Overlay<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.own(path).map_or_else(|| self.beneath.read(path), |bytes| Ok(bytes.clone()))
    }

    fn is_file(&self, path: &Path) -> bool {
        self.own(path).is_some() || self.beneath.is_file(path)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.beneath.is_folder(path)
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        self.beneath.entries(folder)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.beneath.identity(path)
    }
}
