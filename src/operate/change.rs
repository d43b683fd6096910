//! The writes that take a switch from one state to another, in an order that is safe to break off.

use std::cmp::Reverse;
use std::fmt;

use super::{Config, Key, Limit, Mirror, Schema, State, TableState, ports, stamp};
use crate::backend::Manifest;
use crate::network::entries::{ActionCall, KeyMatch};
use crate::network::topology::Port;

/// Every switch finishes a stage before any starts the next. Within one, order does not matter.
///
/// So a key always gives its old value or its new one, no trace starts before every switch can carry
/// it, and a property drops packets only while it does so both before and after.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    AddStamps,
    Relax,
    /// Takes the ports' roles away, while entries change their meaning.
    Close,
    /// Gives a switch whose ports have no roles its rollout, which says what becomes of their packets.
    Configure,
    Reports,
    /// Removals from a table that cannot hold the old entries and the new ones together.
    MakeRoom,
    AddStatics,
    /// By rank, the longest first, so that no address meets a shorter prefix in place of its own.
    AddPrefixes(u32),
    SetStatics,
    RemoveStatics,
    /// The shortest first, for the same reason.
    RemovePrefixes(Reverse<u32>),
    InnerPorts,
    EdgeExits,
    EdgeEntrances,
    RemovePorts,
    Tighten,
    /// Once no entry holds a code that only they explain.
    RemoveStamps,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Mirror { session: u32, port: Port, exists: bool },
    Limit { meter: String, limit: Option<Limit> },
    Default { table: String, call: ActionCall },
    Insert { table: String, key: Key, call: ActionCall },
    Modify { table: String, key: Key, call: ActionCall },
    Delete { table: String, key: Key },
}

type Staged = Vec<(Stage, Change)>;

/// Sorted by stage.
pub fn changes(manifest: &Manifest, schema: &Schema, current: &State, wanted: &State) -> Staged {
    let mut staged = Vec::new();
    if let Some(Mirror::Port(port)) = wanted.mirror.filter(|_| current.mirror != wanted.mirror) {
        let (session, exists) = (manifest.mirror_session, current.mirror.is_some());
        staged.push((Stage::Reports, Change::Mirror { session, port, exists }));
    }
    let [old, new] = [current, wanted].map(|state| state.limit.unwrap_or(Limit::UNREACHABLE));
    if !old.is_close_to(new) {
        let change = Change::Limit { meter: manifest.meter.clone(), limit: wanted.limit };
        staged.push((Stage::Reports, change));
    }
    let (empty, config_table) = (TableState::default(), Config::table(manifest));
    for (name, info) in schema.checker_tables(&manifest.prefix) {
        let [old, new] = [current, wanted].map(|state| state.tables.get(name).unwrap_or(&empty));
        if *name != config_table {
            staged.extend(refill(name, TableRole::of(name, manifest), info.size, old, new));
            continue;
        }
        match [current, wanted].map(|state| Config::of(state, manifest, schema)) {
            [Some(old), Some(new)] => staged.extend(reconfigure(name, &old, &new)),
            [None, Some(new)] => {
                // Where ports have roles already, it would judge at once, and needs its statics first.
                let is_closed = ports::entrances(current, manifest).is_empty();
                let stage = if is_closed { Stage::Configure } else { Stage::Tighten };
                staged.push((
                    stage,
                    Change::Default { table: name.clone(), call: new.call().clone() },
                ));
            }
            [_, None] => {}
        }
    }
    staged.sort_by_key(|(stage, _)| *stage);
    staged
}

/// For switches whose entries mean something else than the wanted ones, so that any mixture of the two
/// could give a wrong verdict. No packet is judged meanwhile: `enforce` drops it, and `monitor` does not.
pub fn changes_while_closed(
    manifest: &Manifest,
    schema: &Schema,
    current: &State,
    wanted: &State,
) -> Staged {
    let ([table, _], mut closed) = (ports::tables(manifest), current.clone());
    let mut staged = Vec::new();
    for key in ports::entrances(current, manifest) {
        closed.tables.entry(table.clone()).and_modify(|it| _ = it.entries.shift_remove(&key));
        staged.push((Stage::Close, Change::Delete { table: table.clone(), key }));
    }
    staged.extend(changes(manifest, schema, &closed, wanted));
    staged.sort_by_key(|(stage, _)| *stage);
    staged
}

