//! Holding a linked network to what the evaluator says.

use std::collections::BTreeMap;

use tpc::monitor::{self, Evaluation, Monitor};
use tpc::place::Mode;
use tpc::report::{self, Kind};
use tpc::source::{Context, Sources};

use super::hosts::Hosts;
use super::linked::{Compiler, Linked, Observation};
use crate::support::generate::Case;
use crate::support::generate::network::Packet;
use crate::support::generate::reference::{self, Reference};

pub struct Failure {
    /// The same for failures with the same cause, which guides shrinking.
    pub kind: String,
    pub detail: String,
}

impl Failure {
    pub fn new(kind: impl Into<String>, detail: impl Into<String>) -> Self {
        Failure { kind: kind.into(), detail: detail.into() }
    }

    pub fn at(
        kind: &str,
        packet: &Packet,
        expected: &[(&Monitor, Evaluation)],
        seen: &Observation,
    ) -> Self {
        let expected: Vec<_> = expected.iter().map(|(m, outcome)| (&m.name, outcome)).collect();
        let frame = hex::encode(packet.frame(0));
        Failure::new(
            kind,
            format!("{packet:?}\nframe: {frame}\nexpected: {expected:?}\nseen: {seen:?}"),
        )
    }
}

/// Packets, counted once in each mode, and then builds.
#[derive(Debug, Default)]
pub struct Tally {
    pub delivered: usize,
    pub rejected: usize,
    reported: usize,
    overflowed: usize,
    lost_by_forwarding: usize,
    /// By the name of the seam that they met.
    pub at_seams: BTreeMap<String, usize>,
    pub builds: usize,
    pub builds_refused: usize,
}

pub fn checked(case: &Case) -> Result<(Context, Vec<Monitor>), Failure> {
    reference::monitors(case).map_err(|errors| {
        let title = errors.lines().find(|line| line.starts_with("error")).unwrap_or_default();
        Failure::new(format!("ill-typed: {title}"), &errors)
    })
}

pub fn case(case: &Case, hosts: Option<Hosts>, tally: &mut Tally) -> Result<(), Failure> {
    let (cx, monitors) = checked(case)?;
    let mut compiler = Compiler::new(case, hosts, checked(case)?.0, &[])?;
    // With several properties, `auto` may place each in its own way.
    let auto = (monitors.len() > 1).then_some(Mode::Auto);
    for mode in [Mode::Hop, Mode::Edge]
        .into_iter()
        .chain(auto)
        .filter(|&it| it == Mode::Edge || !case.uses_int)
    {
        tally.builds += 1;
        match compiler.link(&monitors, mode)? {
            Some(linked) => {
                let run = Run { case, monitors: &monitors, sources: &cx.sources, mode, copies: 1 };
                run.all_packets(&linked, tally)?;
            }
            None => tally.builds_refused += 1,
        }
    }
    Ok(())
}

/// A case's packets on a network that enforces its properties.
pub struct Run<'a> {
    pub case: &'a Case,
    pub monitors: &'a [Monitor],
    pub sources: &'a Sources,
    pub mode: Mode,
    /// How many of each packet the last switch sends.
    pub copies: usize,
}

impl Run<'_> {
    pub fn all_packets(&self, linked: &Linked, tally: &mut Tally) -> Result<(), Failure> {
        let has_sensors = self.monitors.iter().any(|monitor| !monitor.sensors.is_empty());
        let start = || (linked.network(), Reference::new(self.case, self.monitors));
        let (mut network, mut reference) = start();
        for packet in &self.case.packets {
            let seen = linked.send(&mut network, packet)?;
            // A property that does not overflow must then give the verdict of lists with all the room.
            let room = |monitor: &Monitor| {
                let mut own =
                    seen.fired.iter().filter(|it| it.property == Some(monitor.name.clone()));
                let is_bounded =
                    !linked.has_default_room || own.any(|it| it.kind == Kind::Overflow);
                if is_bounded { linked.max_hops } else { u8::MAX.into() }
            };
            reference.max_hops = self.monitors.iter().map(room).collect();
            let expected = reference.send(packet);
            let is_long = packet.steps.len() > linked.max_hops as usize;
            let trial = Trial { run: self, packet, is_long, expected: &expected, seen: &seen };
            trial.judge(tally).map_err(|problem| {
                Failure::at(&format!("{:?}: {problem}", self.mode), packet, &expected, &seen)
            })?;
            // How far a packet was judged differs by mode, and so would later sensor readings.
            if has_sensors
                && (seen.delivered.is_empty()
                    || seen.has(Kind::Unknown)
                    || seen.has(Kind::Overflow))
            {
                (network, reference) = start();
            }
        }
        Ok(())
    }
}

struct Trial<'a> {
    run: &'a Run<'a>,
    packet: &'a Packet,
    is_long: bool,
    expected: &'a [(&'a Monitor, Evaluation)],
    seen: &'a Observation,
}

/// A property's name and a line.
type Line = (String, usize);

pub fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}

