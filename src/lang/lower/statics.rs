//! Statics: plain ones, lookups in dicts, and membership in sets.

use super::convert::{Form, Value};
use super::scope::{Binding, Closure};
use super::{Lowered, Lowerer, build};
use crate::bits::mask;
use crate::lang::infer::{Basis, Slot, Usage};
use crate::lang::syntax::{self, ExprKind as Syntax, Name};
use crate::monitor::{
    BinaryOp, Builtin, Capacity, Expr, ExprKind, Scalar, Static, StaticId, StaticType, Type,
};
use crate::source::{Diagnostic, Reported, Span};

impl<'a> Lowerer<'_, 'a> {
    /// The static, if `expr` is just one.
    pub(super) fn as_static(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<Option<StaticId>> {
        let Closure { expr, frame } = self.resolved(expr);
        let name = match expr.without_parentheses().kind {
            Syntax::Static(name) => name,
            Syntax::Name(name) => match self.scopes.get_in(frame, name.text) {
                Some(Binding::Static(_) | Binding::InferredStatic) => name,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        self.in_frame(frame, |this| this.resolve_static(name)).map(Some)
    }

    pub(super) fn declared_static(&mut self, declared: Static) -> StaticId {
        let statics = &mut self.monitor.statics;
        *self.declared_statics.entry(declared.span).or_insert_with(|| {
            statics.push(declared);
            StaticId(statics.len() - 1)
        })
    }

    fn resolve_static(&mut self, name: Name<'a>) -> Lowered<StaticId> {
        // A checker variable and a static may share a name, as in `zone = @zone`.
        let declared = self.scopes.get(name.text).cloned();
        if matches!(declared, Some(Binding::Static(_) | Binding::InferredStatic)) {
            self.scopes.read(name.text);
        }
        match declared {
            Some(Binding::Static(declared)) => return Ok(self.declared_static(declared)),
            Some(Binding::Broken) => return Err(Reported),
            _ => {}
        }
        if let Some(id) = self.inferred_statics.get(name.text) {
            return Ok(*id);
        }
        if name.text == Builtin::SwitchId.name() {
            self.uses.store(
                &Basis::slot(Slot::Static(name.text.into())),
                Builtin::SwitchId.ty().scalar(),
            );
        }
        let (id, ty) = (StaticId(self.monitor.statics.len()), self.guess_type(name.text));
        let is_declared = matches!(declared, Some(Binding::InferredStatic));
        self.monitor.statics.push(Static {
            name: name.text.into(),
            ty,
            is_declared,
            span: name.span,
        });
        self.inferred_statics.insert(name.text, id);
        Ok(id)
    }

    /// `@path_length` is a slip, unless it is declared or stands beside the built-in, as in
    /// `path == @path`. `@switch_id` takes the built-in's value.
    pub(super) fn refuse_builtins_as_statics(&mut self) {
        for Static { name, ty, is_declared, span } in self.monitor.statics.clone() {
            let Some(builtin) = self.builtin_for(&name).filter(|_| !is_declared) else { continue };
            let is_scalar = ty.keys.is_empty() && matches!(ty.value, Type::Scalar(_));
            let is_switch_id = is_scalar && name == Builtin::SwitchId.name();
            if !is_switch_id && !self.builtins_read.contains(&builtin) {
                self.report(
                    Diagnostic::error(format!("`{name}` is a built-in, and `@` makes it a static"))
                        .at(span, "")
                        .hint(format!(
                            "write `{name}`, or declare `control {name};` if the control plane sets it"
                        )),
                );
            }
        }
    }

    fn guess_type(&self, name: &str) -> StaticType {
        let usage = self.guesses.usage(name);
        let item = self.guesses.ty(&Slot::Static(name.into()));
        let list = Type::List(item, usage.capacity.unwrap_or(Capacity::PerHop));
        let (keys, value, is_set) = match usage {
            Usage { is_list: true, .. } => (0, list, false),
            Usage { holds_lists: true, .. } => (usage.lookup_keys, list, false),
            // Only a list allows both `@x[i]` and `v in @x`.
            Usage { lookup_keys: 1, member_keys: 1, .. } => (0, list, false),
            Usage { lookup_keys: 0, member_keys: 1.., .. } => {
                (usage.member_keys, Type::Scalar(Scalar::Bool), true)
            }
            _ => (usage.lookup_keys, Type::Scalar(item), false),
        };
        let keys = (0..keys).map(|index| self.guesses.ty(&Slot::Key(name.into(), index)));
        StaticType { keys: keys.collect(), prefixes: Vec::new(), value, is_set }
    }

    /// The name of a static whose type comes from its use.
    fn inferred_name(&self, id: StaticId) -> Option<&'a str> {
        let (name, found) =
            self.inferred_statics.get_key_value(&self.monitor.statics[id.0].name[..])?;
        (*found == id).then_some(*name)
    }

    fn note_usage(&mut self, id: StaticId, note: impl FnOnce(&mut Usage)) {
        if let Some(name) = self.inferred_name(id) {
            note(self.uses.usage(name));
        }
    }

    /// Records that `value` stands where a list must, beside one of `capacity`.
    pub(super) fn note_list(&mut self, value: &Value, capacity: Option<Capacity>) {
        if let Form::Typed(Expr { kind: ExprKind::Static(id, keys), .. }) = &value.form {
            self.note_usage(*id, |usage| {
                *(if keys.is_empty() { &mut usage.is_list } else { &mut usage.holds_lists }) = true;
                capacity.into_iter().for_each(|capacity| usage.meets_list(capacity));
            });
        }
    }

    /// The capacity of a list, unless that is only a guess.
    pub(super) fn declared_capacity(&self, value: &Value) -> Option<Capacity> {
        match &value.form {
            Form::Typed(Expr { kind: ExprKind::List(_), .. }) => None,
            Form::Typed(Expr { kind: ExprKind::Static(id, _), .. })
                if self.inferred_name(*id).is_some() =>
            {
                None
            }
            Form::Typed(Expr { ty: Type::List(_, capacity), .. }) => Some(*capacity),
            _ => None,
        }
    }

    fn read_static(&self, id: StaticId, keys: Vec<Expr>, span: Span) -> Value {
        let ty = &self.monitor.statics[id.0].ty;
        let expr = Expr { kind: ExprKind::Static(id, keys), ty: ty.value, span };
        match self.inferred_name(id) {
            Some(name) => Value::resting_on(expr, Basis::slot(Slot::Static(name.into()))),
            None => expr.into(),
        }
    }

    fn misused<T>(&mut self, id: StaticId, span: Span, problem: &str) -> Lowered<T> {
        let Static { name, ty, span: declared, .. } = &self.monitor.statics[id.0];
        let keys = if ty.keys.len() > 1 { "(a, b)" } else { "key" };
        let origin = match self.inferred_name(id) {
            Some(_) => "its type comes from its uses, starting here",
            None => "declared here",
        };
        let error = Diagnostic::error(format!("`{name}` is a `{ty}`, which {problem}"));
        let error = error.at(span, "").at(*declared, origin);
        self.fail(match (ty.is_set, ty.keys.len()) {
            (_, 0) => error,
            (true, _) => error.hint(format!("test it with `{keys} in @{name}`")),
            (false, _) => error.hint(format!("look a value up with `@{name}[{keys}]`")),
        })
    }

    pub(super) fn whole_static(&mut self, name: Name<'a>, span: Span) -> Lowered<Value> {
        let id = self.resolve_static(name)?;
        let value = self.read_static(id, Vec::new(), span);
        if self.monitor.statics[id.0].ty.keys.is_empty() {
            return Ok(value);
        }
        // The guess may yet change to a list, if this use turns out to need one.
        let error = self.misused(id, span, "cannot be used whole");
        if self.inferred_name(id).is_some() { Ok(value) } else { error }
    }

    /// `name[keys]`
    pub(super) fn lookup(
        &mut self,
        id: StaticId,
        name: Span,
        written: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<Value> {
        let keys = match written {
            [tuple] => self.parts(tuple),
            _ => written.iter().map(|key| self.closure(key)).collect(),
        };
        self.note_usage(id, |usage| usage.lookup_keys = usage.lookup_keys.max(keys.len()));
        let ty = self.monitor.statics[id.0].ty.clone();
        if ty.keys.is_empty() && matches!(ty.value, Type::List(..)) {
            let list = self.read_static(id, Vec::new(), name);
            return self.item(
                list,
                if let [tuple] = written { tuple.parts() } else { written },
                span,
            );
        }
        let keys = self.each(keys, Self::value_of)?;
        if ty.keys.is_empty() || ty.is_set {
            return self.misused(id, span, "cannot be indexed");
        }
        let keys = self.keys(id, keys, span)?;
        Ok(self.read_static(id, keys, span))
    }

    fn keys(&mut self, id: StaticId, keys: Vec<Value>, span: Span) -> Lowered<Vec<Expr>> {
        let types = self.monitor.statics[id.0].ty.keys.clone();
        if keys.len() != types.len() {
            let count =
                if types.len() == 1 { "one key".into() } else { format!("{} keys", types.len()) };
            return self.misused(id, span, &format!("takes {count}"));
        }
        self.each(keys.into_iter().zip(types).enumerate(), |this, (index, (key, ty))| {
            let Some(name) = this.inferred_name(id) else { return this.store(key, ty) };
            let mut basis = Basis::slot(Slot::Key(name.into(), index));
            basis.merge(&key.basis);
            this.uses.meet(&basis);
            this.fit(key, ty)
        })
    }

    /// `member in name`, or `None` if that static is a list.
    pub(super) fn set_membership(
        &mut self,
        member: &'a syntax::Expr<'a>,
        id: StaticId,
        span: Span,
    ) -> Lowered<Option<Expr>> {
        let parts = self.parts(member);
        self.note_usage(id, |usage| usage.member_keys = usage.member_keys.max(parts.len()));
        let ty = self.monitor.statics[id.0].ty.clone();
        if ty.keys.is_empty() && matches!(ty.value, Type::List(..)) {
            return Ok(None);
        }
        let mut parts = self.each(parts, Self::value_of)?;
        if !ty.is_set {
            return self.misused(id, span, "cannot follow `in`");
        }
        // As in any comparison, a value may be wider than the members. Then it must fit to be one.
        let mut tests = Vec::new();
        for (part, key) in parts.iter_mut().zip(&ty.keys) {
            if let (Form::Typed(expr), Scalar::Bits(width), None) =
                (&part.form, key, self.inferred_name(id))
                && matches!(expr.ty, Type::Scalar(Scalar::Bits(wider)) if wider > *width)
            {
                self.uses.meet(&Basis { declared: Some(*key), ..part.basis.clone() });
                let whole = self.copy(expr)?;
                tests.push(build::with_constant(BinaryOp::Less, whole, mask(*width) + 1, span));
                *part = build::cast(expr.clone(), *key).into();
            }
        }
        let keys = self.keys(id, parts, span)?;
        tests.push(build::scalar(ExprKind::Static(id, keys), Scalar::Bool, span));
        Ok(build::join(BinaryOp::And, tests, span))
    }
}
