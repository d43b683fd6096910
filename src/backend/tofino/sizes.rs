//! How many bytes the checker adds to a packet inside the chip, and the lengths without them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Hop;
use super::arrive::Carried;
use super::findings::Finding;
use super::map::{Mapped, Refusal};
use super::words::Words;
use crate::arch::tna::FCS_BYTES;
use crate::backend::Encapsulation;
use crate::backend::stamp::CLASSES;
use crate::place::term::Phase;
use crate::report::FIXED_BYTES;

const MIRROR_HEADER_BYTES: usize = 32;
const MARK_BYTES: usize = 1;
const PORTS_BYTES: usize = 4;
const SESSION_BYTES: usize = 2;
/// What starts a frame that recirculates.
const ROUND_BYTES: usize = 14;
/// The parser can pass over another build's telemetry if it is shorter than this.
const FOREIGN_BYTES: usize = 128;

pub struct Sizes {
    /// The bridge and the state, which go with every copy and round every recirculation.
    trace: usize,
    findings: usize,
    telemetry: Vec<usize>,
    /// Those that a copy can be rid of.
    tags: Vec<usize>,
    /// The program's own mirror headers, and the longest in egress.
    headers: Vec<usize>,
    longest_in_egress: Option<usize>,
}

/// The tags of one length, which egress can take off a mirror's copy.
pub struct CopiedTag {
    /// Of a stamp's 16 bits.
    value: u16,
    mask: u16,
    bytes: usize,
    is_long: bool,
}

impl CopiedTag {
    pub fn context(&self) -> Value {
        let [value, mask] = [self.value, self.mask].map(|it| format!("{it:#06X}"));
        json!({ "value": value, "mask": mask, "bytes": self.bytes, "is_long": self.is_long })
    }
}

/// Any build's with a stamp of one byte, and the longer ones that stand for `outs`.
pub fn copied_tags(outs: &[Words]) -> impl Iterator<Item = CopiedTag> {
    let short = CLASSES.into_iter().filter(|it| it.encapsulation == Encapsulation::Tag).map(|it| {
        let [value, mask] = [it.first, it.mask()].map(|it| u16::from(it) << 8);
        CopiedTag { value, mask, bytes: it.bytes(), is_long: false }
    });
    let long = outs.iter().filter_map(|it| it.stamp.as_tag()).filter(|it| it.bits == 16);
    let long = BTreeSet::from_iter(long.map(|it| (it.class(), it.bytes))).into_iter();
    short.chain(long.map(|((value, mask), bytes)| CopiedTag { value, mask, bytes, is_long: true }))
}

impl Sizes {
    pub fn new(
        hop: &Hop,
        carried: &[Carried],
        state: &Words,
        outs: &[Words],
        findings: &[Finding],
    ) -> Mapped<Sizes> {
        let bridge = 16
            + 16 * u32::from(hop.reads_length(Phase::Arrival))
            + carried.iter().map(Carried::added_bits).sum::<u32>();
        let (sites, on_links) =
            (&hop.pipe.mirrors.sites, if hop.is_bridge() { outs } else { &outs[..1] });
        let sizes = Sizes {
            trace: (bridge + state.fields.iter().sum::<u32>()) as usize / 8,
            findings: findings.iter().map(Finding::bits).sum::<u32>() as usize / 8,
            telemetry: on_links.iter().flat_map(|it| it.stamp.forms()).map(|it| it.bytes).collect(),
            tags: copied_tags(outs).filter(|_| hop.reads_tags).map(|it| it.bytes).collect(),
            headers: hop.pipe.mirrors.header_sizes().collect(),
            longest_in_egress: hop.pipe.mirrors.longest_in_egress(),
        };
        let needed = sites
            .iter()
            .map(|site| site.bytes + sizes.added(1 + u8::from(site.is_in_egress), site.bytes));
        match needed.max().filter(|&bytes| bytes > MIRROR_HEADER_BYTES) {
            None => Ok(sizes),
            Some(bytes) => Err(Refusal::too_large(format!(
                "the program's mirrored copies are checked too, so a mirror's header would need {bytes} \
                 bytes, and it has {MIRROR_HEADER_BYTES}"
            ))),
        }
    }

    /// What the checker adds to a mirror's header of `bytes`, by the copy's `tpc_origin`.
    fn added(&self, origin: u8, bytes: usize) -> usize {
        let filler = self.longest_in_egress.unwrap_or(0).saturating_sub(bytes);
        MARK_BYTES
            + self.trace
            + match origin {
                1 => 0,
                2 => self.before_trace() + filler,
                _ => filler + self.report(),
            }
    }

    /// The part of an egress mirror's header that serves a report.
    fn before_trace(&self) -> usize {
        PORTS_BYTES + self.findings + SESSION_BYTES
    }

    fn report(&self) -> usize {
        FIXED_BYTES + self.findings
    }

    fn round(&self) -> usize {
        ROUND_BYTES + self.trace
    }

    /// The rows of `tpc_lengths`. `any_foreign` asks for those of every other build's telemetry too.
    fn lengths(&self, any_foreign: bool) -> Vec<Value> {
        let row = |key: String, ours: usize, theirs: usize| {
            let frame = ours + theirs + FCS_BYTES as usize;
            json!({ "key": key, "for_program": (0x10000 - ours) & 0xFFFF, "for_property": 0x10000 - frame })
        };
        let distinct = |mut all: Vec<usize>| {
            all.sort_unstable();
            all.dedup();
            all
        };
        let own = [0, self.round()].into_iter().chain(self.telemetry.iter().copied());
        let removed = own.clone().chain((0..FOREIGN_BYTES).filter(|_| any_foreign)).collect();
        let has_copies = !self.headers.is_empty();
        let originals = distinct(removed).into_iter().map(|bytes| {
            row(
                if has_copies { format!("({bytes}, 0, _, _)") } else { bytes.to_string() },
                bytes,
                0,
            )
        });
        let prefixes = CLASSES.iter().filter(|it| it.encapsulation == Encapsulation::Prefix);
        let skipped =
            distinct(own.chain(prefixes.map(|it| it.bytes())).chain(self.tags.clone()).collect());
        let origins = 1..=if self.longest_in_egress.is_some() { 3 } else { 1 };
        let kinds =
            origins.flat_map(|origin| self.headers.iter().map(move |&bytes| (origin, bytes)));
        let copies = kinds.flat_map(|(origin, header)| {
            skipped.iter().map(move |&bytes| {
                row(
                    format!("(_, {origin}, {bytes}, {header})"),
                    self.added(origin, header) + bytes,
                    header,
                )
            })
        });
        originals.chain(copies).collect()
    }

    /// The templates' `sizes`.
    pub fn context(&self, program_reads_length: bool) -> Value {
        let longest = self.longest_in_egress.unwrap_or(0);
        let headers = self
            .headers
            .iter()
            .map(|&bytes| json!({ "bytes": bytes, "filler": longest.saturating_sub(bytes) }));
        json!({
            "round": self.round(),
            "report": self.report(),
            "before_trace": self.before_trace(),
            "relayed_bits": 8 * (self.trace + longest),
            "headers": headers.collect::<Value>(),
            "lengths": self.lengths(program_reads_length),
        })
    }
}
