//! The interpreter of compiled code. An architecture drives it, and gives externs their meaning.

pub mod code;
mod matcher;
pub mod table;
pub mod wire;
pub mod words;

use rustc_hash::FxHashSet;

use self::code::{Application, Code, Leaf, Mark, Op, Operands, Slot, Test};
use self::table::Tables;
use super::{DropReason, Step};
use crate::source::Span;

/// How often one run of a block may go round its loops.
const MAX_ITERATIONS: u32 = 1 << 18;

/// What the interpreter asks of an architecture.
pub trait Target {
    fn call(&mut self, call: u32, memory: &mut [u64], frame: &Frame) -> Result<(), DropReason>;
    /// An entry has matched, and its action is about to run; with no handle, none has.
    fn looked_up(&mut self, table: u32, handle: Option<u32>, memory: &mut [u64]);
    /// The hash by which the table's selector picks a member of a group.
    fn select(&mut self, table: u32, input: &[Leaf], memory: &[u64]) -> u64;
    fn is_tracing(&self) -> bool;
    fn trace(&mut self, span: Span, step: Step);
}

#[derive(Default)]
pub struct Frame {
    pub bytes: Vec<u8>,
    /// How many bytes the parser has consumed.
    pub cursor: usize,
    /// Follows `setValid` and `setInvalid`, and no other change of the headers.
    pub length: u64,
}

impl Frame {
    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.cursor..]
    }
}

/// Why a block ended early.
enum Stop {
    ParserError(u64, Span),
    Fault(DropReason),
}

pub struct Machine {
    pub memory: Vec<u64>,
    pub tables: Tables,
    pub value_sets: Vec<FxHashSet<Box<[u64]>>>,
    /// What the deparser has emitted.
    pub output: Vec<u8>,
}

fn span_of(slot: Slot, words: u32) -> std::ops::Range<usize> {
    slot as usize..slot as usize + words as usize
}

#[inline(always)]
fn binary(memory: &mut [u64], operands: Operands, apply: impl FnOnce(u64, u64) -> u64) {
    let value = apply(memory[operands.a as usize], memory[operands.b as usize]);
    memory[operands.to as usize] = value & (u64::MAX >> operands.spare);
}

fn shift_count(count: u64) -> u32 {
    count.min(64) as u32
}

impl Machine {
    /// Runs the block that was compiled `entry`th. Returns the parser's error, where 0 is none.
    #[inline]
    pub fn run(
        &mut self,
        code: &Code,
        entry: usize,
        frame: &mut Frame,
        target: &mut impl Target,
    ) -> Result<u64, DropReason> {
        match self.interpret(code, entry, frame, target) {
            Ok(()) => Ok(0),
            Err(Stop::Fault(reason)) => Err(reason),
            Err(Stop::ParserError(error, span)) => {
                if target.is_tracing() {
                    let name = code.errors.get(error as usize).map_or("?", String::as_str);
                    target.trace(span, Step::ParserError(name));
                }
                Ok(error)
            }
        }
    }

