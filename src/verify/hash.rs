//! The exact circuits of hashes and checksums.

use super::logic::{Bit, Logic, Word, number, resize};
use crate::arch::hash::Hash;
use crate::arch::v1model::HashAlgorithm;

/// A hash, for a result of at most `wanted` bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Algorithm {
    pub hash: Hash,
    pub wanted: u32,
}

impl From<HashAlgorithm> for Algorithm {
    fn from(standard: HashAlgorithm) -> Algorithm {
        Algorithm { hash: Hash::Standard(standard), wanted: 64 }
    }
}

impl Algorithm {
    pub fn width(self) -> usize {
        let whole = match self.hash {
            Hash::Identity | Hash::Standard(HashAlgorithm::Identity) => 64,
            Hash::Standard(HashAlgorithm::Crc32) => 32,
            Hash::Standard(_) => 16,
            Hash::Xor(bytes) => 8 * bytes as u32,
            Hash::Crc(crc) if crc.repeats => 64,
            Hash::Crc(crc) => crc.width,
        };
        whole.min(self.wanted) as usize
    }

    pub fn is_identity(self) -> bool {
        matches!(self.hash, Hash::Identity | Hash::Standard(HashAlgorithm::Identity))
    }

    pub fn name(self) -> String {
        match self.hash {
            Hash::Identity => "identity".to_owned(),
            Hash::Standard(standard) => format!("{standard:?}").to_lowercase(),
            Hash::Xor(bytes) => format!("xor{}", 8 * bytes),
            Hash::Crc(crc) => format!("crc{}", crc.width),
        }
    }

    pub(super) fn of(self, bytes: &[u8]) -> u64 {
        self.hash.of(bytes, self.wanted)
    }
}

/// `data` is in the order of the wire.
pub fn circuit(logic: &Logic, algorithm: Algorithm, data: &[Bit]) -> Word {
    if algorithm.hash == Hash::Standard(HashAlgorithm::Csum16) {
        return internet_checksum(logic, data);
    }
    // The others are affine: each bit of the data flips a fixed set of the hash's bits.
    let mut bytes = vec![0; data.len().div_ceil(8)];
    let origin = algorithm.of(&bytes);
    let mut hash = number(origin, algorithm.width());
    for (at, &bit) in data.iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE) {
        bytes[at / 8] = 0x80 >> (at % 8);
        let flipped = algorithm.of(&bytes) ^ origin;
        bytes[at / 8] = 0;
        for (_, out) in hash.iter_mut().enumerate().filter(|(at, _)| flipped >> at & 1 == 1) {
            *out = logic.xor(*out, bit);
        }
    }
    if !algorithm.is_identity() {
        logic.hide(&hash);
    }
    hash
}

pub fn internet_checksum(logic: &Logic, data: &[Bit]) -> Word {
    let width = 16 + crate::bits::width_for(data.len().div_ceil(16) as u128) as usize;
    let halves = data.chunks(16).map(|half| resize(half, 16, false).into_iter().rev().collect());
    let add = |a: &[Bit], b: &[Bit]| logic.sum(&resize(a, width, false), &resize(b, width, false));
    let mut sum = halves.fold(number(0u8, width), |sum, half: Word| add(&sum, &half));
    for _ in 0..2 {
        sum = add(&sum[..16], &sum[16..]);
    }
    sum[..16].iter().map(|&bit| !bit).collect()
}
