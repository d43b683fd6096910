//! Which member of a group a packet gets.

use super::Run;
use crate::network::entries::UnreadKind;
use crate::p4::typed::TableId;
use crate::verify::logic::{Bit, Word};
use crate::verify::snapshot::Member;

impl Run<'_> {
    /// When each member runs, and last when none is left to. The selector's hash picks among those
    /// whose watched ports are up.
    pub(super) fn pick(&mut self, table: TableId, members: &[Member]) -> Word {
        let (logic, on) = (self.logic, self.on);
        let is_down = |member: &Member| {
            member.watches.map_or(Bit::FALSE, |port| on.snapshot.is_port_down(on.symbolic, port))
        };
        let down = Word::from_iter(members.iter().map(is_down));
        // Before each member, and after the last: when exactly so many of the earlier ones are down.
        let mut counts = vec![vec![Bit::TRUE]];
        for (at, &is_down) in down.iter().enumerate() {
            let exactly = |count: usize| counts[at].get(count).copied().unwrap_or(Bit::FALSE);
            let mut next = Word::from_iter((0..=counts[at].len()).map(|count| {
                let one_less = count.checked_sub(1).map_or(Bit::FALSE, exactly);
                logic.branch(is_down, one_less, exactly(count))
            }));
            next.pop_if(|most| !logic.may(*most));
            counts.push(next);
        }
        let mut picks = vec![Bit::FALSE; members.len() + 1];
        for (gone, &is_total) in counts[members.len()].iter().enumerate() {
            if gone == members.len() {
                picks[gone] = is_total;
                continue;
            }
            let picked = self.hash_among(table, members.len() - gone);
            for at in 0..members.len() {
                let places = counts[at].iter().enumerate().take(gone.min(at) + 1);
                let is_picked = places.map(|(before, &when)| {
                    logic.and(when, logic.is(&picked, (at - before) as u64))
                });
                let runs = logic.all([is_total, !down[at], logic.any(is_picked)]);
                picks[at] = logic.or(picks[at], runs);
            }
        }
        picks
    }

    fn hash_among(&mut self, id: TableId, count: usize) -> Word {
        let (program, table) = (self.program, &self.program[id]);
        if count == 1 {
            return Word::new();
        } else if let Some(profile) = table.implementation() {
            self.meets_unread(UnreadKind::Selector, &program[profile].path);
        }
        let (selectors, mut leaves) =
            (table.keys.iter().filter(|key| key.is_selector()), Vec::new());
        selectors.for_each(|key| self.leaves(&key.value, &mut leaves));
        self.on.externs.select(self, id, &leaves, count)
    }
}
