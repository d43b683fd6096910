//! The folder that builds are written to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::builds;
use super::disk::Disk;
use super::folder_lock::FolderLock;
use super::staging::Staging;
use crate::driver::build::{BuildOptions, Builder, Deployment, MANIFEST, Record};
use crate::driver::deploy::{BuildStore, Notify};
use crate::project::{Project, Settings};
use crate::source::{Context, Diagnostic, Loader, Reported, decode_text};

pub struct OutputFolder<'a> {
    pub path: PathBuf,
    pub record: Record,
    /// It knows the inputs, which no output may replace.
    disk: &'a Disk,
    manifest_text: String,
    lock: Option<FolderLock>,
}

impl<'a> OutputFolder<'a> {
    pub fn open(disk: &'a Disk, settings: &Settings) -> Self {
        let (path, record) = (settings.output_folder(), Record::default());
        let mut folder =
            OutputFolder { path, record, disk, manifest_text: String::new(), lock: None };
        folder.refresh();
        folder
    }

    fn read(&self, name: &str) -> Option<String> {
        Disk::read_output(&self.path.join(name)).map(|bytes| decode_text(&bytes))
    }

    /// Keeps other runs out for as long as this lives, and then does as [`Self::refresh`].
    pub fn lock(&mut self, cx: &mut Context, notify: Notify) -> Result<bool, Reported> {
        let lock = FolderLock::acquire(&self.path, || {
            let title =
                format!("waiting for another tpc, which writes to `{}`", self.path.display());
            cx.warn(Diagnostic::warning(title));
            notify(cx);
        });
        self.lock = Some(cx.check(lock)?);
        Ok(self.refresh())
    }

    /// Links the project, and locks the folder. A project with errors leaves no trace.
    pub fn link_and_lock(
        &mut self,
        cx: &mut Context,
        notify: Notify,
        builder: &mut Builder,
        print_after: &[String],
    ) -> Result<Deployment, Reported> {
        let mut link = |record: &Record, cx: &mut Context| {
            builder.link(cx, BuildOptions { print_after, ..record.variation() })
        };
        let deployment = link(&self.record, cx)?;
        cx.heed_warnings()?;
        if self.lock(cx, notify)? { link(&self.record, cx) } else { Ok(deployment) }
    }

    /// Writes `files` over the earlier output, and over nothing else.
    fn replace(&self, files: &BTreeMap<String, String>) -> Result<(), Diagnostic> {
        let mut staging = Staging::new(&self.path)?;
        for (name, text) in files {
            staging.create(name, text.as_bytes(), self.disk)?;
            let path = self.path.join(name);
            let differs = || Disk::read_output(&path).is_some_and(|found| found != text.as_bytes());
            if !self.record.lists(name) && differs() {
                let title = format!("`{}` exists, and tpc did not write it", path.display());
                return Err(Diagnostic::error(title)
                    .hint("move it away, or choose another folder with `-o`"));
            }
        }
        let present = self.disk.entries(&self.path);
        let stale = present.iter().filter(|it| !self.disk.is_input(it)).filter_map(|path| {
            let name = Path::file_name(path)?.to_str()?;
            let is_left = self.record.lists(name) && !files.contains_key(name);
            (is_left && self.record.wrote(name, &Disk::read_output(path)?)).then_some(name)
        });
        staging.commit(&Vec::from_iter(stale))
    }
}

impl BuildStore for OutputFolder<'_> {
    fn record(&mut self) -> &mut Record {
        &mut self.record
    }

    fn refresh(&mut self) -> bool {
        let text = self.read(MANIFEST).unwrap_or_default();
        let has_changed = text != self.manifest_text;
        if has_changed {
            (self.record, self.manifest_text) = (Record::parse(&text), text);
        }
        has_changed
    }

    fn save(
        &self,
        cx: &mut Context,
        project: &Project,
        deployment: &Deployment,
    ) -> Result<Vec<String>, Reported> {
        let files = self.record.files(cx, project, deployment, |name| self.read(name))?;
        cx.heed_warnings()?;
        if !files.is_empty() {
            cx.check(self.replace(&files))?;
            cx.check(deployment.stored.iter().try_for_each(|it| builds::store(&self.path, it)))?;
        }
        Ok(files.into_keys().collect())
    }
}
