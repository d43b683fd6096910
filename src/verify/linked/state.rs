//! Giving both networks the same state.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::p4::typed::Program;
use crate::verify::execute::{Journal, Note};
use crate::verify::logic::{Answer, Bit, Word, resize};
use crate::verify::{Epoch, Idle, SymbolicInputs, Unknown};

/// How many bits of an index tell a sensor's cells apart.
pub const CELL_BITS: usize = 32;

#[derive(Debug, Clone)]
pub struct Sensor {
    pub property: usize,
    /// As the property's readings are named.
    pub name: String,
    pub width: usize,
    pub is_written_in_init: bool,
}

/// When a cell was read or written, its index, and what it then held.
pub type Use = (Bit, Word, Word);

impl Sensor {
    /// With no cell yet.
    pub fn reading(&self, epoch: Epoch) -> Unknown {
        Unknown::reading(&self.name, self.width, epoch)
    }
}

impl SymbolicInputs {
    /// If the register holds a sensor: what the property finds in this cell, and whether the writes
    /// of earlier blocks count. Those for another copy of the packet must not, since the property
    /// gives all copies the same reading.
    pub(in crate::verify) fn sensor_cell(
        &self,
        register: &str,
        index: &[Bit],
    ) -> Option<(Word, bool)> {
        let (sensor, epoch) = self.sensors.borrow().get(register)?.clone();
        let reading =
            Unknown { argument: resize(index, CELL_BITS, false), ..sensor.reading(epoch) };
        Some((self.unknown(reading), sensor.is_written_in_init))
    }
}

/// By register, in each packet's order.
pub fn uses(
    symbolic: &SymbolicInputs,
    program: &Program,
    journal: &Journal,
) -> BTreeMap<String, Vec<Use>> {
    let mut uses = BTreeMap::<String, Vec<Use>>::new();
    let cells = journal.find(&symbolic.logic, |note| match note {
        Note::Cell { register, index, value } => Some((*register, index, value)),
        _ => None,
    });
    for (when, (register, index, value)) in cells {
        let name = program[register].path.clone();
        uses.entry(name).or_default().push((when, index.clone(), value.clone()));
    }
    uses
}

/// Whether the meter on reports lets every one through.
pub fn is_within_limit(symbolic: &SymbolicInputs, meter: &str) -> Bit {
    let unknowns = symbolic.unknowns.borrow();
    let colours = unknowns.iter().filter(|(unknown, _)| unknown.name.ends_with(meter));
    !symbolic.logic.any(colours.flat_map(|(_, word)| word.iter().copied()))
}

/// Whether it holds back one of the reports on which `bit` depends.
pub fn holds_back(symbolic: &SymbolicInputs, meter: &str, bit: Bit) -> Bit {
    let colours = symbolic.unknowns_in(bit).into_iter().filter(|it| it.0.name.ends_with(meter));
    symbolic.logic.any(colours.flat_map(|it| it.1))
}

/// `bit`, where a reading or a hash has one value for one argument, however that was computed.
pub fn tied(symbolic: &SymbolicInputs, bit: Bit) -> Bit {
    let (logic, mut tied, mut count) = (&symbolic.logic, bit, 0);
    loop {
        let unknowns = symbolic.unknowns_in(tied);
        if unknowns.len() <= count {
            return tied;
        }
        count = unknowns.len();
        let mut alike = IndexMap::<_, Vec<(Word, Word)>>::new();
        for (Unknown { kind, name, width, epoch, mut argument, idle }, value) in unknowns {
            let shape = argument.len();
            let algorithm = match idle {
                Idle::Any => None,
                Idle::Value(loaded) => {
                    argument.extend(loaded);
                    None
                }
                Idle::Hash { algorithm, data, modulus } => {
                    let length = data.len();
                    argument.extend(data.into_iter().chain(modulus.unwrap_or_default()));
                    Some((algorithm, length))
                }
            };
            let key = (kind, name, width, epoch, algorithm, shape, argument.len());
            alike.entry(key).or_default().push((argument, value));
        }
        let pairs = alike.values().flat_map(|all| {
            all.iter().enumerate().flat_map(|(at, one)| all[..at].iter().map(move |it| (one, it)))
        });
        let ties = logic.all(pairs.map(|(one, other)| {
            logic.or(!logic.equal(&one.0, &other.0), logic.equal(&one.1, &other.1))
        }));
        logic.hide(&[ties]);
        tied = logic.and(bit, ties);
    }
}

/// True only if no packet and state have it. It computes no hash, so it may say no wrongly.
pub fn is_never(symbolic: &SymbolicInputs, bit: Bit) -> bool {
    let logic = &symbolic.logic;
    !logic.may(bit) || matches!(logic.solve(tied(symbolic, bit)), Answer::Impossible)
}
