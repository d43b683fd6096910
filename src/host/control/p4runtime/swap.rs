//! Changing a switch's program over P4Runtime: `VERIFY_AND_SAVE`, the writes, and `COMMIT`.
//!
//! Entities pass through as the bytes that the server sent, so that fields which `tpc` does not know survive.

use prost::Message;

use super::channel::election_id;
use super::messages::*;
use super::{P4Runtime, entities};
use crate::host::control::{Client, DeviceResult};
use crate::operate::{Change, Schema};

const VERIFY: i32 = 1;
const VERIFY_AND_SAVE: i32 = 2;
const COMMIT: i32 = 4;

#[derive(Clone, PartialEq, Message)]
struct SetConfigRequest {
    #[prost(uint64, tag = "1")]
    device_id: u64,
    #[prost(message, optional, tag = "3")]
    election_id: Option<Uint128>,
    #[prost(int32, tag = "4")]
    action: i32,
    #[prost(message, optional, tag = "5")]
    config: Option<RawConfig>,
    #[prost(string, tag = "6")]
    role: String,
}

#[derive(Clone, PartialEq, Message)]
struct RawConfig {
    #[prost(bytes, tag = "1")]
    p4info: Vec<u8>,
    #[prost(bytes, tag = "2")]
    program: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    cookie: Option<Cookie>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct RawUpdate {
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(bytes, tag = "2")]
    pub entity: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
struct RawWriteRequest {
    #[prost(uint64, tag = "1")]
    device_id: u64,
    #[prost(message, optional, tag = "3")]
    election_id: Option<Uint128>,
    #[prost(bytes, repeated, tag = "4")]
    updates: Vec<Vec<u8>>,
    #[prost(string, tag = "6")]
    role: String,
}

pub(super) fn decode(p4info: &[u8]) -> DeviceResult<P4Info> {
    P4Info::decode(p4info).map_err(|cause| format!("p4c's P4Info cannot be understood: {cause}"))
}

/// BMv2's server forgets its groups and sessions in a swap, while the switch keeps them. Inserting one again
/// would double its copies, so it is claimed with none, deleted, and then inserted.
pub(super) fn replaced(entity: Vec<u8>, known: &Replication) -> [RawUpdate; 3] {
    let mut empty = known.clone();
    empty.group.iter_mut().for_each(|it| it.replicas.clear());
    empty.clone_session.iter_mut().for_each(|it| it.replicas.clear());
    let empty = Entity { replication: Some(empty), ..Entity::default() }.encode_to_vec();
    [(INSERT, empty.clone()), (DELETE, empty), (INSERT, entity)]
        .map(|(kind, entity)| RawUpdate { kind, entity })
}

impl P4Runtime {
    pub fn schema_of(p4info: &[u8]) -> DeviceResult<Schema> {
        Ok(entities::schema(&decode(p4info)?))
    }

    /// Whether it runs the program with this P4Info or, in the midst of a swap, is about to.
    pub fn has(&self, p4info: &[u8]) -> bool {
        decode(p4info).is_ok_and(|it| it == self.info)
    }

    /// The updates that make `changes` in the program with this P4Info, and start `counter` from `counts`.
    pub fn script(
        p4info: &[u8],
        changes: &[&Change],
        counter: &str,
        counts: &[u64],
    ) -> DeviceResult<Vec<Vec<u8>>> {
        let info = decode(p4info)?;
        let (schema, mut updates) = (entities::schema(&info), Vec::new());
        for change in changes {
            let Update { kind, entity } = entities::update(&info, &schema, change)?;
            match &entity.replication {
                Some(session) => updates.extend(replaced(entity.encode_to_vec(), session)),
                None => updates.push(RawUpdate { kind, entity: entity.encode_to_vec() }),
            }
        }
        for (&count, index) in counts.iter().zip(0..).filter(|(count, _)| **count > 0) {
            let counter_entry = Some(CounterEntry {
                counter_id: super::id_of(&info.counters, counter)?,
                index: Some(Index { index }),
                data: Some(CounterData { byte_count: 0, packet_count: count as i64 }),
            });
            let entity = Entity { counter_entry, ..Entity::default() }.encode_to_vec();
            updates.push(RawUpdate { kind: MODIFY, entity });
        }
        Ok(updates.iter().map(Message::encode_to_vec).collect())
    }

    /// The updates that take a mirror session off a switch whose server has forgotten it.
    pub fn removal_of_mirror(session_id: u32) -> Vec<Vec<u8>> {
        let entity =
            Entity::from(CloneSession { session_id, ..CloneSession::default() }).encode_to_vec();
        [INSERT, DELETE]
            .map(|kind| RawUpdate { kind, entity: entity.clone() }.encode_to_vec())
            .into()
    }

    fn set_pipeline(&mut self, action: i32, program: Option<[&[u8]; 2]>) -> DeviceResult<()> {
        // A controller that finds its cookie gone would set its own program again.
        let config = program.map(|[json, p4info]| RawConfig {
            p4info: p4info.to_vec(),
            program: json.to_vec(),
            cookie: self.cookie.clone(),
        });
        let (device_id, role) = (self.device_id, self.channel.role.clone());
        let request = SetConfigRequest {
            device_id,
            election_id: election_id(self.election_id),
            action,
            config,
            role,
        };
        self.channel.call::<_, ()>("SetForwardingPipelineConfig", request).map(drop)
    }

    pub fn verify(&mut self, json: &[u8], p4info: &[u8]) -> DeviceResult<()> {
        self.set_pipeline(VERIFY, Some([json, p4info]))
    }

    pub fn load(&mut self, json: &[u8], p4info: &[u8]) -> DeviceResult<()> {
        self.set_pipeline(VERIFY_AND_SAVE, Some([json, p4info]))
    }

    /// If it `repeats` a part that has been written, entities may be there already.
    pub fn fill(&mut self, updates: &[Vec<u8>], repeats: bool) -> DeviceResult<()> {
        // A multiple of three, so that no group's replacement is split between two requests.
        let batch_size = if repeats { 1 } else { self.batch_size(updates.len()) / 3 * 3 };
        for batch in updates.chunks(batch_size) {
            let (device_id, role) = (self.device_id, self.channel.role.clone());
            let request = RawWriteRequest {
                device_id,
                election_id: election_id(self.election_id),
                updates: batch.to_vec(),
                role,
            };
            match self.channel.call::<_, ()>("Write", request) {
                Err(why) if !(repeats && why.ends_with("(AlreadyExists)")) => return Err(why),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn commit(&mut self) -> DeviceResult<()> {
        self.set_pipeline(COMMIT, None)
    }
}
