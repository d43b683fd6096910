//! Places in memory: finding, reading and writing them.

use num_traits::ToPrimitive;

use super::layout::Shape;
use super::{Compiler, Compiling};
use crate::arch::Dialect;
use crate::p4::typed::{Expr, ExprKind, RecordKind, StackMember, TypeId};
use crate::sim::machine::code::{Op, Operands, Slot};

#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub slot: Slot,
    pub ty: TypeId,
    /// Holds a number of words to add to every slot here, under an index known only at run time.
    pub offset: Option<Slot>,
    /// The lowest bit and the width, if the place is a slice of the scalar at `slot`.
    pub bits: Option<(u32, u32)>,
    /// The validity of the header that the place lies in.
    pub valid: Option<Slot>,
    /// The union that the place is a member of.
    pub union: Option<(Slot, TypeId)>,
    /// The counter of the stack whose `next` this is.
    pub counter: Option<Slot>,
    /// Says whether the place has been written, if it is a field of a flagged struct.
    pub flag: Option<Slot>,
}

impl Place {
    pub fn at(slot: Slot, ty: TypeId) -> Self {
        Place {
            slot,
            ty,
            offset: None,
            bits: None,
            valid: None,
            union: None,
            counter: None,
            flag: None,
        }
    }

    /// Whether instructions can use its slot as it is.
    pub fn is_direct(&self) -> bool {
        self.offset.is_none() && self.bits.is_none()
    }
}

