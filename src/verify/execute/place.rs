//! Places in memory: finding, reading and writing them.

use super::value::COUNT_BITS;
use super::{Binding, GROWTH, Note, Run, Value};
use crate::arch::Dialect;
use crate::p4::typed::{Expr, ExprKind, RecordKind, StackMember, TypeId, VariableId};
use crate::verify::logic::{Bit, Word, number, resize};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub slot: usize,
    /// Positions among the parts of the slot's value, then of that part, and so on.
    pub steps: Vec<usize>,
    pub ty: TypeId,
    /// The lowest bit and the width, if it is a slice.
    bits: Option<(usize, usize)>,
    /// How many of the steps lead to the header that it lies in.
    header: Option<usize>,
    /// The type of the union that it is a member of.
    union: Option<TypeId>,
    /// Whether it is a stack's `next`.
    pub(super) is_next: bool,
    /// Whether it is a field of a struct that remembers which have been written.
    is_flagged: bool,
}

impl Place {
    pub fn at(slot: usize, ty: TypeId) -> Place {
        Place {
            slot,
            steps: Vec::new(),
            ty,
            bits: None,
            header: None,
            union: None,
            is_next: false,
            is_flagged: false,
        }
    }

    pub(super) fn is_slice(&self) -> bool {
        self.bits.is_some()
    }

    pub(super) fn is_in_union(&self) -> bool {
        self.union.is_some()
    }

    pub(super) fn overlaps(&self, other: &Place) -> bool {
        let [a, b] =
            [self, other].map(|it| &it.steps[..it.steps.len() - usize::from(it.is_in_union())]);
        self.slot == other.slot && (a.starts_with(b) || b.starts_with(a))
    }
}

/// One scalar or `varbit` inside an argument.
pub struct Leaf {
    pub value: Value,
    /// The validity of the header that it is a field of.
    pub is_valid: Bit,
}

