//! One running switch in the course of a deployment: read, checked, locked and written.

use std::sync::Arc;

use super::devices::{Channel, ControlPlane, Refusal};
use super::remote::{DeviceResult, Remote};
use crate::backend::Manifest;
use crate::operate::{self, Change, Config, Health, Identity, Schema, Stage, State};
use crate::source::{Diagnostic, printable};

const UPGRADE: &str = "`tpc deploy --upgrade` changes the switches' programs too, under traffic";
const OR_START_OVER: &str = "or replace what all switches hold with `--start-over`";

/// A Tofino has neither of the control planes that `tpc` speaks to.
pub fn refuse_tofino(name: &str, manifest: &Manifest) -> Result<(), Diagnostic> {
    let Some(script) = manifest.switches.get(name).and_then(|it| it.bfrt.as_ref()) else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{name}` is a Tofino, which only BF Runtime reaches"))
        .note(format!("`tpc compile` writes its entries as the script `{script}`"))
        .hint("leave it out with `--only`; `--upgrade` writes the stages of a change of program"))
}

pub struct Running {
    /// In the topology.
    pub position: usize,
    pub remote: Remote,
    pub identity: Identity,
    pub state: State,
    pub changes: Vec<(Stage, Change)>,
    /// How many of those have been made.
    made: usize,
    pub wanted: State,
    schema: Schema,
    channel: Box<dyn Channel>,
    /// Why it cannot be written to, if a controller is its primary.
    refusal: Option<String>,
}

impl Running {
    /// Connects to a switch and, if it is the right one and runs the manifest's build, reads it.
    pub fn open(
        plane: &dyn ControlPlane,
        position: usize,
        remote: &Remote,
        manifest: &Arc<Manifest>,
    ) -> Result<Running, Diagnostic> {
        let mut switch = Running::connect(plane, position, remote, manifest)?;
        switch.read().map(|()| switch)
    }

    /// The same, but it reads no table.
    pub fn connect(
        plane: &dyn ControlPlane,
        position: usize,
        remote: &Remote,
        manifest: &Arc<Manifest>,
    ) -> Result<Running, Diagnostic> {
        refuse_tofino(&remote.name, manifest)?;
        let channel = plane.connect(remote, manifest).map_err(|why| {
            Diagnostic::error(format!("cannot reach `{}`", remote.name))
                .note(printable(&why))
                .hint("give its address with `--switch`, or leave it out with `--only`")
        })?;
        let identity = channel.identity();
        let mut switch = Running {
            position,
            remote: remote.clone(),
            identity: Identity::default(),
            state: State::default(),
            changes: Vec::new(),
            made: 0,
            wanted: State::default(),
            schema: channel.schema(),
            channel,
            refusal: None,
        };
        switch.identity = identity.map_err(|why| switch.failure("read", &why))?;
        remote.check(&switch.identity, manifest).map_err(|why| switch.misplaced(&why))?;
        (switch.schema.check_build(manifest))
            .map_err(|why| switch.failure("deploy to", &why).hint(UPGRADE))?;
        Ok(switch)
    }

    pub fn read(&mut self) -> Result<(), Diagnostic> {
        self.take_state(self.channel.read())
    }

    /// Reads enough for [`Self::health`], in a time that does not depend on the statics.
    pub fn read_vitals(&mut self) -> Result<(), Diagnostic> {
        self.take_state(self.channel.read_vitals())
    }

    fn take_state(&mut self, read: DeviceResult<State>) -> Result<(), Diagnostic> {
        let state = read.or_else(|why| self.channel.bypass(&self.remote, why));
        self.state = state.map_err(|why| self.failure("read", &why))?;
        Ok(())
    }

    pub fn route(&self) -> String {
        self.channel.route()
    }

    pub fn config(&self, manifest: &Manifest) -> Option<Config<'_>> {
        Config::of(&self.state, manifest, &self.schema)
    }

    pub fn health(&self, manifest: &Manifest) -> Health {
        Health::of(
            &self.remote.name,
            &self.remote.linked_ports,
            &self.state,
            &self.schema,
            manifest,
        )
    }

    /// A port that a command has removed has a link in the topology, and yet no role.
    pub fn forget_ports_without_roles(&mut self, manifest: &Manifest) {
        let Running { remote: Remote { name, linked_ports, .. }, state, schema, .. } = self;
        linked_ports
            .retain(|&port| Health::of(name, &[port], state, schema, manifest) == Health::Loaded);
    }

    /// Switches change one by one, so what they tell each other must keep its meaning.
    pub fn check_codes(&self, manifest: &Manifest) -> Result<(), Diagnostic> {
        if !operate::has_foreign_codes(&self.state, manifest) {
            return Ok(());
        }
        let why = "its codes for static values come from another manifest";
        let hint = format!("name the folder of the last deployment with `-o`, {OR_START_OVER}");
        Err(self.failure("deploy to", why).hint(hint))
    }

    pub fn check_id(&self, manifest: &Manifest) -> Result<(), Diagnostic> {
        let Health::Mismatched(why) = self.health(manifest) else { return Ok(()) };
        Err(self.failure("deploy to", &why).hint(format!("correct its address, {OR_START_OVER}")))
    }

    /// Works out the changes. If it `closes`, no port has a role while they are made.
    pub fn prepare(
        &mut self,
        manifest: &Manifest,
        wanted: State,
        closes: bool,
    ) -> Result<(), Diagnostic> {
        self.schema
            .check_room(&wanted)
            .map_err(|why| self.failure("deploy to", &why).hint(UPGRADE))?;
        if !closes {
            self.schema.check_room_for_both(&self.state, &wanted).map_err(|why| {
                self.failure("deploy to", &why)
                    .hint(format!("change fewer at once, {OR_START_OVER}"))
            })?;
        }
        let changes = if closes { operate::changes_while_closed } else { operate::changes };
        self.changes = changes(manifest, &self.schema, &self.state, &wanted);
        self.wanted = wanted;
        Ok(())
    }

    pub fn is_contended(&self) -> bool {
        self.channel.is_contended()
    }

    pub fn wait(&self) -> Result<(), Diagnostic> {
        self.channel.wait().map_err(|why| self.failure("lock", &why))
    }

    /// Returns false if a controller keeps every deployment from writing to it.
    pub fn lock(&mut self, is_patient: bool) -> Result<bool, Diagnostic> {
        match self.channel.acquire(self.remote.election_id, is_patient) {
            Ok(()) => {}
            Err(Refusal::NotPrimary(why)) => self.refusal = Some(why),
            Err(Refusal::Failed(why)) => return Err(self.failure("lock", &why)),
        }
        Ok(self.refusal.is_none())
    }

    pub fn check_writable(&self) -> Result<(), Diagnostic> {
        let Some(why) = self.refusal.as_ref().filter(|_| !self.changes.is_empty()) else {
            return Ok(());
        };
        Err(self
            .failure("write to", why)
            .hint("a higher `--election-id` takes the primary's role for as long as this runs"))
    }

    pub fn next_stage(&self) -> Option<Stage> {
        self.changes.get(self.made).map(|(stage, _)| *stage)
    }

    pub fn write(&mut self, stage: Stage, manifest: &Manifest) -> Result<(), Diagnostic> {
        let due = self.changes[self.made..].iter().take_while(|(own, _)| *own == stage);
        let due: Vec<&Change> = due.map(|(_, change)| change).collect();
        match self.channel.write(&due) {
            Ok(()) => self.made += due.len(),
            Err(why) => {
                self.state = self
                    .channel
                    .bypass(&self.remote, why)
                    .map_err(|why| self.failure("write to", &why))?;
                self.changes.truncate(self.made);
                self.changes.extend(operate::changes(
                    manifest,
                    &self.schema,
                    &self.state,
                    &self.wanted,
                ));
            }
        }
        Ok(())
    }

    pub fn unlock(&mut self) -> Result<(), Diagnostic> {
        self.channel.release().map_err(|why| self.failure("write to", &why))
    }

    pub fn misplaced(&self, why: &str) -> Diagnostic {
        self.failure("deploy to", why)
            .hint("give each switch its own address and `device_id` in the topology")
    }

    fn failure(&self, verb: &str, why: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot {verb} `{}`: {}", self.remote.name, printable(why)))
            .note(format!("it was reached over {}", self.route()))
    }
}
