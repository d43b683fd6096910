//! Solving backwards: which packets of which hosts come to a switch as a report says.

use serde_json::Value;

use super::received::{ReceivedReport, Statement};
use crate::network::topology::MAX_PORT;
use crate::report::{FRAME_BYTES, Kind};
use crate::source::Sources;
use crate::verify::logic::{Bit, Word};
use crate::verify::property::{Cause, Property, SymbolicChecker, Trace};
use crate::verify::switch::{Arrival, Departure, Fate};
use crate::verify::walk::{End, Net, PathAnalysis, Sender, Visit, Walk};
use crate::verify::{Frame, SymbolicInputs};

/// A byte that depends on more inputs than this is taken for part of a checksum.
const MAX_PLAIN_INPUTS: usize = 96;

/// Packets that leave a switch, or that it drops.
struct Passage {
    switch: usize,
    when: Bit,
    arrival: Arrival,
    /// The port and the frame.
    sent: Option<(Word, Frame)>,
}

/// The properties, and a record of what passes each switch.
struct Recorder<'a> {
    checker: SymbolicChecker<'a>,
    passages: Vec<Passage>,
}

impl PathAnalysis for Recorder<'_> {
    type State = Vec<Trace>;
    type Key = ();

    fn key(&self, _: &Vec<Trace>) {}

    fn merge(&self, cases: &[(Bit, &Vec<Trace>)]) -> Vec<Trace> {
        self.checker.merge(cases)
    }

    fn accepts_a_part(&self) -> bool {
        true
    }

    fn arrive(&mut self, visit: &Visit, traces: &mut Vec<Trace>) {
        self.checker.arrive(visit, traces);
    }

    fn depart(&mut self, visit: &Visit, departure: &Departure, traces: &mut Vec<Trace>) {
        self.checker.depart(visit, departure, traces);
        let sent = match &departure.fate {
            Fate::Sent { port, frame, .. } => {
                Some((port.clone(), frame.clone().unwrap_or_default()))
            }
            Fate::Dropped(_) => None,
        };
        let (when, arrival) = (departure.path.when, visit.arrival.clone());
        self.passages.push(Passage { switch: visit.switch, when, arrival, sent });
    }
}

/// How closely a packet must fit a report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Every byte is the report's, and the property's statement fires.
    Exact,
    /// Every byte is the report's, and the packet may be one that a checker catches on its way.
    Bytes,
    /// Only what no device, placement or checksum can change. What this rules out cannot happen.
    Loose,
}

/// Every packet of every host, followed once for all reports.
pub struct Search<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub sender: Sender,
    pub walk: Walk<Vec<Trace>>,
    net: &'a Net<'a>,
    properties: &'a [Property<'a>],
    recorder: Recorder<'a>,
}

