//! Expressions that are computed for their value.

use super::{Run, Value, width_of};
use crate::bits::natural;
use crate::p4::typed::{BinaryOp, Expr, ExprKind, StackMember, Type, UnaryOp};
use crate::verify::logic::{Bit, Logic, Word, constant, number, resize};

impl Run<'_> {
    pub fn value(&mut self, expr: &Expr) -> Value {
        let (logic, code) = (self.logic, self.on.code);
        match &expr.kind {
            ExprKind::Variable(_)
            | ExprKind::Discard
            | ExprKind::Field(..)
            | ExprKind::Index { .. }
            | ExprKind::Slice { .. }
            | ExprKind::Stack(_, StackMember::Next | StackMember::Last) => {
                let place = self.place(expr);
                self.read(&place, expr)
            }
            ExprKind::Constant(value) => {
                let mut width = width_of(self.program, expr.ty);
                if self.program[expr.ty] == Type::Integer {
                    width = width.max(value.bits() as usize + 1);
                }
                constant(&natural(value, width), width).into()
            }
            ExprKind::Stack(stack, member) => {
                let stack = self.place(stack);
                self.counter(&stack, (*member == StackMember::LastIndex).into()).into()
            }
            ExprKind::Unary(op, operand) => match (op, self.word(operand)) {
                (UnaryOp::Negate, word) => logic.difference(&number(0u8, word.len()), &word).into(),
                (_, word) => word.into_iter().map(|bit| !bit).collect::<Word>().into(),
            },
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (first, is_and) = (self.truth(a), *op == BinaryOp::And);
                let second = self.truth_if(if is_and { first } else { !first }, b);
                if is_and { logic.and(first, second) } else { logic.or(first, second) }.into()
            }
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), a, b) => {
                let equal = code.equal(logic, a.ty, &self.value(a), &self.value(b));
                if *op == BinaryOp::Equal { equal } else { !equal }.into()
            }
            ExprKind::Binary(op, a, b) => {
                arithmetic(logic, *op, &self.word(a), &self.word(b), code.is_signed(a.ty)).into()
            }
            ExprKind::Cast(operand) => {
                let is_signed =
                    code.is_signed(operand.ty) || self.program[operand.ty] == Type::Integer;
                resize(&self.word(operand), width_of(self.program, expr.ty), is_signed).into()
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let (holds, result) = (self.truth(condition), self.cleared(expr.ty));
                self.cases(&[holds, !holds], &mut |run, side| {
                    run.assign(&result, [then, otherwise][side]);
                });
                self.load(&result)
            }
            ExprKind::Aggregate(_) => {
                let place = self.cleared(expr.ty);
                self.assign(&place, expr);
                self.load(&place)
            }
            ExprKind::Call(call) => self.call(call, expr),
            ExprKind::Default | ExprKind::String(_) | ExprKind::Extern(_) | ExprKind::Action(_) => {
                code.zero(expr.ty)
            }
        }
    }

    pub fn word(&mut self, expr: &Expr) -> Word {
        self.value(expr).bits().to_vec()
    }

    pub fn truth(&mut self, expr: &Expr) -> Bit {
        self.value(expr).truth()
    }

    /// The right side of `&&` or `||`, which only some packets evaluate.
    fn truth_if(&mut self, condition: Bit, expr: &Expr) -> Bit {
        if !expr.has_effects() {
            return self.assuming(condition, |run| run.truth(expr));
        }
        let result = self.cleared(expr.ty);
        self.cases(&[condition, !condition], &mut |run, side| {
            if side == 0 {
                run.assign(&result, expr);
            }
        });
        self.load(&result).truth()
    }

    /// An index or a size. A negative one is huge.
    pub fn count(&mut self, expr: &Expr) -> Word {
        let word = self.word(expr);
        resize(&word, word.len().max(64), self.on.code.is_signed(expr.ty))
    }

    pub(super) fn assign(&mut self, place: &super::Place, value: &Expr) {
        // The parts may read the place, so all are computed before any is stored.
        let mut values = Vec::new();
        self.evaluate_parts(value, &mut values);
        self.store_parts(place, value, &mut values.into_iter());
    }

    fn evaluate_parts(&mut self, value: &Expr, values: &mut Vec<Value>) {
        match &value.kind {
            ExprKind::Aggregate(parts) => {
                parts.iter().for_each(|it| self.evaluate_parts(it, values))
            }
            _ => values.push(self.value(value)),
        }
    }

    fn store_parts(
        &mut self,
        place: &super::Place,
        value: &Expr,
        values: &mut std::vec::IntoIter<Value>,
    ) {
        let ExprKind::Aggregate(parts) = &value.kind else {
            return values.next().iter().for_each(|value| self.write(place, value));
        };
        if self.on.code.is_header(place.ty) {
            self.set_valid(place);
        }
        for (at, (ty, part)) in self.on.code.parts(place.ty).into_iter().zip(parts).enumerate() {
            self.store_parts(&self.part(place.clone(), at, ty), part, values);
        }
    }
}

/// Any operator on numbers. `signed` says what the left one is.
pub fn arithmetic(logic: &Logic, op: BinaryOp, a: &[Bit], b: &[Bit], signed: bool) -> Word {
    let same = &resize(b, a.len(), signed);
    match op {
        BinaryOp::Add => logic.sum(a, same),
        BinaryOp::Subtract => logic.difference(a, same),
        BinaryOp::SaturatingAdd => logic.saturating(a, same, false, signed),
        BinaryOp::SaturatingSubtract => logic.saturating(a, same, true, signed),
        BinaryOp::Multiply => logic.product(a, same),
        BinaryOp::Divide => logic.divide(a, same).0,
        BinaryOp::Remainder => logic.divide(a, same).1,
        BinaryOp::ShiftLeft => logic.shift_left(a, b),
        BinaryOp::ShiftRight => logic.shift_right(a, b, signed),
        BinaryOp::BitAnd | BinaryOp::And => logic.bitwise(Logic::and, a, same),
        BinaryOp::BitOr | BinaryOp::Or => logic.bitwise(Logic::or, a, same),
        BinaryOp::BitXor => logic.bitwise(Logic::xor, a, same),
        BinaryOp::Concatenate => [b, a].concat(),
        BinaryOp::Equal => vec![logic.equal(a, same)],
        BinaryOp::NotEqual => vec![!logic.equal(a, same)],
        BinaryOp::Less => vec![logic.less(a, same, signed)],
        BinaryOp::Greater => vec![logic.less(same, a, signed)],
        BinaryOp::LessEqual => vec![!logic.less(same, a, signed)],
        BinaryOp::GreaterEqual => vec![!logic.less(a, same, signed)],
    }
}
