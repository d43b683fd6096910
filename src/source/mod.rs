//! Source files, spans and diagnostics.

mod diagnostic;
mod excerpt;
mod files;
mod suggest;

use std::path::Path;

pub use diagnostic::{Diagnostic, Severity};
pub use files::{
    FileId, Loader, MAX_FILE_BYTES, MemoryLoader, Sources, Span, decode_text, read_text,
};
pub use suggest::closest;

/// Proof that an error has been added to the [`Context`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reported;

/// The files read so far, and what has been found wrong with them.
#[derive(Default)]
pub struct Context {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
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
        match files::read_text(loader, path) {
            Ok(text) => Ok(self.sources.add(path.display().to_string(), &text)),
            Err(cause) => {
                let error = Diagnostic::error(format!("cannot read `{}`: {cause}", path.display()));
                Err(self.error(match named_at {
                    Some(span) => error.at(span, "named here"),
                    None => error,
                }))
            }
        }
    }

    /// Every diagnostic as plain text.
    pub fn render(&self) -> String {
        self.diagnostics.iter().map(|d| d.render(&self.sources, false)).collect()
    }
}
