//! The updates that give another program all that the server holds for the running one's user.

use prost::Message;

use super::P4Runtime;
use super::messages::*;
use super::state_messages::*;
use super::swap::{RawUpdate, decode, replaced};
use crate::host::control::DeviceResult;

/// The top byte of an id says what it names.
const DIRECT_COUNTER: u32 = 0x13;
const DIRECT_METER: u32 = 0x15;

#[derive(Clone, PartialEq, Message)]
struct RawReadResponse {
    #[prost(bytes, repeated, tag = "1")]
    entities: Vec<Vec<u8>>,
}

fn changed(name: &str) -> String {
    format!("`{name}` is in use, and the project's program lacks it or declares it otherwise")
}

fn encoded(kind: i32, entity: Vec<u8>) -> Vec<u8> {
    RawUpdate { kind, entity }.encode_to_vec()
}

fn is_users(object: &Preamble, checker: Option<&str>) -> bool {
    checker.is_none_or(|prefix| !object.name.starts_with(prefix))
}

impl P4Runtime {
    /// Each entity as it came, and as far as it is understood.
    fn raw_query(&mut self, entities: Vec<Entity>) -> DeviceResult<Vec<(Vec<u8>, Entity)>> {
        let request = ReadRequest { device_id: self.device_id, entities };
        let answers: Vec<RawReadResponse> = self.channel.call("Read", request)?;
        let each = answers.into_iter().flat_map(|it| it.entities).map(|bytes| {
            let entity = Entity::decode(&bytes[..]).map_err(|cause| cause.to_string())?;
            Ok((bytes, entity))
        });
        each.collect()
    }

    /// A register or a value set of the user's, which BMv2's server can neither read nor write.
    pub fn unserved(&self, checker: Option<&str>) -> Option<&str> {
        let registers = self.info.registers.iter().map(|it| &it.preamble);
        let mut all = registers.chain(self.info.value_sets.iter().map(|it| &it.preamble));
        all.find(|it| is_users(it, checker)).map(|it| it.name.as_str())
    }

    fn check_action(&self, next: &P4Info, call: &ActionCall) -> DeviceResult<()> {
        let known = self.info.actions.iter().find(|it| it.preamble.id == call.action_id);
        match known.filter(|it| !next.actions.contains(it)) {
            Some(action) => Err(changed(&action.preamble.name)),
            None => Ok(()),
        }
    }

    /// Tables and action profiles. `checker` is what the names of the running checker's objects start with.
    pub fn carried_tables(
        &mut self,
        next: &[u8],
        checker: Option<&str>,
    ) -> DeviceResult<Vec<Vec<u8>>> {
        let (next, mut entries, mut one_shot) = (decode(next)?, Vec::new(), Vec::new());
        for table in self.info.tables.clone().iter().filter(|it| is_users(&it.preamble, checker)) {
            let has = |kind| table.direct_resource_ids.iter().any(|id| id >> 24 == kind);
            let default = TableEntry {
                table_id: table.preamble.id,
                is_default_action: true,
                ..TableEntry::default()
            };
            let all = TableEntry {
                is_default_action: false,
                counter_data: has(DIRECT_COUNTER).then(CounterData::default),
                meter_config: has(DIRECT_METER).then(MeterConfig::default),
                ..default.clone()
            };
            let has_entries = !(table.is_const_table
                || table.has_initial_entries
                || table.match_fields.is_empty());
            let has_default = table.const_default_action_id == 0 && table.implementation_id == 0;
            let queries = [has_entries.then_some(all), has_default.then_some(default)];
            let held = self.raw_query(queries.into_iter().flatten().map(Entity::from).collect())?;
            let count = held
                .iter()
                .filter(|it| it.1.table_entry.as_ref().is_some_and(|it| !it.is_default_action))
                .count();
            let shape = |it: &Table| Table { size: 0, ..it.clone() };
            match next.tables.iter().find(|it| shape(it) == shape(table)) {
                None if count == 0 => continue,
                None => return Err(changed(&table.preamble.name)),
                Some(Table { size, preamble: Preamble { name, .. }, .. })
                    if count as i64 > *size =>
                {
                    return Err(format!(
                        "`{name}` has {count} entries, and room for {size} in the project's program"
                    ));
                }
                Some(_) => {}
            }
            for (bytes, entity) in held {
                let Some(TableEntry { action: Some(action), is_default_action, .. }) =
                    entity.table_entry
                else {
                    continue;
                };
                let in_set = action.set.iter().flat_map(|it| &it.actions).map(|it| &it.action);
                action
                    .action
                    .iter()
                    .chain(in_set)
                    .try_for_each(|it| self.check_action(&next, it))?;
                one_shot.extend(action.set.map(|_| table.implementation_id));
                entries.push(encoded(if is_default_action { MODIFY } else { INSERT }, bytes));
            }
        }
        let mut updates = Vec::new();
        for profile in
            self.info.profiles.clone().iter().filter(|it| !one_shot.contains(&it.preamble.id))
        {
            let profile_id = profile.preamble.id;
            let member = Some(ProfileMember { profile_id, ..ProfileMember::default() });
            let group = Some(ProfileGroup { profile_id, ..ProfileGroup::default() });
            let queries =
                vec![Entity { member, ..Entity::default() }, Entity { group, ..Entity::default() }];
            for (bytes, entity) in self.raw_query(queries)? {
                next.profiles
                    .iter()
                    .find(|it| *it == profile)
                    .ok_or_else(|| changed(&profile.preamble.name))?;
                entity
                    .member
                    .iter()
                    .flat_map(|it| &it.action)
                    .try_for_each(|it| self.check_action(&next, it))?;
                updates.push(encoded(INSERT, bytes));
            }
        }
        Ok([updates, entries].concat())
    }

