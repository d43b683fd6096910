//! What egress decides: which statements fire, and whether to drop, report or attach telemetry.

use super::Hop;
use super::arrive::{code, faults};
use super::findings::{Flag, Part};
use super::map::{Decision, Holder, Mapped, Mapper, Step};
use super::signals::{Signals, Translated, role};
use super::words::Words;
use crate::arch::tna::DROPS_MIRROR;
use crate::backend::Rollout;
use crate::backend::bridge::UNCHECKED;
use crate::backend::layout::statement_index;
use crate::backend::policy::{Arrival, Drops, Fault};
use crate::backend::tables::Output;
use crate::monitor::BinaryOp::{And, Concatenate};
use crate::place::term::{Term, Terms};

/// What a frame leaves with. The parser has chosen its stamp.
#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Bare,
    Traced,
    HandedOver,
    /// For another pass.
    Round,
    /// With the header of a bridge's second side, or with the tag in place of the prefix.
    TracedSecond,
}

const LEAVINGS: [(Leaving, &str); 5] = [
    (Leaving::Bare, "strip"),
    (Leaving::Traced, "attach"),
    (Leaving::HandedOver, "hand_over"),
    (Leaving::Round, "recirculate"),
    (Leaving::TracedSecond, "attach_second"),
];

pub struct Judgement {
    /// Whether the sensors run.
    pub senses: Term,
    pub is_traced: Term,
    /// For each of the report's statements, whether it fired.
    pub flags: Vec<Term>,
    /// For each, whether egress counts it; ingress has counted how the packet arrived.
    pub counts: Vec<Term>,
    /// From the highest bit: whether the report must make the program's own copy, report, drop, and
    /// three bits for a [`Leaving`].
    pub verdict: Term,
}

/// Whether a statement that fires also drops.
fn drops(signals: &mut Signals, hop: &Hop, drops: Drops) -> Term {
    let Some(properties) = hop.policy.enforcers(drops) else { return signals.terms.flag(true) };
    let mut any = signals.terms.flag(false);
    for &property in &properties {
        let rollout = rollout(signals, hop, property);
        let mut is_enforced = signals.terms.equals(rollout, Rollout::Enforce as u128);
        if let (Drops::IfFailingClosed, Some(&own)) = (drops, hop.policy.sides.get(property)) {
            let (side, terms) = (signals.side(), &mut signals.terms);
            let sides = [own, UNCHECKED].map(|it| terms.equals(side, it.into()));
            let applies = terms.any(sides);
            is_enforced = terms.and(is_enforced, applies);
        }
        any = signals.terms.or(any, is_enforced);
    }
    if drops != Drops::IfFailingClosed || properties.is_empty() {
        return any;
    }
    let is_configured = signals.setting("configured", 1, None);
    let at_first = signals.in_egress("tpc_meta.tpc_closed", 1, 0);
    signals.terms.choose(is_configured, any, at_first)
}

fn rollout(signals: &mut Signals, hop: &Hop, property: usize) -> Term {
    let name = format!("{}_rollout", hop.monitors[property].name);
    signals.setting(&name, 2, Some(Output::Rollout(property)))
}

/// Whether the forwarding program has asked for an egress mirror.
fn wants_copy(signals: &mut Signals, hop: &Hop) -> Term {
    let types: Vec<u64> = hop.pipe.mirrors.egress_types().filter(|&it| it != 0).collect();
    if types.is_empty() {
        return signals.terms.flag(false);
    }
    let asked = signals.in_egress("tpc_deparse.mirror_type", hop.mirror_type_bits, 1);
    let bit = DROPS_MIRROR.ilog2();
    let is_stopped = signals.in_egress(&format!("tpc_deparse.drop_ctl[{bit}:{bit}]"), 1, 1);
    let terms = &mut signals.terms;
    let each: Vec<Term> = types.into_iter().map(|it| terms.equals(asked, it.into())).collect();
    let is_asked = terms.any(each);
    terms.and_not(is_asked, is_stopped)
}

