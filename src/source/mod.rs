//! Source files, spans and diagnostics.

mod diagnostic;
mod excerpt;
mod files;
mod loader;
mod suggest;
mod wording;

use std::path::Path;

pub use diagnostic::{Diagnostic, Severity};
pub use files::{FileId, Sources, Span};
pub use loader::{Loader, MAX_FILE_BYTES, MemoryLoader, decode_text, read_text};
pub use suggest::closest;
pub use wording::{counted, one_line, printable};

/// Proof that an error has been added to the [`Context`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reported;

/// Runs every step, even after one has failed.
pub fn all<T>(steps: impl Iterator<Item = Result<T, Reported>>) -> Result<Vec<T>, Reported> {
    steps.collect::<Vec<_>>().into_iter().collect()
}

/// The files read so far, and what has been found wrong with them.
#[derive(Default)]
pub struct Context {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether a warning stops the run, at the next [`Context::heed_warnings`].
    pub denies_warnings: bool,
}

impl Context {
    /// Records an error. An exact repeat is dropped.
    pub fn error(&mut self, diagnostic: Diagnostic) -> Reported {
        self.warn(diagnostic);
        Reported
    }

    /// Records a diagnostic that does not stop the caller. An exact repeat is dropped.
    pub fn warn(&mut self, diagnostic: Diagnostic) {
        const RECENT: usize = 200;
        /// Far more than are shown. Each line of a large file may earn a warning.
        const MAX_WARNINGS: usize = 1000;
        if diagnostic.severity == Severity::Warning && self.diagnostics.len() >= MAX_WARNINGS {
            return;
        }
        if !self.diagnostics.iter().rev().take(RECENT).any(|seen| *seen == diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Records the error of a step that reports none itself.
    pub fn check<T>(&mut self, result: Result<T, Diagnostic>) -> Result<T, Reported> {
        result.map_err(|error| self.error(error))
    }

    /// Runs a step whose diagnostics are no news to the user.
    pub fn quietly<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T, Reported>) -> Option<T> {
        let known = self.diagnostics.len();
        let result = step(self).ok();
        self.diagnostics.truncate(known);
        result
    }

    /// Called before a step that changes a file or a switch, and at the end of a run.
    pub fn heed_warnings(&mut self) -> Result<(), Reported> {
        let mut severities = self.diagnostics.iter().map(|it| it.severity);
        match self.denies_warnings && severities.any(|it| it == Severity::Warning) {
            true => Err(self.error(Diagnostic::error("`--deny-warnings` allows no warning"))),
            false => Ok(()),
        }
    }

    pub fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|d| d.severity == Severity::Error).count()
    }

    /// Reads a text file. `named_at` is where another file asked for it.
    pub fn load(
        &mut self,
        loader: &dyn Loader,
        path: &Path,
        named_at: Option<Span>,
    ) -> Result<FileId, Reported> {
        match read_text(loader, path) {
            Ok(text) => {
                let file = self.sources.add(path.display().to_string(), &text);
                self.warn_of_undecoded(file);
                Ok(file)
            }
            Err(cause) => {
                let error = Diagnostic::error(format!("cannot read `{}`: {cause}", path.display()));
                Err(self.error(match named_at {
                    Some(span) => error.at(span, "named here"),
                    None => error,
                }))
            }
        }
    }

    fn warn_of_undecoded(&mut self, file: FileId) {
        let Some(at) = self.sources.text(file).find(char::REPLACEMENT_CHARACTER) else { return };
        let span = Span::new(file, at..at + char::REPLACEMENT_CHARACTER.len_utf8());
        let warning = Diagnostic::warning("this file is not all UTF-8").at(span, "this is lost");
        self.warn(warning.hint("save the file as UTF-8"));
    }

    /// Every diagnostic as plain text.
    pub fn render(&self) -> String {
        self.diagnostics.iter().map(|d| d.render(&self.sources, false)).collect()
    }
}