impl Run<'_> {
    pub(super) fn bind(&mut self, variable: VariableId, place: Place) {
        self.bindings.push((variable, Binding::Place(place)));
    }

    pub(super) fn binding(&self, variable: VariableId) -> Option<&Binding> {
        self.bindings.iter().rev().find(|(known, _)| *known == variable).map(|(_, it)| it)
    }

    /// A place that lasts until its scope is closed.
    pub(super) fn hold(&mut self, value: Value, ty: TypeId) -> Place {
        self.memory.push(value);
        Place::at(self.memory.len() - 1, ty)
    }

    /// Like [`Run::hold`], for a copy of a field that remembers being written.
    pub(super) fn hold_flagged(&mut self, value: Value, ty: TypeId, flag: Bit) -> Place {
        let whole = self.hold(Value::from_iter([value, flag.into()]), ty);
        Place { steps: vec![0], is_flagged: true, ..whole }
    }

    /// Nothing, for a place that does not remember.
    pub fn is_written(&self, place: &Place) -> Option<Bit> {
        let (&at, steps) = place.steps.split_last().filter(|_| place.is_flagged)?;
        Some(self.peek(place.slot, steps).is_written(at))
    }

    pub fn set_written(&mut self, place: &Place, flag: Bit) {
        if let Some((&at, steps)) = place.steps.split_last().filter(|_| place.is_flagged) {
            self.reach(place.slot, steps).set_written(at, flag);
        }
    }

    pub fn cleared(&mut self, ty: TypeId) -> Place {
        self.hold(self.on.code.zero(ty), ty)
    }

    /// Evaluates the indexes in `expr`. What is not a place is computed into a new one.
    pub fn place(&mut self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::Variable(variable) => match self.binding(*variable) {
                Some(Binding::Place(place)) => place.clone(),
                _ => self.cleared(expr.ty),
            },
            ExprKind::Discard => self.cleared(expr.ty),
            ExprKind::Field(record, at) => {
                let record = self.place(record);
                self.part(record, *at, expr.ty)
            }
            ExprKind::Index { stack, index } => {
                let (stack, position) = (self.place(stack), self.count(index));
                let size = self.on.code.parts(stack.ty).len();
                match self.concrete(&position, size) {
                    Some(at) => self.part(stack, at, expr.ty),
                    // Past the end, P4 lets a read give anything and a write do nothing.
                    None => {
                        let (loc, size) = (index.loc, size as u64);
                        self.detail(Bit::TRUE, || Note::IndexOutOfRange {
                            loc,
                            index: position,
                            size,
                        });
                        self.cleared(expr.ty)
                    }
                }
            }
            ExprKind::Stack(stack, member @ (StackMember::Next | StackMember::Last)) => {
                let (stack, is_next) = (self.place(stack), *member == StackMember::Next);
                let position = self.counter(&stack, (!is_next).into());
                match self.concrete(&position, self.on.code.parts(stack.ty).len()) {
                    Some(at) => Place { is_next, ..self.part(stack, at, expr.ty) },
                    None => {
                        self.reject("StackOutOfBounds");
                        self.cleared(expr.ty)
                    }
                }
            }
            &ExprKind::Slice { ref value, high, low } => {
                let whole = self.place(value);
                let below = whole.bits.map_or(0, |(low, _)| low);
                Place { bits: Some((below + low as usize, (high - low + 1) as usize)), ..whole }
            }
            _ => {
                let value = self.value(expr);
                self.hold(value, expr.ty)
            }
        }
    }

    pub(super) fn detail(&mut self, condition: Bit, note: impl FnOnce() -> Note) {
        if self.on.notes_details {
            self.note_if(condition, note());
        }
    }

    pub fn part(&self, mut whole: Place, at: usize, ty: TypeId) -> Place {
        let kind = self.on.code.kind(whole.ty);
        if kind == Some(RecordKind::Header) {
            whole.header = Some(whole.steps.len());
        }
        whole.steps.push(at);
        let union = (kind == Some(RecordKind::Union)).then_some(whole.ty);
        Place { ty, union, is_flagged: self.on.code.flagged.contains(&whole.ty), ..whole }
    }

    /// The place of every header inside this one, in order.
    pub(super) fn headers(&self, place: &Place) -> Vec<Place> {
        if self.on.code.is_header(place.ty) {
            return vec![place.clone()];
        }
        let parts = self.on.code.parts(place.ty).into_iter().enumerate();
        parts.flat_map(|(at, ty)| self.headers(&self.part(place.clone(), at, ty))).collect()
    }

    /// The number of a stack's elements that have been extracted, less `less`.
    pub(super) fn counter(&self, stack: &Place, less: u8) -> Word {
        let counter = self.load(stack).parts().last().map_or(Word::new(), |it| it.bits().to_vec());
        self.logic.difference(&resize(&counter, COUNT_BITS, false), &number(less, COUNT_BITS))
    }

    fn peek(&self, slot: usize, steps: &[usize]) -> &Value {
        steps.iter().fold(&self.memory[slot], |value, &at| &value.parts()[at])
    }

    pub(super) fn reach(&mut self, slot: usize, steps: &[usize]) -> &mut Value {
        steps.iter().fold(&mut self.memory[slot], |value, &at| &mut value.parts_mut()[at])
    }

    pub fn load(&self, place: &Place) -> Value {
        let whole = self.peek(place.slot, &place.steps);
        match place.bits {
            Some((low, width)) => resize(whole.bits(), low + width, false)[low..].to_vec().into(),
            None => whole.clone(),
        }
    }

    /// Whether the header that the place lies in, if any, is valid.
    pub fn lies_in_valid(&self, place: &Place) -> Bit {
        place
            .header
            .map_or(Bit::TRUE, |steps| self.peek(place.slot, &place.steps[..steps]).is_valid())
    }

    /// Writes a number, cut or extended to the place's width.
    pub fn store(&mut self, place: &Place, word: &[Bit]) {
        let mut cell = self.reach(place.slot, &place.steps);
        while !cell.parts().is_empty() {
            cell = &mut cell.parts_mut()[0];
        }
        let mut bits = cell.bits().to_vec();
        let (low, width) = place.bits.unwrap_or((0, bits.len()));
        bits[low..low + width].copy_from_slice(&resize(word, width, false));
        *cell = bits.into();
        self.set_written(place, Bit::TRUE);
    }

    /// Like [`Run::store`], for the packets that satisfy `condition`.
    pub fn store_if(&mut self, condition: Bit, place: &Place, word: &[Bit]) {
        let old = self.load(place);
        let new = resize(word, old.bits().len(), false);
        self.store(place, &self.logic.choose(condition, &new, old.bits()));
    }

    pub fn write(&mut self, place: &Place, value: &Value) {
        if let Value::Bits(bits) = value {
            return self.store(place, bits);
        }
        let new = self.assigned(place.ty, &self.load(place), value);
        *self.reach(place.slot, &place.steps) = new;
        self.invalidate_siblings(place, value.is_valid());
    }

    /// Assignment leaves the fields of an invalid header behind.
    fn assigned(&self, ty: TypeId, old: &Value, new: &Value) -> Value {
        let mut result = new.clone();
        if self.on.code.is_header(ty) {
            result = Value::choose(self.logic, new.is_valid(), new, old);
            result.set_last(new.is_valid());
            return result;
        }
        for (at, ty) in self.on.code.parts(ty).into_iter().enumerate() {
            if matches!(new.parts()[at], Value::Parts(_)) {
                result.parts_mut()[at] = self.assigned(ty, &old.parts()[at], &new.parts()[at]);
            }
        }
        result
    }

    /// At most one member of a union is valid.
    pub(super) fn invalidate_siblings(&mut self, header: &Place, when: Bit) {
        let (Some(_), Some((&own, steps))) = (header.union, header.steps.split_last()) else {
            return;
        };
        let logic = self.logic;
        let members = self.reach(header.slot, steps).parts_mut().iter_mut().enumerate();
        for (_, sibling) in members.filter(|(at, _)| *at != own) {
            sibling.set_last(logic.and(sibling.is_valid(), !when));
        }
    }

    /// BMv2 zeroes the fields of a header that was invalid, but a variable one keeps its size.
    pub(super) fn set_valid(&mut self, header: &Place) {
        let (code, old) = (self.on.code, self.load(header));
        let mut fresh = code.zero(header.ty);
        if let Some(at) = self.varbit_in(header.ty) {
            fresh.parts_mut()[at].parts_mut()[0] = old.parts()[at].parts()[0].clone();
        }
        let is_kept = if code.dialect == Dialect::Bmv2 { old.is_valid() } else { Bit::TRUE };
        let mut new = Value::choose(self.logic, is_kept, &old, &fresh);
        new.set_last(Bit::TRUE);
        self.grow(!old.is_valid(), header, false);
        *self.reach(header.slot, &header.steps) = new;
        self.invalidate_siblings(header, Bit::TRUE);
    }

    /// Makes every header in the place invalid.
    pub(super) fn set_invalid(&mut self, place: &Place) {
        for header in self.headers(place) {
            self.grow(self.load(&header).is_valid(), &header, true);
            self.reach(header.slot, &header.steps).set_last(Bit::FALSE);
        }
    }

    /// The position of a header's variable field.
    pub(super) fn varbit_in(&self, header: TypeId) -> Option<usize> {
        let code = self.on.code;
        code.parts(header).into_iter().position(|field| code.varbit_width(field).is_some())
    }

    pub(super) fn grow(&mut self, when: Bit, header: &Place, shrink: bool) {
        if when == Bit::FALSE || self.on.code.dialect != Dialect::Bmv2 {
            return;
        }
        let logic = self.logic;
        let mut bytes = number(self.on.code.fixed_bits(header.ty).div_ceil(8) as u64, COUNT_BITS);
        if let Some(at) = self.varbit_in(header.ty) {
            let size = self.load(header).parts()[at].parts()[0].bits()[3..].to_vec();
            bytes = logic.sum(&bytes, &resize(&size, COUNT_BITS, false));
        }
        let old = self.memory[GROWTH].bits();
        let new = if shrink { logic.difference(old, &bytes) } else { logic.sum(old, &bytes) };
        self.memory[GROWTH] = logic.choose(when, &new, old).into();
    }

    /// Adds the scalars of a value.
    pub fn leaves(&mut self, expr: &Expr, out: &mut Vec<Leaf>) {
        if let ExprKind::Aggregate(parts) = &expr.kind {
            return parts.iter().for_each(|part| self.leaves(part, out));
        }
        let place = self.place(expr);
        let value = self.read(&place, expr);
        let is_valid = if expr.is_place() { self.lies_in_valid(&place) } else { Bit::TRUE };
        self.take_apart(expr.ty, &value, is_valid, out);
    }

    pub(super) fn take_apart(&self, ty: TypeId, value: &Value, is_valid: Bit, out: &mut Vec<Leaf>) {
        let code = self.on.code;
        if matches!(value, Value::Bits(_)) || code.varbit_width(ty).is_some() {
            return out.push(Leaf { value: value.clone(), is_valid });
        }
        let is_valid = if code.is_header(ty) { value.is_valid() } else { is_valid };
        for (ty, part) in code.parts(ty).into_iter().zip(value.parts()) {
            self.take_apart(ty, part, is_valid, out);
        }
    }

    /// The bits of a scalar or a `varbit`, in the order of the wire.
    pub fn on_wire(&mut self, leaf: &Value) -> Word {
        match leaf.parts() {
            [size, bits] => {
                let bytes = self.concrete(&size.bits()[3..], bits.bits().len() / 8 + 1);
                bits.bits()[..8 * bytes.unwrap_or(0)].to_vec()
            }
            _ => leaf.bits().iter().rev().copied().collect(),
        }
    }

    /// Loads the place that `expr` has led to.
    pub(super) fn read(&mut self, place: &Place, expr: &Expr) -> Value {
        if self.on.notes_details {
            self.note_if(!self.lies_in_valid(place), Note::InvalidRead(expr.loc));
        }
        self.load(place)
    }
}
