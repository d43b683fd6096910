//! One line of a command file, resolved against the program.

use super::line::{ARROW, Line, Word};
use crate::network::document::Checked;
use crate::network::entries::catalog::{Action, Catalog, Key, MatchKind, Names, Table};
use crate::network::entries::{
    ActionCall, Command, Entry, EntryAction, KeyMatch, MeterRate, spelling,
};
use crate::network::topology::Port;
use crate::source::Diagnostic;

pub enum Meaning {
    Command(Command),
    Nothing,
    Ignored(Diagnostic),
}

type Reader = fn(&mut Line, &Catalog) -> Checked<Command>;

const COMMANDS: &[(&str, Reader)] = &[
    ("table_add", table_add),
    ("table_set_default", table_set_default),
    ("table_reset_default", table_reset_default),
    ("table_modify", table_modify),
    ("table_delete", table_delete),
    ("table_clear", |line, catalog| {
        Ok(Command::TableClear { table: table(line, catalog)?.0.into() })
    }),
    ("table_indirect_add", |line, catalog| indirect_add(line, catalog, EntryAction::Member)),
    ("table_indirect_add_with_group", |line, catalog| {
        indirect_add(line, catalog, EntryAction::Group)
    }),
    ("table_indirect_set_default", |line, catalog| {
        indirect_default(line, catalog, EntryAction::Member)
    }),
    ("table_indirect_set_default_with_group", |line, catalog| {
        indirect_default(line, catalog, EntryAction::Group)
    }),
    ("table_indirect_reset_default", table_reset_default),
    ("table_indirect_delete", table_delete),
    ("act_prof_create_member", |line, catalog| create_member(profile(line, catalog)?, line)),
    ("table_indirect_create_member", |line, catalog| {
        create_member(table_profile(line, catalog)?, line)
    }),
    ("act_prof_create_group", |line, catalog| Ok(create_group(profile(line, catalog)?))),
    ("table_indirect_create_group", |line, catalog| {
        Ok(create_group(table_profile(line, catalog)?))
    }),
    ("act_prof_add_member_to_group", |line, catalog| add_to_group(profile(line, catalog)?, line)),
    ("table_indirect_add_member_to_group", |line, catalog| {
        add_to_group(table_profile(line, catalog)?, line)
    }),
    ("mc_mgrp_create", |line, _| Ok(Command::CreateMulticastGroup { group: group(line)? })),
    ("mc_node_create", mc_node_create),
    ("mc_node_associate", |line, _| {
        Ok(Command::AssociateMulticastNode { group: group(line)?, node: handle(line)? })
    }),
    ("mirroring_add", |line, _| {
        Ok(Command::MirrorToPort { session: session(line)?, port: port(line.word("a port")?)? })
    }),
    ("mirroring_add_mc", |line, _| {
        Ok(Command::MirrorToGroup { session: session(line)?, group: group(line)? })
    }),
    ("register_write", register_write),
    ("register_reset", register_reset),
    ("meter_set_rates", |line, catalog| meter_rates(line, catalog, true)),
    ("meter_array_set_rates", |line, catalog| meter_rates(line, catalog, false)),
    ("pvs_add", pvs_add),
    ("set_queue_depth", set_queue_depth),
    ("set_queue_rate", set_queue_rate),
];

/// Parts of the names of commands that leave a fresh switch as it is.
const WITHOUT_EFFECT: &[&str] =
    &["show_", "_dump", "_read", "get_", "_get", "_info", "_num_entries", "counter_reset"];

/// Prefixes of the names of the other commands of `simple_switch_CLI`.
const UNSUPPORTED: &[&str] = &[
    "act_prof_delete_",
    "act_prof_modify_",
    "act_prof_remove_",
    "counter_write",
    "load_new_config_file",
    "mc_mgrp_destroy",
    "mc_node_d",
    "mc_node_update",
    "mc_set_lag_membership",
    "mirroring_delete",
    "port_",
    "pvs_clear",
    "pvs_remove",
    "reset_state",
    "set_crc",
    "set_toeplitz_hash_key",
    "swap_configs",
    "table_indirect_delete_",
    "table_indirect_modify_",
    "table_indirect_remove_",
    "table_set_timeout",
];

pub fn command(line: &mut Line, catalog: &Catalog) -> Checked<Meaning> {
    let Some(first) = line.optional() else { return Ok(Meaning::Nothing) };
    let name = first.text;
    if let Some((_, read)) = COMMANDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        let command = read(line, catalog)?;
        return line.finish().map(|()| Meaning::Command(command));
    }
    if WITHOUT_EFFECT.iter().any(|part| name.contains(part)) || ["help", "EOF"].contains(&name) {
        return Ok(Meaning::Nothing);
    }
    if UNSUPPORTED.iter().any(|prefix| name.starts_with(prefix)) {
        return Err(first.error(format!("the command `{name}` is not supported")));
    }
    let names = || COMMANDS.iter().map(|(name, _)| name);
    if name.contains('_') || crate::source::closest(name, names()).is_some() {
        return Err(first.error(format!("unknown command `{name}`")).suggest(name, names()));
    }
    // Files in use hold lines of plain prose, which `simple_switch_CLI` passes over.
    Ok(Meaning::Ignored(
        Diagnostic::warning("this line is not a command").at(line.span, "it is skipped"),
    ))
}

