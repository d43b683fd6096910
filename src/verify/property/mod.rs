//! Properties as riders of a walk: which packets make each statement fire, and where.

mod departure;
mod expression;
mod induction;
mod linked;
mod list;
mod reach;
mod statement;
mod unjudged;

use rustc_hash::FxHashMap;

pub(super) use self::departure::has_role;
pub use self::expression::binary;
use self::list::List;
use self::reach::Passages;
use self::statement::{Hop, Visitor};
pub use self::unjudged::Unjudged;
use super::SymbolicInputs;
use super::execute::{Note, Path, Value};
use super::logic::{Bit, Word, number};
use super::sequence::Access;
use super::switch::{Arrival, Departure, PORT_BITS, Timing};
use super::walk::{Lineage, Net, PathAnalysis, Source, Visit};
use crate::monitor::{AlertId, Capacity, Monitor, Type};
use crate::network::topology;
use crate::network::values::Assignment;
use crate::source::Span;

/// A round that takes less is over in a second or two.
const LEAST_ABANDONED_WORK: u64 = 1 << 23;

/// A monitor, with the values of each of its statics.
pub struct Property<'a> {
    pub monitor: &'a Monitor,
    pub statics: Vec<Assignment>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Alert(AlertId),
    /// This statement fires on a packet that is sent into a failed link, as if that were a drop.
    Loss(AlertId),
    /// This statement found a list full. With none, a loop outran the lists that grow with each hop.
    Overflow(Option<Span>),
    /// The path is longer than `max_hops`, where this needs room for all of it or, with no span,
    /// where the telemetry may. Only the linked checker can say whether it overflows.
    LongPath(Option<Span>),
    Unjudged(Unjudged),
}

/// Packets that violate a property at one switch.
pub struct Breach {
    pub property: usize,
    pub cause: Cause,
    pub when: Bit,
    pub switch: usize,
    pub hops: usize,
}

/// Packets for which a property looks up one key of a static.
pub struct StaticRead {
    pub property: usize,
    pub variable: usize,
    pub switch: usize,
    pub key: Vec<u128>,
    pub when: Bit,
}

/// What one property carries with a packet.
#[derive(Clone)]
pub struct Trace {
    is_running: Bit,
    variables: Vec<List>,
}

/// The switches that packets of one lineage come to at one hop.
#[derive(Default)]
struct Stop {
    switches: Vec<(Bit, Word)>,
    id: Option<Word>,
}

pub struct SymbolicChecker<'a> {
    symbolic: &'a SymbolicInputs,
    net: &'a Net<'a>,
    properties: &'a [Property<'a>],
    max_hops: u32,
    /// `path` is kept once for all packets, since merging it at each switch would cost far more.
    stops: FxHashMap<(usize, Lineage), Stop>,
    reads_path: Vec<bool>,
    /// In an induction, a visit that has more hops than this may have any number more.
    pub(super) counted_hops: usize,
    has_unchecked_switch: bool,
    passages: Vec<Passages>,
    pub breaches: Vec<Breach>,
    /// The packets that violate no statement, and yet stand in the way of a proof.
    pub doubts: Vec<Breach>,
    /// Filled only if it is not `None` from the start.
    pub reads: Option<Vec<StaticRead>>,
    /// To sensors, in each packet's order.
    pub accesses: Vec<Access>,
    /// Whether the first packet that violates a property stops the whole proof.
    pub stops_at_a_breach: bool,
    /// Whether the walk is abandoned once packets loop, and each round costs more than all before it.
    pub abandons_loops: bool,
    /// Whether an expression has read what differs between switches with one program.
    has_read_switch: bool,
    /// Of the next departure. Without it, its queue and its latency may be anything.
    pub timing: Option<Timing>,
}

impl<'a> SymbolicChecker<'a> {
    pub fn new(
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        properties: &'a [Property],
        max_hops: u32,
    ) -> Self {
        let (stops, breaches, doubts, reads, accesses) = Default::default();
        let passages = vec![Passages::default(); properties.len()];
        let reads_path = vec![false; properties.len()];
        let has_unchecked_switch = net.topology.switches.iter().any(|it| !it.checked);
        SymbolicChecker {
            symbolic,
            net,
            properties,
            max_hops,
            stops,
            reads_path,
            counted_hops: usize::MAX,
            has_unchecked_switch,
            passages,
            breaches,
            doubts,
            reads,
            accesses,
            stops_at_a_breach: false,
            abandons_loops: false,
            has_read_switch: false,
            timing: None,
        }
    }

    /// What a packet carries as it is sent.
    pub fn path_state(&self) -> Vec<Trace> {
        let trace = |property: &Property| Trace {
            is_running: Bit::TRUE,
            variables: property.monitor.variables.iter().map(|it| List::zero(it.ty)).collect(),
        };
        self.properties.iter().map(trace).collect()
    }

    /// Narrows each source's packets to those for which every property's `when` holds.
    pub fn admitted(&mut self, sent: &[(Source, Bit)]) -> Vec<(Source, Bit)> {
        let logic = &self.symbolic.logic;
        let (mut by_entrance, mut by_port) = (FxHashMap::default(), FxHashMap::default());
        let admitted = sent.iter().map(|&(source, when)| {
            let entrance = self.net.entrance(source).filter(|_| !self.properties.is_empty());
            let Some((switch, port)) = entrance else { return (source, when) };
            let admits = *by_entrance.entry((switch, port)).or_insert_with(|| {
                // Most conditions read only fields, and most leaves parse alike.
                let same =
                    by_port.get(&port).filter(|&&(other, _)| self.parse_alike(switch, other));
                let admits = same.map_or_else(|| self.admits((switch, port)), |it| it.1);
                by_port.extend((!self.has_read_switch).then_some((port, (switch, admits))));
                admits
            });
            (source, logic.and(when, admits))
        });
        admitted.collect()
    }

