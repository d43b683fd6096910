//! What every step of a command reads from and reports to.

use serde::Serialize;

use super::flags::Flags;
use super::junit::JunitReport;
use super::unused::{Invocation, Unused};
use crate::driver::OutputFiles;
use crate::host::{self, Disk, Terminal};
use crate::project::{Format, Project, Settings};
use crate::source::{Context, Diagnostic, Reported};

/// Whether the expectations of a run that had good input were met.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
}

impl Verdict {
    pub fn of(has_passed: bool) -> Verdict {
        if has_passed { Verdict::Passed } else { Verdict::Failed }
    }
}

#[derive(Default)]
pub struct Session {
    pub cx: Context,
    pub disk: Disk,
    pub terminal: Terminal,
    pub invocation: Option<Invocation>,
    /// Written when the command ends, however it ends.
    pub junit: Option<JunitReport>,
}

impl Session {
    pub fn check<T>(&mut self, result: Result<T, Diagnostic>) -> Result<T, Reported> {
        self.cx.check(result)
    }

    pub fn show_diagnostics(&mut self) {
        self.terminal.report(&self.cx);
    }

    /// Also warns of the arguments that the command and these settings leave unused.
    pub fn settings(&mut self, flags: Flags) -> Result<Settings, Reported> {
        let settings = Settings::resolve(&mut self.cx, &self.disk, flags.into())?;
        let unused = self.invocation.as_ref().map(|it| it.unused(&settings));
        unused.iter().flatten().for_each(|it| self.warn_of_unused(it));
        Ok(settings)
    }

    pub fn load(&mut self, settings: Settings) -> Result<Project, Reported> {
        let project = Project::load(&mut self.cx, &self.disk, settings)?;
        self.cx.heed_warnings().map(|()| project)
    }

    pub fn project(&mut self, flags: Flags) -> Result<Project, Reported> {
        self.settings(flags).and_then(|settings| self.load(settings))
    }

    pub fn warn_of_unused(&mut self, unused: &Unused) {
        let warnings = self.invocation.iter_mut().flat_map(|it| it.warnings(&self.disk, unused));
        warnings.for_each(|it| self.cx.warn(it));
    }

    pub fn write(&mut self, output: &OutputFiles) -> Result<(), Reported> {
        self.cx.heed_warnings()?;
        self.cx.check(host::write_files(&self.disk, output))
    }

    /// Shows the diagnostics so far, and then a result.
    pub fn show<T: Serialize>(
        &mut self,
        format: Format,
        result: &T,
        as_text: impl FnOnce(&mut Terminal, &T),
    ) {
        self.show_diagnostics();
        match format {
            Format::Json => self.terminal.json(result),
            Format::Text => as_text(&mut self.terminal, result),
        }
    }
}