/// Whether the frame gets the tag in place of the prefix, if any does.
fn is_usual(signals: &mut Signals, hop: &Hop) -> Option<Term> {
    let (start, root) = (hop.usual_start()?, signals.names.fixed("tpc_hdr"));
    let is_valid = |signals: &mut Signals, header: &str| {
        signals.after_egress(format!("{header}.isValid()"), 1, Holder::Bool)
    };
    let mut is_usual = signals.terms.flag(false);
    for (header, field) in start.type_fields(hop.program, &root).into_iter().rev() {
        let mut is_plain = signals.terms.flag(true);
        for (value, mask) in hop.special_types.into_iter().flatten().flatten() {
            let ether_type = signals.after_egress(field.clone(), 16, Holder::Whole);
            let masked = signals.terms.with_constant(And, ether_type, mask.into());
            let is_special = signals.terms.equals(masked, value.into());
            is_plain = signals.terms.and_not(is_plain, is_special);
        }
        let has_header = is_valid(signals, &header);
        is_usual = signals.terms.choose(has_header, is_plain, is_usual);
    }
    let has_addresses = is_valid(signals, &format!("{root}{}", start.ethernet.path));
    is_usual = signals.terms.and(has_addresses, is_usual);
    for earlier in &start.earlier {
        let comes_first = is_valid(signals, &format!("{root}{}", earlier.path));
        is_usual = signals.terms.and_not(is_usual, comes_first);
    }
    Some(is_usual)
}

impl Judgement {
    pub fn new(signals: &mut Signals, hop: &Hop, translated: &Translated) -> Judgement {
        let came = signals.in_egress("tpc_meta.tpc_bridge.tpc_arrival", 3, 0);
        let (port, dropped) = (signals.role(), signals.dropped());
        let is_configured = signals.setting("configured", 1, None);
        let no = signals.terms.flag(false);
        let deflected = match hop.pipe.survey.features.deflects {
            true => signals.in_egress("tpc_intrinsic.deflection_flag", 1, 0),
            false => no,
        };
        let wants_copy = wants_copy(signals, hop);
        let side = (hop.policy.sides.last() == Some(&2)).then(|| signals.side());
        let is_second = side.map(|side| signals.terms.equals(side, 2));
        let is_second = is_second.or_else(|| is_usual(signals, hop)).unwrap_or(no);
        let rules = translated.machine.checks.iter().map(|check| {
            let rule = hop.policy.rule(hop.space, check);
            (check, rollout(signals, hop, rule.property), drops(signals, hop, rule.drops))
        });
        let rules: Vec<_> = rules.collect();
        let faults: Vec<_> = faults().map(|it| (it, drops(signals, hop, it.drops()))).collect();

        let terms = &mut signals.terms;
        // A deflected packet leaves by another port than the one that egress is told.
        let is_known = terms.and_not(is_configured, deflected);
        let port = terms.or_zero(is_known, port);
        let is_traced = terms.exceeds(came, code(Arrival::TraceStarts) - 1);
        let is_judging = terms.with_constant(And, port, 2);
        let is_judging = terms.exceeds(is_judging, 0);
        let ends_or_leaves = if hop.watches_drops {
            let dropped = terms.and(dropped, is_known);
            terms.or(dropped, is_judging)
        } else {
            terms.and_not(is_judging, dropped)
        };
        let senses = terms.and(is_traced, ends_or_leaves);
        let [to_nowhere, to_fabric, goes_round, to_checker] =
            [role::UNKNOWN, role::FABRIC, role::RECIRCULATION, role::CHECKER].map(|role| {
                let has_role = terms.equals(port, role);
                terms.and_not(has_role, dropped)
            });
        let to_checker = if hop.handed.is_empty() { no } else { to_checker };
        let checks = terms.and_not(senses, to_checker);

        let mut flags = vec![no; statement_index(hop.whole.checks.len())];
        let mut rejections = Vec::new();
        for (check, rollout, drops) in rules {
            let is_on = terms.exceeds(rollout, Rollout::Off as u128);
            let runs = terms.and(checks, is_on);
            let fired = terms.and(runs, check.condition);
            flags[statement_index(hop.position_of(check))] = fired;
            rejections.push(terms.and(fired, drops));
        }
        let mut counts = flags.clone();
        let arrivals = faults.iter().map(|it| Arrival::Fault(it.0)).chain([Arrival::NotJudged]);
        let excused =
            arrivals.filter(|it| !it.needs_a_role()).map(|it| terms.equals(came, code(it)));
        let excused: Vec<Term> = excused.collect();
        let is_excused = terms.any(excused);
        counts[Fault::Unconfigured.index()] = terms.and_not(to_nowhere, is_excused);
        for (fault, drops) in faults {
            // A packet that recirculates is dealt with on its last pass, unless it must end here.
            let mut arrived = terms.equals(came, code(Arrival::Fault(fault)));
            if fault.drops() != Drops::Always {
                arrived = terms.and_not(arrived, goes_round);
            }
            flags[fault.index()] = terms.or(arrived, counts[fault.index()]);
            rejections.push(terms.and(flags[fault.index()], drops));
        }

        let rejected = terms.any(rejections);
        // With no entries there may be no session for reports, and the program's copy would be lost.
        let (fired, copy_is_at_risk) =
            (terms.any(flags.iter().copied()), terms.and_not(wants_copy, is_configured));
        let reports = terms.and_not(fired, copy_is_at_risk);
        let is_exempt = terms.equals(came, code(Arrival::NotJudged));
        let is_marked = terms.or(is_traced, is_exempt);
        let attaches = terms.and(to_fabric, is_marked);
        let ways = [
            (Leaving::Bare, rejected),
            (Leaving::TracedSecond, terms.and(attaches, is_second)),
            (Leaving::Traced, attaches),
            (Leaving::HandedOver, to_checker),
            (Leaving::Round, goes_round),
        ];
        let bare = terms.constant(Leaving::Bare as u128, 3);
        let leaving = ways.into_iter().rfold(bare, |otherwise, (way, holds)| {
            let way = terms.constant(way as u128, 3);
            terms.choose(holds, way, otherwise)
        });
        let reports_drop = terms.and(reports, dropped);
        let (relays, drops) = (terms.and(reports, wants_copy), terms.or(rejected, reports_drop));
        let verdict = joined(terms, [relays, reports, drops, leaving]);
        Judgement { senses, is_traced, flags, counts, verdict }
    }

