//! P4_16 text to a typed program that remembers its spans.

pub mod typed;

use std::path::{Path, PathBuf};

use crate::source::{Context, Diagnostic, Loader, Reported};
use typed::{Loc, Program};

/// The `-I` and `-D` flags.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<(String, Option<String>)>,
}

/// What the P4 compiler provides without being asked.
pub struct Builtins {
    pub includes: &'static [BuiltinInclude],
    /// Macros that are defined as 1.
    pub macros: &'static [&'static str],
}

/// Stands for any included file of this name, in any folder.
pub struct BuiltinInclude {
    pub name: &'static str,
    /// None for an architecture that is not supported.
    pub text: Option<&'static str>,
}

pub struct Parsed {
    pub program: Program,
}

impl Parsed {
    /// Every identifier and macro name in use.
    pub fn identifiers(&self) -> std::collections::BTreeSet<&str> {
        Default::default()
    }
}

pub fn parse(
    cx: &mut Context,
    _: &dyn Loader,
    _: &Path,
    _: &Options,
    _: &Builtins,
) -> Result<Parsed, Reported> {
    Err(cx.error(Diagnostic::error("reading P4 is not supported yet")))
}

pub struct Rewriter<'a>(#[allow(dead_code)] &'a Parsed);

impl<'a> Rewriter<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        Rewriter(parsed)
    }
    pub fn insert_before(&mut self, _: Loc, _: impl Into<String>) {}
    pub fn insert_after(&mut self, _: Loc, _: impl Into<String>) {}
    pub fn replace(&mut self, _: Loc, _: impl Into<String>) {}
    pub fn append(&mut self, _: impl Into<String>) {}
    pub fn text(&self, _: Loc) -> String {
        String::new()
    }
    pub fn indentation(&self, _: Loc) -> &'a str {
        ""
    }
    pub fn finish(self) -> String {
        String::new()
    }
}
