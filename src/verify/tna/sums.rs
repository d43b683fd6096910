//! Checksums, and the counters of parsers.

use super::model::RUNNING;
use crate::arch::tna::{ChecksumMethod, ParserCounterMethod};
use crate::arch::v1model::HashAlgorithm;
use crate::p4::typed::{Expr, ExternId};
use crate::verify::execute::{Journal, Note, Run};
use crate::verify::hash::internet_checksum;
use crate::verify::logic::{Bit, Logic, Word, number, resize};

fn running(run: &Run, object: ExternId) -> Word {
    run.memory()[RUNNING].parts()[object.0 as usize].bits().to_vec()
}

/// Gives the empty result.
fn set_running(run: &mut Run, object: ExternId, value: &[Bit]) -> Word {
    run.slot(RUNNING).parts_mut()[object.0 as usize] = resize(value, 16, false).into();
    Word::new()
}

/// In ones' complement.
fn add(logic: &Logic, a: &[Bit], b: &[Bit]) -> Word {
    let sum = logic.sum(&resize(a, 17, false), &resize(b, 17, false));
    logic.sum(&sum[..16], &resize(&sum[16..], 16, false))
}

fn complemented_sum(run: &mut Run, data: &Expr) -> Word {
    let mut leaves = Vec::new();
    run.leaves(data, &mut leaves);
    run.on.symbolic.circuit(HashAlgorithm::Csum16.into(), run.pack(&leaves, Bit::TRUE))
}

pub fn checksum(run: &mut Run, object: ExternId, method: ChecksumMethod<&Expr>) -> Option<Word> {
    let (logic, sum) = (run.logic, running(run, object));
    Some(match method {
        ChecksumMethod::Update { data, zeros_as_ones } => {
            let sum = complemented_sum(run, data);
            let is_changed = logic.and(run.truth(zeros_as_ones), logic.is(&sum, 0u8));
            logic.choose(is_changed, &number(u16::MAX, 16), &sum)
        }
        ChecksumMethod::Sum { data, subtracts } => {
            let term = complemented_sum(run, data).into_iter();
            let term = Word::from_iter(term.map(|bit| if subtracts { bit } else { !bit }));
            set_running(run, object, &add(logic, &sum, &term))
        }
        ChecksumMethod::SubtractAllAndDeposit { to } => {
            // A variable of the parser's own is gone by the time that the sum is known.
            let place = Some(run.place(to)).filter(|it| it.slot < RUNNING)?;
            run.note(Note::Deposit { place, sum, offset: run.cursor()? });
            Word::new()
        }
        ChecksumMethod::Get => sum,
        ChecksumMethod::Verify => vec![!logic.is(&sum, u16::MAX)],
    })
}

/// Stores the sums that have waited for the end of the parser, which began with the journal `before`.
pub fn deposit(run: &mut Run, before: &Journal) {
    let (logic, journal) = (run.logic, run.earlier.since(before));
    let deposits = journal.find(logic, |note| match note {
        Note::Deposit { place, sum, offset } => Some((place, sum, *offset)),
        _ => None,
    });
    for (when, (place, sum, offset)) in deposits {
        let rest = run.frame.wire(run.on.symbolic, offset..run.cursor().unwrap_or(0).max(offset));
        run.store_if(when, place, &add(logic, sum, &internet_checksum(logic, &rest)));
    }
}

pub fn counter(run: &mut Run, object: ExternId, method: ParserCounterMethod<&Expr>) -> Word {
    let (logic, count) = (run.logic, resize(&running(run, object), 8, false));
    let byte = |word: &[Bit]| resize(word, 8, false);
    let new = match method {
        ParserCounterMethod::IsZero => return vec![logic.is(&count, 0u8)],
        ParserCounterMethod::IsNegative => return vec![count[7]],
        ParserCounterMethod::Increment { by } => logic.sum(&count, &byte(&run.word(by))),
        ParserCounterMethod::Decrement { by } => logic.difference(&count, &byte(&run.word(by))),
        ParserCounterMethod::Set { from } => byte(&run.word(from)),
        ParserCounterMethod::SetShaped { from, max, rotate, mask, add } => {
            let [from, _, rotate, mask, add] =
                &[from, max, rotate, mask, add].map(|it| run.word(it));
            let rotated = logic.shift_right(&byte(from).repeat(2), &rotate[..3], false);
            // Tofino 1 names the mask's top bit, and Tofino 2 gives the mask.
            let mask = match mask.len() {
                8 => mask.clone(),
                _ => (0..8u8).map(|at| !logic.is_below(mask, at)).collect(),
            };
            logic.sum(&logic.bitwise(Logic::and, &rotated[..8], &mask), &byte(add))
        }
    };
    set_running(run, object, &new)
}
