//! Telling each packet's journey, as text or as one JSON object that is written as the run goes.

use anstyle::AnsiColor;
use serde::Serialize;
use serde_json::{Value, json};

use super::summary::{Show, Summary};
use crate::cli::session::{Session, Verdict};
use crate::driver::build::Deployment;
use crate::driver::run::SourceLines;
use crate::driver::run::journey::{End, Journey, Route};
use crate::network::topology::{Endpoint, Topology};
use crate::project::{Format, Project};
use crate::report::Report;
use crate::scenario::Observation;
use crate::source::{Diagnostic, counted, printable};

/// How many routes and reports of one packet, and links of one route, are shown.
const MAX_SHOWN: usize = 64;

#[derive(Default, Serialize)]
pub struct Totals {
    pub sent: u64,
    /// Frames that reached a host, copies included.
    pub delivered: u64,
    /// Packets that the checker dropped, copies included.
    pub rejected: u64,
    pub reports: u64,
}

/// A line of `reports.jsonl`.
#[derive(Serialize)]
pub struct NamedReport<'a> {
    pub switch: &'a str,
    #[serde(flatten)]
    pub report: &'a Report,
}

pub struct Printer<'a> {
    project: &'a Project,
    pub totals: Totals,
    /// The host that the next packets are meant for, where that is known.
    pub addressee: Option<usize>,
    /// Present where only the exceptions are told.
    outcomes: Option<Summary>,
    summary: Option<String>,
    scenario: Option<String>,
    /// The last journey, and how many packets in a row have made it.
    held: Option<(Journey, u64)>,
    has_written: bool,
    failures: Vec<String>,
    source_lines: SourceLines,
}

impl<'a> Printer<'a> {
    pub fn new(project: &'a Project, show: Show) -> Self {
        Printer {
            project,
            totals: Totals::default(),
            addressee: None,
            outcomes: (show == Show::Exceptions).then(Summary::default),
            summary: None,
            scenario: None,
            held: None,
            has_written: false,
            failures: Vec::new(),
            source_lines: SourceLines::default(),
        }
    }

    fn is_text(&self) -> bool {
        self.project.settings.format == Format::Text
    }

    pub fn heading(
        &mut self,
        session: &mut Session,
        deployment: &Deployment,
        scenario: Option<&str>,
    ) {
        self.release(session);
        let summary = deployment.summary();
        if self.is_text() {
            if let Some(changed) = summary.as_ref().filter(|_| summary != self.summary) {
                let gap = if self.summary.is_some() { "\n" } else { "" };
                session.terminal.line(format_args!("{gap}{changed}"));
            }
            if let Some(name) = scenario {
                session.terminal.line(format_args!("\n# {}", printable(name)));
            }
        }
        (self.summary, self.scenario) = (summary, scenario.map(str::to_owned));
    }

    /// Tells what a scenario does between two packets.
    pub fn steps(&mut self, session: &mut Session, told: &[String]) {
        self.release(session);
        if self.is_text() {
            told.iter()
                .for_each(|step| session.terminal.line(format_args!("-- {}", printable(step))));
        }
    }

    /// Takes out the steps of the code that linking added.
    pub fn hide_generated(&mut self, session: &Session, journey: &mut Journey) {
        let (lines, sources) = (&mut self.source_lines, &session.cx.sources);
        journey.steps.retain(|step| match step.span {
            Some(span) if step.decision.is_none() => {
                !step.is_checkers && lines.is_users(sources, self.project, step.switch, span)
            }
            _ => true,
        });
    }

    /// Counts a journey and tells it.
    pub fn journey(&mut self, session: &mut Session, journey: Journey) {
        let Observation { reports, enforcement, .. } = &journey.observation;
        self.totals.sent += 1;
        self.totals.delivered += journey.observation.delivered.len() as u64;
        self.totals.reports += reports.len() as u64;
        self.totals.rejected +=
            reports.iter().filter(|(_, it)| enforcement.rejects(it)).count() as u64;
        let (topology, addressee) = (&self.project.topology, self.addressee);
        if self.outcomes.as_mut().is_some_and(|it| !it.add(topology, &journey, addressee)) {
            return;
        }
        match &mut self.held {
            Some((held, count)) if *held == journey => *count += 1,
            _ => {
                self.release(session);
                self.held = Some((journey, 1));
            }
        }
    }

