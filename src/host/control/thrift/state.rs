//! Reading all that decides forwarding, over Thrift.

use std::collections::{BTreeMap, HashMap};

use num_bigint::BigUint;
use serde::Deserialize;

use super::handles::handle_in;
use super::wire::Value;
use super::{Thrift, action_in, program};
use crate::network::entries::live::*;
use crate::network::entries::{ActionCall, EntryAction, KeyMatch, MeterRate};
use crate::network::topology::Port;

/// Thrift cannot list mirror sessions. These are always asked for, and all where the program may use any.
const USUAL_SESSIONS: u32 = 1 << 10;
const ALL_SESSIONS: u32 = 1 << 15;

/// BMv2 picks a member of a link aggregation group by this constant, for every packet.
const LAG_HASH: usize = 0xff;

/// What `bm_mc_get_entries` answers, in JSON.
#[derive(Deserialize)]
struct Replication {
    mgrps: Vec<Group>,
    l1_handles: Vec<Node>,
    l2_handles: Vec<Members>,
    #[serde(default)]
    lags: Vec<Lag>,
}

#[derive(Deserialize)]
struct Group {
    id: u16,
    l1_handles: Vec<u32>,
}

#[derive(Deserialize)]
struct Node {
    handle: u32,
    rid: u16,
    l2_handle: u32,
}

#[derive(Deserialize)]
struct Members {
    handle: u32,
    ports: Vec<Port>,
    lags: Vec<u16>,
}

#[derive(Deserialize)]
struct Lag {
    id: u16,
    ports: Vec<Port>,
}

impl Replication {
    fn groups(&self) -> BTreeMap<u16, Vec<HeldNode>> {
        let nodes: HashMap<_, _> = self.l1_handles.iter().map(|it| (it.handle, it)).collect();
        let members: HashMap<_, _> = self.l2_handles.iter().map(|it| (it.handle, it)).collect();
        let lag_port = |id: &u16| {
            let ports = &self.lags.iter().find(|lag| lag.id == *id)?.ports;
            Some(vec![ports[LAG_HASH.checked_rem(ports.len())?]])
        };
        let held = |handle: &u32| {
            let node = nodes.get(handle)?;
            let own = members.get(&node.l2_handle)?;
            let lists = [own.ports.clone()].into_iter().chain(own.lags.iter().filter_map(lag_port));
            Some(lists.map(|ports| HeldNode { rid: node.rid, ports }).collect::<Vec<_>>())
        };
        let nodes_of = |it: &Group| it.l1_handles.iter().filter_map(held).flatten().collect();
        self.mgrps.iter().map(|group| (group.id, nodes_of(group))).collect()
    }
}

fn refused(why: impl Into<String>) -> ReadError {
    ReadError::Refused(why.into())
}

fn refusal(method: &str, code: i32) -> ReadError {
    match (method.contains("_mt_"), code) {
        (true, 7 | 23) | (false, 1) => refused("the switch's program does not have it"),
        (true, 2 | 3) => refused("it changed while it was read"),
        _ => refused(format!("`{method}` failed with code {code}")),
    }
}

impl Thrift {
    fn ask(&mut self, method: &str, object: &str) -> ReadResult<Value> {
        let arguments = vec![Value::I32(0), Value::text(object)];
        let answer = self.wire.call(&format!("standard:{method}"), arguments);
        answer.map_err(ReadError::Broken)?.map_err(|code| refusal(method, code))
    }

    /// The rates of each of these cells or entries.
    fn rates(
        &mut self,
        method: &str,
        object: &str,
        cells: impl Iterator<Item = i32>,
    ) -> ReadResult<Vec<Vec<MeterRate>>> {
        let calls = cells.map(|cell| vec![Value::I32(0), Value::text(object), Value::I32(cell)]);
        let answers = self.wire.call_each(&format!("standard:{method}"), calls);
        let rates = answers.map_err(ReadError::Broken)?.into_iter().map(|answer| {
            let rates = answer.map_err(|code| refusal(method, code))?;
            let rates = rates.items().iter().map(|it| match (it.field(1), it.field(2).number()) {
                (&Value::Double(rate), Some(burst)) => Ok(MeterRate { rate, burst }),
                _ => Err(refused("a burst is too large for Thrift")),
            });
            rates.collect()
        });
        rates.collect()
    }
}

fn entry_action(entry: &Value) -> Option<EntryAction> {
    match entry.field(1).number()? {
        1 => Some(EntryAction::Direct(action_in(entry))),
        2 => Some(EntryAction::Member(handle_in(entry.field(4)))),
        3 => Some(EntryAction::Group(handle_in(entry.field(5)))),
        _ => None,
    }
}

fn key_match(given: &Value) -> ReadResult<Option<KeyMatch>> {
    let kind: i16 = given.field(1).number().unwrap_or(-1);
    let values = given.field(kind.saturating_add(2));
    let part = |number| BigUint::from_bytes_be(values.field(number).bytes());
    Ok(Some(match (kind, values.field(2).number()) {
        (0, _) => KeyMatch::Exact(part(1)),
        (1, Some(length)) => KeyMatch::Prefix { value: part(1), length },
        (2, _) => KeyMatch::Ternary { value: part(1), mask: part(2) },
        (4, _) => KeyMatch::Range { low: part(1), high: part(2) },
        _ => return Err(refused("it has a kind of match that P4-16 lacks")),
    }))
}

