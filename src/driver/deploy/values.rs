//! Deploying an edit of the values file, and nothing else that has changed since.

use crate::backend::Manifest;
use crate::network::values::Values;
use crate::project::{Project, field_reads};
use crate::source::{Context, Diagnostic, Loader, Reported};

/// The project with its values read again. It asks for no rollout, so the running ones stay.
pub fn with_current_values(
    cx: &mut Context,
    loader: &dyn Loader,
    project: &Project,
) -> Result<Project, Reported> {
    let mut project = project.clone();
    project.rollout.fill(None);
    if let Some(input) = &project.settings.values {
        project.values = Values::load(cx, loader, &input.path, input.named_at)?;
    }
    project.values.check_switches(cx, &project.topology)?;
    field_reads::check(cx, &project, &project.values)?;
    Ok(project)
}

pub fn require_build(edited: &Manifest, running: &Manifest) -> Result<(), Diagnostic> {
    let (needed, running) = (edited.report.build, running.report.build);
    if needed == running {
        return Ok(());
    }
    Err(Diagnostic::error("these values need another build")
        .note(format!("they make build {needed:08x}, and the network runs {running:08x}"))
        .hint("`tpc deploy --upgrade` changes the switches' programs under traffic"))
}
