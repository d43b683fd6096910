//! Ends a long proof on time, and shows that it is getting on.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use crate::verify::logic::Watch;

const TICK: Duration = Duration::from_millis(100);
const QUIET: Duration = Duration::from_secs(1);
/// How often a line is written where standard error is not a terminal.
const LINE_GAP: Duration = Duration::from_secs(10);

/// It runs until it is dropped.
pub struct Clock {
    pub watch: Watch,
    running: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Clock {
    pub fn start(timeout: Option<Duration>) -> Clock {
        let (watch, start, (sender, dropped)) = (Watch::default(), Instant::now(), channel());
        if timeout == Some(Duration::ZERO) {
            watch.stop();
        }
        let watched = watch.clone();
        let thread = std::thread::spawn(move || {
            let (bar, mut next_line) = (ProgressBar::new_spinner(), LINE_GAP);
            while dropped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let spent = start.elapsed();
                if timeout.is_some_and(|limit| spent >= limit / 4 * 3) {
                    watched.hurry();
                }
                if timeout.is_some_and(|limit| spent >= limit) || super::was_interrupted() {
                    watched.stop();
                }
                let line = format!("{} s: {} paths followed", spent.as_secs(), watched.paths());
                if std::io::stderr().is_terminal() && spent >= QUIET {
                    bar.set_message(line);
                    bar.tick();
                } else if spent >= next_line {
                    next_line += LINE_GAP;
                    anstream::eprintln!("{line}");
                }
            }
            bar.finish_and_clear();
        });
        Clock { watch, running: Some((sender, thread)) }
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
