//! Who reaches whom: the packets that are never dropped.
//!
//! Nearly any destination loses some packets, such as those whose TTL runs out. So the property is
//! first narrowed by other fields, and then names the destinations that lose no more.

use std::collections::BTreeSet;

use super::draft::{Draft, Scope};
use super::fields::Field;
use super::keys::Key;
use super::statics::Static;
use super::survey::Survey;
use crate::bits::Ranges;
use crate::network::topology::Port;
use crate::verify::logic::Bit;
use crate::verify::walk::End;

struct Search<'a> {
    survey: &'a Survey<'a>,
    key: &'a Key<'a>,
    scope: Scope,
    delivered: Bit,
    /// The packets that are lost, although others from their sender reach their destination.
    unlucky: Bit,
    /// The fields that have narrowed the scope.
    guards: Vec<String>,
}

pub fn reachability(survey: &Survey, key: &Key) -> Option<Draft> {
    let (logic, walk, field) = (survey.logic, &survey.walk, key.field);
    let ended = walk.endings.iter().filter(|it| !matches!(it.end, End::Host(_)));
    let lost = logic.any(ended.map(|it| it.when).chain(walk.cuts.iter().map(|it| it.when)));
    let receivers = Vec::from_iter(survey.by_receiver().into_values());
    let delivered = logic.and(logic.any(receivers.iter().copied()), key.scope.when);
    let deliverable = survey.within_by_sender(field, &survey.values_by_sender(delivered, field));
    let unlucky = logic.all([lost, key.scope.when, deliverable]);
    let mut search =
        Search { survey, key, scope: key.scope.clone(), delivered, unlucky, guards: Vec::new() };

    let mut others = survey.deciding_fields(&[unlucky]);
    others.retain(|it| it.path != field.path);
    for other in &others {
        search.demand_what_all_receivers_need(other, &receivers);
    }
    search.avoid_one_cause(&others);

    let Search { scope, guards, .. } = search;
    let [reached, failed] =
        [delivered, lost].map(|it| survey.values_by_sender(logic.and(it, scope.when), field));
    let sure = Vec::from_iter(
        reached.iter().zip(&failed).map(|(reached, failed)| reached.without(failed)),
    );
    let sets = survey.by_entrance(&sure, Ranges::intersection);
    sets.values().any(|it| !it.is_empty()).then_some(())?;
    let name = format!("reachable_{}", field.word());
    let (table, test) = Static::membership(name, field, "ingress_port", &sets, true);
    let given = if guards.is_empty() {
        String::new()
    } else {
        format!(", given a suitable {}", guards.join(" and "))
    };
    let sentence = format!(
        "No packet is dropped on its way to a {} that its sender reaches today{given}.",
        field.path
    );
    let mut draft =
        scope.draft(&key.name("reachability"), sentence, no_losses(survey)).with([table]);
    draft.conditions.push(test);
    Some(draft)
}

/// A packet that no entry forwards may leave by a port with no link, such as 0, and is not dropped.
fn no_losses(survey: &Survey) -> String {
    let is_unlinked =
        |port: &Port| survey.topology.switches.iter().all(|it| !it.roles.contains_key(port));
    let ports = BTreeSet::from_iter(survey.by_port.keys().map(|it| it.1).filter(is_unlinked));
    if ports.is_empty() {
        return "no_drops();".to_owned();
    }
    let ports = Vec::from_iter(ports);
    format!("check {{\nif (to_be_dropped || egress_port in {ports:?}) report(\"was lost\");\n}}")
}

impl Search<'_> {
    fn left(&self) -> Bit {
        self.survey.logic.and(self.unlucky, self.scope.when)
    }

    /// Keeps, for each sender, the values with which it can reach every host that it reaches at all.
    fn demand_what_all_receivers_need(&mut self, field: &Field, receivers: &[Bit]) {
        let (survey, logic) = (self.survey, self.survey.logic);
        let mut common = vec![Ranges::all(field.width()); survey.senders.len()];
        if !logic.may(self.left()) {
            return;
        }
        for &received in receivers {
            let each = survey.values_by_sender(logic.and(received, self.scope.when), field);
            for (common, own) in
                common.iter_mut().zip(each).filter(|it| !it.1.is_empty() && *it.0 != it.1)
            {
                *common = common.intersection(&own);
            }
        }
        // Where receivers need different values, the field is another address, not a cause of loss.
        for common in common.iter_mut().filter(|it| it.is_empty()) {
            *common = Ranges::all(field.width());
        }
        self.narrow(field, &common);
    }

    /// Where a loss depends on state, as behind a firewall, finds the field that rules it out for
    /// the most senders and keeps the most packets.
    fn avoid_one_cause(&mut self, fields: &[&Field]) {
        let (survey, logic, left) = (self.survey, self.survey.logic, self.left());
        let tried = fields.iter().filter(|_| logic.may(left)).map(|&field| {
            let fine = survey.values_by_sender(logic.and(self.delivered, self.scope.when), field);
            let (mut share, mut sets) = (0.0, Vec::new());
            for (fine, fatal) in fine.iter().zip(survey.values_by_sender(left, field)) {
                let safe = fine.without(&fatal);
                let helps = !fatal.is_empty() && !safe.is_empty();
                share += if helps { 1.0 + safe.share(field.width()) } else { 0.0 };
                sets.push(if helps { safe } else { Ranges::all(field.width()) });
            }
            (share, field, sets)
        });
        if let Some((_, field, sets)) = tried.max_by(|a, b| a.0.total_cmp(&b.0)) {
            self.narrow(field, &sets);
        }
    }

    /// Asks that the field have one of its sender's values, if that rules out some loss.
    fn narrow(&mut self, field: &Field, sets: &[Ranges]) {
        let survey = self.survey;
        let sets = survey.by_entrance(sets, Ranges::intersection);
        let own =
            |sender: &Option<(usize, _)>| sender.map(|it| sets[&it.1].clone()).unwrap_or_default();
        let when = survey.within_by_sender(field, &Vec::from_iter(survey.senders.iter().map(own)));
        if !survey.may(self.left(), !when) {
            return;
        }
        let shared = sets.values().next().filter(|first| sets.values().all(|it| it == *first));
        let guard = match shared.and_then(|it| field.condition(it)) {
            Some(condition) => Scope::of(when, condition),
            None => {
                let turn = self.scope.statics.len() + 1;
                let name = format!(
                    "{}_{}_{turn}",
                    self.key.name("suitable").replace('-', "_"),
                    field.word()
                );
                let (table, test) = Static::membership(name, field, "ingress_port", &sets, true);
                Scope { statics: vec![table], ..Scope::of(when, test) }
            }
        };
        self.scope = self.scope.and(survey.logic, &guard);
        if !self.guards.contains(&field.path) {
            self.guards.push(field.path.clone());
        }
    }
}
