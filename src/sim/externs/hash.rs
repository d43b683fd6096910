//! Hashes over a list of fields, taken as one string of bits.

use num_bigint::BigUint;

use crate::arch::v1model::HashAlgorithm;
use crate::sim::machine::code::{Leaf, Scalar};
use crate::sim::machine::wire;
use crate::sim::machine::words::{from_natural, low_bits, store};

#[derive(Clone, Copy)]
pub enum Hash {
    /// The lowest bits of the fields, joined.
    Identity,
    /// Of units of so many bytes.
    Xor(usize),
    Standard(HashAlgorithm),
    Crc(Crc),
}

/// A CRC whose parameters the program gives, so that no table can be built in.
#[derive(Clone, Copy, Default)]
pub struct Crc {
    /// From 1 to 64.
    pub width: u32,
    pub polynomial: u64,
    pub is_reflected: bool,
    pub initial: u64,
    pub final_xor: u64,
    /// A narrower result takes the top bits.
    pub takes_top: bool,
    /// A wider result repeats it.
    pub repeats: bool,
}

impl Crc {
    fn of(&self, bytes: &[u8], wanted: u32) -> u64 {
        let mut value = self.initial;
        for &byte in bytes {
            let byte = if self.is_reflected { byte.reverse_bits() } else { byte };
            for bit in (0..8).rev() {
                let carries = (value >> (self.width - 1) ^ u64::from(byte >> bit)) & 1 == 1;
                value = value << 1 ^ if carries { self.polynomial } else { 0 };
            }
        }
        if self.is_reflected {
            value = value.reverse_bits() >> (64 - self.width);
        }
        let value = (value ^ self.final_xor) & low_bits(self.width);
        match self.width.checked_sub(wanted) {
            Some(spare) if self.takes_top => value.unbounded_shr(spare),
            None if self.repeats => {
                (0..64).step_by(self.width as usize).fold(0, |all, at| all | value << at)
            }
            _ => value,
        }
    }
}

/// Fields, and how many zero bits go before them to fill the first byte.
pub struct HashInput {
    leaves: Vec<Leaf>,
    padding: u32,
}

impl HashInput {
    pub fn new(leaves: &[Leaf]) -> HashInput {
        let leaves: Vec<_> = leaves.iter().map(|&leaf| Leaf { valid: None, ..leaf }).collect();
        let fixed = leaves.iter().filter(|leaf| !leaf.is_varbit);
        let odd: u32 = fixed.map(|leaf| leaf.value.width % 8).sum();
        HashInput { leaves, padding: odd.next_multiple_of(8) - odd }
    }

    pub fn gather(&self, memory: &[u64], bytes: &mut Vec<u8>) {
        bytes.clear();
        wire::pack(bytes, memory, &self.leaves);
        // The padding is at the end, and must be at the start.
        if self.padding > 0 {
            let mut before = 0;
            for byte in bytes {
                let pair = u16::from_be_bytes([std::mem::replace(&mut before, *byte), *byte]);
                *byte = (pair >> self.padding) as u8;
            }
        }
    }
}

impl Hash {
    /// For a result of `wanted` bits.
    pub fn of(&self, bytes: &[u8], wanted: u32) -> u64 {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
        match self {
            Hash::Identity => number(bytes),
            Hash::Xor(unit) => bytes.rchunks(*unit).fold(0, |all, chunk| all ^ number(chunk)),
            Hash::Standard(algorithm) => algorithm.hash(bytes),
            Hash::Crc(crc) => crc.of(bytes, wanted),
        }
    }

    pub fn store(&self, bytes: &[u8], memory: &mut [u64], to: Scalar) {
        match self {
            Hash::Identity if to.width > 64 => {
                let words = from_natural(&BigUint::from_bytes_be(bytes), to.width);
                memory[to.range()].copy_from_slice(&words);
            }
            _ => store(memory, to, self.of(bytes, to.width)),
        }
    }
}
