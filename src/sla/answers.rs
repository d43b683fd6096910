//! Answering queries from the paths of a model.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Stream;
use super::finding::relative;
pub use super::finding::{Detail, Finding, QueryResult};
use super::middlebox::Combinations;
use super::model::FlowModel;
use super::paths::{Path, Rate};
use super::performance::States;
use super::query::{Demand, Query};
use super::sum::Sum;
use super::utilisation;
use crate::verify::failures::LinkId;

impl<'m> FlowModel<'m> {
    pub fn answer(&'m self, query: &Query) -> QueryResult<'m> {
        let mut outcome = match query.demand {
            Demand::Utilisation { at_most, chance, failures } => {
                utilisation::answer(self, (at_most, chance), failures)
            }
            Demand::Compare { higher, lower } => self.compare(query, [higher, lower]),
            _ => self.each_path(query),
        };
        outcome.findings.sort_by(Finding::order);
        outcome
    }

    fn each_path(&'m self, query: &Query) -> QueryResult<'m> {
        let mut outcome = QueryResult::default();
        for &(flow, pair) in &query.selected {
            let stream = Stream::new(&self.traffic.flows[flow], pair, query.class);
            self.note_gap(&stream, &mut outcome);
            let findings = self.paths(&stream).map(|it| self.judge((flow, pair), it, query.demand));
            outcome.findings.extend(findings.min_by(Finding::order));
        }
        if let Demand::MeanLatency { at_most, is_averaged: true } = query.demand {
            self.average(&mut outcome, at_most);
        }
        outcome
    }

    /// Flows count by their loads, if all have one. Those above the bound then take the blame.
    fn average(&self, outcome: &mut QueryResult, at_most: f64) {
        let load = |it: &Finding| self.traffic.flows[it.flow].load.as_ref().map(|it| it.mean());
        let loads: Option<Vec<f64>> =
            outcome.findings.iter().map(|it| load(it).filter(|&it| it > 0.0)).collect();
        let weights = loads.unwrap_or_else(|| vec![1.0; outcome.findings.len()]);
        let total: f64 = outcome.findings.iter().zip(&weights).map(|(it, by)| it.value * by).sum();
        let average = total / weights.iter().sum::<f64>();
        outcome.findings.iter_mut().for_each(|it| it.is_violation &= average > at_most);
        outcome.average = Some(average).filter(|it| !it.is_nan());
    }

    pub fn latency(&self, path: &Path) -> Sum<'_> {
        let places = self.performance.places(&path.route);
        let delays =
            places.filter_map(|it| self.performance.element(it, &path.states).delay.as_deref());
        delays.map(|it| (it, 1.0)).collect()
    }

    /// What is found of a path that loses its packets.
    fn loss(
        &self,
        (flow, pair): (usize, (usize, usize)),
        path: &'m Path,
        value: f64,
    ) -> Finding<'m> {
        Finding {
            flow,
            pair,
            path: Cow::Borrowed(path),
            value,
            slack: f64::NEG_INFINITY,
            is_violation: true,
            bottleneck: self.performance.places(&path.route).last(),
            detail: Detail::None,
        }
    }

