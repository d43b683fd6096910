//! Building a frame from a scenario's description, and describing a frame.

use std::net::Ipv4Addr;

use etherparse::{IpDscp, IpEcn, LaxNetSlice, TransportSlice};
use etherparse::{IpNumber, Ipv4Header, LaxSlicedPacket, TcpHeader, UdpHeader};

use crate::network::document::{Checked, Node, Value};
use crate::network::topology::{Host, Topology};

/// The keys that describe a packet by its parts.
pub const KEYS: &[&str] = &["to", "ethernet", "vlan", "header", "ipv4", "udp", "tcp", "payload"];

const IPV4: u16 = 0x0800;
const VLAN: u16 = 0x8100;
const BROADCAST: u64 = 0xffff_ffff_ffff;
const SOURCE_PORT: u16 = 49152;
const DESTINATION_PORT: u16 = 5001;
/// With UDP, this makes Ethernet's shortest frame.
const PAYLOAD_BYTES: u32 = 18;
/// What fits in an IPv4 packet behind either transport header.
const MAX_PAYLOAD_BYTES: u32 = 65_495;

struct Packet {
    source: u64,
    destination: u64,
    vlans: Vec<u16>,
    ether_type: u16,
    header: Vec<u8>,
    ipv4: Ipv4Header,
    transport: Transport,
    payload: Vec<u8>,
}

enum Transport {
    Udp(UdpHeader),
    Tcp(Box<TcpHeader>),
    None,
}

impl Packet {
    fn new(from: &Host, to: Option<&Host>) -> Packet {
        let udp = UdpHeader {
            source_port: SOURCE_PORT,
            destination_port: DESTINATION_PORT,
            ..UdpHeader::default()
        };
        Packet {
            source: from.mac,
            destination: to.map_or(BROADCAST, |host| host.mac),
            vlans: Vec::new(),
            ether_type: IPV4,
            header: Vec::new(),
            ipv4: Ipv4Header {
                source: from.ip.octets(),
                destination: to.map_or(Ipv4Addr::BROADCAST, |host| host.ip).octets(),
                time_to_live: 64,
                protocol: IpNumber::UDP,
                dont_fragment: false,
                ..Ipv4Header::default()
            },
            transport: Transport::Udp(udp),
            payload: filler(PAYLOAD_BYTES),
        }
    }

    /// No length can overflow, since the payload is at most [`MAX_PAYLOAD_BYTES`].
    fn into_frame(self) -> Vec<u8> {
        let Packet { mut ipv4, payload, .. } = self;
        let transport = match self.transport {
            Transport::Udp(mut udp) => {
                udp.length = (UdpHeader::LEN + payload.len()) as u16;
                udp.checksum = udp.calc_checksum_ipv4(&ipv4, &payload).unwrap_or_default();
                udp.to_bytes().to_vec()
            }
            Transport::Tcp(mut tcp) => {
                tcp.checksum = tcp.calc_checksum_ipv4(&ipv4, &payload).unwrap_or_default();
                tcp.to_bytes().to_vec()
            }
            Transport::None => Vec::new(),
        };
        ipv4.total_len = (ipv4.header_len() + transport.len() + payload.len()) as u16;
        ipv4.header_checksum = ipv4.calc_header_checksum();

        let mut frame =
            [self.destination, self.source].map(|mac| mac.to_be_bytes()[2..].to_vec()).concat();
        let words = self.vlans.iter().flat_map(|&id| [VLAN, id]).chain([self.ether_type]);
        frame.extend(words.flat_map(u16::to_be_bytes));
        [&frame[..], &self.header, &ipv4.to_bytes(), &transport, &payload].concat()
    }
}

/// The packet that a scenario sends when it says only `from` and `to`.
pub fn ordinary_packet(from: &Host, to: &Host) -> Vec<u8> {
    Packet::new(from, Some(to)).into_frame()
}

pub fn read(send: &Node, from: usize, topology: &Topology) -> Checked<Vec<u8>> {
    if let Some(frame) = send.get("frame") {
        return match KEYS.iter().find_map(|key| send.get(key)) {
            Some(part) => Err(part.error("`frame` is the whole packet, so this has no effect")),
            None => hexadecimal(frame),
        };
    }
    if send.get("ipv4").and_then(|ipv4| ipv4.get("dst")).is_none() {
        send.required("to")?;
    }
    let to = send.optional("to", |to| topology.host_named(to.text()?, to.span))?;
    let mut packet = Packet::new(&topology.hosts[from], to.map(|to| &topology.hosts[to]));
    if let Some(ethernet) = send.get("ethernet") {
        ethernet.allow_only(&["src", "dst", "type"])?;
        let mac = |node: &Node| address(node, topology, 48, |host| host.mac);
        set(&mut packet.source, ethernet.optional("src", mac)?);
        set(&mut packet.destination, ethernet.optional("dst", mac)?);
        set(&mut packet.ether_type, ethernet.optional("type", |it| it.bits(16))?);
    }
    let vlans = send.get("vlan").map(Node::one_or_more).unwrap_or_default();
    packet.vlans = vlans.iter().map(|id| id.bits(12)).collect::<Checked<_>>()?;
    set(&mut packet.header, send.optional("header", hexadecimal)?);
    set(&mut packet.payload, send.optional("payload", payload)?);
    match (send.get("udp"), send.get("tcp")) {
        (Some(_), Some(tcp)) => return Err(tcp.error("a packet has `udp` or `tcp`, not both")),
        (Some(udp), None) => packet.transport = read_udp(udp)?,
        (None, Some(tcp)) => {
            (packet.transport, packet.ipv4.protocol) = (read_tcp(tcp)?, IpNumber::TCP)
        }
        (None, None) if send.get("ipv4").is_some_and(|ipv4| ipv4.get("protocol").is_some()) => {
            packet.transport = Transport::None;
        }
        (None, None) => {}
    }
    send.optional("ipv4", |ipv4| read_ipv4(ipv4, topology, &mut packet.ipv4))?;
    Ok(packet.into_frame())
}

