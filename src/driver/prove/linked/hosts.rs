//! A host's checker on symbolic frames: its machine, as [`HostModel`] runs it.
//!
//! [`HostModel`]: crate::backend::hosts::HostModel

use rustc_hash::FxHashMap;

use crate::arch::v1model::HashAlgorithm;
use crate::backend::hosts::{ETHERNET_BYTES, Framing, HostCheck};
use crate::backend::{Encapsulation, Rollout};
use crate::network::topology::{Port, Topology};
use crate::place::handed;
use crate::place::term::{Input, Lookup, Node, Term};
use crate::verify::linked::{HostChecker, Reception};
use crate::verify::logic::{Bit, Word, number, resize};
use crate::verify::property::binary;
use crate::verify::{Frame, SymbolicInputs};

/// The position of a fault among a report's statements. A proof does not tell faults apart.
const FAULT: usize = 0;

pub struct SymbolicHosts<'a> {
    symbolic: &'a SymbolicInputs,
    topology: &'a Topology,
    check: &'a HostCheck,
}

type Known = FxHashMap<Term, Word>;

impl<'a> SymbolicHosts<'a> {
    /// The error says why there can be no proof.
    pub fn new(
        symbolic: &'a SymbolicInputs,
        topology: &'a Topology,
        check: &'a HostCheck,
    ) -> Result<Self, String> {
        match check.framing {
            Framing::HandOff { .. } => Ok(SymbolicHosts { symbolic, topology, check }),
            Framing::Int(_) => Err("INT that a host's checker removes is not followed".to_owned()),
        }
    }

    fn compute(&self, switch: usize, term: Term, known: &Known) -> Word {
        let (logic, terms) = (&self.symbolic.logic, &self.check.space.terms);
        let width = terms.width(term) as usize;
        let word = match terms.node(term) {
            Node::Constant(value) => number(*value, width),
            Node::Input(Input::SwitchId) => number(self.topology.switches[switch].id, width),
            Node::Not(a) => known[a].iter().map(|&bit| !bit).collect(),
            Node::Cast(a) => known[a].clone(),
            Node::If(condition, a, b) => logic.choose(known[condition][0], &known[a], &known[b]),
            Node::Binary(op, a, b) => binary(logic, *op, &known[a], &known[b]),
            Node::Hash(arguments) => {
                let bytes = |it| resize(&known[it], known[it].len().next_multiple_of(8), false);
                let data = arguments.iter().flat_map(|it| bytes(it).into_iter().rev()).collect();
                self.symbolic.hash(HashAlgorithm::Crc32.into(), data, None)
            }
            Node::Lookup(lookup) => self.look_up(switch, lookup, known, width),
            _ => known.get(&term).cloned().unwrap_or_default(),
        };
        resize(&word, width, false)
    }

    fn look_up(&self, switch: usize, lookup: &Lookup, known: &Known, width: usize) -> Word {
        let (logic, statics) = (&self.symbolic.logic, &self.check.statics);
        let on = |switch: Option<usize>| {
            let value = |key: &[u128]| {
                number(statics.look_up((lookup.source, lookup.part), switch, key), width)
            };
            let keys = statics.contents(lookup.source, switch).into_iter().flat_map(|it| it.keys());
            keys.fold(number(0u8, width), |others, key| {
                let parts =
                    lookup.keys.iter().zip(key).map(|(term, &part)| logic.is(&known[term], part));
                logic.choose(logic.all(parts), &value(key), &others)
            })
        };
        let Some(owner) = lookup.owner else { return on(Some(switch)) };
        let ids = statics.switch_ids.iter().enumerate().filter_map(|(at, id)| Some((at, (*id)?)));
        ids.fold(on(None), |others, (at, id)| match logic.is(&known[&owner], id) {
            Bit::FALSE => others,
            is_owner => logic.choose(is_owner, &on(Some(at)), &others),
        })
    }
}

impl HostChecker for SymbolicHosts<'_> {
    fn receive(&self, switch: usize, port: Port, frame: &Frame) -> Option<Reception> {
        let (symbolic, logic, check) = (self.symbolic, &self.symbolic.logic, self.check);
        self.topology.checkers.iter().find(|it| (it.switch, it.port) == (switch, Some(port)))?;
        let Framing::HandOff { encapsulation, ether_type, stamp } = check.framing else {
            return None;
        };
        let wire = frame.wire(symbolic, 0..ETHERNET_BYTES + stamp.bytes);
        let mut rest = &wire[8 * (ETHERNET_BYTES - 2)..];
        let mut take = |bits: u32| -> Word {
            rest.split_off(..bits as usize).unwrap_or_default().iter().rev().copied().collect()
        };
        let mut is_own =
            vec![logic.is(&take(16), ether_type), logic.is(&take(stamp.bits), stamp.value)];
        let mut known = Known::default();
        for state in &check.machine.states {
            let value = take(state.wire_bits);
            is_own.extend(state.limit.map(|limit| logic.is_below(&value, limit.saturating_add(1))));
            known.insert(
                state.term,
                resize(&value, check.space.terms.width(state.term) as usize, false),
            );
        }
        is_own.push(logic.is(&take(stamp.padding_bits), stamp.padding));
        is_own.push(frame.has_bytes(symbolic, ETHERNET_BYTES + stamp.bytes));
        let is_own = logic.all(is_own);
        let is_traced = logic.and(is_own, known[&check.machine.states[handed::TRACED].term][0]);
        for term in check.used_terms() {
            known.insert(term, self.compute(switch, term, &known));
        }
        let rollout = |property: usize| check.properties[property].1;
        let (mut passes, mut reported) = (is_own, vec![(FAULT, !is_own)]);
        for verdict in check.verdicts.iter().filter(|it| rollout(it.rule.property) != Rollout::Off)
        {
            let fires = logic.and(is_traced, known[&verdict.condition][0]);
            let enforcers = check.policy.enforcers(verdict.rule.drops);
            if enforcers.is_none_or(|all| all.into_iter().any(|it| rollout(it) == Rollout::Enforce))
            {
                passes = logic.and(passes, !fires);
            }
            reported.push((verdict.index, fires));
        }
        let kept = if encapsulation == Encapsulation::Tag { ETHERNET_BYTES - 2 } else { 0 };
        let stripped = frame.rewritten(kept + stamp.bytes, wire[..8 * kept].to_vec(), Vec::new());
        Some(Reception { passes, stripped, reported })
    }
}
