//! The symbolic values of P4's types.

use std::rc::Rc;

use super::Code;
use crate::p4::typed::{Program, RecordKind, Type, TypeId};
use crate::verify::logic::{Bit, Logic, Settler, Word, number};

/// The width of errors, plain enums, a stack's counter and a `varbit`'s size.
pub const COUNT_BITS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Bits(Rc<[Bit]>),
    /// A header ends with its validity, and a stack with its counter. A `varbit` is its size and
    /// then its bits in the order of the wire, padded with zeros. A flagged struct ends with a bit
    /// for each field, which says whether that has been written.
    Parts(Rc<Vec<Value>>),
}

impl From<Word> for Value {
    fn from(word: Word) -> Value {
        Value::Bits(word.into())
    }
}

impl From<Bit> for Value {
    fn from(bit: Bit) -> Value {
        vec![bit].into()
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(parts: I) -> Value {
        Value::Parts(Rc::new(parts.into_iter().collect()))
    }
}

impl Value {
    /// All its numbers as one, with the first on top.
    pub fn joined(&self) -> Word {
        match self {
            Value::Bits(bits) => bits.to_vec(),
            Value::Parts(parts) => parts.iter().rev().flat_map(Value::joined).collect(),
        }
    }

    /// Of a scalar, or of a struct's first one: externs take a struct of one field for that field.
    pub fn bits(&self) -> &[Bit] {
        match self {
            Value::Bits(bits) => bits,
            Value::Parts(parts) => parts.first().map_or(&[], Value::bits),
        }
    }

    pub fn truth(&self) -> Bit {
        self.bits().first().copied().unwrap_or(Bit::FALSE)
    }

