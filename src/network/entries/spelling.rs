//! How both file formats spell values and matches.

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

/// The value as an address, if the field's width and name suggest one.
pub fn address(value: &BigUint, field: &Field) -> Option<String> {
    let name = field.name.to_lowercase();
    if !["addr", "mac", "dst", "src", "_ip"].iter().any(|hint| name.contains(hint)) {
        return None;
    }
    let value = u128::try_from(value).ok()?;
    match field.width {
        32 => Some(Ipv4Addr::from_bits(value as u32).to_string()),
        48 => {
            let bytes: Vec<String> =
                value.to_be_bytes()[10..].iter().map(|byte| format!("{byte:02x}")).collect();
            Some(bytes.join(":"))
        }
        128 => Some(Ipv6Addr::from_bits(value).to_string()),
        _ => None,
    }
}
