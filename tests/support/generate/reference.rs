//! What the evaluator says of each packet.

use tpc::lang::{self, FieldError, FieldTypes};
use tpc::monitor::{Block, Field, Hop, Monitor, Outcome, Scalar, Sensors, Static, Switch, Trace};
use tpc::source::Context;

use super::Case;
use super::network::{Packet, SWITCHES};

/// The generator's own idea of the forwarding program's fields.
struct Fields;

impl FieldTypes for Fields {
    fn type_of(&self, path: &str) -> Result<Option<Scalar>, FieldError> {
        Ok(Some(match path {
            _ if path.ends_with("()") => Scalar::Bool,
            "hdr.ipv4.dscp" => Scalar::Bits(6),
            "hdr.route[0].port" => Scalar::Bits(7),
            "hdr.ipv4.ttl" => Scalar::Bits(8),
            "standard_metadata.ingress_port" => Scalar::Bits(9),
            "hdr.ipv4.src" => Scalar::Bits(32),
            _ => Scalar::Bits(16),
        }))
    }
}

/// The error is the diagnostics of an ill-typed property.
pub fn monitors(case: &Case) -> Result<(Context, Vec<Monitor>), String> {
    let mut cx = Context::default();
    let mut monitors = Vec::new();
    for property in &case.properties {
        let file = cx.sources.add(format!("{}.tpc", property.name), &property.source);
        let monitor = lang::compile(&mut cx, file, &property.name, &Fields);
        monitors.push(monitor.map_err(|_| cx.render())?);
        cx.diagnostics.clear();
    }
    Ok((cx, monitors))
}

/// Whether the newest property fires on some packets, and a fair share of them still get through.
pub fn is_balanced(case: &Case) -> bool {
    let Ok((_, monitors)) = monitors(case) else { return true };
    let mut reference = Reference::new(case, &monitors);
    let (mut fired, mut dropped) = (0, 0);
    for packet in &case.packets {
        let outcomes = reference.send(packet);
        let is_newest = |monitor: &Monitor| monitor.name == monitors[monitors.len() - 1].name;
        fired += usize::from(outcomes.iter().any(|(m, it)| is_newest(m) && !it.fired.is_empty()));
        dropped += usize::from(outcomes.iter().any(|(_, outcome)| outcome.drops()));
    }
    fired >= 2 && dropped <= case.packets.len() * 2 / 3
}

struct Visit<'a> {
    case: &'a Case,
    packet: &'a Packet,
    hop: usize,
}

impl Switch for Visit<'_> {
    fn field(&self, field: &Field, block: Block) -> u128 {
        let step = self.packet.steps[self.hop];
        let is_forwarded = block == Block::Checker && step.egress_port != 0;
        match &field.path[..] {
            "standard_metadata.ingress_port" => step.ingress_port.into(),
            path => self.packet.field(path, self.hop + usize::from(is_forwarded)),
        }
    }

    fn lookup(&self, variable: &Static, keys: &[u128]) -> Vec<u128> {
        let switch = self.packet.steps[self.hop].switch;
        match &variable.name[..] {
            "switch_id" => vec![self.case.network.ids[switch].into()],
            name => self.case.statics.lookup(name, switch, keys).expect("a generated static"),
        }
    }
}

/// The evaluator on every switch of a case's network.
pub struct Reference<'a> {
    case: &'a Case,
    monitors: &'a [Monitor],
    /// By monitor, then by switch.
    sensors: Vec<[Sensors; SWITCHES]>,
}

impl<'a> Reference<'a> {
    pub fn new(case: &'a Case, monitors: &'a [Monitor]) -> Self {
        Reference { case, monitors, sensors: vec![Default::default(); monitors.len()] }
    }

    /// Each monitor's outcome on each switch, up to the first that drops the packet.
    pub fn send(&mut self, packet: &Packet) -> Vec<(&'a Monitor, Outcome)> {
        let case = self.case;
        let mut traces: Vec<_> =
            self.monitors.iter().map(|m| Trace::new(m, case.max_hops)).collect();
        let mut outcomes = Vec::new();
        for (index, step) in packet.steps.iter().enumerate() {
            let hop = Hop {
                switch_id: case.network.ids[step.switch],
                last_hop: index + 1 == packet.steps.len(),
                ingress_port: step.ingress_port,
                egress_port: step.egress_port,
                packet_length: packet.frame(index).len() as u32,
                to_be_dropped: step.egress_port == 0,
                ..Hop::default()
            };
            let visit = Visit { case, packet, hop: index };
            for ((trace, sensors), monitor) in
                traces.iter_mut().zip(&mut self.sensors).zip(self.monitors)
            {
                outcomes.push((monitor, trace.visit(&hop, &visit, &mut sensors[step.switch])));
            }
            if outcomes.iter().any(|(_, outcome)| outcome.drops()) {
                break;
            }
        }
        outcomes.retain(|(_, outcome)| *outcome != Outcome::default());
        outcomes
    }
}
