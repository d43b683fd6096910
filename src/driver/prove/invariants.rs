//! Deciding invariants, and finding the facts that offend.

use serde::Serialize;

use crate::cover::evaluate::{Case, Cases, Flow, Question};
use crate::cover::facts::Facts;
use crate::cover::language::syntax::Quantifier;
use crate::cover::reach::Reach;
use crate::cover::usage::can;
use crate::driver::build::Builder;
use crate::driver::facts::{FactModel, Probe, Seen};
use crate::driver::proof::{
    Answer, LinkName, ProofOptions, Subject, link_names, why_cut, why_stopped, why_unconfirmed,
};
use crate::network::topology::Endpoint;
use crate::packet::describe;
use crate::source::{Context, Loader, Reported, counted, one_line};
use crate::verify::failures::Failures;
use crate::verify::logic::Bit;
use crate::verify::{Finding, SymbolicInputs, Witness};

/// How many offending facts the text shows, and how many packets are replayed for one check.
pub const MAX_SHOWN: usize = 10;
const NOTHING_SELECTED: &str = "it matches nothing, so nothing is verified";

#[derive(Serialize)]
pub struct InvariantResult {
    pub file: String,
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub check: String,
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How many facts, or pairs of locations, the filters kept.
    pub selected: usize,
    /// How many of them offend. Not all are listed.
    pub offending: usize,
    pub facts: Vec<Offender>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Offender {
    Thing {
        name: String,
        values: Vec<String>,
    },
    Flow {
        ingress: String,
        egress: String,
        result: bool,
        packet: String,
        frame: String,
        path: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        failed_links: Vec<LinkName>,
    },
}

struct InvariantChecker<'a> {
    facts: &'a Facts,
    symbolic: &'a SymbolicInputs,
    reach: &'a Reach<'a>,
    builder: Builder<'a>,
    failures: &'a Failures,
}

pub fn decide(
    cx: &mut Context,
    loader: &dyn Loader,
    subject: &Subject,
    options: &ProofOptions,
) -> Result<Vec<InvariantResult>, Reported> {
    if subject.project.settings.invariants.is_empty() {
        return Ok(Vec::new());
    }
    let symbolic = &options.symbolic();
    let model = FactModel::new(cx, loader, subject, symbolic)?;
    let (switches, assumptions) = (
        subject.fallible_switches(cx, options.failures)?,
        subject.properties(cx, &subject.assumptions)?,
    );
    let net = switches.net();
    let reach = &model.reach(symbolic, &net, &assumptions);
    let mut decider = InvariantChecker {
        facts: &model.facts,
        symbolic,
        reach,
        builder: Builder::new(&subject.project),
        failures: &net.failures,
    };
    let is_evaluated = !symbolic.logic.is_stopped();
    let outcomes = model.questions.iter().map(|question| {
        let mut outcome = InvariantResult::new(cx, question);
        match &question.cases {
            _ if !is_evaluated => outcome.mark_unknown(why_stopped(symbolic)),
            Cases::Things { count, notable } => {
                outcome.of_things(cx, question.quantifier, *count, notable)
            }
            Cases::Flows(flows) => decider.flows(cx, question, flows, &mut outcome)?,
        }
        Ok(outcome)
    });
    outcomes.collect()
}

