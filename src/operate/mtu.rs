//! The room that links between switches need for the telemetry.

use crate::backend::{Manifest, USUAL_MTU};
use crate::network::topology::{Port, PortRole, Runner, Switch, Topology};

pub const MTU_SCRIPT: &str = "mtu.sh";

/// What Mininet calls a switch's port.
pub fn interface_name(switch: &Switch, port: Port) -> String {
    format!("{}-eth{port}", switch.name)
}

pub fn ports(switch: &Switch, role: PortRole) -> impl Iterator<Item = Port> {
    switch.roles.iter().filter(move |(_, own)| **own == role).map(|(&port, _)| port)
}

/// A script that makes that room, unless the project's own runner leaves enough.
pub fn script(topology: &Topology, manifest: &Manifest) -> Option<String> {
    let (hosts, fabric) = match topology.runner {
        Runner::P4Utils | Runner::OlderP4Utils => (9500, 9520),
        Runner::Tutorials | Runner::OlderTutorials | Runner::P4App => (USUAL_MTU, USUAL_MTU),
    };
    let needed = hosts + manifest.telemetry_bytes;
    let names = topology.switches.iter().flat_map(|switch| {
        ports(switch, PortRole::Fabric).map(move |port| interface_name(switch, port))
    });
    let lines: String =
        names.map(|name| format!("ip link set dev {name} mtu {needed}\n")).collect();
    let is_bmv2 = manifest.switches.values().any(|switch| switch.commands.is_some());
    (is_bmv2 && needed > fabric && !lines.is_empty()).then(|| {
        format!(
            "#!/bin/sh\n\
             # Makes room for the telemetry on the links between Mininet's switches, which otherwise\n\
             # lose full-size frames. Run it as root, once the network is up.\n\
             set -e\n{lines}"
        )
    })
}
