//! The tables that hold statics and settings, and their entries on each switch.

use std::collections::{BTreeSet, HashMap};

use num_bigint::BigUint;
use serde::Serialize;

use super::Request;
use super::names::Names;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::place::Plan;
use crate::place::term::Part;

/// What a parameter of a table's action is set to.
#[derive(Clone, Copy)]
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
    pub body: Vec<String>,
    pub size: usize,
    pub parameters: String,
    #[serde(skip)]
    pub outputs: Vec<Output>,
    /// Whether the first key is the id of the switch whose statics are wanted.
    #[serde(skip)]
    is_copy: bool,
    /// The control that declares it, and a dot.
    #[serde(skip)]
    pub scope: String,
}

impl Table {
    pub fn new(names: &mut Names, subject: &str, is_copy: bool) -> Table {
        let name = names.unique(&format!("{subject}_{}", if is_copy { "copy" } else { "table" }));
        Table { name, action: names.unique(&format!("set_{subject}")), is_copy, ..Table::default() }
    }

    pub fn named(name: String, action: String) -> Table {
        Table { name, action, ..Table::default() }
    }

    pub fn add_parameter(&mut self, parameter: &str, width: u32, output: Output) {
        let comma = if self.outputs.is_empty() { "" } else { ", " };
        self.parameters += &format!("{comma}bit<{width}> {parameter}");
        self.outputs.push(output);
    }

    /// Adds a parameter that the action copies to `variable`.
    pub fn add_output(&mut self, variable: &str, parameter: &str, width: u32, output: Output) {
        self.add_parameter(parameter, width, output);
        self.body.push(format!("{variable} = {parameter};"));
    }

    fn statics(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().filter_map(|output| match output {
            Output::Static(source, _) => Some(*source),
            _ => None,
        })
    }
}

pub struct Filler<'a> {
    plan: &'a Plan,
    request: &'a Request<'a>,
    codes: HashMap<&'a str, HashMap<u128, u128>>,
}

impl<'a> Filler<'a> {
    pub fn new(plan: &'a Plan, request: &'a Request<'a>) -> Self {
        let books = plan.machine.books.iter();
        let codes =
            books.map(|(name, values)| (name.as_str(), values.iter().copied().zip(0..).collect()));
        Filler { plan, request, codes: codes.collect() }
    }

    /// The action for `key` with the statics of `switch`, or with the default ones.
    fn action(&self, table: &Table, switch: Option<usize>, key: &[u128]) -> EntryAction {
        let argument = |output: &Output| match *output {
            Output::SwitchId => {
                switch.map_or(0, |switch| self.request.topology.switches[switch].id.into())
            }
            Output::Rollout(property) => self.request.rollout_of(property) as u128,
            Output::Static(source, part) => {
                let source = &self.plan.space.catalog.statics[source];
                let contents =
                    switch.map_or(source.values.default.as_ref(), |at| source.values.on(at));
                let items =
                    contents.and_then(|contents| contents.get(key)).map_or(&[][..], Vec::as_slice);
                let Part::Item(index) = part else { return items.len() as u128 };
                let value = items.get(index as usize).copied().unwrap_or(0);
                source.book.as_ref().map_or(value, |book| self.codes[book.as_str()][&value])
            }
        };
        let arguments = table.outputs.iter().map(argument).map(BigUint::from).collect();
        EntryAction::Direct(ActionCall {
            action: format!("{}{}", table.scope, table.action),
            arguments,
        })
    }

    /// The entries of `table` on `switch`.
    pub fn fill(&self, table: &Table, switch: usize) -> Vec<Command> {
        let name = format!("{}{}", table.scope, table.name);
        let statics = &self.plan.space.catalog.statics;
        let add = |owner: usize, key: &[u128]| {
            let id = table.is_copy.then_some(self.request.topology.switches[owner].id.into());
            let keys = id.iter().chain(key).map(|&value| KeyMatch::Exact(value.into())).collect();
            let action = self.action(table, Some(owner), key);
            Command::TableAdd(Entry { table: name.clone(), keys, action, priority: None })
        };
        if table.keys.len() == usize::from(table.is_copy) {
            // A copy lists only the switches that depart from the defaults.
            let own = (!table.is_copy).then_some(switch);
            let default = Command::TableSetDefault {
                table: name.clone(),
                action: self.action(table, own, &[]),
            };
            let sources = table.statics().filter(|_| table.is_copy);
            let others: BTreeSet<_> =
                sources.flat_map(|s| statics[s].values.switches.keys()).collect();
            return [default]
                .into_iter()
                .chain(others.into_iter().map(|&owner| add(owner, &[])))
                .collect();
        }
        let all = (0..self.request.topology.switches.len())
            .filter(|&at| self.request.topology.switches[at].checked);
        let owners: Vec<usize> = if table.is_copy { all.collect() } else { vec![switch] };
        let entries = owners
            .into_iter()
            .flat_map(|owner| self.keys(table, owner).into_iter().map(move |key| (owner, key)));
        entries.map(|(owner, key)| add(owner, key)).collect()
    }

    /// The keys that any of the dicts in `table` has on `switch`.
    fn keys(&self, table: &Table, switch: usize) -> BTreeSet<&'a [u128]> {
        let statics = &self.plan.space.catalog.statics;
        let sources: BTreeSet<usize> = table.statics().collect();
        let dicts = sources.into_iter().filter_map(|source| statics[source].values.on(switch));
        dicts.flat_map(|dict| dict.keys()).map(Vec::as_slice).collect()
    }

    /// Room for twice the entries that any of `switches` has now.
    pub fn size(&self, table: &Table, switches: &[usize]) -> usize {
        const SMALLEST: usize = 1024;
        let most = match table.is_copy {
            true => switches.first().map(|&switch| self.fill(table, switch).len()),
            false => switches.iter().map(|&switch| self.keys(table, switch).len()).max(),
        };
        (2 * most.unwrap_or(0)).next_power_of_two().max(SMALLEST)
    }
}
