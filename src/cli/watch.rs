//! `tpc watch`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::ProgressBar;
use signal_hook::consts::TERM_SIGNALS;
use signal_hook::flag;

use super::flags::Flags;
use super::remotes::{RemoteFlags, seconds};
use super::session::{Session, Verdict};
use crate::driver::build::MANIFEST;
use crate::driver::deploy::Remote;
use crate::driver::deploy::selection::Selection;
use crate::host::capture::CaptureReader;
use crate::host::collector::log::{Log, json_line};
use crate::host::collector::{self, DEFAULT_FOLD, Event, Forwarder, Input, Job};
use crate::host::{Disk, tell};
use crate::network::topology::Topology;
use crate::operate::{DEFAULT_DOMAIN, ResolvedReport};
use crate::project::{Format, Settings, load_bare_topology, readable_programs};
use crate::source::{Context, Diagnostic, Reported, counted, printable};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true).arg("hosts"))]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Listen on an interface that a report port leads to
    #[arg(
        short,
        long,
        value_name = "NAME",
        value_delimiter = ',',
        group = "source",
        help_heading = "Watching"
    )]
    interface: Vec<String>,
    /// Listen to the switches' P4Runtime streams
    #[arg(long, group = "source", help_heading = "Watching")]
    stream: bool,
    /// Read a pcap or pcapng file
    #[arg(short = 'r', long, value_name = "FILE", group = "source", conflicts_with_all = ["interface", "stream", "hosts", "metrics"], help_heading = "Watching")]
    capture: Vec<PathBuf>,
    /// How long repeats are gathered into one line; 0 shows every report [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Watching")]
    fold: Option<Duration>,
    /// Also append JSON Lines to a file
    #[arg(long, value_name = "FILE", help_heading = "Watching")]
    jsonl: Option<PathBuf>,
    /// Serve Prometheus metrics; a port alone is on loopback
    #[arg(long, value_name = "[IP:]PORT", value_parser = listening_address, help_heading = "Watching")]
    metrics: Option<SocketAddr>,
    /// Add the switches' and hosts' exact counters to the metrics
    #[arg(long, requires = "metrics", help_heading = "Watching")]
    counters: bool,
    /// Also send every report over UDP as a Telemetry Report 2.0; a port alone is on loopback
    #[arg(long, value_name = "[IP:]PORT", value_parser = listening_address, help_heading = "Watching")]
    forward: Option<SocketAddr>,
    /// The Domain Specific ID of those reports [default: 29808]
    #[arg(long, value_name = "N", requires = "forward", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Watching")]
    forward_domain: Option<u16>,
    /// Stop after this many reports
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Watching")]
    count: Option<u64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Watching")]
    duration: Option<Duration>,
    #[command(flatten)]
    remotes: RemoteFlags,
}

fn listening_address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "expected a port, or `IP:PORT`")
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = session.settings(arguments.flags.clone())?;
    let job = job(session, &settings, &arguments)?;
    let is_live = matches!(job.input, Input::Live { .. });
    let log = arguments.jsonl.as_deref().map(|path| Log::open(&session.disk, path, &job.manifest));
    let mut log = session.check(log.transpose())?;
    session.show_diagnostics();

    // The first signal lets the last counts be shown, and a second ends the process.
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        let _ = flag::register_conditional_default(signal, Arc::clone(&stop));
        let _ = flag::register(signal, Arc::clone(&stop));
    }
    let mut logged = Ok(());
    let totals = collector::collect(job, &stop, |event| {
        match event {
            Event::Ready { metrics: Some(address) } => {
                tell(&format!("watching; metrics are at http://{address}/metrics"));
            }
            Event::Ready { .. } if is_live => tell("watching"),
            Event::Ready { .. } | Event::Idle => session.terminal.flush(),
            // Shown directly, since a long watch must neither keep its warnings nor run out of them.
            Event::Warning(warning) => {
                session.terminal.flush();
                let text = warning.render(&session.cx.sources, false);
                text.trim_end().lines().for_each(|line| tell(&printable(line)));
            }
            Event::Seen(resolved) => {
                print(session, settings.format, &resolved);
                if let (Some(log), Ok(())) = (&mut log, &logged) {
                    logged = log.append(&resolved);
                }
            }
            Event::Status(status) => {
                match settings.format {
                    Format::Json => session.terminal.write(json_line(&status.as_json())),
                    Format::Text => session.terminal.line(printable(&status.line())),
                }
                // The file is a record of what happened, and not of how the watch found things.
                if let (Some(log), Ok(()), true) = (&mut log, &logged, status.was_loaded) {
                    logged = log.append(&status.as_json());
                }
            }
        }
        if logged.is_err() || session.terminal.is_closed() {
            stop.store(true, Ordering::Relaxed);
        }
    });
    let totals = session.check(logged.and(totals))?;
    session.terminal.flush();
    let lost = if is_live { format!(", {} lost", totals.lost) } else { String::new() };
    tell(&format!("{}, {} damaged{lost}", counted(totals.reports, "report"), totals.damaged));
    Ok(Verdict::Passed)
}

