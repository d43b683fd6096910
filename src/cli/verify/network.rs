//! Proving properties over a whole network.

use std::collections::BTreeMap;

use super::Arguments;
use super::report::{Claim, Longest, Report, Shown};
use super::witness::Confirmer;
use crate::cli::project::Project;
use crate::cli::proof::{Answer, Subject, why_cut, why_stopped, why_unconfirmed, write_files};
use crate::cli::settings::Settings;
use crate::cli::{Session, Verdict};
use crate::host::Clock;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::logic::Bit;
use crate::verify::property::{Breach, Cause, Judge, Trace};
use crate::verify::walk::{Sender, Walk};
use crate::verify::{Finding, Wishes, World};

/// What the files of a forwarding loop are named after.
const LOOP: &str = "forwarding-loop";

struct Proof<'a> {
    subject: &'a Subject,
    world: &'a World,
    sender: &'a Sender,
    walk: &'a Walk<Vec<Trace>>,
    confirmer: Confirmer<'a>,
    /// Each question that was asked, by name.
    questions: Vec<(String, Bit)>,
}

pub fn run(
    session: &mut Session,
    settings: Settings,
    arguments: &Arguments,
) -> Result<Verdict, Reported> {
    let clock = Clock::start(arguments.proof.timeout);
    let project = Project::load(session, settings)?;
    let subject = &Subject::new(session, project, &arguments.proof, arguments.scenario.as_deref())?;
    let invariants =
        super::invariants::decide(session, subject, &arguments.proof.world(&clock.watch))?;
    let (cx, project) = (&mut session.cx, &subject.project);
    let (switches, properties) =
        (subject.switches(cx)?, subject.properties(cx, &project.monitors)?);
    let (net, world) = (&switches.net(), &arguments.proof.world(&clock.watch));
    let sender = &Sender::with_others(world, project.topology.hosts.len(), net.other_sources());
    let sent = subject.traffic(cx, world, net, sender)?;
    session.show_diagnostics();

    let mut judge = Judge::new(world, net, &properties, subject.max_hops);
    let luggage = judge.luggage();
    let walk = &net.walk(world, &sent, (&mut judge, luggage), subject.loop_links());
    judge.overflow_in_loops(&walk.visits, walk.looping);

    let (cx, confirmer) = (&mut session.cx, Confirmer::new(subject));
    let mut proof = Proof { subject, world, sender, walk, confirmer, questions: Vec::new() };
    let claims = (0..properties.len()).map(|at| proof.property(cx, at, &judge.breaches));
    let properties = claims.collect::<Result<_, _>>()?;
    let report = Report {
        invariants,
        properties,
        loops: proof.loops(cx)?,
        longest_path: proof.longest(cx),
        max_hops: subject.max_hops,
        assumptions: project.settings.assume.clone(),
        idle: arguments.proof.idle,
    };
    drop(clock);

    let names = project.monitors.iter().map(|it| &it.name[..]).chain([LOOP]);
    let is_stale = |file: &str| names.clone().any(|name| super::witness::is_file_of(name, file));
    write_files(session, &project.settings.output_folder(), &proof.confirmer.files, is_stale)?;
    if let Some(folder) = arguments.smtlib.as_ref().filter(|_| !world.logic.is_stopped()) {
        proof.questions.push(("paths-ruled-out".to_owned(), world.logic.ruled_out()));
        let scripts = proof.questions.iter().map(|(name, bit)| {
            (format!("{name}.smt2"), world.logic.smtlib(world.pinned(*bit, false)).into_bytes())
        });
        write_files(session, folder, &scripts.collect::<Vec<_>>(), |_| false)?;
    }
    Ok(report.show(session, project.settings.format))
}

