//! The further messages that reading a whole switch needs, under the specification's field numbers.

use prost::Message;

use super::messages::{ActionCall, FieldMatch, Index, Member, Preamble, Replica};

#[derive(Clone, PartialEq, Message)]
pub struct ValueSetInfo {
    #[prost(message, required, tag = "1")]
    pub preamble: Preamble,
    #[prost(message, repeated, tag = "2")]
    pub fields: Vec<Member>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Prefix {
    #[prost(bytes, tag = "1")]
    pub value: Vec<u8>,
    #[prost(uint32, tag = "2")]
    pub length: u32,
}

/// A group that is written in its entry, in one shot.
#[derive(Clone, PartialEq, Message)]
pub struct ActionSet {
    #[prost(message, repeated, tag = "1")]
    pub actions: Vec<WeightedAction>,
}

#[derive(Clone, PartialEq, Message)]
pub struct WeightedAction {
    #[prost(message, required, tag = "1")]
    pub action: ActionCall,
    #[prost(int32, tag = "2")]
    pub weight: i32,
    #[prost(int32, optional, tag = "3")]
    pub watch: Option<i32>,
    #[prost(bytes, tag = "4")]
    pub watch_port: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProfileMember {
    #[prost(uint32, tag = "1")]
    pub profile_id: u32,
    #[prost(uint32, tag = "2")]
    pub member_id: u32,
    #[prost(message, optional, tag = "3")]
    pub action: Option<ActionCall>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ProfileGroup {
    #[prost(uint32, tag = "1")]
    pub profile_id: u32,
    #[prost(uint32, tag = "2")]
    pub group_id: u32,
    #[prost(message, repeated, tag = "3")]
    pub members: Vec<WeightedMember>,
}

#[derive(Clone, PartialEq, Message)]
pub struct WeightedMember {
    #[prost(uint32, tag = "1")]
    pub member_id: u32,
    #[prost(int32, tag = "2")]
    pub weight: i32,
    #[prost(int32, optional, tag = "3")]
    pub watch: Option<i32>,
    #[prost(bytes, tag = "4")]
    pub watch_port: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MulticastGroup {
    #[prost(uint32, tag = "1")]
    pub group_id: u32,
    #[prost(message, repeated, tag = "2")]
    pub replicas: Vec<Replica>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueSetEntry {
    #[prost(uint32, tag = "1")]
    pub value_set_id: u32,
    #[prost(message, repeated, tag = "2")]
    pub members: Vec<ValueSetMember>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueSetMember {
    #[prost(message, repeated, tag = "1")]
    pub matches: Vec<FieldMatch>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RegisterEntry {
    #[prost(uint32, tag = "1")]
    pub register_id: u32,
    #[prost(message, optional, tag = "2")]
    pub index: Option<Index>,
    #[prost(message, optional, tag = "3")]
    pub data: Option<Data>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Data {
    #[prost(bytes, optional, tag = "1")]
    pub bitstring: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DigestEntry {
    #[prost(uint32, tag = "1")]
    pub digest_id: u32,
}
