//! Instances of externs, parsers, controls and packages.

use std::rc::Rc;
use std::{mem, slice};

use super::arguments::Given;
use super::generics::Bindings;
use super::names::join;
use super::routines::RoutineSource;
use super::scope::Entity;
use super::type_table::VOID;
use super::{CALL_LEVELS, Checker, Result};
use crate::p4::syntax::tree::{self, BlockKind, DeclarationKind, Name};
use crate::p4::typed::{
    BlockId, Constructor, Expr, ExprKind, ExternId, ExternObject, Loc, Package, PackageArgument,
    PackageValue, RoutineKind, Type, TypeId,
};

/// Where an instance comes from.
pub struct Origin {
    pub path: String,
    pub constructor: Option<Constructor>,
    /// The types that its parameters should have, from which type arguments may be inferred.
    pub expected: Vec<TypeId>,
    pub loc: Loc,
}

impl Origin {
    pub fn new(path: String, loc: Loc) -> Self {
        Origin { path, constructor: None, expected: Vec::new(), loc }
    }
}

/// A constructor's argument, and where it was written.
pub type Passed<'a> = Option<(Entity<'a>, Loc)>;

impl<'a> Checker<'a> {
    pub(super) fn named_instance(
        &mut self,
        instance: &'a tree::Instance,
        whole: &'a tree::Declaration,
    ) -> Result<Entity<'a>> {
        let path = self.path_of(instance.name, &whole.annotations)?;
        let origin = Origin::new(path.clone(), whole.loc);
        let mut entity = self.instantiate(&instance.ty, &instance.arguments, origin)?;
        if let Entity::Package(package) = &mut entity {
            Rc::make_mut(package).name = Some(path);
        }
        if let Entity::Value(object @ Expr { kind: ExprKind::Extern(id), .. }) = &entity {
            self.scoped(|this| this.abstract_methods(&instance.members, object, *id))?;
        }
        Ok(entity)
    }

    fn abstract_methods(
        &mut self,
        members: &'a [tree::Declaration],
        object: &Expr,
        id: ExternId,
    ) -> Result<()> {
        self.declare_this(object.clone());
        for member in members {
            let DeclarationKind::Routine(routine) = &member.kind else {
                self.declaration(member);
                continue;
            };
            let path =
                join(&self.out.externs[id.0 as usize].path, self.text(routine.signature.name));
            let kind = RoutineKind::Method;
            let method =
                self.routine(RoutineSource { routine, kind, path, values: &[], loc: member.loc })?;
            self.out.externs[id.0 as usize].methods.push(method);
        }
        Ok(())
    }

    /// An argument that may be an instance, perhaps constructed on the spot.
    pub(super) fn instance_argument(
        &mut self,
        expr: &'a tree::Expr,
        origin: Origin,
    ) -> Result<Entity<'a>> {
        if let tree::ExprKind::Call(call) = &expr.kind
            && let tree::ExprKind::Type(ty) = &call.callee.kind
        {
            return self.instantiate(ty, &call.arguments, origin);
        }
        self.entity(expr)
    }

    pub(super) fn instantiate(
        &mut self,
        ty: &'a tree::Type,
        arguments: &'a tree::Arguments,
        mut origin: Origin,
    ) -> Result<Entity<'a>> {
        origin.constructor = Some(Constructor { ty: ty.loc, arguments: arguments.loc });
        let loc = origin.loc;
        self.deeper(CALL_LEVELS, loc, |this| match this.type_entity(ty)? {
            Entity::BlockType(block, given) => {
                let bindings = this.bindings(&block.signature.type_parameters, &given, ty.loc)?;
                if block.kind == BlockKind::Package {
                    return this.construct_package(block, bindings, arguments.into(), loc);
                }
                if block.body.is_none() {
                    return this.fail(ty.loc, "this type has no body to instantiate", "");
                }
                if let Some(path) = this.packaged_path(block, !given.is_empty(), arguments) {
                    origin.path = path;
                }
                this.construct_block(block, bindings, &arguments.list, origin).map(Entity::Block)
            }
            Entity::GenericExtern(declaration) => {
                let bindings = this.bindings(&declaration.type_parameters, &[], ty.loc)?;
                this.construct_extern(declaration, bindings, arguments.into(), origin)
            }
            Entity::Type(id) => match this.extern_declaration(id, ty.loc)? {
                Some((declaration, bindings)) => {
                    this.construct_extern(declaration, bindings, arguments.into(), origin)
                }
                None => this.fail(ty.loc, "this type has no constructor", ""),
            },
            other => this.wrong_entity(ty.loc, &other, "an extern, parser, control or package"),
        })
    }

    pub(super) fn extern_declaration(
        &mut self,
        ty: TypeId,
        loc: Loc,
    ) -> Result<Option<(&'a tree::Extern, Bindings<'a>)>> {
        let Type::Extern { name, arguments } = &self.types[ty] else { return Ok(None) };
        let Some(&declaration) = self.extern_types.get(name.as_str()) else { return Ok(None) };
        let bindings = self.bindings(&declaration.type_parameters, &arguments.clone(), loc)?;
        Ok(Some((declaration, bindings)))
    }

    fn construct_extern(
        &mut self,
        declaration: &'a tree::Extern,
        mut bindings: Bindings<'a>,
        given: Given<'a>,
        Origin { path, loc, .. }: Origin,
    ) -> Result<Entity<'a>> {
        let constructors = declaration.methods.iter().filter(|method| method.result.is_none());
        let Some(constructor) = self.choose(constructors.map(|each| (each, each)), given) else {
            return self.fail(loc, "this extern has no constructor", "");
        };
        let parameters = &constructor.parameters;
        let is_explicit = bindings.0.is_empty() || bindings.types().iter().any(|&ty| ty != VOID);
        let passed = self.constructor_arguments(declaration.name, parameters, given, &path)?;
        let values = self.each(passed, |this, passed| match passed {
            Some((Entity::Value(value), _)) => this.require_fixed(value).map(Some),
            Some((other, loc)) => this.wrong_entity(loc, &other, "a value"),
            None => Ok(None),
        })?;
        self.infer_all(parameters, &values, &mut bindings);
        if !is_explicit {
            self.require_inferred(&bindings, loc)?;
        }
        let formals = self.globally(&bindings, |this| this.formals(parameters))?;
        let arguments = self.bind(&formals, values, loc)?.into_iter().map(|a| a.value).collect();
        let name = self.text(declaration.name).into();
        let ty = self.intern(Type::Extern { name, arguments: bindings.types() }, loc)?;
        let (id, owner) = (ExternId(self.out.externs.len() as u32), self.frame.owner);
        self.out.externs.push(ExternObject {
            path,
            ty,
            owner,
            arguments,
            methods: Vec::new(),
            loc,
        });
        Ok(Entity::Value(Expr { kind: ExprKind::Extern(id), ty, loc }))
    }

    /// A constant or an extern object.
    pub(super) fn require_fixed(&mut self, value: Expr) -> Result<Expr> {
        if matches!(value.kind, ExprKind::Extern(_)) {
            Ok(value)
        } else {
            self.require_constant(value)
        }
    }

    fn constructor_arguments(
        &mut self,
        callee: Name,
        parameters: &'a [tree::Parameter],
        given: Given<'a>,
        path: &str,
    ) -> Result<Vec<Passed<'a>>> {
        let slots = self.arrange(callee, parameters, given)?;
        self.each(parameters.iter().zip(slots), |this, (parameter, slot)| {
            let Some(expr) = slot else { return Ok(None) };
            let path = join(path, this.text(parameter.name));
            // Tells an argument of a block from an argument of a package, which has no path.
            let outer = mem::replace(&mut this.frame.path, path.clone());
            let entity = this.instance_argument(expr, Origin::new(path, expr.loc));
            this.frame.path = outer;
            Ok(Some((entity?, expr.loc)))
        })
    }

    pub(super) fn construct_block(
        &mut self,
        block: &'a tree::Block,
        mut bindings: Bindings<'a>,
        list: &'a [tree::Argument],
        origin: Origin,
    ) -> Result<BlockId> {
        let (name, parameters) = (block.signature.name, &block.constructor_parameters);
        self.instantiated.insert(name);
        let given = Given { list, loc: origin.constructor.map_or(origin.loc, |c| c.arguments) };
        let passed = self.constructor_arguments(name, parameters, given, &origin.path)?;
        self.infer_passed(parameters, &passed, &mut bindings);
        for (parameter, &ty) in block.signature.parameters.iter().zip(&origin.expected) {
            self.infer(&parameter.ty, ty, &mut bindings);
        }
        self.require_inferred(&bindings, origin.loc)?;
        self.globally(&bindings, |this| {
            this.scoped(|this| {
                for (parameter, passed) in parameters.iter().zip(passed) {
                    let entity = this.accept(parameter, passed);
                    this.declare_local(parameter.name, entity);
                }
                this.block(block, origin)
            })
        })
    }

    fn construct_package(
        &mut self,
        package: &'a tree::Block,
        mut bindings: Bindings<'a>,
        given: Given<'a>,
        loc: Loc,
    ) -> Result<Entity<'a>> {
        let tree::Signature { name, parameters, .. } = &package.signature;
        let slots = self.arrange(*name, parameters, given)?;
        let passed = self.each(parameters.iter().zip(slots), |this, (parameter, slot)| {
            let Some(expr) = slot else { return Ok(None) };
            let mut origin = Origin::new(this.text(parameter.name).into(), expr.loc);
            origin.expected = this.expected_parameters(&parameter.ty, &bindings);
            let passed = Some((this.instance_argument(expr, origin)?, expr.loc));
            this.infer_passed(slice::from_ref(parameter), slice::from_ref(&passed), &mut bindings);
            Ok(passed)
        })?;
        let present = parameters.iter().zip(passed).filter_map(|(p, passed)| Some((p, passed?)));
        let arguments = self.globally(&bindings, |this| {
            this.each(present, |this, (parameter, (entity, loc))| {
                let value = match this.accept(parameter, Some((entity, loc)))? {
                    Entity::Block(block) => PackageValue::Block(block),
                    Entity::Package(inner) => {
                        this.charge(package_size(&inner), loc)?;
                        PackageValue::Package(Package::clone(&inner))
                    }
                    Entity::Value(value) => PackageValue::Constant(value),
                    other => return this.wrong_entity(loc, &other, "an instance or a constant"),
                };
                Ok(PackageArgument { parameter: this.text(parameter.name).into(), value, loc })
            })
        })?;
        Ok(Entity::Package(
            Package { name: None, type_name: self.text(*name).into(), arguments, loc }.into(),
        ))
    }
}

fn package_size(package: &Package) -> usize {
    let size = |argument: &PackageArgument| match &argument.value {
        PackageValue::Package(inner) => package_size(inner),
        _ => 1,
    };
    1 + package.arguments.iter().map(size).sum::<usize>()
}
