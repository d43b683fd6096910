//! Types an assertion's terms, and makes the probe that hands them over.

use super::fold::value_of;
use super::scope::Entity;
use super::type_table::{BIT_32, BOOL, INTEGER, STRING, VOID};
use super::{Checker, Result};
use crate::p4::limits;
use crate::p4::syntax::tree::{self, Name, Path, Test};
use crate::p4::typed::{
    Argument, Assertion, BinaryOp, BuiltinMethod, Call, CallSite, Callee, Direction, Expr,
    ExprKind, Loc, PROBE, RecordKind, StackMember, StmtKind, Type,
};

fn call(callee: Callee, arguments: Vec<Expr>, loc: Loc) -> ExprKind {
    let arguments = arguments.into_iter().map(|value| Argument { value, direction: Direction::In });
    let site = CallSite { callee: loc, arguments: None, named: false };
    ExprKind::Call(Call { callee, arguments: arguments.collect(), site }.into())
}

fn is_valid(header: Expr, loc: Loc) -> Expr {
    let callee = Callee::Builtin { receiver: header, method: BuiltinMethod::IsValid };
    Expr { kind: call(callee, Vec::new(), loc), ty: BOOL, loc }
}

fn truth(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    Expr { loc: right.loc, ty: BOOL, kind: ExprKind::Binary(op, left.into(), right.into()) }
}

impl<'a> Checker<'a> {
    pub(super) fn assertion(&mut self, written: &'a tree::Assertion) -> Result<StmtKind> {
        let (loc, body) = (written.loc, written.body);
        let (tests, kept, headers) = self.scoped(|this| {
            this.declare_rootless(body);
            let tests = this.each(&written.tests, Self::test);
            let kept = this.each(&written.kept, Self::fixed_place);
            (tests, kept, this.each(&written.headers, Self::fixed_header))
        });
        let (tests, kept, headers) = (tests?, kept?, headers?);
        let text = ExprKind::String(format!("{{}}:{}", "{}".repeat(tests.len())));
        let id = self.constant(self.out.assertions.len(), BIT_32, loc)?;
        let mut arguments =
            [vec![Expr { kind: text, ty: STRING, loc }, id], tests.clone()].concat();
        for place in &kept {
            let always = self.constant(true, BOOL, loc)?;
            arguments.extend([self.guarded(place, always)?, place.clone()]);
        }
        let (formula, message) = (written.formula.clone(), written.message.clone());
        let owner = self.frame.owner;
        self.out.assertions.push(Assertion {
            formula,
            tests,
            kept,
            headers,
            message,
            owner,
            body,
            loc,
        });
        let kind = call(Callee::Function(PROBE.to_owned()), arguments, loc);
        Ok(StmtKind::Call(Expr { kind, ty: VOID, loc }))
    }

    /// Lets `ipv4` stand for `hdr.ipv4`, where it means nothing else.
    fn declare_rootless(&mut self, body: Loc) {
        let Some(owner) = self.frame.owner else { return };
        for name in (body.first..=body.last).map(Name) {
            if self.find(Path { name, is_global: false }).is_some() {
                continue;
            }
            let parameters = self.out.blocks[owner.0 as usize].0.parameters.iter();
            let fields = parameters.filter_map(|parameter| {
                let ty = self.out.variables[parameter.variable.0 as usize].ty;
                let at = self.types.position(ty, self.text(name))?;
                let whole =
                    Expr { kind: ExprKind::Variable(parameter.variable), ty, loc: name.loc() };
                let ty = self.types.record(ty)?.fields[at].ty;
                Some(Expr { kind: ExprKind::Field(whole.into(), at), ty, loc: name.loc() })
            });
            if let Ok([only]) = <[Expr; 1]>::try_from(Vec::from_iter(fields)) {
                self.declare_local(name, Ok(Entity::Value(only)));
            }
        }
    }

