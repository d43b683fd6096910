//! All that hosts can send: what the properties exercise, and a packet for each missed entry.

use toml::{Table, Value};

use super::report::{Offer, Packet};
use crate::cover::facts::{Fact, FactId, Facts};
use crate::cover::usage::{Usage, possible};
use crate::driver::build::Builder;
use crate::driver::facts::Probe;
use crate::driver::proof::{Subject, why_cut, why_stopped, why_unconfirmed};
use crate::network::topology::Endpoint;
use crate::source::{Context, Reported};
use crate::verify::logic::Bit;
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::walk::{Net, Sender};
use crate::verify::{Finding, SymbolicInputs};

pub struct Traffic<'a> {
    subject: &'a Subject,
    facts: &'a Facts,
    symbolic: &'a SymbolicInputs,
    sender: Sender,
    usage: Usage,
    deliveries: Vec<Bit>,
    /// Why some packets were not followed to their end, if that is so.
    pub gap: Option<String>,
    /// The facts on the paths of the packets that some property judges, and the statics that it reads.
    pub by_properties: Vec<FactId>,
}

impl<'a> Traffic<'a> {
    pub fn new(
        cx: &mut Context,
        subject: &'a Subject,
        (facts, symbolic, net): (&'a Facts, &'a SymbolicInputs, &'a Net<'a>),
        properties: &'a [Property],
    ) -> Result<Traffic<'a>, Reported> {
        let sender = Sender::any_host(symbolic, net);
        let sent = subject.traffic(cx, symbolic, net, &sender)?;
        let mut judge = SymbolicChecker::new(symbolic, net, properties, subject.max_hops);
        let path_state = judge.path_state();
        judge.reads = Some(Vec::new());
        let (walk, usage) = Usage::walk(
            (facts, symbolic, net),
            &sent,
            (&mut judge, path_state),
            subject.loop_links(),
        );
        let judged = properties.chunks(1).flat_map(|it| {
            SymbolicChecker::new(symbolic, net, it, subject.max_hops).admitted(&sent)
        });
        let mut by_properties = usage.met_by(symbolic, symbolic.logic.any(judged.map(|it| it.1)));
        let reads = judge.reads.iter().flatten();
        by_properties.extend(possible(
            symbolic,
            reads.filter_map(|it| Some((facts.static_read(properties, it)?, it.when))),
        ));
        let gap = walk.gap(symbolic, Bit::TRUE).map(|cut| why_cut(cut, &cx.sources));
        let deliveries = walk.deliveries().collect();
        Ok(Traffic { subject, facts, symbolic, sender, usage, deliveries, gap, by_properties })
    }

    /// What can be done about each of these entries.
    pub fn offers(&self, cx: &mut Context, entries: &[FactId]) -> Result<Vec<Offer>, Reported> {
        let (symbolic, project) = (self.symbolic, &self.subject.project);
        let mut builder = Builder::new(project);
        let deployment = builder.unlinked(cx)?;
        let mut probe = Probe::new(cx, &mut builder, &deployment, self.facts)?;
        let mut offers = Vec::new();
        for &entry in entries {
            let found = symbolic.find(self.usage.of(symbolic, entry), &|preferences| {
                // A linked network drops a host's frame that looks like telemetry.
                preferences.try_add(
                    !symbolic.logic.is(&symbolic.field(96, 16), project.settings.ether_type),
                );
                // A scenario sends only on a host's first link.
                preferences.try_add(
                    symbolic.logic.is_below(&self.sender.choice, self.sender.count as u64),
                );
                preferences.try_any(self.deliveries.iter().copied());
                preferences.ordinary(&project.topology, Some(&self.sender));
            });
            let witness = match (found, &self.gap) {
                (Finding::Found(witness), _) => witness,
                (other, gap) => {
                    let stopped = matches!(other, Finding::Stopped).then(|| why_stopped(symbolic));
                    offers.push(
                        stopped
                            .or(gap.clone())
                            .map_or(Offer::Unreachable, |reason| Offer::Unknown { reason }),
                    );
                    continue;
                }
            };
            let (host, link) = self.sender.chosen(symbolic, &witness.solution);
            let from = link.map_or(Endpoint::Host(host), |it| Endpoint::Switch(it.switch, it.port));
            let mut seen = probe.send(from, &witness.packet);
            // Earlier packets may have changed registers, for better or worse.
            if !seen.facts.contains(&entry) || !witness.state.is_empty() {
                probe = Probe::new(cx, &mut builder, &deployment, self.facts)?;
                seen = probe.send(from, &witness.packet);
            }
            offers.push(match seen.facts.contains(&entry) {
                false => Offer::Unknown { reason: why_unconfirmed(&witness) },
                true => Offer::Reachable(Packet {
                    from: project.topology.hosts[host].name.clone(),
                    link: link.map(|it| {
                        format!("{}-p{}", project.topology.switches[it.switch].name, it.port)
                    }),
                    packet: project.describe(host, &witness.packet),
                    frame: hex::encode(&witness.packet),
                    path: seen.story(),
                }),
            });
        }
        Ok(offers)
    }
}

/// A scenario for each packet, which expects nothing yet.
pub fn scenario_file<'f>(offers: impl Iterator<Item = (&'f Fact, &'f Offer)>) -> Option<String> {
    let scenarios = offers.filter_map(|(fact, offer)| {
        let Offer::Reachable(Packet { from, link: None, frame, .. }) = offer else { return None };
        let send = [("from", from), ("frame", frame)]
            .map(|(key, text)| (key.to_owned(), Value::from(&text[..])));
        let name = ("name".to_owned(), format!("{}: {}", fact.node, fact.label).into());
        Some(Table::from_iter([name, ("send".to_owned(), vec![Table::from_iter(send)].into())]))
    });
    let scenarios = Some(Vec::from_iter(scenarios)).filter(|it| !it.is_empty())?;
    let file = Table::from_iter([("scenario".to_owned(), scenarios.into())]);
    Some(format!("# Found by `tpc cover`. Add what should become of each packet.\n\n{file}"))
}
