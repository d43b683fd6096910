//! Each form of expression, sent to the rule that handles it.

use super::convert::{Form, Value};
use super::scope::{Binding, Closure};
use super::{Lowered, Lowerer, build};
use crate::lang::limits;
use crate::lang::literal::Literal;
use crate::lang::syntax::{self, ExprKind as Syntax};
use crate::monitor::{BinaryOp, MAX_WIDTH, Scalar, Type};
use crate::source::{Diagnostic, Reported, Span};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn value(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<Value> {
        if self.depth == limits::NESTING {
            let title = format!("with its calls, this nests more than {} deep", limits::NESTING);
            return self.fail(Diagnostic::error(title).at(expr.span, ""));
        }
        self.depth += 1;
        let value = self.by_form(expr);
        self.depth -= 1;
        value
    }

    fn by_form(&mut self, expr: &'a syntax::Expr<'a>) -> Lowered<Value> {
        let span = expr.span;
        match &expr.kind {
            Syntax::Invalid => Err(Reported),
            Syntax::Literal(literal) => self.literal(*literal, span),
            Syntax::Name(name) => self.name(*name),
            Syntax::Static(name) => self.whole_static(*name, span),
            Syntax::Forwarding(_) => self.forwarding(expr),
            Syntax::Group(items) if items.len() == 1 => self.value(&items[0]),
            Syntax::Group(_) => self.misplaced("a tuple", "as a key, or in a report", span),
            Syntax::Text(_) => self.misplaced("a message", "first in `reject` or `report`", span),
            Syntax::List(items) => self.list_literal(items, span),
            Syntax::Unary(operator, operand) => self.unary(*operator, operand, span),
            Syntax::Cast(ty, operand) => self.cast(ty, operand, span),
            Syntax::Binary(operator, operands) => self.binary(*operator, operands, span),
            Syntax::Conditional(operands) => self.conditional(operands, span),
            Syntax::Index(base, keys) => self.indexed(base, keys, span),
            Syntax::Slice(operands) => self.slice(operands, span),
            Syntax::Member(_, name) | Syntax::Method(_, name, _) => self.member(expr, *name),
            Syntax::Call(name, arguments) => self.call(*name, arguments, span),
            Syntax::Comprehension(name, parts) => self.comprehension(*name, parts, span),
        }
    }

    fn misplaced(&mut self, what: &str, place: &str, span: Span) -> Lowered<Value> {
        let error = Diagnostic::error(format!("{what} is not a value"));
        self.fail(error.at(span, format!("it can stand only {place}")))
    }

    fn literal(&mut self, literal: Literal, span: Span) -> Lowered<Value> {
        Ok(match literal {
            Literal::Bool(value) => build::constant(value.into(), Scalar::Bool, span).into(),
            Literal::Number(value) => Value::number(value.into(), span),
            Literal::Sized { value, width } => {
                build::constant(value, Scalar::Bits(width), span).into()
            }
            Literal::Address { value, width } => {
                let mut number = Value::number(value.into(), span);
                number.basis.literal_width = width;
                number
            }
            Literal::Prefix { .. } => return self.misplaced("a prefix", "after `in`", span),
        })
    }

    fn member(&mut self, expr: &'a syntax::Expr<'a>, member: syntax::Name) -> Lowered<Value> {
        let error = Diagnostic::error(format!("`.{}` is not a value here", member.text));
        let error = error.at(member.span, "");
        let Closure { expr: first, frame } = self.root_of(expr);
        let error = match (&first.kind, member.text) {
            (Syntax::Forwarding(name), _) if self.builtin_for(name.text).is_none() => {
                return self.forwarding(expr);
            }
            (_, "append" | "push") => error.note("adding to a list is a statement of its own"),
            (Syntax::Name(name), _)
                if self.scopes.get_in(frame, name.text).is_none()
                    && self.builtin_for(name.text).is_none() =>
            {
                let path = self.quote(expr.span).replace(' ', "");
                if let Some(constant) = self.program_constant(&path, expr.span)? {
                    return Ok(constant);
                }
                Diagnostic::error("a field of the forwarding program starts with `%`")
                    .at(expr.span, "")
                    .hint(format!("write `%{}`", self.quote(expr.span)))
            }
            (_, "length" | "size" | "len") => error.hint("write `length(xs)`"),
            _ => error.note("only the forwarding program's headers and metadata have fields"),
        };
        self.fail(error)
    }

    fn indexed(
        &mut self,
        base: &'a syntax::Expr<'a>,
        keys: &'a [syntax::Expr<'a>],
        span: Span,
    ) -> Lowered<Value> {
        if let Some(id) = self.as_static(base)? {
            let name = self.resolved(base).expr.without_parentheses();
            let name = if let Syntax::Static(it) = name.kind { it.span } else { name.span };
            return self.lookup(id, name, keys, span);
        }
        let Closure { expr: named, frame } = self.resolved(base);
        if let Syntax::Name(name) = named.kind
            && let Some(Binding::Sensor { id, is_array }) =
                self.in_frame(frame, |this| this.scopes.read(name.text))
        {
            let index = self.sensor_index(name, id, is_array, Some(keys))?;
            return Ok(self.sensor(id, index, span).into());
        }
        let list = self.value(base)?;
        self.item(list, keys, span)
    }

    fn cast(
        &mut self,
        ty: &'a syntax::Scalar<'a>,
        operand: &'a syntax::Expr<'a>,
        span: Span,
    ) -> Lowered<Value> {
        let (ty, value) = (self.scalar_type(ty), self.value(operand));
        let (ty, value) = (ty?, value?);
        let expr = match (value.ty(), ty) {
            (None, Scalar::Bits(_)) => self.fit(value, ty)?,
            (Some(Type::List(..)), _) => return self.mismatch(&value, "a single value"),
            _ => self.settle(value)?.0,
        };
        let cast = match (expr.ty.scalar(), ty) {
            (Scalar::Bits(2..), Scalar::Bool) => {
                build::not(build::with_constant(BinaryOp::Equal, expr, 0, span), span)
            }
            _ => build::cast(expr, ty),
        };
        Ok(Value { span, ..cast.into() })
    }

    fn conditional(&mut self, operands: &'a [syntax::Expr<'a>; 3], span: Span) -> Lowered<Value> {
        let [condition, then, otherwise] = operands;
        let (condition, then, otherwise) =
            (self.condition(condition), self.value(then), self.value(otherwise));
        let (then, otherwise, basis) = self.unify(then?, otherwise?)?;
        Ok(Value::resting_on(build::conditional(condition?, then, otherwise, span), basis))
    }

    fn slice(&mut self, operands: &'a [syntax::Expr<'a>; 3], span: Span) -> Lowered<Value> {
        let [base, high, low] = operands;
        let mut value = self.value(base)?;
        let top = self.constant_in(high, 0..=MAX_WIDTH - 1, "a slice's high bit")?;
        let bottom = self.constant_in(low, 0..=top, "this slice's low bit")?;
        value.basis.literal_width = value.basis.literal_width.max(top + 1);
        if matches!(value.form, Form::Typed(_)) {
            self.uses.meet(&value.basis);
        }
        let (mut expr, _) = self.bits(value)?;
        if top >= expr.ty.scalar().width() {
            let title = format!("`{}` has no bit {top}", expr.ty);
            return self.fail(Diagnostic::error(title).at(high.span, ""));
        }
        if bottom > 0 {
            let amount = build::constant(bottom.into(), Scalar::Bits(8), span);
            expr = build::binary(BinaryOp::ShiftRight, expr, amount, span);
        }
        Ok(Value { span, ..build::cast(expr, Scalar::Bits(top - bottom + 1)).into() })
    }
}
