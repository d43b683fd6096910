//! Switches and hosts joined by links, on a clock that only delays, rates and queues move.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use super::bridge::Bridge;
use super::context::{SwitchContext, Tag, Traffic};
use super::filter::{self, HostFilter};
use super::{DropReason, Event, EventKind, PacketId, Switch};
use crate::network::topology::{Endpoint, Port, Topology};

/// Frames that may wait for a link with a rate, as under Linux's `netem`.
const LINK_QUEUE: usize = 1000;

enum Node {
    /// With the time for which it is next to be woken.
    Programmable(Box<Switch>, Option<u64>),
    Bridge(Bridge),
}

/// One direction of a link.
struct Lane {
    to: Endpoint,
    delay_ns: u64,
    bits_per_second: Option<u64>,
    /// When each frame that it holds will have been sent.
    departures: VecDeque<u64>,
    filter: Option<HostFilter>,
    is_up: bool,
}

impl Lane {
    /// When a frame offered now reaches the far end, if there is room for it.
    fn arrival(&mut self, now: u64, bytes: usize) -> Option<u64> {
        let Some(rate) = self.bits_per_second.filter(|&rate| rate > 0) else {
            return Some(now.saturating_add(self.delay_ns));
        };
        self.departures.drain(..self.departures.partition_point(|&time| time <= now));
        if self.departures.len() >= LINK_QUEUE {
            return None;
        }
        let duration = (bytes as u64).saturating_mul(8_000_000_000).div_ceil(rate);
        let sent = self.departures.back().unwrap_or(&now).saturating_add(duration);
        self.departures.push_back(sent);
        Some(sent.saturating_add(self.delay_ns))
    }
}

fn linked_ports(lanes: &[Option<Lane>]) -> Vec<Port> {
    (0..).zip(lanes).filter(|(_, lane)| lane.is_some()).map(|(port, _)| port).collect()
}

enum Job {
    Send(usize, Tag, Vec<u8>),
    Arrive(Endpoint, Tag, Vec<u8>),
    /// With the switch and port that the frame left, and the host.
    Filter((usize, Port, usize), Tag, Vec<u8>),
    Wake(usize),
}

/// Jobs that are due at one time run in the order in which they were scheduled.
struct Scheduled {
    time: u64,
    sequence: u64,
    job: Job,
}

impl Ord for Scheduled {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.time, other.sequence).cmp(&(self.time, self.sequence))
    }
}

impl PartialOrd for Scheduled {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Scheduled {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Scheduled {}

/// The links, and what is on its way.
#[derive(Default)]
struct Fabric {
    host_lanes: Vec<Option<Lane>>,
    /// By switch, then port.
    switch_lanes: Vec<Vec<Option<Lane>>>,
    agenda: BinaryHeap<Scheduled>,
    scheduled: u64,
}

impl Fabric {
    fn schedule(&mut self, time: u64, job: Job) {
        self.agenda.push(Scheduled { time, sequence: self.scheduled, job });
        self.scheduled += 1;
    }

    fn lane_from(&mut self, switch: usize, port: Port) -> Option<&mut Lane> {
        self.switch_lanes.get_mut(switch)?.get_mut(usize::from(port))?.as_mut()
    }

