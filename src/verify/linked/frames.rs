//! The linked network's frame, beside the unlinked one's.
//!
//! Where the two are proved equal but for the telemetry, only the telemetry is kept. Each switch
//! then gives both programs the same bits, and most of their gates are the same gates.

use std::ops::Range;

use indexmap::IndexMap;

use super::state::is_never;
use crate::verify::logic::{Bit, Word};
use crate::verify::{Frame, SymbolicInputs};

/// The linked frame of some packets.
#[derive(Clone)]
pub struct Form {
    pub when: Bit,
    pub contents: Contents,
    pub is_truncated: Bit,
}

#[derive(Clone)]
pub enum Contents {
    /// The unlinked frame, with these bits in place of the bytes `at`, which may be none.
    Added {
        at: Range<usize>,
        telemetry: Word,
    },
    Whole(Frame),
}

/// How many more bytes the first frame has.
pub fn growth(linked: &Frame, plain: &Frame) -> isize {
    (linked.head_bytes() + plain.tail) as isize - (plain.head_bytes() + linked.tail) as isize
}

impl Form {
    pub fn unchanged() -> Form {
        let contents = Contents::Added { at: 0..0, telemetry: Word::new() };
        Form { when: Bit::TRUE, contents, is_truncated: Bit::FALSE }
    }

    pub fn frame(&self, symbolic: &SymbolicInputs, plain: &Frame) -> Frame {
        match &self.contents {
            Contents::Added { telemetry, .. } if telemetry.is_empty() => plain.clone(),
            Contents::Added { at, telemetry } => {
                let head = [plain.wire(symbolic, 0..at.start), telemetry.clone()].concat();
                plain.rewritten(at.end, head, Vec::new())
            }
            Contents::Whole(frame) => frame.clone(),
        }
    }

    /// For the packets of `among`, if it has any. `places` are where the build may put its telemetry.
    pub fn narrowed(
        &self,
        symbolic: &SymbolicInputs,
        among: Bit,
        plain: &Frame,
        places: &[Range<usize>],
    ) -> Option<Form> {
        let logic = &symbolic.logic;
        let both = logic.and(among, self.when);
        if !logic.may(both) {
            return None;
        }
        let when = if logic.may(logic.and(among, !self.when)) { both } else { Bit::TRUE };
        let Contents::Whole(frame) = &self.contents else {
            return Some(Form { when, ..self.clone() });
        };
        let frame = settled(symbolic, both, frame);
        let place = usize::try_from(growth(&frame, plain)).ok().and_then(|added| {
            let mut tried = (added == 0).then_some(0..0).into_iter().chain(places.iter().cloned());
            Some((
                tried.find(|at| is_never(symbolic, differs(symbolic, both, &frame, plain, at)))?,
                added,
            ))
        });
        let contents = place.map_or(Contents::Whole(frame.clone()), |(at, added)| {
            let telemetry = frame.wire(symbolic, at.start..at.end + added).into_iter();
            Contents::Added {
                at,
                telemetry: telemetry.map(|bit| logic.constant_if(both, bit)).collect(),
            }
        });
        let is_truncated = logic.constant_if(both, self.is_truncated);
        Some(Form { when, contents, is_truncated })
    }

    /// One for each layout among the forms of these packets.
    pub fn merge(symbolic: &SymbolicInputs, cases: &[(Bit, &[Form])]) -> Vec<Form> {
        let (logic, mut layouts) = (&symbolic.logic, IndexMap::<_, Vec<_>>::new());
        for (when, form) in cases.iter().flat_map(|it| it.1.iter().map(|form| (it.0, form))) {
            let (layout, bits) = match &form.contents {
                Contents::Added { at, telemetry } => (Ok(at.clone()), &telemetry[..]),
                Contents::Whole(frame) => (Err(frame.tail), &frame.head[..]),
            };
            let case = (logic.and(when, form.when), bits, form);
            layouts.entry((layout, bits.len())).or_default().push(case);
        }
        let merged = layouts.into_values().map(|group| {
            let bits = logic.select(&Vec::from_iter(group.iter().map(|it| (it.0, it.1))));
            let contents = match &group[0].2.contents {
                Contents::Added { at, .. } => Contents::Added { at: at.clone(), telemetry: bits },
                Contents::Whole(frame) => {
                    Contents::Whole(Frame { head: bits.into(), ..frame.clone() })
                }
            };
            let is_all =
                group.len() == cases.len() && group.iter().all(|it| it.2.when == Bit::TRUE);
            let when = if is_all { Bit::TRUE } else { logic.any(group.iter().map(|it| it.0)) };
            let is_truncated = logic.any(group.iter().map(|it| logic.and(it.0, it.2.is_truncated)));
            Form { when, contents, is_truncated }
        });
        merged.collect()
    }
}

/// Without the choices that `given` has made.
pub fn settled(symbolic: &SymbolicInputs, given: Bit, frame: &Frame) -> Frame {
    let Some(mut settler) = symbolic.logic.settler(given) else { return frame.clone() };
    Frame { head: frame.head.iter().map(|&bit| settler.settle(bit)).collect(), ..frame.clone() }
}

/// The packets of `among` whose linked frame is not the plain one, but for the bytes `at` and those
/// by which it is longer, which follow them.
pub fn differs(
    symbolic: &SymbolicInputs,
    among: Bit,
    linked: &Frame,
    plain: &Frame,
    at: &Range<usize>,
) -> Bit {
    let (logic, Ok(added)) = (&symbolic.logic, usize::try_from(growth(linked, plain))) else {
        return among;
    };
    let end = plain.head_bytes().max(linked.head_bytes().saturating_sub(added)).max(at.end);
    let mut ours = linked.wire(symbolic, 0..end + added);
    ours.splice(8 * at.start..8 * (at.end + added), plain.wire(symbolic, at.clone()));
    let mut settler = logic.settler(among);
    let pairs = ours.into_iter().zip(plain.wire(symbolic, 0..end)).filter(|(a, b)| a != b);
    let unequal = pairs.map(|(a, b)| match &mut settler {
        Some(settler) => logic.xor(settler.settle(a), settler.settle(b)),
        None => logic.xor(a, b),
    });
    // One diagram for all the bits of a checksum would be exponential.
    let unequal = Word::from_iter(unequal.filter(|&it| logic.may(logic.and(among, it))));
    let any = logic.any(unequal);
    logic.hide(&[any]);
    logic.and(among, any)
}
