//! Running a linked switch, and telling its reports from the program's own copies.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::Build;
use super::frames::settled;
use super::state::{Use, uses};
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, Word};
use crate::verify::switch::{Arrival, Departure, Fate};
use crate::verify::{Frame, SymbolicInputs};

/// Where a report's EtherType is.
const REPORT_START: usize = 12;

/// A copy of the program's own, at the end of the linked switch.
pub struct Output {
    pub when: Bit,
    /// Which copy it may be in the unlinked switch.
    origins: Origins,
    /// The port, the frame and whether that is cut short, unless it is dropped.
    pub sent: Option<(Word, Frame, Bit)>,
    pub uses: BTreeMap<String, Vec<Use>>,
}

pub struct Report {
    /// The copy that it tells of.
    origins: Origins,
    /// By event.
    pub events: Word,
}

type Origins = Vec<(Bit, Vec<usize>)>;

#[derive(Default)]
pub struct Outcome {
    pub outputs: Vec<Output>,
    pub reports: Vec<Report>,
    pub cuts: Vec<Cut>,
}

fn when_from(symbolic: &SymbolicInputs, origins: &Origins, copy: &[usize]) -> Bit {
    symbolic.logic.any(origins.iter().filter(|it| it.1 == copy).map(|it| it.0))
}

impl Output {
    /// The packets for which it is this copy.
    pub fn is_copy(&self, symbolic: &SymbolicInputs, copy: &[usize]) -> Bit {
        symbolic.logic.and(self.when, when_from(symbolic, &self.origins, copy))
    }
}

impl Report {
    pub fn is_about(&self, symbolic: &SymbolicInputs, copy: &[usize]) -> Bit {
        when_from(symbolic, &self.origins, copy)
    }
}

impl<'a> Build<'a> {
    /// Adds what a linked switch does with some packets.
    pub(super) fn run(
        &self,
        symbolic: &'a SymbolicInputs,
        switch: usize,
        arrival: &Arrival,
        outcome: &mut Outcome,
    ) {
        let (logic, mut departures) = (&symbolic.logic, Vec::new());
        let Some((model, snapshot)) = self.net.switches[switch] else { return };
        for (applies, version) in snapshot.versions(symbolic, |it| snapshot.needs_own_run(it)) {
            let when = logic.and(arrival.when, applies);
            if logic.may(when) {
                let running = self.net.switch_holding(symbolic, switch, (model, version));
                let _ = running.receive(&Arrival { when, ..arrival.clone() }, &mut |departure| {
                    departures.push(departure);
                    ControlFlow::Continue(())
                });
                outcome.cuts.extend(running.take_cuts());
            }
        }
        let told = Vec::from_iter(departures.iter().map(|it| self.report_in(symbolic, switch, it)));
        let sends = |copy: &[usize]| {
            let own = departures.iter().zip(&told).filter(|(it, told)| {
                it.copy == copy && told.is_none() && matches!(it.fate, Fate::Sent { .. })
            });
            logic.any(own.map(|(it, _)| it.path.when))
        };
        for (Departure { path, copy, fate, .. }, events) in departures.iter().zip(&told) {
            if let Some(events) = events.clone() {
                let origins = origins(symbolic, &copy[..copy.len() - 2], &sends);
                outcome.reports.push(Report { origins, events });
                continue;
            }
            let sent = match fate.clone() {
                Fate::Sent { port, frame, is_truncated } => {
                    Some((port, frame.unwrap_or_default(), is_truncated))
                }
                Fate::Dropped(_) => None,
            };
            let uses = uses(symbolic, model.code().program, &path.journal);
            let origins = origins(symbolic, copy, &sends);
            outcome.outputs.push(Output { when: path.when, origins, sent, uses });
        }
    }

    /// If a departure is a report, the packets for which it tells of each event.
    fn report_in(
        &self,
        symbolic: &SymbolicInputs,
        switch: usize,
        departure: &Departure,
    ) -> Option<Word> {
        let (logic, when) = (&symbolic.logic, departure.path.when);
        let (Fate::Sent { port, frame: Some(frame), .. }, [.., _, 0]) =
            (&departure.fate, &departure.copy[..])
        else {
            return None;
        };
        let start =
            frame.wire(symbolic, REPORT_START..REPORT_START + self.checker.report_start.len());
        let expected = self
            .checker
            .report_start
            .iter()
            .flat_map(|byte| (0..8).rev().map(move |at| byte >> at & 1 == 1));
        let is_certain = |bit| symbolic.logic.constant_if(when, bit) == Bit::TRUE;
        let is_report = is_certain(logic.is(port, self.net.topology.switches[switch].report_port))
            && start
                .into_iter()
                .zip(expected)
                .all(|(bit, is_set)| is_certain(if is_set { bit } else { !bit }));
        let frame = is_report.then(|| settled(symbolic, when, frame))?;
        let mut events = vec![Bit::FALSE; self.checker.events.len()];
        for &(bit, event) in &self.checker.statements {
            let flag = frame.wire(symbolic, bit / 8..bit / 8 + 1)[bit % 8];
            let fires = logic.and(when, symbolic.logic.constant_if(when, flag));
            events[event] = logic.or(events[event], fires);
        }
        Some(events)
    }
}

/// A pass may make only one clone, so a report's pass makes the one that the program asked for.
/// That copy's lineage then has a step more than without `tpc`: one that `sends` nothing of its own.
fn origins(symbolic: &SymbolicInputs, copy: &[usize], sends: &dyn Fn(&[usize]) -> Bit) -> Origins {
    let mut origins = vec![(Bit::TRUE, Vec::new())];
    for (at, step) in copy.chunks(2).enumerate() {
        let (before, after) = copy.split_at(2 * at + step.len());
        let may_relay = step.last() == Some(&0) && after.first() == step.first();
        let relayed = origins.iter().filter(|_| may_relay);
        let relayed = Vec::from_iter(
            relayed.map(|it| (symbolic.logic.and(it.0, !sends(before)), it.1.clone())),
        );
        origins.iter_mut().for_each(|it| it.1.extend(step));
        origins.extend(relayed);
    }
    origins
}
