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

    /// Asks for any of these. In a large proof, for the first that can be had.
    pub fn try_any(&mut self, constraints: impl IntoIterator<Item = Bit>) -> bool {
        let logic = &self.symbolic.logic;
        if !logic.is_large() {
            return self.try_add(logic.any(constraints));
        }
        constraints.into_iter().any(|it| logic.may(logic.and(self.asked, it)) && self.try_add(it))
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
        let mut used = Vec::from_iter(support.into_iter().filter_map(|bit| {
            // Inputs are numbered in the order of their making. One of no width has no number.
            let last = |at: usize| (0..=at).rev().find_map(|at| unknowns[at].last().copied());
            let (mut low, mut high) = (0, unknowns.len());
            while low < high {
                let middle = low.midpoint(high);
                if last(middle) < Some(bit) { low = middle + 1 } else { high = middle }
            }
            Some(low).filter(|&at| at < unknowns.len())
        }));
        used.sort_unstable();
        used.dedup();
        let used = used.into_iter().filter_map(|at| unknowns.get_index(at));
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
        let guess = match self.logic.solve(bit) {
            Answer::Found(solution) => solution,
            other => return other,
        };
        let unknowns = self.all_unknowns_in(bit);
        if !unknowns.iter().any(|it| matches!(it.0.idle, Idle::Hash { .. })) {
            return Answer::Found(guess);
        }
        let made_true = self.made_true(bit, &unknowns, &guess, false);
        made_true.map_or_else(|| self.logic.solve(self.pinned(bit, false)), Answer::Found)
    }

    /// Any of `bits`. In a large proof only the first that can hold, which is as good for a witness.
    pub fn one_of(&self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        if !self.logic.is_large() {
            return self.logic.any(bits);
        }
        let may_hold =
            |&bit: &Bit| self.logic.may(bit) && !matches!(self.solve(bit), Answer::Impossible);
        bits.into_iter().find(may_hold).unwrap_or(Bit::FALSE)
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
        if let Some(witness) =
            logic.is_large().then(|| self.find_by_running(bit, &solution, prefer)).flatten()
        {
            return Finding::Found(witness);
        }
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

    /// Leaves hashes and state open while the packet is chosen, so that no search is needed, and then
    /// sees whether a fresh network bears it out.
    fn find_by_running(
        &self,
        bit: Bit,
        solution: &Solution,
        prefer: &dyn Fn(&mut SoftConstraints),
    ) -> Option<Witness> {
        let mut preferences = SoftConstraints::new(self, bit, solution.clone());
        preferences.fewest_failures();
        preferences.usual_length();
        prefer(&mut preferences);
        let solution =
            self.made_true(bit, &self.all_unknowns_in(bit), &preferences.solution, true)?;
        let (failed, packet) = (self.failed_in(&solution), Frame::default().bytes(self, &solution));
        Some(Witness { failed, solution, packet, state: Vec::new() })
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
            self.settle(&solution, unknown, word, true);
        }
        solution
    }
}
