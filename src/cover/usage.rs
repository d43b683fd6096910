//! Which packets of a walk meet each base fact: what derived facts rest on.

use super::facts::{FactId, Facts};
use crate::network::topology::{Endpoint, Port};
use crate::verify::execute::Note;
use crate::verify::logic::{Answer, Bit};
use crate::verify::switch::{Departure, Fate};
use crate::verify::walk::{Net, Rider, Source, Visit, Walk};
use crate::verify::{Frame, UnknownKind, World};

/// By fact.
pub struct Usage(Vec<Bit>);

/// Rides along with another rider.
struct Tracker<'a, R> {
    facts: &'a Facts,
    world: &'a World,
    net: &'a Net<'a>,
    rider: &'a mut R,
    met: Vec<Vec<Bit>>,
}

impl Usage {
    /// As [`Net::walk`].
    pub fn walk<'a, R: Rider>(
        (facts, world, net): (&'a Facts, &'a World, &'a Net<'a>),
        sent: &[(Source, Bit)],
        (rider, luggage): (&mut R, R::Luggage),
        loop_links: usize,
    ) -> (Walk<R::Luggage>, Usage) {
        let mut tracker =
            Tracker { facts, world, net, rider, met: vec![Vec::new(); facts.all.len()] };
        sent.iter().for_each(|(source, when)| tracker.link((source.switch, source.port), *when));
        let walk = net.walk(world, sent, (&mut tracker, luggage), loop_links);
        (walk, Usage(tracker.met.into_iter().map(|whens| world.logic.any(whens)).collect()))
    }

    pub fn of(&self, fact: FactId) -> Bit {
        self.0[fact]
    }

    /// The facts that some packet of `among` meets.
    pub fn met_by(&self, world: &World, among: Bit) -> Vec<FactId> {
        possible(world, self.0.iter().map(|&when| world.logic.and(when, among)).enumerate())
    }
}

/// The facts whose bits can hold. Whether any hash has a say in that is worked out once for all.
pub fn possible(world: &World, facts: impl Iterator<Item = (FactId, Bit)>) -> Vec<FactId> {
    let facts = Vec::from_iter(facts.filter(|it| world.logic.may(it.1)));
    let unknowns = world.unknowns_in(world.logic.any(facts.iter().map(|it| it.1)));
    let has_hash = unknowns.iter().any(|(it, _)| it.kind == UnknownKind::Hash);
    let holds = |bit| match has_hash {
        true => can(world, bit),
        false => matches!(world.logic.solve(bit), Answer::Found(_)),
    };
    facts.into_iter().filter(|it| holds(it.1)).map(|it| it.0).collect()
}

/// False also if the world has stopped.
pub fn can(world: &World, bit: Bit) -> bool {
    matches!(world.solve(bit), Answer::Found(_))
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

impl<R: Rider> Rider for Tracker<'_, R> {
    type Luggage = R::Luggage;
    type Key = R::Key;

    fn key(&self, luggage: &R::Luggage) -> R::Key {
        self.rider.key(luggage)
    }

    fn merge(&self, cases: &[(Bit, &R::Luggage)]) -> R::Luggage {
        self.rider.merge(cases)
    }

    fn frame(&self) -> Frame {
        self.rider.frame()
    }

    fn divert(&mut self, visit: &Visit, luggage: &R::Luggage) -> Vec<(Bit, Option<Port>)> {
        self.rider.divert(visit, luggage)
    }

    fn arrive(&mut self, visit: &Visit, luggage: &mut R::Luggage) {
        self.rider.arrive(visit, luggage);
    }

    fn depart(&mut self, visit: &Visit, departure: &Departure, luggage: &mut R::Luggage) {
        self.rider.depart(visit, departure, luggage);
        let (logic, path) = (&self.world.logic, &departure.path);
        let Some((model, _)) = self.net.switches[visit.switch] else { return };
        let lookups = path.journal.find(logic, |note| match note {
            Note::Applied(lookup) => Some(lookup),
            _ => None,
        });
        for (when, lookup) in lookups {
            let (when, table) =
                (logic.and(when, path.when), &model.code().program[lookup.table].path);
            for &(origin, wins) in &lookup.entries {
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

    fn cross(&mut self, from: (usize, Port), when: Bit, luggage: &mut R::Luggage) {
        self.rider.cross(from, when, luggage);
        self.link(from, when);
    }
}
