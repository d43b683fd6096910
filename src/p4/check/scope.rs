//! What names stand for.

use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::generics::Bindings;
use super::type_table::{INTEGER, MATCH_KIND, VOID};
use super::{Checker, Result};
use crate::p4::syntax::tree::{self, Name, Path};
use crate::p4::typed::{
    BlockId, Expr, ExprKind, Loc, Package, Routine, RoutineId, RoutineKind, TableId, TypeId,
    ValueSetId, Variable, VariableId,
};
use crate::source::Reported;

#[derive(Clone)]
pub enum Entity<'a> {
    /// A constant, a variable or an extern object.
    Value(Expr),
    Type(TypeId),
    GenericRecord(&'a tree::Record, &'a [tree::Annotation]),
    GenericExtern(&'a tree::Extern),
    /// A parser, control or package type, with any type arguments.
    BlockType(&'a tree::Block, Vec<TypeId>),
    /// Everything of one name that can be called.
    Callables(Vec<Callable<'a>>),
    Block(BlockId),
    Package(Rc<Package>),
    Table(TableId),
    ValueSet(ValueSetId),
    /// Its declaration had an error, so its uses are passed over in silence.
    Invalid,
}

#[derive(Clone, Copy)]
pub enum Callable<'a> {
    Routine(RoutineId),
    /// A function that is checked anew for its type arguments or its `int` arguments.
    Template(&'a tree::Routine, Loc),
    Extern(&'a tree::Signature),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    TopLevel,
    Parser,
    Control,
    Action,
    Function,
}

/// Where the code being checked is.
#[derive(Default)]
pub struct Frame<'a> {
    pub place: Place,
    pub owner: Option<BlockId>,
    /// The prefix of control-plane names.
    pub path: String,
    /// Of the function.
    pub result: Option<TypeId>,
    pub is_in_loop: bool,
    /// The innermost is last. None at top level.
    scopes: Vec<FxHashMap<&'a str, Entity<'a>>>,
}

impl Entity<'_> {
    pub fn description(&self) -> &'static str {
        match self {
            Entity::Value(_) | Entity::Invalid => "a value",
            Entity::Type(_) | Entity::GenericRecord(..) | Entity::GenericExtern(_) => "a type",
            Entity::BlockType(..) => "a parser, control or package type",
            Entity::Callables(_) => "an action or function",
            Entity::Block(_) => "a parser or control",
            Entity::Package(_) => "a package",
            Entity::Table(_) => "a table",
            Entity::ValueSet(_) => "a value set",
        }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.scopes.push(FxHashMap::default());
        let result = check(self);
        self.frame.scopes.pop();
        result
    }

    /// Checks part of a top-level declaration, which sees `bindings` but nothing of its user's.
    pub(super) fn globally<T>(
        &mut self,
        bindings: &Bindings<'a>,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let scope = bindings.0.iter().map(|&(name, ty)| (name, Entity::Type(ty))).collect();
        let outer =
            mem::replace(&mut self.frame, Frame { scopes: vec![scope], ..Frame::default() });
        let result = check(self);
        self.frame = outer;
        result
    }

    /// Gives `name` its meaning from the token `visible_from` on.
    pub(super) fn declare(&mut self, name: Name, visible_from: u32, entity: Result<Entity<'a>>) {
        let (text, entity) = (self.text(name), entity.unwrap_or(Entity::Invalid));
        self.elaborated += 1 + text.len() / 32;
        let earlier = match self.frame.scopes.last_mut() {
            Some(scope) if scope.contains_key(text) => scope.get_mut(text),
            Some(scope) => return drop(scope.insert(text, entity)),
            None => self.globals.get_mut(text).map(|(_, earlier)| earlier),
        };
        match (earlier, entity) {
            (None, entity) => drop(self.globals.insert(text, (visible_from, entity))),
            (Some(Entity::Invalid), _) | (_, Entity::Invalid) => {}
            (Some(Entity::Callables(all)), Entity::Callables(more))
                if all.len() < MAX_OVERLOADS && !is_action(&self.out.routines, all) =>
            {
                all.extend(more);
            }
            _ => drop(self.duplicate(name)),
        }
    }

    pub(super) fn declare_local(&mut self, name: Name, entity: Result<Entity<'a>>) {
        self.declare(name, name.0, entity);
    }

    pub(super) fn declare_this(&mut self, object: Expr) {
        if let Some(scope) = self.frame.scopes.last_mut() {
            scope.insert("this", Entity::Value(object));
        }
    }

    /// Makes the variable just declared as `name` take the width of each of its uses.
    pub(super) fn read_as_integer(&mut self, name: Name) {
        let text = self.text(name);
        if let Some(Entity::Value(value)) =
            self.frame.scopes.last_mut().and_then(|scope| scope.get_mut(text))
        {
            *value =
                Expr { kind: ExprKind::Cast(value.clone().into()), ty: INTEGER, loc: value.loc };
        }
    }

    pub(super) fn duplicate(&mut self, name: Name) -> Reported {
        let title = format!("`{}` is declared twice", self.text(name));
        self.report(self.diagnostic(name.loc(), title, "declared again here"))
    }

    pub(super) fn declare_variable(
        &mut self,
        name: Name,
        ty: Result<TypeId>,
    ) -> Result<VariableId> {
        let ty = ty.and_then(|ty| match ty {
            VOID => self.fail(name.loc(), "a variable cannot be `void`", ""),
            _ => Ok(ty),
        });
        let id = VariableId(self.out.variables.len() as u32);
        let value = ty.map(|ty| Expr { kind: ExprKind::Variable(id), ty, loc: name.loc() });
        self.declare_local(name, value.map(Entity::Value));
        self.out.variables.push(Variable {
            name: self.text(name).into(),
            ty: ty?,
            loc: name.loc(),
        });
        Ok(id)
    }

    pub(super) fn find(&self, path: Path) -> Option<&Entity<'a>> {
        let text = self.text(path.name);
        let mut scopes = self.frame.scopes.iter().rev().filter(|_| !path.is_global);
        scopes.find_map(|scope| scope.get(text)).or_else(|| {
            let (visible_from, entity) = self.globals.get(text)?;
            (*visible_from <= path.name.0).then_some(entity)
        })
    }

    /// `wanted` is "name" or "type", for the error.
    pub(super) fn lookup(&mut self, path: Path, wanted: &str) -> Result<Entity<'a>> {
        let (text, loc) = (self.text(path.name), path.name.loc());
        match self.find(path) {
            Some(Entity::Invalid) => Err(Reported),
            Some(entity) => Ok(entity.clone()),
            None if self.match_kinds.contains(text) => {
                Ok(Entity::Value(Expr { kind: ExprKind::String(text.into()), ty: MATCH_KIND, loc }))
            }
            None => {
                self.charge(self.globals.len() / 16, loc)?;
                let locals = self.frame.scopes.iter().flat_map(|scope| scope.keys());
                let mut known: Vec<&str> = locals.chain(self.globals.keys()).copied().collect();
                known.sort_unstable();
                let error =
                    self.diagnostic(loc, format!("unknown {wanted} `{text}`"), "not declared");
                Err(self.report(match self.globals.get(text) {
                    Some(_) => error.note("a name must be declared before it is used"),
                    None if self.globals.contains_key("packet_in") => error.suggest(text, known),
                    None => error.suggest(text, known).note("no architecture is included above"),
                }))
            }
        }
    }

    pub(super) fn wrong_entity<T>(&mut self, loc: Loc, found: &Entity, wanted: &str) -> Result<T> {
        self.fail(loc, format!("expected {wanted}"), format!("this is {}", found.description()))
    }
}

const MAX_OVERLOADS: usize = 64;

fn is_action<T>(routines: &[(Routine, T)], callables: &[Callable]) -> bool {
    matches!(callables, [Callable::Routine(id)] if routines[id.0 as usize].0.kind == RoutineKind::Action)
}
