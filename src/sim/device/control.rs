//! The control plane's commands, and what it can read. A command reaches every pipe.

use num_bigint::BigUint;

use super::State;
use super::objects::{Count, Object};
use super::replication::Session;
use crate::network::entries::{Command, Entry, Update};
use crate::sim::machine::table::Tables;
use crate::sim::machine::words::from_natural;

type Done = Result<(), String>;

impl State {
    pub fn apply(&mut self, command: &Command) -> Done {
        match command {
            Command::TableAdd(Entry { table, keys, action, priority }) => {
                let mut added = Vec::new();
                self.change_tables(table, |tables, table| {
                    let action = tables.resolve(table, action)?;
                    added.push((table, tables.tables[table].add(keys, *priority, action)?));
                    Ok(())
                })?;
                added.into_iter().for_each(|(table, handle)| self.forget_entry(table, handle));
                Ok(())
            }
            Command::TableSetDefault { table, action } => {
                self.change_tables(table, |tables, table| {
                    let action = tables.resolve(table, action)?;
                    tables.tables[table].set_default(action)
                })
            }
            Command::TableResetDefault { table } => self.change_tables(table, |tables, table| {
                tables.tables[table].reset_default();
                Ok(())
            }),
            Command::TableModify { table, handle, action } => {
                self.change_tables(table, |tables, table| {
                    let action = tables.resolve(table, action)?;
                    tables.tables[table].modify(*handle, action)
                })
            }
            Command::TableDelete { table, handle } => {
                self.change_tables(table, |tables, table| tables.tables[table].delete(*handle))
            }
            Command::TableClear { table } => {
                self.change_tables(table, |tables, table| tables.tables[table].clear())
            }
            Command::CreateMember { profile, action } => {
                self.change_profiles(profile, |tables, at| tables.create_member(at, action))
            }
            Command::CreateGroup { profile } => {
                self.change_profiles(profile, |tables, at| tables.profiles[at].create_group())
            }
            Command::AddMemberToGroup { profile, member, group } => self
                .change_profiles(profile, |tables, at| {
                    tables.profiles[at].add_to_group(*member, *group)
                }),
            Command::CreateMulticastGroup { group } => self.replication.create_group(*group),
            Command::CreateMulticastNode { rid, ports } => {
                self.replication.create_node(*rid, ports);
                Ok(())
            }
            Command::AssociateMulticastNode { group, node } => {
                self.replication.associate(*group, *node)
            }
            Command::MirrorToPort { session, port } => {
                self.replication.mirror(*session, Session::Port(*port))
            }
            Command::MirrorToGroup { session, group } => {
                self.replication.mirror(*session, Session::Group(*group))
            }
            Command::RegisterWrite { register: name, index, value } => {
                self.change_objects("register", name, |object| {
                    let register = object.as_register()?;
                    let written = register.set((*index).into(), value);
                    Some(written.ok_or_else(|| format!("register `{name}` has no cell {index}")))
                })
            }
            Command::RegisterReset { register } => {
                self.change_objects("register", register, |object| {
                    object.as_register()?.reset();
                    Some(Ok(()))
                })
            }
            Command::MeterSetRates { meter, index, rates } => {
                self.change_objects("meter", meter, |object| {
                    let Object::Meter(meter) = object else { return None };
                    Some(meter.set_rates(index.map(u64::from), rates))
                })
            }
            Command::ValueSetAdd { value_set, value } => self.add_to_set(value_set, value),
            &Command::SetQueueDepth { packets, port, priority } => {
                self.queues.configure(port, priority, |queue| queue.depth = packets)
            }
            &Command::SetQueueRate { packets_per_second, port, priority } => {
                let gap_ns = 1_000_000_000u64.checked_div(packets_per_second).unwrap_or(0);
                self.queues.configure(port, priority, |queue| queue.gap_ns = gap_ns)
            }
            Command::SetCrc { id, crc } => {
                let known = self.image.crcs.iter().find(|it| it.id == *id);
                self.externs.crcs.insert(known.ok_or("there is no such custom CRC")?.site, *crc);
                Ok(())
            }
            Command::CounterWrite { counter, index, packets, bytes } => {
                self.change_objects("counter", counter, |object| {
                    let Object::Counter(counter) = object else { return None };
                    counter.set((*index).into(), Count { packets: *packets, bytes: *bytes });
                    Some(Ok(()))
                })
            }
            // The topology has lost the links of ports that were removed.
            Command::PortAdd { .. }
            | Command::PortRemove { .. }
            | Command::TableSetTimeout { .. }
            | Command::WatchPort { .. }
            | Command::Verbatim(_) => Ok(()),
        }
    }

