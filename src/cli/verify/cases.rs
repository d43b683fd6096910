//! The claims of `tpc verify`, as test cases.

use serde::Serialize;

use crate::cli::junit::{Outcome, TestCase};
use crate::driver::proof::Answer;
use crate::driver::prove::{program, report};

pub fn of_network(report: &report::Report) -> impl Iterator<Item = TestCase> {
    let invariants = report.invariants.iter().map(|it| {
        let name = format!("{}: {}", it.file, it.title.as_ref().unwrap_or(&it.check));
        case(name, it.answer, it.reason.clone(), it)
    });
    invariants.chain(report.claims().map(|claim| {
        let witness = claim.violations.first().map(|it| {
            let statement = it.statement.as_ref();
            let place = statement.map(|it| format!("{}:{}: {}: ", it.file, it.line, it.message));
            format!("{}{} sends {}", place.unwrap_or_default(), it.from, it.packet)
        });
        case(claim.name.clone(), claim.answer, witness.or(claim.reason.clone()), claim)
    }))
}

pub fn of_program(report: &program::report::Report) -> impl Iterator<Item = TestCase> {
    report.checks.iter().map(|claim| {
        let place = claim.place.as_ref().map(|it| format!("{}:{}: ", it.file, it.line));
        let witness = claim.violations.first().map(|it| format!("port {}: {}", it.port, it.packet));
        let name = place.unwrap_or_default() + &claim.name;
        case(name, claim.answer, witness.or(claim.reason.clone()), claim)
    })
}

/// `unknown` fails, as it does in the exit status. The text is the claim as `--format json` has it.
fn case(name: String, answer: Answer, message: Option<String>, claim: &impl Serialize) -> TestCase {
    let kind = match answer {
        Answer::Holds => return TestCase { name, outcome: Outcome::Passed },
        Answer::Unknown => "unknown",
        Answer::Violated => "violated",
    };
    let message = message.unwrap_or(kind.to_owned());
    let text = serde_json::to_string_pretty(claim).unwrap_or_default();
    TestCase { name, outcome: Outcome::Failed { kind, message, text } }
}
