//! From types as written to interned types.

use num_traits::ToPrimitive;

use super::scope::Entity;
use super::type_table::{BOOL, ERROR, INTEGER, MATCH_KIND, STRING, VOID};
use super::{Checker, Result, count};
use crate::p4::limits::{self, Limit};
use crate::p4::syntax::tree::{self, Name, TypeKind};
use crate::p4::typed::{Field, Loc, Record, RecordKind, Type, TypeId};

impl<'a> Checker<'a> {
    /// The type of a value.
    pub(super) fn resolve(&mut self, ty: &'a tree::Type) -> Result<TypeId> {
        match self.type_entity(ty)? {
            Entity::Type(id) => Ok(id),
            Entity::GenericRecord(..) | Entity::GenericExtern(_) => {
                self.fail(ty.loc, "missing type arguments", "this type is generic")
            }
            other => self.wrong_entity(ty.loc, &other, "the type of a value"),
        }
    }

    pub(super) fn resolve_all(&mut self, types: &'a [tree::Type]) -> Result<Vec<TypeId>> {
        self.each(types, Self::resolve)
    }

    /// Any type, including those that only instances have.
    pub(super) fn type_entity(&mut self, ty: &'a tree::Type) -> Result<Entity<'a>> {
        self.deeper(1, ty.loc, |this| match &ty.kind {
            TypeKind::Named(path, arguments) => {
                let entity = this.lookup(*path, "type");
                let arguments = this.resolve_all(arguments)?;
                this.specialize(entity?, arguments, ty.loc)
            }
            _ => this.unnamed_type(ty).map(Entity::Type),
        })
    }

    fn unnamed_type(&mut self, ty: &'a tree::Type) -> Result<TypeId> {
        let built = match &ty.kind {
            TypeKind::Void | TypeKind::Inferred | TypeKind::Named(..) => return Ok(VOID),
            TypeKind::Bool => return Ok(BOOL),
            TypeKind::Integer => return Ok(INTEGER),
            TypeKind::String => return Ok(STRING),
            TypeKind::Error => return Ok(ERROR),
            TypeKind::MatchKind => return Ok(MATCH_KIND),
            TypeKind::Bits { width: None, signed } => Type::Bits { width: 1, signed: *signed },
            TypeKind::Bits { width: Some(width), signed } => {
                let width = self.size(width, limits::WIDTH)?;
                return self.bits(width, *signed, ty.loc);
            }
            TypeKind::Varbit(width) => {
                Type::Varbit { max_width: self.size(width, limits::VARBIT_WIDTH)? }
            }
            TypeKind::Stack(element, size) => Type::Stack {
                element: self.resolve(element)?,
                size: self.size(size, limits::STACK_SIZE)?,
            },
            TypeKind::Tuple(items) => Type::Tuple(self.resolve_all(items)?),
            TypeKind::List(items) => {
                Type::Extern { name: "list".into(), arguments: self.resolve_all(items)? }
            }
        };
        self.intern(built, ty.loc)
    }

    pub(super) fn bits(&mut self, width: u32, signed: bool, loc: Loc) -> Result<TypeId> {
        self.within(limits::WIDTH, width as usize, loc)?;
        if signed && width == 0 {
            return self.fail(loc, "a signed number needs at least one bit", "");
        }
        Ok(self.types.bits(width, signed))
    }

    pub(super) fn intern(&mut self, ty: Type, loc: Loc) -> Result<TypeId> {
        let id = self.types.intern(ty);
        self.within(limits::TYPE_DEPTH, self.types.facts(id).depth, loc)?;
        self.within(limits::TYPE_SIZE, self.types.facts(id).words, loc).map(|()| id)
    }

    /// A constant that is not negative, and is within `limit`.
    pub(super) fn size(&mut self, size: &'a tree::Expr, limit: Limit) -> Result<u32> {
        let value = self.natural(size)?;
        self.within(limit, value.to_usize().unwrap_or(usize::MAX), size.loc).map(|()| value as u32)
    }

    fn specialize(
        &mut self,
        entity: Entity<'a>,
        given: Vec<TypeId>,
        loc: Loc,
    ) -> Result<Entity<'a>> {
        Ok(match entity {
            Entity::Type(_)
            | Entity::GenericRecord(..)
            | Entity::GenericExtern(_)
            | Entity::BlockType(..)
                if given.is_empty() =>
            {
                entity
            }
            Entity::Type(_) => return self.fail(loc, "unexpected type arguments", "not generic"),
            Entity::GenericRecord(record, annotations) => {
                let bindings = self.bindings(&record.type_parameters, &given, loc)?;
                let key = (record.name, given);
                if let Some(&ty) = self.generic_records.get(&key) {
                    return Ok(Entity::Type(ty));
                }
                let ty =
                    self.globally(&bindings, |this| this.record(record, annotations, &key.1))?;
                self.generic_records.insert(key, ty);
                Entity::Type(ty)
            }
            Entity::GenericExtern(declaration) => {
                self.check_type_count(&declaration.type_parameters, &given, loc)?;
                let name = self.text(declaration.name).into();
                Entity::Type(self.intern(Type::Extern { name, arguments: given }, loc)?)
            }
            Entity::BlockType(block, _) => {
                self.check_type_count(&block.signature.type_parameters, &given, loc)?;
                Entity::BlockType(block, given)
            }
            other => return self.wrong_entity(loc, &other, "a type"),
        })
    }

