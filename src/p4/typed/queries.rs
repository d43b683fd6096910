//! Questions about types.

use num_bigint::BigInt;

use super::{Expr, ExternId, Program, Record, Type, TypeId};

impl Program {
    /// The type as P4 source spells it.
    pub fn type_name(&self, ty: TypeId) -> String {
        type_name(&self.types, ty)
    }

    /// The type that holds the values of `ty`: looks through `type` and serializable enums.
    pub fn underlying(&self, ty: TypeId) -> TypeId {
        underlying(&self.types, ty)
    }

    /// The bits that a value takes in a packet. None where that varies, as for a `varbit` or a
    /// union, or where the type cannot be sent, as for `error`.
    pub fn bit_width(&self, ty: TypeId) -> Option<u32> {
        let sum = |parts: &mut dyn Iterator<Item = TypeId>| {
            parts
                .map(|part| self.bit_width(part))
                .try_fold(0u32, |sum, bits| sum.checked_add(bits?))
        };
        match &self[self.underlying(ty)] {
            Type::Bool => Some(1),
            Type::Bits { width, .. } => Some(*width),
            Type::Record(record) if record.kind != super::RecordKind::Union => {
                sum(&mut record.fields.iter().map(|field| field.ty))
            }
            Type::Tuple(items) => sum(&mut items.iter().copied()),
            Type::Stack { element, size } => self.bit_width(*element)?.checked_mul(*size),
            _ => None,
        }
    }

    pub fn is_extern(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Extern { .. })
    }

    /// The name of the object's type, without type arguments.
    pub fn kind_of(&self, object: ExternId) -> &str {
        match &self[self[object].ty] {
            Type::Extern { name, .. } => name,
            _ => "",
        }
    }

    /// The name of an `enum`'s member.
    pub fn member(&self, ty: TypeId, value: &BigInt) -> Option<&str> {
        let Type::Enum { members, .. } = &self[ty] else { return None };
        members.iter().find(|(_, known)| known == value).map(|(name, _)| name.as_str())
    }

    /// The name of the member that a constant of an `enum` is.
    pub fn member_in(&self, constant: &Expr) -> Option<&str> {
        self.member(constant.ty, constant.as_constant()?)
    }

    /// The struct, header or union that `ty` is.
    pub fn record(&self, ty: TypeId) -> Option<&Record> {
        match &self[self.underlying(ty)] {
            Type::Record(record) => Some(record),
            _ => None,
        }
    }
}

pub(in crate::p4) fn underlying(types: &[Type], mut ty: TypeId) -> TypeId {
    while let Type::Named { underlying, .. } | Type::Enum { underlying: Some(underlying), .. } =
        types[ty.0 as usize]
    {
        ty = underlying;
    }
    ty
}

pub(in crate::p4) fn type_name(types: &[Type], ty: TypeId) -> String {
    let generic = |name: &str, arguments: &[TypeId]| {
        let names: Vec<_> = arguments.iter().map(|&ty| type_name(types, ty)).collect();
        format!("{name}<{}>", names.join(", "))
    };
    match &types[ty.0 as usize] {
        Type::Void => "void".into(),
        Type::Bool => "bool".into(),
        Type::Integer => "int".into(),
        Type::String => "string".into(),
        Type::Bits { width, signed: false } => format!("bit<{width}>"),
        Type::Bits { width, signed: true } => format!("int<{width}>"),
        Type::Varbit { max_width } => format!("varbit<{max_width}>"),
        Type::Error => "error".into(),
        Type::MatchKind => "match_kind".into(),
        Type::Enum { name, .. } | Type::Named { name, .. } => name.clone(),
        Type::Record(Record { name, arguments, .. }) | Type::Extern { name, arguments } => {
            if arguments.is_empty() {
                name.clone()
            } else {
                generic(name, arguments)
            }
        }
        Type::Stack { element, size } => format!("{}[{size}]", type_name(types, *element)),
        Type::Tuple(items) => generic("tuple", items),
    }
}
