//! Matching a key against a table's rows, a class at a time.
//!
//! Rows that run the same action with the same data are one class. A large table has few classes, and
//! what follows a lookup depends only on them.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexSet;
use num_bigint::BigUint;
use rustc_hash::FxBuildHasher;

use super::logic::{Bit, Logic, Word, constant};
use super::snapshot::{Members, Origin, Pattern, Row};

/// The rows of one table, sorted for lookups.
#[derive(Debug, Default)]
pub struct Rows {
    /// Tells it from all other rows that this process has made.
    pub id: u64,
    /// The first that matches wins.
    pub all: Vec<Row>,
    pub classes: Vec<Members>,
    class_of: Vec<usize>,
    trie: Option<Trie>,
}

/// The keys that match some row, and those of each class that has any.
#[derive(Default)]
pub struct Matches {
    pub hit: Bit,
    pub classes: Vec<(usize, Bit)>,
    /// What [`Rows::winners`] gives, once that has been asked for.
    pub winners: OnceCell<Vec<(Origin, Bit)>>,
}

/// Rows that are all prefixes of the keys, once those are joined.
#[derive(Debug)]
struct Trie {
    /// Each key by its position. One that has prefixes comes last.
    keys: Vec<usize>,
    /// Sorted, so that each comes before those that it covers.
    prefixes: Vec<Prefix>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Prefix {
    /// From the top bit on.
    bits: [u128; 2],
    length: usize,
    row: usize,
}

impl Rows {
    /// `widths` are those of the keys.
    pub fn new(mut all: Vec<Row>, widths: &[usize]) -> Rows {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        all.sort_by_key(|row| row.rank);
        let mut classes = IndexSet::<_, FxBuildHasher>::default();
        let class_of = all.iter().map(|row| classes.insert_full(&row.members).0).collect();
        let classes = classes.into_iter().cloned().collect();
        let (id, trie) = (NEXT.fetch_add(1, Ordering::Relaxed), Trie::of(&all, widths));
        Rows { id, all, classes, class_of, trie }
    }

    pub fn matches(&self, logic: &Logic, keys: &[Word]) -> Matches {
        logic.allow_for_rows(self.all.len());
        if let Some(trie) = &self.trie {
            let key = trie.keys.iter().flat_map(|&at| keys[at].iter().rev().copied());
            return self.descend(logic, &Word::from_iter(key), 0, &trie.prefixes);
        }
        let (mut hit, mut wins) = (Bit::FALSE, vec![Word::new(); self.classes.len()]);
        for run in self.runs() {
            let mut tests = Vec::from_iter(
                run.map(|row| (self.class_of[row], matches(logic, &self.all[row], keys))),
            );
            tests.sort_by_key(|it| it.0);
            for class in tests.chunk_by(|a, b| a.0 == b.0) {
                wins[class[0].0].push(logic.and(logic.any(class.iter().map(|it| it.1)), !hit));
            }
            hit = logic.or(hit, logic.any(tests.iter().map(|it| it.1)));
        }
        let classes = wins.into_iter().map(|it| logic.any(it)).enumerate();
        Matches::new(hit, classes.filter(|it| it.1 != Bit::FALSE).collect())
    }

    /// When each row is the one that wins.
    pub fn winners(&self, logic: &Logic, keys: &[Word]) -> Vec<(Origin, Bit)> {
        let (mut hit, mut winners) = (Bit::FALSE, Vec::new());
        for run in self.runs().into_iter().map(|run| &self.all[run]) {
            let tests = Word::from_iter(run.iter().map(|row| matches(logic, row, keys)));
            let possible = run.iter().zip(&tests).filter(|it| *it.1 != Bit::FALSE);
            winners.extend(possible.map(|(row, &test)| (row.origin, logic.and(test, !hit))));
            hit = logic.or(hit, logic.any(tests));
        }
        winners
    }

    /// Rows with the same masks and different values cannot hide each other.
    fn runs(&self) -> Vec<std::ops::Range<usize>> {
        let (mut runs, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        let mut start = 0;
        for (at, row) in self.all.iter().enumerate() {
            let has_same_masks = self.all[start].patterns.iter().zip(&row.patterns).all(|pair| {
                matches!(pair, (Pattern::Masked { mask: a, .. }, Pattern::Masked { mask: b, .. }) if a == b)
            });
            if !has_same_masks || seen.contains(&row.patterns) {
                runs.push(start..at);
                (start, seen) = (at, Default::default());
            }
            seen.insert(&row.patterns);
        }
        runs.push(start..self.all.len());
        runs
    }

    /// `prefixes` agree on the first `depth` bits, which the key is taken to have.
    fn descend(&self, logic: &Logic, key: &[Bit], depth: usize, prefixes: &[Prefix]) -> Matches {
        let [first, rest @ ..] = prefixes else { return Matches::default() };
        let class = self.class_of[first.row];
        if rest.is_empty() {
            let (mut test, mut at) = (Bit::TRUE, first.length);
            while at > depth {
                at -= 1;
                test = logic.and(if first.bit(at) { key[at] } else { !key[at] }, test);
            }
            let classes = if test == Bit::FALSE { Vec::new() } else { vec![(class, test)] };
            return Matches::new(test, classes);
        } else if first.length == depth {
            let Matches { hit, mut classes, .. } = self.descend(logic, key, depth, rest);
            let missed = !hit;
            match classes.binary_search_by_key(&class, |it| it.0) {
                Ok(at) => classes[at].1 = logic.or(classes[at].1, missed),
                Err(at) if missed != Bit::FALSE => classes.insert(at, (class, missed)),
                Err(_) => {}
            }
            return Matches::new(Bit::TRUE, classes);
        }
        let (zeros, ones) = prefixes.split_at(prefixes.partition_point(|it| !it.bit(depth)));
        let side = |prefixes, excluded| match key[depth] == excluded || logic.is_stopped() {
            true => Matches::default(),
            false => self.descend(logic, key, depth + 1, prefixes),
        };
        Matches::joined(logic, key[depth], &side(ones, Bit::FALSE), &side(zeros, Bit::TRUE))
    }
}

impl Matches {
    fn new(hit: Bit, classes: Vec<(usize, Bit)>) -> Matches {
        Matches { hit, classes, winners: OnceCell::new() }
    }

