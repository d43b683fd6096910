//! A compiled program, and one switch that runs it.

use std::sync::Arc;

use num_bigint::BigUint;

use super::context::{SwitchContext, Traffic};
use super::device::objects::Count;
use super::device::{Driver, State};
use super::{DropReason, Event, EventKind, pna, tna, v1model};
use crate::arch::Architecture;
use crate::network::entries::{Command, Update};
use crate::network::topology::Port;
use crate::p4::typed::Program;
use crate::source::Diagnostic;

/// How far the clock of a switch on its own moves between frames.
const FRAME_GAP_NS: u64 = 1000;

/// A compiled program. Its clones, and the switches built from it, share the code.
#[derive(Clone)]
pub struct Executable(ByArchitecture);

#[derive(Clone)]
enum ByArchitecture {
    V1model(Arc<v1model::V1Executable>),
    Tna(Arc<tna::TnaExecutable>),
    Pna(Arc<pna::PnaExecutable>),
}

impl Executable {
    /// For the architecture that the program's `main` has.
    pub fn compile(program: &Program) -> Result<Executable, Diagnostic> {
        Ok(Executable(match Architecture::of(program)? {
            Architecture::Tna | Architecture::T2na => {
                ByArchitecture::Tna(tna::TnaExecutable::compile(program)?.into())
            }
            Architecture::Pna => ByArchitecture::Pna(pna::PnaExecutable::compile(program)?.into()),
            Architecture::V1model => {
                ByArchitecture::V1model(v1model::V1Executable::compile(program)?.into())
            }
        }))
    }
}

/// What became of a frame and its copies.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SwitchOutput {
    pub frames: Vec<(Port, Vec<u8>)>,
    pub drops: Vec<DropReason>,
}

pub struct Switch {
    pub(super) state: State,
    pub(super) device: Box<dyn Driver>,
    /// Used only outside a network.
    pub(super) now: u64,
}

impl Switch {
    pub fn new(executable: &Executable) -> Switch {
        let (image, device): (_, Box<dyn Driver>) = match &executable.0 {
            ByArchitecture::V1model(model) => (&model.image, Box::new(v1model::Device::new(model))),
            ByArchitecture::Tna(model) => (&model.image, Box::new(tna::Device::new(model))),
            ByArchitecture::Pna(model) => (&model.image, Box::new(pna::Device(Arc::clone(model)))),
        };
        Switch { state: State::new(image), device, now: 0 }
    }

    /// Objects go by their full control-plane names.
    pub fn apply(&mut self, command: &Command) -> Result<(), String> {
        self.state.apply(command)
    }

    pub fn update(&mut self, update: &Update) -> Result<(), String> {
        self.state.update(update)
    }

    /// Gives each port `count` queues, as `simple_switch --priority-queues` does.
    pub fn set_priority_queues(&mut self, count: u8) {
        self.state.queues.set_priorities(count);
    }

    /// Where a Tofino's `copy_to_cpu` goes. In a network, the topology says.
    pub fn set_cpu_port(&mut self, port: Port) {
        self.state.cpu_port = Some(port);
    }

    /// Runs one frame through the switch on its own, until its queues are empty.
    pub fn process(&mut self, port: Port, frame: &[u8]) -> SwitchOutput {
        self.run(port, frame, None)
    }

    /// The same, with every event and step told to `tracer`.
    pub fn trace(
        &mut self,
        port: Port,
        frame: &[u8],
        tracer: &mut dyn FnMut(Event),
    ) -> SwitchOutput {
        self.run(port, frame, Some(tracer))
    }

    fn run(
        &mut self,
        port: Port,
        frame: &[u8],
        mut tracer: Option<&mut dyn FnMut(Event)>,
    ) -> SwitchOutput {
        let tracing = tracer.is_some();
        let (mut traffic, mut drops) = (Traffic::new(0), Vec::new());
        let observer = &mut |event: Event| {
            if let EventKind::Dropped { reason, .. } = event.kind {
                drops.push(reason);
            }
            tracer.iter_mut().for_each(|tracer| tracer(event));
        };
        let (_, tag) = traffic.open();
        let mut context =
            SwitchContext { traffic: &mut traffic, observer, now: self.now, switch: 0, tracing };
        self.device.receive(&mut self.state, &mut context, tag, port, frame.to_vec());
        while let Some(time) = self.device.next_wake() {
            context.now = time;
            self.device.wake(&mut self.state, &mut context);
        }
        self.now = context.now.saturating_add(FRAME_GAP_NS);
        let frames = traffic.sent.into_iter().map(|(_, port, frame)| (port, frame)).collect();
        SwitchOutput { frames, drops }
    }

    /// The index of a direct counter is the handle of a table's entry.
    pub fn counter(&self, name: &str, index: u32) -> Option<Count> {
        self.state.counter(name, index)
    }

    pub fn register(&self, name: &str, index: u32) -> Option<BigUint> {
        self.register_in_pipe(name, 0, index)
    }

    /// Each pipe of a Tofino has its own registers. A pair is joined, with its first field on top.
    pub fn register_in_pipe(&self, name: &str, pipe: usize, index: u32) -> Option<BigUint> {
        self.state.register(name, pipe, index)
    }
}
