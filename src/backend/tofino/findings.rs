//! The statements' part of a report, laid out so that a mirror's header can hold it.
//!
//! Flags share bytes, and so do values of one bit that follow them. Any other value has whole bytes to
//! itself, so its field grows by leading zeros.

use super::map::{Mapped, Refusal};
use crate::backend::layout::{Shown, choose_values, set_values, statement_index};
use crate::place::Machine;
use crate::place::term::Terms;
use crate::report::{Layout, ValueId};

/// A mirror's header has 32 bytes, of which the mark and the ports take five.
const MAX_BYTES: u32 = 27;
/// Where the program's own header and the trace go there too, unlisted values stop at this many.
const SHARED_BYTES: u32 = 4;

pub enum Finding {
    /// What starts a byte.
    Flags(Vec<Flag>),
    Value(Part),
}

pub enum Flag {
    /// By the statement's index in the report.
    Fired(usize),
    Value(Part),
}

/// A part of a value.
pub struct Part {
    id: ValueId,
    /// The position in the machine of each check that shows it, with its label there. The first is the
    /// one whose field this is.
    pub shown: Vec<(usize, String)>,
    pub part: usize,
    bits: u32,
}

impl Finding {
    pub fn bits(&self) -> u32 {
        match self {
            Finding::Flags(_) => 8,
            Finding::Value(part) => part.bits.next_multiple_of(8),
        }
    }
}

/// The byte of flags that ends `findings`, if it has room for another.
fn open_byte(findings: &mut [Finding]) -> Option<&mut Vec<Flag>> {
    match findings.last_mut()? {
        Finding::Flags(flags) if flags.len() < 8 => Some(flags),
        _ => None,
    }
}

fn choose<'a>(
    terms: &Terms,
    machine: &'a Machine,
    shares_mirror: bool,
) -> Mapped<Vec<Vec<Shown<'a>>>> {
    let chosen = choose_values(machine, |chosen, are_listed| {
        let bytes = if shares_mirror && !are_listed { SHARED_BYTES } else { MAX_BYTES };
        lay_out(terms, chosen).iter().map(Finding::bits).sum::<u32>() <= 8 * bytes
    });
    chosen.ok_or_else(|| {
        Refusal::new(
            format!("on Tofino, the values of all statements share {MAX_BYTES} bytes of a report"),
            "list fewer or narrower values",
        )
    })
}

pub fn arrange(terms: &Terms, machine: &Machine, shares_mirror: bool) -> Mapped<Vec<Finding>> {
    choose(terms, machine, shares_mirror).map(|chosen| lay_out(terms, &chosen))
}

fn lay_out(terms: &Terms, chosen: &[Vec<Shown>]) -> Vec<Finding> {
    let mut findings = vec![Finding::Flags((0..statement_index(0)).map(Flag::Fired).collect())];
    for (check, values) in chosen.iter().enumerate() {
        let fired = Flag::Fired(statement_index(check));
        match open_byte(&mut findings) {
            Some(flags) => flags.push(fired),
            None => findings.push(Finding::Flags(vec![fired])),
        }
        for (at, own) in values.iter().enumerate().filter(|(_, it)| it.same_as.is_none()) {
            let id = ValueId { statement: statement_index(check), value: at };
            let all =
                chosen.iter().enumerate().flat_map(|(by, all)| all.iter().map(move |it| (by, it)));
            let shown =
                [(check, own)].into_iter().chain(all.filter(|(_, it)| it.same_as == Some(id)));
            let shown: Vec<_> = shown.map(|(by, it)| (by, it.value.label.clone())).collect();
            for (part, &term) in own.value.parts.iter().enumerate() {
                let part = Part { id, shown: shown.clone(), part, bits: terms.width(term) };
                match open_byte(&mut findings).filter(|_| part.bits == 1) {
                    Some(flags) => flags.push(Flag::Value(part)),
                    None => findings.push(Finding::Value(part)),
                }
            }
        }
    }
    findings
}

/// Makes `layout` describe the findings, unless they do not fit.
pub fn align(layout: &mut Layout, terms: &Terms, machine: &Machine, shares_mirror: bool) {
    let Ok(chosen) = choose(terms, machine, shares_mirror) else { return };
    set_values(layout, terms, &chosen);
    let mut spare = 0;
    for finding in lay_out(terms, &chosen) {
        let bits = finding.bits();
        match finding {
            Finding::Flags(flags) => spare = 8 - flags.len() as u32,
            Finding::Value(Part { id, part, .. }) => {
                let value = &mut layout.statements[id.statement].values[id.value];
                value.fields[part].bits = bits + std::mem::take(&mut spare);
            }
        }
    }
}
