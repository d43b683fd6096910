//! A report in the format of Telemetry Report 2.0, for collectors of INT.

use std::collections::HashMap;

use crate::report::Report;

/// "tp". The specification leaves domain ids to operators.
pub const DEFAULT_DOMAIN: u16 = 0x7470;

/// Writes the reports for one collector, which can tell from their numbers when one is lost.
pub struct TelemetryReports {
    domain: u16,
    /// By node id.
    next_numbers: HashMap<u16, u32>,
}

impl TelemetryReports {
    pub fn new(domain: u16) -> TelemetryReports {
        TelemetryReports { domain, next_numbers: HashMap::new() }
    }

    /// The payload of a UDP datagram.
    pub fn encode(&mut self, report: &Report, build: u32) -> Vec<u8> {
        const VERSION: u32 = 2;
        const INT_WITH_ETHERNET: u32 = 0x13;
        const DROPPED: u32 = 0x80;
        const TRACKED_FLOW: u32 = 0x20;
        const INTERFACES: u32 = 0x4000;
        const BUILD_AND_STATEMENTS: u32 = 0xC000;
        /// The lengths have eight bits.
        const MOST_STATEMENTS: usize = 128;
        const MOST_FRAME_WORDS: usize = 64;

        let next = self.next_numbers.entry(report.switch_id).or_default();
        let number = std::mem::replace(next, (*next + 1) % (1 << 22));
        let ports = u32::from(report.ingress_port) << 16 | u32::from(report.egress_port);
        let statements = report.fired.iter().take(MOST_STATEMENTS).map(|it| it.statement as u32);
        let metadata: Vec<u32> = [ports, build].into_iter().chain(statements).collect();
        let frame_words = report.frame.len().div_ceil(4).min(MOST_FRAME_WORDS);
        let length = (2 + metadata.len() + frame_words) as u32;
        let flags = TRACKED_FLOW | if report.dropped { DROPPED } else { 0 };
        let headers = [
            VERSION << 28 | number,
            report.switch_id.into(),
            INT_WITH_ETHERNET << 24 | length << 16 | (metadata.len() as u32) << 8 | flags,
            INTERFACES << 16 | u32::from(self.domain),
            BUILD_AND_STATEMENTS << 16,
        ];
        let frame = report.frame.iter().copied().chain([0; 3]).take(4 * frame_words);
        headers.into_iter().chain(metadata).flat_map(u32::to_be_bytes).chain(frame).collect()
    }
}