    pub fn failure(&mut self, session: &mut Session, failure: &Diagnostic) {
        self.release(session);
        if self.is_text() {
            session.terminal.result(failure, &session.cx.sources);
        }
        self.failures.push(failure.render(&session.cx.sources, false));
    }

    pub fn finish(mut self, session: &mut Session) -> Verdict {
        self.release(session);
        let Totals { sent, delivered, rejected, reports } = self.totals;
        if self.is_text() {
            let gap = if self.has_written { "\n" } else { "" };
            session.terminal.write(gap);
            self.outcomes.iter().for_each(|it| it.write(&mut session.terminal));
            let (sent, reports) = (counted(sent, "packet"), counted(reports, "report"));
            session.terminal.line(format_args!(
                "{sent} sent: {delivered} delivered, {rejected} rejected, {reports}"
            ));
        } else {
            let opening = if self.has_written { "" } else { "{\"packets\": [" };
            let (totals, failures) = (json!(self.totals), json!(self.failures));
            let outcomes = self.outcomes.map(|it| format!(", \"outcomes\": {}", it.as_json()));
            let outcomes = outcomes.unwrap_or_default();
            session.terminal.line(format_args!(
                "{opening}\n], \"totals\": {totals}{outcomes}, \"failures\": {failures}}}"
            ));
        }
        if self.failures.is_empty() { Verdict::Passed } else { Verdict::Failed }
    }

    fn release(&mut self, session: &mut Session) {
        let Some((journey, count)) = self.held.take() else { return };
        if self.is_text() {
            self.write_text(session, &journey, count);
        } else {
            let separator = if self.has_written { "," } else { "{\"packets\": [" };
            let packet = self.as_json(session, &journey, count);
            session.terminal.write(format_args!("{separator}\n{packet}"));
        }
        self.has_written = true;
    }

    fn write_text(&mut self, session: &mut Session, journey: &Journey, count: u64) {
        let (topology, terminal) = (&self.project.topology, &mut session.terminal);
        let times = if count > 1 { format!(", {count} times") } else { String::new() };
        terminal.line(format_args!(
            "{} sends {}{times}",
            topology.hosts[journey.sender].name, journey.description
        ));
        for step in &journey.steps {
            let (switch, sources) = (&topology.switches[step.switch].name, &session.cx.sources);
            let source = step.span.map(|span| {
                let place = self.source_lines.place(sources, self.project, step.switch, span);
                format!("  [{place}: {}]", sources.line_text(span))
            });
            let entry = step.decision.as_ref().and_then(|it| Some(format!(" ({})", it.place()?)));
            terminal.line(printable(&format!(
                "    {switch}: {}{}{}",
                step.text,
                entry.unwrap_or_default(),
                source.unwrap_or_default()
            )));
        }
        for route in journey.routes.iter().take(MAX_SHOWN) {
            let (colour, verdict) = verdict(topology, route);
            terminal.line(format!(
                "  {}: {}",
                path(topology, journey, route),
                terminal.paint(colour, &verdict)
            ));
        }
        if let Some(hidden @ 1..) = journey.routes.len().checked_sub(MAX_SHOWN) {
            terminal.line(format_args!("  and {}", counted(hidden, "more copy")));
        }
        for (switch, report) in journey.observation.reports.iter().take(MAX_SHOWN) {
            for fired in &report.fired {
                let what = journey.observation.enforcement.headline(report, fired);
                let message = fired.message.as_ref().map(|message| format!(": {message}"));
                let mut lines = vec![format!(
                    "  {what} at {}{}",
                    topology.switches[*switch].name,
                    message.unwrap_or_default()
                )];
                lines.extend(
                    fired.place.as_ref().map(|place| format!("    {place}: {}", place.text)),
                );
                let values: Vec<_> =
                    fired.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                lines.extend((!values.is_empty()).then(|| format!("    {}", values.join(", "))));
                lines.iter().for_each(|line| terminal.line(printable(line)));
            }
        }
    }

