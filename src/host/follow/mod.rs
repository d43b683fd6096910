//! `tpc deploy --follow`: giving a switch or host that has lost its checker what it last held.
//!
//! That comes from the device itself, and not from the project's files, so that a compile that nobody
//! has deployed never takes effect by way of a restart.

mod host;
mod switch;
mod values;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use self::host::HostGuard;
use self::switch::{Memory, SwitchGuard};
pub use self::values::{Edit, ValuesFollower, Version};
use super::collector::now_ns;
use super::staging::{defer_signals, was_interrupted};
use super::upgrade::Progress;
use crate::backend::Manifest;
use crate::driver::deploy::{Remote, Site};
use crate::operate::{Health, State, Status};
use crate::source::Diagnostic;

const INTERVAL: Duration = Duration::from_millis(200);
/// A controller often wipes a switch twice, so an attempt that fails is no news until this has passed.
const PATIENCE: Duration = Duration::from_secs(2);

pub enum News {
    Restored(Status),
    Failed(Diagnostic),
}

/// The devices to follow, and the build that they run.
pub struct Followed {
    pub remotes: Vec<(usize, Remote)>,
    pub sites: Vec<Site>,
    pub manifest: Manifest,
    /// The output folder.
    pub folder: PathBuf,
}

/// Says whether the threads are to go on. They stop when the followers go, or an upgrade begins.
#[derive(Clone)]
struct Duty {
    folder: PathBuf,
    progress: Progress,
    followers: Weak<()>,
}

impl Duty {
    fn lasts(&self) -> bool {
        !was_interrupted()
            && self.followers.strong_count() > 0
            && Progress::read(&self.folder) == self.progress
    }
}

/// Threads for each device, which run for as long as this lives.
pub struct Followers {
    switches: HashMap<String, Arc<Mutex<Memory>>>,
    hosts: Vec<Arc<Mutex<HostGuard>>>,
    news: Receiver<News>,
    /// Keeps the channel open where there is no device.
    _sender: Sender<News>,
    _alive: Arc<()>,
}

impl Followers {
    pub fn start(followed: &Followed) -> Result<Followers, Diagnostic> {
        defer_signals();
        let (manifest, (sender, news)) = (Arc::new(followed.manifest.clone()), mpsc::channel());
        let (mut switches, mut hosts, alive) = (HashMap::new(), Vec::new(), Arc::new(()));
        let (folder, progress) = (followed.folder.clone(), Progress::read(&followed.folder));
        let duty = Duty { folder, progress, followers: Arc::downgrade(&alive) };
        for (_, remote) in &followed.remotes {
            let (mut guard, recorder) = SwitchGuard::start(remote, &manifest, &duty)?;
            switches.insert(remote.name.clone(), guard.memory());
            thread::spawn(move || recorder.run());
            poll(&remote.name, &sender, duty.clone(), move || guard.attend());
        }
        for site in &followed.sites {
            let guard = Arc::new(Mutex::new(HostGuard::start(site)?));
            hosts.push(Arc::clone(&guard));
            poll(&site.host, &sender, duty.clone(), move || locked(&guard).attend());
        }
        Ok(Followers { switches, hosts, news, _sender: sender, _alive: alive })
    }

    /// Waits a moment for some.
    pub fn news(&self) -> Option<News> {
        self.news.recv_timeout(INTERVAL).ok()
    }

    /// From now on, these are what the switches get back, and the hosts what they now have.
    fn adopt(&self, states: Vec<(String, State)>) {
        self.hosts.iter().for_each(|guard| locked(guard).adopt());
        for (name, state) in states {
            if let Some(memory) = self.switches.get(&name) {
                locked(memory).replace(state);
            }
        }
    }

    /// The hosts that are meant to have no checker.
    fn detached(&self) -> Vec<String> {
        let guards = self.hosts.iter().map(|guard| locked(guard));
        guards.filter(|it| it.is_detached()).map(|it| it.site.host.clone()).collect()
    }
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread. `attend` looks at a device once, and returns whether it has restored the checker.
fn poll(
    name: &str,
    sender: &Sender<News>,
    duty: Duty,
    mut attend: impl FnMut() -> Result<bool, Diagnostic> + Send + 'static,
) {
    let (name, sender) = (name.to_owned(), sender.clone());
    thread::spawn(move || {
        let (mut failing_since, mut told) = (None, None);
        while duty.lasts() {
            let started = Instant::now();
            let news = match attend() {
                Ok(has_restored) => {
                    (failing_since, told) = (None, None);
                    has_restored.then(|| {
                        let (time_ns, name, health) = (now_ns(), name.clone(), Health::Loaded);
                        News::Restored(Status { time_ns, name, health, was_loaded: true })
                    })
                }
                Err(error) => {
                    let is_lasting = failing_since.get_or_insert(started).elapsed() > PATIENCE;
                    let is_new = is_lasting
                        && told.replace(error.title.clone()).is_none_or(|it| it != error.title);
                    is_new.then_some(News::Failed(error))
                }
            };
            if news.is_some_and(|news| sender.send(news).is_err()) {
                return;
            }
            thread::sleep(if told.is_some() { 2 * INTERVAL } else { INTERVAL });
        }
    });
}
