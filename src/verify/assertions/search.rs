//! One run: every packet of interest through the switch, with some of the checks.

use std::ops::ControlFlow;

use rustc_hash::FxHashSet;

use super::example::{Example, completed, tidy};
use super::facts::{Case, Facts};
use super::survey::AssertionAnalysis;
use super::{Check, CheckResult, Effort, Strategies, Task, UnknownReason};
use crate::network::topology::Topology;
use crate::p4::typed::Loc;
use crate::source::Diagnostic;
use crate::verify::execute::{Merge, Note, Path, Shortcuts, Sieve};
use crate::verify::logic::{Answer, Bit, Logic, Position, Solution, Solver, Word};
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::switch::{self, Arrival, Options, PORT_BITS};
use crate::verify::v1model::{Switch, V1Model};
use crate::verify::walk::Net;
use crate::verify::{Finding, SymbolicInputs};

const MIN_FRAME_BYTES: usize = 14;
/// How many packets are shown for one built-in check. Each may violate it in several places.
const MAX_EXAMPLES: usize = 16;
/// How many packets that prove nothing are tried for one check.
const MAX_ATTEMPTS: usize = 16;

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub task: &'a Task<'a>,
    pub survey: &'a AssertionAnalysis<'a>,
    pub containments: &'a [(Check, Check)],
    pub strategies: Strategies,
    /// See [`Shortcuts::parser_states`].
    pub parser_states: Option<usize>,
    pub max_returns: usize,
    /// Whether to ask only if some packet passes each assertion.
    pub only_reaches: bool,
}

struct Goal {
    outcome: CheckResult,
    /// The cases that have a violation, and those that have only a suspect.
    shown: FxHashSet<Option<Loc>>,
    suspected: FxHashSet<Option<Loc>>,
    attempts: usize,
    asked: Word,
}

impl Goal {
    /// Whether no more packets will be sought for it.
    fn is_settled(&self) -> bool {
        self.shown.contains(&None)
            || self.outcome.violations.len() >= MAX_EXAMPLES
            || self.attempts >= MAX_ATTEMPTS
    }
}

/// A packet that has been found, and whether the simulator bears it out.
#[derive(Clone)]
struct Find {
    solution: Solution,
    example: Example,
    is_confirmed: bool,
}

struct Search<'a> {
    run: Run<'a>,
    symbolic: &'a SymbolicInputs,
    port: &'a [Bit],
    effort: Effort,
    /// Of the present departure: the confirmed packets, and the checks that none of it violates.
    finds: Vec<Find>,
    cleared: Vec<Check>,
}