    /// The value of a byte of flags.
    pub fn byte(
        &self,
        terms: &mut Terms,
        flags: &[Flag],
        shown: impl Fn(&Part) -> Option<Term>,
    ) -> Term {
        let no = terms.flag(false);
        let flags = flags.iter().map(|flag| match flag {
            Flag::Fired(index) => self.flags[*index],
            Flag::Value(part) => shown(part).unwrap_or(no),
        });
        joined(terms, flags.chain([no; 8]).take(8))
    }

    /// A table can count only one cell, so statements that can fire together get counters of their own.
    pub fn count(&self, mapper: &mut Mapper, suffix: &str) -> Mapped<()> {
        mapper.begin("count");
        let mut groups: Vec<(Term, Vec<usize>)> = Vec::new();
        for (index, &fires) in self.counts.iter().enumerate() {
            if mapper.terms.is(fires, 0) {
                continue;
            }
            let apart = groups.iter().position(|&(any, _)| {
                let both = mapper.terms.and(any, fires);
                mapper.is_impossible(both)
            });
            match apart.map(|at| &mut groups[at]) {
                Some((any, members)) => {
                    *any = mapper.terms.or(*any, fires);
                    members.push(index);
                }
                None => groups.push((fires, vec![index])),
            }
        }
        let cells = self.counts.len();
        let index_bits = crate::bits::width_for(cells as u128);
        for (_, members) in groups {
            let none = mapper.terms.constant(0, index_bits);
            let which = members.iter().fold(none, |others, &index| {
                let this = mapper.terms.constant(index as u128, index_bits);
                mapper.terms.choose(self.counts[index], this, others)
            });
            let mut decision = mapper.decide(which)?;
            decision.clamp(cells - 1);
            let counter = mapper.names.unique(&format!("fired{suffix}"));
            let declaration = format!(
                "Counter<bit<64>, bit<{index_bits}>>({cells}, CounterType_t.PACKETS) {counter};"
            );
            let step = Step { declarations: vec![declaration], ..Step::default() };
            mapper.branch("count", &decision, step, |index| match index {
                0 => ("count_nothing".into(), Vec::new()),
                _ => (format!("count_{index}"), vec![format!("{counter}.count({index});")]),
            });
        }
        Ok(())
    }

