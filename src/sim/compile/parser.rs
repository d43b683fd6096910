//! Parser states and transitions.
//!
//! On BMv2, `reject` and a `select` that matches nothing end the whole parser, from any depth of
//! sub-parser, and set no error.

use super::{Compiler, Compiling};
use crate::arch::Dialect;
use crate::p4::typed::{BinaryOp, Expr, Keyset, Loc, Next, State, Transition, ValueSetId};
use crate::sim::machine::code::{Label, Mark, Op, Scalar, Slot};

impl Compiler<'_> {
    pub(super) fn states(&mut self, states: &[State], accept: Label) -> Compiling<()> {
        let starts: Vec<Label> = states.iter().map(|_| self.label()).collect();
        for (position, state) in states.iter().enumerate() {
            let go = |this: &mut Self, next| match next {
                Next::State(next) => {
                    if next <= position {
                        this.emit(Op::Tick(this.program.span(state.loc)));
                    }
                    this.emit(Op::Jump(starts[next]));
                }
                Next::Accept => this.emit(Op::Jump(accept)),
                Next::Reject => this.emit(Op::Finish),
            };
            self.emit(Op::Label(starts[position]));
            self.mark(state.loc, Mark::State(state.name.clone()));
            self.statements(&state.body)?;
            match &state.transition {
                Transition::Direct(next) => go(self, *next),
                Transition::Select { keys, cases, loc } => {
                    let copy = keys.iter().skip(1).any(Expr::has_effects);
                    let mut leaves = Vec::new();
                    keys.iter().try_for_each(|key| self.leaves(key, copy, &mut leaves))?;
                    let keys: Vec<Scalar> = leaves.iter().map(|leaf| leaf.value).collect();
                    for case in cases {
                        let mismatch = self.label();
                        self.match_case(&keys, &case.keysets, mismatch, case.loc)?;
                        go(self, case.next);
                        self.emit(Op::Label(mismatch));
                    }
                    self.no_match(*loc)?;
                }
            }
        }
        Ok(())
    }

    fn no_match(&mut self, loc: Loc) -> Compiling<()> {
        let op = match self.dialect {
            Dialect::Bmv2 => Op::Finish,
            Dialect::Plain => Op::Reject {
                error: self.word(self.code.core_errors.no_match)?,
                span: self.span(loc),
            },
        };
        self.emit(op);
        Ok(())
    }

    /// `keys` are the scalars of the `select`, with any struct or tuple taken apart.
    fn match_case(
        &mut self,
        keys: &[Scalar],
        keysets: &[Keyset],
        mismatch: Label,
        loc: Loc,
    ) -> Compiling<()> {
        if let [Keyset::ValueSet(set)] = keysets {
            return self.match_set(keys, *set, mismatch);
        }
        let mut keys = keys.iter().copied();
        for keyset in keysets {
            if let Keyset::Value(value) = keyset {
                let mut leaves = Vec::new();
                self.leaves(value, false, &mut leaves)?;
                for (leaf, key) in leaves.iter().zip(&mut keys) {
                    let value = self.resize(leaf.value, key.width)?;
                    self.jump_on_equality(key.slot, value, key.words(), false, mismatch)?;
                }
                continue;
            }
            let Some(key) = keys.next() else { break };
            let mut like_key = |expr: &Expr| {
                let value = self.scalar(expr)?;
                Ok(Scalar { slot: self.resize(value, key.width)?, ..key })
            };
            match keyset {
                Keyset::Mask { value, mask } => {
                    let (value, mask): (Scalar, Scalar) = (like_key(value)?, like_key(mask)?);
                    let a = self.arithmetic(BinaryOp::BitAnd, key, mask)?;
                    let b = self.arithmetic(BinaryOp::BitAnd, value, mask)?;
                    self.jump_on_equality(a, b, key.words(), false, mismatch)?;
                }
                Keyset::Range { low, high } => {
                    let (low, high) = (like_key(low)?, like_key(high)?);
                    self.jump_on_less(key, low, true, mismatch)?;
                    self.jump_on_less(high, key, true, mismatch)?;
                }
                Keyset::ValueSet(set) => self.match_set(&[key], *set, mismatch)?,
                Keyset::Any | Keyset::Value(_) => {}
            }
        }
        self.nested(loc, |_| Ok(()))
    }

    /// A member of a value set is its fields joined into one number.
    fn match_set(&mut self, keys: &[Scalar], set: ValueSetId, mismatch: Label) -> Compiling<()> {
        let nothing = Scalar { slot: self.word(0)?, width: 0, signed: false };
        let key = keys.iter().try_fold(nothing, |joined, &key| self.concatenate(joined, key))?;
        let to = self.reserve(1)?;
        self.emit(Op::InValueSet { to, key: key.slot, words: key.words(), set: set.0 });
        self.jump_on(Op::JumpIfEqual, to, 0, mismatch)
    }

    pub(super) fn verify(&mut self, check: &Expr, error: &Expr, loc: Loc) -> Compiling<Slot> {
        let holds = self.label();
        self.branch(check, true, holds)?;
        let (error, span) = (self.value(error)?, self.span(loc));
        self.emit(Op::Reject { error, span });
        self.emit(Op::Label(holds));
        Ok(0)
    }
}
