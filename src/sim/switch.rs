//! A compiled program, and one switch that runs it.

use std::sync::Arc;

use num_bigint::BigUint;

use super::scene::{Scene, Traffic};
use super::v1model::{Device, Model};
use super::{DropReason, Event, EventKind};
use crate::network::entries::Command;
use crate::network::topology::Port;
use crate::p4::typed::Program;
use crate::source::Diagnostic;

/// How far the clock of a switch on its own moves between frames.
const FRAME_GAP_NS: u64 = 1000;

/// A compiled program. Its clones, and the switches built from it, share the code.
#[derive(Clone)]
pub struct Executable(Arc<Model>);

impl Executable {
    pub fn compile(program: &Program) -> Result<Executable, Diagnostic> {
        Ok(Executable(Arc::new(Model::compile(program)?)))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Count {
    pub packets: u64,
    pub bytes: u64,
}

/// What became of a frame and its copies.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    pub frames: Vec<(Port, Vec<u8>)>,
    pub drops: Vec<DropReason>,
}

pub struct Switch {
    pub(super) model: Arc<Model>,
    pub(super) device: Device,
    /// Used only outside a network.
    now: u64,
}

impl Switch {
    pub fn new(executable: &Executable) -> Switch {
        Switch { model: executable.0.clone(), device: Device::new(&executable.0), now: 0 }
    }

    /// Objects go by their full control-plane names.
    pub fn apply(&mut self, command: &Command) -> Result<(), String> {
        self.device.apply(&self.model, command)
    }

    /// Gives each port `count` queues, as `simple_switch --priority-queues` does.
    pub fn set_priority_queues(&mut self, count: u8) {
        self.device.queues.set_priorities(count);
    }

    /// Runs one frame through the switch on its own, until its queues are empty.
    pub fn process(&mut self, port: Port, frame: &[u8]) -> Outcome {
        let (mut traffic, mut drops) = (Traffic::new(0), Vec::new());
        let observer = &mut |event: Event| {
            if let EventKind::Dropped { reason, .. } = event.kind {
                drops.push(reason);
            }
        };
        let (_, tag) = traffic.open();
        let mut scene =
            Scene { traffic: &mut traffic, observer, now: self.now, switch: 0, tracing: false };
        self.device.receive(&self.model, &mut scene, tag, port, frame.to_vec());
        while let Some(time) = self.device.next_wake() {
            scene.now = time;
            self.device.wake(&self.model, &mut scene);
        }
        self.now = scene.now.saturating_add(FRAME_GAP_NS);
        let frames = traffic.sent.into_iter().map(|(_, port, frame)| (port, frame)).collect();
        Outcome { frames, drops }
    }

    /// The index of a direct counter is the handle of a table's entry.
    pub fn counter(&self, name: &str, index: u32) -> Option<Count> {
        self.device.counter(&self.model, name, index)
    }

    pub fn register(&self, name: &str, index: u32) -> Option<BigUint> {
        self.device.register(&self.model, name, index)
    }
}
