//! `tpc diff`.

use std::path::PathBuf;

use super::flags::one_of;
use super::proof::{FailureFlag, ProofFlags};
use super::session::{Session, Verdict};
use crate::driver::diff;
use crate::driver::diff::report::{Difference, Fate, Report};
use crate::driver::proof::{Answer, link_list};
use crate::host::Terminal;
use crate::project::Format;
use crate::project::settings::FORMATS;
use crate::source::{Reported, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project that says what should happen: a folder with a tpc.toml
    view: PathBuf,
    /// The project that should do the same. Hosts are matched by name
    physical: PathBuf,
    /// Headers or fields that may differ, such as hdr.ipv4.ttl
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    failures: FailureFlag,
    /// The most classes of packets to list
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    max_classes: u32,
    /// A folder in which to write each witness as a capture
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How results are written
    #[arg(long, ignore_case = true, value_parser = one_of(FORMATS), default_value = "text")]
    format: Format,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let (clock, mut options) = arguments.proof.start();
    options.failures = arguments.failures.failures;
    let Session { cx, disk, terminal, .. } = session;
    let view = diff::load(cx, disk, &arguments.view, &options.assume);
    let physical = diff::load(cx, disk, &arguments.physical, &[]);
    terminal.report(cx);
    let (report, frames) = diff::compare(
        cx,
        [&view?, &physical?],
        &options,
        &arguments.ignore,
        arguments.max_classes,
    )?;
    drop(clock);
    if let Some(folder) = arguments.output {
        let captures = session.check(diff::captures(folder, &frames))?;
        session.write(&captures)?;
    }
    session.show(arguments.format, &report, show);
    Ok(Verdict::of(report.answer == Answer::Holds))
}

fn show(terminal: &mut Terminal, report: &Report) {
    for (difference, number) in report.differences.iter().zip(1..) {
        let Difference { from, conditions, failed_links, view, physical, changed, witness, reason } =
            difference;
        terminal.line(printable(&format!("{number}. from {}", some_of(from, ", "))));
        let lines = [
            (
                "where",
                if conditions.is_empty() { "any packet".to_owned() } else { conditions.join(", ") },
            ),
            ("down", link_list(failed_links)),
            ("view", describe(view)),
            ("physical", describe(physical)),
            ("changed", some_of(changed, ", ")),
            ("witness", format!("{} sends {}", witness.from, witness.packet)),
            ("unknown", reason.clone().unwrap_or_default()),
        ];
        for (label, text) in lines.into_iter().filter(|(_, text)| !text.is_empty()) {
            terminal.line(format!("   {label:<9}{}", printable(&text)));
        }
    }
    let classes = match report.differences.len() {
        1 => "1 class of packets".to_owned(),
        count => format!("{count} classes of packets"),
    };
    let summary = match (report.answer, report.more) {
        (Answer::Holds, _) => "The networks treat every packet alike.".to_owned(),
        (Answer::Unknown, _) => "It is unknown whether the networks differ.".to_owned(),
        (Answer::Violated, false) => format!("The networks differ on {classes}."),
        (Answer::Violated, true) => {
            format!("The networks differ on more than {classes}; `--max-classes` lists more.")
        }
    };
    terminal.line(summary);
    report
        .reason
        .iter()
        .for_each(|it| terminal.line(printable(&format!("Not every packet was compared: {it}."))));
}
fn describe(fate: &Fate) -> String {
    let end = match (&[&fate.delivered[..], &fate.left].concat()[..], fate.loops) {
        (_, true) => "loops".to_owned(),
        ([], _) => "dropped".to_owned(),
        (places, _) => format!("delivered to {}", some_of(places, ", ")),
    };
    format!("{end} (path: {})", some_of(&fate.path, " "))
}
/// `a, b, c and 5 more`.
fn some_of(names: &[String], separator: &str) -> String {
    const MOST: usize = 12;
    match names.len().checked_sub(MOST) {
        None | Some(0) => names.join(separator),
        Some(more) => format!("{} and {more} more", names[..MOST].join(separator)),
    }
}
