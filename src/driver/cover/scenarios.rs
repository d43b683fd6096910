//! What the scenarios exercise.

use std::collections::BTreeSet;

use super::report::Statement;
use crate::cover::facts::{FactId, Facts};
use crate::cover::usage::possible;
use crate::driver::build::Builder;
use crate::driver::facts::Probe;
use crate::driver::proof::Subject;
use crate::driver::run::stages;
use crate::network::topology::Endpoint;
use crate::report::{Fired, Kind};
use crate::scenario::Scenario;
use crate::source::{Context, Reported, one_line};
use crate::verify::SymbolicInputs;
use crate::verify::logic::{Bit, Solver, Watch};
use crate::verify::property::SymbolicChecker;
use crate::verify::walk::Sender;

/// How much of a packet is held to decide which statics it makes a property read.
const MAX_KNOWN_BYTES: usize = 512;

/// The facts that packets meet in the simulator, and the statements that none of them fires.
pub fn simulate(
    cx: &mut Context,
    subject: &Subject,
    facts: &Facts,
    scenarios: &[Scenario],
) -> Result<(BTreeSet<FactId>, Vec<Statement>), Reported> {
    let mut unfired = Vec::new();
    for monitor in &subject.project.monitors {
        unfired.extend(monitor.alerts.iter().map(|alert| Statement {
            property: monitor.name.clone(),
            file: cx.sources.name(alert.span.file).to_owned(),
            line: cx.sources.line(alert.span),
            text: one_line(cx.sources.snippet(alert.span)),
            kind: if alert.rejects { Kind::Reject } else { Kind::Report },
            message: alert.message.clone(),
        }));
    }
    let (mut builder, mut met) = (Builder::new(&subject.project), BTreeSet::new());
    for scenario in scenarios {
        let deployment = builder.for_scenario(cx, scenario)?;
        let mut probe = Probe::new(cx, &mut builder, &deployment, facts)?;
        let stages = stages(cx, &mut builder, scenario, &deployment)?;
        for (sent, (host, frame)) in scenario.packets().enumerate() {
            if let Some(stage) = stages.iter().find(|it| it.sent == sent) {
                probe.enter(cx, &mut builder, stage)?;
            }
            let seen = probe.send(Endpoint::Host(host), frame);
            met.extend(seen.facts);
            unfired.retain(|statement| !seen.fired.iter().any(|it| is_of(it, statement)));
        }
    }
    Ok((met, unfired))
}

fn is_of(fired: &Fired, statement: &Statement) -> bool {
    (fired.kind, fired.property.as_ref(), &fired.message)
        == (statement.kind, Some(&statement.property), &statement.message)
        && fired.place.as_ref().is_some_and(|it| it.line == statement.line)
}

/// The statics that properties read for the scenarios' packets. Linking encodes these beyond
/// recognition, so they come from a walk. Nothing if time or room ran out.
pub fn statics(
    cx: &mut Context,
    subject: &Subject,
    (facts, watch): (&Facts, &Watch),
    scenarios: &[Scenario],
) -> Result<Option<Vec<FactId>>, Reported> {
    let mut read = Vec::new();
    if subject.project.monitors.iter().all(|it| it.statics.is_empty()) {
        return Ok(Some(read));
    }
    let is_plain = |it: &&Scenario| it.values.is_empty() && it.changed_switches().is_empty();
    let (plain, planted): (Vec<&Scenario>, Vec<_>) = scenarios.iter().partition(is_plain);
    for group in planted.chunks(1).chain([&plain[..]]).filter(|it| !it.is_empty()) {
        let mut project = subject.project.clone();
        project.setups = Builder::new(&subject.project).unlinked(cx)?.planted(cx, group[0])?.setups;
        project.values.overlay(&group[0].values);
        let max_hops = group.iter().filter_map(|it| it.max_hops).fold(subject.max_hops, u32::max);
        let changed = Subject { project, planted: None, max_hops, assumptions: Vec::new() };
        let (switches, properties) =
            (changed.switches(cx)?, changed.properties(cx, &changed.project.monitors)?);
        let (net, mut symbolic) = (&switches.net(), SymbolicInputs::new(Solver::Diagrams, watch));
        symbolic.is_idle = true;
        let (symbolic, logic) = (&symbolic, &symbolic.logic);
        let sender = Sender::new(symbolic, changed.project.topology.hosts.len());
        let packets = group.iter().flat_map(|it| it.sends_before_steps()).map(|send| {
            logic.and(sender.is(symbolic, send.host), is_packet(symbolic, &send.frame))
        });
        let sent = sender.share(symbolic, &net.sources(), logic.any(packets));
        let mut judge = SymbolicChecker::new(symbolic, net, &properties, max_hops);
        let path_state = judge.path_state();
        judge.reads = Some(Vec::new());
        net.walk(symbolic, &sent, (&mut judge, path_state), changed.loop_links());
        let reads = judge.reads.iter().flatten();
        read.extend(possible(
            symbolic,
            reads.filter_map(|it| Some((facts.static_read(&properties, it)?, it.when))),
        ));
        if logic.is_stopped() || watch.is_hurried() {
            return Ok(None);
        }
    }
    Ok(Some(read))
}

fn is_packet(symbolic: &SymbolicInputs, frame: &[u8]) -> Bit {
    let bytes = frame.iter().take(MAX_KNOWN_BYTES).enumerate();
    let bytes = bytes.map(|(at, &byte)| symbolic.logic.is(&symbolic.field(8 * at, 8), byte));
    symbolic.logic.all(bytes.chain([symbolic.logic.is(&symbolic.length, frame.len() as u64)]))
}
