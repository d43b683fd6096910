//! `tpc cover`.

mod model;
mod probe;
mod report;
mod scenarios;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};

use clap::ValueEnum;
use serde::Serialize;

pub use self::model::Model;
pub use self::probe::{Probe, Seen};
use self::report::{Report, Statement};
use self::traffic::Traffic;
use super::html::{self, HtmlFlag};
use super::project::Project;
use super::proof::{Answer, ProofFlags, Subject, why_cut, why_stopped, write_files};
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict};
use crate::cover::evaluate::Cases;
use crate::cover::facts::{FactId, Kind};
use crate::host::Clock;
use crate::page;
use crate::scenario::Absent;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::World;
use crate::verify::logic::OUT_OF_TIME;
use crate::verify::walk::Net;

const PACKETS_FILE: &str = "missed.toml";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    page: HtmlFlag,
    /// Count only what these exercise [default: all three]
    #[arg(long, value_name = "CHECKS", ignore_case = true, value_delimiter = ',')]
    by: Vec<Check>,
    /// Exit with status 1 if less than this percentage of the facts is exercised
    #[arg(long, value_name = "N", value_parser = percentage)]
    fail_under: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Invariants,
    Properties,
    Scenarios,
}

impl Check {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..=100.0).contains(it)).ok_or("expected a number from 0 to 100")
}

pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let clock = Clock::start(arguments.proof.timeout);
    let settings = Settings::resolve(session, arguments.flags.clone())?;
    let project = Project::load(session, settings)?;
    let subject = &Subject::new(session, project, &arguments.proof, None)?;
    if let Some(path) = &arguments.page.html {
        session.check(html::destination(path, &session.disk))?;
    }
    let format = subject.project.settings.format;
    let measured = measure(session, subject, &arguments, &clock)?;
    drop(clock);
    session.show_diagnostics();
    let report =
        match measured {
            Ok(report) => report,
            Err(reason) => {
                let terminal = &mut session.terminal;
                match format {
                    Format::Json => terminal
                        .json(&serde_json::json!({"answer": Answer::Unknown, "reason": reason})),
                    Format::Text => terminal
                        .line(format!("{} coverage: {reason}", Answer::Unknown.label(terminal))),
                }
                return Ok(Verdict::Failed);
            }
        };
    if let Some(path) = &arguments.page.html {
        html::save(session, path, page::coverage(&report))?;
    }
    let (hit, total) = (report.tally.hit as f64, report.tally.total as f64);
    let unmet = arguments.fail_under.filter(|least| 100.0 * hit / total < *least);
    if format == Format::Json {
        session.terminal.json(&report);
    } else {
        report.show(&mut session.terminal);
        unmet.inspect(|least| session.terminal.line(format!("That is under {least}%.")));
    }
    Ok(if unmet.is_some() { Verdict::Failed } else { Verdict::Passed })
}

