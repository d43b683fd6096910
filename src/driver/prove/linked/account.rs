//! Saying what a difference is, and whether the simulator's runs show it.

use super::witness::{Found, Replayer};
use crate::driver::prove::witness::Case;
use crate::driver::run::{Emission, Observer};
use crate::network::topology::Port;
use crate::sim::Network;
use crate::source::{Context, counted};
use crate::verify::linked::{Deviation, Difference, Event};

/// How many pipes a Tofino has, each with its own registers.
const PIPES: usize = 4;

pub(super) struct Run {
    pub network: Network,
    pub emissions: Vec<Emission>,
}

impl Run {
    fn sent(&self, switch: usize, port: Port) -> impl Iterator<Item = &[u8]> {
        let there = self.emissions.iter().filter(move |it| (it.switch, it.port) == (switch, port));
        there.map(|it| &it.frame[..])
    }
}

impl Replayer<'_> {
    /// The deviation in a few words, and whether the runs show it.
    pub(super) fn examine(
        &self,
        cx: &Context,
        found: &Found,
        case: &Case,
        plain: &Run,
        linked: &Run,
    ) -> (String, bool) {
        let (logic, solution) = (&found.symbolic.logic, &found.witness.solution);
        let (&Difference { switch, ref deviation, .. }, topology) =
            (found.difference, &self.subject.project.topology);
        let name = &topology.switches[switch].name;
        let port_of = |port| solution.count(logic, port) as Port;
        let is_missing = |port, frame: &[u8]| {
            let [plain, linked] =
                [plain, linked].map(|it| it.sent(switch, port).filter(|it| *it == frame).count());
            linked < plain
        };
        let reports = Observer::new(topology, &self.linked)
            .observe(case.last.host, &linked.emissions)
            .reports;
        let is_reported = |event: usize| {
            let mut fired = reports.iter().flat_map(|it| &it.1.fired);
            fired.any(|it| self.build.checker.statements[it.statement].1 == event)
        };
        match deviation {
            Deviation::Passed { port } => {
                let port = port_of(port);
                let told = format!("it must be dropped, and leaves by port {port} of {name}");
                (told, linked.sent(switch, port).next().is_some())
            }
            Deviation::Lost { port, frame } => {
                let (port, frame) = (port_of(port), frame.bytes(found.symbolic, solution));
                (
                    format!("it must leave by port {port} of {name}, and does not"),
                    is_missing(port, &frame),
                )
            }
            Deviation::Changed { port, frame, instead } => {
                let (port, [frame, instead]) =
                    (port_of(port), [frame, instead].map(|it| it.bytes(found.symbolic, solution)));
                let how = change(
                    &frame,
                    linked.sent(switch, port).find(|it| *it != frame).unwrap_or(&instead),
                );
                (format!("it leaves by port {port} of {name} {how}"), is_missing(port, &frame))
            }
            Deviation::Extra { port } => {
                let port = port_of(port);
                let told = format!(
                    "{name} sends a frame by port {port} that it does not send without tpc"
                );
                let is_packet =
                    |frame: &&[u8]| self.linked.report_in(topology, switch, port, frame).is_none();
                (
                    told,
                    linked.sent(switch, port).filter(is_packet).count()
                        > plain.sent(switch, port).count(),
                )
            }
            Deviation::Unreported(events) => {
                let told =
                    format!("{} is not reported", self.describe(cx, events[0], events.len() > 1));
                (told, !events.iter().any(|&it| is_reported(it)))
            }
            &Deviation::Misreported(event) => (
                format!("{} is reported wrongly", self.describe(cx, event, false)),
                is_reported(event),
            ),
            Deviation::Cell { register, index, expected } => {
                let (index, expected) = (
                    solution.count(logic, &index[..index.len().min(32)]) as u32,
                    solution.value(logic, expected),
                );
                let cells = |run: &Run| {
                    let switch = run.network.switch(switch);
                    Vec::from_iter(
                        (0..PIPES)
                            .filter_map(|pipe| switch?.register_in_pipe(register, pipe, index)),
                    )
                };
                let (found, is_sensor) =
                    (cells(linked), self.build.checker.sensors[switch].contains_key(register));
                let is_wrong =
                    if is_sensor { !found.contains(&expected) } else { found != cells(plain) };
                (
                    format!("{register}[{index}] on {name} is not left as {expected}"),
                    is_wrong && !found.is_empty(),
                )
            }
        }
    }

    /// With `is_any_stop`, it stands for every way in which its property can stop.
    fn describe(&self, cx: &Context, event: usize, is_any_stop: bool) -> String {
        let monitors = &self.subject.project.monitors;
        match &self.build.checker.events[event] {
            Event::Fault => "a fault".to_owned(),
            Event::Overflow { property } | Event::Alerts { property, .. } if is_any_stop => {
                format!("the verdict of {}", monitors[*property].name)
            }
            Event::Overflow { property } => format!("an overflow of {}", monitors[*property].name),
            Event::Alerts { property, alerts, .. } => {
                let span = monitors[*property].alerts[alerts[0].0].span;
                format!("the statement at {}:{}", cx.sources.name(span.file), cx.sources.line(span))
            }
        }
    }
}

fn change(plain: &[u8], linked: &[u8]) -> String {
    match plain.iter().zip(linked).position(|(a, b)| a != b) {
        _ if linked.len() > plain.len() => {
            format!("with {} more", counted(linked.len() - plain.len(), "byte"))
        }
        Some(at) if linked.len() == plain.len() => {
            format!("with {:#04x} for {:#04x} in byte {at}", linked[at], plain[at])
        }
        _ => "cut short".to_owned(),
    }
}
