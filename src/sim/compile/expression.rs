//! Expressions that are computed for their value.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Compiler, Compiling};
use crate::p4::typed::{BinaryOp, Expr, ExprKind, StackMember, Type, UnaryOp};
use crate::sim::machine::code::{Calculation, Op, Operands, Scalar, Slot, words_for};

pub fn is_boolean(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | And | Or)
}

fn spare(width: u32) -> u8 {
    (64 - width) as u8
}

impl Compiler<'_> {
    /// A slot that holds the value. It may be a variable's own, so it must not be written.
    pub(super) fn value(&mut self, expr: &Expr) -> Compiling<Slot> {
        match &expr.kind {
            ExprKind::Variable(_)
            | ExprKind::Discard
            | ExprKind::Field(..)
            | ExprKind::Index { .. }
            | ExprKind::Slice { .. }
            | ExprKind::Stack(_, StackMember::Next | StackMember::Last) => {
                let place = self.place(expr)?;
                self.read(place)
            }
            _ => self.nested(expr.loc, |this| this.compute(expr)),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Compiling<Slot> {
        match &expr.kind {
            ExprKind::Constant(value) => self.constant(value, self.shape_of(expr).width),
            // Nothing writes to it, so it stays zero.
            ExprKind::Default => self.allocate(expr.ty),
            ExprKind::Stack(stack, member) => {
                let (stack, ..) = self.stack(stack)?;
                self.stack_counter(stack, (*member == StackMember::LastIndex).into())
            }
            ExprKind::Unary(UnaryOp::Not, _) => self.truth(expr),
            ExprKind::Binary(op, ..) if is_boolean(*op) => self.truth(expr),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op, a, b) => self.binary(*op, a, b),
            ExprKind::Cast(operand) => {
                let from = self.scalar(operand)?;
                self.resize(from, self.shape_of(expr).width)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.choose(condition, then, otherwise)
            }
            ExprKind::Aggregate(_) => {
                let place = self.cleared(expr.ty)?;
                self.assign(place, expr)?;
                Ok(place.slot)
            }
            ExprKind::Call(call) => self.call(call, expr),
            _ => Err(self.unsupported("this kind of value", expr.loc)),
        }
    }

    /// The width and sign of a value. An `int` takes as many bits as it needs.
    pub(super) fn shape_of(&self, expr: &Expr) -> Scalar {
        match (&self.program[expr.ty], &expr.kind) {
            (Type::Integer, ExprKind::Constant(value)) if value.to_u64().is_none() => {
                Scalar { slot: 0, width: (value.bits() as u32 + 1).max(64), signed: true }
            }
            _ => self.layout.scalar(0, expr.ty),
        }
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Compiling<Scalar> {
        Ok(Scalar { slot: self.value(expr)?, ..self.shape_of(expr) })
    }

    /// A slot that keeps the value, whatever is assigned later.
    pub(super) fn snapshot(&mut self, expr: &Expr) -> Compiling<Slot> {
        let first_new = self.code.memory.len() as Slot;
        let from = self.value(expr)?;
        if from >= first_new || matches!(expr.kind, ExprKind::Constant(_)) {
            return Ok(from);
        }
        let copy = self.temporary(expr.ty)?;
        self.copy_words(copy.slot, from, self.layout.words(expr.ty));
        Ok(copy.slot)
    }

    /// Evaluates both, from left to right.
    pub(super) fn operands(&mut self, a: &Expr, b: &Expr) -> Compiling<(Scalar, Scalar)> {
        let slot = if b.has_effects() { self.snapshot(a)? } else { self.value(a)? };
        Ok((Scalar { slot, ..self.shape_of(a) }, self.scalar(b)?))
    }

    /// An index or a size in one word: the largest there is, if it is negative or does not fit.
    pub(super) fn count(&mut self, expr: &Expr) -> Compiling<Slot> {
        let value = self.scalar(expr)?;
        if value.width <= 64 {
            return self.resize(value, 64);
        }
        let (to, fits) = (self.reserve(1)?, self.label());
        self.emit(Op::Move { to, from: value.slot });
        let high = Scalar { slot: value.slot + 1, width: value.width - 64, signed: false };
        let zero = self.constant(&BigInt::ZERO, high.width)?;
        self.jump_on_equality(high.slot, zero, high.words(), true, fits)?;
        self.set_word(to, u64::MAX)?;
        self.emit(Op::Label(fits));
        Ok(to)
    }

    fn choose(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Compiling<Slot> {
        let (result, second, end) = (self.temporary(then.ty)?, self.label(), self.label());
        self.branch(condition, false, second)?;
        self.assign(result, then)?;
        self.emit(Op::Jump(end));
        self.emit(Op::Label(second));
        self.assign(result, otherwise)?;
        self.emit(Op::Label(end));
        Ok(result.slot)
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) -> Compiling<Slot> {
        let value = self.scalar(operand)?;
        let (op, constant) = match op {
            UnaryOp::Negate => (BinaryOp::Subtract, 0),
            _ => (BinaryOp::BitXor, -1),
        };
        let slot = self.constant(&constant.into(), value.width)?;
        self.arithmetic(op, Scalar { slot, ..value }, value)
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Compiling<Slot> {
        let (a, b) = self.operands(left, right)?;
        // A wide shift by a constant only moves bits.
        if let ExprKind::Constant(count) = &right.kind
            && let Some(count) = count.to_u32().filter(|&count| a.width > 64 && count < a.width)
        {
            match op {
                BinaryOp::ShiftLeft => {
                    return self.bits(a.width, count, a.slot, 0, a.width - count);
                }
                BinaryOp::ShiftRight if !a.signed => {
                    return self.bits(a.width, 0, a.slot, count, a.width - count);
                }
                _ => {}
            }
        }
        self.arithmetic(op, a, b)
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, a: Scalar, b: Scalar) -> Compiling<Slot> {
        if op == BinaryOp::Concatenate {
            return Ok(self.concatenate(a, b)?.slot);
        }
        let to = self.reserve(a.words())?;
        let narrow = a.width <= 64 && b.width <= 64;
        let instruction: fn(Operands) -> Op = match op {
            BinaryOp::BitAnd => Op::And,
            BinaryOp::BitOr => Op::Or,
            BinaryOp::BitXor => Op::Xor,
            BinaryOp::Add if narrow => Op::Add,
            BinaryOp::Subtract if narrow => Op::Subtract,
            BinaryOp::Multiply if narrow => Op::Multiply,
            BinaryOp::SaturatingAdd if narrow && !a.signed => Op::SaturatingAdd,
            BinaryOp::SaturatingSubtract if narrow && !a.signed => Op::SaturatingSubtract,
            BinaryOp::ShiftLeft if narrow => Op::ShiftLeft,
            BinaryOp::ShiftRight if narrow && a.signed => Op::ShiftRightSigned,
            BinaryOp::ShiftRight if narrow => Op::ShiftRight,
            _ => {
                self.calculate(op, Scalar { slot: to, ..a }, a, b);
                return Ok(to);
            }
        };
        for word in 0..a.width.div_ceil(64) {
            let spare = spare((a.width - 64 * word).min(64));
            self.emit(instruction(Operands {
                to: to + word,
                a: a.slot + word,
                b: b.slot + word,
                spare,
            }));
        }
        Ok(to)
    }

    pub(super) fn calculate(&mut self, op: BinaryOp, to: Scalar, a: Scalar, b: Scalar) {
        self.emit(Op::Calculate(self.code.calculations.len() as u32));
        self.code.calculations.push(Calculation { op, to, a, b });
    }

    pub(super) fn concatenate(&mut self, a: Scalar, b: Scalar) -> Compiling<Scalar> {
        let width = a.width + b.width;
        let slot = if a.width == 0 {
            b.slot
        } else if width <= 64 {
            let to = self.reserve(1)?;
            self.emit(Op::Join { to, a: a.slot, b: b.slot, shift: b.width as u8 });
            to
        } else {
            let to = self.bits(width, 0, b.slot, 0, b.width)?;
            self.emit(Op::CopyBits {
                to,
                to_low: b.width,
                from: a.slot,
                from_low: 0,
                width: a.width,
            });
            to
        };
        Ok(Scalar { slot, width, signed: a.signed })
    }

    /// A new value of `total` bits, which are zero but for a run that is copied.
    fn bits(
        &mut self,
        total: u32,
        to_low: u32,
        from: Slot,
        from_low: u32,
        width: u32,
    ) -> Compiling<Slot> {
        let to = self.reserve(words_for(total))?;
        self.emit(Op::CopyBits { to, to_low, from, from_low, width });
        Ok(to)
    }

    pub(super) fn slice(&mut self, from: Slot, low: u32, width: u32) -> Compiling<Slot> {
        if width == 0 || low % 64 + width > 64 {
            return self.bits(width, 0, from, low, width);
        }
        let to = self.reserve(1)?;
        self.emit(Op::Slice {
            to,
            from: from + low / 64,
            low: (low % 64) as u8,
            spare: spare(width),
        });
        Ok(to)
    }

    /// Cuts a value, or extends it with zeros or with its sign.
    pub(super) fn resize(&mut self, from: Scalar, width: u32) -> Compiling<Slot> {
        if width < from.width {
            return self.slice(from.slot, 0, width);
        } else if width == from.width {
            return Ok(from.slot);
        } else if !from.signed || from.width == 0 {
            return match words_for(width) == from.words() {
                true => Ok(from.slot),
                false => self.bits(width, 0, from.slot, 0, from.width),
            };
        }
        let to = self.reserve(words_for(width))?;
        if width <= 64 {
            let (from_spare, spare) = (spare(from.width), spare(width));
            self.emit(Op::SignExtend { to, from: from.slot, from_spare, spare });
        } else {
            let zero = Scalar { slot: self.word(0)?, width: 1, signed: false };
            self.calculate(BinaryOp::Add, Scalar { slot: to, width, signed: true }, from, zero);
        }
        Ok(to)
    }
}
