//! The arithmetic of `#if`.

use super::{Kind, Preprocessor, Result, Token, limits};

/// C's 64-bit integer, signed or not.
#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    is_unsigned: bool,
}

impl Value {
    fn truth(holds: bool) -> Value {
        Value { bits: holds.into(), is_unsigned: false }
    }

    fn widened(self, is_unsigned: bool) -> i128 {
        if is_unsigned { (self.bits as u64).into() } else { self.bits.into() }
    }
}

/// Loosest first.
const LEVELS: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Evaluator<'p, 'a, 't> {
    preprocessor: &'p mut Preprocessor<'a>,
    rest: &'t [Token],
    depth: usize,
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token]) -> Result<bool> {
        let tokens = self.expand_all(line)?;
        let mut evaluator = Evaluator { preprocessor: self, rest: &tokens, depth: 0 };
        let value = evaluator.choice(true)?;
        if !evaluator.rest.is_empty() {
            return evaluator.expected("an operator");
        }
        Ok(value.bits != 0)
    }
}

impl Evaluator<'_, '_, '_> {
    fn peek(&self, ahead: usize) -> &str {
        self.rest.get(ahead).map_or("", |&token| self.preprocessor.spelling(token))
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek(0) == text;
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let label = match self.peek(0) {
            "" => format!("expected {what} at the end"),
            found => format!("expected {what}, found `{found}`"),
        };
        self.preprocessor.fail("malformed condition", &label)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.depth += 1;
        self.preprocessor.within(limits::NESTING, self.depth)?;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// `is_live` is false in an operand that is not evaluated, where dividing by zero is no fault.
    fn choice(&mut self, is_live: bool) -> Result<Value> {
        let test = self.binary(0, is_live)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let then = self.nested(|this| this.choice(is_live && test.bits != 0))?;
        self.expect(":")?;
        let otherwise = self.nested(|this| this.choice(is_live && test.bits == 0))?;
        Ok(if test.bits != 0 { then } else { otherwise })
    }

    fn binary(&mut self, level: usize, is_live: bool) -> Result<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.unary(is_live) };
        let mut left = self.binary(level + 1, is_live)?;
        loop {
            let is_shift = self.peek(0) == ">" && self.peek(1) == ">";
            let next = if is_shift { ">>" } else { self.peek(0) };
            let Some(&operator) = operators.iter().find(|operator| **operator == next) else {
                return Ok(left);
            };
            self.rest = &self.rest[1 + usize::from(is_shift)..];
            let is_settled = matches!((operator, left.bits != 0), ("||", true) | ("&&", false));
            let right = self.binary(level + 1, is_live && !is_settled)?;
            if is_live && right.bits == 0 && matches!(operator, "/" | "%") {
                return self.preprocessor.fail("division by zero", "in this condition");
            }
            left = apply(operator, left, right);
        }
    }

    fn unary(&mut self, is_live: bool) -> Result<Value> {
        if let Some(operator) = ["!", "~", "-", "+"].into_iter().find(|text| self.eat(text)) {
            let value = self.nested(|this| this.unary(is_live))?;
            return Ok(match operator {
                "!" => Value::truth(value.bits == 0),
                "~" => Value { bits: !value.bits, ..value },
                "-" => Value { bits: value.bits.wrapping_neg(), ..value },
                _ => value,
            });
        }
        if self.eat("(") {
            let value = self.nested(|this| this.choice(is_live))?;
            return self.expect(")").map(|()| value);
        }
        if self.eat("defined") {
            let has_parentheses = self.eat("(");
            let name = self.preprocessor.macro_name(self.rest)?;
            self.rest = &self.rest[1..];
            if has_parentheses {
                self.expect(")")?;
            }
            return Ok(Value::truth(self.preprocessor.macros.contains_key(&name.symbol)));
        }
        if self.eat("__has_include") {
            return self.has_include();
        }
        let value = match self.rest.first().map(|token| token.kind) {
            Some(Kind::Word) => Some(Value::truth(false)),
            Some(Kind::Number) => number(self.peek(0)),
            _ => None,
        };
        let Some(value) = value else { return self.expected("a plain number") };
        self.rest = &self.rest[1..];
        Ok(value)
    }

    fn has_include(&mut self) -> Result<Value> {
        self.expect("(")?;
        let length = (0..self.rest.len()).take_while(|&index| self.peek(index) != ")").count();
        let name = self.preprocessor.include_name(&self.rest[..length])?;
        self.rest = &self.rest[length..];
        self.expect(")")?;
        self.preprocessor.is_unportable = true;
        Ok(Value::truth(self.preprocessor.can_include(&name)))
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let value = match digits.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2),
        _ => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let bits = value.ok()? as i64;
    Some(Value { bits, is_unsigned: bits < 0 || text.contains('u') })
}

fn apply(operator: &str, left: Value, right: Value) -> Value {
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !matches!(operator, "<<" | ">>"));
    let (a, b) = (left.widened(is_unsigned), right.widened(is_unsigned));
    let result = match operator {
        "||" => return Value::truth(a != 0 || b != 0),
        "&&" => return Value::truth(a != 0 && b != 0),
        "==" => return Value::truth(a == b),
        "!=" => return Value::truth(a != b),
        "<" => return Value::truth(a < b),
        "<=" => return Value::truth(a <= b),
        ">" => return Value::truth(a > b),
        ">=" => return Value::truth(a >= b),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a << b.clamp(0, 64),
        ">>" => a >> b.clamp(0, 64),
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b).unwrap_or(0),
        _ => a.checked_rem(b).unwrap_or(0),
    };
    Value { bits: result as i64, is_unsigned }
}
