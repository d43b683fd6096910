//! Running packets through real `simple_switch` processes, under Mininet.

mod controller;
mod driver;
pub mod engine;
mod hosts;
mod mininet;
pub mod p4utils;
mod prompt;
pub mod up;
mod wiring;

use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::json;

pub use self::hosts::HostLoads;
pub use self::mininet::NetworkSpec;
pub use self::prompt::{HostSetup, Prompt, StandIn};
use super::{failure, fingerprint};
use crate::driver::run::Emission;
use crate::network::topology::Topology;
use crate::network::topology::control::Control;
use crate::p4::Options;
use crate::source::Diagnostic;

/// The programs that must be on `PATH`.
pub const TOOLS: &[&str] =
    &["p4c-bm2-ss", "simple_switch", "simple_switch_CLI", "mn", "unshare", "ip", "ethtool"];

/// Inside the output folder: p4c's output, the switches' logs and the scripts that run them.
pub const WORK_FOLDER: &str = "tpc-mininet";

/// Room for any frame that a scenario sends.
const SCENARIO_MTU: usize = 9500;

/// A packet to send, once the one before it has left the network.
pub struct Injection<'a> {
    pub host: usize,
    pub frame: &'a [u8],
    /// What the simulator emits. BMv2 never says that it has finished with a packet, so this
    /// decides how long to wait for it, and which ports without a link to listen on.
    pub forecast: &'a [Emission],
    /// What happens before it, as `job.py` takes it.
    pub steps: Vec<serde_json::Value>,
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
        let folder = super::scratch_folder()?;
        Ok(Bmv2 { folder: folder.path().to_owned(), _temporary: Some(folder) })
    }

    /// Compiles a program that includes none of the user's files.
    pub fn compile_text(&self, text: &str) -> Result<Compiled, Diagnostic> {
        self.compile(&self.write(text, "p4")?, &Options::default(), text)
    }

    /// Gives the path of a file with this text.
    pub fn keep(&self, text: &str) -> Result<PathBuf, Diagnostic> {
        self.write(text, "txt")
    }

    fn write(&self, text: &str, extension: &str) -> Result<PathBuf, Diagnostic> {
        let path = self.folder.join(format!("{:016x}.{extension}", fingerprint(text)));
        if !path.exists() {
            let scratch = self.scratch()?;
            let draft = scratch.path().join("draft");
            (fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)))
                .map_err(|cause| failure("write", &path, cause))?;
        }
        Ok(path)
    }

    /// Compiles a file, unless a program with the same `contents` has been compiled before.
    pub fn compile(
        &self,
        path: &Path,
        options: &Options,
        contents: impl Hash,
    ) -> Result<Compiled, Diagnostic> {
        let key = fingerprint((contents, &options.defines));
        let [json, log] = self.compiled_paths(key);
        if !json.exists() {
            let scratch = self.scratch()?;
            let draft = scratch.path().join("program.json");
            let output = p4c(path, options, &[("-o", &draft)])?;
            self.keep_compiled(key, &draft, &output)?;
        }
        Ok(Compiled { json, warnings: fs::read_to_string(log).unwrap_or_default() })
    }

    fn keep_compiled(&self, key: u64, draft: &Path, output: &Output) -> Result<(), Diagnostic> {
        let [json, log] = self.compiled_paths(key);
        (fs::write(&log, &output.stderr).and_then(|()| fs::rename(draft, &json)))
            .map_err(|cause| failure("write", &json, cause))
    }

    fn compiled_paths(&self, key: u64) -> [PathBuf; 2] {
        ["json", "log"].map(|it| self.folder.join(format!("{key:016x}.{it}")))
    }

    /// As [`Self::compile`], for the program's P4Info. p4c takes its form from the `ending`.
    pub fn p4info(
        &self,
        path: &Path,
        options: &Options,
        contents: impl Hash,
        ending: &str,
    ) -> Result<PathBuf, Diagnostic> {
        let key = fingerprint((contents, &options.defines));
        let p4info = self.folder.join(format!("{key:016x}.p4info.{ending}"));
        if !p4info.exists() {
            let scratch = self.scratch()?;
            let draft = scratch.path().join(format!("p4info.{ending}"));
            // The program is usually wanted too, and costs little more.
            let program = scratch.path().join("program.json");
            let output = p4c(path, options, &[("--p4runtime-files", &draft), ("-o", &program)])?;
            self.keep_compiled(key, &program, &output)?;
            fs::rename(&draft, &p4info).map_err(|cause| failure("write", &p4info, cause))?;
        }
        Ok(p4info)
    }

    /// Starts a fresh network, and returns what left its switches after each injection, in order.
    /// A switch with no load is a Linux bridge.
    fn send(
        &self,
        topology: &Topology,
        (loads, hosts): (&[Option<Load>], HostLoads),
        injections: &[Injection],
    ) -> Result<Vec<Vec<Emission>>, Diagnostic> {
        let scratch = self.scratch()?;
        // A program that chooses no port sends to port 0.
        let forecast = injections.iter().flat_map(|it| it.forecast).map(|it| (it.switch, it.port));
        let spec = NetworkSpec {
            topology,
            loads,
            controls: &Control::usual(topology),
            serves_p4runtime: &vec![false; loads.len()],
            spare_ports: (0..loads.len()).map(|switch| (switch, 0)).chain(forecast).collect(),
            checkers: &hosts.hosts(),
            host_mtu: SCENARIO_MTU,
            checker_mtu: SCENARIO_MTU,
            fabric_mtu: SCENARIO_MTU,
            is_shaped: false,
        };
        let packets = injections.iter().map(|it| {
            let host = &topology.hosts[it.host].name;
            let (frame, forecast) = (hex::encode(it.frame), it.forecast.len());
            json!({"host": host, "frame": frame, "forecast": forecast, "steps": it.steps})
        });
        let command = spec.command(scratch.path(), ("packets", packets.collect()))?;
        driver::run(command, scratch.path(), topology, hosts)
    }

    /// Replaces this process by the network and Mininet's prompt, and so returns only on failure.
    pub fn become_prompt(&self, spec: &NetworkSpec, prompt: &Prompt) -> Diagnostic {
        let prompt =
            serde_json::to_value(prompt).map_err(|it| failure("write to", &self.folder, it));
        match prompt.and_then(|prompt| spec.command(&self.folder, ("prompt", prompt))) {
            Ok(mut command) => {
                let cause = replace_process(&mut command);
                failure("run", Path::new(command.get_program()), cause)
            }
            Err(error) => error,
        }
    }

    fn scratch(&self) -> Result<tempfile::TempDir, Diagnostic> {
        tempfile::tempdir_in(&self.folder).map_err(|cause| failure("write to", &self.folder, cause))
    }
}

