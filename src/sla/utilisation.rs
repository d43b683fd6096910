//! The load on each link, as the network is and after each single failure.
//!
//! A route that a failure breaks gives way to the shortest paths that pass the same middleboxes.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Stream;
use super::failures::{Exposure, MAX_SETS};
use super::finding::{Detail, Finding, QueryResult, relative};
use super::middlebox::Combinations;
use super::model::FlowModel;
use super::paths::{Fate, Gap, Path, Paths};
use super::performance::{Lane, Place, States};
use super::query::Failures;
pub use super::reroute::Failure;
use super::reroute::{Detour, Graph};
use super::sum::Sum;
use crate::network::quantity::Distribution;
use crate::verify::failures::{LinkId, sets_of};

/// In how many combinations of states every failure is tried.
const MAX_COMBINATIONS: usize = 1024;

/// One flow between two hosts.
struct Load<'m> {
    flow: usize,
    pair: (usize, usize),
    rate: &'m Distribution,
    mean: f64,
    is_spread: bool,
    paths: &'m [Path],
    exposure: &'m Exposure,
}

/// For each lane, the loads on it by their positions, and the share of each.
type Lanes = BTreeMap<Lane, Vec<(usize, f64)>>;

/// A link's worst case so far.
struct Peak {
    load: f64,
    failure: Option<Failure>,
    /// The links that the switches know to be down.
    down: Vec<LinkId>,
    states: States,
    largest: usize,
    flows: usize,
}

struct LinkLoads<'m> {
    model: &'m FlowModel<'m>,
    graph: Graph<'m>,
    loads: Vec<Load<'m>>,
    at_most: f64,
    chance: Option<f64>,
    peaks: BTreeMap<Lane, Peak>,
    /// The highest utilisation so far.
    highest: f64,
    severing: BTreeSet<Failure>,
    /// The links that are down in the case being examined.
    down: Vec<LinkId>,
}

pub fn answer<'m>(
    model: &'m FlowModel,
    (at_most, chance): (f64, Option<f64>),
    failures: Failures,
) -> QueryResult<'m> {
    let (mut outcome, mut loads) = (QueryResult::default(), Vec::new());
    for (at, flow) in model.traffic.flows.iter().enumerate() {
        let Some(rate) = flow.load.as_deref() else { continue };
        let (mean, is_spread) = (rate.mean(), flow.is_spread);
        for &pair in &flow.pairs {
            let stream = Stream::new(flow, pair, None);
            model.note_gap(&stream, &mut outcome);
            let Paths { paths, exposure, .. } = &model.streams[&stream];
            loads.push(Load { flow: at, pair, rate, mean, is_spread, paths, exposure });
        }
    }
    let middleboxes = &model.performance.middleboxes;
    let met = loads.iter().flat_map(|it| it.paths).flat_map(|it| &it.states).map(|it| it.0);
    let steers =
        |switch: &usize| middleboxes[switch].states.iter().any(|it| !it.forward.is_empty());
    let boxes = BTreeSet::from_iter(met.filter(steers));
    let combinations = Combinations::of(&Vec::from_iter(boxes.iter().map(|it| &middleboxes[it])));
    if combinations.iter().len() > MAX_COMBINATIONS {
        let reason =
            format!("middleboxes forward in over {MAX_COMBINATIONS} combinations of states");
        outcome.gap = Some(Gap::Cut(reason, None));
    }
    let (graph, peaks, severing) =
        (Graph::new(model.performance.topology), BTreeMap::new(), BTreeSet::new());
    let mut survey = LinkLoads {
        model,
        graph,
        loads,
        at_most,
        chance,
        peaks,
        highest: 0.0,
        severing,
        down: Vec::new(),
    };
    let links = Vec::from_iter(model.failures.links.keys().copied());
    let sets = sets_of(&links, model.failures.most, MAX_SETS).unwrap_or_else(|| {
        outcome.gap = Some(Gap::Cut(format!("links can fail in over {MAX_SETS} ways"), None));
        vec![Vec::new()]
    });
    for states in combinations.iter().take(MAX_COMBINATIONS) {
        let states = boxes.iter().copied().zip(states.iter().copied()).collect();
        for down in &sets {
            // The query's own failures, which a controller mends, come on a network that is whole.
            let failures =
                if down.is_empty() { failures } else { Failures { links: false, switches: false } };
            survey.down.clone_from(down);
            survey.examine(&states, failures);
        }
    }
    let peaks = std::mem::take(&mut survey.peaks);
    // Only a link that is over the bound, or the busiest, is sure to have its true peak.
    let floor = survey.highest;
    for (lane, peak) in peaks {
        let value = peak.load / survey.capacity(lane).unwrap_or(f64::INFINITY);
        if value > at_most || value >= floor {
            outcome.findings.push(survey.finding(lane, &peak, value));
        }
    }
    QueryResult { severing: survey.severing.len(), ..outcome }
}

