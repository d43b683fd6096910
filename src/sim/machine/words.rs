//! Numbers that span several words, least significant first.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint};
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::code::{Calculation, Scalar, words_for};
use crate::p4::typed::BinaryOp;

/// The lowest `width` bits, for widths up to 64.
pub fn low_bits(width: u32) -> u64 {
    crate::bits::mask(width) as u64
}

/// `value` in two's complement, cut to `width` bits.
pub fn from_integer(value: &BigInt, width: u32) -> Vec<u64> {
    let ones = (BigInt::one() << width) - 1;
    let cut: BigInt = value & ones;
    from_natural(cut.magnitude(), width)
}

/// `value` cut to `width` bits.
pub fn from_natural(value: &BigUint, width: u32) -> Vec<u64> {
    let mut words = value.to_u64_digits();
    words.resize(words_for(width) as usize, 0);
    trim(&mut words, width);
    words
}

pub fn to_natural(words: &[u64]) -> BigUint {
    BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect())
}

/// The `length` highest of `width` bits.
pub fn prefix_mask(width: u32, length: u32) -> Vec<u64> {
    from_integer(&(BigInt::from(-1) << (width - length)), width)
}

fn trim(words: &mut [u64], width: u32) {
    let last = words.len() - 1;
    words[last] &= low_bits(width - 64 * last as u32);
}

pub fn compare(a: &[u64], b: &[u64]) -> Ordering {
    a.iter().rev().cmp(b.iter().rev())
}

/// Stores `value`, cut to the width of `to`.
#[inline]
pub fn store(memory: &mut [u64], to: Scalar, value: u64) {
    let words = &mut memory[to.range()];
    words[0] = value & low_bits(to.width);
    words[1..].iter_mut().for_each(|word| *word = 0);
}

pub fn integer(memory: &[u64], scalar: Scalar) -> BigInt {
    let value = BigInt::from(to_natural(&memory[scalar.range()]));
    let negative = scalar.signed && scalar.width > 0 && value.bit(u64::from(scalar.width) - 1);
    if negative { value - (BigInt::one() << scalar.width) } else { value }
}

/// `to` and `from` count bits from the start of memory.
pub fn copy_bits(memory: &mut [u64], mut to: usize, mut from: usize, width: usize) {
    let end = from + width;
    while from < end {
        let run = (end - from).min(64 - from % 64).min(64 - to % 64);
        let mask = low_bits(run as u32);
        let bits = memory[from / 64] >> (from % 64) & mask;
        let word = &mut memory[to / 64];
        *word = *word & !(mask << (to % 64)) | bits << (to % 64);
        from += run;
        to += run;
    }
}

pub fn calculate(memory: &mut [u64], &Calculation { op, to, a, b }: &Calculation) {
    let one_width = a.width == to.width && b.width == to.width;
    if one_width && matches!(op, BinaryOp::Add | BinaryOp::Subtract) {
        return add(memory, to, a, b, op == BinaryOp::Subtract);
    }
    let (a, b) = (integer(memory, a), integer(memory, b));
    // Any longer shift gives the same bits.
    let shift = || b.to_u32().map_or(to.width, |shift| shift.min(to.width));
    let saturate = |value: BigInt| {
        let limit = BigInt::one() << to.width.saturating_sub(to.signed.into());
        let lowest = if to.signed { -&limit } else { BigInt::zero() };
        value.clamp(lowest, limit - 1)
    };
    let value = match op {
        BinaryOp::Add => &a + &b,
        BinaryOp::Subtract => &a - &b,
        BinaryOp::SaturatingAdd => saturate(&a + &b),
        BinaryOp::SaturatingSubtract => saturate(&a - &b),
        BinaryOp::Multiply => &a * &b,
        BinaryOp::Divide if b.is_positive() => &a / &b,
        BinaryOp::Remainder if b.is_positive() => &a % &b,
        BinaryOp::ShiftLeft => &a << shift(),
        BinaryOp::ShiftRight => &a >> shift(),
        BinaryOp::Less => u8::from(a < b).into(),
        // Division by zero is undefined, and the other operators have instructions.
        _ => BigInt::zero(),
    };
    memory[to.range()].copy_from_slice(&from_integer(&value, to.width));
}

fn add(memory: &mut [u64], to: Scalar, a: Scalar, b: Scalar, subtract: bool) {
    let mut carry = u128::from(subtract);
    for ((to, a), b) in to.range().zip(a.range()).zip(b.range()) {
        let b = if subtract { !memory[b] } else { memory[b] };
        let sum = u128::from(memory[a]) + u128::from(b) + carry;
        memory[to] = sum as u64;
        carry = sum >> 64;
    }
    trim(&mut memory[to.range()], to.width);
}
