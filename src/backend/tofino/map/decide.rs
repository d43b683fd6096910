//! Fitting a term into one ternary table, cutting parts off into variables until it does.

use std::collections::BTreeMap;

use super::compute::MANY_VALUES;
use super::cover::{self, Pattern, Rows};
use super::logic::Logic;
use super::{Decision, Holder, Mapped, Mapper, Refusal, number};
use crate::bits::width_for;
use crate::monitor::BinaryOp::{Equal, Less};
use crate::place::term::{Node, Term};

const MAX_PRODUCT: u32 = 128;

impl Mapper<'_> {
    /// The terms under `root` that no variable holds, as far as a table could compute them.
    fn cone(&self, root: Term) -> Vec<Term> {
        let is_held = |term: &Term| self.places.contains_key(term);
        let is_opaque = |term| is_held(&term) || self.is_leaf(term) || self.is_instruction(term);
        let mut cone = self.terms.reachable_until([root], is_opaque);
        cone.retain(|term| !is_held(term) && self.terms.value(*term).is_none());
        cone
    }

    /// The comparisons of wide values under `root`, each with about the rows that it takes.
    pub(super) fn comparisons(&self, root: Term) -> Vec<(Term, u32)> {
        let cone = self.cone(root);
        let ranges = self.terms.ranges(&self.terms.reachable([root]), |_| None);
        let comparisons = cone.into_iter().filter_map(|term| {
            let Node::Binary(Equal | Less, a, b) = *self.terms.node(term) else { return None };
            let [a, b] = [a, b].map(|side| {
                Some(width_for(ranges[&side].high)).filter(|_| self.terms.value(side).is_none())
            });
            match (a, b) {
                (Some(a), Some(b)) => (a.min(b) > 2).then_some((term, a + b)),
                _ => (a.or(b)? > 4).then_some((term, 1)),
            }
        });
        comparisons.collect()
    }

    /// Adds the lookups and the instructions that a table for `term` reads.
    pub(super) fn prepare(&mut self, term: Term) -> Mapped<()> {
        for part in self.cone(term) {
            if self.is_leaf(part) || self.is_instruction(part) {
                self.place(part)?;
            }
        }
        Ok(())
    }

    /// The table for `term`, which takes few values.
    pub fn decide(&mut self, term: Term) -> Mapped<Decision> {
        self.prepare(term)?;
        // Cutting off all comparisons at once puts them side by side in one stage.
        for is_cut in [|rows| rows > 1, |_| true] as [fn(u32) -> bool; 2] {
            if let Some(decision) = self.tabulate(term, MANY_VALUES) {
                return Ok(decision);
            }
            for (part, _) in self
                .comparisons(term)
                .into_iter()
                .filter(|&(part, rows)| part != term && is_cut(rows))
            {
                self.place(part)?;
            }
        }
        loop {
            match self.tabulate(term, MANY_VALUES) {
                Some(decision) => return Ok(decision),
                None => self.cut(term)?,
            }
        }
    }

    /// The table for `term`, if it needs no instruction first and nothing cut off.
    pub(super) fn tabulate_as_it_is(
        &mut self,
        term: Term,
        most: usize,
    ) -> Mapped<Option<Decision>> {
        let cone = self.cone(term);
        if cone.iter().any(|&part| self.is_instruction(part)) {
            return Ok(None);
        }
        for part in cone {
            if self.is_leaf(part) {
                self.place(part)?;
            }
        }
        Ok(self.tabulate(term, most))
    }

    /// Whether the flag `term` is never set, as far as can be seen without adding any step.
    pub fn is_impossible(&self, term: Term) -> bool {
        self.logic(term).is_some_and(|logic| logic.value[0].is_false())
    }

    /// Gives a variable to the largest part of `root` that one step can compute.
    fn cut(&mut self, root: Term) -> Mapped<()> {
        let mut part = root;
        loop {
            let operands = self.terms.node(part).operands().into_iter();
            let open = operands.filter(|&operand| !self.only_moves_bits(operand));
            let Some(largest) = open.max_by_key(|&operand| self.cone(operand).len()) else { break };
            part = largest;
            if self.significant_bits(part) > 1
                && self.terms.width(part) > 1
                && !self.is_wiring(part)
                || self.tabulate(part, MANY_VALUES).is_some()
            {
                break;
            }
        }
        if part == root {
            return Err(Refusal::too_large("this condition does not fit a table"));
        }
        self.place(part).map(drop)
    }

    pub(super) fn logic(&self, term: Term) -> Option<Logic> {
        let held = |term| Some(self.places.get(&term)?.bits.min(self.terms.width(term)));
        Logic::of(self.terms, term, held)
    }

    fn tabulate(&self, term: Term, most: usize) -> Option<Decision> {
        // The rows of several comparisons multiply.
        let rows: Vec<u32> =
            self.comparisons(term).into_iter().map(|it| it.1).filter(|&rows| rows > 1).collect();
        if rows.len() > 1 && rows.into_iter().fold(1, u32::saturating_mul) > MAX_PRODUCT {
            return None;
        }
        let logic = self.logic(term)?;
        let Rows { rows, otherwise } = cover::rows(&logic, most)?;
        let mut spans: BTreeMap<Term, (u32, u32)> = BTreeMap::new();
        for &(wire, _) in rows.iter().flat_map(|(pattern, _)| pattern) {
            let (input, bit) = logic.wires[wire];
            let (high, low) = spans.entry(input).or_insert((bit, bit));
            (*high, *low) = (bit.max(*high), bit.min(*low));
        }
        let row = |pattern: &Pattern| {
            let parts = spans.iter().map(|(input, &(high, low))| {
                let tests = pattern.iter().filter(|(wire, _)| logic.wires[*wire].0 == *input);
                let (value, mask) = tests.fold((0, 0), |(value, mask), &(wire, is_set)| {
                    let bit = 1u128 << (logic.wires[wire].1 - low);
                    (if is_set { value | bit } else { value }, mask | bit)
                });
                match self.places[input].kind {
                    _ if mask == 0 => "_".to_owned(),
                    Holder::Bool => (value == 1).to_string(),
                    _ if mask == crate::bits::mask(high + 1 - low) => number(value),
                    _ => format!("{} &&& {}", number(value), number(mask)),
                }
            });
            match &parts.collect::<Vec<_>>()[..] {
                [only] => only.clone(),
                several => format!("({})", several.join(", ")),
            }
        };
        let keys = spans.iter().map(|(input, &(high, low))| self.places[input].slice(high, low));
        Some(Decision {
            keys: keys.collect(),
            key_bits: spans.values().map(|(high, low)| (high + 1 - low).next_multiple_of(8)).sum(),
            rows: rows.iter().map(|(pattern, value)| (row(pattern), *value)).collect(),
            otherwise,
            ready: spans.keys().map(|input| self.places[input].ready).max().unwrap_or(0),
        })
    }
}
