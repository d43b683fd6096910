//! Functions and comprehensions.

use num_traits::Signed;

use super::convert::{Form, Value};
use super::scope::Binding;
use super::{Lowered, Lowerer, build};
use crate::lang::infer::Basis;
use crate::lang::syntax::{self, ExprKind as Syntax, Name, Operator};
use crate::monitor::{BinaryOp, Expr, ExprKind, Reduction, Scalar, Type, VariableId};
use crate::source::{Diagnostic, Reported, Span};

/// Each function, and how it is called.
const FUNCTIONS: [(&str, &str); 10] = [
    ("abs", "`abs(a - b)`"),
    ("all", "`all(x in xs: condition)`"),
    ("any", "`any(x in xs: condition)`"),
    ("count", "`count(x in xs: condition)`"),
    ("distinct", "`distinct(xs)`"),
    ("hash", "`hash(a, b, ...)`"),
    ("length", "`length(xs)`"),
    ("max", "`max(xs)` or `max(a, b)`"),
    ("min", "`min(xs)` or `min(a, b)`"),
    ("sum", "`sum(xs)`"),
];

pub fn is_builtin_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|(function, _)| *function == name)
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn call(
        &mut self,
        name: Name<'a>,
        arguments: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<Value> {
        match (name.text, arguments) {
            ("abs", [argument]) => self.absolute(argument, span),
            ("hash", [_, ..]) => self.hash(arguments, span),
            ("min" | "max", [_, _, ..]) => {
                let op = if name.text == "min" { BinaryOp::Min } else { BinaryOp::Max };
                let values = self.each(arguments, Self::value)?;
                self.extreme(op, values, span)
            }
            ("all" | "any" | "count", [syntax::Expr { kind: Syntax::Binary(..), .. }]) => {
                self.bad_call(name, span)
            }
            ("length" | "distinct" | "sum" | "min" | "max" | "all" | "any" | "count", [list]) => {
                let list = self.value(list)?;
                let (list, basis) = self.list(list)?;
                self.of_list(name, list, basis, span)
            }
            _ => self
                .call_function(name, arguments, span)
                .unwrap_or_else(|| self.bad_call(name, span)),
        }
    }

    fn bad_call(&mut self, name: Name, span: Span) -> Lowered<Value> {
        let error = match FUNCTIONS.iter().find(|(function, _)| *function == name.text) {
            Some((_, usage)) => Diagnostic::error(format!("wrong arguments for `{}`", name.text))
                .at(span, "")
                .hint(format!("write {usage}")),
            None if self.was_skipped(name.text) => return Err(Reported),
            None => {
                let known = FUNCTIONS.map(|(function, _)| function);
                let defined = self.scopes.definitions().map(|(it, _)| it.name.text);
                Diagnostic::error(format!("unknown function `{}`", name.text))
                    .at(name.span, "")
                    .note(format!("the functions are {}", known.join(", ")))
                    .suggest(name.text, defined.chain(known).chain(["reject", "report"]))
            }
        };
        self.fail(error)
    }

    fn of_list(&mut self, name: Name, list: Expr, basis: Basis, span: Span) -> Lowered<Value> {
        Ok(match (name.text, &list.kind) {
            ("length", ExprKind::List(items)) => {
                build::constant(items.len() as u128, build::COUNT, span).into()
            }
            ("length", _) => {
                build::scalar(ExprKind::Length(list.into()), build::COUNT, span).into()
            }
            ("distinct", _) => {
                build::scalar(ExprKind::Distinct(list.into()), Scalar::Bool, span).into()
            }
            _ => {
                let (id, item) = self.hidden_item(&list);
                return self.reduction(name, id, list, Value::resting_on(item, basis), span);
            }
        })
    }

    /// The least or greatest of `values`, compared as a balanced tree.
    fn extreme(&mut self, op: BinaryOp, mut values: Vec<Value>, span: Span) -> Lowered<Value> {
        if values.len() == 1 {
            return Ok(values.remove(0));
        }
        let right = values.split_off(values.len().div_ceil(2));
        let (left, right) = (self.extreme(op, values, span)?, self.extreme(op, right, span)?);
        self.arithmetic(op, left, right, span)
    }

    fn hash(&mut self, arguments: &'a [syntax::Expr<'a>], span: Span) -> Lowered<Value> {
        let arguments = match arguments {
            [tuple] => self.parts(tuple),
            _ => arguments.iter().map(|it| self.closure(it)).collect(),
        };
        let arguments = self.each(arguments, |this, argument| {
            let value = this.value_of(argument)?;
            this.settle(value).map(|(expr, _)| expr)
        })?;
        let arguments = arguments.into_iter().flat_map(|argument| match argument.kind {
            ExprKind::List(items) => items,
            _ => vec![argument],
        });
        let arguments: Vec<Expr> = arguments.collect();
        if let Some(second) = arguments.iter().filter(|it| matches!(it.ty, Type::List(..))).nth(1) {
            let error =
                Diagnostic::error("`hash` takes one list").at(second.span, "this is a second");
            return self.fail(error.hint("hash each list, as in `hash(hash(xs), hash(ys))`"));
        }
        let kind =
            if arguments.is_empty() { ExprKind::Constant(0) } else { ExprKind::Hash(arguments) };
        Ok(build::scalar(kind, Scalar::Bits(32), span).into())
    }

    /// `abs(a - b)` is the distance between the two. Any other operand is read as two's complement.
    fn absolute(&mut self, argument: &'a syntax::Expr<'a>, span: Span) -> Lowered<Value> {
        if let Syntax::Binary(Operator::Subtract, operands) = &argument.without_parentheses().kind {
            let (one, other) = (self.value(&operands[0]), self.value(&operands[1]));
            let (one, other) = (one?, other?);
            let copies = (self.copy_value(&one)?, self.copy_value(&other)?);
            let greater = self.arithmetic(BinaryOp::Max, copies.0, copies.1, span)?;
            let lesser = self.arithmetic(BinaryOp::Min, one, other, span)?;
            return self.arithmetic(BinaryOp::Subtract, greater, lesser, span);
        }
        let value = self.value(argument)?;
        if let Form::Number(number) = &value.form {
            return Ok(Value::number(number.abs(), span));
        }
        let (expr, basis) = self.bits(value)?;
        let negated =
            build::binary(BinaryOp::Subtract, build::zero(expr.ty, span), self.copy(&expr)?, span);
        Ok(Value::resting_on(build::binary(BinaryOp::Min, expr, negated, span), basis))
    }

    pub(super) fn comprehension(
        &mut self,
        name: Name<'a>,
        [binder, body]: &'a [syntax::Expr<'a>; 2],
        span: Span,
    ) -> Lowered<Value> {
        let Syntax::Binary(Operator::In, operands) = &binder.kind else {
            return self.bad_call(name, span);
        };
        let [syntax::Expr { kind: Syntax::Name(item), .. }, list] = &**operands else {
            return self.bad_call(name, span);
        };
        let list = self.value(list).and_then(|list| self.list(list));
        let (bound, body) = self.scoped(|this| (this.bind_item(*item, list), this.value(body)));
        let (id, list) = bound?;
        self.reduction(name, id, list, body?, span)
    }

    /// Declares the item of a loop or a comprehension.
    pub(super) fn bind_item(
        &mut self,
        name: Name<'a>,
        list: Lowered<(Expr, Basis)>,
    ) -> Lowered<(VariableId, Expr)> {
        let Ok((list, basis)) = list else {
            self.bind(name, Binding::Broken);
            return Err(Reported);
        };
        let id = self.new_variable(name, Type::Scalar(list.ty.scalar()), false);
        self.bind(name, Binding::Item(id, basis));
        Ok((id, list))
    }

    fn reduction(
        &mut self,
        name: Name,
        item: VariableId,
        list: Expr,
        body: Value,
        span: Span,
    ) -> Lowered<Value> {
        let over = |op, body| build::reduce(op, item, list, body, span);
        let op = match name.text {
            "any" => return Ok(over(Reduction::Any, self.store(body, Scalar::Bool)?).into()),
            "all" => {
                let fails = build::not(self.store(body, Scalar::Bool)?, span);
                return Ok(build::not(over(Reduction::Any, fails), span).into());
            }
            "count" => {
                let one_or_zero = build::cast(self.store(body, Scalar::Bool)?, build::COUNT);
                return Ok(over(Reduction::Sum, one_or_zero).into());
            }
            "sum" => Reduction::Sum,
            "min" => Reduction::Min,
            "max" => Reduction::Max,
            _ => return self.bad_call(name, span),
        };
        let (body, basis) = self.bits(body)?;
        Ok(Value::resting_on(over(op, body), basis))
    }
}
