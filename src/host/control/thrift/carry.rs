//! The calls that give another program all that the running one holds for its user.
//!
//! Multicast groups, mirror sessions and queues belong to the switch, and stay by themselves.

use std::collections::BTreeMap;
use std::iter::repeat;

use num_bigint::BigUint;
use thrift::protocol::TType;

use super::handles::{free_keys, handle_in, in_place, span};
use super::program::{Array, Program, Table};
use super::swap::{Call, parse};
use super::wire::Value;
use super::{Thrift, action_in};
use crate::bits::parse_number;
use crate::host::control::DeviceResult;

/// The kinds of an entry's action.
const DIRECT: i32 = 1;
const MEMBER: i32 = 2;
const GROUP: i32 = 3;

/// What is carried over Thrift. Registers and value sets always are, since P4Runtime's server has neither.
pub struct Share<'a> {
    /// With their action profiles.
    pub tables: bool,
    pub meters_and_counters: bool,
    /// What the names of the running checker's own objects start with.
    pub checker: Option<&'a str>,
    /// The register of each sensor that goes on, now and in the next program.
    pub sensors: &'a [(String, String)],
}

struct Carrier<'a> {
    client: &'a mut Thrift,
    running: &'a Program,
    next: &'a Program,
    calls: Vec<Call>,
}

fn changed(name: &str) -> String {
    format!("`{name}` is in use, and the project's program lacks it or declares it otherwise")
}

impl Thrift {
    /// Registers are read last, so that few of their updates are missed.
    pub fn carried(&mut self, next: &[u8], share: &Share) -> DeviceResult<Vec<Call>> {
        let (running, next) = (&parse(&self.program()?)?, &parse(next)?);
        let mut carrier = Carrier { client: self, running, next, calls: Vec::new() };
        let is_users = |name: &str| share.checker.is_none_or(|prefix| !name.starts_with(prefix));
        let users = |it: &&Array| is_users(&it.name) && !it.is_direct;
        if share.tables {
            running.profiles().try_for_each(|it| carrier.profile(&it.name))?;
            running
                .tables()
                .filter(|it| is_users(&it.name))
                .try_for_each(|it| carrier.table(it))?;
        }
        running.parse_vsets.iter().try_for_each(|it| carrier.value_set(it))?;
        if share.meters_and_counters {
            running.meter_arrays.iter().filter(users).try_for_each(|it| carrier.meter(it))?;
            running.counter_arrays.iter().filter(users).try_for_each(|it| carrier.counter(it))?;
        }
        for register in &running.register_arrays {
            match share.sensors.iter().find(|(now, _)| *now == register.name) {
                // A role that never uses a sensor may lack its register.
                Some((_, name)) if next.register_arrays.iter().all(|it| it.name != *name) => {}
                Some((_, name)) => carrier.register(register, name)?,
                None if is_users(&register.name) => carrier.register(register, &register.name)?,
                None => {}
            }
        }
        Ok(carrier.calls)
    }
}

