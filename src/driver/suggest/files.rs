//! Drafts as the files of a project, which is loaded from memory before any is written.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toml::Table;

use super::{Withheld, attempt};
use crate::backend::Rollout;
use crate::driver::OutputFiles;
use crate::driver::files::Overlay;
use crate::driver::proof::Subject;
use crate::driver::snapshot::member_json;
use crate::lang;
use crate::network::entries::write_commands;
use crate::project::write::{path_from, project_file};
use crate::project::{Input, PROJECT_FILE, Project, Settings, properties, rollout};
use crate::source::{Context, Loader, Reported};
use crate::suggest::{Draft, values_file};

const MARK: &str = "Written by `tpc suggest`, which replaces this file while it has this line.";
const VALUES_FILE: &str = "values.json";

/// Whether this is the text of a property or a `tpc.toml` that `suggest` may replace.
pub fn is_suggested(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains(MARK)
}

pub struct Proposal<'a> {
    pub loader: &'a dyn Loader,
    pub drafts: Vec<Draft>,
    pub withheld: Vec<Withheld>,
    subject: &'a Subject,
    folder: &'a Path,
    /// The project, until its drafts change.
    loaded: Option<Project>,
}

impl<'a> Proposal<'a> {
    /// Withholds the drafts that do not compile, as when they name a field that a switch lacks.
    pub fn new(
        cx: &mut Context,
        loader: &'a dyn Loader,
        subject: &'a Subject,
        folder: &'a Path,
        drafts: Vec<Draft>,
    ) -> Self {
        let mut proposal =
            Proposal { loader, drafts, withheld: Vec::new(), subject, folder, loaded: None };
        let (settings, files) = proposal.inputs(cx);
        let (overlay, project) = (Overlay { files, beneath: loader }, &subject.project);
        let names = Vec::from_iter(proposal.drafts.iter().map(|it| it.name.clone()));
        for (name, input) in names.iter().zip(settings.properties.chunks(1)) {
            let load = |cx: &mut Context| {
                properties::load(cx, &overlay, input, &project.programs, &project.topology)
            };
            if let Err(error) = attempt(cx, load) {
                proposal.withhold(name, error.title);
            }
        }
        proposal
    }

    pub fn withhold(&mut self, name: &str, reason: String) {
        self.drafts.retain(|it| it.name != name);
        self.withheld.push(Withheld { name: name.to_owned(), reason });
        self.loaded = None;
    }

    /// Nothing if no draft is left.
    pub fn load(&mut self, cx: &mut Context) -> Result<Option<Project>, Reported> {
        if self.loaded.is_none() && !self.drafts.is_empty() {
            let (settings, files) = self.inputs(cx);
            let overlay = Overlay { files, beneath: self.loader };
            let loaded = attempt(cx, |cx| Project::load(cx, &overlay, settings));
            self.loaded = Some(cx.check(loaded)?);
        }
        Ok(self.loaded.clone())
    }

    /// The project's settings, and every file but its `tpc.toml`.
    fn inputs(&self, cx: &mut Context) -> (Settings, OutputFiles) {
        let (project, mut files) = (&self.subject.project, Vec::new());
        let mut add = |name: String, text: String| {
            let input = Input::given(self.folder.join(&name));
            files.push((name, text.into_bytes()));
            input
        };
        let mut settings = project.settings.clone();
        let written = self.drafts.iter().map(|draft| {
            let text = format!("{}\n// {MARK}\n", draft.source());
            let file = cx.sources.add(&draft.name, &text);
            add(
                format!("{}.tpc", draft.name),
                attempt(cx, |cx| lang::format(cx, file)).unwrap_or(text),
            )
        });
        settings.properties = written.collect();
        let statics = self.drafts.iter().flat_map(|it| &it.statics);
        let values = values_file(&project.topology, statics, self.assumed_values());
        settings.values = Some(add(VALUES_FILE.to_owned(), values));
        // What `--live` has read is in no file yet.
        for entries in settings.entries.iter_mut().filter(|it| !self.loader.is_file(&it.value.path))
        {
            let mut switches = project.topology.switches.iter().zip(&project.setups);
            if let Some((_, Some(setup))) = switches.find(|it| it.0.name == entries.switch) {
                let commands = write_commands(&setup.commands, &setup.program.catalog);
                entries.value = add(format!("{}-commands.txt", entries.switch), commands);
            }
        }
        // Those are about the project's own properties.
        (settings.invariants, settings.scenarios, settings.rollout) = Default::default();
        (settings, OutputFiles::new(PathBuf::from(self.folder), files, |_| false))
    }

    /// The user's values of the statics that the assumptions read.
    fn assumed_values(&self) -> Value {
        let Subject { project, assumptions, .. } = self.subject;
        let statics =
            Vec::from_iter(assumptions.iter().flat_map(|it| &it.statics).map(|it| &it.name));
        let mut file = json!({"default": null, "switches": null});
        let switches = project.topology.switches.iter().map(|it| Some(&it.name[..]));
        for switch in switches.chain([None]) {
            let members = project.values.written(switch).filter(|it| statics.contains(&&it.key));
            for (name, value) in members.map(member_json) {
                match switch {
                    Some(switch) => file["switches"][switch][name] = value,
                    None => file["default"][name] = value,
                }
            }
        }
        file
    }

    pub fn files(&self, cx: &mut Context, rollout: Rollout) -> OutputFiles {
        let (settings, mut output) = self.inputs(cx);
        let mut keys = project_file(&settings, self.folder, self.loader);
        keys.insert("rollout".to_owned(), rollout::name(rollout).into());
        let path = |input: &Input| path_from(self.folder, &input.path, self.loader).into();
        let entries = settings.entries.iter().map(|it| (it.switch.clone(), path(&it.value)));
        let unread = settings.unread.iter().map(|it| {
            (it.switch.clone(), Vec::from_iter(it.value.iter().map(ToString::to_string)).into())
        });
        let tables: [(&str, Table); 2] =
            [("entries", entries.collect()), ("unread", unread.collect())];
        for (key, table) in tables.into_iter().filter(|it| !it.1.is_empty()) {
            keys.insert(key.to_owned(), table.into());
        }
        output.files.push((PROJECT_FILE.to_owned(), format!("# {MARK}\n{keys}").into_bytes()));
        output.is_stale = Box::new(|name, read| name.ends_with(".tpc") && is_suggested(&read()));
        output
    }
}
