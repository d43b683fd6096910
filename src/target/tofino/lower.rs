//! One role's machine as the tables of one pipeline's ingress and egress.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Hop;
use super::arrive::{Arrival, Carried};
use super::carry;
use super::findings::Finding;
use super::judge::{Judgement, value_of};
use super::map::{Access, Arithmetic, Code, Holder, Mapped, Mapper, Place, Refusal};
use super::signals::{Signals, Translated};
use super::words::{Words, recut};
use crate::place::handed;
use crate::place::term::{Node, Phase, Term, Terms};
use crate::target::names::Names;

/// The headers that a frame can leave with.
pub const OUTS: [&str; 2] = ["tpc_telemetry", "tpc_handed"];

pub struct Lowered {
    pub ingress: Code,
    /// How many of ingress's steps come before the forwarding program.
    pub early: usize,
    pub egress: Code,
    pub carried: Vec<Value>,
    pub findings: Vec<Value>,
}

/// A term that egress leaves somewhere.
struct Store {
    term: Term,
    /// The word that arrived in its place.
    before: Option<Term>,
    target: Target,
}

enum Target {
    Word(Place),
    /// By position among the findings.
    Finding(usize),
}

/// `outs` starts with the telemetry.
pub fn lower(
    hop: &Hop,
    outs: &[Words],
    findings: &[Finding],
    names: &mut Names,
) -> Mapped<Lowered> {
    check_sensors(hop)?;
    let fixed = names.clone();
    let mut signals = Signals::new(hop.space.terms.clone(), &fixed);
    let mut translated = signals.translate(hop, &outs[0])?;
    let arrival = Arrival::new(&mut signals, translated.is_inconsistent);
    let mut judgement = Judgement::new(&mut signals, hop, &translated);
    let is_resubmitted = match hop.pipe.survey.habits.resubmits {
        true => signals.own("tpc_intrinsic.resubmit_flag", 1, 0, [true, false]),
        false => signals.terms.flag(false),
    };
    let mut stores =
        stores(&mut signals.terms, hop, &translated, &judgement, (outs, findings), &fixed);

    let terms = &mut signals.terms;
    let mut roots: Vec<&mut Term> = stores.iter_mut().map(|store| &mut store.term).collect();
    roots.extend(judgement.counts.iter_mut().chain([&mut judgement.verdict]));
    let mut accesses = std::mem::take(&mut translated.accesses);
    read_back_new_values(terms, &mut accesses, &mut roots);
    for (phase, access) in &mut accesses {
        let runs = if *phase == Phase::Arrival { arrival.is_judged } else { judgement.senses };
        let old = terms.cast(access.old, terms.width(access.new));
        access.new = terms.choose(runs, access.new, old);
    }
    for (phase, access) in &accesses {
        signals.add_reading(access.old, *phase);
        access.stored.into_iter().for_each(|stored| signals.add_reading(stored, *phase));
    }

    let mut arithmetic = Arithmetic::default();
    let departing = accesses.iter().filter(|(phase, _)| *phase == Phase::Departure);
    let wanted = departing.flat_map(|(_, access)| [access.index, access.new]);
    let wanted: Vec<Term> = wanted.chain(roots.iter().map(|root| **root)).collect();
    let carried = carry::choose(&signals, &mut arithmetic, &wanted, &fixed);

    // In egress each carried term is a leaf.
    let bridge = fixed.fixed("tpc_meta.tpc_bridge");
    let Signals { mut terms, all, settings, .. } = signals;
    let leaves: FxHashMap<Term, (Term, Term)> = (carried.iter())
        .map(|it| {
            let (leaf, width) = (terms.fresh(Node::Hole, it.bits), terms.width(it.term));
            (it.term, (leaf, terms.cast(leaf, width)))
        })
        .collect();
    let bridged = terms.rewrite(wanted, |_, old, _| leaves.get(&old).map(|it| it.1));
    for root in roots {
        *root = arithmetic.lower(&mut terms, bridged[root])?;
    }
    let start = |mapper: &mut Mapper, side: usize| {
        let places = all.iter().filter_map(|it| Some((it.term, it.places[side].clone()?)));
        places.for_each(|(term, place)| mapper.provide(term, place));
    };
    let (arriving, departing): (Vec<_>, Vec<_>) =
        accesses.into_iter().partition(|(phase, _)| *phase == Phase::Arrival);

    let mut mapper = Mapper::new(hop.space, (&mut terms, &mut arithmetic), &settings, names);
    start(&mut mapper, 1);
    carried.iter().for_each(|it| mapper.provide(leaves[&it.term].0, it.place(&bridge)));
    let departing = departing.into_iter().map(|(_, it)| Access {
        index: bridged[&it.index],
        new: bridged[&it.new],
        ..it
    });
    mapper.run_sensors(departing.collect())?;
    // A table reads what earlier ones have computed, so those that decide come first.
    mapper.begin("verdict");
    let verdict = mapper.decide(judgement.verdict)?;
    judgement.count(&mut mapper, &hop.pipe.suffix)?;
    let findings = store(&mut mapper, stores, findings)?;
    Judgement::enforce(&mut mapper, &verdict, hop, &OUTS[..outs.len()]);
    mapper.explain(hop.comments.iter().cloned());
    let egress = mapper.code;

    let mut mapper = Mapper::new(hop.space, (&mut terms, &mut arithmetic), &settings, names);
    start(&mut mapper, 0);
    carried.iter().for_each(|it| mapper.prefer(it.term, it.place(&bridge)));
    mapper.run_sensors(arriving.into_iter().map(|(_, access)| access).collect())?;
    fill_bridge(&mut mapper, carried.iter().filter(|it| !it.is_late), &bridge)?;
    arrival.settle(&mut mapper, is_resubmitted, &hop.pipe.suffix)?;
    let early = mapper.code.applied.len();
    fill_bridge(&mut mapper, carried.iter().filter(|it| it.is_late), &bridge)?;

    let carried = carried.iter().map(|it| json!({ "name": it.name, "bits": it.bits, "spare": it.bits.next_multiple_of(8) - it.bits }));
    Ok(Lowered { ingress: mapper.code, early, egress, carried: carried.collect(), findings })
}