    fn test(&mut self, test: &'a Test) -> Result<Expr> {
        let test = match test {
            Test::Compare(op, [left, right], loc) => {
                let (left, right) = (self.expression(left), self.expression(right));
                let (left, right) = (left?, right?);
                self.require_fit(&left, &right)?;
                self.require_fit(&right, &left)?;
                self.binary(*op, left, right, *loc)?
            }
            Test::Valid(header, loc) => {
                let header = self.expression(header)?;
                if self.types.record_kind(header.ty).is_none_or(|it| it == RecordKind::Struct) {
                    return self.unexpected_type(&header, "a header");
                }
                is_valid(header, *loc)
            }
            Test::Holds(value) => match self.expression(value)? {
                bit if self.types.width(bit.ty) == Some((1, false)) => {
                    let (one, loc) = (self.constant(1, bit.ty, bit.loc)?, bit.loc);
                    self.binary(BinaryOp::Equal, bit, one, loc)?
                }
                other => self.coerce(other, BOOL)?,
            },
        };
        if test.has_effects() {
            return self.fail(test.loc, "an assertion can call only `isValid`", "");
        }
        self.guarded(&test.clone(), test)
    }

    /// P4 would cut the number short, and the assertion would say something else.
    fn require_fit(&mut self, number: &Expr, other: &Expr) -> Result<()> {
        let width = self.types.width(self.types.underlying(other.ty));
        let (INTEGER, Some(value), Some(width)) = (number.ty, value_of(number), width) else {
            return Ok(());
        };
        if super::fold::wrap(value.clone(), width) == *value {
            return Ok(());
        }
        let title = format!("this number does not fit in `{}`", self.types.name(other.ty));
        self.fail(number.loc, title, "")
    }

    /// `test`, and false unless every header that `reader` reads from is there.
    fn guarded(&mut self, reader: &Expr, mut test: Expr) -> Result<Expr> {
        let (mut parts, mut count) = (Vec::new(), 0);
        reader.visit(&mut |part| parts.push(part));
        // An inner part comes later, so its guard is tried first.
        for part in parts {
            let guard = match &part.kind {
                ExprKind::Field(header, _)
                    if self.types.record_kind(header.ty) == Some(RecordKind::Header) =>
                {
                    is_valid(Expr::clone(header), part.loc)
                }
                ExprKind::Stack(stack, StackMember::Last) => {
                    let kind = ExprKind::Stack(stack.clone(), StackMember::NextIndex);
                    let next = Expr { kind, ty: BIT_32, loc: part.loc };
                    truth(BinaryOp::NotEqual, next, self.constant(0, BIT_32, part.loc)?)
                }
                ExprKind::Stack(_, StackMember::Next) => {
                    return self.fail(part.loc, "an assertion cannot read `next`", "use `last`");
                }
                _ => continue,
            };
            count += 1;
            self.within(limits::NESTING, count, part.loc)?;
            test = truth(BinaryOp::And, guard, test);
        }
        Ok(test)
    }

    fn fixed_place(&mut self, written: &'a tree::Expr) -> Result<Expr> {
        let (place, mut is_fixed) = (self.expression(written)?, true);
        place.visit(&mut |part| {
            is_fixed &= match &part.kind {
                ExprKind::Index { index, .. } => value_of(index).is_some(),
                kind => !matches!(kind, ExprKind::Stack(..)),
            };
        });
        if is_fixed && place.is_place() {
            return Ok(place);
        }
        self.fail(place.loc, "expected a header or a field", "with constant indexes, and no slice")
    }

    fn fixed_header(&mut self, written: &'a tree::Expr) -> Result<Expr> {
        let place = self.fixed_place(written)?;
        let is_header = self.types.record_kind(place.ty).is_some_and(|it| it != RecordKind::Struct);
        if is_header || matches!(self.types[place.ty], Type::Stack { .. }) {
            return Ok(place);
        }
        self.unexpected_type(&place, "a header")
    }
}