    fn parse_alike(&self, one: usize, other: usize) -> bool {
        let (Some(one), Some(other)) = (self.net.switches[one], self.net.switches[other]) else {
            return false;
        };
        std::ptr::eq(one.0, other.0) && one.1.parses_like(other.1)
    }

    fn admits(&mut self, (switch, port): (usize, topology::Port)) -> Bit {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        let arrival = Net::first_arrival(symbolic, Bit::TRUE, number(port, PORT_BITS));
        let Some(running) = self.net.switch(symbolic, switch) else { return Bit::TRUE };
        // So that an assumption about an earlier header can rule a long loop out.
        running.executor().sums_up_loops.set(true);
        let paths = running.parse(&arrival);
        !logic.any(paths.iter().map(|path| {
            let refused = logic.and(path.when, !self.admits_parsed(switch, &arrival, path));
            let skips =
                path.journal.find(logic, |it| matches!(it, Note::Skipped { .. }).then_some(()));
            let is_known = skips.count() == 0 || symbolic.unknowns_in(refused).is_empty();
            if is_known { refused } else { Bit::FALSE }
        }))
    }

    /// When every property's `when` holds of packets that their first switch has just parsed.
    pub fn admits_parsed(&mut self, switch: usize, arrival: &Arrival, path: &Path) -> Bit {
        let visit = Visit { switch, hops: 1, lineage: Lineage::new(), arrival: arrival.clone() };
        let (logic, hop) = (&self.symbolic.logic, Hop::arriving(&visit, &path.memory, path.when));
        let traces = self.path_state().into_iter().enumerate();
        logic.all(traces.map(|(at, mut trace)| Visitor::new(self, at, &hop, &mut trace).when()))
    }

    /// Whether a property's `when` holds of packets that have this memory on a visit.
    pub fn meets(&mut self, property: usize, visit: &Visit, memory: &[Value]) -> Bit {
        let hop = Hop::arriving(visit, memory, visit.arrival.when);
        let variables = &self.properties[property].monitor.variables;
        let variables = variables.iter().map(|it| List::zero(it.ty)).collect();
        Visitor::new(self, property, &hop, &mut Trace { is_running: Bit::TRUE, variables }).when()
    }

    /// The ids of the switches so far, this one included.
    fn path(&mut self, visit: &Visit) -> Vec<Word> {
        let earlier = (1..visit.hops).map(|hop| {
            let lineage = visit.lineage.iter().filter(|(at, _)| *at < hop).cloned().collect();
            let Stop { switches, id } = self.stops.entry((hop, lineage)).or_default();
            let select = || {
                self.symbolic
                    .logic
                    .select(&Vec::from_iter(switches.iter().map(|it| (it.0, &it.1[..]))))
            };
            id.get_or_insert_with(select).clone()
        });
        earlier.chain([number(self.net.topology.switches[visit.switch].id, 16)]).collect()
    }

    /// No `max_hops` is enough for a loop, so a property that keeps a list for each hop overflows.
    pub fn overflow_in_loops(&mut self, visits: &[(usize, usize, Bit)], looping: Bit) {
        let past = visits.iter().filter(|(_, hops, _)| *hops == self.max_hops as usize + 1);
        for (property, Property { monitor, .. }) in self.properties.iter().enumerate() {
            let grows = monitor
                .variables
                .iter()
                .any(|it| it.travels && matches!(it.ty, Type::List(_, Capacity::PerHop)));
            for &(switch, hops, when) in past.clone().filter(|_| grows || self.reads_path[property])
            {
                let when = self.symbolic.logic.and(when, looping);
                self.breaches.push(Breach {
                    property,
                    cause: Cause::Overflow(None),
                    when,
                    switch,
                    hops,
                });
            }
        }
    }
}

impl PathAnalysis for SymbolicChecker<'_> {
    type State = Vec<Trace>;
    type Key = ();

    fn key(&self, _: &Vec<Trace>) {}

    fn merge(&self, cases: &[(Bit, &Vec<Trace>)]) -> Vec<Trace> {
        let logic = &self.symbolic.logic;
        let trace = |(at, property): (usize, &Property)| {
            let running = cases.iter().map(|it| (it.0, std::slice::from_ref(&it.1[at].is_running)));
            let variables =
                property.monitor.variables.iter().enumerate().map(|(id, it)| match it.travels {
                    true => List::select(
                        logic,
                        &Vec::from_iter(cases.iter().map(|it| (it.0, &it.1[at].variables[id]))),
                    ),
                    false => List::zero(it.ty),
                });
            Trace {
                is_running: logic.select(&running.collect::<Vec<_>>())[0],
                variables: variables.collect(),
            }
        };
        self.properties.iter().enumerate().map(trace).collect()
    }

    fn accepts_a_part(&self) -> bool {
        true
    }

    fn abandons(&self, round: u64, earlier: u64) -> bool {
        self.abandons_loops && round > LEAST_ABANDONED_WORK.max(earlier)
    }

    fn arrive(&mut self, visit: &Visit, _: &mut Vec<Trace>) {
        let switch = &self.net.topology.switches[visit.switch];
        if switch.checked {
            let stop = self.stops.entry((visit.hops, visit.lineage.clone())).or_default();
            stop.switches.push((visit.arrival.when, number(switch.id, 16)));
            stop.id = None;
            self.doubt_reentry(visit);
        }
    }

    fn depart(&mut self, visit: &Visit, departure: &Departure, traces: &mut Vec<Trace>) {
        if self.net.topology.switches[visit.switch].checked {
            self.judge_departure(visit, departure, traces);
        }
    }
}
