//! P4Runtime, as `simple_switch_grpc` serves it.

mod carry;
mod channel;
mod entities;
mod messages;
pub(super) mod state;
mod state_messages;
mod swap;
mod tls;

use std::time::Duration;

use num_bigint::BigUint;

pub use self::channel::Standing;
use self::channel::{Channel, election_id};
use self::messages::*;
use super::{Client, DeviceResult, NO_PROGRAM, lacks};
use crate::backend::Manifest;
use crate::network::topology::control::Control;
use crate::operate::{Change, Field, Identity, Limit, Mirror, Schema, State};

/// A listener bids least, so that it never keeps a controller or a deployment from being the primary.
const LISTENER_BID: u128 = 0;
const WRITER_BID: u128 = 1;

pub struct P4Runtime {
    channel: Channel,
    device_id: u64,
    election_id: u128,
    info: P4Info,
    /// What the controller that set the pipeline knows it by.
    cookie: Option<Cookie>,
    schema: Schema,
}

/// What a stream delivers.
pub enum StreamEvent {
    Frame(Vec<u8>),
    Standing(Standing),
}

impl P4Runtime {
    pub fn connect(control: &Control, timeout: Duration) -> DeviceResult<P4Runtime> {
        let mut channel = Channel::connect(control, timeout)?;
        let device_id = control.device_id;
        let request = GetConfigRequest { device_id, response_type: P4INFO_AND_COOKIE };
        let answers: Vec<GetConfigResponse> = (channel
            .call("GetForwardingPipelineConfig", request))
        .or_else(|why| match why.ends_with("(FailedPrecondition)") {
            true => Ok(Vec::new()),
            false => Err(format!("device {device_id}: {why}")),
        })?;
        let PipelineConfig { p4info, cookie } =
            answers.into_iter().find_map(|it| it.config).unwrap_or_default();
        let info = p4info.ok_or_else(|| format!("device {device_id} {NO_PROGRAM}"))?;
        Ok(P4Runtime {
            channel,
            device_id,
            election_id: 0,
            schema: entities::schema(&info),
            info,
            cookie,
        })
    }

    /// A vacant place takes the id of the last primary, and no more, so that the controller can return.
    fn bid(&mut self, id: u128) -> DeviceResult<Standing> {
        self.election_id = id;
        match self.channel.bid(self.device_id, id)? {
            Standing::Vacant(highest) => {
                self.election_id = highest.max(WRITER_BID);
                self.channel.bid(self.device_id, self.election_id)
            }
            standing => Ok(standing),
        }
    }

    /// Opens the stream. Only the primary is sent frames. A listener stays, so it never takes a
    /// departed controller's id: that would lock the controller out.
    pub fn listen(&mut self, election_id: Option<u128>) -> DeviceResult<Standing> {
        self.channel.bid(self.device_id, election_id.unwrap_or(LISTENER_BID))
    }

    /// To follow the reason for which a bid has failed.
    pub fn remark_on_role(&self) -> &'static str {
        if self.channel.ignores_role { ", and the server has no roles" } else { "" }
    }

    /// What the stream delivers next, if it does within `patience`.
    pub fn hear(&mut self, patience: Duration) -> DeviceResult<Option<StreamEvent>> {
        let message = self.channel.receive(patience)?.unwrap_or_default();
        let standing = message.arbitration.map(|it| StreamEvent::Standing(Standing::of(&it)));
        Ok(standing.or(message.packet.map(|packet| StreamEvent::Frame(self.rejoin(packet)))))
    }

    /// The server takes the start of every frame for the program's `packet_in` header.
    fn rejoin(&self, packet: PacketIn) -> Vec<u8> {
        let headers = self.info.packet_headers.iter().filter(|it| it.preamble.name == "packet_in");
        let (mut bits, mut width) = (BigUint::ZERO, 0);
        for field in headers.flat_map(|header| &header.metadata) {
            let given = packet.metadata.iter().find(|given| given.id == field.id);
            let value = BigUint::from_bytes_be(given.map_or(&[], |given| &given.value));
            (bits, width) = (bits << field.bitwidth | value, width + field.bitwidth);
        }
        if width == 0 {
            return packet.payload;
        }
        let padding = width.next_multiple_of(8) - width;
        [Field { id: 0, width, kind: None }.bytes(&(bits << padding)), packet.payload].concat()
    }

    fn query(
        &mut self,
        entities: Vec<Entity>,
    ) -> DeviceResult<impl Iterator<Item = Entity> + use<>> {
        let request = ReadRequest { device_id: self.device_id, entities };
        let answers: Vec<ReadResponse> = self.channel.call("Read", request)?;
        Ok(answers.into_iter().flat_map(|answer| answer.entities))
    }
}

