//! `tpc check`.

use serde_json::json;

use super::flags::Flags;
use super::session::{Session, Verdict};
use crate::driver::check::check;
use crate::project::Format;
use crate::source::{Diagnostic, Reported, Severity, Sources, Span, counted};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let format_flag = arguments.flags.format;
    let settings = session.settings(arguments.flags);
    let format = settings.as_ref().map_or(format_flag, |settings| Some(settings.format));
    let project = settings.and_then(|settings| check(&mut session.cx, &session.disk, settings));
    let project = project.and_then(|project| session.cx.heed_warnings().map(|()| project));
    session.show_diagnostics();
    if format == Some(Format::Json) {
        let monitors = project.iter().flat_map(|project| &project.monitors);
        let diagnostics = session.cx.diagnostics.iter().map(|it| as_json(it, &session.cx.sources));
        session.terminal.json(&json!({
            "ok": project.is_ok(),
            "properties": monitors.map(|monitor| &monitor.name).collect::<Vec<_>>(),
            "diagnostics": diagnostics.collect::<Vec<_>>(),
        }));
    } else if let Ok(project) = &project {
        let properties = counted(project.monitors.len(), "property");
        let programs = counted(project.programs.len(), "P4 program");
        let invariants = match project.settings.invariants.len() {
            0 => String::new(),
            files => format!(", {} of invariants", counted(files, "file")),
        };
        session.terminal.line(format_args!("ok: {properties}, {programs}{invariants}"));
    }
    project.map(|_| Verdict::Passed)
}

fn as_json(diagnostic: &Diagnostic, sources: &Sources) -> serde_json::Value {
    let label = |(span, text): &(Span, String)| {
        let before = sources.text(span.file).get(..span.start as usize).unwrap_or_default();
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        json!({"file": sources.name(span.file), "line": sources.line(*span), "column": column, "text": text})
    };
    json!({
        "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
        "title": diagnostic.title,
        "labels": diagnostic.labels.iter().map(label).collect::<Vec<_>>(),
        "notes": diagnostic.notes,
    })
}
