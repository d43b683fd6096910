//! What a NIC does with a frame from its leaf: decide, count, make the report, and strip.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::arithmetic::Number;
use super::frame::{Edit, Header, Opened, Reader};
use super::schedule::Schedule;
use super::statics::{Output, Statics};
use super::words::{WORD_BITS, Word, Words};
use super::{hand_off, int};
use crate::backend::Rollout;
use crate::backend::hosts::{Framing, HostCheck, NO_PORT};
use crate::backend::names::{Names, comment};
use crate::backend::policy::{Drops, Fault};
use crate::monitor::BinaryOp::Equal;
use crate::place::term::{Input, Node, Term};
use crate::report::Heading;

/// How much of a report's start is the same in all of a build's.
const STEADY_BYTES: usize = 19;

pub struct Checker {
    pub statics: Statics,
    /// The parser template's `framing`.
    pub framing: Value,
    /// What it parses and emits of the frame, and what its parser needs besides.
    pub frame: Vec<Header>,
    pub scratch: Vec<Header>,
    /// A report after its first byte: some bytes that never change, and then whole words.
    pub report: Vec<Header>,
    pub lines: Vec<String>,
    pub work_headers: usize,
}

/// A statement of the report that can fire on the NIC.
struct Finding {
    index: usize,
    fires: Word,
    drops: Word,
    is_reported: bool,
    values: Vec<Number>,
}

struct Builder<'a> {
    check: &'a HostCheck,
    words: Words,
    statics: Statics,
    known: FxHashMap<Term, Number>,
}

impl Checker {
    /// `headers` is the user's parameter for the headers, a dot and our prefix.
    pub fn new(check: &HostCheck, headers: &str, names: &Names) -> Checker {
        let mut words = Words::default();
        let reader = Reader { words: &mut words, headers };
        let ((opened, framing), scratch) = match &check.framing {
            &Framing::HandOff { encapsulation, ether_type, stamp } => {
                let opened = hand_off::open(check, reader, (encapsulation, ether_type, stamp));
                (opened, hand_off::scratch_headers())
            }
            Framing::Int(domain) => {
                (int::open(check, reader, domain), int::scratch_headers().into())
            }
        };
        let known = check
            .machine
            .states
            .iter()
            .map(|state| state.term)
            .zip(opened.states.clone())
            .collect();
        let mut builder = Builder { check, words, statics: Statics::new(names.clone()), known };
        let (found, is_judged) = builder.decide(&opened);
        let dropping: Vec<Word> =
            found.iter().map(|it| builder.words.all(&[it.fires, it.drops])).collect();
        let (any, drops) =
            (builder.words.any(found.iter().map(|it| it.fires)), builder.words.any(dropping));
        let reports =
            builder.words.any(found.iter().filter(|it| it.is_reported).map(|it| it.fires));
        let report = builder.report(&found, opened.ports, is_judged, drops);
        let ends_here = builder.words.any([drops, opened.is_probe]);
        let doom =
            Edit { when: ends_here, removed: Vec::new(), added: Some(("doom".into(), Vec::new())) };
        let edits: Vec<&Edit> = opened.edits.iter().chain([&doom]).collect();

        let mut schedule = Schedule::new(&builder.words, headers);
        opened.prologue.iter().for_each(|line| schedule.line(line, &[]));
        // The edits come last, since they take away headers that all else reads.
        let needed = edits
            .iter()
            .flat_map(|edit| edit.added.iter().flat_map(|it| &it.1).chain([&edit.when]))
            .chain(found.iter().map(|it| &it.fires));
        schedule.compute(&needed.copied().chain([any, reports]).collect::<Vec<_>>());
        schedule.when(any, |schedule| {
            for Finding { index, fires, .. } in &found {
                let statement = &check.report.statements[*index];
                let place =
                    statement.place.as_ref().map(|place| format!("{place}: {}", place.text));
                schedule.comment(&comment(place.as_deref().unwrap_or(statement.kind.name())));
                schedule.when(*fires, |it| {
                    it.line(&format!("{}.count({index});", names.fixed("tpc_fired")), &[])
                });
            }
        });
        schedule.when(reports, |schedule| {
            report.iter().for_each(|(header, words)| schedule.add_header(&header.name, words));
        });
        for Edit { when, removed, added } in edits {
            schedule.when(*when, |schedule| {
                removed
                    .iter()
                    .for_each(|name| schedule.line(&format!("{headers}{name}.setInvalid();"), &[]));
                added.iter().for_each(|(name, words)| schedule.add_header(name, words));
            });
        }
        let tables: Vec<&str> = builder.statics.tables.iter().map(|it| &it.name[..]).collect();
        let (lines, work_headers) = schedule.finish(&tables);
        let report = report.into_iter().map(|(header, _)| header).collect();
        Checker {
            statics: builder.statics,
            framing,
            frame: opened.headers,
            scratch,
            report,
            lines,
            work_headers,
        }
    }
}

