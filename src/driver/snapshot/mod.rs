//! Reading running switches into a project.

mod checker;
mod files;
mod statics;

pub use statics::HeldStatics;

use std::collections::BTreeMap;

use indexmap::IndexMap;

use self::checker::HeldChecker;
pub use self::files::is_snapshot;
pub(super) use self::statics::member_json;
use super::build::{Builder, Record, longest_forwarded_path};
use super::deploy::{DeviceResult, Remote, for_each};
use crate::backend::{Build, Manifest, Rollout};
use crate::network::entries::live::{LiveEntries, StateReader, read_live};
use crate::network::entries::{Catalog, Command, Unread, UnreadKind};
use crate::operate::{Identity, Schema};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported, all, printable};

/// The way to the switches, and to whoever watches the reading.
pub trait RunningSwitches: Sync {
    fn open(&self, remote: &Remote) -> DeviceResult<OpenSwitch>;

    /// So many objects are about to be read.
    fn begin(&self, objects: usize);

    /// One of them has been, with so many entries.
    fn advance(&self, entries: usize);
}

pub struct OpenSwitch {
    pub reader: Box<dyn StateReader>,
    pub identity: Identity,
    pub schema: Schema,
    /// `Thrift at 127.0.0.1:9090`.
    pub route: String,
}

/// One moment of a network.
pub struct NetworkSnapshot {
    /// By position in the topology.
    pub switches: BTreeMap<usize, SwitchSnapshot>,
    /// The project's values, with those of the switches over them.
    values: serde_json::Value,
    /// For each property that a switch or the project has one for.
    pub rollout: IndexMap<String, Rollout>,
    max_hops: Option<u32>,
}

#[derive(Default)]
pub struct SwitchSnapshot {
    /// Absent if it was not contacted.
    pub route: Option<String>,
    pub has_checker: bool,
    pub live: LiveEntries,
}

impl SwitchSnapshot {
    fn miss(&mut self, kind: UnreadKind, name: &str, why: impl Into<String>) {
        self.live.unread.entry(Unread::new(kind, name)).or_insert(why.into());
    }
}

/// What the thread that reads one switch may use.
struct Task<'a> {
    position: usize,
    remote: &'a Remote,
    catalog: &'a Catalog,
}

/// `remotes` are the switches to read, each after its position. `record` is the output folder's,
/// which knows what the checker's codes stand for.
pub fn take(
    cx: &mut Context,
    project: &Project,
    record: &Record,
    remotes: &[(usize, Remote)],
    running: &dyn RunningSwitches,
) -> Result<NetworkSnapshot, Reported> {
    project.require_programs(cx)?;
    let tasks = remotes.iter().filter_map(|(position, remote)| {
        let program = &project.setups[*position].as_ref()?.program;
        let task = Task { position: *position, remote, catalog: &program.catalog };
        program.device.has_cli().then_some(task)
    });
    let tasks: Vec<Task> = tasks.collect();
    if tasks.is_empty() {
        let error = Diagnostic::error("there is no BMv2 switch to read");
        return Err(
            cx.error(error.hint("a Tofino is read by the script that `tpc compile` writes"))
        );
    }
    let build = cx.quietly(|cx| Builder::new(project).compile(cx, record.variation()));
    let manifests = build.iter().map(|it| &it.manifest).chain(&record.previous).collect::<Vec<_>>();
    let names: Vec<&str> = project.topology.switches.iter().map(|it| &it.name[..]).collect();
    running.begin(tasks.iter().map(|task| task.catalog.live_objects()).sum());
    let answers = for_each(&tasks, |task| read_switch(task, running, &names, &manifests));

    let (mut switches, mut checkers) = (BTreeMap::new(), BTreeMap::new());
    all(tasks.iter().zip(answers).map(|(task, answer)| {
        let (mut switch, checker) = answer.map_err(|why| {
            let title = format!("cannot read `{}`", task.remote.name);
            cx.error(Diagnostic::error(title).note(printable(&why)))
        })?;
        let own = project.setups[task.position].iter().flat_map(|it| &it.commands);
        switch.live.commands.extend(own.filter(|it| is_write_only(it)).cloned());
        switches.insert(task.position, switch);
        checkers.extend(checker.map(|it| (task.position, it)));
        Ok(())
    }))?;
    for position in (0..names.len()).filter(|&at| project.setups[at].is_some()) {
        switches.entry(position).or_insert_with(|| {
            let mut switch = SwitchSnapshot::default();
            let why = "only the chosen BMv2 switches that are checked are contacted";
            switch.miss(UnreadKind::Switch, "", why);
            switch
        });
    }
    let decoded = checker::decode(cx, project, build.as_ref(), checkers, &mut switches)?;
    let running_build = build.as_ref().filter(|_| decoded.is_running);
    let max_hops = running_build.and_then(|build| path_limit(cx, project, build, &switches));
    Ok(NetworkSnapshot { switches, values: decoded.values, rollout: decoded.rollout, max_hops })
}