    fn as_json(&mut self, session: &Session, journey: &Journey, count: u64) -> Value {
        let topology = &self.project.topology;
        let routes =
            journey.routes.iter().take(MAX_SHOWN).map(|route| route_json(topology, journey, route));
        let reports = (journey.observation.reports.iter()).map(|(switch, report)| NamedReport {
            switch: &topology.switches[*switch].name,
            report,
        });
        let steps = journey.steps.iter().map(|step| {
            let place = step.span.map(|span| self.source_lines.place(&session.cx.sources, self.project, step.switch, span));
            json!({"switch": topology.switches[step.switch].name, "place": place, "step": step.text, "entry": step.decision})
        });
        let steps: Vec<Value> = steps.collect();
        json!({
            "scenario": self.scenario,
            "from": topology.hosts[journey.sender].name,
            "packet": journey.description,
            "count": count,
            "routes": routes.collect::<Vec<_>>(),
            "reports": reports.collect::<Vec<_>>(),
            "trace": steps,
        })
    }
}

/// `h1 -> s1 -(3 B)-> s2 -> h2`, with the telemetry on each link that has any.
fn path(topology: &Topology, journey: &Journey, route: &Route) -> String {
    let legs = journey.legs_of(route);
    let mut text = topology.hosts[journey.sender].name.clone();
    for leg in legs.iter().take(MAX_SHOWN) {
        let size = if leg.telemetry_bytes > 0 {
            format!("-({} B)", leg.telemetry_bytes)
        } else {
            String::new()
        };
        text += &format!(" {size}-> {}", topology.name_of(leg.to));
    }
    if legs.len() > MAX_SHOWN {
        text += &format!(" and {}", counted(legs.len() - MAX_SHOWN, "more link"));
    }
    text
}

pub fn verdict(topology: &Topology, route: &Route) -> (AnsiColor, String) {
    match route.end {
        _ if route.is_rejected => (AnsiColor::Red, "rejected".to_owned()),
        End::Delivered { .. } => (AnsiColor::Green, "delivered".to_owned()),
        End::Left { switch, port } if topology.switches[switch].cpu_port == Some(port) => {
            (AnsiColor::Yellow, "sent to the CPU".to_owned())
        }
        End::Left { port, .. } => {
            (AnsiColor::Yellow, format!("sent to port {port}, which has no link"))
        }
        End::Dropped { reason, .. } => (AnsiColor::Yellow, reason.to_string()),
    }
}

fn route_json(topology: &Topology, journey: &Journey, route: &Route) -> Value {
    let end = |end: Endpoint| match end {
        Endpoint::Host(_) => topology.name_of(end).to_owned(),
        Endpoint::Switch(_, port) => format!("{}-p{port}", topology.name_of(end)),
    };
    let legs = journey.legs_of(route);
    let sender = Endpoint::Host(journey.sender);
    let path =
        [sender].into_iter().chain(legs.iter().map(|leg| leg.to)).map(|it| topology.name_of(it));
    let links = legs.iter().map(|leg| {
        json!({"from": end(leg.from), "to": end(leg.to), "frame_bytes": leg.frame_bytes, "telemetry_bytes": leg.telemetry_bytes})
    });
    let kind = match route.end {
        _ if route.is_rejected => "rejected",
        End::Delivered { .. } => "delivered",
        End::Left { .. } => "left",
        End::Dropped { .. } => "dropped",
    };
    json!({
        "path": path.collect::<Vec<_>>(),
        "links": links.collect::<Vec<_>>(),
        "verdict": kind,
        "detail": verdict(topology, route).1,
    })
}