    pub(super) fn check_type_count(
        &mut self,
        names: &[Name],
        given: &[TypeId],
        loc: Loc,
    ) -> Result<()> {
        if given.is_empty() || given.len() == names.len() {
            return Ok(());
        }
        let label = format!("expected {}, found {}", count(names.len(), "type"), given.len());
        self.fail(loc, "wrong number of type arguments", label)
    }

    pub(super) fn record(
        &mut self,
        record: &'a tree::Record,
        annotations: &[tree::Annotation],
        arguments: &[TypeId],
    ) -> Result<TypeId> {
        let fields = self.each(&record.fields, |this, field| this.field(record.kind, field))?;
        let built = Record {
            kind: record.kind,
            name: self.text(record.name).into(),
            arguments: arguments.to_vec(),
            fields,
            annotations: self.annotations(annotations),
        };
        let ty = self.intern(Type::Record(built), record.name.loc())?;
        for (position, field) in record.fields.iter().enumerate() {
            if let Some(last) = self.types.position(ty, self.text(field.name))
                && last != position
            {
                return Err(self.duplicate(record.fields[last].name));
            }
            if let Some(name) = self.annotated_name(&field.annotations)? {
                self.field_names.insert((ty, position), name);
            }
        }
        Ok(ty)
    }

    fn field(&mut self, owner: RecordKind, field: &'a tree::Field) -> Result<Field> {
        let ty = self.resolve(&field.ty)?;
        let kind = self.types.record_kind(ty);
        let (fits, owner) = match owner {
            RecordKind::Union => (kind == Some(RecordKind::Header), "header union"),
            RecordKind::Header => {
                let is_nested = matches!(kind, Some(RecordKind::Header | RecordKind::Union));
                (self.types.facts(ty).bits.is_some() && !is_nested, "header")
            }
            RecordKind::Struct => (
                !matches!(self.types[ty], Type::Void | Type::Integer | Type::Extern { .. }),
                "struct",
            ),
        };
        if !fits {
            let title = format!("a {owner} cannot have a field of type `{}`", self.types.name(ty));
            return self.fail(field.ty.loc, title, "");
        }
        let mut field_lists = Vec::new();
        for annotation in &field.annotations {
            if self.text(annotation.name) == "field_list" {
                field_lists.extend(self.each(&annotation.arguments, Self::small::<u8>)?);
            }
        }
        Ok(Field { name: self.text(field.name).into(), ty, field_lists })
    }
}
