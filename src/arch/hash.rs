//! The hashes of the architectures that came after v1model.

use super::v1model::HashAlgorithm;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hash {
    /// The lowest bits of the fields, joined.
    Identity,
    /// Of units of so many bytes.
    Xor(usize),
    Standard(HashAlgorithm),
    Crc(Crc),
}

/// A CRC whose parameters the program gives, so that no table can be built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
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
        let value = (value ^ self.final_xor) & (u64::MAX >> (64 - self.width));
        match self.width.checked_sub(wanted) {
            Some(spare) if self.takes_top => value.unbounded_shr(spare),
            None if self.repeats => {
                (0..64).step_by(self.width as usize).fold(0, |all, at| all | value << at)
            }
            _ => value,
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
}