impl InvariantChecker<'_> {
    fn flows(
        &mut self,
        cx: &mut Context,
        question: &Question,
        flows: &[Flow],
        outcome: &mut InvariantResult,
    ) -> Result<(), Reported> {
        let (symbolic, reach, wants_one) =
            (self.symbolic, self.reach, question.quantifier == Quantifier::Some);
        if !flows.is_empty() && reach.is_empty(flows) {
            cx.warn(question.emptiness());
        }
        let (mut found, mut doubts) = (Vec::new(), Vec::new());
        outcome.selected = flows.len();
        for flow in flows {
            // What must exist is sought in the whole network, since a failure only widens the search.
            let among = if wants_one { symbolic.is_intact() } else { Bit::TRUE };
            let when = symbolic.logic.and(reach.settled(flow, flow.notable), among);
            if found.len() == MAX_SHOWN {
                outcome.offending += usize::from(can(symbolic, when));
                continue;
            }
            let Finding::Found(witness) = reach.find(flow, when) else { continue };
            if doubts.len() >= MAX_SHOWN && !witness.state.is_empty() {
                continue;
            }
            let (seen, result) = self.replay(cx, flow, &witness)?;
            if !witness.solution.holds(&symbolic.logic, flow.notable[usize::from(result)]) {
                doubts.push(why_unconfirmed(&witness));
                continue;
            } else if wants_one {
                return Ok(());
            }
            let [ingress, egress] = flow.ends.map(|it| self.facts.name_of(it).to_owned());
            let program = self.builder.project.program_on(reach.door_of(&witness).switch);
            let (packet, frame) =
                (describe(&witness.packet, program), hex::encode(&witness.packet));
            found.push(Offender::Flow {
                ingress,
                egress,
                result,
                packet,
                frame,
                path: seen.story(),
                failed_links: link_names(
                    &self.builder.project.topology,
                    &self.failures.ends(&witness.failed),
                ),
            });
        }
        if !found.is_empty() {
            (outcome.answer, outcome.offending) =
                (Answer::Violated, outcome.offending + found.len());
            outcome.facts = found;
            return Ok(());
        }
        let gap = doubts
            .into_iter()
            .next()
            .or_else(|| reach.gap(flows).map(|cut| why_cut(cut, &cx.sources)));
        match symbolic.logic.is_stopped().then(|| why_stopped(symbolic)).or(gap) {
            Some(reason) => outcome.mark_unknown(reason),
            None if wants_one => outcome.lacks(counted(flows.len(), "pair") + " of locations"),
            None if reach.asks_nothing(flows) => outcome.mark_unknown(NOTHING_SELECTED.to_owned()),
            None => {}
        }
        Ok(())
    }

    /// With the `result` that the simulator gives.
    fn replay(
        &mut self,
        cx: &mut Context,
        flow: &Flow,
        witness: &Witness,
    ) -> Result<(Seen, bool), Reported> {
        let (door, deployment) = (self.reach.door_of(witness), self.builder.unlinked(cx)?);
        let down = self.failures.ends(&witness.failed);
        let deployment = deployment.with_failures(cx, self.builder.project, &down)?;
        let mut probe = Probe::new(cx, &mut self.builder, &deployment, self.facts)?;
        let seen = probe.send(Endpoint::Switch(door.switch, door.port), &witness.packet);
        let mut exits =
            self.facts.locations[flow.ends[1]].doors.iter().map(|&it| self.facts.doors[it]);
        let result = exits.any(|door| seen.ports.contains(&(door.switch, door.port)));
        Ok((seen, result))
    }
}

impl InvariantResult {
    fn new(cx: &Context, question: &Question) -> InvariantResult {
        InvariantResult {
            file: cx.sources.name(question.check.file).to_owned(),
            line: cx.sources.line(question.check),
            title: question.title.clone(),
            check: one_line(cx.sources.snippet(question.check)),
            answer: Answer::Holds,
            reason: None,
            selected: 0,
            offending: 0,
            facts: Vec::new(),
        }
    }

    fn mark_unknown(&mut self, reason: String) {
        (self.answer, self.reason) = (Answer::Unknown, Some(reason));
    }

    fn lacks(&mut self, among: String) {
        (self.answer, self.reason) =
            (Answer::Violated, Some(format!("nothing satisfies it, among {among}")));
    }

    fn of_things(&mut self, cx: &Context, quantifier: Quantifier, count: usize, notable: &[Case]) {
        self.selected = count;
        match (quantifier, notable) {
            (Quantifier::Some, []) => self.lacks(counted(count, "fact")),
            _ if count == 0 => self.mark_unknown(NOTHING_SELECTED.to_owned()),
            (Quantifier::Some, _) | (_, []) => {}
            _ => {
                (self.answer, self.offending) = (Answer::Violated, notable.len());
                self.facts.extend(notable.iter().map(|Case { name, seen }| {
                    let values = seen.iter().map(|(span, value)| {
                        format!("{} is {value}", one_line(cx.sources.snippet(*span)))
                    });
                    let values = indexmap::IndexSet::<String>::from_iter(values);
                    Offender::Thing { name: name.clone(), values: values.into_iter().collect() }
                }));
            }
        }
    }
}
