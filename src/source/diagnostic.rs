//! The one shape of every error and warning: a title, labelled spans, notes and a hint.

use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::Files;
use codespan_reporting::term::{self, termcolor::Buffer};

use super::excerpt::{Excerpt, Excerpts, clip, is_showable};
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
        let spans = || self.labels.iter().map(|(span, _)| *span);
        if spans().all(|span| is_showable(sources, span)) {
            let places = spans().map(|span| (span.file.0 as usize, span.range()));
            return self.draw(&sources.0, places, colour);
        }
        let excerpts = Excerpts(spans().map(|span| Excerpt::new(sources, span)).collect());
        self.draw(&excerpts, excerpts.0.iter().map(|it| it.label.clone()).enumerate(), colour)
    }

    /// `places` has each label's file and bytes.
    fn draw<'a>(
        &self,
        files: &'a impl Files<'a, FileId = usize>,
        places: impl Iterator<Item = (usize, Range<usize>)>,
        colour: bool,
    ) -> String {
        let labels =
            self.labels.iter().zip(places).enumerate().map(|(index, ((_, text), place))| {
                let style = match index {
                    0 => codespan::LabelStyle::Primary,
                    _ => codespan::LabelStyle::Secondary,
                };
                codespan::Label::new(style, place.0, place.1).with_message(clip(text))
            });
        let severity = match self.severity {
            Severity::Error => codespan::Severity::Error,
            Severity::Warning => codespan::Severity::Warning,
        };
        let diagnostic = codespan::Diagnostic::new(severity)
            .with_message(clip(&self.title))
            .with_labels(labels.collect())
            .with_notes(self.notes.iter().map(|note| clip(note).into_owned()).collect());
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        match term::emit(&mut buffer, &term::Config::default(), files, &diagnostic) {
            Ok(()) => String::from_utf8_lossy(buffer.as_slice()).into_owned(),
            Err(_) => format!("{}\n", clip(&self.title)),
        }
    }
}
