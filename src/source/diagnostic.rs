//! The one shape of every error and warning: a title, labelled spans, notes and a hint.

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::term::{self, termcolor::Buffer};

use super::{Sources, Span, closest};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub title: String,
    /// The first label is the place at fault; the rest give context.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn error(title: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            title: title.into(),
            labels: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn warning(title: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(title) }
    }

    pub fn at(mut self, span: Span, label: impl Into<String>) -> Self {
        self.labels.push((span, label.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn hint(self, hint: impl AsRef<str>) -> Self {
        self.note(format!("hint: {}", hint.as_ref()))
    }

    /// Adds "did you mean" if one of `candidates` is close to `name`.
    pub fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        match closest(name, candidates) {
            Some(found) => self.hint(format!("did you mean `{}`?", found.as_ref())),
            None => self,
        }
    }

    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let labels = self.labels.iter().enumerate().map(|(index, (span, text))| {
            let style = match index {
                0 => codespan::LabelStyle::Primary,
                _ => codespan::LabelStyle::Secondary,
            };
            codespan::Label::new(style, span.file.0 as usize, span.range()).with_message(text)
        });
        let severity = match self.severity {
            Severity::Error => codespan::Severity::Error,
            Severity::Warning => codespan::Severity::Warning,
        };
        let diagnostic = codespan::Diagnostic::new(severity)
            .with_message(&self.title)
            .with_labels(labels.collect())
            .with_notes(self.notes.clone());
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        match term::emit(&mut buffer, &term::Config::default(), &sources.0, &diagnostic) {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).into_owned(),
            Err(_) => format!("{}\n", self.title),
        }
    }
}