    /// `outs` are the headers that a frame can leave with.
    pub fn enforce(mapper: &mut Mapper, decision: &Decision, hop: &Hop, outs: &[Words]) {
        let names = mapper.names.clone();
        let ethernet = hop.pipe.ethernet(hop.program, &names);
        let usual = hop.usual_start();
        let whole = usual
            .filter(|it| !it.is_split)
            .map(|it| it.ethernet.last_field(hop.program, &names.fixed("tpc_hdr")));
        let own = ["type_field", "type_bits", "type_cast"]
            .map(|key| ethernet[key].as_str().unwrap_or_default().to_owned());
        // The EtherType that the tag takes the place of, and the number of the header that keeps it.
        let saved =
            |number| if hop.is_tag() { Some(&own) } else { whole.as_ref().filter(|_| number == 2) };
        mapper.branch("verdict", decision, Step::default(), |verdict| {
            let [relays, reports, drops] = [32, 16, 8].map(|bit| verdict & bit != 0);
            // A part of the decision that was cut off can seem to take more values than it does.
            let known = &LEAVINGS
                [..if hop.is_bridge() && outs.len() > 1 || usual.is_some() { 5 } else { 4 }];
            let (leaving, fate) = *known.get(verdict as usize & 7).unwrap_or(&LEAVINGS[0]);
            let attached = match leaving {
                Leaving::Bare | Leaving::Round => 0,
                Leaving::Traced => 1,
                Leaving::HandedOver | Leaving::TracedSecond => 2,
            };
            let mut body = Vec::new();
            for (number, out) in (1..).zip(&hop.outs()[..outs.len()]) {
                let out = names.fixed(&format!("tpc_meta.tpc_out.{out}"));
                if number != attached {
                    body.push(format!("{out}.setInvalid();"));
                } else if let Some([field, bits, cast]) = saved(number) {
                    body.push(format!("{out}.{} = {bits};", names.fixed("tpc_ether_type")));
                    body.push(format!("{field} = {cast}{};", names.fixed("tpc_telemetry_type")));
                }
            }
            let mut own = Vec::new();
            if attached == 0 && !hop.is_tag() || attached == 2 && usual.is_some() {
                own.push("tpc_meta.tpc_ethernet.setInvalid();".into());
            }
            own.extend((leaving != Leaving::Round).then(|| "tpc_transmit();".to_owned()));
            let (send, kind) =
                (if relays { "relay" } else { "send" }, if drops { "dropped" } else { "passed" });
            if reports {
                own.push(format!("tpc_{send}_report(tpc_report_of_{kind}, {attached});"));
            } else if hop.pipe.survey.features.mirrors_in_egress {
                own.push("tpc_mark_copy();".into());
            }
            if reports || drops {
                own.push(format!("tpc_deparse.drop_ctl = {};", u8::from(drops)));
            }
            body.extend(own.iter().map(|line| names.fixed(line)));
            let first = if relays {
                "relay_and_"
            } else if reports {
                "report_and_"
            } else {
                ""
            };
            (format!("{first}{}", if drops { "drop" } else { fate }), body)
        });
    }
}

/// What a part of a value is in this role; none where its statement cannot fire here.
pub fn value_of(
    Part { shown, part, .. }: &Part,
    hop: &Hop,
    translated: &Translated,
) -> Option<Term> {
    shown.iter().find_map(|(check, label)| {
        let own = translated.machine.checks.iter().find(|own| hop.position_of(own) == *check)?;
        Some(own.values.iter().find(|shown| shown.label == *label)?.parts[*part])
    })
}

fn joined(terms: &mut Terms, flags: impl IntoIterator<Item = Term>) -> Term {
    let all = flags.into_iter().reduce(|high, low| terms.binary(Concatenate, high, low));
    all.expect("there are flags")
}
