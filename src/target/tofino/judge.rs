//! What egress decides: which statements fire, and whether to drop, report or attach telemetry.

use super::Hop;
use super::findings::Finding;
use super::map::{Decision, Mapped, Mapper, Step};
use super::signals::{Signals, Translated, arrival, role};
use crate::monitor::BinaryOp::Concatenate;
use crate::place::term::{Term, Terms};
use crate::target::Rollout;
use crate::target::layout::statement_index;
use crate::target::tables::Output;

const UNCONFIGURED: usize = arrival::UNCONFIGURED as usize - 1;

pub struct Judgement {
    /// Whether the sensors run.
    pub senses: Term,
    pub is_traced: Term,
    /// For each of the report's statements, whether it fired.
    pub flags: Vec<Term>,
    /// For each, whether egress counts it; ingress has counted how the packet arrived.
    pub counts: Vec<Term>,
    /// From the highest bit: report, drop, and two bits for the header to attach.
    pub verdict: Term,
}

impl Judgement {
    pub fn new(signals: &mut Signals, hop: &Hop, translated: &Translated) -> Judgement {
        let habits = hop.pipe.survey.habits;
        let came = signals.in_egress("tpc_meta.tpc_bridge.tpc_arrival", 3, 0);
        let (port, dropped) = (signals.role(hop), signals.dropped());
        let is_configured = signals.setting("configured", 1, None);
        let no = signals.terms.flag(false);
        let deflected = if habits.deflects {
            signals.in_egress("tpc_intrinsic.deflection_flag", 1, 0)
        } else {
            no
        };
        let mirror_type = signals.in_egress("tpc_deparse.mirror_type", hop.mirror_type_bits, 1);
        let modes: Vec<Term> = (translated.machine.checks.iter())
            .map(|check| {
                let property = hop.space.catalog.statements[check.statement].property;
                let name = format!("{}_mode", hop.monitors[property].name);
                signals.setting(&name, 2, Some(Output::Rollout(property)))
            })
            .collect();

        let terms = &mut signals.terms;
        // A deflected packet was dropped at a full queue, and only shown to the program.
        let is_known = terms.and_not(is_configured, deflected);
        let port = terms.or_zero(is_known, port);
        let is_traced = terms.exceeds(came, arrival::STARTS - 1);
        let is_judging = terms.exceeds(port, 1);
        let ends_or_leaves = if hop.watches_drops {
            let dropped = terms.and(dropped, is_known);
            terms.or(dropped, is_judging)
        } else {
            terms.and_not(is_judging, dropped)
        };
        let senses = terms.and(is_traced, ends_or_leaves);
        let to_checker = terms.equals(port, role::CHECKER);
        let hands_over = terms.and_not(to_checker, dropped);
        let checks = terms.and_not(senses, hands_over);

        let faults = (1..=statement_index(0) as u128).map(|code| terms.equals(came, code));
        let faults: Vec<Term> = faults.collect();
        let mut flags: Vec<Term> =
            faults.iter().map(|&fault| terms.and_not(fault, deflected)).collect();
        flags.resize(statement_index(hop.whole.checks.len()), no);
        let mut rejections = Vec::new();
        for (check, mode) in translated.machine.checks.iter().zip(modes) {
            let is_on = terms.exceeds(mode, Rollout::Off as u128);
            let runs = terms.and(checks, is_on);
            let fired = terms.and(runs, check.condition);
            flags[statement_index(hop.position_of(check))] = fired;
            if hop.space.catalog.stops(check.statement) {
                let is_enforced = terms.equals(mode, Rollout::Enforce as u128);
                rejections.push(terms.and(fired, is_enforced));
            }
        }
        let mut counts = flags.clone();
        counts[..statement_index(0)].fill(no);
        let is_unknown = terms.equals(port, role::UNKNOWN);
        let is_excused = terms.any([dropped, deflected, faults[UNCONFIGURED]]);
        counts[UNCONFIGURED] = terms.and_not(is_unknown, is_excused);
        flags[UNCONFIGURED] = terms.or(flags[UNCONFIGURED], counts[UNCONFIGURED]);

        let rejected = terms.any(rejections);
        let mut reports = terms.any(flags.iter().copied());
        if habits.mirrors_in_egress {
            // A pass makes one copy, and the forwarding program's comes first.
            let is_free = terms.equals(mirror_type, 0);
            let may_report = terms.or(is_free, rejected);
            reports = terms.and(reports, may_report);
        }
        let drops = terms.or(dropped, rejected);
        let to_fabric = terms.equals(port, role::FABRIC);
        let goes_on = terms.and(to_fabric, is_traced);
        let attaches = terms.and_not(goes_on, drops);
        let reports_drop = terms.and(reports, drops);
        let verdict = joined(terms, [reports, reports_drop, hands_over, attaches]);
        Judgement { senses, is_traced, flags, counts, verdict }
    }

    /// The value of a byte of flags.
    pub fn byte(&self, terms: &mut Terms, statements: &[usize]) -> Term {
        let no = terms.flag(false);
        let flags = statements.iter().map(|&index| self.flags[index]).chain([no; 8]);
        joined(terms, flags.take(8))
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
    pub fn enforce(mapper: &mut Mapper, decision: &Decision, hop: &Hop, outs: &[&str]) {
        let names = mapper.names.clone();
        let ethernet = hop.pipe.ethernet(hop.program, &names);
        let [field, bits, cast] = ["type_field", "type_bits", "type_cast"]
            .map(|key| ethernet[key].as_str().unwrap_or_default());
        mapper.branch("verdict", decision, Step::default(), |verdict| {
            let (reports, drops, attached) =
                (verdict & 8 != 0, verdict & 4 != 0, verdict as usize & 3);
            let mut body = Vec::new();
            for (number, out) in (1..).zip(outs) {
                let out = names.fixed(&format!("tpc_meta.tpc_out.{out}"));
                if number != attached {
                    body.push(format!("{out}.setInvalid();"));
                } else if hop.is_tag() {
                    body.push(format!("{out}.{} = {bits};", names.fixed("tpc_ether_type")));
                    body.push(format!("{field} = {cast}{};", names.fixed("tpc_telemetry_type")));
                }
            }
            if attached == 0 && !hop.is_tag() {
                body.push(names.fixed("tpc_meta.tpc_ethernet.setInvalid();"));
            }
            if reports {
                let kind = if drops { "dropped" } else { "passed" };
                body.push(
                    names.fixed(&format!("tpc_send_report(tpc_report_of_{kind}, {attached});")),
                );
                body.push(names.fixed(&format!("tpc_deparse.drop_ctl = {};", u8::from(drops))));
            }
            let fate = if drops { "drop" } else { ["strip", "attach", "hand_over", ""][attached] };
            (if reports { format!("report_and_{fate}") } else { fate.to_owned() }, body)
        });
    }
}

/// What a finding holds in this role; none where its statement cannot fire here.
pub fn value_of(finding: &Finding, hop: &Hop, translated: &Translated) -> Option<Term> {
    let Finding::Value { check, label, part, .. } = finding else { return None };
    let own = translated.machine.checks.iter().find(|own| hop.position_of(own) == *check)?;
    Some(own.values.iter().find(|shown| shown.label == *label)?.parts[*part])
}

fn joined(terms: &mut Terms, flags: impl IntoIterator<Item = Term>) -> Term {
    let all = flags.into_iter().reduce(|high, low| terms.binary(Concatenate, high, low));
    all.expect("there are flags")
}
