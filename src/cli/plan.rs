//! `tpc plan`.

use serde_json::json;

use super::flags::Flags;
use super::html::HtmlFlag;
use super::session::{Session, Verdict};
use crate::backend::{self, Manifest};
use crate::driver::build::{BuildOptions, Builder};
use crate::driver::plan;
use crate::driver::plan::fit::{self, Fits, Row};
use crate::host::Terminal;
use crate::host::tofino::{COMPILER, Compiler};
use crate::project::Project;
use crate::source::{Diagnostic, Reported};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    page: HtmlFlag,
}

#[derive(serde::Serialize)]
struct Planned {
    #[serde(flatten)]
    comparison: backend::Comparison,
    #[serde(skip_serializing_if = "Option::is_none")]
    fit: Option<Fits>,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let project = session.project(arguments.flags)?;
    let html = arguments.page.open(session, "plan", &project)?;
    if project.settings.int.is_some() {
        if html.is_some() {
            return Err(session
                .cx
                .error(Diagnostic::error("with INT, `plan` has no modes to draw")));
        }
        return plan_int(session, &project);
    }
    let comparison = plan::compare(&mut session.cx, &project)?;
    session.show_diagnostics();
    let fit = fit::measure(&mut session.cx, &project, &mut Compiler::default());
    session.show(project.settings.format, &Planned { comparison, fit }, |terminal, planned| {
        terminal.write(&planned.comparison);
        planned.fit.iter().for_each(|fits| show_fits(terminal, fits));
    });
    arguments.page.finish(session, html)?;
    Ok(Verdict::Passed)
}

/// With INT there is one placement, and the question is what to configure.
fn plan_int(session: &mut Session, project: &Project) -> Result<Verdict, Reported> {
    let deployment = Builder::new(project).link(&mut session.cx, BuildOptions::default())?;
    let Some(Manifest { max_hops, telemetry_bytes, int, .. }) = deployment.manifest.as_deref()
    else {
        return Ok(Verdict::Passed);
    };
    let plan = json!({ "max_hops": max_hops, "telemetry_bytes": telemetry_bytes, "int": int });
    session.show(project.settings.format, &plan, |terminal, _| {
        terminal.line(deployment.summary().unwrap_or_default());
        int.iter().for_each(|setup| terminal.write(setup));
    });
    Ok(Verdict::Passed)
}

fn show_fits(terminal: &mut Terminal, fits: &Fits) {
    let rows = match fits {
        Fits::NotMeasured { not_measured } => {
            return terminal.line(format!("Stages and PHV were not measured: {not_measured}."));
        }
        Fits::Measured(rows) => rows,
    };
    let title = format!("As fitted by {COMPILER}");
    let label =
        |row: &Row| format!("  {}{}", row.program, if row.is_linked { "" } else { ", alone" });
    let width = rows.iter().map(|row| label(row).len()).fold(title.len(), usize::max);
    terminal.line(format!("\n{title:width$}  target   stages  PHV     containers in use"));
    for row in rows {
        let fit = row.fit.map(|fit| {
            let kinds = [
                (fit.normal_bits, "normal"),
                (fit.tagalong_bits, "tagalong"),
                (fit.mocha_and_dark_bits, "mocha and dark"),
            ];
            let used = kinds
                .iter()
                .filter(|it| it.0 > 0)
                .map(|(bits, kind)| format!("{bits} bits {kind}"));
            let share = format!("{:.1}%", fit.phv_percent);
            format!("{:<6}  {share:<6}  {}", fit.stages, Vec::from_iter(used).join(", "))
        });
        let outcome = fit.unwrap_or_else(|| {
            Vec::from_iter(row.cause.iter().chain(&row.error).map(String::as_str)).join("\n")
        });
        terminal.line(format!("{:width$}  {:7}  {outcome}", label(row), row.target));
    }
}
