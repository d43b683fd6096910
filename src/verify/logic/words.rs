//! Arithmetic on words of bits. Operands have one width, except for the counts of shifts.

use num_bigint::BigUint;

use super::{Bit, Logic};

/// The least significant bit comes first.
pub type Word = Vec<Bit>;

/// Relating more bits of two fields than this is left to the SAT solver. A decision diagram reads
/// one field before the other, so it would have to remember them all.
const MAX_RELATED_BITS: usize = 8;

pub fn constant(value: &BigUint, width: usize) -> Word {
    (0..width).map(|bit| value.bit(bit as u64).into()).collect()
}

pub fn number(value: impl Into<u128>, width: usize) -> Word {
    let value = value.into();
    let (mut word, mut at) = (Word::with_capacity(width), 0);
    while at < width {
        word.push(Bit((at < 128 && value >> at & 1 == 1) as u32));
        at += 1;
    }
    word
}

/// The value of a constant word that fits.
pub fn known(word: &[Bit]) -> Option<u128> {
    word.iter()
        .rev()
        .try_fold(0u128, |high, bit| Some(high.checked_mul(2)? | u128::from(bit.known()?)))
}

/// Cuts a word, or extends it with zeros or with its sign.
pub fn resize(word: &[Bit], width: usize, signed: bool) -> Word {
    let mut resized = word.to_vec();
    resized.resize(width, word.last().copied().filter(|_| signed).unwrap_or(Bit::FALSE));
    resized
}

impl Logic {
    fn hide_if_related(&self, a: &[Bit], b: &[Bit], result: &[Bit]) {
        let related =
            a.iter().zip(b).filter(|&(&a, &b)| a != b && self.is_data(a) && self.is_data(b));
        if related.count() > MAX_RELATED_BITS {
            self.hide(result);
            let nodes = &mut self.gates.borrow_mut().nodes;
            a.iter().chain(b).for_each(|bit| nodes[bit.gate()].is_operand = true);
        }
    }

    pub fn bitwise(&self, gate: fn(&Logic, Bit, Bit) -> Bit, a: &[Bit], b: &[Bit]) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn choose(&self, condition: Bit, a: &[Bit], b: &[Bit]) -> Word {
        let width = a.len().min(b.len());
        let mut word = if condition == Bit::FALSE { &b[..width] } else { &a[..width] }.to_vec();
        let (bits, mut at) = (&mut word[..], if condition.known().is_some() { width } else { 0 });
        while at < width {
            if a[at].0 != b[at].0 {
                bits[at] = self.either(condition, a[at], b[at]);
            }
            at += 1;
        }
        word
    }

    /// The word of the one case that holds. Where none does, it is any of them.
    pub fn select(&self, cases: &[(Bit, &[Bit])]) -> Word {
        match cases {
            [(_, first), rest @ ..] if rest.iter().all(|it| it.1 == *first) => {
                return first.to_vec();
            }
            [(when, a), (_, b)] => return self.choose(*when, a, b),
            _ => {}
        }
        let mut groups = indexmap::IndexMap::<_, Word, rustc_hash::FxBuildHasher>::default();
        cases.iter().for_each(|&(when, word)| groups.entry(word).or_default().push(when));
        let groups: Vec<_> = groups.into_iter().collect();
        self.select_among(&groups)
    }

    fn select_among(&self, groups: &[(&[Bit], Word)]) -> Word {
        let (left, right) = match groups {
            [] => return Word::new(),
            [(only, _)] => return only.to_vec(),
            _ => groups.split_at(groups.len() / 2),
        };
        let is_left = self.any(left.iter().map(|(_, whens)| self.any(whens.iter().copied())));
        self.choose(is_left, &self.select_among(left), &self.select_among(right))
    }

    /// From the top bit, so that tests of one prefix share their gates.
    pub fn equal(&self, a: &[Bit], b: &[Bit]) -> Bit {
        let mut equal = Bit::TRUE;
        for at in (0..a.len().min(b.len())).rev() {
            equal = self.and(equal, !self.xor(a[at], b[at]));
            if equal == Bit::FALSE {
                return equal;
            }
        }
        self.hide_if_related(a, b, &[equal]);
        equal
    }

    /// Whether the word has this value.
    pub fn is(&self, word: &[Bit], value: impl Into<u128>) -> Bit {
        match value.into() {
            value if crate::bits::width_for(value) as usize > word.len() => Bit::FALSE,
            value => {
                let (mut equal, mut at) = (Bit::TRUE, word.len());
                while at > 0 && equal.0 != 0 {
                    at -= 1;
                    equal = self.and(equal, word[at].negated_if(at >= 128 || value >> at & 1 == 0));
                }
                equal
            }
        }
    }

    pub fn less(&self, a: &[Bit], b: &[Bit], signed: bool) -> Bit {
        let mut less = Bit::FALSE;
        for (at, (&x, &y)) in a.iter().zip(b).enumerate() {
            let (x, y) = if signed && at + 1 == a.len() { (y, x) } else { (x, y) };
            less = self.majority(!x, y, less);
        }
        self.hide_if_related(a, b, &[less]);
        less
    }

