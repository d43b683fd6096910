//! Proving the generated P4 of a project: `tpc verify --linked`.

mod account;
mod attempts;
mod build;
mod claims;
mod hosts;
mod witness;

use serde::Serialize;

use self::attempts::Attempts;
use self::claims::CLAIMS;
use super::report::Claim;
use crate::backend::Manifest;
use crate::driver::OutputFiles;
use crate::driver::build::{Builder, Deployment, Record};
use crate::driver::proof::{ProofOptions, Subject};
use crate::driver::symbolic::Switches;
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};

#[derive(Serialize)]
pub struct LinkedReport {
    pub claims: Vec<Claim>,
    /// What the claims do not cover.
    pub left_out: Vec<String>,
}

/// Links the subject as `tpc compile` would after the build of `record`.
pub fn link(cx: &mut Context, subject: &Subject, record: &Record) -> Result<Deployment, Reported> {
    if subject.project.monitors.is_empty() {
        let error = Diagnostic::error("`--linked` needs a property to link");
        return Err(cx.error(error.hint("name a `.tpc` file, or `properties` in tpc.toml")));
    }
    Builder::new(&subject.project).link(cx, record.variation())
}

/// `deployment` is the subject's project, linked. Also gives the witnesses' files.
pub fn prove(
    cx: &mut Context,
    subject: &Subject,
    deployment: &Deployment,
    options: &ProofOptions,
) -> Result<(LinkedReport, OutputFiles), Reported> {
    let project = &subject.project;
    let Some(manifest) = deployment.manifest.as_deref() else {
        return Err(cx.error(Diagnostic::error("nothing is linked")));
    };
    let linked = Project { setups: deployment.setups.clone(), ..project.clone() };
    let switches = subject.fallible_switches(cx, options.failures)?;
    let linked_switches =
        cx.check(Switches::of(&linked))?.under(cx, &linked, switches.failures.clone())?;
    let attempts = Attempts {
        subject,
        deployment,
        options,
        unlinked: &switches,
        linked: &linked_switches,
        checker: &build::describe(cx, &linked, manifest),
        properties: &subject.properties(cx, &project.monitors)?,
    };
    let (claims, files) = attempts.settle(cx)?;
    let report = LinkedReport { claims, left_out: left_out(project, manifest) };
    let is_stale = |file: &str| CLAIMS.iter().any(|it| super::witness::is_file_of(it.2, file));
    Ok((report, OutputFiles::new(project.settings.output_folder(), files, is_stale)))
}

fn left_out(project: &Project, manifest: &Manifest) -> Vec<String> {
    let frames = match manifest.int {
        Some(_) => "frames that cannot carry a whole INT stack",
        None => "frames that are sent with another build's telemetry",
    };
    let hosts = "hosts' own checkers, which are taken to do what they were compiled from";
    let all = [Some(frames), (!project.topology.checkers.is_empty()).then_some(hosts)];
    all.into_iter().flatten().map(str::to_owned).collect()
}
