//! What is proved of a network.

use indexmap::IndexMap;
use serde::Serialize;

use super::advice::Unfinished;
use super::invariants::InvariantResult;
use super::linked::LinkedReport;
use super::witness::Case;
use crate::driver::explain::Account;
use crate::driver::proof::{Answer, LinkName, Sent, link_names};
use crate::project::Project;
use crate::report::Value;
use crate::source::Context;
use crate::verify::property::Cause;

#[derive(Serialize)]
pub struct Report {
    pub invariants: Vec<InvariantResult>,
    pub properties: Vec<Claim>,
    pub loops: Claim,
    /// Of the generated code, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked: Option<LinkedReport>,
    /// Absent where not every packet was followed.
    pub longest_path: Option<Longest>,
    pub max_hops: u32,
    pub assumptions: Vec<String>,
    pub idle: bool,
    /// How many fabric links may be down at once.
    pub failures: usize,
    /// Present if time or room ran out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

#[derive(Serialize)]
pub struct Longest {
    pub switches: usize,
    pub path: Vec<String>,
}

#[derive(Serialize)]
pub struct Claim {
    pub name: String,
    pub answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub violations: Vec<Counterexample>,
    /// Packets that would violate it, given state that a fresh network does not have.
    pub suspects: Vec<Counterexample>,
}

#[derive(Serialize, Default)]
pub struct Counterexample {
    #[serde(flatten)]
    pub statement: Option<Statement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_links: Vec<LinkName>,
    /// The packets that cross a fresh network first, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<EarlierPacket>,
    pub from: String,
    pub packet: String,
    pub frame: String,
    pub path: Vec<String>,
    /// The switch that reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The values that the statement lists.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub values: IndexMap<String, Value>,
    /// Absent where the simulator does not bear the packet out.
    #[serde(flatten)]
    pub account: Option<Account>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pcap: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
}

#[derive(Serialize)]
pub struct EarlierPacket {
    pub from: String,
    pub packet: String,
    pub frame: String,
}

#[derive(Serialize)]
pub struct Statement {
    pub file: String,
    pub line: usize,
    pub message: String,
}

impl Report {
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.properties
            .iter()
            .chain([&self.loops])
            .chain(self.linked.iter().flat_map(|it| &it.claims))
    }

    pub fn holds(&self) -> bool {
        let invariants = self.invariants.iter().map(|it| it.answer);
        self.claims().map(|it| it.answer).chain(invariants).all(|it| it == Answer::Holds)
    }
}

impl Longest {
    pub fn new(project: &Project, switches: usize, route: &[usize]) -> Longest {
        let path = route.iter().map(|&at| project.topology.switches[at].name.clone()).collect();
        Longest { switches, path }
    }
}

impl Claim {
    pub fn new(name: &str) -> Claim {
        let (name, answer) = (name.to_owned(), Answer::Holds);
        Claim { name, answer, reason: None, violations: Vec::new(), suspects: Vec::new() }
    }

    pub fn mark_unknown(&mut self, reason: String) {
        (self.answer, self.reason) = (self.answer.max(Answer::Unknown), Some(reason));
    }
}

impl Counterexample {
    pub fn new(
        cx: &Context,
        project: &Project,
        property: Option<(usize, Cause)>,
        case: &Case,
        route: &[usize],
    ) -> Counterexample {
        let statement = property.map(|(at, cause)| {
            let monitor = &project.monitors[at];
            let (span, message) = match cause {
                Cause::Alert(id) | Cause::Loss(id) => {
                    let alert = &monitor.alerts[id.0];
                    (alert.span, alert.message.as_deref().unwrap_or(cx.sources.snippet(alert.span)))
                }
                Cause::Overflow(Some(span)) => (span, "a list overflows"),
                Cause::Overflow(None) => (monitor.span, "a loop outruns `max_hops`"),
                Cause::LongPath(span) => {
                    (span.unwrap_or(monitor.span), "a path is longer than `max_hops`")
                }
                Cause::Unjudged(_) => (monitor.span, "a packet is not judged"),
            };
            let file = cx.sources.name(span.file).to_owned();
            Statement { file, line: cx.sources.line(span), message: message.to_owned() }
        });
        let shown = |sent: &Sent| EarlierPacket {
            from: sent.sender(&project.topology),
            packet: sent.describe(project),
            frame: hex::encode(&sent.frame),
        };
        let EarlierPacket { from, packet, frame } = shown(&case.last);
        Counterexample {
            statement,
            failed_links: link_names(&project.topology, &case.down),
            earlier: case.earlier.iter().map(shown).collect(),
            from,
            packet,
            frame,
            path: route.iter().map(|&at| project.topology.switches[at].name.clone()).collect(),
            ..Counterexample::default()
        }
    }
}
