//! Sets of numbers, as ranges.

use super::mask;

/// Sorted, with a gap between each two. Each range holds both of its ends.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ranges(Vec<(u128, u128)>);

impl FromIterator<(u128, u128)> for Ranges {
    fn from_iter<I: IntoIterator<Item = (u128, u128)>>(ranges: I) -> Ranges {
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort();
        ranges.dedup_by(|next, last| {
            let touches = next.0 <= last.1.saturating_add(1);
            if touches {
                last.1 = last.1.max(next.1);
            }
            touches
        });
        Ranges(ranges)
    }
}

impl Ranges {
    pub fn all(width: u32) -> Ranges {
        Ranges(vec![(0, mask(width))])
    }

    pub fn ranges(&self) -> &[(u128, u128)] {
        &self.0
    }

    pub fn members(&self) -> impl Iterator<Item = u128> {
        self.0.iter().flat_map(|&(low, high)| low..=high)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_all(&self, width: u32) -> bool {
        self.0 == [(0, mask(width))]
    }

    pub fn contains(&self, value: u128) -> bool {
        self.0.get(self.0.partition_point(|it| it.1 < value)).is_some_and(|it| it.0 <= value)
    }

    /// How much of all that `width` bits can hold is in it.
    pub fn share(&self, width: u32) -> f64 {
        let count: f64 = self.0.iter().map(|(low, high)| (high - low) as f64 + 1.0).sum();
        count / (mask(width) as f64 + 1.0)
    }

    pub fn union(&self, other: &Ranges) -> Ranges {
        self.0.iter().chain(&other.0).copied().collect()
    }

    pub fn complement(&self, width: u32) -> Ranges {
        let lows = [Some(0)].into_iter().chain(self.0.iter().map(|it| it.1.checked_add(1)));
        let highs = self.0.iter().map(|it| it.0.checked_sub(1)).chain([Some(mask(width))]);
        let gaps = lows.zip(highs).filter_map(|(low, high)| low.zip(high));
        Ranges(gaps.filter(|(low, high)| low <= high).collect())
    }

    pub fn without(&self, other: &Ranges) -> Ranges {
        self.complement(u128::BITS).union(other).complement(u128::BITS)
    }

    pub fn intersection(&self, other: &Ranges) -> Ranges {
        self.without(&other.complement(u128::BITS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_agree_with_bit_masks() {
        let of = |bits: u8| {
            Ranges::from_iter((0..6).filter(|at| bits >> at & 1 == 1).map(|at| (at, at)))
        };
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(of(a).union(&of(b)), of(a | b));
            assert_eq!(of(a).intersection(&of(b)), of(a & b));
            assert_eq!(of(a).without(&of(b)), of(a & !b));
            assert_eq!(of(a).contains(3), a & 8 != 0);
        }
        assert!(Ranges::all(128).complement(128).is_empty());
        assert!(Ranges::default().complement(128).is_all(128));
    }
}