    fn judge(&self, of: (usize, (usize, usize)), path: &'m Path, demand: Demand) -> Finding<'m> {
        let is_rate = matches!(demand, Demand::Bandwidth { .. });
        let loss = self.loss(of, path, if is_rate { 0.0 } else { f64::INFINITY });
        let Some(rate) = path.rates.first() else { return loss };
        let within = |value: f64, bound: f64, bottleneck, detail| {
            let room = if is_rate { value - bound } else { bound - value };
            let (slack, is_violation) = (relative(room, bound), room < 0.0);
            Finding { value, slack, is_violation, bottleneck, detail, ..loss.clone() }
        };
        let slowest = |chance: Option<f64>| {
            let delays = self.performance.places(&path.route).filter_map(|place| {
                let element = self.performance.element(place, &path.states);
                let delay = element.delay.as_ref()?;
                Some((Some(place), chance.map_or(element.mean_delay, |it| delay.passed_with(it))))
            });
            delays.reduce(|most, it| if it.1 > most.1 { it } else { most }).unwrap_or((None, 0.0))
        };
        match demand {
            Demand::Bandwidth { at_least } => {
                within(rate.value, at_least, rate.place, Detail::Rate(rate))
            }
            Demand::Hops { at_most } => {
                within(path.route.len() as f64 - 1.0, at_most, None, Detail::None)
            }
            Demand::MeanLatency { at_most, .. } => {
                let (place, share) = slowest(None);
                within(path.mean_latency, at_most, place, Detail::Delay { share, chance: None })
            }
            Demand::Latency { at_most, chance: allowed } => {
                let (sum, (place, share)) = (self.latency(path), slowest(Some(allowed)));
                let value = sum.passed_with_near(allowed, at_most);
                // Near the bound, a grid that ends there decides.
                let chance = (value > 0.9 * at_most && allowed > 0.0).then(|| sum.above(at_most));
                let mut finding = within(value, at_most, place, Detail::Delay { share, chance });
                finding.is_violation =
                    chance.map_or(finding.is_violation, |it| it > allowed * (1.0 + 1e-9));
                finding
            }
            Demand::Compare { .. } | Demand::Utilisation { .. } => loss,
        }
    }

    /// The fewest failed links under which two streams take these paths, if they ever do at once.
    fn failure_of_both(&self, streams: [&Stream; 2], paths: [&Path; 2]) -> Option<Vec<LinkId>> {
        if self.failures.most == 0 {
            return Some(Vec::new());
        }
        let [ours, theirs] = streams.map(|it| &self.streams[it].exposure);
        let pairs = paths[0].under.iter().flat_map(|a| paths[1].under.iter().map(move |b| (a, b)));
        pairs
            .filter_map(|(a, b)| ours.together(a, theirs, b, self.failures.most))
            .min_by_key(Vec::len)
    }

    /// Between each two hosts, the slowest packet of one class against the fastest of the other.
    fn compare(&'m self, query: &Query, classes: [usize; 2]) -> QueryResult<'m> {
        let (mut outcome, mut done) = (QueryResult::default(), FxHashSet::default());
        let mut combinations = FxHashMap::default();
        let mut hold_together = |a: &States, b: &States| {
            let mut all = [&a[..], b].concat();
            all.sort_unstable();
            all.dedup();
            let (boxes, states): (Vec<usize>, Vec<usize>) = all.into_iter().unzip();
            // A box that is asked to be in two states is listed twice, and no history does that.
            let known = combinations.entry(boxes).or_insert_with_key(|boxes| {
                Combinations::of(&Vec::from_iter(
                    boxes.iter().map(|it| &self.performance.middleboxes[it]),
                ))
            });
            !known.is_complete || known.history(&states).is_some()
        };
        for &(flow, pair) in &query.selected {
            let [higher, lower] =
                classes.map(|it| Stream::of_class(&self.traffic.flows[flow], pair, it));
            if !done.insert(higher.clone()) {
                continue;
            }
            [&higher, &lower].into_iter().for_each(|it| self.note_gap(it, &mut outcome));
            let findings = self.paths(&higher).filter_map(|path| {
                let rivals =
                    self.paths(&lower).filter(|it| hold_together(&path.states, &it.states));
                let rivals = rivals.filter_map(|rival| {
                    let failed = self.failure_of_both([&higher, &lower], [path, rival])?;
                    Some((rival.rates.last().map_or(0.0, |it| it.value), failed))
                });
                let (lower, failed) =
                    rivals.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.len().cmp(&a.1.len())))?;
                let (mut loss, higher) = (self.loss((flow, pair), path, 0.0), path.rates.first());
                if failed != path.failed {
                    loss.path.to_mut().failed = failed;
                }
                let detail = Detail::Compared { higher, lower };
                let Some(&Rate { value, place, .. }) = higher else {
                    return Some(Finding { detail, ..loss });
                };
                let (slack, is_violation) = (relative(value - lower, lower), value <= lower);
                Some(Finding { value, slack, is_violation, bottleneck: place, detail, ..loss })
            });
            outcome.findings.extend(findings.min_by(Finding::order));
        }
        outcome
    }
}
