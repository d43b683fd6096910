//! What one walk through a network says of each claim.

use std::collections::BTreeMap;

use super::report::{Claim, Counterexample, Longest};
use super::witness::{Case, WitnessChecker};
use crate::backend::Manifest;
use crate::driver::proof::{Answer, Sent, Subject, why_cut, why_stopped, why_unconfirmed};
use crate::source::{Context, Reported};
use crate::verify::logic::Bit;
use crate::verify::property::{Cause, Property, SymbolicChecker, Trace};
use crate::verify::sequence::SequenceSearch;
use crate::verify::walk::{Net, Sender, Source, Walk};
use crate::verify::{Finding, SoftConstraints, SymbolicInputs, Witness};

/// What the files of a forwarding loop are named after.
pub(super) const LOOP: &str = "forwarding-loop";
pub(super) const NO_LOOP: &str = "no forwarding loop";

pub(super) struct Proof<'a> {
    pub subject: &'a Subject,
    pub manifest: Option<&'a Manifest>,
    pub symbolic: &'a SymbolicInputs,
    pub net: &'a Net<'a>,
    pub properties: &'a [Property<'a>],
    pub sender: &'a Sender,
    pub sent: &'a [(Source, Bit)],
    pub judge: &'a SymbolicChecker<'a>,
    pub walk: &'a Walk<Vec<Trace>>,
    /// The controller's packets are exempt from the properties, but may loop or change state.
    pub controlled: &'a Walk<()>,
    pub any_sent: Bit,
    pub witness_checker: WitnessChecker<'a>,
    /// Each question that was asked, by name.
    pub questions: Vec<(String, Bit)>,
}