impl Trial<'_> {
    /// Whether a statement of this kind fired in a property that can `reject`.
    fn saw_dropping(&self, kind: Kind) -> bool {
        let mut rejecting = self.run.monitors.iter().filter(|it| reference::can_reject(it));
        rejecting.any(|monitor| {
            let mut all = self.seen.fired.iter();
            all.any(|fired| fired.kind == kind && fired.property.as_ref() == Some(&monitor.name))
        })
    }

    fn judge(&self, tally: &mut Tally) -> Result<(), &'static str> {
        let saw = |kind| self.seen.has(kind);
        let is_unjudged = self.saw_dropping(Kind::Overflow) || self.saw_dropping(Kind::Unknown);
        let saw_drop = saw(Kind::Reject) || is_unjudged;
        let is_delivered = !self.seen.delivered.is_empty();
        require(
            self.seen.fired.iter().all(|it| it.property.is_some()),
            "a fault of the telemetry is reported",
        )?;
        require(!(is_delivered && saw_drop), "a packet is both dropped and delivered")?;
        require(!saw_drop || self.seen.is_reported_dropped, "a report does not tell of its drop")?;
        require(
            self.is_long || !saw(Kind::Unknown),
            "a whole stack is taken for an incomplete one",
        )?;
        if self.is_long && is_unjudged {
            tally.overflowed += 1;
            return Ok(());
        }
        let Some(host) = self.packet.to else {
            tally.lost_by_forwarding += 1;
            require(!is_delivered, "a packet that the forwarding program drops is delivered")?;
            let is_noticed =
                self.expected.iter().any(|(monitor, _)| monitor.reads_dropped.is_some());
            return require(
                !is_noticed || !self.seen.fired.is_empty(),
                "a black hole is not reported",
            );
        };
        if self.expected.iter().any(reference::drops) {
            tally.rejected += 1;
            require(!is_delivered, "a packet that should be rejected is delivered")?;
            require(saw_drop, "a rejected packet is not reported")?;
            // In `hop` mode a later statement may become certain to reject before an earlier one.
            return require(
                self.run.mode != Mode::Edge || self.names_its_cause(),
                "the wrong statement is blamed",
            );
        }
        tally.delivered += 1;
        tally.reported += usize::from(!self.expected.is_empty());
        require(is_delivered, "a good packet is not delivered")?;
        let frame = self.packet.frame(self.packet.steps.len());
        require(
            self.seen.delivered == vec![(host, frame); self.run.copies],
            "a good packet is damaged or misdelivered",
        )?;
        if self.is_long && (saw(Kind::Overflow) || saw(Kind::Unknown)) {
            return Ok(());
        }
        self.compare_reports()
    }

    fn seen_at(&self, line: &Line) -> Option<&report::Fired> {
        let mut alerts = self.seen.fired.iter().filter(|fired| fired.kind != Kind::Overflow);
        alerts.find(|fired| line_of(fired).as_ref() == Some(line))
    }

    fn names_its_cause(&self) -> bool {
        self.expected.iter().filter(|it| reference::drops(it)).all(|(monitor, outcome)| {
            match outcome.fired.last().filter(|_| outcome.rejected) {
                Some(fired) => {
                    let line = self.run.sources.line(monitor.alerts[fired.alert.0].span);
                    self.seen_at(&(monitor.name.clone(), line)).is_some()
                }
                None => self.seen.fired.iter().any(|fired| fired.kind == Kind::Overflow),
            }
        })
    }

    /// The same `report` statements fire, and each shows the values of its first firing.
    fn compare_reports(&self) -> Result<(), &'static str> {
        let mut expected = BTreeMap::new();
        for (monitor, outcome) in self.expected {
            for fired in &outcome.fired {
                let alert = &monitor.alerts[fired.alert.0];
                let line_at = |alert: &monitor::Alert| self.run.sources.line(alert.span);
                let is_alone =
                    monitor.alerts.iter().filter(|a| line_at(a) == line_at(alert)).count() == 1;
                expected
                    .entry((monitor.name.clone(), line_at(alert)))
                    .or_insert((alert, fired, is_alone));
            }
        }
        // Here an overflow is that of a property with no `reject`, which is judged no further.
        let overflows = self.expected.iter().any(|(_, outcome)| outcome.overflow.is_some());
        require(
            overflows == self.seen.has(Kind::Overflow),
            "an overflow is made up, or not reported",
        )?;
        let is_expected = |fired: &report::Fired| {
            fired.kind == Kind::Overflow
                || line_of(fired).is_some_and(|line| expected.contains_key(&line))
        };
        require(self.seen.fired.iter().all(is_expected), "a `report` fires that should not")?;
        for (line, (alert, fired, is_alone)) in &expected {
            let seen = self.seen_at(line).ok_or("a `report` does not fire")?;
            for (shown, value) in alert.values.iter().zip(&fired.values).filter(|_| *is_alone) {
                // The evaluator knows nothing of the packet that an INT case's frame travels in.
                let is_wrapped = self.run.case.uses_int && shown.label.ends_with("packet_length");
                let value = &match *value {
                    monitor::Value::Scalar(length) if is_wrapped => {
                        monitor::Value::Scalar(length + super::int::OUTER_BYTES as u128)
                    }
                    ref other => other.clone(),
                };
                match seen.values.get(&shown.label) {
                    Some(seen) => require(
                        plain(seen).as_ref() == Some(value),
                        "a report shows a wrong value",
                    )?,
                    None => require(!shown.listed, "a report lacks a listed value")?,
                }
            }
        }
        Ok(())
    }
}

fn line_of(fired: &report::Fired) -> Option<Line> {
    Some((fired.property.clone()?, fired.place.as_ref()?.line))
}

fn plain(value: &report::Value) -> Option<monitor::Value> {
    let scalar = |value: &report::Value| match *value {
        report::Value::Switch { id, .. } => Some(id.into()),
        report::Value::Bool(value) => Some(value.into()),
        report::Value::Number(value) | report::Value::Address { value, .. } => Some(value),
        _ => None,
    };
    match value {
        report::Value::List(items) => {
            items.iter().map(scalar).collect::<Option<_>>().map(monitor::Value::List)
        }
        _ => scalar(value).map(monitor::Value::Scalar),
    }
}
