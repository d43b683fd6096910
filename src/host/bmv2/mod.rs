//! Running packets through real `simple_switch` processes, in a network namespace of their own.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::json;

use super::failure;
use crate::network::topology::{Endpoint, Port, Topology};
use crate::p4::Options;
use crate::source::Diagnostic;

/// The programs that must be on `PATH`.
pub const TOOLS: &[&str] =
    &["p4c-bm2-ss", "simple_switch", "simple_switch_CLI", "unshare", "ip", "python3"];

const DRIVER: &str = include_str!("driver.py");

/// A frame that left a switch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Emission {
    pub switch: usize,
    pub port: Port,
    pub frame: Vec<u8>,
}

/// A packet to send, once the one before it has left the network.
pub struct Injection<'a> {
    pub host: usize,
    pub frame: &'a [u8],
    /// What the simulator emits. BMv2 never says that it has finished with a packet, so this
    /// decides how long to wait for it, and which ports without a link to listen on.
    pub forecast: &'a [Emission],
}

/// What p4c made of a program.
#[derive(Debug, Clone)]
pub struct Compiled {
    pub json: PathBuf,
    pub warnings: String,
}

/// What one switch runs.
pub struct Load {
    pub json: PathBuf,
    pub commands: String,
}

pub struct Bmv2 {
    folder: PathBuf,
    _temporary: Option<tempfile::TempDir>,
}

impl Bmv2 {
    /// Compiled programs are kept in `folder`, which any number of runs may share.
    pub fn new(folder: &Path) -> Result<Bmv2, Diagnostic> {
        fs::create_dir_all(folder).map_err(|cause| failure("write to", folder, cause))?;
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Ok(Bmv2 { folder, _temporary: None })
    }

    /// Keeps compiled programs only while it lives.
    pub fn temporary() -> Result<Bmv2, Diagnostic> {
        let folder = tempfile::tempdir()
            .map_err(|cause| failure("write to", &std::env::temp_dir(), cause))?;
        Ok(Bmv2 { folder: folder.path().to_owned(), _temporary: Some(folder) })
    }

    /// Compiles a program that includes none of the user's files.
    pub fn compile_text(&self, text: &str) -> Result<Compiled, Diagnostic> {
        let path = self.folder.join(format!("{:016x}.p4", fingerprint(text)));
        if !path.exists() {
            let scratch = self.scratch()?;
            let draft = scratch.path().join("program.p4");
            (fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)))
                .map_err(|cause| failure("write", &path, cause))?;
        }
        self.compile(&path, &Options::default(), text)
    }

    /// Compiles a file, unless a program with the same `contents` has been compiled before.
    pub fn compile(
        &self,
        path: &Path,
        options: &Options,
        contents: impl Hash,
    ) -> Result<Compiled, Diagnostic> {
        let key = fingerprint((contents, &options.defines));
        let [json, log] = ["json", "log"].map(|it| self.folder.join(format!("{key:016x}.{it}")));
        if !json.exists() {
            let scratch = self.scratch()?;
            let draft = scratch.path().join("program.json");
            let mut p4c = Command::new("p4c-bm2-ss");
            p4c.arg("-o").arg(&draft);
            for folder in &options.include_dirs {
                p4c.arg("-I").arg(folder);
            }
            p4c.args(options.defines.iter().map(|(name, value)| match value {
                Some(value) => format!("-D{name}={value}"),
                None => format!("-D{name}"),
            }));
            let output = run(p4c.arg(Path::new(".").join(path)), "p4c-bm2-ss")?;
            (fs::write(&log, output.stderr).and_then(|()| fs::rename(&draft, &json)))
                .map_err(|cause| failure("write", &json, cause))?;
        }
        Ok(Compiled { json, warnings: fs::read_to_string(log).unwrap_or_default() })
    }

    /// Starts a fresh network, and returns what left its switches after each injection, in order.
    /// A switch with no load is a Linux bridge.
    pub fn run(
        &self,
        topology: &Topology,
        loads: &[Option<Load>],
        injections: &[Injection],
    ) -> Result<Vec<Vec<Emission>>, Diagnostic> {
        let scratch = self.scratch()?;
        let path = scratch.path().join("job.json");
        let (script, python) = cli_script().unzip();
        let mut job = job(topology, loads, injections);
        job["cli_script"] = script.into();
        fs::write(&path, job.to_string()).map_err(|cause| failure("write", &path, cause))?;
        // The user namespace makes root needless. The PID namespace takes the switches with it.
        let mut driver = Command::new("unshare");
        driver.args(["--map-root-user", "--net", "--pid", "--fork", "--kill-child"]);
        driver.args(python.as_deref().unwrap_or("python3").split_whitespace());
        driver.args(["-c", DRIVER]).arg(&path).current_dir(scratch.path());
        let output = run(&mut driver, "the BMv2 network")?;

        let garbled = |cause: String| {
            Diagnostic::error(format!("the BMv2 network's answer is garbled: {cause}"))
        };
        let packets: Vec<Vec<(usize, Port, String)>> =
            serde_json::from_slice(&output.stdout).map_err(|cause| garbled(cause.to_string()))?;
        let emission = |(switch, port, frame): (usize, Port, String)| {
            Ok(Emission {
                switch,
                port,
                frame: hex::decode(frame).map_err(|it| garbled(it.to_string()))?,
            })
        };
        packets.into_iter().map(|frames| frames.into_iter().map(emission).collect()).collect()
    }

    fn scratch(&self) -> Result<tempfile::TempDir, Diagnostic> {
        tempfile::tempdir_in(&self.folder).map_err(|cause| failure("write to", &self.folder, cause))
    }
}