impl Proof<'_> {
    fn prefer_plain(&self, preferences: &mut SoftConstraints) {
        self.prefer_usual_sender(preferences, self.sender);
        preferences.try_any(self.walk.deliveries());
        // A large proof asks about its earliest violation, whose path is short already.
        if !self.symbolic.logic.is_large() {
            preferences.try_add(!self.walk.looping);
            let _ = (2..=self.walk.most_hops())
                .any(|hops| preferences.try_add(!self.walk.reaching(self.symbolic, hops)));
        }
        preferences.ordinary(self.net.topology, Some(self.sender));
    }

    fn prefer_usual_sender(&self, preferences: &mut SoftConstraints, sender: &Sender) {
        let (symbolic, logic) = (preferences.symbolic, &preferences.symbolic.logic);
        // A linked network drops a host's frame that looks like telemetry before any property sees it.
        let ether_type = self.subject.project.settings.ether_type;
        preferences.try_add(!logic.is(&symbolic.field(96, 16), ether_type));
        preferences.try_add(logic.is_below(&sender.choice, sender.count as u64));
    }

    /// The plainest packet of `when`, if there is one and time allows.
    pub(super) fn find(&self, claim: &mut Claim, when: Bit) -> Option<Witness> {
        match self.symbolic.find(when, &|preferences| self.prefer_plain(preferences)) {
            Finding::Found(witness) => return Some(witness),
            Finding::Stopped => claim.mark_unknown(why_stopped(self.symbolic)),
            Finding::Impossible => {}
        }
        None
    }

    /// `property` is absent for the claim that nothing loops.
    pub(super) fn show(
        &self,
        cx: &Context,
        property: Option<(usize, Cause)>,
        witness: &Witness,
    ) -> Counterexample {
        let solution = &witness.solution;
        let route = [
            self.walk.route(self.symbolic, solution),
            self.controlled.route(self.symbolic, solution),
        ];
        Counterexample::new(
            cx,
            &self.subject.project,
            property,
            &self.case(witness),
            &route.concat(),
        )
    }

    fn case(&self, witness: &Witness) -> Case {
        let choice = witness.solution.count(&self.symbolic.logic, &self.sender.choice);
        let last = Sent::new(self.sender, choice, witness.packet.clone());
        Case { down: self.net.failures.ends(&witness.failed), earlier: Vec::new(), last }
    }

    /// Packets that bring a fresh network to a state in which the last is one of `when`.
    fn sequence(&self, when: Bit) -> Option<Case> {
        let accesses = [&self.walk.accesses, &self.controlled.accesses, &self.judge.accesses];
        let search = SequenceSearch {
            symbolic: self.symbolic,
            sender: self.sender,
            sent: self.any_sent,
            accesses: accesses.into_iter().flatten().collect(),
            prefer: &|preferences, sender| {
                self.prefer_usual_sender(preferences, sender);
                preferences.ordinary(self.net.topology, Some(sender));
            },
        };
        let found = search.find(when)?;
        let packets = found.packets.into_iter().map(|it| Sent::new(self.sender, it.0, it.1));
        let (mut earlier, down) = (Vec::from_iter(packets), self.net.failures.ends(&found.failed));
        Some(Case { down, last: earlier.pop()?, earlier })
    }

    /// Adds the witness to the claim's violations if the simulator bears it out, and else gives it back.
    pub(super) fn confirm(
        &mut self,
        cx: &mut Context,
        claim: &mut Claim,
        property: Option<(usize, Cause)>,
        witness: &Witness,
    ) -> Result<Option<Counterexample>, Reported> {
        self.confirm_case(
            cx,
            claim,
            property,
            &self.case(witness),
            self.show(cx, property, witness),
        )
    }

    fn confirm_case(
        &mut self,
        cx: &mut Context,
        claim: &mut Claim,
        property: Option<(usize, Cause)>,
        case: &Case,
        mut shown: Counterexample,
    ) -> Result<Option<Counterexample>, Reported> {
        let (name, count) =
            (if property.is_some() { &claim.name[..] } else { LOOP }, claim.violations.len());
        if !self.witness_checker.confirm(cx, name, count, property, case, &mut shown)? {
            return Ok(Some(shown));
        }
        claim.answer = Answer::Violated;
        claim.violations.push(shown);
        Ok(None)
    }

    fn examine(
        &mut self,
        cx: &mut Context,
        claim: &mut Claim,
        property: Option<(usize, Cause)>,
        whens: &[Bit],
    ) -> Result<(), Reported> {
        let (first, when) = (
            self.symbolic.one_of(whens.iter().copied()),
            self.symbolic.logic.any(whens.iter().copied()),
        );
        let Some(mut witness) = self.find(claim, first) else { return Ok(()) };
        // Another way to violate it may need no state.
        if !witness.state.is_empty() && first != when {
            witness = self.find(claim, when).unwrap_or(witness);
        }
        if let Some(why) = self.why_unread(property.map(|it| it.0), when) {
            claim.mark_unknown(why);
            claim.suspects.push(self.show(cx, property, &witness));
            return Ok(());
        }
        // The simulator shows a loss, but not that the statement would fire on it.
        let is_trusted = witness.state.is_empty() || !matches!(property, Some((_, Cause::Loss(_))));
        let mut shown = self.show(cx, property, &witness);
        if is_trusted && self.confirm(cx, claim, property, &witness)?.is_none() {
            return Ok(());
        }
        if let Some(case) = (!witness.state.is_empty()).then(|| self.sequence(when)).flatten() {
            let mut longer = Counterexample::new(cx, &self.subject.project, property, &case, &[]);
            longer.path.clone_from(&shown.path);
            if self.confirm_case(cx, claim, property, &case, longer)?.is_none() {
                return Ok(());
            }
        }
        shown.reason = Some(why_unconfirmed(&witness));
        claim.answer = claim.answer.max(Answer::Unknown);
        claim.suspects.push(shown);
        Ok(())
    }

    /// What has no violation holds only if every packet was followed to its end, and `why_vacuous`
    /// gives no reason why it would hold whatever it said.
    fn close(
        &self,
        cx: &Context,
        mut claim: Claim,
        why_vacuous: impl FnOnce() -> Option<String>,
    ) -> Claim {
        if claim.answer == Answer::Holds {
            let gap = self.walk.gap(self.symbolic, Bit::TRUE).map(|cut| why_cut(cut, &cx.sources));
            let reason = gap.or_else(why_vacuous);
            let stopped = self.symbolic.logic.is_stopped().then(|| why_stopped(self.symbolic));
            stopped.or(reason).into_iter().for_each(|reason| claim.mark_unknown(reason));
        }
        claim
    }

    /// `never_fires` settles it for the packets that were not followed to their end.
    pub(super) fn property(
        &mut self,
        cx: &mut Context,
        at: usize,
        never_fires: &dyn Fn() -> bool,
    ) -> Result<Claim, Reported> {
        let (logic, mut claim) =
            (&self.symbolic.logic, Claim::new(&self.subject.project.monitors[at].name));
        let mut by_cause = BTreeMap::<Cause, Vec<Bit>>::new();
        for breach in self.judge.breaches.iter().filter(|breach| breach.property == at) {
            by_cause.entry(breach.cause).or_default().push(breach.when);
        }
        self.questions.push((claim.name.clone(), logic.any(by_cause.values().flatten().copied())));
        for (cause, whens) in by_cause {
            // That a loop also outruns the telemetry adds nothing to a violation.
            if cause != Cause::Overflow(None) || claim.violations.is_empty() {
                self.examine(cx, &mut claim, Some((at, cause)), &whens)?;
            }
        }
        if claim.answer != Answer::Violated {
            self.examine_long_paths(cx, &mut claim, at)?;
        }
        if claim.answer == Answer::Holds {
            self.examine_unjudged(cx, &mut claim, at);
        }
        let why_vacuous =
            || self.subject.project.why_statics_unread(at).or_else(|| self.why_vacuous(at));
        let is_induced = claim.answer == Answer::Holds
            && self.walk.gap(self.symbolic, Bit::TRUE).is_some()
            && self.manifest.is_some()
            && self.subject.project.unread().next().is_none()
            && !self.can_overflow(&claim.name)
            && why_vacuous().is_none()
            && !logic.is_stopped()
            && never_fires();
        Ok(if is_induced { claim } else { self.close(cx, claim, why_vacuous) })
    }

    pub(super) fn loops(&mut self, cx: &mut Context) -> Result<Claim, Reported> {
        let mut claim = Claim::new(NO_LOOP);
        let looping = self.symbolic.logic.or(self.walk.looping, self.controlled.looping);
        self.questions.push((LOOP.to_owned(), looping));
        let loops = self.walk.loops.iter().chain(&self.controlled.loops);
        self.examine(cx, &mut claim, None, &Vec::from_iter(loops.copied()))?;
        Ok(self.close(cx, claim, || {
            let gap = self.controlled.gap(self.symbolic, Bit::TRUE);
            let why = gap.map(|cut| format!("from a CPU port, {}", why_cut(cut, &cx.sources)));
            self.why_nothing_is_forwarded().or(why)
        }))
    }

    pub(super) fn longest(&self) -> Option<Longest> {
        let (switches, route) = self.walk.longest(self.symbolic)?;
        if self.walk.gap(self.symbolic, !self.walk.looping).is_some() {
            return None;
        }
        Some(Longest::new(&self.subject.project, switches, &route))
    }
}