impl<'a> Search<'a> {
    /// A project's assumptions do not bind a real host, so none is made.
    pub fn new(
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        properties: &'a [Property<'a>],
        max_hops: u32,
        loop_links: usize,
    ) -> Self {
        let sender = Sender::any_host(symbolic, net);
        let sent = sender.share(symbolic, &net.sources(), Bit::TRUE);
        let checker = SymbolicChecker::new(symbolic, net, properties, max_hops);
        let (state, mut recorder) =
            (checker.path_state(), Recorder { checker, passages: Vec::new() });
        let walk = net.walk(symbolic, &sent, (&mut recorder, state), loop_links);
        Search { symbolic, sender, walk, net, properties, recorder }
    }

    /// The packets that may give `report` at `switch`.
    pub fn fitting(
        &self,
        sources: &Sources,
        report: &ReceivedReport,
        switch: usize,
        fit: Fit,
    ) -> Bit {
        let logic = &self.symbolic.logic;
        let reads_dropped = self.properties.iter().any(|it| it.monitor.reads_dropped.is_some());
        let may_be_lost = report.egress_port > MAX_PORT || report.dropped && reads_dropped;
        let here = self.recorder.passages.iter().filter(|it| it.switch == switch);
        let passing = here.map(|Passage { when, arrival, sent, .. }| {
            let came = logic.and(*when, logic.is(&arrival.port, report.ingress_port));
            let (came, frame) = match sent {
                Some((port, frame)) => (logic.and(came, logic.is(port, report.egress_port)), frame),
                None if !may_be_lost => return Bit::FALSE,
                // How far the program had rewritten a frame that it dropped is not known.
                None if fit == Fit::Loose => return came,
                None => (came, &arrival.frame),
            };
            if logic.may(came) {
                logic.and(came, self.is_frame(frame, &report.frame, fit))
            } else {
                Bit::FALSE
            }
        });
        let passing = logic.any(Vec::from_iter(passing));
        let fired =
            report.fired.iter().map(|it| logic.and(self.fires(sources, it, fit), self.took(it)));
        logic.and(passing, logic.all(Vec::from_iter(fired)))
    }

    fn is_frame(&self, frame: &Frame, bytes: &[u8], fit: Fit) -> Bit {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        let mut bytes = &bytes[..bytes.len().min(FRAME_BYTES)];
        if fit == Fit::Loose {
            // A link pads a short frame with zeros.
            bytes = &bytes[..bytes.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1)];
        }
        let length = match fit != Fit::Loose && bytes.len() < FRAME_BYTES {
            true => logic.and(
                frame.has_bytes(symbolic, bytes.len()),
                !frame.has_bytes(symbolic, bytes.len() + 1),
            ),
            false => frame.has_bytes(symbolic, bytes.len()),
        };
        let wire = frame.wire(symbolic, 0..bytes.len());
        // The report is a copy, whose checksums are computed without the packet's metadata.
        let is_compared = |bits: &[Bit]| {
            fit != Fit::Loose || logic.support(bits.iter().copied()).len() <= MAX_PLAIN_INPUTS
        };
        let compared = wire.chunks(8).zip(bytes).filter(|(bits, _)| is_compared(bits));
        let equal = compared.map(|(bits, byte)| logic.is(bits, byte.reverse_bits()));
        logic.and(length, logic.all(Vec::from_iter(equal)))
    }

    /// The property of a `reject` or a `report`, and its statements on that line.
    pub fn causes(&self, sources: &Sources, fired: &Statement) -> Option<(usize, Vec<usize>)> {
        let mut names = self.properties.iter().map(|it| Some(&it.monitor.name));
        let property = names.position(|it| it == fired.property.as_ref())?;
        let alerts = self.properties[property].monitor.alerts.iter().enumerate();
        let on_line = alerts.filter(|(_, it)| Some(sources.line(it.span)) == fired.line);
        let alerts = Vec::from_iter(on_line.map(|(at, _)| at));
        (matches!(fired.kind, Kind::Reject | Kind::Report) && !alerts.is_empty())
            .then_some((property, alerts))
    }

    fn fires(&self, sources: &Sources, fired: &Statement, fit: Fit) -> Bit {
        let (logic, checker) = (&self.symbolic.logic, &self.recorder.checker);
        let Some((property, alerts)) = self.causes(sources, fired) else { return Bit::TRUE };
        let own = checker.breaches.iter().filter(|it| it.property == property);
        let breaches = own.filter(|it| match it.cause {
            Cause::Alert(id) => alerts.contains(&id.0),
            _ => fit != Fit::Exact,
        });
        let breached = logic.any(breaches.map(|it| it.when));
        if fit == Fit::Exact {
            return breached;
        }
        // A checker on each hop may catch a packet that would never have come to the property's check.
        let lost = self.walk.endings.iter().filter(|it| !matches!(it.end, End::Host(_)));
        let doubts = checker.doubts.iter().filter(|it| it.property == property).map(|it| it.when);
        logic.any(lost.map(|it| it.when).chain(doubts).chain([breached, self.walk.looping]))
    }

    /// The packets that take the `path` which a statement lists.
    fn took(&self, fired: &Statement) -> Bit {
        let (logic, switches) = (&self.symbolic.logic, &self.net.topology.switches);
        let Some(Value::Array(ids)) = fired.values.get("path") else { return Bit::TRUE };
        let is_users = |it: &Property| it.monitor.variables.iter().any(|it| it.name == "path");
        if self.properties.iter().any(is_users) {
            return Bit::TRUE;
        }
        let stops = ids.iter().zip(1..).filter_map(|(id, hops)| Some((id.as_u64()?, hops)));
        logic.all(Vec::from_iter(stops.map(|(id, hops)| {
            let visits = self.walk.visits.iter();
            logic.any(
                visits
                    .filter(|it| u64::from(switches[it.0].id) == id && it.1 == hops)
                    .map(|it| it.2),
            )
        })))
    }
}
