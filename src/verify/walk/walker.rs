//! Follows every packet from some hosts through a network, a link at a time.
//!
//! Packets that reach a switch after as many links, with the same layout, go through it together.

use std::ops::ControlFlow;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    Effort, End, Ending, LOOPS_TOO_LONG, LOOPS_TOO_VARIED, Lineage, Net, PathAnalysis, Source,
    Visit, Walk,
};
use crate::network::topology::{Endpoint, Port};
use crate::p4::typed::TypeId;
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, number};
use crate::verify::sequence::Access;
use crate::verify::switch::{Arrival, Drop, Fate, PORT_BITS};
use crate::verify::{Epoch, Frame, SymbolicInputs};

/// No Ethernet link carries less.
pub(super) const MIN_FRAME_BYTES: usize = 14;
/// The most that `path_length` can count.
const MAX_LINKS: usize = 255;
/// How many visits are spent on packets that have been round a loop, which a flood multiplies.
const MAX_LOOPING_VISITS: usize = 4096;
/// And how many paths through switches, which a program with many headers multiplies.
const MAX_LOOPING_PATHS: u64 = 8192;

impl<'a> Net<'a> {
    /// Follows the packets that each source is given. No packet may be given to two.
    /// Those that loop are followed for `loop_links` links.
    pub fn walk<R: PathAnalysis>(
        &self,
        symbolic: &'a SymbolicInputs,
        sent: &[(Source, Bit)],
        (analysis, path_state): (&mut R, R::State),
        loop_links: usize,
    ) -> Walk<R::State> {
        self.walker(symbolic, sent, (analysis, path_state)).follow_all(loop_links, &mut |_| {})
    }

    pub(super) fn walker<'w, R: PathAnalysis>(
        &'w self,
        symbolic: &'a SymbolicInputs,
        sent: &[(Source, Bit)],
        (analysis, path_state): (&'w mut R, R::State),
    ) -> Walker<'w, 'a, R> {
        symbolic.allow(&self.failures);
        let walk = Walk {
            visits: Vec::new(),
            first_visits: 0,
            endings: Vec::new(),
            looping: Bit::FALSE,
            loops: Vec::new(),
            cuts: Vec::new(),
            rounds: 0,
            is_complete: false,
            is_abandoned: false,
            effort: Effort::default(),
            unlooped: Vec::new(),
            accesses: Vec::new(),
        };
        let (waiting, crossed) = (IndexMap::default(), FxHashMap::default());
        let mut walker =
            Walker { net: self, symbolic, analysis, walk, waiting, crossed, unlooped: Bit::TRUE };
        for &(Source { switch, port, .. }, when) in sent {
            let when = symbolic.logic.and(when, symbolic.has_bytes(MIN_FRAME_BYTES));
            walker.send(
                (switch, port),
                (0, Lineage::new()),
                when,
                walker.analysis.frame(),
                path_state.clone(),
            );
        }
        walker
    }
}

/// What packets must share to go through a switch together.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Meeting<K> {
    pub switch: usize,
    pub hops: usize,
    lineage: Lineage,
    layout: (usize, usize),
    headers: Rc<[(TypeId, usize)]>,
    key: K,
}

pub(super) struct Waiting<L> {
    pub when: Bit,
    pub port: Port,
    /// Those that have not crossed a link twice. True if that is all of them.
    unlooped: Bit,
    pub frame: Frame,
    pub path_state: L,
}

pub(super) type Round<K, L> = IndexMap<Meeting<K>, Vec<Waiting<L>>, FxBuildHasher>;

pub(super) struct Walker<'w, 'a, R: PathAnalysis> {
    net: &'w Net<'a>,
    pub symbolic: &'a SymbolicInputs,
    pub analysis: &'w mut R,
    pub walk: Walk<R::State>,
    waiting: Round<R::Key, R::State>,
    /// As in [`Waiting`], of the present visit.
    unlooped: Bit,
    /// Which packets have come to each port before, by their lineage then.
    crossed: FxHashMap<(usize, Port), Vec<(Lineage, Bit)>>,
}

