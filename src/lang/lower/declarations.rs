//! Declarations and the types written in them.

use super::convert::{Form, Value};
use super::scope::Binding;
use super::{Lowered, Lowerer, build};
use crate::lang::limits;
use crate::lang::literal::Literal;
use crate::lang::syntax::{self, Declaration, ExprKind as Syntax, Key, Length, TypeKind};
use crate::monitor::{
    Capacity, Expr, ExprKind, MAX_PREFIXES, MAX_WIDTH, Scalar, Sensor, SensorId, Static,
    StaticType, Stmt, StmtKind, Type,
};
use crate::source::{Diagnostic, Span};

const KINDS: [&str; 6] = ["tele", "var", "control", "sensor", "header", "const"];

/// Whether it is a prefix, or a list of literals with one among them. Neither is a value.
fn holds_prefixes(expr: &syntax::Expr) -> bool {
    match &expr.kind {
        Syntax::Literal(literal) => matches!(literal, Literal::Prefix { .. }),
        Syntax::List(items) => {
            items.iter().all(|it| matches!(it.kind, Syntax::Literal(_)))
                && items.iter().any(holds_prefixes)
        }
        _ => false,
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// Declares a name outside every block. A checker variable's first value is left for later.
    pub(super) fn declare_global(&mut self, declaration: &'a Declaration<'a>) {
        let binding = self.global(declaration).unwrap_or(Binding::Broken);
        self.bind(declaration.name, binding);
    }

    fn global(&mut self, declaration: &'a Declaration<'a>) -> Lowered<Binding<'a>> {
        let Declaration { kind, alias, name, value, .. } = declaration;
        let (kind, kind_span) = kind.map_or(("tele", name.span), |kind| (kind.text, kind.span));
        if let Some(path) = alias.as_ref().filter(|_| kind != "header" && KINDS.contains(&kind)) {
            return self.fail(Diagnostic::error("only a `header` has a path").at(path.span, ""));
        }
        if let (Some(value), "control" | "header") = (value, kind) {
            let source =
                if kind == "header" { "the forwarding program" } else { "the values file" };
            let error =
                Diagnostic::error(format!("a `{kind}` variable gets its value from {source}"));
            self.report(error.at(value.span, "").hint("for a fixed value, declare a `const`"));
        }
        match (kind, alias) {
            ("tele", _) => {
                let ty = self.variable_type(declaration)?;
                Ok(Binding::Variable(self.new_variable(*name, ty, true)))
            }
            ("var", _) => {
                let value = self.first_value(declaration)?;
                Ok(Binding::Variable(self.new_variable(*name, value.ty, true)))
            }
            ("control", _) => {
                let Some(ty) = &declaration.ty else { return Ok(Binding::InferredStatic) };
                let ty = self.static_type(ty)?;
                Ok(Binding::Static(Static {
                    name: name.text.into(),
                    ty,
                    is_declared: true,
                    span: name.span,
                }))
            }
            ("sensor", _) => self.declare_sensor(declaration),
            ("const", _) => self.constant(declaration),
            ("header", Some(path)) => match self.variable_type(declaration)? {
                Type::Scalar(ty) => self.alias(path, ty).map(Binding::Alias),
                Type::List(..) => {
                    self.fail(Diagnostic::error("a field cannot be a list").at(name.span, ""))
                }
            },
            ("header", None) => self.fail(
                Diagnostic::error("a `header` variable needs the path of its field")
                    .at(kind_span, "")
                    .hint("write it as in `header@hdr.ipv4.ttl bit<8> ttl;`"),
            ),
            _ => self.unknown_kind(kind, kind_span),
        }
    }

    fn unknown_kind<T>(&mut self, kind: &str, span: Span) -> Lowered<T> {
        self.fail(
            Diagnostic::error(format!("`{kind}` is not a type or a kind of variable"))
                .at(span, "")
                .note(format!(
                    "the types are `bool` and `bit<W>`; the kinds are {}",
                    KINDS.join(", ")
                ))
                .suggest(kind, KINDS.into_iter().chain(["bool"])),
        )
    }

    pub(super) fn declare_local(&mut self, declaration: &'a Declaration<'a>, out: &mut Vec<Stmt>) {
        let binding = match declaration.kind {
            None => self.local(declaration, out),
            Some(kind) if kind.text == "const" && declaration.alias.is_none() => {
                self.constant(declaration)
            }
            Some(kind) if kind.text == "var" && declaration.alias.is_none() => {
                self.first_value(declaration).map(|value| {
                    let id = self.new_variable(declaration.name, value.ty, false);
                    out.push(Stmt { kind: StmtKind::Assign(id, value), span: declaration.span() });
                    Binding::Variable(id)
                })
            }
            Some(kind) if KINDS.contains(&kind.text) => self.fail(
                Diagnostic::error(format!(
                    "a `{}` variable cannot be declared in a block",
                    kind.text
                ))
                .at(kind.span, "")
                .hint("move it to the top of the file"),
            ),
            Some(kind) => self.unknown_kind(kind.text, kind.span),
        };
        self.bind(declaration.name, binding.unwrap_or(Binding::Broken));
    }

    fn local(
        &mut self,
        declaration: &'a Declaration<'a>,
        out: &mut Vec<Stmt>,
    ) -> Lowered<Binding<'a>> {
        let ty = self.variable_type(declaration)?;
        let id = self.new_variable(declaration.name, ty, false);
        let span = declaration.span();
        let value = match &declaration.value {
            Some(value) => self.value(value),
            None => Ok(build::zero(ty, span).into()),
        };
        // A faulty value has been reported, and the name is still good.
        let _ = value.and_then(|value| self.assign_variable(id, value, span, out));
        Ok(Binding::Variable(id))
    }

    /// The value of a `var`, which gives it its type.
    fn first_value(&mut self, declaration: &'a Declaration<'a>) -> Lowered<Expr> {
        let (Some(source), None) = (&declaration.value, &declaration.ty) else {
            let error = Diagnostic::error("a `var` has a value, and takes its type from that");
            return self.fail(error.at(declaration.name.span, ""));
        };
        match self.value(source)? {
            list if list.is_list() => self.mismatch(&list, "a single value"),
            value => self.settle(value).map(|(expr, _)| expr),
        }
    }

    fn constant(&mut self, declaration: &'a Declaration<'a>) -> Lowered<Binding<'a>> {
        let Some(source) = &declaration.value else {
            return self
                .fail(Diagnostic::error("a `const` needs a value").at(declaration.name.span, ""));
        };
        if declaration.ty.is_none() && holds_prefixes(source) {
            return Ok(Binding::Argument(self.closure(source), None));
        }
        let mut value = self.value(source)?;
        if declaration.ty.is_some() {
            value = match self.variable_type(declaration)? {
                Type::Scalar(ty) => self.store(value, ty)?,
                Type::List(item, capacity) => self.store_list(value, item, capacity)?,
            }
            .into();
        }
        let is_constant = |expr: &Expr| build::as_constant(expr).is_some();
        let is_known = match &value.form {
            Form::Number(_) => true,
            Form::Typed(Expr { kind: ExprKind::List(items), .. }) => items.iter().all(is_constant),
            Form::Typed(expr) => is_constant(expr),
        };
        if !is_known {
            let error = Diagnostic::error("a `const` must be known at compile time");
            return self.fail(error.at(source.span, "this is not"));
        }
        Ok(Binding::Constant(value))
    }

    fn declare_sensor(&mut self, declaration: &'a Declaration<'a>) -> Lowered<Binding<'a>> {
        let (written, span) = self.plain_type(declaration)?;
        let ty = self.scalar_type(&written.item)?;
        let cells = match &written.length {
            None => 1,
            Some(Length::Fixed(cells)) => {
                self.constant_in(cells, 1..=limits::SENSOR_CELLS, "a sensor's size")?
            }
            Some(Length::PerHop) => {
                return self
                    .fail(Diagnostic::error("a sensor needs its number of cells").at(span, ""));
            }
        };
        if let Some(source) = &declaration.value
            && self
                .value(source)
                .as_ref()
                .map(Value::constant)
                .is_ok_and(|first| first != Some(0.into()))
        {
            self.report(Diagnostic::error("a sensor starts as zero").at(source.span, ""));
        }
        let name = declaration.name;
        self.monitor.sensors.push(Sensor { name: name.text.into(), ty, cells, span: name.span });
        let id = SensorId(self.monitor.sensors.len() - 1);
        Ok(Binding::Sensor { id, is_array: written.length.is_some() })
    }

    /// The written type of anything but a static.
    fn plain_type(
        &mut self,
        declaration: &'a Declaration<'a>,
    ) -> Lowered<(&'a syntax::ValueType<'a>, Span)> {
        let name = declaration.name;
        match &declaration.ty {
            Some(syntax::Type { kind: TypeKind::Value(ty), span }) => Ok((ty, *span)),
            Some(ty) => self.fail(
                Diagnostic::error("only a static can be a set or a dict")
                    .at(ty.span, "")
                    .hint("declare it with `control`, or use a list"),
            ),
            None => self
                .fail(Diagnostic::error(format!("`{}` needs a type", name.text)).at(name.span, "")),
        }
    }

    fn variable_type(&mut self, declaration: &'a Declaration<'a>) -> Lowered<Type> {
        let (written, _) = self.plain_type(declaration)?;
        self.value_type(written)
    }

    fn static_type(&mut self, ty: &'a syntax::Type<'a>) -> Lowered<StaticType> {
        let (keys, value) = match &ty.kind {
            TypeKind::Value(value) => (&[][..], self.value_type(value)),
            TypeKind::Set(keys) => (&keys[..], Ok(Type::Scalar(Scalar::Bool))),
            TypeKind::Dict(keys, value) => (&keys[..], self.value_type(value)),
        };
        let prefixes: Vec<usize> =
            (0..keys.len()).filter(|&at| matches!(keys[at], Key::Prefix(..))).collect();
        let keys = self.each(keys, Self::key_type)?;
        if prefixes.len() > MAX_PREFIXES {
            let title = format!("a key may have {MAX_PREFIXES} prefixes");
            return self.fail(Diagnostic::error(title).at(ty.span, ""));
        }
        Ok(StaticType {
            keys,
            prefixes,
            value: value?,
            is_set: matches!(ty.kind, TypeKind::Set(_)),
        })
    }

    fn key_type(&mut self, key: &'a Key<'a>) -> Lowered<Scalar> {
        match key {
            Key::Exact(ty) => self.scalar_type(ty),
            Key::Prefix(word, _) if word.text != "prefix" => self.fail(
                Diagnostic::error(format!("`{}` is not a type of key", word.text))
                    .at(word.span, "")
                    .note("a key is a `bool`, a `bit<W>` or a `prefix<W>`"),
            ),
            Key::Prefix(_, width) => {
                self.constant_in(width, 1..=MAX_WIDTH, "a width").map(Scalar::Bits)
            }
        }
    }

    fn value_type(&mut self, ty: &'a syntax::ValueType<'a>) -> Lowered<Type> {
        let item = self.scalar_type(&ty.item);
        let capacity = match &ty.length {
            None => return item.map(Type::Scalar),
            Some(Length::PerHop) => Capacity::PerHop,
            Some(Length::Fixed(length)) => Capacity::Fixed(self.constant_in(
                length,
                1..=limits::LIST_CAPACITY,
                "a list's capacity",
            )?),
        };
        Ok(Type::List(item?, capacity))
    }

    pub(super) fn scalar_type(&mut self, ty: &'a syntax::Scalar<'a>) -> Lowered<Scalar> {
        match ty {
            syntax::Scalar::Bool => Ok(Scalar::Bool),
            syntax::Scalar::Bits(width) => {
                self.constant_in(width, 1..=MAX_WIDTH, "a width").map(Scalar::Bits)
            }
        }
    }
}
