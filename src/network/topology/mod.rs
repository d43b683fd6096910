//! Hosts, switches, links, and the role of each port.

mod addressing;
mod checkers;
pub mod control;
mod diameter;
mod draft;
mod files;
mod hydra;
mod neighbours;
mod node_link;
mod older_tutorials;
mod p4app;
mod p4lang_app;
mod ports;
mod roles;
mod routing;
mod runner;
pub mod startup;
mod strategy;
mod tutorials;
mod wires;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ipnet::{Ipv4Net, Ipv6Net};

use serde::{Deserialize, Serialize};

pub use self::addressing::{BROADCAST_MAC, Family, address_bits};
pub use self::checkers::{Checker, CheckerHost};
use self::draft::Draft;
pub use self::draft::interface_address;
pub use self::files::Files;
pub use self::routing::Route;
pub use self::runner::{Feed, Load, Runner};
use super::compiler_flags::CompilerFlags;
use super::document::{self, Member, Node};
use super::quantity::Distribution;
use crate::source::{Context, Diagnostic, Loader, Reported, Span};

pub type Port = u16;

/// The highest port that can carry a packet; the next is v1model's drop port.
pub const MAX_PORT: Port = 510;

/// The name of the one switch of a project that has no topology.
const ANY_SWITCH: &str = "any";

#[derive(Debug, Clone, Default)]
pub struct Topology {
    pub runner: Runner,
    pub hosts: Vec<Host>,
    pub switches: Vec<Switch>,
    pub links: Vec<Link>,
    pub checkers: Vec<CheckerHost>,
    /// An unchecked switch that puts hosts on the fabric, so that no checker can be linked.
    pub exposed: Option<Span>,
    /// Whether switches that share a source must share a linked program too, whatever their roles.
    pub shares_programs: bool,
}

#[derive(Debug, Clone)]
pub struct Host {
    pub name: String,
    pub ip: Ipv4Addr,
    pub prefix_length: u8,
    pub mac: u64,
    pub ipv6: Option<Ipv6Net>,
    /// False where `ip` is only the address that Mininet counts out.
    pub is_given_ipv4: bool,
    /// Besides those to its own subnets. The runner gives some, and its `commands` the rest.
    pub routes: Vec<Route>,
    /// Its static ARP and neighbour entries.
    pub neighbours: BTreeMap<IpAddr, u64>,
    /// It also has a static ARP entry for every other host in this subnet, as under p4-utils.
    pub arp_subnet: Option<Ipv4Net>,
    /// Shell commands that configure it under Mininet.
    pub commands: Vec<String>,
    /// As it was before those, if it has any.
    pub initial: Option<Box<Host>>,
    /// The keys that mean nothing to the topology itself.
    pub attributes: Vec<Member>,
}

#[derive(Debug, Clone)]
pub struct Switch {
    pub name: String,
    pub id: u16,
    /// False for an ordinary L2 device, into which nothing is linked.
    pub checked: bool,
    /// Where the topology says that its own program adds INT, so that nothing is linked into it.
    pub speaks_int: Option<Span>,
    /// What it is, if the topology says.
    pub target: Option<(Device, Span)>,
    /// Its own P4 source, if it does not run the project's.
    pub program: Option<NamedPath>,
    /// Whether it is the `bmv2_json` of its runtime file that names `program`.
    pub program_is_loaded: bool,
    pub compiler_flags: CompilerFlags,
    pub runtime_json: Option<NamedPath>,
    pub cli_input: Option<NamedPath>,
    pub feed: Feed,
    /// Loaded after `cli_input`.
    pub loads: Vec<Load>,
    /// The one that p4-utils gives it. The other runners count from 0.
    pub device_id: Option<u64>,
    pub cpu_port: Option<Port>,
    /// How many queues each port has.
    pub priority_queues: u8,
    /// Where reports leave: the port that the topology names for them or for the CPU, or else
    /// [`Device::report_ports`].
    pub report_port: Port,
    /// Whether the topology names that port, which alone makes it exempt.
    pub names_report_port: bool,
    /// The role of every linked port, and of the CPU, monitoring and report ports that are named.
    pub roles: BTreeMap<Port, PortRole>,
    /// False where the topology has no links, and the operator fills the port tables.
    pub has_roles: bool,
    /// The edge ports whose hosts do the checking.
    pub checker_ports: BTreeSet<Port>,
    /// Whether packets can enter or leave the network here. If it `has_roles`, every port that they
    /// leave out is then an edge port.
    pub is_leaf: bool,
    /// The keys that mean nothing to the topology itself, such as `ntp_servers`.
    pub attributes: Vec<Member>,
}

