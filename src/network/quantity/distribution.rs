//! How one delay or load varies.

use std::f64::consts::{PI, SQRT_2};

/// No value is negative.
#[derive(Debug, Clone, PartialEq)]
pub enum Distribution {
    Constant(f64),
    Uniform {
        min: f64,
        max: f64,
    },
    /// What would fall below zero is zero.
    Normal {
        mean: f64,
        deviation: f64,
    },
    /// By the mean and deviation of its logarithm.
    LogNormal {
        mu: f64,
        sigma: f64,
    },
    Exponential {
        min: f64,
        scale: f64,
    },
    /// Equally likely values, in ascending order. There are at least two.
    Samples(Vec<f64>),
}

/// The chance that a standard normal value is above `z`.
fn normal_above(z: f64) -> f64 {
    libm::erfc(z / SQRT_2) / 2.0
}

fn normal_density(z: f64) -> f64 {
    (-z * z / 2.0).exp() / (2.0 * PI).sqrt()
}

/// The value that a standard normal one passes with this chance.
pub(super) fn normal_passed_with(chance: f64) -> f64 {
    if chance > 0.5 {
        return -normal_passed_with(1.0 - chance);
    }
    // The tail's logarithm is concave, so Newton's method descends to the root from above.
    let chance = chance.max(1e-200);
    let mut z = (-2.0 * chance.ln()).sqrt();
    for _ in 0..6 {
        let above = normal_above(z);
        z += (above / chance).ln() * above / normal_density(z);
    }
    z
}

impl Distribution {
    pub fn mean(&self) -> f64 {
        match *self {
            Distribution::Constant(value) => value,
            Distribution::Uniform { min, max } => min.midpoint(max),
            Distribution::Normal { mean, deviation } => {
                let z = mean / deviation;
                mean * normal_above(-z) + deviation * normal_density(z)
            }
            Distribution::LogNormal { mu, sigma } => (mu + sigma * sigma / 2.0).exp(),
            Distribution::Exponential { min, scale } => min + scale,
            Distribution::Samples(ref values) => values.iter().sum::<f64>() / values.len() as f64,
        }
    }

    /// For a normal distribution that reaches zero, a little more than the variance.
    pub fn variance(&self) -> f64 {
        let mean = self.mean();
        match *self {
            Distribution::Constant(_) => 0.0,
            Distribution::Uniform { min, max } => (max - min).powi(2) / 12.0,
            Distribution::Normal { deviation, .. } => deviation * deviation,
            Distribution::LogNormal { sigma, .. } => (sigma * sigma).exp_m1() * mean * mean,
            Distribution::Exponential { scale, .. } => scale * scale,
            Distribution::Samples(ref values) => {
                values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / values.len() as f64
            }
        }
    }

    /// The chance of a value above `bound`.
    pub fn above(&self, bound: f64) -> f64 {
        match *self {
            _ if bound < 0.0 => 1.0,
            Distribution::Constant(value) => f64::from(value > bound),
            Distribution::Uniform { min, max } => ((max - bound) / (max - min)).clamp(0.0, 1.0),
            Distribution::Normal { mean, deviation } => normal_above((bound - mean) / deviation),
            Distribution::LogNormal { mu, sigma } => normal_above((bound.ln() - mu) / sigma),
            Distribution::Exponential { min, scale } => ((min - bound) / scale).exp().min(1.0),
            Distribution::Samples(ref values) => {
                let within = values.partition_point(|it| *it <= bound);
                (values.len() - within) as f64 / values.len() as f64
            }
        }
    }

    /// The least value that is passed with at most this chance, which is below 1.
    pub fn passed_with(&self, chance: f64) -> f64 {
        match *self {
            Distribution::Constant(value) => value,
            Distribution::Uniform { min, max } => max - chance * (max - min),
            Distribution::Samples(ref values) => {
                let passing = (chance * values.len() as f64 + 1e-9) as usize;
                values[values.len().saturating_sub(passing + 1)]
            }
            _ if chance <= 0.0 => f64::INFINITY,
            Distribution::Normal { mean, deviation } => {
                (mean + deviation * normal_passed_with(chance)).max(0.0)
            }
            Distribution::LogNormal { mu, sigma } => {
                (mu + sigma * normal_passed_with(chance)).exp()
            }
            Distribution::Exponential { min, scale } => min - scale * chance.ln(),
        }
    }
}
