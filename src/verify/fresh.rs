//! Giving hashes their true values by running them, which is far quicker than solving for them.

use super::logic::{Bit, Solution, Word, constant};
use super::{Idle, SymbolicInputs, Unknown};

/// How many bits of a hash's data are tried for one that sends the packet the wanted way.
const MAX_FLIPS: usize = 12;

impl SymbolicInputs {
    /// The unknowns that `bit` is built from, and those that their true values are, oldest first.
    pub(super) fn all_unknowns_in(&self, bit: Bit) -> Vec<(Unknown, Word)> {
        let (mut roots, mut count) = (vec![bit], 0);
        loop {
            let unknowns = self.unknowns_behind(roots.iter().copied());
            if std::mem::replace(&mut count, unknowns.len()) == unknowns.len() {
                return unknowns;
            }
            roots.truncate(1);
            for (unknown, _) in &unknowns {
                match &unknown.idle {
                    Idle::Any => {}
                    Idle::Value(value) => roots.extend(value),
                    Idle::Hash { data, modulus, .. } => {
                        roots.extend(data.iter().chain(modulus.iter().flatten()));
                    }
                }
            }
        }
    }

    /// A solution of `bit` near `guess` in which hashes are true and, if `idle`, switches have just
    /// started. `unknowns` are all that it rests on.
    pub(super) fn made_true(
        &self,
        bit: Bit,
        unknowns: &[(Unknown, Word)],
        guess: &Solution,
        idle: bool,
    ) -> Option<Solution> {
        // The end of a hash's data is usually a port, which nothing else reads.
        let data = unknowns.iter().flat_map(|(unknown, _)| match &unknown.idle {
            Idle::Hash { data, .. } => &data[data.len().saturating_sub(MAX_FLIPS)..],
            Idle::Any | Idle::Value(_) => &[],
        });
        let flips = indexmap::IndexSet::<Bit>::from_iter(
            data.rev().copied().filter(|&it| self.logic.is_input(it)),
        );
        let tries = [None].into_iter().chain(flips.into_iter().take(MAX_FLIPS).map(Some));
        let mut solutions = tries.map(|flip| {
            let solution = guess.inputs_only();
            flip.into_iter().for_each(|it| solution.set(it, !guess.holds(&self.logic, it)));
            unknowns.iter().for_each(|it| self.settle(&solution, &it.0, &it.1, idle));
            solution
        });
        solutions.find(|solution| solution.holds(&self.logic, bit))
    }

    /// Gives an unknown its true value. Those that it rests on must have theirs.
    pub(super) fn settle(&self, solution: &Solution, unknown: &Unknown, word: &[Bit], idle: bool) {
        let logic = &self.logic;
        let value = match &unknown.idle {
            Idle::Value(value) if idle => solution.value(logic, value),
            Idle::Value(_) | Idle::Any => return,
            Idle::Hash { algorithm, data, modulus } => {
                let mut bytes = vec![0; data.len().div_ceil(8)];
                for (at, &bit) in data.iter().enumerate() {
                    bytes[at / 8] |= u8::from(solution.holds(logic, bit)) << (7 - at % 8);
                }
                let hash =
                    u128::from(algorithm.of(&bytes)) & crate::bits::mask(algorithm.width() as u32);
                match modulus.as_ref().map(|it| solution.value(logic, it)) {
                    None => hash.into(),
                    Some(modulus) if modulus.bits() == 0 => modulus,
                    Some(modulus) => hash % modulus,
                }
            }
        };
        let bits = word.iter().zip(constant(&value, word.len()));
        bits.for_each(|(&input, value)| solution.set(input, value == Bit::TRUE));
    }
}
