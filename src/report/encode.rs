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

impl Layout {
    /// `fired` has the position of each statement that fired, and a value for each of its fields.
    pub fn encode(&self, heading: Heading, fired: &[(usize, Vec<u128>)], frame: &[u8]) -> Vec<u8> {
        let (mut bytes, mut offset) = (vec![0; self.header_bytes()], 0);
        let mut put = |value: u128, bits: u32| {
            for bit in (0..bits).rev() {
                bytes[offset / 8] |= ((value.unbounded_shr(bit) & 1) as u8) << (7 - offset % 8);
                offset += 1;
            }
        };
        put(ADDRESSES, 96);
        put(ETHER_TYPE.into(), 16);
        put(VERSION.into(), 8);
        put(self.build.into(), 32);
        for field in [heading.switch_id, heading.ingress_port, heading.egress_port] {
            put(field.into(), 16);
        }
        put(heading.dropped.into(), 8);
        for (index, statement) in self.statements.iter().enumerate() {
            let values = fired.iter().find(|(at, _)| *at == index).map(|(_, values)| values);
            put(values.is_some().into(), 1);
            let mut values = values.into_iter().flatten();
            for field in statement.values.iter().flat_map(|value| &value.fields) {
                put(values.next().copied().unwrap_or(0), field.bits);
            }
        }
        bytes.extend(frame.iter().take(FRAME_BYTES));
        bytes
    }
}
