//! Making a witness look as much like everyday traffic as its question allows.

use super::logic::Word;
use super::walk::Sender;
use super::{Frame, Wishes};
use crate::arch::v1model::HashAlgorithm;
use crate::network::topology::Host;

const IPV4: u16 = 0x0800;
const VLAN: u16 = 0x8100;
const UDP: u8 = 17;
const TCP: u8 = 6;

impl Wishes<'_> {
    fn bytes(&self, offset: usize, count: usize) -> Word {
        self.world.field(8 * offset, 8 * count)
    }

    fn set(&mut self, offset: usize, count: usize, value: impl Into<u128>) -> bool {
        self.grant(self.world.logic.is(&self.bytes(offset, count), value))
    }

    /// Asks for UDP between two of `hosts`, and for zeros elsewhere.
    pub fn ordinary(&mut self, hosts: &[Host], sender: Option<&Sender>) {
        let (world, logic) = (self.world, &self.world.logic);
        let read = world.bytes_read();
        let mut ip = self.set(12, 2, IPV4).then_some(14);
        if ip.is_none() && self.set(12, 2, VLAN) {
            ip = self.set(16, 2, IPV4).then_some(18);
        }
        let mut to = None;
        if let Some(ip) = ip {
            let destination = self.bytes(ip + 16, 4);
            let is_for = |host: &Host| logic.is(&destination, host.ip.to_bits());
            let others = hosts.iter().enumerate().map(|(at, host)| match sender {
                Some(sender) => logic.and(is_for(host), !sender.is(world, at)),
                None => is_for(host),
            });
            let _ =
                self.grant(logic.any(others)) || self.grant(logic.any(hosts.iter().map(is_for)));
            to = hosts.iter().find(|host| self.solution.holds(logic, is_for(host)));
            if let Some(host) = to {
                self.grant(is_for(host));
            }
        }
        let from = sender.and_then(|sender| {
            let at = self.solution.count(logic, &sender.choice);
            self.grant(sender.is(world, at));
            hosts.get(at)
        });
        if let Some(host) = from {
            self.set(6, 6, host.mac);
        }
        if let Some(host) = to {
            self.set(0, 6, host.mac);
        }
        ip.iter().for_each(|&ip| self.ipv4(ip, from));
        for at in (0..read)
            .filter(|&at| ip.is_none_or(|ip| at.abs_diff(ip + 10) + at.abs_diff(ip + 11) > 1))
        {
            if !self.set(at, 1, 0u8) {
                self.set(at, 1, self.solution.count(logic, &self.bytes(at, 1)) as u8);
            }
        }
        if let Some(ip) = ip {
            let mut header = Frame::default().bytes(world, &self.solution);
            header.resize(header.len().max(ip + 20), 0);
            header[ip + 10..ip + 12].fill(0);
            self.set(ip + 10, 2, HashAlgorithm::Csum16.hash(&header[ip..ip + 20]));
        }
    }

    fn ipv4(&mut self, ip: usize, from: Option<&Host>) {
        let length =
            self.solution.count(&self.world.logic, &self.world.length).saturating_sub(ip) as u64;
        self.set(ip, 1, 0x45u8);
        self.set(ip + 2, 2, length);
        self.set(ip + 6, 2, 0u8);
        self.set(ip + 8, 1, 64u8);
        if let Some(host) = from {
            self.set(ip + 12, 4, host.ip.to_bits());
        }
        if self.set(ip + 9, 1, UDP) {
            self.set(ip + 24, 2, length.saturating_sub(20));
        } else if self.set(ip + 9, 1, TCP) {
            self.set(ip + 32, 1, 0x50u8);
        }
        self.set(ip + 20, 2, 49152u16);
        self.set(ip + 22, 2, 5001u16);
    }
}
