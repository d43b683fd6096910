//! Sensors as register actions.
//!
//! A register action can test its cell twice and compute two new values, from at most two inputs.
//! All else is decided before it: a table picks the action, and earlier steps compute the inputs.

use super::arithmetic::container_for;
use super::{Holder, Mapped, Mapper, Needs, Refusal, Step};
use crate::monitor::BinaryOp::{self, *};
use crate::place::term::{Node, Term};

const MAX_ACTIONS: usize = 4;
/// Of each: inputs, comparisons and new values.
const MAX_PARTS: usize = 2;
/// The updates are listed for each outcome of this many conditions.
const MAX_CONDITIONS: usize = 6;

/// One read of a cell, and the write that follows it.
#[derive(Clone)]
pub struct Access {
    /// By position in the catalog.
    pub sensor: usize,
    pub index: Term,
    pub old: Term,
    pub new: Term,
    /// Stands for the new value, where that is wanted instead of the old.
    pub stored: Option<Term>,
}

/// What a register action does for one outcome of the conditions that do not read the cell.
#[derive(Default)]
struct Update {
    /// P4, in which `$0` and `$1` stand for the inputs.
    text: String,
    inputs: Vec<Term>,
    tests: Vec<Term>,
    results: Vec<Term>,
}

fn too_complex() -> Refusal {
    Refusal::new(
        "a Tofino register cannot make this update",
        "it can compare its cell twice, and add, subtract or store, using two other values",
    )
}

