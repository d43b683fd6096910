//! `queue_length` and `hop_latency`, from the switch's own readings.

use super::{Departure, SwitchModel};
use crate::verify::SymbolicInputs;
use crate::verify::logic::{Word, number, resize};

#[derive(Clone)]
pub struct Timing {
    pub queue_length: Word,
    /// In nanoseconds.
    pub hop_latency: Word,
}

impl SwitchModel<'_> {
    /// Nothing for packets that did not wait in a queue, or that bypassed a Tofino's egress.
    pub fn timing(&self, symbolic: &SymbolicInputs, departure: &Departure) -> Option<Timing> {
        let (logic, arrived, left) = (&symbolic.logic, &departure.arrived, &departure.path.memory);
        departure.queues.first()?;
        let (depth, hop_latency) = match self {
            SwitchModel::V1model(model) => {
                let start = model.get(arrived, "ingress_global_timestamp");
                let microseconds =
                    logic.difference(&model.get(left, "egress_global_timestamp"), &start);
                let latency =
                    logic.product(&resize(&microseconds, 32, false), &number(1000u16, 32));
                (model.get(left, "deq_qdepth"), latency)
            }
            SwitchModel::Tna(model) => {
                let [depth, start, end] = model.readings(arrived, left)?;
                (depth, logic.difference(&resize(&end, 32, false), &resize(&start, 32, false)))
            }
        };
        Some(Timing { queue_length: resize(&depth, 32, false), hop_latency })
    }
}
