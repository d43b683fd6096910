//! Registers, the actions on them, and meters.

use super::model::pipe_of;
use crate::arch::tna::{self, COLOURS};
use crate::p4::typed::{Argument, Direction, Expr, ExternId, Type};
use crate::verify::execute::{Note, Run, Value};
use crate::verify::logic::{Bit, Word, number, resize};
use crate::verify::snapshot::Origin;

/// A cell of an object. One that does not exist reads as zero, and keeps nothing.
struct Cell {
    object: ExternId,
    index: Word,
    exists: Bit,
    is_direct: bool,
}

impl Cell {
    /// With no index, it is that of the entry which the object's table last hit.
    fn of(run: &mut Run, object: ExternId, index: Option<&Expr>) -> Option<Cell> {
        let (logic, program) = (run.logic, run.program);
        if let Some(index) = index {
            let (index, size) = (run.count(index), program[object].arguments.first()?.as_u64()?);
            let (exists, index) = (logic.is_below(&index, size), resize(&index, 64, false));
            return Some(Cell { object, index, exists, is_direct: false });
        }
        let mut cell = Cell { object, index: number(0u8, 64), exists: Bit::FALSE, is_direct: true };
        for (when, note) in run.notes() {
            let Note::Applied(lookup) = note else { continue };
            if program[lookup.table].properties.iter().any(|(_, it)| it.as_object() == Some(object))
            {
                cell.exists = logic.either(*when, lookup.hit, cell.exists);
                for (origin, wins) in lookup.entries(logic) {
                    let entry = match origin {
                        Origin::Command(at) => 2 * at,
                        Origin::Program(at) => 2 * at + 1,
                    };
                    let entry = number(entry as u64, 64);
                    cell.index = logic.choose(logic.and(*when, wins), &entry, &cell.index);
                }
            }
        }
        Some(cell)
    }

    /// Each pipe has its own cells.
    fn key(&self, run: &Run) -> Word {
        [&self.index, pipe_of(run.memory())].concat()
    }

    fn load(&self, run: &mut Run) -> Option<Value> {
        let object = &run.program[self.object];
        // Commands name a direct cell by a handle, which a snapshot does not have.
        if self.is_direct && run.on.snapshot.may_load(&object.path) {
            return None;
        }
        let Type::Extern { arguments: types, .. } = &run.program[object.ty] else { return None };
        let zero = run.on.code.zero(*types.first()?);
        let width = zero.joined().len();
        let initial = object.arguments.get(usize::from(!self.is_direct));
        let initial = initial.map_or(Word::new(), |it| run.value(it).joined());
        let start = run.loaded_cell(self.object, &self.index, resize(&initial, width, false));
        let found = run.read_cell(self.object, &self.key(run), start);
        self.note(run, found.clone());
        Some(parted(&zero, &mut &run.logic.choose(self.exists, &found, &number(0u8, width))[..]))
    }

    fn keep(&self, run: &mut Run, value: Word) {
        run.access(self.exists, self.object, &self.key(run), &value, None);
        self.note(run, value);
    }

    fn note(&self, run: &mut Run, value: Word) {
        run.note_if(self.exists, Note::Cell { register: self.object, index: self.key(run), value });
    }
}

/// Takes a value of the same shape as `like` from the top of `word`.
fn parted(like: &Value, word: &mut &[Bit]) -> Value {
    match like {
        Value::Bits(bits) => {
            word.split_off(word.len() - bits.len()..).unwrap_or_default().to_vec().into()
        }
        Value::Parts(parts) => parts.iter().map(|part| parted(part, word)).collect(),
    }
}

pub fn read(run: &mut Run, register: ExternId, index: Option<&Expr>) -> Option<Value> {
    Cell::of(run, register, index)?.load(run)
}

pub fn write(run: &mut Run, register: ExternId, index: Option<&Expr>, value: &Expr) -> Option<()> {
    let (cell, value) = (Cell::of(run, register, index)?, run.value(value).joined());
    cell.keep(run, value);
    Some(())
}

/// A register action. Its method's first result is the call's, and the others go to the call's
/// `out` arguments.
pub fn execute(
    run: &mut Run,
    action: ExternId,
    (arguments, call): (&[Argument], &Expr),
) -> Option<Value> {
    let object = &run.program[action];
    let (&[method], Some(register)) = (&object.methods[..], object.arguments.first()) else {
        return None;
    };
    let (indexes, outputs): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|argument| argument.direction == Direction::In);
    let cell = Cell::of(run, register.as_object()?, indexes.first().map(|it| &it.value))?;
    let old = cell.load(run)?;
    let mut results = run.abstract_method(method, old).into_iter();
    cell.keep(run, results.next()?.joined());
    let first = run.cleared(call.ty);
    let places = Vec::from_iter(outputs.iter().map(|it| run.place(&it.value)));
    let types = run.program[method].parameters.iter().skip(1).map(|it| run.program[it.variable].ty);
    for ((to, value), ty) in
        [&first].into_iter().chain(&places).zip(results).zip(types.collect::<Vec<_>>())
    {
        match (&run.load(to), &value) {
            (Value::Bits(old), Value::Bits(new)) => {
                run.store(to, &resize(new, old.len(), run.on.code.is_signed(ty)));
            }
            _ if to.ty == ty => run.write(to, &value),
            _ => {}
        }
    }
    Some(run.load(&first))
}

/// `before` is an earlier colour, and `adjust` the bytes that are not counted.
pub fn meter(
    run: &mut Run,
    meter: ExternId,
    index: Option<&Expr>,
    before: Option<&Expr>,
    adjust: &Expr,
) -> Option<Word> {
    let (logic, cell) = (run.logic, Cell::of(run, meter, index)?);
    let (before, _) = (before.map(|it| run.word(it)), run.word(adjust));
    if !cell.is_direct {
        run.note_if(cell.exists, Note::Metered { meter, index: cell.index.clone() });
    }
    let metered = run.colour(meter);
    let is = |colour: usize| {
        let was = before.as_ref().map_or(Bit::FALSE, |it| logic.is(it, COLOURS[colour]));
        logic.or(was, logic.and(cell.exists, logic.is(&metered, colour as u8)))
    };
    let [green, yellow, red] = tna::colours(run.program, meter).map(|it| number(it, 8));
    Some(logic.choose(is(2), &red, &logic.choose(is(1), &yellow, &green)))
}
