//! `for` loops over growing lists as running values.
//!
//! The body runs once, on holes. If it reads nothing of this switch's and the list grows at the back,
//! each turn simply moves to the hop that adds its item. Otherwise every variable that it changes must
//! be a sum, an extreme, a flag or the previous item, whose order does not matter.

use super::list::List;
use super::running::{Accumulator, Scan};
use super::survey::{each_statement, expressions_of, reads_sensor};
use super::{Abort, Lowering, Value};
use crate::bits::mask;
use crate::monitor::{BinaryOp, End, Stmt, StmtKind, Type, VariableId};
use crate::place::machine::Check;
use crate::place::term::{Node, Term};

/// A variable from outside the loop that the body changes.
#[derive(Clone, Copy)]
struct Changed {
    id: VariableId,
    before_loop: Term,
    /// Its value at the start of a turn.
    hole: Term,
    after_turn: Term,
}

/// The variables' values after the loop, and the checks that stand for those in it.
type Folded = (Vec<Term>, Vec<Check>);

impl Lowering<'_> {
    /// Lowers the loop without its items and says so, or changes nothing that is used.
    pub(super) fn fold_loop(
        &mut self,
        names: &[VariableId],
        lists: &[List],
        body: &[Stmt],
    ) -> Result<bool, Abort> {
        let (Some(assigned), Some(scan)) = (self.assigned_scalars(body), self.scan(lists)) else {
            return Ok(false);
        };
        let (before, reached) = (self.variables.clone(), self.reached);
        let earlier_checks = self.machine.checks.len();
        let mut changed = Vec::new();
        for id in assigned {
            if let Some(Value::Scalar(before_loop)) = self.variables[id.0] {
                let hole = self.space.terms.fresh(Node::Hole, self.space.terms.width(before_loop));
                self.variables[id.0] = Some(Value::Scalar(hole));
                changed.push(Changed { id, before_loop, hole, after_turn: hole });
            }
        }
        for (name, &hole) in names.iter().zip(&scan.holes) {
            self.variables[name.0] = Some(Value::Scalar(hole));
        }
        self.reached = self.terms().flag(true);
        self.block(body)?;
        for variable in &mut changed {
            if let Some(Value::Scalar(after_turn)) = self.variables[variable.id.0] {
                variable.after_turn = after_turn;
            }
        }
        let checks = self.machine.checks.split_off(earlier_checks);
        (self.variables, self.reached) = (before, reached);

        let folded = self.move_turns(&scan, &changed, &checks);
        let Some((values, checks)) = folded.or_else(|| self.summarise(&scan, &changed, &checks))
        else {
            return Ok(false);
        };
        changed.iter().zip(values).for_each(|(variable, value)| self.assign(variable.id, value));
        for mut check in checks {
            check.condition = self.terms().and(reached, check.condition);
            self.machine.checks.push(check);
        }
        Ok(true)
    }

    /// The variables that `body` assigns; none if it changes a list or uses a sensor.
    fn assigned_scalars(&self, body: &[Stmt]) -> Option<Vec<VariableId>> {
        let (mut assigned, mut plain) = (Vec::new(), true);
        each_statement(body, &mut |stmt| {
            plain &= !expressions_of(self.property.monitor, stmt).into_iter().any(reads_sensor);
            match &stmt.kind {
                StmtKind::Assign(id, value) if matches!(value.ty, Type::Scalar(_)) => {
                    assigned.push(*id)
                }
                StmtKind::If { .. } | StmtKind::For { .. } | StmtKind::Alert(_) => {}
                _ => plain = false,
            }
        });
        assigned.sort_unstable();
        assigned.dedup();
        plain.then_some(assigned)
    }

    /// Runs each turn when its item is added, carrying the loop's variables.
    fn move_turns(&mut self, scan: &Scan, changed: &[Changed], checks: &[Check]) -> Option<Folded> {
        let holes: Vec<Term> =
            scan.holes.iter().copied().chain(changed.iter().map(|c| c.hole)).collect();
        let movable = |term| self.is_closed(term, &holes);
        let all_movable = self.growing[scan.lists[0]].end == End::Back
            && changed.iter().all(|c| self.is_closed(c.before_loop, &[]) && movable(c.after_turn))
            && checks.iter().all(|check| movable(check.condition))
            && checks.iter().flat_map(Check::required).all(|t| movable(t) || !self.uses(t, &holes));
        if !all_movable {
            return None;
        }

        // A state starts as zero, so it holds the difference from the variable's first value.
        let (mut accumulators, mut bound) = (Vec::new(), Vec::new());
        for variable in changed {
            let name = &self.property.monitor.variables[variable.id.0].name;
            let state = self.running_state(scan, name, self.space.terms.width(variable.hole));
            let terms = self.terms();
            bound.push((variable.hole, terms.binary(BinaryOp::Xor, state, variable.before_loop)));
            let step = terms.binary(BinaryOp::Xor, variable.after_turn, variable.before_loop);
            accumulators.push(Accumulator { state, step });
        }
        let fired: Vec<Term> =
            checks.iter().map(|_| self.running_state(scan, "fired", 1)).collect();
        let stops = |lowering: &Self, check: &Check| lowering.space.catalog.stops(check.statement);
        let stopping = checks.iter().zip(&fired).filter(|(check, _)| stops(self, check));
        let stopping: Vec<Term> = stopping.map(|(_, &state)| state).collect();
        let mut stopped = self.terms().any(stopping);
        let mut moved = checks.to_vec();
        for (check, &state) in moved.iter_mut().zip(&fired) {
            let fires = self.terms().and_not(check.condition, stopped);
            let first_time = self.terms().and_not(fires, state);
            if stops(self, check) {
                stopped = self.terms().or(stopped, check.condition);
            }
            accumulators.push(Accumulator { state, step: self.terms().or(state, fires) });
            check.condition = state;
            for part in check.values.iter_mut().flat_map(|value| &mut value.parts) {
                let width = self.space.terms.width(*part);
                if self.uses(*part, &holes) && self.is_closed(*part, &holes) {
                    let state = self.running_state(scan, "shown", width);
                    let step = self.terms().choose(first_time, *part, state);
                    accumulators.push(Accumulator { state, step });
                    *part = state;
                } else if self.uses(*part, &holes) {
                    *part = self.terms().unknown(width);
                }
            }
        }
        for accumulator in &mut accumulators {
            accumulator.step = self.terms().substitute(accumulator.step, &bound);
        }

        let states: Vec<Term> = accumulators.iter().map(|a| a.state).collect();
        let now: Vec<(Term, Term)> =
            states.into_iter().zip(self.fold(scan, accumulators)).collect();
        for term in moved.iter_mut().flat_map(Check::terms_mut) {
            *term = now.iter().find(|(state, _)| state == term).map_or(*term, |pair| pair.1);
        }
        // At most one stopping check has fired, and after all the reports that did.
        moved.sort_by_key(|check| stops(self, check));
        let values = bound.iter().map(|&(_, value)| self.terms().substitute(value, &now)).collect();
        Some((values, moved))
    }

    fn summarise(&mut self, scan: &Scan, changed: &[Changed], checks: &[Check]) -> Option<Folded> {
        let (previous, accumulated): (Vec<Changed>, Vec<Changed>) =
            changed.iter().partition(|c| self.is_closed(c.after_turn, &scan.holes));
        let accumulated: Vec<Term> = accumulated.iter().map(|c| c.hole).collect();
        let holes: Vec<Term> =
            scan.holes.iter().copied().chain(changed.iter().map(|c| c.hole)).collect();

        // Which of two statements fires first would depend on the order of the items.
        let mut checks = checks.to_vec();
        if checks.len() > 1 && checks.iter().any(|c| self.space.catalog.stops(c.statement)) {
            return None;
        }
        for check in &mut checks {
            if self.uses(check.condition, &accumulated)
                || check.required().skip(1).any(|part| self.uses(part, &holes))
            {
                return None;
            }
            check.condition = self.on_some_turn(scan, &previous, check.condition)?;
            for part in check.values.iter_mut().flat_map(|value| &mut value.parts) {
                if self.uses(*part, &holes) {
                    *part = self.space.terms.unknown(self.space.terms.width(*part));
                }
            }
        }

        let mut values = Vec::new();
        for variable in changed {
            let others: Vec<Term> =
                accumulated.iter().copied().filter(|&h| h != variable.hole).collect();
            values.push(if !accumulated.contains(&variable.hole) {
                let last = self.at_last_index(scan, variable.after_turn);
                let nonempty = self.scan_is_nonempty(scan);
                self.terms().choose(nonempty, last, variable.before_loop)
            } else if self.uses(variable.after_turn, &others) {
                return None;
            } else {
                self.sticky_flag(scan, &previous, variable)
                    .or_else(|| self.total(scan, variable))?
            });
        }
        Some((values, checks))
    }

    /// Whether `test` holds on some turn, where each of `previous` is set by the turn before.
    fn on_some_turn(&mut self, scan: &Scan, previous: &[Changed], test: Term) -> Option<Term> {
        let previous_holes: Vec<Term> = previous.iter().map(|variable| variable.hole).collect();
        if !self.uses(test, &previous_holes) {
            return self.exists(scan, test);
        }
        if !self.is_closed(test, &[&scan.holes[..], &previous_holes].concat()) {
            return None;
        }
        let mut first_turn: Vec<_> = previous.iter().map(|c| (c.hole, c.before_loop)).collect();
        let (mut accumulators, mut older) = (Vec::new(), Vec::new());
        for (position, &hole) in scan.holes.iter().enumerate() {
            first_turn.push((hole, *self.items(&self.scanned(scan, position)).items.first()?));
            let state = self.running_state(scan, "newest", self.space.terms.width(hole));
            accumulators.push(Accumulator { state, step: hole });
            older.push((hole, state));
        }
        // The loop meets the older of two neighbours first only if the list grows at the back.
        let (earlier_turn, this_turn) = match self.growing[scan.lists[0]].end {
            End::Back => (older, Vec::new()),
            End::Front => (Vec::new(), older),
        };
        let mut neighbours = this_turn;
        for variable in previous {
            neighbours
                .push((variable.hole, self.terms().substitute(variable.after_turn, &earlier_turn)));
        }
        let (started, found) =
            (self.running_state(scan, "started", 1), self.running_state(scan, "pair", 1));
        let nonempty = self.scan_is_nonempty(scan);
        let terms = self.terms();
        let on_pair = terms.substitute(test, &neighbours);
        let on_pair = terms.and(started, on_pair);
        let on_first = terms.substitute(test, &first_turn);
        let on_first = terms.and(nonempty, on_first);
        accumulators.push(Accumulator { state: started, step: terms.flag(true) });
        accumulators.push(Accumulator { state: found, step: terms.or(found, on_pair) });
        let on_later = *self.fold(scan, accumulators).last()?;
        Some(self.terms().or(on_first, on_later))
    }

    /// A flag that turns can only set, or only clear.
    fn sticky_flag(&mut self, scan: &Scan, previous: &[Changed], flag: &Changed) -> Option<Term> {
        if self.space.terms.width(flag.hole) != 1 {
            return None;
        }
        let terms = self.terms();
        let (no, yes) = (terms.flag(false), terms.flag(true));
        let if_clear = terms.substitute(flag.after_turn, &[(flag.hole, no)]);
        let if_set = terms.substitute(flag.after_turn, &[(flag.hole, yes)]);
        if if_set == yes {
            let set = self.on_some_turn(scan, previous, if_clear)?;
            Some(self.terms().or(flag.before_loop, set))
        } else if if_clear == no {
            let clears = terms.not(if_set);
            let cleared = self.on_some_turn(scan, previous, clears)?;
            Some(self.terms().and_not(flag.before_loop, cleared))
        } else {
            None
        }
    }

    /// A variable that each turn combines with something of the item's, by one commuting operator.
    fn total(&mut self, scan: &Scan, variable: &Changed) -> Option<Term> {
        use BinaryOp::{Add, And, Max, Min, Or, SaturatingAdd, Xor};
        let (op, each) =
            [Add, Max, Min, Or, And, Xor, SaturatingAdd].into_iter().find_map(|op| {
                let each = self.contribution(op, variable.after_turn, variable.hole, 0)?;
                self.is_closed(each, &scan.holes).then_some((op, each))
            })?;
        let name = &self.property.monitor.variables[variable.id.0].name;
        let total = match op {
            Min | And => {
                let flipped = self.terms().not(each);
                let total = self.reduce(scan, name, if op == Min { Max } else { Or }, flipped);
                self.terms().not(total)
            }
            _ => self.reduce(scan, name, op, each),
        };
        Some(self.terms().binary(op, variable.before_loop, total))
    }

    /// The `x` for which `term` is `hole op x`.
    fn contribution(&mut self, op: BinaryOp, term: Term, hole: Term, depth: u32) -> Option<Term> {
        const MAX_DEPTH: u32 = 8;
        let width = self.space.terms.width(hole);
        if term == hole {
            let neutral = if matches!(op, BinaryOp::Min | BinaryOp::And) { mask(width) } else { 0 };
            return Some(self.terms().constant(neutral, width));
        }
        match *self.space.terms.node(term) {
            _ if depth > MAX_DEPTH => None,
            Node::Binary(found, a, b) if found == op => {
                let (inner, added) = if self.uses(a, &[hole]) { (a, b) } else { (b, a) };
                let inner = self.contribution(op, inner, hole, depth + 1)?;
                Some(self.terms().binary(op, inner, added))
            }
            Node::If(condition, a, b) => {
                let a = self.contribution(op, a, hole, depth + 1)?;
                let b = self.contribution(op, b, hole, depth + 1)?;
                Some(self.terms().choose(condition, a, b))
            }
            _ => None,
        }
    }
}
