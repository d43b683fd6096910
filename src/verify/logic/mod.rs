//! Boolean circuits in which equal gates are stored once, and the solvers that answer for them.
//!
//! Moving bits about makes no gate, so a field that is emitted and parsed again is the same field.

mod bdd;
mod copy;
mod diagrams;
mod gates;
mod nodes;
mod sat;
mod settle;
mod smtlib;
mod solve;
mod sweep;
mod watch;
mod words;

use std::cell::{Cell, RefCell};
use std::ops::Not;

use rustc_hash::FxHashSet;

pub use self::copy::Copier;
pub use self::diagrams::Position;
use self::gates::{Gate, Gates, Node};
pub use self::settle::Settler;
pub use self::solve::{Answer, Solution};
pub use self::sweep::Sweeper;
pub use self::watch::Watch;
pub use self::words::{Word, constant, known, number, resize};

/// About two gibibytes' worth.
const MAX_GATES: usize = (1 << 26) - (1 << 22);
/// From here on, one question about many paths costs more than a question about each.
const MANY_GATES: usize = 1 << 19;
/// What a gate costs of a [`Watch`]'s budget.
const GATE_WORK: u64 = 4;

pub const OUT_OF_TIME: &str = "the time limit was reached";
pub const OUT_OF_ROOM: &str = "the proof outgrew its limit on memory";

/// A gate's output or, with the lowest bit set, its negation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    #[inline(always)]
    pub fn known(self) -> Option<bool> {
        if self.0 < 2 { Some(self.0 == 1) } else { None }
    }

    #[inline(always)]
    fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    fn negated_if(self, negate: bool) -> Bit {
        Bit(self.0 ^ negate as u32)
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Bit {
        Bit(value.into())
    }
}

impl Not for Bit {
    type Output = Bit;

    #[inline(always)]
    fn not(self) -> Bit {
        Bit(self.0 ^ 1)
    }
}

struct Input {
    name: String,
    bits: Word,
    position: Position,
}

pub struct Logic {
    gates: RefCell<Gates>,
    inputs: RefCell<Vec<Input>>,
    /// Absent where every question goes to the SAT solver.
    diagrams: Option<RefCell<diagrams::Diagrams>>,
    sat: RefCell<sat::Sat>,
    latest: RefCell<Solution>,
    ruled_out: RefCell<Word>,
    /// The number of the last search that came to each gate, and of the last search.
    visits: RefCell<Vec<u64>>,
    visit: Cell<u64>,
    is_full: Cell<bool>,
    pub watch: Watch,
}

/// What answers first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Solver {
    /// Decision diagrams, which suit known entries, and SAT for what they leave open.
    Diagrams,
    Sat,
}

impl Logic {
    pub fn new(solver: Solver, watch: &Watch) -> Logic {
        Logic {
            gates: Gates::new().into(),
            inputs: RefCell::default(),
            diagrams: (solver == Solver::Diagrams).then(|| diagrams::Diagrams::new().into()),
            sat: sat::Sat::new(watch).into(),
            latest: RefCell::default(),
            ruled_out: RefCell::default(),
            visits: RefCell::default(),
            visit: Cell::new(0),
            is_full: Cell::new(false),
            watch: watch.clone(),
        }
    }

    /// Whether time or room has run out. Nothing that was computed since may then be trusted.
    pub fn is_stopped(&self) -> bool {
        self.is_full.get() || self.watch.is_stopped()
    }

