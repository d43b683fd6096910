//! Starting a deployment in the simulator.

use std::rc::Rc;

use super::deployment::Deployment;
use crate::backend::hosts::{HostCheck, HostModel};
use crate::backend::pna::NicProgram;
use crate::network::entries::suspensions;
use crate::network::topology::{self, CheckerHost, Port, Topology};
use crate::project::{Program, Setup};
use crate::sim::{self, Admission, Executable, HostFilter, Network, Switch};
use crate::source::Diagnostic;

/// Compiles each program once, however many networks run it.
#[derive(Default)]
pub struct Simulator {
    executables: Vec<(Rc<Program>, Executable)>,
}

impl Simulator {
    /// A fresh network.
    pub fn network(
        &mut self,
        topology: &Topology,
        deployment: &Deployment,
    ) -> Result<Network, Diagnostic> {
        let switches = deployment.setups.iter().enumerate().map(|(at, setup)| {
            let (switch, down) = (&topology.switches[at], deployment.down_ports(at));
            setup.as_ref().map(|setup| self.start(setup, switch, &down)).transpose()
        });
        let mut network = Network::new(topology, switches.collect::<Result<_, _>>()?);
        deployment.down.iter().for_each(|&ends| network.set_link(ends, false));
        for (host, filter) in host_filters(topology, deployment)? {
            let Some(port) = host.port else { continue };
            network.set_filter(host.switch, port, filter);
        }
        Ok(network)
    }

    /// `down` are its ports whose links have failed.
    pub fn start(
        &mut self,
        setup: &Setup,
        described: &topology::Switch,
        down: &[Port],
    ) -> Result<Switch, Diagnostic> {
        let known =
            self.executables.iter().find(|(program, _)| Rc::ptr_eq(program, &setup.program));
        let mut switch = match known {
            Some((_, executable)) => Switch::new(executable),
            None => {
                let executable = Executable::compile(&setup.program.parsed.program)?;
                self.executables.push((Rc::clone(&setup.program), executable.clone()));
                Switch::new(&executable)
            }
        };
        switch.set_priority_queues(described.priority_queues);
        let name = &described.name;
        let refusal =
            |why| Diagnostic::error(format!("`{name}` refuses one of its entries: {why}"));
        setup.commands.iter().try_for_each(|command| switch.apply(command)).map_err(refusal)?;
        let suspended = suspensions(&setup.commands, down);
        suspended.iter().try_for_each(|update| switch.update(update)).map_err(refusal)?;
        Ok(switch)
    }
}

/// Each host's checker, as the simulator runs it: a NIC's P4, or else the model.
pub fn host_filters<'a>(
    topology: &'a Topology,
    deployment: &Deployment,
) -> Result<Vec<(&'a CheckerHost, HostFilter)>, Diagnostic> {
    let Some(check) = deployment.hosts.as_ref().map(|it| &it.check) else { return Ok(Vec::new()) };
    let filters = topology.checkers.iter().zip(&deployment.nics).map(|(host, nic)| {
        if let Some(setup) = nic {
            return Ok((host, nic_filter(topology, check, host, setup)?));
        }
        let mut model = HostModel::new(check, host.switch);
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

/// The linked P4 itself, on a simulated NIC. Reports are shown to leave by the leaf's port.
pub fn nic_filter(
    topology: &Topology,
    check: &HostCheck,
    host: &CheckerHost,
    setup: &Setup,
) -> Result<HostFilter, Diagnostic> {
    let mut nic = Switch::new(&Executable::compile(&setup.program.parsed.program)?);
    let refusal = |why| {
        Diagnostic::error(format!("the NIC of `{}` refuses one of its entries: {why}", host.name))
    };
    setup.commands.iter().try_for_each(|command| nic.apply(command)).map_err(refusal)?;
    let report_port = topology.switches[host.switch].report_port;
    Ok(sim::nic_filter(nic, report_port, NicProgram::report_bytes(check)))
}
