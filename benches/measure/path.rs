//! The switches of one path as real `simple_switch` processes, and what a frame costs in each.
//!
//! All run on one core. The builds that are compared take turns in short bursts, so whatever else the
//! machine is doing weighs on them alike.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use libtest_mimic::Failed;
use pcap_file::pcap::{PcapPacket, PcapWriter};
use serde_json::Value;
use tempfile::TempDir;

use crate::clos::Hop;
use crate::median;
use crate::support::project::Project;
use crate::support::simple_switch::{Running, SimpleSwitch, pipe};

const BURST: usize = 500;
/// Single frames sent after each burst, to time.
const PROBES: usize = 5;
const FILE_HEADER: u64 = 24;
const RECORD_HEADER: usize = 16;

/// What p4c made of each program's text.
#[derive(Default)]
pub struct Programs {
    compiled: HashMap<String, SimpleSwitch>,
    launcher: &'static [&'static str],
}

impl Programs {
    fn get(&mut self, path: &Path) -> Result<&SimpleSwitch, Failed> {
        let program = match self.compiled.entry(fs::read_to_string(path)?) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(SimpleSwitch::compile(path, &[])?),
        };
        program.launcher = self.launcher;
        Ok(program)
    }

    /// The switches that start from now on can count their instructions.
    pub fn use_callgrind(&mut self) {
        self.launcher =
            &["valgrind", "--tool=callgrind", "--instr-atstart=no", "--callgrind-out-file=count"];
    }
}

/// One switch, which is sent the same frame again and again.
struct Stage {
    switch: Running,
    input: File,
    output: File,
    /// How much of `output` has been accounted for.
    seen: u64,
    record: Vec<u8>,
    /// What it makes of the frame.
    result: Vec<u8>,
    cpu: Vec<f64>,
    delays: Vec<f64>,
    folder: TempDir,
}

impl Stage {
    fn start(
        program: &SimpleSwitch,
        commands: &str,
        hop: &Hop,
        frame: &[u8],
    ) -> Result<Stage, Failed> {
        let folder = TempDir::new()?;
        let [from, to] = hop.ports;
        let capture = |port: u16, side: &str| folder.path().join(format!("{port}_{side}.pcap"));
        PcapWriter::new(File::create(capture(to, "in"))?)?;
        let input = pipe(&capture(from, "in"))?;
        let switch = program.start(folder.path(), &[from, to], commands)?;
        keep_to_one_core(&switch)?;
        let mut writer = PcapWriter::new(Vec::new())?;
        writer.write_packet(&PcapPacket::new(Duration::ZERO, frame.len() as u32, frame))?;
        let mut stage = Stage {
            switch,
            input,
            output: File::open(capture(to, "out"))?,
            seen: FILE_HEADER,
            record: writer.into_writer().split_off(FILE_HEADER as usize),
            result: Vec::new(),
            cpu: Vec::new(),
            delays: Vec::new(),
            folder,
        };
        stage.input.write_all(&stage.record)?;
        let length = stage.wait_for(FILE_HEADER + 1)? - FILE_HEADER;
        stage.result = vec![0; length as usize - RECORD_HEADER];
        stage.output.read_exact_at(&mut stage.result, FILE_HEADER + RECORD_HEADER as u64)?;
        stage.seen += length;
        // The switch makes its pool of packets on demand.
        stage.send(2 * BURST)?;
        Ok(stage)
    }

    fn wait_for(&self, size: u64) -> Result<u64, Failed> {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(2));
            let now = self.output.metadata()?.len();
            if now >= size {
                return Ok(now);
            }
        }
        Err("a switch did not forward what it was sent".into())
    }

    /// Sends `count` frames, and says how long after that the first one left.
    fn send(&mut self, count: usize) -> Result<Duration, Failed> {
        let (records, first) = (self.record.repeat(count), self.seen);
        let sent = SystemTime::UNIX_EPOCH.elapsed()?;
        self.input.write_all(&records)?;
        self.seen += (count * (RECORD_HEADER + self.result.len())) as u64;
        assert_eq!(self.wait_for(self.seen)?, self.seen, "a switch sent more than it was sent");
        let mut stamp = [0; 8];
        self.output.read_exact_at(&mut stamp, first)?;
        let [seconds, micros] =
            [0, 4].map(|at| u32::from_ne_bytes(stamp[at..at + 4].try_into().unwrap()));
        Ok(Duration::new(seconds.into(), micros * 1000).saturating_sub(sent))
    }

    /// For one frame. Short bursts keep the switch from making more packets for its pool.
    fn instructions(&mut self) -> Result<u64, Failed> {
        const BURSTS: [usize; 10] = [20; 10];
        let id = self.switch.0.id().to_string();
        let tell = |words: &[&str]| Command::new("callgrind_control").args(words).arg(&id).output();
        tell(&["-i", "on"])?;
        BURSTS.into_iter().try_for_each(|count| self.send(count).map(drop))?;
        tell(&["-d"])?;
        let dump = fs::read_to_string(self.folder.path().join("count.1"))?;
        let total = dump.lines().find_map(|line| line.strip_prefix("totals: "));
        Ok(total.ok_or("callgrind wrote no total")?.parse::<u64>()?
            / BURSTS.iter().sum::<usize>() as u64)
    }

    fn round(&mut self) -> Result<(), Failed> {
        let before = self.switch.activity().1;
        self.send(BURST)?;
        self.cpu.push((self.switch.activity().1 - before).as_secs_f64() * 1e6 / BURST as f64);
        for _ in 0..PROBES {
            let delay = self.send(1)?;
            self.delays.push(delay.as_secs_f64() * 1e6);
        }
        Ok(())
    }
}

