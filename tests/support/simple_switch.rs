//! Runs frames through one real `simple_switch`, by way of capture files.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use libtest_mimic::Failed;
use pcap_file::pcap::{PcapPacket, PcapReader, PcapWriter};
use tempfile::TempDir;

use super::p4c;

pub const TOOLS: [&str; 3] = [p4c::P4C, "simple_switch", "simple_switch_CLI"];

/// A frame, and the port by which it enters or leaves.
pub type Frame = (u16, Vec<u8>);

/// No program can name this port, so it is free to hold the replay back.
const GATE_PORT: u16 = 512;
const LOG: &str = "log";
const PATIENCE: Duration = Duration::from_secs(180);

/// A program as p4c compiled it.
pub struct SimpleSwitch {
    json: PathBuf,
    /// Whether commands go to the CLI with their blank lines, and it may refuse some.
    pub is_lenient: bool,
    /// The words before `simple_switch` on the command line.
    pub launcher: &'static [&'static str],
    _compiled: Option<p4c::Compiled>,
}

pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl SimpleSwitch {
    pub fn compile(program: &Path, flags: &[&str]) -> Result<SimpleSwitch, Failed> {
        let compiled = p4c::compile_with(program, flags)?;
        let json = compiled.json();
        Ok(SimpleSwitch { _compiled: Some(compiled), ..SimpleSwitch::from_json(json) })
    }

    pub fn from_json(json: PathBuf) -> SimpleSwitch {
        SimpleSwitch { json, is_lenient: false, launcher: &[], _compiled: None }
    }

    /// Starts a switch, loads `commands`, and sends all of `frames`, in order and without pauses.
    /// Only `ports`, and those that the frames enter by, are connected. What comes out is sorted,
    /// since the switch's threads race.
    pub fn replay(
        &self,
        commands: &str,
        frames: &[Frame],
        ports: impl IntoIterator<Item = u16>,
    ) -> Result<Vec<Frame>, Failed> {
        Ok(self.timed_replay(commands, frames, ports)?.0)
    }

    /// As [`Self::replay`], with the CPU time that the switch used from the first frame to the last.
    pub fn timed_replay(
        &self,
        commands: &str,
        frames: &[Frame],
        ports: impl IntoIterator<Item = u16>,
    ) -> Result<(Vec<Frame>, Duration), Failed> {
        let folder = TempDir::new()?;
        let capture = |port: u16, side: &str| folder.path().join(format!("{port}_{side}.pcap"));
        let ports: BTreeSet<u16> = ports.into_iter().chain(frames.iter().map(|it| it.0)).collect();
        for &port in &ports {
            let mut writer =
                PcapWriter::new(std::io::BufWriter::new(File::create(capture(port, "in"))?))?;
            for (index, (_, frame)) in frames.iter().enumerate().filter(|(_, it)| it.0 == port) {
                let time = Duration::from_micros(index as u64 + 1);
                writer.write_packet(&PcapPacket::new(time, frame.len() as u32, frame))?;
            }
        }
        // The switch merges its inputs by time, so it sends nothing until this pipe is closed.
        let gate = pipe(&capture(GATE_PORT, "in"))?;

        let connected: Vec<u16> = ports.iter().copied().chain([GATE_PORT]).collect();
        let mut switch = self.start(folder.path(), &connected, commands)?;
        let log = folder.path().join(LOG);

        let before = switch.activity().1;
        drop(gate);
        let mut previous = (false, Duration::ZERO);
        switch.wait_until(&log, |switch| {
            let now = switch.activity();
            std::mem::replace(&mut previous, now) == now && now.0 && now.1 > before
        })?;

        let mut sent = Vec::new();
        for port in ports {
            let bytes = fs::read(capture(port, "out"))?;
            let Ok(mut reader) = PcapReader::new(&bytes[..]) else { continue };
            while let Some(packet) = reader.next_raw_packet() {
                sent.push((port, packet?.data.into_owned()));
            }
        }
        sent.sort();
        Ok((sent, previous.1 - before))
    }

    /// Starts a switch that reads `PORT_in.pcap` and writes `PORT_out.pcap` in `folder`, and loads
    /// `commands`.
    pub fn start(&self, folder: &Path, ports: &[u16], commands: &str) -> Result<Running, Failed> {
        let thrift = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let log = folder.join(LOG);
        let interfaces = ports.iter().flat_map(|port| ["-i".into(), format!("{port}@{port}")]);
        let words = [self.launcher, &["simple_switch"]].concat();
        let mut switch = Running(
            Command::new(words[0])
                .args(&words[1..])
                .args(["--use-files", "0", "--thrift-port", &thrift.to_string()])
                .args(own_socket("simple_switch", "switch"))
                // Otherwise it formats a trace of every packet, and throws that away.
                .args(["--log-level", "off"])
                .args(interfaces)
                .arg(&self.json)
                .current_dir(folder)
                .stdout(File::create(&log)?)
                .stderr(OpenOptions::new().append(true).open(&log)?)
                .spawn()?,
        );
        switch.wait_until(&log, |_| TcpStream::connect(("127.0.0.1", thrift)).is_ok())?;
        let loaded = load(folder, thrift, commands, self.is_lenient);
        switch.wait_until(&log, |_| true).and(loaded)?;

        Ok(switch)
    }
}

