//! Taking the linked network's packets along with the unlinked one's, a switch at a time.

use super::copies::{Outcome, Output};
use super::frames::{Contents, Form, settled};
use super::twin::{Aligner, Marks, Twin, add};
use super::{Build, Deviation, Difference, Event, Promise};
use crate::network::topology::{Port, PortRole};
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, Word};
use crate::verify::property::{Cause, SymbolicChecker, Unjudged, has_role};
use crate::verify::switch::{Arrival, Departure, Fate, SwitchModel};
use crate::verify::walk::{Net, PathAnalysis, Visit};
use crate::verify::{Epoch, Frame, SymbolicInputs};

pub(super) struct Lockstep<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub net: &'a Net<'a>,
    pub build: &'a Build<'a>,
    pub judge: SymbolicChecker<'a>,
    /// Of the linked switch at the present visit.
    pub outcome: Outcome,
    /// For each of its outputs, the packets for which the unlinked switch sends the same copy.
    matched: Word,
    pub differences: Vec<Difference>,
    pub cuts: Vec<Cut>,
    pub moments: Vec<(usize, Epoch, Bit)>,
    pub abandons_loops: bool,
}

impl<'a> Lockstep<'a> {
    pub fn new(
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        build: &'a Build<'a>,
        judge: SymbolicChecker<'a>,
    ) -> Self {
        let (outcome, matched, differences, cuts, moments) = Default::default();
        Lockstep {
            symbolic,
            net,
            build,
            judge,
            outcome,
            matched,
            differences,
            cuts,
            moments,
            abandons_loops: false,
        }
    }

    /// As a packet is sent.
    pub fn twin(&self) -> Twin {
        let none = |count| vec![Bit::FALSE; count];
        let marks = Marks {
            fired: none(self.build.checker.events.len()),
            reported: none(self.build.checker.events.len()),
            foreseen: none(self.build.checker.properties.len()),
            faulted: Bit::FALSE,
            barred: Bit::FALSE,
            from_controller: Bit::FALSE,
            past_last_hop: Bit::FALSE,
            left_out: Bit::FALSE,
            held_back: Bit::FALSE,
        };
        let (forms, plain) = (vec![Form::unchanged()], Frame::default());
        Twin { traces: self.judge.path_state(), forms, plain, marks }
    }

    pub fn note(&mut self, promise: Promise, when: Bit, switch: usize, deviation: Deviation) {
        if self.symbolic.logic.may(when) {
            self.differences.push(Difference { promise, when, switch, deviation });
        }
    }

    /// The packets for which `events`, which are a mark's, have one at which the property stops.
    pub fn stopped(&self, events: &[Bit], property: usize) -> Bit {
        self.symbolic.logic.any(self.build.stops_of(property).map(|at| events[at]))
    }

    /// Notes the copies that only the linked switch has sent.
    pub fn close_visit(&mut self) {
        let Some(&(switch, ..)) = self.moments.last() else { return };
        let (outcome, matched) =
            (std::mem::take(&mut self.outcome), std::mem::take(&mut self.matched));
        for (Output { when, sent, .. }, matched) in outcome.outputs.into_iter().zip(matched) {
            if let Some((port, ..)) = sent {
                let when = self.symbolic.logic.and(when, !matched);
                self.note(Promise::Transparency, when, switch, Deviation::Extra { port });
            }
        }
    }

    fn fault(&self, marks: &mut Marks, packets: Bit, is_forged: bool) {
        add(&self.symbolic.logic, &mut marks.faulted, packets);
        if is_forged || self.build.checker.properties.iter().any(|it| it.drops) {
            add(&self.symbolic.logic, &mut marks.barred, packets);
        }
    }

