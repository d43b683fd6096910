//! The exact circuits of hashes and checksums.

use super::logic::{Bit, Logic, Word, number, resize};
use crate::arch::v1model::HashAlgorithm;

pub fn width(algorithm: HashAlgorithm) -> usize {
    match algorithm {
        HashAlgorithm::Crc16 | HashAlgorithm::Csum16 | HashAlgorithm::Xor16 => 16,
        HashAlgorithm::Crc32 => 32,
        HashAlgorithm::Identity => 64,
    }
}

/// `data` is in the order of the wire.
pub fn circuit(logic: &Logic, algorithm: HashAlgorithm, data: &[Bit]) -> Word {
    if algorithm == HashAlgorithm::Csum16 {
        return internet_checksum(logic, data);
    }
    // The others are affine: each bit of the data flips a fixed set of the hash's bits.
    let mut bytes = vec![0; data.len().div_ceil(8)];
    let origin = algorithm.hash(&bytes);
    let mut hash = number(origin, width(algorithm));
    for (at, &bit) in data.iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE) {
        bytes[at / 8] = 0x80 >> (at % 8);
        let flipped = algorithm.hash(&bytes) ^ origin;
        bytes[at / 8] = 0;
        for (_, out) in hash.iter_mut().enumerate().filter(|(at, _)| flipped >> at & 1 == 1) {
            *out = logic.xor(*out, bit);
        }
    }
    if algorithm != HashAlgorithm::Identity {
        logic.hide(&hash);
    }
    hash
}

fn internet_checksum(logic: &Logic, data: &[Bit]) -> Word {
    let width = 16 + crate::bits::width_for(data.len().div_ceil(16) as u128) as usize;
    let halves = data.chunks(16).map(|half| resize(half, 16, false).into_iter().rev().collect());
    let add = |a: &[Bit], b: &[Bit]| logic.sum(&resize(a, width, false), &resize(b, width, false));
    let mut sum = halves.fold(number(0u8, width), |sum, half: Word| add(&sum, &half));
    for _ in 0..2 {
        sum = add(&sum[..16], &sum[16..]);
    }
    sum[..16].iter().map(|&bit| !bit).collect()
}
