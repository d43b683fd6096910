//! What comes to a switch, and what leaves it.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::Queue;
use crate::verify::execute::{Code, Executor, Externs, Merge, Path, Value};
use crate::verify::logic::{Bit, Word};
use crate::verify::snapshot::Snapshot;
use crate::verify::{Epoch, Frame, SymbolicInputs};

pub const PORT_BITS: usize = 9;
/// The slot of memory that holds the headers which ingress parses.
pub const HEADERS: usize = 2;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub merge: Merge,
    pub notes_details: bool,
    /// How often one packet is followed back to the parser or to egress.
    pub max_returns: usize,
}

/// Packets that come to a switch.
#[derive(Clone)]
pub struct Arrival {
    pub when: Bit,
    pub frame: Frame,
    pub port: Word,
    pub epoch: Epoch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drop {
    /// A Tofino's parser refused the frame.
    Parser,
    Ingress,
    Egress,
    EmptyGroup,
    /// Its queue does not exist, or has a depth of zero.
    NoQueue,
    /// v1model's own `assert` or `assume` failed.
    Assertion,
    /// It was sent into a failed link.
    LinkDown,
}

#[derive(Clone)]
pub enum Fate {
    /// The frame is absent under [`Merge::Everything`]. It is whole, even if `is_truncated`.
    Sent {
        port: Word,
        frame: Option<Frame>,
        is_truncated: Bit,
    },
    Dropped(Drop),
}

/// The end of some packets' visit, or of one of their copies.
pub struct Departure {
    /// Its memory is that at the end of egress, or else of ingress.
    pub path: Path,
    /// The memory with which ingress first began.
    pub arrived: Rc<[Value]>,
    /// Tells apart the copies of one packet. Empty for the packet itself.
    pub copy: Vec<usize>,
    /// One for each pass through egress.
    pub queues: Vec<Queue>,
    pub fate: Fate,
}

pub type Sink<'s> = dyn FnMut(Departure) -> ControlFlow<()> + 's;

/// What a packet has been through in the switch, besides its path.
#[derive(Clone)]
pub struct Visit {
    pub arrival: Arrival,
    /// Empty until ingress begins.
    pub arrived: Rc<[Value]>,
    /// On a Tofino, the memory with which the latest pass through ingress began.
    pub entered: Rc<[Value]>,
    pub copy: Vec<usize>,
    pub queues: Vec<Queue>,
    pub returns: usize,
}

impl Options {
    pub fn executor<'a>(
        self,
        symbolic: &'a SymbolicInputs,
        code: &'a Code<'a>,
        snapshot: &'a Snapshot,
        externs: &'a dyn Externs,
    ) -> Executor<'a> {
        let Options { merge, notes_details, .. } = self;
        Executor {
            symbolic,
            code,
            snapshot,
            externs,
            merge,
            notes_details,
            sums_up_loops: false.into(),
            cuts: RefCell::default(),
            accesses: RefCell::default(),
        }
    }
}

impl Visit {
    pub fn new(arrival: &Arrival) -> Visit {
        let (arrival, arrived) = (arrival.clone(), Rc::default());
        Visit {
            arrival,
            arrived,
            copy: Vec::new(),
            entered: Rc::default(),
            queues: Vec::new(),
            returns: 0,
        }
    }

    pub fn depart(
        &self,
        symbolic: &SymbolicInputs,
        path: Path,
        fate: Fate,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        symbolic.logic.watch.count_path();
        let (arrived, copy) = (Rc::clone(&self.arrived), self.copy.clone());
        sink(Departure { path, arrived, copy, queues: self.queues.clone(), fate })
    }

    /// The visit of a copy, or of a packet that goes round again. The first four steps after an
    /// epoch are left for the blocks.
    pub fn fork(&self, symbolic: &SymbolicInputs, copy: Option<usize>, step: usize) -> Visit {
        let mut visit = self.clone();
        visit.copy.extend(copy);
        visit.arrival.epoch = symbolic.after(visit.arrival.epoch, 4 + step);
        visit
    }

    /// Counts a return to the parser or to egress, and gives up on the path after `most`.
    pub fn may_return(&mut self, executor: &Executor, path: &Path, most: usize) -> bool {
        self.returns += 1;
        if self.returns > most {
            let reason = format!("a packet goes round a switch more than {most} times");
            executor.cut(path.when, reason, executor.code.program.main.loc);
        }
        self.returns <= most
    }
}
