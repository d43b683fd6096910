//! Interned types, with what the checker often asks about them.

use rustc_hash::FxHashMap;

use crate::p4::typed::{self, Record, RecordKind, Type, TypeId};

/// Also the type of `_`, `...` and `{#}`, and of a type argument that is not known yet.
pub const VOID: TypeId = TypeId(0);
pub const BOOL: TypeId = TypeId(1);
pub const INTEGER: TypeId = TypeId(2);
pub const STRING: TypeId = TypeId(3);
pub const ERROR: TypeId = TypeId(4);
pub const MATCH_KIND: TypeId = TypeId(5);
pub const BIT_32: TypeId = TypeId(6);

/// The width of an `int` that is not a constant and whose use gives it none.
pub const RUN_TIME_INTEGER_BITS: u32 = 128;

#[derive(Default)]
pub struct TypeTable {
    list: Vec<Type>,
    ids: FxHashMap<Type, TypeId>,
    facts: Vec<Facts>,
}

#[derive(Default)]
pub struct Facts {
    pub depth: usize,
    /// Roughly the 64-bit words that a value takes; at least one for each part.
    pub words: usize,
    /// Whether the type of some part is still to be settled by its use, as that of `1` is.
    pub is_loose: bool,
    /// The fewest and most bits that a value takes in a packet.
    pub bits: Option<(u64, u64)>,
    /// Of fields or members.
    positions: FxHashMap<String, usize>,
}

impl std::ops::Index<TypeId> for TypeTable {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.list[ty.0 as usize]
    }
}

impl TypeTable {
    pub fn new() -> Self {
        let mut table = TypeTable::default();
        for ty in
            [Type::Void, Type::Bool, Type::Integer, Type::String, Type::Error, Type::MatchKind]
        {
            table.intern(ty);
        }
        table.bits(32, false);
        table
    }

    pub fn into_list(self) -> Vec<Type> {
        self.list
    }

    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let id = TypeId(self.list.len() as u32);
        self.facts.push(self.facts_of(&ty));
        self.ids.insert(ty.clone(), id);
        self.list.push(ty);
        id
    }

    pub fn bits(&mut self, width: u32, signed: bool) -> TypeId {
        self.intern(Type::Bits { width, signed })
    }

    fn facts_of(&self, ty: &Type) -> Facts {
        let scalar = |least: u32, most: u32| Facts {
            words: 1 + most as usize / 64,
            bits: Some((least.into(), most.into())),
            ..Facts::default()
        };
        match ty {
            Type::Bool => scalar(1, 1),
            Type::Bits { width, .. } => scalar(*width, *width),
            Type::Varbit { max_width } => scalar(0, *max_width),
            Type::Void | Type::Integer => Facts { words: 1, is_loose: true, ..Facts::default() },
            Type::String | Type::Error | Type::MatchKind => Facts { words: 1, ..Facts::default() },
            Type::Named { underlying, .. } => self.combine([*underlying], 1),
            Type::Enum { underlying, members, .. } => Facts {
                positions: members.iter().map(|(name, _)| name.clone()).zip(0..).collect(),
                ..self.combine([underlying.unwrap_or(ERROR)], 1)
            },
            Type::Stack { element, size } => self.combine([*element], *size),
            Type::Tuple(items) => self.combine(items.iter().copied(), 1),
            Type::Extern { arguments, .. } => {
                Facts { bits: None, is_loose: false, ..self.combine(arguments.iter().copied(), 1) }
            }
            Type::Record(record) => self.record_facts(record),
        }
    }

    fn record_facts(&self, record: &Record) -> Facts {
        let fields = record.fields.iter().map(|field| field.ty);
        let mut facts = self.combine(fields.clone(), 1);
        let arguments = self.combine(record.arguments.iter().copied(), 1);
        facts.depth = facts.depth.max(arguments.depth);
        facts.words = facts.words.max(arguments.words);
        facts.is_loose |= record.name.is_empty();
        facts.positions = record.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        if record.kind == RecordKind::Union {
            let sizes = fields.filter_map(|ty| self.facts(ty).bits);
            facts.bits =
                Some(sizes.fold((0, 0), |(a, b), (least, most)| (a.max(least), b.max(most))));
        }
        facts
    }

    fn combine(&self, parts: impl IntoIterator<Item = TypeId>, times: u32) -> Facts {
        let mut all = Facts { words: 1, bits: Some((0, 0)), ..Facts::default() };
        for part in parts.into_iter().map(|ty| self.facts(ty)) {
            all.depth = all.depth.max(part.depth + 1);
            all.words = all.words.saturating_add(part.words.saturating_mul(times.max(1) as usize));
            all.is_loose |= part.is_loose;
            let times = u64::from(times);
            all.bits = all.bits.zip(part.bits).map(|(a, b)| (a.0 + b.0 * times, a.1 + b.1 * times));
        }
        all
    }

    pub fn facts(&self, ty: TypeId) -> &Facts {
        &self.facts[ty.0 as usize]
    }

    pub fn position(&self, ty: TypeId, member: &str) -> Option<usize> {
        self.facts(ty).positions.get(member).copied()
    }

    pub fn name(&self, ty: TypeId) -> String {
        match self.record(ty) {
            Some(record) if record.name.is_empty() => "{...}".to_owned(),
            _ => typed::type_name(&self.list, ty),
        }
    }

    pub fn underlying(&self, ty: TypeId) -> TypeId {
        typed::underlying(&self.list, ty)
    }

    pub fn record(&self, ty: TypeId) -> Option<&Record> {
        match &self[ty] {
            Type::Record(record) => Some(record),
            _ => None,
        }
    }

    pub fn record_kind(&self, ty: TypeId) -> Option<RecordKind> {
        self.record(ty).map(|record| record.kind)
    }

    /// The width and signedness of a `bit<W>` or `int<W>`.
    pub fn width(&self, ty: TypeId) -> Option<(u32, bool)> {
        match self[ty] {
            Type::Bits { width, signed } => Some((width, signed)),
            _ => None,
        }
    }

    pub fn is_number(&self, ty: TypeId) -> bool {
        ty == INTEGER || self.width(ty).is_some()
    }

    /// The types of the fields, items or elements.
    pub fn parts(&self, ty: TypeId) -> Option<Vec<TypeId>> {
        match &self[ty] {
            Type::Record(record) => Some(record.fields.iter().map(|field| field.ty).collect()),
            Type::Tuple(items) => Some(items.clone()),
            Type::Stack { element, size } => Some(vec![*element; *size as usize]),
            _ => None,
        }
    }
}
