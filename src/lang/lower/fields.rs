//! What a switch provides: built-ins, the forwarding program's fields, and sensors.

use super::convert::Value;
use super::scope::Closure;
use super::{Lowered, Lowerer, Phase, build};
use crate::lang::infer::{Basis, Slot};
use crate::lang::syntax::{self, ExprKind as Syntax, Name};
use crate::monitor::{Builtin, Expr, ExprKind, Field, FieldError, FieldId, Scalar, SensorId, Type};
use crate::source::{Diagnostic, Reported, Span};

const KNOWN_ON_ARRIVAL: [Builtin; 6] = [
    Builtin::SwitchId,
    Builtin::PathLength,
    Builtin::Path,
    Builtin::FirstHop,
    Builtin::IngressPort,
    Builtin::PacketLength,
];
const KNOWN_AFTER_FORWARDING: [Builtin; 5] = [
    Builtin::LastHop,
    Builtin::EgressPort,
    Builtin::QueueLength,
    Builtin::HopLatency,
    Builtin::ToBeDropped,
];

fn builtins() -> impl Iterator<Item = Builtin> {
    KNOWN_ON_ARRIVAL.into_iter().chain(KNOWN_AFTER_FORWARDING)
}

pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    builtins().map(Builtin::name)
}

pub fn builtin_named(name: &str) -> Option<Builtin> {
    builtins().find(|builtin| builtin.name() == name)
}

/// `header@path T name;`
#[derive(Clone)]
pub struct Alias {
    path: String,
    path_span: Span,
    field: Scalar,
    declared: Scalar,
}

