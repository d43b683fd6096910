//! The inputs of a proof: one packet, and the values that only a running switch knows.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hash::{self, Algorithm};
use super::linked::Sensor;
use super::logic::{Bit, Logic, Position, Solver, Watch, Word, known, number, resize};
use super::rows::{Matches, Rows};

const LENGTH_BITS: u32 = 16;
const MAX_KEY_SPLITS: usize = 256;
const LEAST_SPLIT_BITS: usize = 16;

/// A moment in a packet's life. State that is read at two moments need not agree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Epoch(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnknownKind {
    /// A register, a sensor, a meter, a queue, the time or a random number.
    State,
    Hash,
    /// What the control plane has loaded, where any contents are possible.
    Entries,
}

/// What an unknown is on a switch that has just started.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Idle {
    Any,
    Value(Word),
    /// The remainder of a hash. With no modulus, the whole hash.
    Hash {
        algorithm: Algorithm,
        data: Word,
        modulus: Option<Word>,
    },
}

/// Equal descriptions give the same bits.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub kind: UnknownKind,
    /// As the user is to read it.
    pub name: String,
    pub width: usize,
    pub epoch: Epoch,
    /// Such as a register's index, or a table's key.
    pub argument: Word,
    pub idle: Idle,
}

impl Unknown {
    /// A reading that is zero on an idle switch.
    pub fn reading(name: impl Into<String>, width: usize, epoch: Epoch) -> Unknown {
        let (name, idle) = (name.into(), Idle::Value(number(0u8, width)));
        Unknown { kind: UnknownKind::State, name, width, epoch, argument: Word::new(), idle }
    }

    pub fn entry(name: impl Into<String>, width: usize, key: &[Bit]) -> Unknown {
        let (kind, epoch) = (UnknownKind::Entries, Epoch::default());
        Unknown { kind, name: name.into(), width, epoch, argument: key.to_vec(), idle: Idle::Any }
    }
}

/// The id of a table's rows, and a key.
type TableLookup = (u64, Vec<Word>);

pub struct SymbolicInputs {
    pub logic: Logic,
    /// The packet's length in bytes.
    pub length: Word,
    /// Whether switches are taken to be as they start, so that their state is known.
    pub is_idle: bool,
    /// Whether a checksum is an unknown, as a hash is, until [`SymbolicInputs::solve`] needs its circuit.
    pub defers_checksums: bool,
    /// Each in the order of the wire.
    bytes: RefCell<Vec<Word>>,
    /// How many links may fail, and a word for each failure.
    pub(super) failed: OnceCell<(usize, Vec<Word>)>,
    pub(super) unknowns: RefCell<IndexMap<Unknown, Word, FxBuildHasher>>,
    /// While a linked program runs, the sensor in each register, and the moment of its reading.
    pub(super) sensors: RefCell<FxHashMap<String, (Sensor, Epoch)>>,
    epochs: RefCell<IndexSet<(Epoch, usize), FxBuildHasher>>,
    /// Switch after switch sums the same fields, and looks up the same key.
    circuits: RefCell<FxHashMap<(Algorithm, Word), Word>>,
    lengths: RefCell<FxHashMap<u32, Word>>,
    matches: RefCell<FxHashMap<TableLookup, Rc<Matches>>>,
}

impl SymbolicInputs {
    pub fn new(solver: Solver, watch: &Watch) -> SymbolicInputs {
        let logic = Logic::new(solver, watch);
        SymbolicInputs {
            length: logic.input("length".to_owned(), LENGTH_BITS, Position::Back),
            logic,
            is_idle: false,
            defers_checksums: false,
            bytes: RefCell::default(),
            failed: OnceCell::new(),
            unknowns: RefCell::default(),
            sensors: RefCell::default(),
            epochs: RefCell::default(),
            circuits: RefCell::default(),
            lengths: RefCell::default(),
            matches: RefCell::default(),
        }
    }

    /// Bytes of the packet as it was sent, in the order of the wire.
    pub fn wire(&self, range: std::ops::Range<usize>) -> Word {
        let mut bytes = self.bytes.borrow_mut();
        for at in bytes.len()..range.end {
            let byte = self.logic.input(format!("byte{at}"), 8, Position::Byte(at));
            bytes.push(byte.into_iter().rev().collect());
        }
        bytes[range].concat()
    }

    /// The big-endian number that starts `offset` bits into the packet as it was sent.
    pub fn field(&self, offset: usize, width: usize) -> Word {
        let wire = self.wire(offset / 8..(offset + width).div_ceil(8));
        wire[offset % 8..][..width].iter().rev().copied().collect()
    }

