//! Choosing how a term is computed: by one instruction, by one table, or in parts.

use super::arithmetic::held_bits;
use super::{Holder, Mapped, Mapper, Place, Refusal, Step, number};
use crate::monitor::BinaryOp;
use crate::place::term::{Node, Term};

/// With so few values, listing them beats copying them, which ties containers together.
const FEW_VALUES: usize = 16;
pub(super) const MANY_VALUES: usize = 256;
/// A value this narrow is quicker to find from all its comparisons at once than step by step.
const NARROW_BITS: u32 = 3;
/// A stage has 32 instruction slots for all its actions.
const MAX_CHOICES: usize = 8;
/// Far more tables than any chip holds.
const MAX_STEPS: usize = 400;

impl Mapper<'_> {
    /// Adds the steps that leave `term` in `target`, and returns the stage that can read it.
    pub fn compute(&mut self, term: Term, target: &Place) -> Mapped<u32> {
        if self.code.steps.len() > MAX_STEPS {
            return Err(Refusal::too_large(format!("this needs more than {MAX_STEPS} tables")));
        }
        let term = self.unwidened(term);
        if let Some((value, ready)) = self.one_instruction(term, target)? {
            return Ok(self.assign(target, &value, Step::default(), ready));
        }
        if self.is_instruction(term) || self.is_leaf(term) {
            self.place(term)?;
        }
        if let Some(decision) = self.tabulate_as_it_is(term, FEW_VALUES)? {
            return Ok(self.set(target, &decision));
        }
        let bits = self.significant_bits(term);
        if bits == 1 || bits <= NARROW_BITS && self.comparisons(term).len() > 2 {
            let decision = self.decide(term)?;
            return Ok(self.set(target, &decision));
        }
        if matches!(self.terms.node(term), Node::If(..)) && !self.places.contains_key(&term) {
            return self.choose(term, target);
        }
        if !self.only_moves_bits(term)
            && let Some(decision) = self.tabulate_as_it_is(term, MANY_VALUES)?
        {
            return Ok(self.set(target, &decision));
        }
        if self.is_wiring(term) {
            return self.rewire(term, target);
        }
        let expanded = self.arithmetic.expand(self.terms, term)?;
        if expanded == term && !self.is_instruction(term) {
            return Err(Refusal::too_large("this does not fit a table"));
        }
        self.compute(expanded, target)
    }

    /// P4 for `term` if one instruction leaves it in `target`, and the stage that can run it.
    fn one_instruction(&mut self, term: Term, target: &Place) -> Mapped<Option<(String, u32)>> {
        if let Some(value) = self.terms.value(term) {
            return Ok(Some((number(value), 0)));
        }
        if self.is_leaf(term) {
            self.place(term)?;
        }
        // Zeros, a copy and the bits that stay would be three sources for one container.
        let can_take =
            |width| width == target.width || width < target.width && target.width.is_multiple_of(8);
        // The compiler can give a variable that is not a whole container any place that suits.
        let is_free = !target.width.is_multiple_of(8) && !self.is_out_of_reach(term, target);
        if let Some(source) = self.as_slice(term).filter(|it| it.width == target.width && is_free) {
            return Ok(Some((source.text, source.ready)));
        }
        if let Some(source) = self.places.get(&term) {
            let fits = source.kind == Holder::Whole
                && can_take(source.width)
                && held_bits(source.width) == held_bits(target.width);
            let cast = format!("(bit<{}>)", target.width);
            let cast = if source.width == target.width { "" } else { &cast };
            return Ok(fits.then(|| (format!("{cast}{}", source.text), source.ready)));
        }
        let width = self.terms.width(term);
        if width != target.width || !self.arithmetic.instructions.contains(&term) {
            return Ok(None);
        }
        let node = self.terms.node(term).clone();
        // A saturating subtraction takes no constant.
        let takes_constant = !matches!(node, Node::Binary(BinaryOp::SaturatingSubtract, ..));
        let (mut operands, mut ready) = (Vec::new(), 0);
        for operand in node.operands() {
            operands.push(match self.terms.value(operand).filter(|_| takes_constant) {
                Some(value) => format!("{width}w{}", number(value)),
                None => {
                    let place = self.whole(operand, width)?;
                    ready = ready.max(place.ready);
                    place.text
                }
            });
        }
        let text = match node {
            Node::Binary(BinaryOp::Min, ..) => {
                format!("min<bit<{width}>>({})", operands.join(", "))
            }
            Node::Binary(BinaryOp::Max, ..) => {
                format!("max<bit<{width}>>({})", operands.join(", "))
            }
            Node::Binary(op, ..) => operands.join(&format!(" {} ", op.symbol(false))),
            _ => format!("~{}", operands[0]),
        };
        Ok(Some((text, ready)))
    }

    /// A tree of conditionals, as one table with an action for each outcome.
    fn choose(&mut self, root: Term, target: &Place) -> Mapped<u32> {
        let mut outcomes = Vec::new();
        let selector = self.selector(root, &mut outcomes, &mut { 2 * MAX_CHOICES });
        let (mut values, mut ready) = (Vec::new(), 0);
        for &outcome in &outcomes {
            let (value, from) = if target.width == 32 && self.meets_halves(outcome, &outcomes) {
                self.detached(outcome).map(|place| (place.text, place.ready))?
            } else if let Some(found) = self.one_instruction(outcome, target)? {
                found
            } else {
                self.whole(outcome, target.width).map(|place| (place.text, place.ready))?
            };
            values.push(value);
            ready = ready.max(from);
        }
        let mut decision = self.decide(selector)?;
        decision.clamp(values.len() - 1);
        decision.ready = decision.ready.max(ready);
        let subject = self.subject(target);
        Ok(self.branch(&subject, &decision, Step::default(), |outcome| {
            let body = vec![format!("{} = {};", target.text, values[outcome as usize])];
            (format!("{subject}_{}", outcome + 1), body)
        }))
    }

    /// The position in `outcomes` of the one that `term` takes, looking into `room` conditionals.
    fn selector(&mut self, term: Term, outcomes: &mut Vec<Term>, room: &mut usize) -> Term {
        let term = self.unwidened(term);
        if let Node::If(condition, a, b) = *self.terms.node(term)
            && !self.places.contains_key(&term)
            && *room > 0
            && outcomes.len() < MAX_CHOICES
        {
            *room -= 1;
            let [a, b] = [a, b].map(|arm| self.selector(arm, outcomes, room));
            return self.terms.choose(condition, a, b);
        }
        let position = outcomes.iter().position(|&known| known == term).unwrap_or_else(|| {
            outcomes.push(term);
            outcomes.len() - 1
        });
        self.terms.constant(position as u128, 8)
    }
}
