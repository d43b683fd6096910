//! Bit-vectors: masks, widths, packed fields, and numbers as people write them.

mod crc;
mod ranges;

pub use self::crc::Crc;
pub use self::ranges::Ranges;

use std::net::{Ipv4Addr, Ipv6Addr};

use num_bigint::{BigInt, BigUint};

/// The largest value of `width` bits, for widths up to 128.
pub const fn mask(width: u32) -> u128 {
    if width >= 128 { u128::MAX } else { (1 << width) - 1 }
}

/// The fewest bits that hold every value from zero to `max`.
pub const fn width_for(max: u128) -> u32 {
    128 - max.leading_zeros()
}

/// The low bits of a number, in two's complement.
pub fn natural(value: &BigInt, width: usize) -> BigUint {
    (value & ((BigInt::from(1) << width) - 1u8)).into_parts().1
}

/// The big-endian field of up to 128 bits that starts `offset` bits into `bytes`.
pub fn read_field(bytes: &[u8], offset: usize, width: u32) -> Option<u128> {
    (offset..offset + width as usize).try_fold(0, |value: u128, bit| {
        Some(value << 1 | u128::from(bytes.get(bit / 8)? >> (7 - bit % 8) & 1))
    })
}

/// A decimal, `0x` or `0b` number, or an IPv4, IPv6 or MAC address, in either letter case.
pub fn parse_number(text: &str) -> Option<BigUint> {
    let text = text.trim();
    // The commonest spellings first, since a file of entries has millions.
    if let Ok(number) = text.parse::<u64>() {
        return Some(number.into());
    }
    if let Ok(address) = text.parse::<Ipv4Addr>() {
        return Some(address.to_bits().into());
    }
    if let Some(mac) = parse_mac(text) {
        return Some(mac.into());
    }
    if let Ok(address) = text.parse::<Ipv6Addr>() {
        return Some(address.to_bits().into());
    }
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => BigUint::parse_bytes(digits.as_bytes(), 16),
        Some(("0b" | "0B", digits)) => BigUint::parse_bytes(digits.as_bytes(), 2),
        _ => BigUint::parse_bytes(text.as_bytes(), 10),
    }
}

/// Six groups of one or two hexadecimal digits, joined by `:` or `-`.
pub fn parse_mac(text: &str) -> Option<u64> {
    let groups: Vec<&str> = text.split([':', '-']).collect();
    let well_formed =
        |group: &&str| group.len() <= 2 && group.bytes().all(|digit| digit.is_ascii_hexdigit());
    if groups.len() != 6 || !groups.iter().all(well_formed) {
        return None;
    }
    groups.iter().try_fold(0, |mac, group| Some(mac << 8 | u64::from_str_radix(group, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_fields_across_byte_boundaries() {
        assert_eq!(read_field(&[0x12, 0x34], 4, 8), Some(0x23));
        assert_eq!(read_field(&[0x12, 0x34], 12, 8), None);
    }

    #[test]
    fn parses_every_spelling() {
        for (text, value) in [
            ("10", 10u128),
            ("0XfF", 255),
            ("0b101", 5),
            ("10.0.1.1", 0x0a00_0101),
            ("08:00:0:00:0A:0b", 0x0800_0000_0a0b),
            ("::1", 1),
        ] {
            assert_eq!(parse_number(text), Some(value.into()), "{text}");
        }
        for text in ["", "-1", "s1", "10.0.1", "0x"] {
            assert_eq!(parse_number(text), None, "{text}");
        }
    }
}
