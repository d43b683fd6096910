//! A machine's inputs as the values that the chip has, and where in the pipeline it has them.

use rustc_hash::FxHashMap;

use super::Hop;
use super::link::{Reading, has_field, readings};
use super::map::{Access, Holder, Mapped, Place, Refusal, Settings};
use super::words::Words;
use crate::arch::tna::Moment;
use crate::backend::names::Names;
use crate::backend::tables::Output;
use crate::bits::{mask, width_for};
use crate::monitor::{BinaryOp, Field, Scalar};
use crate::place::term::{Input, Node, Phase, Term, Terms};
use crate::place::{Machine, SIDE_BITS, leaf_name};

/// The lowest bit is clear where the trace ends, and the next is set where a packet is judged.
pub mod role {
    pub const UNKNOWN: u128 = 0;
    pub const FABRIC: u128 = 3;
    pub const RECIRCULATION: u128 = 5;
    pub const CHECKER: u128 = 6;
}

/// What the mark's `tpc_detail` says on a packet from ingress, if it is not zero.
pub mod found {
    pub const FOREIGN: u128 = 1;
    pub const EXEMPT: u128 = 2;
    pub const RECIRCULATED: u128 = 3;
}

/// `tpc_origin` of a copy from an ingress mirror.
const INGRESS_COPY: u128 = 1;

/// When ingress reads a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    /// As the packet first came to the switch, so a recirculated one brings the result along.
    Arrival,
    /// Before the forwarding program, on each pass.
    Early,
    /// After it.
    Late,
}

const DROP_PORT: u128 = 511;

/// A leaf of the terms, and its place in ingress and in egress.
pub struct Signal {
    pub term: Term,
    pub sides: [bool; 2],
    /// None for a sensor's reading, which gets its place with the register.
    pub places: [Option<Place>; 2],
    pub time: Time,
}

pub struct Signals<'a> {
    pub terms: Terms,
    pub all: Vec<Signal>,
    pub settings: Settings,
    pub names: &'a Names,
    known: FxHashMap<String, Term>,
}

/// A role's machine, over signals.
pub struct Translated {
    pub machine: Machine,
    pub handed: Vec<Term>,
    pub accesses: Vec<(Phase, Access)>,
    pub words: Vec<Term>,
    /// The fields of the telemetry that arrived, and then its padding.
    pub fields: Vec<Term>,
    pub is_inconsistent: Term,
}

impl<'a> Signals<'a> {
    pub fn new(terms: Terms, names: &'a Names) -> Self {
        Signals {
            terms,
            all: Vec::new(),
            settings: Settings::default(),
            names,
            known: FxHashMap::default(),
        }
    }

    /// `sides` says whether ingress and egress have it.
    fn add(&mut self, place: Place, sides: [bool; 2], time: Time) -> Term {
        *self.known.entry(format!("{}{sides:?}{time:?}", place.text)).or_insert_with(|| {
            let term = self.terms.fresh(Node::Hole, place.width);
            self.all.push(Signal {
                term,
                sides,
                places: sides.map(|has| has.then(|| place.clone())),
                time,
            });
            term
        })
    }

    /// One of the wrappers' own values, which is there from stage `ready`.
    pub fn own(&mut self, text: &str, width: u32, ready: u32, sides: [bool; 2]) -> Term {
        self.own_at(Time::Early, (text, width), ready, sides)
    }

    fn own_at(
        &mut self,
        time: Time,
        (text, width): (&str, u32),
        ready: u32,
        sides: [bool; 2],
    ) -> Term {
        let kind = if width.is_multiple_of(8) { Holder::Whole } else { Holder::Packed };
        self.add(Place { ready, ..Place::new(self.names.fixed(text), width, kind) }, sides, time)
    }

    pub fn in_egress(&mut self, text: &str, width: u32, ready: u32) -> Term {
        self.own(text, width, ready, [false, true])
    }

    /// A value in the program's own headers, as its egress leaves them.
    pub fn after_egress(&mut self, text: String, width: u32, kind: Holder) -> Term {
        self.add(Place { ready: 1, ..Place::new(text, width, kind) }, [false, true], Time::Early)
    }

    pub fn add_reading(&mut self, term: Term, phase: Phase) {
        let sides = [phase == Phase::Arrival, phase == Phase::Departure];
        self.all.push(Signal { term, sides, places: [None, None], time: Time::Arrival });
    }

