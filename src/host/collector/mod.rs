//! Collecting reports from interfaces, hosts' checkers, P4Runtime streams or captures.

mod forwarder;
mod interface;
mod library;
pub mod log;
mod metrics;
mod poller;
mod ring;
mod stream;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use self::forwarder::Forwarder;
use self::interface::Interface;
pub use self::library::read_manifest;
use self::library::{KnownBuilds, Reload};
use self::metrics::{Metrics, Server};
use self::poller::Poller;
use self::ring::HostReports;
use super::capture::CaptureReader;
use super::xdp::Site;
use crate::driver::deploy::{Remote, for_each};
use crate::network::topology::Topology;
use crate::operate::{Folder, ResolvedReport, Status};
use crate::p4::typed::Program;
use crate::report::Damage;
use crate::source::{Diagnostic, Severity};

/// How long a thread waits before it looks whether it should stop.
const TICK: Duration = Duration::from_millis(100);
/// Frames that wait to be decoded. Beyond this, and its own buffer, the kernel or the switch drops them.
const QUEUE_LENGTH: usize = 1 << 17;
/// How many of those are decoded between two looks at the manifest.
const BATCH: usize = 256;

pub const DEFAULT_FOLD: Duration = Duration::from_secs(5);

pub struct Job {
    /// It is read again whenever it changes.
    pub manifest: PathBuf,
    pub topology: Topology,
    /// For when an upgrade adds a switch.
    pub reload: Option<Box<Reload>>,
    /// By switch's name, the program that names the headers in its reports.
    pub programs: HashMap<String, Arc<Program>>,
    pub input: Input,
    /// How long repeats are gathered.
    pub fold: Duration,
    /// Where to serve metrics.
    pub metrics: Option<SocketAddr>,
    /// The switches and hosts that are asked whether they have their checkers.
    pub polled: (Vec<Remote>, Vec<Site>),
    /// Whether their exact counters go into the metrics.
    pub wants_counts: bool,
    pub forwarder: Option<Forwarder>,
    pub max_reports: Option<u64>,
    pub max_time: Option<Duration>,
}

pub enum Input {
    Live { interfaces: Vec<String>, streams: Vec<Remote>, hosts: Vec<Site> },
    Captures(Vec<CaptureReader>),
}

pub enum Event {
    /// Every source is open.
    Ready {
        metrics: Option<SocketAddr>,
    },
    Seen(Box<ResolvedReport>),
    /// A switch or host has lost its checker, or has it again.
    Status(Status),
    Warning(Diagnostic),
    /// Nothing is waiting, so what is buffered should be shown.
    Idle,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Totals {
    pub reports: u64,
    pub damaged: u64,
    /// Reports that were sent, and dropped before they could be read.
    pub lost: u64,
}

impl Job {
    pub fn new(manifest: PathBuf, topology: Topology, input: Input) -> Job {
        Job {
            manifest,
            topology,
            reload: None,
            programs: HashMap::new(),
            input,
            fold: DEFAULT_FOLD,
            metrics: None,
            polled: Default::default(),
            wants_counts: false,
            forwarder: None,
            max_reports: None,
            max_time: None,
        }
    }
}

enum Message {
    Frame(Vec<u8>),
    /// A report, after the name of the host whose checker made it.
    FromHost(Box<(String, Vec<u8>)>),
    /// An interface or a host, and how many more of its reports the kernel has dropped.
    Lost(Box<(String, u64)>),
    Warning(Box<Diagnostic>),
}

/// What a source's thread sends to, until the collector is done.
#[derive(Clone)]
struct Outlet<'a> {
    queue: SyncSender<Message>,
    done: &'a AtomicBool,
}

impl Outlet<'_> {
    fn is_open(&self) -> bool {
        !self.done.load(Ordering::Relaxed)
    }

    fn send(&self, message: Message) {
        // It fails only once the collector is done.
        let _ = self.queue.send(message);
    }

    fn warn(&self, title: String) {
        self.send(Message::Warning(Box::new(Diagnostic::warning(title))));
    }

    fn count_lost(&self, source: &str, count: u64) {
        if count > 0 {
            self.send(Message::Lost(Box::new((source.to_owned(), count))));
        }
    }

    /// Sleeps, and returns whether to go on.
    fn pause(&self, length: Duration) -> bool {
        let started = Instant::now();
        while self.is_open() && started.elapsed() < length {
            thread::sleep(TICK);
        }
        self.is_open()
    }
}