    /// `one` where `bit` holds, and else `zero`.
    pub(super) fn joined(logic: &Logic, bit: Bit, one: &Matches, zero: &Matches) -> Matches {
        let (mut ones, mut zeros, mut classes) = (&one.classes[..], &zero.classes[..], Vec::new());
        loop {
            let (class, high, low);
            (class, high, low, ones, zeros) = match (ones, zeros) {
                ([a, more @ ..], [b, rest @ ..]) if a.0 == b.0 => (a.0, a.1, b.1, more, rest),
                ([a, ..], [b, rest @ ..]) if b.0 < a.0 => (b.0, Bit::FALSE, b.1, ones, rest),
                ([a, more @ ..], _) => (a.0, a.1, Bit::FALSE, more, zeros),
                ([], [b, rest @ ..]) => (b.0, Bit::FALSE, b.1, ones, rest),
                ([], []) => break,
            };
            classes.push((class, logic.branch(bit, high, low)));
        }
        Matches::new(logic.branch(bit, one.hit, zero.hit), classes)
    }
}

impl Trie {
    /// Nothing unless the longest prefix always wins.
    fn of(rows: &[Row], widths: &[usize]) -> Option<Trie> {
        let is_whole = |row: &Row, at: usize| matches!(row.patterns.get(at), Some(Pattern::Masked { mask, .. }) if mask.count_ones() >= widths[at] as u64);
        let mut keys = Vec::from_iter(0..widths.len());
        keys.sort_by_cached_key(|&at| !rows.iter().all(|row| is_whole(row, at)));
        let mut prefixes = Vec::with_capacity(rows.len());
        for (at, row) in rows.iter().enumerate() {
            prefixes.push(Prefix::of(row, at, &keys, widths)?);
        }
        prefixes.is_sorted_by(|a, b| a.length >= b.length).then_some(())?;
        prefixes.sort_unstable();
        prefixes.dedup_by_key(|it| (it.bits, it.length));
        Some(Trie { keys, prefixes })
    }
}

impl Prefix {
    fn of(row: &Row, position: usize, keys: &[usize], widths: &[usize]) -> Option<Prefix> {
        let (mut bits, mut length, mut start) = ([0; 2], 0, 0);
        for &at in keys {
            let (Some(Pattern::Masked { value, mask }), width) = (row.patterns.get(at), widths[at])
            else {
                return None;
            };
            let spare =
                128usize.checked_sub(width).filter(|_| width > 0 && start + width <= 256)?;
            let value =
                u128::try_from(value).ok().filter(|it| it.leading_zeros() >= spare as u32)?;
            let mask = u128::try_from(mask).ok()? << spare;
            if mask.leading_ones() != mask.count_ones() || mask != 0 && length < start {
                return None;
            }
            let (value, shift) = (value << spare & mask, start as u32 % 128);
            bits[start / 128] |= value >> shift;
            if start < 128 && shift > 0 {
                bits[1] |= value << (128 - shift);
            }
            (length, start) = (length + mask.count_ones() as usize, start + width);
        }
        Some(Prefix { bits, length, row: position })
    }

    fn bit(&self, at: usize) -> bool {
        self.bits[at / 128] << (at % 128) >> 127 == 1
    }
}

/// Most rows fail so on a key that is constant, and finding that needs no room.
fn surely_differs(key: &[Bit], value: &BigUint, mask: &BigUint) -> bool {
    let mut known =
        key.iter().enumerate().rev().map_while(|(at, bit)| Some((at as u64, bit.known()?)));
    known.any(|(at, bit)| bit != value.bit(at) && mask.bit(at))
}

fn matches(logic: &Logic, row: &Row, keys: &[Word]) -> Bit {
    let mut matches = Bit::TRUE;
    for (pattern, key) in row.patterns.iter().zip(keys) {
        let test = match pattern {
            Pattern::Masked { value, .. } if value.bits() > key.len() as u64 => Bit::FALSE,
            Pattern::Masked { value, mask } if surely_differs(key, value, mask) => Bit::FALSE,
            Pattern::Masked { value, mask } => {
                let kept = (0..key.len()).filter(|&at| mask.bit(at as u64));
                let (key, value): (Word, Word) =
                    kept.map(|at| (key[at], Bit::from(value.bit(at as u64)))).unzip();
                logic.equal(&key, &value)
            }
            Pattern::Range { low, high } => {
                let [low, high] = [low, high].map(|end| constant(end, key.len()));
                !logic.or(logic.less(key, &low, false), logic.less(&high, key, false))
            }
        };
        matches = logic.and(matches, test);
    }
    matches
}
