//! Replaying a witness on the linked network, and writing it as a capture and a scenario.

use toml::{Table, Value};

use super::report::Counterexample;
use crate::backend::Rollout;
use crate::driver::build::{BuildOptions, Builder, Deployment};
use crate::driver::explain::Replayer;
use crate::driver::proof::{Replay, Subject, send_on};
use crate::driver::run::Packet;
use crate::monitor::Monitor;
use crate::network::topology::Endpoint;
use crate::packet::pcap::capture_of;
use crate::place::Mode;
use crate::project::Project;
use crate::report::{Fired, Kind};
use crate::source::{Context, Reported};
use crate::verify::property::Cause;
use crate::verify::walk::Source;

/// Paths longer than this, as in a loop, are not written into a scenario.
const MAX_EXPECTED_SWITCHES: usize = 1024;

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
        (packet, link): (Packet, Option<Source>),
        shown: &mut Counterexample,
    ) -> Result<bool, Reported> {
        let mut project = self.subject.project.clone();
        if let Some(source @ Source { switch, port, .. }) = link {
            send_on(&mut project.topology, source);
            let (host, switch) =
                (&project.topology.hosts[packet.0].name, &project.topology.switches[switch].name);
            shown.reason = Some(format!(
                "it is sent to port {port} of {switch}; to run the witness, list that link of {host} first"
            ));
        }
        let cause = property.map(|(_, cause)| cause);
        for mode in self.isolate(&mut project, property, shown.path.len()) {
            let Some((replay, builder, deployment)) = replay(cx, &project, mode, packet) else {
                continue;
            };
            let reports = replay.seen.reports.iter();
            let mut fired =
                reports.flat_map(|(at, report)| report.fired.iter().map(|it| (*at, it)));
            let caught = property.and_then(|(at, cause)| {
                fired.find(|(_, it)| is_of(cx, &self.subject.project.monitors[at], cause, it))
            });
            if caught.is_none() && (cause.is_some() || !replay.loops) {
                continue;
            }
            let names = &project.topology.switches;
            shown.path = replay.seen.path.iter().map(|&at| names[at].name.clone()).collect();
            shown.at = caught.map(|(at, _)| names[at].name.clone());
            shown.values = caught.map(|(_, it)| it.values.clone()).unwrap_or_default();
            let (from, at) = (Endpoint::Host(packet.0), caught.map(|(at, _)| at));
            let mut replayer = Replayer::new(cx, builder, deployment);
            shown.account = Some(replayer.account_of(cx, from, packet.1, at)?);
            let stem = if earlier == 0 {
                format!("{name}.witness")
            } else {
                format!("{name}.witness-{}", earlier + 1)
            };
            let mode = project.settings.mode.ne(&mode).then_some(mode);
            let scenario = self.scenario(cx, &project, (&stem, mode), packet, &replay);
            let capture = capture_of(packet.1).map_err(|error| cx.error(error))?;
            for (field, extension, bytes) in
                [(&mut shown.pcap, "pcap", capture), (&mut shown.scenario, "toml", scenario.into())]
            {
                let file = format!("{stem}.{extension}");
                *field = Some(project.settings.output_folder().join(&file).display().to_string());
                self.files.push((file, bytes));
            }
            return Ok(true);
        }
        Ok(false)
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

    /// It expects all that the simulator showed.
    fn scenario(
        &self,
        cx: &Context,
        project: &Project,
        (name, mode): (&str, Option<Mode>),
        (host, frame): Packet,
        replay: &Replay,
    ) -> String {
        let (topology, mut scenario) = (&project.topology, self.planted(cx).unwrap_or_default());
        let switch = |at: usize| Value::from(&topology.switches[at].name[..]);
        let mut send = Table::new();
        send.insert("from".into(), topology.hosts[host].name.clone().into());
        send.insert("frame".into(), hex::encode(frame).into());
        let mut add = |key: &str, value: Value| {
            if let Value::Array(list) = send.entry(key).or_insert(Value::Array(Vec::new())) {
                list.push(value);
            }
        };
        for (at, report) in &replay.seen.reports {
            for Fired { kind, property, .. } in &report.fired {
                let (key, what) = match (kind, property) {
                    (Kind::Reject, Some(name)) => ("rejected", ("by", Value::from(&name[..]))),
                    (Kind::Report, Some(name)) => ("reported", ("by", Value::from(&name[..]))),
                    _ => ("fault", ("kind", format!("{kind:?}").to_lowercase().into())),
                };
                add(
                    key,
                    Table::from_iter([(what.0.to_owned(), what.1), ("at".to_owned(), switch(*at))])
                        .into(),
                );
            }
        }
        if !project.monitors.is_empty() {
            replay
                .seen
                .delivered
                .iter()
                .for_each(|&at| add("delivered", topology.hosts[at].name.clone().into()));
        } else if replay.seen.path.len() <= MAX_EXPECTED_SWITCHES {
            replay.seen.path.iter().for_each(|&at| add("path", switch(at)));
        }
        scenario.insert("name".into(), name.into());
        scenario.remove("mode");
        scenario.remove("step");
        scenario.extend(
            mode.map(|it| ("mode".to_owned(), if it == Mode::Hop { "hop" } else { "edge" }.into())),
        );
        scenario.extend(project.settings.max_hops.map(|hops| ("max_hops".to_owned(), hops.into())));
        scenario.insert("send".into(), vec![send].into());
        let mut monitors = project.monitors.iter().zip(&project.rollout);
        let with = match monitors.find(|(_, rollout)| **rollout != Some(Rollout::Off)) {
            Some((it, _)) if project.monitors.len() > 1 => {
                format!("`--rollout off,{}=enforce`", it.name)
            }
            Some((it, _)) => format!("only the property {:?}", it.name),
            None => "`--rollout off`, or no property".to_owned(),
        };
        let file = Table::from_iter([("scenario".to_owned(), vec![scenario].into())]);
        format!("# Found by `tpc verify`. Run it with {with}.\n\n{file}")
    }

    /// The scenario whose faults were planted, as its file has it.
    fn planted(&self, cx: &Context) -> Option<Table> {
        let planted = self.subject.planted.as_ref()?;
        let file: Table = cx.sources.text(planted.sends.first()?.span.file).parse().ok()?;
        let listed = file.get("scenario")?;
        let mut all = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice).iter();
        all.find(|it| it.get("name").and_then(Value::as_str) == Some(&planted.name))?
            .as_table()
            .cloned()
    }
}

/// Nothing where the property cannot be placed in this mode.
fn replay<'a>(
    cx: &mut Context,
    project: &'a Project,
    mode: Mode,
    packet: Packet,
) -> Option<(Replay, Builder<'a>, Deployment)> {
    let mut builder = Builder::new(project);
    cx.quietly(|cx| {
        let deployment = match project.monitors.is_empty() {
            true => builder.unlinked(cx)?,
            false => {
                builder.link(cx, BuildOptions { mode: Some(mode), ..BuildOptions::default() })?
            }
        };
        Ok((Replay::run(cx, &mut builder, &deployment, packet)?, builder, deployment))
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
        Cause::Unjudged(_) => false,
    }
}
