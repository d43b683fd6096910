//! Giving hosts their checkers, in a topology and in a simulated or a real network.

use super::deployment::Deployment;
use super::settings::{Settings, Target};
use crate::host::bmv2::HostLoads;
use crate::host::xdp::Loader;
use crate::network::topology::{Checker, CheckerHost, Topology};
use crate::sim::{Admission, HostFilter, Network};
use crate::source::{Context, Diagnostic};
use crate::target::hosts::Model;
use crate::target::xdp::Entries;

/// Gives the target's checker, if it is one, to every host that names none.
pub fn give_checkers(cx: &mut Context, settings: &Settings, topology: &mut Topology) {
    let Some(kind) = settings.target.and_then(Target::checker) else { return };
    let unfit = topology.give_checkers(kind);
    if let Some(&first) = unfit.first() {
        let others =
            if unfit.len() > 1 { format!(" and {} more", unfit.len() - 1) } else { String::new() };
        cx.warn(
            Diagnostic::warning(format!(
                "no checker is given to `{}`{others}",
                topology.hosts[first].name
            ))
            .note("a host with a checker needs a link to an edge port of a checked switch"),
        );
    }
}

pub fn simulate(
    network: &mut Network,
    topology: &Topology,
    deployment: &Deployment,
) -> Result<(), Diagnostic> {
    for (host, filter) in filters(topology, deployment)? {
        let Some(port) = host.port else { continue };
        network.set_filter(host.switch, port, filter);
    }
    Ok(())
}

/// What the hosts run in a network of real switches.
pub fn loads<'a>(
    topology: &'a Topology,
    deployment: &Deployment,
) -> Result<HostLoads<'a>, Diagnostic> {
    let mut loads = HostLoads::default();
    let Some(manifest) = &deployment.manifest else {
        return Ok(loads);
    };
    for (host, filter) in filters(topology, deployment)? {
        if host.kind != Checker::Xdp {
            loads.simulated.push((host, filter));
            continue;
        }
        let files = &manifest.hosts[&host.name];
        let entries = Entries::parse(deployment.host_file(&files.entries), &manifest.report);
        let start = || (Loader::new(deployment.host_file(&files.program)), Vec::new());
        loads.xdp.get_or_insert_with(start).1.push((host, entries.map_err(Diagnostic::error)?));
    }
    Ok(loads)
}

/// Each host's checker, as the simulator runs it: a NIC's P4, or else the model.
fn filters<'a>(
    topology: &'a Topology,
    deployment: &Deployment,
) -> Result<Vec<(&'a CheckerHost, HostFilter)>, Diagnostic> {
    let Some(check) = &deployment.host_check else { return Ok(Vec::new()) };
    let filters = topology.checkers.iter().zip(&deployment.nics).map(|(host, nic)| {
        if let Some(setup) = nic {
            return Ok((host, super::nics::filter(topology, check, host, setup)?));
        }
        let mut model = Model::new(check, host.switch);
        let report_port = topology.switches[host.switch].report_port;
        let filter = move |frame: &mut Vec<u8>, now_ns| {
            let judgement = model.receive(frame, now_ns);
            Admission {
                passes: judgement.passes,
                report: judgement.report.map(|it| (report_port, it)),
            }
        };
        Ok((host, Box::new(filter) as HostFilter))
    });
    filters.collect()
}