pub fn table_and_keys<'a>(
    line: &mut Line,
    catalog: &'a Catalog,
) -> Checked<(&'a str, Vec<KeyMatch>)> {
    let (name, table) = table(line, catalog)?;
    let keys = keys(line, table)?;
    line.finish().map(|()| (name, keys))
}

fn named<'a, T>(line: &mut Line, names: &'a Names<T>, what: &str) -> Checked<(&'a str, &'a T)> {
    let word = line.word(what)?;
    names.find(word.text, word.span)
}

fn table<'a>(line: &mut Line, catalog: &'a Catalog) -> Checked<(&'a str, &'a Table)> {
    named(line, &catalog.tables, "a table")
}

fn handle(line: &mut Line) -> Checked<u32> {
    line.word("a handle")?.bits(32)
}

fn group(line: &mut Line) -> Checked<u16> {
    line.word("a multicast group")?.bits(16)
}

fn session(line: &mut Line) -> Checked<u32> {
    line.word("a session")?.bits(15)
}

fn port(word: Word) -> Checked<Port> {
    word.bits(9)
}

fn arguments(line: &mut Line, (name, action): (&str, &Action)) -> Checked<ActionCall> {
    line.skip(ARROW);
    let arguments = action.parameters.iter().map(|parameter| {
        line.word(format_args!("a value for `{}`", parameter.name))?.bits(parameter.width)
    });
    Ok(ActionCall { action: name.to_owned(), arguments: arguments.collect::<Checked<_>>()? })
}

fn keys(line: &mut Line, table: &Table) -> Checked<Vec<KeyMatch>> {
    let keys = (table.keys.iter())
        .map(|key| key_match(line.word(format_args!("a match for `{}`", key.field.name))?, key))
        .collect::<Checked<_>>()?;
    if !line.skip(ARROW) && line.has(ARROW) {
        return Err(line.word("")?.error("the table has no more keys"));
    }
    Ok(keys)
}

fn key_match(word: Word, key: &Key) -> Checked<KeyMatch> {
    let width = key.field.width;
    let parts = |separator: &str, form: &str| {
        word.split(separator).ok_or_else(|| {
            word.error(format!("a match for `{}` is written `{form}`", key.field.name))
        })
    };
    match key.kind {
        MatchKind::Exact => Ok(KeyMatch::Exact(word.bits(width)?)),
        MatchKind::Prefix => {
            let (value, length) = parts("/", "VALUE/LENGTH")?;
            spelling::prefix(value.bits(width)?, length.bits(32)?, width, word.span)
        }
        MatchKind::Ternary | MatchKind::Optional => {
            let (value, mask) = parts("&&&", "VALUE&&&MASK")?;
            // People write whole bytes of ones as the mask of a narrower field.
            Ok(spelling::ternary(value.bits(width)?, mask.bits(width.next_multiple_of(8))?, width))
        }
        MatchKind::Range => {
            let (low, high) = parts("->", "LOW->HIGH")?;
            spelling::range(low.bits(width)?, high.bits(width)?, word.span)
        }
    }
}

fn priority(line: &mut Line, table: &Table) -> Checked<Option<u32>> {
    table.needs_priority().then(|| line.word("a priority, at its end")?.bits(31)).transpose()
}

fn table_add(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    let (name, table) = table(line, catalog)?;
    let action = named(line, &table.actions, "an action")?;
    let keys = keys(line, table)?;
    let action = EntryAction::Direct(arguments(line, action)?);
    Ok(Command::TableAdd(Entry {
        table: name.into(),
        keys,
        action,
        priority: priority(line, table)?,
    }))
}

fn table_set_default(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    let (name, table) = table(line, catalog)?;
    let action = named(line, &table.actions, "an action")?;
    let action = EntryAction::Direct(arguments(line, action)?);
    Ok(Command::TableSetDefault { table: name.into(), action })
}

fn table_reset_default(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    Ok(Command::TableResetDefault { table: table(line, catalog)?.0.into() })
}

fn table_modify(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    let (name, table) = table(line, catalog)?;
    let action = named(line, &table.actions, "an action")?;
    let handle = handle(line)?;
    let action = EntryAction::Direct(arguments(line, action)?);
    Ok(Command::TableModify { table: name.into(), handle, action })
}

fn table_delete(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    Ok(Command::TableDelete { table: table(line, catalog)?.0.into(), handle: handle(line)? })
}

