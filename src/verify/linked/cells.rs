//! Holding sensors to the properties, and the program's own registers to the unlinked switch.

use indexmap::IndexSet;

use super::lockstep::Lockstep;
use super::state::{CELL_BITS, Use, uses};
use super::twin::{Aligner, Marks};
use super::{Deviation, Promise};
use crate::verify::logic::{Bit, Word, resize};
use crate::verify::switch::Departure;
use crate::verify::walk::Visit;
use crate::verify::{SymbolicInputs, Unknown};

/// What a register of the linked switch must be left with.
struct Expected {
    register: String,
    is_sensor: bool,
    when: Bit,
    /// The reading of a cell that has not been used.
    start: Unknown,
    uses: Vec<Use>,
}

impl Lockstep<'_> {
    /// `is_judged` says that the packets leave by a port at which the properties run.
    pub fn compare_cells(
        &mut self,
        visit: &Visit,
        departure: &Departure,
        marks: &Marks,
        is_judged: Bit,
        aligner: &mut Aligner,
    ) {
        let (symbolic, logic, mut found) = (self.symbolic, &self.symbolic.logic, Vec::new());
        let sensors = self.sensors(visit, marks, is_judged).into_iter();
        for expected in sensors.chain(self.own_registers(visit, departure)) {
            // A report that its meter holds back is dropped under the lineage of a clone.
            let outputs =
                self.outcome.outputs.iter().filter(|it| it.sent.is_some() || !expected.is_sensor);
            for output in outputs {
                let both = logic.all([
                    aligner.usual,
                    output.is_copy(symbolic, &departure.copy),
                    expected.when,
                ]);
                if !logic.may(both) {
                    continue;
                }
                let linked = output.uses.get(&expected.register).map_or(&[][..], Vec::as_slice);
                let sides = [&expected.uses[..], linked].map(|uses| {
                    Vec::from_iter(uses.iter().filter_map(|(when, index, value)| {
                        let bits = if expected.is_sensor { CELL_BITS } else { index.len() };
                        let when = logic.may(logic.and(both, *when)).then_some(*when)?;
                        Some((when, aligner.usual_word(&resize(index, bits, false)), value.clone()))
                    }))
                });
                let promise =
                    if expected.is_sensor { Promise::Verdicts } else { Promise::Transparency };
                for (is_used, index, words) in final_cells(symbolic, &expected.start, &sides) {
                    let [value, left] = words.map(|it| aligner.usual_word(&it));
                    let unequal = value.iter().zip(left).map(|(&a, b)| logic.xor(a, b));
                    let here = logic.and(both, is_used);
                    let differs = logic.any(unequal.filter(|&it| logic.may(logic.and(here, it))));
                    logic.hide(&[differs]);
                    let deviation = Deviation::Cell {
                        register: expected.register.clone(),
                        index,
                        expected: value,
                    };
                    found.push((promise, logic.and(here, differs), deviation));
                }
            }
        }
        found
            .into_iter()
            .for_each(|(promise, when, it)| self.note(promise, when, visit.switch, it));
    }

    fn sensors(&self, visit: &Visit, marks: &Marks, is_judged: Bit) -> Vec<Expected> {
        let (logic, build) = (&self.symbolic.logic, self.build);
        Vec::from_iter(build.checker.sensors[visit.switch].iter().map(|(register, sensor)| {
            let stops = [&marks.fired, &marks.reported].map(|it| self.stopped(it, sensor.property));
            let is_exact = build.checker.properties[sensor.property].is_on
                && visit.hops <= build.checker.max_hops;
            let writes = self
                .judge
                .accesses
                .iter()
                .filter(|it| it.object == sensor.name && it.start.is_none());
            Expected {
                register: register.clone(),
                is_sensor: true,
                when: logic.all([is_judged, is_exact.into(), !logic.any(stops)]),
                start: sensor.reading(visit.arrival.epoch),
                uses: writes.map(|it| (it.when, it.index.clone(), it.value.clone())).collect(),
            }
        }))
    }

    fn own_registers(&self, visit: &Visit, departure: &Departure) -> Vec<Expected> {
        let Some((model, _)) = self.net.switches[visit.switch] else { return Vec::new() };
        let own = uses(self.symbolic, model.code().program, &departure.path.journal).into_iter();
        Vec::from_iter(own.map(|(register, uses)| {
            let width = uses.iter().map(|it| it.2.len()).max().unwrap_or(0);
            let start = Unknown::reading(&register, width, visit.arrival.epoch);
            Expected { register, is_sensor: false, when: Bit::TRUE, start, uses }
        }))
    }
}

/// For each cell that either side uses: when it is used, its index, and what each side leaves in it.
fn final_cells(
    symbolic: &SymbolicInputs,
    start: &Unknown,
    sides: &[Vec<Use>; 2],
) -> Vec<(Bit, Word, [Word; 2])> {
    let (logic, all) = (&symbolic.logic, || sides.iter().flatten());
    let width = all().map(|it| it.2.len()).fold(start.width, usize::max);
    let cells = IndexSet::<&Word>::from_iter(all().map(|it| &it.1)).into_iter().map(|index| {
        let first = symbolic.unknown(Unknown { argument: index.clone(), ..start.clone() });
        let left = sides.each_ref().map(|uses| {
            uses.iter().fold(resize(&first, width, false), |old, (when, cell, value)| {
                let is_this = logic.and(*when, logic.equal(cell, index));
                logic.choose(is_this, &resize(value, width, false), &old)
            })
        });
        (logic.any(all().filter(|it| it.1 == *index).map(|it| it.0)), index.clone(), left)
    });
    cells.collect()
}
