//! A network, what can travel through it with the packets, and what a walk through it finds.

mod effort;
mod induction;
mod sender;
mod walker;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

pub use self::effort::{Culprit, Effort};
pub use self::induction::{Inductive, Shaped};
pub use self::sender::Sender;
use super::execute::{Cut, Merge};
use super::failures::{Failures, LinkId};
use super::logic::{Answer, Bit, Solution, Word};
use super::sequence::Access;
use super::snapshot::Snapshot;
use super::switch::{Arrival, Departure, Drop, Options, Switch, SwitchModel, Wiring};
use super::{Epoch, Frame, SymbolicInputs};
use crate::network::topology::{Endpoint, Port, Topology};

const LOOPS_TOO_LONG: &str = "some packets loop for longer than they were followed";
const LOOPS_TOO_VARIED: &str = "packets loop in too many ways to follow";
const OPTIONS: Options = Options { merge: Merge::Shapes, notes_details: false, max_returns: 8 };

pub struct Net<'a> {
    pub topology: &'a Topology,
    /// By position in the topology. Absent for an L2 device, which is taken to flood.
    pub switches: Vec<Option<(&'a SwitchModel<'a>, &'a Snapshot)>>,
    /// What each linked port of each switch leads to.
    pub peers: Vec<BTreeMap<Port, Endpoint>>,
    pub failures: Failures,
    /// By switch, the link of each port that may fail.
    fallible: Vec<BTreeMap<Port, LinkId>>,
}

/// A host, and the port that it sends to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub host: usize,
    pub switch: usize,
    pub port: Port,
}

impl Source {
    /// Stands in place of a host for the controller, which sends through a CPU port.
    pub const CPU: usize = usize::MAX;

    pub fn is_cpu(self) -> bool {
        self.host == Source::CPU
    }
}

/// Tells apart the copies of one packet: each switch that copied it, by its hop, and which copy this is.
pub type Lineage = Vec<(usize, Vec<usize>)>;

/// Packets at one switch.
#[derive(Clone)]
pub struct Visit {
    pub switch: usize,
    /// How many checked switches they have come to, this one included.
    pub hops: usize,
    pub lineage: Lineage,
    pub arrival: Arrival,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Host(usize),
    Dropped(Drop),
    /// By a port with no link.
    Left,
}

pub struct Ending<L> {
    pub when: Bit,
    pub switch: usize,
    pub hops: usize,
    pub lineage: Lineage,
    pub end: End,
    /// The port and the frame, unless they were dropped.
    pub sent: Option<(Word, Frame)>,
    pub is_truncated: Bit,
    pub path_state: L,
}

/// Something that travels with packets, and sees what each switch does to them.
pub trait PathAnalysis {
    type State: Clone;
    type Key: Hash + Eq;

    /// Only packets whose state has the same key go on together.
    fn key(&self, path_state: &Self::State) -> Self::Key;
    fn merge(&self, cases: &[(Bit, &Self::State)]) -> Self::State;
    /// The packet as it is sent. Where it has constants, switches have less to work out.
    fn frame(&self) -> Frame {
        Frame::default()
    }
    /// Packets that pass a switch unchanged, whatever its program would do: the port by which they
    /// leave, or none if they are dropped. No packet may be named twice.
    fn divert(&mut self, _visit: &Visit, _luggage: &Self::State) -> Vec<(Bit, Option<Port>)> {
        Vec::new()
    }
    /// Whether part of a walk is worth having, once time or room is running out.
    fn accepts_a_part(&self) -> bool {
        false
    }
    /// Whether to abandon a walk that has found a loop, given the work of this round and of the earlier ones.
    fn abandons(&self, _round: u64, _earlier: u64) -> bool {
        false
    }
    /// Called before anything departs from a visit.
    fn arrive(&mut self, _visit: &Visit, _luggage: &mut Self::State) {}
    /// Not called for an L2 device.
    fn depart(&mut self, visit: &Visit, departure: &Departure, path_state: &mut Self::State);
    /// Called for each link that packets take, but for a host's own.
    fn cross(&mut self, _from: (usize, Port), _when: Bit, _luggage: &mut Self::State) {}
}

impl PathAnalysis for () {
    type State = ();
    type Key = ();

    fn key(&self, (): &()) {}
    fn merge(&self, _: &[(Bit, &())]) {}
    fn depart(&mut self, _: &Visit, _: &Departure, (): &mut ()) {}
}