    /// What the port and the frame make of packets at their first checked switch.
    fn enter(&self, visit: &Visit, marks: &mut Marks) {
        let (symbolic, logic, Arrival { when, frame, port, .. }) =
            (self.symbolic, &self.symbolic.logic, &visit.arrival);
        let is_tofino = matches!(self.net.switches[visit.switch], Some((SwitchModel::Tna(_), _)));
        let entry = self.build.checker.marker.entry(symbolic, frame, is_tofino);
        let [by_edge, by_exempt] = [PortRole::Edge, PortRole::Exempt]
            .map(|role| has_role(symbolic, &self.net.topology.switches[visit.switch], port, role));
        // On any other port, telemetry is stripped or believed.
        let is_left_out = logic.or(entry.is_left_out, logic.and(entry.is_forged, !by_edge));
        add(logic, &mut marks.left_out, logic.and(*when, is_left_out));
        add(logic, &mut marks.from_controller, logic.and(*when, by_exempt));
        self.fault(marks, logic.all([*when, by_edge, entry.is_forged]), true);
        self.fault(marks, logic.all([*when, !by_edge, !by_exempt]), false);
    }

    fn doubt_reentry(&mut self) {
        for doubt in self.judge.doubts.drain(..) {
            if doubt.cause == Cause::Unjudged(Unjudged::Reentry) {
                let reason = "an unchecked switch sends a packet back into the network".to_owned();
                self.cuts.push(Cut { when: doubt.when, reason, span: None });
            }
        }
    }

    /// Runs the properties on a departure, and marks what they fire and what the checker reports.
    fn mark_events(&mut self, visit: &Visit, departure: &Departure, twin: &mut Twin) {
        let (symbolic, logic, build, marks) =
            (self.symbolic, &self.symbolic.logic, self.build, &mut twin.marks);
        let mut reported = vec![Bit::FALSE; build.checker.events.len()];
        for report in &self.outcome.reports {
            let here = logic.and(departure.path.when, report.is_about(symbolic, &departure.copy));
            reported
                .iter_mut()
                .zip(&report.events)
                .for_each(|(all, &one)| add(logic, all, logic.and(here, one)));
        }
        self.judge.timing =
            self.net.switches[visit.switch].and_then(|it| it.0.timing(symbolic, departure));
        for (property, policy) in build.checker.properties.iter().enumerate() {
            if policy.rejects_early && self.stopped(&reported, property) != Bit::FALSE {
                let stops =
                    self.judge.would_stop(property, visit, departure, &twin.traces[property]);
                add(
                    logic,
                    &mut marks.foreseen[property],
                    logic.and(stops, self.stopped(&reported, property)),
                );
            }
        }
        marks.reported.iter_mut().zip(reported).for_each(|(all, new)| *all = logic.or(*all, new));
        self.judge.accesses.clear();
        self.judge.depart(visit, departure, &mut twin.traces);
        self.judge.doubts.clear();
        for breach in
            self.judge.breaches.drain(..).filter(|it| build.checker.properties[it.property].is_on)
        {
            let is_event = |event: &Event| match (event, breach.cause) {
                _ if event.property() != Some(breach.property) => false,
                (Event::Alerts { alerts, .. }, Cause::Alert(id)) => alerts.contains(&id),
                (Event::Overflow { .. }, Cause::Overflow(_)) => true,
                _ => false,
            };
            if let Some(at) = build.checker.events.iter().position(is_event) {
                add(logic, &mut marks.fired[at], breach.when);
            }
        }
    }
}

