//! Table entries as facts, and finding the fact behind a lookup.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::loaded::{Index, Loaded};
use super::{FactId, Facts, Kind, ThingId};
use crate::cover::value::Value;
use crate::network::entries::{Catalog, Command, EntryAction, KeyMatch, write_commands};
use crate::p4::typed::{Program, Table};
use crate::verify::execute::width_of;
use crate::verify::snapshot::Origin;

fn short(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

impl Facts {
    /// The entry of `table` that a symbolic lookup names.
    pub fn entry(&self, switch: usize, table: &str, origin: Origin) -> Option<FactId> {
        let index = &self.entries[switch];
        match origin {
            Origin::Command(position) => index.by_position.get(&position).copied(),
            Origin::Program(position) => index.declared.get(table)?.get(position).copied(),
        }
    }

    /// The fact behind each table's handles, and with no handle its default action, on a switch that
    /// was given `commands`. These may be more or fewer than the project's own.
    pub fn handles(
        &self,
        switch: usize,
        commands: &[Command],
        catalog: &Catalog,
    ) -> FxHashMap<String, FxHashMap<Option<u32>, FactId>> {
        let index = &self.entries[switch];
        let mut tables = FxHashMap::<&str, (u32, FxHashMap<_, _>)>::default();
        for (table, facts) in &index.declared {
            let handles = (0..).map(Some).zip(facts.iter().copied());
            tables.insert(table, (facts.len() as u32, handles.collect()));
        }
        for command in commands {
            let (table, is_added) = match command {
                Command::TableAdd(entry) => (&entry.table, true),
                Command::TableSetDefault { table, .. } => (table, false),
                // Handles start again from zero, and the default action stays.
                Command::TableClear { table } => {
                    let (count, handles) = tables.entry(table).or_default();
                    *count = 0;
                    handles.retain(|handle, _| handle.is_none());
                    continue;
                }
                _ => continue,
            };
            let (count, handles) = tables.entry(table).or_default();
            let fact = index.by_command.get(&write_commands([command], catalog));
            handles.extend(fact.map(|&fact| (is_added.then_some(*count), fact)));
            *count += u32::from(is_added);
        }
        tables.into_iter().map(|(table, (_, handles))| (table.to_owned(), handles)).collect()
    }

    pub(super) fn add_entries(&mut self, node: ThingId, loaded: Option<&Loaded>) {
        let mut index = Index::default();
        let Some(&Loaded { program, catalog, commands, sources }) = loaded else {
            return self.entries.push(index);
        };
        let tables = program.reached().tables.iter().map(|&id| &program[id]).collect::<Vec<_>>();
        let tables: indexmap::IndexMap<&str, &Table> =
            tables.into_iter().map(|it| (&it.path[..], it)).collect();
        for table in tables.values() {
            // So that an invariant may name the arguments of an action that no entry has.
            let parameters = table.actions.iter().flat_map(|it| program[it.action].data());
            let names = parameters.map(|it| it.control_plane_name.clone());
            self.vocabulary.entry(Kind::Attribute).or_default().extend(names);
            for entry in &table.entries {
                let words = sources.snippet(program.span(entry.loc)).split_whitespace();
                let (thing, fact) = self.add_entry(node, table, Vec::from_iter(words).join(" "));
                self.set(thing, "in_program", Value::Truth(true.into()));
                self.set(thing, "action", Value::text(short(&program[entry.action.action].path)));
                index.declared.entry(table.path.clone()).or_default().push(fact);
            }
        }
        for (position, command) in commands.iter().enumerate() {
            let (table, action, entry) = match command {
                Command::TableAdd(entry) => (&entry.table, &entry.action, Some(entry)),
                Command::TableSetDefault { table, action } => (table, action, None),
                _ => continue,
            };
            let Some(table) = tables.get(&table[..]) else { continue };
            let text = write_commands([command], catalog);
            let mut label = text.trim_end().replacen(
                &format!(" {}", table.path),
                &format!(" {}", short(&table.path)),
                1,
            );
            if let EntryAction::Direct(call) = action {
                label = label.replacen(
                    &format!(" {}", call.action),
                    &format!(" {}", short(&call.action)),
                    1,
                );
            }
            let (thing, fact) = self.add_entry(node, table, label);
            self.set(thing, "is_default", Value::Truth(entry.is_none().into()));
            self.add_action(thing, program, table, action);
            if let Some(entry) = entry {
                self.add_keys(thing, program, table, &entry.keys);
                self.set(thing, "priority", entry.priority.map_or(Value::Absent, Value::number));
            }
            index.by_position.insert(position, fact);
            index.by_command.insert(text, fact);
        }
        self.entries.push(index);
    }

    fn add_entry(&mut self, node: ThingId, table: &Table, label: String) -> (ThingId, FactId) {
        let (name, text) = (format!("{}: {label}", self.things[node].name), Value::text(&label));
        let fact = self.add_fact(Kind::Entry, node, &table.path, label);
        let thing = self.add_thing(Kind::Entry, name, Some(fact));
        self.set(thing, "node", Value::Thing(node));
        self.set(thing, "table", Value::text(short(&table.path)));
        self.set(thing, "text", text);
        self.set(thing, "is_default", Value::Truth(false.into()));
        self.set(thing, "in_program", Value::Truth(false.into()));
        (thing, fact)
    }

    fn add_action(
        &mut self,
        entry: ThingId,
        program: &Program,
        table: &Table,
        action: &EntryAction,
    ) {
        let EntryAction::Direct(call) = action else { return };
        self.set(entry, "action", Value::text(short(&call.action)));
        let mut listed = table.actions.iter().map(|it| &program[it.action]);
        let Some(routine) = listed.find(|it| it.path == call.action) else { return };
        let arguments = self.add_thing(Kind::Attribute, String::new(), None);
        let mut shown = Vec::new();
        for (parameter, value) in routine.data().iter().zip(&call.arguments) {
            let value =
                Value::of_width(value.clone(), width_of(program, program[parameter.variable].ty));
            shown.push(format!("{}: {}", parameter.control_plane_name, self.show(&value)));
            self.set(arguments, &parameter.control_plane_name, value);
        }
        self.things[arguments].name = format!("{{{}}}", shown.join(", "));
        self.set(entry, "arguments", Value::Thing(arguments));
    }

    /// `keys` has the exact keys and the prefixes of addresses.
    fn add_keys(&mut self, entry: ThingId, program: &Program, table: &Table, keys: &[KeyMatch]) {
        let mut values = Vec::new();
        for (given, key) in keys.iter().zip(table.matched_keys()) {
            let width = width_of(program, key.value.ty);
            let (value, length) = match given {
                KeyMatch::Exact(value) if key.match_kind != "lpm" => {
                    values.push(Value::of_width(value.clone(), width));
                    continue;
                }
                KeyMatch::Exact(value) => (value, width as u32),
                KeyMatch::Prefix { value, length } => (value, *length),
                KeyMatch::Ternary { .. } | KeyMatch::Range { .. } => continue,
            };
            if let Some(prefix) = prefix(value, length, width).map(Value::Prefix) {
                self.set(entry, "prefix", prefix.clone());
                values.push(prefix);
            }
        }
        self.set(entry, "keys", Value::list(values));
    }
}

pub(super) fn prefix(value: &BigUint, length: u32, width: usize) -> Option<IpNet> {
    let address = match width {
        32 => Ipv4Addr::from_bits(value.try_into().ok()?).into(),
        128 => Ipv6Addr::from_bits(value.try_into().ok()?).into(),
        _ => return None,
    };
    IpNet::new(address, length.try_into().ok()?).ok()
}