impl Builder<'_> {
    fn setting(&mut self, output: Output, width: u32) -> Number {
        self.statics.setting(&mut self.words, output, width)
    }

    fn term(&mut self, term: Term) -> Number {
        let (terms, words, known) = (&self.check.space.terms, &mut self.words, &self.known);
        let (node, width) = (terms.node(term), terms.width(term));
        let operands: Vec<&Number> =
            node.operands().iter().map(|operand| &known[operand]).collect();
        let value = match (node, &operands[..]) {
            (Node::Constant(value), _) => words.number(*value, width),
            (Node::Input(Input::SwitchId), _) => self.statics.setting(words, Output::SwitchId, 16),
            (Node::Lookup(lookup), keys) => {
                self.statics.look_up(words, self.check, lookup, keys, width)
            }
            (Node::Not(_), [a]) => words.complement(a),
            (Node::Cast(_), [a]) => Number::clone(a),
            (Node::If(..), [condition, a, b]) => words.select(condition.words[0], a, b),
            (Node::Binary(op, ..), [a, b]) => words.calculate(*op, a, b),
            (Node::Hash(_), arguments) => words.hash(arguments),
            _ => known[&term].clone(),
        };
        words.part(&value, 0, width)
    }

    /// Whether a statement that fires also drops.
    fn drops(&mut self, drops: Drops, is_configured: Word) -> Word {
        let Some(properties) = self.check.policy.enforcers(drops) else {
            return self.words.constant(1);
        };
        let enforced = properties.into_iter().map(|property| {
            let rollout = self.setting(Output::Rollout(property), 2).words[0];
            self.words.with(Equal, rollout, Rollout::Enforce as u64)
        });
        let enforced: Vec<Word> = enforced.collect();
        let mut any = self.words.any(enforced);
        if drops == Drops::IfFailingClosed && self.check.policy.starts_closed {
            let is_unconfigured = self.words.not(is_configured);
            any = self.words.any([any, is_unconfigured]);
        }
        any
    }

    /// Also returns whether the properties were asked.
    fn decide(&mut self, opened: &Opened) -> (Vec<Finding>, Word) {
        let (check, is_configured) = (self.check, self.setting(Output::IsConfigured, 1).words[0]);
        let (mut faults, mut is_traced) = (Vec::new(), self.words.constant(1));
        for &(carried, holds) in &opened.carried {
            faults.push((HostCheck::fault_of(carried), self.words.all(&[is_traced, holds])));
            let does_not = self.words.not(holds);
            is_traced = self.words.all(&[is_traced, does_not]);
        }
        let is_unconfigured = self.words.not(is_configured);
        faults.push((Some(Fault::Unconfigured), self.words.all(&[is_traced, is_unconfigured])));
        let mut found = Vec::new();
        for fault in Fault::ALL {
            let causes = faults.iter().filter(|it| it.0 == Some(fault)).map(|it| it.1);
            found.push(Finding {
                index: fault.index(),
                fires: self.words.any(causes),
                drops: self.drops(fault.drops(), is_configured),
                is_reported: fault.is_reported(),
                values: Vec::new(),
            });
        }
        for term in check.used_terms() {
            let value = self.term(term);
            self.known.insert(term, value);
        }
        let is_judged = self.words.all(&[is_traced, is_configured]);
        for verdict in &check.verdicts {
            let rollout = self.setting(Output::Rollout(verdict.rule.property), 2).words[0];
            let is_off = self.words.with(Equal, rollout, Rollout::Off as u64);
            let conditions =
                [is_judged, self.words.not(is_off), self.known[&verdict.condition].words[0]];
            found.push(Finding {
                index: verdict.index,
                fires: self.words.all(&conditions),
                drops: self.drops(verdict.rule.drops, is_configured),
                is_reported: true,
                values: verdict.values.iter().map(|value| self.known[value].clone()).collect(),
            });
        }
        found.retain(|finding| self.words.value(finding.fires).is_none());
        (found, is_judged)
    }

    /// The headers that follow a report's first byte, with their contents.
    fn report(
        &mut self,
        found: &[Finding],
        ports: [Word; 2],
        is_judged: Word,
        drops: Word,
    ) -> Vec<(Header, Vec<Word>)> {
        let layout = &self.check.report;
        let blank = layout.encode(
            Heading { switch_id: 0, ingress_port: 0, egress_port: 0, dropped: false },
            &[],
            &[],
        );
        let mut parts: Vec<Number> =
            blank[1..STEADY_BYTES].iter().map(|&byte| self.words.number(byte.into(), 8)).collect();
        let (no_port, zero) = (self.words.constant(NO_PORT.into()), self.words.constant(0));
        parts.push(self.setting(Output::SwitchId, 16));
        parts.extend(ports.map(|port| Number::of(self.words.choose(is_judged, port, no_port), 16)));
        parts.push(Number::of(drops, 8));
        let filled: Vec<_> = found.iter().map(|finding| layout.filled_by(finding.index)).collect();
        for (index, statement) in layout.statements.iter().enumerate() {
            let finding = found.iter().find(|it| it.index == index);
            parts.push(Number::of(finding.map_or(zero, |it| it.fires), 1));
            let mut offset = layout.flag_offset(index) + 1;
            for field in statement.values.iter().flat_map(|value| &value.fields) {
                // Several statements may fill it, each with the same value.
                let fillers = found.iter().zip(&filled).filter_map(|(finding, fields)| {
                    let at = fields.iter().position(|(start, _)| *start == offset)?;
                    Some((finding.fires, finding.values.get(at)?))
                });
                let mut shown = self.words.number(0, field.bits);
                for (fires, value) in fillers {
                    let value = self.words.part(value, 0, field.bits);
                    shown = self.words.select(fires, &value, &shown);
                }
                parts.push(shown);
                offset += field.bits as usize;
            }
        }
        // The one short field comes first, where it is a constant.
        let odd_bits = (8 * (blank.len() as u32 - 2)) % WORD_BITS + 8;
        let mut headers = vec![Header::new("report", &[odd_bits])];
        headers.extend(Header::stretch("findings", blank.len() - 1 - odd_bits as usize / 8));
        let mut offset = 0;
        let filled = headers.into_iter().map(|header| {
            let words = header.widths.iter().map(|&bits| {
                offset += bits;
                self.words.bits(&parts, offset - bits, bits)
            });
            let words = words.collect();
            (header, words)
        });
        filled.collect()
    }
}
