//! Proving properties over a whole network.

use std::path::Path;

use super::attempts::Attempts;
use super::claims::{LOOP, NO_LOOP};
use super::report::{Claim, Longest, Report};
use super::unknowns::unset_static;
use super::witness::is_file_of;
use crate::driver::OutputFiles;
use crate::driver::build::Builder;
use crate::driver::proof::{ProofOptions, Subject};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Loader, Reported};
use crate::verify::shards::ShardedProof;

pub struct Proved {
    pub report: Report,
    /// The witnesses, and then the questions if they were asked for.
    pub outputs: Vec<OutputFiles>,
}

/// `smtlib` is a folder for each question as SMT-LIB.
pub fn network(
    cx: &mut Context,
    loader: &dyn Loader,
    subject: &Subject,
    options: &ProofOptions,
    smtlib: Option<&Path>,
) -> Result<Proved, Reported> {
    let project = &subject.project;
    // The build settles the default `max_hops`. A property that no target can run may still be proved.
    let manifest = cx.quietly(|cx| Builder::new(project).usual(cx)).and_then(|it| it.manifest);
    let manifest = manifest.as_deref();
    let max_hops = manifest.map_or(subject.max_hops, |it| it.max_hops);
    let mut invariants = super::invariants::decide(cx, loader, subject, options)?;
    super::unread::mark_invariants(project, &mut invariants);
    let (switches, properties) = (
        subject.fallible_switches(cx, options.failures)?,
        subject.properties(cx, &project.monitors)?,
    );
    let report = Report {
        invariants,
        properties: project.monitors.iter().map(|it| Claim::new(&it.name)).collect(),
        loops: Claim::new(NO_LOOP),
        linked: None,
        longest_path: None,
        max_hops,
        assumptions: project.settings.assume.clone(),
        idle: options.idle,
        failures: options.failures,
        unfinished: None,
    };
    let sharded = ShardedProof {
        net: switches.shared(),
        assumptions: &cx
            .quietly(|cx| subject.properties(cx, &subject.assumptions))
            .unwrap_or_default(),
        properties: &properties,
        max_hops,
        is_idle: options.idle,
    };
    let can_hold = sharded.assumptions.len() == subject.assumptions.len()
        && project.unread().next().is_none()
        && properties.iter().all(|it| unset_static(it).is_none());
    let jobs = if can_hold && smtlib.is_none() { options.jobs } else { 1 };
    if let Some((switches, route)) = sharded.clear(&options.watch, jobs) {
        // For the warnings that a whole proof would give.
        subject.properties(cx, &subject.assumptions)?;
        let report =
            Report { longest_path: Some(Longest::new(project, switches, &route)), ..report };
        return Ok(Proved { report, outputs: vec![witness_files(project, Vec::new())] });
    }

    let attempts = Attempts::new(subject, manifest, options, &switches, &properties);
    let found = if smtlib.is_some() { attempts.with_questions(cx) } else { attempts.settle(cx) }?;
    let report = Report {
        properties: found.properties,
        loops: found.loops,
        longest_path: found.longest_path,
        unfinished: found.unfinished,
        ..report
    };
    let mut outputs = vec![witness_files(project, found.files)];
    match smtlib.zip(found.questions) {
        Some((folder, Ok(files))) => {
            outputs.push(OutputFiles::new(folder.to_owned(), files, |_| false))
        }
        Some((_, Err(why))) => {
            cx.warn(Diagnostic::warning("`--smtlib` has written nothing").note(why))
        }
        None => {}
    }
    Ok(Proved { report, outputs })
}

/// They replace the witnesses of earlier runs.
fn witness_files(project: &Project, files: Vec<(String, Vec<u8>)>) -> OutputFiles {
    let names = project.monitors.iter().map(|it| it.name.clone()).chain([LOOP.into()]);
    let names = Vec::from_iter(names);
    let is_stale = move |file: &str| names.iter().any(|name| is_file_of(name, file));
    OutputFiles::new(project.settings.output_folder(), files, is_stale)
}
