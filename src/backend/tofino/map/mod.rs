//! Mapping terms onto the match-action stages.
//!
//! A stage can match on many bits at once, but runs only one instruction on each container. So as
//! much logic as one TCAM holds becomes a single table, whose rows choose a constant, a copy or an
//! instruction. What is left over is cut into variables, each computed in the same way.

mod arithmetic;
mod compute;
mod containers;
mod cover;
mod decide;
mod emit;
mod flatten;
mod halve;
mod logic;
mod lookup;
mod reuse;
mod sensor;
mod step;
mod wiring;
mod write;

use rustc_hash::{FxHashMap, FxHashSet};

pub use arithmetic::{Arithmetic, slice};
pub use lookup::Settings;
pub use sensor::Access;
pub use step::{Action, Code, Decision, Holder, Lookup, Place, Step};
use step::{Needs, Variable};
pub use write::{Piece, Write};

use crate::backend::names::Names;
use crate::place::Workspace;
use crate::place::term::{Node, Term, Terms};
use crate::source::Span;

/// Why the chip cannot compute something, and what to do instead.
pub struct Refusal {
    pub reason: String,
    pub way_out: &'static str,
    pub span: Option<Span>,
}

impl Refusal {
    pub fn new(reason: impl Into<String>, way_out: &'static str) -> Refusal {
        Refusal { reason: reason.into(), way_out, span: None }
    }

    pub fn at(self, span: Span) -> Refusal {
        Refusal { span: Some(span), ..self }
    }

    pub fn too_large(reason: impl Into<String>) -> Refusal {
        Refusal::new(reason, "try the other mode, a smaller `--max-hops`, or narrower types")
    }
}

pub type Mapped<T> = Result<T, Refusal>;

/// Builds the code of one control.
pub struct Mapper<'a> {
    pub terms: &'a mut Terms,
    pub names: &'a mut Names,
    pub code: Code,
    space: &'a Workspace,
    arithmetic: &'a mut Arithmetic,
    settings: &'a Settings,
    places: FxHashMap<Term, Place>,
    /// Further variables for a term, of other widths or unpacked.
    copies: FxHashMap<(Term, u32), Place>,
    detached: FxHashMap<Term, Place>,
    is_crowded: bool,
    halved: FxHashSet<Term>,
    used_once: FxHashSet<Term>,
    /// Where a term should go if it gets a variable, to save a copy.
    preferred: FxHashMap<Term, Place>,
    /// The sensor accesses that are not yet placed, by the value that they read.
    accesses: FxHashMap<Term, Access>,
    lookups: FxHashMap<lookup::Site, usize>,
    /// What the variables made now are named after.
    purpose: String,
}

impl<'a> Mapper<'a> {
    pub fn new(
        space: &'a Workspace,
        (terms, arithmetic): (&'a mut Terms, &'a mut Arithmetic),
        settings: &'a Settings,
        names: &'a mut Names,
    ) -> Self {
        Mapper {
            terms,
            names,
            space,
            arithmetic,
            settings,
            code: Code::default(),
            places: FxHashMap::default(),
            copies: FxHashMap::default(),
            detached: FxHashMap::default(),
            is_crowded: false,
            halved: FxHashSet::default(),
            used_once: FxHashSet::default(),
            preferred: FxHashMap::default(),
            accesses: FxHashMap::default(),
            lookups: FxHashMap::default(),
            purpose: String::new(),
        }
    }

    /// Says that `term` is already at hand.
    pub fn provide(&mut self, term: Term, place: Place) {
        self.places.insert(term, place);
    }

    pub fn prefer(&mut self, term: Term, place: Place) {
        self.preferred.insert(term, place);
    }

    /// `term`, with only what a table or an instruction can compute.
    pub fn lower(&mut self, term: Term) -> Mapped<Term> {
        self.arithmetic.lower(self.terms, term)
    }

    /// Leaves `term` in `target`, unless it was put there by preference.
    pub fn fill(&mut self, term: Term, target: Place) -> Mapped<()> {
        if self.is_leaf(term) || self.is_instruction(term) {
            self.place(term)?;
        }
        if self.places.get(&term).is_none_or(|place| place.text != target.text) {
            self.preferred.retain(|_, place| place.text != target.text);
            let ready = self.compute(term, &target)?;
            self.places.entry(term).or_insert(Place { ready, ..target });
        }
        Ok(())
    }

    pub fn significant_bits(&mut self, term: Term) -> u32 {
        self.arithmetic.significant_bits(self.terms, term)
    }

