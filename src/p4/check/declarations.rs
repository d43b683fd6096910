//! Each kind of declaration, and the simple ones in full.

use super::scope::{Callable, Entity, Place};
use super::type_table::VOID;
use super::{Checker, Result};
use crate::p4::syntax::tree::{self, Declaration, DeclarationKind, Name};
use crate::p4::typed::{Annotation, Expr, ExprKind, Stmt, StmtKind, Type, ValueSet, ValueSetId};

impl<'a> Checker<'a> {
    /// Declares a name. A variable's declaration also gives a statement.
    pub(super) fn declaration(&mut self, declaration: &'a Declaration) -> Option<Stmt> {
        let Declaration { annotations, kind, loc } = declaration;
        self.charge(1, *loc).ok()?;
        let (name, entity) = match kind {
            DeclarationKind::Variable(ty, name, value) => {
                let kind = self.variable(ty, *name, value.as_ref()).ok()?;
                return Some(Stmt { kind, loc: *loc });
            }
            DeclarationKind::Errors(names) => {
                for &name in names {
                    if !self.out.errors.insert(self.text(name)) {
                        self.duplicate(name);
                    }
                }
                return None;
            }
            DeclarationKind::MatchKinds(names) => {
                self.match_kinds.extend(names.iter().map(|name| self.source.text(name.0)));
                return None;
            }
            DeclarationKind::Extern(declaration) => {
                let entity = self.extern_type(declaration);
                self.declare_local(declaration.name, entity);
                return None;
            }
            DeclarationKind::Constant(ty, name, value) => (*name, self.named_constant(ty, value)),
            DeclarationKind::Instance(instance) => {
                (instance.name, self.named_instance(instance, declaration))
            }
            DeclarationKind::Alias { ty, name, is_distinct, inner } => {
                if let Some(inner) = inner {
                    self.declaration(inner);
                }
                (
                    *name,
                    if *is_distinct { self.distinct_type(ty, *name) } else { self.type_entity(ty) },
                )
            }
            DeclarationKind::Record(record) if record.type_parameters.is_empty() => {
                let entity = self.record(record, annotations, &[]).map(Entity::Type);
                self.declare_local(record.name, entity);
                return None;
            }
            DeclarationKind::Record(record) => {
                (record.name, Ok(Entity::GenericRecord(record, annotations)))
            }
            DeclarationKind::Enum { name, underlying, members } => {
                let entity = self.enumeration(*name, underlying.as_ref(), members);
                self.declare_local(*name, entity);
                return None;
            }
            DeclarationKind::ExternFunction(signature) => {
                (signature.name, Ok(Entity::Callables(vec![Callable::Extern(signature)])))
            }
            DeclarationKind::Routine(routine) => {
                let callable = self.declared_routine(routine, declaration);
                (routine.signature.name, callable.map(|one| Entity::Callables(vec![one])))
            }
            DeclarationKind::Block(block) => {
                (block.signature.name, Ok(Entity::BlockType(block, Vec::new())))
            }
            DeclarationKind::Table(table) => {
                (table.name, self.table(table, declaration).map(Entity::Table))
            }
            DeclarationKind::ValueSet { element, size, name } => {
                (*name, self.value_set(element, size, *name, annotations))
            }
        };
        self.declare(name, loc.last, entity);
        None
    }

    fn variable(
        &mut self,
        ty: &'a tree::Type,
        name: Name,
        value: Option<&'a tree::Expr>,
    ) -> Result<StmtKind> {
        let ty = self.resolve(ty).and_then(|id| match self.types[id] {
            _ if self.frame.place == Place::TopLevel => {
                self.fail(name.loc(), "a variable cannot be declared at top level", "")
            }
            Type::Integer | Type::Extern { .. } => {
                let title = format!("a variable cannot have the type `{}`", self.types.name(id));
                self.fail(ty.loc, title, "")
            }
            _ => Ok(id),
        });
        let value = value.map(|value| self.typed(value, ty?)).transpose();
        let variable = self.declare_variable(name, ty)?;
        Ok(StmtKind::Declare { variable, value: value? })
    }

