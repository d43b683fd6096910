//! The traffic manager: copies, queues, and the ports that lead back to ingress.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::pipeline::Run;
use crate::arch::tna::FCS_BYTES;
use crate::network::topology::Port;
use crate::sim::device::MAX_FRAME_BYTES;
use crate::sim::device::queues::{Backlog, QueueId};
use crate::sim::device::replication::Session;
use crate::sim::scene::Tag;
use crate::sim::{CopyCause, DropReason, EventKind};

/// Queue depths count cells of this size.
const CELL_BYTES: usize = 80;

pub struct Packet {
    pub tag: Tag,
    pub bytes: Vec<u8>,
    /// What egress is told: that of the frame that arrived, whatever ingress has added.
    pub length: u64,
    pub bypasses_egress: bool,
    pub queue: u64,
    pub class: u64,
}

/// A multicast copy's replication id, and whether it is the first with that id.
type Replica = (u16, bool);

pub struct Queued {
    pub packet: Packet,
    pub replica: Option<Replica>,
    pub since: u64,
    pub cells_ahead: u64,
    id: QueueId,
}

pub struct Manager {
    /// Packets that need not wait.
    ready: VecDeque<Queued>,
    backlog: Backlog<Queued>,
    cells: FxHashMap<QueueId, u64>,
}

impl Manager {
    pub fn new() -> Manager {
        Manager { ready: VecDeque::new(), backlog: Backlog::new(), cells: FxHashMap::default() }
    }

    pub fn next_due(&self) -> Option<u64> {
        self.backlog.next_due()
    }
}

impl Packet {
    fn cells(&self) -> u64 {
        self.bytes.len().div_ceil(CELL_BYTES) as u64
    }
}

impl Run<'_, '_> {
    pub fn fork(&mut self, packet: &Packet, cause: CopyCause) -> Packet {
        let tag = self.scene.fork(packet.tag, cause);
        Packet { tag, bytes: self.scene.traffic.buffer(&packet.bytes), ..*packet }
    }

    /// Sends the packet to a port, and a copy to each port of `groups`, where 0 is no group.
    pub fn replicate(&mut self, packet: Packet, port: Option<Port>, groups: &[u16]) {
        let (mut groups, mut copies) = (groups.iter().filter(|&&group| group != 0), 0);
        for &group in groups.clone() {
            let mut last_rid = None;
            for (port, rid) in self.state.replication.copies(group).to_vec() {
                let copy = self.fork(&packet, CopyCause::Multicast);
                self.enqueue(copy, port, Some((rid, last_rid.replace(rid) != Some(rid))));
                copies += 1;
            }
        }
        match (port, groups.next()) {
            (Some(port), _) => self.enqueue(packet, port, None),
            (None, None) => self.scene.discard(packet.tag, packet.bytes, DropReason::Ingress),
            (None, Some(&group)) if copies == 0 => {
                self.scene.discard(
                    packet.tag,
                    packet.bytes,
                    DropReason::EmptyMulticastGroup(group),
                );
            }
            (None, Some(_)) => {
                self.scene.traffic.recycle(packet.bytes);
                self.scene.end(packet.tag, EventKind::Replicated { switch: self.scene.switch });
            }
        }
    }

    /// A session that is not configured makes no copy.
    pub fn mirror(&mut self, original: Tag, session: u32, bytes: Vec<u8>, cause: CopyCause) {
        let Some(session) = self.state.replication.session(session) else { return };
        let (tag, length) = (self.scene.fork(original, cause), bytes.len() as u64 + FCS_BYTES);
        let packet = Packet { tag, bytes, length, bypasses_egress: false, queue: 0, class: 0 };
        match session {
            Session::Port(port) => self.enqueue(packet, port, None),
            Session::Group(group) => self.replicate(packet, None, &[group]),
        }
    }

    pub fn enqueue(&mut self, packet: Packet, port: Port, replica: Option<Replica>) {
        if packet.bytes.len() > MAX_FRAME_BYTES {
            return self.scene.discard(packet.tag, packet.bytes, DropReason::Runaway);
        }
        let highest = self.state.queues.priorities() - 1;
        let id = (port, packet.queue.min(highest.into()) as u8);
        let due = match self.state.queues.admit(id, self.scene.now) {
            Ok((_, due)) => due,
            Err(reason) => return self.scene.discard(packet.tag, packet.bytes, reason),
        };
        let mut queued = Queued { packet, replica, since: self.scene.now, cells_ahead: 0, id };
        let Some(due) = due else { return self.manager.ready.push_back(queued) };
        let cells = self.manager.cells.entry(id).or_default();
        queued.cells_ahead = std::mem::replace(cells, *cells + queued.packet.cells());
        self.manager.backlog.hold(id, due, queued);
    }

    /// The next packet that may go, and how many cells it leaves behind.
    fn dequeue(&mut self) -> Option<(Queued, u64)> {
        if let Some(queued) = self.manager.ready.pop_front() {
            return Some((queued, 0));
        }
        let (.., queued) = self.manager.backlog.release(&mut self.state.queues, self.scene.now)?;
        let cells = self.manager.cells.entry(queued.id).or_default();
        *cells -= queued.packet.cells();
        Some((queued, *cells))
    }

    pub fn drain(&mut self) {
        while let Some((queued, cells_behind)) = self.dequeue() {
            let port = queued.id.0;
            match queued.packet.bypasses_egress {
                true => self.transmit(queued.packet.tag, port, queued.packet.bytes),
                false => self.egress(queued, port, cells_behind),
            }
        }
    }

    /// A port that the topology uses for something else does not recirculate.
    pub fn transmit(&mut self, tag: Tag, port: Port, frame: Vec<u8>) {
        let is_taken =
            || self.state.cpu_port == Some(port) || self.state.linked_ports.contains(&port);
        if !self.model.chip.recirculation_ports().contains(&port) || is_taken() {
            return self.scene.traffic.sent.push((tag, port, frame));
        }
        self.scene.tell(tag, EventKind::Recirculated { switch: self.scene.switch });
        self.ingress(tag, port, frame, None);
    }
}
