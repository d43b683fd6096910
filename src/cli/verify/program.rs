//! `tpc verify` on one program: its flags, and what it says.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::cli::flags::{Flags, one_of};
use crate::cli::proof::label;
use crate::driver::proof::Answer;
use crate::driver::prove::program::report::{Claim, ProgramCounterexample, Report};
use crate::driver::prove::program::{Kind, ProgramOptions};
use crate::host::{Disk, Terminal};
use crate::project::{PathKind, Settings};
use crate::source::{Context, Diagnostic, Reported, counted, one_line, printable};
use crate::verify::assertions::Strategies;

const KINDS: &[(&str, Kind)] =
    &[("assertions", Kind::Assertions), ("reads", Kind::Reads), ("indexes", Kind::Indexes)];

#[derive(clap::Args)]
#[command(next_help_heading = "One program")]
pub struct ProgramFlags {
    /// Check the program's own assertions, even in a project that has a network
    #[arg(long)]
    assertions: bool,
    /// The program's entries: simple_switch_CLI commands or a runtime JSON [default: any entries]
    #[arg(long, value_name = "FILE")]
    entries: Option<PathBuf>,
    /// Make only these checks
    #[arg(long, value_name = "CHECKS", value_parser = one_of(KINDS), value_delimiter = ',', ignore_case = true)]
    only: Vec<Kind>,
    /// Consider only frames of at most this length
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(14..))]
    max_bytes: Option<u16>,
    /// Turn these savings off, to measure them
    #[arg(long, value_name = "SAVINGS", value_delimiter = ',', ignore_case = true)]
    without: Vec<Saving>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Saving {
    Horizontal,
    Vertical,
    Reuse,
    Merging,
}

impl ProgramFlags {
    /// Whether the run is about one program, rather than a network.
    pub fn are_meant(&self, disk: &Disk, flags: &Flags, settings: &Settings) -> bool {
        let is_program = |path: &PathBuf| PathKind::of(disk, path) == PathKind::Program;
        let names_only_a_program = !flags.paths.is_empty()
            && flags.paths.iter().all(is_program)
            && flags.topology.is_none();
        let has_own_flag = self.assertions
            || self.entries.is_some()
            || self.max_bytes.is_some()
            || !(self.only.is_empty() && self.without.is_empty());
        let has_claims = !(settings.properties.is_empty() && settings.invariants.is_empty());
        has_own_flag || names_only_a_program || settings.topology.is_none() && !has_claims
    }

    /// Refuses what was named of a network, and warns if the project's own is left out.
    pub fn check_alone(
        &self,
        cx: &mut Context,
        settings: &Settings,
        names_network: bool,
    ) -> Result<(), Reported> {
        let mut claims = settings.properties.iter().chain(&settings.invariants).peekable();
        let has_claims = claims.peek().is_some();
        if names_network || claims.any(|it| it.named_at.is_none()) {
            let title = "one program is checked without a property, a topology or a scenario";
            return Err(cx.error(
                Diagnostic::error(title).hint("verify the program and the network in two runs"),
            ));
        }
        if has_claims && !self.assertions && settings.p4.is_some() {
            let hint =
                "`--p4 FILE` proves the project with a program, and `--assertions` asks for this";
            cx.warn(
                Diagnostic::warning("only the program is checked, not the project's network")
                    .hint(hint),
            );
        }
        Ok(())
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(crate::cli::proof::cores, usize::from)
    }

    pub fn options(self, smtlib: Option<PathBuf>) -> ProgramOptions {
        let [horizontal, vertical, reuse, merging] =
            [Saving::Horizontal, Saving::Vertical, Saving::Reuse, Saving::Merging]
                .map(|it| !self.without.contains(&it));
        ProgramOptions {
            jobs: self.jobs(),
            entries: self.entries,
            only: self.only,
            max_bytes: self.max_bytes,
            strategies: Strategies { horizontal, vertical, reuse, merging },
            smtlib,
        }
    }
}

pub fn show(terminal: &mut Terminal, report: &Report) {
    let others = [
        report.max_bytes.map(|most| format!("that no frame has over {most} bytes")),
        report.idle.then(|| "that the switch has just started".to_owned()),
        report.entries.is_none().then(|| "that the tables may hold anything".to_owned()),
    ];
    for assumption in report.assumptions.iter().chain(others.iter().flatten()) {
        terminal.line(format!("assuming {}", printable(&one_line(assumption))));
    }
    report.checks.iter().for_each(|claim| show_claim(claim, terminal));
    let [proved, violated, unknown] = [Answer::Holds, Answer::Violated, Answer::Unknown]
        .map(|answer| report.checks.iter().filter(|it| it.answer == answer).count());
    let checks = counted(report.checks.len(), "check");
    terminal.line(format!("{checks}: {proved} proved, {violated} violated, {unknown} unknown."));
}

fn show_claim(claim: &Claim, terminal: &mut Terminal) {
    let mut text =
        claim.place.as_ref().map_or(String::new(), |place| format!("{place}: ")) + &claim.name;
    text.extend(claim.message.iter().map(|message| format!(" ({message})")));
    text.extend(claim.reason.iter().map(|reason| match claim.answer {
        Answer::Violated => format!(": there may be more, since {reason}"),
        _ => format!(": {reason}"),
    }));
    terminal.line(format!("{} {}", label(claim.answer, terminal), printable(&text)));
    claim.violations.iter().chain(&claim.suspects).for_each(|shown| show_packet(shown, terminal));
}
fn show_packet(shown: &ProgramCounterexample, terminal: &mut Terminal) {
    let mut line =
        |indent: usize, text: String| terminal.line(" ".repeat(indent) + &printable(&text));
    shown.faults.iter().for_each(|it| line(2, format!("{}: {}", it.place, it.text)));
    line(4, format!("port {} receives {}", shown.port, shown.packet));
    shown.entries.iter().for_each(|entry| line(4, format!("given: {entry}")));
    shown.branches.iter().for_each(|it| line(6, format!("{}: {}", it.place, it.text)));
    line(4, format!("it {}", shown.fate));
    shown.reason.iter().for_each(|reason| line(4, reason.clone()));
    let entries = shown.entries_file.iter().map(|file| format!(", {file}"));
    line(4, format!("witness: {}{}", shown.pcap, String::from_iter(entries)));
}
