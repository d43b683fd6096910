//! Expressions, by precedence climbing.

use num_bigint::BigInt;

use super::tree::{Argument, Arguments, Call, Expr, ExprKind, Path, Type, TypeKind};
use super::{Kind, Parser, Result, limits};
use crate::p4::typed::{BinaryOp, UnaryOp};

/// An operator, and how tightly it binds. Unlike in C, `&` and `|` bind tighter than `==`.
pub(super) fn binary_operator(text: &str) -> Option<(BinaryOp, u8)> {
    Some(match text {
        "||" => (BinaryOp::Or, 1),
        "&&" => (BinaryOp::And, 2),
        "==" => (BinaryOp::Equal, 3),
        "!=" => (BinaryOp::NotEqual, 3),
        "<" => (BinaryOp::Less, 4),
        "<=" => (BinaryOp::LessEqual, 4),
        ">" => (BinaryOp::Greater, 4),
        ">=" => (BinaryOp::GreaterEqual, 4),
        "|" => (BinaryOp::BitOr, 5),
        "^" => (BinaryOp::BitXor, 6),
        "&" => (BinaryOp::BitAnd, 7),
        "<<" => (BinaryOp::ShiftLeft, 8),
        ">>" => (BinaryOp::ShiftRight, 8),
        "++" => (BinaryOp::Concatenate, 9),
        "+" => (BinaryOp::Add, 9),
        "-" => (BinaryOp::Subtract, 9),
        "|+|" => (BinaryOp::SaturatingAdd, 9),
        "|-|" => (BinaryOp::SaturatingSubtract, 9),
        "*" => (BinaryOp::Multiply, 10),
        "/" => (BinaryOp::Divide, 10),
        "%" => (BinaryOp::Remainder, 10),
        _ => return None,
    })
}

/// Splits a literal such as `8w0xff` into its width prefix, its radix and its digits.
fn literal_parts(text: &str) -> (Option<(&str, bool)>, u32, &str) {
    let (prefix, rest) = match text.find(['w', 's']) {
        Some(at) => (Some((&text[..at], text[at..].starts_with('s'))), &text[at + 1..]),
        None => (None, text),
    };
    match rest.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (prefix, 16, digits),
        Some(("0d" | "0D", digits)) => (prefix, 10, digits),
        Some(("0o" | "0O", digits)) => (prefix, 8, digits),
        Some(("0b" | "0B", digits)) => (prefix, 2, digits),
        _ => (prefix, 10, rest),
    }
}

pub fn radix_of(literal: &str) -> u32 {
    literal_parts(literal).1
}

fn number(text: &str) -> Option<ExprKind> {
    let (prefix, radix, digits) = literal_parts(text);
    let value = BigInt::parse_bytes(digits.trim_start_matches('_').as_bytes(), radix)?;
    let prefix = match prefix {
        Some((width, signed)) => Some((width.parse().ok()?, signed)),
        None => None,
    };
    Some(ExprKind::Number(value, prefix))
}

fn type_height(ty: &Type) -> usize {
    1 + match &ty.kind {
        TypeKind::Bits { width: Some(width), .. } | TypeKind::Varbit(width) => width.height,
        TypeKind::Stack(element, size) => type_height(element).max(size.height),
        TypeKind::Named(_, types) | TypeKind::Tuple(types) | TypeKind::List(types) => {
            types.iter().map(type_height).max().unwrap_or(0)
        }
        _ => 0,
    }
}

