//! What a run tells its observer.

use std::fmt;

use num_bigint::BigUint;

use crate::network::topology::{Endpoint, Port};
use crate::p4::typed::ExternId;
use crate::source::Span;

/// An injected packet, counted from 0 in the order of injection.
pub type PacketId = u64;

/// One copy of an injected packet. The packet itself is copy 0.
pub type CopyId = u32;

#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    pub time_ns: u64,
    pub packet: PacketId,
    pub copy: CopyId,
    pub kind: EventKind<'a>,
}

impl Event<'_> {
    /// Whether it is sent only while tracing is on.
    pub fn needs_tracing(&self) -> bool {
        matches!(self.kind, EventKind::Step { step, .. } if step != Step::IndexOutOfRange)
    }
}

/// Switches and hosts go by their position in the topology.
///
/// Every copy ends with one of `Delivered`, `Left`, `Dropped` and `Replicated`.
#[derive(Debug, Clone, Copy)]
pub enum EventKind<'a> {
    /// The frame starts across a link.
    Transmitted {
        from: Endpoint,
        to: Endpoint,
        frame: &'a [u8],
    },
    Arrived {
        switch: usize,
        port: Port,
        frame: &'a [u8],
    },
    /// In place of `Transmitted`, on the link to a host that has a filter.
    Offered {
        switch: usize,
        port: Port,
        host: usize,
        frame: &'a [u8],
    },
    /// The host's filter has let the frame in, as it now is. `Delivered` follows.
    Admitted {
        switch: usize,
        port: Port,
        host: usize,
        frame: &'a [u8],
    },
    Delivered {
        host: usize,
        frame: &'a [u8],
    },
    /// The frame leaves by a port that has no link.
    Left {
        switch: usize,
        port: Port,
        frame: &'a [u8],
    },
    /// `switch` is absent for a frame that a host could not send.
    Dropped {
        switch: Option<usize>,
        reason: DropReason,
    },
    /// The first event of a new copy.
    Copied {
        switch: usize,
        parent: CopyId,
        cause: CopyCause,
    },
    /// The copy ends, having been multicast or flooded as at least one new copy.
    Replicated {
        switch: usize,
    },
    Resubmitted {
        switch: usize,
    },
    Recirculated {
        switch: usize,
    },
    /// `name` is that of the digest's struct, and `values` are its fields.
    Digest {
        switch: usize,
        name: &'a str,
        values: &'a [BigUint],
    },
    /// Sent only while tracing is on, but for [`Step::IndexOutOfRange`].
    Step {
        switch: usize,
        span: Span,
        step: Step<'a>,
    },
    /// The packet's last event: no copy of it is left.
    Finished,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyCause {
    IngressClone,
    EgressClone,
    Multicast,
    Flood,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DropReason {
    /// The program marked it to be dropped.
    Ingress,
    Egress,
    /// The filter of the host beyond the switch refused it.
    Host,
    EmptyMulticastGroup(u16),
    QueueFull(Port),
    /// `standard_metadata.priority` names a queue that the port does not have.
    NoSuchQueue(u8),
    /// An L2 device has no other port to send it to, or the frame has no Ethernet header.
    Filtered,
    NoLink,
    /// It was sent into a failed link, by this port or else by a host.
    LinkDown(Option<Port>),
    /// Too many frames are waiting for a link that has a rate.
    LinkFull,
    /// `assert` or `assume` failed, which stops a real BMv2.
    Assertion(Span),
    /// A parser or a `for` did not end.
    EndlessLoop(Span),
    /// The packet and its copies have used up their passes through pipelines.
    Runaway,
}

impl DropReason {
    /// Whether the user should hear of it even when drops are expected.
    pub fn is_fault(self) -> bool {
        self == Self::Runaway || self.span().is_some()
    }

    /// The place in the program that is to blame.
    pub fn span(self) -> Option<Span> {
        match self {
            Self::Assertion(span) | Self::EndlessLoop(span) => Some(span),
            _ => None,
        }
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ingress => write!(out, "dropped in ingress"),
            Self::Egress => write!(out, "dropped in egress"),
            Self::Host => write!(out, "dropped by the host's checker"),
            Self::EmptyMulticastGroup(group) => write!(out, "multicast group {group} has no ports"),
            Self::QueueFull(port) => write!(out, "the queue of port {port} is full"),
            Self::NoSuchQueue(priority) => write!(out, "no queue has priority {priority}"),
            Self::Filtered => write!(out, "filtered by an L2 device"),
            Self::NoLink => write!(out, "the host has no link"),
            Self::LinkDown(Some(port)) => write!(out, "the link of port {port} is down"),
            Self::LinkDown(None) => write!(out, "the host's link is down"),
            Self::LinkFull => write!(out, "the link's queue is full"),
            Self::Assertion(_) => write!(out, "an assertion failed"),
            Self::EndlessLoop(_) => write!(out, "stopped in a loop that does not end"),
            Self::Runaway => {
                write!(out, "stopped: it is forwarded, recirculated or copied without end")
            }
        }
    }
}

/// A decision that the program took.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    State(&'a str),
    ParserError(&'a str),
    Table {
        name: &'a str,
        /// The handle of the entry that matched.
        entry: Option<u32>,
        action: &'a str,
        /// The member of the table's action profile that gave the action.
        member: Option<u32>,
    },
    /// A cell was read.
    Register {
        register: ExternId,
        index: u64,
        value: &'a BigUint,
    },
    Branch {
        taken: bool,
    },
    /// The span is that of the chosen case of a `switch`.
    Case,
    /// The text of a `log_msg`.
    Log(&'a str),
    /// A stack's index is past its end. The packet goes on, but a real BMv2 stops.
    IndexOutOfRange,
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::State(name) => write!(out, "state {name}"),
            Self::ParserError(name) => write!(out, "parser error {name}"),
            Self::Table { name, entry: Some(_), action, .. } => {
                write!(out, "table {name}: hit, {action}")
            }
            Self::Table { name, action, .. } => write!(out, "table {name}: miss, {action}"),
            Self::Register { index, value, .. } => write!(out, "register cell {index} is {value}"),
            Self::Branch { taken } => write!(out, "condition is {taken}"),
            Self::IndexOutOfRange => write!(out, "this index is past the end of its stack"),
            Self::Case => write!(out, "switch case"),
            Self::Log(text) => write!(out, "log: {text}"),
        }
    }
}