    /// A value from the switch's configuration.
    pub fn setting(&mut self, name: &str, width: u32, output: Option<Output>) -> Term {
        *self.known.entry(format!("={name}")).or_insert_with(|| {
            let term = self.terms.fresh(Node::Hole, width);
            self.terms.suggest_name(term, name);
            self.settings.insert(term, output);
            term
        })
    }

    pub fn marked(&mut self) -> Term {
        self.own("tpc_meta.tpc_hop.tpc_mark.tpc_has_telemetry", 1, 0, [true, true])
    }

    pub fn dropped(&mut self) -> Term {
        self.in_egress("tpc_deparse.drop_ctl[0:0]", 1, 1)
    }

    pub fn role(&mut self) -> Term {
        self.in_egress("tpc_meta.tpc_bridge.tpc_role", 3, 1)
    }

    /// In a bridge, the side that judges the packet.
    pub fn side(&mut self) -> Term {
        self.own("tpc_meta.tpc_hop.tpc_state.tpc_side", SIDE_BITS, 1, [true, true])
    }

    pub fn translate(&mut self, hop: &Hop, state: &Words) -> Mapped<Translated> {
        // The port table writes this word, so it is not there from the first stage as the others are.
        if hop.is_bridge() {
            self.side();
        }
        let words = state.words.iter().map(|(name, bits)| {
            self.own(&format!("tpc_meta.tpc_hop.tpc_state.{name}"), *bits, 0, [true, true])
        });
        let words: Vec<Term> = words.collect();
        let fields = state.unpack(&mut self.terms, &words);
        let mut leaves = FxHashMap::default();
        let mut faults = Vec::new();
        for (state, &field) in hop.machine.states.iter().zip(&fields) {
            let limit = state.limit.filter(|&limit| limit < mask(state.wire_bits));
            faults.extend(limit.map(|limit| self.terms.exceeds(field, limit)));
            let width = self.terms.width(state.term);
            leaves.insert(state.term, self.terms.cast(field, width));
        }
        let mut cells = Vec::new();
        for access in &hop.machine.accesses {
            let width = self.terms.width(access.old);
            let cell = self.terms.fresh(Node::Hole, Access::cell_width(width)?);
            self.terms.suggest_name(cell, &leaf_name(hop.space, access.old));
            leaves.insert(access.old, self.terms.cast(cell, width));
            cells.push(cell);
        }
        for term in
            self.terms.reachable(hop.machine.roots().into_iter().chain(hop.handed.iter().copied()))
        {
            if let Node::Input(input) = *self.terms.node(term) {
                let (value, width) = (self.input(hop, input)?, self.terms.width(term));
                let value = self.terms.cast(value, width);
                self.terms.suggest_name(value, &leaf_name(hop.space, term));
                leaves.insert(term, value);
            }
        }

        let mut machine = hop.machine.clone();
        machine.substitute(&mut self.terms, &leaves);
        let handed =
            self.terms.rewrite(hop.handed.iter().copied(), |_, old, _| leaves.get(&old).copied());
        let accesses = machine.accesses.iter().zip(cells).map(|(access, old)| {
            (
                access.phase,
                Access {
                    sensor: access.sensor,
                    index: access.index,
                    old,
                    new: access.new,
                    stored: None,
                },
            )
        });
        Ok(Translated {
            accesses: accesses.collect(),
            handed: hop.handed.iter().map(|term| handed[term]).collect(),
            is_inconsistent: self.terms.any(faults),
            machine,
            words,
            fields,
        })
    }

