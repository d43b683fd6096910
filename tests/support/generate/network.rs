//! A small network, and source-routed packets that walk it.

use fastrand::Rng;
use serde_json::{Map, json};

use super::{chance, pick};

pub const SWITCHES: usize = 5;
/// The switch and port of each host. The last two switches have none.
pub const HOSTS: [(usize, u16); 4] = [(0, 1), (0, 2), (1, 1), (2, 1)];
const FIRST_FABRIC_PORT: u16 = 3;

const LEAF_SPINE: &[(usize, usize)] = &[(0, 3), (0, 4), (1, 3), (1, 4), (2, 3), (2, 4)];
const MESH: &[(usize, usize)] = &[(0, 1), (0, 3), (0, 4), (1, 2), (1, 3), (2, 4), (3, 4)];
const TREE: &[(usize, usize)] = &[(0, 3), (1, 3), (3, 4), (2, 4)];

pub struct Network {
    pub ids: [u16; SWITCHES],
    links: &'static [(usize, usize)],
}

#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub switch: usize,
    pub ingress_port: u16,
    /// Zero makes the forwarding program drop the packet.
    pub egress_port: u16,
}

#[derive(Debug, Clone)]
pub struct Packet {
    pub from: usize,
    /// Absent if the last switch drops it.
    pub to: Option<usize>,
    pub steps: Vec<Step>,
    dscp: u8,
    id: u16,
    ttl: u8,
    /// Absent for a packet that is not UDP.
    udp_port: Option<u16>,
    payload: usize,
}

impl Network {
    pub fn new(random: &mut Rng) -> Self {
        let ids = pick(
            random,
            &[[1, 2, 3, 4, 5], [1, 2, 3, 4, 5], [3, 0, 2, 1, 7], [2, 300, 1, 65535, 3]],
        );
        Network { ids, links: pick(random, &[MESH, MESH, LEAF_SPINE, TREE]) }
    }

    /// In the order of their ports.
    fn neighbours(&self, switch: usize) -> Vec<usize> {
        let both_ways = self.links.iter().flat_map(|(one, other)| [(*one, *other), (*other, *one)]);
        both_ways.filter(|(from, _)| *from == switch).map(|(_, to)| to).collect()
    }

    fn port(&self, from: usize, to: usize) -> u16 {
        FIRST_FABRIC_PORT
            + self.neighbours(from).iter().position(|other| *other == to).unwrap() as u16
    }

    pub fn topology_json(&self) -> String {
        let hosts: Map<_, _> = (1..=HOSTS.len())
            .map(|n| {
                (
                    format!("h{n}"),
                    json!({"ip": format!("10.0.0.{n}/24"), "mac": format!("02:00:00:00:00:0{n}")}),
                )
            })
            .collect();
        let switches: Map<_, _> =
            self.ids.iter().zip(1..).map(|(id, n)| (format!("s{n}"), json!({"id": id}))).collect();
        let end = |switch: usize, port| format!("s{}-p{port}", switch + 1);
        let to_hosts =
            HOSTS.iter().zip(1..).map(|((switch, port), n)| [format!("h{n}"), end(*switch, *port)]);
        let fabric =
            self.links.iter().map(|&(a, b)| [end(a, self.port(a, b)), end(b, self.port(b, a))]);
        json!({"hosts": hosts, "switches": switches, "links": to_hosts.chain(fabric).collect::<Vec<_>>()})
            .to_string()
    }

    /// A walk of about `length` switches from `start`, which ends at a switch with a host.
    pub fn walk(&self, random: &mut Rng, start: usize, length: usize) -> Vec<usize> {
        let avoids_repeats = chance(random, 60);
        let mut walk = vec![start];
        loop {
            let here = walk[walk.len() - 1];
            if walk.len() >= length && HOSTS.iter().any(|(switch, _)| *switch == here) {
                return walk;
            }
            let mut choices = self.neighbours(here);
            if walk.len() >= length {
                choices.retain(|next| HOSTS.iter().any(|(switch, _)| switch == next));
            } else if avoids_repeats && choices.iter().any(|next| !walk.contains(next)) {
                choices.retain(|next| !walk.contains(next));
            }
            walk.push(pick(random, &choices));
        }
    }

