//! The tables that hold statics and settings, and their entries on each switch.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize, Serializer};

use super::Request;
use super::interface::Design;
use super::names::Names;
use super::prefixes;
use super::statics::{Row, StaticValues};
use crate::monitor::StaticType;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::place::term::Part;

/// What a parameter of a table's action is set to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Output {
    SwitchId,
    /// That of the property of this number.
    Rollout(usize),
    /// By position in the catalog.
    Static(usize, Part),
}

#[derive(Default, Serialize)]
pub struct Table {
    pub name: String,
    pub action: String,
    pub keys: Vec<String>,
    /// Each key's kind of match.
    pub kinds: Vec<&'static str>,
    pub body: Vec<String>,
    pub size: usize,
    #[serde(serialize_with = "comma_separated")]
    pub parameters: Vec<String>,
    #[serde(skip)]
    pub outputs: Vec<Output>,
    /// Whether the first key is the id of the switch whose statics are wanted.
    #[serde(skip)]
    is_copy: bool,
    /// Set if some key is a prefix.
    #[serde(skip)]
    pub prefixed: Option<StaticType>,
    /// The control that declares it, and a dot.
    #[serde(skip)]
    pub scope: String,
}

/// What the entries of a [`Table`] mean, for reading them back.
#[derive(Clone, Serialize, Deserialize)]
pub struct TableLayout {
    /// This and the action's are control-plane names.
    pub name: String,
    pub action: String,
    /// Whether the first key is the id of the switch whose statics are wanted.
    pub is_copy: bool,
    /// Whether it has keys beside that.
    pub is_keyed: bool,
    /// Set if some key is a prefix.
    pub prefixed: Option<StaticType>,
    pub outputs: Vec<Output>,
}

fn comma_separated<S: Serializer>(parts: &[String], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&parts.join(", "))
}

impl TableLayout {
    /// The stored key that an entry's fields after any switch's id stand for, unless `deploy` would not
    /// write that entry.
    pub fn stored_key(&self, fields: &[KeyMatch], priority: Option<u32>) -> Option<Vec<u128>> {
        let exact =
            |it: &KeyMatch| if let KeyMatch::Exact(it) = it { it.try_into().ok() } else { None };
        match &self.prefixed {
            Some(ty) => prefixes::stored_key(ty, fields, priority),
            None => fields.iter().map(exact).collect(),
        }
    }
}

impl Table {
    pub fn new(names: &mut Names, subject: &str, is_copy: bool) -> Table {
        let name = names.unique(&format!("{subject}_{}", if is_copy { "copy" } else { "table" }));
        Table { name, action: names.unique(&format!("set_{subject}")), is_copy, ..Table::default() }
    }

    pub fn named(name: String, action: String) -> Table {
        Table { name, action, ..Table::default() }
    }

    /// Adds the next key, and gives its kind of match.
    pub fn add_kind(&mut self) -> &'static str {
        let position = self.kinds.len().checked_sub(self.is_copy.into());
        let ty = self
            .prefixed
            .as_ref()
            .filter(|ty| position.is_some_and(|at| ty.prefixes.contains(&at)));
        let kind = ty.map_or("exact", prefixes::match_kind);
        self.kinds.push(kind);
        kind
    }

    pub fn add_parameter(&mut self, parameter: &str, width: u32, output: Output) {
        self.parameters.push(format!("bit<{width}> {parameter}"));
        self.outputs.push(output);
    }

    /// Adds a parameter that the action copies to `variable`.
    pub fn add_output(&mut self, variable: &str, parameter: &str, width: u32, output: Output) {
        self.add_parameter(parameter, width, output);
        self.body.push(format!("{variable} = {parameter};"));
    }

    pub fn layout(&self) -> TableLayout {
        let [name, action] = [&self.name, &self.action].map(|it| format!("{}{it}", self.scope));
        let (is_copy, is_keyed) = (self.is_copy, self.is_keyed());
        let (prefixed, outputs) = (self.prefixed.clone(), self.outputs.clone());
        TableLayout { name, action, is_copy, is_keyed, prefixed, outputs }
    }

    fn sources(&self) -> Vec<usize> {
        let sources = self.outputs.iter().filter_map(|output| match output {
            Output::Static(source, _) => Some(*source),
            _ => None,
        });
        sources.collect()
    }

    /// Whether it has keys beside a switch's id.
    fn is_keyed(&self) -> bool {
        self.keys.len() > usize::from(self.is_copy)
    }
}

/// Turns the rows of statics into the entries of P4 tables.
pub struct TableFiller<'a> {
    statics: &'a StaticValues,
    request: &'a Request<'a>,
}

impl<'a> TableFiller<'a> {
    pub fn new(design: &Design<'a>) -> Self {
        TableFiller { statics: design.statics, request: design.framing.request }
    }

    /// The action for `key` with the statics of `switch`, or with the default ones.
    fn action(&self, table: &Table, switch: Option<usize>, key: &[u128]) -> EntryAction {
        let argument = |output: &Output| match *output {
            Output::SwitchId => {
                switch.and_then(|at| self.statics.switch_ids[at]).map_or(0, u128::from)
            }
            Output::Rollout(property) => self.request.rollout_of(property) as u128,
            Output::Static(source, part) => self.statics.look_up((source, part), switch, key),
        };
        let arguments = table.outputs.iter().map(argument).map(BigUint::from).collect();
        EntryAction::Direct(ActionCall {
            action: format!("{}{}", table.scope, table.action),
            arguments,
        })
    }

    fn rows(&self, table: &Table, switch: usize) -> Vec<Row<'a>> {
        match (table.is_keyed(), table.is_copy) {
            (true, is_copy) => self.statics.keyed_rows(&table.sources(), is_copy, switch),
            (false, true) => self.statics.departing_rows(&table.sources()),
            (false, false) => Vec::new(),
        }
    }

    /// The entries of `table` on `switch`.
    pub fn fill(&self, table: &Table, switch: usize) -> Vec<Command> {
        let name = format!("{}{}", table.scope, table.name);
        let default = (!table.is_keyed()).then(|| Command::TableSetDefault {
            table: name.clone(),
            action: self.action(table, (!table.is_copy).then_some(switch), &[]),
        });
        let entries = self.rows(table, switch).into_iter().map(|row| {
            let exact = row.table_keys().map(|value| KeyMatch::Exact(value.into()));
            let (keys, priority) = match &table.prefixed {
                None => (exact.collect(), None),
                Some(ty) => {
                    let keys =
                        exact.take(table.is_copy.into()).chain(prefixes::matches(ty, row.key));
                    (keys.collect(), prefixes::priority(ty, row.key))
                }
            };
            let action = self.action(table, Some(row.owner), row.key);
            Command::TableAdd(Entry { table: name.clone(), keys, action, priority })
        });
        default.into_iter().chain(entries).collect()
    }

    /// Room for twice the entries that any of `switches` has now.
    pub fn size(&self, table: &Table, switches: &[usize]) -> usize {
        const SMALLEST: usize = 1024;
        // A copy is the same on every switch.
        let unlike = switches.iter().take(if table.is_copy { 1 } else { usize::MAX });
        let most = unlike.map(|&switch| self.rows(table, switch).len()).max().unwrap_or(0);
        (2 * most).next_power_of_two().max(SMALLEST)
    }
}