fn set<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}

fn address(node: &Node, topology: &Topology, width: u32, of: fn(&Host) -> u64) -> Checked<u64> {
    let text = node.scalar()?;
    if crate::bits::parse_number(text).is_some() || text.starts_with(|it: char| it.is_ascii_digit())
    {
        return node.bits(width);
    }
    Ok(of(&topology.hosts[topology.host_named(text, node.span)?]))
}

fn read_ipv4(node: &Node, topology: &Topology, header: &mut Ipv4Header) -> Checked<()> {
    node.allow_only(&["src", "dst", "ttl", "dscp", "ecn", "id", "protocol"])?;
    let ip = |node: &Node| {
        address(node, topology, 32, |host| host.ip.to_bits().into())
            .map(|ip| (ip as u32).to_be_bytes())
    };
    set(&mut header.source, node.optional("src", ip)?);
    set(&mut header.destination, node.optional("dst", ip)?);
    set(&mut header.time_to_live, node.optional("ttl", |it| it.bits(8))?);
    set(&mut header.identification, node.optional("id", |it| it.bits(16))?);
    set(&mut header.protocol, node.optional("protocol", |it| it.bits(8))?.map(IpNumber));
    set(
        &mut header.dscp,
        node.optional("dscp", |it| it.bits(6))?.and_then(|it| IpDscp::try_new(it).ok()),
    );
    set(
        &mut header.ecn,
        node.optional("ecn", |it| it.bits(2))?.and_then(|it| IpEcn::try_new(it).ok()),
    );
    Ok(())
}

fn ports(node: &Node) -> Checked<(u16, u16)> {
    let port = |key| node.optional(key, |port| port.bits(16));
    Ok((port("src")?.unwrap_or(SOURCE_PORT), port("dst")?.unwrap_or(DESTINATION_PORT)))
}

fn read_udp(node: &Node) -> Checked<Transport> {
    node.allow_only(&["src", "dst"])?;
    let (source_port, destination_port) = ports(node)?;
    Ok(Transport::Udp(UdpHeader { source_port, destination_port, ..UdpHeader::default() }))
}

fn read_tcp(node: &Node) -> Checked<Transport> {
    const WINDOW: u16 = 8192;
    node.allow_only(&["src", "dst", "flags", "seq", "ack"])?;
    let (source, destination) = ports(node)?;
    let number = |key| node.optional(key, |it| it.bits(32)).map(Option::unwrap_or_default);
    let mut tcp = TcpHeader::new(source, destination, number("seq")?, WINDOW);
    tcp.acknowledgment_number = number("ack")?;
    let flags = node.optional("flags", |flags| {
        let letters = flags.text()?.to_uppercase();
        let is_known = letters.chars().all(|letter| "FSRPAU".contains(letter));
        is_known.then_some(letters).ok_or_else(|| flags.error("flags are letters from `FSRPAU`"))
    })?;
    let flags = flags.as_deref().unwrap_or("S");
    [tcp.fin, tcp.syn, tcp.rst, tcp.psh, tcp.ack, tcp.urg] =
        ['F', 'S', 'R', 'P', 'A', 'U'].map(|letter| flags.contains(letter));
    Ok(Transport::Tcp(Box::new(tcp)))
}

fn filler(bytes: u32) -> Vec<u8> {
    (b'a'..=b'z').cycle().take(bytes as usize).collect()
}

fn payload(node: &Node) -> Checked<Vec<u8>> {
    match &node.value {
        Value::Text(text) if text.len() <= MAX_PAYLOAD_BYTES as usize => Ok(text.clone().into()),
        Value::Text(_) => {
            Err(node.error(format!("a payload has at most {MAX_PAYLOAD_BYTES} bytes")))
        }
        _ => node.between(0, MAX_PAYLOAD_BYTES).map(filler),
    }
}

fn hexadecimal(node: &Node) -> Checked<Vec<u8>> {
    let words = node.text()?.split_whitespace().map(|word| word.trim_start_matches("0x"));
    let digits = words.collect::<String>().replace(':', "");
    if digits.len() > 2 * usize::from(u16::MAX) {
        return Err(node.error(format!("this is longer than {} bytes", u16::MAX)));
    }
    hex::decode(digits).map_err(|_| node.error("expected pairs of hexadecimal digits"))
}

/// A few words that tell one frame from another.
pub fn describe(frame: &[u8]) -> String {
    let length = frame.len();
    let Ok(packet) = LaxSlicedPacket::from_ethernet(frame) else {
        return format!("{length} bytes");
    };
    let (source, destination) = match &packet.net {
        Some(LaxNetSlice::Ipv4(ip)) => {
            (ip.header().source_addr().to_string(), ip.header().destination_addr().to_string())
        }
        Some(LaxNetSlice::Ipv6(ip)) => (
            format!("[{}]", ip.header().source_addr()),
            format!("[{}]", ip.header().destination_addr()),
        ),
        _ => return format!("EtherType 0x{}, {length} bytes", hex::encode(&frame[12..14])),
    };
    let (protocol, from, to) = match &packet.transport {
        Some(TransportSlice::Udp(udp)) => ("UDP", udp.source_port(), udp.destination_port()),
        Some(TransportSlice::Tcp(tcp)) => ("TCP", tcp.source_port(), tcp.destination_port()),
        _ => return format!("IP {source} > {destination}, {length} bytes"),
    };
    format!("{protocol} {source}:{from} > {destination}:{to}, {length} bytes")
}