    pub fn packet(&self, random: &mut Rng, max_hops: u32) -> Packet {
        let from = random.usize(..HOSTS.len());
        let longest = max_hops as usize + if chance(random, 15) { 4 } else { 0 };
        let length = random.usize(1..=longest);
        let mut walk = self.walk(random, HOSTS[from].0, length);
        let exits: Vec<usize> =
            (0..HOSTS.len()).filter(|host| Some(&HOSTS[*host].0) == walk.last()).collect();
        let mut to = Some(pick(random, &exits));
        if chance(random, 8) {
            walk.truncate(random.usize(1..=walk.len()));
            to = None;
        }
        let steps = walk.iter().enumerate().map(|(index, &switch)| Step {
            switch,
            ingress_port: index
                .checked_sub(1)
                .map_or(HOSTS[from].1, |last| self.port(switch, walk[last])),
            egress_port: match walk.get(index + 1) {
                Some(next) => self.port(switch, *next),
                None => to.map_or(0, |host| HOSTS[host].1),
            },
        });
        Packet {
            from,
            to,
            steps: steps.collect(),
            dscp: random.u8(..4),
            id: pick(random, &[0, 1, 2, 3, 300, 65535]),
            ttl: pick(random, &[2, 3, 4, 64]),
            udp_port: chance(random, 80).then(|| random.u16(..4)),
            payload: random.usize(30..34),
        }
    }
}

impl Packet {
    /// The frame once `hops` switches have forwarded it.
    pub fn frame(&self, hops: usize) -> Vec<u8> {
        let field = |path| self.field(path, hops);
        let mut frame = vec![2, 0, 0, 0, 0, 9, 2, 0, 0, 0, 0, self.from as u8 + 1];
        frame.extend((field("hdr.ethernet.ether_type") as u16).to_be_bytes());
        for (index, step) in self.steps.iter().enumerate().skip(hops) {
            frame.push(
                step.egress_port as u8 | if index + 1 == self.steps.len() { 0x80 } else { 0 },
            );
        }
        let protocol = if self.udp_port.is_some() { 17 } else { 253 };
        let mut words = [
            0x4500 | u16::from(self.dscp) << 2,
            20 + 8 + self.payload as u16,
            self.id,
            0,
            (field("hdr.ipv4.ttl") as u16) << 8 | protocol,
            0,
            0x0a00,
            field("hdr.ipv4.src") as u16,
            0x0a00,
            9,
        ];
        let sum: u32 = words.iter().map(|word| u32::from(*word)).sum();
        let folded = (sum & 0xffff) + (sum >> 16);
        words[5] = !((folded & 0xffff) + (folded >> 16)) as u16;
        let udp = [49152, self.udp_port.unwrap_or(0xeeee), 8 + self.payload as u16, 0];
        frame.extend(words.iter().chain(&udp).flat_map(|word| word.to_be_bytes()));
        frame.extend((0..self.payload).map(|index| index as u8));
        frame
    }

    /// A header's field once `hops` switches have forwarded the packet.
    pub fn field(&self, path: &str, hops: usize) -> u128 {
        let next = self.steps.get(hops);
        match path {
            "hdr.ethernet.ether_type" => next.map_or(0x0800, |_| 0x1234),
            "hdr.route[0].port" => next.map_or(0, |step| step.egress_port.into()),
            "hdr.route[1].isValid()" => (hops + 1 < self.steps.len()).into(),
            "hdr.ipv4.dscp" => self.dscp.into(),
            "hdr.ipv4.id" => self.id.into(),
            "hdr.ipv4.ttl" => self.ttl.wrapping_sub(hops as u8).into(),
            "hdr.ipv4.src" => 0x0a00_0001 + self.from as u128,
            "hdr.ports.dst" => self.udp_port.unwrap_or(0).into(),
            "hdr.ports.isValid()" => self.udp_port.is_some().into(),
            _ => panic!("the generator does not know `{path}`"),
        }
    }
}
