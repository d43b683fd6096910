//! `tpc sim`.

mod captures;
mod printer;
mod run;
mod summary;

use std::path::PathBuf;

use self::printer::Printer;
use self::run::Run;
use self::summary::Show;
use super::flags::Flags;
use super::html::HtmlFlag;
use super::live::LiveFlags;
use super::session::{Session, Verdict};
use crate::driver::build::Builder;
use crate::scenario::Absent;
use crate::source::Reported;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    page: HtmlFlag,
    /// Send a pcap or pcapng file from a host. With -o, write DIR/HOST.pcap and DIR/reports.jsonl
    #[arg(long, value_name = "HOST=FILE", value_parser = host_and_file)]
    send: Vec<(String, PathBuf)>,
    /// Show each entry, register cell and branch of your program; `all` adds the checker's
    #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "program")]
    trace: Option<run::Trace>,
    /// Which packets to print [default: all, or exceptions for the pairs of over 32 hosts as text]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    show: Option<Show>,
}

fn host_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(host, file)| !host.is_empty() && !file.is_empty());
    parts
        .map(|(host, file)| (host.to_owned(), file.into()))
        .ok_or("expected HOST=FILE, such as h1=in.pcap")
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = session.settings(arguments.flags)?;
    let project = arguments.live.load(session, settings)?;
    project.require_programs(&mut session.cx)?;
    project.require_network(&mut session.cx)?;
    let scenarios = match arguments.send.is_empty() {
        // Scenarios are still good traffic for other properties than their own.
        true => project.scenarios(&mut session.cx, &session.disk, Absent::Unjudged)?,
        false => Vec::new(),
    };
    let tries_all_pairs = arguments.send.is_empty() && scenarios.is_empty();
    let show = arguments.show.unwrap_or(match tries_all_pairs && arguments.trace.is_none() {
        true => Show::for_all_pairs(&project),
        false => Show::All,
    });
    let (builder, printer) = (Builder::new(&project), Printer::new(&project, show));
    let html = arguments.page.open(session, "sim", &project)?;
    let mut run = Run { session, builder, printer, html, trace: arguments.trace };
    if !arguments.send.is_empty() {
        captures::send(&mut run, &arguments.send)?;
    } else if tries_all_pairs {
        run.all_pairs()?;
    }
    for scenario in scenarios.iter().filter(|scenario| project.mode_for(scenario).is_some()) {
        run.scenario(scenario)?;
    }
    let verdict = run.printer.finish(run.session);
    arguments.page.finish(run.session, run.html)?;
    Ok(verdict)
}