    /// Whether the unsigned word is less than this value.
    pub fn is_below(&self, word: &[Bit], value: impl Into<u128>) -> Bit {
        match value.into() {
            value if crate::bits::width_for(value) as usize > word.len() => Bit::TRUE,
            value => {
                let (mut less, mut at) = (Bit::FALSE, 0);
                while at < word.len() {
                    let is_set = at < 128 && value >> at & 1 == 1;
                    less =
                        if is_set { self.or(!word[at], less) } else { self.and(!word[at], less) };
                    at += 1;
                }
                less
            }
        }
    }

    fn majority(&self, a: Bit, b: Bit, c: Bit) -> Bit {
        let least_first = match () {
            () if a.0 <= b.0 && a.0 <= c.0 => (a.0, b, c),
            () if b.0 <= c.0 => (b.0, a, c),
            () => (c.0, a, b),
        };
        match least_first {
            (0, x, y) => self.and(x, y),
            (1, x, y) => self.or(x, y),
            _ if a == b => a,
            _ if a == !b => c,
            _ => self.or(self.and(a, b), self.and(c, self.or(a, b))),
        }
    }

    fn add_with(&self, a: &[Bit], b: &[Bit], mut carry: Bit) -> Word {
        let mut sum = Word::with_capacity(a.len());
        for (&x, &y) in a.iter().zip(b) {
            sum.push(self.xor(self.xor(x, y), carry));
            carry = self.majority(x, y, carry);
        }
        self.hide_if_related(a, b, &sum);
        sum
    }

    pub fn sum(&self, a: &[Bit], b: &[Bit]) -> Word {
        if a.len() == b.len() && b.iter().all(|bit| bit.0 == 0) {
            return a.to_vec();
        }
        self.add_with(a, b, Bit::FALSE)
    }

    pub fn difference(&self, a: &[Bit], b: &[Bit]) -> Word {
        self.add_with(a, &b.iter().map(|&bit| !bit).collect::<Word>(), Bit::TRUE)
    }

    /// A sum or difference that stops at the ends of its type.
    pub fn saturating(&self, a: &[Bit], b: &[Bit], subtract: bool, signed: bool) -> Word {
        let Some(top) = a.len().checked_sub(1) else { return Word::new() };
        let (a, b) = (resize(a, top + 2, signed), resize(b, top + 2, signed));
        let exact = if subtract { self.difference(&a, &b) } else { self.sum(&a, &b) };
        let (fitted, extra) = (&exact[..=top], exact[top + 1]);
        if !signed {
            return self.choose(extra, &vec![(!subtract).into(); top + 1], fitted);
        }
        let limit = [vec![!extra; top], vec![extra]].concat();
        self.choose(self.xor(extra, exact[top]), &limit, fitted)
    }

    pub fn product(&self, a: &[Bit], b: &[Bit]) -> Word {
        let (a, b) = if known(a).is_some() { (b, a) } else { (a, b) };
        let zero = number(0u8, a.len());
        let mut product = zero.clone();
        for (at, &bit) in b.iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE) {
            if self.is_stopped() {
                break;
            }
            let shifted = [&zero[..at], &a[..a.len() - at]].concat();
            product = self.sum(&product, &self.choose(bit, &shifted, &zero));
        }
        product
    }

    /// The unsigned quotient and remainder. Both are zero where `b` is.
    pub fn divide(&self, a: &[Bit], b: &[Bit]) -> (Word, Word) {
        let used = b.iter().rposition(|&bit| bit != Bit::FALSE).map_or(0, |top| top + 1);
        let (divisor, is_defined) = (resize(b, used + 1, false), self.any(b.iter().copied()));
        let (mut quotient, mut rest) = (number(0u8, a.len()), number(0u8, used + 1));
        for at in (0..a.len()).rev().take_while(|_| !self.is_stopped()) {
            rest = [&a[at..=at], &rest[..used]].concat();
            let fits = !self.less(&rest, &divisor, false);
            rest = self.choose(fits, &self.difference(&rest, &divisor), &rest);
            quotient[at] = self.and(fits, is_defined);
        }
        let rest = resize(&rest[..used], a.len(), false);
        (quotient, self.choose(is_defined, &rest, &number(0u8, a.len())))
    }

    pub fn shift_left(&self, word: &[Bit], count: &[Bit]) -> Word {
        let reversed: Word = word.iter().rev().copied().collect();
        self.shift_right(&reversed, count, false).into_iter().rev().collect()
    }

    pub fn shift_right(&self, word: &[Bit], count: &[Bit], signed: bool) -> Word {
        let fill = word.last().copied().filter(|_| signed).unwrap_or(Bit::FALSE);
        count.iter().enumerate().fold(word.to_vec(), |word, (power, &bit)| {
            let mut shifted = word[(1usize << power.min(31)).min(word.len())..].to_vec();
            shifted.resize(word.len(), fill);
            self.choose(bit, &shifted, &word)
        })
    }
}