impl<'m> Load<'m> {
    /// One path for each route that the load can take in these states, with these links down.
    fn routes(&self, states: &States, down: &[LinkId]) -> Vec<&'m Path> {
        let agrees = |own: &(usize, usize)| states.iter().all(|it| it.0 != own.0 || it == own);
        let mut paths = Vec::from_iter(self.paths.iter().filter(|it| it.states.iter().all(agrees)));
        let down = self.exposure.narrowed(down);
        paths.retain(|it| it.under.contains(&down) || down.is_empty() && it.failed.is_empty());
        paths.sort_by_key(|it| (&it.route, it.fate != Fate::Delivered));
        paths.dedup_by_key(|it| &it.route);
        paths
    }
}

impl<'m> LinkLoads<'m> {
    fn capacity(&self, lane: Lane) -> Option<f64> {
        self.model.performance.topology.links[lane.link()].bits_per_second.map(|it| it as f64)
    }

    /// The failures that would break a route.
    fn weak_points(&self, path: &'m Path) -> impl Iterator<Item = Failure> + use<'m> {
        self.model.performance.places(&path.route).filter_map(|place| match place {
            Place::Host(_) => None,
            Place::Switch(switch) => Some(Failure::Switch(switch)),
            Place::Lane(lane) => Some(Failure::Link(lane.link())),
        })
    }

    fn examine(&mut self, states: &States, failures: Failures) {
        let routes = Vec::from_iter(self.loads.iter().map(|it| it.routes(states, &self.down)));
        let (mut usual, mut victims) = (Lanes::new(), BTreeMap::<Failure, BTreeSet<usize>>::new());
        for (at, paths) in routes.iter().enumerate() {
            self.add(at, paths, None, &mut usual);
            for failure in paths.iter().flat_map(|it| self.weak_points(it)) {
                if if matches!(failure, Failure::Link(_)) {
                    failures.links
                } else {
                    failures.switches
                } {
                    victims.entry(failure).or_default().insert(at);
                }
            }
        }
        usual.iter().for_each(|(&lane, shares)| self.weigh(lane, shares, None, states));
        for (failure, victims) in victims {
            let mut moved = Lanes::new();
            victims.iter().for_each(|&at| self.add(at, &routes[at], Some(failure), &mut moved));
            for (lane, mut shares) in moved {
                let others = usual.get(&lane).into_iter().flatten();
                shares.extend(others.filter(|it| !victims.contains(&it.0)));
                self.weigh(lane, &shares, Some(failure), states);
            }
        }
    }

    /// The sender, each middlebox of the route that has not failed, and the receiver.
    fn stops(&self, path: &Path, failure: Failure) -> Vec<Place> {
        let performance = self.model.performance;
        let is_stop = |place: &Place| match *place {
            Place::Switch(it) => {
                performance.middleboxes.contains_key(&it) && failure != Failure::Switch(it)
            }
            other => matches!(other, Place::Host(_)),
        };
        performance.places(&path.route).filter(is_stop).collect()
    }

    fn legs(&mut self, stops: &[Place], failure: Failure) -> Option<Vec<Detour>> {
        let legs = stops.windows(2).map(|it| self.graph.detour([it[0], it[1]], failure));
        let legs = legs.collect::<Option<_>>();
        self.severing.extend(legs.is_none().then_some(failure));
        legs
    }

    /// Puts a load on the lanes that it takes.
    fn add(&mut self, at: usize, paths: &[&'m Path], failure: Option<Failure>, lanes: &mut Lanes) {
        // A copy goes with its original, so a load that has copies is not divided.
        let is_spread = self.loads[at].is_spread && paths.iter().all(|it| it.fate != Fate::Copy);
        let (mut total, mut detours) = (BTreeMap::<Lane, f64>::new(), FxHashMap::default());
        for &path in paths {
            let mut own = BTreeMap::<Lane, f64>::new();
            match failure.filter(|&failure| self.weak_points(path).any(|it| it == failure)) {
                None => path.route.iter().for_each(|&lane| *own.entry(lane).or_default() += 1.0),
                Some(failure) if path.fate == Fate::Delivered => {
                    let known = detours.entry(self.stops(path, failure));
                    let legs = known.or_insert_with_key(|stops| self.legs(stops, failure));
                    for &(lane, share) in legs.iter().flatten().flat_map(|it| &it.shares) {
                        *own.entry(lane).or_default() += if is_spread { share } else { 1.0 };
                    }
                }
                Some(_) => {}
            }
            for (lane, share) in own {
                let total = total.entry(lane).or_default();
                *total =
                    if is_spread { *total + share / paths.len() as f64 } else { total.max(share) };
            }
        }
        total
            .into_iter()
            .for_each(|(lane, share)| lanes.entry(lane).or_default().push((at, share)));
    }

    fn weigh(
        &mut self,
        lane: Lane,
        shares: &[(usize, f64)],
        failure: Option<Failure>,
        states: &States,
    ) {
        let Some(capacity) = self.capacity(lane) else { return };
        let mean = |&(at, share): &(usize, f64)| self.loads[at].mean * share;
        let known = self.peaks.get(&lane).map(|it| it.load);
        let load = match self.chance {
            None => shares.iter().map(mean).sum(),
            Some(chance) => {
                let sum: Sum =
                    shares.iter().map(|&(at, share)| (self.loads[at].rate, share)).collect();
                let floor = (capacity * self.at_most.min(self.highest)).max(known.unwrap_or(0.0));
                if !self.peaks.is_empty() && sum.ceiling(chance) <= floor {
                    return;
                }
                sum.passed_with(chance)
            }
        }
        // To the bit a second, so that shares which add up to the bound do not pass it.
        .round();
        if known.is_none_or(|known| load > known) {
            let largest =
                shares.iter().rev().max_by(|a, b| mean(a).total_cmp(&mean(b))).map_or(0, |it| it.0);
            let (states, flows) = (states.clone(), shares.len());
            self.peaks.insert(
                lane,
                Peak { load, failure, down: self.down.clone(), states, largest, flows },
            );
            self.highest = self.highest.max(load / capacity);
        }
    }

    fn finding(&mut self, lane: Lane, peak: &Peak, value: f64) -> Finding<'m> {
        let &Peak { load, failure, largest, flows, .. } = peak;
        let mut route = vec![lane];
        for path in self.loads[largest].routes(&peak.states, &peak.down) {
            let taken = match failure
                .filter(|&failure| self.weak_points(path).any(|it| it == failure))
            {
                None => path.route.clone(),
                Some(failure) => {
                    let legs = self.legs(&self.stops(path, failure), failure).unwrap_or_default();
                    legs.iter().flat_map(|leg| self.graph.example(leg, lane)).collect()
                }
            };
            if taken.contains(&lane) {
                route = taken;
                break;
            }
        }
        let (states, fate, rates) = (peak.states.clone(), Fate::Delivered, Vec::new());
        Finding {
            flow: self.loads[largest].flow,
            pair: self.loads[largest].pair,
            path: Cow::Owned(Path {
                route,
                states,
                fate,
                rates,
                mean_latency: 0.0,
                packet: None,
                failed: peak.down.clone(),
                under: BTreeSet::new(),
            }),
            value,
            slack: relative(self.at_most - value, self.at_most),
            is_violation: value > self.at_most * (1.0 + 1e-12),
            bottleneck: Some(Place::Lane(lane)),
            detail: Detail::Load { failure, load, flows },
        }
    }
}
