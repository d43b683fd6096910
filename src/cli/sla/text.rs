//! The results of `tpc sla`, as text.

use anstyle::AnsiColor;

use crate::cli::proof;
use crate::driver::proof::{Answer as Proved, link_list};
use crate::driver::sla::report::{Answer, Changed, Claim, Rank, Report};
use crate::driver::sla::shown::FindingReport;
use crate::host::Terminal;
use crate::sla::query::percent;
use crate::source::{counted, printable};

const MAX_SHOWN_VIOLATIONS: usize = 5;
const MAX_SHOWN_FLOWS: usize = 20;

pub fn show(terminal: &mut Terminal, report: &Report) {
    if !report.changes.is_empty() {
        terminal.line(format!("# after {}", counted(report.changes.len(), "change")));
    }
    report.queries.iter().for_each(|claim| show_claim(claim, terminal));
    let mut rows = vec![["Slack", "Flow", "Monitor", "Tightest query"].map(str::to_owned)];
    rows.extend(report.ranking.iter().take(MAX_SHOWN_FLOWS).map(cells));
    let [a, b, c] =
        [0, 1, 2].map(|at| rows.iter().map(|it| it[at].chars().count()).max().unwrap_or(0));
    terminal.line("");
    for [slack, flow, monitor, query] in rows {
        terminal.line(format!("{slack:>a$}  {flow:b$}  {monitor:c$}  {query}"));
    }
    if report.ranking.len() > MAX_SHOWN_FLOWS {
        terminal.line(format!(
            "and {} more, which `--format json` lists",
            report.ranking.len() - MAX_SHOWN_FLOWS
        ));
    }
    if let Some((values, properties)) = report.files.split_last() {
        terminal
            .line("\nTo watch the tightest latency budgets on every packet, add to `tpc compile`:");
        terminal.line(printable(&format!("  {} --values {values}", properties.join(" "))));
    }
}

pub fn show_change(terminal: &mut Terminal, change: &Changed) {
    let streams = counted(change.streams, "stream");
    terminal.line(format!("# {}", printable(&change.change)));
    let effect =
        if change.queries.is_empty() { "no answer changes" } else { "these answers change:" };
    terminal.line(format!("Examined {} of {streams} again; {effect}", change.examined.len()));
    change.queries.iter().for_each(|claim| show_claim(claim, terminal));
    terminal.line("");
    terminal.flush();
}

fn label(answer: Answer, terminal: &Terminal) -> String {
    match answer {
        Answer::Holds => proof::label(Proved::Holds, terminal),
        Answer::Unknown => proof::label(Proved::Unknown, terminal),
        Answer::Violated => proof::label(Proved::Violated, terminal),
        Answer::Empty => terminal.paint(AnsiColor::Yellow, "empty   "),
    }
}

fn show_claim(claim: &Claim, terminal: &mut Terminal) {
    let reason = match (&claim.reason, claim.answer) {
        (None, _) => String::new(),
        (Some(reason), Answer::Unknown) => format!(": {reason}"),
        (Some(reason), _) => format!(" (and there may be more: {reason})"),
    };
    terminal.line(format!(
        "{} {}",
        label(claim.answer, terminal),
        printable(&(claim.name.clone() + &reason))
    ));
    claim.violations.iter().take(MAX_SHOWN_VIOLATIONS).for_each(|it| show_finding(it, terminal));
    if claim.violations.len() > MAX_SHOWN_VIOLATIONS {
        let more = claim.violations.len() - MAX_SHOWN_VIOLATIONS;
        terminal.line(format!("  and {more} more, which `--format json` lists"));
    }
    claim.tightest.iter().for_each(|it| terminal.line(format!("  tightest is {}", headline(it))));
    claim.notes.iter().for_each(|note| terminal.line(format!("  note: {note}")));
}

fn headline(shown: &FindingReport) -> String {
    let down = match &shown.failed_links[..] {
        [] => String::new(),
        links => format!(" (down: {})", link_list(links)),
    };
    format!("{}, {} to {}: {}{down}", shown.flow, shown.from, shown.to, shown.summary)
}

fn show_finding(shown: &FindingReport, terminal: &mut Terminal) {
    terminal.line(format!("  {}", headline(shown)));
    let mut lines = vec![format!("path: {}", shown.path.join(" "))];
    lines.extend(shown.lost_packet.iter().map(|it| format!("such as: {it}")));
    if !shown.states.is_empty() {
        let states = shown.states.iter().map(|(name, state)| format!("{name} is {state}"));
        let when = match shown.history.join(", ") {
            none if none.is_empty() => "from the start".to_owned(),
            events => format!("after {events}"),
        };
        lines.push(format!("states: {} ({when})", Vec::from_iter(states).join(", ")));
    }
    let bottleneck = shown.bottleneck.iter().zip(&shown.cause);
    lines.extend(bottleneck.map(|(place, cause)| format!("bottleneck: {place} {cause}")));
    lines.iter().for_each(|line| terminal.line(format!("    {}", printable(line))));
}

fn cells(rank: &Rank) -> [String; 4] {
    let slack = match rank.slack {
        None => "-".to_owned(),
        Some(f64::INFINITY) => "any".to_owned(),
        Some(f64::NEG_INFINITY) => "none".to_owned(),
        Some(slack) => percent(slack),
    };
    let at = rank.at.as_ref().map_or(String::new(), |it| format!(" at {it}"));
    let monitor = rank
        .monitor
        .zip(rank.frequency)
        .map(|(kind, rate)| format!("{kind}{at}, {rate} frequency"));
    [
        slack,
        format!("{}, {} to {}", rank.flow, rank.from, rank.to),
        monitor.unwrap_or_else(|| "-".to_owned()),
        printable(rank.query.as_deref().unwrap_or("-")),
    ]
}
