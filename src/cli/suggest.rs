//! `tpc suggest`.

use std::path::Path;
use std::time::Duration;

use super::flags::Flags;
use super::live::LiveFlags;
use super::proof::{FailureFlag, ProofFlags, cores, duration};
use super::session::{Session, Verdict};
use crate::backend::Rollout;
use crate::driver::OutputFiles;
use crate::driver::suggest::{Suggestions, is_suggested, suggest};
use crate::host::{Disk, Terminal};
use crate::project::{PROJECT_FILE, rollout};
use crate::source::{Diagnostic, Reported, counted, one_line, printable};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    failures: FailureFlag,
    /// Describe only packets for which this holds as they enter; it is written as after `when`
    #[arg(long, value_name = "CONDITION")]
    assume: Vec<String>,
    /// Give up on what is not proved after this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let Arguments { mut flags, live, failures, assume, timeout } = arguments;
    // The project's own output folder is still needed, for the manifest that `--live` reads.
    let (folder, rules) = (flags.output.take(), std::mem::take(&mut flags.rollout));
    // A route that is changed on purpose must not cost traffic before the user has chosen so.
    let rollout = session.check(rollout::for_all(&rules))?.unwrap_or(Rollout::Monitor);
    let mut settings = session.settings(flags)?;
    if !live.live {
        (settings.properties, settings.rollout) = Default::default();
    }
    let (format, project) = (settings.format, live.load(session, settings)?);
    session.show_diagnostics();
    // State is never taken as idle, since these properties are to watch real traffic.
    let (clock, mut options) = ProofFlags { assume, idle: false, timeout }.start();
    (options.failures, options.jobs) = (failures.failures, cores());
    let target = folder.as_deref().unwrap_or(Path::new("(suggested)"));
    let (suggestions, files) =
        suggest(&mut session.cx, &session.disk, project, &options, target, rollout)?;
    drop(clock);
    let is_empty = suggestions.properties.is_empty();
    if folder.is_some() && !is_empty {
        session.check(check_folder(&files))?;
        session.write(&files)?;
    }
    session
        .show(format, &suggestions, |terminal, it| show(terminal, it, folder.as_deref(), rollout));
    Ok(Verdict::of(!is_empty))
}

/// Only what an earlier run wrote is replaced. The values and the entries go with the `tpc.toml`.
fn check_folder(OutputFiles { folder, files, .. }: &OutputFiles) -> Result<(), Diagnostic> {
    let is_ours = |name: &str| {
        let marked = if name.ends_with(".tpc") { name } else { PROJECT_FILE };
        Disk::read_output(&folder.join(marked)).is_some_and(|it| is_suggested(&it))
    };
    let taken = files.iter().map(|it| &it.0).find(|it| folder.join(it).exists() && !is_ours(it));
    taken.map_or(Ok(()), |name| {
        let title = format!("`{}` exists, and is not a suggestion", folder.join(name).display());
        Err(Diagnostic::error(title).hint("choose another folder with `-o`"))
    })
}

fn show(
    terminal: &mut Terminal,
    suggestions: &Suggestions,
    folder: Option<&Path>,
    rollout: Rollout,
) {
    let Suggestions { properties, withheld, telemetry_bytes, assumptions, failures } = suggestions;
    for assumption in assumptions {
        terminal.line(format!("assuming {}", printable(&one_line(assumption))));
    }
    for property in properties {
        let (bytes, entries) =
            (counted(property.telemetry_bytes, "byte"), counted(property.entries, "entry"));
        terminal.line(printable(&format!("{} ({bytes}, {entries})", property.name)));
        terminal.line(printable(&format!("  {}", property.sentence)));
    }
    for property in withheld {
        terminal.line(printable(&format!("not offered: {}: {}", property.name, property.reason)));
    }
    if properties.is_empty() {
        return terminal.line("No property is proved, so nothing is written.");
    }
    let (count, bytes) = (counted(properties.len(), "property"), counted(*telemetry_bytes, "byte"));
    let under = if *failures > 0 {
        format!(" with up to {} down", counted(*failures, "link"))
    } else {
        String::new()
    };
    terminal.line(format!("{count} proved{under}; {bytes} of telemetry in all."));
    terminal.line(printable(&match folder {
        Some(folder) => {
            format!("Wrote {}, with `rollout = \"{}\"`.", folder.display(), rollout::name(rollout))
        }
        None => "Nothing is written; name a folder with `-o`.".to_owned(),
    }));
}