/// Flags that put a switch's socket for notifications, if it has one, in its working folder. By
/// default that is in `/tmp`, where two switches with one device id meet whatever their namespaces.
pub fn own_socket(binary: &str, name: &str) -> Vec<String> {
    const FLAG: &str = "--notifications-addr";
    let usage = Command::new(binary).arg("--help").output().unwrap().stdout;
    match String::from_utf8_lossy(&usage).contains(FLAG) {
        true => vec![FLAG.to_owned(), format!("ipc://{name}.ipc")],
        false => Vec::new(),
    }
}

/// Makes a capture that a switch reads as it is written, until it is closed.
pub fn pipe(path: &Path) -> Result<File, Failed> {
    Command::new("mkfifo").arg(path).status()?;
    let pipe = OpenOptions::new().read(true).write(true).open(path)?;
    Ok(PcapWriter::new(pipe)?.into_writer())
}

fn load(folder: &Path, thrift: u16, commands: &str, is_lenient: bool) -> Result<(), Failed> {
    // A burst would overflow the default queue of 64, and a blank line repeats the last command.
    let lines = commands.lines().filter(|line| is_lenient || !line.trim().is_empty());
    let commands = lines.collect::<Vec<_>>().join("\n");
    let script = folder.join("commands");
    fs::write(&script, format!("set_queue_depth 10000000\n{commands}\n"))?;
    let cli = Command::new("simple_switch_CLI")
        .args(["--thrift-ip", "127.0.0.1", "--thrift-port", &thrift.to_string()])
        .stdin(Stdio::from(File::open(script)?))
        .output()?;
    let text = String::from_utf8_lossy(&cli.stdout) + String::from_utf8_lossy(&cli.stderr);
    let refusal = text
        .lines()
        .find(|line| ["Error", "Invalid ", "Unknown syntax"].iter().any(|it| line.contains(it)));
    match refusal.filter(|_| !is_lenient) {
        None if cli.status.success() => Ok(()),
        _ => Err(format!("simple_switch_CLI failed: {}", refusal.unwrap_or(&text)).into()),
    }
}

impl Running {
    fn wait_until(
        &mut self,
        log: &Path,
        mut is_done: impl FnMut(&Self) -> bool,
    ) -> Result<(), Failed> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if let Some(status) = self.0.try_wait()? {
                return Err(format!(
                    "simple_switch ended, {status}:\n{}",
                    fs::read_to_string(log)?
                )
                .into());
            } else if is_done(self) {
                return Ok(());
            }
            sleep(Duration::from_millis(40));
        }
        Err("simple_switch did not finish".into())
    }

    /// Whether every thread sleeps, and the CPU time that they have used.
    pub fn activity(&self) -> (bool, Duration) {
        let threads =
            fs::read_dir(format!("/proc/{}/task", self.0.id())).into_iter().flatten().flatten();
        threads.fold((true, Duration::ZERO), |(asleep, cpu), thread| {
            let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
            let nanos = read("schedstat").split(' ').next().and_then(|it| it.parse().ok());
            (
                asleep && read("stat").contains(") S "),
                cpu + Duration::from_nanos(nanos.unwrap_or(0)),
            )
        })
    }
}
