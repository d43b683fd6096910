//! Writing a `runtime_json` file, with one entry a line.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigUint;
use serde_json::json;

use super::read::wildcard;
use super::{CLONE_GROUP_BASE, invert_priority};
use crate::network::entries::catalog::{Catalog, Field, Key, MatchKind, Table};
use crate::network::entries::{Command, Entry, EntryAction, KeyMatch, Ledger, spelling};
use crate::source::{Context, Diagnostic};

/// Writes what `commands` leave in a switch, and warns of what the format cannot say.
///
/// `catalog` must have every table that they name. `program_file`, such as `leaf.p4`, gives the
/// names under which the tutorials' Makefile builds it.
pub fn write_runtime_json(
    cx: &mut Context,
    commands: &[Command],
    catalog: &Catalog,
    program_file: &str,
) -> String {
    let ledger = Ledger::replay(commands, catalog);
    let mut lacking = BTreeSet::new();
    let entries = table_entries(&ledger, catalog, &mut lacking);
    let (groups, sessions) = replication(&ledger, &mut lacking);
    for what in lacking {
        cx.warn(
            Diagnostic::warning(format!(
                "the tutorials' runner cannot load {what} from `runtime_json`"
            ))
            .hint("load the switch from its `commands` file, which has everything"),
        );
    }
    let stem = program_file.strip_suffix(".p4").unwrap_or(program_file);
    let list = |items: Vec<String>| match items.is_empty() {
        true => "[]".to_owned(),
        false => format!("[\n    {}\n  ]", items.join(",\n    ")),
    };
    let members = [
        member("target", quoted("bmv2")),
        member("p4info", quoted(&format!("build/{stem}.p4.p4info.txtpb"))),
        member("bmv2_json", quoted(&format!("build/{stem}.json"))),
        member("table_entries", list(entries)),
        member("multicast_group_entries", list(groups)),
        member("clone_session_entries", list(sessions)),
    ];
    format!("{{\n  {}\n}}\n", members.join(",\n  "))
}

type Lacking = BTreeSet<&'static str>;

fn table_entries(ledger: &Ledger, catalog: &Catalog, lacking: &mut Lacking) -> Vec<String> {
    let mut entries = Vec::new();
    for (name, state) in &ledger.tables {
        let Some(table) = catalog.tables.get(name) else { continue };
        let default = state.default.iter().map(|action| (action, None));
        for (action, entry) in default.chain(state.entries().map(|it| (&it.action, Some(it)))) {
            let EntryAction::Direct(call) = action else { continue };
            let mut members = vec![member("table", quoted(name))];
            match entry {
                Some(entry) => members.extend(matches(entry, table, lacking)),
                None => members.push(member("default_action", "true".to_owned())),
            }
            let parameters = table.actions.get(&call.action).map(|action| &action.parameters[..]);
            let arguments = (parameters.unwrap_or_default().iter().zip(&call.arguments))
                .map(|(field, argument)| member(&field.name, value(argument, field)));
            members.push(member("action_name", quoted(&call.action)));
            members.push(member("action_params", object(arguments.collect())));
            entries.push(object(members));
        }
    }
    entries
}

fn matches(entry: &Entry, table: &Table, lacking: &mut Lacking) -> Vec<String> {
    // P4Runtime requires that a key which matches everything be left out.
    let keys: Vec<String> = (table.keys.iter().zip(&entry.keys))
        .filter(|(key, given)| wildcard(key).as_ref() != Some(given))
        .map(|(key, given)| member(&key.field.name, key_match(given, key, lacking)))
        .collect();
    let keys = (!keys.is_empty()).then(|| member("match", object(keys)));
    let priority =
        entry.priority.map(|it| member("priority", invert_priority(it).max(1).to_string()));
    keys.into_iter().chain(priority).collect()
}

fn key_match(given: &KeyMatch, key: &Key, lacking: &mut Lacking) -> String {
    let value = |number| value(number, &key.field);
    match given {
        KeyMatch::Exact(exact) => value(exact),
        KeyMatch::Ternary { value: exact, .. } if key.kind == MatchKind::Optional => {
            lacking.insert("`optional` matches");
            value(exact)
        }
        KeyMatch::Prefix { value: prefix, length } => format!("[{}, {length}]", value(prefix)),
        KeyMatch::Ternary { value: first, mask: second }
        | KeyMatch::Range { low: first, high: second } => {
            format!("[{}, {}]", value(first), value(second))
        }
    }
}

/// The multicast groups and the clone sessions.
fn replication(ledger: &Ledger, lacking: &mut Lacking) -> (Vec<String>, Vec<String>) {
    let replica = |port, rid| json!({"egress_port": port, "instance": rid});
    let replicas_of = |group: &u16| -> Vec<_> {
        let nodes = ledger.groups.get(group).into_iter().flatten();
        (nodes.map(|&node| &ledger.nodes[node as usize]))
            .flat_map(|(rid, ports)| ports.iter().map(|&port| replica(port, *rid)))
            .collect()
    };
    let mut sessions = BTreeMap::new();
    let mut groups: BTreeSet<u16> = ledger.groups.keys().copied().collect();
    for command in &ledger.others {
        let lack = match command {
            Command::MirrorToPort { session, port } => {
                sessions.insert(session, vec![replica(*port, 0)]);
                continue;
            }
            Command::MirrorToGroup { session, group } => {
                sessions.insert(session, replicas_of(group));
                groups.retain(|listed| listed != group || *group < CLONE_GROUP_BASE);
                continue;
            }
            Command::CreateMember { .. } | Command::CreateGroup { .. } => "action profiles",
            Command::RegisterWrite { .. } => "the contents of registers",
            Command::MeterSetRates { .. } => "the rates of meters",
            Command::ValueSetAdd { .. } => "value sets",
            Command::SetQueueDepth { .. } | Command::SetQueueRate { .. } => {
                "the settings of queues"
            }
            _ => continue,
        };
        lacking.insert(lack);
    }
    let groups = (groups.iter()).map(|group| {
        json!({"multicast_group_id": group, "replicas": replicas_of(group)}).to_string()
    });
    let sessions = (sessions.into_iter())
        .map(|(id, replicas)| json!({"clone_session_id": id, "replicas": replicas}).to_string());
    (groups.collect(), sessions.collect())
}

/// Numbers are written as digits, since the runner takes any size and `serde_json` does not.
fn value(number: &BigUint, field: &Field) -> String {
    spelling::address(number, field).map_or_else(|| number.to_string(), |text| quoted(&text))
}

fn quoted(text: &str) -> String {
    json!(text).to_string()
}

fn member(key: &str, value: String) -> String {
    format!("{}: {value}", quoted(key))
}

fn object(members: Vec<String>) -> String {
    format!("{{{}}}", members.join(", "))
}