/// Runs until `stop` is set, a limit of the job is reached, or the captures end.
pub fn collect(job: Job, stop: &AtomicBool, emit: impl FnMut(Event)) -> Result<Totals, Diagnostic> {
    let library = KnownBuilds::open(job.manifest.clone(), job.topology, job.programs)?;
    let metrics = &Arc::new(Metrics::new());
    let server = job.metrics.map(Server::bind).transpose()?;
    let ready = Event::Ready { metrics: server.as_ref().map(|server| server.address) };
    let mut collector = Collector {
        library,
        metrics,
        folder: Folder::new(job.fold.as_nanos().try_into().unwrap_or(u64::MAX)),
        forwarder: job.forwarder,
        totals: Totals::default(),
        warned_of: Vec::new(),
        stop,
        max_reports: job.max_reports.unwrap_or(u64::MAX),
        deadline: job.max_time.and_then(|length| Instant::now().checked_add(length)),
        emit,
    };
    let (queue, messages) = mpsc::sync_channel(QUEUE_LENGTH);
    let done = AtomicBool::new(false);
    let outlet = Outlet { queue, done: &done };
    let result = thread::scope(|scope| {
        let result = match job.input {
            Input::Captures(captures) => {
                (collector.emit)(ready);
                collector.replay(captures)
            }
            Input::Live { interfaces, streams, hosts } => {
                let sources = interfaces.iter().chain(hosts.iter().map(|site| &site.host));
                sources.for_each(|source| metrics.count_lost(source, 0));
                let has_streams = !streams.is_empty();
                open(&interfaces, &streams, &hosts).map(|(interfaces, streams, hosts)| {
                    let outlets = || std::iter::repeat(outlet.clone());
                    hosts
                        .into_iter()
                        .zip(outlets())
                        .for_each(|(it, to)| _ = scope.spawn(move || it.read(&to)));
                    interfaces
                        .into_iter()
                        .zip(outlets())
                        .for_each(|(it, to)| _ = scope.spawn(move || it.read(&to)));
                    streams
                        .into_iter()
                        .zip(outlets())
                        .for_each(|(it, to)| _ = scope.spawn(move || it.read(&to)));
                    server
                        .into_iter()
                        .zip(outlets())
                        .for_each(|(it, to)| _ = scope.spawn(move || it.serve(metrics, &to)));
                    (collector.emit)(ready);
                    let library = &collector.library;
                    let poller = Poller::start(job.polled, job.wants_counts, library, metrics);
                    collector.follow(&messages, poller, |library, poller| {
                        let Some(reload) = &job.reload else { return Ok(()) };
                        let added = library.admit_switches(reload)?;
                        added.iter().for_each(|it| poller.add(it.clone(), library.manifest()));
                        for remote in added.iter().filter(|_| has_streams) {
                            let (stream, to) = (stream::Stream::open(remote)?, outlet.clone());
                            scope.spawn(move || stream.read(&to));
                        }
                        Ok(())
                    });
                })
            }
        };
        done.store(true, Ordering::Relaxed);
        drop(outlet);
        // The sources hand over what they still hold, so that every report is either shown or counted.
        messages.iter().for_each(|message| collector.receive(message, now_ns()));
        result
    });
    let unshown = collector.folder.flush();
    collector.show(unshown);
    result.map(|()| collector.totals)
}

pub fn now_ns() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

type Sources = (Vec<Interface>, Vec<stream::Stream>, Vec<HostReports>);

fn open(interfaces: &[String], streams: &[Remote], hosts: &[Site]) -> Result<Sources, Diagnostic> {
    let hosts = hosts.iter().map(HostReports::open).collect::<Result<_, _>>()?;
    let interfaces =
        interfaces.iter().map(|name| Interface::open(name)).collect::<Result<_, _>>()?;
    let streams = for_each(streams, stream::Stream::open);
    Ok((interfaces, streams.into_iter().collect::<Result<_, _>>()?, hosts))
}

struct Collector<'a, Emit> {
    library: KnownBuilds,
    metrics: &'a Metrics,
    folder: Folder,
    forwarder: Option<Forwarder>,
    totals: Totals,
    /// The kinds of trouble that have been mentioned.
    warned_of: Vec<&'static str>,
    stop: &'a AtomicBool,
    max_reports: u64,
    deadline: Option<Instant>,
    emit: Emit,
}