impl Carrier<'_> {
    fn ask(&mut self, method: &str, object: &str) -> DeviceResult<Value> {
        self.client.call(method, object, Vec::new())
    }

    /// Asks of each cell or entry.
    fn ask_each(&mut self, method: &str, object: &str, cells: &[u32]) -> DeviceResult<Vec<Value>> {
        let calls =
            cells.iter().map(|&cell| Call::on(method, object, vec![Value::I32(cell as i32)]));
        self.client.call_all(&Vec::from_iter(calls))
    }

    /// The name and the data of a direct action or of a member, if the next program takes them.
    fn action(&self, given: &Value, table: Option<&Table>) -> DeviceResult<Vec<Value>> {
        let name = String::from_utf8_lossy(given.field(2).bytes());
        let widths =
            |it: &Program| it.actions.iter().find(|it| it.name == name).map(|it| it.widths());
        let is_listed = table.is_none_or(|it| it.actions.iter().any(|it| *it == name));
        if !is_listed || widths(self.running) != widths(self.next) {
            return Err(changed(&name));
        }
        let data = Value::List(TType::String, given.field(3).items().to_vec());
        Ok(vec![given.field(2).clone(), data])
    }

    fn profile(&mut self, name: &str) -> DeviceResult<()> {
        let call = |method: &str, rest| Call::on(&format!("bm_mt_act_prof_{method}"), name, rest);
        let (members, groups) = (
            self.ask("bm_mt_act_prof_get_members", name)?,
            self.ask("bm_mt_act_prof_get_groups", name)?,
        );
        let (mut added, mut created, mut joined) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for member in members.items() {
            added
                .insert(handle_in(member.field(1)), call("add_member", self.action(member, None)?));
        }
        for group in groups.items() {
            created.insert(handle_in(group.field(1)), call("create_group", Vec::new()));
            let join = |member: &Value| {
                call("add_member_to_group", vec![member.clone(), group.field(1).clone()])
            };
            joined.extend(group.field(2).items().iter().map(join));
        }
        for (wanted, delete) in [(added, "delete_member"), (created, "delete_group")] {
            let Some(plug) = wanted.values().next() else { continue };
            self.next.profiles().find(|it| it.name == name).ok_or_else(|| changed(name))?;
            let calls =
                in_place(&wanted, repeat(plug.clone()), |handle| call(delete, vec![handle]));
            self.calls.extend(calls.into_iter().flatten());
        }
        self.calls.extend(joined);
        Ok(())
    }

    /// The method that adds an entry with this action, the one that makes it the default, and their
    /// arguments. Nothing if there is no action.
    fn methods(
        &self,
        given: &Value,
        table: &Table,
    ) -> DeviceResult<Option<([&'static str; 2], Vec<Value>)>> {
        Ok(match given.field(1).number() {
            Some(DIRECT) => Some((
                ["bm_mt_add_entry", "bm_mt_set_default_action"],
                self.action(given, Some(table))?,
            )),
            Some(MEMBER) => Some((
                ["bm_mt_indirect_add_entry", "bm_mt_indirect_set_default_member"],
                vec![given.field(4).clone()],
            )),
            Some(GROUP) => Some((
                ["bm_mt_indirect_ws_add_entry", "bm_mt_indirect_ws_set_default_group"],
                vec![given.field(5).clone()],
            )),
            _ => None,
        })
    }

    /// Whether a control plane has changed the default action from the program's own.
    fn is_set(&self, table: &Table, default: &Value) -> bool {
        let kind = default.field(1).number();
        let (Some(DIRECT), Some(initial)) = (kind, &table.default_entry) else {
            return matches!(kind, Some(DIRECT | MEMBER | GROUP));
        };
        let (call, mut actions) = (action_in(default), self.running.actions.iter());
        let data: Option<Vec<BigUint>> =
            initial.action_data.iter().map(|it| parse_number(it)).collect();
        !actions.any(|it| it.id == initial.action_id && it.name == call.action)
            || data != Some(call.arguments)
    }

    fn table(&mut self, table: &Table) -> DeviceResult<()> {
        let name = &table.name;
        let is_constant = table.default_entry.as_ref().is_some_and(|it| it.action_entry_const);
        if table.key.is_empty() && is_constant {
            return Ok(());
        }
        let default = self.ask("bm_mt_get_default_entry", name)?;
        let default = Some(&default).filter(|it| !is_constant && self.is_set(table, it));
        let listed = self.ask("bm_mt_get_entries", name)?;
        let shape = |program: &Program, it: &Table| {
            let keys: Vec<_> =
                it.key.iter().map(|key| (key.match_type.clone(), program.width(key))).collect();
            (keys, it.kind.clone(), it.action_profile.clone(), it.entries.as_ref().map(Vec::len))
        };
        let next = self
            .next
            .tables()
            .find(|it| it.name == *name && shape(self.next, it) == shape(self.running, table));
        let Some(next) = next else {
            let is_unused =
                default.is_none() && (listed.items().is_empty() || table.entries.is_some());
            return if is_unused { Ok(()) } else { Err(changed(name)) };
        };
        if let Some(default) = default {
            next.default_entry
                .iter()
                .all(|it| !it.action_entry_const)
                .then_some(())
                .ok_or_else(|| changed(name))?;
            let methods = self.methods(default, next)?;
            self.calls.extend(methods.map(|([_, set], action)| Call::on(set, name, action)));
        }
        let mut entries = listed.items().to_vec();
        entries.sort_by_key(|it| handle_in(it.field(3)));
        let handles: Vec<u32> = entries.iter().map(|it| handle_in(it.field(3))).collect();
        let next_handles =
            if table.entries.is_some() { handles.clone() } else { self.entries(next, &entries)? };
        let set = |method: &str, values: Vec<Value>, is_set: fn(&Value) -> bool| {
            let each = next_handles.iter().zip(values).filter(|(_, it)| is_set(it));
            let calls = each
                .map(|(&handle, it)| Call::on(method, name, vec![Value::I32(handle as i32), it]));
            Vec::from_iter(calls)
        };
        let timeouts = entries.iter().map(|it| it.field(5).field(1).clone()).collect();
        let method = if next.kind == "simple" {
            "bm_mt_set_entry_ttl"
        } else {
            "bm_mt_indirect_set_entry_ttl"
        };
        self.calls.extend(set(method, timeouts, |it| it.number::<i32>().is_some_and(|it| it > 0)));
        if table.direct_meters.is_some() && next.direct_meters.is_some() {
            let rates = self.ask_each("bm_mt_get_meter_rates", name, &handles)?;
            self.calls.extend(set("bm_mt_set_meter_rates", rates, has_rates));
        }
        if table.with_counters && next.with_counters {
            let counts = self.ask_each("bm_mt_read_counter", name, &handles)?;
            self.calls.extend(set("bm_mt_write_counter", counts, has_counted));
        }
        Ok(())
    }

    /// Returns the handle that each will have.
    fn entries(&mut self, next: &Table, entries: &[Value]) -> DeviceResult<Vec<u32>> {
        let (name, size, count) = (&next.name, next.max_size, entries.len());
        if count > size {
            return Err(format!(
                "`{name}` has {count} entries, and room for {size} in the project's program"
            ));
        }
        let add = |entry: &Value, [key, options]: [Value; 2]| {
            let ([add, _], action) =
                self.methods(entry.field(4), next)?.ok_or_else(|| changed(name))?;
            DeviceResult::Ok(Call::on(add, name, [vec![key], action, vec![options]].concat()))
        };
        let wanted = entries.iter().map(|it| {
            Ok((handle_in(it.field(3)), add(it, [1, 2].map(|at| it.field(at).clone()))?))
        });
        let wanted: BTreeMap<u32, Call> = wanted.collect::<DeviceResult<_>>()?;
        let widths: Vec<u32> = next.key.iter().map(|it| self.next.width(it)).collect();
        // Keys that differ only outside a mask would be the same key.
        let plugs =
            free_keys(entries, &widths).take_while(|_| next.key.iter().all(|it| it.mask.is_none()));
        let plugs = plugs.filter_map(|key| add(&entries[0], key).ok());
        let method = if next.kind == "simple" {
            "bm_mt_delete_entry"
        } else {
            "bm_mt_indirect_delete_entry"
        };
        let placed = in_place(&wanted, plugs, |handle| Call::on(method, name, vec![handle]));
        let (calls, handles) = match placed.filter(|_| span(&wanted) <= size) {
            Some(calls) => (calls, wanted.into_keys().collect()),
            None => (wanted.into_values().collect(), (0..count as u32).collect()),
        };
        self.calls.extend(calls);
        Ok(handles)
    }

    fn value_set(&mut self, set: &Array) -> DeviceResult<()> {
        for member in self.ask("bm_parse_vset_get", &set.name)?.items() {
            let is_alike = |it: &&Array| (&it.name, it.bitwidth) == (&set.name, set.bitwidth);
            self.next.parse_vsets.iter().find(is_alike).ok_or_else(|| changed(&set.name))?;
            self.calls.push(Call::on("bm_parse_vset_add", &set.name, vec![member.clone()]));
        }
        Ok(())
    }

    fn meter(&mut self, meter: &Array) -> DeviceResult<()> {
        let rates =
            self.ask_each("bm_meter_get_rates", &meter.name, &Vec::from_iter(0..meter.size))?;
        self.cells("bm_meter_set_rates", &meter.name, &self.next.meter_arrays, rates, has_rates)
    }

    /// Counts decide nothing, so those of a counter that is gone are let go.
    fn counter(&mut self, counter: &Array) -> DeviceResult<()> {
        let next = self.next.counter_arrays.iter().find(|it| it.name == counter.name);
        let cells = Vec::from_iter(0..next.map_or(0, |it| it.size.min(counter.size)));
        let counts = self.ask_each("bm_counter_read", &counter.name, &cells)?;
        self.cells(
            "bm_counter_write",
            &counter.name,
            &self.next.counter_arrays,
            counts,
            has_counted,
        )
    }

    fn register(&mut self, register: &Array, next_name: &str) -> DeviceResult<()> {
        let cells = self.ask("bm_register_read_all", &register.name)?.items().to_vec();
        // A value that does not fit comes as the highest that does.
        if register.bitwidth >= u64::BITS
            && cells.iter().any(|it| it.number().is_none_or(|it: u64| it >= i64::MAX as u64))
        {
            return Err(format!(
                "a cell of `{}` has more than the 63 bits that Thrift can carry",
                register.name
            ));
        }
        let is_set = |cell: &Value| cell.number() != Some(0);
        let is_narrower = |it: &Array| it.name == next_name && it.bitwidth < register.bitwidth;
        if self.next.register_arrays.iter().any(is_narrower) && cells.iter().any(is_set) {
            return Err(changed(next_name));
        }
        self.cells("bm_register_write", next_name, &self.next.register_arrays, cells, is_set)
    }

    /// Writes the cells that are set into the array of this name among `next`.
    fn cells(
        &mut self,
        method: &str,
        name: &str,
        next: &[Array],
        cells: Vec<Value>,
        is_set: fn(&Value) -> bool,
    ) -> DeviceResult<()> {
        let size = next.iter().find(|it| it.name == name).map_or(0, |it| it.size);
        for (cell, index) in cells.into_iter().zip(0..).filter(|(it, _)| is_set(it)) {
            if index >= size {
                return Err(changed(name));
            }
            self.calls.push(Call::on(method, name, vec![Value::I32(index as i32), cell]));
        }
        Ok(())
    }
}

fn has_rates(rates: &Value) -> bool {
    !rates.items().is_empty()
}

fn has_counted(count: &Value) -> bool {
    [1, 2].iter().any(|&at| count.field(at).number() != Some(0))
}