    /// Multicast groups, and mirror sessions but the checker's own.
    pub fn carried_copies(&mut self, own_sessions: &[u32]) -> DeviceResult<Vec<Vec<u8>>> {
        let groups = Replication { group: Some(MulticastGroup::default()), clone_session: None };
        let queries = vec![
            Entity { replication: Some(groups), ..Entity::default() },
            CloneSession::default().into(),
        ];
        let is_users = |it: &Replication| {
            it.clone_session.iter().all(|it| !own_sessions.contains(&it.session_id))
        };
        let held = self.raw_query(queries)?.into_iter();
        let updates =
            held.filter_map(|(bytes, it)| Some(replaced(bytes, &it.replication.filter(is_users)?)));
        Ok(updates.flatten().map(|it| it.encode_to_vec()).collect())
    }

    /// Meters, counters and the settings of digests.
    pub fn carried_arrays(
        &mut self,
        next: &[u8],
        checker: Option<&str>,
    ) -> DeviceResult<Vec<Vec<u8>>> {
        let next = decode(next)?;
        let ids = |own: &[Named], next: &[Named]| -> Vec<u32> {
            let kept = own.iter().filter(|it| is_users(&it.preamble, checker) && next.contains(it));
            kept.map(|it| it.preamble.id).collect()
        };
        let meters = ids(&self.info.meters, &next.meters)
            .into_iter()
            .map(|meter_id| MeterEntry { meter_id, ..MeterEntry::default() }.into());
        let counters =
            ids(&self.info.counters, &next.counters).into_iter().map(|counter_id| Entity {
                counter_entry: Some(CounterEntry { counter_id, ..CounterEntry::default() }),
                ..Entity::default()
            });
        let digests = ids(&self.info.digests, &next.digests).into_iter();
        let digests = digests.map(|digest_id| Entity {
            digest: Some(DigestEntry { digest_id }),
            ..Entity::default()
        });
        let mut held = self.raw_query(meters.chain(counters).collect())?;
        for digest in digests {
            // One that no controller has asked for is not found.
            match self.raw_query(vec![digest]) {
                Err(why) if why.ends_with("(NotFound)") => {}
                found => held.extend(found?),
            }
        }
        let updates = held.into_iter().filter_map(
            |(bytes, Entity { meter_entry, counter_entry, digest, .. })| {
                let has_counted = counter_entry
                    .and_then(|it| it.data)
                    .is_some_and(|it| it != CounterData::default());
                let is_set = has_counted || meter_entry.is_some_and(|it| it.config.is_some());
                digest.map(|_| INSERT).or(is_set.then_some(MODIFY)).map(|kind| encoded(kind, bytes))
            },
        );
        Ok(updates.collect())
    }
}
