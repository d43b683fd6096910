//! The values that a word takes where a condition holds, read off the condition's diagram.
//!
//! An answer may hold values that the word never takes, but lacks none that it does.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::bdd::Bdds;
use super::super::nodes::{Edge, FALSE, TRUE};
use super::super::{Bit, Gate, Logic, Word};
use super::Diagrams;
use crate::bits::Ranges;

/// A word that is computed, not chosen or copied, has as many cases as values.
const MAX_CASES: usize = 512;
/// A match on low bits alone has more ranges than any table could hold.
const MAX_RANGES: usize = 1 << 15;

impl Logic {
    /// Splits `when` so that in each part the word is made of constants and inputs.
    pub fn cases(&self, when: Bit, word: &[Bit]) -> Option<Vec<(Bit, Word)>> {
        let (mut open, mut done) = (Vec::new(), Vec::new());
        open.extend(self.may(when).then(|| (when, word.to_vec())));
        while let Some((when, mut word)) = open.pop() {
            let mut settler = self.settler(when)?;
            word.iter_mut().for_each(|bit| *bit = settler.settle(*bit));
            let test = word.iter().rev().find_map(|&bit| match self.node(bit.gate()).gate {
                Gate::False | Gate::Input { .. } => None,
                Gate::Choice(condition, ..) => Some(condition),
                Gate::And(..) | Gate::Xor(..) => Some(bit),
            });
            let Some(test) = test else {
                done.push((when, word));
                continue;
            };
            for holds in [test, !test].into_iter().filter(|&it| self.may(self.and(when, it))) {
                let known =
                    |bit: Bit| if bit.gate() == holds.gate() { (bit == holds).into() } else { bit };
                open.push((self.and(when, holds), word.iter().copied().map(known).collect()));
            }
            if open.len() + done.len() > MAX_CASES || self.is_stopped() {
                return None;
            }
        }
        Some(done)
    }

    /// The word has at most 128 bits.
    pub fn values(&self, when: Bit, word: &[Bit]) -> Ranges {
        self.values_by(when, word, &[], 1).remove(0)
    }

    /// The values for each of the first `count` values of `selector`, which is an input.
    pub fn values_by(
        &self,
        when: Bit,
        word: &[Bit],
        selector: &[Bit],
        count: usize,
    ) -> Vec<Ranges> {
        let exact = || {
            let mut found = vec![Ranges::default(); count];
            for (when, word) in self.cases(when, word)? {
                let mut diagrams = self.diagrams.as_ref()?.borrow_mut();
                let each = diagrams.project(self, when, &word, selector, count)?;
                found.iter_mut().zip(each).for_each(|(all, more)| *all = all.union(&more));
            }
            Some(found)
        };
        exact().unwrap_or_else(|| vec![Ranges::all(word.len() as u32); count])
    }

    /// The inputs on which any of the conditions truly depends.
    pub fn deciding_inputs(&self, conditions: &[Bit]) -> FxHashSet<Bit> {
        let Some(mut diagrams) = self.diagrams.as_ref().map(|it| it.borrow_mut()) else {
            return self.support(conditions.iter().copied());
        };
        let mut open = diagrams.edges(self, conditions).unwrap_or_default();
        let (mut seen, mut inputs) = (FxHashSet::default(), FxHashSet::default());
        while let Some(edge) = open.pop() {
            if edge > TRUE && seen.insert(edge) {
                let (variable, (high, low)) = diagrams.bdds.top(edge);
                inputs.extend(
                    diagrams.gates_by_variable.get(&variable).map(|&at| Bit((at as u32) << 1)),
                );
                open.extend([low, high]);
            }
        }
        inputs
    }
}

impl Diagrams {
    fn edges(&mut self, logic: &Logic, bits: &[Bit]) -> Option<Vec<Edge>> {
        self.make_room(logic);
        bits.iter().map(|&bit| self.build(logic, bit).then(|| self.edge(bit))).collect()
    }

    fn project(
        &mut self,
        logic: &Logic,
        when: Bit,
        word: &[Bit],
        selector: &[Bit],
        count: usize,
    ) -> Option<Vec<Rc<Ranges>>> {
        let edges = self.edges(logic, &[&[when], word, selector].concat())?;
        let (word, selector) = edges[1..].split_at(word.len());
        let selector = Vec::from_iter(selector.iter().map(|&it| self.bdds.top(it).0));
        let known = FxHashMap::default();
        let mut projection = Projection { bdds: &mut self.bdds, word, selector, chosen: 0, known };
        let each = (0..count).map(|chosen| {
            projection.chosen = chosen;
            projection.low_bits(edges[0], word.len())
        });
        Some(each.collect())
    }
}

struct Projection<'a> {
    bdds: &'a mut Bdds,
    /// Each a constant or one variable, from the lowest bit.
    word: &'a [Edge],
    /// Its variables, from the lowest bit.
    selector: Vec<u32>,
    chosen: usize,
    /// Past the selector's variables, one answer serves every choice.
    known: FxHashMap<(Edge, usize, Option<usize>), Rc<Ranges>>,
}

impl Projection<'_> {
    /// The values of the word's lowest `width` bits. A bit whose variable has been passed is free.
    fn low_bits(&mut self, edge: Edge, width: usize) -> Rc<Ranges> {
        if edge == FALSE {
            return Rc::default();
        }
        let (variable, (high, low)) =
            if edge == TRUE { (u32::MAX, (TRUE, TRUE)) } else { self.bdds.top(edge) };
        let awaits_selector = self.selector.iter().any(|&it| it >= variable);
        let key = (edge, width, awaits_selector.then_some(self.chosen));
        if let Some(known) = self.known.get(&key) {
            return Rc::clone(known);
        }
        let bit = self.word[..width].last().copied();
        let own = bit.filter(|&it| it > TRUE).map(|it| self.bdds.top(it));
        let found = match (self.selector.iter().position(|&it| it == variable), bit, own) {
            (Some(at), ..) => {
                self.low_bits(if self.chosen >> at & 1 == 1 { high } else { low }, width)
            }
            (_, None, _) if !awaits_selector => Rc::new(Ranges::all(0)),
            (_, Some(FALSE), _) => self.halves(edge, FALSE, width),
            (_, Some(TRUE), _) => self.halves(FALSE, edge, width),
            (.., Some((own, ..))) if own < variable => self.halves(edge, edge, width),
            (.., Some((own, (_, FALSE)))) if own == variable => self.halves(low, high, width),
            (.., Some((own, ..))) if own == variable => self.halves(high, low, width),
            _ => match [low, high].map(|it| self.low_bits(it, width)) {
                [one, other] | [other, one] if other.is_empty() || one == other => one,
                [one, other] => Rc::new(one.union(&other)),
            },
        };
        self.known.insert(key, Rc::clone(&found));
        found
    }

    /// The values with a zero as the highest of `width` bits, and those with a one.
    fn halves(&mut self, zero: Edge, one: Edge, width: usize) -> Rc<Ranges> {
        let ([lower, upper], half) =
            ([zero, one].map(|it| self.low_bits(it, width - 1)), 1 << (width - 1));
        let raised = upper.ranges().iter().map(|(low, high)| (low + half, high + half));
        let both = Ranges::from_iter(lower.ranges().iter().copied().chain(raised));
        Rc::new(match both.ranges() {
            all @ [first, .., last] if all.len() > MAX_RANGES => {
                Ranges::from_iter([(first.0, last.1)])
            }
            _ => both,
        })
    }
}
