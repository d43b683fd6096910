//! Which of the frames that come into the network are forged, and which are left out of the proof.

use std::ops::Range;

use crate::verify::logic::{Bit, Word};
use crate::verify::{Frame, SymbolicInputs};

const ETHERNET_BYTES: usize = 14;
const VLAN_TYPES: [u16; 2] = [0x8100, 0x88A8];
const UDP: u8 = 17;

/// The first four bytes of a frame that a linked Tofino recirculates, which has a report's EtherType.
const RECIRCULATION_SIGN: u32 = 0x0374_7062;

/// How a build's telemetry is known.
pub enum Marker {
    EtherType {
        ether_type: u16,
        report_type: u16,
        /// The stamps that the build accepts, and their width.
        stamps: Vec<u16>,
        stamp_bits: usize,
        /// Where the telemetry may be, as the bytes of the frame that it replaces.
        places: Vec<Range<usize>>,
    },
    Int {
        port: u16,
        /// The longest IP packet that has room for a whole stack.
        longest: u32,
    },
}

/// No packet is both.
pub struct Entry {
    pub is_forged: Bit,
    pub is_left_out: Bit,
}

struct Reader<'a> {
    symbolic: &'a SymbolicInputs,
    frame: &'a Frame,
}

impl Reader<'_> {
    fn number(&self, start: usize, bytes: usize) -> Word {
        self.frame.wire(self.symbolic, start..start + bytes).into_iter().rev().collect()
    }

    fn is(&self, start: usize, bytes: usize, value: impl Into<u128>) -> Bit {
        self.symbolic.logic.is(&self.number(start, bytes), value)
    }

    /// As [`Reader::ip`], behind each number of VLAN tags.
    fn layouts(&self, port: u16, longest: u32) -> Vec<(Bit, Bit)> {
        let (logic, mut is_tagged, mut packets) = (&self.symbolic.logic, Bit::TRUE, Vec::new());
        for start in [ETHERNET_BYTES, ETHERNET_BYTES + 4, ETHERNET_BYTES + 8] {
            let found = self.ip(start, port, longest).into_iter();
            packets.extend(found.map(|(is_ip, is_int)| (logic.and(is_tagged, is_ip), is_int)));
            let has_tag = logic.any(VLAN_TYPES.map(|it| self.is(start - 2, 2, it)));
            is_tagged = logic.and(is_tagged, has_tag);
        }
        packets
    }

    /// When there is an IP packet at `start` that can carry a stack, and when it is for `port`.
    fn ip(&self, start: usize, port: u16, longest: u32) -> Vec<(Bit, Bit)> {
        let logic = &self.symbolic.logic;
        let fits = |at: usize, least: usize, most: u32| {
            let length = self.number(start + at, 2);
            logic.and(!logic.is_below(&length, least as u64), logic.is_below(&length, most + 1))
        };
        let transport = |is_ip: Bit, protocol: usize, header: usize| {
            let is_whole = self.frame.has_bytes(self.symbolic, start + header + 8);
            let is_udp = self.is(start + protocol, 1, UDP);
            (logic.and(is_ip, is_whole), logic.and(is_udp, self.is(start + header + 2, 2, port)))
        };
        let is_first_fragment = logic.is(&self.number(start + 6, 2)[..13], 0u8);
        let is_ipv4 = logic.and(self.is(start - 2, 2, 0x0800u16), is_first_fragment);
        let ipv4 = (5..16).map(|words: usize| {
            let has_header = self.is(start, 1, 0x40 + words as u8);
            transport(logic.all([is_ipv4, has_header, fits(2, 4 * words, longest)]), 9, 4 * words)
        });
        let is_ipv6 =
            logic.and(self.is(start - 2, 2, 0x86DDu16), fits(4, 0, longest.saturating_sub(40)));
        ipv4.chain([transport(is_ipv6, 6, 40)]).collect()
    }
}

impl Marker {
    /// Where the telemetry is one run of bytes, the bytes that it may replace.
    pub(super) fn places(&self) -> &[Range<usize>] {
        match self {
            Marker::EtherType { places, .. } => places,
            Marker::Int { .. } => &[],
        }
    }

    /// The packets that are sent with INT of their own, by the layout of the headers before it.
    pub fn forged_stacks(&self, symbolic: &SymbolicInputs) -> Word {
        let &Marker::Int { port, longest } = self else { return Word::new() };
        let layouts = Reader { symbolic, frame: &Frame::default() }.layouts(port, longest);
        layouts.into_iter().map(|it| symbolic.logic.and(it.0, it.1)).collect()
    }

    /// Of a frame at its first checked switch.
    pub(super) fn entry(&self, symbolic: &SymbolicInputs, frame: &Frame, is_tofino: bool) -> Entry {
        let (logic, reader) = (&symbolic.logic, Reader { symbolic, frame });
        match *self {
            Marker::EtherType { ether_type, report_type, ref stamps, stamp_bits, .. } => {
                let (is_marked, bytes) = (reader.is(12, 2, ether_type), stamp_bits / 8);
                let is_own =
                    logic.any(stamps.iter().map(|&it| reader.is(ETHERNET_BYTES, bytes, it)));
                let is_foreign =
                    logic.and(frame.has_bytes(symbolic, ETHERNET_BYTES + bytes), !is_own);
                let has_sign = logic.all([
                    is_tofino.into(),
                    reader.is(0, 4, RECIRCULATION_SIGN),
                    reader.is(12, 2, report_type),
                ]);
                let is_left_out = logic.and(is_marked, is_foreign);
                Entry {
                    is_forged: logic.and(logic.or(is_marked, has_sign), !is_left_out),
                    is_left_out,
                }
            }
            Marker::Int { port, longest } => {
                let packets = reader.layouts(port, longest);
                Entry {
                    is_forged: logic.any(packets.iter().map(|it| logic.and(it.0, it.1))),
                    is_left_out: !logic.any(packets.iter().map(|it| it.0)),
                }
            }
        }
    }
}
