//! Inferring type arguments.

use super::type_table::VOID;
use super::{Checker, Result};
use crate::p4::syntax::tree::{self, Name, TypeKind};
use crate::p4::typed::{Expr, Loc, Record, Type, TypeId};

/// Type parameters and their arguments, `void` where not known yet.
#[derive(Default, Clone)]
pub struct Bindings<'a>(pub Vec<(&'a str, TypeId)>);

impl Bindings<'_> {
    pub fn types(&self) -> Vec<TypeId> {
        self.0.iter().map(|&(_, ty)| ty).collect()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn bindings(
        &mut self,
        names: &[Name],
        given: &[TypeId],
        loc: Loc,
    ) -> Result<Bindings<'a>> {
        self.check_type_count(names, given, loc)?;
        self.charge(names.len().pow(2) / 16, loc)?;
        let types = given.iter().copied().chain(std::iter::repeat(VOID));
        Ok(Bindings(names.iter().map(|&name| self.text(name)).zip(types).collect()))
    }

    /// Learns from `pattern` having to be `actual`. Contradictions show when arguments are checked.
    pub(super) fn infer(&self, pattern: &tree::Type, actual: TypeId, bindings: &mut Bindings<'a>) {
        match (&pattern.kind, &self.types[actual]) {
            (TypeKind::Named(path, arguments), _) if arguments.is_empty() && !path.is_global => {
                let name = self.text(path.name);
                let is_loose = |ty| self.types.facts(ty).is_loose;
                if let Some((_, bound)) = bindings.0.iter_mut().rfind(|(other, _)| *other == name)
                    && (*bound == VOID || (is_loose(*bound) && !is_loose(actual)))
                {
                    *bound = actual;
                }
            }
            (
                TypeKind::Named(_, patterns) | TypeKind::List(patterns),
                Type::Record(Record { arguments, .. }) | Type::Extern { arguments, .. },
            )
            | (TypeKind::Tuple(patterns) | TypeKind::List(patterns), Type::Tuple(arguments)) => {
                for (pattern, &actual) in patterns.iter().zip(arguments) {
                    self.infer(pattern, actual, bindings);
                }
            }
            (TypeKind::Stack(pattern, _), Type::Stack { element, .. }) => {
                self.infer(pattern, *element, bindings);
            }
            _ => {}
        }
    }

    pub(super) fn infer_all(
        &self,
        parameters: &[tree::Parameter],
        values: &[Option<Expr>],
        bindings: &mut Bindings<'a>,
    ) {
        for (parameter, value) in parameters.iter().zip(values) {
            if let Some(value) = value {
                self.infer(&parameter.ty, value.ty, bindings);
            }
        }
    }

    pub(super) fn require_inferred(&mut self, bindings: &Bindings<'a>, loc: Loc) -> Result<()> {
        match bindings.0.iter().find(|(_, ty)| *ty == VOID) {
            Some((name, _)) => self.cannot_infer(name, loc),
            None => Ok(()),
        }
    }

    pub(super) fn cannot_infer<T>(&mut self, name: &str, loc: Loc) -> Result<T> {
        self.fail(loc, format!("cannot infer the type `{name}`"), "give it between `<` and `>`")
    }
}