impl Proof<'_> {
    fn wish(&self, wishes: &mut Wishes) {
        let (logic, topology) = (&self.world.logic, &self.subject.project.topology);
        // A linked network drops a host's frame that looks like telemetry before any property sees it.
        wishes
            .grant(!logic.is(&self.world.field(96, 16), self.subject.project.settings.ether_type));
        wishes.grant(logic.is_below(&self.sender.choice, self.sender.count as u64));
        wishes.grant(self.walk.delivered(self.world));
        wishes.grant(!self.walk.looping);
        let _ = (2..=self.walk.most_hops())
            .any(|hops| wishes.grant(!self.walk.reaching(self.world, hops)));
        wishes.ordinary(&topology.hosts, Some(self.sender));
    }

    /// `property` is absent for the claim that nothing loops.
    fn examine(
        &mut self,
        cx: &mut Context,
        claim: &mut Claim,
        property: Option<(usize, Cause)>,
        when: Bit,
    ) -> Result<(), Reported> {
        let witness = match self.world.find(when, &|wishes| self.wish(wishes)) {
            Finding::Impossible => return Ok(()),
            Finding::Stopped => {
                claim.doubt(why_stopped(self.world));
                return Ok(());
            }
            Finding::Found(witness) => witness,
        };
        let (host, link) = self.sender.chosen(self.world, &witness.solution);
        let (project, route) =
            (&self.subject.project, self.walk.route(self.world, &witness.solution));
        let mut shown = Shown::new(cx, project, property, (host, &witness.packet), &route);
        let name =
            (if property.is_some() { &claim.name[..] } else { LOOP }, claim.violations.len());
        if self.confirmer.confirm(
            cx,
            name,
            property,
            ((host, &witness.packet), link),
            &mut shown,
        )? {
            claim.answer = Answer::Violated;
            claim.violations.push(shown);
        } else {
            shown.reason = Some(why_unconfirmed(&witness));
            claim.answer = claim.answer.max(Answer::Unknown);
            claim.suspects.push(shown);
        }
        Ok(())
    }

    /// What has no violation holds only if every packet was followed to its end.
    fn close(&self, cx: &Context, mut claim: Claim) -> Claim {
        if claim.answer == Answer::Holds {
            let gap = self.walk.gap(self.world, Bit::TRUE).map(|cut| why_cut(cut, &cx.sources));
            let stopped = self.world.logic.is_stopped().then(|| why_stopped(self.world));
            stopped.or(gap).into_iter().for_each(|reason| claim.doubt(reason));
        }
        claim
    }

    fn property(
        &mut self,
        cx: &mut Context,
        at: usize,
        breaches: &[Breach],
    ) -> Result<Claim, Reported> {
        let (logic, mut claim) =
            (&self.world.logic, Claim::new(&self.subject.project.monitors[at].name));
        let mut by_cause = BTreeMap::<Cause, Vec<Bit>>::new();
        for breach in breaches.iter().filter(|breach| breach.property == at) {
            by_cause.entry(breach.cause).or_default().push(breach.when);
        }
        let causes: Vec<_> =
            by_cause.into_iter().map(|(cause, whens)| (cause, logic.any(whens))).collect();
        self.questions.push((claim.name.clone(), logic.any(causes.iter().map(|it| it.1))));
        for (cause, when) in causes {
            // That a loop also outruns the telemetry adds nothing to a violation.
            if cause != Cause::Overflow(None) || claim.violations.is_empty() {
                self.examine(cx, &mut claim, Some((at, cause)), when)?;
            }
        }
        Ok(self.close(cx, claim))
    }

    fn loops(&mut self, cx: &mut Context) -> Result<Claim, Reported> {
        let mut claim = Claim::new("no forwarding loop");
        self.questions.push((LOOP.to_owned(), self.walk.looping));
        self.examine(cx, &mut claim, None, self.walk.looping)?;
        Ok(self.close(cx, claim))
    }

    fn longest(&self, cx: &mut Context) -> Option<Longest> {
        let (switches, route) = self.walk.longest(self.world)?;
        if self.walk.gap(self.world, !self.walk.looping).is_some() {
            return None;
        }
        if switches > self.subject.max_hops as usize {
            let title = format!(
                "a path has {switches} switches, but `max_hops` is {}",
                self.subject.max_hops
            );
            let warning = Diagnostic::warning(title)
                .note("a property that records each hop would drop such packets");
            cx.warn(warning.hint(format!("compile with `--max-hops {switches}`")));
        }
        let names = &self.subject.project.topology.switches;
        Some(Longest {
            switches,
            path: route.into_iter().map(|at| names[at].name.clone()).collect(),
        })
    }
}