fn height(kind: &ExprKind) -> usize {
    let tallest = |parts: &[Expr]| parts.iter().map(|part| part.height).max().unwrap_or(0);
    let listed = |list: &[Argument]| list.iter().map(|item| item.value.height).max().unwrap_or(0);
    1 + match kind {
        ExprKind::Type(ty) => type_height(ty),
        ExprKind::Member(inner, _) | ExprKind::Unary(_, inner) => inner.height,
        ExprKind::Cast(ty, inner) => type_height(ty).max(inner.height),
        ExprKind::Index(parts) | ExprKind::Binary(_, parts) => tallest(&parts[..]),
        ExprKind::Slice(parts) | ExprKind::SliceFrom(parts) | ExprKind::Conditional(parts) => {
            tallest(&parts[..])
        }
        ExprKind::Braces(items) => listed(items),
        ExprKind::Call(call) => {
            let rest = call.callee.height.max(listed(&call.arguments.list));
            call.type_arguments.iter().map(type_height).fold(rest, usize::max)
        }
        _ => 0,
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.nested(|this| this.conditional(true))
    }

    /// `<expression>`, in which a bare `>` is not an operator.
    pub(super) fn width(&mut self) -> Result<Expr> {
        self.expect("<")?;
        let width = self.conditional(false)?;
        self.expect(">").map(|()| width)
    }

    /// The node that started at `first` and has just ended.
    fn node(&mut self, first: u32, kind: ExprKind) -> Result<Expr> {
        let height = height(&kind);
        self.within(limits::CHAIN, height)?;
        Ok(Expr { kind, loc: self.since(first), height })
    }

    fn conditional(&mut self, allows_greater: bool) -> Result<Expr> {
        let mut branches = Vec::new();
        let mut last = self.binary(1, allows_greater)?;
        while self.eat("?") {
            branches.push((last, self.expression()?));
            self.expect(":")?;
            last = self.binary(1, allows_greater)?;
        }
        branches.into_iter().rev().try_fold(last, |otherwise, (test, then)| {
            self.node(test.loc.first, ExprKind::Conditional([test, then, otherwise].into()))
        })
    }

    /// Whether the next tokens are `>` and `second`, with nothing between.
    pub(super) fn is_shift(&self, second: &str) -> bool {
        self.is(">") && self.peek(1) == second && !self.source.tokens[self.index(1)].spaced
    }

    pub(super) fn binary(&mut self, loosest: u8, allows_greater: bool) -> Result<Expr> {
        let mut left = self.unary()?;
        while allows_greater || !self.is(">") {
            let text = if self.is_shift(">") { ">>" } else { self.peek(0) };
            let Some((op, level)) = binary_operator(text).filter(|(_, level)| *level >= loosest)
            else {
                break;
            };
            self.position += if op == BinaryOp::ShiftRight { 2 } else { 1 };
            let right = self.binary(level + 1, allows_greater)?;
            left = self.node(left.loc.first, ExprKind::Binary(op, [left, right].into()))?;
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Result<Expr> {
        let op = match self.peek(0) {
            "!" => Some(UnaryOp::Not),
            "~" => Some(UnaryOp::Complement),
            "-" => Some(UnaryOp::Negate),
            "+" => None,
            _ => {
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        let first = self.advance().0;
        let operand = self.nested(Self::unary)?;
        self.node(first, ExprKind::Unary(op, operand.into()))
    }

    fn primary(&mut self) -> Result<Expr> {
        let (first, text) = (self.position, self.peek(0));
        let kind = match (self.kind(0), text) {
            (_, "(") => return self.parenthesized(),
            (_, "{") => {
                self.advance();
                ExprKind::Braces(self.separated("}", Self::argument)?)
            }
            _ if self.is_type(0) => ExprKind::Type(self.ty()?.into()),
            _ if text == "." || self.is_name(0) => ExprKind::Path(self.path()?),
            (_, "this") => ExprKind::Path(Path { name: self.advance(), is_global: false }),
            _ => {
                let literal = self.literal()?;
                self.advance();
                literal
            }
        };
        self.node(first, kind)
    }

    fn literal(&mut self) -> Result<ExprKind> {
        match (self.kind(0), self.peek(0)) {
            (Kind::Number, text) => {
                self.within(limits::WIDTH, text.len())?;
                number(text).map_or_else(
                    || self.fail("malformed number", "expected one like 10, 0xff, 0b101 or 8w3"),
                    Ok,
                )
            }
            (Kind::String, text) => Ok(ExprKind::String(text[1..text.len() - 1].to_owned())),
            (_, text @ ("true" | "false")) => Ok(ExprKind::Bool(text == "true")),
            (_, "..." | "{#}") => Ok(ExprKind::Default),
            (_, "_") => Ok(ExprKind::Discard),
            _ => self.expected("an expression"),
        }
    }

    /// `(expression)` or a cast.
    fn parenthesized(&mut self) -> Result<Expr> {
        let first = self.advance().0;
        // `(name) value` can only be a cast, so an unknown type gets a better error than this would.
        let is_cast = self.is_name(0)
            && self.peek(1) == ")"
            && (self.is_name(2) || self.kind(2) == Kind::Number);
        let ty = if is_cast {
            self.ty()?.into()
        } else {
            match self.expression()? {
                Expr { kind: ExprKind::Type(ty), .. } => ty,
                inner => {
                    return self.expect(")").map(|()| Expr { loc: self.since(first), ..inner });
                }
            }
        };
        self.expect(")")?;
        let operand = self.nested(Self::unary)?;
        self.node(first, ExprKind::Cast(ty, operand.into()))
    }

    /// Goes on with an expression that starts with `ty`, such as `Inner<T>.apply()`.
    pub(super) fn expression_from(&mut self, ty: Type) -> Result<Expr> {
        let start = self.node(ty.loc.first, ExprKind::Type(ty.into()))?;
        self.postfix(start)
    }

    fn postfix(&mut self, mut value: Expr) -> Result<Expr> {
        loop {
            let first = value.loc.first;
            let kind = if self.eat(".") {
                ExprKind::Member(value.into(), self.name()?)
            } else if self.eat("[") {
                self.subscript(value)?
            } else if self.is("(") || self.starts_type_arguments() {
                let type_arguments = if self.is("<") { self.type_arguments()? } else { Vec::new() };
                let arguments = self.arguments()?;
                ExprKind::Call(Call { callee: value, type_arguments, arguments }.into())
            } else {
                return Ok(value);
            };
            value = self.node(first, kind)?;
        }
    }

    fn starts_type_arguments(&self) -> bool {
        self.is("<")
            && (self.is_whole_type(1)
                || self.peek(1) == "_"
                || (self.is_name(1) && [2, 3, 4].map(|at| self.peek(at)) == [">", "(", ")"]))
    }

    fn subscript(&mut self, value: Expr) -> Result<ExprKind> {
        let index = self.expression()?;
        let kind = if self.eat(":") {
            ExprKind::Slice([value, index, self.expression()?].into())
        } else if self.eat("+:") {
            ExprKind::SliceFrom([value, index, self.expression()?].into())
        } else {
            ExprKind::Index([value, index].into())
        };
        self.expect("]").map(|()| kind)
    }

    pub(super) fn arguments(&mut self) -> Result<Arguments> {
        let first = self.position;
        self.expect("(")?;
        Ok(Arguments { list: self.separated(")", Self::argument)?, loc: self.since(first) })
    }

    fn argument(&mut self) -> Result<Argument> {
        let name = (self.is_name(0) && self.peek(1) == "=").then(|| self.advance());
        if name.is_some() {
            self.advance();
        }
        Ok(Argument { name, value: self.expression()? })
    }
}
