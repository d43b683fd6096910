//! Names, and what they stand for.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::convert::{Form, Value};
use super::fields::{Alias, builtin_named, builtin_names};
use super::{Lowered, Lowerer, Phase};
use crate::lang::infer::Basis;
use crate::lang::limits;
use crate::lang::syntax::{self, Definition, Name};
use crate::monitor::{
    Builtin, Expr, ExprKind, Scalar, SensorId, Static, Type, Variable, VariableId,
};
use crate::source::{Diagnostic, Reported, Span};

#[derive(Clone)]
pub enum Binding<'a> {
    Variable(VariableId),
    /// The item of a loop or a comprehension, whose type rests on its list's.
    Item(VariableId, Basis),
    Constant(Value),
    Static(Static),
    /// `control x;`
    InferredStatic,
    Sensor {
        id: SensorId,
        is_array: bool,
    },
    Alias(Alias),
    /// A parameter, with its type if it has one, or a constant that holds prefixes.
    Argument(Closure<'a>, Option<Scalar>),
    /// A variable of the file's own blocks, as a use of a property sees it.
    Unshared,
    /// Its declaration has an error.
    Broken,
}

/// An expression, and where its names are to be looked up.
#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub expr: &'a syntax::Expr<'a>,
    pub frame: FrameId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FrameId(usize);

/// The top-level names of each kind of file. The file's own frame sees those of its imports.
pub const LIBRARY: FrameId = FrameId(0);
pub const IMPORTS: FrameId = FrameId(1);
pub const FILE: FrameId = FrameId(2);

struct Entry<'a> {
    binding: Binding<'a>,
    span: Span,
    is_read: bool,
}

#[derive(Default)]
struct Frame<'a> {
    /// Innermost last. None shadows another, so one map holds them all.
    names: IndexMap<&'a str, Entry<'a>>,
    definitions: IndexMap<&'a str, &'a Definition<'a>>,
    parent: Option<FrameId>,
    /// The definition that it expands, and the caller's frame. Only then may it shadow its parent.
    call: Option<(Span, FrameId)>,
    /// A checksum of the places of the calls that lead here.
    site: u64,
    /// The variable of `for switch in path`, which acts as a built-in.
    switch: Option<&'a str>,
}

