//! The properties that a network obeys today: drafted, priced, proved, and written as a project.

mod files;

use std::path::Path;

use serde::Serialize;

use self::files::Proposal;
pub use self::files::is_suggested;
use super::build::{BuildOptions, Builder};
use super::proof::{Answer, ProofOptions, Subject, why_stopped};
use super::{OutputFiles, plan, prove};
use crate::backend::{Possibility, ProgramFields, Rollout};
use crate::monitor::FieldTypes;
use crate::place::{Mode, Placement};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Loader, Reported, Severity};
use crate::suggest::{Draft, Survey, drafts, stacks};
use crate::verify::switch::SwitchModel;
use crate::verify::walk::Sender;

#[derive(Serialize)]
pub struct Suggestions {
    pub properties: Vec<Suggestion>,
    /// Those that were tried, and are not offered.
    pub withheld: Vec<Withheld>,
    /// For all the properties together.
    pub telemetry_bytes: usize,
    pub assumptions: Vec<String>,
    pub failures: usize,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub name: String,
    pub sentence: String,
    /// If it were the only property.
    pub telemetry_bytes: usize,
    /// In its values, over all switches.
    pub entries: usize,
}

#[derive(Serialize)]
pub struct Withheld {
    pub name: String,
    pub reason: String,
}

/// The files are for `folder`, and give their properties that `rollout`.
pub fn suggest(
    cx: &mut Context,
    loader: &dyn Loader,
    mut project: Project,
    options: &ProofOptions,
    folder: &Path,
    rollout: Rollout,
) -> Result<(Suggestions, OutputFiles), Reported> {
    project.require_programs(cx)?;
    bound_stacks(&mut project);
    let subject = Subject::new(cx, loader, project, &options.assume, None)?;
    let drafts = draft(cx, &subject, options)?;
    let mut proposal = Proposal::new(cx, loader, &subject, folder, drafts);
    let mut priced = price(cx, &mut proposal)?;
    prove_all(cx, &mut proposal, options)?;
    let telemetry_bytes = fit_together(cx, &mut proposal, &priced)?;
    priced.retain(|it| proposal.drafts.iter().any(|draft| draft.name == it.name));
    let files = proposal.files(cx, rollout);
    let suggestions = Suggestions {
        properties: priced,
        withheld: proposal.withheld,
        telemetry_bytes,
        assumptions: subject.project.settings.assume.clone(),
        failures: options.failures,
    };
    Ok((suggestions, files))
}

/// Each depth of each stack is a case of its own at every switch, so hosts are assumed to send
/// shallow ones, unless the project says something of a stack itself.
fn bound_stacks(project: &mut Project) {
    const DEPTH_ALONE: u32 = 3;
    const DEPTH_AMONG_OTHERS: u32 = 2;
    let programs = Vec::from_iter(project.programs.iter().map(|it| &it.parsed.program));
    let Some(model) = programs.first().and_then(|it| SwitchModel::new(it).ok()) else { return };
    let headers = model.header_structs().into_iter().take(1);
    let deep =
        headers.flat_map(|it| stacks(programs[0], "hdr", it)).filter(|it| it.1 > DEPTH_ALONE + 1);
    let deep = Vec::from_iter(deep.map(|it| it.0));
    let depth = if deep.len() == 1 { DEPTH_ALONE } else { DEPTH_AMONG_OTHERS };
    for stack in deep {
        let (test, assume) = (format!("{stack}[{depth}].isValid()"), &mut project.settings.assume);
        if ProgramFields(&programs).type_of(&test).is_ok()
            && assume.iter().all(|it| !it.contains(&stack))
        {
            assume.push(format!("!%{test}"));
        }
    }
}

