//! The TPC front end: source text to a [`Monitor`].

mod clocks;
mod format;
mod infer;
mod lexer;
mod limits;
mod lint;
mod literal;
mod lower;
pub mod outline;
mod parse;
mod syntax;

pub use self::format::format;
pub use crate::monitor::{FieldError, FieldTypes};
use crate::monitor::{Monitor, Scalar};
use crate::source::{Context, Diagnostic, FileId, Reported, Severity};

/// For checking a property without a forwarding program.
pub struct NoProgram;

impl FieldTypes for NoProgram {
    fn type_of(&self, _path: &str) -> Result<Option<Scalar>, FieldError> {
        Ok(None)
    }
}

/// Checks the property in `file`, adding every error and warning to `cx`.
pub fn compile(
    cx: &mut Context,
    file: FileId,
    name: &str,
    fields: &dyn FieldTypes,
) -> Result<Monitor, Reported> {
    if cx.sources.text(file).len() > limits::FILE_BYTES {
        let (path, mebibytes) = (cx.sources.name(file), limits::FILE_BYTES >> 20);
        let title = format!("`{path}` is larger than the {mebibytes} MiB that a property may have");
        return Err(cx.error(Diagnostic::error(title)));
    }
    let mut diagnostics = Vec::new();
    let monitor = parse::parse(file, cx.sources.text(file), &mut diagnostics)
        .map(|syntax| lower::lower(&syntax, name, fields, &mut diagnostics));
    let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
    let monitor = monitor.filter(|_| !diagnostics.iter().any(is_error));
    match &monitor {
        Some(monitor) => {
            diagnostics.extend([lint::warnings(monitor), clocks::warnings(monitor)].concat())
        }
        // Most warnings about a broken file are only echoes of its errors.
        None => diagnostics.retain(is_error),
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.labels.first().map(|(span, _)| span.start));
    diagnostics.dedup();
    if diagnostics.len() > limits::DIAGNOSTICS {
        let left_out = diagnostics.split_off(limits::DIAGNOSTICS).len();
        let file = cx.sources.name(file);
        diagnostics.push(Diagnostic::warning(format!("{left_out} more in `{file}` are not shown")));
    }
    cx.diagnostics.extend(diagnostics);
    monitor.ok_or(Reported)
}