    fn named_constant(&mut self, ty: &'a tree::Type, value: &'a tree::Expr) -> Result<Entity<'a>> {
        let ty = self.resolve(ty)?;
        let value = self.typed(value, ty)?;
        self.require_constant(value).map(Entity::Value)
    }

    fn distinct_type(&mut self, ty: &'a tree::Type, name: Name) -> Result<Entity<'a>> {
        let underlying = self.resolve(ty)?;
        if self.types.parts(underlying).is_some() {
            return self.fail(
                ty.loc,
                "`type` needs a number or a `bool`",
                "use `typedef` for this",
            );
        }
        let named = Type::Named { name: self.text(name).into(), underlying };
        self.intern(named, name.loc()).map(Entity::Type)
    }

    fn extern_type(&mut self, declaration: &'a tree::Extern) -> Result<Entity<'a>> {
        let name = self.text(declaration.name);
        self.extern_types.entry(name).or_insert(declaration);
        if !declaration.type_parameters.is_empty() {
            return Ok(Entity::GenericExtern(declaration));
        }
        Ok(Entity::Type(self.types.intern(Type::Extern { name: name.into(), arguments: vec![] })))
    }

    fn enumeration(
        &mut self,
        name: Name,
        underlying: Option<&'a tree::Type>,
        members: &'a [(Name, Option<tree::Expr>)],
    ) -> Result<Entity<'a>> {
        let underlying = match underlying.map(|ty| (self.resolve(ty), ty.loc)) {
            Some((Ok(ty), loc)) if self.types.width(self.types.underlying(ty)).is_none() => {
                return self.fail(loc, "an enum needs `bit<W>` or `int<W>`", "");
            }
            other => other.map(|(ty, _)| ty).transpose()?,
        };
        let members = self.scoped(|this| {
            this.each(members.iter().enumerate(), |this, (position, (name, value))| {
                let text = this.text(*name);
                let Some((ty, value)) = underlying.zip(value.as_ref()) else {
                    this.declare_local(*name, Ok(Entity::Type(VOID)));
                    return Ok((text.to_owned(), position.into()));
                };
                // A member's value may name the members before it.
                let value = this.typed(value, ty)?;
                let number = this.number(&value)?;
                let kind = ExprKind::Constant(number.clone());
                this.declare_local(*name, Ok(Entity::Value(Expr { kind, ..value })));
                Ok((text.to_owned(), number))
            })
        })?;
        let built = Type::Enum { name: self.text(name).into(), underlying, members };
        self.intern(built, name.loc()).map(Entity::Type)
    }

    fn value_set(
        &mut self,
        element: &'a tree::Type,
        size: &'a tree::Expr,
        name: Name,
        annotations: &'a [tree::Annotation],
    ) -> Result<Entity<'a>> {
        let path = self.path_of(name, annotations)?;
        let set = ValueSet { path, element: self.resolve(element)?, size: self.small(size)? };
        self.out.value_sets.push(set);
        Ok(Entity::ValueSet(ValueSetId(self.out.value_sets.len() as u32 - 1)))
    }

    pub(super) fn annotations(&mut self, annotations: &[tree::Annotation]) -> Vec<Annotation> {
        self.elaborated += annotations.iter().map(|each| 1 + each.body.len()).sum::<usize>();
        let copy = |annotation: &tree::Annotation| Annotation {
            name: self.text(annotation.name).into(),
            body: annotation.body.clone().map(|token| self.source.text(token).into()).collect(),
            loc: annotation.loc,
        };
        annotations.iter().map(copy).collect()
    }

    pub(super) fn annotation(
        &self,
        annotations: &'a [tree::Annotation],
        name: &str,
    ) -> Option<&'a tree::Annotation> {
        annotations.iter().find(|annotation| self.text(annotation.name) == name)
    }
}
