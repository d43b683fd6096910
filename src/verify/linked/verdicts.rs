//! What the linked network must have done with a packet, once the unlinked one has finished with it.

use super::frames::{differs, growth, settled};
use super::lockstep::Lockstep;
use super::twin::{Marks, Twin};
use super::{Deviation, Event, Promise};
use crate::verify::Frame;
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, Word};
use crate::verify::switch::Drop;
use crate::verify::walk::{End, Ending};

/// What the properties have made of an ending's packets.
struct Verdicts {
    /// By property: it has seen their last hop, it has stopped, and it may be said to have.
    is_final: Word,
    stopped: Word,
    excused: Word,
    /// Their path is too long for the telemetry, and may have overflowed it.
    overflowed: Bit,
    must_drop: Bit,
    may_drop: Bit,
}

impl Lockstep<'_> {
    /// `is_within_limit` says that no report was held back.
    pub fn judge_ending(&mut self, ending: &Ending<Twin>, is_within_limit: Bit) {
        let (logic, marks) = (&self.symbolic.logic, &ending.path_state.marks);
        let when = logic.and(ending.when, !marks.left_out);
        if !logic.may(when) {
            return;
        }
        let is_within_limit = logic.and(is_within_limit, !marks.held_back);
        let verdicts = self.verdicts(ending, is_within_limit);
        let is_judged = logic.all([when, !marks.faulted, !verdicts.overflowed]);
        self.judge_reports(ending.switch, is_judged, marks, &verdicts, is_within_limit);
        if let Some((port, frame)) = &ending.sent {
            self.judge_exit(ending, when, port, frame, &verdicts);
        }
    }

    fn verdicts(&self, ending: &Ending<Twin>, is_within_limit: Bit) -> Verdicts {
        let (logic, marks, build) = (&self.symbolic.logic, &ending.path_state.marks, self.build);
        let is_seen = matches!(ending.end, End::Dropped(Drop::Ingress | Drop::Egress))
            && self.net.topology.switches[ending.switch].checked;
        let properties = 0..build.checker.properties.len();
        let is_final = Word::from_iter(properties.clone().map(|at| {
            logic.or(marks.past_last_hop, (is_seen && self.judge.reads_drops(at)).into())
        }));
        let stopped = Word::from_iter(properties.clone().map(|at| self.stopped(&marks.fired, at)));
        let excused = Word::from_iter(
            properties
                .clone()
                .map(|at| logic.or(stopped[at], logic.and(marks.foreseen[at], !is_final[at]))),
        );
        let enforced = |word: &[Bit]| {
            logic.any(
                properties
                    .clone()
                    .filter(|&at| build.checker.properties[at].drops)
                    .map(|at| word[at]),
            )
        };
        let overflows = build.checker.events.iter().zip(&marks.reported);
        let overflows =
            overflows.filter(|it| matches!(it.0, Event::Overflow { .. })).map(|it| *it.1);
        let is_long = Bit::from(ending.hops > build.checker.max_hops);
        let overflowed = logic.and(is_long, logic.or(logic.any(overflows), !is_within_limit));
        Verdicts {
            must_drop: logic.or(marks.barred, logic.and(enforced(&stopped), marks.past_last_hop)),
            may_drop: logic.any([marks.barred, enforced(&excused), overflowed]),
            is_final,
            stopped,
            excused,
            overflowed,
        }
    }

    fn judge_reports(
        &mut self,
        switch: usize,
        when: Bit,
        marks: &Marks,
        verdicts: &Verdicts,
        is_within_limit: Bit,
    ) {
        let (logic, build) = (&self.symbolic.logic, self.build);
        // The meter's colours stand apart, since one diagram for them all would be wide.
        logic.hide(&[is_within_limit]);
        for (at, event) in build.checker.events.iter().enumerate() {
            let (fired, reported) = (marks.fired[at], marks.reported[at]);
            let excused = event.property().map_or(Bit::FALSE, |it| verdicts.excused[it]);
            let is_false = logic.all([when, reported, !fired, !excused]);
            self.note(Promise::Verdicts, is_false, switch, Deviation::Misreported(at));
            if let Some(property) = event.property().filter(|_| !event.stops()) {
                let is_due = logic.all([verdicts.is_final[property], !excused, !verdicts.may_drop]);
                let is_missed = logic.all([when, fired, is_due, !reported, is_within_limit]);
                self.note(Promise::Verdicts, is_missed, switch, Deviation::Unreported(vec![at]));
            }
        }
        for property in 0..build.checker.properties.len() {
            // Another property may have dropped the packet first.
            let able = (0..build.checker.properties.len())
                .filter(|&it| it == property || build.checker.properties[it].drops);
            let events = Vec::from_iter(
                build.stops_of(property).chain(able.flat_map(|it| build.stops_of(it))),
            );
            let is_told = logic.any(events.iter().map(|&at| marks.reported[at]));
            let is_due = logic.and(verdicts.stopped[property], verdicts.is_final[property]);
            let is_missed = logic.all([when, is_due, !is_told, is_within_limit]);
            self.note(Promise::Verdicts, is_missed, switch, Deviation::Unreported(events));
        }
    }

    fn judge_exit(
        &mut self,
        ending: &Ending<Twin>,
        when: Bit,
        port: &Word,
        plain: &Frame,
        verdicts: &Verdicts,
    ) {
        let (symbolic, logic, switch) = (self.symbolic, &self.symbolic.logic, ending.switch);
        let Twin { forms, marks, .. } = &ending.path_state;
        let truncated = logic.and(when, ending.is_truncated);
        if logic.may(truncated) {
            let reason = "the lengths of truncated frames are not compared".to_owned();
            self.cuts.push(Cut { when: truncated, reason, span: None });
        }
        let leaves = logic.any(forms.iter().map(|it| it.when));
        let passed = logic.all([when, leaves, verdicts.must_drop]);
        self.note(Promise::Verdicts, passed, switch, Deviation::Passed { port: port.clone() });
        let lost = logic.all([when, !leaves, !verdicts.may_drop]);
        let is_blamed = logic.any(marks.reported.iter().copied());
        for (promise, which) in
            [(Promise::Verdicts, is_blamed), (Promise::Transparency, !is_blamed)]
        {
            let deviation = Deviation::Lost { port: port.clone(), frame: plain.clone() };
            self.note(promise, logic.and(lost, which), switch, deviation);
        }
        for form in forms {
            let both = logic.all([when, form.when, !ending.is_truncated]);
            if !logic.may(both) {
                continue;
            }
            let instead = settled(symbolic, both, &form.frame(symbolic, plain));
            let (promise, changed) = match growth(&instead, plain) {
                1.. => (Promise::NoTelemetry, both),
                _ => (Promise::Transparency, differs(symbolic, both, &instead, plain, &(0..0))),
            };
            let changed = logic.or(changed, logic.and(both, form.is_truncated));
            let deviation =
                Deviation::Changed { port: port.clone(), frame: plain.clone(), instead };
            self.note(promise, changed, switch, deviation);
        }
    }
}