    /// Which of time and room is three quarters gone, if one is.
    pub fn running_out(&self) -> Option<&'static str> {
        let has_many_nodes = self.diagrams.as_ref().is_some_and(|it| it.borrow().is_nearly_full());
        match has_many_nodes || self.gate_count() > MAX_GATES / 4 * 3 {
            true => Some(OUT_OF_ROOM),
            false => self.watch.is_hurried().then_some(OUT_OF_TIME),
        }
    }

    pub fn input(&self, name: String, width: u32, position: Position) -> Word {
        let mut inputs = self.inputs.borrow_mut();
        let input = inputs.len() as u32;
        let bits: Word = (0..width).map(|bit| self.add(Gate::Input { input, bit }, true)).collect();
        inputs.push(Input { name, bits: bits.clone(), position });
        bits
    }

    /// An input that [`Logic::marked_support`] finds without a look at the other gates.
    pub fn marked_input(&self, name: String, width: u32) -> Word {
        let bits = self.input(name, width, Position::Back);
        bits.iter().for_each(|bit| self.gates.borrow_mut().nodes[bit.gate()].is_marked = true);
        bits
    }

    fn add(&self, gate: Gate, is_data: bool) -> Bit {
        self.watch.spend(GATE_WORK);
        let at = self.gates.borrow_mut().insert(gate, is_data);
        if at > MAX_GATES {
            self.is_full.set(true);
        }
        Bit((at as u32) << 1)
    }

    #[inline(always)]
    fn node(&self, at: usize) -> Node {
        self.gates.borrow().nodes[at]
    }

    pub fn gate_count(&self) -> usize {
        self.gates.borrow().count
    }

    /// Whether it carries an input's value, rather than the result of a test.
    pub fn is_data(&self, bit: Bit) -> bool {
        self.node(bit.gate()).is_data
    }

    pub fn is_input(&self, bit: Bit) -> bool {
        !bit.is_negated() && matches!(self.node(bit.gate()).gate, Gate::Input { .. })
    }

    /// How much has been done so far, as a [`Watch`] counts.
    pub fn work(&self) -> u64 {
        let steps = self.diagrams.as_ref().map_or(0, |it| it.borrow().steps);
        steps + GATE_WORK * self.gate_count() as u64
    }

    pub fn is_large(&self) -> bool {
        self.gate_count() > MANY_GATES
    }

    /// Lets decision diagrams grow as large as a table of this many rows makes them.
    pub fn allow_for_rows(&self, rows: usize) {
        self.diagrams.iter().for_each(|it| it.borrow_mut().allow_for_rows(rows));
    }

    /// Keeps what lies behind `bits` out of decision diagrams.
    pub fn hide(&self, bits: &[Bit]) {
        let nodes = &mut self.gates.borrow_mut().nodes;
        for node in bits.iter().map(|bit| bit.gate()) {
            nodes[node].is_opaque = !matches!(nodes[node].gate, Gate::False | Gate::Input { .. });
        }
    }

    pub fn and(&self, a: Bit, b: Bit) -> Bit {
        let (a, b) = if a.0 <= b.0 { (a, b) } else { (b, a) };
        match a.0 {
            0 => a,
            1 => b,
            _ if a.0 == b.0 => a,
            _ if a.0 == b.0 ^ 1 => Bit::FALSE,
            _ => self.add(Gate::And(a, b), false),
        }
    }

    pub fn or(&self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&self, a: Bit, b: Bit) -> Bit {
        let negate = a.is_negated() != b.is_negated();
        let (a, b) = if a.0 < b.0 { (a.0, b.0) } else { (b.0, a.0) };
        let (a, b) = (Bit(a & !1), Bit(b & !1));
        let plain = match a.0 {
            0 => b,
            _ if a.0 == b.0 => Bit::FALSE,
            _ => self.add(Gate::Xor(a, b), self.is_data(a) || self.is_data(b)),
        };
        plain.negated_if(negate)
    }

    /// `a` if `condition` holds, else `b`.
    pub fn either(&self, condition: Bit, a: Bit, b: Bit) -> Bit {
        if a.0 == b.0 || condition.0 == 1 {
            return a;
        } else if condition.is_negated() {
            return self.either(!condition, b, a);
        } else if condition.0 == 0 {
            return b;
        }
        let is_data = self.is_data(a) || self.is_data(b);
        match (a.known(), b.known()) {
            (Some(true), _) if !is_data => self.or(condition, b),
            (Some(false), _) if !is_data => self.and(!condition, b),
            (_, Some(true)) if !is_data => self.or(!condition, a),
            (_, Some(false)) if !is_data => self.and(condition, a),
            _ => self.add(Gate::Choice(condition, a, b), is_data),
        }
    }

    /// Like [`Logic::either`], where the result is that of a test even if a side is an input's bit.
    pub fn branch(&self, condition: Bit, a: Bit, b: Bit) -> Bit {
        match (a.0, b.0) {
            _ if a.0 == b.0 || condition.0 < 2 => self.either(condition, a, b),
            (0, _) => self.and(!condition, b),
            (_, 0) => self.and(condition, a),
            (1, _) => self.or(condition, b),
            (_, 1) => self.or(!condition, a),
            _ if condition.is_negated() => self.add(Gate::Choice(!condition, b, a), false),
            _ => self.add(Gate::Choice(condition, a, b), false),
        }
    }

    /// A balanced tree, since a chain's decision diagrams would take quadratic room.
    pub fn all(&self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        let mut kept = Word::new();
        for bit in bits {
            if bit.0 != 1 {
                kept.push(bit);
            }
        }
        self.tree(&kept)
    }

    pub fn any(&self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        !self.all(bits.into_iter().map(Not::not))
    }

    fn tree(&self, bits: &[Bit]) -> Bit {
        match bits {
            [] => Bit::TRUE,
            [only] => *only,
            _ => {
                let (left, right) = bits.split_at(bits.len() / 2);
                self.and(self.tree(left), self.tree(right))
            }
        }
    }

    /// The gates behind `roots`, operands first. It stops at gates that `is_done`.
    fn cone(&self, roots: &[Bit], is_done: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let (mut stack, mut found) = (Vec::from_iter(roots.iter().map(|it| it.gate())), Vec::new());
        let (mut visits, visit) = (self.visits.borrow_mut(), self.visit.get() + 1);
        self.visit.set(visit);
        visits.resize(self.gate_count(), 0);
        while let Some(at) = stack.pop() {
            if std::mem::replace(&mut visits[at], visit) == visit || is_done(at) {
                continue;
            }
            found.push(at);
            match self.node(at).gate {
                Gate::False | Gate::Input { .. } => {}
                Gate::And(a, b) | Gate::Xor(a, b) => stack.extend([a.gate(), b.gate()]),
                Gate::Choice(c, a, b) => stack.extend([c.gate(), a.gate(), b.gate()]),
            }
        }
        found.sort_unstable();
        found
    }

    /// The input bits that `roots` are built from.
    pub fn support(&self, roots: impl IntoIterator<Item = Bit>) -> FxHashSet<Bit> {
        self.inputs_among(self.cone(&Word::from_iter(roots), &|_| false))
    }

    /// Those of them that are marked.
    pub fn marked_support(&self, roots: impl IntoIterator<Item = Bit>) -> FxHashSet<Bit> {
        self.inputs_among(self.cone(&Word::from_iter(roots), &|at| !self.node(at).is_marked))
    }

    fn inputs_among(&self, gates: Vec<usize>) -> FxHashSet<Bit> {
        let is_input = |at: &usize| matches!(self.node(*at).gate, Gate::Input { .. });
        gates.into_iter().filter(is_input).map(|at| Bit((at as u32) << 1)).collect()
    }
}