/// A kind of switch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Device {
    Bmv2,
    Tofino,
    Tofino2,
}

impl Device {
    pub const ALL: [Device; 3] = [Device::Bmv2, Device::Tofino, Device::Tofino2];

    pub fn name(self) -> &'static str {
        match self {
            Device::Bmv2 => "bmv2",
            Device::Tofino => "tofino",
            Device::Tofino2 => "tofino2",
        }
    }

    /// Whether a runner gives it its command files through `simple_switch_CLI`.
    pub fn has_cli(self) -> bool {
        self == Device::Bmv2
    }

    /// The two lowest ports that can be a user's. A Tofino 2 keeps those below 8 for itself.
    pub fn first_ports(self) -> [Port; 2] {
        if self == Device::Tofino2 { [8, 16] } else { [1, 2] }
    }

    /// Ports that are not a user's, best first: the chip's CPU port on Ethernet and that on PCIe, or
    /// BMv2's drop port, which a mirror can reach and `egress_spec` cannot.
    pub fn report_ports(self) -> &'static [Port] {
        match self {
            Device::Bmv2 => &[MAX_PORT + 1],
            Device::Tofino => &[64, 320],
            Device::Tofino2 => &[2, 0],
        }
    }
}

/// A resolved path, and where the topology names it.
#[derive(Debug, Clone)]
pub struct NamedPath {
    pub path: PathBuf,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PortRole {
    Edge,
    Fabric,
    Exempt,
}

impl PortRole {
    pub const ALL: [PortRole; 3] = [PortRole::Edge, PortRole::Fabric, PortRole::Exempt];

    /// What the port tables' actions call a role, or the lack of one.
    pub fn name_of(role: Option<PortRole>) -> &'static str {
        match role {
            Some(PortRole::Edge) => "edge",
            Some(PortRole::Fabric) => "fabric",
            Some(PortRole::Exempt) => "exempt",
            None => "unknown",
        }
    }
}

/// One end of a link, by position in [`Topology::hosts`] or [`Topology::switches`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Endpoint {
    Host(usize),
    Switch(usize, Port),
}

/// The addresses of one end of a link, where the runner chooses them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Interface {
    pub mac: Option<u64>,
    pub ip: Option<Ipv4Net>,
}

#[derive(Debug, Clone)]
pub struct Link {
    pub ends: [Endpoint; 2],
    pub interfaces: [Interface; 2],
    /// The mean of `delay`.
    pub delay_ns: u64,
    pub delay: Option<Arc<Distribution>>,
    pub bits_per_second: Option<u64>,
    /// Rates for classes of traffic, which only a traffic file defines.
    pub limits: Option<Node>,
}

impl Link {
    /// With no delay, and no bound on its rate.
    pub fn new(ends: [Endpoint; 2]) -> Link {
        let interfaces = Default::default();
        Link { ends, interfaces, delay_ns: 0, delay: None, bits_per_second: None, limits: None }
    }
}

type Reader = fn(&mut Context, &Node, &Files, &mut Draft) -> Result<(), Reported>;

impl Topology {
    /// Reads a topology in any format. `program` is the project's own P4 source, if it has one.
    pub fn load(
        cx: &mut Context,
        loader: &dyn Loader,
        path: &Path,
        named_at: Option<Span>,
        program: Option<&Path>,
    ) -> Result<Topology, Reported> {
        let file = cx.load(loader, path, named_at)?;
        let root = document::parse_json(cx, file)?;
        let files = Files::new(loader, path, program);
        let mut draft = Draft::default();
        let is_list = |key| root.get(key).is_some_and(|it| it.items().is_ok());
        let (runner, read): (_, Reader) = match root.get("topology") {
            Some(_) if is_list("topology") => (Runner::Tutorials, hydra::read),
            Some(_) => (p4app::runner(&root), p4app::read),
            None if root.get("targets").is_some() => (Runner::P4App, |cx, root, files, draft| {
                p4lang_app::read(root, files, draft).map_err(|error| cx.error(error))
            }),
            None if is_list("nodes") => (Runner::P4Utils, node_link::read),
            None if is_list("hosts") => (Runner::OlderTutorials, older_tutorials::read),
            None => (Runner::Tutorials, tutorials::read),
        };
        draft.topology.runner = runner;
        read(cx, &root, &files, &mut draft)?;
        if draft.topology.switches.is_empty() {
            let start = Span::new(file, 0..0);
            return Err(cx.error(Diagnostic::error("the topology has no switches").at(start, "")));
        }
        draft.finish(cx, &files)
    }

