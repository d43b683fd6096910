//! Holding a linked network to what the evaluator says.

use std::collections::BTreeMap;

use tpc::monitor::{self, Monitor, Outcome};
use tpc::place::Mode;
use tpc::report::{self, Kind};
use tpc::source::Sources;

use crate::generate::Case;
use crate::generate::network::Packet;
use crate::generate::reference::{self, Reference};
use crate::hosts::Hosts;
use crate::linked::{Compiler, Observation};

pub struct Failure {
    /// The same for failures with the same cause, which guides shrinking.
    pub kind: String,
    pub detail: String,
}

impl Failure {
    pub fn new(kind: impl Into<String>, detail: impl Into<String>) -> Self {
        Failure { kind: kind.into(), detail: detail.into() }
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
    builds_refused: usize,
}

pub fn case(case: &Case, hosts: Option<Hosts>, tally: &mut Tally) -> Result<(), Failure> {
    let checked = || reference::monitors(case).map_err(|errors| Failure::new("ill-typed", errors));
    let (cx, monitors) = checked()?;
    let mut compiler = Compiler::new(case, hosts, checked()?.0)?;
    let has_sensors = monitors.iter().any(|monitor| !monitor.sensors.is_empty());
    // With several properties, `auto` may place each in its own way.
    let auto = (monitors.len() > 1).then_some(Mode::Auto);
    for mode in [Mode::Hop, Mode::Edge]
        .into_iter()
        .chain(auto)
        .filter(|&it| it == Mode::Edge || !case.uses_int)
    {
        let Some(linked) = compiler.link(&monitors, mode)? else {
            tally.builds_refused += 1;
            continue;
        };
        let (mut network, mut reference) = (linked.network(), Reference::new(case, &monitors));
        for packet in &case.packets {
            let expected = reference.send(packet);
            let seen = linked.send(&mut network, packet)?;
            let trial = Trial {
                case,
                packet,
                mode,
                expected: &expected,
                seen: &seen,
                sources: &cx.sources,
            };
            trial.judge(tally).map_err(|problem| {
                let expected: Vec<_> =
                    expected.iter().map(|(m, outcome)| (&m.name, outcome)).collect();
                let frame = hex::encode(packet.frame(0));
                let detail =
                    format!("{packet:?}\nframe: {frame}\nexpected: {expected:?}\nseen: {seen:?}");
                Failure::new(format!("{mode:?}: {problem}"), detail)
            })?;
            // How far a dropped packet got differs by mode, and so would later sensor readings.
            if has_sensors
                && (seen.delivered.is_empty()
                    || seen.fired.iter().any(|it| it.kind == Kind::Unknown))
            {
                (network, reference) = (linked.network(), Reference::new(case, &monitors));
            }
        }
    }
    Ok(())
}

struct Trial<'a> {
    case: &'a Case,
    packet: &'a Packet,
    mode: Mode,
    expected: &'a [(&'a Monitor, Outcome)],
    seen: &'a Observation,
    sources: &'a Sources,
}

/// A property's name and a line.
type Line = (String, usize);

fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}

impl Trial<'_> {
    fn judge(&self, tally: &mut Tally) -> Result<(), &'static str> {
        let saw = |kind| self.seen.fired.iter().any(|fired| fired.kind == kind);
        let saw_drop = saw(Kind::Reject) || saw(Kind::Overflow);
        let is_delivered = !self.seen.delivered.is_empty();
        let is_long = self.packet.steps.len() > self.case.max_hops as usize;
        let faults = [Kind::Forged, Kind::Malformed, Kind::Untracked, Kind::Unconfigured];
        require(!faults.into_iter().any(saw), "a fault of the telemetry is reported")?;
        require(!(is_delivered && saw_drop), "a packet is both dropped and delivered")?;
        require(is_long || !saw(Kind::Unknown), "a whole stack is taken for an incomplete one")?;
        if is_long && (saw(Kind::Overflow) || saw(Kind::Unknown)) {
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
        if self.expected.iter().any(|(_, outcome)| outcome.drops()) {
            tally.rejected += 1;
            require(!is_delivered, "a packet that should be rejected is delivered")?;
            require(saw_drop, "a rejected packet is not reported")?;
            // In `hop` mode a later statement may become certain to reject before an earlier one.
            return require(
                self.mode != Mode::Edge || self.names_its_cause(),
                "the wrong statement is blamed",
            );
        }
        tally.delivered += 1;
        tally.reported += usize::from(!self.expected.is_empty());
        require(is_delivered, "a good packet is not delivered")?;
        let frame = self.packet.frame(self.packet.steps.len());
        require(
            self.seen.delivered == [(host, frame)],
            "a good packet is damaged or misdelivered",
        )?;
        self.compare_reports()
    }

    fn seen_at(&self, line: &Line) -> Option<&report::Fired> {
        self.seen.fired.iter().find(|fired| line_of(fired).as_ref() == Some(line))
    }

    fn names_its_cause(&self) -> bool {
        self.expected.iter().filter(|(_, outcome)| outcome.drops()).all(|(monitor, outcome)| {
            match outcome.fired.last().filter(|_| outcome.rejected) {
                Some(fired) => {
                    let line = self.sources.line(monitor.alerts[fired.alert.0].span);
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
                let line_at = |alert: &monitor::Alert| self.sources.line(alert.span);
                let is_alone =
                    monitor.alerts.iter().filter(|a| line_at(a) == line_at(alert)).count() == 1;
                expected
                    .entry((monitor.name.clone(), line_at(alert)))
                    .or_insert((alert, fired, is_alone));
            }
        }
        let is_expected = |fired| line_of(fired).is_some_and(|line| expected.contains_key(&line));
        require(self.seen.fired.iter().all(is_expected), "a `report` fires that should not")?;
        for (line, (alert, fired, is_alone)) in &expected {
            let seen = self.seen_at(line).ok_or("a `report` does not fire")?;
            for (shown, value) in alert.values.iter().zip(&fired.values).filter(|_| *is_alone) {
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
