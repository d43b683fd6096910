//! What one walk shows of a network: which packets leave by each port, and with what in them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::fields::{self, Field, IS_VALID};
use crate::bits::Ranges;
use crate::monitor::Scalar;
use crate::network::topology::{Port, PortRole, Topology};
use crate::verify::execute::Value;
use crate::verify::logic::{Bit, Logic, Word, number, resize};
use crate::verify::switch::{Departure, Fate, PORT_BITS};
use crate::verify::walk::{End, Net, PathAnalysis, Sender, Source, Visit, Walk};
use crate::verify::{Epoch, SymbolicInputs};

/// Beyond so many ports with no link, it is the packet that chooses them.
const MAX_UNLINKED_PORTS: usize = 4;
const CHECKSUM_ERROR: &str = "standard_metadata.checksum_error";

pub struct Survey<'a> {
    symbolic: &'a SymbolicInputs,
    net: &'a Net<'a>,
    sender: &'a Sender,
    pub(super) logic: &'a Logic,
    pub(super) topology: &'a Topology,
    /// For each value of the sender's choice, its host and where its packets are first parsed.
    pub(super) senders: Vec<Option<(usize, (usize, Port))>>,
    pub(super) sent: Bit,
    pub(super) walk: Walk<()>,
    pub(super) departures: Vec<Leaving>,
    /// The packets that leave a checked switch by each port on which properties run.
    pub(super) by_port: BTreeMap<(usize, Port), Bit>,
    /// Those that leave by a port with no role, where no property can judge them.
    pub(super) roleless: Bit,
    /// Those that leave by ports with no link, and too many to list.
    pub(super) scattered: Bit,
    pub(super) fields: Vec<Field>,
}

/// Packets at the end of egress on one checked switch.
pub(super) struct Leaving {
    pub switch: usize,
    pub hops: usize,
    pub when: Bit,
    /// Those of them for which this is the last hop.
    pub exits: Bit,
    port: Word,
    memory: Vec<Value>,
    epoch: Epoch,
}

struct Recorder<'a> {
    topology: &'a Topology,
    departures: Vec<Leaving>,
}

impl PathAnalysis for Recorder<'_> {
    type State = ();
    type Key = ();

    fn key(&self, (): &()) {}
    fn merge(&self, _: &[(Bit, &())]) {}

    fn depart(&mut self, visit: &Visit, departure: &Departure, (): &mut ()) {
        let &Visit { switch, hops, .. } = visit;
        if let (Fate::Sent { port, .. }, true) =
            (&departure.fate, self.topology.switches[switch].checked)
        {
            let (when, memory) = (departure.path.when, departure.path.memory.to_vec());
            let (port, epoch) = (port.clone(), visit.arrival.epoch);
            self.departures.push(Leaving {
                switch,
                hops,
                when,
                exits: Bit::FALSE,
                port,
                memory,
                epoch,
            });
        }
    }
}

impl<'a> Survey<'a> {
    /// `type_of` knows the fields that every program has.
    pub fn new(
        symbolic: &'a SymbolicInputs,
        net: &'a Net<'a>,
        sender: &'a Sender,
        sent: &[(Source, Bit)],
        loop_links: usize,
        type_of: &dyn Fn(&str) -> Option<Scalar>,
    ) -> Self {
        let (logic, topology) = (&symbolic.logic, net.topology);
        let mut recorder = Recorder { topology, departures: Vec::new() };
        let walk = net.walk(symbolic, sent, (&mut recorder, ()), loop_links);
        let first_links = BTreeMap::from_iter(net.sources().into_iter().map(|it| (it.host, it)));
        let senders = (0..sender.positions()).map(|position| {
            let (host, link) = sender.at(position);
            Some((host, net.entrance(link.or(first_links.get(&host).copied())?)?))
        });
        let mut survey = Survey {
            symbolic,
            net,
            sender,
            logic,
            topology,
            senders: senders.collect(),
            sent: logic.any(sent.iter().map(|it| it.1)),
            walk,
            departures: Vec::new(),
            by_port: BTreeMap::new(),
            roleless: Bit::FALSE,
            scattered: Bit::FALSE,
            fields: Vec::new(),
        };
        recorder.departures.into_iter().for_each(|it| survey.sort_by_port(it));
        survey.fields = survey.entering_fields(type_of);
        survey
    }

    /// Whether some packet leaves a transit switch by a port that the topology omits.
    pub fn has_roleless_traffic(&self) -> bool {
        self.symbolic.is_possible(self.roleless)
    }

