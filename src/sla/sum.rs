//! The sum of independent delays or loads, by convolution.
//!
//! The grid spans only the values up to the one in question, and what lies beyond is one mass. So a
//! heavy tail costs no resolution, and a small chance is not lost in the rounding of large ones.

use crate::network::quantity::Distribution;

const BINS: f64 = 1024.0;
/// Enough where only a rank rests on the result.
const ROUGH_BINS: f64 = 256.0;
/// Samples that share a step, such as whole milliseconds, are summed exactly up to this many steps.
const MAX_EXACT_BINS: f64 = 4096.0;
/// A tail that is less likely than this is left out.
const NEGLIGIBLE: f64 = 1e-15;
/// The relative error that is accepted to make a grid finer.
const SLIGHT: f64 = 1e-3;

#[derive(Default, Clone)]
pub struct Sum<'a> {
    fixed: f64,
    /// Those that vary, each with the factor by which it is multiplied.
    terms: Vec<(&'a Distribution, f64)>,
}

/// The chance of each of `first`, `first + step` and so on.
struct Grid {
    first: f64,
    step: f64,
    is_exact: bool,
    chances: Vec<f64>,
    beyond: f64,
}

impl<'a> FromIterator<(&'a Distribution, f64)> for Sum<'a> {
    fn from_iter<T: IntoIterator<Item = (&'a Distribution, f64)>>(terms: T) -> Self {
        let mut sum = Sum::default();
        for (term, factor) in terms {
            match term {
                Distribution::Constant(value) => sum.fixed += value * factor,
                _ if factor > 0.0 => sum.terms.push((term, factor)),
                _ => {}
            }
        }
        sum
    }
}

fn least(term: &Distribution) -> f64 {
    term.passed_with(1.0 - NEGLIGIBLE)
}

impl Sum<'_> {
    fn total(&self, of: impl Fn(&Distribution) -> f64) -> f64 {
        self.fixed + self.terms.iter().map(|(term, factor)| factor * of(term)).sum::<f64>()
    }

    pub fn mean(&self) -> f64 {
        self.total(Distribution::mean)
    }

    /// A value that is quick to find, and no less than [`Sum::passed_with`].
    pub fn ceiling(&self, chance: f64) -> f64 {
        // If no term passes its own share of the chance, the sum does not pass the total.
        let by_shares = self.total(|term| term.passed_with(chance / self.terms.len() as f64));
        let variance: f64 = self.terms.iter().map(|(term, by)| by * by * term.variance()).sum();
        let by_cantelli = self.mean() + (variance * (1.0 - chance) / chance).sqrt();
        by_shares.min(by_cantelli)
    }

    /// The chance of a sum above `bound`.
    pub fn above(&self, bound: f64) -> f64 {
        match self.terms[..] {
            [] => f64::from(self.fixed > bound),
            [(only, factor)] => only.above((bound - self.fixed) / factor),
            _ if bound >= self.total(|term| term.passed_with(NEGLIGIBLE)) => 0.0,
            _ if bound < self.total(least) => 1.0,
            _ => {
                self.above_by_sample(bound).unwrap_or_else(|| self.grid(bound, BINS).above()(bound))
            }
        }
    }

    /// A grid would blur samples that lie far apart. So the widest are taken one by one, and the
    /// other terms get a grid of their own size.
    fn above_by_sample(&self, bound: f64) -> Option<f64> {
        let samples =
            self.terms.iter().enumerate().filter_map(|(at, &(term, factor))| match term {
                Distribution::Samples(values) => {
                    Some((at, values, factor, factor * factor * term.variance()))
                }
                _ => None,
            });
        let (at, values, factor, _) = samples.max_by(|a, b| a.3.total_cmp(&b.3))?;
        let mut rest = self.clone();
        rest.terms.remove(at);
        let mean_of = |above: &dyn Fn(f64) -> f64| {
            values.iter().map(|it| above(bound - factor * it)).sum::<f64>() / values.len() as f64
        };
        if rest.terms.len() == 1 {
            return Some(mean_of(&|bound| rest.above(bound)));
        }
        // What is beyond the grid counts as passing, so it must be a small part of the answer.
        let floor = rest.total(least);
        let slight = (SLIGHT * mean_of(&|bound| f64::from(bound < floor))).max(NEGLIGIBLE);
        let top = rest.ceiling(slight).min(bound - factor * values[0]);
        Some(mean_of(&rest.grid(top, BINS).above()))
    }

    /// The least value that the sum passes with at most this chance.
    pub fn passed_with(&self, chance: f64) -> f64 {
        self.passed_with_near(chance, 0.0)
    }

    /// The same, but found more roughly where it is sure to be within `bound`.
    pub fn passed_with_near(&self, chance: f64, bound: f64) -> f64 {
        if self.terms.len() <= 1 || chance <= 0.0 {
            return self.total(|term| term.passed_with(chance));
        }
        let ceiling = self.ceiling(chance);
        self.grid(ceiling, if ceiling <= bound { ROUGH_BINS } else { BINS })
            .passed_with(chance)
            .clamp(0.0, ceiling)
    }

    /// The step that all values share, if all terms are samples.
    fn common_step(&self) -> Option<f64> {
        let mut step = 0;
        for &(term, factor) in &self.terms {
            let (Distribution::Samples(values), 1.0) = (term, factor) else { return None };
            for value in values {
                let mut other = (value - values[0]) as u64;
                while other != 0 {
                    (step, other) = (other, step % other);
                }
            }
        }
        Some(step as f64)
    }

    fn grid(&self, top: f64, bins: f64) -> Grid {
        let span = (top - self.total(least)).max(1e-3);
        let exact = self.common_step().filter(|step| span / step <= MAX_EXACT_BINS);
        let step = exact.unwrap_or(span / bins);
        // Each term's mean is put on the grid, so one narrower than a step is not moved.
        let start = |term: &Distribution, factor: f64| match exact {
            Some(_) => least(term),
            None => {
                let mean = factor * term.mean();
                mean - step * ((mean - factor * least(term)) / step).round()
            }
        };
        let starts: Vec<f64> = self.terms.iter().map(|&(term, by)| start(term, by)).collect();
        let first = self.fixed + starts.iter().sum::<f64>();
        let bins = ((top - first) / step) as usize + 2;
        let mut grid =
            Grid { first, step, is_exact: exact.is_some(), chances: vec![1.0], beyond: 0.0 };
        for (&(term, factor), start) in self.terms.iter().zip(starts) {
            // The chance of each bin or a later one.
            let mut tails = vec![1.0];
            while tails.len() <= bins && tails[tails.len() - 1] > 0.0 {
                let tail = term.above((start + (tails.len() as f64 - 0.5) * step) / factor);
                tails.push(if tail < NEGLIGIBLE { 0.0 } else { tail });
            }
            grid.add(&tails, bins);
        }
        grid
    }
}

