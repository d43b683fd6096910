//! The longest path that today's entries give a packet, which the default `max_hops` must hold.
//!
//! Work is bounded by counts and never by time, so a build is the same on every machine.

use std::collections::HashMap;

use super::deployment::Deployment;
use super::simulator::Simulator;
use crate::driver::symbolic::Switches;
use crate::network::topology::{Endpoint, Topology};
use crate::project::Project;
use crate::scenario::ordinary_packets;
use crate::sim::{Event, EventKind, Network};
use crate::source::{Context, Diagnostic};
use crate::verify::SymbolicInputs;
use crate::verify::logic::{Bit, Solver, Watch};
use crate::verify::walk::Sender;

/// Work grows with the entries and links, unless hosts choose their own routes, which no budget covers.
const BASE_WORK: u64 = 2_000_000;
const WORK_PER_ENTRY: u64 = 6000;
/// A network with more entries and links would take many seconds.
const MAX_WALKED_SIZE: usize = 4096;
/// Up to this many switches, telemetry can afford a path through all of them.
const MAX_AFFORDED_SWITCHES: usize = 32;
const MAX_PROBES: usize = 4096;
/// The most that `path_length` can count.
const MAX_HOPS: usize = u8::MAX as usize;

/// The most checked switches that a host's packet comes to without looping, on the unlinked programs
/// and whatever `assume` says. Nothing if the project has no hosts, or cannot be run.
///
/// Where not every packet can be followed, a small network gets the number of its checked switches.
/// A large one gets the longest path among ordinary packets between its hosts, and a warning.
pub fn longest_forwarded_path(cx: &mut Context, project: &Project) -> Option<u32> {
    // What is wrong with the project is for the command itself to say.
    let quiet = &mut Context::default();
    project.require_network(quiet).ok()?;
    let deployment = Deployment::unlinked(quiet, project).ok()?;
    let network = Simulator::default().network(&project.topology, &deployment).ok()?;
    let checked = project.topology.switches.iter().filter(|it| it.checked).count();
    let longest = of_every_packet(project).unwrap_or_else(|| {
        let probed = of_probes(&project.topology, network);
        if checked <= MAX_AFFORDED_SWITCHES {
            return probed.max(checked);
        }
        cx.warn(
            Diagnostic::warning("the default `max_hops` rests on a sample of this network's paths")
                .note("following every packet would take too long")
                .hint("`tpc verify` finds the longest path; set `max_hops` to at least that"),
        );
        probed
    });
    Some(longest.min(MAX_HOPS) as u32)
}

fn of_every_packet(project: &Project) -> Option<usize> {
    let entries: usize = project.setups.iter().flatten().map(|it| it.commands.len()).sum();
    let size = entries + project.topology.links.len();
    if size > MAX_WALKED_SIZE {
        return None;
    }
    let switches = Switches::of(project).ok()?;
    let watch = Watch::with_budget(BASE_WORK + WORK_PER_ENTRY * size as u64);
    let (net, symbolic) = (switches.net(), &SymbolicInputs::new(Solver::Diagrams, &watch));
    let sender = Sender::any_host(symbolic, &net);
    let walk =
        net.walk(symbolic, &sender.share(symbolic, &net.sources(), Bit::TRUE), (&mut (), ()), 0);
    let (longest, _) = walk.longest(symbolic)?;
    (walk.gap(symbolic, !walk.looping).is_none() && !symbolic.logic.is_stopped()).then_some(longest)
}

/// Every pair of hosts if they are few, and else pairs at distances spread over the list of hosts.
fn of_probes(topology: &Topology, mut network: Network) -> usize {
    let hosts = &topology.hosts;
    let (senders, others) = (hosts.len().min(MAX_PROBES), hosts.len() - 1);
    let each = others.min(MAX_PROBES / senders);
    let pairs = (0..senders).flat_map(|at| {
        let from = at * hosts.len() / senders;
        (0..each).map(move |step| {
            (from, (from + 1 + (at + step * others / each) % others) % hosts.len())
        })
    });
    let lengths = pairs.filter_map(|(from, to)| {
        let frames = ordinary_packets(topology, from, to);
        frames.iter().filter_map(|frame| probe(topology, &mut network, from, frame)).max()
    });
    lengths.max().unwrap_or(0)
}

/// The most checked switches that a copy of the frame comes to. Nothing if one loops.
fn probe(topology: &Topology, network: &mut Network, from: usize, frame: &[u8]) -> Option<usize> {
    let (mut arrivals, mut loops) = (HashMap::<_, Vec<_>>::new(), false);
    network.inject(Endpoint::Host(from), network.now(), frame);
    network.run(&mut |event: Event| match event.kind {
        EventKind::Copied { parent, .. } => {
            arrivals.insert(event.copy, arrivals.get(&parent).cloned().unwrap_or_default());
        }
        EventKind::Arrived { switch, port, .. } => {
            let earlier = arrivals.entry(event.copy).or_default();
            loops |= earlier.contains(&(switch, port));
            earlier.push((switch, port));
        }
        _ => {}
    });
    let checked =
        |path: &Vec<(usize, _)>| path.iter().filter(|it| topology.switches[it.0].checked).count();
    arrivals.values().map(checked).max().filter(|_| !loops)
}
