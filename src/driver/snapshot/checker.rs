//! What the checker's own tables hold: each switch's rollout and statics.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::SwitchSnapshot;
use super::statics::HeldStatics;
use crate::backend::{Build, Manifest, Rollout};
use crate::network::entries::live::{HeldTable, ReadError, StateReader};
use crate::network::entries::{EntryAction, UnreadKind};
use crate::operate::{Config, Key, Schema, State, TableInfo, TableState};
use crate::operate::{has_foreign_codes, port_tables};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};

pub struct HeldChecker {
    schema: Schema,
    /// Or why its tables cannot be read.
    state: Result<State, String>,
}

pub struct Decoded {
    pub values: serde_json::Value,
    pub rollout: IndexMap<String, Rollout>,
    /// Whether some switch runs the project's build.
    pub is_running: bool,
}

impl HeldChecker {
    /// The error is a broken connection's.
    pub fn read(
        reader: &mut dyn StateReader,
        schema: Schema,
        manifest: Option<&Manifest>,
    ) -> Result<HeldChecker, String> {
        let mut tables = Vec::new();
        for (name, info) in manifest.iter().flat_map(|it| schema.checker_tables(&it.prefix)) {
            tables.push(match reader.table(name, false) {
                Ok(held) => Ok((name.clone(), table_state(held, info))),
                Err(ReadError::Refused(why)) => Err(format!("`{name}`: {why}")),
                Err(ReadError::Broken(why)) => return Err(why),
            });
        }
        let tables = tables.into_iter().collect::<Result<_, _>>();
        Ok(HeldChecker { schema, state: tables.map(|tables| State { tables, ..State::default() }) })
    }

    /// Its tables and their configuration, or why they mean nothing to this project.
    fn open(&self, build: Option<&Build>) -> Result<(&State, Config<'_>), String> {
        let build = build.ok_or("the project's properties give no build to compare it with")?;
        self.schema.check_build(&build.manifest).map_err(|why| {
            format!("{why}; give the properties and flags that it was compiled with")
        })?;
        let state = self.state.as_ref()?;
        let config = Config::of(state, &build.manifest, &self.schema);
        Ok((state, config.ok_or("it has no entries; `tpc deploy` loads them")?))
    }
}

/// The checker's tables have no profiles.
fn table_state(held: HeldTable, info: &TableInfo) -> TableState {
    let call = |action| if let EntryAction::Direct(call) = action { Some(call) } else { None };
    let entries = held.entries.into_iter().filter_map(|entry| {
        let fields = entry.keys.into_iter().zip(&info.keys);
        let fields = fields.map(|(given, field)| given.unwrap_or_else(|| field.every_value()));
        Some((Key { fields: fields.collect(), priority: entry.priority }, call(entry.action)?))
    });
    TableState { default: held.default.and_then(call), entries: entries.collect() }
}

/// Whether both give each port the same role. Entries with no role are notes that `deploy` leaves.
fn have_same_roles(held: &State, built: &State, manifest: &Manifest) -> bool {
    let is_within = |a: &State, b: &State, table: &str| {
        let mut roles = a.entries(table).filter(|(_, it)| it.action != manifest.objects.no_role);
        roles.all(|role| b.entries(table).any(|it| it == role))
    };
    port_tables(manifest).iter().all(|it| is_within(held, built, it) && is_within(built, held, it))
}

/// Marks in `switches` what cannot be decoded.
pub fn decode(
    cx: &mut Context,
    project: &Project,
    build: Option<&Build>,
    checkers: BTreeMap<usize, HeldChecker>,
    switches: &mut BTreeMap<usize, SwitchSnapshot>,
) -> Result<Decoded, Reported> {
    let (mut statics, mut rollouts) = (HeldStatics::default(), Vec::new());
    for (&position, checker) in &checkers {
        let (described, switch) =
            (&project.topology.switches[position], switches.entry(position).or_default());
        let opened = checker.open(build);
        let opened = opened.inspect_err(|why| switch.miss(UnreadKind::Checker, "", why));
        let (Ok((state, config)), Some(build)) = (opened, build) else { continue };
        let Some(built) = &build.switches[position] else { continue };
        if let Some(id) = config.switch_id().filter(|&id| id != described.id) {
            let note = format!("its checker has the switch id {id}, not {}", described.id);
            let error = Diagnostic::error(format!("cannot read `{}`", described.name)).note(note);
            return Err(cx.error(error.hint("check its address, or run `tpc deploy`")));
        }
        let manifest = &build.manifest;
        if described.has_roles && !have_same_roles(state, &State::after(&built.commands), manifest)
        {
            switch.miss(UnreadKind::Checker, "", "its ports' roles are not the topology's");
        } else if !described.checker_ports.is_empty() {
            switch.miss(UnreadKind::Checker, "", "the checkers on its hosts are not read");
        }
        let mut rollout = vec![Rollout::Enforce; project.monitors.len()];
        config.soften(&mut rollout);
        rollouts.push((position, rollout));
        let codes = (!has_foreign_codes(state, manifest)).then_some(&manifest.report);
        for table in &built.tables {
            statics.add(&project.topology, &build.statics, codes, position, table, state);
        }
    }
    let mut rollout = IndexMap::new();
    for (at, monitor) in project.monitors.iter().enumerate() {
        let mildest = rollouts.iter().map(|it| it.1[at]).min_by_key(|it| *it as u8);
        for (position, _) in rollouts.iter().filter(|it| Some(it.1[at]) != mildest) {
            let why = "the switches disagree, and the snapshot has the mildest";
            switches.entry(*position).or_default().miss(UnreadKind::Rollout, &monitor.name, why);
        }
        rollout.extend(mildest.or(project.rollout[at]).map(|it| (monitor.name.clone(), it)));
    }
    let values = statics.into_values(project, build, switches);
    Ok(Decoded { values, rollout, is_running: !rollouts.is_empty() })
}
