//! Commands as text for `simple_switch_CLI`.
//!
//! That program knows no comments, and repeats the last command on a blank line, so the text has
//! neither.

use std::fmt::{self, Write};

use crate::bits::Crc;
use crate::network::entries::catalog::{Action, Catalog, Field, Names};
use crate::network::entries::spelling::spell;
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::Port;

/// `catalog` is that of the program which will be given the text. It names the custom CRCs, and
/// says which values to write as addresses.
pub fn write_commands<'a>(
    commands: impl IntoIterator<Item = &'a Command>,
    catalog: &Catalog,
) -> String {
    let mut text = String::new();
    // That program has no command for a watched port, which is a P4Runtime server's affair.
    for command in commands.into_iter().filter(|it| !matches!(it, Command::WatchPort { .. })) {
        // Writing to a string cannot fail.
        let _ = line(&mut text, command, catalog);
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

fn line(out: &mut String, command: &Command, catalog: &Catalog) -> fmt::Result {
    let actions_of = |table: &str| catalog.tables.get(table).map(|table| &table.actions);
    match command {
        Command::TableAdd(entry) => table_add(out, entry, catalog),
        Command::TableSetDefault { table, action } => match action {
            EntryAction::Direct(call) => {
                write!(
                    out,
                    "table_set_default {table} {}{}",
                    call.action,
                    arguments(call, actions_of(table))
                )
            }
            EntryAction::Member(member) => {
                write!(out, "table_indirect_set_default {table} {member}")
            }
            EntryAction::Group(group) => {
                write!(out, "table_indirect_set_default_with_group {table} {group}")
            }
        },
        Command::TableResetDefault { table } => {
            write!(out, "{}_reset_default {table}", family(table, catalog))
        }
        Command::TableModify { table, handle, action } => match action {
            EntryAction::Direct(call) => {
                let arguments = arguments(call, actions_of(table));
                write!(out, "table_modify {table} {} {handle} =>{arguments}", call.action)
            }
            EntryAction::Member(to) | EntryAction::Group(to) => {
                write!(out, "table_indirect_modify {table} {handle} {to}")
            }
        },
        Command::TableDelete { table, handle } => {
            write!(out, "{}_delete {table} {handle}", family(table, catalog))
        }
        Command::TableClear { table } => write!(out, "table_clear {table}"),
        Command::TableSetTimeout { table, handle, milliseconds } => {
            write!(out, "table_set_timeout {table} {handle} {milliseconds}")
        }
        Command::CreateMember { profile, action } => {
            let arguments = arguments(action, catalog.profiles.get(profile));
            write!(out, "act_prof_create_member {profile} {}{arguments}", action.action)
        }
        Command::CreateGroup { profile } => write!(out, "act_prof_create_group {profile}"),
        Command::AddMemberToGroup { profile, member, group } => {
            write!(out, "act_prof_add_member_to_group {profile} {member} {group}")
        }
        Command::WatchPort { .. } => Ok(()),
        Command::CreateMulticastGroup { group } => write!(out, "mc_mgrp_create {group}"),
        Command::CreateMulticastNode { rid, ports } => {
            write!(out, "mc_node_create {rid}{}", spaced(ports))
        }
        Command::AssociateMulticastNode { group, node } => {
            write!(out, "mc_node_associate {group} {node}")
        }
        Command::MirrorToPort { session, port } => write!(out, "mirroring_add {session} {port}"),
        Command::MirrorToGroup { session, group } => {
            write!(out, "mirroring_add_mc {session} {group}")
        }
        Command::RegisterWrite { register, index, value } => {
            write!(out, "register_write {register} {index} {value}")
        }
        Command::RegisterReset { register } => write!(out, "register_reset {register}"),
        Command::MeterSetRates { meter, index, rates } => {
            let rates = spaced(rates.iter().map(|rate| format!("{}:{}", rate.rate, rate.burst)));
            match index {
                Some(index) => write!(out, "meter_set_rates {meter} {index}{rates}"),
                None => write!(out, "meter_array_set_rates {meter}{rates}"),
            }
        }
        Command::ValueSetAdd { value_set, value } => write!(out, "pvs_add {value_set} {value}"),
        Command::SetQueueDepth { packets, port, priority } => {
            write!(out, "set_queue_depth {packets}{}", queue(*port, *priority))
        }
        Command::SetQueueRate { packets_per_second, port, priority } => {
            write!(out, "set_queue_rate {packets_per_second}{}", queue(*port, *priority))
        }
        Command::SetCrc { id, crc } => {
            let name = catalog.crcs.iter().find(|it| it.id == *id).map_or("", |it| &it.name);
            write!(out, "set_crc{}_parameters {name} {}", crc.width, crc_parameters(crc))
        }
        Command::CounterWrite { counter, index, packets, bytes } => {
            write!(out, "counter_write {counter} {index} {packets} {bytes}")
        }
        Command::PortAdd { interface, port, capture } => {
            write!(out, "port_add {interface} {port}{}", spaced(capture))
        }
        Command::PortRemove { port } => write!(out, "port_remove {port}"),
        Command::Verbatim(text) => out.write_str(text),
    }
}

pub(super) fn crc_parameters(crc: &Crc) -> String {
    let Crc { polynomial, initial, final_xor, reflects_data, reflects_result, .. } = crc;
    format!("{polynomial:#x} {initial:#x} {final_xor:#x} {reflects_data} {reflects_result}")
}

fn family(table: &str, catalog: &Catalog) -> &'static str {
    let is_indirect = catalog.tables.get(table).is_some_and(|table| table.profile.is_some());
    if is_indirect { "table_indirect" } else { "table" }
}

fn table_add(out: &mut String, entry: &Entry, catalog: &Catalog) -> fmt::Result {
    let (name, table) = (&entry.table, catalog.tables.get(&entry.table));
    match &entry.action {
        EntryAction::Direct(call) => write!(out, "table_add {name} {}", call.action),
        EntryAction::Member(_) => write!(out, "table_indirect_add {name}"),
        EntryAction::Group(_) => write!(out, "table_indirect_add_with_group {name}"),
    }?;
    for (index, key) in entry.keys.iter().enumerate() {
        key_match(out, key, table.and_then(|table| table.keys.get(index)).map(|key| &key.field))?;
    }
    match &entry.action {
        EntryAction::Direct(call) => {
            write!(out, " =>{}", arguments(call, table.map(|table| &table.actions)))
        }
        EntryAction::Member(handle) | EntryAction::Group(handle) => write!(out, " => {handle}"),
    }?;
    out.write_str(&spaced(entry.priority))
}

fn key_match(out: &mut String, key: &KeyMatch, field: Option<&Field>) -> fmt::Result {
    let value = |number| spell(number, field);
    match key {
        KeyMatch::Exact(exact) => write!(out, " {}", value(exact)),
        KeyMatch::Prefix { value: prefix, length } => write!(out, " {}/{length}", value(prefix)),
        KeyMatch::Ternary { value: bits, mask } => write!(out, " {}&&&{mask:#x}", value(bits)),
        KeyMatch::Range { low, high } => write!(out, " {}->{}", value(low), value(high)),
    }
}

fn arguments(call: &ActionCall, actions: Option<&Names<Action>>) -> String {
    let action = actions.and_then(|actions| actions.get(&call.action));
    spaced(call.arguments.iter().enumerate().map(|(index, argument)| {
        spell(argument, action.and_then(|action| action.parameters.get(index)))
    }))
}

fn queue(port: Option<Port>, priority: Option<u8>) -> String {
    spaced(port) + &spaced(port.and(priority))
}

/// Each word with a space before it.
fn spaced<T: fmt::Display>(words: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    words.into_iter().for_each(|word| _ = write!(text, " {word}"));
    text
}
