//! Passing every report on to a collector of Telemetry Reports.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use crate::operate::TelemetryReports;
use crate::report::Report;
use crate::source::Diagnostic;

pub struct Forwarder {
    socket: UdpSocket,
    reports: TelemetryReports,
    has_warned: bool,
    collector: SocketAddr,
}

impl Forwarder {
    pub fn open(collector: SocketAddr, domain: u16) -> Result<Forwarder, Diagnostic> {
        let any: IpAddr = match collector {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let open = || {
            let socket = UdpSocket::bind((any, 0))?;
            socket.connect(collector).map(|()| socket)
        };
        let socket = open().map_err(|cause| Diagnostic::error(failure(collector, &cause)))?;
        Ok(Forwarder {
            socket,
            reports: TelemetryReports::new(domain),
            has_warned: false,
            collector,
        })
    }

    /// Gives a warning the first time that it fails.
    pub fn send(&mut self, report: &Report, build: u32) -> Option<Diagnostic> {
        let datagram = self.reports.encode(report, build);
        let cause = self.socket.send(&datagram).err()?;
        // The error may be about an earlier datagram, in which case this one was not sent.
        let _ = self.socket.send(&datagram);
        let warning = Diagnostic::warning(failure(self.collector, &cause));
        (!std::mem::replace(&mut self.has_warned, true))
            .then(|| warning.note("reports are still sent, and this is said only once"))
    }
}

fn failure(collector: SocketAddr, cause: &io::Error) -> String {
    format!("cannot forward reports to {collector}: {cause}")
}
