//! What one switch holds, in the form that symbolic lookups need.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_bigint::{BigInt, BigUint};
use num_traits::One;
use rustc_hash::{FxHashMap, FxHashSet};

use super::execute::width_of;
use super::rows::Rows;
use super::switch::Queues;
use super::variants::UnderFailures;
use crate::arch::Dialect;
use crate::bits::{Crc, natural};
use crate::network::entries::{
    ActionCall, Command, EntryAction, HashSite, KeyMatch, MeterRate, Unread, UnreadKind,
    configured_crcs,
};
use crate::network::topology::Port;
use crate::p4::typed::{ActionRef, Expr, ExprKind, Keyset, Program, Table, TableId, TableKey};

/// Where a table's entry was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    /// By position among the switch's commands.
    Command(usize),
    /// By position among the table's own `entries`.
    Program(usize),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Pattern {
    Masked { value: BigUint, mask: BigUint },
    Range { low: BigUint, high: BigUint },
}

/// A position among the table's actions, and its data.
pub type Invocation = (usize, Vec<BigUint>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Member {
    /// None stands for running nothing.
    pub runs: Option<Invocation>,
    /// It leaves its group while this port is down.
    pub watches: Option<Port>,
}

impl From<Option<Invocation>> for Member {
    fn from(runs: Option<Invocation>) -> Member {
        Member { runs, watches: None }
    }
}

/// Those of a group, or else one action.
pub type Members = Arc<[Member]>;

#[derive(Debug, Clone)]
pub struct Row {
    pub origin: Origin,
    pub patterns: Vec<Pattern>,
    pub members: Members,
    /// The lowest wins.
    pub(super) rank: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub rows: Arc<Rows>,
    pub default: Members,
    /// The command that set the default action.
    pub default_origin: Option<Origin>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Session {
    Port(Port),
    Group(u16),
}

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    /// Whether the control plane may have loaded anything at all.
    pub is_open: bool,
    pub(super) tables: Vec<Contents>,
    /// The port and replication id of each copy.
    pub groups: BTreeMap<u16, Vec<(Port, u16)>>,
    pub sessions: BTreeMap<u32, Session>,
    pub value_sets: FxHashMap<String, Vec<BigUint>>,
    pub registers: FxHashMap<String, BTreeMap<u32, BigUint>>,
    pub crcs: BTreeMap<HashSite, Crc>,
    /// The rates of single cells and, under no index, of the rest.
    pub meters: FxHashMap<String, BTreeMap<Option<u32>, Vec<MeterRate>>>,
    pub queues: Queues,
    /// What could not be read from the running switch, each with a sentence that says so.
    pub unread: Vec<(Unread, String)>,
    pub failures: UnderFailures,
}

#[derive(Default)]
struct Profile<'a> {
    members: Vec<&'a ActionCall>,
    groups: Vec<Vec<u32>>,
    /// By group and member.
    watched: BTreeMap<(u32, u32), Port>,
}

impl Snapshot {
    pub fn open(program: &Program) -> Snapshot {
        Snapshot { is_open: true, ..Snapshot::new(program, &[]) }
    }

    /// `commands` are as `InstalledEntries` leaves them, so none changes or removes an entry.
    pub fn new(program: &Program, commands: &[Command]) -> Snapshot {
        let (tables, mut rows): (_, Vec<_>) =
            program.tables.iter().map(|table| declared(program, table)).unzip();
        let mut shared = FxHashSet::<Members>::default();
        let crcs = configured_crcs(program, commands);
        let mut snapshot = Snapshot { tables, crcs, ..Snapshot::default() };
        let profiles = snapshot.load_objects(commands);
        let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
        for (at, table) in program.tables.iter().enumerate() {
            by_name.entry(&table.path).or_default().push(at);
        }
        for (position, command) in commands.iter().enumerate() {
            let (name, action, entry) = match command {
                Command::TableAdd(entry) => (&entry.table, &entry.action, Some(entry)),
                Command::TableSetDefault { table, action } => (table, action, None),
                Command::TableClear { table } => {
                    let named = by_name.get(&table[..]).into_iter().flatten();
                    named.for_each(|&at| rows[at].clear());
                    continue;
                }
                _ => continue,
            };
            for &at in by_name.get(&name[..]).into_iter().flatten() {
                let (table, contents) = (&program.tables[at], &mut snapshot.tables[at]);
                let profile =
                    table.implementation().and_then(|it| profiles.get(&program[it].path[..]));
                let (members, origin) =
                    (members(program, table, profile, action), Origin::Command(position));
                let members = shared.get(&members[..]).cloned().unwrap_or_else(|| members.into());
                shared.insert(Arc::clone(&members));
                match entry {
                    Some(entry) => {
                        let (patterns, rank) =
                            patterns(program, table, &entry.keys, entry.priority);
                        rows[at].push(Row { origin, patterns, members, rank });
                    }
                    None => (contents.default, contents.default_origin) = (members, Some(origin)),
                }
            }
        }
        for ((contents, rows), table) in snapshot.tables.iter_mut().zip(rows).zip(&program.tables) {
            let widths = table.matched_keys().map(|key| width_of(program, key.value.ty));
            contents.rows = Arc::new(Rows::new(rows, &Vec::from_iter(widths)));
        }
        snapshot
    }

