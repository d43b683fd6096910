//! Each thing that an upgrade does to one switch. Each takes a new connection, since a swap outdates the last.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::progress::Journal;
use crate::backend::{Manifest, StoredBuild};
use crate::driver::deploy::{DeviceResult, Remote, Running};
use crate::driver::upgrade::Observed;
use crate::host::builds;
use crate::host::control::swap::{Next, Swappable};
use crate::host::network::LiveNetwork;
use crate::network::topology::control::Protocol;
use crate::operate::State;
use crate::operate::lock::take_tokens;
use crate::source::{Diagnostic, printable};

pub struct UpgradedSwitch<'a> {
    pub remote: Remote,
    pub output: &'a Path,
    /// Absent if it has no checker that is known.
    pub running: Option<Rc<StoredBuild>>,
    /// Whether its programs go in over P4Runtime.
    pub takes_p4info: bool,
    given_protocol: Option<Protocol>,
}

fn connect(remote: &Remote) -> Result<Swappable, Diagnostic> {
    Swappable::connect(remote).map_err(|why| {
        Diagnostic::error(format!("cannot reach `{}`", remote.name))
            .note(printable(&why))
            .hint("give its address with `--switch`")
    })
}

/// Runs `job`, and says where it has failed.
fn attempt<T>(
    switch: &mut Swappable,
    job: impl FnOnce(&mut Swappable) -> DeviceResult<T>,
) -> Result<T, Diagnostic> {
    job(switch).map_err(|why| {
        let error = Diagnostic::error(format!(
            "cannot upgrade `{}`: {}",
            switch.remote.name,
            printable(&why)
        ))
        .note(format!("it was reached over {}", switch.route()));
        match why.starts_with("a controller") {
            true => error.hint("a higher `--election-id` takes the primary's role for each swap"),
            false => error,
        }
    })
}

impl<'a> UpgradedSwitch<'a> {
    /// Finishes a swap that was cut short. It was a safe step then, and no other has followed it.
    pub fn recover(remote: &Remote, output: &Path) -> Result<(), Diagnostic> {
        let journal = Journal::of(output, &remote.name);
        let Some((script, is_filled)) = journal.unfinished()? else { return Ok(()) };
        let mut remote = remote.clone();
        remote.control.protocol = Some(Swappable::protocol_of(&script));
        let switch = &mut connect(&remote)?;
        if attempt(switch, |it| it.has_loaded(&script))? {
            if !is_filled {
                attempt(switch, |it| it.fill(&script, true))?;
                journal.mark_filled()?;
            }
            attempt(switch, |it| it.commit(&script, true))?;
        }
        journal.end()
    }

    /// If it `ignores_unknown`, a build that the folder lacks is taken for no checker.
    pub fn observe(
        remote: &Remote,
        output: &'a Path,
        ignores_unknown: bool,
    ) -> Result<(UpgradedSwitch<'a>, Observed), Diagnostic> {
        let switch = &mut connect(remote)?;
        let schema = switch.schema();
        let running =
            schema.build().map(|it| builds::load(output, it)).transpose()?.flatten().map(Rc::new);
        if let (Some(build), None, false) = (schema.build(), &running, ignores_unknown) {
            let title = format!(
                "`{}` runs build {build:08x}, which `{}` has no record of",
                remote.name,
                output.display()
            );
            return Err(Diagnostic::error(title).hint("name the folder that it was compiled into with `-o`").note(
                "if that is lost, or an earlier tpc made the build, stop its telemetry and give `--from unlinked`",
            ));
        }
        let state = running.as_ref().map(|build| {
            attempt(switch, |it| {
                let mut state = it.read(&build.manifest)?;
                take_tokens(&mut state, &build.manifest);
                Ok(state)
            })
        });
        let observed =
            Observed { build: running.clone(), state: state.transpose()?, schema: Some(schema) };
        let (mut remote, takes_p4info) = (remote.clone(), switch.takes_p4info());
        // The choice rests on what the switch runs, so it is made once.
        let chosen = if takes_p4info { Protocol::P4Runtime } else { Protocol::Thrift };
        let given_protocol = remote.control.protocol.replace(chosen);
        Ok((UpgradedSwitch { remote, output, running, takes_p4info, given_protocol }, observed))
    }

    /// Does all of a swap that writes nothing. Returns whether it would make the user's groups anew.
    pub fn check(
        &self,
        next: &Next,
        manifest: Option<&Manifest>,
        dry_run: bool,
    ) -> Result<bool, Diagnostic> {
        attempt(&mut connect(&self.remote)?, |switch| {
            let identity = switch.identity()?;
            manifest.iter().try_for_each(|it| self.remote.check(&identity, it))?;
            let script = switch.script(self.running.as_deref(), next)?;
            switch.check(&script, dry_run).map(|()| script.remakes_copies)
        })
    }

    pub fn swap(
        &mut self,
        next: &Next,
        stored: Option<&Rc<StoredBuild>>,
    ) -> Result<(), Diagnostic> {
        let (switch, journal) =
            (&mut connect(&self.remote)?, Journal::of(self.output, &self.remote.name));
        let script = attempt(switch, |it| it.script(self.running.as_deref(), next))?;
        journal.begin(&script)?;
        attempt(switch, |it| it.load(&script).and_then(|()| it.fill(&script, false)))?;
        journal.mark_filled()?;
        attempt(switch, |it| it.commit(&script, false))?;
        self.running = stored.cloned();
        journal.end()
    }

    /// Changes the entries of the bridge that it runs.
    pub fn write(&self, manifest: &Manifest, wanted: State) -> Result<(), Diagnostic> {
        let mut switch =
            Running::open(&LiveNetwork, 0, &self.for_deployment(), &Arc::new(manifest.clone()))?;
        switch.lock(true)?;
        switch.prepare(manifest, wanted, false)?;
        switch.check_writable()?;
        while let Some(stage) = switch.next_stage() {
            switch.write(stage, manifest)?;
        }
        switch.unlock()
    }

    /// Tables that were filled over Thrift stay with Thrift, unless the operator has ruled that out.
    pub fn for_deployment(&self) -> Remote {
        let mut remote = self.remote.clone();
        remote.control.protocol =
            if self.takes_p4info { self.given_protocol } else { Some(Protocol::Thrift) };
        remote
    }

    /// How many packets each side of its bridge has taken. None if it runs no bridge.
    pub fn packets_by_side(&self) -> Result<Vec<u64>, Diagnostic> {
        let Some(bridge) = self.running.as_ref().filter(|it| it.is_bridge) else {
            return Ok(Vec::new());
        };
        let counter = format!("{}by_side", bridge.manifest.prefix);
        attempt(&mut connect(&self.remote)?, |it| it.counts(&counter, 1 + bridge.sides.len()))
    }
}
