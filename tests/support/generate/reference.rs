//! What the evaluator says of each packet.

use tpc::lang::{self, Environment, FieldError, FieldTypes, SwitchName};
use tpc::monitor::{
    Block, Constant, Evaluation, Field, Hop, Monitor, Scalar, Sensors, Static, Switch, Trace,
};
use tpc::source::{Context, MemoryLoader};

use super::network::{Packet, SWITCHES};
use super::{Case, SHARED};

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

    fn constant(&self, path: &str) -> Result<Option<Constant>, FieldError> {
        Ok((path == "ETHERTYPE_IPV4").then_some(Constant::Typed(0x0800, Scalar::Bits(16))))
    }
}

/// The error is the diagnostics of an ill-typed property.
pub fn monitors(case: &Case) -> Result<(Context, Vec<Monitor>), String> {
    let mut cx = Context::default();
    let mut monitors = Vec::new();
    let named = |(&id, number)| SwitchName { name: format!("s{number}"), id, is_checked: true };
    let switches: Vec<SwitchName> = case.network.ids.iter().zip(1..).map(named).collect();
    for property in &case.properties {
        monitors.push(monitor_among(&mut cx, &property.name, &property.source, &switches)?);
    }
    Ok((cx, monitors))
}

pub fn monitor(cx: &mut Context, name: &str, source: &str) -> Result<Monitor, String> {
    monitor_among(cx, name, source, &[])
}

fn monitor_among(
    cx: &mut Context,
    name: &str,
    source: &str,
    switches: &[SwitchName],
) -> Result<Monitor, String> {
    let file = cx.sources.add(format!("{name}.tpc"), source);
    let loader = &MemoryLoader::default().with(SHARED.0, SHARED.1);
    let environment = Environment { fields: &Fields, switches, loader };
    let monitor = lang::compile_one(cx, file, name, environment).map_err(|_| cx.render())?;
    cx.diagnostics.clear();
    Ok(monitor)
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
        dropped += usize::from(outcomes.iter().any(drops));
    }
    fired >= 2 && dropped <= case.packets.len() * 2 / 3
}

pub fn can_reject(monitor: &Monitor) -> bool {
    monitor.alerts.iter().any(|alert| alert.rejects)
}

/// Whether enforcing the property drops the packet. One with no `reject` never does.
pub fn drops((monitor, outcome): &(&Monitor, Evaluation)) -> bool {
    outcome.drops() && can_reject(monitor)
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
    /// For each monitor. The case's own, at first.
    pub max_hops: Vec<u32>,
    /// By monitor, then by switch.
    sensors: Vec<[Sensors; SWITCHES]>,
}

impl<'a> Reference<'a> {
    pub fn new(case: &'a Case, monitors: &'a [Monitor]) -> Self {
        Reference {
            case,
            monitors,
            max_hops: vec![case.max_hops; monitors.len()],
            sensors: vec![Default::default(); monitors.len()],
        }
    }

    /// Each monitor's outcome on each switch, up to the first that drops the packet.
    pub fn send(&mut self, packet: &Packet) -> Vec<(&'a Monitor, Evaluation)> {
        let case = self.case;
        let mut traces: Vec<_> = self
            .monitors
            .iter()
            .zip(&self.max_hops)
            .map(|(m, &room)| Trace::new(m, room))
            .collect();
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
            if outcomes.iter().any(drops) {
                break;
            }
        }
        outcomes.retain(|(_, outcome)| *outcome != Evaluation::default());
        outcomes
    }
}
