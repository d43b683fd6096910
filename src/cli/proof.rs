//! The flags and the labels of the commands that prove things.

use std::time::Duration;

use anstyle::AnsiColor;

use crate::driver::proof::{Answer, ProofOptions};
use crate::host::{Clock, Terminal};

#[derive(Debug, Clone, clap::Args)]
pub struct ProofFlags {
    /// Consider only packets for which this holds as they enter; it is written as after `when`
    #[arg(long, value_name = "CONDITION")]
    pub assume: Vec<String>,
    /// Take switches as just started: registers as loaded, queues empty, meters green, no time passing
    #[arg(long)]
    pub idle: bool,
    /// Answer `unknown` for what is not settled after this long, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct FailureFlag {
    /// Let any N fabric links be down, or fewer; `link_down` in tpc.toml tells the switches
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub failures: usize,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|why| why.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|why| why.to_string()),
    }
}

impl ProofFlags {
    /// The timeout runs until the clock is dropped.
    pub fn start(&self) -> (Clock, ProofOptions) {
        let clock = Clock::start(self.timeout);
        let watch = clock.watch.clone();
        (
            clock,
            ProofOptions {
                assume: self.assume.clone(),
                idle: self.idle,
                failures: 0,
                jobs: 1,
                watch,
            },
        )
    }
}

/// Padded to one width.
pub fn label(answer: Answer, terminal: &Terminal) -> String {
    match answer {
        Answer::Holds => terminal.paint(AnsiColor::Green, "holds   "),
        Answer::Unknown => terminal.paint(AnsiColor::Yellow, "unknown "),
        Answer::Violated => terminal.paint(AnsiColor::Red, "violated"),
    }
}
