//! Clients for the control planes of running switches.

mod inspect;
mod lock;
pub mod p4runtime;
mod snapshot;
pub mod swap;
mod thrift;

use std::time::Duration;

pub use self::inspect::{Inspection, inspect};
pub use self::lock::Lock;
pub use self::snapshot::LiveSwitches;
use crate::backend::Manifest;
pub use crate::driver::deploy::DeviceResult;
use crate::driver::deploy::Remote;
use crate::network::topology::control::Protocol;
use crate::operate::{Change, Identity, Mirror, Schema, State};

pub trait Client: Send {
    fn schema(&self) -> &Schema;

    fn identity(&mut self) -> DeviceResult<Identity>;

    /// Reads the checker's objects, and no others.
    fn read(&mut self, manifest: &Manifest) -> DeviceResult<State>;

    /// Reads only these of the checker's tables.
    fn read_tables(&mut self, names: &[String]) -> DeviceResult<State>;

    /// Where a mirror session leads, if it exists.
    fn mirror(&mut self, session: u32) -> DeviceResult<Option<Mirror>>;

    /// Gets the right to write. Without an election id, it displaces no controller.
    fn claim(&mut self, election_id: Option<u128>) -> DeviceResult<()>;

    /// Gives that right up.
    fn resign(&mut self);

    /// How many of `total` changes are sent at once.
    fn batch_size(&self, total: usize) -> usize;

    /// Makes changes to what was read or written before, in any order.
    fn write(&mut self, changes: &[&Change]) -> DeviceResult<()>;

    /// How often each of the report's statements has fired.
    fn counters(&mut self, manifest: &Manifest) -> DeviceResult<Vec<u64>> {
        self.counts(&manifest.counter, manifest.report.statements.len())
    }

    /// The packets in the first `cells` of a counter.
    fn counts(&mut self, counter: &str, cells: usize) -> DeviceResult<Vec<u64>>;
}

pub struct Connection {
    pub client: Box<dyn Client>,
    pub protocol: Protocol,
    /// `Thrift at 127.0.0.1:9090`.
    pub route: String,
}

/// What a server that has been started afresh is said to have.
const NO_PROGRAM: &str = "has been given no program";

impl Remote {
    /// Connects by the switch's protocol or, if it has none, by P4Runtime and failing that by Thrift.
    /// Thrift also serves where the server's P4Info is not that of the manifest's build.
    pub fn connect(&self, manifest: &Manifest) -> DeviceResult<Connection> {
        match self.control.protocol {
            Some(only) => self.connect_by(only),
            None => match self.connect_by(Protocol::P4Runtime) {
                Ok(served) if served.client.schema().check_build(manifest).is_ok() => Ok(served),
                Ok(served) => Ok(self.hidden_checker().unwrap_or(served)),
                Err(first) => {
                    self.connect_by(Protocol::Thrift).map_err(|second| format!("{first}; {second}"))
                }
            },
        }
    }

    /// A connection by Thrift, if the switch has a checker that its P4Info leaves out.
    fn hidden_checker(&self) -> Option<Connection> {
        let mut connection = self.connect_by(Protocol::Thrift).ok()?;
        let is_same_device = connection.client.identity().ok()?.device_id == self.control.device_id;
        (is_same_device && connection.client.schema().build().is_some()).then_some(connection)
    }

    fn connect_by(&self, protocol: Protocol) -> DeviceResult<Connection> {
        let Remote { control, timeout, .. } = self;
        let (address, client) = match protocol {
            Protocol::P4Runtime => {
                let client = p4runtime::P4Runtime::connect(control, *timeout);
                (&control.p4runtime, client.map(|it| Box::new(it) as Box<dyn Client>))
            }
            Protocol::Thrift => {
                let client = thrift::Thrift::connect(&control.thrift, *timeout);
                (&control.thrift, client.map(|it| Box::new(it) as Box<dyn Client>))
            }
        };
        let route = format!("{protocol} at {address}");
        let client = client.map_err(|why| format!("{route}: {why}"))?;
        Ok(Connection { client, protocol, route })
    }

    /// A connection by Thrift, if `failure` shows that P4Runtime's server has lost track of the tables.
    /// It does when they are written or wiped by Thrift, behind its back.
    pub fn bypass(&self, used: Protocol, failure: &str, manifest: &Manifest) -> Option<Connection> {
        let may_bypass = used == Protocol::P4Runtime && self.control.protocol.is_none();
        if !may_bypass || !p4runtime::is_out_of_step(failure) {
            return None;
        }
        self.hidden_checker().filter(|it| it.client.schema().check_build(manifest).is_ok())
    }
}

fn silence(timeout: Duration) -> String {
    format!("no answer in {}", humantime::format_duration(timeout))
}

fn lacks(name: &str) -> String {
    format!("its program has no `{name}`")
}
