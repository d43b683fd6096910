//! Sending a packet in the simulator, and seeing which facts it meets.

use rustc_hash::FxHashMap;

use crate::cover::facts::{FactId, Facts};
use crate::driver::build::{Builder, Deployment};
use crate::driver::run::Stage;
use crate::network::topology::{Endpoint, Port, Topology};
use crate::report::Fired;
use crate::sim::{Event, EventKind, Network, Step};
use crate::source::{Context, Reported};

pub struct Probe<'a> {
    facts: &'a Facts,
    topology: &'a Topology,
    deployment: &'a Deployment,
    network: Network,
    entries: Handles,
}

/// By switch, table and handle.
type Handles = Vec<FxHashMap<String, FxHashMap<Option<u32>, FactId>>>;

fn handles(facts: &Facts, deployment: &Deployment) -> Handles {
    Vec::from_iter(deployment.setups.iter().enumerate().map(|(switch, setup)| match setup {
        Some(setup) => facts.handles(switch, &setup.commands, &setup.program.catalog),
        None => FxHashMap::default(),
    }))
}

#[derive(Default)]
pub struct Seen {
    pub path: Vec<String>,
    /// The ports by which it and its copies left switches.
    pub ports: Vec<(usize, Port)>,
    /// What became of each copy.
    pub fates: Vec<String>,
    pub facts: Vec<FactId>,
    pub fired: Vec<Fired>,
}

impl<'a> Probe<'a> {
    /// On a network that has just started.
    pub fn new<'p: 'a>(
        cx: &mut Context,
        builder: &mut Builder<'p>,
        deployment: &'a Deployment,
        facts: &'a Facts,
    ) -> Result<Probe<'a>, Reported> {
        let mut network = builder.simulate(cx, deployment)?;
        network.set_tracing(true);
        let (topology, entries) = (&builder.project.topology, handles(facts, deployment));
        Ok(Probe { facts, topology, deployment, network, entries })
    }

    /// Carries out a scenario's steps.
    pub fn enter(
        &mut self,
        cx: &mut Context,
        builder: &mut Builder,
        stage: &Stage,
    ) -> Result<(), Reported> {
        self.entries = handles(self.facts, &stage.deployment);
        stage.simulate(cx, builder, &mut self.network)
    }

    pub fn send(&mut self, from: Endpoint, frame: &[u8]) -> Seen {
        let (Probe { facts, topology, deployment, network, entries }, mut seen) =
            (self, Seen::default());
        let name = |switch: usize| &topology.switches[switch].name;
        seen.facts.extend(facts.at(from));
        network.inject(from, network.now(), frame);
        network.run(&mut |event: Event| match event.kind {
            EventKind::Arrived { switch, port, .. } => {
                seen.path.push(name(switch).clone());
                seen.facts.extend(facts.at(Endpoint::Switch(switch, port)));
            }
            EventKind::Transmitted { from: Endpoint::Switch(switch, port), frame, .. }
            | EventKind::Admitted { switch, port, frame, .. }
            | EventKind::Left { switch, port, frame } => {
                if let Some(report) = deployment.report_in(topology, switch, port, frame) {
                    return seen.fired.extend(report.fired);
                }
                seen.ports.push((switch, port));
                seen.facts.extend(facts.at(Endpoint::Switch(switch, port)));
                if matches!(event.kind, EventKind::Left { .. }) {
                    seen.fates.push(format!("leaves by {}-p{port}", name(switch)));
                }
            }
            EventKind::Delivered { host, .. } => {
                seen.facts.extend(facts.at(Endpoint::Host(host)));
                seen.fates.push(format!("delivered to {}", topology.hosts[host].name));
            }
            EventKind::Dropped { switch: Some(switch), reason } => {
                seen.fates.push(format!("{reason} at {}", name(switch)));
            }
            EventKind::Step { switch, step: Step::Table { name, entry, .. }, .. } => {
                seen.facts.extend(entries[switch].get(name).and_then(|it| it.get(&entry)));
            }
            _ => {}
        });
        seen
    }
}

impl Seen {
    /// `s1 s4 s2, delivered to h3`.
    pub fn story(&self) -> String {
        /// A loop or a flood is told for this many switches, and as many copies.
        const MOST: usize = 16;
        let brief = |all: &[String], between| {
            let more = (all.len() > MOST).then_some("...");
            Vec::from_iter(all.iter().take(MOST).map(String::as_str).chain(more)).join(between)
        };
        format!("{}, {}", brief(&self.path, " "), brief(&self.fates, ", "))
    }
}