impl Run<'_> {
    pub fn check(self, checks: &[Check]) -> Result<(Vec<CheckResult>, Effort), Diagnostic> {
        let (Run { task, survey, strategies, parser_states, .. }, mut symbolic) =
            (self, SymbolicInputs::new(Solver::Sat, &self.task.watch));
        symbolic.is_idle = task.is_idle;
        let (symbolic, logic) = (&symbolic, &symbolic.logic);
        let gathered =
            survey.gathered(checks).filter(|_| strategies.horizontal && !strategies.merging);
        let sieve = gathered
            .map(|ids| move |logic: &Logic, notes: &[(Bit, Note)]| survey.sift(logic, &ids, notes));
        let mut model = V1Model::new(task.program)?;
        model.code.shortcuts =
            Shortcuts { sieve: sieve.as_ref().map(|it| it as &Sieve), parser_states };
        let merge = if strategies.merging { Merge::Everything } else { Merge::Nothing };
        let options = Options { merge, notes_details: true, max_returns: self.max_returns };
        let (model, switch) = (&model, Switch::new(symbolic, &model, task.snapshot, options));

        let port = logic.input("port".to_owned(), PORT_BITS as u32, Position::Sender);
        let is_short = task.max_bytes.map_or(Bit::TRUE, |most| !symbolic.has_bytes(most + 1));
        let is_port = !logic.all(port.iter().copied());
        let when = logic.all([symbolic.has_bytes(MIN_FRAME_BYTES), is_short, is_port]);
        let arrival = Net::first_arrival(symbolic, when, port.clone());
        let paths = admitted(task, symbolic, &arrival, switch.parse(&arrival))?;

        let goal = |&check: &Check| {
            let (shown, suspected, asked) = Default::default();
            Goal { outcome: CheckResult::new(check), shown, suspected, attempts: 0, asked }
        };
        let mut goals: Vec<Goal> = checks.iter().map(goal).collect();
        let (finds, cleared, effort) =
            (Vec::new(), Vec::new(), Effort { runs: 1, ..Effort::default() });
        let mut search = Search { run: self, symbolic, port: &port, effort, finds, cleared };
        let _ = paths.into_iter().try_for_each(|mut path| {
            if strategies.horizontal {
                let open =
                    goals.iter().filter(|it| !search.is_done_with(it)).map(|it| it.outcome.check);
                path.when = logic
                    .and(path.when, survey.of_interest(logic, model, &Vec::from_iter(open), &path));
                if !logic.may(path.when) {
                    return ControlFlow::Continue(());
                }
            }
            switch.forward(&arrival, path, &mut |departure| {
                search.depart(&mut goals, &Facts::new(logic, &model.code, survey, &departure))
            })
        });

        // Only the cut of a packet that returns too often points at the whole switch.
        let main = Some(task.program.span(task.program.main.loc));
        let mut cuts = switch.executor.cuts.take();
        cuts.sort_by_key(|cut| cut.span != main);
        let cut =
            cuts.into_iter().find(|cut| logic.may(cut.when)).map(|cut| match cut.span == main {
                true => UnknownReason::Returns(self.max_returns),
                false => UnknownReason::Cut(cut),
            });
        let outcomes = goals.into_iter().map(|goal| {
            let (is_settled, mut outcome) = (goal.is_settled(), goal.outcome);
            let doubt = match logic.is_stopped() {
                true if task.watch.is_stopped() => Some(UnknownReason::Time),
                true => Some(UnknownReason::Memory),
                false => is_settled.then_some(UnknownReason::Enough).or(cut.clone()),
            };
            outcome.doubt = doubt.or(outcome.doubt).filter(|_| !goal.shown.contains(&None));
            outcome.suspects.retain(|it| {
                it.places.first().map_or(outcome.violations.is_empty(), |_| {
                    it.places.iter().any(|&place| !goal.shown.contains(&Some(place)))
                })
            });
            let is_written = task.wants_smtlib && !logic.is_stopped();
            outcome.smtlib =
                is_written.then(|| logic.smtlib(symbolic.pinned(logic.any(goal.asked), false)));
            outcome
        });
        Ok((outcomes.collect(), search.effort))
    }
}

/// The parts of the parsed paths that meet the assumptions.
fn admitted(
    task: &Task,
    symbolic: &SymbolicInputs,
    arrival: &Arrival,
    mut paths: Vec<Path>,
) -> Result<Vec<Path>, Diagnostic> {
    if task.assumptions.is_empty() {
        return Ok(paths);
    }
    let (logic, topology) = (&symbolic.logic, Topology::lone_switch());
    let model = switch::SwitchModel::new(task.program)?;
    let net = Net::new(&topology, vec![Some((&model, task.snapshot))]);
    let assumptions = Vec::from_iter(
        task.assumptions.iter().map(|monitor| Property { monitor, statics: Vec::new() }),
    );
    let mut judge = SymbolicChecker::new(symbolic, &net, &assumptions, 1);
    paths.retain_mut(|path| {
        path.when = logic.and(path.when, judge.admits_parsed(0, arrival, path));
        logic.may(path.when)
    });
    match paths.is_empty() && !logic.is_stopped() {
        true => {
            Err(Diagnostic::error("no packet meets the assumptions").note("anything would hold"))
        }
        false => Ok(paths),
    }
}

