//! What a query finds.

use std::borrow::Cow;

use super::paths::{Gap, Path, Rate};
use super::performance::Place;
use super::reroute::Failure;

/// The path on which a flow between two hosts does worst. For utilisation, a link's worst case.
#[derive(Clone)]
pub struct Finding<'m> {
    pub flow: usize,
    pub pair: (usize, usize),
    pub path: Cow<'m, Path>,
    /// What the query bounds: a rate, a time, a count or a fraction.
    pub value: f64,
    /// How far the value is from its bound, as a fraction of the bound.
    pub slack: f64,
    pub is_violation: bool,
    pub bottleneck: Option<Place>,
    pub detail: Detail<'m>,
}

impl Finding<'_> {
    /// Violations first, then by slack, and then by how many links must fail.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        let by_failures = self.path.failed.len().cmp(&other.path.failed.len());
        other
            .is_violation
            .cmp(&self.is_violation)
            .then(self.slack.total_cmp(&other.slack))
            .then(by_failures)
    }
}

#[derive(Clone, Copy)]
pub enum Detail<'m> {
    None,
    Rate(&'m Rate),
    /// The bottleneck's part of the value, and the chance of passing the bound if that is near.
    Delay {
        share: f64,
        chance: Option<f64>,
    },
    /// What the class that should be faster gets, if it arrives, and what the other does.
    Compared {
        higher: Option<&'m Rate>,
        lower: f64,
    },
    /// The finding's flow is the largest of the link's.
    Load {
        failure: Option<Failure>,
        load: f64,
        flows: usize,
    },
}

#[derive(Default)]
pub struct QueryResult<'m> {
    /// The tightest comes first. There is none if the query matches nothing.
    pub findings: Vec<Finding<'m>>,
    pub gap: Option<Gap>,
    /// The mean over all flows, if the query asks for it.
    pub average: Option<f64>,
    /// How many failures leave some flow no path.
    pub severing: usize,
}

/// `room` as a fraction of `bound`.
pub(super) fn relative(room: f64, bound: f64) -> f64 {
    match room / bound {
        _ if room.is_infinite() => room,
        fraction if fraction.is_nan() => 0.0,
        fraction => fraction,
    }
}
