//! Waiting until the packets of earlier sides have left the network.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use super::switch::UpgradedSwitch;
use crate::backend::stamp::Stamp;
use crate::host::was_interrupted;
use crate::source::Diagnostic;

/// Packets that loop, or that a host forges, would never end.
const MOST_ROUNDS: u32 = 30;

/// Returns whether no bridge has seen a packet for the time `quiet`, but those of the sides `kept`.
pub fn drain(
    switches: &BTreeMap<usize, UpgradedSwitch>,
    kept: &[Option<Stamp>],
    quiet: Duration,
) -> Result<bool, Diagnostic> {
    let count = || {
        let each = switches.values().map(|switch| {
            let sides = switch.running.iter().flat_map(|it| &it.sides).map(|it| Some(it.stamp));
            let counts = [None].into_iter().chain(sides).zip(switch.packets_by_side()?);
            Ok(counts.filter(|(side, _)| !kept.contains(side)).map(|(_, count)| count).sum::<u64>())
        });
        each.sum::<Result<u64, Diagnostic>>()
    };
    let mut last = count()?;
    for _ in 0..MOST_ROUNDS {
        pause(quiet)?;
        let now = count()?;
        if std::mem::replace(&mut last, now) == now {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn pause(length: Duration) -> Result<(), Diagnostic> {
    const TICK: Duration = Duration::from_millis(20);
    let started = Instant::now();
    loop {
        if was_interrupted() {
            return Err(Diagnostic::error("interrupted"));
        } else if started.elapsed() >= length {
            return Ok(());
        }
        thread::sleep(TICK);
    }
}