/// Statics change under the milder of the two rollouts.
fn reconfigure(table: &str, old: &Config, new: &Config) -> Staged {
    let mut last = old.call().clone();
    let steps = [
        (Stage::Relax, old.softened_by(new)),
        (Stage::SetStatics, new.softened_by(old)),
        (Stage::Tighten, new.call().clone()),
    ];
    let needed =
        steps.into_iter().filter(|(_, call)| std::mem::replace(&mut last, call.clone()) != *call);
    needed.map(|(stage, call)| (stage, Change::Default { table: table.to_owned(), call })).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum TableRole {
    Statics,
    IngressPorts,
    EgressPorts,
}

impl TableRole {
    fn of(name: &str, manifest: &Manifest) -> TableRole {
        match ports::tables(manifest).map(|table| table == name) {
            [true, _] => TableRole::IngressPorts,
            [_, true] => TableRole::EgressPorts,
            _ => TableRole::Statics,
        }
    }

    fn stage_of(self, key: &Key, call: &ActionCall) -> Stage {
        match self {
            TableRole::Statics => key.prefix_rank().map_or(Stage::AddStatics, Stage::AddPrefixes),
            _ if stamp::is_stamp(key) => Stage::AddStamps,
            _ if !call.action.ends_with("_edge") => Stage::InnerPorts,
            TableRole::EgressPorts => Stage::EdgeExits,
            TableRole::IngressPorts => Stage::EdgeEntrances,
        }
    }
}

fn refill(name: &str, role: TableRole, size: usize, old: &TableState, new: &TableState) -> Staged {
    let mut staged = Vec::new();
    for (key, call) in new.entries.iter().filter(|(key, call)| old.entries.get(*key) != Some(call))
    {
        let (stage, exists) = (role.stage_of(key, call), old.entries.contains_key(key));
        let (table, key, call) = (name.to_owned(), key.clone(), call.clone());
        staged.push(match exists {
            true => (stage, Change::Modify { table, key, call }),
            false => (stage, Change::Insert { table, key, call }),
        });
    }
    if let Some(call) = new.default.clone().filter(|_| old.default != new.default) {
        staged.push((Stage::SetStatics, Change::Default { table: name.to_owned(), call }));
    }
    // Where the topology gives no roles, the entries for ports are the operator's.
    let owns_all = role == TableRole::Statics || !new.entries.keys().all(stamp::is_stamp);
    let unwanted = old.entries.keys().filter(|key| !new.entries.contains_key(*key));
    let stale: Vec<&Key> = unwanted.filter(|key| owns_all || stamp::is_stamp(key)).collect();
    let excess = (new.entries.len() + stale.len()).saturating_sub(size);
    let late = if role == TableRole::Statics { Stage::RemoveStatics } else { Stage::RemovePorts };
    staged.extend(stale.into_iter().enumerate().map(|(number, key)| {
        let stage = match stamp::is_stamp(key) {
            true => Stage::RemoveStamps,
            false if number < excess => Stage::MakeRoom,
            false => key.prefix_rank().map_or(late, |it| Stage::RemovePrefixes(Reverse(it))),
        };
        (stage, Change::Delete { table: name.to_owned(), key: key.clone() })
    }));
    staged
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Change::Mirror { session, port, .. } => write!(out, "mirror {session} to port {port}"),
            Change::Limit { limit: None, .. } => write!(out, "lift the limit on reports"),
            Change::Limit { limit: Some(limit), .. } => {
                write!(out, "limit reports to {} a second", limit.per_second)
            }
            Change::Default { table, call } => {
                write!(out, "set {} => {}", short(table), shown(call))
            }
            Change::Insert { table, key, call } => {
                write!(out, "add {} {key} => {}", short(table), shown(call))
            }
            Change::Modify { table, key, call } => {
                write!(out, "change {} {key} => {}", short(table), shown(call))
            }
            Change::Delete { table, key } => write!(out, "delete {} {key}", short(table)),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let fields = self.fields.iter().map(|field| match field {
            KeyMatch::Exact(value) => value.to_string(),
            KeyMatch::Prefix { value, length } => format!("{value}/{length}"),
            KeyMatch::Ternary { value, mask } => format!("{value}&&&{mask}"),
            KeyMatch::Range { low, high } => format!("{low}->{high}"),
        });
        out.write_str(&fields.collect::<Vec<_>>().join(" "))
    }
}

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn shown(call: &ActionCall) -> String {
    let arguments: Vec<String> = call.arguments.iter().map(ToString::to_string).collect();
    format!("{}({})", short(&call.action), arguments.join(", "))
}
