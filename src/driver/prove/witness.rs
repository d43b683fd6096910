//! Replaying a witness on the linked network, and writing it as a capture and a scenario.

use super::report::Counterexample;
use super::scenario::WitnessScenario;
use crate::backend::Rollout;
use crate::driver::build::{BuildOptions, Builder, Deployment};
use crate::driver::explain::Replayer;
use crate::driver::proof::{Replay, Sent, Subject};
use crate::monitor::Monitor;
use crate::network::topology::Endpoint;
use crate::packet::pcap::{Frame, pcap};
use crate::place::Mode;
use crate::project::Project;
use crate::report::{Fired, Kind};
use crate::source::{Context, Reported};
use crate::verify::property::Cause;

/// Between the packets of a capture.
const GAP_NS: u64 = 100_000_000;

/// What to do to a fresh network.
pub struct Case {
    /// The links that fail first.
    pub down: Vec<[Endpoint; 2]>,
    pub earlier: Vec<Sent>,
    pub last: Sent,
}

pub struct WitnessChecker<'a> {
    subject: &'a Subject,
    pub files: Vec<(String, Vec<u8>)>,
}

/// Whether `file` is one of the witnesses of the claim with this name.
pub fn is_file_of(name: &str, file: &str) -> bool {
    let stem = file.strip_suffix(".pcap").or(file.strip_suffix(".toml"));
    let number = stem.and_then(|stem| stem.strip_prefix(name)?.strip_prefix(".witness"));
    number.is_some_and(|it| {
        it.is_empty() || it.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok())
    })
}

impl<'a> WitnessChecker<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        WitnessChecker { subject, files: Vec::new() }
    }

    /// Whether the simulator bears the witness out. If so, its files are added, after `name` and
    /// the count of earlier ones. With no property, the packet must loop.
    pub fn confirm(
        &mut self,
        cx: &mut Context,
        name: &str,
        earlier: usize,
        property: Option<(usize, Cause)>,
        case: &Case,
        shown: &mut Counterexample,
    ) -> Result<bool, Reported> {
        let mut project = self.subject.project.clone();
        let (from, frame) = (case.last.entrance(), &case.last.frame[..]);
        for mode in self.isolate(&mut project, property, shown.path.len()) {
            let Some((replay, builder, deployment)) = replay(cx, &project, mode, case) else {
                continue;
            };
            let reports = replay.seen.reports.iter();
            let mut fired =
                reports.flat_map(|(at, report)| report.fired.iter().map(|it| (*at, it)));
            let caught = property.and_then(|(at, cause)| {
                fired.find(|(_, it)| is_of(cx, &self.subject.project.monitors[at], cause, it))
            });
            let is_loss = matches!(property, Some((_, Cause::Loss(_))));
            if caught.is_none() && !is_loss && (property.is_some() || !replay.loops) {
                continue;
            }
            let mut replayer = Replayer::new(cx, builder, deployment);
            replayer.earlier =
                case.earlier.iter().map(|it| (it.entrance(), it.frame.clone())).collect();
            shown.account = match is_loss {
                true => replayer.account_of_loss(cx, from, frame)?,
                false => Some(replayer.account_of(cx, from, frame, caught.map(|it| it.0))?),
            };
            if shown.account.is_none() {
                continue;
            }
            let names = &project.topology.switches;
            shown.path = replay.seen.path.iter().map(|&at| names[at].name.clone()).collect();
            shown.at = caught.map(|(at, _)| names[at].name.clone());
            shown.values = caught.map(|(_, it)| it.values.clone()).unwrap_or_default();
            shown.reason = remarks(&project, case, is_loss);
            let name = &match earlier {
                0 => format!("{name}.witness"),
                _ => format!("{name}.witness-{}", earlier + 1),
            };
            let (planted, mode) =
                (self.subject.planted.as_ref(), project.settings.mode.ne(&mode).then_some(mode));
            let (project, replay) = (&project, &replay);
            self.add_files(
                cx,
                &WitnessScenario { project, planted, name, mode, case, replay },
                shown,
            )?;
            return Ok(true);
        }
        Ok(false)
    }

    fn add_files(
        &mut self,
        cx: &mut Context,
        scenario: &WitnessScenario,
        shown: &mut Counterexample,
    ) -> Result<(), Reported> {
        let frames = (scenario.case.packets().zip(0..))
            .map(|(sent, at)| Frame { time_ns: at * GAP_NS, bytes: sent.frame.clone() });
        let capture = pcap(&Vec::from_iter(frames)).map_err(|error| cx.error(error))?;
        let mut add = |extension: &str, bytes: Vec<u8>| {
            let file = format!("{}.{extension}", scenario.name);
            let path = scenario.project.settings.output_folder().join(&file);
            self.files.push((file, bytes));
            path.display().to_string()
        };
        shown.pcap = Some(add("pcap", capture));
        // Only hosts send in a scenario.
        if !scenario.case.packets().any(|it| it.link.is_some_and(|it| it.is_cpu())) {
            shown.scenario = Some(add("toml", scenario.text(cx).into()));
        }
        Ok(())
    }

    /// Keeps other properties from dropping the packet first. Gives the modes to try.
    fn isolate(
        &self,
        project: &mut Project,
        property: Option<(usize, Cause)>,
        hops: usize,
    ) -> Vec<Mode> {
        if let Some((own, Cause::LongPath(_))) = property {
            // The question is what this very build does, so only the rollout may change.
            let rollout = |at| Some(if at == own { Rollout::Enforce } else { Rollout::Off });
            project.rollout = (0..project.monitors.len()).map(rollout).collect();
            return vec![project.settings.mode];
        }
        project.monitors = Vec::from_iter(property.map(|(at, _)| project.monitors[at].clone()));
        project.rollout = vec![None; project.monitors.len()];
        if !matches!(property, Some((_, Cause::Overflow(None)))) {
            project.settings.max_hops =
                Some(self.subject.max_hops.max(hops.min(u8::MAX.into()) as u32));
        }
        vec![project.settings.mode, Mode::Hop, Mode::Edge]
    }
}

