//! Names, and what they stand for.

use indexmap::IndexMap;

use super::convert::{Form, Value};
use super::fields::{Alias, builtin_named, builtin_names};
use super::{Lowered, Lowerer, Phase};
use crate::lang::infer::Basis;
use crate::lang::limits;
use crate::lang::syntax::Name;
use crate::monitor::{Builtin, Expr, ExprKind, SensorId, StaticId, Type, Variable, VariableId};
use crate::source::{Diagnostic, Reported, Span};

#[derive(Clone)]
pub enum Binding {
    Variable(VariableId),
    /// The item of a loop or a comprehension, whose type rests on its list's.
    Item(VariableId, Basis),
    Constant(Value),
    Static(StaticId),
    /// `control x;`
    InferredStatic,
    Sensor {
        id: SensorId,
        is_array: bool,
    },
    Alias(Alias),
    /// Its declaration has an error.
    Broken,
}

struct Entry {
    binding: Binding,
    span: Span,
    is_read: bool,
}

/// The visible names, innermost last. None shadows another, so one map holds them all.
#[derive(Default)]
pub struct Scopes<'a> {
    names: IndexMap<&'a str, Entry>,
    /// The variable of `for switch in path`, which acts as a built-in.
    pub switch: Option<&'a str>,
}

impl Scopes<'_> {
    pub fn get(&self, name: &str) -> Option<&Binding> {
        self.names.get(name).map(|entry| &entry.binding)
    }

    pub fn read(&mut self, name: &str) -> Option<Binding> {
        let entry = self.names.get_mut(name)?;
        entry.is_read = true;
        Some(entry.binding.clone())
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn bind(&mut self, name: Name<'a>, binding: Binding) {
        if let Some(earlier) = self.scopes.names.get(name.text) {
            let error = Diagnostic::error(format!("`{}` is declared twice", name.text))
                .at(name.span, "")
                .at(earlier.span, "first declared here");
            self.report(error);
            return;
        }
        let is_read = matches!(binding, Binding::Item(..)) || name.text.starts_with('_');
        self.scopes.names.insert(name.text, Entry { binding, span: name.span, is_read });
    }

    /// Runs `body`, then forgets the names that it declared.
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scopes.names.len();
        let result = body(self);
        let inner: Vec<_> = self.scopes.names.drain(outer..).collect();
        for (name, entry) in inner.into_iter().filter(|(_, entry)| !entry.is_read) {
            let mut warning =
                Diagnostic::warning(format!("`{name}` is never read")).at(entry.span, "");
            if matches!(entry.binding, Binding::Static(_)) && self.wants_suggestions() {
                let others = self.monitor.statics.iter().map(|other| &other.name);
                let undeclared =
                    others.filter(|other| self.inferred_statics.contains_key(&other[..]));
                if let Some(other) = crate::source::closest(name, undeclared) {
                    warning = warning.hint(format!("is `@{other}` a misspelling of it?"));
                }
            }
            self.report(warning);
        }
        result
    }

    /// Searching every name is worth it only for a diagnostic that can be shown.
    fn wants_suggestions(&self) -> bool {
        self.diagnostics.len() < limits::DIAGNOSTICS
    }

    pub(super) fn new_variable(&mut self, name: Name, ty: Type, travels: bool) -> VariableId {
        let variable = Variable { name: name.text.into(), ty, travels, span: name.span };
        self.monitor.variables.push(variable);
        VariableId(self.monitor.variables.len() - 1)
    }

    pub(super) fn variable(&self, id: VariableId, span: Span) -> Expr {
        Expr { kind: ExprKind::Variable(id), ty: self.monitor.variables[id.0].ty, span }
    }

    pub(super) fn name(&mut self, name: Name<'a>) -> Lowered<Value> {
        let span = name.span;
        match self.scopes.read(name.text) {
            Some(Binding::Variable(_)) if self.phase == Phase::When => self.fail(
                Diagnostic::error("`when` cannot read a checker variable")
                    .at(span, "it has no value until the property starts"),
            ),
            Some(Binding::Variable(id)) => Ok(self.variable(id, span).into()),
            Some(Binding::Item(id, basis)) => Ok(Value::resting_on(self.variable(id, span), basis)),
            Some(Binding::Constant(value)) => match value.form {
                Form::Number(_) => Ok(Value { span, ..value }),
                Form::Typed(expr) => self.copy(&Expr { span, ..expr }).map(Value::from),
            },
            Some(Binding::Static(_) | Binding::InferredStatic) => self.whole_static(name, span),
            Some(Binding::Sensor { id, is_array }) => {
                let index = self.sensor_index(name, id, is_array, None)?;
                Ok(self.sensor(id, index, span).into())
            }
            Some(Binding::Alias(alias)) => self.read_alias(&alias, span).map(Value::from),
            Some(Binding::Broken) => Err(Reported),
            None => match self.builtin_for(name.text) {
                Some(builtin) => self.builtin(builtin, span).map(Value::from),
                None => Err(self.unknown_name(name)),
            },
        }
    }

    pub(super) fn builtin_for(&self, name: &str) -> Option<Builtin> {
        builtin_named(name).or((self.scopes.switch == Some(name)).then_some(Builtin::SwitchId))
    }

    pub(super) fn unknown_name(&mut self, name: Name) -> Reported {
        let Name { text, span } = name;
        if self.file.skipped_words.contains(text) {
            return Reported;
        }
        let mut error = Diagnostic::error(format!("unknown name `{text}`")).at(span, "");
        if self.inferred_statics.contains_key(text) {
            error = error.hint(format!("a static that is not declared needs its `@`: `@{text}`"));
        } else if self.wants_suggestions() {
            let declared = self.scopes.names.keys().copied();
            let others = builtin_names().chain(["true", "false", "reject", "report", "pass"]);
            error = error.suggest(text, declared.chain(others.map(|name| name as &str)));
        }
        if error.notes.is_empty() {
            error =
                error.hint(format!("declare it, or write `@{text}` if the control plane sets it"));
        }
        self.report(error)
    }
}
