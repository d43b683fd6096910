//! Forking a run, and merging its parts again.

use super::{Run, Value};
use crate::bits::width_for;
use crate::verify::logic::{Bit, known};

/// With more, a word is decided a bit at a time. Every run through a fork builds all its conditions.
const MAX_LISTED_VALUES: usize = 16;

/// Packets that have left the present statement, with their memory.
pub struct Flow {
    guard: Bit,
    memory: Vec<Value>,
}

/// The sides of one fork that packets may take, and the one that this run follows.
pub struct Decision {
    open: Vec<usize>,
    taken: usize,
}

pub fn next_trail(mut trail: Vec<Decision>) -> Option<Vec<Decision>> {
    while trail.last().map(|last| last.taken + 1 == last.open.len())? {
        trail.pop();
    }
    trail.last_mut()?.taken += 1;
    Some(trail)
}

impl Run<'_> {
    /// Whether no packet is at the present statement. Nothing that is then computed matters.
    pub fn is_dead(&self) -> bool {
        self.guard == Bit::FALSE
    }

    pub(super) fn is_reached(&self) -> bool {
        self.logic.may(self.logic.and(self.path, self.guard))
    }

    /// Follows one of `conditions`, of which exactly one holds for each packet.
    pub fn choose(&mut self, conditions: &[Bit]) -> usize {
        let logic = self.logic;
        if let Some(certain) = conditions.iter().position(|&it| it == Bit::TRUE || self.is_dead()) {
            return certain;
        }
        if self.decided == self.trail.len() {
            let here = logic.and(self.path, self.guard);
            let last = conditions.iter().rposition(|&it| it != Bit::FALSE).unwrap_or(0);
            let may = |&at: &usize| logic.may(logic.and(here, conditions[at]));
            let mut open: Vec<usize> = (0..last).filter(may).collect();
            if open.is_empty() || may(&last) {
                open.push(last);
            }
            self.trail.push(Decision { open, taken: 0 });
        }
        let Decision { open, taken } = &self.trail[self.decided];
        self.decided += 1;
        let condition = conditions[open[*taken]];
        // Packets on the other side of an enclosing branch go with the first run.
        let share = match (open.len(), taken) {
            (1, _) => Bit::TRUE,
            (_, 0) => logic.or(condition, !self.guard),
            _ => logic.and(condition, self.guard),
        };
        self.path = logic.and(self.path, share);
        open[*taken]
    }

    pub fn decide(&mut self, condition: Bit) -> bool {
        self.choose(&[condition, !condition]) == 0
    }

    /// Follows one value of `word`, if that is below `bound`.
    pub fn concrete(&mut self, word: &[Bit], bound: usize) -> Option<usize> {
        if let Some(value) = known(word) {
            return usize::try_from(value).ok().filter(|&value| value < bound);
        }
        if bound > MAX_LISTED_VALUES {
            let is_within = self.decide(self.logic.is_below(word, bound as u64));
            let bits = word.iter().take(width_for(bound as u128) as usize).rev();
            return is_within
                .then(|| bits.fold(0, |high, &bit| high << 1 | usize::from(!self.decide(!bit))));
        }
        let mut conditions: Vec<Bit> =
            (0..bound).map(|it| self.logic.is(word, it as u64)).collect();
        conditions.push(!self.logic.is_below(word, bound as u64));
        Some(self.choose(&conditions)).filter(|&value| value < bound)
    }

    /// Runs `body` for each of `conditions`, of which exactly one holds for each packet.
    pub fn cases(&mut self, conditions: &[Bit], body: &mut dyn FnMut(&mut Self, usize)) {
        let (scope, guard, away) = (self.scope(), self.guard, self.away);
        if !self.merges || conditions.contains(&Bit::TRUE) || self.is_dead() {
            let chosen = self.choose(conditions);
            body(self, chosen);
            return self.close(scope);
        }
        let (before, mut sides) = (self.memory.clone(), Vec::new());
        for (at, &condition) in conditions.iter().enumerate() {
            self.guard = self.logic.and(guard, condition);
            if !self.is_dead() {
                body(self, at);
                self.close(scope);
                let memory = std::mem::replace(&mut self.memory, before.clone());
                sides.extend((!self.is_dead()).then_some((condition, self.flow(memory))));
            }
        }
        self.merge(&sides, scope.0, (guard, away));
    }

    fn flow(&self, memory: Vec<Value>) -> Flow {
        Flow { guard: self.guard, memory }
    }

    /// Takes the packets away from the present statement, until [`Run::rejoin`].
    pub(super) fn leave(&mut self) -> Option<Flow> {
        let flow = (!self.is_dead()).then(|| self.flow(self.memory.clone()))?;
        (self.guard, self.away) = (Bit::FALSE, self.away + 1);
        Some(flow)
    }

    /// What [`Run::rejoin`] needs to know of the start of a construct.
    pub(super) fn mark(&self) -> (Bit, usize) {
        (self.guard, self.away)
    }

    pub(super) fn rejoin(&mut self, mut flows: Vec<Flow>, slots: usize, mark: (Bit, usize)) {
        if flows.is_empty() {
            return;
        }
        flows.extend(self.leave());
        self.away -= flows.len();
        let sides: Vec<_> = flows.into_iter().map(|flow| (flow.guard, flow)).collect();
        self.merge(&sides, slots, mark);
    }

    /// Each side comes with what tells it from the others.
    fn merge(&mut self, sides: &[(Bit, Flow)], slots: usize, (guard, away): (Bit, usize)) {
        self.guard = match self.away == away && !sides.is_empty() {
            true => guard,
            false => self.logic.any(sides.iter().map(|(_, flow)| flow.guard)),
        };
        if let Some(least) = sides.iter().map(|(_, flow)| flow.memory.len()).min() {
            let slot = |at: usize| {
                let cases: Vec<_> =
                    sides.iter().map(|(when, it)| (*when, &it.memory[at])).collect();
                Value::select(self.logic, &cases)
            };
            self.memory = (0..slots.min(least)).map(slot).collect();
        }
    }

    /// Computes what has no effect, for the packets that satisfy `condition`.
    pub fn assuming<T>(&mut self, condition: Bit, body: impl FnOnce(&mut Self) -> T) -> T {
        let (guard, away) = self.mark();
        self.guard = self.logic.and(guard, condition);
        let result = body(self);
        self.guard = match self.away == away {
            true => guard,
            false => self.logic.or(self.guard, self.logic.and(guard, !condition)),
        };
        result
    }
}