    /// A new field of the control's metadata.
    pub fn variable(&mut self, wanted: &str, width: u32) -> Place {
        let name = self.names.unique(wanted);
        let text = format!("{}.{name}", self.names.fixed("tpc_meta"));
        self.code.variables.push(Variable { name, bits: width, is_solitary: width < 32 });
        Place::new(text, width, Holder::Whole)
    }

    /// The preferred place of `term` if that suits an instruction on `width` bits, or a new one.
    fn home(&mut self, term: Term, wanted: &str, width: u32) -> Place {
        let suits = |place: &Place| {
            place.width == width && (width.is_multiple_of(8) || !self.is_instruction(term))
        };
        match self.preferred.get(&term).is_some_and(suits) {
            true => self.preferred.remove(&term),
            false => None,
        }
        .unwrap_or_else(|| self.variable(wanted, width))
    }

    fn variable_for(&mut self, term: Term, width: u32) -> Place {
        let bits = self.significant_bits(term).min(width);
        Place { bits, ..self.variable(&self.name_for(term), width) }
    }

    fn name_for(&self, term: Term) -> String {
        self.terms.name(term).map_or(format!("for_{}", self.purpose), String::from)
    }

    /// Where `term` is, once whatever it takes has been added.
    fn place(&mut self, term: Term) -> Mapped<Place> {
        match self.terms.node(term) {
            _ if self.places.contains_key(&term) => {}
            Node::Lookup(_) => self.look_up(term)?,
            Node::Hole(_) if self.accesses.contains_key(&term) => self.access(term)?,
            Node::Hole(_) => self.configure(term)?,
            _ => {
                let (bits, width) = (self.significant_bits(term), self.terms.width(term));
                let is_narrowed = bits <= 4 && !self.arithmetic.instructions.contains(&term);
                let width = if is_narrowed { bits } else { width };
                let (spent, home) = match self.spent_operand(term)? {
                    Some((operand, place)) => (Some(operand), place),
                    None => (None, self.home(term, &self.name_for(term), width)),
                };
                let mut place = Place { bits, ..home };
                place.ready = match self.terms.node(term) {
                    Node::Hash(_) => self.hash(term, &place)?,
                    _ => self.compute(term, &place)?,
                };
                self.places.retain(|held, _| Some(*held) != spent);
                self.places.insert(term, place);
            }
        }
        Ok(self.places[&term].clone())
    }

    /// `term` in a variable of just `width` bits, which an instruction can read.
    pub fn whole(&mut self, term: Term, width: u32) -> Mapped<Place> {
        let term = self.unwidened(term);
        if self.is_leaf(term) || self.terms.width(term) == width && self.is_instruction(term) {
            self.place(term)?;
        }
        let known = self.places.get(&term).filter(|p| (p.width, p.kind) == (width, Holder::Whole));
        if let Some(place) = known.or(self.copies.get(&(term, width))) {
            return Ok(place.clone());
        }
        let mut place = self.variable_for(term, width);
        place.ready = self.compute(term, &place)?;
        if self.terms.value(term).is_none() {
            self.places.entry(term).or_insert_with(|| place.clone());
        }
        self.copies.insert((term, width), place.clone());
        Ok(place)
    }

    /// Starts on something new, which gives its name to the variables that it needs.
    pub fn begin(&mut self, purpose: &str) {
        self.purpose = purpose.to_owned();
    }

    /// Puts `comments` on the latest step.
    pub fn explain(&mut self, comments: impl IntoIterator<Item = String>) {
        self.code.steps.last_mut().into_iter().zip([comments]).for_each(|(step, comments)| {
            step.comments.extend(comments);
        });
    }

    /// Whether `term` is held, or is what some table or instruction gives anyway.
    pub fn is_at_hand(&mut self, term: Term) -> bool {
        let term = self.unwidened(term);
        self.places.contains_key(&term) || self.is_leaf(term) || self.is_instruction(term)
    }

    fn is_leaf(&self, term: Term) -> bool {
        matches!(self.terms.node(term), Node::Lookup(_) | Node::Hole(_))
    }

    fn is_instruction(&self, term: Term) -> bool {
        self.arithmetic.instructions.contains(&term)
            || matches!(self.terms.node(term), Node::Hash(_))
    }

    /// `term` without the casts that cannot change its value.
    fn unwidened(&mut self, mut term: Term) -> Term {
        while let Node::Cast(inner) = *self.terms.node(term)
            && !self.places.contains_key(&term)
            && self.significant_bits(inner) <= self.terms.width(term)
        {
            term = inner;
        }
        term
    }
}

pub fn number(value: u128) -> String {
    if value < 10 { value.to_string() } else { format!("{value:#x}") }
}
