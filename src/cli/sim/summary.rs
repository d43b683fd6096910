//! Counting packets by what became of them, so that a large run tells only of the exceptions.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::printer::verdict;
use crate::driver::run::journey::{End, Journey};
use crate::host::Terminal;
use crate::network::topology::Topology;
use crate::project::{Format, Project};
use crate::source::{counted, printable};

/// Up to about a thousand pairs are told in full.
const MAX_HOSTS_IN_FULL: usize = 32;
/// How many packets of each exceptional outcome are told.
const MAX_EXAMPLES: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Show {
    /// Every packet
    All,
    /// A count of each outcome, and the first packets of each but plain delivery
    Exceptions,
}

impl Show {
    /// A program that reads JSON is given everything unless it asks for less.
    pub fn for_all_pairs(project: &Project) -> Show {
        let is_large = project.topology.hosts.len() > MAX_HOSTS_IN_FULL;
        let is_text = project.settings.format == Format::Text;
        if is_large && is_text { Show::Exceptions } else { Show::All }
    }
}

#[derive(Default)]
pub struct Summary {
    /// The packets that were delivered once and with no report, by the switches that they crossed.
    delivered: BTreeMap<usize, u64>,
    exceptions: IndexMap<String, u64>,
}

impl Summary {
    /// Counts a packet, and says whether it is to be told.
    pub fn add(
        &mut self,
        topology: &Topology,
        journey: &Journey,
        addressee: Option<usize>,
    ) -> bool {
        let is_astray = |end| match end {
            End::Delivered { host } => addressee.is_some_and(|it| it != host),
            End::Left { .. } | End::Dropped { .. } => false,
        };
        let observation = &journey.observation;
        if let ([route], []) = (&journey.routes[..], &observation.reports[..])
            && matches!(route.end, End::Delivered { .. })
            && !is_astray(route.end)
        {
            let switches = journey.legs_of(route).len().saturating_sub(1);
            *self.delivered.entry(switches).or_default() += 1;
            return false;
        }
        let ends = journey.routes.iter().map(|route| match is_astray(route.end) {
            true => "delivered to another host".to_owned(),
            false => verdict(topology, route).1,
        });
        let reports = observation.reports.iter().flat_map(|(_, report)| {
            report.fired.iter().map(|fired| observation.enforcement.headline(report, fired))
        });
        let copied = (journey.routes.len() > 1).then(|| "copied".to_owned());
        let parts = copied.into_iter().chain(BTreeSet::from_iter(ends));
        let outcome = Vec::from_iter(parts.chain(BTreeSet::from_iter(reports))).join("; ");
        let count = self.exceptions.entry(outcome).or_default();
        *count += 1;
        *count <= MAX_EXAMPLES
    }

    fn rows(&self) -> impl Iterator<Item = (String, u64)> {
        let delivered = self.delivered.iter().map(|(&switches, &count)| {
            (format!("delivered through {}", counted(switches, "switch")), count)
        });
        delivered.chain(self.exceptions.clone())
    }

    pub fn write(&self, terminal: &mut Terminal) {
        let width = self.rows().map(|(_, count)| count.to_string().len()).max().unwrap_or(0);
        for (outcome, count) in self.rows() {
            terminal.line(format_args!("{count:width$} {}", printable(&outcome)));
        }
        if self.exceptions.values().any(|&count| count > MAX_EXAMPLES) {
            terminal.line(format_args!(
                "The first {MAX_EXAMPLES} of each exception are shown; `--show all` prints every packet."
            ));
        }
    }

    pub fn as_json(&self) -> Value {
        self.rows().map(|(outcome, count)| json!({"outcome": outcome, "count": count})).collect()
    }
}