fn indirect_add(
    line: &mut Line,
    catalog: &Catalog,
    to: fn(u32) -> EntryAction,
) -> Checked<Command> {
    let (name, table) = table(line, catalog)?;
    let keys = keys(line, table)?;
    let action = to(handle(line)?);
    Ok(Command::TableAdd(Entry {
        table: name.into(),
        keys,
        action,
        priority: priority(line, table)?,
    }))
}

fn indirect_default(
    line: &mut Line,
    catalog: &Catalog,
    to: fn(u32) -> EntryAction,
) -> Checked<Command> {
    Ok(Command::TableSetDefault {
        table: table(line, catalog)?.0.into(),
        action: to(handle(line)?),
    })
}

type Profile<'a> = (&'a str, &'a Names<Action>);

fn profile<'a>(line: &mut Line, catalog: &'a Catalog) -> Checked<Profile<'a>> {
    named(line, &catalog.profiles, "an action profile")
}

fn table_profile<'a>(line: &mut Line, catalog: &'a Catalog) -> Checked<Profile<'a>> {
    match &table(line, catalog)?.1.profile {
        Some(name) => catalog.profiles.find(name, line.span),
        None => Err(Diagnostic::error("this table has no action profile").at(line.span, "")),
    }
}

fn create_member((name, actions): Profile, line: &mut Line) -> Checked<Command> {
    let action = named(line, actions, "an action")?;
    Ok(Command::CreateMember { profile: name.into(), action: arguments(line, action)? })
}

fn create_group((name, _): Profile) -> Command {
    Command::CreateGroup { profile: name.into() }
}

fn add_to_group((name, _): Profile, line: &mut Line) -> Checked<Command> {
    Ok(Command::AddMemberToGroup {
        profile: name.into(),
        member: handle(line)?,
        group: handle(line)?,
    })
}

fn mc_node_create(line: &mut Line, _: &Catalog) -> Checked<Command> {
    let rid = line.word("a replication id")?.bits(16)?;
    let mut ports = Vec::new();
    while let Some(word) = line.optional().filter(|word| word.text != "|") {
        ports.push(port(word)?);
    }
    if let Some(lag) = line.optional() {
        return Err(lag.error("link aggregation groups are not supported"));
    }
    ports.sort_unstable();
    ports.dedup();
    Ok(Command::CreateMulticastNode { rid, ports })
}

fn index(line: &mut Line, size: Option<u32>) -> Checked<u32> {
    let word = line.word("an index")?;
    match (word.bits(32)?, size) {
        (index, Some(size)) if index >= size => {
            Err(word.error(format!("there are only {size} cells")))
        }
        (index, _) => Ok(index),
    }
}

fn register_write(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    let (name, register) = named(line, &catalog.registers, "a register")?;
    let index = index(line, register.size)?;
    let value = line.word("a value")?.bits(register.width)?;
    Ok(Command::RegisterWrite { register: name.into(), index, value })
}

fn register_reset(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    Ok(Command::RegisterReset { register: named(line, &catalog.registers, "a register")?.0.into() })
}

fn meter_rates(line: &mut Line, catalog: &Catalog, has_index: bool) -> Checked<Command> {
    let (name, &size) = named(line, &catalog.meters, "a meter")?;
    let index = has_index.then(|| index(line, size)).transpose()?;
    let mut rate = |what: &str| {
        let word = line.word(what)?;
        let malformed = || word.error("a rate is written `RATE:BURST`");
        let (rate, burst) = word.split(":").ok_or_else(malformed)?;
        let rate = rate.text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 0.0);
        Ok(MeterRate { rate: rate.ok_or_else(malformed)?, burst: burst.bits(31)? })
    };
    let rates = [rate("the committed rate"), rate("the peak rate")];
    Ok(Command::MeterSetRates {
        meter: name.into(),
        index,
        rates: rates.into_iter().collect::<Checked<_>>()?,
    })
}

fn pvs_add(line: &mut Line, catalog: &Catalog) -> Checked<Command> {
    let (name, &width) = named(line, &catalog.value_sets, "a value set")?;
    Ok(Command::ValueSetAdd { value_set: name.into(), value: line.word("a value")?.bits(width)? })
}

fn queue(line: &mut Line) -> Checked<(Option<Port>, Option<u8>)> {
    let port = line.optional().map(port).transpose()?;
    Ok((port, line.optional().map(|priority| priority.bits(3)).transpose()?))
}

fn set_queue_depth(line: &mut Line, _: &Catalog) -> Checked<Command> {
    let packets = line.word("a number of packets")?.bits(31)?;
    queue(line).map(|(port, priority)| Command::SetQueueDepth { packets, port, priority })
}

fn set_queue_rate(line: &mut Line, _: &Catalog) -> Checked<Command> {
    let packets_per_second = line.word("a rate")?.bits(63)?;
    queue(line).map(|(port, priority)| Command::SetQueueRate { packets_per_second, port, priority })
}
