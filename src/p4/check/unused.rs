//! Parsers, controls and generic functions that nothing instantiates.
//!
//! p4c still type-checks them, so whoever adds a parameter to an action or a control must find the
//! calls inside them. Those that need arguments get made-up ones, and their errors are not shown.

use super::generics::Bindings;
use super::instances::Origin;
use super::scope::Entity;
use super::type_table::BIT_32;
use super::{Checker, Cost, Result};
use crate::p4::syntax::tree::{self, DeclarationKind};
use crate::p4::typed::{Expr, Type};
use crate::source::Reported;

impl<'a> Checker<'a> {
    pub(super) fn instantiate_unused(&mut self, declarations: &'a [tree::Declaration]) {
        // The last first, since it may instantiate earlier ones with real arguments.
        for is_quiet in [false, true] {
            self.is_quiet = is_quiet;
            for declaration in declarations.iter().rev() {
                self.cost = Cost::default();
                self.instantiate_if_unused(declaration).ok();
            }
        }
        self.is_quiet = false;
    }

    fn instantiate_if_unused(&mut self, declaration: &'a tree::Declaration) -> Result<()> {
        let (signature, needs_arguments) = match &declaration.kind {
            DeclarationKind::Block(block) if block.body.is_some() => {
                (&block.signature, !block.constructor_parameters.is_empty())
            }
            DeclarationKind::Routine(routine) if !routine.signature.type_parameters.is_empty() => {
                (&routine.signature, true)
            }
            _ => return Ok(()),
        };
        let needs_arguments = needs_arguments || !signature.type_parameters.is_empty();
        if needs_arguments != self.is_quiet || !self.instantiated.insert(signature.name) {
            return Ok(());
        }
        let names = signature.type_parameters.iter();
        let bindings = Bindings(names.map(|&name| (self.text(name), BIT_32)).collect());
        let loc = declaration.loc;
        match &declaration.kind {
            DeclarationKind::Routine(routine) => {
                self.function_instance(routine, loc, &bindings, &[]).map(drop)
            }
            DeclarationKind::Block(block) => self.globally(&bindings, |this| {
                this.scoped(|this| {
                    for parameter in &block.constructor_parameters {
                        let value = this.made_up(parameter);
                        this.declare_local(parameter.name, value.map(Entity::Value));
                    }
                    let path = this.text(signature.name).into();
                    this.block(block, Origin::new(path, loc)).map(drop)
                })
            }),
            _ => Ok(()),
        }
    }

    fn made_up(&mut self, parameter: &'a tree::Parameter) -> Result<Expr> {
        let (ty, loc) = (self.resolve(&parameter.ty)?, parameter.name.loc());
        match self.types[ty] {
            Type::Extern { .. } => Err(Reported),
            _ if self.types.is_number(ty) => self.constant(1, ty, loc),
            _ => Ok(self.default_value(ty, loc)),
        }
    }
}
