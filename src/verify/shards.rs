//! Showing on several threads that nothing is wrong with a large network.
//!
//! Packets with different headers share no work in a walk, so each combination of headers is a proof
//! of its own. The first packet that is in any doubt ends them all, and leaves it to one whole proof.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::SymbolicInputs;
use super::failures::Failures;
use super::logic::{Answer, Bit, Solver, Watch, number};
use super::property::{Property, SymbolicChecker};
use super::snapshot::Snapshot;
use super::switch::{PORT_BITS, SwitchModel};
use super::walk::{Net, Sender};
use crate::network::topology::Topology;
use crate::p4::typed::Program;

/// A smaller network is proved before threads would pay for themselves.
const LEAST_SWITCHES: usize = 32;
const MAX_HEADER_SHARDS: usize = 16;
/// About how many combinations of headers a router forwards. More threads also divide the hosts.
const BUSY_SHARDS: usize = 4;
const STACK_BYTES: usize = 256 << 20;

pub struct ShardedProof<'a> {
    pub topology: &'a Topology,
    pub programs: Vec<&'a Program>,
    /// Each switch's program, and what it holds.
    pub snapshots: &'a [Option<(usize, Snapshot)>],
    pub failures: &'a Failures,
    pub assumptions: &'a [Property<'a>],
    pub properties: &'a [Property<'a>],
    pub max_hops: u32,
    pub is_idle: bool,
}

/// What is known of packets that violate nothing, and that were all followed to their end.
struct Cleared {
    is_reached: Vec<bool>,
    forwards: bool,
    longest: (usize, Vec<usize>),
}

impl ShardedProof<'_> {
    /// The longest path, if every property holds and is reached, and nothing loops.
    pub fn clear(&self, watch: &Watch, jobs: usize) -> Option<(usize, Vec<usize>)> {
        if jobs < 2 || self.snapshots.len() < LEAST_SWITCHES {
            return None;
        }
        let (watch, next) = (&watch.part(), AtomicUsize::new(0));
        let groups = (jobs / BUSY_SHARDS).max(1);
        let worker = || {
            let shards = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let shards =
                shards.take_while(|&at| at < MAX_HEADER_SHARDS * groups && !watch.is_stopped());
            Vec::from_iter(shards.map(|at| {
                let cleared = self.shard(watch, at / groups, at % groups, groups);
                (
                    at,
                    cleared.or_else(|| {
                        watch.stop();
                        None
                    }),
                )
            }))
        };
        let mut shards = std::thread::scope(|scope| {
            let spawn = |_| {
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok()
            };
            let (helpers, mut shards) = (Vec::from_iter((1..jobs).filter_map(spawn)), worker());
            for helper in helpers {
                shards
                    .extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            shards
        });
        shards.sort_by_key(|it| it.0);
        let all: Vec<Cleared> = shards.into_iter().map(|it| it.1).collect::<Option<_>>()?;
        let is_reached =
            (0..self.properties.len()).all(|at| all.iter().any(|it| it.is_reached[at]));
        (!watch.is_stopped() && is_reached && all.iter().any(|it| it.forwards)).then_some(())?;
        all.into_iter().map(|it| it.longest).max_by_key(|it| it.0)
    }

    /// The packets of some combinations of headers, from one of `groups` of the hosts.
    fn shard(&self, watch: &Watch, headers: usize, group: usize, groups: usize) -> Option<Cleared> {
        let models = self.programs.iter().map(|it| SwitchModel::new(it).ok());
        let models: Vec<SwitchModel> = models.collect::<Option<_>>()?;
        let switches = self.snapshots.iter().map(|it| it.as_ref().map(|it| (&models[it.0], &it.1)));
        let net = &Net::new(self.topology, switches.collect()).with_failures(self.failures.clone());
        let mut symbolic = SymbolicInputs::new(Solver::Diagrams, watch);
        symbolic.is_idle = self.is_idle;
        let (symbolic, logic) = (&symbolic, &symbolic.logic);
        let packets = with_headers(symbolic, net, headers)?;
        if !logic.may(packets) {
            let is_reached = vec![false; self.properties.len()];
            return Some(Cleared { is_reached, forwards: false, longest: (0, Vec::new()) });
        }
        let sender = Sender::any_host_or_cpu(symbolic, net);
        let sent = sender.share(symbolic, &net.sources(), packets);
        let own = &sent[sent.len() * group / groups..sent.len() * (group + 1) / groups];
        let sent =
            SymbolicChecker::new(symbolic, net, self.assumptions, self.max_hops).admitted(own);
        let (from_cpus, sent): (Vec<_>, Vec<_>) = sent.into_iter().partition(|it| it.0.is_cpu());

        let mut judge = SymbolicChecker::new(symbolic, net, self.properties, self.max_hops);
        let path_state = judge.path_state();
        judge.stops_at_a_breach = true;
        let walk = net.walk(symbolic, &sent, (&mut judge, path_state), 0);
        judge.mark_unfinished_unknown(&walk.endings);
        let controlled = net.walk(symbolic, &from_cpus, (&mut (), ()), 0);
        let breaches = judge.breaches.iter().chain(&judge.doubts).map(|it| it.when);
        let cuts = walk.cuts.iter().chain(&controlled.cuts).map(|it| it.when);
        let mut doubts = breaches.chain(cuts).chain([walk.looping, controlled.looping]);
        let is_clear =
            doubts.all(|it| !logic.may(it) || matches!(symbolic.solve(it), Answer::Impossible));
        is_clear.then_some(())?;
        Some(Cleared {
            is_reached: (0..self.properties.len()).map(|at| judge.is_reached(at)).collect(),
            forwards: walk.forwards(symbolic),
            longest: walk.longest(symbolic)?,
        })
    }
}

/// The packets of one of [`MAX_HEADER_SHARDS`] shards, by how one switch parses them. The deepest
/// come first, and the last shard also has whatever that switch gives up on.
fn with_headers(symbolic: &SymbolicInputs, net: &Net, shard: usize) -> Option<Bit> {
    let (switch, port) = net.sources().into_iter().find_map(|it| net.entrance(it))?;
    net.prepare(symbolic);
    let arrival = Net::first_arrival(symbolic, Bit::TRUE, number(port, PORT_BITS));
    let (logic, paths) = (&symbolic.logic, net.switch(symbolic, switch)?.parse(&arrival));
    let own =
        logic.any(paths.iter().rev().skip(shard).step_by(MAX_HEADER_SHARDS).map(|it| it.when));
    let rest = (shard + 1 == MAX_HEADER_SHARDS).then(|| !logic.any(paths.iter().map(|it| it.when)));
    Some(logic.or(own, rest.unwrap_or(Bit::FALSE)))
}
