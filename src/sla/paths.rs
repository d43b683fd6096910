//! The paths of one stream: each route, in each combination of states that allows it.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::failures::{Exposure, MAX_SETS};
use super::footprint::Footprint;
use super::middlebox::{Combinations, MAX_COMBINATIONS};
use super::performance::{Lane, Performance, Place, States};
use super::stream::{Stream, example, settled};
use super::tracer::{MAX_STEPS, Step, Tracer, Trail, is_in_state};
use crate::network::topology::Endpoint;
use crate::source::Span;
use crate::verify::failures::LinkId;
use crate::verify::logic::{Answer, Bit, Word, number};
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::switch::{Drop, PORT_BITS};
use crate::verify::walk::{End, Lineage, Net, Source, Visit, Walk};
use crate::verify::{Frame, SoftConstraints, SymbolicInputs};

/// The network as proofs see it.
pub struct Network<'a> {
    pub net: &'a Net<'a>,
    /// Each class in order, and then what is assumed of every packet.
    pub conditions: &'a [Property<'a>],
    pub max_hops: u32,
    pub loop_links: usize,
    pub new_inputs: &'a dyn Fn() -> SymbolicInputs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fate {
    Delivered,
    Dropped,
    /// On a failed link.
    Lost,
    /// At another host, or out of a port with no link.
    Astray,
    Looping,
    /// A further copy of a packet that is delivered. It only loads links.
    Copy,
}

/// The bandwidth of some packets on a path, and what sets it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    pub value: f64,
    pub place: Option<Place>,
    /// If it is a rate limit, the class that it is for.
    pub limit: Option<Option<usize>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    pub route: Vec<Lane>,
    pub states: States,
    pub fate: Fate,
    /// In ascending order. Only a path that delivers has any.
    pub rates: Vec<Rate>,
    pub mean_latency: f64,
    /// One of the packets, if they are lost.
    pub packet: Option<Vec<u8>>,
    /// The fewest links that must be down for packets to take it.
    pub failed: Vec<LinkId>,
    /// Each set of its stream's links under which they may, if a query needs those.
    pub(super) under: BTreeSet<Vec<LinkId>>,
}

/// Why some paths may be missing.
#[derive(Debug, Clone, PartialEq)]
pub enum Gap {
    Stopped,
    Cut(String, Option<Span>),
}

/// A stream with no packets has no paths.
#[derive(Default)]
pub struct Paths {
    pub paths: Vec<Path>,
    pub gap: Option<Gap>,
    pub(super) footprint: Footprint,
    pub(super) exposure: Exposure,
}

/// The packets that end alike after one route, each part with its steps.
type Endings = IndexMap<(Vec<Lane>, Fate), Vec<(Bit, Vec<Step>)>, FxBuildHasher>;

pub struct Finder<'f, 'a> {
    pub symbolic: &'a SymbolicInputs,
    pub network: &'a Network<'a>,
    pub performance: &'a Performance<'a>,
    /// By the switches whose states they are.
    pub(super) combinations: &'f mut FxHashMap<Vec<usize>, Combinations<'a>>,
    /// For each class, whether a packet has been found in it.
    pub is_matched: &'f mut [bool],
    /// Whether some query weighs paths against each other, under one set of failed links at a time.
    pub lists_failures: bool,
}

