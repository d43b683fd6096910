//! Writing a report as a switch would.

use super::{ETHER_TYPE, FRAME_BYTES, Layout, VERSION};

/// Broadcast, from a locally administered address.
pub const ADDRESSES: u128 = 0xFFFF_FFFF_FFFF_0274_7063_0000;

/// What a report says before its statements.
#[derive(Debug, Clone, Copy)]
pub struct Heading {
    pub switch_id: u16,
    pub ingress_port: u16,
    pub egress_port: u16,
    pub dropped: bool,
}

fn write_field(bytes: &mut [u8], start: usize, bits: u32, value: u128) {
    for (offset, bit) in (start..).zip((0..bits).rev()) {
        bytes[offset / 8] |= ((value.unbounded_shr(bit) & 1) as u8) << (7 - offset % 8);
    }
}

impl Layout {
    /// `fired` has the position of each statement that fired, and a value for each of its fields.
    pub fn encode(&self, heading: Heading, fired: &[(usize, Vec<u128>)], frame: &[u8]) -> Vec<u8> {
        let (mut bytes, mut offset) = (vec![0; self.header_bytes()], 0);
        let mut put = |value: u128, bits: u32| {
            write_field(&mut bytes, offset, bits, value);
            offset += bits as usize;
        };
        put(ADDRESSES, 96);
        put(ETHER_TYPE.into(), 16);
        put(VERSION.into(), 8);
        put(self.build.into(), 32);
        for field in [heading.switch_id, heading.ingress_port, heading.egress_port] {
            put(field.into(), 16);
        }
        put(heading.dropped.into(), 8);
        for (index, values) in fired {
            write_field(&mut bytes, self.flag_offset(*index), 1, 1);
            for ((offset, field), &value) in self.filled_by(*index).into_iter().zip(values) {
                write_field(&mut bytes, offset, field.bits, value);
            }
        }
        bytes.extend(frame.iter().take(FRAME_BYTES));
        bytes
    }
}
