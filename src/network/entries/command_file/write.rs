//! Commands as text for `simple_switch_CLI`.
//!
//! That program knows no comments, and repeats the last command on a blank line, so the text has
//! neither.

use num_bigint::BigUint;

use crate::network::entries::catalog::{Action, Catalog, Field, Names};
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch, spelling};
use crate::network::topology::Port;

/// `catalog` only makes the text easier to read: with it, addresses are written as addresses.
pub fn write_commands(commands: &[Command], catalog: &Catalog) -> String {
    commands.iter().map(|command| line(command, catalog).trim_end().to_owned() + "\n").collect()
}

fn line(command: &Command, catalog: &Catalog) -> String {
    let actions_of = |table: &str| catalog.tables.get(table).map(|table| &table.actions);
    match command {
        Command::TableAdd(entry) => table_add(entry, catalog),
        Command::TableSetDefault { table, action } => match action {
            EntryAction::Direct(call) => {
                format!(
                    "table_set_default {table} {}{}",
                    call.action,
                    arguments(call, actions_of(table))
                )
            }
            EntryAction::Member(member) => format!("table_indirect_set_default {table} {member}"),
            EntryAction::Group(group) => {
                format!("table_indirect_set_default_with_group {table} {group}")
            }
        },
        Command::TableResetDefault { table } => {
            format!("{}_reset_default {table}", family(table, catalog))
        }
        Command::TableModify { table, handle, action } => match action {
            EntryAction::Direct(call) => {
                let arguments = arguments(call, actions_of(table));
                format!("table_modify {table} {} {handle} =>{arguments}", call.action)
            }
            EntryAction::Member(to) | EntryAction::Group(to) => {
                format!("table_indirect_modify {table} {handle} {to}")
            }
        },
        Command::TableDelete { table, handle } => {
            format!("{}_delete {table} {handle}", family(table, catalog))
        }
        Command::TableClear { table } => format!("table_clear {table}"),
        Command::CreateMember { profile, action } => {
            let arguments = arguments(action, catalog.profiles.get(profile));
            format!("act_prof_create_member {profile} {}{arguments}", action.action)
        }
        Command::CreateGroup { profile } => format!("act_prof_create_group {profile}"),
        Command::AddMemberToGroup { profile, member, group } => {
            format!("act_prof_add_member_to_group {profile} {member} {group}")
        }
        Command::CreateMulticastGroup { group } => format!("mc_mgrp_create {group}"),
        Command::CreateMulticastNode { rid, ports } => {
            format!("mc_node_create {rid}{}", spaced(ports))
        }
        Command::AssociateMulticastNode { group, node } => {
            format!("mc_node_associate {group} {node}")
        }
        Command::MirrorToPort { session, port } => format!("mirroring_add {session} {port}"),
        Command::MirrorToGroup { session, group } => format!("mirroring_add_mc {session} {group}"),
        Command::RegisterWrite { register, index, value } => {
            format!("register_write {register} {index} {value}")
        }
        Command::RegisterReset { register } => format!("register_reset {register}"),
        Command::MeterSetRates { meter, index, rates } => {
            let rates = spaced(rates.iter().map(|rate| format!("{}:{}", rate.rate, rate.burst)));
            match index {
                Some(index) => format!("meter_set_rates {meter} {index}{rates}"),
                None => format!("meter_array_set_rates {meter}{rates}"),
            }
        }
        Command::ValueSetAdd { value_set, value } => format!("pvs_add {value_set} {value}"),
        Command::SetQueueDepth { packets, port, priority } => {
            format!("set_queue_depth {packets}{}", queue(*port, *priority))
        }
        Command::SetQueueRate { packets_per_second, port, priority } => {
            format!("set_queue_rate {packets_per_second}{}", queue(*port, *priority))
        }
    }
}

fn family(table: &str, catalog: &Catalog) -> &'static str {
    let is_indirect = catalog.tables.get(table).is_some_and(|table| table.profile.is_some());
    if is_indirect { "table_indirect" } else { "table" }
}

fn table_add(entry: &Entry, catalog: &Catalog) -> String {
    let (name, table) = (&entry.table, catalog.tables.get(&entry.table));
    let keys = spaced(entry.keys.iter().enumerate().map(|(index, key)| {
        key_match(key, table.and_then(|table| table.keys.get(index)).map(|key| &key.field))
    }));
    let priority = spaced(entry.priority);
    match &entry.action {
        EntryAction::Direct(call) => {
            let arguments = arguments(call, table.map(|table| &table.actions));
            format!("table_add {name} {}{keys} =>{arguments}{priority}", call.action)
        }
        EntryAction::Member(member) => {
            format!("table_indirect_add {name}{keys} => {member}{priority}")
        }
        EntryAction::Group(group) => {
            format!("table_indirect_add_with_group {name}{keys} => {group}{priority}")
        }
    }
}

fn key_match(key: &KeyMatch, field: Option<&Field>) -> String {
    match key {
        KeyMatch::Exact(exact) => value(exact, field),
        KeyMatch::Prefix { value: prefix, length } => format!("{}/{length}", value(prefix, field)),
        KeyMatch::Ternary { value: bits, mask } => format!("{}&&&{mask:#x}", value(bits, field)),
        KeyMatch::Range { low, high } => format!("{}->{}", value(low, field), value(high, field)),
    }
}

fn arguments(call: &ActionCall, actions: Option<&Names<Action>>) -> String {
    let action = actions.and_then(|actions| actions.get(&call.action));
    spaced(call.arguments.iter().enumerate().map(|(index, argument)| {
        value(argument, action.and_then(|action| action.parameters.get(index)))
    }))
}

fn value(value: &BigUint, field: Option<&Field>) -> String {
    field.and_then(|field| spelling::address(value, field)).unwrap_or_else(|| value.to_string())
}

fn queue(port: Option<Port>, priority: Option<u8>) -> String {
    spaced(port) + &spaced(port.and(priority))
}

/// Each word with a space before it.
fn spaced<T: std::fmt::Display>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| format!(" {word}")).collect()
}