impl StateReader for Thrift {
    fn table(&mut self, name: &str, has_meter: bool) -> ReadResult<HeldTable> {
        // BMv2 answers for a table that it lacks as for an empty one.
        if !self.schema.tables.contains_key(name) {
            return Err(refused("the switch's program does not have it"));
        }
        let default = entry_action(&self.ask("bm_mt_get_default_entry", name)?);
        let listed = self.ask("bm_mt_get_entries", name)?;
        let handles = listed.items().iter().map(|it| handle_in(it.field(3)) as i32);
        let rates = self.rates("bm_mt_get_meter_rates", name, handles.filter(|_| has_meter))?;
        let mut rates = rates.into_iter();
        let entries = listed.items().iter().map(|entry| {
            Ok(HeldEntry {
                keys: entry.field(1).items().iter().map(key_match).collect::<ReadResult<_>>()?,
                action: entry_action(entry.field(4))
                    .ok_or_else(|| refused("an entry has no action"))?,
                priority: entry.field(2).field(1).number(),
                rates: rates.next().unwrap_or_default(),
            })
        });
        Ok(HeldTable { default, entries: entries.collect::<ReadResult<_>>()? })
    }

    fn profile(&mut self, name: &str) -> ReadResult<HeldProfile> {
        let groups = self.ask("bm_mt_act_prof_get_groups", name)?;
        let groups = groups.items().iter().map(|group| {
            (handle_in(group.field(1)), group.field(2).items().iter().map(handle_in).collect())
        });
        let members = self.ask("bm_mt_act_prof_get_members", name)?;
        let mut members: Vec<(u32, ActionCall)> =
            members.items().iter().map(|it| (handle_in(it.field(1)), action_in(it))).collect();
        members.sort_by_key(|it| it.0);
        Ok(HeldProfile { members, groups: groups.collect(), is_order_guessed: false })
    }

    fn multicast(&mut self) -> ReadResult<BTreeMap<u16, Vec<HeldNode>>> {
        let answer = self.wire.call("simple_pre_lag:bm_mc_get_entries", vec![Value::I32(0)]);
        let json = answer.map_err(ReadError::Broken)?.unwrap_or(Value::Absent);
        let replication: Replication = serde_json::from_slice(json.bytes())
            .map_err(|cause| refused(format!("its answer cannot be understood: {cause}")))?;
        Ok(replication.groups())
    }

    fn mirrors(&mut self) -> ReadResult<BTreeMap<u32, HeldMirror>> {
        let json = self.wire.call("standard:bm_get_config", Vec::new());
        let json = json.map_err(ReadError::Broken)?.unwrap_or(Value::Absent);
        let sessions: Vec<u32> = match program::constant_sessions(json.bytes()) {
            Some(used) => {
                (0..USUAL_SESSIONS).chain(used.iter().map(|it| it % ALL_SESSIONS)).collect()
            }
            None => (0..ALL_SESSIONS).collect(),
        };
        let calls = sessions.iter().map(|&session| vec![Value::I32(session as i32)]);
        let answers = self.wire.call_each("simple_switch:mirroring_session_get", calls);
        let answers = sessions.iter().zip(answers.map_err(ReadError::Broken)?);
        let mut mirrors = BTreeMap::new();
        for (&session, config) in answers.filter_map(|(at, it)| Some((at, it.ok()?))) {
            let mirror = match (config.field(1).number::<Port>(), config.field(2).number()) {
                (Some(port @ ..512), None) => HeldMirror::Port(port),
                (None, Some(group)) => HeldMirror::Group(group),
                _ => return Err(refused(format!("no command can make its session {session}"))),
            };
            mirrors.insert(session, mirror);
        }
        Ok(mirrors)
    }

    fn value_set(&mut self, name: &str) -> ReadResult<Vec<BigUint>> {
        let members = self.ask("bm_parse_vset_get", name)?;
        Ok(members.items().iter().map(|it| BigUint::from_bytes_be(it.bytes())).collect())
    }

    fn meter(&mut self, name: &str, size: u32) -> ReadResult<Vec<Vec<MeterRate>>> {
        self.rates("bm_meter_get_rates", name, (0..size).map(|it| it as i32))
    }

    fn register(&mut self, name: &str, width: u32) -> ReadResult<BTreeMap<u32, BigUint>> {
        let too_wide = || refused("Thrift carries only 63 bits of a cell");
        if width > u64::BITS {
            return Err(too_wide());
        }
        let mut cells = BTreeMap::new();
        for (cell, index) in self.ask("bm_register_read_all", name)?.items().iter().zip(0..) {
            // A value that does not fit comes as the highest that does.
            match cell.number::<u64>().filter(|&it| width < u64::BITS || it < i64::MAX as u64) {
                Some(0) => {}
                Some(value) => _ = cells.insert(index, value.into()),
                None => return Err(too_wide()),
            }
        }
        Ok(cells)
    }
}
