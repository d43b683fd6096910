//! Finds the best entry for a key, with one hash lookup per distinct mask.
//!
//! An exact table has one mask, and a prefix table one per length. Masks are tried in the order of
//! their best entries, so the search ends at the first that cannot improve on what has been found.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::words::compare;

/// What an entry matches.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub value: Vec<u64>,
    pub mask: Vec<u64>,
    /// Of the keys that match by range. Their mask is zero.
    pub bounds: Vec<Bounds>,
    /// The lowest wins, and then the lowest handle.
    pub priority: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub words: Range<usize>,
    pub low: Vec<u64>,
    pub high: Vec<u64>,
}

/// A priority, then a handle.
type Rank = (u32, u32);

#[derive(Clone)]
struct Group {
    mask: Box<[u64]>,
    /// No entry of the group ranks before this.
    best: Rank,
    buckets: Buckets,
}

/// Buckets by value. Most keys are short, and compare without following a pointer.
#[derive(Clone, Default)]
struct Buckets {
    short: FxHashMap<(u64, u64, u64), Bucket>,
    long: FxHashMap<Box<[u64]>, Bucket>,
}

#[inline]
fn short(value: &[u64]) -> Option<(u64, u64, u64)> {
    match *value {
        [a] => Some((a, 0, 0)),
        [a, b] => Some((a, b, 0)),
        [a, b, c] => Some((a, b, c)),
        _ => None,
    }
}

impl Buckets {
    #[inline]
    fn get_mut(&mut self, value: &[u64]) -> Option<&mut Bucket> {
        match short(value) {
            Some(value) => self.short.get_mut(&value),
            None => self.long.get_mut(value),
        }
    }

    fn insert(&mut self, value: &[u64], bucket: Bucket) {
        match short(value) {
            Some(value) => self.short.insert(value, bucket),
            None => self.long.insert(value.into(), bucket),
        };
    }

    fn remove(&mut self, value: &[u64]) {
        match short(value) {
            Some(value) => self.short.remove(&value),
            None => self.long.remove(value),
        };
    }
}

/// The entries that have one value under one mask.
#[derive(Clone)]
enum Bucket {
    One(Rank),
    Many(BTreeMap<Rank, Vec<Bounds>>),
}

#[derive(Clone, Default)]
pub struct Matcher {
    groups: Vec<Group>,
    by_mask: FxHashMap<Box<[u64]>, usize>,
    /// Positions in `groups`, best first once sorted.
    order: Vec<usize>,
    is_sorted: bool,
    /// The patterns that have bounds, to find a repeat without a search.
    bounded: FxHashSet<Pattern>,
    masked: Vec<u64>,
}

impl Matcher {
    /// Returns false, and changes nothing, if the pattern is already there.
    pub fn insert(&mut self, pattern: &Pattern, handle: u32) -> bool {
        let rank = (pattern.priority, handle);
        let is_bounded = !pattern.bounds.is_empty();
        if is_bounded && !self.bounded.insert(pattern.clone()) {
            return false;
        }
        let index = self.by_mask.get(&pattern.mask[..]).copied().unwrap_or_else(|| {
            let (mask, index) = (Box::<[u64]>::from(&pattern.mask[..]), self.groups.len());
            self.by_mask.insert(mask.clone(), index);
            self.groups.push(Group { mask, best: rank, buckets: Buckets::default() });
            self.order.push(index);
            index
        });
        let group = &mut self.groups[index];
        let entry = (rank, pattern.bounds.clone());
        match group.buckets.get_mut(&pattern.value) {
            None => {
                let bucket =
                    if is_bounded { Bucket::Many([entry].into()) } else { Bucket::One(rank) };
                group.buckets.insert(&pattern.value, bucket);
            }
            Some(Bucket::Many(entries)) => {
                if !is_bounded && entries.range((rank.0, 0)..=(rank.0, u32::MAX)).next().is_some() {
                    return false;
                }
                entries.extend([entry]);
            }
            Some(Bucket::One(other)) if other.0 == rank.0 => return false,
            Some(bucket @ &mut Bucket::One(other)) => {
                *bucket = Bucket::Many([(other, Vec::new()), entry].into());
            }
        }
        group.best = group.best.min(rank);
        self.is_sorted = false;
        true
    }

    pub fn remove(&mut self, pattern: &Pattern, handle: u32) {
        self.bounded.remove(pattern);
        let Some(&index) = self.by_mask.get(&pattern.mask[..]) else { return };
        let buckets = &mut self.groups[index].buckets;
        if let Some(Bucket::Many(entries)) = buckets.get_mut(&pattern.value) {
            entries.remove(&(pattern.priority, handle));
            if !entries.is_empty() {
                return;
            }
        }
        buckets.remove(&pattern.value);
    }

    /// The handle of the best entry that matches.
    #[inline]
    pub fn find(&mut self, key: &[u64]) -> Option<u32> {
        if !self.is_sorted {
            self.order.sort_by_key(|&index| self.groups[index].best);
            self.masked.resize(key.len(), 0);
            self.is_sorted = true;
        }
        let mut found: Option<Rank> = None;
        for &index in &self.order {
            let group = &mut self.groups[index];
            if found.is_some_and(|found| found < group.best) {
                break;
            }
            for ((masked, key), mask) in self.masked.iter_mut().zip(key).zip(&group.mask) {
                *masked = key & mask;
            }
            let within = |bounds: &Bounds| {
                let value = &key[bounds.words.clone()];
                compare(value, &bounds.low).is_ge() && compare(value, &bounds.high).is_le()
            };
            let rank = match group.buckets.get_mut(&self.masked).map(|bucket| &*bucket) {
                Some(Bucket::One(rank)) => Some(rank),
                Some(Bucket::Many(entries)) => {
                    entries.iter().find(|(_, all)| all.iter().all(within)).map(|(rank, _)| rank)
                }
                None => None,
            };
            if let Some(&rank) = rank {
                found = Some(found.map_or(rank, |found| found.min(rank)));
            }
        }
        found.map(|(_, handle)| handle)
    }
}
