//! Where the parts of a value lie in memory.
//!
//! A header is its validity, then its fields. A stack is the index of its next element, then the
//! elements. A struct, union or tuple is its parts in order. A *flagged* struct is followed by as many
//! words again, which say of each field whether it has been written.

use crate::p4::typed::{Program, RecordKind, Type, TypeId};
use crate::sim::machine::code::{Format, Leaf, Piece, Scalar, Slot, Varbit, words_for};

/// The width that p4c gives to `error` and to an `enum` with no underlying type.
const ENUM_WIDTH: u32 = 32;

/// A type, with all that does not matter to its layout taken away.
#[derive(Debug, Clone)]
pub enum Shape {
    Scalar {
        width: u32,
        signed: bool,
    },
    Varbit {
        max_width: u32,
    },
    /// The offset and type of each part.
    Record {
        kind: RecordKind,
        parts: Vec<(u32, TypeId)>,
    },
    Stack {
        element: TypeId,
        size: u32,
    },
    /// Has no value at run time.
    Nothing,
}

pub struct Layout {
    /// By type: its shape, and its size in words, which saturates.
    types: Vec<Option<(Shape, u32)>>,
    flagged: Vec<TypeId>,
}

impl Layout {
    pub fn new(program: &Program, flagged: &[TypeId]) -> Self {
        let mut layout = Layout { types: vec![None; program.types.len()], flagged: flagged.into() };
        for index in 0..program.types.len() {
            layout.measure(program, TypeId(index as u32));
        }
        layout
    }

    fn measure(&mut self, program: &Program, ty: TypeId) -> u32 {
        if let Some((_, words)) = self.types[ty.0 as usize] {
            return words;
        }
        let scalar = |width, signed| (Shape::Scalar { width, signed }, words_for(width));
        let mut record = |kind, types: Vec<TypeId>| {
            let mut words = u32::from(kind == RecordKind::Header);
            let mut parts = Vec::new();
            for ty in types {
                parts.push((words, ty));
                words = words.saturating_add(self.measure(program, ty));
            }
            (Shape::Record { kind, parts }, words)
        };
        let (shape, words) = match program[ty] {
            Type::Bool => scalar(1, false),
            Type::Bits { width, signed } => scalar(width, signed),
            Type::Error | Type::Enum { underlying: None, .. } => scalar(ENUM_WIDTH, false),
            Type::Integer => scalar(64, false),
            Type::Named { underlying, .. } | Type::Enum { underlying: Some(underlying), .. } => {
                let words = self.measure(program, underlying);
                (self.shape(underlying).clone(), words)
            }
            Type::Varbit { max_width } => (Shape::Varbit { max_width }, 1 + words_for(max_width)),
            Type::Record(ref it) => record(it.kind, it.fields.iter().map(|it| it.ty).collect()),
            Type::Tuple(ref items) => record(RecordKind::Struct, items.clone()),
            Type::Stack { element, size } => {
                let words = self.measure(program, element).max(1).saturating_mul(size);
                (Shape::Stack { element, size }, words.saturating_add(1))
            }
            _ => (Shape::Nothing, 0),
        };
        let words = if self.flagged.contains(&ty) { words.saturating_mul(2) } else { words };
        self.types[ty.0 as usize] = Some((shape, words));
        words
    }

    /// How far each field's flag lies past the field, if the struct is flagged.
    pub fn flag_distance(&self, ty: TypeId) -> Option<u32> {
        self.flagged.contains(&ty).then(|| self.words(ty) / 2)
    }

    /// The field `name` of the record at `slot`, if it is a number that fits a word.
    pub fn field(&self, program: &Program, slot: Slot, ty: TypeId, name: &str) -> Option<Scalar> {
        let position = program.record(ty)?.fields.iter().position(|it| it.name == name)?;
        let (offset, ty) = *self.parts(ty).get(position)?;
        Some(self.scalar(slot + offset, ty)).filter(|it| (1..=64).contains(&it.width))
    }

    pub fn shape(&self, ty: TypeId) -> &Shape {
        self.types[ty.0 as usize].as_ref().map_or(&Shape::Nothing, |(shape, _)| shape)
    }

    pub fn words(&self, ty: TypeId) -> u32 {
        self.types[ty.0 as usize].as_ref().map_or(0, |(_, words)| *words)
    }

    pub fn kind(&self, ty: TypeId) -> Option<RecordKind> {
        match self.shape(ty) {
            Shape::Record { kind, .. } => Some(*kind),
            _ => None,
        }
    }

    pub fn is_scalar(&self, ty: TypeId) -> bool {
        matches!(self.shape(ty), Shape::Scalar { .. })
    }

    /// The scalar of type `ty` at `slot`. Any other type gives one of no bits.
    pub fn scalar(&self, slot: Slot, ty: TypeId) -> Scalar {
        match *self.shape(ty) {
            Shape::Scalar { width, signed } => Scalar { slot, width, signed },
            _ => Scalar { slot, width: 0, signed: false },
        }
    }

    /// The offset and type of each field or element.
    pub fn parts(&self, ty: TypeId) -> Vec<(u32, TypeId)> {
        match *self.shape(ty) {
            Shape::Record { ref parts, .. } => parts.clone(),
            Shape::Stack { element, size } => {
                (0..size).map(|index| (1 + index * self.words(element), element)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Every header in a value, in order.
    pub fn headers(&self, slot: Slot, ty: TypeId) -> Vec<(Slot, TypeId)> {
        if self.kind(ty) == Some(RecordKind::Header) {
            return vec![(slot, ty)];
        }
        let parts = self.parts(ty).into_iter().filter(|&(_, ty)| self.words(ty) > 0);
        parts.flat_map(|(offset, ty)| self.headers(slot + offset, ty)).collect()
    }

    /// Adds every scalar and `varbit` in a value, in order.
    pub fn leaves(&self, slot: Slot, ty: TypeId, valid: Option<Slot>, out: &mut Vec<Leaf>) {
        match *self.shape(ty) {
            Shape::Scalar { .. } => {
                out.push(Leaf { value: self.scalar(slot, ty), is_varbit: false, valid });
            }
            Shape::Varbit { max_width } => {
                let value = Scalar { slot, width: max_width, signed: false };
                out.push(Leaf { value, is_varbit: true, valid });
            }
            _ if self.words(ty) == 0 => {}
            _ => {
                let valid =
                    if self.kind(ty) == Some(RecordKind::Header) { Some(slot) } else { valid };
                for (offset, ty) in self.parts(ty) {
                    self.leaves(slot + offset, ty, valid, out);
                }
            }
        }
    }

    pub fn format(&self, ty: TypeId) -> Format {
        let mut leaves = Vec::new();
        self.leaves(0, ty, None, &mut leaves);
        let mut format = Format { words: self.words(ty), ..Format::default() };
        let mut bit = 0;
        for Leaf { value, is_varbit, .. } in leaves {
            if is_varbit {
                let (word, pieces_before) = (value.slot, format.pieces.len());
                format.varbit = Some(Varbit { word, bit, max_width: value.width, pieces_before });
                continue;
            }
            for index in (0..value.width.div_ceil(64)).rev() {
                let width = (value.width - 64 * index).min(64);
                format.pieces.push(Piece { word: value.slot + index, bit, width: width as u8 });
                bit += width;
            }
        }
        format.bytes = bit.div_ceil(8);
        format
    }
}
