//! Expressions that are computed to decide a jump.

use num_traits::Zero;

use super::expression::is_boolean;
use super::layout::Shape;
use super::{Compiler, Compiling};
use crate::p4::typed::{BinaryOp, Expr, ExprKind, RecordKind, TypeId, UnaryOp};
use crate::sim::machine::code::{Label, Op, Operands, Scalar, Slot, Test};

/// What [`Op::Compare`] gives.
const BELOW: u64 = 0;
const SAME: u64 = 1;

fn equality(when: bool) -> fn(Test) -> Op {
    if when { Op::JumpIfEqual } else { Op::JumpIfNotEqual }
}

impl Compiler<'_> {
    /// Jumps to `target` if the condition's value is `when`.
    pub(super) fn branch(&mut self, condition: &Expr, when: bool, target: Label) -> Compiling<()> {
        self.nested(condition.loc, |this| match &condition.kind {
            ExprKind::Constant(value) => {
                if value.is_zero() != when {
                    this.emit(Op::Jump(target));
                }
                Ok(())
            }
            ExprKind::Unary(UnaryOp::Not, operand) => this.branch(operand, !when, target),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (decisive, end) = (*op == BinaryOp::Or, this.label());
                this.branch(a, decisive, if decisive == when { target } else { end })?;
                this.branch(b, when, target)?;
                this.emit(Op::Label(end));
                Ok(())
            }
            ExprKind::Binary(op, a, b) if is_boolean(*op) => this.compare(*op, a, b, when, target),
            _ => {
                let value = this.value(condition)?;
                this.jump_on(equality(!when), value, 0, target)
            }
        })
    }

    /// A condition's value, as 0 or 1.
    pub(super) fn truth(&mut self, condition: &Expr) -> Compiling<Slot> {
        let (result, end) = (self.reserve(1)?, self.label());
        self.set_word(result, 0)?;
        self.branch(condition, false, end)?;
        self.set_word(result, 1)?;
        self.emit(Op::Label(end));
        Ok(result)
    }

    fn compare(
        &mut self,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
        when: bool,
        target: Label,
    ) -> Compiling<()> {
        let (a, b) = self.operands(left, right)?;
        match op {
            BinaryOp::Less => self.jump_on_less(a, b, when, target),
            BinaryOp::Greater => self.jump_on_less(b, a, when, target),
            BinaryOp::LessEqual => self.jump_on_less(b, a, !when, target),
            BinaryOp::GreaterEqual => self.jump_on_less(a, b, !when, target),
            _ => {
                let when = when == (op == BinaryOp::Equal);
                if self.layout.is_scalar(left.ty) {
                    return self.jump_on_equality(a.slot, b.slot, a.words(), when, target);
                }
                let end = self.label();
                self.jump_if_different(a.slot, b.slot, left.ty, if when { end } else { target })?;
                if when {
                    self.emit(Op::Jump(target));
                }
                self.emit(Op::Label(end));
                Ok(())
            }
        }
    }

    pub(super) fn jump_on_equality(
        &mut self,
        a: Slot,
        b: Slot,
        words: u32,
        when: bool,
        target: Label,
    ) -> Compiling<()> {
        if words == 1 {
            self.emit(equality(when)(Test { a, b, target }));
            return Ok(());
        }
        let to = self.reserve(1)?;
        self.emit(Op::Compare { to, a, b, words });
        self.jump_on(equality(when), to, SAME, target)
    }

    pub(super) fn jump_on_less(
        &mut self,
        a: Scalar,
        b: Scalar,
        when: bool,
        target: Label,
    ) -> Compiling<()> {
        if a.width > 64 {
            let to = self.reserve(1)?;
            if a.signed {
                self.calculate(BinaryOp::Less, Scalar { slot: to, width: 1, signed: false }, a, b);
                return self.jump_on(equality(when), to, 1, target);
            }
            self.emit(Op::Compare { to, a: a.slot, b: b.slot, words: a.words() });
            return self.jump_on(equality(when), to, BELOW, target);
        }
        let test = Test { a: self.ordered(a)?, b: self.ordered(b)?, target };
        self.emit(if when { Op::JumpIfLess(test) } else { Op::JumpIfNotLess(test) });
        Ok(())
    }

    /// With the sign bit flipped, signed values compare as unsigned ones do.
    fn ordered(&mut self, value: Scalar) -> Compiling<Slot> {
        if !value.signed || value.width == 0 {
            return Ok(value.slot);
        }
        let (to, sign) = (self.reserve(1)?, self.word(1 << (value.width - 1))?);
        self.emit(Op::Xor(Operands { to, a: value.slot, b: sign, spare: 0 }));
        Ok(to)
    }

    /// Two invalid headers are equal, whatever their fields hold.
    fn jump_if_different(&mut self, a: Slot, b: Slot, ty: TypeId, target: Label) -> Compiling<()> {
        let words = self.layout.words(ty);
        match self.layout.shape(ty) {
            _ if words == 0 => Ok(()),
            Shape::Record { kind: RecordKind::Header, .. } => {
                let end = self.label();
                self.emit(Op::JumpIfNotEqual(Test { a, b, target }));
                self.jump_on(Op::JumpIfEqual, a, 0, end)?;
                self.jump_on_equality(a, b, words, false, target)?;
                self.emit(Op::Label(end));
                Ok(())
            }
            Shape::Record { .. } | Shape::Stack { .. } => {
                let mut parts = self.layout.parts(ty).into_iter();
                parts.try_for_each(|(at, ty)| self.jump_if_different(a + at, b + at, ty, target))
            }
            _ => self.jump_on_equality(a, b, words, false, target),
        }
    }
}
