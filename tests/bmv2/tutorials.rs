//! The P4 tutorials' solutions, untouched, with their own topologies and entries.

use std::ops::Range;

use fastrand::Rng;
use tpc::network::topology::{Endpoint, Topology};

use super::cases::input;
use super::harness::Case;
use crate::support::needs;

const PACKETS: usize = 60;

/// Adds to a send the keys that make it the exercise's own kind of packet.
pub type Special = fn(&mut Rng, &Topology, usize) -> String;

/// Each exercise, its topology's folder, and its own kind of packet.
pub const EXERCISES: &[(&str, &str, Special)] = &[
    ("basic", "pod-topo", ordinary),
    ("basic", "triangle-topo", ordinary),
    ("basic_tunnel", "", tunnelled),
    ("calc", "", calculation),
    ("ecn", "", ordinary),
    ("firewall", "pod-topo", ordinary),
    ("link_monitor", "pod-topo", probe),
    ("load_balance", "", balanced),
    ("mri", "", inspected),
    ("multicast", "sig-topo", broadcast),
    ("qos", "", ordinary),
    ("source_routing", "", source_routed),
];

pub fn all() -> Vec<Case> {
    let seeded = EXERCISES.iter().map(|&(exercise, folder, special)| {
        let name = format!("tutorials::{exercise}::{folder}");
        let mut case = solution(name.trim_end_matches(':'), exercise, folder, "slice-every-hop");
        case.flags.max_hops = Some(8);
        case.traffic = Some(Box::new(move |topology| seeded_traffic(topology, special)));
        case.blur.frame = (exercise == "link_monitor").then_some(probe_times);
        case
    });
    let sliced = ["slice-every-hop", "slice-last-hop"].map(|property| {
        let mut case = solution(&format!("tutorials::{property}"), "basic", "pod-topo", property);
        case.flags.paths.push(input(&format!("slices/{property}.toml")));
        case
    });
    // Here the topology gives one switch a program of its own.
    let mut mixed = solution("tutorials::two-programs", "firewall", "pod-topo", "slice-every-hop");
    mixed.flags.p4 = mixed.flags.p4.map(|solution| solution.with_file_name("../basic.p4"));
    mixed.traffic = Some(Box::new(|topology| seeded_traffic(topology, ordinary)));
    seeded.chain(sliced).chain([mixed]).collect()
}

fn solution(name: &str, exercise: &str, topology_folder: &str, property: &str) -> Case {
    let folder =
        needs::corpus().unwrap_or_default().join("p4lang/tutorials/exercises").join(exercise);
    let mut case = Case::new(name, [input(&format!("slices/{property}.tpc"))]);
    case.flags.p4 = Some(folder.join(format!("solution/{exercise}.p4")));
    case.flags.topology = Some(folder.join(topology_folder).join("topology.json"));
    case.flags.values = Some(input("slices/values.json"));
    case
}

pub fn seeded_traffic(topology: &Topology, special: Special) -> String {
    let rng = &mut Rng::with_seed(4);
    let mut text = "[[scenario]]\nname = 'seeded traffic'\n".to_owned();
    for index in 0..PACKETS {
        let from = rng.usize(..topology.hosts.len());
        let keys = if index % 2 == 0 {
            special(rng, topology, from)
        } else {
            ordinary(rng, topology, from)
        };
        text += &format!("[[scenario.send]]\nfrom = '{}'\n{keys}\n", topology.hosts[from].name);
    }
    text
}

fn destination(rng: &mut Rng, topology: &Topology) -> String {
    format!("to = '{}'\n", topology.hosts[rng.usize(..topology.hosts.len())].name)
}