fn draft(
    cx: &mut Context,
    subject: &Subject,
    options: &ProofOptions,
) -> Result<Vec<Draft>, Reported> {
    let (project, switches) = (&subject.project, subject.fallible_switches(cx, options.failures)?);
    let (net, symbolic) = (&switches.net(), &options.symbolic());
    if net.has_no_entries()
        && project
            .programs
            .iter()
            .all(|it| it.parsed.program.tables.iter().all(|it| it.entries.is_empty()))
    {
        let warning = Diagnostic::warning("the switches have no entries");
        cx.warn(
            warning.hint("if a controller loads them, read the running switches with `--live`"),
        );
    }
    let sender = &Sender::any_host(symbolic, net);
    let sent = subject.traffic(cx, symbolic, net, sender)?;
    let programs = Vec::from_iter(project.programs.iter().map(|it| &it.parsed.program));
    let type_of = |path: &str| ProgramFields(&programs).type_of(path).ok().flatten();
    let survey = Survey::new(symbolic, net, sender, &sent, subject.loop_links(), &type_of);
    if survey.has_roleless_traffic() {
        let warning = Diagnostic::warning(
            "some packets leave a transit switch by a port with no link",
        )
        .note("no property can judge them, and any checker reports them; `enforce` drops them");
        cx.warn(warning.hint("link that port, or give the table a default action that drops"));
    }
    let mut drafts = drafts(&survey);
    if symbolic.logic.is_stopped() {
        return Err(
            cx.error(Diagnostic::error(format!("nothing is proved: {}", why_stopped(symbolic))))
        );
    }
    // Real hosts may break an assumption, and their packets must not be blamed for it.
    drafts.iter_mut().for_each(|it| it.conditions.extend(project.settings.assume.iter().cloned()));
    Ok(drafts)
}

/// Runs a step on text that the user has not written, so its warnings are no news to them.
fn attempt<T>(
    cx: &mut Context,
    step: impl FnOnce(&mut Context) -> Result<T, Reported>,
) -> Result<T, Diagnostic> {
    let earlier = std::mem::take(&mut cx.diagnostics);
    let result = step(cx);
    let said = std::mem::replace(&mut cx.diagnostics, earlier);
    let first = said.into_iter().find(|it| it.severity == Severity::Error);
    result.map_err(|Reported| first.unwrap_or(Diagnostic::error("it cannot be built")))
}

/// Also withholds those that the target cannot run.
fn price(cx: &mut Context, proposal: &mut Proposal) -> Result<Vec<Suggestion>, Reported> {
    let Some(project) = proposal.load(cx)? else { return Ok(Vec::new()) };
    let comparison = attempt(cx, |cx| plan::compare(cx, &project));
    let mut priced = Vec::new();
    for compared in cx.check(comparison)?.properties {
        let possibility = match (project.settings.mode, compared.auto) {
            (Mode::Edge, _) | (Mode::Auto, Some(Placement::Edge)) => compared.edge,
            _ => compared.hop,
        };
        match possibility {
            Possibility::Impossible { impossible } => proposal.withhold(&compared.name, impossible),
            Possibility::Possible(cost) => {
                let draft = proposal.drafts.iter().find(|it| it.name == compared.name);
                priced.extend(draft.map(|it| Suggestion {
                    name: compared.name,
                    sentence: it.sentence.clone(),
                    telemetry_bytes: cost.telemetry_bytes,
                    entries: it.statics.iter().map(|it| it.entries()).sum(),
                }));
            }
        }
    }
    Ok(priced)
}

/// As `tpc verify` does, and from the very text that is written.
fn prove_all(
    cx: &mut Context,
    proposal: &mut Proposal,
    options: &ProofOptions,
) -> Result<(), Reported> {
    let Some(project) = proposal.load(cx)? else { return Ok(()) };
    let proved = attempt(cx, |cx| {
        let subject = Subject::new(cx, proposal.loader, project, &[], None)?;
        prove::network(cx, proposal.loader, &subject, options, None)
    });
    for claim in
        cx.check(proved)?.report.properties.into_iter().filter(|it| it.answer != Answer::Holds)
    {
        let witness = claim.violations.first().map(|it| {
            format!(
                "it does not hold when {} sends {} by {}",
                it.from,
                it.packet,
                it.path.join(" ")
            )
        });
        let doubt = claim.reason.or_else(|| claim.suspects.into_iter().find_map(|it| it.reason));
        proposal.withhold(&claim.name, witness.or(doubt).unwrap_or("it is not proved".to_owned()));
    }
    Ok(())
}

/// Withholds the costliest until the rest link together, and gives their telemetry's size.
fn fit_together(
    cx: &mut Context,
    proposal: &mut Proposal,
    priced: &[Suggestion],
) -> Result<usize, Reported> {
    while let Some(project) = proposal.load(cx)? {
        let error =
            match attempt(cx, |cx| Builder::new(&project).compile(cx, BuildOptions::default())) {
                Ok(build) => return Ok(build.manifest.telemetry_bytes),
                Err(error) => error,
            };
        let left =
            priced.iter().filter(|it| proposal.drafts.iter().any(|draft| draft.name == it.name));
        let Some(costliest) = left.max_by_key(|it| it.telemetry_bytes) else { break };
        proposal.withhold(&costliest.name, format!("with the others, {}", error.title));
    }
    Ok(0)
}
