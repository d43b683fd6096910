//! List literals, items, equality and membership.

use num_bigint::BigInt;

use super::convert::{Form, Value};
use super::scope::Closure;
use super::{Lowered, Lowerer, build};
use crate::bits::mask;
use crate::lang::infer::Basis;
use crate::lang::limits;
use crate::lang::literal::Literal;
use crate::lang::syntax::{self, ExprKind as Syntax, Name};
use crate::monitor::{BinaryOp, Expr, ExprKind, Reduction, Scalar, Type, VariableId};
use crate::source::{Diagnostic, Span};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn list(&mut self, value: Value) -> Lowered<(Expr, Basis)> {
        self.note_list(&value, None);
        if !value.is_list() {
            return self.mismatch(&value, "a list");
        }
        self.settle(value)
    }

    pub(super) fn list_literal(
        &mut self,
        items: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<Value> {
        if items.len() > limits::LIST_CAPACITY as usize {
            let error =
                Diagnostic::error(format!("a list may have {} items", limits::LIST_CAPACITY));
            return self.fail(error.at(span, format!("this has {}", items.len())));
        }
        let items = self.each(items, Self::value)?;
        let mut basis = self.meet(&items);
        let widest =
            items.iter().filter_map(Value::ty).map(Type::scalar).max_by_key(|ty| ty.width());
        // A number that its neighbours' type cannot hold gets its width from where the list goes.
        let holds_all = |ty: &Scalar| {
            let range = BigInt::ZERO..=mask(ty.width()).into();
            items.iter().filter_map(Value::constant).all(|number| range.contains(&number))
        };
        let ty = widest.filter(holds_all).unwrap_or_else(|| self.literal_type(span, &mut basis));
        let items = self.each(items, |this, item| this.fit(item, ty))?;
        Ok(Value::resting_on(build::list(items, ty, span), basis))
    }

    /// An index into something with `size` places.
    pub(super) fn index(&mut self, indices: &'a [syntax::Expr<'a>], size: u32) -> Lowered<Expr> {
        if let [_, extra, ..] = indices {
            return self
                .fail(Diagnostic::error("only a dict takes several keys").at(extra.span, ""));
        }
        let value = self.value(&indices[0])?;
        let (index, _) = self.bits(value)?;
        match build::as_constant(&index) {
            Some(position) if position >= size.into() => self.fail(
                Diagnostic::error(format!("index {position} is past the end"))
                    .at(index.span, format!("there is room for {size}, counted from 0")),
            ),
            _ => Ok(index),
        }
    }

    pub(super) fn item(
        &mut self,
        list: Value,
        indices: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<Value> {
        let (list, basis) = self.list(list)?;
        let index = self.index(indices, list.ty.capacity(limits::LIST_CAPACITY))?;
        let ty = list.ty.scalar();
        let item = match (&list.kind, build::as_constant(&index)) {
            (ExprKind::List(items), Some(position)) => items[position as usize].clone(),
            _ => build::scalar(ExprKind::Item { list: list.into(), index: index.into() }, ty, span),
        };
        Ok(Value::resting_on(item, basis))
    }

    pub(super) fn lists_equal(&mut self, left: Value, right: Value, span: Span) -> Lowered<Expr> {
        self.note_list(&left, self.declared_capacity(&right));
        self.note_list(&right, self.declared_capacity(&left));
        self.meet([&left, &right]);
        let (one, _) = self.list(left)?;
        let holds_flags = |ty: Type| ty.scalar() == Scalar::Bool;
        if right.is_list() && right.ty().map(holds_flags) != Some(holds_flags(one.ty)) {
            return self.mismatch(&right, &format!("a list of `{}`", one.ty.scalar()));
        }
        let (other, _) = self.list(right)?;
        Ok(build::scalar(ExprKind::ListsEqual(one.into(), other.into()), Scalar::Bool, span))
    }

    /// A variable for the items of `list`, where the source names none.
    pub(super) fn hidden_item(&mut self, list: &Expr) -> (VariableId, Expr) {
        let name = Name { text: "item", span: list.span };
        let id = self.new_variable(name, Type::Scalar(list.ty.scalar()), false);
        (id, self.variable(id, list.span))
    }

    /// `member in collection`
    pub(super) fn membership(
        &mut self,
        member: &'a syntax::Expr<'a>,
        collection: &'a syntax::Expr<'a>,
        span: Span,
    ) -> Lowered<Expr> {
        if let Some(id) = self.as_static(collection)?
            && let Some(test) = self.set_membership(member, id, span)?
        {
            return Ok(test);
        }
        let member = self.value(member);
        let Closure { expr, frame } = self.resolved(collection);
        self.in_frame(frame, |this| this.one_of(member, expr.without_parentheses(), span))
    }

    fn one_of(
        &mut self,
        member: Lowered<Value>,
        collection: &'a syntax::Expr<'a>,
        span: Span,
    ) -> Lowered<Expr> {
        let choices = match &collection.kind {
            Syntax::List(items) => &items[..],
            Syntax::Literal(Literal::Prefix { .. }) => std::slice::from_ref(collection),
            _ => {
                let list = self.value(collection).and_then(|value| self.list(value));
                return self.list_membership(member?, list?, span);
            }
        };
        let member = member?;
        let tests = self.each(choices, |this, choice| {
            let member = this.copy_value(&member)?;
            let written = this.resolved(choice).expr;
            if let Syntax::Literal(Literal::Prefix { value, width, length }) = written.kind {
                return this.in_prefix(member, value, width, length, written.span);
            }
            let choice = this.value(choice)?;
            this.equal(member, choice, span)
        })?;
        Ok(any_of(tests, span))
    }

    pub(super) fn copy_value(&mut self, value: &Value) -> Lowered<Value> {
        match &value.form {
            Form::Number(_) => Ok(value.clone()),
            Form::Typed(expr) => Ok(Value::resting_on(self.copy(expr)?, value.basis.clone())),
        }
    }

    fn list_membership(
        &mut self,
        member: Value,
        (list, basis): (Expr, Basis),
        span: Span,
    ) -> Lowered<Expr> {
        let test = |this: &mut Self, item: Expr| {
            let member = this.copy_value(&member)?;
            let (item, member, _) = this.unify(Value::resting_on(item, basis.clone()), member)?;
            Ok(build::binary(BinaryOp::Equal, item, member, span))
        };
        if let ExprKind::List(items) = list.kind {
            return Ok(any_of(self.each(items, test)?, span));
        }
        let (id, item) = self.hidden_item(&list);
        Ok(build::reduce(Reduction::Any, id, list, test(self, item)?, span))
    }

    fn in_prefix(
        &mut self,
        address: Value,
        network: u128,
        width: u32,
        length: u32,
        span: Span,
    ) -> Lowered<Expr> {
        let kept = mask(width) & !mask(width - length);
        if network & !kept != 0 {
            let warning =
                Diagnostic::warning(format!("this prefix has bits set past its first {length}"));
            self.report(warning.at(span, "they are ignored"));
        }
        let mut address = self.store(address, Scalar::Bits(width))?;
        if length < width {
            address = build::with_constant(BinaryOp::And, address, kept, span);
        }
        Ok(build::with_constant(BinaryOp::Equal, address, network & kept, span))
    }
}

fn any_of(tests: Vec<Expr>, span: Span) -> Expr {
    build::join(BinaryOp::Or, tests, span).unwrap_or(build::constant(0, Scalar::Bool, span))
}
