//! The state that a run of commands leaves in a switch.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use hashbrown::HashTable;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::catalog::{Catalog, Table};
use super::{Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::Port;
use crate::source::{Context, Diagnostic, Reported, Severity, Span};

/// BMv2 keeps, in the top byte of a handle, how often its slot has been freed.
const VERSION_SHIFT: u32 = 24;

#[derive(Debug, Default)]
pub struct Ledger {
    pub(super) tables: IndexMap<String, TableState>,
    /// The commands that do not act on a table, in order.
    pub(super) others: Vec<Command>,
    /// The replication id and the ports of each multicast node.
    pub(super) nodes: Vec<(u16, Vec<Port>)>,
    /// The nodes of each multicast group.
    pub(super) groups: BTreeMap<u16, Vec<u32>>,
    profiles: FxHashMap<String, Profile>,
}

#[derive(Debug, Default, Clone, Copy)]
struct Profile {
    members: u32,
    groups: u32,
}

#[derive(Debug, Default)]
pub(super) struct TableState {
    pub default: Option<EntryAction>,
    slots: Vec<Slot>,
    free: BTreeSet<usize>,
    /// The slots in use, each after the hash of its entry's key.
    by_key: HashTable<(u64, usize)>,
}

#[derive(Debug, Default)]
struct Slot {
    entry: Option<Entry>,
    version: u8,
}

fn key_of(entry: &Entry) -> (&[KeyMatch], Option<u32>) {
    (&entry.keys, entry.priority)
}

impl TableState {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.slots.iter().filter_map(|slot| slot.entry.as_ref())
    }

    fn slot_of(&self, handle: u32, table: &Table) -> Result<usize, Diagnostic> {
        let index = (handle % (1 << VERSION_SHIFT)).checked_sub(table.initial_entries);
        let is_current = |&index: &usize| {
            self.slots.get(index).is_some_and(|slot| {
                slot.entry.is_some() && u32::from(slot.version) == handle >> VERSION_SHIFT
            })
        };
        index.map(|index| index as usize).filter(is_current).ok_or_else(|| {
            Diagnostic::error(format!("no entry that was added has the handle {handle}"))
        })
    }

    fn add(&mut self, entry: Entry, table: &Table) -> Result<(), Diagnostic> {
        let hash = FxBuildHasher.hash_one(key_of(&entry));
        let has_key = |&(known, index): &(u64, usize)| {
            known == hash && self.slots[index].entry.as_ref().map(key_of) == Some(key_of(&entry))
        };
        if self.by_key.find(hash, has_key).is_some() {
            return Err(refused("the table already has an entry with this key"));
        }
        let index = self.free.pop_first().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        });
        self.slots[index].entry = Some(entry);
        self.by_key.insert_unique(hash, (hash, index), |(hash, _)| *hash);
        if self.by_key.len() as u64 == table.size + 1 {
            return Err(Diagnostic::warning(format!("the table's size is {}", table.size))
                .note("a real switch refuses this entry and those after it"));
        }
        Ok(())
    }

    fn remove(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        if let Some(entry) = slot.entry.take() {
            let hash = FxBuildHasher.hash_one(key_of(&entry));
            if let Ok(found) = self.by_key.find_entry(hash, |(_, known)| *known == index) {
                found.remove();
            }
            slot.version = slot.version.wrapping_add(1);
            self.free.insert(index);
        }
    }
}

/// BMv2 turns such a command down and goes on, so a file that has one still works.
fn refused(reason: &str) -> Diagnostic {
    Diagnostic::warning(reason).note("the command is skipped, as it is on BMv2")
}

