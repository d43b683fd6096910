//! The TPC front end: source text to a [`Monitor`].

mod clocks;
mod format;
mod imports;
mod infer;
mod lexer;
pub mod library;
mod limits;
mod lint;
mod literal;
mod lower;
pub mod outline;
mod parse;
mod syntax;

use std::path::PathBuf;

pub use self::format::format;
pub use crate::monitor::{FieldError, FieldTypes};
use crate::monitor::{Monitor, Scalar};
use crate::source::{Context, Diagnostic, FileId, Loader, MemoryLoader, Reported, Severity};

/// For checking a property without a forwarding program.
pub struct NoProgram;

impl FieldTypes for NoProgram {
    fn type_of(&self, _path: &str) -> Result<Option<Scalar>, FieldError> {
        Ok(None)
    }
}

/// What a property may name outside its own text.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub fields: &'a dyn FieldTypes,
    /// Empty with no topology.
    pub switches: &'a [SwitchName],
    /// Reads imports, whose paths start from the importing file's name.
    pub loader: &'a dyn Loader,
}

#[derive(Debug, Clone)]
pub struct SwitchName {
    pub name: String,
    pub id: u16,
    /// Otherwise no path shows it.
    pub is_checked: bool,
}

pub struct Compiled {
    /// That of the file's own blocks, if it has any, and then one for each use of a property.
    pub monitors: Vec<Monitor>,
    /// The identity of each file that it imports, directly or not.
    pub imports: Vec<PathBuf>,
}

/// Checks a text that is one property, and names no switch and no other file.
pub fn compile(
    cx: &mut Context,
    file: FileId,
    name: &str,
    fields: &dyn FieldTypes,
) -> Result<Monitor, Reported> {
    let environment = Environment { fields, switches: &[], loader: &MemoryLoader::default() };
    compile_one(cx, file, name, environment)
}

/// Checks a text that is one property.
pub fn compile_one(
    cx: &mut Context,
    file: FileId,
    name: &str,
    environment: Environment,
) -> Result<Monitor, Reported> {
    let monitors = compile_file(cx, file, name, environment)?.monitors;
    <[Monitor; 1]>::try_from(monitors).map(|[only]| only).map_err(|all| {
        cx.error(Diagnostic::error(format!("`{name}` must be one property, not {}", all.len())))
    })
}

/// Checks the properties in `file`, adding every error and warning to `cx`.
pub fn compile_file(
    cx: &mut Context,
    file: FileId,
    name: &str,
    environment: Environment,
) -> Result<Compiled, Reported> {
    let needed = imports::load(cx, file, environment.loader)?;
    let mut diagnostics = Vec::new();
    let mut parse = |files: &[FileId]| {
        let parsed =
            files.iter().map(|&id| parse::parse(id, cx.sources.text(id), &mut diagnostics));
        parsed.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()
    };
    let parsed = [&needed.library[..], &needed.imported, &[file]].map(&mut parse);
    let monitors = match &parsed {
        [Some(library), Some(imported), Some(own)] => {
            let unit = lower::Unit { library, imported, own: &own[0], environment };
            Some(lower::lower(&unit, name, &mut diagnostics))
        }
        _ => None,
    };
    let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
    let monitors = monitors.filter(|_| !diagnostics.iter().any(is_error));
    for monitor in monitors.iter().flatten() {
        diagnostics.extend([lint::warnings(monitor), clocks::warnings(monitor)].concat());
    }
    if monitors.is_none() {
        // Most warnings about a broken file are only echoes of its errors.
        diagnostics.retain(is_error);
    }
    let diagnostics = in_order(diagnostics, cx.sources.name(file));
    cx.diagnostics.extend(diagnostics);
    Ok(Compiled { monitors: monitors.ok_or(Reported)?, imports: needed.identities })
}

/// The first few, each once. Each use of a property checks the file's declarations again.
fn in_order(mut all: Vec<Diagnostic>, file: &str) -> Vec<Diagnostic> {
    all.sort_by_key(|it| it.labels.first().map(|(span, _)| (span.file, span.start)));
    all.dedup();
    let (mut shown, mut left_out) = (Vec::new(), 0);
    for diagnostic in all {
        if shown.len() == limits::DIAGNOSTICS {
            left_out += 1;
        } else if !shown.contains(&diagnostic) {
            shown.push(diagnostic);
        }
    }
    if left_out > 0 {
        shown.push(Diagnostic::warning(format!("{left_out} more in `{file}` are not shown")));
    }
    shown
}