impl Case {
    fn packets(&self) -> impl Iterator<Item = &Sent> {
        self.earlier.iter().chain([&self.last])
    }
}

/// What a reader needs to know to run a witness, or to make sense of it.
fn remarks(project: &Project, case: &Case, is_loss: bool) -> Option<String> {
    let topology = &project.topology;
    let links = case.packets().filter_map(|it| it.link).filter(|it| !it.is_cpu()).map(|link| {
        let (host, switch) = (&topology.hosts[link.host].name, &topology.switches[link.switch].name);
        let port = link.port;
        format!("it is sent to port {port} of {switch}; to run the witness, list that link of {host} first")
    });
    let loss = is_loss.then(|| "it is lost on a failed link, so no checker reports it".to_owned());
    let remarks = indexmap::IndexSet::<String>::from_iter(loss.into_iter().chain(links));
    (!remarks.is_empty()).then(|| Vec::from_iter(remarks).join("; "))
}

/// Nothing where the property cannot be placed in this mode.
fn replay<'a>(
    cx: &mut Context,
    project: &'a Project,
    mode: Mode,
    case: &Case,
) -> Option<(Replay, Builder<'a>, Deployment)> {
    let mut builder = Builder::new(project);
    cx.quietly(|cx| {
        let deployment = match project.monitors.is_empty() {
            true => builder.unlinked(cx)?,
            false => {
                builder.link(cx, BuildOptions { mode: Some(mode), ..BuildOptions::default() })?
            }
        };
        let deployment = deployment.with_failures(cx, project, &case.down)?;
        let replay = Replay::run(cx, &mut builder, &deployment, &case.earlier, &case.last)?;
        Ok((replay, builder, deployment))
    })
}

/// A switch may reject a looping packet before its lists are full.
fn is_of(cx: &Context, monitor: &Monitor, cause: Cause, fired: &Fired) -> bool {
    match cause {
        Cause::Alert(id) => {
            let line = cx.sources.line(monitor.alerts[id.0].span);
            matches!(fired.kind, Kind::Reject | Kind::Report)
                && fired.place.as_ref().is_some_and(|it| it.line == line)
        }
        Cause::Overflow(Some(_)) => fired.kind == Kind::Overflow,
        Cause::Overflow(None) => matches!(fired.kind, Kind::Overflow | Kind::Reject),
        // An INT stack with no room left is incomplete.
        Cause::LongPath(_) => {
            matches!(fired.kind, Kind::Overflow | Kind::Unknown)
                && fired.property.as_ref().is_none_or(|it| *it == monitor.name)
        }
        Cause::Loss(_) | Cause::Unjudged(_) => false,
    }
}