    fn sort_by_port(&mut self, mut leaving: Leaving) {
        let (logic, switch) = (self.logic, &self.topology.switches[leaving.switch]);
        let named = logic.any(switch.roles.keys().map(|&it| logic.is(&leaving.port, it)));
        let (unnamed, mut roles) = (logic.and(leaving.when, !named), switch.roles.clone());
        if logic.may(unnamed) && !switch.is_leaf {
            self.roleless = logic.or(self.roleless, unnamed);
        } else if logic.may(unnamed) {
            let ports = logic.values(unnamed, &leaving.port);
            let ports =
                ports.members().map(|it| it as Port).filter(|it| !switch.roles.contains_key(it));
            match Vec::from_iter(ports) {
                few if few.len() <= MAX_UNLINKED_PORTS => {
                    roles.extend(few.iter().map(|&it| (it, PortRole::Edge)))
                }
                _ => (self.scattered, leaving.exits) = (logic.or(self.scattered, unnamed), unnamed),
            }
        }
        for (port, role) in roles.into_iter().filter(|it| it.1 != PortRole::Exempt) {
            let when = logic.and(leaving.when, logic.is(&leaving.port, port));
            if logic.may(when) {
                let all = self.by_port.entry((leaving.switch, port)).or_insert(Bit::FALSE);
                *all = logic.or(*all, when);
                if role == PortRole::Edge {
                    leaving.exits = logic.or(leaving.exits, when);
                }
            }
        }
        self.departures.push(leaving);
    }

    fn entering_fields(&self, type_of: &dyn Fn(&str) -> Option<Scalar>) -> Vec<Field> {
        let (symbolic, logic) = (self.symbolic, self.logic);
        let models = || self.net.switches.iter().flatten().map(|it| it.0);
        let Some(first) = models().next() else { return Vec::new() };
        let headers = first.header_structs().into_iter().take(1);
        let paths = headers.flat_map(|it| fields::paths(first.code().program, "hdr", it));
        let paths = paths.chain([CHECKSUM_ERROR.to_owned()]);
        let typed = Vec::from_iter(paths.filter_map(|path| Some((type_of(&path)?, path))));
        // Most ports parse alike, and their senders are kept together so that the words stay plain.
        let mut parses = IndexMap::<Vec<(Bit, Vec<Word>)>, Vec<Bit>>::new();
        for (position, &(_, (at, port))) in self.senders() {
            let (Some(switch), Some((model, _))) =
                (self.net.switch(symbolic, at), self.net.switches[at])
            else {
                continue;
            };
            let arrival = Net::first_arrival(symbolic, Bit::TRUE, number(port, PORT_BITS));
            let parsed = switch.parse(&arrival).into_iter().map(|parsed| {
                let words = typed.iter().map(|(ty, path)| {
                    let word = model.read((symbolic, arrival.epoch), &parsed.memory, path);
                    resize(&word.unwrap_or_default(), ty.width() as usize, false)
                });
                (parsed.when, words.collect())
            });
            parses.entry(parsed.collect()).or_default().push(self.sender.is(symbolic, position));
        }
        let tables = models().flat_map(|it| &it.code().program.tables);
        let matched = FxHashSet::from_iter(
            tables.flat_map(|it| &it.keys).filter_map(|it| Some(it.name.split_once('.')?.1)),
        );
        let fields = typed.iter().enumerate().map(|(at, (ty, path))| {
            let by_sender = Vec::from_iter(parses.iter().map(|(parsed, senders)| {
                let cases = Vec::from_iter(parsed.iter().map(|it| (it.0, &it.1[at][..])));
                (logic.any(senders.iter().copied()), logic.select(&cases))
            }));
            let entering =
                logic.select(&Vec::from_iter(by_sender.iter().map(|it| (it.0, &it.1[..]))));
            let is_matched = path.strip_prefix("hdr.").is_some_and(|it| matched.contains(it));
            Field {
                path: path.clone(),
                ty: *ty,
                entering: resize(&entering, ty.width() as usize, false),
                is_matched,
            }
        });
        let (path, entering) = ("packet_length".to_owned(), resize(&symbolic.length, 32, false));
        fields.chain([Field { path, ty: Scalar::Bits(32), entering, is_matched: false }]).collect()
    }

    pub(super) fn senders(&self) -> impl Iterator<Item = (usize, &(usize, (usize, Port)))> {
        self.senders.iter().enumerate().filter_map(|(position, it)| Some((position, it.as_ref()?)))
    }