impl Compiler<'_> {
    pub(super) fn temporary(&mut self, ty: TypeId) -> Compiling<Place> {
        Ok(Place::at(self.allocate(ty)?, ty))
    }

    /// A place that holds zero, with every header invalid.
    pub(super) fn cleared(&mut self, ty: TypeId) -> Compiling<Place> {
        let place = self.temporary(ty)?;
        self.zero_words(place.slot, self.layout.words(ty))?;
        Ok(place)
    }

    /// Evaluates the indexes in `expr`. What is not a place is computed into a new one.
    pub(super) fn place(&mut self, expr: &Expr) -> Compiling<Place> {
        self.nested(expr.loc, |this| match &expr.kind {
            ExprKind::Variable(variable) => match this.variables.get(variable) {
                Some(&place) => Ok(place),
                None => Err(this.unsupported("this variable here", expr.loc)),
            },
            ExprKind::Discard => this.cleared(expr.ty),
            ExprKind::Field(record, index) => {
                let record = this.place(record)?;
                match this.layout.shape(record.ty) {
                    Shape::Record { parts, .. } => Ok(this.part(record, parts[*index])),
                    _ => Err(this.unsupported("a field of this type", expr.loc)),
                }
            }
            ExprKind::Index { stack, index } => this.indexed(stack, index),
            ExprKind::Stack(stack, member @ (StackMember::Next | StackMember::Last)) => {
                this.stack_end(stack, *member == StackMember::Next)
            }
            &ExprKind::Slice { ref value, high, low } => {
                let whole = this.place(value)?;
                let below = whole.bits.map_or(0, |(low, _)| low);
                Ok(Place { bits: Some((below + low, high - low + 1)), ..whole })
            }
            _ => Ok(Place::at(this.value(expr)?, expr.ty)),
        })
    }

    pub(super) fn part(&self, whole: Place, (offset, ty): (u32, TypeId)) -> Place {
        let kind = self.layout.kind(whole.ty);
        Place {
            slot: whole.slot + offset,
            ty,
            valid: if kind == Some(RecordKind::Header) { Some(whole.slot) } else { whole.valid },
            union: (kind == Some(RecordKind::Union)).then_some((whole.slot, whole.ty)),
            flag: self
                .layout
                .flag_distance(whole.ty)
                .map(|distance| whole.slot + offset + distance),
            ..whole
        }
    }

    pub(super) fn stack(&mut self, stack: &Expr) -> Compiling<(Place, TypeId, u32)> {
        let place = self.place(stack)?;
        match *self.layout.shape(place.ty) {
            Shape::Stack { element, size } => Ok((place, element, size)),
            _ => Err(self.unsupported("an index into this type", stack.loc)),
        }
    }

    fn indexed(&mut self, stack: &Expr, index: &Expr) -> Compiling<Place> {
        let (stack, element, size) = self.stack(stack)?;
        if let ExprKind::Constant(index) = &index.kind
            && let Some(index) = index.to_u32().filter(|&index| index < size)
        {
            return Ok(self.part(stack, (1 + index * self.layout.words(element), element)));
        }
        let position = self.count(index)?;
        let (offset, within) = (self.offset(stack, element, position)?, self.label());
        self.jump_on(Op::JumpIfLess, position, size.into(), within)?;
        // Past the end, P4 lets a read give anything and a write do nothing: both use a spare element.
        self.emit(Op::IndexOutOfRange(self.program.span(index.loc)));
        let (first, spare) = (self.part(stack, (1, element)), self.cleared(element)?);
        self.set_word(offset, (spare.slot - first.slot).into())?;
        self.emit(Op::Label(within));
        Ok(Place { offset: Some(offset), ..first })
    }

    /// The number of elements that have been extracted, less `less`, as a `bit<32>`.
    pub(super) fn stack_counter(&mut self, stack: Place, less: u64) -> Compiling<Slot> {
        let to = self.reserve(1)?;
        let a = self.load(stack.slot, stack.offset, 1)?;
        let b = self.word(less)?;
        self.emit(Op::Subtract(Operands { to, a, b, spare: 32 }));
        Ok(to)
    }

    fn stack_end(&mut self, expr: &Expr, is_next: bool) -> Compiling<Place> {
        let (stack, element, size) = self.stack(expr)?;
        if stack.offset.is_some() {
            return Err(self.unsupported("`next` or `last` under a run-time index", expr.loc));
        }
        let position = if is_next { stack.slot } else { self.stack_counter(stack, 1)? };
        let within = self.label();
        self.jump_on(Op::JumpIfLess, position, size.into(), within)?;
        let error = self.word(self.code.core_errors.stack_out_of_bounds)?;
        let span = self.span(expr.loc);
        self.emit(Op::Reject { error, span });
        self.emit(Op::Label(within));
        let offset = Some(self.offset(stack, element, position)?);
        Ok(Place {
            offset,
            counter: is_next.then_some(stack.slot),
            ..self.part(stack, (1, element))
        })
    }

    /// Computes how many words lie between an element and the first.
    fn offset(&mut self, stack: Place, element: TypeId, position: Slot) -> Compiling<Slot> {
        let to = self.reserve(1)?;
        let b = self.word(self.layout.words(element).into())?;
        self.emit(Op::Multiply(Operands { to, a: position, b, spare: 0 }));
        if let Some(outer) = stack.offset {
            self.emit(Op::Add(Operands { to, a: to, b: outer, spare: 0 }));
        }
        Ok(to)
    }

    fn load(&mut self, from: Slot, offset: Option<Slot>, words: u32) -> Compiling<Slot> {
        let Some(offset) = offset else { return Ok(from) };
        let to = self.reserve(words)?;
        self.emit(Op::Load { to, from, offset, words });
        Ok(to)
    }

    /// A slot that holds the place's value, until the place is next written.
    pub(super) fn read(&mut self, place: Place) -> Compiling<Slot> {
        let words = self.layout.words(place.ty);
        self.steps += u64::from(words);
        let whole = self.load(place.slot, place.offset, words)?;
        match place.bits {
            Some((low, width)) => self.slice(whole, low, width),
            None => Ok(whole),
        }
    }

    /// Lets `change` work on the place as if no run-time index led to it.
    pub(super) fn update(
        &mut self,
        place: Place,
        change: impl FnOnce(&mut Self, Place) -> Compiling<()>,
    ) -> Compiling<()> {
        let Some(offset) = place.offset else { return change(self, place) };
        let (start, ty) = place.union.unwrap_or((place.slot, place.ty));
        let words = self.layout.words(ty);
        let copy = self.load(start, Some(offset), words)?;
        let inside = Place {
            bits: place.bits,
            union: place.union.map(|(_, ty)| (copy, ty)),
            ..Place::at(copy + (place.slot - start), place.ty)
        };
        change(self, inside)?;
        self.emit(Op::Store { to: start, from: copy, offset, words });
        Ok(())
    }

    pub(super) fn write(&mut self, place: Place, from: Slot) -> Compiling<()> {
        self.raise_flag(place)?;
        self.update(place, |this, place| match place.bits {
            Some((to_low, width)) => {
                this.emit(Op::CopyBits { to: place.slot, to_low, from, from_low: 0, width });
                Ok(())
            }
            None => this.copy_value(place, from),
        })
    }

    pub(super) fn raise_flag(&mut self, place: Place) -> Compiling<()> {
        place.flag.map_or(Ok(()), |flag| self.set_word(flag, 1))
    }

    /// Assignment leaves the fields of an invalid header behind.
    fn copy_value(&mut self, place: Place, from: Slot) -> Compiling<()> {
        let (to, words) = (place.slot, self.layout.words(place.ty));
        if self.layout.kind(place.ty) == Some(RecordKind::Header) {
            self.emit(Op::CopyHeader { to, from, words });
            if place.union.is_some() {
                let invalid = self.label();
                self.jump_on(Op::JumpIfEqual, to, 0, invalid)?;
                self.invalidate_siblings(place)?;
                self.emit(Op::Label(invalid));
            }
            return Ok(());
        }
        let mut done = 0;
        for (start, header) in self.layout.headers(0, place.ty) {
            self.copy_words(to + done, from + done, start - done);
            let words = self.layout.words(header);
            self.emit(Op::CopyHeader { to: to + start, from: from + start, words });
            done = start + words;
        }
        self.copy_words(to + done, from + done, words - done);
        Ok(())
    }

    /// At most one member of a union is valid.
    pub(super) fn invalidate_siblings(&mut self, header: Place) -> Compiling<()> {
        let Some((slot, ty)) = header.union else { return Ok(()) };
        for (sibling, _) in self.layout.headers(slot, ty) {
            if sibling != header.slot {
                self.set_word(sibling, 0)?;
            }
        }
        Ok(())
    }

    pub(super) fn set_valid(&mut self, header: Place) -> Compiling<()> {
        self.update(header, |this, header| {
            let format = this.format(header.ty);
            match this.dialect {
                Dialect::Bmv2 => this.emit(Op::SetValid { header: header.slot, format }),
                Dialect::Plain => this.set_word(header.slot, 1)?,
            }
            this.invalidate_siblings(header)
        })
    }

    /// Makes every header in the place invalid.
    pub(super) fn set_invalid(&mut self, place: Place) -> Compiling<()> {
        self.update(place, |this, place| {
            for (header, ty) in this.layout.headers(place.slot, place.ty) {
                let format = this.format(ty);
                this.emit(Op::SetInvalid { header, format });
            }
            Ok(())
        })
    }

    pub(super) fn assign(&mut self, place: Place, value: &Expr) -> Compiling<()> {
        if matches!(value.kind, ExprKind::Aggregate(_)) {
            // The parts may read the place, so all are computed before any is stored.
            let mut values = Vec::new();
            self.evaluate_parts(value, &mut values)?;
            return self.store_parts(place, value, &mut values.into_iter());
        }
        let first_new = self.code.memory.len() as Slot;
        let from = self.value(value)?;
        // A result that was just computed can go straight to its place.
        if from >= first_new
            && place.is_direct()
            && self.layout.is_scalar(place.ty)
            && self.layout.words(place.ty) == 1
            && let Some(result) = self.ops.last_mut().and_then(Op::result_mut)
            && *result == from
        {
            *result = place.slot;
            return self.raise_flag(place);
        }
        self.write(place, from)
    }

    fn evaluate_parts(&mut self, value: &Expr, values: &mut Vec<Slot>) -> Compiling<()> {
        match &value.kind {
            ExprKind::Aggregate(parts) => self.nested(value.loc, |this| {
                parts.iter().try_for_each(|part| this.evaluate_parts(part, values))
            }),
            _ => self.snapshot(value).map(|slot| values.push(slot)),
        }
    }

    fn store_parts(
        &mut self,
        place: Place,
        value: &Expr,
        values: &mut std::vec::IntoIter<Slot>,
    ) -> Compiling<()> {
        let ExprKind::Aggregate(parts) = &value.kind else {
            return values.next().map_or(Ok(()), |from| self.write(place, from));
        };
        if self.layout.kind(place.ty) == Some(RecordKind::Header) {
            self.set_valid(place)?;
        }
        for (part, value) in self.layout.parts(place.ty).into_iter().zip(parts) {
            self.store_parts(self.part(place, part), value, values)?;
        }
        Ok(())
    }
}
