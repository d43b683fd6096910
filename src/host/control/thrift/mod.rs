//! BMv2's own control interface, which `simple_switch_CLI` also uses.

mod carry;
mod handles;
mod program;
mod state;
mod swap;
mod wire;

use std::collections::HashMap;
use std::time::Duration;

use num_bigint::BigUint;
use thrift::protocol::TType;

pub use self::carry::Share;
pub use self::swap::Call;
use self::wire::{Value, Wire};
use super::{Client, DeviceResult, NO_PROGRAM, lacks};
use crate::backend::Manifest;
use crate::network::entries::{ActionCall, KeyMatch};
use crate::network::topology::control::Address;
use crate::operate::{Change, Identity, Key, Limit, Mirror, Schema, State, TableState};

/// The kinds of match, and the field of a match that holds each one's values.
const EXACT: (i32, i16) = (0, 2);
const PREFIX: (i32, i16) = (1, 3);
const TERNARY: (i32, i16) = (2, 4);
const RANGE: (i32, i16) = (4, 6);

pub struct Thrift {
    wire: Wire,
    schema: Schema,
    /// BMv2 names an entry by its handle, not by its key.
    handles: HashMap<(String, Key), i32>,
}

impl Thrift {
    pub fn connect(address: &Address, timeout: Duration) -> DeviceResult<Thrift> {
        let mut wire = Wire::connect(address, timeout)?;
        let json = wire.call("standard:bm_get_config", Vec::new())?.unwrap_or(Value::Absent);
        let schema =
            program::Program::parse(json.bytes()).map_err(|_| format!("it {NO_PROGRAM}"))?.schema();
        Ok(Thrift { wire, schema, handles: HashMap::new() })
    }

    /// Calls a method whose first two arguments are the context and an object's name.
    fn call(&mut self, method: &str, object: &str, rest: Vec<Value>) -> DeviceResult<Value> {
        let arguments = [Value::I32(0), Value::text(object)].into_iter().chain(rest).collect();
        let reply = self.wire.call(&format!("standard:{method}"), arguments)?;
        reply.map_err(|code| refusal(method, object, code))
    }

    fn read_table(&mut self, name: &str) -> DeviceResult<TableState> {
        let default = action_in(&self.call("bm_mt_get_default_entry", name, Vec::new())?);
        let mut table = TableState { default: Some(default), ..TableState::default() };
        for entry in self.call("bm_mt_get_entries", name, Vec::new())?.items() {
            let fields: Vec<KeyMatch> = entry.field(1).items().iter().map(match_in).collect();
            let is_ranked = fields
                .iter()
                .any(|field| matches!(field, KeyMatch::Range { .. } | KeyMatch::Ternary { .. }));
            let key =
                Key { fields, priority: entry.field(2).field(1).number().filter(|_| is_ranked) };
            self.handles
                .insert((name.to_owned(), key.clone()), entry.field(3).number().unwrap_or(-1));
            table.entries.insert(key, action_in(entry.field(4)));
        }
        Ok(table)
    }

    fn matches(&self, table: &str, key: &Key) -> DeviceResult<Value> {
        let info = self.schema.tables.get(table).ok_or_else(|| lacks(table))?;
        let matches = info.keys.iter().zip(&key.fields).map(|(field, given)| {
            let bytes = |value| Value::Bytes(field.bytes(value));
            let ((kind, slot), values) = match given {
                KeyMatch::Exact(value) => (EXACT, vec![bytes(value)]),
                KeyMatch::Prefix { value, length } => {
                    (PREFIX, vec![bytes(value), Value::I32(*length as i32)])
                }
                KeyMatch::Ternary { value, mask } => (TERNARY, vec![bytes(value), bytes(mask)]),
                KeyMatch::Range { low, high } => (RANGE, vec![bytes(low), bytes(high)]),
            };
            Value::Struct(vec![(1, Value::I32(kind)), (slot, Value::fields(values))])
        });
        Ok(Value::List(TType::Struct, matches.collect()))
    }

