//! What is proved of one program.

use serde::Serialize;

use crate::driver::proof::{Answer, why_cut};
use crate::network::entries::write_commands;
use crate::p4::typed::{self, BlockBody, Loc};
use crate::packet::describe;
use crate::project::Program;
use crate::source::{Sources, counted};
use crate::verify::assertions::{Check, CheckResult, Effort, Example, Step, UnknownReason};
use crate::verify::switch::Drop;

/// Longer pieces of a program are cut short.
const MAX_QUOTED_LETTERS: usize = 200;

#[derive(Serialize)]
pub struct Report {
    pub checks: Vec<Claim>,
    /// Absent where the tables may hold anything.
    pub entries: Option<String>,
    pub assumptions: Vec<String>,
    pub max_bytes: Option<u16>,
    pub idle: bool,
    pub effort: Effort,
}

#[derive(Serialize)]
pub struct Claim {
    pub kind: &'static str,
    pub name: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub violations: Vec<ProgramCounterexample>,
    /// Packets that would violate it, but that the simulator has not confirmed.
    pub suspects: Vec<ProgramCounterexample>,
}

#[derive(Serialize, PartialEq)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

#[derive(Serialize, PartialEq)]
pub struct Remark {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

#[derive(Serialize)]
pub struct ProgramCounterexample {
    /// Where a built-in check is violated.
    pub faults: Vec<Remark>,
    pub port: u16,
    pub packet: String,
    pub frame: String,
    pub entries: Vec<String>,
    pub branches: Vec<Remark>,
    pub fate: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub pcap: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries_file: Option<String>,
}

/// Puts outcomes into words.
pub struct ReportWriter<'a> {
    pub sources: &'a Sources,
    pub program: &'a Program,
}