impl<'a> Finder<'_, 'a> {
    fn is_possible(&self, bit: Bit) -> bool {
        !matches!(self.symbolic.logic.solve(bit), Answer::Impossible)
    }

    pub fn find(&mut self, stream: &Stream) -> Paths {
        let (symbolic, logic, performance) =
            (self.symbolic, &self.symbolic.logic, self.performance);
        let Network { net, conditions, max_hops, loop_links, .. } = *self.network;
        let first = performance.lanes.get(&Endpoint::Host(stream.from));
        let Some((lane, Endpoint::Switch(switch, port))) =
            first.map(|&lane| (lane, lane.ends(net.topology)[1]))
        else {
            let reason =
                format!("`{}` has no link to a switch", net.topology.hosts[stream.from].name);
            return Paths { gap: Some(Gap::Cut(reason, None)), ..Paths::default() };
        };
        let source = Source { host: stream.from, switch, port };
        let mut judge = SymbolicChecker::new(symbolic, net, conditions, max_hops);
        let (frame, fits) = stream.frame(symbolic, net.topology);
        let (when, membership) = self.admit(&mut judge, stream, source, (&frame, fits));
        let frame = settled(symbolic, &frame, when);
        let (mut tracer, trail) = Tracer::new(
            (symbolic, performance),
            (conditions, &mut judge),
            frame.clone(),
            (lane, membership),
        );
        let walk = net.walk(symbolic, &[(source, when)], (&mut tracer, trail), loop_links);

        let mut found = Paths::default();
        if self.lists_failures {
            let exposure = Exposure::of(net, walk.visits.iter().map(|it| it.0));
            let reason = || format!("its links can fail in over {MAX_SETS} ways");
            found.gap = exposure.is_none().then(|| Gap::Cut(reason(), None));
            found.exposure = exposure.unwrap_or_default();
        }
        let (endings, unsettled) = self.endings(stream, &walk, &tracer);
        // Whether a copy is the one that is lost depends on what became of the others.
        let has_copies = walk.endings.iter().any(|it| !it.lineage.is_empty());
        let visited = walk.visits.iter().map(|it| it.0).filter(|_| has_copies);
        for ((route, fate), parts) in &endings {
            let on_route = performance.places(route).filter_map(|place| match place {
                Place::Switch(switch) => Some(switch),
                _ => None,
            });
            let switches = on_route.chain(visited.clone().filter(|_| *fate != Fate::Delivered));
            let boxes =
                BTreeSet::from_iter(switches.filter(|it| performance.middleboxes.contains_key(it)));
            for states in self.states(Vec::from_iter(boxes), &mut found.gap) {
                let path =
                    self.path((route, *fate), parts, states, (&tracer, &frame), &found.exposure);
                found.paths.extend(path);
            }
        }
        if !stream.is_addressed
            && net.failures.most == 0
            && found.paths.iter().any(|it| it.fate == Fate::Delivered)
        {
            found.paths.retain(|it| matches!(it.fate, Fate::Delivered | Fate::Copy));
        }
        if let Some(cut) = walk.gap(symbolic, unsettled) {
            found.gap = Some(Gap::Cut(cut.reason.clone(), cut.span));
        }
        if tracer.is_full() || logic.is_stopped() {
            let too_many = Gap::Cut(format!("its routes have over {MAX_STEPS} links"), None);
            found.gap = Some(if tracer.is_full() { too_many } else { Gap::Stopped });
            found.paths.clear();
        }
        Paths { footprint: tracer.footprint, ..found }
    }

    /// The packets of a stream, and which of them are in each policed class, as they are sent.
    fn admit(
        &mut self,
        judge: &mut SymbolicChecker,
        stream: &Stream,
        source: Source,
        (frame, fits): (&Frame, Bit),
    ) -> (Bit, Word) {
        let (symbolic, logic, net) = (self.symbolic, &self.symbolic.logic, self.network.net);
        let is_checked =
            |at: usize| net.topology.switches[at].checked && net.switches[at].is_some();
        let reader = net.entrance(source).filter(|it| is_checked(it.0));
        let any_other =
            || (0..net.switches.len()).find(|&at| is_checked(at)).map(|at| (at, source.port));
        let Some((switch, port)) = reader.or_else(any_other) else {
            let when = logic.and(fits, (stream.classes == [None; 2]).into());
            return (when, vec![Bit::FALSE; self.performance.policed.len()]);
        };
        let mut arrival = Net::first_arrival(symbolic, fits, number(port, PORT_BITS));
        arrival.frame = frame.clone();
        let visit = Visit { switch, hops: 1, lineage: Lineage::new(), arrival };
        let mut met = vec![Bit::FALSE; self.network.conditions.len()];
        let mut refused = Bit::FALSE;
        for (parser, (model, _)) in net.switch(symbolic, switch).iter().zip(net.switches[switch]) {
            for path in parser.parse(&visit.arrival) {
                refused =
                    logic.or(refused, logic.and(path.when, model.is_refused(logic, &path.memory)));
                for (at, met) in met.iter_mut().enumerate() {
                    let meets = judge.meets(at, &visit, &path.memory);
                    *met = logic.or(*met, logic.and(path.when, meets));
                }
            }
        }
        let required = stream.classes.iter().flatten().map(|&class| met[class]);
        let assumed = met[self.is_matched.len()..].iter().copied();
        let when = logic.all([fits, !refused].into_iter().chain(required).chain(assumed));
        for (class, &met) in met.iter().enumerate().take(self.is_matched.len()) {
            self.is_matched[class] =
                self.is_matched[class] || self.is_possible(logic.and(when, met));
        }
        (when, self.performance.policed.iter().map(|&class| met[class]).collect())
    }

    /// Also gives the packets of which more would have to be known if they had been cut short.
    fn endings(&self, stream: &Stream, walk: &Walk<Trail>, tracer: &Tracer) -> (Endings, Bit) {
        let (logic, mut endings) = (&self.symbolic.logic, Endings::default());
        let mut add = |when: Bit, steps: Vec<Step>, fate: Fate| {
            let route = steps.iter().map(|it| it.lane).collect();
            endings.entry((route, fate)).or_default().push((when, steps));
        };
        let is_delivery = |end| end == End::Host(stream.to);
        let delivered =
            logic.any(walk.endings.iter().filter(|it| is_delivery(it.end)).map(|it| it.when));
        let has_copies = walk.endings.iter().any(|it| !it.lineage.is_empty());
        // A stream with no addresses is what would arrive if no link had failed.
        let is_of_stream = match stream.is_addressed || self.network.net.failures.most == 0 {
            true => Bit::TRUE,
            false => Some(self.symbolic.when_intact(delivered))
                .filter(|&it| self.is_possible(it))
                .unwrap_or(Bit::TRUE),
        };
        let lacking = logic.and(is_of_stream, !delivered);
        for ending in &walk.endings {
            let steps = tracer.route(ending.path_state.step);
            if is_delivery(ending.end) {
                add(ending.when, steps, Fate::Delivered);
                continue;
            } else if has_copies {
                add(logic.and(ending.when, delivered), steps.clone(), Fate::Copy);
            }
            let fate = match ending.end {
                End::Dropped(Drop::LinkDown) => Fate::Lost,
                End::Dropped(_) => Fate::Dropped,
                End::Host(_) | End::Left => Fate::Astray,
            };
            add(logic.and(ending.when, lacking), steps, fate);
        }
        let cut = logic.any(walk.cuts.iter().map(|it| it.when));
        let mut endless = logic.all([cut, walk.looping, !delivered]);
        let unsettled = !endless;
        for &(when, last) in &tracer.crossings {
            if !logic.may(endless) {
                break;
            }
            let steps = tracer.route(last);
            let Some((last, earlier)) = steps.split_last() else { continue };
            if earlier.iter().any(|it| it.lane == last.lane) {
                add(logic.all([when, endless, is_of_stream]), steps, Fate::Looping);
                endless = logic.and(endless, !when);
            }
        }
        (endings, logic.or(unsettled, endless))
    }

    /// Each combination of states that these middleboxes can be in.
    fn states(&mut self, boxes: Vec<usize>, gap: &mut Option<Gap>) -> Vec<States> {
        let performance = self.performance;
        let combinations = self.combinations.entry(boxes.clone()).or_insert_with(|| {
            Combinations::of(&Vec::from_iter(boxes.iter().map(|it| &performance.middleboxes[it])))
        });
        if !combinations.is_complete {
            let reason =
                format!("a path's middleboxes have over {MAX_COMBINATIONS} combinations of states");
            *gap = Some(Gap::Cut(reason, None));
        }
        combinations
            .iter()
            .map(|it| boxes.iter().copied().zip(it.iter().copied()).collect())
            .collect()
    }

    /// Nothing if no packet takes the route in these states.
    fn path(
        &mut self,
        (route, fate): (&[Lane], Fate),
        parts: &[(Bit, Vec<Step>)],
        states: States,
        (tracer, frame): (&Tracer, &Frame),
        exposure: &Exposure,
    ) -> Option<Path> {
        let (symbolic, logic, performance) =
            (self.symbolic, &self.symbolic.logic, self.performance);
        let in_states = logic.all(states.iter().map(|&it| is_in_state(symbolic, performance, it)));
        let when = logic.and(in_states, logic.any(parts.iter().map(|it| it.0)));
        // A loss is a violation, so it must happen with the true values of hashes and checksums.
        let is_loss = !matches!(fate, Fate::Delivered | Fate::Copy);
        if !self.is_possible(when)
            || (is_loss && matches!(symbolic.solve(when), Answer::Impossible))
        {
            return None;
        }
        let (failed, as_failed) = self.fewest_failures(when, is_loss);
        let under = exposure.allowing(symbolic, when);
        let (mut rates, mut packet, mut mean_latency) = (Vec::new(), None, f64::INFINITY);
        if fate == Fate::Delivered {
            for (when, steps) in parts {
                self.add_rates(logic.and(*when, in_states), steps, &states, tracer, &mut rates);
            }
            rates.sort_by(|a, b| a.value.total_cmp(&b.value));
            let elements = performance.places(route).map(|it| performance.element(it, &states));
            mean_latency = elements.map(|it| it.mean_delay).sum();
        } else if is_loss {
            packet = example(symbolic, frame, logic.and(when, as_failed));
        }
        Some(Path {
            route: route.to_vec(),
            states,
            fate,
            rates,
            mean_latency,
            packet,
            failed,
            under,
        })
    }

    /// The fewest failed links with which some packet is one of `when`, and when just those are down.
    fn fewest_failures(&self, when: Bit, is_exact: bool) -> (Vec<LinkId>, Bit) {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        if symbolic.failure_words().is_empty() {
            return (Vec::new(), Bit::TRUE);
        }
        let asked = if is_exact { symbolic.pinned(when, false) } else { when };
        let Answer::Found(solution) = logic.solve(asked) else { return (Vec::new(), Bit::TRUE) };
        let mut preferences = SoftConstraints::new(symbolic, asked, solution);
        preferences.fewest_failures();
        (symbolic.failed_in(&preferences.solution), symbolic.fails_as(&preferences.solution))
    }

    /// A packet's bandwidth is the least of the bandwidths and limits that apply to it.
    fn add_rates(
        &mut self,
        mut when: Bit,
        steps: &[Step],
        states: &States,
        tracer: &Tracer,
        rates: &mut Vec<Rate>,
    ) {
        let (logic, performance) = (&self.symbolic.logic, self.performance);
        let ends = |step: &Step| step.lane.ends(performance.topology).map(Place::from);
        let places = steps
            .iter()
            .flat_map(|it| [ends(it)[0], Place::Lane(it.lane)].into_iter().zip(it.classes));
        let mut bounds = vec![(Bit::TRUE, Rate { value: f64::INFINITY, place: None, limit: None })];
        for (place, classes) in places.chain(steps.last().map(|it| (ends(it)[1], it.classes[1]))) {
            let (element, place) = (performance.element(place, states), Some(place));
            bounds.extend(
                element.bandwidth.map(|value| (Bit::TRUE, Rate { value, place, limit: None })),
            );
            let winners = tracer.winners(classes, &element.limits);
            for (wins, &(class, value)) in winners.into_iter().zip(&element.limits) {
                if let Some(class) = class.filter(|&it| !self.is_matched[it]) {
                    self.is_matched[class] = self.is_possible(logic.and(when, wins));
                }
                bounds.push((wins, Rate { value, place, limit: Some(class) }));
            }
        }
        bounds.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
        for (applies, rate) in bounds {
            if self.is_possible(logic.and(when, applies)) {
                rates.extend(Some(rate).filter(|it| !rates.contains(it)));
                when = logic.and(when, !applies);
                if !logic.may(when) {
                    break;
                }
            }
        }
    }
}