pub struct Chain(Vec<Stage>);

impl Chain {
    /// The switches of `build`, a folder in `project`, or with none those of its `router.p4` alone.
    pub fn start(
        programs: &mut Programs,
        project: &Project,
        build: Option<&str>,
        (path, frame): (&[Hop], &[u8]),
    ) -> Result<Chain, Failed> {
        let mut stages: Vec<Stage> = Vec::new();
        for hop in path {
            let [program, commands] = match build {
                None => ["router.p4".to_owned(), format!("{}.txt", hop.switch)],
                Some(build) => {
                    let manifest: Value =
                        serde_json::from_str(&project.read(&format!("{build}/manifest.json")))?;
                    let entry = &manifest["switches"][&hop.switch];
                    ["program", "commands"]
                        .map(|key| format!("{build}/{}", entry[key].as_str().unwrap()))
                }
            };
            let frame = stages.last().map_or(frame, |stage| &stage.result);
            let program = programs.get(&project.path(program))?;
            stages.push(Stage::start(program, &project.read(&commands), hop, frame)?);
        }
        Ok(Chain(stages))
    }

    /// The frame as it leaves each switch.
    pub fn frames(&self) -> Vec<&[u8]> {
        self.0.iter().map(|stage| &stage.result[..]).collect()
    }

    /// Microseconds of CPU for a packet in each switch.
    pub fn cpu(&self) -> Vec<f64> {
        self.0.iter().map(|stage| median(stage.cpu.iter().copied())).collect()
    }

    /// For a packet in each switch, which must run under callgrind.
    pub fn instructions(&mut self) -> Result<Vec<u64>, Failed> {
        self.0.iter_mut().map(Stage::instructions).collect()
    }

    /// The packets per CPU-second of the switches at `hops`, as a share of those of `base`.
    pub fn share_of(&self, base: &Chain, hops: std::ops::Range<usize>) -> f64 {
        let in_round = |chain: &Chain, round: usize| -> f64 {
            chain.0[hops.clone()].iter().map(|stage| stage.cpu[round]).sum()
        };
        median((0..self.0[0].cpu.len()).map(|round| in_round(base, round) / in_round(self, round)))
    }

    /// Microseconds that a lone frame spends in all the switches. A busy machine only adds to each
    /// reading, so this is their lower quartile.
    pub fn latency(&self) -> f64 {
        let quartile = |stage: &Stage| {
            let middle = median(stage.delays.iter().copied());
            median(stage.delays.iter().copied().filter(|&delay| delay <= middle))
        };
        self.0.iter().map(quartile).sum()
    }
}

/// Measures `base` and the `linked` builds of the same path, which must deliver the same frame.
pub fn race(base: &mut Chain, linked: &mut [Chain], rounds: usize) -> Result<(), Failed> {
    for chain in linked.iter() {
        assert_eq!(chain.frames().last(), base.frames().last(), "linking changed the frame");
    }
    for stage in &mut base.0 {
        (stage.cpu, stage.delays) = Default::default();
    }
    for hop in (0..base.0.len()).cycle().take(rounds * base.0.len()) {
        base.0[hop].round()?;
        linked.iter_mut().try_for_each(|chain| chain.0[hop].round())?;
    }
    Ok(())
}

/// Confines all of a switch's threads to the first core that this process may use.
fn keep_to_one_core(switch: &Running) -> Result<(), Failed> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let core = allowed.and_then(|list| list.trim().split([',', '-']).next()).unwrap_or("0");
    let id = switch.0.id().to_string();
    let taskset = Command::new("taskset").args(["-a", "-p", "-c", core, &id]).output()?;
    if taskset.status.success() { Ok(()) } else { Err("taskset failed".into()) }
}
