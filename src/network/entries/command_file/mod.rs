//! Files of `simple_switch_CLI` commands.

mod line;
mod read;
mod write;

pub use write::write_commands;

use self::line::Line;
use self::read::Meaning;
use super::change::Change;
use super::{Catalog, Command, InstalledEntries};
use crate::network::topology::Feed;
use crate::source::{Context, Diagnostic, FileId, Reported, Span};

pub(super) fn read(
    cx: &mut Context,
    file: FileId,
    feed: Feed,
    catalog: &Catalog,
    installed: &mut InstalledEntries,
) -> Result<(), Reported> {
    const MAX_PROBLEMS: usize = 50;
    const MAX_LINE_BYTES: usize = 1 << 20;
    let text = cx.sources.text(file).to_owned();
    let known_problems = cx.diagnostics.len();
    let (mut start, mut outcome, end) = (0, Ok(()), text.trim_end().len());
    let mut repeatable: Option<(Change, Span)> = None;
    for text in text.split_inclusive('\n') {
        let span = Span::new(file, start..start + text.trim_end().len());
        start += text.len();
        if text.len() > MAX_LINE_BYTES {
            let title = format!("this line has over {} MiB", MAX_LINE_BYTES >> 20);
            return Err(cx.error(Diagnostic::error(title).at(span, "")));
        }
        let result = if !text.trim().is_empty() {
            let change = understand(cx, Line::in_file(text, span), feed, catalog);
            let taken = change.as_ref().ok().and_then(Option::as_ref);
            repeatable = taken.filter(|it| it.takes_a_handle()).map(|it| (it.clone(), span));
            change.and_then(|it| it.map_or(Ok(()), |it| installed.record(cx, it, span, catalog)))
        } else if let Some((change, last)) = repeatable.clone()
            && feed == Feed::Cli
            && start <= end
        {
            cx.warn(
                Diagnostic::warning("a blank line makes `simple_switch_CLI` repeat a command")
                    .at(span, "this line")
                    .at(last, "runs this again, which takes the next handle")
                    .hint("take the blank line out"),
            );
            installed.record(cx, change, last, catalog)
        } else {
            Ok(())
        };
        outcome = outcome.and(result);
        if outcome.is_err() && cx.diagnostics.len() > known_problems + MAX_PROBLEMS {
            break;
        }
    }
    outcome
}

/// What a line changes. One that `simple_switch_CLI` is given and refuses changes nothing.
fn understand(
    cx: &mut Context,
    mut line: Line,
    feed: Feed,
    catalog: &Catalog,
) -> Result<Option<Change>, Reported> {
    let meaning = read::command(&mut line, catalog).map_err(|error| cx.error(error))?;
    let (change, warning) = match (meaning, line.offence) {
        (Meaning::Change(_), Some((span, reason))) if feed != Feed::Direct => {
            let warning = Diagnostic::warning("`simple_switch_CLI` refuses this command")
                .at(span, reason)
                .note("the command is skipped, as it is on BMv2");
            (None, Some(warning))
        }
        (Meaning::Change(change), _) => (Some(change), line.warning),
        (Meaning::Ignored(warning), _) => (None, Some(warning)),
        (Meaning::Nothing, _) => (None, None),
    };
    warning.into_iter().for_each(|warning| cx.warn(warning));
    Ok(change)
}

/// Runs one command that a topology gives at `span`.
pub(super) fn run(
    cx: &mut Context,
    text: &str,
    span: Span,
    feed: Feed,
    catalog: &Catalog,
    installed: &mut InstalledEntries,
) -> Result<(), Reported> {
    let change = understand(cx, Line::in_string(text, span), feed, catalog)?;
    change.map_or(Ok(()), |change| installed.record(cx, change, span, catalog))
}

/// Runs a command that the user did not write, if it suits the program.
pub(super) fn offer(text: &str, span: Span, catalog: &Catalog, installed: &mut InstalledEntries) {
    if let Ok(Meaning::Change(change)) = read::command(&mut Line::in_string(text, span), catalog) {
        let _refused = installed.apply(change, catalog);
    }
}

/// Whether `text` is a command that changes a switch, and fits the program.
pub fn suits(text: &str, span: Span, catalog: &Catalog) -> bool {
    matches!(read::command(&mut Line::in_string(text, span), catalog), Ok(Meaning::Change(_)))
}

/// Runs one command that a scenario gives at `span`. An entry replaces one with the same key.
pub fn plant_command(
    cx: &mut Context,
    text: &str,
    span: Span,
    catalog: &Catalog,
    installed: &mut InstalledEntries,
) -> Result<(), Reported> {
    let Some(change) = understand(cx, Line::in_string(text, span), Feed::Direct, catalog)? else {
        return Err(
            cx.error(Diagnostic::error("this is no command that changes a switch").at(span, ""))
        );
    };
    if let Change::Command(Command::TableAdd(entry)) = &change {
        installed.remove(&entry.table, &entry.keys, |old| old.priority == entry.priority);
    }
    installed.record(cx, change, span, catalog)
}

/// Takes out the entries that `text` names by their table and key.
pub fn plant_removal(
    cx: &mut Context,
    text: &str,
    span: Span,
    catalog: &Catalog,
    installed: &mut InstalledEntries,
) -> Result<(), Reported> {
    let named = read::table_and_keys(&mut Line::in_string(text, span), catalog);
    let (table, keys) = named.map_err(|error| cx.error(error))?;
    if installed.remove(table, &keys, |_| true) {
        return Ok(());
    }
    Err(cx.error(Diagnostic::error("the switch has no such entry").at(span, "")))
}