impl Grid {
    fn add(&mut self, tails: &[f64], bins: usize) {
        let term: Vec<f64> = tails.windows(2).map(|pair| pair[0] - pair[1]).collect();
        let mut sum = vec![0.0; bins.min(self.chances.len() + term.len() - 1)];
        for (at, &chance) in self.chances.iter().enumerate().filter(|(_, it)| **it > 0.0) {
            self.beyond += chance * tails.get(bins - at).unwrap_or(&0.0);
            for (sum, own) in sum[at..].iter_mut().zip(&term) {
                *sum += chance * own;
            }
        }
        self.chances = sum;
    }

    /// The chance of passing a bound. Unless the grid is exact, each chance is spread over its bin.
    fn above(&self) -> impl Fn(f64) -> f64 {
        let mut tails = vec![self.beyond; self.chances.len() + 1];
        for (at, chance) in self.chances.iter().enumerate().rev() {
            tails[at] = tails[at + 1] + chance;
        }
        move |bound| {
            let steps = (bound - self.first) / self.step;
            let bins = if self.is_exact { steps.floor() + 1.0 } else { steps + 0.5 };
            let bins = bins.clamp(0.0, self.chances.len() as f64);
            let split = self.chances.get(bins as usize).map_or(0.0, |it| it * bins.fract());
            (tails[bins as usize] - split).clamp(0.0, 1.0)
        }
    }

    fn passed_with(&self, chance: f64) -> f64 {
        let mut tail = self.beyond;
        for (at, &own) in self.chances.iter().enumerate().rev() {
            if tail + own > chance * (1.0 + 1e-9) {
                let within = if self.is_exact { 0.0 } else { 0.5 - (chance - tail) / own };
                return self.first + (at as f64 + within) * self.step;
            }
            tail += own;
        }
        self.first
    }
}