/// No protocol reads these back, so the project's own stand.
fn is_write_only(command: &Command) -> bool {
    matches!(
        command,
        Command::SetCrc { .. }
            | Command::SetQueueDepth { .. }
            | Command::SetQueueRate { .. }
            | Command::PortRemove { .. }
    )
}

fn read_switch(
    task: &Task,
    running: &dyn RunningSwitches,
    names: &[&str],
    manifests: &[&Manifest],
) -> DeviceResult<(SwitchSnapshot, Option<HeldChecker>)> {
    let OpenSwitch { mut reader, identity, schema, route } = running.open(task.remote)?;
    let located = |why: String| format!("{route}: {why}");
    check_identity(task.remote, &identity, names).map_err(located)?;
    let mut tables = task.catalog.table_names().peekable();
    if tables.peek().is_some() && tables.all(|name| !schema.tables.contains_key(name)) {
        return Err(located("it runs a program with none of the project's tables".to_owned()));
    }
    let manifest = schema.build().and_then(|build| {
        manifests.iter().find(|it| it.report.build == build).or(manifests.last()).copied()
    });
    let session = manifest.map(|it| it.mirror_session);
    let live = read_live(&mut *reader, task.catalog, session, &|entries| running.advance(entries));
    let has_checker = schema.build().is_some();
    let mut switch =
        SwitchSnapshot { route: Some(route.clone()), has_checker, live: live.map_err(located)? };
    if let Some(table) = foreign_table(&schema, task.catalog) {
        let why = format!("its program has a table `{table}`, which the project's lacks");
        switch.miss(UnreadKind::Switch, "", why);
    }
    let checker = has_checker.then(|| HeldChecker::read(&mut *reader, schema, manifest));
    Ok((switch, checker.transpose().map_err(located)?))
}

/// Refuses an address at which another switch listens, if that can be told.
fn check_identity(remote: &Remote, identity: &Identity, names: &[&str]) -> DeviceResult<()> {
    let owners = identity.interfaces.iter().filter_map(|it| Some(it.rsplit_once("-eth")?.0));
    let owners: Vec<&str> = owners.filter(|it| names.contains(it)).collect();
    let (found, expected) = (identity.device_id, remote.control.device_id);
    match owners.first() {
        Some(other) if !owners.contains(&&remote.name[..]) => {
            Err(format!("its interfaces are those of `{other}`"))
        }
        _ if remote.control.is_device_given && found != expected => {
            Err(format!("it is device {found}, not {expected}"))
        }
        _ => Ok(()),
    }
}

/// A table that shows the switch to run another program. p4c makes tables of its own, with no keys
/// or for a `switch` statement.
fn foreign_table<'a>(schema: &'a Schema, catalog: &Catalog) -> Option<&'a String> {
    let is_generated = |name: &str| {
        name.starts_with("tpc_") || name.contains("switch_") && name.contains("_table")
    };
    let keyed = schema.tables.iter().filter(|(_, table)| !table.keys.is_empty()).map(|it| it.0);
    keyed.filter(|it| !is_generated(it)).find(|name| catalog.table_names().all(|it| it != *name))
}

/// The running build's `max_hops`, if the entries that were read would give another by default.
fn path_limit(
    cx: &mut Context,
    project: &Project,
    build: &Build,
    switches: &BTreeMap<usize, SwitchSnapshot>,
) -> Option<u32> {
    if !build.carries_items || project.settings.max_hops.is_some() {
        return None;
    }
    let mut read = project.clone();
    for (&position, switch) in switches.iter().filter(|(_, it)| it.route.is_some()) {
        read.setups[position].as_mut()?.commands = switch.live.commands.clone();
    }
    let longest = longest_forwarded_path(cx, &read).unwrap_or(0);
    Some(build.manifest.max_hops).filter(|&held| held != longest.max(project.max_hops()))
}

impl NetworkSnapshot {
    /// One warning for each reason why something was not read.
    pub fn warn(&self, cx: &mut Context, project: &Project) {
        let mut by_reason = IndexMap::<_, Vec<&str>>::new();
        for (&position, switch) in &self.switches {
            let name = &project.topology.switches[position].name;
            switch.live.unread.iter().for_each(|it| by_reason.entry(it).or_default().push(name));
        }
        for ((unread, why), names) in by_reason {
            let warning = Diagnostic::warning(printable(&unread.sentence(names[0])));
            let others = (names.len() > 1).then(|| format!("so too on {}", names[1..].join(", ")));
            cx.warn(others.into_iter().fold(warning.note(printable(why)), Diagnostic::note));
        }
    }
}
