//! Running packets one at a time, and seeing what leaves the switches.

use std::collections::HashMap;

use super::stages::Stage;
use crate::driver::build::{Builder, Deployment};
use crate::network::topology::{Endpoint, Port, Topology};
use crate::scenario::Observation;
use crate::sim::{Event, EventKind, Network, Step};
use crate::source::{Context, Diagnostic, Reported};

/// A frame, and the host that sends it.
pub type Packet<'a> = (usize, &'a [u8]);

/// A frame that left a switch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Emission {
    pub switch: usize,
    pub port: Port,
    pub frame: Vec<u8>,
}

/// Runs one packet to its end, and returns what left the switches. A host's checker counts as part
/// of its leaf.
pub fn simulate_packet(cx: &mut Context, network: &mut Network, packet: Packet) -> Vec<Emission> {
    watch_packet(cx, network, packet, |_| {})
}

/// The same, with every event told to `watcher`.
pub fn watch_packet(
    cx: &mut Context,
    network: &mut Network,
    packet: Packet,
    watcher: impl FnMut(Event),
) -> Vec<Emission> {
    watch_from(cx, network, Endpoint::Host(packet.0), packet.1, watcher)
}

/// The same, for a frame that a host sends or that comes to a switch's port.
pub fn watch_from(
    cx: &mut Context,
    network: &mut Network,
    from: Endpoint,
    frame: &[u8],
    mut watcher: impl FnMut(Event),
) -> Vec<Emission> {
    let mut emissions = Vec::new();
    network.inject(from, network.now(), frame);
    network.run(&mut |event: Event| {
        watcher(event);
        match event.kind {
            EventKind::Transmitted { from: Endpoint::Switch(switch, port), frame, .. }
            | EventKind::Admitted { switch, port, frame, .. }
            | EventKind::Left { switch, port, frame } => {
                emissions.push(Emission { switch, port, frame: frame.to_vec() });
            }
            _ => warn_of_fault(cx, &event),
        }
    });
    emissions
}

/// Tells of a drop that the program did not ask for, and of what would stop a real switch.
pub fn warn_of_fault(cx: &mut Context, event: &Event) {
    let (title, span) = match event.kind {
        EventKind::Dropped { reason, .. } if reason.is_fault() => {
            (format!("a packet was lost: {reason}"), reason.span())
        }
        EventKind::Step { step: step @ Step::IndexOutOfRange, span, .. } => {
            (step.to_string(), Some(span))
        }
        _ => return,
    };
    cx.warn(
        span.into_iter().fold(Diagnostic::warning(title), |warning, span| warning.at(span, "")),
    );
}

pub fn run_on_simulator(
    cx: &mut Context,
    builder: &mut Builder,
    deployment: &Deployment,
    packets: &[Packet],
) -> Result<Vec<Vec<Emission>>, Reported> {
    run_in_stages(cx, builder, deployment, packets, &[])
}

/// The same, with steps between the packets.
pub fn run_in_stages(
    cx: &mut Context,
    builder: &mut Builder,
    deployment: &Deployment,
    packets: &[Packet],
    stages: &[Stage],
) -> Result<Vec<Vec<Emission>>, Reported> {
    let (mut network, mut stages) = (builder.simulate(cx, deployment)?, stages.iter().peekable());
    let mut emissions = Vec::new();
    for (sent, &packet) in packets.iter().enumerate() {
        if let Some(stage) = stages.next_if(|it| it.sent == sent) {
            stage.simulate(cx, builder, &mut network)?;
        }
        emissions.push(simulate_packet(cx, &mut network, packet));
    }
    Ok(emissions)
}

/// Works out what became of a packet from what left the switches.
pub struct Observer<'a> {
    topology: &'a Topology,
    deployment: &'a Deployment,
    peers: HashMap<Endpoint, Endpoint>,
}

impl<'a> Observer<'a> {
    pub fn new(topology: &'a Topology, deployment: &'a Deployment) -> Self {
        // In reverse, so that a host with several links keeps its first.
        let ends = topology.links.iter().rev().map(|link| link.ends);
        let peers = ends.flat_map(|[near, far]| [(near, far), (far, near)]).collect();
        Observer { topology, deployment, peers }
    }

    pub fn observe(&self, sender: usize, emissions: &[Emission]) -> Observation {
        let mut observation =
            Observation { enforcement: self.deployment.enforcement(), ..Observation::default() };
        self.cross(Endpoint::Host(sender), &mut observation);
        for &Emission { switch, port, ref frame } in emissions {
            match self.deployment.report_in(self.topology, switch, port, frame) {
                Some(report) => observation.reports.push((switch, report)),
                None => self.cross(Endpoint::Switch(switch, port), &mut observation),
            }
        }
        observation
    }

    pub fn peer(&self, end: Endpoint) -> Option<Endpoint> {
        self.peers.get(&end).copied()
    }

    fn cross(&self, from: Endpoint, observation: &mut Observation) {
        let is_up = |to: &&Endpoint| {
            !self.deployment.down.iter().any(|ends| ends.contains(&from) && ends.contains(to))
        };
        match self.peers.get(&from).filter(is_up) {
            Some(&Endpoint::Host(host)) => observation.delivered.push(host),
            Some(&Endpoint::Switch(switch, _)) => observation.path.push(switch),
            None => {}
        }
    }
}
