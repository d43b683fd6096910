//! What a bridge adds to the checker: a header for each side, and port entries that choose among them.
//!
//! The checker works on one header with the states of all sides, which never crosses a link. A side's own
//! header is copied into it when a pass begins, and back out when egress ends.

use serde_json::{Value, json};

use super::tables::port_entry;
use crate::backend::bridge::{Bridge, BridgeDesign, LAST_PORT};
use crate::backend::names::Names;
use crate::backend::stored::runs;
use crate::backend::templates::embed;
use crate::network::entries::Command;
use crate::network::topology::{MAX_PORT, Port, PortRole, Topology};

pub const TEMPLATES: &[(&str, &str)] =
    embed!("v1model": "side_headers", "side_in", "side_out", "side_states");

/// The templates' `bridge`. `telemetry` has the name and the width of each state.
pub fn context(design: &BridgeDesign, telemetry: &[Value]) -> Value {
    let sides = design.bridge.sides.iter().zip(&design.states).zip(1..);
    let sides = sides.map(|((side, own), number)| {
        let others = [&telemetry[..own.start], &telemetry[own.end..]].concat();
        json!({
            "number": number,
            "mark_number": number + design.bridge.sides.len(),
            "build": format!("{:08x}", side.build),
            "stamp": side.stamp.context(),
            "bytes": side.stamp.bytes,
            "fields": telemetry[own.clone()],
            "others": others,
            "fill": telemetry[own.clone()].last().map(|it| &it["name"]),
        })
    });
    json!({
        "sides": sides.collect::<Value>(),
        "stamps": design.bridge.stamps(),
        "count": design.bridge.numbers().count(),
        "stamp_count": design.bridge.stamp_numbers().count(),
    })
}

/// The entries of the two port tables, whose keys are a side and then a port.
pub fn port_entries(
    bridge: &Bridge,
    topology: &Topology,
    switch: usize,
    names: &Names,
) -> Vec<Command> {
    let keys = |side: u8, low: Port, high: Port| {
        [low, high].map(|it| u32::from(side) << 9 | u32::from(it))
    };
    let (name, mut entries) = (&topology.switches[switch].name, Vec::new());
    // Every side cuts the ports alike, so that turning a switch over changes no key.
    let roles = |port| Vec::from_iter(bridge.numbers().map(|it| bridge.role(it, name, port)));
    for side in bridge.numbers() {
        for (low, high, role) in runs(MAX_PORT, |port| bridge.role(side, name, port)) {
            entries.push(port_entry(
                "egress",
                keys(side, low, high),
                PortRole::name_of(role),
                None,
                names,
            ));
        }
    }
    for stamped in bridge.stamp_numbers() {
        let arrival = |port| (bridge.arrival(topology, switch, stamped, port), roles(port));
        for (low, high, ((side, role), _)) in runs(LAST_PORT, arrival) {
            let keys = keys(stamped, low, high);
            entries.push(port_entry("ingress", keys, PortRole::name_of(role), Some(side), names));
        }
    }
    entries
}
