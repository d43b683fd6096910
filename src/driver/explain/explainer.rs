//! Finding a report's origins, and holding each to the simulator.

use super::account::{Account, Caught};
use super::case::{Case, Explanation, Origin, Outcome};
use super::choices::has_address;
use super::received::{Inbox, ReceivedReport};
use super::replay::{Replayer, Run};
use super::scenario::scenario;
use super::search::{Fit, Search};
use crate::driver::OutputFiles;
use crate::driver::build::Builder;
use crate::driver::proof::{ProofOptions, Subject, why_cut, why_stopped, why_unconfirmed};
use crate::driver::run::PageRecorder;
use crate::network::entries::UnreadKind;
use crate::network::topology::{Endpoint, Port};
use crate::operate::Flow;
use crate::packet::describe;
use crate::project::Project;
use crate::report::Kind;
use crate::sim::Event;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::logic::Bit;
use crate::verify::{Finding, SoftConstraints, Witness};

const MAX_ORIGINS: usize = 8;
/// How many packets that the simulator does not bear out are tried for one fit.
const MAX_MISSES: usize = 8;

pub struct Explained {
    pub explanation: Explanation,
    /// A scenario for each case that is explained.
    pub scenarios: OutputFiles,
}

/// A packet, and the visit of its run that gives the report.
struct Found {
    host: usize,
    from: Endpoint,
    frame: Vec<u8>,
    run: Run,
    visit: usize,
}

#[derive(Default)]
struct Findings {
    confirmed: Vec<Found>,
    /// One that gives the report, but for the values in it.
    near: Option<Found>,
    /// Why the report can be neither explained nor ruled out.
    doubt: Option<String>,
    is_partial: bool,
}

struct Explainer<'a, 'now, 'before> {
    search: Search<'a>,
    replayer: &'a mut Replayer<'now>,
    before: Option<&'a mut Replayer<'before>>,
    /// How many packets the page has.
    drawn: &'a mut u64,
}

/// `before` is an earlier snapshot of the same network.
pub fn explain(
    cx: &mut Context,
    subject: &Subject,
    before: Option<&Project>,
    inbox: &Inbox,
    options: &ProofOptions,
    page: &mut Option<PageRecorder>,
) -> Result<Explained, Reported> {
    let project = &subject.project;
    if project.monitors.is_empty() {
        let error = Diagnostic::error("no property is given");
        return Err(cx.error(error.hint("name the properties that the switches check")));
    }
    let mut builder = Builder::new(project);
    let deployment = builder.usual(cx)?;
    let max_hops = deployment.manifest.as_ref().map_or(subject.max_hops, |it| it.max_hops);
    page.iter_mut().for_each(|page| page.start(cx, &deployment, None));
    let before = before.map(|project| {
        let builder = Builder::new(project);
        let deployment = builder.unlinked(cx)?;
        Ok(Replayer::new(cx, builder, deployment))
    });
    let mut before = before.transpose()?;
    let (switches, properties) =
        (subject.switches(cx)?, subject.properties(cx, &project.monitors)?);
    let (net, mut replayer) = (&switches.net(), Replayer::new(cx, builder, deployment));
    let (mut cases, mut drawn) = (Vec::from_iter(inbox.reports().map(|_| None::<Case>)), 0);
    let is_open =
        |case: &Option<Case>| case.as_ref().is_none_or(|it| it.outcome != Outcome::Explained);
    // Switches as loaded have far fewer paths. Ruling a report out takes every state that they can have.
    for idle in [true, false] {
        if !cases.iter().any(is_open) {
            break;
        }
        let symbolic = &ProofOptions { idle, ..options.clone() }.symbolic();
        let mut explainer = Explainer {
            search: Search::new(symbolic, net, &properties, max_hops, subject.loop_links()),
            replayer: &mut replayer,
            before: before.as_mut(),
            drawn: &mut drawn,
        };
        for (report, case) in inbox.reports().zip(&mut cases).filter(|it| is_open(it.1)) {
            *case = Some(explainer.case(cx, report, page)?);
        }
    }
    let mut cases = Vec::from_iter(cases.into_iter().flatten());
    let (folder, mut files) = (project.settings.output_folder(), Vec::new());
    for (case, number) in cases.iter_mut().zip(1..) {
        if let Some(text) = scenario(case).filter(|_| case.outcome == Outcome::Explained) {
            let name = format!("case-{number}.toml");
            case.scenario = Some(folder.join(&name).display().to_string());
            files.push((name, text.into_bytes()));
        }
    }
    Ok(Explained {
        explanation: Explanation { cases, skipped: inbox.skipped },
        // An earlier case may have become one of the user's tests.
        scenarios: OutputFiles::new(folder, files, |_| false),
    })
}

