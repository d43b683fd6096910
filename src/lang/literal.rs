//! Numbers, durations, addresses and prefixes.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::bits::{mask, parse_mac};
use crate::monitor::MAX_WIDTH;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Literal {
    Bool(bool),
    /// A number, or a duration in nanoseconds.
    Number(u128),
    /// `8w255`
    Sized {
        value: u128,
        width: u32,
    },
    Address {
        value: u128,
        width: u32,
    },
    Prefix {
        value: u128,
        width: u32,
        length: u32,
    },
}

/// A literal, or what is wrong with it, and how many bytes it takes.
pub type Scanned = (Result<Literal, String>, usize);

const LONGEST_ADDRESS: usize = 46;
const UNITS: [(&str, u32); 4] = [("ns", 0), ("us", 3), ("ms", 6), ("s", 9)];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn leading(text: &str, limit: usize, accept: impl Fn(u8) -> bool) -> &str {
    &text[..text.bytes().take(limit).take_while(|byte| accept(*byte)).count()]
}

/// The address or prefix that `text` starts with, if any.
pub fn scan_address(text: &str) -> Option<Scanned> {
    let run = leading(text, LONGEST_ADDRESS, |b| b.is_ascii_hexdigit() || b == b':' || b == b'.');
    // A colon after an address may belong to `?:` or to a comprehension.
    let candidates = [run, run.strip_suffix(':').unwrap_or(run), run.split(':').next()?];
    let (spelling, (value, width)) =
        candidates.into_iter().find_map(|spelling| Some((spelling, address(spelling)?)))?;
    let rest = &text[spelling.len()..];
    if rest.bytes().next().is_some_and(is_word_byte) {
        return None;
    }
    let digits = rest.strip_prefix('/').map(|rest| leading(rest, 9, |b| b.is_ascii_digit()));
    let Some((digits, Ok(length))) = digits.map(|digits| (digits, digits.parse())) else {
        return Some((Ok(Literal::Address { value, width }), spelling.len()));
    };
    let prefix = match length <= width {
        true => Ok(Literal::Prefix { value, width, length }),
        false => Err(format!("this address has only {width} bits")),
    };
    Some((prefix, spelling.len() + 1 + digits.len()))
}

fn address(text: &str) -> Option<(u128, u32)> {
    let mac = || parse_mac(text).map(|mac| (mac.into(), 48));
    let ipv4 = || text.parse().ok().map(|address: Ipv4Addr| (address.to_bits().into(), 32));
    let ipv6 = || text.parse().ok().map(|address: Ipv6Addr| (address.to_bits(), 128));
    mac().or_else(ipv4).or_else(ipv6)
}

/// The number or duration that `text` starts with. Its first byte is a digit.
pub fn scan_number(text: &str) -> Scanned {
    let spelling = leading(text, usize::MAX, |byte| is_word_byte(byte) || byte == b'.');
    (number(&spelling.replace('_', "")), spelling.len())
}

fn number(text: &str) -> Result<Literal, String> {
    if let Some((amount, zeros)) =
        UNITS.iter().find_map(|(unit, zeros)| Some((text.strip_suffix(unit)?, *zeros as usize)))
    {
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > zeros {
            return Err("a duration is a whole number of nanoseconds".into());
        }
        return digits(&format!("{whole}{fraction:0<zeros$}"), 10).map(Literal::Number);
    }
    if text.contains('.') {
        return Err(match text.matches('.').count() {
            1 => "numbers are whole".into(),
            _ => "an IPv4 address is four numbers from 0 to 255, with no leading zeros".into(),
        });
    }
    let Some((width, value)) = text.split_once('w') else {
        return integer(text).map(Literal::Number);
    };
    let value = integer(value)?;
    match width.parse() {
        Ok(width @ 1..=MAX_WIDTH) if value <= mask(width) => Ok(Literal::Sized { value, width }),
        Ok(width @ 1..=MAX_WIDTH) => Err(format!("{value} does not fit in {width} bits")),
        _ => Err(format!("a width is from 1 to {MAX_WIDTH}")),
    }
}

fn integer(text: &str) -> Result<u128, String> {
    match text.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => digits(rest, 16),
        Some(("0b" | "0B", rest)) => digits(rest, 2),
        _ => digits(text, 10),
    }
}

fn digits(text: &str, radix: u32) -> Result<u128, String> {
    u128::from_str_radix(text, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => format!("it needs more than {MAX_WIDTH} bits"),
        _ => {
            "a number looks like `10`, `0x1f` or `0b101`, or ends in `ns`, `us`, `ms` or `s`".into()
        }
    })
}
