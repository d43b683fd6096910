//! Lists whose length depends on the packet. A scalar is held as one item.

use crate::monitor::{End, Type};
use crate::verify::logic::{Bit, Logic, Word, number, resize};

/// Each item, and when the list is long enough to have it.
#[derive(Clone, Default)]
pub struct List(pub Vec<(Bit, Word)>);

impl List {
    pub fn of(items: impl IntoIterator<Item = Word>) -> List {
        List(items.into_iter().map(|item| (Bit::TRUE, item)).collect())
    }

    pub fn zero(ty: Type) -> List {
        match ty {
            Type::Scalar(scalar) => List::of([number(0u8, scalar.width() as usize)]),
            Type::List(..) => List::default(),
        }
    }

    /// When it has more than `count` items.
    pub fn exceeds(&self, count: usize) -> Bit {
        self.0.get(count).map_or(Bit::FALSE, |(is_present, _)| *is_present)
    }

    /// The list of the one case that holds.
    pub fn select(logic: &Logic, cases: &[(Bit, &List)]) -> List {
        let item = |at: usize| {
            let flags: Vec<_> =
                cases.iter().map(|(when, list)| (*when, [list.exceeds(at)])).collect();
            let flags: Vec<_> = flags.iter().map(|(when, flag)| (*when, &flag[..])).collect();
            let items =
                cases.iter().filter_map(|(when, list)| Some((*when, &list.0.get(at)?.1[..])));
            (logic.select(&flags)[0], logic.select(&items.collect::<Vec<_>>()))
        };
        let longest = cases.iter().map(|(_, list)| list.0.len()).max().unwrap_or(0);
        List(
            (0..longest)
                .map(item)
                .take_while(|(is_present, _)| *is_present != Bit::FALSE)
                .collect(),
        )
    }

    pub fn choose(logic: &Logic, condition: Bit, a: &List, b: &List) -> List {
        match condition.known() {
            Some(holds) => if holds { a } else { b }.clone(),
            None => List::select(logic, &[(condition, a), (!condition, b)]),
        }
    }

    pub fn with(&self, logic: &Logic, end: End, item: Word) -> List {
        if end == End::Front {
            return List([vec![(Bit::TRUE, item)], self.0.clone()].concat());
        }
        let items = (0..=self.0.len()).map(|at| {
            let is_present = at.checked_sub(1).map_or(Bit::TRUE, |before| self.exceeds(before));
            (
                is_present,
                self.0.get(at).map_or(item.clone(), |(had, old)| logic.choose(*had, old, &item)),
            )
        });
        List(items.collect())
    }

    pub fn length(&self, logic: &Logic) -> Word {
        let items = self.0.iter().zip(1u32..);
        items.fold(number(0u8, 32), |less, ((has, _), count)| {
            logic.choose(*has, &number(count, 32), &less)
        })
    }

    /// Zero past the end.
    pub fn item(&self, logic: &Logic, index: &[Bit], width: usize) -> Word {
        self.0.iter().zip(0u32..).fold(number(0u8, width), |others, ((has, item), at)| {
            logic.choose(logic.and(*has, logic.is(index, at)), &resize(item, width, false), &others)
        })
    }

    pub fn is_distinct(&self, logic: &Logic) -> Bit {
        let repeats = self.0.iter().enumerate().flat_map(|(at, (has, item))| {
            self.0[..at].iter().map(|(_, earlier)| logic.and(*has, logic.equal(item, earlier)))
        });
        !logic.any(repeats)
    }

    pub fn equals(&self, logic: &Logic, other: &List) -> Bit {
        let lengths = (0..self.0.len().max(other.0.len()))
            .map(|at| !logic.xor(self.exceeds(at), other.exceeds(at)));
        let items = self.0.iter().zip(&other.0).map(|((has, a), (_, b))| {
            let width = a.len().max(b.len());
            logic.or(!*has, logic.equal(&resize(a, width, false), &resize(b, width, false)))
        });
        logic.all(lengths.chain(items))
    }
}
