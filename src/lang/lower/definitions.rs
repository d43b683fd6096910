//! Functions and their arguments.
//!
//! A call is expanded in place, and a parameter stands for its argument as the caller wrote it. No
//! expression has an effect, so that is the same as passing its value, and it lets an argument be
//! what is no value: a set, a dict, a prefix, a header or a message.

use super::calls::is_builtin_function;
use super::convert::{Form, Value};
use super::scope::{Binding, Closure, FrameId};
use super::{Lowered, Lowerer, too_large};
use crate::lang::limits;
use crate::lang::syntax::{self, Body, Definition, ExprKind as Syntax, Name};
use crate::monitor::Scalar;
use crate::source::{Diagnostic, Reported, Severity, Span, counted};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn define(&mut self, definition: &'a Definition<'a>) {
        let name = definition.name;
        let earlier = self.scopes.definition(name.text);
        match earlier.filter(|(_, frame)| *frame != super::scope::LIBRARY) {
            Some((earlier, _)) => self.declared_twice(name, earlier.name.span),
            None if is_builtin_function(name.text) => {
                let error = Diagnostic::error(format!("`{}` is a built-in function", name.text));
                self.report(error.at(name.span, "").hint("choose another name"));
            }
            None => self.scopes.define(definition),
        }
    }

    pub(super) fn closure(&self, expr: &'a syntax::Expr<'a>) -> Closure<'a> {
        Closure { expr, frame: self.scopes.current }
    }

    /// The argument, if `expr` is just a parameter with no type. Otherwise `expr` itself.
    pub(super) fn resolved(&mut self, expr: &'a syntax::Expr<'a>) -> Closure<'a> {
        if let Syntax::Name(name) = expr.without_parentheses().kind
            && let Some(&Binding::Argument(argument, None)) = self.scopes.get(name.text)
        {
            self.scopes.read(name.text);
            return self.in_frame(argument.frame, |this| this.resolved(argument.expr));
        }
        self.closure(expr)
    }

    /// The parts of a tuple; anything else is its own only part.
    pub(super) fn parts(&mut self, expr: &'a syntax::Expr<'a>) -> Vec<Closure<'a>> {
        let Closure { expr, frame } = self.resolved(expr);
        self.in_frame(frame, |this| expr.parts().iter().map(|part| this.resolved(part)).collect())
    }

    pub(super) fn value_of(&mut self, closure: Closure<'a>) -> Lowered<Value> {
        self.in_frame(closure.frame, |this| this.value(closure.expr))
    }

    pub(super) fn argument(
        &mut self,
        argument: Closure<'a>,
        ty: Option<Scalar>,
        span: Span,
    ) -> Lowered<Value> {
        self.count_expansion(span, argument.expr.span)?;
        let value = self.value_of(argument)?;
        let Some(ty) = ty else { return Ok(value) };
        self.store(value, ty).map(Value::from)
    }

    /// Nested calls could otherwise double a property at every level.
    fn count_expansion(&mut self, place: Span, expanded: Span) -> Lowered<()> {
        /// Source takes about this many bytes for an operation.
        const BYTES: usize = 4;
        if self.is_exhausted {
            return Err(Reported);
        }
        self.expanded += expanded.range().len().div_ceil(BYTES) as u64;
        self.is_exhausted = self.expanded > limits::UNROLLED_SIZE;
        if self.is_exhausted { self.fail(too_large(place)) } else { Ok(()) }
    }

    /// Runs `body` with the parameters of `definition`, which is in the frame `home`, bound.
    pub(super) fn expand<T>(
        &mut self,
        definition: &'a Definition<'a>,
        home: FrameId,
        arguments: &'a [syntax::Expr<'a>],
        call: Span,
        body: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let Definition { name, parameters, .. } = definition;
        self.file_names.read.insert(name.span);
        if arguments.len() != parameters.len() {
            let title = format!("`{}` takes {}", name.text, counted(parameters.len(), "argument"));
            let names: Vec<&str> = parameters.iter().map(|it| it.name.text).collect();
            let hint = format!("write `{}({})`", name.text, names.join(", "));
            return self.fail(Diagnostic::error(title).at(call, "").hint(hint));
        }
        if self.scopes.is_within(definition) {
            let error = Diagnostic::error(format!("`{}` calls itself", name.text));
            return self.fail(error.at(call, "").note("a switch cannot loop"));
        }
        let arguments: Vec<_> = arguments.iter().map(|it| self.closure(it)).collect();
        let known = self.diagnostics.len();
        let result = self.in_new_frame(home, Some((definition, call)), |this| {
            for (parameter, argument) in parameters.iter().zip(arguments) {
                let ty = parameter.ty.as_ref().map(|ty| this.scalar_type(ty)).transpose();
                let binding = ty.map_or(Binding::Broken, |ty| Binding::Argument(argument, ty));
                this.bind(parameter.name, binding);
            }
            body(this)
        });
        for error in
            self.diagnostics[known..].iter_mut().filter(|it| it.severity == Severity::Error)
        {
            if error.labels.last().is_some_and(|(span, _)| definition.span.contains(*span)) {
                error.labels.push((call, "used here".into()));
            }
        }
        result
    }

    /// `None` if no definition has that name.
    pub(super) fn call_function(
        &mut self,
        name: Name<'a>,
        arguments: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Option<Lowered<Value>> {
        let (definition, home) = self.scopes.definition(name.text)?;
        let Body::Function(body) = &definition.body else {
            let error = Diagnostic::error(format!("`{}` is a property, not a function", name.text));
            return Some(self.fail(error.at(span, "").hint("use it outside every block")));
        };
        let value = self
            .count_expansion(span, body.span)
            .and_then(|()| self.expand(definition, home, arguments, span, |this| this.value(body)));
        Some(value.map(|value| {
            let Form::Typed(mut expr) = value.form else { return Value { span, ..value } };
            // Reports and later errors then show the call, since the body is the same for all calls.
            expr.relocate(&|place| if definition.span.contains(place) { span } else { place });
            expr.span = span;
            Value::resting_on(self.shown_whole(expr), value.basis)
        }))
    }
}
