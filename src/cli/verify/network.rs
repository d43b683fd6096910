//! What `tpc verify` says of a network.

use crate::cli::account;
use crate::cli::proof::label;
use crate::driver::proof::{LinkName, link_list};
use crate::driver::prove::advice::Unfinished;
use crate::driver::prove::invariants::{InvariantResult, MAX_SHOWN, Offender};
use crate::driver::prove::report::{Claim, Counterexample, Longest, Report, Statement};
use crate::host::Terminal;
use crate::source::{counted, one_line, printable};

/// A loop or a flood is shown for this many switches.
const MAX_SHOWN_SWITCHES: usize = 16;

pub fn show(terminal: &mut Terminal, report: &Report) {
    let idle = report.idle.then_some("that switches have just started");
    for assumption in report.assumptions.iter().map(String::as_str).chain(idle) {
        terminal.line(format!("assuming {}", printable(&one_line(assumption))));
    }
    if report.failures > 0 {
        terminal.line(format!("with up to {} down", counted(report.failures, "fabric link")));
    }
    report.invariants.iter().for_each(|it| show_invariant(it, terminal));
    report.claims().for_each(|claim| show_claim(claim, terminal));
    for left_out in report.linked.iter().flat_map(|it| &it.left_out) {
        terminal.line(format!("The linked code is not proved for {left_out}."));
    }
    let has_loop = !(report.loops.violations.is_empty() && report.loops.suspects.is_empty());
    let kind = if has_loop { "path with no loop" } else { "path" };
    terminal.line(match &report.longest_path {
        Some(Longest { switches, .. }) => {
            let switches = counted(*switches, "switch");
            format!("The longest {kind} has {switches}; max_hops is {}.", report.max_hops)
        }
        None => "The longest path is unknown.".to_owned(),
    });
    report.unfinished.iter().for_each(|it| show_unfinished(it, terminal));
}

fn show_unfinished(unfinished: &Unfinished, terminal: &mut Terminal) {
    if unfinished.switches_followed > 0 {
        let switches = counted(unfinished.switches_followed, "switch");
        terminal.line(format!("Every packet was followed through its first {switches}."));
    }
    unfinished.cause.iter().for_each(|it| terminal.line(printable(&format!("Slowest: {it}."))));
    if let Ok(flags) = shlex::try_join(unfinished.flags.iter().map(String::as_str))
        && !flags.is_empty()
    {
        terminal.line(printable(&format!("For a quicker proof, try: {}", one_line(&flags))));
    }
}

fn show_claim(claim: &Claim, terminal: &mut Terminal) {
    let reason = claim.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
    let text = printable(&(claim.name.clone() + &reason));
    terminal.line(format!("{} {text}", label(claim.answer, terminal)));
    claim.violations.iter().chain(&claim.suspects).for_each(|it| show_packet(it, terminal));
}

fn show_packet(shown: &Counterexample, terminal: &mut Terminal) {
    let mut path = shown.path[..shown.path.len().min(MAX_SHOWN_SWITCHES)].join(" ");
    path += if shown.path.len() > MAX_SHOWN_SWITCHES { " ..." } else { "" };
    path.extend(shown.at.iter().map(|switch| format!(", caught at {switch}")));
    if let Some(Statement { file, line, message }) = &shown.statement {
        terminal.line(printable(&format!("  {file}:{line}: {message}")));
    }
    let files = Vec::from_iter(shown.pcap.iter().chain(&shown.scenario).map(String::as_str));
    let files = (!files.is_empty()).then(|| format!("witness: {}", files.join(", ")));
    let mut lines = Vec::from_iter(down(&shown.failed_links));
    lines.extend(shown.earlier.iter().map(|it| format!("{} sends {}", it.from, it.packet)));
    let then = if shown.earlier.is_empty() { "" } else { "then " };
    lines.extend([format!("{then}{} sends {}", shown.from, shown.packet), format!("path: {path}")]);
    let values = Vec::from_iter(shown.values.iter().map(|(name, it)| format!("{name} = {it}")));
    let values = (!values.is_empty()).then(|| values.join(", "));
    let hops = shown.account.iter().flat_map(account::lines);
    for line in lines.into_iter().chain(values).chain(hops).chain(shown.reason.clone()).chain(files)
    {
        terminal.line(format!("    {}", printable(&line)));
    }
}

fn down(links: &[LinkName]) -> Option<String> {
    (!links.is_empty()).then(|| format!("down: {}", link_list(links)))
}

fn show_invariant(outcome: &InvariantResult, terminal: &mut Terminal) {
    let InvariantResult { file, line, title, check, .. } = outcome;
    let heading = match title {
        Some(title) => format!("{file}:{line}: {title}: {check}"),
        None => format!("{file}:{line}: {check}"),
    };
    terminal.line(format!("{} {}", label(outcome.answer, terminal), printable(&heading)));
    let mut lines = Vec::from_iter(outcome.reason.clone());
    for offender in outcome.facts.iter().take(MAX_SHOWN) {
        match offender {
            Offender::Thing { name, values } if values.is_empty() => lines.push(name.clone()),
            Offender::Thing { name, values } => {
                lines.push(format!("{name}: {}", values.join(", ")))
            }
            Offender::Flow { ingress, egress, result, packet, path, failed_links, .. } => {
                let verb = if *result { "reaches" } else { "does not reach" };
                lines.extend([
                    format!("from {ingress}, {packet}, {verb} {egress}"),
                    format!("  path: {path}"),
                ]);
                lines.extend(down(failed_links).map(|it| format!("  {it}")));
            }
        }
    }
    lines.extend(
        (outcome.offending > MAX_SHOWN)
            .then(|| format!("and {} more", outcome.offending - MAX_SHOWN)),
    );
    lines.iter().for_each(|line| terminal.line(format!("  {}", printable(line))));
}