/// Whether a read or a write failed because the server's own record of the entries is not the switch's.
pub(super) fn is_out_of_step(failure: &str) -> bool {
    failure.contains("out-of-sync")
        || failure.contains("Cannot map")
        || failure.ends_with("(AlreadyExists)")
}

fn id_of(objects: &[Named], name: &str) -> DeviceResult<u32> {
    let found = objects.iter().find(|object| object.preamble.name == name);
    found.map(|object| object.preamble.id).ok_or_else(|| lacks(name))
}

impl Client for P4Runtime {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The server answers only for the device that was asked for.
    fn identity(&mut self) -> DeviceResult<Identity> {
        Ok(Identity { device_id: self.device_id, interfaces: Vec::new() })
    }

    fn read_tables(&mut self, names: &[String]) -> DeviceResult<State> {
        let mut queries = Vec::new();
        for name in names {
            let table_id = self.schema.tables.get(name).ok_or_else(|| lacks(name))?.id;
            queries.extend([false, true].map(|is_default_action| {
                Entity::from(TableEntry { table_id, is_default_action, ..TableEntry::default() })
            }));
        }
        let mut state = State::default();
        for entry in self.query(queries)?.filter_map(|entity| entity.table_entry) {
            entities::record(&mut state, &self.schema, entry);
        }
        Ok(state)
    }

    fn read(&mut self, manifest: &Manifest) -> DeviceResult<State> {
        let names: Vec<String> =
            self.schema.checker_tables(&manifest.prefix).map(|(name, _)| name.clone()).collect();
        let mut state = self.read_tables(&names)?;
        let meter_id = id_of(&self.info.meters, &manifest.meter)?;
        let meter = MeterEntry { meter_id, index: Some(Index::default()), config: None };
        // Asking for a session that does not exist is an error, so all are listed.
        for entity in self.query(vec![meter.into(), CloneSession::default().into()])? {
            if let Some(config) = entity.meter_entry.and_then(|meter| meter.config) {
                state.limit =
                    Some(Limit { per_second: config.cir as u64, burst: config.cburst as u64 });
            }
            let session = entity.replication.and_then(|it| it.clone_session);
            if let Some(session) = session.filter(|it| it.session_id == manifest.mirror_session) {
                state.mirror = Some(entities::mirror(&session));
            }
        }
        Ok(state)
    }

    fn mirror(&mut self, session: u32) -> DeviceResult<Option<Mirror>> {
        let listed = self.query(vec![CloneSession::default().into()])?;
        let mut sessions = listed.filter_map(|it| it.replication?.clone_session);
        Ok(sessions.find(|it| it.session_id == session).map(|it| entities::mirror(&it)))
    }

    fn claim(&mut self, election_id: Option<u128>) -> DeviceResult<()> {
        match self.bid(election_id.unwrap_or(WRITER_BID))? {
            Standing::Primary => Ok(()),
            Standing::Backup(id) | Standing::Vacant(id) => Err(format!(
                "a controller is the primary, with election id {id}{}",
                self.remark_on_role()
            )),
            Standing::Taken => Err(format!("a controller holds election id {}", self.election_id)),
        }
    }

    fn resign(&mut self) {
        self.channel.close_stream();
    }

    fn batch_size(&self, _: usize) -> usize {
        512
    }

    fn write(&mut self, changes: &[&Change]) -> DeviceResult<()> {
        let updates = changes.iter().map(|it| entities::update(&self.info, &self.schema, it));
        let request = WriteRequest {
            device_id: self.device_id,
            election_id: election_id(self.election_id),
            updates: updates.collect::<DeviceResult<_>>()?,
            role: self.channel.role.clone(),
        };
        self.channel.call::<_, ()>("Write", request).map(drop)
    }

    fn counts(&mut self, counter: &str, cells: usize) -> DeviceResult<Vec<u64>> {
        let counter_id = id_of(&self.info.counters, counter)?;
        let counter_entry = Some(CounterEntry { counter_id, ..CounterEntry::default() });
        let mut counts = vec![0; cells];
        let cells = self.query(vec![Entity { counter_entry, ..Entity::default() }])?;
        for cell in cells.filter_map(|entity| entity.counter_entry) {
            if let Some(count) = counts.get_mut(cell.index.unwrap_or_default().index as usize) {
                *count = cell.data.unwrap_or_default().packet_count as u64;
            }
        }
        Ok(counts)
    }
}
