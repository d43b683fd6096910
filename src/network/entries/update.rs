//! Taking a running switch from one set of entries to another.
//!
//! An object that only gains commands is given those. Any other that differs is emptied and loaded
//! again, so its handles are those of a fresh switch.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::{Catalog, Command, write_commands};
use crate::network::topology::Port;

#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    Run(Command),
    /// Back to the program's own entries and default action.
    ResetTable {
        table: String,
        entries: usize,
    },
    ResetProfile {
        profile: String,
        members: usize,
        groups: usize,
    },
    ResetMulticast {
        groups: Vec<u16>,
        nodes: usize,
    },
    DeleteMirror(u32),
    ClearValueSet(String),
    ResetCell {
        register: String,
        index: u32,
    },
    /// A member leaves its group, since the port that it watches is down.
    Suspend {
        profile: String,
        member: u32,
        group: u32,
    },
}

/// In the order of loading: a table's entries name the members of its profile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Object<'a> {
    Profile(&'a str),
    Multicast,
    Mirror(u32),
    ValueSet(&'a str),
    Register(&'a str),
    Settings,
    Table(&'a str),
}

fn object_of<'a>(command: &'a Command, catalog: &'a Catalog) -> Option<Object<'a>> {
    Some(match command {
        Command::TableAdd(entry) => Object::Table(&entry.table),
        Command::TableSetDefault { table, .. }
        | Command::TableResetDefault { table }
        | Command::TableModify { table, .. }
        | Command::TableDelete { table, .. }
        | Command::TableClear { table }
        | Command::TableSetTimeout { table, .. } => Object::Table(table),
        Command::CreateMember { profile, .. }
        | Command::CreateGroup { profile }
        | Command::AddMemberToGroup { profile, .. } => Object::Profile(profile),
        Command::WatchPort { .. } => return None,
        Command::CreateMulticastGroup { .. }
        | Command::CreateMulticastNode { .. }
        | Command::AssociateMulticastNode { .. } => Object::Multicast,
        Command::MirrorToPort { session, .. } | Command::MirrorToGroup { session, .. } => {
            Object::Mirror(*session)
        }
        Command::RegisterWrite { register, .. } | Command::RegisterReset { register } => {
            Object::Register(register)
        }
        Command::ValueSetAdd { value_set, .. } => Object::ValueSet(value_set),
        Command::MeterSetRates { meter: name, .. }
        | Command::CounterWrite { counter: name, .. } => {
            catalog.direct.get(name).map_or(Object::Settings, |table| Object::Table(table))
        }
        _ => Object::Settings,
    })
}

/// From what `old` loads to what `new` does. Both only build, as those of [`load`](super::load).
pub fn updates(old: &[Command], new: &[Command], catalog: &Catalog) -> Vec<Update> {
    let mut objects = BTreeMap::<Object, [Vec<&Command>; 2]>::new();
    for (side, commands) in [old, new].into_iter().enumerate() {
        for command in commands {
            if let Some(object) = object_of(command, catalog) {
                objects.entry(object).or_default()[side].push(command);
            }
        }
    }
    let (mut resets, mut loads, mut reloaded) = (Vec::new(), Vec::new(), BTreeSet::new());
    let run = |command: &&Command| Update::Run((*command).clone());
    for (&object, [old, new]) in &objects {
        let loses_members = matches!(object, Object::Table(name) if (catalog.profile_of(name))
            .is_some_and(|profile| reloaded.contains(&Object::Profile(profile))));
        if new.starts_with(old) && !loses_members {
            loads.extend(new[old.len()..].iter().map(run));
        } else if let Object::Register(register) = object {
            loads.extend(changed_cells(register, old, new));
        } else {
            reloaded.insert(object);
            resets.extend(reset(object, old));
            loads.extend(new.iter().map(run));
        }
    }
    resets.into_iter().rev().chain(loads).collect()
}

fn reset(object: Object, loaded: &[&Command]) -> Option<Update> {
    let count = |is_kind: fn(&Command) -> bool| loaded.iter().filter(|it| is_kind(it)).count();
    Some(match object {
        Object::Table(table) => Update::ResetTable {
            table: table.to_owned(),
            entries: count(|it| matches!(it, Command::TableAdd(_))),
        },
        Object::Profile(profile) => Update::ResetProfile {
            profile: profile.to_owned(),
            members: count(|it| matches!(it, Command::CreateMember { .. })),
            groups: count(|it| matches!(it, Command::CreateGroup { .. })),
        },
        Object::Multicast => Update::ResetMulticast {
            groups: Vec::from_iter(loaded.iter().filter_map(|it| match it {
                Command::CreateMulticastGroup { group } => Some(*group),
                _ => None,
            })),
            nodes: count(|it| matches!(it, Command::CreateMulticastNode { .. })),
        },
        Object::Mirror(session) => Update::DeleteMirror(session),
        Object::ValueSet(set) => Update::ClearValueSet(set.to_owned()),
        Object::Register(_) | Object::Settings => return None,
    })
}

/// The other cells keep what packets have written.
fn changed_cells(register: &str, old: &[&Command], new: &[&Command]) -> Vec<Update> {
    let [old, new] = [old, new].map(|commands| {
        let mut cells = IndexMap::new();
        for &command in commands {
            match command {
                Command::RegisterWrite { index, .. } => _ = cells.insert(*index, command.clone()),
                _ => cells.clear(),
            }
        }
        cells
    });
    let lost = old.keys().filter(|index| !new.contains_key(*index));
    let lost = lost.map(|&index| Update::ResetCell { register: register.to_owned(), index });
    let written = new.iter().filter(|(index, write)| old.get(*index) != Some(write));
    lost.chain(written.map(|(_, write)| Update::Run(write.clone()))).collect()
}

/// Takes out of their groups the members that watch one of `down`.
pub fn suspensions(commands: &[Command], down: &[Port]) -> Vec<Update> {
    let suspended = commands.iter().filter_map(|command| match command {
        Command::WatchPort { profile, member, group, port } if down.contains(port) => {
            Some(Update::Suspend { profile: profile.clone(), member: *member, group: *group })
        }
        _ => None,
    });
    suspended.collect()
}

impl Update {
    /// What undoes a suspension.
    pub fn resumed(self) -> Update {
        match self {
            Update::Suspend { profile, member, group } => {
                Update::Run(Command::AddMemberToGroup { profile, member, group })
            }
            other => other,
        }
    }

    /// As lines for `simple_switch_CLI`.
    pub fn write(&self, catalog: &Catalog) -> Result<String, String> {
        let each = |command: &str, count: usize| -> String {
            (0..count).map(|handle| format!("{command} {handle}\n")).collect()
        };
        Ok(match self {
            Update::Run(command) => write_commands([command], catalog),
            Update::ResetTable { table: name, entries } => {
                let table = catalog.tables.get(name).ok_or(format!("there is no `{name}`"))?;
                if table.initial_entries > 0 && !table.entries_are_const {
                    return Err(format!("BMv2 cannot get back the program's entries of `{name}`"));
                }
                let resets = [
                    (!table.entries_are_const).then(|| Command::TableClear { table: name.clone() }),
                    (!table.default_is_const)
                        .then(|| Command::TableResetDefault { table: name.clone() }),
                ];
                // After `table_clear` alone, BMv2 takes their members and groups to be still in use.
                let indirect = if table.profile.is_some() { *entries } else { 0 };
                each(&format!("table_indirect_delete {name}"), indirect)
                    + &write_commands(resets.iter().flatten(), catalog)
            }
            Update::ResetProfile { profile, members, groups } => {
                each(&format!("act_prof_delete_group {profile}"), *groups)
                    + &each(&format!("act_prof_delete_member {profile}"), *members)
            }
            Update::ResetMulticast { groups, nodes } => {
                let groups = groups.iter().map(|group| format!("mc_mgrp_destroy {group}\n"));
                each("mc_node_destroy", *nodes) + &groups.collect::<String>()
            }
            Update::DeleteMirror(session) => format!("mirroring_delete {session}\n"),
            Update::ClearValueSet(set) => format!("pvs_clear {set}\n"),
            Update::ResetCell { register, index } => {
                format!("register_write {register} {index} 0\n")
            }
            Update::Suspend { profile, member, group } => {
                format!("act_prof_remove_member_from_group {profile} {member} {group}\n")
            }
        })
    }
}