impl PathAnalysis for Lockstep<'_> {
    type State = Twin;
    type Key = ();

    fn key(&self, _: &Twin) {}

    fn merge(&self, cases: &[(Bit, &Twin)]) -> Twin {
        let traces = self.judge.merge(&Vec::from_iter(cases.iter().map(|it| (it.0, &it.1.traces))));
        let forms = Vec::from_iter(cases.iter().map(|it| (it.0, &it.1.forms[..])));
        let mut twin = Twin { traces, forms: Form::merge(self.symbolic, &forms), ..self.twin() };
        cases.iter().for_each(|it| twin.marks.join(&self.symbolic.logic, it.1.marks.clone()));
        twin
    }

    fn accepts_a_part(&self) -> bool {
        true
    }

    fn abandons(&self, _: u64, _: u64) -> bool {
        self.abandons_loops
    }

    fn arrive(&mut self, visit: &Visit, twin: &mut Twin) {
        self.close_visit();
        let (symbolic, logic, arrival) = (self.symbolic, &self.symbolic.logic, &visit.arrival);
        self.moments.push((visit.switch, arrival.epoch, arrival.when));
        self.judge.arrive(visit, &mut twin.traces);
        self.doubt_reentry();
        twin.plain = arrival.frame.clone();
        let mut when = arrival.when;
        if visit.hops == 1 && self.net.topology.switches[visit.switch].checked {
            self.enter(visit, &mut twin.marks);
            when = logic.and(when, !twin.marks.left_out);
        }
        let sensors = self.build.checker.sensors[visit.switch].iter();
        symbolic.sensors.replace(
            sensors.map(|(name, it)| (name.clone(), (it.clone(), arrival.epoch))).collect(),
        );
        for form in &twin.forms {
            let (when, frame) = (logic.and(when, form.when), form.frame(symbolic, &arrival.frame));
            let reason = "the linked switch before this one truncates a frame".to_owned();
            let truncated = logic.and(when, form.is_truncated);
            self.cuts.extend(logic.may(truncated).then_some(Cut {
                when: truncated,
                reason,
                span: None,
            }));
            let arrival = Arrival { when, frame, ..arrival.clone() };
            self.build.run(symbolic, visit.switch, &arrival, &mut self.outcome);
        }
        symbolic.sensors.take();
        self.cuts.append(&mut self.outcome.cuts);
        self.matched = vec![Bit::FALSE; self.outcome.outputs.len()];
    }

    fn depart(&mut self, visit: &Visit, departure: &Departure, twin: &mut Twin) {
        let (symbolic, logic, when) = (self.symbolic, &self.symbolic.logic, departure.path.when);
        let is_alive = logic.any(twin.forms.drain(..).map(|it| it.when));
        let is_usual = logic.all([is_alive, !twin.marks.faulted, !twin.marks.left_out]);
        let aligner = &mut Aligner::new(logic, when, is_usual);
        self.mark_events(visit, departure, twin);
        twin.align(aligner);
        let Fate::Sent { port, frame, .. } = &departure.fate else {
            return self.compare_cells(visit, departure, &twin.marks, Bit::FALSE, aligner);
        };
        twin.plain = frame.clone().unwrap_or_default();
        for (output, matched) in self.outcome.outputs.iter().zip(&mut self.matched) {
            let Some((own, frame, is_truncated)) = &output.sent else { continue };
            let both = logic.and(when, output.is_copy(symbolic, &departure.copy));
            if logic.may(both) {
                let when = logic.and(both, logic.equal(port, own));
                *matched = logic.or(*matched, when);
                let contents = Contents::Whole(aligner.frame(frame, &twin.plain));
                let when = logic.and(departure.path.when, aligner.bit(when));
                twin.forms.push(Form { when, contents, is_truncated: *is_truncated });
            }
        }
        let (switch, mut is_judged) = (&self.net.topology.switches[visit.switch], Bit::FALSE);
        if switch.checked {
            let [to_edge, to_fabric, to_exempt] =
                [PortRole::Edge, PortRole::Fabric, PortRole::Exempt]
                    .map(|role| has_role(symbolic, switch, port, role));
            is_judged = logic.or(to_edge, to_fabric);
            add(logic, &mut twin.marks.past_last_hop, logic.and(when, to_edge));
            let has_no_role =
                logic.all([when, !is_judged, !to_exempt, !twin.marks.from_controller]);
            self.fault(&mut twin.marks, has_no_role, false);
        }
        self.compare_cells(visit, departure, &twin.marks, is_judged, aligner);
    }

    fn cross(&mut self, from: (usize, Port), when: Bit, twin: &mut Twin) {
        let (symbolic, logic, build) = (self.symbolic, &self.symbolic.logic, self.build);
        for mut form in std::mem::take(&mut twin.forms) {
            let here = logic.and(when, form.when);
            if !logic.may(here) {
                continue;
            }
            let frame = || settled(symbolic, here, &form.frame(symbolic, &twin.plain));
            if let Some(reception) = build.hosts.and_then(|it| it.receive(from.0, from.1, &frame()))
            {
                for (statement, fires) in reception.reported {
                    add(
                        logic,
                        &mut twin.marks.reported[build.checker.statements[statement].1],
                        logic.and(here, fires),
                    );
                }
                (form.when, form.contents) =
                    (logic.and(here, reception.passes), Contents::Whole(reception.stripped));
            }
            twin.forms.extend(form.narrowed(
                symbolic,
                when,
                &twin.plain,
                build.checker.marker.places(),
            ));
        }
    }
}
