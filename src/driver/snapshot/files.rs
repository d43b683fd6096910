//! A snapshot as a project's files: for a folder, or loaded straight from memory.

use std::path::Path;

use toml::{Table, Value};

use super::NetworkSnapshot;
use crate::driver::{OutputFiles, Overlay};
use crate::network::entries::write_commands;
use crate::project::write::{path_from, project_file};
use crate::project::{Overrides, PROJECT_FILE, Project, Settings, rollout};
use crate::source::{Context, Loader, Reported};

const HEADING: &str = "# Written by `tpc snapshot`.\n";
const VALUES_FILE: &str = "values.json";

/// The folder that `--live` pretends to write, inside the project's.
const LIVE_FOLDER: &str = "(live)";

/// Whether this is the text of a snapshot's `tpc.toml`.
pub fn is_snapshot(project_file: &[u8]) -> bool {
    project_file.starts_with(HEADING.trim_end().as_bytes())
}

impl NetworkSnapshot {
    pub fn files(&self, project: &Project, folder: &Path, loader: &dyn Loader) -> OutputFiles {
        let mut keys = project_file(&project.settings, folder, loader);
        let (mut files, mut entries, mut unread) = (Vec::new(), Table::new(), Table::new());
        // A switch that was not read keeps the file that an earlier snapshot gave it.
        for earlier in &project.settings.entries {
            let path = path_from(folder, &earlier.value.path, loader);
            entries.insert(earlier.switch.clone(), path.into());
        }
        for (&position, switch) in &self.switches {
            let name = &project.topology.switches[position].name;
            if let (Some(setup), Some(_)) = (&project.setups[position], &switch.route) {
                let file = format!("{name}-commands.txt");
                entries.insert(name.clone(), file.clone().into());
                files.push((file, write_commands(&switch.live.commands, &setup.program.catalog)));
            }
            let items: Vec<String> = switch.live.unread.keys().map(ToString::to_string).collect();
            unread.extend((!items.is_empty()).then(|| (name.clone(), Value::from(items))));
        }
        let rollout = self.rollout.iter().map(|(it, own)| (it.clone(), rollout::name(*own).into()));
        let tables = [("entries", entries), ("unread", unread), ("rollout", rollout.collect())];
        for (key, table) in tables.into_iter().filter(|(_, table)| !table.is_empty()) {
            keys.insert(key.to_owned(), table.into());
        }
        keys.extend(self.max_hops.map(|it| ("max_hops".to_owned(), Value::from(it))));
        keys.insert("values".to_owned(), VALUES_FILE.into());
        files.push((VALUES_FILE.to_owned(), format!("{:#}\n", self.values)));
        files.push((PROJECT_FILE.to_owned(), format!("{HEADING}{keys}")));
        let files = files.into_iter().map(|(name, text)| (name, text.into_bytes()));
        OutputFiles::new(folder.to_owned(), files.collect(), |_| false)
    }

    /// The project as it would be loaded from [`Self::files`], with its own output and flags.
    pub fn load(
        &self,
        cx: &mut Context,
        loader: &dyn Loader,
        project: Project,
    ) -> Result<Project, Reported> {
        let folder = project.settings.folder.join(LIVE_FOLDER);
        let loader = &Overlay { files: self.files(&project, &folder, loader), beneath: loader };
        let read = Settings::resolve(cx, loader, Overrides::of(folder.join(PROJECT_FILE)))?;
        let mut settings = project.settings;
        let is_live = |it: &Path| it.parent() == Some(&folder);
        for entries in read.entries.into_iter().filter(|it| is_live(&it.value.path)) {
            settings.entries.retain(|it| it.switch != entries.switch);
            settings.entries.push(entries);
        }
        settings.rollout.retain(rollout::Rule::is_flag);
        settings.rollout.extend(read.rollout);
        (settings.values, settings.max_hops) = (read.values, read.max_hops);
        settings.unread = read.unread;
        // The entries are in no file that the user could open.
        Ok(Project { places: Default::default(), ..Project::load(cx, loader, settings)? })
    }
}