impl Mapper<'_> {
    /// Runs the sensors, each after those whose readings it uses. `roots` are all else that this
    /// control will compute.
    pub fn start(&mut self, roots: &[Term], accesses: Vec<Access>) -> Mapped<()> {
        let roots = roots.iter().map(|&root| self.lower(root)).collect::<Mapped<Vec<_>>>()?;
        let sensors =
            accesses.iter().flat_map(|it| [it.index, it.new]).map(|term| self.lower(term));
        if let Ok(sensors) = sensors.collect::<Mapped<Vec<_>>>() {
            self.count_uses(&roots, &sensors);
        }
        let readings: Vec<Term> = accesses.iter().map(|it| it.stored.unwrap_or(it.old)).collect();
        self.accesses.extend(readings.iter().copied().zip(accesses));
        readings.into_iter().try_for_each(|reading| self.place(reading).map(drop))
    }

    pub(super) fn access(&mut self, reading: Term) -> Mapped<()> {
        let Some(Access { sensor, index, old, new, stored }) = self.accesses.remove(&reading)
        else {
            return Ok(());
        };
        let sensor = &self.space.catalog.sensors[sensor];
        let size = self.terms.width(old);
        let mut shapes: Vec<String> = Vec::new();
        let [selector, inputs @ ..] = self.split(new, old, &mut shapes, MAX_CONDITIONS)?;
        if shapes.len() > MAX_ACTIONS {
            return Err(too_complex());
        }
        self.begin(&sensor.name);
        let selector = self.lower(selector)?;
        let mut decision = self.decide(selector)?;
        decision.clamp(shapes.len() - 1);
        let has_one_input = shapes.iter().all(|shape| !shape.contains("$1"));
        for (position, input) in inputs.into_iter().enumerate() {
            let mark = format!("${position}");
            if shapes.iter().any(|shape| shape.contains(&mark)) {
                let input = self.lower(input)?;
                let text = match self.terms.value(input).filter(|value| *value < 8) {
                    Some(small) => small.to_string(),
                    None => {
                        // The register widens a lone input by itself, which saves a stage.
                        let narrower = self.places.get(&self.terms.unwidened(input)).filter(|it| {
                            has_one_input
                                && it.kind == Holder::Whole
                                && it.width == 16
                                && size == 32
                        });
                        let (place, cast) = match narrower.cloned() {
                            Some(place) => (place, format!("(bit<{size}>)")),
                            None => (self.whole(input, size)?, String::new()),
                        };
                        decision.ready = decision.ready.max(place.ready);
                        cast + &place.text
                    }
                };
                shapes.iter_mut().for_each(|shape| *shape = shape.replace(&mark, &text));
            }
        }
        let index_bits = crate::bits::width_for((sensor.cells - 1).into()).max(1);
        let index = self.terms.cast(index, index_bits);
        let index = self.lower(index)?;
        let index = match self.terms.value(index) {
            Some(cell) => cell.to_string(),
            None => {
                let place = self.whole(index, index_bits)?;
                decision.ready = decision.ready.max(place.ready);
                place.text
            }
        };

        let (cell, index_type) = (format!("bit<{size}>"), format!("bit<{index_bits}>"));
        let register = self.names.unique(&sensor.name);
        let needs = Needs { registers: 1, hash_units: 1, ..Needs::default() };
        let mut step = Step { needs, ..Step::default() };
        step.declarations
            .push(format!("Register<{cell}, {index_type}>({}) {register};", sensor.cells));
        let mut actions = vec![String::new(); shapes.len()];
        for shape in decision.values().into_iter().map(|shape| shape as usize) {
            actions[shape] = self.names.unique(&format!("{}_update", sensor.name));
            let head = format!("void apply(inout {cell} tpc_cell, out {cell} tpc_result)");
            step.declarations.extend([
                format!(
                    "RegisterAction<{cell}, {index_type}, {cell}>({register}) {} = {{",
                    actions[shape]
                ),
                self.names.fixed(&format!("    {head} {{")),
            ]);
            let mut lines: Vec<&str> = shapes[shape].lines().collect();
            let read = self.names.fixed("tpc_result = tpc_cell;");
            lines.insert(if stored.is_some() { lines.len() } else { 0 }, &read);
            step.declarations.extend(lines.into_iter().map(|line| format!("        {line}")));
            step.declarations.extend(["    }", "};"].map(String::from));
        }
        let mut place = self.home(reading, &format!("{}_reading", sensor.name), size);
        place.ready = self.branch(&sensor.name, &decision, step, |shape| {
            let call = format!("{} = {}.execute({index});", place.text, actions[shape as usize]);
            (format!("{}_{}", sensor.name, shape + 1), vec![call])
        });
        self.places.insert(reading, place);
        Ok(())
    }

    /// Which of `shapes` gives `new`, and its two inputs, as terms that do not read the cell.
    fn split(
        &mut self,
        new: Term,
        old: Term,
        shapes: &mut Vec<String>,
        room: usize,
    ) -> Mapped<[Term; 3]> {
        let reads_cell = self.terms.tainted([new], |term| term == old);
        let parts = self.terms.reachable_until([new], |term| !reads_cell.contains(&term));
        let mut conditions = parts.iter().rev().filter(|part| reads_cell.contains(part)).flat_map(
            |&part| match *self.terms.node(part) {
                Node::If(condition, ..) => vec![condition],
                Node::Binary(And | Or, a, b) if self.terms.width(part) == 1 => vec![a, b],
                _ => Vec::new(),
            },
        );
        if let Some(condition) = conditions.find(|condition| !reads_cell.contains(condition)) {
            let room = room.checked_sub(1).ok_or_else(too_complex)?;
            let [holds, fails] = [true, false].map(|value| {
                let flag = self.terms.flag(value);
                self.terms.substitute(new, &[(condition, flag)])
            });
            let (a, b) =
                (self.split(holds, old, shapes, room)?, self.split(fails, old, shapes, room)?);
            // An input that a shape does not read may be anything.
            return Ok([0, 1, 2].map(|at| match (a[at] == old, b[at] == old) {
                (true, _) => b[at],
                (_, true) => a[at],
                _ => self.terms.choose(condition, a[at], b[at]),
            }));
        }
        let mut update = Update::default();
        update.text = self.statement(new, old, &mut update)?;
        if [&update.inputs, &update.tests, &update.results]
            .iter()
            .any(|parts| parts.len() > MAX_PARTS)
        {
            return Err(too_complex());
        }
        let shape = shapes.iter().position(|known| *known == update.text).unwrap_or_else(|| {
            shapes.push(update.text);
            shapes.len() - 1
        });
        let input = |at: usize| update.inputs.get(at).copied().unwrap_or(old);
        Ok([self.terms.constant(shape as u128, 8), input(0), input(1)])
    }

    /// The cell itself. One of an odd width has a container's, and its value is the low bits.
    fn is_cell(&self, term: Term, old: Term) -> bool {
        term == old || *self.terms.node(term) == Node::Cast(old)
    }

    /// P4 that stores `new` in the cell.
    fn statement(&mut self, new: Term, old: Term, update: &mut Update) -> Mapped<String> {
        let cell = self.names.fixed("tpc_cell");
        let indented =
            |text: String| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
        match *self.terms.node(new) {
            _ if self.is_cell(new, old) => Ok(String::new()),
            Node::If(condition, a, b) if self.terms.mentions(condition, |term| term == old) => {
                let test = self.test(condition, old, update)?;
                let [a, b] = [self.statement(a, old, update)?, self.statement(b, old, update)?];
                Ok(match (a.is_empty(), b.is_empty()) {
                    (_, true) => format!("if ({test}) {{\n{}}}", indented(a)),
                    (true, _) => format!("if (!({test})) {{\n{}}}", indented(b)),
                    _ => format!("if ({test}) {{\n{}}} else {{\n{}}}", indented(a), indented(b)),
                })
            }
            _ => {
                remember(&mut update.results, new);
                Ok(format!("{cell} = {};", self.value(new, old, update)?))
            }
        }
    }

    fn test(&mut self, condition: Term, old: Term, update: &mut Update) -> Mapped<String> {
        match *self.terms.node(condition) {
            Node::Not(inner) => Ok(format!("!({})", self.test(inner, old, update)?)),
            Node::Binary(op @ (And | Or), a, b) => {
                let (a, b) = (self.test(a, old, update)?, self.test(b, old, update)?);
                Ok(format!("({a}) {} ({b})", op.symbol(true)))
            }
            Node::Binary(op @ (Equal | Less), a, b)
                if self.terms.width(a) == self.terms.width(old) =>
            {
                remember(&mut update.tests, condition);
                let (a, b) = (self.operand(a, old, update)?, self.operand(b, old, update)?);
                Ok(format!("{a} {} {b}", op.symbol(false)))
            }
            _ => Err(too_complex()),
        }
    }

    fn value(&mut self, term: Term, old: Term, update: &mut Update) -> Mapped<String> {
        let is_exact = self.terms.width(term) == self.terms.width(old);
        let reads_cell = self.terms.mentions(term, |part| part == old);
        match *self.terms.node(term) {
            Node::Not(a) if reads_cell => Ok(format!("~{}", self.operand(a, old, update)?)),
            Node::Binary(op, a, b) if reads_cell && is_register_operation(op, is_exact) => {
                let (a, b) = (self.operand(a, old, update)?, self.operand(b, old, update)?);
                Ok(match op {
                    Min => format!("min({a}, {b})"),
                    Max => format!("max({a}, {b})"),
                    _ => format!("{a} {} {b}", op.symbol(false)),
                })
            }
            _ => self.operand(term, old, update),
        }
    }

    fn operand(&mut self, term: Term, old: Term, update: &mut Update) -> Mapped<String> {
        let size = self.terms.width(old);
        if self.is_cell(term, old) {
            return Ok(self.names.fixed("tpc_cell"));
        }
        if self.terms.mentions(term, |part| part == old) {
            return Err(too_complex());
        }
        Ok(match self.terms.value(term).filter(|value| *value < 8) {
            Some(small) => format!("{size}w{small}"),
            None => format!("${}", remember(&mut update.inputs, self.terms.cast(term, size))),
        })
    }
}

/// `is_exact` says whether the sensor fills its cell; the spare bits of one that does not may be set.
fn is_register_operation(op: BinaryOp, is_exact: bool) -> bool {
    matches!(op, Add | Subtract | And | Or | Xor)
        || is_exact && matches!(op, SaturatingAdd | SaturatingSubtract | Min | Max)
}

fn remember(known: &mut Vec<Term>, term: Term) -> usize {
    known.iter().position(|&other| other == term).unwrap_or_else(|| {
        known.push(term);
        known.len() - 1
    })
}

impl Access {
    /// The width of the register's cells for a sensor of `width` bits.
    pub fn cell_width(width: u32) -> Mapped<u32> {
        container_for(width).ok_or_else(|| {
            Refusal::new("a Tofino register holds at most 32 bits", "use a narrower type")
        })
    }
}
