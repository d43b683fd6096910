//! `tpc sla`.

mod text;

use std::io::BufRead;
use std::path::{Path, PathBuf};

use super::flags::Flags;
use super::live::LiveFlags;
use super::proof::{FailureFlag, ProofFlags};
use super::session::{Session, Verdict};
use crate::driver::sla::report::Answer;
use crate::driver::sla::{SlaAnalysis, SlaInputs, changes_in};
use crate::project::{Format, Input, PROJECT_FILE};
use crate::source::{Diagnostic, FileId, Reported, decode_text};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    live: LiveFlags,
    /// The flows and queries, in TOML or JSON [default: traffic.toml]
    #[arg(long, value_name = "FILE")]
    traffic: Option<PathBuf>,
    /// Then change an entry, and examine again only what it affects; `remove TABLE KEY` is a command too
    #[arg(long, value_name = "SWITCH: COMMAND")]
    change: Vec<String>,
    /// Then make each change in this file, one on each line; `-` takes them from standard input as they come
    #[arg(long, value_name = "FILE")]
    changes: Option<PathBuf>,
    /// First plant the entries and values of the scenario that has these words in its name
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    failures: FailureFlag,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let Arguments { flags, traffic, proof, scenario, .. } = &arguments;
    let (_clock, mut options) = proof.start();
    options.failures = arguments.failures.failures;
    let mut settings = session.settings(flags.clone())?;
    // Other commands take such an argument for a file of scenarios.
    let is_traffic = |path: &&PathBuf| {
        let is_toml = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        is_toml && !path.ends_with(PROJECT_FILE) && scenario.is_none()
    };
    if let Some(path) = traffic.as_ref().or(flags.paths.iter().find(is_traffic)) {
        settings.traffic = Some(Input::given(path.clone()));
    }
    let format = settings.format;
    session.check(SlaInputs::traffic_file(&session.disk, &settings))?;
    let project = arguments.live.load(session, settings)?;
    let Session { cx, disk, terminal, .. } = &mut *session;
    let study = SlaInputs::new(cx, disk, project, &options.assume, scenario.as_deref())?;
    let performance = study.performance(cx, disk)?;
    terminal.report(cx);
    let mut examination = SlaAnalysis::new(cx, &study, &performance, &options)?;
    each_text(session, &arguments.change, arguments.changes.as_deref(), |session, file| {
        for span in changes_in(&session.cx.sources, file) {
            let change = examination.change(&mut session.cx, span)?;
            if format == Format::Text {
                session.show(format, change, text::show_change);
            }
        }
        Ok(())
    })?;
    let (report, files) = examination.finish(&mut session.cx);
    session.write(&files)?;
    session.show(format, &report, text::show);
    Ok(Verdict::of(
        report.queries.iter().all(|it| matches!(it.answer, Answer::Holds | Answer::Empty)),
    ))
}

/// Calls `take` with the text of each flag, and then with the file, or each line of standard input.
fn each_text(
    session: &mut Session,
    flags: &[String],
    file: Option<&Path>,
    mut take: impl FnMut(&mut Session, FileId) -> Result<(), Reported>,
) -> Result<(), Reported> {
    for text in flags {
        let file = session.cx.sources.add("--change", text);
        take(session, file)?;
    }
    match file {
        Some(path) if path == Path::new("-") => {
            for line in std::io::stdin().lock().split(b'\n') {
                let unread = |why| Diagnostic::error(format!("cannot read standard input: {why}"));
                let line = session.check(line.map_err(unread))?;
                let file = session.cx.sources.add("standard input", &decode_text(&line));
                take(session, file)?;
            }
            Ok(())
        }
        Some(path) => {
            let file = session.cx.load(&session.disk, path, None)?;
            take(session, file)
        }
        None => Ok(()),
    }
}