/// Few ports, so that some packets answer others.
fn ordinary(rng: &mut Rng, topology: &Topology, _: usize) -> String {
    let (src, dst) = (rng.u16(80..82), rng.u16(80..82));
    let transport = match rng.choice(["", "S", "SA", "A"]).unwrap_or_default() {
        "" => format!("udp = {{ src = {src}, dst = {dst} }}"),
        flags => format!("tcp = {{ src = {src}, dst = {dst}, flags = '{flags}' }}"),
    };
    let oddity = ["ipv4.dst = '192.0.2.1'", "ethernet.type = 0x0806"].get(rng.usize(..12));
    format!(
        "{}{transport}\n{}\nipv4.ttl = {}\nipv4.dscp = {}\nipv4.ecn = {}\npayload = {}",
        destination(rng, topology),
        oddity.unwrap_or(&""),
        rng.u8(..),
        rng.u8(..64),
        rng.u8(..4),
        rng.u16(..1400),
    )
}

fn with_header(rng: &mut Rng, topology: &Topology, ether_type: u16, header: &[u8]) -> String {
    format!(
        "{}ethernet.type = {ether_type}\nheader = '{}'",
        destination(rng, topology),
        hex::encode(header)
    )
}

fn tunnelled(rng: &mut Rng, topology: &Topology, _: usize) -> String {
    let header = [0x08, 0, 0, rng.u8(1..5)];
    with_header(rng, topology, 0x1212, &header)
}

fn calculation(rng: &mut Rng, topology: &Topology, _: usize) -> String {
    let mut header = vec![b'P', b'4', 1, rng.choice(*b"+-&|^*").unwrap_or_default()];
    header.extend((0..12).map(|_| rng.u8(..)));
    with_header(rng, topology, 0x1234, &header)
}

fn balanced(rng: &mut Rng, _: &Topology, _: usize) -> String {
    format!("ipv4.dst = '10.0.0.1'\ntcp.src = {}", rng.u16(..))
}

fn broadcast(rng: &mut Rng, topology: &Topology, _: usize) -> String {
    destination(rng, topology) + "ethernet.dst = 'ff:ff:ff:ff:ff:ff'"
}

/// An IPv4 header with the option that asks each switch to add its id.
fn inspected(rng: &mut Rng, topology: &Topology, from: usize) -> String {
    let [source, target] =
        [from, rng.usize(..topology.hosts.len())].map(|host| topology.hosts[host].ip.to_bits());
    let ethernet = "ffffffffffff 020000000001 0800";
    format!(
        "frame = '{ethernet} 46000020 00010000 40110000 {source:08x} {target:08x} 1f040000 0050005000080000'"
    )
}

/// The ports of a random walk from a host, until it reaches a host or has crossed six switches.
fn random_route(rng: &mut Rng, topology: &Topology, from: usize) -> Vec<u8> {
    let links = || topology.links.iter().flat_map(|link| [link.ends, [link.ends[1], link.ends[0]]]);
    let mut here = links().find(|ends| ends[0] == Endpoint::Host(from)).map(|ends| ends[1]);
    let mut ports = Vec::new();
    while let (Some(Endpoint::Switch(switch, _)), ..6) = (here, ports.len()) {
        let exits = links().filter_map(|ends| match ends {
            [Endpoint::Switch(near, port), far] if near == switch => Some((port as u8, far)),
            _ => None,
        });
        let (port, far) = rng.choice(exits.collect::<Vec<_>>()).expect("the switch has a link");
        ports.push(port);
        here = Some(far);
    }
    ports
}

fn source_routed(rng: &mut Rng, topology: &Topology, from: usize) -> String {
    let mut header: Vec<u8> =
        random_route(rng, topology, from).iter().flat_map(|&port| [0, port]).collect();
    let last = header.len() - 2;
    header[last] = 0x80;
    with_header(rng, topology, 0x1234, &header)
}

fn probe(rng: &mut Rng, topology: &Topology, from: usize) -> String {
    let mut header = [vec![0], random_route(rng, topology, from)].concat();
    // A probe that has not reached a host by then is dropped at a port with no link.
    header.push(9);
    with_header(rng, topology, 0x0812, &header)
}

/// A probe gains an 18-byte record at each switch, which ends in two times.
fn probe_times(frame: &[u8]) -> Vec<Range<usize>> {
    let [0x08, 0x12, records, ..] = *frame else { return Vec::new() };
    (0..usize::from(records))
        .map(|record| 3 + 18 * record)
        .map(|start| start + 6..start + 18)
        .collect()
}
