//! Deciding whether something can happen, and finding the plainest packet to which it does.

use num_bigint::BigUint;

use super::failures::LinkId;
use super::logic::{Answer, Bit, Solution, Word};
use super::{Frame, Idle, SymbolicInputs, Unknown};

/// Lengths to try for, in order: Ethernet's least, then what links usually carry.
const USUAL_LENGTHS: [usize; 5] = [64, 128, 256, 1500, 9000];

pub enum Finding {
    Impossible,
    Found(Witness),
    /// Time or room ran out.
    Stopped,
}

#[derive(Clone)]
pub struct Witness {
    pub solution: Solution,
    pub packet: Vec<u8>,
    /// What switches must hold, if it cannot happen on ones that have just started.
    pub state: Vec<(String, BigUint)>,
    pub failed: Vec<LinkId>,
}

/// A question that is narrowed, a constraint at a time, for as long as it keeps a solution.
pub struct SoftConstraints<'w> {
    pub symbolic: &'w SymbolicInputs,
    pub solution: Solution,
    asked: Bit,
}

impl<'w> SoftConstraints<'w> {
    /// `solution` is one of `asked`.
    pub fn new(symbolic: &'w SymbolicInputs, asked: Bit, solution: Solution) -> Self {
        SoftConstraints { symbolic, solution, asked }
    }

    pub(super) fn usual_length(&mut self) {
        let symbolic = self.symbolic;
        let _ = USUAL_LENGTHS.into_iter().any(|length| {
            self.try_add(symbolic.logic.is(&symbolic.length, length as u64))
                || self.try_add(!symbolic.has_bytes(length))
        });
    }

    pub fn try_add(&mut self, constraint: Bit) -> bool {
        let logic = &self.symbolic.logic;
        let narrower = logic.and(self.asked, constraint);
        if !self.solution.holds(logic, constraint) {
            let Answer::Found(better) = logic.solve(narrower) else { return false };
            self.solution = better;
        }
        self.asked = narrower;
        true
    }
}

impl SymbolicInputs {
    /// The unknowns that `bit` is built from.
    pub fn unknowns_in(&self, bit: Bit) -> Vec<(Unknown, Word)> {
        self.unknowns_behind([bit])
    }

    pub fn unknowns_behind(&self, bits: impl IntoIterator<Item = Bit>) -> Vec<(Unknown, Word)> {
        let (support, unknowns) = (self.logic.marked_support(bits), self.unknowns.borrow());
        let used = unknowns.iter().filter(|(_, word)| word.iter().any(|it| support.contains(it)));
        used.map(|(unknown, word)| (unknown.clone(), word.clone())).collect()
    }

    /// `bit`, with each hash in it tied to its true value and, if `idle`, each switch just started.
    pub fn pinned(&self, bit: Bit, idle: bool) -> Bit {
        let (mut pinned, mut count) = (bit, 0);
        loop {
            let unknowns = self.unknowns_in(pinned);
            if unknowns.len() <= count {
                return pinned;
            }
            count = unknowns.len();
            let ties = unknowns.iter().map(|(unknown, word)| match &unknown.idle {
                Idle::Hash { algorithm, data, modulus } => {
                    let value = self.exact_hash(*algorithm, data, modulus.as_deref(), word.len());
                    let tie = self.logic.equal(word, &value);
                    self.logic.hide(&[tie]);
                    tie
                }
                Idle::Value(value) if idle => self.logic.equal(word, value),
                Idle::Value(_) | Idle::Any => Bit::TRUE,
            });
            pinned = self.logic.and(bit, self.logic.all(ties));
        }
    }

    /// Like [`super::logic::Logic::solve`], but hashes have their true values.
    pub fn solve(&self, bit: Bit) -> Answer {
        match self.logic.solve(bit) {
            Answer::Found(_) => self.logic.solve(self.pinned(bit, false)),
            other => other,
        }
    }

    /// False also once time or room has run out.
    pub fn is_possible(&self, bit: Bit) -> bool {
        matches!(self.solve(bit), Answer::Found(_))
    }

    /// Looks for a packet for which `bit` holds. `prefer` asks for what else would be nice.
    pub fn find(&self, bit: Bit, prefer: &dyn Fn(&mut SoftConstraints)) -> Finding {
        let logic = &self.logic;
        let solution = match self.solve(bit) {
            Answer::Found(solution) => solution,
            Answer::Impossible => return Finding::Impossible,
            Answer::Stopped => return Finding::Stopped,
        };
        let mut preferences = SoftConstraints::new(self, self.pinned(bit, false), solution);
        let is_idle = preferences.try_add(self.pinned(bit, true));
        if !is_idle && logic.is_stopped() {
            return Finding::Stopped;
        }
        preferences.fewest_failures();
        let mut state = if is_idle { Vec::new() } else { self.unknowns_in(bit) };
        state.retain(|(unknown, word)| match &unknown.idle {
            Idle::Value(value) => !preferences.try_add(logic.equal(word, value)),
            Idle::Any | Idle::Hash { .. } => false,
        });
        preferences.usual_length();
        prefer(&mut preferences);
        let solution = preferences.solution;
        let state =
            state.into_iter().map(|(unknown, word)| (unknown.name, solution.value(logic, &word)));
        let (state, packet) = (state.collect(), Frame::default().bytes(self, &solution));
        Finding::Found(Witness { failed: self.failed_in(&solution), solution, packet, state })
    }

    /// The solution in which the packet is `bytes`, `others` are as given, and switches have just started.
    pub fn given(&self, bytes: &[u8], others: &[(&[Bit], usize)]) -> Solution {
        let solution = Solution::default();
        for (at, bit) in self.wire(0..self.bytes_read().min(bytes.len())).into_iter().enumerate() {
            solution.set(bit, bytes[at / 8] << (at % 8) & 0x80 != 0);
        }
        for (word, value) in others.iter().copied().chain([(&self.length[..], bytes.len())]) {
            word.iter().enumerate().for_each(|(at, &bit)| solution.set(bit, value >> at & 1 == 1));
        }
        // Each rests only on those that came before it.
        for (unknown, word) in self.unknowns.borrow().iter() {
            let value = match &unknown.idle {
                Idle::Any => Word::new(),
                Idle::Value(value) => value.clone(),
                Idle::Hash { algorithm, data, modulus } => {
                    self.exact_hash(*algorithm, data, modulus.as_deref(), word.len())
                }
            };
            word.iter()
                .zip(value)
                .for_each(|(&bit, it)| solution.set(bit, solution.holds(&self.logic, it)));
        }
        solution
    }
}
