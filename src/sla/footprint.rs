//! What a stream's paths rest on, and so which changes of entries can move them.

use num_bigint::BigUint;
use rustc_hash::FxHashSet;

use crate::p4::typed::TableId;
use crate::verify::execute::Lookup;
use crate::verify::logic::Bit;
use crate::verify::snapshot::{Contents, Member, Pattern, Snapshot};

/// The low 128 bits of a key, so far as all of a stream's packets agree on them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    known: u128,
    value: u128,
    is_whole: bool,
}

#[derive(Default)]
pub struct Footprint {
    switches: FxHashSet<usize>,
    lookups: FxHashSet<(usize, TableId, Vec<Key>)>,
}

impl Footprint {
    pub fn visit(&mut self, switch: usize) {
        self.switches.insert(switch);
    }

    pub fn look_up(&mut self, switch: usize, lookup: &Lookup) {
        let keys = lookup.keys.iter().map(|word| Key::new(word));
        self.lookups.insert((switch, lookup.table, keys.collect()));
    }

    /// False only if the stream's packets cannot tell the two contents of a switch apart.
    pub fn is_affected(&self, switch: usize, old: &Snapshot, new: &Snapshot) -> bool {
        let mut lookups = self.lookups.iter().filter(|it| it.0 == switch);
        self.switches.contains(&switch)
            && (!new.failures.links.is_empty()
                || old.groups != new.groups
                || old.sessions != new.sessions
                || old.value_sets != new.value_sets
                || old.registers != new.registers
                || lookups.any(|(_, table, keys)| {
                    candidates(old.table(*table), keys) != candidates(new.table(*table), keys)
                }))
    }
}

/// The rows that may win for these keys, in order, and the default action if that may run.
fn candidates<'c>(contents: &'c Contents, keys: &[Key]) -> Vec<(&'c [Pattern], &'c [Member])> {
    let mut found = Vec::new();
    for row in &contents.rows.all {
        let tests = || keys.iter().zip(&row.patterns).map(|(key, pattern)| key.matches(pattern));
        if tests().all(|it| it != Some(false)) {
            found.push((&row.patterns[..], &row.members[..]));
            if tests().all(|it| it == Some(true)) {
                return found;
            }
        }
    }
    found.push((&[], &contents.default));
    found
}

impl Key {
    fn new(word: &[Bit]) -> Key {
        let mut key = Key { known: u128::MAX, value: 0, is_whole: word.len() <= 128 };
        for (at, bit) in word.iter().take(128).enumerate() {
            key.known ^= u128::from(bit.known().is_none()) << at;
            key.value |= u128::from(*bit == Bit::TRUE) << at;
        }
        key
    }

    /// Nothing if that depends on the packet.
    fn matches(self, pattern: &Pattern) -> Option<bool> {
        let low = |number: &BigUint| {
            number.iter_u64_digits().take(2).rev().fold(0, |high, it| high << 64 | u128::from(it))
        };
        match pattern {
            Pattern::Masked { value, mask } => match (low(value) ^ self.value) & low(mask) {
                differing if differing & self.known != 0 => Some(false),
                _ => (self.is_whole && low(mask) & !self.known == 0).then_some(true),
            },
            Pattern::Range { low: first, high: last } => (self.is_whole && self.known == u128::MAX)
                .then(|| (low(first)..=low(last)).contains(&self.value)),
        }
    }
}