    fn interpret(
        &mut self,
        code: &Code,
        entry: usize,
        frame: &mut Frame,
        target: &mut impl Target,
    ) -> Result<(), Stop> {
        let instructions = if target.is_tracing() { &code.traced } else { &code.plain };
        let (ops, mut next) = (&instructions.ops[..], instructions.entries[entry] as usize);
        let memory = &mut self.memory[..];
        let errors = &code.core_errors;
        let reject = |error, span: u32| Err(Stop::ParserError(error, code.spans[span as usize]));
        let mut iterations = 0;
        macro_rules! jump_if {
            ($test:expr, $relation:tt) => {{
                let Test { a, b, target } = $test;
                if memory[a as usize] $relation memory[b as usize] {
                    next = target as usize;
                }
            }};
        }
        loop {
            let op = &ops[next];
            next += 1;
            match *op {
                Op::Move { to, from } => memory[to as usize] = memory[from as usize],
                Op::Copy { to, from, words } => {
                    memory.copy_within(span_of(from, words), to as usize);
                }
                Op::Zero { to, words } => memory[span_of(to, words)].fill(0),
                Op::Load { to, from, offset, words } => {
                    let from = from + memory[offset as usize] as u32;
                    memory.copy_within(span_of(from, words), to as usize);
                }
                Op::Store { to, from, offset, words } => {
                    let to = to + memory[offset as usize] as u32;
                    memory.copy_within(span_of(from, words), to as usize);
                }

                Op::Add(operands) => binary(memory, operands, u64::wrapping_add),
                Op::Subtract(operands) => binary(memory, operands, u64::wrapping_sub),
                Op::SaturatingAdd(operands) => binary(memory, operands, |a, b| {
                    a.saturating_add(b).min(u64::MAX >> operands.spare)
                }),
                Op::SaturatingSubtract(operands) => binary(memory, operands, u64::saturating_sub),
                Op::Multiply(operands) => binary(memory, operands, u64::wrapping_mul),
                Op::And(operands) => binary(memory, operands, |a, b| a & b),
                Op::Or(operands) => binary(memory, operands, |a, b| a | b),
                Op::Xor(operands) => binary(memory, operands, |a, b| a ^ b),
                Op::ShiftLeft(operands) => {
                    binary(memory, operands, |a, b| a.unbounded_shl(shift_count(b)));
                }
                Op::ShiftRight(operands) => {
                    binary(memory, operands, |a, b| a.unbounded_shr(shift_count(b)));
                }
                Op::ShiftRightSigned(operands) => binary(memory, operands, |a, b| {
                    ((a << operands.spare) as i64 >> operands.spare >> b.min(63)) as u64
                }),
                Op::Join { to, a, b, shift } => {
                    memory[to as usize] = memory[a as usize] << shift | memory[b as usize];
                }
                Op::Slice { to, from, low, spare } => {
                    memory[to as usize] = memory[from as usize] >> low & (u64::MAX >> spare);
                }
                Op::SignExtend { to, from, from_spare, spare } => {
                    let value = (memory[from as usize] << from_spare) as i64 >> from_spare;
                    memory[to as usize] = value as u64 & (u64::MAX >> spare);
                }
                Op::CopyBits { to, to_low, from, from_low, width } => words::copy_bits(
                    memory,
                    64 * to as usize + to_low as usize,
                    64 * from as usize + from_low as usize,
                    width as usize,
                ),
                Op::Compare { to, a, b, words } => {
                    let order =
                        words::compare(&memory[span_of(a, words)], &memory[span_of(b, words)]);
                    memory[to as usize] = (order as i64 + 1) as u64;
                }
                Op::Calculate(index) => {
                    words::calculate(memory, &code.calculations[index as usize]);
                }

                Op::Label(_) => {}
                Op::Jump(target) | Op::Case(target) => next = target as usize,
                Op::JumpIfEqual(test) => jump_if!(test, ==),
                Op::JumpIfNotEqual(test) => jump_if!(test, !=),
                Op::JumpIfLess(test) => jump_if!(test, <),
                Op::JumpIfNotLess(test) => jump_if!(test, >=),
                Op::Apply(index) => {
                    let application: &Application = &code.applications[index as usize];
                    next += self.tables.apply(application, memory, target);
                }
                Op::Tick(span) => {
                    iterations += 1;
                    if iterations > MAX_ITERATIONS {
                        return Err(Stop::Fault(DropReason::EndlessLoop(span)));
                    }
                }
                Op::Finish => return Ok(()),
                Op::Reject { error, span } => return reject(memory[error as usize], span),
                Op::IndexOutOfRange(span) => target.trace(span, Step::IndexOutOfRange),

                Op::SetValid { header, format } => {
                    let format = &code.formats[format as usize];
                    let header = &mut memory[span_of(header, format.words)];
                    if header[0] == 0 {
                        // BMv2 zeroes the fields, but a variable one keeps its size.
                        let size = format.varbit.map(|it| (it.word, header[it.word as usize]));
                        header.fill(0);
                        if let Some((word, size)) = size {
                            header[word as usize] = size;
                        }
                        header[0] = 1;
                        frame.length =
                            frame.length.wrapping_add(wire::header_bytes(header, format));
                    }
                }
                Op::SetInvalid { header, format } => {
                    if std::mem::take(&mut memory[header as usize]) != 0 {
                        let format = &code.formats[format as usize];
                        let bytes = wire::header_bytes(&memory[header as usize..], format);
                        frame.length = frame.length.wrapping_sub(bytes);
                    }
                }
                Op::CopyHeader { to, from, words } => match memory[from as usize] {
                    0 => memory[to as usize] = 0,
                    _ => memory.copy_within(span_of(from, words), to as usize),
                },
                Op::Rotate { stack, size, words, count, push } => {
                    rotate(&mut memory[span_of(stack, 1 + size * words)], words, count, push);
                }

                Op::Extract { header, format, varbit, span } => {
                    let (format, bytes) = (&code.formats[format as usize], frame.payload());
                    let width = memory[varbit as usize];
                    let size = u64::from(format.bytes) + width / 8;
                    if !width.is_multiple_of(8) {
                        return reject(errors.invalid_argument, span);
                    } else if size > bytes.len() as u64 {
                        return reject(errors.packet_too_short, span);
                    } else if width > format.varbit.map_or(0, |it| it.max_width.into()) {
                        return reject(errors.header_too_short, span);
                    }
                    let header = &mut memory[header as usize..];
                    wire::extract(header, format, bytes, width as usize);
                    header[0] = 1;
                    frame.cursor += size as usize;
                }
                Op::Lookahead { to, format, span } => {
                    let (format, bytes) = (&code.formats[format as usize], frame.payload());
                    if format.bytes as usize > bytes.len() {
                        return reject(errors.packet_too_short, span);
                    }
                    wire::extract(&mut memory[to as usize..], format, bytes, 0);
                }
                Op::Advance { bits, span } => {
                    let bits = memory[bits as usize];
                    if !bits.is_multiple_of(8) {
                        return reject(errors.invalid_argument, span);
                    } else if bits / 8 > frame.payload().len() as u64 {
                        return reject(errors.packet_too_short, span);
                    }
                    frame.cursor += bits as usize / 8;
                }
                Op::Grow { bytes } => frame.length = frame.length.wrapping_add(bytes.into()),
                Op::PacketLength { to } => memory[to as usize] = frame.bytes.len() as u64,
                Op::Emit { header, format } => {
                    if memory[header as usize] != 0 {
                        let format = &code.formats[format as usize];
                        wire::emit(&mut self.output, &memory[header as usize..], format);
                    }
                }
                Op::InValueSet { to, key, words, set } => {
                    let found =
                        self.value_sets[set as usize].contains(&memory[span_of(key, words)]);
                    memory[to as usize] = found.into();
                }

                Op::Extern(call) => target.call(call, memory, frame).map_err(Stop::Fault)?,
                Op::Trace(mark) => {
                    let (span, mark) = &code.marks[mark as usize];
                    let step = match mark {
                        Mark::State(name) => Step::State(name),
                        Mark::Branch(taken) => Step::Branch { taken: *taken },
                        Mark::Case => Step::Case,
                    };
                    target.trace(*span, step);
                }
            }
        }
    }
}

/// `stack` is the index of its next element, then the elements.
fn rotate(stack: &mut [u64], element_words: u32, count: u32, push: bool) {
    let Some((next, elements)) = stack.split_first_mut() else { return };
    let distance = count as usize * element_words as usize;
    let moved = 0..elements.len().saturating_sub(distance);
    if push {
        moved.rev().for_each(|word| elements.swap(word, word + distance));
        *next = (*next + u64::from(count)).min(elements.len() as u64 / u64::from(element_words));
    } else {
        moved.for_each(|word| elements.swap(word, word + distance));
        *next = next.saturating_sub(count.into());
    }
}
