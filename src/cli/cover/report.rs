//! What `tpc cover` says.

use indexmap::IndexMap;
use serde::Serialize;

use super::Check;
use crate::cli::{counted, printable};
use crate::cover::facts::{Facts, Kind};
use crate::host::Terminal;
use crate::network::topology::Topology;
use crate::report;

/// The rest are only in JSON and on the page.
const MAX_SHOWN_ENTRIES: usize = 40;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub tally: Tally,
    /// How many facts each kind of check exercises.
    pub by: IndexMap<Check, usize>,
    pub nodes: Vec<Node>,
    /// Absent unless the scenarios count.
    pub unfired: Option<Vec<Statement>>,
    /// The scenario file that has the packets.
    pub packets: Option<String>,
}

#[derive(Serialize, Default, Clone, Copy)]
pub struct Tally {
    pub total: usize,
    pub hit: usize,
    missed: usize,
    /// Rounded down to a tenth.
    pub percent: f64,
}

#[derive(Serialize)]
pub struct Node {
    name: String,
    #[serde(flatten)]
    tally: Tally,
    containers: Vec<Container>,
}

#[derive(Serialize)]
struct Container {
    name: String,
    #[serde(flatten)]
    tally: Tally,
    facts: Vec<Fact>,
}

#[derive(Serialize)]
struct Fact {
    name: String,
    kind: &'static str,
    /// Empty if it is missed.
    by: Vec<Check>,
    /// For a missed entry.
    #[serde(flatten)]
    offer: Option<Offer>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Offer {
    Reachable(Packet),
    Unreachable,
    Unknown { reason: String },
}

#[derive(Serialize)]
pub struct Packet {
    pub from: String,
    /// The port that it is sent to, unless that is on the host's first link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    pub packet: String,
    pub frame: String,
    pub path: String,
}

#[derive(Serialize)]
pub struct Statement {
    pub property: String,
    pub file: String,
    pub line: usize,
    pub text: String,
    #[serde(skip)]
    pub kind: report::Kind,
    #[serde(skip)]
    pub message: Option<String>,
}

impl Tally {
    fn of<'f>(facts: impl IntoIterator<Item = &'f Fact>) -> Tally {
        let (total, hit) = facts
            .into_iter()
            .fold((0, 0), |(total, hit), it| (total + 1, hit + usize::from(!it.by.is_empty())));
        let tenths = (1000 * hit).checked_div(total).unwrap_or(1000);
        Tally { total, hit, missed: total - hit, percent: tenths as f64 / 10.0 }
    }
}

impl Report {
    /// `findings` has what exercises each fact, and what is offered for it.
    pub fn new(
        (facts, topology): (&Facts, &Topology),
        checks: &[Check],
        findings: impl Iterator<Item = (Vec<Check>, Option<Offer>)>,
    ) -> Report {
        let mut tree: IndexMap<&str, IndexMap<(Kind, &str), Vec<Fact>>> =
            topology.switches.iter().map(|it| (&it.name[..], IndexMap::new())).collect();
        for (fact, (by, offer)) in facts.all.iter().zip(findings) {
            let container = tree.entry(&fact.node).or_default().entry((fact.kind, &fact.container));
            container.or_default().push(Fact {
                name: fact.label.clone(),
                kind: fact.kind.name(),
                by,
                offer,
            });
        }
        let nodes = tree.into_iter().filter(|it| !it.1.is_empty()).map(|(name, mut containers)| {
            containers.sort_by(|a, _, b, _| a.0.cmp(&b.0));
            let tally = Tally::of(containers.values().flatten());
            let containers = containers.into_iter().map(|((_, name), facts)| Container {
                name: name.to_owned(),
                tally: Tally::of(&facts),
                facts,
            });
            Node { name: name.to_owned(), tally, containers: containers.collect() }
        });
        let nodes: Vec<Node> = nodes.collect();
        let all = || nodes.iter().flat_map(|it| &it.containers).flat_map(|it| &it.facts);
        let by =
            checks.iter().map(|check| (*check, all().filter(|it| it.by.contains(check)).count()));
        Report { tally: Tally::of(all()), by: by.collect(), nodes, unfired: None, packets: None }
    }

    pub fn show(&self, terminal: &mut Terminal) {
        self.show_tree(terminal);
        self.show_entries(terminal);
        if let Some(unfired) = self.unfired.as_ref().filter(|it| !it.is_empty()) {
            terminal.line("\nStatements that no scenario fires:");
            for Statement { file, line, text, .. } in unfired {
                terminal.line(printable(&format!("  {file}:{line}: {text}")));
            }
        }
        let by = self.by.iter().map(|(check, count)| format!("{count} by {}", check.name()));
        let Tally { total, hit, percent, .. } = self.tally;
        let (total, by) = (counted(total, "fact"), Vec::from_iter(by).join(", "));
        terminal.line(format!("\nExercised {hit} of {total}, {percent:.1}%: {by}."));
    }

    fn show_tree(&self, terminal: &mut Terminal) {
        let mut rows = Vec::new();
        for node in &self.nodes {
            rows.push((node.name.clone(), node.tally));
            rows.extend(
                node.containers.iter().map(|it| (format!("  {}", printable(&it.name)), it.tally)),
            );
        }
        rows.push(("all".to_owned(), self.tally));
        let width = rows.iter().map(|it| it.0.chars().count()).max().unwrap_or(0).min(60);
        terminal.line(format!("{:width$}   total     hit  missed  coverage", ""));
        for (name, Tally { total, hit, missed, percent }) in rows {
            terminal.line(format!("{name:width$} {total:7} {hit:7} {missed:7} {percent:8.1}%"));
        }
    }

    fn show_entries(&self, terminal: &mut Terminal) {
        let missed = self.nodes.iter().flat_map(|node| {
            let facts = node.containers.iter().flat_map(|it| &it.facts);
            facts.filter_map(|fact| Some((&node.name, &fact.name, fact.offer.as_ref()?)))
        });
        for (at, (node, entry, offer)) in missed.clone().take(MAX_SHOWN_ENTRIES).enumerate() {
            if at == 0 {
                terminal.line("\nMissed entries:");
            }
            terminal.line(printable(&format!("  {node}: {entry}")));
            terminal.line(printable(&match offer {
                Offer::Reachable(Packet { from, packet, path, .. }) => {
                    format!("    {from} sends {packet}: {path}")
                }
                Offer::Unreachable => "    no packet from a host meets it".to_owned(),
                Offer::Unknown { reason } => format!("    no packet is known: {reason}"),
            }));
        }
        if let more @ 1.. = missed.count().saturating_sub(MAX_SHOWN_ENTRIES) {
            terminal.line(format!("  and {more} more, which `--format json` and `--html` show"));
        }
        self.packets.iter().for_each(|file| {
            terminal.line(printable(&format!("Scenarios that send these packets are in {file}.")))
        });
    }
}