    /// What stands for no topology: one switch, `any`, whose port roles are left to the operator.
    pub fn unspecified() -> Topology {
        Topology { switches: vec![Switch::new(ANY_SWITCH, 1)], ..Topology::default() }
    }

    /// One switch, `s1`, whose ports are all edge ports.
    pub fn lone_switch() -> Topology {
        let switch = Switch { has_roles: true, ..Switch::new("s1", 1) };
        Topology { switches: vec![switch], ..Topology::default() }
    }

    pub fn is_unspecified(&self) -> bool {
        self.links.is_empty() && matches!(&self.switches[..], [only] if only.name == ANY_SWITCH)
    }

    pub fn host_named(&self, name: &str, span: Span) -> Result<usize, Diagnostic> {
        position(self.hosts.iter().map(|host| &host.name), "host", name, span)
    }

    pub fn switch_named(&self, name: &str, span: Span) -> Result<usize, Diagnostic> {
        position(self.switches.iter().map(|switch| &switch.name), "switch", name, span)
    }

    /// The name of the host or switch at `end`.
    pub fn name_of(&self, end: Endpoint) -> &str {
        match end {
            Endpoint::Host(host) => &self.hosts[host].name,
            Endpoint::Switch(switch, _) => &self.switches[switch].name,
        }
    }
}

fn position<'a>(
    names: impl Iterator<Item = &'a String> + Clone,
    kind: &str,
    name: &str,
    span: Span,
) -> Result<usize, Diagnostic> {
    names.clone().position(|known| known == name.trim()).ok_or_else(|| {
        Diagnostic::error(format!("the topology has no {kind} `{name}`"))
            .at(span, "")
            .suggest(name, names)
    })
}

impl Host {
    /// With no routes, ARP entries or commands.
    pub fn new(name: &str, address: Ipv4Net, mac: u64) -> Host {
        Host {
            name: name.to_owned(),
            ip: address.addr(),
            prefix_length: address.prefix_len(),
            mac,
            ipv6: None,
            is_given_ipv4: true,
            routes: Vec::new(),
            neighbours: BTreeMap::new(),
            arp_subnet: None,
            commands: Vec::new(),
            initial: None,
            attributes: Vec::new(),
        }
    }

    pub fn address(&self) -> Ipv4Net {
        Ipv4Net::new(self.ip, self.prefix_length).unwrap_or(self.ip.into())
    }

    fn take_interface(&mut self, interface: Interface) {
        let address = interface.ip.unwrap_or(self.address());
        (self.ip, self.prefix_length) = (address.addr(), address.prefix_len());
        self.is_given_ipv4 |= interface.ip.is_some();
        self.mac = interface.mac.unwrap_or(self.mac);
    }
}

impl Switch {
    pub fn is_linked(&self) -> bool {
        self.checked && self.speaks_int.is_none()
    }

    /// Settles where reports leave, now that the kind of switch is known.
    pub fn choose_report_port(&mut self, device: Device) -> Result<(), Diagnostic> {
        if self.names_report_port {
            return Ok(());
        }
        let is_free = |port: &&Port| self.roles.get(port).is_none_or(|&it| it == PortRole::Exempt);
        self.report_port = *device.report_ports().iter().find(is_free).ok_or_else(|| {
            Diagnostic::error(format!("`{}` has no port for reports", self.name))
                .note("they would leave by a CPU port of the chip, but links use those")
                .hint("give the switch a `report_port` in the topology")
        })?;
        Ok(())
    }

    /// A checked leaf with no links and no entries.
    pub fn new(name: &str, id: u16) -> Switch {
        Switch {
            name: name.to_owned(),
            id,
            checked: true,
            speaks_int: None,
            target: None,
            program: None,
            program_is_loaded: false,
            compiler_flags: CompilerFlags::default(),
            runtime_json: None,
            cli_input: None,
            feed: Feed::Direct,
            loads: Vec::new(),
            device_id: None,
            cpu_port: None,
            priority_queues: 1,
            report_port: Device::Bmv2.report_ports()[0],
            names_report_port: false,
            roles: BTreeMap::new(),
            has_roles: false,
            checker_ports: BTreeSet::new(),
            is_leaf: true,
            attributes: Vec::new(),
        }
    }
}
