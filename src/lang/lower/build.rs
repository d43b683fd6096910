//! Constructors for well-typed expressions. Those made only of constants become constants.

use crate::bits::mask;
use crate::monitor::{BinaryOp, Capacity, Expr, ExprKind, Reduction, Scalar, Type, VariableId};
use crate::source::Span;

pub const COUNT: Scalar = Scalar::Bits(32);

pub fn scalar(kind: ExprKind, ty: Scalar, span: Span) -> Expr {
    Expr { kind, ty: Type::Scalar(ty), span }
}

pub fn constant(value: u128, ty: Scalar, span: Span) -> Expr {
    scalar(ExprKind::Constant(value), ty, span)
}

pub fn as_constant(expr: &Expr) -> Option<u128> {
    match expr.kind {
        ExprKind::Constant(value) => Some(value),
        _ => None,
    }
}

pub fn list(items: Vec<Expr>, item: Scalar, span: Span) -> Expr {
    let ty = Type::List(item, Capacity::Fixed(items.len() as u32));
    Expr { kind: ExprKind::List(items), ty, span }
}

/// Zero, false or empty.
pub fn zero(ty: Type, span: Span) -> Expr {
    match ty {
        Type::Scalar(ty) => constant(0, ty, span),
        Type::List(item, _) => list(Vec::new(), item, span),
    }
}

pub fn not(operand: Expr, span: Span) -> Expr {
    let ty = operand.ty.scalar();
    match operand.kind {
        ExprKind::Constant(value) => constant(!value & mask(ty.width()), ty, span),
        _ => scalar(ExprKind::Not(Box::new(operand)), ty, span),
    }
}

pub fn cast(operand: Expr, ty: Scalar) -> Expr {
    let span = operand.span;
    match operand.kind {
        _ if operand.ty == Type::Scalar(ty) => operand,
        ExprKind::Constant(value) => constant(value & mask(ty.width()), ty, span),
        _ => scalar(ExprKind::Cast(Box::new(operand)), ty, span),
    }
}

pub fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
    let widths = (left.ty.scalar().width(), right.ty.scalar().width());
    let ty = match op {
        BinaryOp::Equal | BinaryOp::Less => Scalar::Bool,
        BinaryOp::Concatenate => Scalar::Bits(widths.0 + widths.1),
        _ => left.ty.scalar(),
    };
    match as_constant(&left).zip(as_constant(&right)) {
        Some((left, right)) => constant(op.apply(left, right, widths), ty, span),
        None => scalar(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span),
    }
}

/// `left op value`, where the constant has the type of `left`.
pub fn with_constant(op: BinaryOp, left: Expr, value: u128, span: Span) -> Expr {
    let right = constant(value, left.ty.scalar(), span);
    binary(op, left, right, span)
}

/// Joins operands as a balanced tree, so that a long list does not nest deeply.
pub fn join(op: BinaryOp, mut operands: Vec<Expr>, span: Span) -> Option<Expr> {
    if operands.len() <= 1 {
        return operands.pop();
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    Some(binary(op, join(op, operands, span)?, join(op, right, span)?, span))
}

pub fn conditional(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
    let ty = then.ty.scalar();
    match [&condition, &then, &otherwise].map(as_constant) {
        [Some(holds), Some(then), Some(otherwise)] => {
            constant(if holds == 1 { then } else { otherwise }, ty, span)
        }
        _ => {
            scalar(ExprKind::Conditional(condition.into(), then.into(), otherwise.into()), ty, span)
        }
    }
}

pub fn reduce(op: Reduction, item: VariableId, list: Expr, body: Expr, span: Span) -> Expr {
    let ty = body.ty.scalar();
    scalar(ExprKind::Reduce { op, item, list: Box::new(list), body: Box::new(body) }, ty, span)
}
