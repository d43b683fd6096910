//! What a switch does with a packet besides sending it: its queue, its digests, and the state that it touches.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use crate::p4::typed::{ExternId, Program};
use crate::verify::SymbolicInputs;
use crate::verify::execute::{Lookup, Note};
use crate::verify::logic::{Bit, Logic, Word, number, resize};
use crate::verify::snapshot::{Origin, Snapshot};
use crate::verify::switch::Departure;
use crate::verify::walk::{Net, PathAnalysis, Visit};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Queue,
    Digest,
    MeterRates(String),
    /// Which of its cells is charged.
    MeterCell(String),
    /// Its reads and writes, in order.
    Register(String),
}

impl Effect {
    /// The meter or the register.
    pub fn object(&self) -> Option<&str> {
        match self {
            Effect::Queue | Effect::Digest => None,
            Effect::MeterRates(name) | Effect::MeterCell(name) | Effect::Register(name) => {
                Some(name)
            }
        }
    }

    /// Cells that are used differently may yet come to the same for every packet.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Effect::MeterCell(_) | Effect::Register(_))
    }

    pub fn name(&self) -> String {
        match self {
            Effect::Queue => "the queue".to_owned(),
            Effect::Digest => "the digest".to_owned(),
            Effect::MeterRates(name) => format!("the rates of the meter {name}"),
            Effect::MeterCell(name) => format!("the cell of the meter {name}"),
            Effect::Register(name) => format!("the use of the register {name}"),
        }
    }
}

/// The packets that have an effect with each value.
type Values = IndexMap<Word, IndexSet<Bit>>;

/// The effects in two networks, by switch.
#[derive(Default)]
pub struct Effects<'a> {
    values: BTreeMap<(Effect, Option<&'a str>), [Values; 2]>,
    /// Numbers the settings of meters.
    rates: IndexSet<String>,
}

/// Rides through one of the networks.
pub struct Recorder<'r, 'a> {
    pub effects: &'r mut Effects<'a>,
    pub symbolic: &'a SymbolicInputs,
    pub net: &'a Net<'a>,
    pub side: usize,
    pub names_switches: bool,
}

impl Effects<'_> {
    /// The bits that a controller or a receiver can see.
    pub fn visible(&self) -> impl Iterator<Item = Bit> {
        let seen = self.values.iter().filter(|((effect, _), _)| effect.object().is_none());
        let values = seen.flat_map(|(_, sides)| sides.iter().flatten());
        values.flat_map(|(value, whens)| value.iter().chain(whens)).copied()
    }

    pub fn objects(&self) -> BTreeSet<&str> {
        self.values.keys().filter_map(|(effect, _)| effect.object()).collect()
    }

    /// For each effect that is `wanted`, the packets that have it with some value in only one network.
    pub fn differences(
        &self,
        logic: &Logic,
        wanted: impl Fn(&Effect) -> bool,
    ) -> BTreeMap<Effect, Bit> {
        let lacking = |ours: &Values, theirs: &Values| {
            logic.any(ours.iter().map(|(value, whens)| {
                let alike = theirs.iter().filter(|(other, _)| other.len() == value.len());
                let matched = alike.map(|(other, whens)| {
                    logic.and(logic.any(whens.iter().copied()), logic.equal(value, other))
                });
                logic.and(logic.any(whens.iter().copied()), !logic.any(matched))
            }))
        };
        let mut found = BTreeMap::new();
        for ((effect, _), [ours, theirs]) in &self.values {
            if wanted(effect) && ours != theirs {
                let differs = found.entry(effect.clone()).or_insert(Bit::FALSE);
                *differs = logic.any([*differs, lacking(ours, theirs), lacking(theirs, ours)]);
            }
        }
        found
    }
}

impl Recorder<'_, '_> {
    fn add(&mut self, effect: Effect, switch: usize, when: Bit, value: Word) {
        // One switch's state is never that of several.
        let is_named =
            self.names_switches || effect.object().is_some() && self.net.switches.len() > 1;
        let place = is_named.then_some(&self.net.topology.switches[switch].name[..]);
        if when != Bit::FALSE {
            let sides = self.effects.values.entry((effect, place)).or_default();
            sides[self.side].entry(value).or_default().insert(when);
        }
    }