    fn transmit(&mut self, context: &mut SwitchContext, from: Endpoint, tag: Tag, frame: Vec<u8>) {
        let (lane, switch) = match from {
            Endpoint::Host(host) => (self.host_lanes.get_mut(host), None),
            Endpoint::Switch(switch, port) => {
                (self.switch_lanes[switch].get_mut(usize::from(port)), Some(switch))
            }
        };
        let last = match (lane.and_then(Option::as_mut), from) {
            (Some(lane), _) if !lane.is_up => {
                let port = if let Endpoint::Switch(_, port) = from { Some(port) } else { None };
                EventKind::Dropped { switch, reason: DropReason::LinkDown(port) }
            }
            (Some(lane), _) => match (lane.arrival(context.now, frame.len()), lane.to) {
                (Some(time), to) => {
                    if let (Some(_), Endpoint::Switch(switch, port), Endpoint::Host(host)) =
                        (&lane.filter, from, to)
                    {
                        context.tell(tag, EventKind::Offered { switch, port, host, frame: &frame });
                        return self.schedule(time, Job::Filter((switch, port, host), tag, frame));
                    }
                    context.tell(tag, EventKind::Transmitted { from, to, frame: &frame });
                    return self.schedule(time, Job::Arrive(to, tag, frame));
                }
                (None, _) => EventKind::Dropped { switch, reason: DropReason::LinkFull },
            },
            (None, Endpoint::Switch(switch, port)) => {
                EventKind::Left { switch, port, frame: &frame }
            }
            (None, Endpoint::Host(_)) => EventKind::Dropped { switch, reason: DropReason::NoLink },
        };
        context.end(tag, last);
        context.traffic.recycle(frame);
    }
}

pub struct Network {
    nodes: Vec<Node>,
    fabric: Fabric,
    traffic: Traffic,
    now: u64,
    tracing: bool,
}

impl Network {
    /// `switches` follows the topology's order; `None` is a learning L2 device. A host with several
    /// links sends on its first.
    pub fn new(topology: &Topology, switches: Vec<Option<Switch>>) -> Network {
        let mut fabric = Fabric::default();
        fabric.host_lanes.resize_with(topology.hosts.len(), || None);
        fabric.switch_lanes.resize_with(topology.switches.len().max(switches.len()), Vec::new);
        for link in &topology.links {
            let [a, b] = link.ends;
            for (from, to) in [(a, b), (b, a)] {
                let lane = match from {
                    Endpoint::Host(host) => &mut fabric.host_lanes[host],
                    Endpoint::Switch(switch, port) => {
                        let (lanes, port) = (&mut fabric.switch_lanes[switch], usize::from(port));
                        lanes.resize_with(lanes.len().max(port + 1), || None);
                        &mut lanes[port]
                    }
                };
                let (delay_ns, bits_per_second) = (link.delay_ns, link.bits_per_second);
                lane.get_or_insert(Lane {
                    to,
                    delay_ns,
                    bits_per_second,
                    departures: VecDeque::new(),
                    filter: None,
                    is_up: true,
                });
            }
        }
        let mut switches = switches.into_iter();
        let node = |(index, lanes): (usize, &Vec<Option<Lane>>)| match switches.next().flatten() {
            Some(mut switch) => {
                switch.state.externs.random.seed(index as u64);
                switch.state.linked_ports = linked_ports(lanes);
                switch.state.cpu_port = topology.switches.get(index).and_then(|it| it.cpu_port);
                Node::Programmable(Box::new(switch), None)
            }
            None => Node::Bridge(Bridge::new(linked_ports(lanes))),
        };
        let nodes = fabric.switch_lanes.iter().enumerate().map(node).collect();
        Network {
            nodes,
            fabric,
            traffic: Traffic::new(topology.links.len()),
            now: 0,
            tracing: false,
        }
    }

    /// Whether observers get [`EventKind::Step`]s.
    pub fn set_tracing(&mut self, on: bool) {
        self.tracing = on;
    }

    /// Gives a filter to the host beyond a switch's port.
    pub fn set_filter(&mut self, switch: usize, port: Port, filter: HostFilter) {
        if let Some(lane) = self.fabric.lane_from(switch, port) {
            lane.filter = Some(filter);
        }
    }

    /// A frame that is sent into a link which is down is lost. The switches are not told.
    pub fn set_link(&mut self, ends: [Endpoint; 2], is_up: bool) {
        for (from, to) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            let lane = match from {
                Endpoint::Host(host) => {
                    self.fabric.host_lanes.get_mut(host).and_then(Option::as_mut)
                }
                Endpoint::Switch(switch, port) => self.fabric.lane_from(switch, port),
            };
            lane.filter(|lane| lane.to == to).into_iter().for_each(|lane| lane.is_up = is_up);
        }
    }

