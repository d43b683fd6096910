//! Assignments, branches and loops.

use super::convert::Value;
use super::fields::root;
use super::scope::Binding;
use super::{Lowered, Lowerer, build};
use crate::lang::limits;
use crate::lang::syntax::{self, ExprKind as Syntax, Name, Operator};
use crate::monitor::{
    Capacity, End, Expr, ExprKind, Scalar, SensorId, Stmt, StmtKind, Type, VariableId,
};
use crate::source::{Diagnostic, Reported, Span};

/// What an assignment writes.
enum Place {
    Variable(VariableId),
    Item(VariableId, Expr),
    Sensor(SensorId, Option<Expr>),
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn block(&mut self, statements: &'a [syntax::Stmt<'a>]) -> Vec<Stmt> {
        self.scoped(|this| {
            let mut out = Vec::new();
            for stmt in statements {
                // A faulty statement has been reported; the next is checked all the same.
                let _ = this.statement(stmt, &mut out);
            }
            out
        })
    }

    fn body(&mut self, stmt: &'a syntax::Stmt<'a>) -> Vec<Stmt> {
        self.block(std::slice::from_ref(stmt))
    }

    fn statement(&mut self, stmt: &'a syntax::Stmt<'a>, out: &mut Vec<Stmt>) -> Lowered<()> {
        let span = stmt.span;
        let kind = match &stmt.kind {
            syntax::StmtKind::Block(statements) => {
                out.extend(self.block(statements));
                return Ok(());
            }
            syntax::StmtKind::Declaration(declaration) => {
                self.declare_local(declaration, out);
                return Ok(());
            }
            syntax::StmtKind::Assign { target, operator, value } => {
                return self.assignment(target, *operator, value, span, out);
            }
            syntax::StmtKind::Expr(expr) => self.addition(expr)?,
            syntax::StmtKind::If { condition, then, otherwise } => {
                self.branch(condition, then, otherwise.as_deref())?
            }
            syntax::StmtKind::For { names, lists, body } => self.for_loop(names, lists, body)?,
            syntax::StmtKind::Alert { rejects, arguments } => {
                self.alert(*rejects, arguments, span)?
            }
        };
        out.push(Stmt { kind, span });
        Ok(())
    }

    fn branch(
        &mut self,
        condition: &'a syntax::Expr<'a>,
        then: &'a syntax::Stmt<'a>,
        otherwise: Option<&'a syntax::Stmt<'a>>,
    ) -> Lowered<StmtKind> {
        if then.span.range().len() == 1 {
            self.report(
                Diagnostic::warning("this `;` is the whole body of the `if`").at(then.span, ""),
            );
        }
        let condition = self.condition(condition);
        let outer = self.context.len();
        condition.iter().for_each(|condition| self.note_reads(condition));
        let then = self.body(then);
        let otherwise = otherwise.map(|stmt| self.body(stmt)).unwrap_or_default();
        self.context.truncate(outer);
        Ok(StmtKind::If { condition: condition?, then, otherwise })
    }

    fn for_loop(
        &mut self,
        names: &[Name<'a>],
        lists: &'a [syntax::Expr<'a>],
        body: &'a syntax::Stmt<'a>,
    ) -> Lowered<StmtKind> {
        if names.len() != lists.len() {
            let counts = format!("names: {}, lists: {}", names.len(), lists.len());
            let span = names[0].span.to(lists[lists.len() - 1].span);
            self.report(Diagnostic::error("a loop needs one name for each list").at(span, counts));
        }
        let lists: Vec<_> =
            lists.iter().map(|list| self.value(list).and_then(|list| self.list(list))).collect();
        self.scoped(|this| {
            let lists = lists.into_iter().chain(std::iter::repeat(Err(Reported)));
            let lists = this
                .each(names.iter().zip(lists), |this, (name, list)| this.bind_item(*name, list));
            let body = this.body(body);
            Ok(StmtKind::For { lists: lists?, body })
        })
    }

    /// `xs.append(e);` or `xs.push(e);`, the only expressions with an effect.
    fn addition(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<StmtKind> {
        let Syntax::Method(list, method, arguments) = &expr.kind else {
            self.value(expr)?;
            return self.fail(Diagnostic::error("this value is not used").at(expr.span, ""));
        };
        let end = match method.text {
            "append" => End::Back,
            "push" => End::Front,
            other => {
                let error =
                    Diagnostic::error(format!("unknown method `{other}`")).at(method.span, "");
                return self.fail(
                    error.note("a list has `append` and `push`").suggest(other, ["append", "push"]),
                );
            }
        };
        let [argument] = &arguments[..] else {
            let title = format!("`{}` takes one value", method.text);
            return self.fail(Diagnostic::error(title).at(expr.span, ""));
        };
        let (place, value) = (self.place(list), self.value(argument));
        let current = self.read_place(place.as_ref().map_err(|reported| *reported)?, list.span)?;
        match (place?, current.ty) {
            (Place::Variable(list), Type::List(item, _)) => {
                Ok(StmtKind::Add { list, end, value: self.store(value?, item)? })
            }
            _ => self.mismatch(&current.into(), "a list"),
        }
    }

    fn place(&mut self, target: &'a syntax::Expr<'a>) -> Lowered<Place> {
        let (base, indices) = match &target.kind {
            Syntax::Index(base, indices) => (&**base, Some(&indices[..])),
            _ => (target, None),
        };
        let Syntax::Name(name) = base.kind else {
            return self.read_only(
                target.span,
                match root(target).kind {
                    Syntax::Static(_) => "the control plane sets a static",
                    Syntax::Forwarding(_) => {
                        "a property only reads the forwarding program's values"
                    }
                    _ => "it is not a variable",
                },
            );
        };
        let reason = match (self.scopes.get(name.text).cloned(), indices) {
            (Some(Binding::Variable(id) | Binding::Item(id, _)), None) => {
                return Ok(Place::Variable(id));
            }
            (Some(Binding::Variable(id) | Binding::Item(id, _)), Some(indices)) => {
                let (list, _) = self.list(self.variable(id, name.span).into())?;
                let index = self.index(indices, list.ty.capacity(limits::LIST_CAPACITY))?;
                return Ok(Place::Item(id, index));
            }
            (Some(Binding::Sensor { id, is_array }), _) => {
                return Ok(Place::Sensor(id, self.sensor_index(name, id, is_array, indices)?));
            }
            (Some(Binding::Broken), _) => return Err(Reported),
            (Some(Binding::Constant(_)), _) => "it is a constant",
            (Some(Binding::Argument(..)), _) => "it is a parameter or a constant",
            (Some(Binding::Unshared), _) => "it belongs to this file's own blocks",
            (Some(Binding::Static(_) | Binding::InferredStatic), _) => {
                "the control plane sets a static"
            }
            (Some(Binding::Alias(_)), _) => "a property only reads the forwarding program's values",
            (None, _) if self.builtin_for(name.text).is_some() => "it is a built-in",
            (None, _) => return Err(self.unknown_name(name)),
        };
        self.read_only(target.span, reason)
    }

    fn read_only(&mut self, span: Span, reason: &str) -> Lowered<Place> {
        self.fail(
            Diagnostic::error(format!("cannot change `{}`", self.quote(span))).at(span, reason),
        )
    }

    fn read_place(&mut self, place: &Place, span: Span) -> Lowered<Expr> {
        Ok(match place {
            Place::Variable(id) => self.variable(*id, span),
            Place::Item(id, index) => {
                let list = self.variable(*id, span);
                let ty = list.ty.scalar();
                build::scalar(
                    ExprKind::Item { list: list.into(), index: self.copy(index)?.into() },
                    ty,
                    span,
                )
            }
            Place::Sensor(id, index) => {
                let index = index.as_ref().map(|index| self.copy(index)).transpose()?;
                self.sensor(*id, index, span)
            }
        })
    }

    fn assignment(
        &mut self,
        target: &'a syntax::Expr<'a>,
        operator: Option<Operator>,
        value: &'a syntax::Expr<'a>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Lowered<()> {
        let (place, value) = (self.place(target), self.value(value));
        let (place, mut value) = (place?, value?);
        let current = self.read_place(&place, target.span)?;
        let ty = current.ty.scalar();
        if let Syntax::Name(name) = target.kind
            && let Some(Binding::Item(_, basis)) = self.scopes.get(name.text)
        {
            let mut basis = basis.clone();
            basis.merge(&value.basis);
            self.uses.meet(&basis);
            if !basis.slots.is_empty() {
                // The item's type is only a guess, which must not limit the value's.
                value.basis.slots.clear();
            }
        }
        if let Some(operator) = operator {
            let operand = value.span;
            value = Value { span: operand, ..self.apply(operator, current.into(), value, span)? };
        }
        let kind = match place {
            Place::Variable(id) => return self.assign_variable(id, value, span, out),
            Place::Item(list, index) => {
                StmtKind::AssignItem { list, index, value: self.store(value, ty)? }
            }
            Place::Sensor(sensor, index) => {
                StmtKind::WriteSensor { sensor, index, value: self.store(value, ty)? }
            }
        };
        out.push(Stmt { kind, span });
        Ok(())
    }

    pub(super) fn assign_variable(
        &mut self,
        id: VariableId,
        value: Value,
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Lowered<()> {
        let value = match self.monitor.variables[id.0].ty {
            Type::Scalar(ty) => self.store(value, ty)?,
            Type::List(item, capacity) => match self.store_list(value, item, capacity)? {
                list if list.ty.scalar() == item => list,
                narrower => self.widen_items(narrower, item, span, out),
            },
        };
        out.push(Stmt { kind: StmtKind::Assign(id, value), span });
        Ok(())
    }

    /// Checks a list against the type that will hold it. Only a literal's items are widened.
    pub(super) fn store_list(
        &mut self,
        value: Value,
        item: Scalar,
        capacity: Capacity,
    ) -> Lowered<Expr> {
        self.note_list(&value, Some(capacity));
        self.uses.store(&value.basis, item);
        let (list, basis) = self.list(value)?;
        let room = capacity.items(limits::LIST_CAPACITY);
        match (list.kind, list.ty.scalar(), item) {
            (ExprKind::List(items), ..) if items.len() > room as usize => self.fail(
                Diagnostic::error(format!("{} items do not fit in a list of {room}", items.len()))
                    .at(list.span, ""),
            ),
            (ExprKind::List(items), ..) => {
                let items = self.each(items, |this, expr| this.fit(expr.into(), item))?;
                Ok(build::list(items, item, list.span))
            }
            (kind, Scalar::Bool, Scalar::Bool) => Ok(Expr { kind, ..list }),
            (kind, Scalar::Bits(from), Scalar::Bits(to)) if from <= to => Ok(Expr { kind, ..list }),
            (kind, ..) => {
                let value = Value::resting_on(Expr { kind, ..list }, basis);
                self.mismatch(&value, &format!("a list of `{item}`"))
            }
        }
    }

    /// Copies a list, item by item, into a local with wider items.
    fn widen_items(&mut self, list: Expr, item: Scalar, span: Span, out: &mut Vec<Stmt>) -> Expr {
        let Type::List(_, capacity) = list.ty else { return list };
        let ty = Type::List(item, capacity);
        let copy = self.new_variable(Name { text: "widened", span }, ty, false);
        let (id, narrow) = self.hidden_item(&list);
        let add = StmtKind::Add { list: copy, end: End::Back, value: build::cast(narrow, item) };
        let fill = StmtKind::For { lists: vec![(id, list)], body: vec![Stmt { kind: add, span }] };
        out.extend(
            [StmtKind::Assign(copy, build::zero(ty, span)), fill].map(|kind| Stmt { kind, span }),
        );
        self.variable(copy, span)
    }
}
