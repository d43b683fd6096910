//! The paths of every stream that a traffic file is about, kept current as entries change.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Stream;
use super::finding::QueryResult;
use super::middlebox::Combinations;
use super::paths::{Fate, Finder, Network, Path, Paths};
use super::performance::{Performance, States};
use super::query::Demand;
use super::traffic::Traffic;
use crate::verify::failures::Failures;
use crate::verify::snapshot::Snapshot;

/// Streams share their gates, but one proof has only so many variables.
const STREAMS_PER_WORLD: usize = 128;

pub struct FlowModel<'a> {
    pub traffic: &'a Traffic,
    pub performance: &'a Performance<'a>,
    pub streams: IndexMap<Stream, Paths, FxBuildHasher>,
    /// For each class, whether some flow has been found to have a packet in it.
    pub is_matched: Vec<bool>,
    pub failures: Failures,
}

impl<'a> FlowModel<'a> {
    pub fn build(traffic: &'a Traffic, performance: &'a Performance, network: &Network) -> Self {
        let mut streams = IndexMap::default();
        let mut add = |stream| drop(streams.insert(stream, Paths::default()));
        for flow in &traffic.flows {
            flow.pairs.iter().for_each(|&pair| add(Stream::new(flow, pair, None)));
        }
        for query in &traffic.queries {
            for (flow, pair) in query.selected.iter().map(|&(at, pair)| (&traffic.flows[at], pair))
            {
                match query.demand {
                    Demand::Compare { higher, lower } => {
                        add(Stream::of_class(flow, pair, higher));
                        add(Stream::of_class(flow, pair, lower));
                    }
                    _ => add(Stream::new(flow, pair, query.class)),
                }
            }
        }
        let (all, is_matched) =
            (Vec::from_iter(0..streams.len()), vec![false; traffic.classes.0.len()]);
        let failures = network.net.failures.clone();
        let mut model = FlowModel { traffic, performance, streams, is_matched, failures };
        model.examine(network, &all);
        model
    }

    /// Follows again the streams that a switch's new entries can affect, and gives their positions.
    pub fn update(&mut self, network: &Network, switch: usize, old: &Snapshot) -> Vec<usize> {
        let Some((_, new)) = network.net.switches[switch] else { return Vec::new() };
        let is_affected = |&at: &usize| {
            let found = &self.streams[at];
            found.gap.is_some() || found.footprint.is_affected(switch, old, new)
        };
        let affected = Vec::from_iter((0..self.streams.len()).filter(is_affected));
        self.examine(network, &affected);
        affected
    }

    /// A stream's paths, without those of mere copies.
    pub fn paths(&self, stream: &Stream) -> impl Iterator<Item = &Path> + Clone + use<'_> {
        self.streams[stream].paths.iter().filter(|it| it.fate != Fate::Copy)
    }

    pub(super) fn note_gap(&self, stream: &Stream, outcome: &mut QueryResult) {
        outcome.gap = outcome.gap.take().or_else(|| self.streams[stream].gap.clone());
    }

    fn examine(&mut self, network: &Network, streams: &[usize]) {
        let weighs = |demand| matches!(demand, Demand::Compare { .. } | Demand::Utilisation { .. });
        let lists_failures =
            self.failures.most > 0 && self.traffic.queries.iter().any(|it| weighs(it.demand));
        for batch in streams.chunks(STREAMS_PER_WORLD) {
            let mut symbolic = (network.new_inputs)();
            symbolic.defers_checksums = true;
            let (symbolic, combinations) = (&symbolic, &mut FxHashMap::default());
            let (performance, is_matched) = (self.performance, &mut self.is_matched[..]);
            let mut finder =
                Finder { symbolic, network, performance, combinations, is_matched, lists_failures };
            for &at in batch {
                if let Some((stream, paths)) = self.streams.get_index_mut(at) {
                    *paths = finder.find(stream);
                }
            }
        }
    }

    /// The events after which middleboxes are in these states. Nothing if they cannot be.
    pub fn history(&self, states: &States) -> Option<Vec<&'a str>> {
        let boxes = Vec::from_iter(states.iter().map(|it| &self.performance.middleboxes[&it.0]));
        Combinations::of(&boxes).history(&Vec::from_iter(states.iter().map(|it| it.1)))
    }
}
