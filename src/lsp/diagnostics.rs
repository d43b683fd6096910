//! What is wrong with one document.

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Range};

use super::text;
use super::workspace::View;
use crate::driver::{OutputFiles, Overlay};
use crate::lang::outline::pieces;
use crate::place::values_of;
use crate::source::{Context, Diagnostic, Severity, Sources};

pub fn of(view: &View) -> Vec<lsp_types::Diagnostic> {
    let (mut cx, around) = (view.context(), &view.around);
    if let Some(error) = &around.error {
        let title = format!("the project has an error, so less is checked: {}", error.title);
        cx.warn(Diagnostic { severity: Severity::Warning, title, ..error.clone() });
    }
    match (view.compile(&mut cx, view.workspace), &around.project) {
        (Ok(monitors), Some(project)) if around.error.is_none() && is_listed(view) => {
            for declared in monitors.iter().flat_map(|it| &it.statics) {
                _ = values_of(
                    &mut cx,
                    declared,
                    (&project.values, &project.topology),
                    project.max_hops(),
                );
            }
        }
        (Ok(_), _) => {}
        (Err(_), _) => check_as_if_closed(view, &mut cx),
    }
    let mut all = Vec::new();
    for diagnostic in cx.diagnostics.iter().map(|it| convert(view, &cx.sources, it)) {
        all.extend((!all.contains(&diagnostic)).then_some(diagnostic));
    }
    all
}

/// The values file is only for the properties that the project names.
fn is_listed(view: &View) -> bool {
    let mut listed = view.around.settings.iter().flat_map(|it| &it.properties);
    listed.any(|it| crate::source::Loader::identity(view.workspace, &it.path) == view.file.path)
}

/// A block that is still open would hide every other error.
fn check_as_if_closed(view: &View, cx: &mut Context) {
    let (file, known) = (&view.file, cx.diagnostics.len());
    let pieces = pieces(file.id, &file.text).unwrap_or_default();
    let count = |brace| pieces.iter().filter(|it| it.text == brace).count();
    let Some(open @ 1..) = count("{").checked_sub(count("}")) else { return };
    let closed = format!("{}\n{}", file.text, "}".repeat(open)).into_bytes();
    let name = file.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let files = OutputFiles::new(file.path.with_file_name(""), vec![(name, closed)], |_| false);
    _ = view.compile(cx, &Overlay { files, beneath: view.workspace });
    let is_of_the_text = |it: &Diagnostic| {
        it.severity == Severity::Error
            && it.labels.first().is_some_and(|it| it.0.end as usize <= file.text.len())
    };
    let more = cx.diagnostics.split_off(known);
    cx.diagnostics.extend(more.into_iter().filter(is_of_the_text));
}

/// One that has no place in the document stands at its start.
fn convert(view: &View, sources: &Sources, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
    let Diagnostic { severity, title, labels, notes } = diagnostic;
    let own = labels.iter().find(|it| view.is_own(sources, it.0));
    let others = labels.iter().filter(|it| Some(*it) != own).filter_map(|(span, label)| {
        let message = if label.is_empty() { title } else { label }.clone();
        Some(DiagnosticRelatedInformation { location: view.location(sources, *span)?, message })
    });
    let elsewhere = labels.first().filter(|it| Some(*it) != own);
    let elsewhere = elsewhere
        .map(|(span, _)| format!("at {}:{}", sources.name(span.file), sources.line(*span)));
    let lines = [title].into_iter().chain(own.map(|it| &it.1)).chain(&elsewhere).chain(notes);
    lsp_types::Diagnostic {
        range: own.map_or(Range::default(), |it| text::range(&view.file.text, &it.0.range())),
        severity: Some(match severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        source: Some("tpc".to_owned()),
        message: Vec::from_iter(lines.map(String::as_str).filter(|it| !it.is_empty())).join("\n"),
        related_information: Some(Vec::from_iter(others)).filter(|it| !it.is_empty()),
        ..lsp_types::Diagnostic::default()
    }
}
