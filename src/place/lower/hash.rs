//! `hash`, whose data has no fixed length if a list is among it.
//!
//! ```text
//! xs.append(e); ... hash(xs)          xs_hash' = extended(xs_hash, e); ... xs_hash'
//! ```

use super::Lowering;
use super::running::Accumulator;
use crate::monitor::{BinaryOp, End, Expr, Type};
use crate::place::term::{Node, Term, Terms};

const CRC_BYTES: u32 = 4;

/// The CRC of some data and then `more`, from the CRC of that data.
///
/// A CRC is linear, so the earlier one can go into the new bytes, lowest byte first. The bytes of it that
/// find no place there come out shifted.
fn extended(terms: &mut Terms, crc: Term, more: Term) -> Term {
    let bytes = terms.width(more).div_ceil(8);
    let data: Vec<Term> = (0..bytes)
        .map(|at| {
            let byte = terms.slice(more, 8 * (bytes - 1 - at), 8);
            if at >= CRC_BYTES {
                return byte;
            }
            let earlier = terms.slice(crc, 8 * at, 8);
            terms.binary(BinaryOp::Xor, byte, earlier)
        })
        .collect();
    let fresh = terms.make(Node::Hash(data), 32);
    if bytes >= CRC_BYTES {
        return fresh;
    }
    let rest = terms.slice(crc, 8 * bytes, 32);
    terms.binary(BinaryOp::Xor, fresh, rest)
}

impl Lowering<'_> {
    pub(super) fn hash(&mut self, arguments: &[Expr]) -> Term {
        let list = arguments.iter().position(|it| matches!(it.ty, Type::List(..)));
        let (before, rest) = arguments.split_at(list.unwrap_or(arguments.len()));
        let data: Vec<Term> = before.iter().map(|argument| self.scalar(argument)).collect();
        let mut crc = match data.is_empty() {
            true => self.terms().constant(0, 32),
            false => self.terms().make(Node::Hash(data), 32),
        };
        let Some((list, after)) = rest.split_first() else { return crc };
        let list = self.list(list);
        let scan = self.scan(std::slice::from_ref(&list));
        match scan.filter(|it| before.is_empty() && self.growing[it.lists[0]].end == End::Back) {
            Some(scan) => {
                let state = self.running_state(&scan, "hash", 32);
                let step = extended(self.terms(), state, scan.holes[0]);
                crc = self.fold(&scan, vec![Accumulator { state, step }])[0];
            }
            None => {
                let (items, terms) = (self.items(&list), self.terms());
                for (index, &item) in items.items.iter().enumerate() {
                    let (exists, longer) = (items.has(terms, index), extended(terms, crc, item));
                    crc = terms.choose(exists, longer, crc);
                }
            }
        }
        after.iter().fold(crc, |crc, argument| {
            let more = self.scalar(argument);
            extended(self.terms(), crc, more)
        })
    }
}