pub struct Walk<L> {
    /// The switch, the hops and the packets of each visit, in order of the links crossed.
    pub visits: Vec<(usize, usize, Bit)>,
    /// How many of them are to the switches that hosts send to.
    first_visits: usize,
    pub endings: Vec<Ending<L>>,
    /// The packets that cross some link twice in one direction.
    pub looping: Bit,
    /// The same, by the link that they first cross again.
    pub loops: Vec<Bit>,
    pub cuts: Vec<Cut>,
    /// Every packet was followed over this many links, or to its end.
    pub rounds: usize,
    /// False if time or room ran out, or if it `is_abandoned`.
    pub is_complete: bool,
    pub is_abandoned: bool,
    pub effort: Effort,
    /// For each ending, the packets of its visit that had not yet crossed a link twice.
    unlooped: Vec<Bit>,
    /// To registers, in each packet's order.
    pub accesses: Vec<Access>,
}

impl<'a> Net<'a> {
    pub fn new(
        topology: &'a Topology,
        switches: Vec<Option<(&'a SwitchModel<'a>, &'a Snapshot)>>,
    ) -> Self {
        let mut peers = vec![BTreeMap::new(); topology.switches.len()];
        for (near, far) in
            topology.links.iter().flat_map(|it| [it.ends.into(), (it.ends[1], it.ends[0])])
        {
            if let Endpoint::Switch(switch, port) = near {
                peers[switch].insert(port, far);
            }
        }
        let fallible = vec![BTreeMap::new(); peers.len()];
        Net { topology, switches, peers, failures: Failures::default(), fallible }
    }

    pub fn with_failures(self, failures: Failures) -> Self {
        Net { fallible: failures.by_port(self.peers.len()), failures, ..self }
    }

    /// Tells a proof's inputs what they need to know before any question is asked.
    pub fn prepare(&self, symbolic: &SymbolicInputs) {
        let tables = self.switches.iter().flatten().flat_map(|(_, it)| &it.tables);
        symbolic.logic.allow_for_rows(tables.map(|it| it.rows.all.len()).max().unwrap_or(0));
        symbolic.allow(&self.failures);
    }

    /// The links of a switch that may fail, by port.
    pub fn fallible(&self, switch: usize) -> &BTreeMap<Port, LinkId> {
        &self.fallible[switch]
    }

    /// When a switch's port leads into a failed link.
    pub fn is_down(&self, symbolic: &SymbolicInputs, switch: usize, port: &[Bit]) -> Bit {
        let logic = &symbolic.logic;
        let each = self.fallible[switch].iter().map(|(&own, &link)| match logic.is(port, own) {
            Bit::FALSE => Bit::FALSE,
            is_own => logic.and(is_own, symbolic.is_down(link)),
        });
        logic.any(each)
    }

    /// Whether there are tables, and nothing has been put in any.
    pub fn has_no_entries(&self) -> bool {
        let mut tables = self.switches.iter().flatten().flat_map(|(_, it)| &it.tables).peekable();
        tables.peek().is_some()
            && tables.all(|it| it.rows.all.is_empty() && it.default_origin.is_none())
    }

    fn host_links(&self) -> impl Iterator<Item = Source> {
        self.topology.links.iter().filter_map(|link| match link.ends {
            [Endpoint::Host(host), Endpoint::Switch(switch, port)]
            | [Endpoint::Switch(switch, port), Endpoint::Host(host)] => {
                Some(Source { host, switch, port })
            }
            _ => None,
        })
    }

    /// Each host's first link, which is the one that the simulator sends on, in the order of the hosts.
    pub fn sources(&self) -> Vec<Source> {
        let mut sources = Vec::from_iter(self.host_links());
        sources.sort_by_key(|source| source.host);
        sources.dedup_by_key(|source| source.host);
        sources
    }

    /// The other links of hosts that have several.
    pub fn other_sources(&self) -> Vec<Source> {
        let mut linked = BTreeSet::new();
        self.host_links().filter(|source| !linked.insert(source.host)).collect()
    }

    /// The CPU port of each checked switch that has one.
    pub fn cpu_sources(&self) -> Vec<Source> {
        let switches = self.topology.switches.iter().enumerate().filter(|it| it.1.checked);
        let ports = switches.filter_map(|(switch, it)| Some((switch, it.cpu_port?)));
        // A host that is linked to the port sends there already.
        let unlinked = ports.filter(|(switch, port)| !self.peers[*switch].contains_key(port));
        unlinked.map(|(switch, port)| Source { host: Source::CPU, switch, port }).collect()
    }

    /// The first switch with a program that a source's packets can come to, and the port.
    pub fn entrance(&self, source: Source) -> Option<(usize, Port)> {
        let (mut ends, mut at) = (vec![(source.switch, source.port)], 0);
        while self.switches[ends.get(at)?.0].is_none() {
            for peer in self.peers[ends[at].0].values() {
                match *peer {
                    Endpoint::Switch(next, port) if ends.iter().all(|it| it.0 != next) => {
                        ends.push((next, port))
                    }
                    _ => {}
                }
            }
            at += 1;
        }
        Some(ends[at])
    }

    /// What a switch sees of the packets that come to it first.
    pub fn first_arrival(symbolic: &SymbolicInputs, when: Bit, port: Word) -> Arrival {
        let epoch = symbolic.after(Epoch::default(), usize::MAX);
        Arrival { when, frame: Frame::default(), port, epoch }
    }

    pub fn switch(&self, symbolic: &'a SymbolicInputs, position: usize) -> Option<Switch<'a>> {
        Some(self.switch_holding(symbolic, position, self.switches[position]?))
    }

    pub(super) fn switch_holding(
        &self,
        symbolic: &'a SymbolicInputs,
        position: usize,
        loaded: (&'a SwitchModel, &'a Snapshot),
    ) -> Switch<'a> {
        let wiring = Wiring {
            cpu_port: self.topology.switches[position].cpu_port,
            is_linked: &|port| self.peers[position].contains_key(&port),
        };
        Switch::new(symbolic, loaded, wiring, OPTIONS)
    }
}

impl<L> Walk<L> {
    /// The switches that a solution's packet and its copies come to.
    pub fn route(&self, symbolic: &SymbolicInputs, solution: &Solution) -> Vec<usize> {
        self.visits
            .iter()
            .filter(|it| solution.holds(&symbolic.logic, it.2))
            .map(|it| it.0)
            .collect()
    }

