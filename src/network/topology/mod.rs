//! Hosts, switches, links, and the role of each port.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use crate::source::Span;

pub type Port = u16;

/// The highest port that can carry a packet; the next is v1model's drop port.
pub const MAX_PORT: Port = 510;

#[derive(Debug, Clone, Default)]
pub struct Topology {
    pub hosts: Vec<Host>,
    pub switches: Vec<Switch>,
    pub links: Vec<Link>,
}

#[derive(Debug, Clone)]
pub struct Host {
    pub name: String,
    pub ip: Ipv4Addr,
    pub prefix_length: u8,
    pub mac: u64,
    /// Shell commands that configure it under Mininet.
    pub commands: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Switch {
    pub name: String,
    pub id: u16,
    /// False for an ordinary L2 device, into which nothing is linked.
    pub checked: bool,
    /// Its own P4 source, if it does not run the project's.
    pub program: Option<NamedPath>,
    pub runtime_json: Option<NamedPath>,
    pub cli_input: Option<NamedPath>,
    pub cpu_port: Option<Port>,
    /// Where reports leave. It is exempt, and no link uses it unless the topology says so.
    pub report_port: Port,
    /// The role of every linked, CPU, monitoring and report port. Empty where the topology has no
    /// links, and the operator fills the port tables.
    pub roles: BTreeMap<Port, PortRole>,
    /// Whether packets can enter or leave the network here. Every port that `roles` leaves out is then
    /// an edge port, unless `roles` is empty.
    pub is_leaf: bool,
}

/// A resolved path, and where the topology names it.
#[derive(Debug, Clone)]
pub struct NamedPath {
    pub path: PathBuf,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PortRole {
    Edge,
    Fabric,
    Exempt,
}

/// One end of a link, by position in [`Topology::hosts`] or [`Topology::switches`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Endpoint {
    Host(usize),
    Switch(usize, Port),
}

#[derive(Debug, Clone)]
pub struct Link {
    pub ends: [Endpoint; 2],
    pub delay_ns: u64,
    pub bits_per_second: Option<u64>,
}
