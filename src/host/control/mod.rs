//! Clients for the control planes of running switches.

pub mod p4runtime;
mod thrift;

use std::time::Duration;

use crate::network::topology::control::{Control, Protocol};
use crate::operate::{Change, Schema, State};
use crate::target::Manifest;

/// How many switches are waited for at once.
const AT_ONCE: usize = 32;

/// What went wrong with one switch, to follow its name in a sentence.
pub type Outcome<T> = Result<T, String>;

pub trait Client: Send {
    fn schema(&self) -> &Schema;

    /// Reads the checker's objects, and no others.
    fn read(&mut self, manifest: &Manifest) -> Outcome<State>;

    /// Gets the right to write. Without an election id, it displaces no controller.
    fn claim(&mut self, election_id: Option<u64>) -> Outcome<()>;

    /// Makes changes to what was last read, in any order.
    fn write(&mut self, changes: &[&Change]) -> Outcome<()>;

    /// How often each of the report's statements has fired.
    fn counters(&mut self, manifest: &Manifest) -> Outcome<Vec<u64>>;
}

pub struct Connection {
    pub client: Box<dyn Client>,
    /// `Thrift at 127.0.0.1:9090`.
    pub route: String,
}

/// Connects by the switch's protocol or, if it has none, by P4Runtime and failing that by Thrift.
pub fn connect(control: &Control, timeout: Duration) -> Outcome<Connection> {
    let mut failures = Vec::new();
    for protocol in [Protocol::P4Runtime, Protocol::Thrift] {
        let (address, client) = match protocol {
            _ if control.protocol.is_some_and(|only| only != protocol) => continue,
            Protocol::P4Runtime => {
                let client = p4runtime::P4Runtime::connect(control, timeout);
                (&control.p4runtime, client.map(|it| Box::new(it) as Box<dyn Client>))
            }
            Protocol::Thrift => {
                let client = thrift::Thrift::connect(&control.thrift, timeout);
                (&control.thrift, client.map(|it| Box::new(it) as Box<dyn Client>))
            }
        };
        let route = format!("{protocol} at {address}");
        match client {
            Ok(client) => return Ok(Connection { client, route }),
            Err(why) => failures.push(format!("{route}: {why}")),
        }
    }
    Err(failures.join("; "))
}

/// Does `job` for many switches at once, so that their timeouts do not add up.
pub fn for_each<T: Sync, R: Send>(switches: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let run_together = |group: &[T]| -> Vec<R> {
        std::thread::scope(|scope| {
            let threads: Vec<_> = group.iter().map(|switch| scope.spawn(|| job(switch))).collect();
            let results = threads.into_iter().map(|thread| thread.join());
            results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    };
    switches.chunks(AT_ONCE).flat_map(run_together).collect()
}

/// The exact counts of a switch that runs the manifest's build.
pub fn read_counters(
    control: &Control,
    manifest: &Manifest,
    timeout: Duration,
) -> Outcome<Vec<u64>> {
    let Connection { mut client, route } = connect(control, timeout)?;
    let counts = client.schema().check_build(manifest).and_then(|()| client.counters(manifest));
    counts.map_err(|why| format!("{route}: {why}"))
}

fn silence(timeout: Duration) -> String {
    format!("no answer in {}", humantime::format_duration(timeout))
}

fn lacks(name: &str) -> String {
    format!("its program has no `{name}`")
}
