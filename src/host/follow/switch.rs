//! Following one switch.
//!
//! A guard polls its three smallest tables. A recorder reads all of them, on a connection of its own,
//! so that the size of the statics does not delay the guard.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use super::{Duty, INTERVAL, locked};
use crate::backend::Manifest;
use crate::driver::deploy::{Remote, Running};
use crate::host::network::LiveNetwork;
use crate::operate::{Health, State};
use crate::source::Diagnostic;

/// Large tables are read less often, so that a switch spends most of its time on packets.
const REST_PER_READ: u32 = 10;

pub struct Memory {
    /// What the switch held when it last had its checker.
    wanted: State,
    is_half_restored: bool,
    /// Counts the events that make a read in progress worthless.
    generation: u64,
}

impl Memory {
    pub fn replace(&mut self, wanted: State) {
        self.wanted = wanted;
        self.generation += 1;
    }

    fn set_half_restored(&mut self, is_half_restored: bool) {
        self.is_half_restored = is_half_restored;
        self.generation += 1;
    }
}

#[derive(Clone)]
struct Subject {
    remote: Remote,
    manifest: Arc<Manifest>,
    memory: Arc<Mutex<Memory>>,
    duty: Duty,
}

impl Subject {
    fn connect(&self) -> Result<Running, Diagnostic> {
        Running::connect(&LiveNetwork, 0, &self.remote, &self.manifest)
    }

    /// By what was last read.
    fn is_whole(&self, switch: &Running) -> bool {
        !locked(&self.memory).is_half_restored && switch.health(&self.manifest) == Health::Loaded
    }
}

pub struct SwitchGuard {
    subject: Subject,
    connected: Option<Running>,
}

impl SwitchGuard {
    pub fn start(
        remote: &Remote,
        manifest: &Arc<Manifest>,
        duty: &Duty,
    ) -> Result<(SwitchGuard, Recorder), Diagnostic> {
        let mut switch = Running::open(&LiveNetwork, 0, remote, manifest)?;
        switch.forget_ports_without_roles(manifest);
        if let health @ (Health::Lost(_) | Health::Mismatched(_)) = switch.health(manifest) {
            let error = Diagnostic::error(format!("`{}` {}", remote.name, health.predicate()));
            return Err(error.hint("run `tpc deploy` first"));
        }
        let wanted = std::mem::take(&mut switch.state);
        let subject = Subject {
            remote: switch.remote.clone(),
            manifest: Arc::clone(manifest),
            duty: duty.clone(),
            memory: Arc::new(Mutex::new(Memory { wanted, is_half_restored: false, generation: 0 })),
        };
        let recorder = Recorder { subject: subject.clone(), connected: None };
        Ok((SwitchGuard { subject, connected: Some(switch) }, recorder))
    }

    pub fn memory(&self) -> Arc<Mutex<Memory>> {
        Arc::clone(&self.subject.memory)
    }

    /// Looks at the switch once, and returns whether it has had to restore the checker.
    pub fn attend(&mut self) -> Result<bool, Diagnostic> {
        if let Some(mut switch) = self.connected.take()
            && switch.read_vitals().is_ok()
            && self.subject.is_whole(&switch)
        {
            self.connected = Some(switch);
            return Ok(false);
        }
        // Afresh, since it may now be another process, or run another program.
        let mut switch = self.subject.connect().map_err(|error| self.explain(error))?;
        switch.read_vitals()?;
        if self.subject.is_whole(&switch) {
            self.connected = Some(switch);
            return Ok(false);
        }
        // A program that an upgrade is still filling looks as if it had been wiped.
        if !self.subject.duty.lasts() {
            return Ok(false);
        }
        // A connection that has written is P4Runtime's primary for as long as it lives, so it ends here.
        self.restore(switch)
    }

    fn explain(&self, error: Diagnostic) -> Diagnostic {
        let remote = &self.subject.remote;
        if !remote
            .connect(&self.subject.manifest)
            .is_ok_and(|it| it.client.schema().build().is_none())
        {
            return error;
        }
        Diagnostic::error(format!("`{}` has been given a program with no checker", remote.name))
            .note("it checks nothing, and does not understand its neighbours' telemetry")
            .hint("have the controller load the linked program")
    }

    fn restore(&self, mut switch: Running) -> Result<bool, Diagnostic> {
        let Subject { manifest, memory, .. } = &self.subject;
        // A deployment that holds the lock may be restoring it too.
        switch.lock(true)?;
        switch.read()?;
        if self.subject.is_whole(&switch) {
            return Ok(false);
        }
        switch.check_id(manifest)?;
        let wanted = locked(memory).wanted.clone();
        switch.prepare(manifest, wanted, false)?;
        switch.check_writable()?;
        locked(memory).set_half_restored(true);
        while let Some(stage) = switch.next_stage() {
            switch.write(stage, manifest)?;
        }
        switch.unlock()?;
        locked(memory).set_half_restored(false);
        Ok(true)
    }
}

/// Takes up what other deployments write.
pub struct Recorder {
    subject: Subject,
    connected: Option<Running>,
}

impl Recorder {
    pub fn run(mut self) {
        let mut rest = INTERVAL;
        while self.subject.duty.lasts() {
            thread::sleep(rest);
            let started = Instant::now();
            // The guard tells of a switch that cannot be read.
            rest = match self.record() {
                Ok(()) => INTERVAL.max(started.elapsed() * REST_PER_READ),
                Err(_) => INTERVAL * REST_PER_READ,
            };
        }
    }

    fn record(&mut self) -> Result<(), Diagnostic> {
        let Recorder { subject, connected } = self;
        let mut switch = connected.take().map_or_else(|| subject.connect(), Ok)?;
        let is_settled = |switch: &Running| subject.is_whole(switch) && !switch.is_contended();
        let generation = locked(&subject.memory).generation;
        switch.read()?;
        if is_settled(&switch) && switch.state != locked(&subject.memory).wanted {
            // A read is not atomic, and may have met a wipe halfway.
            let first = std::mem::take(&mut switch.state);
            switch.read()?;
            if is_settled(&switch) && switch.state == first {
                let mut memory = locked(&subject.memory);
                if memory.generation == generation {
                    memory.wanted = first;
                }
            }
        }
        *connected = Some(switch);
        Ok(())
    }
}
