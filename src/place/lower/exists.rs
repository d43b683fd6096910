//! "Does any item satisfy this?" as running values, also where the test mixes the item with values
//! that only the asking switch knows, such as its statics.
//!
//! ```text
//! any(x in xs: x > @limit)           the running maximum > @limit
//! any(x in xs: x != @zone)           the items differ among themselves, or the oldest != @zone
//! @firewall in xs                    a bit of the running set, where the items have few values
//! ```

use super::Lowering;
use super::list::List;
use super::running::Scan;
use crate::bits::width_for;
use crate::monitor::{BinaryOp, MAX_WIDTH};
use crate::place::term::{Node, Term};

const MAX_CLAUSES: usize = 16;

/// One way for an item to pass: all three parts hold.
#[derive(Clone, Copy)]
struct Clause {
    /// Does not depend on the item.
    local: Term,
    /// Depends on the item alone.
    filter: Term,
    comparison: Option<Comparison>,
}

/// `item` depends on the item alone, and `local` not at all.
#[derive(Clone, Copy)]
struct Comparison {
    item: Term,
    relation: Relation,
    local: Term,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Equal,
    Different,
    Above,
    AtLeast,
}

impl Lowering<'_> {
    pub(super) fn contains(&mut self, list: &List, value: Term) -> Term {
        let running = self.scan(std::slice::from_ref(list)).and_then(|scan| {
            let test = self.terms().widened(BinaryOp::Equal, scan.holes[0], value);
            self.exists(&scan, test)
        });
        running.unwrap_or_else(|| {
            let items = self.items(list);
            items.contains(self.terms(), items.items.len(), value)
        })
    }

    /// Whether `test` holds for some item; none if that needs the items themselves.
    pub(super) fn exists(&mut self, scan: &Scan, test: Term) -> Option<Term> {
        let mut answers = Vec::new();
        // Clauses that compare with one bound share one maximum.
        let mut maxima: Vec<(Term, Term, Term)> = Vec::new();
        for Clause { local, filter, comparison } in self.clauses(scan, test, true)? {
            let found = match comparison {
                None => self.any_passes(scan, filter),
                Some(Comparison { item, relation: Relation::Above, local: bound }) => {
                    let key = self.terms().or_zero(filter, item);
                    match maxima.iter_mut().find(|(l, b, _)| (*l, *b) == (local, bound)) {
                        Some((.., known)) => {
                            *known = self.terms().binary(BinaryOp::Max, *known, key)
                        }
                        None => maxima.push((local, bound, key)),
                    }
                    continue;
                }
                Some(Comparison { item, relation: Relation::AtLeast, local: bound }) => {
                    let key = self.terms().or_zero(filter, item);
                    let largest = self.reduce(scan, "max", BinaryOp::Max, key);
                    let below = self.terms().binary(BinaryOp::Less, largest, bound);
                    let any = self.any_passes(scan, filter);
                    self.terms().and_not(any, below)
                }
                Some(Comparison { item, relation: Relation::Different, local: other }) => {
                    let [any, oldest, mixed] = self.oldest(scan, filter, item);
                    let same = self.terms().binary(BinaryOp::Equal, oldest, other);
                    let differs = self.terms().and_not(any, same);
                    self.terms().or(mixed, differs)
                }
                Some(Comparison { item, relation: Relation::Equal, local: wanted }) => {
                    self.in_running_set(scan, filter, item, wanted)?
                }
            };
            answers.push(self.terms().and(local, found));
        }
        for (local, bound, key) in maxima {
            let largest = self.reduce(scan, "max", BinaryOp::Max, key);
            let above = self.terms().binary(BinaryOp::Less, bound, largest);
            answers.push(self.terms().and(local, above));
        }
        Some(self.terms().any(answers))
    }

    fn any_passes(&mut self, scan: &Scan, filter: Term) -> Term {
        match self.space.terms.value(filter) {
            Some(0) => filter,
            Some(_) => self.scan_is_nonempty(scan),
            None => self.reduce(scan, "any", BinaryOp::Or, filter),
        }
    }

    /// Keeps a bit for each possible value of `item`, unless the items themselves would be smaller.
    fn in_running_set(
        &mut self,
        scan: &Scan,
        filter: Term,
        item: Term,
        wanted: Term,
    ) -> Option<Term> {
        const ALWAYS_WORTH_IT: u128 = 16;
        let range = self.range_over(scan, item);
        let capacity = self.growing[scan.lists[0]].arrived.items.len() as u32;
        let list_bits = capacity.min(self.space.bounds.max_hops) * width_for(range.high);
        let size = (range.high - range.low).saturating_add(1);
        if size > u128::from(list_bits.min(MAX_WIDTH)).max(ALWAYS_WORTH_IT) {
            return None;
        }
        // A value below the range wraps round to a large shift, which gives no bit.
        let mut bit_for = |value: Term| {
            let terms = self.terms();
            let one = terms.constant(1, size as u32);
            let position = terms.with_constant(BinaryOp::Subtract, value, range.low);
            terms.binary(BinaryOp::ShiftLeft, one, position)
        };
        let (item_bit, wanted_bit) = (bit_for(item), bit_for(wanted));
        let added = self.terms().or_zero(filter, item_bit);
        let set = self.reduce(scan, "set", BinaryOp::Or, added);
        let common = self.terms().and(set, wanted_bit);
        Some(self.terms().exceeds(common, 0))
    }

    /// The ways for `test` to have the value `holds`.
    fn clauses(&mut self, scan: &Scan, test: Term, holds: bool) -> Option<Vec<Clause>> {
        let yes = self.terms().flag(true);
        let plain = Clause { local: yes, filter: yes, comparison: None };
        let wanted = if holds { test } else { self.terms().not(test) };
        if self.is_closed(test, &scan.holes) {
            return Some(vec![Clause { filter: wanted, ..plain }]);
        }
        if !self.uses(test, &scan.holes) {
            return Some(vec![Clause { local: wanted, ..plain }]);
        }
        let clauses = match *self.space.terms.node(test) {
            Node::Not(inner) => self.clauses(scan, inner, !holds)?,
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (a, b) = (self.clauses(scan, a, holds)?, self.clauses(scan, b, holds)?);
                if (op == BinaryOp::Or) == holds { [a, b].concat() } else { self.both(&a, &b)? }
            }
            Node::If(condition, a, b) => {
                let then = self.terms().and(condition, a);
                let otherwise = self.terms().and_not(b, condition);
                let either = self.terms().or(then, otherwise);
                self.clauses(scan, either, holds)?
            }
            Node::Binary(op @ (BinaryOp::Equal | BinaryOp::Less), a, b) => {
                vec![Clause { comparison: Some(self.comparison(scan, op, a, b, holds)?), ..plain }]
            }
            _ => return None,
        };
        Some(clauses).filter(|clauses| clauses.len() <= MAX_CLAUSES)
    }

    fn both(&mut self, left: &[Clause], right: &[Clause]) -> Option<Vec<Clause>> {
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        pairs
            .map(|(a, b)| {
                (a.comparison.is_none() || b.comparison.is_none()).then(|| Clause {
                    local: self.terms().and(a.local, b.local),
                    filter: self.terms().and(a.filter, b.filter),
                    comparison: a.comparison.or(b.comparison),
                })
            })
            .collect()
    }

    fn comparison(
        &mut self,
        scan: &Scan,
        op: BinaryOp,
        left: Term,
        right: Term,
        holds: bool,
    ) -> Option<Comparison> {
        let item_is_left = self.uses(left, &scan.holes);
        let (item, local) = if item_is_left { (left, right) } else { (right, left) };
        if !self.is_closed(item, &scan.holes) || self.uses(local, &scan.holes) {
            return None;
        }
        let relation = match (op, holds) {
            (BinaryOp::Equal, true) => Relation::Equal,
            (BinaryOp::Equal, false) => Relation::Different,
            (_, true) => Relation::Above,
            (_, false) => Relation::AtLeast,
        };
        // Complementing both sides turns "below" into "above".
        Some(match op == BinaryOp::Less && item_is_left == holds {
            true => Comparison {
                item: self.terms().not(item),
                relation,
                local: self.terms().not(local),
            },
            false => Comparison { item, relation, local },
        })
    }
}
