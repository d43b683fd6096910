//! Hashes over a list of fields, taken as one string of bits.

use num_bigint::BigUint;

use crate::arch::hash::Hash;
use crate::sim::machine::code::{Leaf, Scalar};
use crate::sim::machine::wire;
use crate::sim::machine::words::{from_natural, store};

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

pub fn store_hash(hash: &Hash, bytes: &[u8], memory: &mut [u64], to: Scalar) {
    match hash {
        Hash::Identity if to.width > 64 => {
            let words = from_natural(&BigUint::from_bytes_be(bytes), to.width);
            memory[to.range()].copy_from_slice(&words);
        }
        _ => store(memory, to, hash.of(bytes, to.width)),
    }
}
