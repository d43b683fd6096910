//! The parts of P4Runtime's messages that tpc uses, under the specification's field numbers.

use prost::Message;

use super::state_messages::*;

pub const INSERT: i32 = 1;
pub const MODIFY: i32 = 2;
pub const DELETE: i32 = 3;
pub const P4INFO_AND_COOKIE: i32 = 2;

#[derive(Clone, PartialEq, Message)]
pub struct GetConfigRequest {
    #[prost(uint64, tag = "1")]
    pub device_id: u64,
    #[prost(int32, tag = "2")]
    pub response_type: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetConfigResponse {
    #[prost(message, optional, tag = "1")]
    pub config: Option<PipelineConfig>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PipelineConfig {
    #[prost(message, optional, tag = "1")]
    pub p4info: Option<P4Info>,
    #[prost(message, optional, tag = "3")]
    pub cookie: Option<Cookie>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Cookie {
    #[prost(uint64, tag = "1")]
    pub cookie: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct P4Info {
    #[prost(message, repeated, tag = "2")]
    pub tables: Vec<Table>,
    #[prost(message, repeated, tag = "3")]
    pub actions: Vec<Action>,
    #[prost(message, repeated, tag = "4")]
    pub profiles: Vec<Named>,
    #[prost(message, repeated, tag = "5")]
    pub counters: Vec<Named>,
    #[prost(message, repeated, tag = "7")]
    pub meters: Vec<Named>,
    #[prost(message, repeated, tag = "9")]
    pub packet_headers: Vec<PacketHeader>,
    #[prost(message, repeated, tag = "10")]
    pub value_sets: Vec<ValueSetInfo>,
    #[prost(message, repeated, tag = "11")]
    pub registers: Vec<Named>,
    #[prost(message, repeated, tag = "12")]
    pub digests: Vec<Named>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Preamble {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(string, tag = "2")]
    pub name: String,
}

/// A profile, a counter, a meter or a register.
#[derive(Clone, PartialEq, Message)]
pub struct Named {
    #[prost(message, required, tag = "1")]
    pub preamble: Preamble,
}

#[derive(Clone, PartialEq, Message)]
pub struct Table {
    #[prost(message, required, tag = "1")]
    pub preamble: Preamble,
    #[prost(message, repeated, tag = "2")]
    pub match_fields: Vec<MatchField>,
    #[prost(uint32, tag = "4")]
    pub const_default_action_id: u32,
    #[prost(uint32, tag = "6")]
    pub implementation_id: u32,
    #[prost(uint32, repeated, tag = "7")]
    pub direct_resource_ids: Vec<u32>,
    #[prost(int64, tag = "8")]
    pub size: i64,
    #[prost(bool, tag = "10")]
    pub is_const_table: bool,
    #[prost(bool, tag = "11")]
    pub has_initial_entries: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Action {
    #[prost(message, required, tag = "1")]
    pub preamble: Preamble,
    #[prost(message, repeated, tag = "2")]
    pub params: Vec<Member>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PacketHeader {
    #[prost(message, required, tag = "1")]
    pub preamble: Preamble,
    #[prost(message, repeated, tag = "2")]
    pub metadata: Vec<Member>,
}

/// A key, a parameter, or a field of a packet's header.
#[derive(Clone, PartialEq, Message)]
pub struct Member {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(uint32, tag = "4")]
    pub bitwidth: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct MatchField {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(uint32, tag = "4")]
    pub bitwidth: u32,
    #[prost(int32, tag = "5")]
    pub match_type: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadRequest {
    #[prost(uint64, tag = "1")]
    pub device_id: u64,
    #[prost(message, repeated, tag = "2")]
    pub entities: Vec<Entity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadResponse {
    #[prost(message, repeated, tag = "1")]
    pub entities: Vec<Entity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct WriteRequest {
    #[prost(uint64, tag = "1")]
    pub device_id: u64,
    #[prost(message, optional, tag = "3")]
    pub election_id: Option<Uint128>,
    #[prost(message, repeated, tag = "4")]
    pub updates: Vec<Update>,
    #[prost(string, tag = "6")]
    pub role: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Update {
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(message, required, tag = "2")]
    pub entity: Entity,
}

/// Exactly one field is set.
#[derive(Clone, PartialEq, Message)]
pub struct Entity {
    #[prost(message, optional, tag = "2")]
    pub table_entry: Option<TableEntry>,
    #[prost(message, optional, tag = "3")]
    pub member: Option<ProfileMember>,
    #[prost(message, optional, tag = "4")]
    pub group: Option<ProfileGroup>,
    #[prost(message, optional, tag = "5")]
    pub meter_entry: Option<MeterEntry>,
    #[prost(message, optional, tag = "7")]
    pub counter_entry: Option<CounterEntry>,
    #[prost(message, optional, tag = "9")]
    pub replication: Option<Replication>,
    #[prost(message, optional, tag = "10")]
    pub value_set: Option<ValueSetEntry>,
    #[prost(message, optional, tag = "11")]
    pub register: Option<RegisterEntry>,
    #[prost(message, optional, tag = "12")]
    pub digest: Option<DigestEntry>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TableEntry {
    #[prost(uint32, tag = "1")]
    pub table_id: u32,
    #[prost(message, repeated, tag = "2")]
    pub matches: Vec<FieldMatch>,
    #[prost(message, optional, tag = "3")]
    pub action: Option<TableAction>,
    #[prost(int32, tag = "4")]
    pub priority: i32,
    #[prost(message, optional, tag = "6")]
    pub meter_config: Option<MeterConfig>,
    #[prost(message, optional, tag = "7")]
    pub counter_data: Option<CounterData>,
    #[prost(bool, tag = "8")]
    pub is_default_action: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct FieldMatch {
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    #[prost(message, optional, tag = "2")]
    pub exact: Option<Bounds>,
    #[prost(message, optional, tag = "3")]
    pub ternary: Option<Bounds>,
    #[prost(message, optional, tag = "4")]
    pub prefix: Option<Prefix>,
    #[prost(message, optional, tag = "6")]
    pub range: Option<Bounds>,
    #[prost(message, optional, tag = "7")]
    pub optional: Option<Bounds>,
}

/// A range, a value and its mask or, with `low` alone, an exact value.
#[derive(Clone, PartialEq, Message)]
pub struct Bounds {
    #[prost(bytes, tag = "1")]
    pub low: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub high: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TableAction {
    #[prost(message, optional, tag = "1")]
    pub action: Option<ActionCall>,
    #[prost(uint32, optional, tag = "2")]
    pub member_id: Option<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub group_id: Option<u32>,
    #[prost(message, optional, tag = "4")]
    pub set: Option<ActionSet>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ActionCall {
    #[prost(uint32, tag = "1")]
    pub action_id: u32,
    #[prost(message, repeated, tag = "4")]
    pub params: Vec<Argument>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Argument {
    #[prost(uint32, tag = "2")]
    pub param_id: u32,
    #[prost(bytes, tag = "3")]
    pub value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Index {
    #[prost(int64, tag = "1")]
    pub index: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct MeterEntry {
    #[prost(uint32, tag = "1")]
    pub meter_id: u32,
    #[prost(message, optional, tag = "2")]
    pub index: Option<Index>,
    #[prost(message, optional, tag = "3")]
    pub config: Option<MeterConfig>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MeterConfig {
    #[prost(int64, tag = "1")]
    pub cir: i64,
    #[prost(int64, tag = "2")]
    pub cburst: i64,
    #[prost(int64, tag = "3")]
    pub pir: i64,
    #[prost(int64, tag = "4")]
    pub pburst: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct CounterEntry {
    #[prost(uint32, tag = "1")]
    pub counter_id: u32,
    #[prost(message, optional, tag = "2")]
    pub index: Option<Index>,
    #[prost(message, optional, tag = "3")]
    pub data: Option<CounterData>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CounterData {
    #[prost(int64, tag = "1")]
    pub byte_count: i64,
    #[prost(int64, tag = "2")]
    pub packet_count: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Replication {
    #[prost(message, optional, tag = "1")]
    pub group: Option<MulticastGroup>,
    #[prost(message, optional, tag = "2")]
    pub clone_session: Option<CloneSession>,
}

#[derive(Clone, PartialEq, Message)]
pub struct CloneSession {
    #[prost(uint32, tag = "1")]
    pub session_id: u32,
    #[prost(message, repeated, tag = "2")]
    pub replicas: Vec<Replica>,
    #[prost(int32, tag = "4")]
    pub packet_length_bytes: i32,
}

/// Older servers give the port as a number, and newer ones as bytes.
#[derive(Clone, PartialEq, Message)]
pub struct Replica {
    #[prost(uint32, optional, tag = "1")]
    pub egress_port: Option<u32>,
    #[prost(uint32, tag = "2")]
    pub instance: u32,
    #[prost(bytes, tag = "3")]
    pub port: Vec<u8>,
}

/// Either direction of the stream.
#[derive(Clone, PartialEq, Message)]
pub struct StreamMessage {
    #[prost(message, optional, tag = "1")]
    pub arbitration: Option<Arbitration>,
    #[prost(message, optional, tag = "2")]
    pub packet: Option<PacketIn>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Role {
    #[prost(string, tag = "3")]
    pub name: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Arbitration {
    #[prost(uint64, tag = "1")]
    pub device_id: u64,
    #[prost(message, optional, tag = "2")]
    pub role: Option<Role>,
    #[prost(message, optional, tag = "3")]
    pub election_id: Option<Uint128>,
    #[prost(message, optional, tag = "4")]
    pub status: Option<Status>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PacketIn {
    #[prost(bytes, tag = "1")]
    pub payload: Vec<u8>,
    #[prost(message, repeated, tag = "2")]
    pub metadata: Vec<PacketMetadata>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PacketMetadata {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Uint128 {
    #[prost(uint64, tag = "1")]
    pub high: u64,
    #[prost(uint64, tag = "2")]
    pub low: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Status {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<Any>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Any {
    #[prost(bytes, tag = "2")]
    pub value: Vec<u8>,
}

/// What each of the `details` of a failed write holds.
#[derive(Clone, PartialEq, Message)]
pub struct UpdateError {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
}
