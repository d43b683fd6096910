//! The packets that `reachability` is about: well-formed IPv4, of which some fields may be anything.

use crate::arch::v1model::HashAlgorithm;
use crate::verify::logic::{Bit, Solution, Word, number};
use crate::verify::{Frame, World};

/// The name, first bit and width of each field that may be anything.
const FIELDS: [(&str, usize, usize); 8] = [
    ("dstMac", 0, 48),
    ("srcMac", 48, 48),
    ("dscp", 120, 6),
    ("protocol", 184, 8),
    ("srcIp", 208, 32),
    ("dstIp", 240, 32),
    ("srcPort", 272, 16),
    ("dstPort", 288, 16),
];

const LENGTH: usize = 64;
const IP: usize = 14;
const CHECKSUM: usize = 24;
const TRANSPORT: usize = 34;

pub struct Header<'w> {
    pub world: &'w World,
}

impl Header<'_> {
    pub const TTL: u8 = 64;
    pub const PROTOCOLS: [(&'static str, u8); 3] = [("ICMP", 1), ("TCP", 6), ("UDP", 17)];

    pub fn names() -> [&'static str; 8] {
        FIELDS.map(|it| it.0)
    }

    pub fn field(&self, name: &str) -> Option<Word> {
        FIELDS.iter().find(|it| it.0 == name).map(|it| self.world.field(it.1, it.2))
    }

    pub fn is(&self, name: &str, value: impl Into<u128>) -> Bit {
        self.field(name).map_or(Bit::FALSE, |field| self.world.logic.is(&field, value))
    }

    /// The packet, with constants for all that is not a field.
    pub fn frame(&self) -> Frame {
        let (world, logic) = (self.world, &self.world.logic);
        let on_wire = |word: Word| word.into_iter().rev();
        let byte = |value: u8| on_wire(number(value, 8));
        let mut head = vec![Bit::FALSE; 8 * LENGTH];
        let [_, tcp, udp] = Self::PROTOCOLS.map(|it| self.is("protocol", it.1));
        for (at, value, when) in [
            (IP - 2, 0x08, Bit::TRUE),
            (IP, 0x45, Bit::TRUE),
            (IP + 3, (LENGTH - IP) as u8, Bit::TRUE),
            (IP + 8, Self::TTL, Bit::TRUE),
            (TRANSPORT + 5, (LENGTH - TRANSPORT) as u8, udp),
            // The header's length, and SYN.
            (TRANSPORT + 12, 0x50, tcp),
            (TRANSPORT + 13, 0x02, tcp),
        ] {
            head.splice(8 * at..8 * at + 8, byte(value).map(|bit| logic.and(bit, when)));
        }
        for (_, first, width) in FIELDS {
            head.splice(first..first + width, on_wire(world.field(first, width)));
        }
        let data = [&head[8 * IP..8 * CHECKSUM], &head[8 * CHECKSUM + 16..8 * TRANSPORT]].concat();
        let checksum = world.hash(HashAlgorithm::Csum16.into(), data, None);
        head.splice(8 * CHECKSUM..8 * CHECKSUM + 16, on_wire(checksum));
        Frame { head: head.into(), tail: LENGTH, ..Frame::default() }
    }

    pub fn has_length(&self) -> Bit {
        self.world.logic.is(&self.world.length, LENGTH as u64)
    }

    /// That the world's packet is [`Header::frame`], checksum aside, for those who read only the former.
    pub fn is_sent(&self) -> Bit {
        let (world, frame) = (self.world, self.frame());
        let bytes = (0..LENGTH).filter(|at| !(CHECKSUM..CHECKSUM + 2).contains(at));
        world.logic.all(
            bytes.map(|at| {
                world.logic.equal(&world.wire(at..at + 1), &frame.wire(world, at..at + 1))
            }),
        )
    }

    /// A solution settles the checksum only if a switch reads it.
    pub fn bytes(&self, solution: &Solution) -> Vec<u8> {
        let mut bytes = self.frame().bytes(self.world, solution);
        bytes.resize(LENGTH, 0);
        bytes[CHECKSUM..CHECKSUM + 2].fill(0);
        let checksum = HashAlgorithm::Csum16.hash(&bytes[IP..TRANSPORT]) as u16;
        bytes[CHECKSUM..CHECKSUM + 2].copy_from_slice(&checksum.to_be_bytes());
        bytes
    }
}