fn check_sensors(hop: &Hop) -> Mapped<()> {
    let accesses = &hop.machine.accesses;
    if (1..accesses.len())
        .any(|at| accesses[..at].iter().any(|it| it.sensor == accesses[at].sensor))
    {
        return Err(Refusal::new(
            "on Tofino a packet reaches one cell of a sensor, and either on arrival or on leaving",
            "use one index in one block, or a sensor for each use",
        ));
    }
    if hop.pipe.survey.habits.resubmits && accesses.iter().any(|it| it.phase == Phase::Arrival) {
        return Err(Refusal::new(
            "the program resubmits packets, which would use this sensor twice on arrival",
            "use the sensor in `telemetry` instead",
        ));
    }
    Ok(())
}

/// Where only a cell's new value is wanted, has the register return that.
fn read_back_new_values(
    terms: &mut Terms,
    accesses: &mut [(Phase, Access)],
    roots: &mut [&mut Term],
) {
    for at in 0..accesses.len() {
        let Access { old, new, .. } = accesses[at].1;
        let stored = terms.fresh(Node::Hole, terms.width(old));
        terms.copy_name(old, stored);
        let others = accesses
            .iter_mut()
            .filter(|(_, it)| it.old != old)
            .flat_map(|(_, it)| [&mut it.index, &mut it.new]);
        let mut uses: Vec<&mut Term> =
            roots.iter_mut().map(|root| &mut **root).chain(others).collect();
        let seen = terms.reachable_until(uses.iter().map(|it| **it), |term| term == new);
        if seen.contains(&new)
            && !seen.contains(&old)
            && terms.unwidened(new) != old
            && terms.mentions(new, |it| it == old)
        {
            let value = terms.cast(stored, terms.width(new));
            uses.iter_mut().for_each(|term| **term = terms.substitute(**term, &[(new, value)]));
            accesses[at].1.stored = Some(stored);
        }
    }
}

fn stores(
    terms: &mut Terms,
    hop: &Hop,
    translated: &Translated,
    judgement: &Judgement,
    (outs, findings): (&[Words], &[Finding]),
    names: &Names,
) -> Vec<Store> {
    let handed = translated.handed.iter().enumerate().map(|(at, &term)| match at {
        handed::STAMP => term,
        _ => terms.or_zero(judgement.is_traced, term),
    });
    let values = [handed.collect(), translated.machine.nexts()].into_iter().rev();
    let mut stores = Vec::new();
    for ((out, header), values) in outs.iter().zip(OUTS).zip(values) {
        let fields = out.fields.iter().enumerate().map(|(at, &bits)| match values.get(at) {
            Some(&value) => terms.cast(value, bits),
            None => terms.constant(0, bits),
        });
        let fields: Vec<Term> = fields.collect();
        for (at, (term, (name, bits))) in
            recut(terms, &fields, &out.widths()).into_iter().zip(&out.words).enumerate()
        {
            let text = format!("{}.{name}", names.fixed(&format!("tpc_meta.tpc_out.{header}")));
            let before = (header == OUTS[0]).then(|| translated.words[at]);
            stores.push(Store {
                term,
                before,
                target: Target::Word(Place::new(text, *bits, Holder::Whole)),
            });
        }
    }
    for (at, finding) in findings.iter().enumerate() {
        let term = match finding {
            Finding::Flags(statements) => Some(judgement.byte(terms, statements)),
            _ => value_of(finding, hop, translated),
        };
        let first = if matches!(finding, Finding::Flags(_)) { 0 } else { stores.len() };
        term.into_iter().for_each(|term| {
            stores.insert(first, Store { term, before: None, target: Target::Finding(at) })
        });
    }
    stores
}

/// Returns the fields of the mirror's header.
fn store(mapper: &mut Mapper, stores: Vec<Store>, findings: &[Finding]) -> Mapped<Vec<Value>> {
    let mut values = vec!["0".to_owned(); findings.len()];
    let mut names = mapper.names.clone();
    let subject = |finding: &Finding| match finding {
        Finding::Flags(statements) => format!("flags_{}", statements[0]),
        Finding::Value { label, .. } => label
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(4)
            .collect::<Vec<_>>()
            .join("_"),
    };
    for Store { term, before, target } in stores {
        match target {
            Target::Word(place) => {
                mapper.begin("next");
                match before {
                    Some(before) => mapper.update(term, before, &place)?,
                    None => mapper.compute(term, &place)?,
                };
            }
            Target::Finding(_) if mapper.terms.is(term, 0) => {}
            Target::Finding(at) => {
                mapper.begin(&subject(&findings[at]));
                values[at] = mapper.whole(term, findings[at].bits())?.text;
            }
        }
    }
    let fields = findings.iter().zip(values).map(|(finding, value)| {
        json!({ "name": names.unique(&format!("shown_{}", subject(finding))), "bits": finding.bits(), "value": value })
    });
    Ok(fields.collect())
}

fn fill_bridge<'a>(
    mapper: &mut Mapper,
    carried: impl Iterator<Item = &'a Carried>,
    bridge: &str,
) -> Mapped<()> {
    for carried in carried {
        mapper.begin("bridge");
        let term = mapper.lower(carried.term)?;
        mapper.fill(term, carried.place(bridge))?;
    }
    Ok(())
}
