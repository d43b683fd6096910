//! Files of `simple_switch_CLI` commands.

mod line;
mod read;
mod write;

pub use write::write_commands;

use self::line::Line;
use self::read::Meaning;
use super::{Catalog, Command, Ledger};
use crate::source::{Context, Diagnostic, FileId, Reported, Span};

pub(super) fn read(
    cx: &mut Context,
    file: FileId,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Result<(), Reported> {
    const MAX_PROBLEMS: usize = 50;
    const MAX_LINE_BYTES: usize = 1 << 20;
    let text = cx.sources.text(file).to_owned();
    let known_problems = cx.diagnostics.len();
    let (mut start, mut outcome) = (0, Ok(()));
    for text in text.split_inclusive('\n') {
        let span = Span::new(file, start..start + text.trim_end().len());
        start += text.len();
        if text.len() > MAX_LINE_BYTES {
            let title = format!("this line has over {} MiB", MAX_LINE_BYTES >> 20);
            return Err(cx.error(Diagnostic::error(title).at(span, "")));
        }
        let result = match read::command(&mut Line::in_file(text, span), catalog) {
            Ok(Meaning::Command(command)) => ledger.record(cx, command, span, catalog),
            Ok(Meaning::Nothing) => Ok(()),
            Ok(Meaning::Ignored(warning)) => {
                cx.warn(warning);
                Ok(())
            }
            Err(error) => Err(cx.error(error)),
        };
        outcome = outcome.and(result);
        if outcome.is_err() && cx.diagnostics.len() > known_problems + MAX_PROBLEMS {
            break;
        }
    }
    outcome
}

/// Runs one command that a scenario gives at `span`. An entry replaces one with the same key.
pub fn plant_command(
    cx: &mut Context,
    text: &str,
    span: Span,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Result<(), Reported> {
    let meaning = read::command(&mut Line::in_string(text, span), catalog);
    let Meaning::Command(command) = meaning.map_err(|error| cx.error(error))? else {
        return Err(
            cx.error(Diagnostic::error("this is no command that changes a switch").at(span, ""))
        );
    };
    if let Command::TableAdd(entry) = &command {
        ledger.remove(&entry.table, &entry.keys, |old| old.priority == entry.priority);
    }
    ledger.record(cx, command, span, catalog)
}

/// Takes out the entries that `text` names by their table and key.
pub fn plant_removal(
    cx: &mut Context,
    text: &str,
    span: Span,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Result<(), Reported> {
    let named = read::table_and_keys(&mut Line::in_string(text, span), catalog);
    let (table, keys) = named.map_err(|error| cx.error(error))?;
    if ledger.remove(table, &keys, |_| true) {
        return Ok(());
    }
    Err(cx.error(Diagnostic::error("the switch has no such entry").at(span, "")))
}
