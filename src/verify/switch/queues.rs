//! The queues between ingress and egress.

use std::ops::ControlFlow;

use super::{Drop, Fate, Sink, Visit};
use crate::network::topology::Port;
use crate::verify::execute::{Executor, Path};
use crate::verify::logic::{Bit, Logic, Word, number, resize};

const MAX_PRIORITIES: u8 = 8;
const DEFAULT_DEPTH: u64 = 64;
const PRIORITY_BITS: usize = 8;

/// A value for the queues of one port and priority, or of all where none is given. The last wins.
type Setting = (Option<Port>, Option<u8>, u64);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Queues {
    /// How many each port starts with. With no topology to say, it has all.
    pub per_port: Option<u8>,
    pub depths: Vec<Setting>,
    pub rates: Vec<Setting>,
}

/// The queue that packets wait in.
#[derive(Clone)]
pub struct Queue {
    pub priority: Word,
    pub depth: Word,
    /// Zero for no limit.
    pub rate: Word,
}

impl Queues {
    /// A command that names a priority above 0 gives each port all of them.
    pub fn count(&self) -> u8 {
        let names_another = self.depths.iter().chain(&self.rates).any(|it| it.1 > Some(0));
        self.per_port.filter(|_| !names_another).unwrap_or(MAX_PRIORITIES)
    }

    pub fn find(&self, logic: &Logic, port: &[Bit], priority: &[Bit]) -> Queue {
        let value = |settings: &[Setting], usual: u64| {
            settings.iter().fold(number(usual, 64), |earlier, &(at, level, value)| {
                let tests =
                    [at.map(|it| logic.is(port, it)), level.map(|it| logic.is(priority, it))];
                logic.choose(logic.all(tests.into_iter().flatten()), &number(value, 64), &earlier)
            })
        };
        Queue {
            priority: resize(priority, PRIORITY_BITS, false),
            depth: value(&self.depths, DEFAULT_DEPTH),
            rate: value(&self.rates, 0),
        }
    }
}

impl Queue {
    /// All that tells it from another.
    pub fn settings(&self) -> Word {
        [&self.priority[..], &self.depth, &self.rate].concat()
    }

    /// When it is the one queue that a port starts with, as it starts.
    pub fn is_default(&self, logic: &Logic) -> Bit {
        let is_first = logic.is(&self.priority, 0u8);
        logic.all([is_first, logic.is(&self.depth, DEFAULT_DEPTH), logic.is(&self.rate, 0u8)])
    }
}

impl Visit {
    /// Drops the packets whose queue is missing or has no room at all, and gives those that are left.
    pub fn enqueue(
        &mut self,
        executor: &Executor,
        mut path: Path,
        (queue, exists): (Queue, Bit),
        sink: &mut Sink,
    ) -> ControlFlow<(), Option<Path>> {
        let logic = &executor.symbolic.logic;
        let is_admitted = logic.and(exists, !logic.is(&queue.depth, 0u8));
        let lost = logic.and(path.when, !is_admitted);
        if logic.may(lost) {
            let lost = Path { when: lost, ..path.clone() };
            self.depart(executor.symbolic, lost, Fate::Dropped(Drop::NoQueue), sink)?;
            path.when = logic.and(path.when, is_admitted);
            if !logic.may(path.when) {
                return ControlFlow::Continue(None);
            }
        }
        self.queues.push(queue);
        ControlFlow::Continue(Some(path))
    }
}