impl<Emit: FnMut(Event)> Collector<'_, Emit> {
    fn goes_on(&self) -> bool {
        !self.stop.load(Ordering::Relaxed)
            && self.totals.reports < self.max_reports
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }

    /// Takes the frames of all captures in the order of their times.
    fn replay(&mut self, mut captures: Vec<CaptureReader>) -> Result<(), Diagnostic> {
        for at in (0..captures.len()).rev() {
            if !captures[at].advance()? {
                let warning = captures.remove(at).early_end();
                warning.into_iter().for_each(|it| (self.emit)(Event::Warning(it)));
            }
        }
        while let Some(at) = (0..captures.len()).min_by_key(|&at| captures[at].time_ns) {
            self.take(&captures[at].frame, None, captures[at].time_ns);
            if !self.goes_on() {
                break;
            }
            if !captures[at].advance()? {
                let warning = captures.remove(at).early_end();
                warning.into_iter().for_each(|it| (self.emit)(Event::Warning(it)));
            }
        }
        Ok(())
    }

    /// `admit` starts to watch the switches that a new manifest adds.
    fn follow(
        &mut self,
        messages: &Receiver<Message>,
        mut poller: Poller,
        admit: impl Fn(&mut KnownBuilds, &Poller) -> Result<(), Diagnostic>,
    ) {
        while self.goes_on() {
            let first = messages.try_recv().or_else(|_| {
                (self.emit)(Event::Idle);
                messages.recv_timeout(TICK)
            });
            let batch: Vec<Message> =
                first.into_iter().chain(messages.try_iter().take(BATCH)).collect();
            // After they have come, since a deployment writes the manifest before a switch has its codes.
            let refreshed = self.library.refresh().and_then(|is_new| {
                poller.follow(self.library.manifest());
                if is_new { admit(&mut self.library, &poller) } else { Ok(()) }
            });
            if let Err(why) = refreshed {
                (self.emit)(Event::Warning(Diagnostic { severity: Severity::Warning, ..why }));
            }
            let now = now_ns();
            let due = self.folder.due(now);
            self.show(due);
            poller.news(now).into_iter().for_each(&mut self.emit);
            batch.into_iter().for_each(|message| self.receive(message, now_ns()));
        }
    }

    fn receive(&mut self, message: Message, time_ns: u64) {
        match message {
            Message::Warning(warning) => (self.emit)(Event::Warning(*warning)),
            Message::Lost(lost) => {
                let (source, count) = *lost;
                self.totals.lost += count;
                self.metrics.count_lost(&source, count);
                self.warn_once("lost", || {
                    format!("reports from `{source}` are lost: they come faster than they are read")
                });
            }
            _ if self.totals.reports >= self.max_reports => {}
            Message::Frame(frame) => self.take(&frame, None, time_ns),
            Message::FromHost(report) => self.take(&report.1, Some(report.0), time_ns),
        }
    }

    fn warn_once(&mut self, kind: &'static str, title: impl FnOnce() -> String) {
        if !self.warned_of.contains(&kind) {
            self.warned_of.push(kind);
            let warning = Diagnostic::warning(title()).note("more of this kind are only counted");
            (self.emit)(Event::Warning(warning));
        }
    }

    fn take(&mut self, frame: &[u8], host: Option<String>, time_ns: u64) {
        let damage = match self.library.decode(frame, time_ns) {
            Ok((resolved, build)) => {
                let warning =
                    self.forwarder.as_mut().and_then(|it| it.send(&resolved.report, build));
                warning.into_iter().for_each(|it| (self.emit)(Event::Warning(it)));
                let resolved = ResolvedReport { host, ..resolved };
                self.totals.reports += 1;
                self.metrics.count_report(&resolved);
                let shown = self.folder.add(resolved);
                return self.show(shown);
            }
            Err(damage) => damage,
        };
        let reason = match damage {
            Damage::NotAReport => return,
            Damage::CutShort => "cut_short",
            Damage::OtherVersion(_) => "other_version",
            Damage::OtherBuild(_) => "other_build",
            Damage::Inconsistent => "inconsistent",
        };
        self.totals.damaged += 1;
        self.metrics.count_damage(reason);
        self.warn_once(reason, || format!("a report is skipped: {damage}"));
    }

    fn show(&mut self, sightings: Vec<ResolvedReport>) {
        sightings.into_iter().for_each(|resolved| (self.emit)(Event::Seen(Box::new(resolved))));
    }
}
