//! How both file formats spell values and matches.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use num_bigint::BigUint;

use super::KeyMatch;
use super::catalog::Field;
use crate::network::document::Checked;
use crate::source::{Diagnostic, Span};

pub fn all_ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

/// Bits that the prefix ignores are cleared, so that equal matches compare equal.
pub fn prefix(value: BigUint, length: u32, width: u32, span: Span) -> Checked<KeyMatch> {
    let ignored = width.checked_sub(length).ok_or_else(|| {
        Diagnostic::error(format!("the prefix is longer than the key's {width} bits")).at(span, "")
    })?;
    Ok(KeyMatch::Prefix { value: value >> ignored << ignored, length })
}

pub fn ternary(value: BigUint, mask: BigUint, width: u32) -> KeyMatch {
    let mask = mask & all_ones(width);
    KeyMatch::Ternary { value: value & &mask, mask }
}

pub fn range(low: BigUint, high: BigUint, span: Span) -> Checked<KeyMatch> {
    if low > high {
        return Err(Diagnostic::error("this range ends before it starts").at(span, ""));
    }
    Ok(KeyMatch::Range { low, high })
}

/// A value, shown as an address if its field's width and name suggest one.
pub enum Spelt<'a> {
    Number(&'a BigUint),
    Ipv4(Ipv4Addr),
    Mac([u8; 6]),
    Ipv6(Ipv6Addr),
}

pub fn spell<'a>(value: &'a BigUint, field: Option<&Field>) -> Spelt<'a> {
    let width = field.filter(|field| field.is_named_as_address).map(|field| field.width);
    match (width, u128::try_from(value)) {
        (Some(32), Ok(bits)) => Spelt::Ipv4(Ipv4Addr::from_bits(bits as u32)),
        (Some(48), Ok(bits)) => Spelt::Mac(std::array::from_fn(|at| (bits >> (40 - 8 * at)) as u8)),
        (Some(128), Ok(bits)) => Spelt::Ipv6(Ipv6Addr::from_bits(bits)),
        _ => Spelt::Number(value),
    }
}

impl fmt::Display for Spelt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            // Most are small, and a `BigUint` allocates to show itself.
            Spelt::Number(number) => match u64::try_from(*number) {
                Ok(small) => small.fmt(out),
                Err(_) => number.fmt(out),
            },
            Spelt::Ipv4(address) => address.fmt(out),
            Spelt::Mac([a, b, c, d, e, f]) => {
                write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
            }
            Spelt::Ipv6(address) => address.fmt(out),
        }
    }
}