    pub fn update(&mut self, update: &Update) -> Done {
        match update {
            Update::Run(command) => return self.apply(command),
            Update::ResetTable { table, .. } => {
                let image = std::sync::Arc::clone(&self.image);
                return self.change_tables(table, |tables, at| {
                    tables.tables[at].reset(&image.tables.tables[at]);
                    Ok(())
                });
            }
            Update::ResetProfile { profile, .. } => {
                return self.change_profiles(profile, |tables, at| {
                    tables.reset_profile(at);
                    Ok(())
                });
            }
            Update::Suspend { profile, member, group } => {
                return self.change_profiles(profile, |tables, at| {
                    let members = tables.profiles[at].groups.get_mut(*group as usize);
                    members.into_iter().for_each(|members| members.retain(|it| it != member));
                    Ok(())
                });
            }
            Update::ResetCell { register, index } => {
                return self.change_objects("register", register, |object| {
                    object.forget((*index).into());
                    Some(Ok(()))
                });
            }
            Update::ResetMulticast { .. } => self.replication.reset_multicast(),
            Update::DeleteMirror(session) => self.replication.delete_mirror(*session),
            Update::ClearValueSet(name) => {
                let sets = self.image.value_sets.iter().zip(&mut self.machine.value_sets);
                sets.filter(|(known, _)| known.0 == *name).for_each(|(_, members)| members.clear());
            }
        }
        Ok(())
    }

    fn change_tables(
        &mut self,
        name: &str,
        mut change: impl FnMut(&mut Tables, usize) -> Done,
    ) -> Done {
        let named = self.image.table_names.get(name);
        let named = named.ok_or_else(|| format!("there is no table `{name}`"))?;
        named.iter().try_for_each(|&table| change(&mut self.machine.tables, table))
    }

    fn change_profiles(&mut self, name: &str, change: impl Fn(&mut Tables, usize) -> Done) -> Done {
        let profiles = &self.image.tables.profiles;
        let mut named = (0..profiles.len()).filter(|&at| profiles[at].name == name).peekable();
        named.peek().ok_or_else(|| format!("there is no action profile `{name}`"))?;
        named.try_for_each(|profile| change(&mut self.machine.tables, profile))
    }

    /// `change` gives nothing for an object of another kind.
    fn change_objects(
        &mut self,
        kind: &str,
        name: &str,
        change: impl Fn(&mut Object) -> Option<Done>,
    ) -> Done {
        let missing = || format!("there is no {kind} `{name}`");
        for &id in self.image.object_names.get(name).ok_or_else(missing)? {
            for pipe in &mut self.externs.objects {
                change(&mut pipe[id]).ok_or_else(missing)??;
            }
        }
        Ok(())
    }

    /// A new entry does not inherit the cells of an earlier one with its handle.
    fn forget_entry(&mut self, table: usize, handle: u32) {
        for id in &self.image.direct[table] {
            for pipe in &mut self.externs.objects {
                pipe[id.0 as usize].forget(handle.into());
            }
        }
    }

    fn add_to_set(&mut self, name: &str, value: &BigUint) -> Done {
        let sets = self.image.value_sets.iter().zip(&mut self.machine.value_sets);
        let mut named = sets.filter(|((known, _), _)| known == name).peekable();
        named.peek().ok_or_else(|| format!("there is no value set `{name}`"))?;
        for (&(_, width), members) in named {
            if value.bits() > width.into() {
                return Err(format!("{value:#x} does not fit the {width} bits of `{name}`"));
            }
            members.insert(from_natural(value, width).into());
        }
        Ok(())
    }

    /// The sum over all pipes.
    pub fn counter(&self, name: &str, index: u32) -> Option<Count> {
        let (mut total, index) = (Count::default(), u64::from(index));
        for &id in self.image.object_names.get(name)? {
            for pipe in &self.externs.objects {
                let Object::Counter(counter) = &pipe[id] else { return None };
                let count = counter.get(index)?;
                total.packets += count.packets;
                total.bytes += count.bytes;
            }
        }
        Some(total)
    }

    pub fn register(&self, name: &str, pipe: usize, index: u32) -> Option<BigUint> {
        let objects = self.externs.objects.get(pipe)?;
        let named =
            self.image.object_names.get(name)?.iter().filter_map(|&id| match &objects[id] {
                Object::Register(register) => Some(register),
                _ => None,
            });
        // Of two pipelines with a register of this name, the pipe runs only one.
        named.rev().max_by_key(|register| register.is_used)?.get(index.into())
    }
}
