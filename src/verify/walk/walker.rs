//! Follows every packet from some hosts through a network, a link at a time.
//!
//! Packets that reach a switch after as many links, with the same layout, go through it together.

use std::ops::ControlFlow;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{End, Ending, Lineage, Net, PathAnalysis, Source, Visit, Walk};
use crate::network::topology::{Endpoint, Port};
use crate::p4::typed::TypeId;
use crate::verify::execute::Cut;
use crate::verify::logic::{Bit, Word, number};
use crate::verify::sequence::Access;
use crate::verify::switch::{Arrival, Drop, Fate, PORT_BITS};
use crate::verify::{Epoch, Frame, SymbolicInputs};

/// No Ethernet link carries less.
const MIN_FRAME_BYTES: usize = 14;
/// The most that `path_length` can count.
const MAX_LINKS: usize = 255;
/// How many visits are spent on packets that have been round a loop, which a flood multiplies.
const MAX_LOOPING_VISITS: usize = 4096;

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
        symbolic.allow(&self.failures);
        let walk = Walk {
            visits: Vec::new(),
            first_visits: 0,
            endings: Vec::new(),
            looping: Bit::FALSE,
            cuts: Vec::new(),
            accesses: Vec::new(),
        };
        let (waiting, crossed) = (IndexMap::default(), FxHashMap::default());
        let mut walker = Walker { net: self, symbolic, analysis, walk, waiting, crossed };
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
        let (mut epoch, mut looping_visits) = (Epoch::default(), 0);
        for links in 0.. {
            let round = std::mem::take(&mut walker.waiting);
            if round.is_empty() || symbolic.logic.is_stopped() {
                break;
            }
            epoch = symbolic.after(epoch, usize::MAX);
            looping_visits += if walker.walk.looping == Bit::FALSE { 0 } else { round.len() };
            let follows_loops = links < loop_links && looping_visits < MAX_LOOPING_VISITS;
            for (place, group) in round {
                if let Some(reason) =
                    symbolic.logic.running_out().filter(|_| walker.analysis.accepts_a_part())
                {
                    walker.walk.cuts.push(Cut {
                        when: Bit::TRUE,
                        reason: reason.to_owned(),
                        span: None,
                    });
                    return walker.walk;
                }
                let (mut visit, path_state) = walker.gather(place, &group, epoch);
                let given_up = match links < MAX_LINKS {
                    true if follows_loops => Bit::FALSE,
                    true => walker.walk.looping,
                    false => Bit::TRUE,
                };
                if walker.give_up(&mut visit, given_up) {
                    walker.walk.first_visits += usize::from(links == 0);
                    walker.visit(&visit, path_state);
                }
            }
        }
        walker.walk
    }
}

/// What packets must share to go through a switch together.
#[derive(PartialEq, Eq, Hash)]
struct Meeting<K> {
    switch: usize,
    hops: usize,
    lineage: Lineage,
    layout: (usize, usize),
    headers: Rc<[(TypeId, usize)]>,
    key: K,
}

struct Waiting<L> {
    when: Bit,
    port: Word,
    frame: Frame,
    path_state: L,
}

type Round<K, L> = IndexMap<Meeting<K>, Vec<Waiting<L>>, FxBuildHasher>;

struct Walker<'w, 'a, R: PathAnalysis> {
    net: &'w Net<'a>,
    symbolic: &'a SymbolicInputs,
    analysis: &'w mut R,
    walk: Walk<R::State>,
    waiting: Round<R::Key, R::State>,
    /// Which packets have come to each port before, by their lineage then.
    crossed: FxHashMap<(usize, Port), Vec<(Lineage, Bit)>>,
}

impl<R: PathAnalysis> Walker<'_, '_, R> {
    fn send(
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
        let forerunners = earlier.iter().filter(|(it, _)| lineage.starts_with(it)).map(|it| it.1);
        let again = logic.and(when, logic.any(forerunners));
        if logic.may(again) {
            self.walk.looping = logic.or(self.walk.looping, again);
        }
        match earlier.iter_mut().find(|(it, _)| *it == lineage) {
            Some((_, before)) => *before = logic.or(*before, when),
            None => earlier.push((lineage.clone(), when)),
        }
        let hops = hops + usize::from(self.net.topology.switches[switch].checked);
        let (layout, key) = ((frame.head.len(), frame.tail), self.analysis.key(&path_state));
        let headers = Rc::clone(&frame.headers);
        let waiting = Waiting { when, port: number(port, PORT_BITS), frame, path_state };
        self.waiting
            .entry(Meeting { switch, hops, lineage, layout, headers, key })
            .or_default()
            .push(waiting);
    }

    fn gather(
        &self,
        at: Meeting<R::Key>,
        group: &[Waiting<R::State>],
        epoch: Epoch,
    ) -> (Visit, R::State) {
        let logic = &self.symbolic.logic;
        let select = |part: fn(&Waiting<R::State>) -> &[Bit]| {
            logic.select(&Vec::from_iter(group.iter().map(|it| (it.when, part(it)))))
        };
        let steps = at
            .lineage
            .iter()
            .flat_map(|(hops, copy)| [usize::MAX - 1 - hops].into_iter().chain(copy.clone()));
        let arrival = Arrival {
            when: logic.any(group.iter().map(|it| it.when)),
            frame: Frame { head: select(|it| &it.frame.head).into(), ..group[0].frame.clone() },
            port: select(|it| &it.port),
            epoch: steps.fold(epoch, |epoch, step| self.symbolic.after(epoch, step)),
        };
        let path_state =
            self.analysis.merge(&Vec::from_iter(group.iter().map(|it| (it.when, &it.path_state))));
        (Visit { switch: at.switch, hops: at.hops, lineage: at.lineage, arrival }, path_state)
    }

    /// Says whether any packets are left.
    fn give_up(&mut self, visit: &mut Visit, which: Bit) -> bool {
        let logic = &self.symbolic.logic;
        let when = logic.and(visit.arrival.when, which);
        if logic.may(when) {
            let reason = match which {
                Bit::TRUE => format!("some packets cross more than {MAX_LINKS} links"),
                _ => "some packets loop for longer than they were followed".to_owned(),
            };
            self.walk.cuts.push(Cut { when, reason, span: None });
            visit.arrival.when = logic.and(visit.arrival.when, !which);
        }
        logic.may(visit.arrival.when)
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
