//! Actions and functions.

use std::mem;

use super::arguments::Formal;
use super::fold::is_constant;
use super::generics::Bindings;
use super::scope::{Callable, Entity, Place};
use super::type_table::{INTEGER, STRING, VOID};
use super::{CALL_LEVELS, Checker, Interface, Result};
use crate::p4::syntax::tree::{self, TypeKind};
use crate::p4::typed::{
    Direction, Expr, Loc, Parameter, ParameterList, Routine, RoutineId, RoutineKind, Stmt, StmtKind,
};

/// A routine as it is to be checked.
pub struct RoutineSource<'a, 'v> {
    pub routine: &'a tree::Routine,
    pub kind: RoutineKind,
    pub path: String,
    /// For a template, the arguments of the call.
    pub values: &'v [Option<Expr>],
    pub loc: Loc,
}

/// Whether a parameter's value is needed to check the body.
fn is_static(parameter: &tree::Parameter) -> bool {
    matches!(parameter.ty.kind, TypeKind::Integer | TypeKind::String)
}

impl<'a> Checker<'a> {
    pub(super) fn declared_routine(
        &mut self,
        routine: &'a tree::Routine,
        declaration: &'a tree::Declaration,
    ) -> Result<Callable<'a>> {
        let (signature, loc) = (&routine.signature, declaration.loc);
        let kind = match (&signature.result, self.frame.place) {
            (None, Place::TopLevel | Place::Control) => RoutineKind::Action,
            (Some(_), Place::TopLevel) => RoutineKind::Function,
            (None, _) => {
                return self.fail(signature.name.loc(), "an action cannot be declared here", "");
            }
            (Some(_), _) => {
                return self.fail(
                    signature.name.loc(),
                    "a function must be declared at top level",
                    "",
                );
            }
        };
        let is_template =
            !signature.type_parameters.is_empty() || signature.parameters.iter().any(is_static);
        if is_template && kind == RoutineKind::Function {
            return Ok(Callable::Template(routine, loc));
        }
        let path = self.path_of(signature.name, &declaration.annotations)?;
        self.routine(RoutineSource { routine, kind, path, values: &[], loc }).map(Callable::Routine)
    }

    pub(super) fn function_instance(
        &mut self,
        routine: &'a tree::Routine,
        loc: Loc,
        bindings: &Bindings<'a>,
        values: &[Option<Expr>],
    ) -> Result<RoutineId> {
        let signature = &routine.signature;
        let key = (signature.name, bindings.types());
        if let Some(&id) = self.generic_functions.get(&key) {
            return Ok(id);
        }
        self.instantiated.insert(signature.name);
        let (kind, path) = (RoutineKind::Function, self.text(signature.name).to_owned());
        let source = RoutineSource { routine, kind, path, values, loc };
        let id = self.globally(bindings, |this| this.routine(source))?;
        let formals = &self.out.routines[id.0 as usize].1.formals;
        if !formals.iter().any(|formal| matches!(formal.ty, INTEGER | STRING)) {
            self.generic_functions.insert(key, id);
        }
        Ok(id)
    }

    pub(super) fn routine(&mut self, source: RoutineSource<'a, '_>) -> Result<RoutineId> {
        let RoutineSource { routine: tree::Routine { signature, body }, kind, path, values, loc } =
            source;
        let formals = match kind {
            RoutineKind::Function => self.formals(&signature.parameters),
            _ => self.run_time_formals(&signature.parameters),
        };
        let result = signature.result.as_ref().map_or(Ok(VOID), |ty| self.resolve(ty))?;
        let formals = formals?;
        let place = if kind == RoutineKind::Action { Place::Action } else { Place::Function };
        let outer_place = mem::replace(&mut self.frame.place, place);
        let outer_result = self.frame.result.replace(result);
        let (checked, cost) = self.measured(|this| {
            this.scoped(|this| {
                let parameters = this.parameters(&formals)?;
                this.scoped(|this| {
                    this.declare_static(&formals, values)?;
                    let body = this.deeper(CALL_LEVELS, loc, |this| Ok(this.statement(body)))?;
                    Ok((parameters, body))
                })
            })
        });
        (self.frame.place, self.frame.result) = (outer_place, outer_result);
        let (parameters, body) = checked?;
        if result != VOID && self.errors == 0 && !self.is_quiet && !always_returns(&body) {
            let title =
                format!("`{}` may end without returning a value", self.text(signature.name));
            return self.fail(signature.name.loc(), title, "");
        }
        let routine = Routine {
            kind,
            name: self.text(signature.name).into(),
            path,
            owner: self.frame.owner,
            parameters,
            parameter_list: ParameterList { loc: signature.list },
            result,
            body,
            loc,
        };
        self.out.routines.push((routine, Interface { signature, formals, cost }));
        Ok(RoutineId(self.out.routines.len() as u32 - 1))
    }

    /// Makes each `int` or `string` parameter stand for its constant argument.
    fn declare_static(&mut self, formals: &[Formal<'a>], values: &[Option<Expr>]) -> Result<()> {
        for (formal, value) in formals.iter().zip(values) {
            if let (INTEGER | STRING, Some(value)) =
                (formal.ty, value.as_ref().or(formal.default.as_ref()))
            {
                let value = self.coerce(value.clone(), formal.ty)?;
                self.declare_local(formal.written.name, Ok(Entity::Value(value)));
            }
        }
        Ok(())
    }

    /// Declares the parameters as variables of the current scope.
    pub(super) fn parameters(&mut self, formals: &[Formal<'a>]) -> Result<Vec<Parameter>> {
        let mut has_data = false;
        self.each(formals, |this, &Formal { written, ty, .. }| {
            let tree::Parameter { direction, direction_loc, name, .. } = *written;
            let variable = this.declare_variable(name, Ok(ty))?;
            if matches!(written.ty.kind, TypeKind::Integer) && ty != INTEGER {
                this.read_as_integer(name);
            }
            if matches!(direction, Direction::In | Direction::None) {
                this.read_only.insert(variable);
            }
            has_data |= direction == Direction::None;
            if has_data && direction != Direction::None && this.frame.place == Place::Action {
                return this.fail(name.loc(), "parameters with a direction must come first", "");
            }
            let control_plane_name = this.plain_name(name, &written.annotations)?;
            Ok(Parameter { variable, direction, control_plane_name, direction_loc })
        })
    }
}

/// Gives loops and constant conditions the benefit of the doubt.
fn always_returns(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Return(_) | StmtKind::Exit => true,
        StmtKind::Block { body, .. } => body.iter().any(always_returns),
        StmtKind::If { condition, then, otherwise } => {
            let branches = [always_returns(then), otherwise.as_deref().is_some_and(always_returns)];
            let is_known = is_constant(condition);
            branches == [true, true] || (is_known && branches.contains(&true))
        }
        StmtKind::Switch { cases, .. } => cases.iter().all(|case| always_returns(&case.body)),
        StmtKind::For { .. } | StmtKind::ForIn { .. } => true,
        _ => false,
    }
}
