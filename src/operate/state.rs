//! What the checker's objects hold on one switch.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::network::entries::{ActionCall, Command, EntryAction, KeyMatch};
use crate::network::topology::Port;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub tables: BTreeMap<String, TableState>,
    pub mirror: Option<Mirror>,
    pub limit: Option<Limit>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TableState {
    pub default: Option<ActionCall>,
    pub entries: IndexMap<Key, ActionCall>,
}

/// What tells one entry of a table from another.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub fields: Vec<KeyMatch>,
    /// The lowest number wins.
    pub priority: Option<u32>,
}

impl Key {
    /// Set if it has a prefix. Where several keys match, that of the lowest rank wins.
    pub fn prefix_rank(&self) -> Option<u32> {
        self.fields.iter().find_map(|field| match field {
            KeyMatch::Prefix { length, .. } => Some(u32::MAX - length),
            KeyMatch::Ternary { .. } => self.priority,
            _ => None,
        })
    }
}

/// Where the session that carries reports leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mirror {
    Port(Port),
    /// To a multicast group, or with the frames cut short.
    Other,
}

/// The setting of the meter on reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub per_second: u64,
    pub burst: u64,
}

impl Limit {
    /// Stands for no limit where a meter cannot be reset.
    pub const UNREACHABLE: Limit = Limit { per_second: 1_000_000_000, burst: i32::MAX as u64 };

    pub fn new(per_microsecond: f64, burst: u64) -> Limit {
        Limit { per_second: (per_microsecond * 1e6).round() as u64, burst }
    }

    /// Switches keep the rate as a fraction, and some round it down when it is read.
    pub fn is_close_to(self, other: Limit) -> bool {
        self.burst == other.burst && self.per_second.abs_diff(other.per_second) <= 1
    }
}

impl State {
    pub fn entries<'a>(
        &'a self,
        table: &str,
    ) -> impl Iterator<Item = (&'a Key, &'a ActionCall)> + use<'a> {
        self.tables.get(table).into_iter().flat_map(|table| &table.entries)
    }

    /// What the checker's own commands leave in an empty switch.
    pub fn after(commands: &[Command]) -> State {
        let mut state = State::default();
        for command in commands {
            match command {
                Command::TableAdd(entry) => {
                    let EntryAction::Direct(call) = &entry.action else { continue };
                    let key = Key { fields: entry.keys.clone(), priority: entry.priority };
                    let table = state.tables.entry(entry.table.clone()).or_default();
                    table.entries.insert(key, call.clone());
                }
                Command::TableSetDefault { table, action: EntryAction::Direct(call) } => {
                    state.tables.entry(table.clone()).or_default().default = Some(call.clone());
                }
                Command::MirrorToPort { port, .. } => state.mirror = Some(Mirror::Port(*port)),
                Command::MeterSetRates { rates, .. } => {
                    state.limit = rates.first().map(|it| Limit::new(it.rate, it.burst.into()));
                }
                _ => {}
            }
        }
        state
    }
}