    pub fn parts(&self) -> &[Value] {
        match self {
            Value::Bits(_) => &[],
            Value::Parts(parts) => parts,
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Value] {
        match self {
            Value::Bits(_) => &mut [],
            Value::Parts(parts) => &mut Rc::make_mut(parts)[..],
        }
    }

    /// Of a header.
    pub fn is_valid(&self) -> Bit {
        self.parts().last().map_or(Bit::FALSE, Value::truth)
    }

    /// Sets a header's validity, or a stack's counter.
    pub fn set_last(&mut self, value: impl Into<Value>) {
        if let Some(last) = self.parts_mut().last_mut() {
            *last = value.into();
        }
    }

    /// Of a field of a flagged struct.
    pub fn is_written(&self, field: usize) -> Bit {
        let flags = self.parts().last().map_or(&[][..], Value::bits);
        flags.get(field).copied().unwrap_or(Bit::FALSE)
    }

    pub fn set_written(&mut self, field: usize, flag: Bit) {
        let mut flags = self.parts().last().map_or(Word::new(), |it| it.bits().to_vec());
        flags.get_mut(field).into_iter().for_each(|old| *old = flag);
        self.set_last(flags);
    }

    fn is_shared_with(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Bits(a), Value::Bits(b)) => Rc::ptr_eq(a, b),
            (Value::Parts(a), Value::Parts(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// The value of the one case that holds. All have one type, and there is at least one.
    pub fn select(logic: &Logic, cases: &[(Bit, &Value)]) -> Value {
        let first = cases[0].1;
        match first {
            _ if cases.iter().all(|(_, value)| value.is_shared_with(first)) => first.clone(),
            Value::Bits(_) => {
                logic.select(&Vec::from_iter(cases.iter().map(|it| (it.0, it.1.bits())))).into()
            }
            Value::Parts(parts) => Value::from_iter((0..parts.len()).map(|at| {
                let cases = cases.iter().map(|(when, value)| (*when, &value.parts()[at]));
                Value::select(logic, &cases.collect::<Vec<_>>())
            })),
        }
    }

    /// The same value for the packets of `settler`, with fewer choices in it.
    pub fn settle(&mut self, settler: &mut Settler) {
        match self {
            Value::Bits(bits) if !settler.has_choice(bits) => {}
            Value::Bits(bits) => *bits = bits.iter().map(|&bit| settler.settle(bit)).collect(),
            Value::Parts(_) => self.parts_mut().iter_mut().for_each(|part| part.settle(settler)),
        }
    }

    pub fn choose(logic: &Logic, condition: Bit, a: &Value, b: &Value) -> Value {
        match condition.known() {
            Some(holds) => if holds { a } else { b }.clone(),
            None => Value::select(logic, &[(condition, a), (!condition, b)]),
        }
    }
}

/// Zero for what is not a scalar.
pub fn width_of(program: &Program, ty: TypeId) -> usize {
    match program[program.underlying(ty)] {
        Type::Bool => 1,
        Type::Bits { width, .. } => width as usize,
        Type::Error | Type::Enum { .. } => COUNT_BITS,
        Type::Integer => 64,
        _ => 0,
    }
}

impl Code<'_> {
    pub fn kind(&self, ty: TypeId) -> Option<RecordKind> {
        self.program.record(ty).map(|record| record.kind)
    }

    pub fn is_header(&self, ty: TypeId) -> bool {
        self.kind(ty) == Some(RecordKind::Header)
    }

    pub fn is_signed(&self, ty: TypeId) -> bool {
        matches!(self.program[self.program.underlying(ty)], Type::Bits { signed: true, .. })
    }

    pub fn varbit_width(&self, ty: TypeId) -> Option<usize> {
        match self.program[self.program.underlying(ty)] {
            Type::Varbit { max_width } => Some(max_width as usize),
            _ => None,
        }
    }

    /// The type of each field or element.
    pub fn parts(&self, ty: TypeId) -> Vec<TypeId> {
        match &self.program[self.program.underlying(ty)] {
            Type::Record(record) => record.fields.iter().map(|field| field.ty).collect(),
            Type::Tuple(items) => items.clone(),
            Type::Stack { element, size } => vec![*element; *size as usize],
            _ => Vec::new(),
        }
    }

    /// Zero, with every header invalid.
    pub fn zero(&self, ty: TypeId) -> Value {
        if let Some(known) = &self.zeros.borrow()[ty.0 as usize] {
            return known.clone();
        }
        let zeros = |width| Value::from(number(0u8, width));
        let parts = self.parts(ty).into_iter().map(|part| self.zero(part));
        let zero = match self.program[self.program.underlying(ty)] {
            Type::Record(_) if self.is_header(ty) => parts.chain([zeros(1)]).collect(),
            Type::Record(_) if self.flagged.contains(&ty) => {
                parts.chain([zeros(self.parts(ty).len())]).collect()
            }
            Type::Record(_) | Type::Tuple(_) => parts.collect(),
            Type::Stack { .. } => parts.chain([zeros(COUNT_BITS)]).collect(),
            Type::Varbit { max_width } => {
                Value::from_iter([zeros(COUNT_BITS), zeros(max_width as usize)])
            }
            _ => zeros(width_of(self.program, ty)),
        };
        self.zeros.borrow_mut()[ty.0 as usize].insert(zero).clone()
    }

    /// The steps to every header in a type.
    pub fn header_steps(&self, ty: TypeId) -> Rc<[Vec<usize>]> {
        let all = || self.headers(ty).into_iter().map(|it| it.0).collect();
        Rc::clone(self.header_steps.borrow_mut().entry(ty).or_insert_with(all))
    }

    /// Every header in a type, in order, with the steps that lead to it.
    pub fn headers(&self, ty: TypeId) -> Vec<(Vec<usize>, TypeId)> {
        if self.is_header(ty) {
            return vec![(Vec::new(), ty)];
        }
        let inner = self.parts(ty).into_iter().enumerate().flat_map(|(at, part)| {
            self.headers(part).into_iter().map(move |(steps, ty)| ([vec![at], steps].concat(), ty))
        });
        inner.collect()
    }

    /// `.ipv4.ttl` or `.labels[2]`, for steps that start in a value of `ty`.
    pub fn spell(&self, mut ty: TypeId, steps: &[usize]) -> String {
        let mut text = String::new();
        for &step in steps {
            text += &match self.program.record(ty) {
                Some(record) => format!(".{}", record.fields[step].name),
                None => format!("[{step}]"),
            };
            ty = self.parts(ty)[step];
        }
        text
    }

    /// The bits that a type takes on the wire, with any `varbit` empty.
    pub fn fixed_bits(&self, ty: TypeId) -> usize {
        let parts = self.parts(ty).into_iter().map(|part| self.fixed_bits(part));
        width_of(self.program, ty) + parts.sum::<usize>()
    }

    /// Two invalid headers are equal, whatever their fields hold.
    pub fn equal(&self, logic: &Logic, ty: TypeId, a: &Value, b: &Value) -> Bit {
        let parts = self.parts(ty).into_iter().zip(a.parts().iter().zip(b.parts()));
        let parts = logic.all(parts.map(|(ty, (a, b))| self.equal(logic, ty, a, b)));
        match a {
            Value::Bits(bits) => logic.equal(bits, b.bits()),
            _ if self.is_header(ty) => {
                logic.either(a.is_valid(), logic.and(b.is_valid(), parts), !b.is_valid())
            }
            _ if self.varbit_width(ty).is_some() => logic
                .all(a.parts().iter().zip(b.parts()).map(|(a, b)| logic.equal(a.bits(), b.bits()))),
            _ => parts,
        }
    }
}