impl Ledger {
    /// The state after `commands`, less any that a switch would refuse.
    pub fn replay<'a>(
        commands: impl IntoIterator<Item = &'a Command>,
        catalog: &Catalog,
    ) -> Ledger {
        let mut ledger = Ledger::default();
        for command in commands {
            let _refused = ledger.apply(command.clone(), catalog);
        }
        ledger
    }

    /// Commands that build this state in a fresh switch.
    pub fn into_commands(self) -> Vec<Command> {
        let mut commands = self.others;
        commands.reserve_exact(self.tables.values().map(|state| state.by_key.len() + 1).sum());
        for (table, state) in self.tables {
            commands.extend(state.default.map(|action| Command::TableSetDefault { table, action }));
            let entries = state.slots.into_iter().filter_map(|slot| slot.entry);
            commands.extend(entries.map(Command::TableAdd));
        }
        commands
    }

    /// Applies a command that was written at `span`, and reports what is wrong with it.
    pub(super) fn record(
        &mut self,
        cx: &mut Context,
        command: Command,
        span: Span,
        catalog: &Catalog,
    ) -> Result<(), Reported> {
        match self.apply(command, catalog).map_err(|problem| problem.at(span, "")) {
            Err(problem) if problem.severity == Severity::Error => return Err(cx.error(problem)),
            Err(problem) => cx.warn(problem),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Takes out the entries that have these keys and satisfy `chosen`. Returns whether any did.
    pub(super) fn remove(
        &mut self,
        table: &str,
        keys: &[KeyMatch],
        chosen: impl Fn(&Entry) -> bool,
    ) -> bool {
        let Some(state) = self.tables.get_mut(table) else { return false };
        let before = state.by_key.len();
        for index in 0..state.slots.len() {
            if state.slots[index].entry.as_ref().is_some_and(|it| it.keys == keys && chosen(it)) {
                state.remove(index);
            }
        }
        state.by_key.len() < before
    }

    fn apply(&mut self, command: Command, catalog: &Catalog) -> Result<(), Diagnostic> {
        let (name, action) = match &command {
            Command::TableAdd(Entry { table, action, .. })
            | Command::TableSetDefault { table, action }
            | Command::TableModify { table, action, .. } => (table, Some(action)),
            Command::TableResetDefault { table }
            | Command::TableDelete { table, .. }
            | Command::TableClear { table } => (table, None),
            _ => {
                self.apply_other(&command)?;
                self.others.push(command);
                return Ok(());
            }
        };
        let missing = || Diagnostic::error(format!("there is no table `{name}`"));
        let table = catalog.tables.get(name).ok_or_else(missing)?;
        if let Some(action) = action {
            self.check_action(table.profile.as_deref(), action)?;
        }
        let state = match self.tables.get_index_of(name) {
            Some(known) => &mut self.tables[known],
            None => self.tables.entry(name.clone()).or_default(),
        };
        match command {
            Command::TableSetDefault { .. } if table.default_is_const => {
                return Err(refused("the table's default action is `const`"));
            }
            Command::TableSetDefault { action, .. } => state.default = Some(action),
            Command::TableResetDefault { .. } => state.default = None,
            _ if table.entries_are_const => return Err(refused("the table's entries are `const`")),
            Command::TableAdd(_) if table.keys.is_empty() => {
                return Err(refused("a table with no key has only a default action"));
            }
            Command::TableAdd(entry) => state.add(entry, table)?,
            Command::TableModify { handle, action, .. } => {
                let index = state.slot_of(handle, table)?;
                state.slots[index].entry.iter_mut().for_each(|entry| entry.action = action.clone());
            }
            Command::TableDelete { handle, .. } => state.remove(state.slot_of(handle, table)?),
            _ if table.initial_entries > 0 => {
                return Err(Diagnostic::error(
                    "clearing the program's own `entries` is not supported",
                ));
            }
            _ => *state = TableState { default: state.default.take(), ..TableState::default() },
        }
        Ok(())
    }

    fn check_action(&self, profile: Option<&str>, action: &EntryAction) -> Result<(), Diagnostic> {
        let made = profile.map(|name| self.profiles.get(name).copied().unwrap_or_default());
        let problem = match (made, action) {
            (None, EntryAction::Direct(_)) => return Ok(()),
            (Some(made), EntryAction::Member(member)) if *member < made.members => return Ok(()),
            (Some(made), EntryAction::Group(group)) if *group < made.groups => return Ok(()),
            (None, _) => "this table has no action profile".to_owned(),
            (_, EntryAction::Direct(_)) => "this table takes its actions from a profile".to_owned(),
            (_, EntryAction::Member(member)) => format!("the profile has no member {member}"),
            (_, EntryAction::Group(group)) => format!("the profile has no group {group}"),
        };
        Err(Diagnostic::error(problem))
    }

    fn apply_other(&mut self, command: &Command) -> Result<(), Diagnostic> {
        match command {
            Command::CreateMember { profile, .. } => {
                self.profiles.entry(profile.clone()).or_default().members += 1;
            }
            Command::CreateGroup { profile } => {
                self.profiles.entry(profile.clone()).or_default().groups += 1;
            }
            Command::AddMemberToGroup { profile, member, group } => {
                self.check_action(Some(profile), &EntryAction::Member(*member))?;
                self.check_action(Some(profile), &EntryAction::Group(*group))?;
            }
            Command::CreateMulticastGroup { group } if self.groups.contains_key(group) => {
                return Err(refused("this multicast group already exists"));
            }
            Command::CreateMulticastGroup { group } => drop(self.groups.insert(*group, Vec::new())),
            Command::CreateMulticastNode { rid, ports } => self.nodes.push((*rid, ports.clone())),
            Command::AssociateMulticastNode { group, node } => {
                if *node as usize >= self.nodes.len() {
                    return Err(Diagnostic::error(format!("there is no multicast node {node}"))
                        .note("nodes are numbered from 0, in the order of `mc_node_create`"));
                }
                if self.groups.values().any(|nodes| nodes.contains(node)) {
                    return Err(refused("this node is already in a group"));
                }
                let missing = || Diagnostic::error(format!("there is no multicast group {group}"));
                self.groups.get_mut(group).ok_or_else(missing)?.push(*node);
            }
            _ => {}
        }
        Ok(())
    }
}