    pub(super) fn may(&self, one: Bit, other: Bit) -> bool {
        self.logic.may(self.logic.and(one, other))
    }

    /// The `isValid()` of the field's header.
    pub(super) fn validity(&self, field: &Field) -> Option<&Field> {
        self.fields.iter().find(|it| it.path.strip_suffix(IS_VALID) == Some(field.header()))
    }

    /// The fields that any of the conditions depends on.
    pub(super) fn deciding_fields(&self, conditions: &[Bit]) -> Vec<&Field> {
        let (logic, inputs) = (self.logic, self.logic.deciding_inputs(conditions));
        let decides = |field: &&Field| {
            let is_valid = self.validity(field).map_or(Bit::TRUE, |it| it.entering[0]);
            let cases = logic.cases(logic.and(self.sent, is_valid), &field.entering);
            // A flag is computed from inputs, and is cheap to try.
            field.width() == 1
                || cases.iter().flatten().flat_map(|it| &it.1).any(|it| inputs.contains(it))
        };
        self.fields.iter().filter(decides).collect()
    }

    pub(super) fn leaving(&self, leaving: &Leaving, field: &Field) -> Word {
        let model = self.net.switches[leaving.switch].map(|it| it.0);
        let word = model
            .and_then(|it| it.read((self.symbolic, leaving.epoch), &leaving.memory, &field.path));
        resize(&word.unwrap_or_default(), field.width() as usize, false)
    }

    /// Whether the field is as it entered, for the packets that `among` picks of each departure.
    pub(super) fn is_kept(&self, field: &Field, among: impl Fn(&Leaving) -> Bit) -> bool {
        self.departures.iter().all(|leaving| {
            let both = [self.leaving(leaving, field), field.entering.clone()];
            let is_same = |word: &Word| word[..word.len() / 2] == word[word.len() / 2..];
            both[0] == both[1]
                || (self.logic.cases(among(leaving), &both.concat()))
                    .is_some_and(|cases| cases.iter().all(|it| is_same(&it.1)))
        })
    }

    /// The packets that each host gets.
    pub(super) fn by_receiver(&self) -> BTreeMap<usize, Bit> {
        let mut all = BTreeMap::new();
        for ending in &self.walk.endings {
            if let End::Host(host) = ending.end {
                let before = all.entry(host).or_insert(Bit::FALSE);
                *before = self.logic.or(*before, ending.when);
            }
        }
        all
    }

    /// The values of the sender's choice among these packets.
    pub(super) fn senders_of(&self, when: Bit) -> Ranges {
        self.logic.values(when, &self.sender.choice)
    }

    /// For each sender, the values with which these packets enter.
    pub(super) fn values_by_sender(&self, when: Bit, field: &Field) -> Vec<Ranges> {
        self.logic.values_by(when, &field.entering, &self.sender.choice, self.senders.len())
    }

    /// The packets that enter with one of their sender's values.
    pub(super) fn within_by_sender(&self, field: &Field, sets: &[Ranges]) -> Bit {
        let (logic, mut alike) = (self.logic, BTreeMap::<&Ranges, Vec<(u128, u128)>>::new());
        (0..)
            .zip(sets)
            .for_each(|(position, set)| alike.entry(set).or_default().push((position, position)));
        logic.any(alike.into_iter().map(|(set, senders)| {
            let is_sender =
                fields::within(logic, &self.sender.choice, &senders.into_iter().collect());
            logic.and(is_sender, field.within(logic, set))
        }))
    }

    /// The senders behind an L2 device share a port, so `join` makes one set of theirs.
    pub(super) fn by_entrance(
        &self,
        sets: &[Ranges],
        join: fn(&Ranges, &Ranges) -> Ranges,
    ) -> BTreeMap<(usize, Port), Ranges> {
        let mut all = BTreeMap::<_, Ranges>::new();
        for (position, &(_, entrance)) in self.senders() {
            let own = &sets[position];
            all.entry(entrance).and_modify(|it| *it = join(it, own)).or_insert_with(|| own.clone());
        }
        all
    }

    /// As a property writes it: by name, where that is a word that means nothing else there.
    pub(super) fn switch_name(&self, switch: usize) -> String {
        let switch = &self.topology.switches[switch];
        let is_word = switch.name.starts_with(|it: char| it.is_ascii_alphabetic())
            && switch.name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let is_free = switch.name.contains(|it: char| it.is_ascii_digit());
        if is_word && is_free { switch.name.clone() } else { switch.id.to_string() }
    }
}