    fn input(&mut self, hop: &Hop, input: Input) -> Mapped<Term> {
        let dropped = if hop.watches_drops { self.dropped() } else { self.terms.flag(false) };
        Ok(match input {
            Input::SwitchId => {
                let bits = width_for(hop.space.bounds.switch_ids.high).max(1);
                self.setting("switch_id", bits, Some(Output::SwitchId))
            }
            // On a packet that is judged, telemetry means that the trace goes on.
            Input::FirstHop => {
                let marked = self.marked();
                self.terms.not(marked)
            }
            Input::LastHop => {
                let role = self.role();
                let goes_on = self.terms.cast(role, 1);
                let ends = self.terms.not(goes_on);
                self.terms.or(dropped, ends)
            }
            Input::Dropped => dropped,
            Input::IngressPort => self.own_at(
                Time::Arrival,
                ("tpc_meta.tpc_bridge.tpc_ingress_port", 9),
                0,
                [true, true],
            ),
            Input::EgressPort => {
                let (port, none) = (
                    self.in_egress("tpc_intrinsic.egress_port", 9, 0),
                    self.terms.constant(DROP_PORT, 9),
                );
                self.terms.choose(dropped, none, port)
            }
            Input::PacketLength(Phase::Arrival) => {
                self.in_egress("tpc_meta.tpc_bridge.tpc_arrival_length", 16, 2)
            }
            Input::PacketLength(Phase::Departure) => {
                self.in_egress("tpc_meta.tpc_frame_length", 16, 1)
            }
            Input::Side => self.side(),
            Input::QueueLength => self.in_egress("tpc_intrinsic.deq_qdepth", 19, 0),
            Input::HopLatency => {
                let clock = ("tpc_parsed.global_tstamp[31:0]", 32);
                let arrived = self.own_at(Time::Arrival, clock, 0, [true, false]);
                let left = self.own_at(Time::Early, clock, 0, [false, true]);
                self.terms.suggest_name(arrived, "arrival_time");
                self.terms.binary(BinaryOp::Subtract, left, arrived)
            }
            Input::Field(field, phase) => {
                let Field { path, span, ty } = &hop.space.catalog.fields[field];
                if !has_field(hop.program, &hop.pipe.survey, path) {
                    return Ok(self.terms.constant(0, ty.width()));
                }
                let found = readings(hop.program, &hop.pipe.survey, path, phase, self.names);
                let Some((usual, bypassing)) = found else {
                    let reason = "only egress has this, so it cannot be read on arrival";
                    return Err(
                        Refusal::new(reason, "read it in `telemetry` or `checker`").at(*span)
                    );
                };
                let usual = self.field_of_any_copy(hop, usual, phase);
                let Some(bypassing) = bypassing else { return Ok(usual) };
                let (other, bypassed) = (self.field(&bypassing, phase), self.bypassed(hop));
                self.terms.choose(bypassed, other, usual)
            }
        })
    }

    /// An ingress mirror copies the headers as they came, whatever ingress has made of them.
    fn field_of_any_copy(&mut self, hop: &Hop, reading: Reading, phase: Phase) -> Term {
        let usual = self.field(&reading, phase);
        let is_changed_header = reading.moment == Moment::AfterIngress && reading.field.root == 0;
        if !is_changed_header || !hop.pipe.survey.mirrors_in_ingress {
            return usual;
        }
        let before = self.field(&Reading { moment: Moment::BeforeIngress, ..reading }, phase);
        let is_copy = self.is_ingress_copy();
        self.terms.choose(is_copy, before, usual)
    }

    fn is_ingress_copy(&mut self) -> Term {
        let origin = self.in_egress("tpc_meta.tpc_origin", 2, 0);
        self.terms.equals(origin, INGRESS_COPY)
    }

    /// Whether the program's egress was left out. It never is for a copy, whatever its mark says.
    fn bypassed(&mut self, hop: &Hop) -> Term {
        let asked = self.in_egress("tpc_meta.tpc_hop.tpc_mark.tpc_bypasses_or_relays", 1, 0);
        if !hop.pipe.survey.mirrors_in_ingress {
            return asked;
        }
        let is_copy = self.is_ingress_copy();
        self.terms.and_not(asked, is_copy)
    }

    fn field(&mut self, Reading { moment, field, root }: &Reading, phase: Phase) -> Term {
        let in_egress = *moment == Moment::AfterEgress;
        let time = match (phase, moment) {
            (Phase::Arrival, _) => Time::Arrival,
            (_, Moment::AfterIngress) => Time::Late,
            _ => Time::Early,
        };
        let mut add = |place| self.add(place, [!in_egress, in_egress], time);
        let kind = match field.ty {
            Scalar::Bool => Holder::Bool,
            _ if field.header.as_ref().is_some_and(|it| it.ends_with(']')) => Holder::Stacked,
            _ if field.is_whole_bytes => Holder::Whole,
            _ => Holder::Packed,
        };
        let value =
            add(Place::new(format!("{}{root}{}", field.cast, field.rest), field.ty.width(), kind));
        // The chip's own headers are always there.
        let header = field.header.as_ref().filter(|_| field.root < 2);
        let valid = header
            .map(|header| add(Place::new(format!("{root}{header}.isValid()"), 1, Holder::Bool)));
        valid.map_or(value, |valid| self.terms.or_zero(valid, value))
    }
}
