//! How a frame carries the fields of a host's machine.

use super::HostCheck;
use crate::bits::read_field;
use crate::place::handed;
use crate::report::Kind;
use crate::target::int::{Domain, wire};
use crate::target::{Encapsulation, layout};

pub const ETHERNET_BYTES: usize = 14;

#[derive(Debug, Clone, Copy)]
pub enum Framing {
    /// The hand-off of a linked leaf: the fields, packed where a fabric link has the telemetry.
    HandOff { encapsulation: Encapsulation, ether_type: u16 },
    /// A standard INT stack, with the leaf's entry on top.
    Int(Domain),
}

/// What a frame turned out to hold.
pub enum Opened {
    /// A value for each of the machine's states.
    Fields {
        values: Vec<u128>,
        ports: [u16; 2],
        /// Whether the packet ends here whatever its verdict.
        is_probe: bool,
    },
    /// Nothing to judge or report.
    Unjudged,
    Fault(Kind),
}

impl Framing {
    /// Reads the fields, and strips them unless the frame is faulty.
    pub(super) fn open(self, check: &HostCheck, frame: &mut Vec<u8>) -> Opened {
        let (encapsulation, ether_type) = match self {
            Framing::HandOff { encapsulation, ether_type } => (encapsulation, ether_type),
            Framing::Int(domain) => return open_int(check, &domain, frame),
        };
        if frame.get(12..ETHERNET_BYTES) != Some(&ether_type.to_be_bytes()) {
            return Opened::Fault(Kind::Untracked);
        }
        let machine = &check.machine;
        let added = layout::telemetry_bytes(machine, encapsulation);
        if frame.len() < added + ETHERNET_BYTES {
            return Opened::Fault(Kind::Malformed);
        }
        let mut offset = 8 * ETHERNET_BYTES;
        let mut take = |bits: u32| {
            offset += bits as usize;
            read_field(frame, offset - bits as usize, bits).unwrap_or(0)
        };
        let values: Vec<u128> = machine.states.iter().map(|it| take(it.wire_bits)).collect();
        let mut limits = machine.states.iter().zip(&values);
        if take(layout::padding(machine, encapsulation)) != 0
            || !check.space.terms.is(machine.states[handed::STAMP].next, values[handed::STAMP])
            || limits.any(|(state, &value)| state.limit.is_some_and(|limit| value > limit))
        {
            return Opened::Fault(Kind::Malformed);
        }
        let start = if encapsulation == Encapsulation::Tag { 12 } else { 0 };
        frame.drain(start..start + added);
        if values[handed::TRACED] == 0 {
            return Opened::Unjudged;
        }
        let ports = [handed::INGRESS_PORT, handed::EGRESS_PORT].map(|at| values[at] as u16);
        Opened::Fields { values, ports, is_probe: false }
    }
}

fn open_int(check: &HostCheck, domain: &Domain, frame: &mut Vec<u8>) -> Opened {
    let stack = match wire::find(frame, domain.port) {
        Ok(found) => found.remove(frame, domain),
        Err(fault) => return Opened::Fault(fault),
    };
    let values = check.slots.iter().map(|&slot| stack.value(slot, domain).into()).collect();
    Opened::Fields { values, ports: stack.ports(domain), is_probe: stack.discards }
}