    pub fn why_unread(&self, kind: UnreadKind, name: &str) -> Option<&str> {
        self.unread.iter().find(|(it, _)| it.covers(kind, name)).map(|(_, why)| &why[..])
    }

    pub fn table(&self, id: TableId) -> &Contents {
        &self.tables[id.0 as usize]
    }

    fn load_objects<'a>(&mut self, commands: &'a [Command]) -> FxHashMap<&'a str, Profile<'a>> {
        let (mut profiles, mut nodes) = (FxHashMap::<&str, Profile>::default(), Vec::new());
        for command in commands {
            match command {
                Command::CreateMember { profile, action } => {
                    profiles.entry(profile).or_default().members.push(action);
                }
                Command::CreateGroup { profile } => {
                    profiles.entry(profile).or_default().groups.push(Vec::new());
                }
                Command::AddMemberToGroup { profile, member, group } => {
                    let groups = &mut profiles.entry(profile).or_default().groups;
                    if let Some(members) = groups.get_mut(*group as usize) {
                        members.insert(members.partition_point(|it| it < member), *member);
                    }
                }
                Command::WatchPort { profile, member, group, port } => {
                    profiles.entry(profile).or_default().watched.insert((*group, *member), *port);
                }
                Command::CreateMulticastNode { rid, ports } => {
                    let ports = std::collections::BTreeSet::from_iter(ports);
                    nodes.push(Vec::from_iter(ports.into_iter().map(|&port| (port, *rid))));
                }
                Command::AssociateMulticastNode { group, node } => {
                    let copies = nodes.get(*node as usize).into_iter().flatten();
                    self.groups.entry(*group).or_default().extend(copies);
                }
                &Command::MirrorToPort { session, port } => {
                    self.sessions.insert(session, Session::Port(port));
                }
                &Command::MirrorToGroup { session, group } => {
                    self.sessions.insert(session, Session::Group(group));
                }
                Command::RegisterWrite { register, index, value } => {
                    self.registers
                        .entry(register.clone())
                        .or_default()
                        .insert(*index, value.clone());
                }
                Command::RegisterReset { register } => drop(self.registers.remove(register)),
                Command::ValueSetAdd { value_set, value } => {
                    self.value_sets.entry(value_set.clone()).or_default().push(value.clone());
                }
                Command::MeterSetRates { meter, index, rates } => {
                    let cells = self.meters.entry(meter.clone()).or_default();
                    if index.is_none() {
                        cells.clear();
                    }
                    cells.insert(*index, rates.clone());
                }
                &Command::SetQueueDepth { packets, port, priority } => {
                    self.queues.depths.push((port, priority, packets.into()));
                }
                &Command::SetQueueRate { packets_per_second, port, priority } => {
                    self.queues.rates.push((port, priority, packets_per_second));
                }
                _ => {}
            }
        }
        profiles
    }
}

fn members(
    program: &Program,
    table: &Table,
    profile: Option<&Profile>,
    action: &EntryAction,
) -> Vec<Member> {
    let invoke = |call: &ActionCall| {
        let at = table.actions.iter().position(|it| program[it.action].path == call.action)?;
        Some((at, call.arguments.clone()))
    };
    let member = |handle: &u32| invoke(profile?.members.get(*handle as usize)?);
    match action {
        EntryAction::Direct(call) => vec![invoke(call).into()],
        EntryAction::Member(handle) => vec![member(handle).into()],
        EntryAction::Group(group) => match profile.and_then(|it| it.groups.get(*group as usize)) {
            Some(handles) if !handles.is_empty() => {
                let watches = |handle: &u32| profile?.watched.get(&(*group, *handle)).copied();
                handles.iter().map(|it| Member { runs: member(it), watches: watches(it) }).collect()
            }
            _ => vec![None.into()],
        },
    }
}