    pub fn delivered(&self, symbolic: &SymbolicInputs) -> Bit {
        symbolic.logic.any(self.deliveries())
    }

    /// The packets of each ending at a host.
    pub fn deliveries(&self) -> impl Iterator<Item = Bit> {
        self.endings.iter().filter(|it| matches!(it.end, End::Host(_))).map(|it| it.when)
    }

    /// Whether some packet crosses a link from a switch.
    pub fn forwards(&self, symbolic: &SymbolicInputs) -> bool {
        let delivered = self.endings.iter().filter(|it| matches!(it.end, End::Host(_)));
        let onward = self.visits[self.first_visits..].iter().map(|it| it.2);
        delivered.map(|it| it.when).chain(onward).any(|when| symbolic.is_possible(when))
    }

    /// The most checked switches that any packet may have come to.
    pub fn most_hops(&self) -> usize {
        self.visits.iter().map(|it| it.1).max().unwrap_or(0)
    }

    /// The packets that come to this many checked switches.
    pub fn reaching(&self, symbolic: &SymbolicInputs, hops: usize) -> Bit {
        symbolic.logic.any(self.visits.iter().filter(|it| it.1 == hops).map(|it| it.2))
    }

    /// The most checked switches that a packet which does not loop comes to, and one such packet's
    /// route. Nothing if time ran out.
    pub fn longest(&self, symbolic: &SymbolicInputs) -> Option<(usize, Vec<usize>)> {
        let logic = &symbolic.logic;
        // One copy may end early while another loops, or is given up on.
        let is_plain = self.endings.iter().all(|it| it.lineage.is_empty())
            && self.cuts.iter().all(|it| it.reason == LOOPS_TOO_LONG);
        let ends = self.endings.iter().zip(&self.unlooped).filter(|_| is_plain);
        let visits = self.visits.iter().filter(|_| !is_plain).map(|it| (it.1, it.2, !self.looping));
        let mut candidates =
            Vec::from_iter(ends.map(|(it, &unlooped)| (it.hops, it.when, unlooped)).chain(visits));
        candidates.sort_by_key(|it| std::cmp::Reverse(it.0));
        for (hops, when, unlooped) in candidates.into_iter().filter(|it| it.0 > 0) {
            let when = logic.and(when, unlooped);
            match if logic.may(when) { symbolic.solve(when) } else { Answer::Impossible } {
                Answer::Found(solution) => return Some((hops, self.route(symbolic, &solution))),
                Answer::Impossible => {}
                Answer::Stopped => return None,
            }
        }
        (!symbolic.logic.is_stopped()).then_some((0, Vec::new()))
    }

    /// Why nothing is proved of some of the packets of `among`, if that is so.
    pub fn gap(&self, symbolic: &SymbolicInputs, among: Bit) -> Option<&Cut> {
        self.cuts.iter().find(|cut| self.is_real(symbolic, cut, among))
    }

    fn is_real(&self, symbolic: &SymbolicInputs, cut: &Cut, among: Bit) -> bool {
        // That spares a question about every loop at once.
        let is_excluded = among == !self.looping && cut.reason == LOOPS_TOO_LONG;
        !is_excluded
            && !matches!(symbolic.solve(symbolic.logic.and(cut.when, among)), Answer::Impossible)
    }
}