impl<R: PathAnalysis> Walker<'_, '_, R> {
    /// Calls `after_round` when all packets have crossed one more link.
    pub fn follow_all(
        mut self,
        loop_links: usize,
        after_round: &mut dyn FnMut(&mut Self),
    ) -> Walk<R::State> {
        self.follow_rounds(loop_links, after_round);
        self.walk.looping = self.symbolic.logic.any(self.walk.loops.iter().copied());
        self.walk
    }

    /// Takes away the packets that have yet to visit a switch, and forgets where they have been.
    pub fn take_waiting(&mut self) -> Round<R::Key, R::State> {
        self.crossed.clear();
        self.unlooped = Bit::TRUE;
        std::mem::take(&mut self.waiting)
    }

    fn follow_rounds(&mut self, loop_links: usize, after_round: &mut dyn FnMut(&mut Self)) {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        let (mut epoch, mut looping_visits, mut paths_before_loops) = (Epoch::default(), 0, 0);
        while !logic.is_stopped() {
            let (round, links) = (std::mem::take(&mut self.waiting), self.walk.rounds);
            if round.is_empty() {
                self.walk.is_complete = true;
                return;
            }
            epoch = symbolic.after(epoch, usize::MAX);
            match self.walk.loops.is_empty() {
                true => paths_before_loops = self.walk.effort.paths(),
                false => looping_visits += round.len(),
            }
            let follows_loops = links < loop_links
                && looping_visits < MAX_LOOPING_VISITS
                && self.walk.effort.paths() - paths_before_loops < MAX_LOOPING_PATHS;
            let earlier = self.walk.effort.work(symbolic);
            for (place, group) in round {
                self.walk.is_abandoned = !self.walk.loops.is_empty()
                    && self.analysis.abandons(self.walk.effort.work(symbolic) - earlier, earlier);
                let short_of = logic.running_out().filter(|_| self.analysis.accepts_a_part());
                if let Some(reason) =
                    short_of.or(self.walk.is_abandoned.then_some(LOOPS_TOO_VARIED))
                {
                    let reason = reason.to_owned();
                    return self.walk.cuts.push(Cut { when: Bit::TRUE, reason, span: None });
                }
                let group = self.give_up(group, links, follows_loops);
                if group.is_empty() {
                    continue;
                }
                let (visit, path_state) = self.gather(place, &group, epoch);
                self.walk.first_visits += usize::from(links == 0);
                self.visit(&visit, path_state);
                self.walk.unlooped.resize(self.walk.endings.len(), self.unlooped);
            }
            self.walk.rounds += usize::from(!logic.is_stopped());
            after_round(self);
        }
    }

    pub fn counts_as_hop(&self, switch: usize) -> bool {
        self.net.topology.switches[switch].checked
    }

    pub fn send(
        &mut self,
        (switch, port): (usize, Port),
        (hops, lineage): (usize, Lineage),
        when: Bit,
        frame: Frame,
        path_state: R::State,
    ) {
        let logic = &self.symbolic.logic;
        if !logic.may(when) {
            return;
        }
        let earlier = self.crossed.entry((switch, port)).or_default();
        let mut unlooped = self.unlooped;
        let first_time = logic.and(when, unlooped);
        let forerunners = earlier.iter().filter(|(it, _)| lineage.starts_with(it));
        let again = forerunners.map(|it| logic.and(first_time, it.1)).filter(|&it| logic.may(it));
        let again = logic.any(again);
        if again != Bit::FALSE {
            self.walk.loops.push(again);
            unlooped = logic.and(first_time, !again);
        } else if unlooped != Bit::TRUE {
            unlooped = first_time;
        }
        if logic.may(logic.and(when, unlooped)) {
            earlier.push((lineage.clone(), if unlooped == Bit::TRUE { when } else { unlooped }));
        } else {
            unlooped = Bit::FALSE;
        }
        let hops = hops + usize::from(self.counts_as_hop(switch));
        let (layout, key) = ((frame.head.len(), frame.tail), self.analysis.key(&path_state));
        let headers = Rc::clone(&frame.headers);
        let waiting = Waiting { when, port, unlooped, frame, path_state };
        self.waiting
            .entry(Meeting { switch, hops, lineage, layout, headers, key })
            .or_default()
            .push(waiting);
    }

