//! What a switch keeps between packets, which a proof cannot know.

use num_bigint::BigUint;

use crate::network::entries::UnreadKind;
use crate::p4::typed::{ExternId, Loc};
use crate::verify::execute::{Note, NotedCall, Run};
use crate::verify::logic::{Bit, Word, constant, number, resize};
use crate::verify::snapshot::Snapshot;
use crate::verify::{Idle, Unknown};

impl Run<'_> {
    /// A reading that may differ from every earlier one.
    pub fn fresh(&mut self, name: &str, width: usize, idle: Idle, loc: Loc) -> Word {
        let is_reading =
            |note: &Note| matches!(note, Note::Called { call: NotedCall::Reading, .. });
        let earlier = self.notes().iter().filter(|it| is_reading(&it.1)).count();
        let epoch = self.on.symbolic.after(self.epoch, usize::MAX - earlier);
        self.note(Note::Called { call: NotedCall::Reading, loc });
        self.on.symbolic.unknown(Unknown { idle, ..Unknown::reading(name, width, epoch) })
    }

    /// Green, yellow or red, as 0, 1 or 2.
    pub fn colour(&mut self, meter: ExternId) -> Word {
        let object = &self.program[meter];
        let raw = self.fresh(&object.path, 2, Idle::Value(number(0u8, 2)), object.loc);
        vec![self.logic.and(raw[0], !raw[1]), raw[1]]
    }

    /// What a command has put in a cell, or else `initial`.
    pub fn loaded_cell(&self, register: ExternId, index: &[Bit], initial: Word) -> Word {
        let (logic, name, width) = (self.logic, &self.program[register].path, initial.len());
        let (symbolic, snapshot) = (self.on.symbolic, self.on.snapshot);
        let write = |others: Word, when: Bit, cell: u32, value: &BigUint| {
            logic.choose(logic.and(when, logic.is(index, cell)), &constant(value, width), &others)
        };
        let differs = |it: &Snapshot| it.registers.get(name) != snapshot.registers.get(name);
        let versions = snapshot.versions(symbolic, differs).into_iter().map(|(when, version)| {
            let loaded = version.registers.get(name).into_iter().flatten();
            (when, loaded.fold(initial.clone(), |word, it| write(word, Bit::TRUE, *it.0, it.1)))
        });
        let versions = Vec::from_iter(versions);
        let loaded = logic.select(&Vec::from_iter(versions.iter().map(|it| (it.0, &it.1[..]))));
        let told = snapshot.failures.writes.iter().filter(|it| it.register == *name);
        told.fold(loaded, |word, it| write(word, symbolic.is_down(it.link), it.index, &it.value))
    }

    /// Other packets may have left anything in a cell, but none comes between two steps of a block.
    /// `start` is what it holds on a switch that has just started, and for good if no code writes it.
    pub fn read_cell(&mut self, register: ExternId, index: &[Bit], start: Word) -> Word {
        let (logic, name, width) = (self.logic, &self.program[register].path, start.len());
        let is_unread = self.on.snapshot.why_unread(UnreadKind::Register, name).is_some();
        let sensor = self.on.symbolic.sensor_cell(name, index);
        if sensor.is_none()
            && !(is_unread || self.on.snapshot.is_open || self.on.code.written.contains(&register))
        {
            return start;
        }
        let overlay = |earlier: Word, (when, note): (Bit, &Note)| match note {
            Note::Cell { register: used, index: cell, value } if *used == register => {
                let is_same = logic.and(when, logic.equal(cell, index));
                logic.choose(is_same, &resize(value, width, false), &earlier)
            }
            _ => earlier,
        };
        let cells = self.earlier.find(logic, |it| matches!(it, Note::Cell { .. }).then_some(it));
        if let Some((reading, follows_init)) = sensor {
            // As for the property, no other packet comes between ingress and egress.
            let own = self.notes().iter().map(|(when, note)| (*when, note));
            return cells
                .filter(|_| follows_init)
                .chain(own)
                .fold(resize(&reading, width, false), overlay);
        }
        let (argument, idle) = (index.to_vec(), Idle::Value(cells.fold(start.clone(), overlay)));
        let idle = if is_unread { Idle::Any } else { idle };
        let unknown = Unknown { argument, idle, ..Unknown::reading(name, width, self.epoch) };
        let found = self.on.symbolic.unknown(unknown);
        let value = self.notes().iter().map(|(when, note)| (*when, note)).fold(found, overlay);
        self.access(Bit::TRUE, register, index, &value, Some(start));
        value
    }
}
