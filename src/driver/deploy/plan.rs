//! One deployment, from reading the devices to writing them.

use std::collections::HashSet;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::Serialize;

use super::devices::{BuildStore, Changes, Hosts, Notify};
use super::mtu;
use super::switch::Running;
use super::switches::Switches;
use crate::backend::{Manifest, Rollout};
use crate::driver::build::{BuildOptions, Builder, Deployment};
use crate::operate::{Stage, State};
use crate::source::{Context, Diagnostic, Reported, all};

pub struct Plan<'a> {
    pub store: &'a mut dyn BuildStore,
    pub builder: Builder<'a>,
    /// Linked from the store's record.
    pub deployment: Deployment,
    pub manifest: Rc<Manifest>,
    pub switches: Switches<'a>,
    pub hosts: &'a mut dyn Hosts,
    /// Whether to change nothing.
    pub dry_run: bool,
    /// Whether to replace what the switches hold, whatever its codes and ids.
    pub starts_over: bool,
}

#[derive(Serialize)]
pub struct Deployed {
    pub dry_run: bool,
    pub rollout: IndexMap<String, Rollout>,
    pub switches: IndexMap<String, Changes>,
    pub hosts: IndexMap<String, Changes>,
    /// What each switch was to be left with.
    #[serde(skip)]
    pub states: Vec<(String, State)>,
}

impl Plan<'_> {
    /// Also gives the manifest that was deployed.
    pub fn run(
        mut self,
        cx: &mut Context,
        notify: Notify,
    ) -> Result<(Deployed, Rc<Manifest>), Reported> {
        let mut linked_with = vec![Rollout::default(); self.manifest.properties.len()];
        // What is read while another deployment writes means nothing. With nothing to write, no lock is
        // taken, since that takes the primary's role.
        let must_wait = !self.dry_run && self.switches.is_contended();
        if !must_wait {
            self.prepare(cx, &mut linked_with)?;
        }
        if must_wait || !self.dry_run && self.switches.have_changes() {
            self.switches.lock(cx, notify)?;
            self.prepare(cx, &mut linked_with)?;
            all(self.switches.chosen.iter().map(|switch| cx.check(switch.check_writable())))?;
        }
        self.hosts.prepare(cx, &self.deployment, self.switches.starts_over)?;
        let (project, deployed_bytes) = (self.builder.project, self.store.record().deployed_bytes);
        let folder = project.settings.output_folder();
        mtu::check(cx, &folder, deployed_bytes, &project.topology, &self.switches, &self.manifest);
        if !self.dry_run {
            self.carry_out(cx)?;
        }
        let deployed =
            Deployed::new(&self.switches.chosen, self.hosts, &self.manifest, self.dry_run);
        Ok((deployed, self.manifest))
    }

    /// Works out the switches' changes from what was last read. `linked_with` is what the deployment
    /// gives each property that the user says nothing of.
    fn prepare(
        &mut self,
        cx: &mut Context,
        linked_with: &mut Vec<Rollout>,
    ) -> Result<(), Reported> {
        // Another machine may share the folder.
        let has_changed = self.store.refresh();
        let running = self.running_rollout();
        if has_changed || running != *linked_with {
            let variation = BuildOptions { running: &running, ..self.store.record().variation() };
            self.deployment = self.builder.link(cx, variation)?;
            self.manifest = self.deployment.manifest.clone().unwrap_or(Rc::clone(&self.manifest));
            *linked_with = running;
        }
        let wanted = |position| self.deployment.checker_state(self.builder.project, position);
        self.switches.prepare(cx, &self.manifest, wanted, self.starts_over)
    }

    /// The mildest that a switch or host has or, if all have lost theirs, had. So neither a change of
    /// statics nor a restart starts to drop what was only being reported.
    fn running_rollout(&mut self) -> Vec<Rollout> {
        let mut rollouts = vec![Rollout::default(); self.manifest.properties.len()];
        let is_known = self.switches.soften(&mut rollouts, &self.manifest);
        let is_known = self.hosts.soften(&mut rollouts) || is_known;
        if is_known {
            return rollouts;
        }
        let record = self.store.record();
        let last = |property: &String| {
            let switches = self.switches.chosen.iter().map(|switch| &switch.remote.name);
            (record.history.mildest(property, switches))
                .or_else(|| record.history.mildest(property, self.hosts.names().iter()))
                .or_else(|| Some(record.previous.as_ref()?.properties.get(property)?.rollout))
        };
        self.manifest.properties.keys().map(|it| last(it).unwrap_or_default()).collect()
    }

    fn carry_out(&mut self, cx: &mut Context) -> Result<(), Reported> {
        let Plan { store, manifest, switches, hosts, .. } = self;
        let names = switches.chosen.iter().map(|switch| switch.remote.name.clone());
        let (chosen, record) =
            (HashSet::<String>::from_iter(names.chain(hosts.names())), store.record());
        record.previous.iter().for_each(|previous| record.history.assume(previous));
        record.history.record(manifest, |name| chosen.contains(name));
        record.deployed_bytes = None;
        // No switch may hold a code that the manifest on disk lacks.
        store.save(cx, self.builder.project, &self.deployment)?;
        let written = (switches.write(Stage::Close, manifest))
            .and_then(|()| hosts.begin())
            .and_then(|()| switches.write(Stage::RemoveStamps, manifest))
            .and_then(|()| hosts.finish())
            .and_then(|()| switches.unlock());
        cx.check(written.map_err(unfinished))
    }
}

/// Makes the changes that `hosts` have been prepared for, and leaves the switches alone.
pub fn update_hosts(
    hosts: &mut dyn Hosts,
    manifest: &Manifest,
    dry_run: bool,
) -> Result<Deployed, Diagnostic> {
    if !dry_run {
        hosts.begin().and_then(|()| hosts.finish()).map_err(unfinished)?;
    }
    Ok(Deployed::new(&[], hosts, manifest, dry_run))
}

fn unfinished(error: Diagnostic) -> Diagnostic {
    error.hint("some changes may have been made; deploy again to finish")
}

impl Deployed {
    /// On all switches and hosts.
    pub fn change_count(&self) -> usize {
        self.switches.values().chain(self.hosts.values()).map(|it| it.changes.len()).sum()
    }

    fn new(
        switches: &[Running],
        hosts: &dyn Hosts,
        manifest: &Manifest,
        dry_run: bool,
    ) -> Deployed {
        let states = switches.iter().map(|it| (it.remote.name.clone(), it.wanted.clone()));
        let switches = switches.iter().map(|switch| {
            let changes = switch.changes.iter().map(|(_, it)| it.to_string()).collect();
            (switch.remote.name.clone(), Changes { route: switch.route(), changes, made: None })
        });
        Deployed {
            dry_run,
            rollout: manifest
                .properties
                .iter()
                .map(|(name, it)| (name.clone(), it.rollout))
                .collect(),
            switches: switches.collect(),
            states: states.collect(),
            hosts: hosts.names().into_iter().zip(hosts.changes()).collect(),
        }
    }
}
