//! One finding, in words and as JSON.

use serde::Serialize;

use crate::driver::proof::{LinkName, link_names};
use crate::network::quantity::Quantity::{Rate as Rates, Time};
use crate::project::Project;
use crate::sla::answers::{Detail, Finding};
use crate::sla::model::FlowModel;
use crate::sla::paths::{Fate, Rate};
use crate::sla::performance::{Lane, Place};
use crate::sla::query::{Demand, percent};
use crate::sla::utilisation::Failure;
use crate::source::counted;

/// JSON has no infinity, so a number that is not finite is null.
#[derive(Serialize)]
pub struct FindingReport {
    pub flow: String,
    pub from: String,
    pub to: String,
    pub summary: String,
    pub value: f64,
    pub slack: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    pub path: Vec<String>,
    pub bottleneck: Option<String>,
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_packet: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_links: Vec<LinkName>,
    pub states: indexmap::IndexMap<String, String>,
    pub history: Vec<String>,
}

impl FindingReport {
    pub fn new(
        project: &Project,
        model: &FlowModel,
        demand: Demand,
        finding: &Finding,
    ) -> FindingReport {
        let (performance, topology) = (model.performance, model.performance.topology);
        let (path, value) = (&*finding.path, finding.value);
        let nodes = performance.places(&path.route).filter(|it| !matches!(it, Place::Lane(_)));
        let states = path.states.iter().map(|&(switch, state)| {
            let state = &performance.middleboxes[&switch].states[state].name;
            (topology.switches[switch].name.clone(), state.clone())
        });
        let (mut probability, mut failure) = (None, None);
        let class = |at: usize| &model.traffic.classes.0[at].name;
        let why = |rate: &Rate| match (Rates.show(rate.value), rate.limit) {
            (shown, Some(Some(limited))) => format!("limits {} to {shown}", class(limited)),
            (shown, Some(None)) => format!("limits traffic to {shown}"),
            (shown, None) => format!("has a bandwidth of {shown}"),
        };
        let lost = |summary: &str, cause: &str| (summary.to_owned(), cause.to_owned());
        let (summary, cause) = match (path.fate, finding.detail, demand) {
            (Fate::Dropped, ..) => lost("some packets are dropped", "drops them"),
            (Fate::Lost, ..) => lost("some packets are lost", "sends them into a failed link"),
            (Fate::Astray, ..) => lost("some packets leave elsewhere", "is where they end"),
            (Fate::Looping, ..) => lost("some packets loop", "is on the loop"),
            (_, Detail::Rate(rate), _) => (Rates.show(value), why(rate)),
            (
                _,
                Detail::Compared { higher: Some(rate), lower: rival },
                Demand::Compare { higher, lower },
            ) => {
                let [own, rival] = [value, rival].map(|it| Rates.show(it));
                (
                    format!("{own} for {}, and {rival} for {}", class(higher), class(lower)),
                    why(rate),
                )
            }
            (_, Detail::Delay { share, chance }, Demand::Latency { at_most, chance: allowed }) => {
                let chance = chance.unwrap_or_else(|| model.latency(path).above(at_most));
                let (most, bound) = (percent_within(allowed), Time.show(at_most));
                probability = Some(chance);
                (
                    format!(
                        "a {} chance of passing {bound}; {most} take up to {}",
                        percent(chance),
                        Time.show(value)
                    ),
                    format!("alone takes up to {}", Time.show(share)),
                )
            }
            (_, Detail::Delay { share, .. }, _) => {
                (format!("a mean of {}", Time.show(value)), format!("takes {}", Time.show(share)))
            }
            (_, Detail::Load { failure: failed, load, flows }, _) => {
                failure = failed.map(|failed| match failed {
                    Failure::Switch(switch) => topology.switches[switch].name.clone(),
                    Failure::Link(link) => {
                        Place::Lane(Lane(2 * link)).name(topology).replace(" -> ", " - ")
                    }
                });
                let when = match (&failure, path.failed.len()) {
                    (Some(failure), _) => format!("if {failure} fails"),
                    (None, 0) => "with no failure".to_owned(),
                    (None, down) => format!("with {} down", counted(down, "link")),
                };
                let cause = format!("carries {} from {}", Rates.show(load), counted(flows, "flow"));
                (format!("a utilisation of {} {when}", percent(value)), cause)
            }
            _ => (counted(value as u64, "hop"), String::new()),
        };
        FindingReport {
            flow: model.traffic.flows[finding.flow].name.clone(),
            from: topology.hosts[finding.pair.0].name.clone(),
            to: topology.hosts[finding.pair.1].name.clone(),
            summary,
            value,
            slack: finding.slack,
            probability,
            path: nodes.map(|it| it.name(topology)).collect(),
            bottleneck: finding.bottleneck.map(|it| it.name(topology)),
            cause: finding.bottleneck.map(|_| cause),
            failure,
            lost_packet: path.packet.as_deref().map(|it| project.describe(finding.pair.0, it)),
            failed_links: link_names(topology, &model.failures.ends(&path.failed)),
            states: states.collect(),
            history: model.history(&path.states).into_iter().flatten().map(str::to_owned).collect(),
        }
    }
}

/// The packets that are not among those of this chance.
fn percent_within(chance: f64) -> String {
    format!("{}%", crate::network::quantity::significant(100.0 * (1.0 - chance), 14))
}
