//! Control-plane commands, checked against a program.
//!
//! Objects go by their full control-plane names, which linking does not change, so the same commands
//! serve a program before and after it is linked.

use num_bigint::BigUint;

use super::CrcId;
use crate::bits::Crc;
use crate::network::topology::Port;

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    TableAdd(Entry),
    TableSetDefault {
        table: String,
        action: EntryAction,
    },
    TableResetDefault {
        table: String,
    },
    /// Handles count from 0 in the order of adding, as on BMv2.
    TableModify {
        table: String,
        handle: u32,
        action: EntryAction,
    },
    TableDelete {
        table: String,
        handle: u32,
    },
    TableClear {
        table: String,
    },
    /// It only makes the switch tell a controller when the entry has been idle.
    TableSetTimeout {
        table: String,
        handle: u32,
        milliseconds: u32,
    },
    CreateMember {
        profile: String,
        action: ActionCall,
    },
    CreateGroup {
        profile: String,
    },
    AddMemberToGroup {
        profile: String,
        member: u32,
        group: u32,
    },
    /// The member leaves the group while the port is down, as under P4Runtime's `watch_port`.
    WatchPort {
        profile: String,
        member: u32,
        group: u32,
        port: Port,
    },
    CreateMulticastGroup {
        group: u16,
    },
    CreateMulticastNode {
        rid: u16,
        ports: Vec<Port>,
    },
    AssociateMulticastNode {
        group: u16,
        node: u32,
    },
    MirrorToPort {
        session: u32,
        port: Port,
    },
    MirrorToGroup {
        session: u32,
        group: u16,
    },
    RegisterWrite {
        register: String,
        index: u32,
        value: BigUint,
    },
    RegisterReset {
        register: String,
    },
    /// The committed rate, then the peak rate. With no index, every cell of the meter.
    MeterSetRates {
        meter: String,
        index: Option<u32>,
        rates: Vec<MeterRate>,
    },
    ValueSetAdd {
        value_set: String,
        value: BigUint,
    },
    SetQueueDepth {
        packets: u32,
        port: Option<Port>,
        priority: Option<u8>,
    },
    SetQueueRate {
        packets_per_second: u64,
        port: Option<Port>,
        priority: Option<u8>,
    },
    SetCrc {
        id: CrcId,
        crc: Crc,
    },
    CounterWrite {
        counter: String,
        index: u32,
        packets: u64,
        bytes: u64,
    },
    PortAdd {
        interface: String,
        port: Port,
        capture: Option<String>,
    },
    PortRemove {
        port: Port,
    },
    /// A line that means nothing to this program, and is only passed on.
    Verbatim(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub table: String,
    /// One per key of the table, in its order, `selector` keys aside.
    pub keys: Vec<KeyMatch>,
    pub action: EntryAction,
    /// Set where the table needs one. The lowest number wins, as in BMv2's own interface.
    pub priority: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum KeyMatch {
    Exact(BigUint),
    Prefix {
        value: BigUint,
        length: u32,
    },
    /// Also serves `optional`.
    Ternary {
        value: BigUint,
        mask: BigUint,
    },
    Range {
        low: BigUint,
        high: BigUint,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum EntryAction {
    Direct(ActionCall),
    Member(u32),
    Group(u32),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ActionCall {
    pub action: String,
    /// One per directionless parameter, in order.
    pub arguments: Vec<BigUint>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeterRate {
    /// Packets or bytes per microsecond.
    pub rate: f64,
    pub burst: u32,
}
