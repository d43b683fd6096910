//! One running switch in the course of a deployment: read, checked, claimed and written.

use crate::cli::printable;
use crate::host::collector::Remote;
use crate::host::control::{self, Connection};
use crate::host::was_interrupted;
use crate::operate::{self, Change, Config, Stage, State};
use crate::source::Diagnostic;
use crate::target::Manifest;

/// How many changes go in one request.
const BATCH: usize = 256;

const RESTART: &str =
    "only entries can change while a switch runs: compile, and restart it with its new program";

/// A Tofino has neither of the control planes that `tpc` speaks to.
pub fn refuse_tofino(name: &str, manifest: &Manifest) -> Result<(), Diagnostic> {
    let Some(script) = manifest.switches.get(name).and_then(|it| it.bfrt.as_ref()) else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{name}` is a Tofino, which only BF Runtime reaches"))
        .note(format!("`tpc compile` writes its entries as the script `{script}`"))
        .hint("leave it out with `--only`"))
}

pub struct Running {
    /// In the topology.
    pub position: usize,
    pub remote: Remote,
    pub state: State,
    pub changes: Vec<(Stage, Change)>,
    connection: Connection,
}

impl Running {
    /// Connects to a switch and, if it runs the manifest's build, reads the checker's objects.
    pub fn read(
        position: usize,
        remote: &Remote,
        manifest: &Manifest,
    ) -> Result<Running, Diagnostic> {
        refuse_tofino(&remote.name, manifest)?;
        let connection = control::connect(&remote.control, remote.timeout).map_err(|why| {
            Diagnostic::error(format!("cannot reach `{}`", remote.name))
                .note(printable(&why))
                .hint("give its address with `--switch`, or leave it out with `--only`")
        })?;
        let (remote, state, changes) = (remote.clone(), State::default(), Vec::new());
        let mut switch = Running { position, remote, state, changes, connection };
        (switch.connection.client.schema().check_build(manifest))
            .map_err(|why| switch.failure("deploy to", &why).hint(RESTART))?;
        let state = switch.connection.client.read(manifest);
        switch.state = state.map_err(|why| switch.failure("read", &why))?;
        Ok(switch)
    }

    pub fn route(&self) -> &str {
        &self.connection.route
    }

    pub fn config(&self, manifest: &Manifest) -> Option<Config<'_>> {
        Config::of(&self.state, manifest, self.connection.client.schema())
    }

    /// Works out the changes, unless making them could give wrong verdicts.
    pub fn prepare(
        &mut self,
        manifest: &Manifest,
        wanted: &State,
        starts_over: bool,
    ) -> Result<(), Diagnostic> {
        let schema = self.connection.client.schema();
        schema.check_room(wanted).map_err(|why| self.failure("deploy to", &why).hint(RESTART))?;
        if !starts_over {
            self.check_continuity(manifest)?;
        }
        self.changes = operate::changes(manifest, schema, &self.state, wanted);
        Ok(())
    }

    /// Switches change one by one, so what they tell each other must keep its meaning.
    fn check_continuity(&self, manifest: &Manifest) -> Result<(), Diagnostic> {
        const OR_START_OVER: &str =
            "or deploy to all switches with `--rollout off`, and then turn the properties on";
        let own_id = manifest.switches.get(&self.remote.name).map(|switch| switch.id);
        if let Some(id) =
            self.config(manifest).and_then(|it| it.switch_id()).filter(|&id| Some(id) != own_id)
        {
            let error = self.failure("deploy to", &format!("it holds the entries of switch {id}"));
            return Err(error.hint(format!("correct its address, {OR_START_OVER}")));
        }
        if !operate::has_foreign_codes(&self.state, manifest) {
            return Ok(());
        }
        let why = "its codes for static values come from another manifest";
        Err(self
            .failure("deploy to", why)
            .hint(format!("name the folder of the last deployment with `-o`, {OR_START_OVER}")))
    }

    /// Gets the right to write, if there is anything to write.
    pub fn claim(&mut self) -> Result<(), Diagnostic> {
        if self.changes.is_empty() {
            return Ok(());
        }
        self.connection.client.claim(self.remote.election_id).map_err(|why| {
            self.failure("write to", &why)
                .hint("a higher `--election-id` takes the primary's role for as long as this runs")
        })
    }

    pub fn write(&mut self, stage: Stage) -> Result<(), Diagnostic> {
        let due = self.changes.iter().filter(|(own, _)| *own == stage).map(|(_, change)| change);
        for batch in due.collect::<Vec<_>>().chunks(BATCH) {
            if was_interrupted() {
                return Err(Diagnostic::error("interrupted"));
            }
            self.connection.client.write(batch).map_err(|why| self.failure("write to", &why))?;
        }
        Ok(())
    }

    fn failure(&self, verb: &str, why: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot {verb} `{}`: {}", self.remote.name, printable(why)))
            .note(format!("it was reached over {}", self.route()))
    }
}
