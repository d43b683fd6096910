//! Moves values between memory and the bytes of a frame.

use super::code::{Format, Leaf, Piece, Varbit};

/// How far past its start reading a piece looks.
const WINDOW: usize = 16;

/// The `width` bits, from 1 to 64, that start `bit` bits into `bytes`. Zeros lie past the end.
#[inline]
fn read(bytes: &[u8], bit: usize, width: u32) -> u64 {
    let rest = bytes.get(bit / 8..).unwrap_or_default();
    let window = match rest.first_chunk::<WINDOW>() {
        Some(window) => u128::from_be_bytes(*window),
        None => short_window(rest),
    };
    ((window << (bit % 8) >> 64) as u64) >> (64 - width)
}

#[cold]
fn short_window(rest: &[u8]) -> u128 {
    let mut window = [0; WINDOW];
    window[..rest.len()].copy_from_slice(rest);
    u128::from_be_bytes(window)
}

#[inline]
fn read_pieces(value: &mut [u64], pieces: &[Piece], bytes: &[u8]) {
    for piece in pieces {
        value[piece.word as usize] = read(bytes, piece.bit as usize, piece.width.into());
    }
}

/// Fills the fields of `value` from the start of `bytes`, which is long enough.
#[inline]
pub fn extract(value: &mut [u64], format: &Format, bytes: &[u8], varbit_width: usize) {
    let Some(Varbit { word, bit, max_width, pieces_before }) = format.varbit else {
        return read_pieces(value, &format.pieces, bytes);
    };
    let (before, after) = format.pieces.split_at(pieces_before);
    read_pieces(value, before, bytes);
    read_pieces(value, after, &bytes[varbit_width / 8..]);
    value[word as usize] = varbit_width as u64;
    let data = &mut value[word as usize + 1..][..max_width.div_ceil(64) as usize];
    for (index, word) in data.iter_mut().enumerate() {
        *word = match varbit_width.saturating_sub(64 * index).min(64) as u32 {
            0 => 0,
            width => read(bytes, bit as usize + 64 * index, width) << (64 - width),
        };
    }
}

/// The size of a header on the wire.
#[inline]
pub fn header_bytes(header: &[u64], format: &Format) -> u64 {
    u64::from(format.bytes) + format.varbit.map_or(0, |varbit| header[varbit.word as usize] / 8)
}

/// Appends the fields of a header.
#[inline]
pub fn emit(out: &mut Vec<u8>, header: &[u64], format: &Format) {
    let mut writer = Writer::new(out);
    let split = format.varbit.map_or(format.pieces.len(), |varbit| varbit.pieces_before);
    let (before, after) = format.pieces.split_at(split);
    for piece in before {
        writer.push(header[piece.word as usize], piece.width.into());
    }
    if let Some(varbit) = format.varbit {
        writer.push_varbit(&header[varbit.word as usize..]);
        for piece in after {
            writer.push(header[piece.word as usize], piece.width.into());
        }
    }
    writer.finish();
}

/// Appends `leaves`, but for the fields of invalid headers, and pads the last byte with zeros.
pub fn pack(out: &mut Vec<u8>, memory: &[u64], leaves: &[Leaf]) {
    let mut writer = Writer::new(out);
    for &Leaf { value, is_varbit, valid } in leaves {
        if valid.is_some_and(|valid| memory[valid as usize] == 0) {
            continue;
        }
        if is_varbit {
            writer.push_varbit(&memory[value.slot as usize..]);
        } else if value.width <= 64 {
            writer.push(memory[value.slot as usize], value.width);
        } else {
            for (index, &word) in memory[value.range()].iter().enumerate().rev() {
                writer.push(word, (value.width - 64 * index as u32).min(64));
            }
        }
    }
    writer.finish();
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    /// Its lowest `count` bits are still to be written.
    pending: u64,
    count: u32,
}

impl<'a> Writer<'a> {
    #[inline]
    fn new(out: &'a mut Vec<u8>) -> Self {
        Writer { out, pending: 0, count: 0 }
    }

    #[inline]
    fn push(&mut self, value: u64, width: u32) {
        let room = 64 - self.count;
        if width < room {
            self.pending = self.pending << width | value;
            self.count += width;
        } else {
            self.count = width - room;
            let full = self.pending.unbounded_shl(room) | value >> self.count;
            self.out.extend_from_slice(&full.to_be_bytes());
            self.pending = value;
        }
    }

    fn push_varbit(&mut self, varbit: &[u64]) {
        let total = varbit[0] as u32;
        for index in 0..total.div_ceil(64) {
            let width = (total - 64 * index).min(64);
            self.push(varbit[1 + index as usize] >> (64 - width), width);
        }
    }

    #[inline]
    fn finish(self) {
        let end = self.out.len() + self.count.div_ceil(8) as usize;
        self.out.extend_from_slice(&self.pending.unbounded_shl(64 - self.count).to_be_bytes());
        self.out.truncate(end);
    }
}