    /// How far into the packet anything has looked.
    pub fn bytes_read(&self) -> usize {
        self.bytes.borrow().len()
    }

    pub fn has_bytes(&self, count: usize) -> Bit {
        !self.logic.is_below(&self.length, count as u64)
    }

    /// The `step`th moment that can follow `epoch`.
    pub fn after(&self, epoch: Epoch, step: usize) -> Epoch {
        Epoch(self.epochs.borrow_mut().insert_full((epoch, step)).0 + 1)
    }

    pub fn unknown(&self, unknown: Unknown) -> Word {
        if let (Idle::Value(value), true) = (&unknown.idle, self.is_idle) {
            return value.clone();
        }
        let mut unknowns = self.unknowns.borrow_mut();
        let bits = unknowns.entry(unknown).or_insert_with_key(|unknown| {
            self.logic.marked_input(unknown.name.clone(), unknown.width as u32)
        });
        bits.clone()
    }

    /// A hash of `data`, modulo `modulus` or else 1. Its circuit is built only for a witness.
    pub fn hash(&self, algorithm: Algorithm, data: Word, modulus: Option<Word>) -> Word {
        let mut width = algorithm.width();
        if let Some(modulus) = &modulus {
            let needed = match known(modulus) {
                Some(count) => crate::bits::width_for(count.saturating_sub(1)) as usize,
                None => modulus.iter().rposition(|&it| it != Bit::FALSE).map_or(0, |top| top + 1),
            };
            width = width.min(needed);
        }
        let is_plain = algorithm.is_identity() || data.iter().all(|bit| bit.known().is_some());
        if is_plain || width == 0 {
            return self.exact_hash(algorithm, &data, modulus.as_deref(), width);
        }
        let idle = Idle::Hash { algorithm, data, modulus: modulus.clone() };
        let name = algorithm.name();
        let (kind, epoch) = (UnknownKind::Hash, Epoch::default());
        let value = self.unknown(Unknown { kind, name, width, epoch, argument: Word::new(), idle });
        let Some(modulus) = modulus else { return value };
        let wide = modulus.len().max(width);
        let fits =
            self.logic.less(&resize(&value, wide, false), &resize(&modulus, wide, false), false);
        self.logic.choose(fits, &value, &number(0u8, width))
    }

    /// In 32 bits.
    pub(super) fn length_plus(&self, growth: u32) -> Word {
        let sum = || self.logic.sum(&resize(&self.length, 32, false), &number(growth, 32));
        self.lengths.borrow_mut().entry(growth).or_insert_with(sum).clone()
    }

    pub(super) fn matches(&self, rows: &Rows, keys: &[Word]) -> Rc<Matches> {
        self.matches_apart(rows, keys, &mut { MAX_KEY_SPLITS })
    }

    /// A key that is one field for some packets and another for the rest is looked up once as each.
    /// Bit by bit, every partial match would hold the whole of what tells those packets apart.
    fn matches_apart(&self, rows: &Rows, keys: &[Word], splits: &mut usize) -> Rc<Matches> {
        let (logic, lookup) = (&self.logic, (rows.id, keys.to_vec()));
        if let Some(known) = self.matches.borrow().get(&lookup) {
            return Rc::clone(known);
        }
        let choice = logic.main_choice(keys.iter().flatten().copied(), LEAST_SPLIT_BITS);
        let matches = Rc::new(match choice.filter(|_| *splits > 0 && !rows.all.is_empty()) {
            None => rows.matches(logic, keys),
            Some(condition) => {
                *splits -= 1;
                let [one, zero] = [true, false].map(|holds| {
                    let keys = keys.iter().map(|key| logic.given(key, condition, holds));
                    self.matches_apart(rows, &Vec::from_iter(keys), splits)
                });
                Matches::joined(logic, condition, &one, &zero)
            }
        });
        self.matches.borrow_mut().insert(lookup, Rc::clone(&matches));
        matches
    }

    pub fn circuit(&self, algorithm: Algorithm, data: Word) -> Word {
        let mut circuits = self.circuits.borrow_mut();
        let known = circuits.entry((algorithm, data));
        known.or_insert_with_key(|it| hash::circuit(&self.logic, algorithm, &it.1)).clone()
    }

    pub(super) fn exact_hash(
        &self,
        algorithm: Algorithm,
        data: &[Bit],
        modulus: Option<&[Bit]>,
        width: usize,
    ) -> Word {
        let hash = self.circuit(algorithm, data.to_vec());
        let Some(modulus) = modulus else { return hash };
        let wide = modulus.len().max(hash.len());
        let (_, rest) =
            self.logic.divide(&resize(&hash, wide, false), &resize(modulus, wide, false));
        resize(&rest, width, false)
    }
}
