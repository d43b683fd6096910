//! `tpc fmt`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::session::{Session, Verdict};
use crate::host::{self, Disk};
use crate::lang;
use crate::project::PathKind;
use crate::source::{Diagnostic, Loader, MAX_FILE_BYTES, Reported, all, decode_text, printable};

const STANDARD_INPUT: &str = "-";

#[derive(clap::Args)]
pub struct Arguments {
    /// Properties, or folders to search for them; `-` copies standard input to standard output
    #[arg(value_name = "FILE|DIR", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Write nothing: list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let files = Vec::from_iter(arguments.paths.iter().flat_map(|it| properties(&session.disk, it)));
    if files.is_empty() {
        session.cx.warn(Diagnostic::warning("there is no `.tpc` file to format"));
    }
    let changed = all(files.iter().map(|path| format_file(session, path, arguments.check)))?;
    Ok(Verdict::of(!arguments.check || !changed.contains(&true)))
}

/// The file itself, or the properties in and below a folder. Hidden folders are passed over.
fn properties(disk: &Disk, path: &Path) -> Vec<PathBuf> {
    if !disk.is_folder(path) {
        return vec![path.to_owned()];
    }
    let is_hidden = |it: &Path| it.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
    let folders = disk.entries(path).into_iter().filter(|it| disk.is_folder(it) && !is_hidden(it));
    disk.list(path, "tpc").into_iter().chain(folders.flat_map(|it| properties(disk, &it))).collect()
}

/// Says whether the file was not yet formatted.
fn format_file(session: &mut Session, path: &Path, only_checks: bool) -> Result<bool, Reported> {
    let (name, is_piped) = (path.display().to_string(), path == Path::new(STANDARD_INPUT));
    if PathKind::of(&session.disk, path) != PathKind::Property {
        let error = Diagnostic::error(format!("`{name}` is not a property"));
        return Err(session.cx.error(error.note("`tpc fmt` formats `.tpc` files")));
    }
    let bytes = if is_piped { read_standard_input() } else { session.disk.read(path) };
    let bytes = bytes.map_err(|cause| Diagnostic::error(format!("cannot read `{name}`: {cause}")));
    let bytes = session.check(bytes)?;
    let file = session.cx.sources.add(&name, &decode_text(&bytes));
    let formatted = lang::format(&mut session.cx, file)?;
    let has_changed = formatted != session.cx.sources.text(file);
    if !only_checks && (has_changed || is_piped) {
        let text = str::from_utf8(&bytes).map_err(|_| {
            Diagnostic::error(format!("`{name}` is not UTF-8, so it is left as it is"))
                .hint("save the file as UTF-8")
        });
        let formatted = in_the_manner_of(session.check(text)?, &formatted);
        if is_piped {
            session.terminal.write(formatted);
            return Ok(has_changed);
        }
        session.check(host::rewrite(path, formatted.as_bytes()))?;
    }
    if has_changed {
        session.terminal.line(printable(&name));
    }
    Ok(has_changed)
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// With the byte order mark and the line ends of `original`.
fn in_the_manner_of(original: &str, text: &str) -> String {
    let mark = if original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    mark.to_owned() + &text.replace('\n', end)
}