/// The visible names.
pub struct Scopes<'a> {
    frames: Vec<Frame<'a>>,
    pub current: FrameId,
}

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        let frames = [None, None, Some(IMPORTS)].map(|parent| Frame { parent, ..Frame::default() });
        Scopes { frames: frames.into(), current: FILE }
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        &mut self.frames[self.current.0]
    }

    /// Innermost first.
    fn visible(&self) -> impl Iterator<Item = (FrameId, &Frame<'a>)> {
        let ids = std::iter::successors(Some(self.current), |id| self.frames[id.0].parent);
        ids.map(|id| (id, &self.frames[id.0]))
    }

    pub fn get(&self, name: &str) -> Option<&Binding<'a>> {
        self.get_in(self.current, name)
    }

    pub fn get_in(&self, frame: FrameId, name: &str) -> Option<&Binding<'a>> {
        let frame = &self.frames[frame.0];
        frame.names.get(name).map(|it| &it.binding).or_else(|| self.get_in(frame.parent?, name))
    }

    pub fn read(&mut self, name: &str) -> Option<Binding<'a>> {
        let (id, _) = self.visible().find(|(_, frame)| frame.names.contains_key(name))?;
        let entry = self.frames[id.0].names.get_mut(name)?;
        entry.is_read = true;
        Some(entry.binding.clone())
    }

    /// With the frame that it is defined in. The library's come last.
    pub fn definitions(&self) -> impl Iterator<Item = (&'a Definition<'a>, FrameId)> {
        let frames = self.visible().chain([(LIBRARY, &self.frames[LIBRARY.0])]);
        frames.flat_map(|(id, frame)| frame.definitions.values().map(move |it| (*it, id)))
    }

    pub fn definition(&self, name: &str) -> Option<(&'a Definition<'a>, FrameId)> {
        let mut frames = self.visible().chain([(LIBRARY, &self.frames[LIBRARY.0])]);
        frames.find_map(|(id, frame)| Some((*frame.definitions.get(name)?, id)))
    }

    pub fn define(&mut self, definition: &'a Definition<'a>) {
        self.frame().definitions.insert(definition.name.text, definition);
    }

    pub fn name_the_switch(&mut self, name: Option<&'a str>) {
        self.frame().switch = name;
    }

    pub fn site(&self) -> u64 {
        self.frames[self.current.0].site
    }

    /// Whether the code being lowered was reached through a call of `definition`.
    pub fn is_within(&self, definition: &Definition) -> bool {
        let call = |id: FrameId| self.frames[id.0].call;
        let mut calls = std::iter::successors(call(self.current), |(_, caller)| call(*caller));
        calls.any(|(called, _)| called == definition.span)
    }

    /// Where `name` is declared, if a new declaration may not shadow that.
    fn clash(&self, name: &str) -> Option<Span> {
        for (_, frame) in self.visible() {
            if frame.call.is_some() || frame.names.contains_key(name) {
                return frame.names.get(name).map(|entry| entry.span);
            }
        }
        None
    }
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn bind(&mut self, name: Name<'a>, binding: Binding<'a>) {
        if let Some(earlier) = self.scopes.clash(name.text) {
            self.declared_twice(name, earlier);
            return;
        }
        let is_read = matches!(binding, Binding::Item(..)) || name.text.starts_with('_');
        self.scopes.frame().names.insert(name.text, Entry { binding, span: name.span, is_read });
    }

    pub(super) fn declared_twice(&mut self, name: Name, earlier: Span) {
        let error = Diagnostic::error(format!("`{}` is declared twice", name.text));
        self.report(error.at(name.span, "").at(earlier, "first declared here"));
    }

    pub(super) fn in_frame<T>(&mut self, frame: FrameId, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scopes.current, frame);
        let result = body(self);
        self.scopes.current = outer;
        result
    }

    /// Runs `body` in a new frame under `parent`. `call` is a definition, and the place that calls it.
    pub(super) fn in_new_frame<T>(
        &mut self,
        parent: FrameId,
        call: Option<(&Definition, Span)>,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let site = FxBuildHasher.hash_one((self.scopes.site(), call.map(|(_, place)| place)));
        let call = call.map(|(definition, _)| (definition.span, self.scopes.current));
        self.scopes.frames.push(Frame { parent: Some(parent), call, site, ..Frame::default() });
        let result = self.in_frame(FrameId(self.scopes.frames.len() - 1), |this| this.scoped(body));
        self.scopes.frames.pop();
        result
    }

    /// Runs `body`, then forgets the names that it declared.
    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scopes.frame().names.len();
        let result = body(self);
        let inner: Vec<_> = self.scopes.frame().names.drain(outer..).collect();
        for (name, entry) in inner.iter().filter(|(_, entry)| !entry.is_read) {
            self.report(self.never_read(name, entry));
        }
        result
    }

    /// Another property of the file may read the names that this one has not.
    pub(super) fn close_file(&mut self) {
        for (name, entry) in std::mem::take(&mut self.scopes.frames[FILE.0].names) {
            if entry.is_read {
                self.file_names.read.insert(entry.span);
            } else {
                self.file_names.unread.push((entry.span, self.never_read(name, &entry)));
            }
        }
    }

    fn never_read(&self, name: &str, entry: &Entry) -> Diagnostic {
        let warning = Diagnostic::warning(format!("`{name}` is never read")).at(entry.span, "");
        if !matches!(entry.binding, Binding::Static(_)) || !self.wants_suggestions() {
            return warning;
        }
        let others = self.monitor.statics.iter().map(|other| &other.name);
        let undeclared = others.filter(|other| self.inferred_statics.contains_key(&other[..]));
        match crate::source::closest(name, undeclared) {
            Some(other) => warning.hint(format!("is `@{other}` a misspelling of it?")),
            None => warning,
        }
    }

    /// Searching every name is worth it only for a diagnostic that can be shown.
    fn wants_suggestions(&self) -> bool {
        self.diagnostics.len() + self.file_names.unread.len() < limits::DIAGNOSTICS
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
            Some(Binding::Argument(argument, ty)) => self.argument(argument, ty, span),
            Some(Binding::Unshared) => self.fail(
                Diagnostic::error(format!("`{}` belongs to this file's own blocks", name.text))
                    .at(span, "another property cannot read it"),
            ),
            Some(Binding::Broken) => Err(Reported),
            None => match self.builtin_for(name.text) {
                Some(builtin) => self.builtin(builtin, span).map(Value::from),
                None => self.outside_name(name)?.ok_or_else(|| self.unknown_name(name)),
            },
        }
    }

    pub(super) fn builtin_for(&self, name: &str) -> Option<Builtin> {
        let is_switch = self.scopes.visible().any(|(_, frame)| frame.switch == Some(name));
        builtin_named(name).or(is_switch.then_some(Builtin::SwitchId))
    }

    /// Whether text that a syntax error hid may have declared it.
    pub(super) fn was_skipped(&self, name: &str) -> bool {
        self.unit.files().any(|file| file.skipped_words.contains(name))
    }

    pub(super) fn unknown_name(&mut self, name: Name) -> Reported {
        let Name { text, span } = name;
        if self.was_skipped(text) {
            return Reported;
        }
        let mut error = Diagnostic::error(format!("unknown name `{text}`")).at(span, "");
        if self.inferred_statics.contains_key(text) {
            error = error.hint(format!("a static that is not declared needs its `@`: `@{text}`"));
        } else if self.wants_suggestions() {
            let declared = self.scopes.visible().flat_map(|(_, frame)| frame.names.keys().copied());
            let declared =
                declared.chain(self.unit.environment.switches.iter().map(|it| &it.name[..]));
            let others = builtin_names().chain(["true", "false", "reject", "report", "pass"]);
            error = error.suggest(text, declared.chain(others.map(|name| name as &str)));
        }
        if error.notes.is_empty() {
            error =
                error.hint(format!("declare it, or write `@{text}` if the control plane sets it"));
        }
        if self.unit.environment.switches.is_empty() && text.ends_with(|it: char| it.is_numeric()) {
            error = error.note("a switch's name needs a topology");
        }
        self.report(error)
    }
}
