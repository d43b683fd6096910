//! Warning of links that have no room for the telemetry. They lose only full-size frames, so `ping`
//! works and TCP hangs.

use std::path::Path;

use super::devices::ControlPlane;
use super::remote::Remote;
use super::switches::Switches;
use crate::backend::{Manifest, USUAL_MTU};
use crate::network::topology::{PortRole, Topology};
use crate::operate::mtu::{self, MTU_SCRIPT};
use crate::source::{Context, Diagnostic, Reported, counted};

/// `deployed_bytes` is how much telemetry the links are known to carry.
pub fn check(
    cx: &mut Context,
    folder: &Path,
    deployed_bytes: Option<usize>,
    topology: &Topology,
    switches: &Switches,
    manifest: &Manifest,
) {
    let bytes = manifest.telemetry_bytes;
    let remotes = switches.chosen.iter().map(|it| (it.position, &it.remote));
    let grown = deployed_bytes.filter(|&before| before < bytes).map(|before| {
        Diagnostic::warning(format!("the telemetry has grown from {before} to {bytes} bytes"))
            .note("links between switches need an MTU that exceeds the hosts' by that much")
    });
    let narrow =
        narrow_link(switches.plane, topology, remotes, bytes).map(|(name, mtu, needed)| {
            Diagnostic::warning(format!(
                "`{name}` has an MTU of {mtu}, so it loses full-size frames"
            ))
            .note(format!("it needs {needed}, for {} of telemetry", counted(bytes, "byte")))
        });
    for warning in grown.into_iter().chain(narrow) {
        let script = folder.join(MTU_SCRIPT);
        cx.warn(match mtu::script(topology, manifest) {
            Some(_) => warning.hint(format!("under Mininet, run `sudo sh {}`", script.display())),
            None => warning,
        });
    }
}

/// Before an upgrade during which frames grow by `needed` bytes, on links that have carried `carried`.
pub fn check_room_for_upgrade(
    cx: &mut Context,
    plane: &dyn ControlPlane,
    topology: &Topology,
    remotes: &[(usize, Remote)],
    carried: usize,
    needed: usize,
) -> Result<(), Reported> {
    if needed <= carried {
        return Ok(());
    }
    let remotes = remotes.iter().map(|(at, remote)| (*at, remote));
    if let Some((name, mtu, least)) = narrow_link(plane, topology, remotes, needed) {
        let error = Diagnostic::error(format!(
            "`{name}` has an MTU of {mtu}, so it would lose full-size frames"
        ));
        return Err(cx.error(
            error.hint(format!("give every link between switches an MTU of at least {least}")),
        ));
    }
    let warning =
        Diagnostic::warning(format!("the telemetry grows from {carried} to {needed} bytes"));
    let least = USUAL_MTU + needed;
    cx.warn(warning.note(format!("links between switches need an MTU that exceeds the hosts' by that much: {least} for {USUAL_MTU}")));
    Ok(())
}

/// Among Mininet's interfaces on this machine: the name of one, its MTU, and the MTU that it needs.
fn narrow_link<'a>(
    plane: &dyn ControlPlane,
    topology: &Topology,
    remotes: impl Iterator<Item = (usize, &'a Remote)> + Clone,
    bytes: usize,
) -> Option<(String, usize, usize)> {
    let mtus = |role| {
        let local = remotes
            .clone()
            .filter(|(_, it)| it.control.thrift.is_local() && it.control.p4runtime.is_local());
        let ports = local.flat_map(move |(at, _)| {
            let switch = &topology.switches[at];
            mtu::ports(switch, role).map(move |port| (switch, port))
        });
        ports.filter_map(|(switch, port)| {
            let name = mtu::interface_name(switch, port);
            let mtu = plane.mtu_of(&name)?;
            // The link to a host that checks has room for the hand-off too.
            Some((
                name,
                if switch.checker_ports.contains(&port) { mtu.min(USUAL_MTU) } else { mtu },
            ))
        })
    };
    let needed = mtus(PortRole::Edge).map(|(_, mtu)| mtu).min()? + bytes;
    mtus(PortRole::Fabric).find(|(_, mtu)| *mtu < needed).map(|(name, mtu)| (name, mtu, needed))
}
