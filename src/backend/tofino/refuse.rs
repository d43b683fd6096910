//! Telling what the chip cannot do, at the line of the property that asks for it.

use super::findings::{self, Finding};
use super::lower::{Lowered, lower};
use super::map::{Mapped, Refusal};
use super::words::Words;
use super::{Hop, Link};
use crate::arch::tna::Chip;
use crate::backend::interface::Framing;
use crate::backend::names::{Names, USUAL_PREFIX};
use crate::backend::policy::Policy;
use crate::backend::stamp::Stamp;
use crate::place::{Check, Machine, Workspace};
use crate::source::Diagnostic;

/// Of Tofino 1's 4096 in ordinary containers; the forwarding program needs its share.
const MAX_VARIABLE_BITS: u32 = 2560;

/// Refuses a machine that `link`'s chip cannot run.
pub fn check(
    link: &Link,
    framing: &Framing,
    space: &Workspace,
    machine: &Machine,
) -> Result<(), Diagnostic> {
    let (mut names, policy) = (Names::new(USUAL_PREFIX, []), Policy::new(framing.request));
    let stamp = Stamp::for_fabric(machine, 0, framing.encapsulation, framing.saving, None);
    let outs = Vec::from_iter(stamp.forms().map(|it| Words::new(machine, it, &names)));
    link.pipes.iter().try_for_each(|pipe| {
        let hop = Hop::new(link, pipe, framing, space, machine, &policy);
        lower_or_explain(&hop, link.chip, &outs, &mut names).map(drop)
    })
}

pub(super) fn lower_or_explain(
    hop: &Hop,
    chip: Chip,
    outs: &[Words],
    names: &mut Names,
) -> Result<(Vec<Finding>, Lowered), Diagnostic> {
    attempt(hop, chip, outs, names).map_err(|refusal| {
        let alone = (refusal.span.is_none() && !hop.is_bridge())
            .then(|| culprit(hop, chip, &outs[..1]))
            .flatten();
        let Refusal { reason, way_out, span } = alone.unwrap_or(refusal);
        // Otherwise it is all the properties together that are too much.
        let last =
            hop.machine.checks.last().map(|it| hop.space.catalog.statements[it.statement].property);
        let span = span.unwrap_or(hop.monitors[last.unwrap_or(0)].span);
        Diagnostic::error("this does not fit a Tofino").at(span, reason).hint(way_out)
    })
}

fn attempt(
    hop: &Hop,
    chip: Chip,
    outs: &[Words],
    names: &mut Names,
) -> Mapped<(Vec<Finding>, Lowered)> {
    let findings = findings::arrange(&hop.space.terms, hop.whole, hop.shares_mirror)?;
    let lowered = lower(hop, outs, &findings, names)?;
    let sides = [&lowered.ingress, &lowered.egress];
    let stages = sides.iter().map(|code| code.stages.count()).max().unwrap_or(0);
    let room = if chip == Chip::Tofino1 { 12 } else { 20 };
    if stages > room {
        return Err(Refusal::too_large(format!(
            "this needs {stages} stages, and the chip has {room}"
        )));
    }
    let variables =
        sides.iter().flat_map(|code| &code.variables).map(|it| it.bits.next_multiple_of(8));
    // Ingress holds the telemetry once, and egress twice.
    match variables.sum::<u32>() + 3 * hop.whole.wire_bits() {
        bits if bits > MAX_VARIABLE_BITS => Err(Refusal::too_large(format!(
            "this holds {bits} bits at once, and a checker may have {MAX_VARIABLE_BITS}"
        ))),
        _ => Ok((findings, lowered)),
    }
}

/// The first part of the machine that fails when it is all that the hop does.
fn culprit(hop: &Hop, chip: Chip, outs: &[Words]) -> Option<Refusal> {
    let (catalog, machine) = (&hop.space.catalog, hop.machine);
    let mut idle = Machine { states: machine.states.clone(), ..Machine::default() };
    idle.states.iter_mut().for_each(|state| state.next = state.term);
    let sensing = Machine { accesses: machine.accesses.clone(), ..idle.clone() };
    let sensors = (0..machine.accesses.len()).map(|last| {
        let part = Machine { accesses: machine.accesses[..=last].to_vec(), ..idle.clone() };
        (catalog.sensors[machine.accesses[last].sensor].span, part)
    });
    let checks = machine.checks.iter().map(|check: &Check| {
        (
            catalog.statements[check.statement].span,
            Machine { checks: vec![check.clone()], ..sensing.clone() },
        )
    });
    let states = machine.states.iter().enumerate().filter_map(|(at, state)| {
        let monitor = &hop.monitors[*state.owners.first()?];
        let declared = monitor.variables.iter().find(|variable| variable.name == state.name);
        let mut part = sensing.clone();
        part.states[at].next = state.next;
        Some((declared.map_or(monitor.span, |variable| variable.span), part))
    });
    sensors.chain(checks).chain(states).find_map(|(span, part)| {
        let alone = Hop { whole: &part, machine: &part, handed: &[], ..*hop };
        Some(attempt(&alone, chip, outs, &mut Names::new(USUAL_PREFIX, [])).err()?.at(span))
    })
}
