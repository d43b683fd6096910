//! Changes to entries, made one at a time to a network that has been examined.

use std::collections::HashMap;

use crate::driver::proof::Subject;
use crate::driver::symbolic::Switches;
use crate::network::entries::{Command, InstalledEntries, plant_command, plant_removal};
use crate::source::{Context, Diagnostic, FileId, Reported, Sources, Span};
use crate::verify::snapshot::Snapshot;

pub struct Changes<'a> {
    subject: &'a Subject,
    pub switches: Switches<'a>,
    /// What each switch that has been changed now holds.
    commands: HashMap<usize, Vec<Command>>,
}

impl<'a> Changes<'a> {
    pub fn new(cx: &mut Context, subject: &'a Subject, failures: usize) -> Result<Self, Reported> {
        Ok(Changes {
            subject,
            switches: subject.fallible_switches(cx, failures)?,
            commands: HashMap::new(),
        })
    }

    /// Makes the change that is written at `span`. Gives the switch, and what it held before.
    pub fn apply(&mut self, cx: &mut Context, span: Span) -> Result<(usize, Snapshot), Reported> {
        let (project, text) = (&self.subject.project, cx.sources.snippet(span).to_owned());
        let Some((name, command)) = text.split_once(':').filter(|it| !it.0.trim().contains(' '))
        else {
            let error =
                Diagnostic::error("a change starts with a switch's name and `:`").at(span, "");
            return Err(
                cx.error(error.hint("write it as `s1: table_add routes forward 10.0.0.0/8 => 2`"))
            );
        };
        let name_span = Span { end: span.start + name.len() as u32, ..span };
        let switch = project.topology.switch_named(name, name_span).map_err(|it| cx.error(it))?;
        let Some(setup) = &project.setups[switch] else {
            return Err(cx.error(Diagnostic::error("an L2 device has no tables").at(name_span, "")));
        };
        let catalog = &setup.program.catalog;
        let mut installed = InstalledEntries::replay(
            self.commands.get(&switch).unwrap_or(&setup.commands),
            catalog,
        );
        match command.trim_start().split_once(char::is_whitespace) {
            Some((word, entry)) if word.eq_ignore_ascii_case("remove") => {
                plant_removal(cx, entry, span, catalog, &mut installed)?
            }
            _ => plant_command(cx, command, span, catalog, &mut installed)?,
        }
        let commands = installed.into_commands();
        let old = self.switches.reload(cx, project, switch, &commands)?;
        self.commands.insert(switch, commands);
        Ok((switch, old.unwrap_or_default()))
    }
}

/// Where each change of a file is written, one on a line.
pub fn changes_in(sources: &Sources, file: FileId) -> Vec<Span> {
    let (mut start, mut spans) = (0, Vec::new());
    for line in sources.text(file).split_inclusive('\n') {
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            spans.push(Span::new(file, start..start + line.trim_end().len()));
        }
        start += line.len();
    }
    spans
}