/// Each of `outputs` has a flag that says what to write, and a file.
fn p4c(path: &Path, options: &Options, outputs: &[(&str, &PathBuf)]) -> Result<Output, Diagnostic> {
    let mut p4c = Command::new("p4c-bm2-ss");
    for (flag, file) in outputs {
        p4c.arg(flag).arg(file);
    }
    for folder in &options.include_dirs {
        p4c.arg("-I").arg(folder);
    }
    p4c.args(options.defines.iter().map(|(name, value)| match value {
        Some(value) => format!("-D{name}={value}"),
        None => format!("-D{name}"),
    }));
    run(p4c.arg(Path::new(".").join(path)), "p4c-bm2-ss")
}

#[cfg(unix)]
fn replace_process(command: &mut Command) -> std::io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn replace_process(_: &mut Command) -> std::io::Error {
    std::io::Error::other("Mininet needs Linux")
}

fn unrunnable(command: &Command, cause: std::io::Error) -> Diagnostic {
    failure("run", Path::new(command.get_program()), cause)
        .note(format!("BMv2 under Mininet needs Linux and `{}`", TOOLS.join("`, `")))
        .hint("for p4c see https://github.com/p4lang/p4c, and for BMv2 https://github.com/p4lang/behavioral-model")
}

fn run(command: &mut Command, what: &str) -> Result<Output, Diagnostic> {
    let output =
        command.stdin(Stdio::null()).output().map_err(|cause| unrunnable(command, cause))?;
    if output.status.success() {
        return Ok(output);
    }
    Err(Diagnostic::error(format!("{what} failed"))
        .note(String::from_utf8_lossy(&output.stderr).trim()))
}
