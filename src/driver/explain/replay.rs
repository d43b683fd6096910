//! Running one packet in the simulator, and keeping each copy's way through the switches.

use rustc_hash::FxHashMap;

use crate::driver::build::{Builder, Deployment};
use crate::driver::run::journey::report_of;
use crate::driver::run::{Decision, EntryIndex};
use crate::network::topology::{Endpoint, Port, Topology};
use crate::project::Project;
use crate::report::Report;
use crate::sim::{CopyId, DropReason, Event, EventKind, Network};
use crate::source::{Context, Reported};

/// A flood in a loop is kept for this many visits.
const MAX_VISITS: usize = 1 << 16;

/// One copy at one switch.
#[derive(Clone)]
pub struct Visit {
    previous: Option<usize>,
    /// How many switches came before.
    pub depth: usize,
    pub switch: usize,
    pub ingress_port: Port,
    pub egress_port: Option<Port>,
    pub decisions: Vec<Decision>,
}

/// Visits go by their positions.
#[derive(Default)]
pub struct Run {
    pub visits: Vec<Visit>,
    /// Each report, after the visit that made it.
    pub reports: Vec<(usize, Report)>,
    /// Each host that got a copy, after the last visit.
    pub deliveries: Vec<(usize, usize)>,
    /// The first visit by a link that its copy had crossed before.
    pub looped: Option<usize>,
    /// The first visit that ends in a failed link.
    pub lost: Option<usize>,
    latest: FxHashMap<CopyId, usize>,
}

impl Run {
    /// The visits that lead to `last`, and then that one.
    pub fn route(&self, last: usize) -> Vec<&Visit> {
        let positions = std::iter::successors(Some(last), |&at| self.visits[at].previous);
        let mut route = Vec::from_iter(positions.map(|at| &self.visits[at]));
        route.reverse();
        route
    }

    fn add(&mut self, copy: CopyId, visit: Visit) {
        if self.visits.len() < MAX_VISITS {
            self.latest.insert(copy, self.visits.len());
            self.visits.push(visit);
        } else {
            self.latest.remove(&copy);
        }
    }

    fn record(&mut self, event: Event, report: Option<Report>, index: &EntryIndex) {
        let latest = self.latest.get(&event.copy).copied();
        match (event.kind, latest, report) {
            (_, Some(at), Some(report)) => {
                self.latest.remove(&event.copy);
                self.reports.push((at, report));
            }
            // A report that is on its way to a collector is not followed.
            (EventKind::Arrived { switch, port, .. }, previous, _)
                if previous.is_some() || self.visits.is_empty() =>
            {
                let before = previous.map(|at| self.route(at)).unwrap_or_default();
                let is_again =
                    before.iter().any(|it| (it.switch, it.ingress_port) == (switch, port));
                let (depth, ingress_port, decisions) = (before.len(), port, Vec::new());
                let visit =
                    Visit { previous, depth, switch, ingress_port, egress_port: None, decisions };
                self.add(event.copy, visit);
                self.looped = self.looped.or(previous.filter(|_| is_again));
            }
            (EventKind::Copied { parent, .. }, ..) => {
                if let Some(&at) = self.latest.get(&parent) {
                    self.add(event.copy, self.visits[at].clone());
                }
            }
            (EventKind::Step { switch, step, .. }, Some(at), _) => {
                self.visits[at].decisions.extend(index.describe(switch, step));
            }
            (
                EventKind::Transmitted { from: Endpoint::Switch(_, port), .. }
                | EventKind::Offered { port, .. }
                | EventKind::Left { port, .. },
                Some(at),
                _,
            ) => self.visits[at].egress_port = Some(port),
            (EventKind::Dropped { reason: DropReason::LinkDown(port), .. }, Some(at), _) => {
                (self.visits[at].egress_port, self.lost) = (port, self.lost.or(Some(at)));
            }
            (EventKind::Delivered { host, .. }, Some(at), _) => self.deliveries.push((at, host)),
            _ => {}
        }
    }
}

/// Runs packets through one deployment, each on switches that have just been loaded.
pub struct Replayer<'a> {
    builder: Builder<'a>,
    pub(super) deployment: Deployment,
    pub(super) index: EntryIndex,
    /// Packets that cross each network before any other.
    pub earlier: Vec<(Endpoint, Vec<u8>)>,
}

impl<'a> Replayer<'a> {
    pub fn new(cx: &Context, builder: Builder<'a>, deployment: Deployment) -> Self {
        let index = EntryIndex::new(&cx.sources, builder.project, &deployment);
        Replayer { builder, deployment, index, earlier: Vec::new() }
    }

    pub(super) fn project(&self) -> &'a Project {
        self.builder.project
    }

    pub(super) fn topology(&self) -> &'a Topology {
        &self.builder.project.topology
    }

    pub(super) fn network(&mut self, cx: &mut Context) -> Result<Network, Reported> {
        let mut network = self.builder.simulate(cx, &self.deployment)?;
        for (from, frame) in &self.earlier {
            self.run_on(&mut network, *from, frame);
        }
        Ok(network)
    }

    /// With the decisions of each visit.
    pub fn trace(
        &mut self,
        cx: &mut Context,
        from: Endpoint,
        frame: &[u8],
    ) -> Result<Run, Reported> {
        let mut network = self.network(cx)?;
        network.set_tracing(true);
        Ok(self.run_on(&mut network, from, frame))
    }

    pub(super) fn run_on(&self, network: &mut Network, from: Endpoint, frame: &[u8]) -> Run {
        let mut run = Run::default();
        network.inject(from, network.now(), frame);
        network.run(&mut |event| {
            let report = report_of(&event, self.topology(), &self.deployment);
            run.record(event, report.map(|it| it.1), &self.index);
        });
        run
    }
}