    fn gather(
        &mut self,
        at: Meeting<R::Key>,
        group: &[Waiting<R::State>],
        epoch: Epoch,
    ) -> (Visit, R::State) {
        let logic = &self.symbolic.logic;
        let heads = Vec::from_iter(group.iter().map(|it| (it.when, &it.frame.head[..])));
        let ports = Vec::from_iter(group.iter().map(|it| (it.when, number(it.port, PORT_BITS))));
        let unlooped =
            |it: &Waiting<_>| if it.unlooped == Bit::TRUE { it.when } else { it.unlooped };
        self.unlooped = match group.iter().all(|it| it.unlooped == Bit::TRUE) {
            true => Bit::TRUE,
            false => logic.any(group.iter().map(unlooped)),
        };
        let steps = at
            .lineage
            .iter()
            .flat_map(|(hops, copy)| [usize::MAX - 1 - hops].into_iter().chain(copy.clone()));
        let arrival = Arrival {
            when: logic.any(group.iter().map(|it| it.when)),
            frame: Frame { head: logic.select(&heads).into(), ..group[0].frame.clone() },
            port: logic.select(&Vec::from_iter(ports.iter().map(|it| (it.0, &it.1[..])))),
            epoch: steps.fold(epoch, |epoch, step| self.symbolic.after(epoch, step)),
        };
        let path_state =
            self.analysis.merge(&Vec::from_iter(group.iter().map(|it| (it.when, &it.path_state))));
        (Visit { switch: at.switch, hops: at.hops, lineage: at.lineage, arrival }, path_state)
    }

    /// The packets that are followed further.
    fn give_up(
        &mut self,
        mut group: Vec<Waiting<R::State>>,
        links: usize,
        follows_loops: bool,
    ) -> Vec<Waiting<R::State>> {
        let logic = &self.symbolic.logic;
        group.retain_mut(|waiting| {
            let (kept, reason) = match links < MAX_LINKS {
                true if follows_loops || waiting.unlooped == Bit::TRUE => return true,
                true => (waiting.unlooped, LOOPS_TOO_LONG.to_owned()),
                false => (Bit::FALSE, format!("some packets cross more than {MAX_LINKS} links")),
            };
            let when = logic.and(waiting.when, !kept);
            self.walk.cuts.extend(logic.may(when).then_some(Cut { when, reason, span: None }));
            (waiting.when, waiting.unlooped) = (kept, Bit::TRUE);
            kept != Bit::FALSE
        });
        group
    }

    fn visit(&mut self, visit: &Visit, mut path_state: R::State) {
        self.walk.visits.push((visit.switch, visit.hops, visit.arrival.when));
        self.analysis.arrive(visit, &mut path_state);
        let rest = self.divert(visit, &path_state);
        let visit = rest.as_ref().unwrap_or(visit);
        if !self.symbolic.logic.may(visit.arrival.when) {
            return;
        }
        let Some((model, snapshot)) = self.net.switches[visit.switch] else {
            return self.flood(visit, &path_state);
        };
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        for (applies, version) in snapshot.versions(symbolic, |it| snapshot.needs_own_run(it)) {
            let when = logic.and(visit.arrival.when, applies);
            if applies != Bit::TRUE && !logic.may(when) {
                continue;
            }
            let switch = self.net.switch_holding(symbolic, visit.switch, (model, version));
            let _ = switch.receive(&Arrival { when, ..visit.arrival.clone() }, &mut |departure| {
                self.walk.effort.note(symbolic, visit, self.walk.rounds == 0, &departure);
                let mut path_state = path_state.clone();
                self.analysis.depart(visit, &departure, &mut path_state);
                self.follow(
                    visit,
                    (departure.path.when, departure.copy),
                    departure.fate,
                    path_state,
                );
                ControlFlow::Continue(())
            });
            self.walk.cuts.extend(switch.take_cuts());
            let accesses = switch.executor().accesses.take().into_iter();
            self.walk.accesses.extend(accesses.map(|it| Access { switch: visit.switch, ..it }));
        }
    }

