//! Where each switch's control plane listens.

use std::fmt;
use std::path::Path;

use super::Topology;
use crate::network::document::{self, Checked, Node};
use crate::source::{Context, Loader, Reported};

const LOOPBACK: &str = "127.0.0.1";
const FIRST_THRIFT_PORT: u16 = 9090;
const FIRST_GRPC_PORT: u16 = 50051;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Thrift,
    P4Runtime,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// A name or an IP address, with no brackets.
    pub host: String,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Control {
    pub thrift: Address,
    pub p4runtime: Address,
    pub device_id: u64,
    /// Set where only one of the two addresses was given, so that the other is a guess.
    pub protocol: Option<Protocol>,
}

impl Address {
    /// `HOST:PORT`, `[IPV6]:PORT`, or a port on this machine.
    pub fn parse(text: &str) -> Result<Address, &'static str> {
        let (host, port) = text.trim().rsplit_once(':').unwrap_or((LOOPBACK, text.trim()));
        let ipv6 = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let is_name = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        let is_host = match ipv6 {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(is_name),
        };
        match port.parse() {
            Ok(port) if is_host => Ok(Address { host: ipv6.unwrap_or(host).to_lowercase(), port }),
            _ => Err("expected `HOST:PORT`, or a port from 0 to 65535"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(out, "[{}]:{}", self.host, self.port),
            false => write!(out, "{}:{}", self.host, self.port),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Protocol::Thrift { "Thrift" } else { "P4Runtime" })
    }
}

impl Control {
    /// What the tutorials' runner gives the switch at `position` in the topology.
    pub fn usual(position: usize) -> Control {
        let offset = u16::try_from(position).unwrap_or(u16::MAX);
        let local =
            |first: u16| Address { host: LOOPBACK.into(), port: first.saturating_add(offset) };
        Control {
            thrift: local(FIRST_THRIFT_PORT),
            p4runtime: local(FIRST_GRPC_PORT),
            device_id: position as u64,
            protocol: None,
        }
    }

    /// One for each switch of `topology`, which was read from `path` if from any file.
    pub fn load(
        cx: &mut Context,
        loader: &dyn Loader,
        path: Option<&Path>,
        topology: &Topology,
    ) -> Result<Vec<Control>, Reported> {
        let file = path.map(|path| cx.load(loader, path, None)).transpose()?;
        let root = file.map(|file| document::parse_json(cx, file)).transpose()?;
        let network = root.as_ref().map(|root| root.get("topology").unwrap_or(root));
        let listed = network.and_then(|network| network.get("switches"));
        document::read_each(cx, topology.switches.iter().enumerate(), |(position, switch)| {
            let usual = Control::usual(position);
            match listed.and_then(|listed| listed.get(&switch.name)) {
                Some(node) => usual.changed_by(node),
                None => Ok(usual),
            }
        })
    }

    fn changed_by(self, node: &Node) -> Checked<Control> {
        // The second key of each pair is p4-utils' own.
        let address = |key, other_key| {
            let given = node.get(key).or(node.get(other_key));
            given.map(|it| Address::parse(it.scalar()?).map_err(|why| it.error(why))).transpose()
        };
        let thrift = address("thrift", "thrift_port")?;
        let p4runtime = address("p4runtime", "grpc_port")?;
        Ok(Control {
            protocol: match (&thrift, &p4runtime) {
                (Some(_), None) => Some(Protocol::Thrift),
                (None, Some(_)) => Some(Protocol::P4Runtime),
                _ => None,
            },
            thrift: thrift.unwrap_or(self.thrift),
            p4runtime: p4runtime.unwrap_or(self.p4runtime),
            device_id: node.optional("device_id", |id| id.bits(64))?.unwrap_or(self.device_id),
        })
    }
}