impl Explainer<'_, '_, '_> {
    fn case(
        &mut self,
        cx: &mut Context,
        report: &ReceivedReport,
        page: &mut Option<PageRecorder>,
    ) -> Result<Case, Reported> {
        let (project, switches) = (self.replayer.project(), &self.replayer.topology().switches);
        let switch = switches.iter().position(|it| match &report.switch {
            Some(name) => it.name == *name,
            None => it.checked && it.id == report.switch_id,
        });
        let name = switch.map(|at| switches[at].name.clone()).or(report.switch.clone());
        let mut case = Case {
            report: ReceivedReport { switch: name, ..report.clone() },
            packet: describe(&report.frame, switch.and_then(|it| project.program_on(it))),
            outcome: Outcome::Unknown,
            reason: Some("the topology has no such switch".to_owned()),
            origins: Vec::new(),
            origins_are_partial: false,
            account: Account::default(),
            scenario: None,
        };
        case.report.fired.iter_mut().for_each(|fired| fired.name_switches(project));
        let Some(switch) = switch else { return Ok(case) };
        let Findings { mut confirmed, near, doubt, is_partial } = self.find(cx, report, switch)?;
        (case.outcome, case.reason) = match doubt.or_else(|| self.why_unsure(cx, report, switch)) {
            _ if !confirmed.is_empty() => (Outcome::Explained, None),
            Some(reason) => (Outcome::Unknown, Some(reason)),
            None => (
                Outcome::Impossible,
                Some("no host can send a packet that gives this report on these tables".to_owned()),
            ),
        };
        case.origins_are_partial = is_partial && !confirmed.is_empty();
        confirmed.extend(
            near.filter(|_| case.outcome == Outcome::Unknown && !self.search.symbolic.is_idle),
        );
        case.origins = confirmed.iter().map(|it| self.origin(it)).collect();
        let Some(Found { host, from, frame, run, visit }) = confirmed.first() else {
            return Ok(case);
        };
        let caught = Caught { from: *from, frame, run, visit: *visit };
        case.account = self.replayer.account(cx, caught, self.before.as_deref_mut())?;
        if let Some(page) = page {
            let mut network = self.replayer.network(cx)?;
            network.set_tracing(true);
            // The page counts the packets of a run, and each of these has a network of its own.
            let packet = *self.drawn;
            *self.drawn += 1;
            page.send((*host, frame), None);
            network.inject(*from, 0, frame);
            network.run(&mut |event| page.record(Event { packet, ..event }));
        }
        Ok(case)
    }

    fn origin(&self, found: &Found) -> Origin {
        let (project, topology) = (self.replayer.project(), self.replayer.topology());
        let (host, route) = (&topology.hosts[found.host], found.run.route(found.visit));
        Origin {
            from: host.name.clone(),
            packet: project.describe(found.host, &found.frame),
            frame: hex::encode(&found.frame),
            path: route.iter().map(|it| topology.switches[it.switch].name.clone()).collect(),
            has_source_address: Flow::of(&found.frame, None)
                .is_some_and(|it| has_address(host, &it.src)),
        }
    }

    /// Tries the fits from the closest, until one gives a packet that the simulator bears out.
    fn find(
        &mut self,
        cx: &mut Context,
        report: &ReceivedReport,
        switch: usize,
    ) -> Result<Findings, Reported> {
        let mut findings = Findings::default();
        for fit in [Fit::Exact, Fit::Bytes, Fit::Loose] {
            let (mut when, mut misses) = (self.search.fitting(&cx.sources, report, switch, fit), 0);
            findings.is_partial = true;
            while findings.confirmed.len() < MAX_ORIGINS && misses < MAX_MISSES {
                // The time that is left is for the other reports.
                if !findings.confirmed.is_empty()
                    && self.search.symbolic.logic.running_out().is_some()
                {
                    break;
                }
                let witness = match self.witness(report, when) {
                    Finding::Found(witness) => witness,
                    Finding::Impossible => {
                        findings.is_partial =
                            self.search.walk.gap(self.search.symbolic, Bit::TRUE).is_some();
                        break;
                    }
                    Finding::Stopped => {
                        findings.doubt = Some(why_stopped(self.search.symbolic));
                        return Ok(findings);
                    }
                };
                let is_confirmed = self.replay(cx, report, switch, &witness, &mut findings)?;
                misses += usize::from(!is_confirmed);
                let Search { symbolic, sender, walk, .. } = &self.search;
                let (logic, solution) = (&symbolic.logic, &witness.solution);
                // The same host may yet give the report by another path.
                let visits = walk.visits.iter().map(|it| it.2);
                let path =
                    Vec::from_iter(visits.filter(|&it| !is_confirmed && solution.holds(logic, it)));
                let same_sender = sender.is(symbolic, solution.count(logic, &sender.choice));
                when = logic.and(when, !logic.and(same_sender, logic.all(path)));
            }
            if !findings.confirmed.is_empty() {
                break;
            }
        }
        Ok(findings)
    }

    /// From the host whose address the frame has, if that can be.
    fn witness(&self, report: &ReceivedReport, when: Bit) -> Finding {
        let (Search { symbolic, sender, .. }, topology) = (&self.search, self.replayer.topology());
        let flow = Flow::of(&report.frame, None);
        let owner =
            flow.and_then(|flow| topology.hosts.iter().position(|it| has_address(it, &flow.src)));
        let owned = owner.map(|host| symbolic.logic.and(when, sender.is(symbolic, host)));
        let when = owned.filter(|&it| symbolic.is_possible(it)).unwrap_or(when);
        symbolic.find(when, &|preferences: &mut SoftConstraints| {
            preferences.try_add(symbolic.logic.is_below(&sender.choice, sender.count as u64));
            preferences.ordinary(topology, Some(sender));
        })
    }

    /// Notes what the simulator makes of a witness. Says whether it gives the report.
    fn replay(
        &mut self,
        cx: &mut Context,
        report: &ReceivedReport,
        switch: usize,
        witness: &Witness,
        findings: &mut Findings,
    ) -> Result<bool, Reported> {
        let (host, link) = self.search.sender.chosen(self.search.symbolic, &witness.solution);
        let from = link.map_or(Endpoint::Host(host), |it| Endpoint::Switch(it.switch, it.port));
        let run = self.replayer.trace(cx, from, &witness.packet)?;
        let here = run.reports.iter().filter(|it| run.visits[it.0].switch == switch);
        let alike =
            here.map(|it| (it.0, ReceivedReport::of(&it.1))).filter(|it| report.is_like(&it.1));
        let best = alike.min_by_key(|it| report.other_values(&it.1).is_some());
        let Some((visit, replayed)) = best else {
            let name = &self.replayer.topology().hosts[host].name;
            let why = format!("a packet from {name} may give it, but {}", why_unconfirmed(witness));
            findings.doubt.get_or_insert(why);
            return Ok(false);
        };
        let found = Found { host, from, frame: witness.packet.clone(), run, visit };
        let Some(other) = report.other_values(&replayed) else {
            findings.confirmed.push(found);
            return Ok(true);
        };
        if findings.near.is_none() {
            let values = other.listed_values();
            findings.doubt = Some(format!("this packet gives such a report, but with {values}"));
            findings.near = Some(found);
        }
        Ok(false)
    }

    /// Why it proves nothing that no packet was found.
    fn why_unsure(&self, cx: &Context, report: &ReceivedReport, switch: usize) -> Option<String> {
        let (Search { symbolic, walk, .. }, topology) = (&self.search, self.replayer.topology());
        let is_linked = |port: Port| {
            topology.links.iter().any(|it| it.ends.contains(&Endpoint::Switch(switch, port)))
        };
        let mut fired = report.fired.iter();
        if let Some(other) = fired.find(|it| self.search.causes(&cx.sources, it).is_none()) {
            return Some(match other.kind {
                Kind::Reject | Kind::Report => {
                    "the project's properties have no such statement on that line".to_owned()
                }
                fault => format!("no packet was found that gives the fault `{}`", fault.name()),
            });
        }
        if !is_linked(report.ingress_port) {
            return Some(format!(
                "it came by port {}, which has no link in the topology",
                report.ingress_port
            ));
        }
        // A register or a meter that was not read has been taken to hold anything.
        let unread = self
            .replayer
            .project()
            .why_unread(|it| !matches!(it.kind, UnreadKind::Register | UnreadKind::Meter));
        let gap = walk.gap(symbolic, Bit::TRUE).map(|cut| why_cut(cut, &cx.sources));
        symbolic.logic.is_stopped().then(|| why_stopped(symbolic)).or(gap).or(unread)
    }
}
