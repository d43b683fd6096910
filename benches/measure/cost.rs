//! What a command costs.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Failed;

/// Linux counts children's CPU time in hundredths of a second, so a short command is repeated.
const LEAST_TICKS: u64 = 100;

pub struct Cost {
    pub seconds: f64,
    pub megabytes: u64,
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
    while children_ticks()? < start + LEAST_TICKS {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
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
    Ok(Cost { seconds, megabytes: kilobytes / 1024 })
}
