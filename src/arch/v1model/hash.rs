//! The hash and checksum algorithms of v1model.

use crc::{CRC_16_ARC, CRC_32_ISO_HDLC, Crc, Table};

static CRC16: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_ARC);
static CRC32: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISO_HDLC);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum HashAlgorithm {
    Crc16,
    Crc32,
    Identity,
    /// The Internet checksum.
    Csum16,
    Xor16,
}

impl HashAlgorithm {
    /// From a member of P4's `HashAlgorithm`. BMv2 does not implement `random`, and starts a custom
    /// CRC with the standard one's parameters.
    pub fn named(member: &str) -> Option<Self> {
        Some(match member {
            "crc16" | "crc16_custom" => Self::Crc16,
            "crc32" | "crc32_custom" => Self::Crc32,
            "identity" => Self::Identity,
            "csum16" => Self::Csum16,
            "xor16" => Self::Xor16,
            _ => return None,
        })
    }

    pub fn hash(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Crc16 => CRC16.checksum(bytes).into(),
            Self::Crc32 => CRC32.checksum(bytes).into(),
            Self::Identity => bytes.iter().take(8).fold(0, |all, &byte| all << 8 | u64::from(byte)),
            Self::Xor16 => halfwords(bytes).fold(0, |all, half| all ^ half),
            Self::Csum16 => {
                let mut sum: u64 = halfwords(bytes).sum();
                while sum > 0xffff {
                    sum = (sum & 0xffff) + (sum >> 16);
                }
                sum ^ 0xffff
            }
        }
    }
}

/// An odd last byte is padded with zeros.
fn halfwords(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let pairs = pairs.iter().map(|&pair| u64::from(u16::from_be_bytes(pair)));
    pairs.chain(odd.iter().map(|&byte| u64::from(byte) << 8))
}