/// The expression at the far left of `a.b[0].c()`.
pub fn root<'e, 'a>(expr: &'e syntax::Expr<'a>) -> &'e syntax::Expr<'a> {
    match &expr.kind {
        Syntax::Member(base, _) | Syntax::Method(base, ..) | Syntax::Index(base, _) => root(base),
        _ => expr,
    }
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn builtin(&mut self, builtin: Builtin, span: Span) -> Lowered<Expr> {
        if self.phase != Phase::Checker && KNOWN_AFTER_FORWARDING.contains(&builtin) {
            return self.fail(
                Diagnostic::error(format!("`{}` is known only after forwarding", builtin.name()))
                    .at(span, "read as the packet arrives")
                    .hint("read it in a later block, which runs at the end of egress"),
            );
        }
        self.builtins_read.insert(builtin);
        if builtin == Builtin::ToBeDropped {
            self.monitor.reads_dropped.get_or_insert(span);
        }
        Ok(Expr { kind: ExprKind::Builtin(builtin), ty: builtin.ty(), span })
    }

    /// The far left of `expr`, through any parameter that stands there.
    pub(super) fn root_of(&mut self, expr: &'a syntax::Expr<'a>) -> Closure<'a> {
        match self.resolved(root(expr)) {
            found if std::ptr::eq(root(found.expr), found.expr) => found,
            argument => self.in_frame(argument.frame, |this| this.root_of(argument.expr)),
        }
    }

    /// An expression whose root is `%name`.
    pub(super) fn forwarding(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<Value> {
        let path = self.path(expr)?;
        if let Some(builtin) = builtin_named(&path) {
            return self.builtin(builtin, expr.span).map(Value::from);
        }
        if let Some(constant) = self.program_constant(&path, expr.span)? {
            return Ok(constant);
        }
        let (ty, basis) = self.field_type(&path, expr.span)?;
        let kind = ExprKind::Field(self.field_id(&path, ty, expr.span));
        Ok(Value::resting_on(build::scalar(kind, ty, expr.span), basis))
    }

    fn path(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<String> {
        let argument = self.resolved(expr);
        if !std::ptr::eq(argument.expr, expr) {
            return self.in_frame(argument.frame, |this| this.path(argument.expr));
        }
        match &expr.kind {
            Syntax::Name(name) | Syntax::Forwarding(name) => Ok(name.text.into()),
            Syntax::Member(base, name) => Ok(format!("{}.{}", self.path(base)?, name.text)),
            Syntax::Method(base, name, arguments) => match (name.text, &arguments[..]) {
                ("isValid", []) => Ok(format!("{}.isValid()", self.path(base)?)),
                _ => self.fail(
                    Diagnostic::error("the only method of a header is `isValid()`")
                        .at(name.span, ""),
                ),
            },
            Syntax::Index(base, indices) if indices.len() == 1 => {
                let index = self.constant_in(&indices[0], 0..=u16::MAX.into(), "a stack's index");
                Ok(format!("{}[{}]", self.path(base)?, index?))
            }
            _ => self.fail(
                Diagnostic::error("expected a path such as `hdr.ipv4.ttl`").at(expr.span, ""),
            ),
        }
    }

    fn field_type(&mut self, path: &str, span: Span) -> Lowered<(Scalar, Basis)> {
        if !path.contains('.') {
            let error = Diagnostic::error(format!("unknown built-in `{path}`")).at(span, "");
            return match self.unit.environment.fields.type_of(path) {
                Ok(Some(ty)) => Ok((ty, Basis::declared(ty))),
                _ => self.fail(
                    error
                        .note(
                            "a field of the forwarding program has a path, such as `%hdr.ipv4.ttl`",
                        )
                        .suggest(path, builtin_names()),
                ),
            };
        }
        match self.unit.environment.fields.type_of(path) {
            Ok(Some(ty)) => Ok((ty, Basis::declared(ty))),
            Ok(None) if path.ends_with("()") => Ok((Scalar::Bool, Basis::declared(Scalar::Bool))),
            Ok(None) => {
                let slot = Slot::Field(path.into());
                Ok((self.guesses.ty(&slot), Basis::slot(slot)))
            }
            Err(cause) => Err(self.field_error(cause, span)),
        }
    }

    pub(super) fn field_error(&mut self, cause: FieldError, span: Span) -> Reported {
        let error = Diagnostic::error(cause.message).at(span, "");
        self.report(match cause.suggestion {
            Some(other) => error.hint(format!("did you mean `{other}`?")),
            None => error,
        })
    }

    fn field_id(&mut self, path: &str, ty: Scalar, span: Span) -> FieldId {
        *self.field_ids.entry(path.into()).or_insert_with(|| {
            self.monitor.fields.push(Field { path: path.into(), ty, span });
            FieldId(self.monitor.fields.len() - 1)
        })
    }

    pub(super) fn alias(&mut self, path: &'a syntax::Expr<'a>, declared: Scalar) -> Lowered<Alias> {
        let (path_span, path) = (path.span, self.path(path)?);
        let (field, mut basis) = match builtin_named(&path).map(Builtin::ty) {
            Some(Type::Scalar(ty)) => (ty, Basis::declared(ty)),
            _ => self.field_type(&path, path_span)?,
        };
        basis.merge(&Basis::declared(declared));
        self.uses.meet(&basis);
        let title = format!("`{path}` is `{field}`, but its alias is `{declared}`");
        if (field == Scalar::Bool) != (declared == Scalar::Bool) {
            return self.fail(Diagnostic::error(title).at(path_span, ""));
        }
        if field.width() > declared.width() && basis.slots.is_empty() {
            let label = format!("only the low {} bits are read", declared.width());
            self.report(Diagnostic::warning(title).at(path_span, label));
        }
        Ok(Alias { path, path_span, field, declared })
    }

    pub(super) fn read_alias(&mut self, alias: &Alias, span: Span) -> Lowered<Expr> {
        let read = match builtin_named(&alias.path) {
            Some(builtin) => self.builtin(builtin, span)?,
            None => {
                let id = self.field_id(&alias.path, alias.field, alias.path_span);
                build::scalar(ExprKind::Field(id), alias.field, span)
            }
        };
        let value = build::cast(read, alias.declared);
        Ok(if alias.declared.width() < alias.field.width() {
            self.shown_whole(value)
        } else {
            value
        })
    }

    pub(super) fn sensor(&self, id: SensorId, index: Option<Expr>, span: Span) -> Expr {
        build::scalar(
            ExprKind::Sensor(id, index.map(Box::new)),
            self.monitor.sensors[id.0].ty,
            span,
        )
    }

    /// Checks that a sensor has an index exactly if it is an array.
    pub(super) fn sensor_index(
        &mut self,
        name: Name,
        id: SensorId,
        is_array: bool,
        indices: Option<&'a [syntax::Expr<'a>]>,
    ) -> Lowered<Option<Expr>> {
        let Name { text, span } = name;
        match (is_array, indices) {
            (false, None) => Ok(None),
            (true, Some(indices)) => {
                self.index(indices, self.monitor.sensors[id.0].cells).map(Some)
            }
            (false, Some(_)) => self
                .fail(Diagnostic::error(format!("the sensor `{text}` has one cell")).at(span, "")),
            (true, None) => self.fail(
                Diagnostic::error(format!("the sensor `{text}` needs an index"))
                    .at(span, "")
                    .hint(format!("name one cell, as in `{text}[hash(a, b)]`")),
            ),
        }
    }
}