fn ones(width: usize) -> BigUint {
    (BigUint::one() << width) - 1u8
}

/// With the entry's rank, of which the lowest wins.
fn patterns(
    program: &Program,
    table: &Table,
    keys: &[KeyMatch],
    priority: Option<u32>,
) -> (Vec<Pattern>, u32) {
    let (mut prefix, mut patterns) = (0, Vec::with_capacity(keys.len()));
    let is_bmv2 = Dialect::of(program) == Dialect::Bmv2;
    for (given, key) in keys.iter().zip(table.matched_keys()) {
        let width = width_of(program, key.value.ty);
        // BMv2 counts a prefix from the top of the key's first byte, not from its first bit.
        let leading = |length: usize| {
            let padded = if is_bmv2 { width.next_multiple_of(8) } else { width };
            ones(length.min(padded)) << padded.saturating_sub(length)
        };
        let (value, mask) = match given {
            KeyMatch::Range { low, high } => {
                patterns.push(Pattern::Range { low: low.clone(), high: high.clone() });
                continue;
            }
            KeyMatch::Exact(value) if key.match_kind == "lpm" => (value, leading(width)),
            KeyMatch::Exact(value) => (value, ones(width)),
            KeyMatch::Prefix { value, length } => (value, leading(*length as usize)),
            KeyMatch::Ternary { value, mask } => (value, mask.clone()),
        };
        if key.match_kind == "lpm" {
            prefix += mask.count_ones() as u32;
        }
        let kept = key.value.masked_field().map_or(mask.clone(), |(_, it)| natural(it, width));
        patterns.push(Pattern::Masked { value: value & &mask & kept, mask });
    }
    let is_ranked =
        |key: &TableKey| matches!(&key.match_kind[..], "ternary" | "optional" | "range");
    (patterns, priority.filter(|_| table.keys.iter().any(is_ranked)).unwrap_or(u32::MAX - prefix))
}

fn value_of(expr: &Expr, width: usize) -> BigUint {
    match &expr.kind {
        ExprKind::Constant(value) => natural(value, width),
        _ => natural(&BigInt::ZERO, width),
    }
}

/// What the program itself puts in a table. On BMv2, one with a profile has no default action.
fn declared(program: &Program, table: &Table) -> (Contents, Vec<Row>) {
    let invoke = |call: &ActionRef| {
        let at = table.actions.iter().position(|it| it.action == call.action)?;
        let routine = &program[call.action];
        let arguments = call.arguments.iter().skip(routine.parameters.len() - routine.data().len());
        let widths = routine.data().iter().map(|it| width_of(program, program[it.variable].ty));
        Some((at, arguments.zip(widths).map(|(it, width)| value_of(it, width)).collect()))
    };
    let rows = table.entries.iter().enumerate().map(|(at, entry)| {
        let keys = entry.keysets.iter().zip(&table.keys).filter(|(_, key)| !key.is_selector());
        let keys: Vec<_> = keys.map(|(keyset, key)| key_match(program, keyset, key)).collect();
        let (patterns, rank) = patterns(program, table, &keys, Some(entry.priority));
        let members = [invoke(&entry.action).into()].into();
        Row { origin: Origin::Program(at), patterns, members, rank }
    });
    let has_default = table.implementation().is_none() || Dialect::of(program) != Dialect::Bmv2;
    let default = invoke(&table.default_action).filter(|_| has_default);
    (Contents { default: [default.into()].into(), ..Contents::default() }, rows.collect())
}

fn key_match(program: &Program, keyset: &Keyset, key: &TableKey) -> KeyMatch {
    let number = |expr| value_of(expr, width_of(program, key.value.ty));
    let (value, mask) = match keyset {
        Keyset::Value(value) => return KeyMatch::Exact(number(value)),
        Keyset::Range { low, high } => {
            return KeyMatch::Range { low: number(low), high: number(high) };
        }
        Keyset::Mask { value, mask } => (number(value), number(mask)),
        Keyset::Any | Keyset::ValueSet(_) => (BigUint::ZERO, BigUint::ZERO),
    };
    match &key.match_kind[..] {
        "lpm" => KeyMatch::Prefix { value, length: mask.count_ones() as u32 },
        _ => KeyMatch::Ternary { value, mask },
    }
}
