//! Giving hosts their checkers, in a topology and in a simulated network.

use std::rc::Rc;

use super::settings::{Settings, Target};
use crate::network::topology::Topology;
use crate::sim::{Admission, Network};
use crate::source::{Context, Diagnostic};
use crate::target::hosts::{HostCheck, Model};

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

pub fn simulate(network: &mut Network, topology: &Topology, check: &Rc<HostCheck>) {
    for host in &topology.checkers {
        let Some(port) = host.port else { continue };
        let mut model = Model::new(check, host.switch);
        let report_port = topology.switches[host.switch].report_port;
        let filter = move |frame: &mut Vec<u8>, now_ns| {
            let judgement = model.receive(frame, now_ns);
            Admission {
                passes: judgement.passes,
                report: judgement.report.map(|it| (report_port, it)),
            }
        };
        network.set_filter(host.switch, port, Box::new(filter));
    }
}
