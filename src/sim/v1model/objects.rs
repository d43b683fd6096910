//! Registers, counters and meters. Only the cells that have been touched take memory.

use num_traits::ToPrimitive;
use rustc_hash::FxHashMap;

use super::primitive::{constant, member};
use crate::network::entries::MeterRate;
use crate::p4::typed::{ExternObject, Program, Type};
use crate::sim::Count;
use crate::sim::compile::layout::Layout;
use crate::sim::machine::code::words_for;

#[derive(Clone)]
pub enum Object {
    Register(Register),
    Counter(Counter),
    Meter(Meter),
    Other,
}

impl Object {
    pub fn new(program: &Program, layout: &Layout, object: &ExternObject) -> Object {
        let Type::Extern { name, arguments: types } = &program[object.ty] else {
            return Object::Other;
        };
        // A direct counter or meter has a cell for any handle.
        let size = match name.starts_with("direct") {
            true => u64::MAX,
            false => object.arguments.first().and_then(|it| constant(it)?.to_u64()).unwrap_or(0),
        };
        match (name.as_str(), types.first()) {
            ("register", Some(&cell)) => {
                let width = layout.scalar(0, cell).width;
                Object::Register(Register { width, size, ..Register::default() })
            }
            ("counter" | "direct_counter", _) => {
                Object::Counter(Counter { size, ..Counter::default() })
            }
            ("meter" | "direct_meter", _) => {
                let unit =
                    object.arguments.last().and_then(|it| member(program, it.ty, constant(it)?));
                Object::Meter(Meter {
                    size,
                    counts_bytes: unit == Some("bytes"),
                    ..Meter::default()
                })
            }
            _ => Object::Other,
        }
    }
}

#[derive(Clone, Default)]
pub struct Register {
    pub width: u32,
    pub size: u64,
    /// Where each cell starts in `words`.
    cells: FxHashMap<u64, usize>,
    words: Vec<u64>,
}

impl Register {
    /// An index past the end leaves `to` as it was.
    pub fn read(&self, index: u64, to: &mut [u64]) {
        match self.cells.get(&index) {
            Some(&start) => to.copy_from_slice(&self.words[start..][..to.len()]),
            None if index < self.size => to.fill(0),
            None => {}
        }
    }

    pub fn write(&mut self, index: u64, value: &[u64]) {
        if index < self.size {
            let start = *self.cells.entry(index).or_insert_with(|| {
                let start = self.words.len();
                self.words.resize(start + words_for(self.width) as usize, 0);
                start
            });
            self.words[start..][..value.len()].copy_from_slice(value);
        }
    }

    pub fn reset(&mut self) {
        self.cells.clear();
        self.words.clear();
    }
}

#[derive(Clone, Default)]
pub struct Counter {
    pub size: u64,
    pub cells: FxHashMap<u64, Count>,
}

impl Counter {
    pub fn count(&mut self, index: u64, bytes: u64) {
        if index < self.size {
            let cell = self.cells.entry(index).or_default();
            cell.packets += 1;
            cell.bytes += bytes;
        }
    }
}

/// Two rates and three colours, as in RFC 2698.
#[derive(Clone, Default)]
pub struct Meter {
    pub size: u64,
    counts_bytes: bool,
    /// The committed and the peak bucket of each cell that differs from `fresh`.
    pub cells: FxHashMap<u64, [Bucket; 2]>,
    fresh: Option<[Bucket; 2]>,
    /// For a direct meter, the colour of the table's latest lookup, if that hit.
    pub latest: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Bucket {
    rate: MeterRate,
    tokens: u64,
    /// The tokens due since time zero, when it was last filled.
    earned: u64,
}

impl Meter {
    pub fn set_rates(&mut self, index: Option<u64>, rates: &[MeterRate]) -> Result<(), String> {
        let &[committed, peak] = rates else {
            return Err(format!("a meter takes 2 rates, not {}", rates.len()));
        };
        if committed.rate > peak.rate {
            return Err("a meter's committed rate cannot be above its peak rate".into());
        }
        let buckets =
            [committed, peak].map(|rate| Bucket { rate, tokens: rate.burst.into(), earned: 0 });
        match index {
            Some(index) if index >= self.size => {
                return Err(format!("the meter has no cell {index}"));
            }
            Some(index) => drop(self.cells.insert(index, buckets)),
            None => {
                self.cells.clear();
                self.fresh = Some(buckets);
            }
        }
        Ok(())
    }

    /// Green is 0, yellow 1 and red 2. An index past the end has no colour.
    pub fn execute(&mut self, index: u64, bytes: u64, now_us: u64) -> Option<u64> {
        if index >= self.size {
            return None;
        }
        if let Some(fresh) = self.fresh {
            self.cells.entry(index).or_insert(fresh);
        }
        let cost = if self.counts_bytes { bytes } else { 1 };
        let buckets = self.cells.get_mut(&index).into_iter().flatten().rev();
        for (bucket, colour) in buckets.zip([2, 1]) {
            let earned = (now_us as f64 * bucket.rate.rate) as u64;
            let tokens = bucket.tokens.saturating_add(earned.saturating_sub(bucket.earned));
            (bucket.tokens, bucket.earned) = (tokens.min(bucket.rate.burst.into()), earned);
            match bucket.tokens.checked_sub(cost) {
                Some(left) => bucket.tokens = left,
                None => return Some(colour),
            }
        }
        Some(0)
    }
}