    fn meter(
        &mut self,
        (program, snapshot): (&Program, &Snapshot),
        meter: ExternId,
        switch: usize,
        when: Bit,
        index: Word,
    ) {
        let (logic, object) = (&self.symbolic.logic, &program[meter]);
        let unit =
            object.arguments.iter().find_map(|it| program.member_in(it)).map(str::to_lowercase);
        let mut number_of = |rates| {
            number(self.effects.rates.insert_full(format!("{unit:?} {rates:?}")).0 as u64, 32)
        };
        let differs =
            |it: &Snapshot| it.meters.get(&object.path) != snapshot.meters.get(&object.path);
        let mut rates = number_of(None);
        for (applies, version) in snapshot.versions(self.symbolic, differs) {
            for (cell, own) in version.meters.get(&object.path).into_iter().flatten() {
                let is_own = logic.and(applies, cell.map_or(Bit::TRUE, |it| logic.is(&index, it)));
                rates = logic.choose(is_own, &number_of(Some(own)), &rates);
            }
        }
        self.add(Effect::MeterRates(object.path.clone()), switch, when, rates);
        self.add(Effect::MeterCell(object.path.clone()), switch, when, resize(&index, 64, false));
    }
}

/// The handle of the entry that a lookup hits, which is the index of its direct meter.
fn handle(logic: &Logic, snapshot: &Snapshot, lookup: &Lookup) -> Word {
    let mut origins =
        Vec::from_iter(snapshot.table(lookup.table).rows.all.iter().map(|it| it.origin));
    let order = |origin: &Origin| (matches!(origin, Origin::Command(_)), *origin);
    origins.sort_by_key(order);
    lookup.entries(logic).iter().fold(number(0u8, 32), |others, (origin, wins)| {
        match origins.binary_search_by_key(&order(origin), order) {
            Ok(at) => logic.choose(*wins, &number(at as u64, 32), &others),
            Err(_) => others,
        }
    })
}

impl PathAnalysis for Recorder<'_, '_> {
    type State = ();
    type Key = ();

    fn key(&self, (): &()) {}
    fn merge(&self, _: &[(Bit, &())]) {}

    fn depart(&mut self, &Visit { switch, .. }: &Visit, departure: &Departure, (): &mut ()) {
        let Some((model, snapshot)) = self.net.switches[switch] else { return };
        let (logic, program) = (&self.symbolic.logic, model.code().program);
        for queue in &departure.queues {
            let when = logic.and(departure.path.when, !queue.is_default(logic));
            self.add(Effect::Queue, switch, when, queue.settings());
        }
        let meter_of = |lookup: &Lookup| program[lookup.table].extern_property("meters");
        let has_effect = |note: &Note| match note {
            Note::Applied(lookup) => meter_of(lookup).is_some(),
            _ => matches!(note, Note::Digest(_) | Note::Metered { .. } | Note::Cell { .. }),
        };
        let mut uses = BTreeMap::<&str, Word>::new();
        for (when, note) in departure.path.journal.find(logic, |it| has_effect(it).then_some(it)) {
            match note {
                Note::Digest(data) => self.add(Effect::Digest, switch, when, data.clone()),
                Note::Metered { meter, index } => {
                    self.meter((program, snapshot), *meter, switch, when, index.clone());
                }
                Note::Applied(lookup) => {
                    let Some(meter) = meter_of(lookup) else { continue };
                    let (when, index) =
                        (logic.and(when, lookup.hit), handle(logic, snapshot, lookup));
                    self.meter((program, snapshot), meter, switch, when, index);
                }
                // What no packet writes is part of the entries.
                Note::Cell { register, index, value }
                    if model.code().written.contains(register) =>
                {
                    let name = &program[*register].path;
                    let count = uses.entry(name).or_insert_with(|| number(0u8, 8));
                    *count = logic.sum(count, &resize(&[when], 8, false));
                    let value = [&count[..], index, value].concat();
                    self.add(Effect::Register(name.clone()), switch, when, value);
                }
                _ => {}
            }
        }
    }
}