impl ReportWriter<'_> {
    fn typed(&self) -> &typed::Program {
        &self.program.parsed.program
    }

    fn place(&self, loc: Loc) -> Place {
        let span = self.typed().span(loc);
        Place { file: self.sources.name(span.file).to_owned(), line: self.sources.line(span) }
    }

    fn quote(&self, loc: Loc) -> String {
        let text = Vec::from_iter(self.sources.snippet(self.typed().span(loc)).split_whitespace())
            .join(" ");
        match text.char_indices().nth(MAX_QUOTED_LETTERS) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    }

    pub fn claim(&self, outcome: &CheckResult) -> Claim {
        let assertions = &self.typed().assertions;
        let assertion = outcome.check.assertion().map(|id| &assertions[id]);
        let (kind, name) = match outcome.check {
            Check::Assertion(id) => {
                let typed::Assertion { loc, body, owner, .. } = assertions[id];
                let has_twin = assertions.iter().filter(|it| it.loc == loc).count() > 1;
                let instance =
                    owner.filter(|_| has_twin).map(|it| format!(", in {}", self.typed()[it].path));
                ("assertion", self.quote(body) + &instance.unwrap_or_default())
            }
            Check::AssertCalls => ("assert_calls", "no call of `assert` fails".to_owned()),
            Check::Reads => ("reads", "no invalid header is read".to_owned()),
            Check::Indexes => ("indexes", "no index is out of range".to_owned()),
        };
        let answer = match (outcome.holds(), outcome.violations.is_empty()) {
            (true, _) => Answer::Holds,
            (false, true) => Answer::Unknown,
            (false, false) => Answer::Violated,
        };
        let shown = |all: &[Example], is_confirmed| {
            all.iter().map(|it| self.example(outcome.check, it, is_confirmed)).collect()
        };
        Claim {
            kind,
            name,
            place: assertion.map(|it| self.place(it.loc)),
            message: assertion.and_then(|it| it.message.clone()),
            answer,
            reason: outcome.doubt.as_ref().map(|it| self.doubt(it)),
            violations: shown(&outcome.violations, true),
            suspects: shown(&outcome.suspects, false),
        }
    }

    fn doubt(&self, doubt: &UnknownReason) -> String {
        match doubt {
            UnknownReason::Time => "the time limit was reached".to_owned(),
            UnknownReason::Memory => "the proof outgrew its limit on memory".to_owned(),
            UnknownReason::Cut(cut) => why_cut(cut, self.sources),
            UnknownReason::ParserLoop(states) => {
                format!("a loop in the parser was followed for only {states} states")
            }
            UnknownReason::Returns(0) => {
                "packets that go round the switch again were not followed".to_owned()
            }
            UnknownReason::Returns(count) => format!(
                "packets were followed round the switch only {}",
                counted(count + 1, "time")
            ),
            UnknownReason::Unreached => "no packet reaches this assertion".to_owned(),
            UnknownReason::Enough => "no more packets were sought".to_owned(),
        }
    }

    fn example(
        &self,
        check: Check,
        example: &Example,
        is_confirmed: bool,
    ) -> ProgramCounterexample {
        let (mut faults, mut unmet, mut end) =
            (Vec::<Remark>::new(), example.places.clone(), example.steps.len());
        for (at, step) in example.steps.iter().enumerate() {
            let Step::Breach { check: breached, loc, index } = step else { continue };
            let Some(position) = unmet.iter().position(|it| it == loc && *breached == check) else {
                continue;
            };
            let (place, quoted) = (self.place(unmet.swap_remove(position)), self.quote(*loc));
            end = at;
            let text = match (index, check) {
                (Some((index, size)), _) => {
                    format!("the index {quoted} is {index}, and the size is {size}")
                }
                (None, Check::Reads) => format!("reads {quoted}"),
                (None, _) => format!("{quoted} fails"),
            };
            match faults.last_mut().filter(|last| last.place == place && check == Check::Reads) {
                Some(last) if last.text.split([' ', ',']).any(|it| it == quoted) => {}
                Some(last) => last.text += &format!(", {quoted}"),
                None => faults.push(Remark { place, text }),
            }
        }
        let state =
            Vec::from_iter(example.state.iter().map(|(name, value)| format!("{name} = {value}")));
        ProgramCounterexample {
            faults,
            port: example.port,
            packet: describe(&example.packet, Some(&self.program.parsed.program)),
            frame: hex::encode(&example.packet),
            entries: write_commands(&example.entries, &self.program.catalog)
                .lines()
                .map(str::to_owned)
                .collect(),
            branches: self.branches(check, &example.steps[..end]),
            fate: match example.fate {
                Ok(port) => format!("leaves by port {port}"),
                Err(Drop::Parser | Drop::Ingress) => "is dropped in ingress".to_owned(),
                Err(Drop::Egress) => "is dropped in egress".to_owned(),
                Err(Drop::EmptyGroup) => "goes to a multicast group with no ports".to_owned(),
                Err(Drop::NoQueue) => "finds no room in its queue".to_owned(),
                Err(Drop::LinkDown) => "is lost on a failed link".to_owned(),
                Err(Drop::Assertion) => "stops the switch".to_owned(),
            },
            reason: (!is_confirmed).then(|| match state.is_empty() {
                true => "it does not happen in the simulator".to_owned(),
                false => format!("it depends on state: {}", state.join(", ")),
            }),
            pcap: String::new(),
            entries_file: None,
        }
    }

    fn branches(&self, check: Check, steps: &[Step]) -> Vec<Remark> {
        let (program, mut remarks) = (self.typed(), Vec::new());
        let mut say = |loc, text| remarks.push(Remark { place: self.place(loc), text });
        for step in steps {
            match step {
                Step::State { parser, state } => {
                    if let BlockBody::Parser(states) = &program[*parser].body {
                        say(states[*state].loc, format!("state {}", states[*state].name));
                    }
                }
                Step::Branch { condition, taken } => {
                    say(*condition, format!("{} is {taken}", self.quote(*condition)))
                }
                Step::Case(loc) => say(*loc, format!("case {}", self.quote(*loc))),
                Step::Table { table, loc, hit, action } => {
                    let action = action.map_or("no action", |it| &program[it].name);
                    say(
                        *loc,
                        format!(
                            "table {}: {}, {action}",
                            program[*table].path,
                            if *hit { "hit" } else { "miss" }
                        ),
                    );
                }
                Step::Probe { assertion, tests } if check == Check::Assertion(*assertion) => {
                    let assertion = &program.assertions[*assertion];
                    let tests = assertion.tests.iter().zip(tests);
                    let values =
                        tests.map(|(test, holds)| format!("; {} is {holds}", self.quote(test.loc)));
                    say(assertion.loc, format!("the assertion{}", String::from_iter(values)));
                }
                Step::Probe { .. } | Step::Breach { .. } => {}
            }
        }
        remarks
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}