impl Search<'_> {
    /// Vertical pruning.
    fn is_done_with(&self, goal: &Goal) -> bool {
        match self.run.only_reaches {
            true => goal.outcome.is_reached,
            false => self.run.strategies.vertical && goal.is_settled(),
        }
    }

    fn depart(&mut self, goals: &mut [Goal], facts: &Facts) -> ControlFlow<()> {
        let logic = &self.symbolic.logic;
        self.effort.paths += 1;
        self.finds.clear();
        self.cleared.clear();
        for goal in goals.iter_mut() {
            let check = goal.outcome.check;
            if let Some(id) = check.assertion().filter(|_| !goal.outcome.is_reached) {
                goal.outcome.is_reached = logic.may(logic.and(facts.when, facts.passes(id)));
            }
            if self.run.only_reaches || self.is_done_with(goal) {
                continue;
            } else if self
                .cleared
                .iter()
                .any(|&wider| self.run.containments.contains(&(wider, check)))
            {
                self.effort.reused += 1;
            } else {
                self.examine(goal, facts);
            }
        }
        match goals.iter().all(|goal| self.is_done_with(goal)) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn examine(&mut self, goal: &mut Goal, facts: &Facts) {
        let (logic, check) = (&self.symbolic.logic, goal.outcome.check);
        let mut cases = facts.cases(check);
        cases.retain(|case| !(self.run.strategies.vertical && goal.shown.contains(&case.0)));
        let any = |cases: &[Case]| logic.any(cases.iter().map(|it| it.1));
        let question = logic.and(facts.when, logic.or(any(&cases), facts.hidden(check)));
        goal.asked.extend(self.run.task.wants_smtlib.then_some(question));
        if self.earlier(question).is_none() {
            self.effort.questions += u64::from(question != Bit::FALSE);
            match logic.solve(question) {
                Answer::Found(_) => {}
                Answer::Impossible => return self.cleared.push(check),
                Answer::Stopped => return,
            }
        }
        cases.retain(|case| !goal.shown.contains(&case.0));
        self.seek(goal, facts, &cases);
        cases.retain(|case| !goal.shown.contains(&case.0));
        let perhaps = logic.or(any(&cases), facts.hidden(check));
        if goal.outcome.doubt.is_none() && logic.may(logic.all([facts.rough, facts.when, perhaps]))
        {
            goal.outcome.doubt = self.run.parser_states.map(UnknownReason::ParserLoop);
        }
    }

    /// A packet of this departure that has been found for another check, and does for this one.
    fn earlier(&self, question: Bit) -> Option<&Find> {
        let mut finds = self.finds.iter().filter(|_| self.run.strategies.reuse);
        finds.find(|it| it.solution.holds(&self.symbolic.logic, question))
    }

    /// Finds a packet for each of the cases that has one.
    fn seek(&mut self, goal: &mut Goal, facts: &Facts, cases: &[Case]) {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        let exact = logic.and(facts.when, !facts.rough);
        // A suspect is bettered only by a packet that needs no state.
        let mut open =
            Vec::from_iter(cases.iter().map(
                |&(place, bit)| match goal.suspected.contains(&place) {
                    true => (place, symbolic.pinned(logic.and(exact, bit), true)),
                    false => (place, logic.and(exact, bit)),
                },
            ));
        while !open.is_empty() && !goal.is_settled() {
            let Some(find) = self.find(logic.any(open.iter().map(|it| it.1)), facts) else {
                return;
            };
            let (met, rest) =
                open.iter().partition::<Vec<Case>, _>(|it| find.solution.holds(logic, it.1));
            open = rest;
            let known = if find.is_confirmed { &mut goal.shown } else { &mut goal.suspected };
            let new = Vec::from_iter(met.into_iter().map(|it| it.0).filter(|&it| known.insert(it)));
            let example =
                Example { places: new.iter().flatten().copied().collect(), ..find.example };
            if find.is_confirmed && !new.is_empty() {
                goal.outcome.violations.push(example);
            } else {
                goal.attempts += 1;
                goal.outcome.suspects.extend((!new.is_empty()).then_some(example));
            }
        }
    }

    fn find(&mut self, question: Bit, facts: &Facts) -> Option<Find> {
        if let Some(find) = self.earlier(question).cloned() {
            self.effort.reused += 1;
            return Some(find);
        }
        let (symbolic, task, port) = (self.symbolic, self.run.task, self.port);
        let Finding::Found(witness) =
            symbolic.find(question, &|it| tidy(it, question, port, facts.departure))
        else {
            return None;
        };
        let witness = completed(symbolic, witness, question, port);
        let example = Example::new(task, symbolic, &witness, (question, port), facts.departure);
        let is_confirmed = example.state.is_empty() && (task.confirm)(&example);
        let find = Find { solution: witness.solution, example, is_confirmed };
        self.finds.extend(is_confirmed.then(|| find.clone()));
        Some(find)
    }
}