fn job(session: &mut Session, settings: &Settings, arguments: &Arguments) -> Result<Job, Reported> {
    let topology = load_bare_topology(&mut session.cx, &session.disk, settings)?;
    let selection = arguments.remotes.selection();
    let remotes = selection.resolve(&mut session.cx, &session.disk, settings, &topology)?;
    let remotes_if = |is_wanted| -> Vec<Remote> {
        remotes.iter().filter(|_| is_wanted).map(|(_, remote)| remote.clone()).collect()
    };
    if arguments.stream {
        warn_of_other_ports(session, &topology, &remotes);
    }
    let manifest = settings.output_folder().join(MANIFEST);
    let hosts = match selection.names_hosts() {
        true => {
            let manifest = session.check(collector::read_manifest(&manifest))?;
            session.check(selection.sites(&manifest, Vec::new()))?
        }
        false => Vec::new(),
    };
    let input = if arguments.capture.is_empty() {
        let interfaces: indexmap::IndexSet<String> = arguments.interface.iter().cloned().collect();
        Input::Live {
            interfaces: Vec::from_iter(interfaces),
            streams: remotes_if(arguments.stream),
            hosts: hosts.clone(),
        }
    } else {
        let open =
            |path: &PathBuf| CaptureReader::open(&session.disk, path, &ProgressBar::hidden());
        let captures = arguments.capture.iter().map(open).collect();
        Input::Captures(session.check(captures)?)
    };
    let domain = arguments.forward_domain.unwrap_or(DEFAULT_DOMAIN);
    let forwarder = arguments.forward.map(|collector| Forwarder::open(collector, domain));
    let own_settings = settings.clone();
    Ok(Job {
        reload: Some(Box::new(move || reload(&own_settings, &selection))),
        forwarder: session.check(forwarder.transpose())?,
        fold: arguments.fold.unwrap_or(DEFAULT_FOLD),
        metrics: arguments.metrics,
        polled: (remotes_if(true), hosts),
        wants_counts: arguments.counters,
        programs: readable_programs(&session.disk, settings, &topology),
        max_reports: arguments.count,
        max_time: arguments.duration,
        ..Job::new(manifest, topology, input)
    })
}

fn reload(
    settings: &Settings,
    selection: &Selection,
) -> Result<(Topology, Vec<Remote>), Diagnostic> {
    let (cx, disk) = (&mut Context::default(), &Disk::default());
    let read = load_bare_topology(cx, disk, settings).and_then(|topology| {
        let remotes = selection.resolve(cx, disk, settings, &topology)?;
        Ok((topology, remotes.into_iter().map(|it| it.1).collect()))
    });
    read.map_err(|Reported| {
        Diagnostic::error("a new switch is not watched, since the topology cannot be read")
            .hint("`tpc topology` says why")
    })
}

fn warn_of_other_ports(session: &mut Session, topology: &Topology, remotes: &[(usize, Remote)]) {
    let mut switches = remotes.iter().map(|(position, _)| &topology.switches[*position]);
    if let Some(switch) = switches.find(|switch| switch.cpu_port != Some(switch.report_port)) {
        let (name, port) = (&switch.name, switch.report_port);
        session.cx.warn(
            Diagnostic::warning(format!("`{name}` streams reports only if {port} is its CPU port"))
                .hint("give each switch a `cpu_port` in the topology, and no other `report_port`"),
        );
    }
}

fn print(session: &mut Session, format: Format, resolved: &ResolvedReport) {
    match format {
        Format::Json => session.terminal.write(json_line(resolved)),
        Format::Text => resolved.lines().iter().for_each(|it| session.terminal.line(printable(it))),
    }
}
