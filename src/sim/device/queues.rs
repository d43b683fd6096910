//! The queues between ingress and egress. A packet waits in one only if it has a rate.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::network::topology::Port;
use crate::sim::DropReason;

const DEFAULT_DEPTH: u32 = 64;
/// Each port starts with one queue. A command that names another gives it one for every priority.
const PRIORITIES: u8 = 8;

/// A port and a priority.
pub type QueueId = (Port, u8);

#[derive(Clone, Copy)]
pub struct Queue {
    pub depth: u32,
    /// The time between packets.
    pub gap_ns: u64,
    waiting: u32,
    last_due: Option<u64>,
}

pub struct Queues {
    priorities: u8,
    is_configured: bool,
    /// The settings of the ports that are not in `ports`.
    unused: [Queue; PRIORITIES as usize],
    ports: BTreeMap<Port, [Queue; PRIORITIES as usize]>,
}

impl Queues {
    pub fn new() -> Self {
        let queue = Queue { depth: DEFAULT_DEPTH, gap_ns: 0, waiting: 0, last_due: None };
        Queues {
            priorities: 1,
            is_configured: false,
            unused: [queue; PRIORITIES as usize],
            ports: BTreeMap::new(),
        }
    }

    pub fn set_priorities(&mut self, count: u8) {
        self.priorities = count.clamp(1, PRIORITIES);
    }

    pub fn priorities(&self) -> u8 {
        self.priorities
    }

    /// Changes the queues of one port and priority, or of all where none is given.
    pub fn configure(
        &mut self,
        port: Option<Port>,
        priority: Option<u8>,
        change: impl Fn(&mut Queue),
    ) -> Result<(), String> {
        let chosen = match priority {
            Some(PRIORITIES..) => return Err(format!("priorities go up to {}", PRIORITIES - 1)),
            Some(priority) => usize::from(priority)..usize::from(priority) + 1,
            None => 0..PRIORITIES.into(),
        };
        if chosen.start > 0 {
            self.priorities = PRIORITIES;
        }
        self.is_configured = true;
        let change_port = |queues: &mut [Queue; PRIORITIES as usize]| {
            queues[chosen.clone()].iter_mut().for_each(&change)
        };
        match port {
            Some(port) => change_port(self.ports.entry(port).or_insert(self.unused)),
            None => self.ports.values_mut().chain([&mut self.unused]).for_each(change_port),
        }
        Ok(())
    }

    /// Finds room for a packet. Returns how many wait before it and, if it must wait too, until when.
    #[inline]
    pub fn admit(
        &mut self,
        (port, priority): QueueId,
        now: u64,
    ) -> Result<(u32, Option<u64>), DropReason> {
        if priority >= self.priorities {
            return Err(DropReason::NoSuchQueue(priority));
        } else if !self.is_configured {
            return Ok((0, None));
        }
        let queue = &mut self.ports.entry(port).or_insert(self.unused)[usize::from(priority)];
        if queue.waiting >= queue.depth {
            return Err(DropReason::QueueFull(port));
        }
        let due = queue.last_due.map_or(now, |last| now.max(last.saturating_add(queue.gap_ns)));
        let (ahead, must_wait) = (queue.waiting, due > now || queue.waiting > 0);
        queue.last_due = Some(due);
        queue.waiting += u32::from(must_wait);
        Ok((ahead, must_wait.then_some(due)))
    }
}

/// The packets that wait in the queues.
pub struct Backlog<T> {
    /// By when each is due, then the highest priority, then the order of arrival.
    waiting: BTreeMap<(u64, Reverse<u8>, u64), (Port, T)>,
    arrivals: u64,
}

impl<T> Backlog<T> {
    pub fn new() -> Self {
        Backlog { waiting: BTreeMap::new(), arrivals: 0 }
    }

    /// Holds a packet that [`Queues::admit`] told to wait.
    pub fn hold(&mut self, (port, priority): QueueId, due: u64, packet: T) {
        self.waiting.insert((due, Reverse(priority), self.arrivals), (port, packet));
        self.arrivals += 1;
    }

    #[inline]
    pub fn next_due(&self) -> Option<u64> {
        self.waiting.first_key_value().map(|((due, ..), _)| *due)
    }

    /// A packet that is due, with its port and how many it leaves behind.
    pub fn release(&mut self, queues: &mut Queues, now: u64) -> Option<(Port, u32, T)> {
        let first = self.waiting.first_entry().filter(|first| first.key().0 <= now)?;
        let ((_, Reverse(priority), _), (port, packet)) = first.remove_entry();
        let queue = &mut queues.ports.get_mut(&port)?[usize::from(priority)];
        queue.waiting -= 1;
        Some((port, queue.waiting, packet))
    }
}
