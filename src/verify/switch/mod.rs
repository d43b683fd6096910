//! A switch of any architecture, and what the architectures share.

mod copies;
mod fields;
mod queues;
mod state;
mod timing;
mod visit;
mod written;

use std::ops::ControlFlow;

pub use self::copies::Copies;
pub use self::queues::{Queue, Queues};
pub use self::timing::Timing;
pub use self::visit::*;
pub use self::written::written_externs;
use super::execute::{Code, Cut, Executor, PARSER_ERROR, Path, Value};
use super::logic::{Bit, Logic, Word};
use super::snapshot::Snapshot;
use super::{Epoch, SymbolicInputs, tna, v1model};
use crate::arch::Dialect;
use crate::network::topology::Port;
use crate::p4::typed::{Program, TypeId};
use crate::source::Diagnostic;

/// All that switches which run one program have in common.
pub enum SwitchModel<'p> {
    V1model(v1model::V1Model<'p>),
    Tna(tna::TnaModel<'p>),
}

/// What a switch's ports are used for.
#[derive(Clone, Copy)]
pub struct Wiring<'w> {
    pub cpu_port: Option<Port>,
    pub is_linked: &'w dyn Fn(Port) -> bool,
}

pub enum Switch<'a> {
    V1model(v1model::Switch<'a>),
    Tna(tna::Switch<'a>),
}

impl<'p> SwitchModel<'p> {
    /// The simulator must accept the program.
    pub fn new(program: &'p Program) -> Result<SwitchModel<'p>, Diagnostic> {
        match Dialect::of(program) {
            Dialect::Bmv2 => v1model::V1Model::new(program).map(SwitchModel::V1model),
            Dialect::Plain => tna::TnaModel::new(program).map(SwitchModel::Tna),
        }
    }

    pub fn code(&self) -> &Code<'p> {
        match self {
            SwitchModel::V1model(model) => &model.code,
            SwitchModel::Tna(model) => &model.code,
        }
    }

    /// The types of the structs of headers that parsers fill.
    pub fn header_structs(&self) -> Vec<TypeId> {
        match self {
            SwitchModel::V1model(model) => vec![model.pipeline.headers],
            SwitchModel::Tna(model) => model.header_structs(),
        }
    }

    /// The type of [`HEADERS`] in a memory, and how many bytes its parser saw before the frame.
    pub fn parsed(&self, memory: &[Value]) -> (TypeId, usize) {
        match self {
            SwitchModel::V1model(model) => (model.pipeline.headers, 0),
            SwitchModel::Tna(model) => model.parsed(memory),
        }
    }

    /// Whether the parser that left this memory found the frame wrong.
    pub fn is_refused(&self, logic: &Logic, memory: &[Value]) -> Bit {
        let checksum = match self {
            SwitchModel::V1model(model) => model.get(memory, "checksum_error"),
            SwitchModel::Tna(_) => Word::new(),
        };
        logic.any(memory[PARSER_ERROR].bits().iter().copied().chain(checksum))
    }

    /// Each type that the first name of a property's `%` path has in some control.
    pub fn roots_of(&self, path: &str) -> Vec<TypeId> {
        match self {
            SwitchModel::V1model(model) => Vec::from_iter(model.root_of(path).map(|(_, ty)| ty)),
            SwitchModel::Tna(model) => model.roots_of(path),
        }
    }

    /// The value of a property's `%` path.
    pub fn read(&self, at: (&SymbolicInputs, Epoch), memory: &[Value], path: &str) -> Option<Word> {
        match self {
            SwitchModel::V1model(model) => {
                let (slot, ty) = model.root_of(path)?;
                model.code.read(&at.0.logic, (&memory[slot], ty), path)
            }
            SwitchModel::Tna(model) => model.read(at, memory, path),
        }
    }
}

impl<'a> Switch<'a> {
    pub fn new(
        symbolic: &'a SymbolicInputs,
        (model, snapshot): (&'a SwitchModel, &'a Snapshot),
        wiring: Wiring,
        options: Options,
    ) -> Self {
        match model {
            SwitchModel::V1model(it) => {
                Switch::V1model(v1model::Switch::new(symbolic, it, snapshot, options))
            }
            SwitchModel::Tna(it) => {
                Switch::Tna(tna::Switch::new(symbolic, (it, snapshot), wiring, options))
            }
        }
    }

    /// Gives `sink` every departure, depth first, until it breaks.
    pub fn receive(&self, arrival: &Arrival, sink: &mut Sink) -> ControlFlow<()> {
        match self {
            Switch::V1model(switch) => switch.receive(arrival, sink),
            Switch::Tna(switch) => switch.receive(arrival, sink),
        }
    }

    /// The paths at the start of ingress.
    pub fn parse(&self, arrival: &Arrival) -> Vec<Path> {
        match self {
            Switch::V1model(switch) => switch.parse(arrival),
            Switch::Tna(switch) => switch.parse(arrival),
        }
    }

    /// What has been given up on since the last call.
    pub fn take_cuts(&self) -> Vec<Cut> {
        self.executor().cuts.take()
    }

    pub fn executor(&self) -> &Executor<'a> {
        match self {
            Switch::V1model(switch) => &switch.executor,
            Switch::Tna(switch) => &switch.executor,
        }
    }
}
