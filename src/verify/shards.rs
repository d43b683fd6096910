//! Showing on several threads that nothing is wrong with a large network.
//!
//! Packets with different headers share no work in a walk, so each combination of headers is a proof
//! of its own. The first packet that is in any doubt ends them all, and leaves it to one whole proof.

use super::SymbolicInputs;
use super::logic::{Answer, Bit, Solver, Watch, number};
use super::property::{Property, SymbolicChecker};
use super::switch::PORT_BITS;
use super::threads::{SharedNet, on_threads};
use super::walk::{Net, Sender};

/// A smaller network is proved before threads would pay for themselves.
const LEAST_SWITCHES: usize = 32;
const MAX_HEADER_SHARDS: usize = 16;
/// About how many combinations of headers a router forwards. More threads also divide the hosts.
const BUSY_SHARDS: usize = 4;

pub struct ShardedProof<'a> {
    pub net: SharedNet<'a>,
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
        if jobs < 2 || self.net.snapshots.len() < LEAST_SWITCHES {
            return None;
        }
        let groups = (jobs / BUSY_SHARDS).max(1);
        let shard = |watch: &Watch, at| self.shard(watch, at / groups, at % groups, groups);
        let all = on_threads(watch, jobs, MAX_HEADER_SHARDS * groups, &shard);
        let all: Vec<Cleared> = all.into_iter().collect::<Option<_>>()?;
        let is_reached =
            (0..self.properties.len()).all(|at| all.iter().any(|it| it.is_reached[at]));
        (is_reached && all.iter().any(|it| it.forwards)).then_some(())?;
        all.into_iter().map(|it| it.longest).max_by_key(|it| it.0)
    }

    /// The packets of some combinations of headers, from one of `groups` of the hosts.
    fn shard(&self, watch: &Watch, headers: usize, group: usize, groups: usize) -> Option<Cleared> {
        let models = self.net.models()?;
        let net = &self.net.net(&models);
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
