//! Making one gate of those that are equal under a condition.
//!
//! Decision diagrams see a wide sum or comparison only as a stand-in, and SAT is slow to find that two
//! of them are equal. But their operands have small diagrams. Once those are the same gates, building
//! the operation again gives the same gates too.

use rustc_hash::FxHashMap;

use super::diagrams::Position;
use super::{Bit, Gate, Logic};

/// A gate, and whether it lies inside an opaque operation, where no diagram may be built.
type Place = (usize, bool);

pub struct Sweeper<'l> {
    logic: &'l Logic,
    given: Bit,
    swept: FxHashMap<Place, Bit>,
    /// The first bit that was seen with each diagram, among the packets of `given`.
    by_diagram: FxHashMap<u32, Bit>,
}

impl Logic {
    pub fn sweeper(&self, given: Bit) -> Sweeper<'_> {
        Sweeper {
            logic: self,
            given,
            swept: FxHashMap::default(),
            by_diagram: FxHashMap::default(),
        }
    }

    /// Its diagram's number, which may change, and whether that has no stand-in.
    fn diagram(&self, bit: Bit) -> Option<(u32, bool)> {
        self.diagrams.as_ref()?.borrow_mut().identity(self, bit)
    }

    /// Whether decision diagrams can settle all that is asked of it.
    pub fn is_plain(&self, bit: Bit) -> bool {
        bit.known().is_some() || self.diagram(bit).is_none_or(|it| it.1)
    }
}

impl Sweeper<'_> {
    /// A bit that equals `root` wherever the given condition holds.
    pub fn sweep(&mut self, root: Bit) -> Bit {
        let mut waiting = Vec::from_iter(self.known(root, false).err());
        while let Some(&place) = waiting.last().filter(|_| !self.logic.is_stopped()) {
            match self.rebuild(place) {
                Ok(bit) => {
                    self.swept.insert(place, bit);
                    waiting.pop();
                }
                Err(operand) => waiting.push(operand),
            }
        }
        self.known(root, false).unwrap_or(root)
    }

    /// Fails with the place that is to be swept first.
    fn known(&self, bit: Bit, is_inside: bool) -> Result<Bit, Place> {
        let node = self.logic.node(bit.gate());
        let is_step = matches!(node.gate, Gate::And(..) | Gate::Xor(..)) && !node.is_operand;
        let place = (bit.gate(), is_inside && is_step);
        self.swept.get(&place).map(|it| it.negated_if(bit.is_negated())).ok_or(place)
    }

    fn rebuild(&mut self, place: Place) -> Result<Bit, Place> {
        let (logic, (at, is_inside)) = (self.logic, place);
        let (node, own) = (logic.node(at), Bit((at as u32) << 1));
        if let Some(constant) = (!is_inside).then(|| self.constant(own)).flatten() {
            return Ok(constant);
        }
        let is_done = !is_inside && logic.is_plain(own) && !self.is_decided(node.gate);
        let operand = |bit| self.known(bit, is_inside || node.is_opaque);
        let built = match node.gate {
            _ if is_done => own,
            Gate::False | Gate::Input { .. } => own,
            Gate::And(a, b) => match operand(a)? {
                Bit::FALSE => Bit::FALSE,
                a => logic.and(a, operand(b)?),
            },
            Gate::Xor(a, b) => logic.xor(operand(a)?, operand(b)?),
            Gate::Choice(c, a, b) => match operand(c)? {
                Bit::TRUE => operand(a)?,
                Bit::FALSE => operand(b)?,
                c => logic.either(c, operand(a)?, operand(b)?),
            },
        };
        if is_inside {
            return Ok(built);
        } else if node.is_opaque {
            logic.hide(&[built]);
        }
        // Each comparison copies the condition's diagram, so they are kept for where they pay.
        let is_compared = (is_done || node.is_operand) && !self.is_free(built);
        let first = if is_compared { self.first_alike(built) } else { built };
        logic.gates.borrow_mut().nodes[first.gate()].is_operand |= node.is_operand;
        Ok(first)
    }

    /// Whether the condition makes it pass one of its operands on.
    fn is_decided(&self, gate: Gate) -> bool {
        match gate {
            Gate::And(a, b) => self.constant(a).or_else(|| self.constant(b)).is_some(),
            Gate::Choice(condition, ..) => self.constant(condition).is_some(),
            _ => false,
        }
    }

    /// Whether it is a variable of its own, behind the packet's.
    fn is_free(&self, bit: Bit) -> bool {
        let node = self.logic.node(bit.gate());
        let Gate::Input { input, .. } = node.gate else { return node.is_opaque };
        matches!(self.logic.inputs.borrow()[input as usize].position, Position::Back)
    }

    fn constant(&self, bit: Bit) -> Option<Bit> {
        let never = |it| !self.logic.may(self.logic.and(self.given, it));
        [Bit::FALSE, Bit::TRUE].into_iter().find(|&it| never(self.logic.xor(bit, it)))
    }

    fn first_alike(&mut self, bit: Bit) -> Bit {
        let (logic, given) = (self.logic, self.given);
        if let Some(constant) = self.constant(bit) {
            return constant;
        }
        let Some([(holds, _), (fails, _)]) = logic
            .diagram(logic.and(given, bit))
            .zip(logic.diagram(logic.and(given, !bit)))
            .map(<[_; 2]>::from)
        else {
            return bit;
        };
        let first = *self.by_diagram.entry(holds).or_insert(bit);
        // Numbers are used again once nodes have been freed, so they only suggest.
        if first == bit || logic.may(logic.and(given, logic.xor(first, bit))) {
            self.by_diagram.extend([(holds, bit), (fails, !bit)]);
            return bit;
        }
        first
    }
}
