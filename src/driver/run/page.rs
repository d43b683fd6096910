//! Watching a run's packets, to draw them as a page.

use std::collections::HashMap;

use super::entries::EntryIndex;
use super::follower::Follower;
use super::lookups::Lookups;
use super::observe::{Emission, Packet};
use super::stages::stages;
use crate::driver::build::{BuildOptions, Builder, Deployment};
use crate::driver::plan;
use crate::network::topology::Endpoint;
use crate::page::{self, Hosts, Page, Run};
use crate::place::{Mode, Placement};
use crate::project::Project;
use crate::scenario::Scenario;
use crate::sim::Event;
use crate::source::{Context, Diagnostic};

/// How much of the start of a run is sent again in the other placement.
const MAX_REPLAYED_PACKETS: usize = 20_000;
const MAX_REPLAYED_BYTES: usize = 32 << 20;

/// A page in the making.
pub struct PageRecorder<'a> {
    project: &'a Project,
    hosts: Hosts<'a>,
    /// Whether the user has asked for the run to end.
    is_stopped: fn() -> bool,
    page: Page,
    peers: HashMap<Endpoint, Endpoint>,
    current: Option<Current>,
}

/// The run that is under way.
struct Current {
    scenario: Option<Scenario>,
    follower: Follower,
    sent: u64,
    /// The first packets, each with its time unless it waited for the one before it to leave.
    kept: Vec<(usize, Vec<u8>, Option<u64>)>,
    bytes_sent: usize,
}

impl<'a> PageRecorder<'a> {
    pub fn new(
        cx: &Context,
        project: &'a Project,
        command: &'static str,
        is_stopped: fn() -> bool,
    ) -> Self {
        let page = Page::new(command, &project.topology, &project.monitors, &cx.sources);
        // In reverse, so that a host with several links keeps its first.
        let ends = project.topology.links.iter().rev().map(|link| link.ends);
        let peers = ends.flat_map(|[near, far]| [(near, far), (far, near)]).collect();
        PageRecorder {
            project,
            hosts: Hosts::new(&project.topology, project.first_programs()),
            is_stopped,
            page,
            peers,
            current: None,
        }
    }

    /// Begins the packets of a fresh network. The page shows entries only if that network traces.
    pub fn start(
        &mut self,
        cx: &mut Context,
        deployment: &Deployment,
        scenario: Option<&Scenario>,
    ) {
        self.replay(cx);
        let name = scenario.map(|scenario| scenario.name.as_str());
        self.page.runs.push(Run::new(name, deployment.manifest.clone()));
        let lookups = Lookups::new(EntryIndex::new(&cx.sources, self.project, deployment));
        self.current = Some(Current {
            scenario: scenario.cloned(),
            follower: Follower::new(deployment.clone(), Some(lookups)),
            sent: 0,
            kept: Vec::new(),
            bytes_sent: 0,
        });
    }

    /// Goes on with the network that a scenario's steps have left.
    pub fn change(&mut self, cx: &Context, deployment: &Deployment) {
        let Some(current) = &mut self.current else { return };
        let lookups = Lookups::new(EntryIndex::new(&cx.sources, self.project, deployment));
        current.follower = Follower::new(deployment.clone(), Some(lookups));
    }

    /// Announces each packet that is injected. One with no time runs alone.
    pub fn send(&mut self, (host, frame): Packet, time_ns: Option<u64>) {
        let Some(current) = &mut self.current else { return };
        current.follower.begin(current.sent, self.hosts.sends(host, frame));
        current.sent += 1;
        current.bytes_sent = current.bytes_sent.saturating_add(frame.len());
        if current.kept.len() < MAX_REPLAYED_PACKETS && current.bytes_sent <= MAX_REPLAYED_BYTES {
            current.kept.push((host, frame.to_vec(), time_ns));
        }
    }

    pub fn record(&mut self, event: Event) {
        let topology = &self.project.topology;
        if let Some(trail) =
            self.current.as_mut().and_then(|it| it.follower.record(topology, event))
        {
            self.page.add(topology, event.packet, trail);
        }
    }

