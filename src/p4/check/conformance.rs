//! Whether a constructor's argument fits its parameter, which may have a parser or control type.

use super::generics::Bindings;
use super::instances::{Origin, Passed};
use super::scope::Entity;
use super::type_table::VOID;
use super::{Checker, Result, count};
use crate::p4::syntax::tree::{self, BlockKind, TypeKind};
use crate::p4::typed::{BlockBody, BlockId, Direction, Loc, ParameterList, TypeId};
use crate::source::Reported;

impl<'a> Checker<'a> {
    pub(super) fn infer_passed(
        &self,
        parameters: &'a [tree::Parameter],
        passed: &[Passed<'a>],
        bindings: &mut Bindings<'a>,
    ) {
        for (parameter, passed) in parameters.iter().zip(passed) {
            match passed {
                Some((Entity::Value(value), _)) => self.infer(&parameter.ty, value.ty, bindings),
                Some((Entity::Block(block), _)) => {
                    self.infer_block(&parameter.ty, *block, bindings)
                }
                _ => {}
            }
        }
    }

    /// From `Ingress<H, M>` and a control, learns `H` and `M`.
    fn infer_block(&self, pattern: &tree::Type, block: BlockId, bindings: &mut Bindings<'a>) {
        let TypeKind::Named(path, arguments) = &pattern.kind else { return };
        let Some((_, Entity::BlockType(ty, _))) = self.globals.get(self.text(path.name)) else {
            return;
        };
        let names = ty.signature.type_parameters.iter();
        let mut own = Bindings(names.map(|&name| (self.text(name), VOID)).collect());
        let actual = self.out.blocks[block.0 as usize].1.formals.iter();
        for (parameter, actual) in ty.signature.parameters.iter().zip(actual) {
            self.infer(&parameter.ty, actual.ty, &mut own);
        }
        for (argument, actual) in arguments.iter().zip(own.types()) {
            self.infer(argument, actual, bindings);
        }
    }

    /// The parameter types of the parser or control type `pattern`, as far as they are known.
    pub(super) fn expected_parameters(
        &mut self,
        pattern: &'a tree::Type,
        bindings: &Bindings<'a>,
    ) -> Vec<TypeId> {
        let was_quiet = std::mem::replace(&mut self.is_quiet, true);
        let formals = self.globally(bindings, |this| {
            let Entity::BlockType(ty, arguments) = this.type_entity(pattern)? else {
                return Err(Reported);
            };
            let own = this.bindings(&ty.signature.type_parameters, &arguments, pattern.loc)?;
            this.globally(&own, |this| this.formals(&ty.signature.parameters))
        });
        self.is_quiet = was_quiet;
        formals.iter().flat_map(|all| all.iter()).map(|formal| formal.ty).collect()
    }

    /// What `parameter` stands for in this instance.
    pub(super) fn accept(
        &mut self,
        parameter: &'a tree::Parameter,
        passed: Passed<'a>,
    ) -> Result<Entity<'a>> {
        let wanted = self.type_entity(&parameter.ty)?;
        let (entity, loc) = match (passed, &parameter.default) {
            (Some(passed), _) => passed,
            (None, Some(default)) => {
                let origin = Origin::new(self.text(parameter.name).into(), default.loc);
                (self.instance_argument(default, origin)?, default.loc)
            }
            (None, None) => {
                let title = "leaving out this argument is not supported";
                return self.fail(parameter.name.loc(), title, "");
            }
        };
        match (wanted, entity) {
            (Entity::Type(ty), Entity::Value(value)) => {
                let value = self.coerce(value, ty)?;
                self.require_fixed(value).map(Entity::Value)
            }
            (Entity::GenericExtern(_), value @ Entity::Value(_)) => Ok(value),
            (Entity::BlockType(ty, _), Entity::Package(package))
                if package.type_name == self.text(ty.signature.name) =>
            {
                Ok(Entity::Package(package))
            }
            (Entity::BlockType(ty, arguments), Entity::Block(block)) => {
                self.conform(block, ty, &arguments, loc).map(|()| Entity::Block(block))
            }
            (_, other) => {
                let wanted = format!("`{}`", self.source.spell(parameter.ty.loc));
                self.wrong_entity(loc, &other, &wanted)
            }
        }
    }

    fn conform(
        &mut self,
        id: BlockId,
        ty: &'a tree::Block,
        arguments: &[TypeId],
        loc: Loc,
    ) -> Result<()> {
        let signature = &ty.signature;
        let mut bindings = self.bindings(&signature.type_parameters, arguments, loc)?;
        let (block, interface) = &self.out.blocks[id.0 as usize];
        let (actual, list) = (interface.formals.clone(), block.parameter_list.loc);
        let title = format!("`{}` does not fit `{}`", block.name, self.text(signature.name));
        if ty.kind
            != if matches!(block.body, BlockBody::Parser(_)) {
                BlockKind::Parser
            } else {
                BlockKind::Control
            }
        {
            let label = format!("expected a {:?}", ty.kind).to_lowercase();
            return self.fail(loc, title, label);
        }
        for (parameter, actual) in signature.parameters.iter().zip(actual.iter()) {
            self.infer(&parameter.ty, actual.ty, &mut bindings);
        }
        let wanted =
            self.globally(&bindings, |this| this.run_time_formals(&signature.parameters))?;
        let misfit = |this: &mut Self, at: Loc, label: String| -> Reported {
            let error = this.diagnostic(at, &title, label);
            this.report(error.at(this.source.span(loc), "passed here"))
        };
        let wrong_count = format!("expected {}", count(wanted.len(), "parameter"));
        let mut actual = actual.iter().peekable();
        for wanted in wanted.iter() {
            let direction = wanted.written.direction;
            let fits = actual.next_if(|a| a.ty == wanted.ty && a.written.direction == direction);
            match actual.peek() {
                _ if fits.is_some() || self.is_optional(wanted.written) => {}
                None => return Err(misfit(self, list, wrong_count)),
                Some(other) => {
                    let label =
                        format!("expected `{}{}`", keyword(direction), self.types.name(wanted.ty));
                    let first = other.written.direction_loc.unwrap_or(other.written.ty.loc).first;
                    return Err(misfit(self, Loc { first, last: other.written.name.0 }, label));
                }
            }
        }
        if actual.next().is_some() {
            return Err(misfit(self, list, wrong_count));
        }
        if ty.body.is_none() && !self.source.is_builtin(signature.list.first) {
            self.out.blocks[id.0 as usize].0.passed_as.push(ParameterList { loc: signature.list });
        }
        Ok(())
    }
}

fn keyword(direction: Direction) -> &'static str {
    match direction {
        Direction::In => "in ",
        Direction::Out => "out ",
        Direction::InOut => "inout ",
        Direction::None => "",
    }
}
