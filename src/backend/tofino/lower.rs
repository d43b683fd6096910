//! One role's machine as the tables of one pipeline's ingress and egress.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Hop;
use super::arrive::{self, Arrival, Carried};
use super::carry;
use super::findings::Finding;
use super::judge::Judgement;
use super::map::{Access, Arithmetic, Code, Mapped, Mapper, Refusal};
use super::signals::{Signals, Time};
use super::sizes::Sizes;
use super::store::Stores;
use super::words::Words;
use crate::backend::names::Names;
use crate::place::term::{Node, Phase, Term, Terms};

pub struct Lowered {
    pub ingress: Code,
    /// How many of ingress's steps come before the forwarding program.
    pub early: usize,
    pub egress: Code,
    pub carried: Vec<Value>,
    /// The name of the carried value that is beside the port, and so not among the others.
    pub flag: Option<String>,
    pub sizes: Sizes,
    pub findings: Vec<Value>,
}

/// `outs` starts with the telemetry, or holds that of each side.
pub fn lower(
    hop: &Hop,
    outs: &[Words],
    findings: &[Finding],
    names: &mut Names,
) -> Mapped<Lowered> {
    check_sensors(hop)?;
    let fixed = names.clone();
    let mut signals = Signals::new(hop.space.terms.clone(), &fixed);
    let state = hop.state(outs, &fixed);
    let mut translated = signals.translate(hop, &state)?;
    let arrival = Arrival::new(&mut signals, &translated, hop.is_leaf || hop.is_bridge());
    let mut judgement = Judgement::new(&mut signals, hop, &translated);
    let is_resubmitted = match hop.pipe.survey.features.resubmits {
        true => signals.own("tpc_intrinsic.resubmit_flag", 1, 0, [true, false]),
        false => signals.terms.flag(false),
    };
    let mut stores =
        Stores::new(&mut signals.terms, hop, (&translated, &judgement), outs, findings);

    let terms = &mut signals.terms;
    let mut roots: Vec<&mut Term> = stores.terms_mut().collect();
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
    let mut computed = Vec::new();
    for root in roots {
        *root = arithmetic.lower(&mut terms, bridged[root])?;
        computed.push(*root);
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
    let departing: Vec<Access> = departing.collect();
    let sensed: Vec<Term> = departing.iter().flat_map(|it| [it.index, it.new]).collect();
    mapper.halve(&translated.words, &computed, &sensed);
    mapper.start(&computed, departing)?;
    // A table reads what earlier ones have computed, so those that decide come first.
    mapper.begin("verdict");
    let verdict = mapper.decide(judgement.verdict)?;
    judgement.count(&mut mapper, &hop.pipe.suffix)?;
    let fields = stores.write(&mut mapper, hop, outs, findings)?;
    Judgement::enforce(&mut mapper, &verdict, hop, outs);
    mapper.explain(hop.comments.iter().cloned());
    let egress = mapper.finish();

    let mut mapper = Mapper::new(hop.space, (&mut terms, &mut arithmetic), &settings, names);
    start(&mut mapper, 0);
    let own = ["tpc_arrival", "tpc_ingress_port"].into_iter();
    let own = own.chain(hop.reads_length(Phase::Arrival).then_some("tpc_arrival_length"));
    let own: Vec<String> = own.map(|name| fixed.fixed(name)).collect();
    let settle = arrival.settle(&mut mapper, is_resubmitted, &own, &hop.pipe.suffix)?;
    carried.iter().for_each(|it| mapper.prefer(it.term, it.place(&bridge)));
    mapper.start(
        &carried.iter().map(|it| it.term).collect::<Vec<_>>(),
        arriving.into_iter().map(|(_, access)| access).collect(),
    )?;
    fill_bridge(&mut mapper, carried.iter().filter(|it| it.time != Time::Late), &bridge)?;
    arrive::restore(&mut mapper, carried.iter().filter(|it| it.time == Time::Arrival));
    arrive::hoist_past(&mut mapper, settle);
    let early = mapper.code.applied.len();
    fill_bridge(&mut mapper, carried.iter().filter(|it| it.time == Time::Late), &bridge)?;

    let sizes = Sizes::new(hop, &carried, &state, outs, findings)?;
    let flag = carried.iter().find(|it| it.is_beside_port).map(|it| it.name.clone());
    let carried = carried.iter().filter(|it| !it.is_beside_port).map(Carried::context).collect();
    let ingress = mapper.finish();
    Ok(Lowered { ingress, early, egress, carried, flag, sizes, findings: fields })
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
    if hop.pipe.survey.features.resubmits && accesses.iter().any(|it| it.phase == Phase::Arrival) {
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
