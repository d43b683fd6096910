//! What a network emitted, as text that can be compared and kept.

use std::ops::Range;

use tpc::driver::build::Deployment;
use tpc::driver::run::Emission;
use tpc::network::topology::Topology;
use tpc::report::FIXED_BYTES;

/// A report's build number changes with any edit to the generated P4, comments included.
const BUILD_NUMBER: Range<usize> = 15..19;

/// The bytes that hold readings of a real clock, which no two runs share.
#[derive(Clone, Copy, Default)]
pub struct Blur {
    /// The telemetry, and the values in reports.
    pub telemetry: bool,
    pub frame: Option<ClockFinder>,
}

/// Finds the readings in a frame's own bytes, from its EtherType on.
type ClockFinder = fn(&[u8]) -> Vec<Range<usize>>;

pub struct Transcriber<'a> {
    pub topology: &'a Topology,
    pub deployment: &'a Deployment,
    pub blur: Blur,
}

impl Transcriber<'_> {
    pub fn transcribe(&self, heading: &str, packets: &[Vec<Emission>]) -> String {
        let mut text = format!("# {heading}\n");
        for (index, emissions) in packets.iter().enumerate() {
            text += &format!("packet {}\n", index + 1);
            text.extend(self.lines(emissions.iter()).iter().map(|line| format!("  {line}\n")));
        }
        text
    }

    /// Sorted, since BMv2's threads emit copies in any order.
    pub fn lines<'a>(&self, emissions: impl Iterator<Item = &'a Emission>) -> Vec<String> {
        let mut lines: Vec<String> = emissions.map(|emission| self.line(emission)).collect();
        lines.sort();
        lines
    }

    fn line(&self, emission: &Emission) -> String {
        let mut digits = hex::encode(&emission.frame);
        for bytes in self.blurred(emission) {
            digits.replace_range(2 * bytes.start..2 * bytes.end, &"..".repeat(bytes.len()));
        }
        format!("{}-p{} {digits}", self.topology.switches[emission.switch].name, emission.port)
    }

    fn blurred(&self, Emission { switch, port, frame }: &Emission) -> Vec<Range<usize>> {
        let report = self.deployment.report_in(self.topology, *switch, *port, frame);
        let (added, mut ranges) = match &report {
            Some(report) => (frame.len() - report.frame.len(), vec![BUILD_NUMBER]),
            None => (self.deployment.telemetry_in(frame), Vec::new()),
        };
        let stamp = self.deployment.manifest.as_ref().and_then(|it| it.stamp);
        let has_type = report.is_some() || stamp.is_none_or(|it| added == 0 || added >= it.bytes);
        if self.blur.telemetry && added > 0 {
            let end = if has_type { 12 + added } else { 14 + added };
            ranges.push(if report.is_some() { FIXED_BYTES..added } else { 14..end });
        }
        let own = frame.get(12 + added..).filter(|_| has_type);
        if let (Some(find), Some(own)) = (self.blur.frame, own) {
            ranges.extend(find(own).iter().map(|it| 12 + added + it.start..12 + added + it.end));
        }
        ranges
    }
}

/// Where two transcripts part, if they do.
pub fn first_difference(simulated: &str, real: &str) -> Option<String> {
    let (simulated, real): (Vec<_>, Vec<_>) = (simulated.lines().collect(), real.lines().collect());
    let index =
        (0..simulated.len().max(real.len())).find(|&it| simulated.get(it) != real.get(it))?;
    let latest = |start| real[..index].iter().rfind(|line| line.starts_with(start)).unwrap_or(&"");
    let line =
        |lines: &[&str]| lines.get(index).map_or("(nothing more)", |it| it.trim()).to_owned();
    Some(format!(
        "the simulator and BMv2 differ after {} {}\nsimulator: {}\nBMv2:      {}",
        latest("#"),
        latest("packet"),
        line(&simulated),
        line(&real),
    ))
}