/// The inner error says why time or room ran out.
fn measure(
    session: &mut Session,
    subject: &Subject,
    arguments: &Arguments,
    clock: &Clock,
) -> Result<Result<Report, String>, Reported> {
    let counts = |check| arguments.by.is_empty() || arguments.by.contains(&check);
    let [ordinary, any] = &[(); 2].map(|()| arguments.proof.world(&clock.watch));
    let (project, model) = (&subject.project, Model::new(session, subject, ordinary)?);
    let (facts, mut scenarios) = (&model.facts, project.scenarios(session, Absent::Unjudged)?);
    scenarios.retain(|it| project.mode_for(it).is_some());
    let cx = &mut session.cx;
    let switches = subject.switches(cx)?;
    let (net, mut exercised) = (&switches.net(), BTreeMap::<Check, BTreeSet<FactId>>::new());
    if counts(Check::Invariants) {
        exercised.insert(Check::Invariants, by_invariants(cx, subject, &model, (ordinary, net))?);
    }
    let properties = subject.properties(cx, &project.monitors)?;
    let properties = if counts(Check::Properties) { &properties[..] } else { &[] };
    let traffic = Traffic::new(cx, subject, (facts, any, net), properties)?;
    if counts(Check::Properties) {
        exercised.insert(Check::Properties, traffic.by_properties.iter().copied().collect());
        traffic.gap.iter().filter(|_| !properties.is_empty()).for_each(|gap| cx.warn(doubt(gap)));
    }
    // A walk that is hurried leaves packets out.
    let is_stopped = |world: &&World| world.logic.is_stopped();
    let hurry = || clock.watch.is_hurried().then(|| OUT_OF_TIME.to_owned());
    if let Some(reason) =
        [ordinary, any].into_iter().find(is_stopped).map(why_stopped).or_else(hurry)
    {
        return Ok(Err(reason));
    }
    let mut unfired: Option<Vec<Statement>> = None;
    if counts(Check::Scenarios) {
        let (mut met, statements) = scenarios::simulate(cx, subject, facts, &scenarios)?;
        let Some(statics) = scenarios::statics(cx, subject, (facts, &clock.watch), &scenarios)?
        else {
            return Ok(Err(hurry().unwrap_or_else(|| why_stopped(any))));
        };
        met.extend(statics);
        exercised.insert(Check::Scenarios, met);
        unfired = Some(statements);
    }

    let by =
        |fact| Vec::from_iter(exercised.iter().filter(|it| it.1.contains(&fact)).map(|it| *it.0));
    let is_missed_entry =
        |&fact: &FactId| facts.all[fact].kind == Kind::Entry && by(fact).is_empty();
    let missed = Vec::from_iter((0..facts.all.len()).filter(is_missed_entry));
    let mut offers = BTreeMap::from_iter(missed.iter().copied().zip(traffic.offers(cx, &missed)?));
    let file =
        traffic::scenario_file(offers.iter().map(|(&fact, offer)| (&facts.all[fact], offer)));
    let findings = (0..facts.all.len()).map(|fact| (by(fact), offers.remove(&fact)));
    let report = Report::new(
        (facts, &project.topology),
        &Vec::from_iter(exercised.keys().copied()),
        findings,
    );
    Ok(Ok(Report { unfired, packets: write_packets(session, project, file)?, ..report }))
}

fn by_invariants<'a>(
    cx: &mut Context,
    subject: &'a Subject,
    model: &'a Model,
    (world, net): (&'a World, &'a Net<'a>),
) -> Result<BTreeSet<FactId>, Reported> {
    let assumptions = subject.properties(cx, &subject.assumptions)?;
    let (reach, mut exercised) = (model.reach(world, net, &assumptions), BTreeSet::new());
    for question in &model.questions {
        exercised.extend(&question.facts);
        let Cases::Flows(flows) = &question.cases else { continue };
        exercised.extend(reach.exercised(flows));
        if !flows.is_empty() && reach.is_empty(flows) {
            cx.warn(question.emptiness());
        } else if let Some(cut) = reach.gap(flows).filter(|_| !world.logic.is_stopped()) {
            cx.warn(doubt(&why_cut(cut, &cx.sources)).at(question.check, ""));
        }
    }
    Ok(exercised)
}

fn doubt(reason: &str) -> Diagnostic {
    Diagnostic::warning("some facts that are shown as missed may be exercised").note(reason)
}

/// Gives the file's path, if it was written.
fn write_packets(
    session: &mut Session,
    project: &Project,
    text: Option<String>,
) -> Result<Option<String>, Reported> {
    let folder = project.settings.output_folder();
    let path = folder.join(PACKETS_FILE);
    let text = text.filter(|_| !session.disk.is_input(&path));
    let files = Vec::from_iter(text.map(|text| (PACKETS_FILE.to_owned(), text.into_bytes())));
    write_files(session, &folder, &files, |name| name == PACKETS_FILE)?;
    Ok(files.first().map(|_| path.display().to_string()))
}
