//! Asking switches and hosts, again and again, whether they have their checkers.
//!
//! One that has restarted sends no report of it, since its mirror session is gone with the rest.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::Event;
use super::library::KnownBuilds;
use super::metrics::Metrics;
use crate::backend::Manifest;
use crate::driver::deploy::Remote;
use crate::host::control::{self, Inspection};
use crate::host::upgrade::Progress;
use crate::host::xdp::Site;
use crate::operate::{Health, Status};
use crate::source::Diagnostic;

const INTERVAL: Duration = Duration::from_secs(2);

pub struct Poller {
    manifest: Arc<Mutex<Arc<Manifest>>>,
    folder: PathBuf,
    metrics: Arc<Metrics>,
    wants_counts: bool,
    sender: Sender<(String, Health)>,
    answers: Receiver<(String, Health)>,
    last: HashMap<String, Health>,
    ever_loaded: HashSet<String>,
    has_warned: bool,
}

impl Poller {
    pub fn start(
        (switches, hosts): (Vec<Remote>, Vec<Site>),
        wants_counts: bool,
        library: &KnownBuilds,
        metrics: &Arc<Metrics>,
    ) -> Poller {
        let (sender, answers) = mpsc::channel();
        let poller = Poller {
            manifest: Arc::new(Mutex::new(Arc::clone(library.manifest()))),
            folder: library.folder().to_owned(),
            metrics: Arc::clone(metrics),
            wants_counts,
            sender,
            answers,
            last: HashMap::new(),
            ever_loaded: HashSet::new(),
            has_warned: false,
        };
        switches.into_iter().for_each(|remote| poller.add(remote, library.manifest()));
        for site in hosts {
            poller.poll(site.host.clone(), move |manifest| site.inspect(manifest));
        }
        poller
    }

    /// A Tofino cannot be asked.
    pub fn add(&self, remote: Remote, manifest: &Manifest) {
        if manifest.switches.get(&remote.name).is_none_or(|it| it.bfrt.is_none()) {
            let wants_counts = self.wants_counts;
            self.poll(remote.name.clone(), move |it| control::inspect(&remote, it, wants_counts));
        }
    }

    /// Each has a thread that nothing waits for, so that a silent one delays neither the others nor the end.
    fn poll(&self, name: String, ask: impl Fn(&Manifest) -> Inspection + Send + 'static) {
        let (shared, metrics) = (Arc::clone(&self.manifest), Arc::clone(&self.metrics));
        let (sender, folder, wants_counts) =
            (self.sender.clone(), self.folder.clone(), self.wants_counts);
        thread::spawn(move || {
            loop {
                let progress = Progress::read(&folder);
                let manifest = Arc::clone(&shared.lock().unwrap_or_else(PoisonError::into_inner));
                let mut inspection = ask(&manifest);
                // Its build, and even its entries, then say nothing of how it judges packets.
                if progress.is_unfinished || progress != Progress::read(&folder) {
                    inspection = Health::Upgrading.into();
                }
                let Inspection { health, counts } = inspection;
                metrics.set_health(&name, &health);
                if wants_counts {
                    metrics.set_counts(&name, &manifest, counts);
                }
                if sender.send((name.clone(), health)).is_err() {
                    break;
                }
                thread::sleep(INTERVAL);
            }
        });
    }

    pub fn follow(&self, manifest: &Arc<Manifest>) {
        *self.manifest.lock().unwrap_or_else(PoisonError::into_inner) = Arc::clone(manifest);
    }

    /// What has changed since the last call.
    pub fn news(&mut self, time_ns: u64) -> Vec<Event> {
        let mut events = Vec::new();
        for (name, health) in self.answers.try_iter() {
            let last = self.last.get(&name).map(Health::name);
            let was_loaded = self.ever_loaded.contains(&name);
            if health == Health::Loaded {
                self.ever_loaded.insert(name.clone());
            }
            match (last, &health) {
                (Some(last), _) if last == health.name() => {}
                (None, Health::Loaded) => {}
                // Reports often come to a machine from which no switch can be reached.
                (None, Health::Unknown(_)) if std::mem::replace(&mut self.has_warned, true) => {}
                (None, Health::Unknown(_)) => {
                    let warning = Diagnostic::warning(format!("`{name}` {}", health.predicate()));
                    events.push(Event::Warning(
                        warning.note("others that do not answer are not named"),
                    ));
                }
                _ => {
                    let (name, health) = (name.clone(), health.clone());
                    events.push(Event::Status(Status { time_ns, name, health, was_loaded }));
                }
            }
            self.last.insert(name, health);
        }
        events
    }
}
