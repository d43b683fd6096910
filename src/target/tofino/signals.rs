//! A machine's inputs as the values that the chip has, and where in the pipeline it has them.

use rustc_hash::FxHashMap;

use super::Hop;
use super::link::{Reading, readings};
use super::map::{Access, Holder, Mapped, Place, Refusal, Settings};
use super::words::Words;
use crate::arch::tna::{FCS_BYTES, Moment};
use crate::bits::{mask, width_for};
use crate::monitor::{BinaryOp, Field, Scalar};
use crate::place::term::{Input, Node, Phase, Term, Terms};
use crate::place::{Machine, leaf_name};
use crate::target::names::Names;
use crate::target::tables::Output;

/// What a port table says of a port, and then what ingress makes of a packet.
pub mod arrival {
    pub const FORGED: u128 = 1;
    pub const MALFORMED: u128 = 2;
    /// From a fabric port; it stays so on a frame with no telemetry.
    pub const UNTRACKED: u128 = 3;
    pub const UNCONFIGURED: u128 = 4;
    pub const STARTS: u128 = 6;
    pub const GOES_ON: u128 = 7;
}

/// The lowest bit is clear where the trace ends, and the next is set where a packet is judged.
pub mod role {
    pub const UNKNOWN: u128 = 0;
    pub const FABRIC: u128 = 3;
    pub const CHECKER: u128 = 6;
}

const DROP_PORT: u128 = 511;

/// A leaf of the terms, and its place in ingress and in egress.
pub struct Signal {
    pub term: Term,
    pub sides: [bool; 2],
    /// None for a sensor's reading, which gets its place with the register.
    pub places: [Option<Place>; 2],
    /// Whether ingress has it only after the forwarding program has run.
    pub is_late: bool,
}

pub struct Signals<'a> {
    pub terms: Terms,
    pub all: Vec<Signal>,
    pub settings: Settings,
    names: &'a Names,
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
    fn add(&mut self, place: Place, sides: [bool; 2], is_late: bool) -> Term {
        *self.known.entry(format!("{}{sides:?}{is_late}", place.text)).or_insert_with(|| {
            let term = self.terms.fresh(Node::Hole, place.width);
            self.all.push(Signal {
                term,
                sides,
                places: sides.map(|has| has.then(|| place.clone())),
                is_late,
            });
            term
        })
    }

    /// One of the wrappers' own values, which is there from stage `ready`.
    pub fn own(&mut self, text: &str, width: u32, ready: u32, sides: [bool; 2]) -> Term {
        let kind = if width.is_multiple_of(8) { Holder::Whole } else { Holder::Packed };
        self.add(Place { ready, ..Place::new(self.names.fixed(text), width, kind) }, sides, false)
    }

    pub fn in_egress(&mut self, text: &str, width: u32, ready: u32) -> Term {
        self.own(text, width, ready, [false, true])
    }

    pub fn add_reading(&mut self, term: Term, phase: Phase) {
        let sides = [phase == Phase::Arrival, phase == Phase::Departure];
        self.all.push(Signal { term, sides, places: [None, None], is_late: false });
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
        self.own("tpc_meta.tpc_hop.tpc_mark.tpc_marked", 1, 0, [true, true])
    }

    pub fn dropped(&mut self) -> Term {
        self.in_egress("tpc_deparse.drop_ctl[0:0]", 1, 1)
    }

    pub fn role(&mut self, hop: &Hop) -> Term {
        self.in_egress("tpc_meta.tpc_role", hop.role_bits(), 1)
    }

    pub fn translate(&mut self, hop: &Hop, state: &Words) -> Mapped<Translated> {
        let words = state.words.iter().map(|(name, bits)| {
            self.own(&format!("tpc_meta.tpc_hop.tpc_state.{name}"), *bits, 0, [true, true])
        });
        let words: Vec<Term> = words.collect();
        let fields = state.unpack(&mut self.terms, &words);
        let mut leaves = FxHashMap::default();
        let mut faults = Vec::new();
        for (position, &field) in fields.iter().enumerate() {
            let state = hop.machine.states.get(position);
            let limit = state.map_or(Some(0), |state| {
                state.limit.filter(|&limit| limit < mask(state.wire_bits))
            });
            faults.extend(limit.map(|limit| self.terms.exceeds(field, limit)));
            if let Some(state) = state {
                let width = self.terms.width(state.term);
                leaves.insert(state.term, self.terms.cast(field, width));
            }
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
                let role = self.role(hop);
                let goes_on = self.terms.cast(role, 1);
                let ends = self.terms.not(goes_on);
                self.terms.or(dropped, ends)
            }
            Input::Dropped => dropped,
            Input::IngressPort => {
                self.own("tpc_meta.tpc_bridge.tpc_ingress_port", 9, 0, [true, true])
            }
            Input::EgressPort => {
                let (port, none) = (
                    self.in_egress("tpc_intrinsic.egress_port", 9, 0),
                    self.terms.constant(DROP_PORT, 9),
                );
                self.terms.choose(dropped, none, port)
            }
            Input::PacketLength(_) => {
                let (length, marked) =
                    (self.in_egress("tpc_intrinsic.pkt_length", 16, 0), self.marked());
                let [with, without] = [hop.telemetry_bytes, 0].map(|bytes| {
                    self.terms.with_constant(
                        BinaryOp::Subtract,
                        length,
                        bytes as u128 + u128::from(FCS_BYTES),
                    )
                });
                self.terms.choose(marked, with, without)
            }
            Input::QueueLength => self.in_egress("tpc_intrinsic.deq_qdepth", 19, 0),
            Input::HopLatency => {
                let [arrived, left] = [[true, false], [false, true]]
                    .map(|sides| self.own("tpc_parsed.global_tstamp[31:0]", 32, 0, sides));
                self.terms.suggest_name(arrived, "arrival_time");
                self.terms.binary(BinaryOp::Subtract, left, arrived)
            }
            Input::Field(field, phase) => {
                let Field { path, span, .. } = &hop.space.catalog.fields[field];
                let found = readings(hop.program, &hop.pipe.survey, (path, phase), self.names);
                let Some((usual, bypassing)) = found else {
                    let reason = "only egress has this, so it cannot be read on arrival";
                    return Err(
                        Refusal::new(reason, "read it in `telemetry` or `checker`").at(*span)
                    );
                };
                let usual = self.field(&usual);
                let Some(bypassing) = bypassing else { return Ok(usual) };
                let (other, bypassed) = (
                    self.field(&bypassing),
                    self.in_egress("tpc_meta.tpc_hop.tpc_way.tpc_bypassed", 1, 0),
                );
                self.terms.choose(bypassed, other, usual)
            }
        })
    }

    fn field(&mut self, Reading { moment, field, root }: &Reading) -> Term {
        let in_egress = *moment == Moment::AfterEgress;
        let mut add =
            |place| self.add(place, [!in_egress, in_egress], *moment == Moment::AfterIngress);
        let kind = match field.ty {
            Scalar::Bool => Holder::Bool,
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
