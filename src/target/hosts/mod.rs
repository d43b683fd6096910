//! The checker on a host: what all its kinds share, and the choice among them.

mod check;
mod framing;
mod model;

use std::collections::BTreeSet;

use indexmap::IndexMap;

pub use check::{HostCheck, Verdict};
pub use framing::{ETHERNET_BYTES, Framing};
pub use model::{BURST_NS, Judgement, Model, NO_PORT};

use super::manifest::HostEntry;
use super::{LinkedProgram, Request, pna, xdp};
use crate::network::topology::Checker;
use crate::place::{Machine, Plan};
use crate::source::Diagnostic;

/// BMv2 lets a packet grow by 512 bytes in one switch. This leaves the user's program its share.
const MAX_HANDED_BYTES: u32 = 384;

/// Refuses a hand-off that a leaf cannot add to a frame.
pub fn check_size(plan: &Plan, request: &Request) -> Result<(), Diagnostic> {
    let bytes = plan.host.as_ref().map_or(0, Machine::wire_bits).div_ceil(8);
    if bytes <= MAX_HANDED_BYTES {
        return Ok(());
    }
    let error = Diagnostic::error(format!("a leaf would hand {bytes} bytes to its hosts"));
    let label = format!("the most is {MAX_HANDED_BYTES}");
    let error = request.monitors.iter().take(1).fold(error, |it, first| it.at(first.span, &label));
    Err(error.hint("read fewer or narrower fields and sensors on the last hop"))
}

/// The files of XDP hosts, and the manifest's entry for every checker host. A NIC's files need its
/// own program too, and come from [`pna::NicProgram`].
pub fn build(
    check: &HostCheck,
    request: &Request,
) -> Result<(Vec<LinkedProgram>, IndexMap<String, HostEntry>), Diagnostic> {
    let (mut files, mut entries) = (Vec::new(), IndexMap::new());
    let leaves_of = |kind| -> BTreeSet<usize> {
        request.topology.checkers.iter().filter(|it| it.kind == kind).map(|it| it.switch).collect()
    };
    files.extend(xdp::files(check, request.topology, leaves_of(Checker::Xdp))?);
    for host in &request.topology.checkers {
        let switch = request.topology.switches[host.switch].name.clone();
        let (program, loaded) = match host.kind {
            Checker::Pna => pna::file_names(request.topology, host),
            Checker::Xdp => (xdp::PROGRAM_FILE.to_owned(), xdp::entries_file(&switch)),
        };
        let entry =
            HostEntry { checker: host.kind, switch, port: host.port, program, entries: loaded };
        entries.insert(host.name.clone(), entry);
    }
    Ok((files, entries))
}
