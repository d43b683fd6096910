//! Holding a linked network to its properties and to its unlinked programs.
//!
//! The unlinked network is walked with the properties, as in any proof. At each switch the linked
//! program also runs, on the frame that the linked network has there. Nothing is assumed of the
//! telemetry: only what leaves the network is compared, with the reports and the registers.

mod cells;
mod copies;
mod forgeries;
mod frames;
mod induction;
mod lockstep;
mod scope;
mod state;
mod twin;
mod verdicts;

use std::mem::take;

use rustc_hash::FxHashMap;

pub use self::forgeries::Forgeries;
use self::lockstep::Lockstep;
pub use self::scope::Marker;
pub use self::state::{Sensor, tied};
pub use self::twin::Twin;
use super::logic::{Bit, Word};
use super::property::SymbolicChecker;
use super::walk::{Net, Source, Walk};
use super::{Epoch, Frame, SymbolicInputs};
use crate::monitor::AlertId;
use crate::network::topology::Port;

/// A linked network.
pub struct Build<'a> {
    pub net: &'a Net<'a>,
    pub hosts: Option<&'a dyn HostChecker>,
    pub checker: &'a Checker,
}

/// What a build's manifest says of it.
pub struct Checker {
    pub marker: Marker,
    /// The bytes by which a report is known, from its EtherType on.
    pub report_start: Vec<u8>,
    /// For each of the report's statements, its bit in the frame and its position among `events`.
    pub statements: Vec<(usize, usize)>,
    pub events: Vec<Event>,
    pub properties: Vec<Policy>,
    pub max_hops: usize,
    /// The end of the name of the meter that limits reports.
    pub meter: String,
    /// By switch, the registers that hold sensors.
    pub sensors: Vec<FxHashMap<String, Sensor>>,
}

/// Something that a report can tell of.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A report cannot tell apart statements that share their line, kind and message.
    Alerts {
        property: usize,
        alerts: Vec<AlertId>,
        rejects: bool,
    },
    Overflow {
        property: usize,
    },
    Fault,
}

/// What is done when a property fires.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub is_on: bool,
    /// It is enforced, and can `reject`.
    pub drops: bool,
    pub rejects_early: bool,
}

/// The checkers on hosts.
pub trait HostChecker {
    /// Nothing if the host beyond this port has none.
    fn receive(&self, switch: usize, port: Port, frame: &Frame) -> Option<Reception>;
}

pub struct Reception {
    pub passes: Bit,
    pub stripped: Frame,
    /// When each statement is reported, after its position in the report.
    pub reported: Vec<(usize, Bit)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Promise {
    /// The checker drops and reports what the properties say, and keeps their sensors.
    Verdicts,
    /// All else is as without it.
    Transparency,
    NoTelemetry,
}

/// Packets for which a promise is broken at one switch.
pub struct Difference {
    pub promise: Promise,
    pub when: Bit,
    pub switch: usize,
    pub deviation: Deviation,
}

/// What the linked network does.
pub enum Deviation {
    /// It lets out a packet that must be dropped.
    Passed {
        port: Word,
    },
    /// It does not send this frame.
    Lost {
        port: Word,
        frame: Frame,
    },
    /// It sends another in its place.
    Changed {
        port: Word,
        frame: Frame,
        instead: Frame,
    },
    /// It sends a copy that the unlinked switch does not.
    Extra {
        port: Word,
    },
    /// It reports none of these events.
    Unreported(Vec<usize>),
    Misreported(usize),
    /// It leaves another value in a register's cell.
    Cell {
        register: String,
        index: Word,
        expected: Word,
    },
}

pub struct Comparison {
    /// Through the unlinked network. Its cuts include the linked one's.
    pub walk: Walk<Twin>,
    pub differences: Vec<Difference>,
    /// The switch, the moment and the packets of each visit.
    pub moments: Vec<(usize, Epoch, Bit)>,
}

impl Comparison {
    /// Whether every packet was followed to its end, and none breaks a promise.
    fn is_clear(&self, symbolic: &SymbolicInputs) -> bool {
        let cuts = self.walk.cuts.iter().map(|it| it.when);
        let mut doubts = self.differences.iter().map(|it| it.when).chain(cuts);
        self.walk.is_complete
            && doubts.all(|it| state::is_never(symbolic, it))
            && !symbolic.logic.is_stopped()
    }
}

impl Event {
    pub fn property(&self) -> Option<usize> {
        match *self {
            Event::Alerts { property, .. } | Event::Overflow { property } => Some(property),
            Event::Fault => None,
        }
    }

    /// Whether its property judges the packet no further.
    fn stops(&self) -> bool {
        matches!(self, Event::Alerts { rejects: true, .. } | Event::Overflow { .. })
    }
}

impl<'a> Build<'a> {
    /// `judge` has the properties, and `net` is the unlinked network. Without `loop_links`, the walk is
    /// abandoned at the first loop.
    pub fn compare(
        &'a self,
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        judge: SymbolicChecker<'a>,
        sent: &[(Source, Bit)],
        loop_links: Option<usize>,
    ) -> Comparison {
        let mut lockstep = Lockstep::new(symbolic, net, self, judge);
        lockstep.abandons_loops = loop_links.is_none();
        let twin = lockstep.twin();
        let walk = net.walk(symbolic, sent, (&mut lockstep, twin), loop_links.unwrap_or(0));
        self.conclude(&mut lockstep, walk)
    }

    /// Whether induction shows that no packet breaks a promise, however far it goes.
    pub fn always_agrees(
        &'a self,
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        judge: SymbolicChecker<'a>,
        sent: &[(Source, Bit)],
        counted_hops: usize,
    ) -> bool {
        let mut lockstep = Lockstep::new(symbolic, net, self, judge);
        lockstep.judge.counted_hops = counted_hops;
        let twin = lockstep.twin();
        let walk = net.walk_inductively(symbolic, sent, (&mut lockstep, twin), counted_hops);
        self.conclude(&mut lockstep, walk).is_clear(symbolic) && !lockstep.judge.has_read_path()
    }

    fn conclude(&self, lockstep: &mut Lockstep, mut walk: Walk<Twin>) -> Comparison {
        let symbolic = lockstep.symbolic;
        lockstep.close_visit();
        let is_within_limit = state::is_within_limit(symbolic, &self.checker.meter);
        for ending in walk.endings.iter().take_while(|_| !symbolic.logic.is_stopped()) {
            lockstep.judge_ending(ending, is_within_limit);
        }
        walk.cuts.append(&mut lockstep.cuts);
        let (differences, moments) = (take(&mut lockstep.differences), take(&mut lockstep.moments));
        Comparison { walk, differences, moments }
    }

    /// The positions of the events at which a property stops.
    fn stops_of(&self, property: usize) -> impl Iterator<Item = usize> {
        let stops = move |it: &Event| it.stops() && it.property() == Some(property);
        (0..self.checker.events.len()).filter(move |&at| stops(&self.checker.events[at]))
    }
}
