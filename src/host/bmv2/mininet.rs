//! Handing a network to the Python in `mininet/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{Load, wiring};
use crate::host::failure;
use crate::network::topology::control::Control;
use crate::network::topology::{CheckerHost, Endpoint, Port, PortRole, Topology};
use crate::source::Diagnostic;

macro_rules! embed {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../mininet/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = &embed!(
    "launch.py",
    "job.py",
    "network.py",
    "checkers.py",
    "switch.py",
    "scenarios.py",
    "prompt.py",
    "helpers.py",
    "hosts.py",
    "links.py",
    "relay.py",
    "scripts.py",
    "stand_ins.py"
);

/// How a topology is to be built.
pub struct NetworkSpec<'a> {
    pub topology: &'a Topology,
    /// A switch with no load is a Linux bridge.
    pub loads: &'a [Option<Load>],
    pub controls: &'a [Control],
    /// For each switch, whether it is a `simple_switch_grpc`.
    pub serves_p4runtime: &'a [bool],
    /// Beside the report and CPU ports, the ports with no link that get an interface.
    pub spare_ports: BTreeSet<(usize, Port)>,
    /// The hosts that check their own packets.
    pub checkers: &'a [CheckerHost],
    pub host_mtu: usize,
    /// Of the links to those.
    pub checker_mtu: usize,
    pub fabric_mtu: usize,
    /// Whether links have the topology's delays and rates.
    pub is_shaped: bool,
}

impl NetworkSpec<'_> {
    /// Writes the scripts and the job into `folder`, and gives the command that runs it. `task` is the
    /// job's `packets` or its `prompt`.
    pub fn command(&self, folder: &Path, task: (&str, Value)) -> Result<Command, Diagnostic> {
        let missing = || {
            Diagnostic::error("Mininet's `mn` is not on PATH")
                .hint("install the package `mininet`, or see https://mininet.org/download")
        };
        // This interpreter is the one that has Mininet's modules.
        let (_, python) = python_script("mn").ok_or_else(missing)?;
        let cli = python_script("simple_switch_CLI").filter(|(_, own)| *own == python);
        let mut job = self.job();
        job["folder"] = folder.to_string_lossy().into();
        job["cli_script"] = cli.map(|(path, _)| path.to_string_lossy().into_owned()).into();
        job[task.0] = task.1;
        let job = job.to_string();
        for (name, text) in SCRIPTS.iter().copied().chain([("job.json", &job[..])]) {
            let path = folder.join(name);
            fs::write(&path, text).map_err(|cause| failure("write", &path, cause))?;
        }
        let mut words = python.split_whitespace();
        let mut command = Command::new(words.next().ok_or_else(missing)?);
        command.args(words).arg("-B").args(["launch.py", "job.json"].map(|name| folder.join(name)));
        Ok(command)
    }

    /// The CPU port of a switch, if it leads to P4Runtime's stream and not to an interface. It does under
    /// the tutorials' runner. It is left an interface where that would only cost the reports: they leave
    /// by it, and the switch needs no controller.
    pub fn streamed_port(&self, at: usize) -> Option<Port> {
        let switch = &self.topology.switches[at];
        let is_streamed = self.serves_p4runtime[at] && !self.topology.runner.compiles();
        switch
            .cpu_port
            .filter(|&port| is_streamed && (port != switch.report_port || !switch.has_entries()))
    }

    fn job(&self) -> Value {
        let topology = self.topology;
        let linked: BTreeSet<Endpoint> = topology.links.iter().flat_map(|link| link.ends).collect();
        let switches =
            topology.switches.iter().zip(self.loads).enumerate().map(|(at, (switch, load))| {
                let asked =
                    self.spare_ports.range((at, 0)..=(at, Port::MAX)).map(|(_, port)| *port);
                let spare: BTreeSet<Port> = (asked
                    .chain([switch.report_port])
                    .chain(switch.cpu_port))
                .filter(|&port| load.is_some() && !linked.contains(&Endpoint::Switch(at, port)))
                .filter(|&port| Some(port) != self.streamed_port(at))
                .collect();
                let has_reports = switch.checked && load.is_some() && self.streamed_port(at) != Some(switch.report_port);
                let spare = spare.iter().map(|&port| json!([port, wiring::spare_interfaces(topology, at, port)]));
                json!({
                    "name": switch.name,
                    "json": load.as_ref().map(|load| load.json.to_string_lossy()),
                    "commands": load.as_ref().map(|load| &load.commands),
                    "thrift_port": self.controls[at].thrift.port,
                    "device_id": self.controls[at].device_id,
                    "priority_queues": switch.priority_queues,
                    "grpc_port": self.serves_p4runtime[at].then_some(self.controls[at].p4runtime.port),
                    "cpu_port": self.streamed_port(at),
                    "bridge": wiring::switch_interface(topology, at, "bridge"),
                    "spare_ports": spare.collect::<Value>(),
                    "report_port": has_reports.then_some(switch.report_port),
                })
            });
        let links = topology.links.iter().zip(wiring::ends(topology)).map(|(link, ends)| {
            let may_carry_telemetry = |end: &Endpoint| match *end {
                Endpoint::Switch(at, port) => {
                    let switch = &topology.switches[at];
                    !switch.checked || switch.roles.get(&port) == Some(&PortRole::Fabric)
                }
                Endpoint::Host(_) => false,
            };
            let is_checkers = |it: &CheckerHost| {
                it.port.is_some_and(|port| link.ends.contains(&Endpoint::Switch(it.switch, port)))
            };
            let mtu = match link.ends.iter().all(may_carry_telemetry) {
                true => self.fabric_mtu,
                false if self.checkers.iter().any(is_checkers) => self.checker_mtu,
                false => self.host_mtu,
            };
            json!({
                "ends": ends,
                "mtu": mtu,
                "delay_us": if self.is_shaped { link.delay_ns / 1000 } else { 0 },
                "megabits": link.bits_per_second.filter(|_| self.is_shaped).map(|rate| rate as f64 / 1e6),
            })
        });
        let checkers = self.checkers.iter().map(|it| {
            let is_xdp = it.kind.is_in_kernel();
            json!({"host": it.name, "switch": it.switch, "port": it.port, "is_xdp": is_xdp})
        });
        json!({
            "checkers": checkers.collect::<Value>(),
            "host_mtu": self.host_mtu,
            "hosts": topology.hosts.iter().map(|host| json!(host.name)).collect::<Value>(),
            "switches": switches.collect::<Value>(),
            "links": links.collect::<Value>(),
            "packets": [],
            "prompt": null,
        })
    }
}

/// The path of a Python script on `PATH`, and the command that interprets it.
fn python_script(name: &str) -> Option<(PathBuf, String)> {
    let path = std::path::absolute(crate::host::find_program(name)?).ok()?;
    let text = fs::read_to_string(&path).ok()?;
    let interpreter = text.lines().next()?.strip_prefix("#!").filter(|it| it.contains("python"))?;
    Some((path, interpreter.trim().to_owned()))
}
