//! Keys that hold prefixes.
//!
//! A stored key has a value for each of its static's keys, and then the length of each prefix.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use super::StaticType;
use crate::bits::mask;

/// In one key: enough for a source and a destination.
pub const MAX_PREFIXES: usize = 2;

/// What one part of a stored key matches: the values that have its first `length` bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyPart {
    pub value: u128,
    pub width: u32,
    pub length: u32,
    pub is_prefix: bool,
}

impl KeyPart {
    pub fn mask(self) -> u128 {
        mask(self.width) & !mask(self.width - self.length)
    }
}

/// As a values file has it.
impl fmt::Display for KeyPart {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let KeyPart { value, width, length, is_prefix } = *self;
        match width {
            _ if !is_prefix => value.fmt(out),
            32 => write!(out, "{}/{length}", Ipv4Addr::from_bits(value as u32)),
            128 => write!(out, "{}/{length}", Ipv6Addr::from_bits(value)),
            _ => write!(out, "{value:#x}/{length}"),
        }
    }
}

impl StaticType {
    pub fn parts<'a>(&'a self, stored: &'a [u128]) -> impl Iterator<Item = KeyPart> + 'a {
        self.keys.iter().zip(stored).enumerate().map(|(at, (key, &value))| {
            let prefix = self.prefixes.iter().position(|&it| it == at);
            let length = prefix.map_or(key.width(), |it| stored[self.keys.len() + it] as u32);
            KeyPart { value, width: key.width(), length, is_prefix: prefix.is_some() }
        })
    }

    /// Of the stored keys that match, that of the lowest rank wins: the one whose first prefix is
    /// longest, and then its second. It starts at 1, and depends on no other key.
    pub fn rank(&self, stored: &[u128]) -> u32 {
        let prefixes = self.parts(stored).filter(|part| part.is_prefix);
        1 + prefixes.fold(0, |rank, part| rank * (part.width + 1) + part.width - part.length)
    }
}