    /// The action's name and its data.
    fn action(&self, call: &ActionCall) -> DeviceResult<Vec<Value>> {
        let info = self.schema.actions.get(&call.action).ok_or_else(|| lacks(&call.action))?;
        let data = info.parameters.iter().zip(&call.arguments);
        let data = data.map(|(field, value)| Value::Bytes(field.bytes(value))).collect();
        Ok(vec![Value::text(&call.action), Value::List(TType::String, data)])
    }

    fn handle(&self, table: &str, key: &Key) -> DeviceResult<Vec<Value>> {
        let handle = self.handles.get(&(table.to_owned(), key.clone()));
        Ok(vec![Value::I32(*handle.ok_or_else(|| format!("`{table}` has no entry {key}"))?)])
    }

    /// The call that makes a change.
    fn request(&self, change: &Change) -> DeviceResult<Call> {
        let (method, object, arguments) = match change {
            Change::Mirror { session, port, .. } => {
                let config = Value::fields([Value::I32((*port).into())]);
                let arguments = vec![Value::I32(*session as i32), config];
                return Ok(Call {
                    method: "simple_switch:mirroring_session_add".into(),
                    arguments,
                });
            }
            Change::Limit { meter, limit } => {
                let Limit { per_second, burst } = limit.unwrap_or(Limit::UNREACHABLE);
                let rate = [Value::Double(per_second as f64 / 1e6), Value::I32(burst as i32)];
                let rates = Value::List(TType::Struct, vec![Value::fields(rate); 2]);
                ("bm_meter_set_rates", meter, vec![Value::I32(0), rates])
            }
            Change::Default { table, call } => {
                ("bm_mt_set_default_action", table, self.action(call)?)
            }
            Change::Insert { table, key, call } => {
                let options = Value::fields(key.priority.map(|it| Value::I32(it as i32)));
                let parts = [vec![self.matches(table, key)?], self.action(call)?, vec![options]];
                ("bm_mt_add_entry", table, parts.concat())
            }
            Change::Modify { table, key, call } => (
                "bm_mt_modify_entry",
                table,
                [self.handle(table, key)?, self.action(call)?].concat(),
            ),
            Change::Delete { table, key } => {
                ("bm_mt_delete_entry", table, self.handle(table, key)?)
            }
        };
        Ok(Call::on(method, object, arguments))
    }

    /// Makes the calls in order, and does not wait for one answer to ask the next of the same method.
    fn call_all(&mut self, calls: &[Call]) -> DeviceResult<Vec<Value>> {
        let mut answers = Vec::new();
        for run in calls.chunk_by(|left, right| left.method == right.method) {
            let replies =
                self.wire.call_each(&run[0].method, run.iter().map(|it| it.arguments.clone()))?;
            for (call, reply) in run.iter().zip(replies) {
                answers.push(reply.map_err(|code| call.refusal(code))?);
            }
        }
        Ok(answers)
    }
}

fn refusal(method: &str, object: &str, code: i32) -> String {
    match (method.starts_with("bm_mt_"), code) {
        (true, 1) => format!("`{object}` is full"),
        (true, 2 | 3 | 17) => format!("something else has just changed `{object}`"),
        _ => format!("`{method}` on `{object}` failed with code {code}"),
    }
}

fn action_in(entry: &Value) -> ActionCall {
    let arguments = entry.field(3).items().iter().map(|it| BigUint::from_bytes_be(it.bytes()));
    let action = String::from_utf8_lossy(entry.field(2).bytes()).into_owned();
    ActionCall { action, arguments: arguments.collect() }
}

