//! The ways through a Tofino, as the simulator has them.

mod egress;
mod externs;
mod fields;
mod gress;
mod ingress;
mod model;
mod registers;
mod sums;
mod traffic;

use std::ops::ControlFlow;
use std::rc::Rc;

use self::model::Field;
pub use self::model::TnaModel;
use super::SymbolicInputs;
use super::execute::{Executor, Journal, Merge, Path};
use super::snapshot::Snapshot;
use super::switch::{Arrival, Options, Sink, Visit, Wiring};
use crate::arch::tna::Intrinsic;
use crate::network::topology::Port;

pub struct Switch<'a> {
    pub executor: Executor<'a>,
    model: &'a TnaModel<'a>,
    max_returns: usize,
    cpu_port: Option<Port>,
    recirculating: Vec<Port>,
}

fn for_tm(name: &'static str) -> Field {
    Field(Intrinsic::IngressForTm, name)
}

impl<'a> Switch<'a> {
    pub fn new(
        symbolic: &'a SymbolicInputs,
        (model, snapshot): (&'a TnaModel, &'a Snapshot),
        Wiring { cpu_port, is_linked }: Wiring,
        mut options: Options,
    ) -> Self {
        // Egress parses what ingress emits, so that must be known.
        if options.merge == Merge::Everything {
            options.merge = Merge::Shapes;
        }
        let inner = model.chip.recirculation_ports();
        Switch {
            executor: options.executor(symbolic, &model.code, snapshot, model),
            model,
            max_returns: options.max_returns,
            cpu_port,
            recirculating: inner.filter(|&it| cpu_port != Some(it) && !is_linked(it)).collect(),
        }
    }

    pub fn receive(&self, arrival: &Arrival, sink: &mut Sink) -> ControlFlow<()> {
        let mut visit = Visit::new(arrival);
        // Their types are another program's.
        visit.arrival.frame.headers = Rc::default();
        self.ingress(&visit, &Journal::default(), None, sink)
    }

    pub fn parse(&self, arrival: &Arrival) -> Vec<Path> {
        self.parse_ingress(arrival, &Journal::default(), None).1
    }
}
