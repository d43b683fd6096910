//! The tables and actions of one control, in the order in which they are applied.

use serde::Serialize;

use super::containers::SharedByte;
use crate::backend::tables::Table;

/// Where a value is held.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub width: u32,
    /// How many of its low bits can be set.
    pub bits: u32,
    pub kind: Holder,
    /// The first stage that can read it.
    pub ready: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// Has containers to itself, so instructions can read it.
    Whole,
    /// Shares its bytes with other fields, so that only a key or a hash can read it freely.
    Packed,
    /// Is in a header stack, whose elements may fill a group of containers. Nothing may join them.
    Stacked,
    Bool,
}

impl Place {
    pub fn new(text: String, width: u32, kind: Holder) -> Place {
        Place { text, width, bits: width, kind, ready: 0 }
    }

    pub fn slice(&self, high: u32, low: u32) -> String {
        match (high + 1 - low == self.width, self.text.starts_with('(')) {
            (true, _) => self.text.clone(),
            (_, true) => format!("({})[{high}:{low}]", self.text),
            (_, false) => format!("{}[{high}:{low}]", self.text),
        }
    }
}

#[derive(Serialize)]
pub struct Action {
    pub name: String,
    pub parameters: String,
    pub body: Vec<String>,
}

/// A value, tabulated: the first row that matches gives it.
#[derive(Default)]
pub struct Decision {
    pub keys: Vec<String>,
    pub key_bits: u32,
    pub rows: Vec<(String, u128)>,
    pub otherwise: u128,
    pub ready: u32,
}

impl Decision {
    /// A part that was cut off can seem to take more values than it does.
    pub fn clamp(&mut self, most: usize) {
        let values = self.rows.iter_mut().map(|row| &mut row.1).chain([&mut self.otherwise]);
        values.for_each(|value| *value = (*value).min(most as u128));
    }

    /// Each once, in order.
    pub fn values(&self) -> Vec<u128> {
        let mut values: Vec<u128> = self.rows.iter().map(|row| row.1).collect();
        values.push(self.otherwise);
        values.sort_unstable();
        values.dedup();
        values
    }
}

/// A table with constant entries or, with no keys, a call of `otherwise`.
#[derive(Default, Serialize)]
pub struct Step {
    pub name: String,
    pub comments: Vec<String>,
    /// Externs that its actions use.
    pub declarations: Vec<String>,
    pub actions: Vec<Action>,
    pub keys: Vec<String>,
    pub rows: Vec<String>,
    pub otherwise: String,
    /// The place that it writes, if that is all that it does.
    #[serde(skip)]
    pub only_sets: Option<String>,
    #[serde(skip)]
    pub needs: Needs,
    /// The first stage that can read what it writes.
    #[serde(skip)]
    pub ready: u32,
}

/// A table that the control plane fills.
#[derive(Serialize)]
pub struct Lookup {
    #[serde(flatten)]
    pub table: Table,
    /// The action for a missing key, and its statements.
    pub miss: String,
    pub clears: Vec<String>,
    /// The variables of its results that may share a container, by position.
    #[serde(skip)]
    pub narrow_results: Vec<usize>,
    #[serde(skip)]
    pub key_widths: Vec<u32>,
    #[serde(skip)]
    pub ready: u32,
}

/// What a table takes of a stage.
#[derive(Default, Clone, Copy)]
pub struct Needs {
    pub ternary_bytes: u32,
    /// Of 16 bits each.
    pub hash_units: u32,
    pub registers: u32,
}

/// An estimate of the stages that a control takes, were it alone on the chip.
#[derive(Default)]
pub struct Stages(Vec<[u32; 5]>);

impl Stages {
    /// Logical tables, ternary tables, bytes of ternary keys, hash units and registers in a stage.
    const ROOM: [u32; 5] = [16, 8, 66, 6, 4];

    /// Gives a table the first stage from `earliest` that has room, and returns the one after it.
    pub fn place(&mut self, earliest: u32, needs: Needs) -> u32 {
        let Needs { ternary_bytes, hash_units, registers } = needs;
        let wanted = [1, ternary_bytes.min(1), ternary_bytes, hash_units, registers];
        let fits = |used: &[u32; 5]| (0..5).all(|at| used[at] + wanted[at] <= Self::ROOM[at]);
        let mut stage = earliest as usize;
        while self.0.get(stage).is_some_and(|used| !fits(used)) {
            stage += 1;
        }
        self.0.resize(self.0.len().max(stage + 1), [0; 5]);
        self.0[stage].iter_mut().zip(wanted).for_each(|(used, more)| *used += more);
        stage as u32 + 1
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }
}

#[derive(Serialize)]
pub struct Variable {
    pub name: String,
    pub bits: u32,
    /// Two tables in one stage cannot write one container, so a narrow one must not share its own.
    pub is_solitary: bool,
}

#[derive(Default, Serialize)]
pub struct Code {
    pub variables: Vec<Variable>,
    /// Words of 32 bits that go into two containers.
    pub halved: Vec<String>,
    pub shared_bytes: Vec<SharedByte>,
    /// Narrow variables that go into containers of 16 bits.
    pub in_half_words: Vec<String>,
    pub lookups: Vec<Lookup>,
    pub steps: Vec<Step>,
    /// The statements that apply the above, operands first.
    #[serde(skip)]
    pub applied: Vec<String>,
    #[serde(skip)]
    pub stages: Stages,
}

impl Code {
    /// Whether `statement` applies a table of the first stage that uses no extern, and no field of `header`.
    pub fn is_first_and_apart(&self, statement: &str, header: &str) -> bool {
        let Some(name) = statement.strip_suffix(".apply();") else { return false };
        let is_apart = |texts: &[String]| texts.iter().all(|it| !it.contains(header));
        let mut steps = self.steps.iter().filter(|it| it.name == name && it.ready == 1);
        let mut lookups = self.lookups.iter().filter(|it| it.table.name == name && it.ready == 1);
        steps.any(|step| {
            let mut bodies = step.actions.iter().map(|action| &action.body);
            step.declarations.is_empty() && is_apart(&step.keys) && bodies.all(|it| is_apart(it))
        }) || lookups.any(|it| is_apart(&it.table.keys) && is_apart(&it.clears))
    }
}
