//! A steady stream of numbered packets from `h1` to `h2`: good ones, and violators of each property.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::wire::{PATIENCE, Tap};

const GAP: Duration = Duration::from_millis(15);
/// Good, with a low TTL, and to a closed port: the TTL and the port of each.
const KINDS: [(u8, u16); 3] = [(64, 80), (8, 80), (64, 666)];
const HOPS: u8 = 3;

/// What is to become of a kind of violator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Delivered,
    Dropped,
    /// Delivered, and from some packet on dropped.
    Stopped,
    /// The other way round.
    Freed,
}

fn frame(number: u32, hops: u8) -> Vec<u8> {
    let (ttl, port) = KINDS[number as usize % KINDS.len()];
    let builder = etherparse::PacketBuilder::ethernet2([2, 0, 0, 0, 0, 1], [2, 0, 0, 0, 0, 2])
        .ipv4([10, 0, 1, 1], [10, 0, 2, 1], ttl - hops)
        .udp(1000, port);
    // Some fill a host's link.
    let payload = number.to_be_bytes().repeat(if number.is_multiple_of(5) { 368 } else { 8 });
    let mut frame = Vec::new();
    builder.write(&mut frame, &payload).unwrap();
    frame
}

/// Runs `work` under the stream. No good packet may be lost, and every frame that arrives must be whole.
#[track_caller]
pub fn under_traffic<T>(fates: [Fate; 2], work: impl FnOnce() -> T) -> T {
    let (mut h2, is_done) = (Tap::open("h2"), AtomicBool::new(false));
    let (result, sent, arrived) = thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let (h1, mut count) = (Tap::open("h1"), 0);
            // It goes on for a round after the work, and ends with a good packet.
            let mut rounds_left = 2;
            while rounds_left > 0 {
                rounds_left -= u32::from(is_done.load(Ordering::Relaxed));
                for _ in KINDS {
                    h1.send(&frame(count, 0));
                    count += 1;
                    thread::sleep(GAP);
                }
            }
            h1.send(&frame(count, 0));
            count + 1
        });
        let receiver = scope.spawn(|| {
            let (mut arrived, mut silences) = (Vec::new(), 0);
            let mut last_heard = Instant::now();
            while silences < 3 && last_heard.elapsed() < PATIENCE {
                match h2.next() {
                    Some(frame) => {
                        (silences, last_heard) = (0, Instant::now());
                        arrived.push(frame);
                    }
                    None => silences += u32::from(is_done.load(Ordering::Relaxed)),
                }
            }
            arrived
        });
        thread::sleep(10 * GAP);
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        (result, sender.join().unwrap(), receiver.join().unwrap())
    });
    let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));

    let mut copies = vec![0; sent as usize];
    for got in arrived {
        let number = u32::from_be_bytes(got[got.len() - 4..].try_into().unwrap());
        assert_eq!(got, frame(number, HOPS), "a packet is damaged");
        copies[number as usize] += 1;
    }
    for (kind, fate) in [Fate::Delivered].into_iter().chain(fates).enumerate() {
        let mut runs = Vec::from_iter(copies.iter().copied().skip(kind).step_by(KINDS.len()));
        runs.dedup();
        let expected: &[u8] = match fate {
            Fate::Delivered => &[1],
            Fate::Dropped => &[0],
            Fate::Stopped => &[1, 0],
            Fate::Freed => &[0, 1],
        };
        assert_eq!(runs, expected, "{:?} were not {fate:?}, of {sent} packets", KINDS[kind]);
    }
    result
}