fn match_in(given: &Value) -> KeyMatch {
    let part = |(_, slot), number| BigUint::from_bytes_be(given.field(slot).field(number).bytes());
    match given.field(1).number().unwrap_or(EXACT.0) {
        kind if kind == RANGE.0 => KeyMatch::Range { low: part(RANGE, 1), high: part(RANGE, 2) },
        kind if kind == TERNARY.0 => {
            KeyMatch::Ternary { value: part(TERNARY, 1), mask: part(TERNARY, 2) }
        }
        kind if kind == PREFIX.0 => {
            let length = given.field(PREFIX.1).field(2).number().unwrap_or(0);
            KeyMatch::Prefix { value: part(PREFIX, 1), length }
        }
        _ => KeyMatch::Exact(part(EXACT, 1)),
    }
}

impl Client for Thrift {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn identity(&mut self) -> DeviceResult<Identity> {
        let mut ask =
            |method| DeviceResult::Ok(self.wire.call(method, Vec::new())?.unwrap_or(Value::Absent));
        let (info, ports) =
            (ask("standard:bm_mgmt_get_info")?, ask("standard:bm_dev_mgr_show_ports")?);
        let names = ports.items().iter().map(|port| String::from_utf8_lossy(port.field(2).bytes()));
        Ok(Identity {
            device_id: info.field(1).number::<i64>().unwrap_or_default() as u64,
            interfaces: names.map(String::from).collect(),
        })
    }

    fn read_tables(&mut self, names: &[String]) -> DeviceResult<State> {
        let tables = names.iter().map(|name| Ok((name.clone(), self.read_table(name)?)));
        Ok(State { tables: tables.collect::<DeviceResult<_>>()?, ..State::default() })
    }

    fn read(&mut self, manifest: &Manifest) -> DeviceResult<State> {
        let names: Vec<String> =
            self.schema.checker_tables(&manifest.prefix).map(|(name, _)| name.clone()).collect();
        let mut state = self.read_tables(&names)?;
        state.mirror = self.mirror(manifest.mirror_session)?;
        let rates = self.call("bm_meter_get_rates", &manifest.meter, vec![Value::I32(0)])?;
        state.limit = rates.items().first().and_then(|rate| match rate.field(1) {
            Value::Double(per_microsecond) => {
                Some(Limit::new(*per_microsecond, rate.field(2).number()?))
            }
            _ => None,
        });
        Ok(state)
    }

    fn mirror(&mut self, session: u32) -> DeviceResult<Option<Mirror>> {
        let session = vec![Value::I32(session as i32)];
        let session = self.wire.call("simple_switch:mirroring_session_get", session)?;
        Ok(session.ok().map(|it| match (it.field(1).number(), it.field(2)) {
            (Some(port), Value::Absent) => Mirror::Port(port),
            _ => Mirror::Other,
        }))
    }

    fn claim(&mut self, _: Option<u128>) -> DeviceResult<()> {
        Ok(())
    }

    fn resign(&mut self) {}

    /// The lock is checked only between batches, so they grow only where round trips would add up.
    fn batch_size(&self, total: usize) -> usize {
        (total / 64).clamp(1, 128)
    }

    fn write(&mut self, changes: &[&Change]) -> DeviceResult<()> {
        let is_insertion = |change: &Change| matches!(change, Change::Insert { .. });
        for run in changes.chunk_by(|left, right| is_insertion(left) && is_insertion(right)) {
            let calls = run.iter().map(|it| self.request(it)).collect::<DeviceResult<Vec<_>>>()?;
            for (change, handle) in run.iter().zip(self.call_all(&calls)?) {
                if let Change::Insert { table, key, .. } = change {
                    self.handles
                        .insert((table.clone(), key.clone()), handle.number().unwrap_or(-1));
                }
            }
        }
        Ok(())
    }

    fn counts(&mut self, counter: &str, cells: usize) -> DeviceResult<Vec<u64>> {
        let cells = (0..cells).map(|index| {
            let cell = self.call("bm_counter_read", counter, vec![Value::I32(index as i32)]);
            Ok(cell?.field(2).number().unwrap_or_default())
        });
        cells.collect()
    }
}
