//! The entries that make a switch do what a solution says, where its tables may hold anything.

use num_bigint::BigUint;
use rustc_hash::FxHashSet;

use super::Task;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::p4::typed::Table;
use crate::verify::execute::{Lookup, Note};
use crate::verify::logic::{Bit, Solution};
use crate::verify::switch::PORT_BITS;
use crate::verify::{SymbolicInputs, Unknown};

struct Builder<'a> {
    task: &'a Task<'a>,
    symbolic: &'a SymbolicInputs,
    solution: &'a Solution,
    commands: Vec<Command>,
    /// Each table that has been given an entry with these keys or, with none, a default action.
    given: FxHashSet<(&'a str, Vec<BigUint>)>,
}

/// `notes` are those of the solution's packet.
pub fn needed_entries(
    task: &Task,
    symbolic: &SymbolicInputs,
    solution: &Solution,
    question: Bit,
    notes: &[&Note],
) -> Vec<Command> {
    let mut builder =
        Builder { task, symbolic, solution, commands: Vec::new(), given: FxHashSet::default() };
    for note in notes {
        if let Note::Applied(lookup) = note {
            builder.table(lookup);
        }
    }
    for (unknown, word) in symbolic.unknowns_in(question).iter().filter(|it| it.0.width == 1) {
        builder.object(unknown, solution.holds(&symbolic.logic, word[0]));
    }
    builder.commands
}

impl Builder<'_> {
    fn value(&self, word: &[Bit]) -> BigUint {
        self.solution.value(&self.symbolic.logic, word)
    }

    fn add(&mut self, command: Command) {
        if !self.commands.contains(&command) {
            self.commands.push(command);
        }
    }

    fn table(&mut self, lookup: &Lookup) {
        let (program, logic) = (self.task.program, &self.symbolic.logic);
        let (table, hit) = (&program[lookup.table], self.solution.holds(logic, lookup.hit));
        if !table.entries_are_const && !table.entries.is_empty() {
            self.add(Command::TableClear { table: table.path.clone() });
        }
        let Some(at) = lookup.actions.iter().position(|it| self.solution.holds(logic, it.0)) else {
            return;
        };
        let ran = (at, Vec::from_iter(lookup.actions[at].1.iter().map(|it| self.value(it))));
        let is_declared = match hit {
            true => table.entries_are_const,
            false => {
                self.task.snapshot.table(lookup.table).default[..] == [Some(ran.clone()).into()]
            }
        };
        let keys = Vec::from_iter(lookup.keys.iter().filter(|_| hit).map(|it| self.value(it)));
        if is_declared || !self.given.insert((&table.path, keys.clone())) {
            return;
        }
        let call =
            ActionCall { action: program[table.actions[at].action].path.clone(), arguments: ran.1 };
        let action = self.action(table, call);
        if !hit {
            return self.add(Command::TableSetDefault { table: table.path.clone(), action });
        }
        let keys =
            table.matched_keys().zip(&lookup.keys).zip(keys).map(|((key, word), value)| match &key
                .match_kind[..]
            {
                "exact" => KeyMatch::Exact(value),
                "lpm" => KeyMatch::Prefix { value, length: word.len() as u32 },
                "range" => KeyMatch::Range { low: value.clone(), high: value },
                _ => KeyMatch::Ternary { value, mask: (BigUint::from(1u8) << word.len()) - 1u8 },
            });
        let keys: Vec<_> = keys.collect();
        let is_ranked =
            keys.iter().any(|it| matches!(it, KeyMatch::Range { .. } | KeyMatch::Ternary { .. }));
        self.add(Command::TableAdd(Entry {
            table: table.path.clone(),
            keys,
            action,
            priority: is_ranked.then_some(1),
        }));
    }

    fn action(&mut self, table: &Table, call: ActionCall) -> EntryAction {
        let Some(profile) = table.implementation().map(|it| &self.task.program[it].path) else {
            return EntryAction::Direct(call);
        };
        let is_member = |it: &&Command| matches!(it, Command::CreateMember { profile: known, .. } if known == profile);
        let handle = self.commands.iter().filter(is_member).count() as u32;
        self.commands.push(Command::CreateMember { profile: profile.clone(), action: call });
        EntryAction::Member(handle)
    }

    /// A multicast group, a mirror session or a member of a value set.
    fn object(&mut self, unknown: &Unknown, is_set: bool) {
        let (symbolic, solution) = (self.symbolic, self.solution);
        let count = |word: &[Bit]| solution.count(&symbolic.logic, word);
        let beside = |name, width| {
            count(&symbolic.unknown(Unknown::entry(name, width, &unknown.argument))) as u16
        };
        match (&unknown.name[..], is_set) {
            ("empty group", false) => {
                let group = count(&unknown.argument) as u16;
                let nodes = self
                    .commands
                    .iter()
                    .filter(|it| matches!(it, Command::CreateMulticastNode { .. }));
                let (node, ports) =
                    (nodes.count() as u32, vec![beside("multicast port", PORT_BITS)]);
                if !self.commands.contains(&Command::CreateMulticastGroup { group }) {
                    self.commands.extend([
                        Command::CreateMulticastGroup { group },
                        Command::CreateMulticastNode { rid: beside("multicast rid", 16), ports },
                        Command::AssociateMulticastNode { group, node },
                    ]);
                }
            }
            ("mirror session", true) => {
                let session = count(&unknown.argument) as u32;
                self.add(Command::MirrorToPort { session, port: beside("mirror port", PORT_BITS) });
            }
            (name, true) if self.task.program.value_sets.iter().any(|it| it.path == name) => {
                self.add(Command::ValueSetAdd {
                    value_set: name.to_owned(),
                    value: self.value(&unknown.argument),
                });
            }
            _ => {}
        }
    }
}
