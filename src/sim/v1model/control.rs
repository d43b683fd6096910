//! The control plane's commands, and what it can read.

use num_bigint::BigUint;

use super::objects::{Object, Register};
use super::replication::Session;
use super::{Device, Model};
use crate::network::entries::{Command, Entry, MeterRate};
use crate::sim::Count;
use crate::sim::machine::code::words_for;
use crate::sim::machine::words::{from_natural, to_natural};

impl Model {
    fn table(&self, name: &str) -> Result<usize, String> {
        self.table_names.get(name).copied().ok_or_else(|| format!("there is no table `{name}`"))
    }

    fn profile(&self, name: &str) -> Result<usize, String> {
        let position = self.tables.profiles.iter().position(|profile| profile.name == name);
        position.ok_or_else(|| format!("there is no action profile `{name}`"))
    }
}

impl Device {
    pub fn apply(&mut self, model: &Model, command: &Command) -> Result<(), String> {
        let tables = &mut self.machine.tables;
        match command {
            Command::TableAdd(Entry { table, keys, action, priority }) => {
                let table = model.table(table)?;
                let action = tables.resolve(table, action)?;
                let handle = tables.tables[table].add(keys, *priority, action)?;
                self.forget_entry(model, table, handle.into());
            }
            Command::TableSetDefault { table, action } => {
                let table = model.table(table)?;
                let action = tables.resolve(table, action)?;
                tables.tables[table].set_default(action)?;
            }
            Command::TableResetDefault { table } => {
                tables.tables[model.table(table)?].reset_default()
            }
            Command::TableModify { table, handle, action } => {
                let table = model.table(table)?;
                let action = tables.resolve(table, action)?;
                tables.tables[table].modify(*handle, action)?;
            }
            Command::TableDelete { table, handle } => {
                tables.tables[model.table(table)?].delete(*handle)?
            }
            Command::TableClear { table } => tables.tables[model.table(table)?].clear()?,
            Command::CreateMember { profile, action } => {
                tables.create_member(model.profile(profile)?, action)?
            }
            Command::CreateGroup { profile } => {
                tables.profiles[model.profile(profile)?].create_group()?
            }
            Command::AddMemberToGroup { profile, member, group } => {
                tables.profiles[model.profile(profile)?].add_to_group(*member, *group)?;
            }
            Command::CreateMulticastGroup { group } => self.replication.create_group(*group)?,
            Command::CreateMulticastNode { rid, ports } => {
                self.replication.create_node(*rid, ports)
            }
            Command::AssociateMulticastNode { group, node } => {
                self.replication.associate(*group, *node)?
            }
            Command::MirrorToPort { session, port } => {
                self.replication.mirror(*session, Session::Port(*port))?
            }
            Command::MirrorToGroup { session, group } => {
                self.replication.mirror(*session, Session::Group(*group))?
            }
            Command::RegisterWrite { register: name, index, value } => {
                let register = self.register_mut(model, name)?;
                if u64::from(*index) >= register.size {
                    return Err(format!("register `{name}` has no cell {index}"));
                }
                register.write((*index).into(), &from_natural(value, register.width));
            }
            Command::RegisterReset { register } => self.register_mut(model, register)?.reset(),
            Command::MeterSetRates { meter, index, rates } => {
                self.set_rates(model, meter, *index, rates)?
            }
            Command::ValueSetAdd { value_set, value } => {
                self.add_to_set(model, value_set, value)?
            }
            &Command::SetQueueDepth { packets, port, priority } => {
                self.queues.configure(port, priority, |queue| queue.depth = packets)?;
            }
            &Command::SetQueueRate { packets_per_second, port, priority } => {
                let gap_ns = 1_000_000_000u64.checked_div(packets_per_second).unwrap_or(0);
                self.queues.configure(port, priority, |queue| queue.gap_ns = gap_ns)?;
            }
        }
        Ok(())
    }

    /// A new entry does not inherit the counts and rates of an earlier one with its handle.
    fn forget_entry(&mut self, model: &Model, table: usize, handle: u64) {
        let attachments = &model.attachments[table];
        for object in attachments.counter.iter().chain(&attachments.meter) {
            match &mut self.externs.objects[object.0 as usize] {
                Object::Counter(counter) => drop(counter.cells.remove(&handle)),
                Object::Meter(meter) => drop(meter.cells.remove(&handle)),
                _ => {}
            }
        }
    }

    fn object(&self, model: &Model, name: &str) -> Option<&Object> {
        Some(&self.externs.objects[*model.object_names.get(name)?])
    }

    fn object_mut(&mut self, model: &Model, name: &str) -> Option<&mut Object> {
        Some(&mut self.externs.objects[*model.object_names.get(name)?])
    }

    fn register_mut(&mut self, model: &Model, name: &str) -> Result<&mut Register, String> {
        match self.object_mut(model, name) {
            Some(Object::Register(register)) => Ok(register),
            _ => Err(format!("there is no register `{name}`")),
        }
    }

    fn set_rates(
        &mut self,
        model: &Model,
        name: &str,
        index: Option<u32>,
        rates: &[MeterRate],
    ) -> Result<(), String> {
        match self.object_mut(model, name) {
            Some(Object::Meter(meter)) => meter.set_rates(index.map(u64::from), rates),
            _ => Err(format!("there is no meter `{name}`")),
        }
    }

    fn add_to_set(&mut self, model: &Model, name: &str, value: &BigUint) -> Result<(), String> {
        let Some(position) = model.value_sets.iter().position(|(known, _)| known == name) else {
            return Err(format!("there is no value set `{name}`"));
        };
        let width = model.value_sets[position].1;
        if value.bits() > width.into() {
            return Err(format!("{value:#x} does not fit the {width} bits of `{name}`"));
        }
        self.machine.value_sets[position].insert(from_natural(value, width).into());
        Ok(())
    }

    pub fn counter(&self, model: &Model, name: &str, index: u32) -> Option<Count> {
        let Object::Counter(counter) = self.object(model, name)? else { return None };
        let index = u64::from(index);
        (index < counter.size).then(|| counter.cells.get(&index).copied().unwrap_or_default())
    }

    pub fn register(&self, model: &Model, name: &str, index: u32) -> Option<BigUint> {
        let Object::Register(register) = self.object(model, name)? else { return None };
        let mut words = vec![0; words_for(register.width) as usize];
        register.read(index.into(), &mut words);
        (u64::from(index) < register.size).then(|| to_natural(&words))
    }
}