/// The path of `simple_switch_CLI` and the command that interprets it, if it is a Python script.
fn cli_script() -> Option<(String, String)> {
    let folders = std::env::var_os("PATH")?;
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join("simple_switch_CLI"));
    let path = std::path::absolute(paths.find(|path| path.is_file())?).ok()?;
    let text = fs::read_to_string(&path).ok()?;
    let interpreter = text.lines().next()?.strip_prefix("#!").filter(|it| it.contains("python"))?;
    Some((path.to_str()?.to_owned(), interpreter.to_owned()))
}

fn fingerprint(contents: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    hasher.finish()
}

fn run(command: &mut Command, what: &str) -> Result<Output, Diagnostic> {
    let output = command.stdin(Stdio::null()).output().map_err(|cause| {
        failure("run", Path::new(command.get_program()), cause)
            .note(format!("the BMv2 engine needs Linux and `{}`", TOOLS.join("`, `")))
    })?;
    if output.status.success() {
        return Ok(output);
    }
    Err(Diagnostic::error(format!("{what} failed"))
        .note(String::from_utf8_lossy(&output.stderr).trim()))
}

/// Each wire is a veth pair, given as the names of its two interfaces.
fn job(topology: &Topology, loads: &[Option<Load>], injections: &[Injection]) -> serde_json::Value {
    let mut ports = vec![std::collections::BTreeMap::new(); topology.switches.len()];
    let mut hosts = vec![None; topology.hosts.len()];
    let mut wires = Vec::new();
    for (index, link) in topology.links.iter().enumerate() {
        let wire = ["a", "b"].map(|side| format!("link{index}{side}"));
        for (end, interface) in link.ends.into_iter().zip(wire.clone()) {
            match end {
                Endpoint::Host(host) => _ = hosts[host].get_or_insert(interface),
                Endpoint::Switch(switch, port) => _ = ports[switch].insert(port, interface),
            }
        }
        wires.push(wire);
    }
    // A program that chooses no port sends to port 0.
    let running = topology.switches.iter().enumerate().filter(|(index, _)| loads[*index].is_some());
    let always = running.flat_map(|(index, switch)| {
        [0, switch.report_port].into_iter().chain(switch.cpu_port).map(move |port| (index, port))
    });
    let forecast = injections.iter().flat_map(|it| it.forecast).map(|it| (it.switch, it.port));
    for (switch, port) in always.chain(forecast) {
        ports[switch].entry(port).or_insert_with(|| {
            let wire = ["a", "b"].map(|side| format!("link{}{side}", wires.len()));
            wires.push(wire.clone());
            wire[0].clone()
        });
    }
    let switches = topology.switches.iter().zip(loads).zip(ports).map(|((switch, load), ports)| {
        json!({
            "name": switch.name,
            "json": load.as_ref().map(|load| load.json.to_string_lossy()),
            "commands": load.as_ref().map(|load| &load.commands),
            "ports": ports,
            "priority_queues": switch.priority_queues,
        })
    });
    let packets = injections.iter().map(|it| {
        json!({"interface": hosts[it.host], "frame": hex::encode(it.frame), "forecast": it.forecast.len()})
    });
    json!({"wires": wires, "switches": switches.collect::<Vec<_>>(), "packets": packets.collect::<Vec<_>>()})
}
