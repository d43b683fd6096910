//! Multicast groups and mirror sessions.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::model::Request;
use super::{PORT_BITS, Sink, Switch, Visit};
use crate::verify::Unknown;
use crate::verify::execute::{Path, Run};
use crate::verify::logic::{Bit, Word, number};
use crate::verify::snapshot::Session;

/// The port of each copy and, if it is of a group, its replication id.
pub type Copies = Vec<(Word, Option<Word>)>;

impl Switch<'_> {
    /// Where groups may be anything, one copy stands for all.
    pub(super) fn copies(&self, run: &mut Run, group: &[Bit]) -> Copies {
        let (world, snapshot) = (self.executor.world, self.executor.snapshot);
        if snapshot.is_open {
            let unknown = |name, width| world.unknown(Unknown::entry(name, width, group));
            let copy = (unknown("multicast port", PORT_BITS), Some(unknown("multicast rid", 16)));
            return Vec::from_iter(run.decide(!unknown("empty group", 1)[0]).then_some(copy));
        }
        let members = self.member(run, group, &snapshot.groups).into_iter().flatten();
        members.map(|&(port, rid)| (number(port, PORT_BITS), Some(number(rid, 16)))).collect()
    }

    fn member<'m, K: Copy + Into<u128>, V>(
        &self,
        run: &mut Run,
        key: &[Bit],
        map: &'m BTreeMap<K, V>,
    ) -> Option<&'m V> {
        let mut conditions: Word = map.keys().map(|&known| run.logic.is(key, known)).collect();
        conditions.push(!run.logic.any(conditions.iter().copied()));
        map.values().nth(run.choose(&conditions))
    }

    /// The field list of the clone that was asked for, and where it goes.
    pub(super) fn requested_clone(&self, run: &mut Run) -> Option<(usize, Copies)> {
        let kept = self.model.requested(run, Request::Clone)?;
        let (world, snapshot) = (self.executor.world, self.executor.snapshot);
        let session = Request::Session.get(run.memory());
        if snapshot.is_open {
            let unknown = |name, width| world.unknown(Unknown::entry(name, width, &session));
            let copies = vec![(unknown("mirror port", PORT_BITS), None)];
            return run.decide(unknown("mirror session", 1)[0]).then_some((kept, copies));
        }
        Some(match *self.member(run, &session, &snapshot.sessions)? {
            Session::Port(port) => (kept, vec![(number(port, PORT_BITS), None)]),
            Session::Group(group) => (kept, self.copies(run, &number(group, 16))),
        })
    }

    pub(super) fn replicate(
        &self,
        from: &Path,
        copies: &Copies,
        visit: &Visit,
        sink: &mut Sink,
    ) -> ControlFlow<()> {
        copies.iter().enumerate().try_for_each(|(at, (port, rid))| {
            let mut path = from.clone();
            rid.iter().for_each(|rid| self.model.set(&mut path, "egress_rid", rid));
            self.egress(path, port, &self.fork(visit, Some(at), 5 + at), sink)
        })
    }
}
