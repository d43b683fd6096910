//! A frame on a link: what switches have emitted, then the rest of the packet as it was sent.

use std::ops::Range;
use std::rc::Rc;

use super::SymbolicInputs;
use super::logic::{Bit, Solution, Word};
use crate::p4::typed::TypeId;

pub const MAX_FRAME_BYTES: usize = 0xffff;

/// The default is the packet as it was sent.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    /// Whole bytes, in the order of the wire.
    pub head: Rc<[Bit]>,
    /// The byte of the sent packet that follows the head.
    pub tail: usize,
    /// The type of each header that the last switch emitted, and its first bit.
    pub headers: Rc<[(TypeId, usize)]>,
}

impl Frame {
    pub fn head_bytes(&self) -> usize {
        self.head.len() / 8
    }

    pub fn has_bytes(&self, symbolic: &SymbolicInputs, count: usize) -> Bit {
        match count.saturating_sub(self.head_bytes()) {
            0 => Bit::TRUE,
            more => symbolic.has_bytes(self.tail + more),
        }
    }

    /// Its length in bytes, in 32 bits.
    pub fn length(&self, symbolic: &SymbolicInputs) -> Word {
        let growth = (self.head_bytes() as u32).wrapping_sub(self.tail as u32);
        symbolic.length_plus(growth)
    }

    /// A run of its bytes, in the order of the wire.
    pub fn wire(&self, symbolic: &SymbolicInputs, Range { start, end }: Range<usize>) -> Word {
        let head = self.head_bytes();
        let mut bits = self.head[8 * start.min(head)..8 * end.min(head)].to_vec();
        if end > head {
            bits.extend(symbolic.wire(self.tail + start.max(head) - head..self.tail + end - head));
        }
        bits
    }

    /// The frame with its first `count` bytes replaced.
    pub fn rewritten(&self, count: usize, mut head: Word, headers: Vec<(TypeId, usize)>) -> Frame {
        head.extend(&self.head[self.head.len().min(8 * count)..]);
        let tail = self.tail + count.saturating_sub(self.head_bytes());
        Frame { head: head.into(), tail, headers: headers.into() }
    }

    /// Adds the headers of the frame that it was made from, after that one's first `count` bytes.
    pub fn with_unparsed(self, old: &Frame, count: usize) -> Frame {
        let unparsed = old.headers.iter().filter(|(_, start)| *start >= 8 * count);
        let moved = unparsed.map(|&(ty, start)| (ty, start + self.head.len() - old.head.len()));
        Frame { headers: self.headers.iter().copied().chain(moved).collect(), ..self }
    }

    /// The frame with these bytes before it.
    pub fn behind(&self, prefix: Word) -> Frame {
        self.rewritten(0, prefix, Vec::new()).with_unparsed(self, 0)
    }

    pub fn bytes(&self, symbolic: &SymbolicInputs, solution: &Solution) -> Vec<u8> {
        let logic = &symbolic.logic;
        let length = solution.count(logic, &self.length(symbolic)).min(2 * MAX_FRAME_BYTES);
        let named = self.head_bytes() + symbolic.bytes_read().saturating_sub(self.tail);
        let byte = |bits: &[Bit]| {
            bits.iter().fold(0, |high, &bit| high << 1 | u8::from(solution.holds(logic, bit)))
        };
        let mut bytes: Vec<u8> =
            self.wire(symbolic, 0..named.min(length)).chunks(8).map(byte).collect();
        bytes.resize(length, 0);
        bytes
    }
}
