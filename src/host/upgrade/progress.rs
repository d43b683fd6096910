//! What an upgrade leaves in the output folder, for other runs and for itself if it is killed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use prost::Message;
use serde::{Deserialize, Serialize};

use crate::host::control::swap::Script;
use crate::host::{Disk, failure, write_whole};
use crate::source::Diagnostic;

/// Inside the output folder.
pub const UPGRADE_FOLDER: &str = "upgrade";

const BEGUN: &str = "begun";
const FILLED: &str = "filled";

/// `watch` and `deploy --follow` stand back while an upgrade is unfinished.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Counts the upgrades from this folder.
    pub round: u64,
    pub is_unfinished: bool,
    /// The last upgrade's builds. The first is kept only for an upgrade in stages.
    pub from: Option<u32>,
    pub to: Option<u32>,
    /// What p4c made of each switch's final program.
    pub programs: BTreeMap<String, PathBuf>,
}

impl Progress {
    pub fn path(output: &Path) -> PathBuf {
        output.join(UPGRADE_FOLDER).join("progress.json")
    }

    pub fn read(output: &Path) -> Progress {
        let bytes = Disk::read_output(&Progress::path(output));
        bytes.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
    }

    pub fn write(&self, output: &Path) -> Result<(), Diagnostic> {
        let path = Progress::path(output);
        write_whole(
            &path,
            &serde_json::to_vec(self).map_err(|cause| failure("write", &path, cause))?,
        )
    }
}

/// For a network that is started afresh.
pub fn forget_upgrades(output: &Path) -> Result<(), Diagnostic> {
    let folder = output.join(UPGRADE_FOLDER);
    let files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|it| it.path());
    let is_journal =
        |path: &PathBuf| path.extension().is_some_and(|it| it == BEGUN || it == FILLED);
    let mut own = files.filter(|it| is_journal(it) || *it == Progress::path(output));
    own.try_for_each(|path| fs::remove_file(&path).map_err(|cause| failure("remove", &path, cause)))
}

/// One switch's swap. It exists from before the new program is loaded until that runs.
pub struct Journal {
    begun: PathBuf,
    /// Its name once all of the script has been written.
    filled: PathBuf,
}

impl Journal {
    pub fn of(output: &Path, switch: &str) -> Journal {
        let [begun, filled] =
            [BEGUN, FILLED].map(|it| output.join(UPGRADE_FOLDER).join(format!("{switch}.{it}")));
        Journal { begun, filled }
    }

    pub fn begin(&self, script: &Script) -> Result<(), Diagnostic> {
        write_whole(&self.begun, &script.encode_to_vec())
    }

    pub fn mark_filled(&self) -> Result<(), Diagnostic> {
        fs::rename(&self.begun, &self.filled).map_err(|cause| failure("write", &self.filled, cause))
    }

    pub fn end(&self) -> Result<(), Diagnostic> {
        let mut present = [&self.begun, &self.filled].into_iter().filter(|it| it.exists());
        present.try_for_each(|path| {
            fs::remove_file(path).map_err(|cause| failure("remove", path, cause))
        })
    }

    /// The script of a swap that was cut short, and whether all of it had been written.
    pub fn unfinished(&self) -> Result<Option<(Script, bool)>, Diagnostic> {
        let found = [&self.filled, &self.begun]
            .into_iter()
            .find_map(|it| Some((it, Disk::read_output(it)?)));
        let Some((path, bytes)) = found else { return Ok(None) };
        let script = Script::decode(&bytes[..]).map_err(|cause| failure("read", path, cause))?;
        Ok(Some((script, *path == self.filled)))
    }
}