    /// Adds a packet of which only what left the switches is known.
    pub fn emitted(&mut self, (host, frame): Packet, emissions: &[Emission]) {
        self.send((host, frame), None);
        let Some(Current { follower, sent, .. }) = &mut self.current else { return };
        let (topology, number) = (&self.project.topology, *sent - 1);
        let sender = Endpoint::Host(host);
        let trail =
            follower.piece_together(topology, &self.peers, number, sender, frame, emissions);
        if let Some(trail) = trail {
            self.page.add(topology, number, trail);
        }
    }

    /// Marks the packet that finished last as the one that the next failure is about.
    pub fn suspect(&mut self) {
        self.page.runs.last_mut().into_iter().for_each(Run::suspect);
    }

    /// Shows an unmet expectation under the suspect, or else under the packet that finished last.
    pub fn fail(&mut self, cx: &Context, failure: &Diagnostic) {
        self.page.fail(&self.project.topology, failure.render(&cx.sources, false));
    }

    pub fn finish(mut self, cx: &mut Context) -> serde_json::Result<String> {
        self.replay(cx);
        // INT has one placement, and other costs.
        if self.project.settings.int.is_none() && !self.project.monitors.is_empty() {
            self.page.comparison = cx.quietly(|cx| plan::compare(cx, self.project));
        }
        self.page.warnings = page::warnings(cx);
        self.page.render()
    }

    /// Ends the current run by sending its packets through each placement that it did not use.
    fn replay(&mut self, cx: &mut Context) {
        let Some(current) = self.current.take() else { return };
        self.page.runs.last_mut().into_iter().for_each(Run::end);
        let manifest = current.follower.deployment.manifest.as_ref();
        let Some(manifest) = manifest.filter(|it| it.int.is_none()) else { return };
        let (topology, scenario) = (&self.project.topology, current.scenario.as_ref());
        for (placement, mode) in [(Placement::Hop, Mode::Hop), (Placement::Edge, Mode::Edge)] {
            let Some(run) = self.page.runs.last_mut().filter(|run| run.has_packets()) else {
                return;
            };
            if manifest.properties.values().all(|it| it.mode == placement) || (self.is_stopped)() {
                continue;
            }
            let built = cx.quietly(|cx| {
                let mut builder = Builder::new(self.project);
                let variation =
                    BuildOptions { scenario, mode: Some(mode), ..BuildOptions::default() };
                let mut deployment = builder.link(cx, variation)?;
                if let Some(scenario) = scenario {
                    deployment = deployment.planted(cx, scenario)?;
                }
                let stages = scenario.map(|it| stages(cx, &mut builder, it, &deployment));
                let stages = stages.transpose()?.unwrap_or_default();
                Ok((builder.simulate(cx, &deployment)?, deployment, stages, builder))
            });
            run.begin_replay(placement, built.as_ref().and_then(|it| it.1.manifest.clone()));
            let Some((mut network, deployment, stages, mut builder)) = built else { continue };
            let mut follower = Follower::new(deployment, None);
            let mut take = |follower: &mut Follower, event: Event| {
                if let Some(trail) = follower.record(topology, event) {
                    self.page.add_replayed(topology, event.packet, &trail);
                }
            };
            for (sent, (host, frame, time)) in current.kept.iter().enumerate() {
                if let Some(stage) = stages.iter().find(|it| it.sent == sent)
                    && cx.quietly(|cx| stage.simulate(cx, &mut builder, &mut network)).is_none()
                {
                    break;
                }
                let packet =
                    network.inject(Endpoint::Host(*host), time.unwrap_or(network.now()), frame);
                follower.begin(packet, self.hosts.sends(*host, frame));
                match time {
                    Some(time) => network.run_until(*time, &mut |event| take(&mut follower, event)),
                    None => network.run(&mut |event| take(&mut follower, event)),
                };
            }
            network.run(&mut |event| take(&mut follower, event));
        }
    }
}
