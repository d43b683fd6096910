//! Which packets of a walk meet each base fact: what derived facts rest on.

use super::facts::{FactId, Facts};
use crate::network::topology::{Endpoint, Port};
use crate::verify::execute::Note;
use crate::verify::logic::{Answer, Bit};
use crate::verify::switch::{Departure, Fate};
use crate::verify::walk::{Net, PathAnalysis, Source, Visit, Walk};
use crate::verify::{Frame, SymbolicInputs, UnknownKind};

/// By fact.
pub struct Usage(Vec<Vec<Bit>>);

/// Runs beside another analysis.
struct Tracker<'a, R> {
    facts: &'a Facts,
    symbolic: &'a SymbolicInputs,
    net: &'a Net<'a>,
    analysis: &'a mut R,
    met: Vec<Vec<Bit>>,
}

impl Usage {
    /// As [`Net::walk`].
    pub fn walk<'a, R: PathAnalysis>(
        (facts, symbolic, net): (&'a Facts, &'a SymbolicInputs, &'a Net<'a>),
        sent: &[(Source, Bit)],
        (analysis, path_state): (&mut R, R::State),
        loop_links: usize,
    ) -> (Walk<R::State>, Usage) {
        let mut tracker =
            Tracker { facts, symbolic, net, analysis, met: vec![Vec::new(); facts.all.len()] };
        sent.iter().for_each(|(source, when)| tracker.link((source.switch, source.port), *when));
        let walk = net.walk(symbolic, sent, (&mut tracker, path_state), loop_links);
        (walk, Usage(tracker.met))
    }

    /// Some packets that meet a fact, unless none does.
    pub fn of(&self, symbolic: &SymbolicInputs, fact: FactId) -> Bit {
        symbolic.one_of(self.0[fact].iter().copied())
    }

    /// The facts that some packet of `among` meets.
    pub fn met_by(&self, symbolic: &SymbolicInputs, among: Bit) -> Vec<FactId> {
        let logic = &symbolic.logic;
        // The first packets that can meet a fact usually do, and the rest are never asked about.
        let meets = |&when: &Bit| {
            logic.may(when)
                && logic.may(logic.and(when, among))
                && can(symbolic, logic.and(when, among))
        };
        (0..self.0.len()).filter(|&fact| self.0[fact].iter().any(meets)).collect()
    }
}

/// The facts whose bits can hold. Whether any hash has a say in that is worked out once for all.
pub fn possible(
    symbolic: &SymbolicInputs,
    facts: impl Iterator<Item = (FactId, Bit)>,
) -> Vec<FactId> {
    let facts = Vec::from_iter(facts.filter(|it| symbolic.logic.may(it.1)));
    let unknowns = symbolic.unknowns_in(symbolic.logic.any(facts.iter().map(|it| it.1)));
    let has_hash = unknowns.iter().any(|(it, _)| it.kind == UnknownKind::Hash);
    let holds = |bit| match has_hash {
        true => can(symbolic, bit),
        false => matches!(symbolic.logic.solve(bit), Answer::Found(_)),
    };
    facts.into_iter().filter(|it| holds(it.1)).map(|it| it.0).collect()
}

/// False also if the proof has stopped.
pub fn can(symbolic: &SymbolicInputs, bit: Bit) -> bool {
    matches!(symbolic.solve(bit), Answer::Found(_))
}

impl<R> Tracker<'_, R> {
    /// Packets that use a port meet what is at both ends of its link.
    fn link(&mut self, (switch, port): (usize, Port), when: Bit) {
        let ends = [Endpoint::Switch(switch, port)]
            .into_iter()
            .chain(self.net.peers[switch].get(&port).copied());
        ends.filter_map(|end| self.facts.at(end)).for_each(|fact| self.met[fact].push(when));
    }
}

impl<R: PathAnalysis> PathAnalysis for Tracker<'_, R> {
    type State = R::State;
    type Key = R::Key;

    fn key(&self, path_state: &R::State) -> R::Key {
        self.analysis.key(path_state)
    }

    fn merge(&self, cases: &[(Bit, &R::State)]) -> R::State {
        self.analysis.merge(cases)
    }

    fn frame(&self) -> Frame {
        self.analysis.frame()
    }

    fn divert(&mut self, visit: &Visit, path_state: &R::State) -> Vec<(Bit, Option<Port>)> {
        self.analysis.divert(visit, path_state)
    }

    fn arrive(&mut self, visit: &Visit, path_state: &mut R::State) {
        self.analysis.arrive(visit, path_state);
    }

    fn depart(&mut self, visit: &Visit, departure: &Departure, path_state: &mut R::State) {
        self.analysis.depart(visit, departure, path_state);
        let (logic, path) = (&self.symbolic.logic, &departure.path);
        let Some((model, _)) = self.net.switches[visit.switch] else { return };
        let lookups = path.journal.find(logic, |note| match note {
            Note::Applied(lookup) => Some(lookup),
            _ => None,
        });
        for (when, lookup) in lookups {
            let (when, table) =
                (logic.and(when, path.when), &model.code().program[lookup.table].path);
            for (origin, wins) in lookup.entries(logic) {
                if let Some(fact) = self.facts.entry(visit.switch, table, origin) {
                    self.met[fact].push(logic.and(when, wins));
                }
            }
        }
        if let Fate::Sent { port, .. } = &departure.fate {
            let facts = self.facts;
            for door in
                facts.doors.iter().filter(|it| it.switch == visit.switch && it.host.is_none())
            {
                self.link(
                    (door.switch, door.port),
                    logic.and(path.when, logic.is(port, door.port)),
                );
            }
        }
    }

    fn cross(&mut self, from: (usize, Port), when: Bit, path_state: &mut R::State) {
        self.analysis.cross(from, when, path_state);
        self.link(from, when);
    }
}
