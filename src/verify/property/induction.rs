//! Showing that no packet violates a property, however far it goes.

use super::{SymbolicChecker, Trace};
use crate::verify::Unknown;
use crate::verify::logic::{Answer, Bit, Word, number};
use crate::verify::walk::{Inductive, PathAnalysis, Shaped, Source, Visit};

impl Trace {
    /// The number of items and the number of bits that each variable may have.
    pub fn shape(traces: &[Trace]) -> Vec<usize> {
        let lists = traces.iter().flat_map(|it| &it.variables);
        lists.flat_map(|list| [list.0.len(), list.0.iter().map(|it| it.1.len()).sum()]).collect()
    }
}

impl Inductive for SymbolicChecker<'_> {
    fn shapes(&self, when: Bit, traces: Vec<Trace>) -> Option<Vec<Shaped<Vec<Trace>>>> {
        // That clears the variables which do not travel.
        let state = self.merge(&[(when, &traces)]);
        (!self.has_read_path()).then(|| vec![Shaped { when, shape: Trace::shape(&state), state }])
    }

    fn bits(traces: &mut Vec<Trace>) -> Vec<&mut Bit> {
        traces.iter_mut().flat_map(Trace::bits_mut).collect()
    }

    fn is_never(&self, bit: Bit) -> bool {
        matches!(self.symbolic.logic.solve(bit), Answer::Impossible)
    }
}

impl SymbolicChecker<'_> {
    /// Whether a property has read `path`, which an induction does not know.
    pub fn has_read_path(&self) -> bool {
        self.reads_path.contains(&true)
    }

    /// Any `path_length` from the visit's on.
    pub(super) fn later_hop(&self, visit: &Visit) -> Word {
        let (logic, epoch) = (&self.symbolic.logic, visit.arrival.epoch);
        let any = self.symbolic.unknown(Unknown { epoch, ..Unknown::entry("path_length", 8, &[]) });
        let least = visit.hops.min(u8::MAX.into()) as u8;
        logic.choose(logic.is_below(&any, least), &number(least, 8), &any)
    }

    /// Whether induction shows that every packet is judged, and fires nothing.
    pub fn never_fires(mut self, sent: &[(Source, Bit)]) -> bool {
        let (symbolic, net, traces) = (self.symbolic, self.net, self.path_state());
        (self.stops_at_a_breach, self.counted_hops) = (true, 1);
        let walk = net.walk_inductively(symbolic, sent, (&mut self, traces), 1);
        self.mark_unfinished_unknown(&walk.endings);
        let breaches = self.breaches.iter().chain(&self.doubts).map(|it| it.when);
        let mut doubts = breaches.chain(walk.cuts.iter().map(|it| it.when));
        !self.has_read_path()
            && doubts.all(|it| matches!(symbolic.solve(it), Answer::Impossible))
            && walk.is_complete
            && !symbolic.logic.is_stopped()
    }
}