    /// Sends on the packets that the analysis takes from the switch. If there are any, gives the rest.
    fn divert(&mut self, visit: &Visit, path_state: &R::State) -> Option<Visit> {
        let (logic, mut rest) = (&self.symbolic.logic, None);
        for (which, port) in self.analysis.divert(visit, path_state) {
            let fate = port.map_or(Fate::Dropped(Drop::Ingress), |port| Fate::Sent {
                port: number(port, PORT_BITS),
                frame: Some(visit.arrival.frame.clone()),
                is_truncated: Bit::FALSE,
            });
            let when = logic.and(visit.arrival.when, which);
            self.follow(visit, (when, Vec::new()), fate, path_state.clone());
            let left = &mut rest.get_or_insert_with(|| visit.clone()).arrival.when;
            *left = logic.and(*left, !which);
        }
        rest
    }

    fn flood(&mut self, visit: &Visit, path_state: &R::State) {
        let (logic, Arrival { when, frame, port: from, .. }) =
            (&self.symbolic.logic, &visit.arrival);
        for &port in self.net.peers[visit.switch].keys() {
            let (when, copy) = (logic.and(*when, !logic.is(from, port)), vec![port.into()]);
            let (port, frame) = (number(port, PORT_BITS), Some(frame.clone()));
            self.follow(
                visit,
                (when, copy),
                Fate::Sent { port, frame, is_truncated: Bit::FALSE },
                path_state.clone(),
            );
        }
    }

    fn follow(
        &mut self,
        visit: &Visit,
        (when, copy): (Bit, Vec<usize>),
        fate: Fate,
        path_state: R::State,
    ) {
        let (logic, &Visit { switch, hops, .. }) = (&self.symbolic.logic, visit);
        let mut lineage = visit.lineage.clone();
        lineage.extend((!copy.is_empty()).then_some((hops, copy)));
        let ending = |when, end, sent, is_truncated, path_state| Ending {
            when,
            switch,
            hops,
            lineage: lineage.clone(),
            end,
            sent,
            is_truncated,
            path_state,
        };
        let (port, frame, is_truncated) = match fate {
            Fate::Sent { port, frame, is_truncated } => {
                (port, frame.unwrap_or_default(), is_truncated)
            }
            Fate::Dropped(reason) => {
                return self.walk.endings.push(ending(
                    when,
                    End::Dropped(reason),
                    None,
                    Bit::FALSE,
                    path_state,
                ));
            }
        };
        let peers = &self.net.peers[switch];
        for (&linked, &peer) in peers {
            let mut when = logic.and(when, logic.is(&port, linked));
            if !logic.may(when) {
                continue;
            }
            if let Some(&link) = self.net.fallible(switch).get(&linked) {
                let lost = logic.and(when, self.symbolic.is_down(link));
                if logic.may(lost) {
                    let end = End::Dropped(Drop::LinkDown);
                    self.walk.endings.push(ending(lost, end, None, Bit::FALSE, path_state.clone()));
                    when = logic.and(when, !self.symbolic.is_down(link));
                    if !logic.may(when) {
                        continue;
                    }
                }
            }
            let mut path_state = path_state.clone();
            self.analysis.cross((switch, linked), when, &mut path_state);
            match peer {
                Endpoint::Host(host) => {
                    let sent = Some((number(linked, PORT_BITS), frame.clone()));
                    self.walk.endings.push(ending(
                        when,
                        End::Host(host),
                        sent,
                        is_truncated,
                        path_state,
                    ));
                }
                Endpoint::Switch(next, port) => {
                    if is_truncated != Bit::FALSE {
                        let reason = "a truncated frame goes on to another switch".to_owned();
                        self.walk.cuts.push(Cut {
                            when: logic.and(when, is_truncated),
                            reason,
                            span: None,
                        });
                    }
                    let when = logic.and(when, !is_truncated);
                    self.send(
                        (next, port),
                        (hops, lineage.clone()),
                        when,
                        frame.clone(),
                        path_state,
                    );
                }
            }
        }
        let when = logic.and(when, !logic.any(peers.keys().map(|&linked| logic.is(&port, linked))));
        if logic.may(when) {
            self.walk.endings.push(ending(
                when,
                End::Left,
                Some((port, frame)),
                is_truncated,
                path_state,
            ));
        }
    }
}
