//! Running a witness in the simulator.

use std::collections::HashSet;

use crate::driver::build::{Builder, Deployment};
use crate::driver::run::{Emission, Observer, watch_from};
use crate::network::topology::{Endpoint, Port, Topology};
use crate::project::Project;
use crate::scenario::{Observation, end_name};
use crate::source::{Context, Reported};
use crate::verify::walk::{Sender, Source};

/// A frame, and who sends it.
#[derive(Clone)]
pub struct Sent {
    /// [`Source::CPU`] for the controller.
    pub host: usize,
    /// Unless it is the host's first.
    pub link: Option<Source>,
    pub frame: Vec<u8>,
}

/// A failed link, by its ends, as in `["s1-p3", "s4-p1"]`.
pub type LinkName = [String; 2];

pub struct Replay {
    pub seen: Observation,
    /// Each host that received a copy, with its bytes.
    pub deliveries: Vec<(usize, Vec<u8>)>,
    /// Each switch that sent a copy by a port with no link, with the port and the bytes.
    pub exits: Vec<(usize, Port, Vec<u8>)>,
    /// Whether some link was crossed twice in one direction.
    pub loops: bool,
}

impl Sent {
    pub fn new(sender: &Sender, choice: usize, frame: Vec<u8>) -> Sent {
        let (host, link) = sender.at(choice);
        Sent { host, link, frame }
    }

    /// Where the simulator is to put it.
    pub fn entrance(&self) -> Endpoint {
        self.link.map_or(Endpoint::Host(self.host), |it| Endpoint::Switch(it.switch, it.port))
    }

    /// `h1`, or `the CPU of s1`.
    pub fn sender(&self, topology: &Topology) -> String {
        match self.link.filter(|it| it.is_cpu()) {
            Some(cpu) => format!("the CPU of {}", topology.switches[cpu.switch].name),
            None => topology.hosts[self.host].name.clone(),
        }
    }

    pub fn describe(&self, project: &Project) -> String {
        match self.link.filter(|it| it.is_cpu()) {
            Some(cpu) => crate::packet::describe(&self.frame, project.program_on(cpu.switch)),
            None => project.describe(self.host, &self.frame),
        }
    }
}

pub fn link_names(topology: &Topology, links: &[[Endpoint; 2]]) -> Vec<LinkName> {
    links.iter().map(|ends| ends.map(|end| end_name(end, topology))).collect()
}

/// `s1-p3 to s4-p1, s2-p3 to s4-p2`.
pub fn link_list(links: &[LinkName]) -> String {
    Vec::from_iter(links.iter().map(|ends| ends.join(" to "))).join(", ")
}

impl Replay {
    /// Of the last packet, once the `earlier` ones have crossed a fresh network.
    pub fn run(
        cx: &mut Context,
        builder: &mut Builder,
        deployment: &Deployment,
        earlier: &[Sent],
        last: &Sent,
    ) -> Result<Replay, Reported> {
        let (mut network, topology) =
            (builder.simulate(cx, deployment)?, &builder.project.topology);
        // That a looping packet is lost is no news.
        let mut send = |sent: &Sent| -> Vec<Emission> {
            watch_from(&mut Context::default(), &mut network, sent.entrance(), &sent.frame, |_| {})
        };
        earlier.iter().for_each(|sent| drop(send(sent)));
        let emissions = send(last);
        let observer = Observer::new(topology, deployment);
        let (mut deliveries, mut crossed, mut loops) = (Vec::new(), HashSet::new(), false);
        let mut exits = Vec::new();
        for emission in &emissions {
            match observer.peer(Endpoint::Switch(emission.switch, emission.port)) {
                Some(Endpoint::Host(host)) => deliveries.push((host, emission.frame.clone())),
                Some(port) => loops |= !crossed.insert(port),
                None => exits.push((emission.switch, emission.port, emission.frame.clone())),
            }
        }
        let mut seen = observer.observe(last.link.map_or(last.host, |_| Source::CPU), &emissions);
        seen.path.splice(..0, last.link.map(|it| it.switch));
        Ok(Replay { seen, deliveries, exits, loops })
    }
}
