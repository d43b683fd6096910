//! What a command costs.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use libtest_mimic::Failed;

/// Linux counts children's CPU time in hundredths of a second, so a short command is repeated.
const LEAST_TICKS: u64 = 100;

pub struct Cost {
    pub seconds: f64,
    pub elapsed: f64,
    pub megabytes: u64,
    /// What the last run printed.
    pub output: Vec<u8>,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.1} s, {} MiB", self.seconds, self.megabytes)
    }
}

fn children_ticks() -> Result<u64, Failed> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    Ok(fields.skip(13).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?)
}

/// The mean CPU time of `command`, in the kernel too, and the most memory seen resident. It must
/// exit with `status`.
pub fn cost(command: &mut Command, status: i32) -> Result<Cost, Failed> {
    let (start, mut runs, mut kilobytes) = (children_ticks()?, 0, 0);
    let (began, output) = (Instant::now(), tempfile::NamedTempFile::new()?);
    while children_ticks()? < start + LEAST_TICKS {
        let mut child =
            command.stdout(fs::File::create(output.path())?).stderr(Stdio::null()).spawn()?;
        while child.try_wait()?.is_none() {
            let status =
                fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            let peak = peak.and_then(|text| text.split_whitespace().next()?.parse().ok());
            kilobytes = kilobytes.max(peak.unwrap_or(0));
            std::thread::sleep(Duration::from_millis(2));
        }
        assert_eq!(child.wait()?.code(), Some(status), "{command:?}");
        runs += 1;
    }
    let seconds = (children_ticks()? - start) as f64 / 100.0 / f64::from(runs);
    let elapsed = began.elapsed().as_secs_f64() / f64::from(runs);
    Ok(Cost { seconds, elapsed, megabytes: kilobytes / 1024, output: fs::read(output.path())? })
}