    /// Puts `switch` in the place of one that has no packet in it. The clock goes on.
    pub fn restart(&mut self, index: usize, mut switch: Switch) {
        let Some(old) = self.switch_mut(index) else { return };
        switch.state.externs.random.seed(index as u64);
        switch.state.linked_ports = std::mem::take(&mut old.state.linked_ports);
        switch.state.cpu_port = old.state.cpu_port;
        *old = switch;
    }

    pub fn switch(&self, index: usize) -> Option<&Switch> {
        match self.nodes.get(index)? {
            Node::Programmable(switch, _) => Some(switch),
            Node::Bridge(_) => None,
        }
    }

    pub fn switch_mut(&mut self, index: usize) -> Option<&mut Switch> {
        match self.nodes.get_mut(index)? {
            Node::Programmable(switch, _) => Some(switch),
            Node::Bridge(_) => None,
        }
    }

    /// In nanoseconds.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// Schedules a frame: a host sends it on its link, or it arrives at a switch's port. A time
    /// that has passed means now.
    pub fn inject(&mut self, at: Endpoint, time_ns: u64, frame: &[u8]) -> PacketId {
        let ((packet, tag), frame) = (self.traffic.open(), self.traffic.buffer(frame));
        let job = match at {
            Endpoint::Host(host) => Job::Send(host, tag, frame),
            Endpoint::Switch(..) => Job::Arrive(at, tag, frame),
        };
        self.fabric.schedule(time_ns.max(self.now), job);
        packet
    }

    /// Does all that is due up to and at `time_ns`, and moves the clock there.
    pub fn run_until(&mut self, time_ns: u64, observer: &mut dyn FnMut(Event)) {
        while self.fabric.agenda.peek().is_some_and(|next| next.time <= time_ns) {
            self.step(observer);
        }
        self.now = self.now.max(time_ns);
    }

    /// Runs until nothing is in flight.
    pub fn run(&mut self, observer: &mut dyn FnMut(Event)) {
        while !self.fabric.agenda.is_empty() {
            self.step(observer);
        }
    }

    fn step(&mut self, observer: &mut dyn FnMut(Event)) {
        let Some(Scheduled { time: now, job, .. }) = self.fabric.agenda.pop() else { return };
        self.now = now;
        let (traffic, tracing) = (&mut self.traffic, self.tracing);
        let context = &mut SwitchContext { traffic, observer, now, switch: 0, tracing };
        match job {
            Job::Send(host, tag, frame) => {
                return self.fabric.transmit(context, Endpoint::Host(host), tag, frame);
            }
            Job::Filter(link, tag, frame) => {
                if let Some(Lane { filter: Some(it), .. }) = self.fabric.lane_from(link.0, link.1) {
                    filter::receive(it, context, link, tag, frame);
                }
                return;
            }
            Job::Arrive(Endpoint::Host(host), tag, frame) => {
                context.end(tag, EventKind::Delivered { host, frame: &frame });
                return context.traffic.recycle(frame);
            }
            Job::Arrive(Endpoint::Switch(switch, port), tag, frame) => {
                context.switch = switch;
                context.tell(tag, EventKind::Arrived { switch, port, frame: &frame });
                match &mut self.nodes[switch] {
                    Node::Programmable(it, _) => {
                        it.device.receive(&mut it.state, context, tag, port, frame)
                    }
                    Node::Bridge(bridge) => bridge.receive(context, tag, port, frame),
                }
            }
            Job::Wake(switch) => {
                context.switch = switch;
                if let Node::Programmable(it, alarm) = &mut self.nodes[switch] {
                    alarm.take_if(|time| *time <= now);
                    it.device.wake(&mut it.state, context);
                }
            }
        }
        if let Node::Programmable(it, alarm) = &mut self.nodes[context.switch]
            && let Some(time) = it.device.next_wake()
            && alarm.is_none_or(|alarm| time < alarm)
        {
            *alarm = Some(time);
            self.fabric.schedule(time, Job::Wake(context.switch));
        }
        let mut sent = std::mem::take(&mut context.traffic.sent);
        for (tag, port, frame) in sent.drain(..) {
            self.fabric.transmit(context, Endpoint::Switch(context.switch, port), tag, frame);
        }
        context.traffic.sent = sent;
    }
}
