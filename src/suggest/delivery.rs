//! What is never delivered: to an address, between two hosts, or with some value in a field.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::draft::{Draft, Scope};
use super::keys::Key;
use super::statics::Static;
use super::survey::Survey;
use crate::bits::{Ranges, width_for};
use crate::network::topology::{Endpoint, Port, PortRole};
use crate::source::counted;

const MAX_FILTERS: usize = 4;

pub fn destinations(survey: &Survey, key: &Key) -> Option<Draft> {
    let (logic, field) = (survey.logic, key.field);
    let exits = logic.and(logic.any(survey.departures.iter().map(|it| it.exits)), key.scope.when);
    let sets = survey.by_entrance(&survey.values_by_sender(exits, field), Ranges::union);
    sets.values().any(|it| !it.is_all(field.width())).then_some(())?;
    let name = format!("deliverable_{}", field.word());
    let (table, test) = Static::membership(name, field, "ingress_port", &sets, true);
    let sentence = format!(
        "A packet leaves the network only with a {} that its sender can reach today.",
        field.path
    );
    let body = "check {\nif (!may_arrive) reject(\"reached a new destination\");\n}".to_owned();
    let draft = key.scope.draft(&key.name("destinations"), sentence, body);
    Some(draft.with([table]).carrying(format!("bool may_arrive = {test};")))
}

/// Each port of a checked switch that a host is linked to, with the host.
fn host_ports(survey: &Survey) -> BTreeMap<(usize, Port), usize> {
    let ports = survey.topology.links.iter().filter_map(|link| match link.ends {
        [Endpoint::Host(host), Endpoint::Switch(switch, port)]
        | [Endpoint::Switch(switch, port), Endpoint::Host(host)] => {
            let own = &survey.topology.switches[switch];
            (own.checked && own.roles.get(&port) == Some(&PortRole::Edge))
                .then_some(((switch, port), host))
        }
        _ => None,
    });
    ports.collect()
}

/// Hosts that are kept from the same ports share a zone, whose number travels. Zone 0 is kept from none.
pub fn isolation(survey: &Survey, scope: &Scope) -> Option<Draft> {
    let (logic, ports) = (survey.logic, host_ports(survey));
    let mut barred = BTreeMap::<(usize, Port), BTreeSet<(usize, Port)>>::new();
    for exit in ports.keys() {
        let senders =
            survey.by_port.get(exit).map(|&it| survey.senders_of(logic.and(it, scope.when)));
        let positions = senders.iter().flat_map(Ranges::members);
        let open = BTreeSet::from_iter(
            positions.filter_map(|it| Some((*survey.senders.get(it as usize)?)?.1)),
        );
        for (_, &(host, entrance)) in survey.senders() {
            if host != ports[exit] && !open.contains(&entrance) {
                barred.entry(entrance).or_default().insert(*exit);
            }
        }
    }
    let pairs = Some(barred.values().map(BTreeSet::len).sum::<usize>()).filter(|&it| it > 0)?;
    let zones = IndexSet::<_>::from_iter(barred.values());
    let switches = || ports.keys().map(|it| it.0).chain(survey.senders().map(|it| it.1.1.0));
    let mut zone_at = BTreeMap::from_iter(switches().map(|it| (it, Value::Object(Map::new()))));
    let mut closed = BTreeMap::from_iter(switches().map(|it| (it, Vec::new())));
    for (&(switch, port), exits) in &barred {
        zone_at.get_mut(&switch)?[port.to_string()] = json!(zones.get_index_of(exits)? + 1);
    }
    for (zone, exits) in (1..).zip(&zones) {
        for (switch, port) in *exits {
            closed.get_mut(switch)?.push(format!("{zone}, {port}"));
        }
    }
    let ty = format!("bit<{}>", width_for(zones.len() as u128));
    let by_switch = closed.into_iter().map(|(switch, members)| (switch, json!(members))).collect();
    let statics = [
        Static {
            name: "zone_at".to_owned(),
            ty: format!("dict<bit<9>, {ty}>"),
            by_switch: zone_at,
        },
        Static { name: "closed_ports".to_owned(), ty: format!("set<({ty}, bit<9>)>"), by_switch },
    ];
    let sentence =
        format!("No host reaches another that it cannot reach today: {}.", counted(pairs, "pair"));
    let body = "check {\nif ((zone, egress_port) in closed_ports) reject(\"reached an isolated host\", zone);\n}";
    let draft = scope.draft("isolation", sentence, body.to_owned()).with(statics);
    Some(draft.carrying(format!("{ty} zone = zone_at[ingress_port];")))
}

/// The values that hosts could send, but that a host never gets, as under an access list.
pub fn filters(survey: &Survey, scope: &Scope, keys: &[Key]) -> Vec<Draft> {
    let (logic, ports) = (survey.logic, host_ports(survey));
    let exits = Vec::from_iter(ports.keys().filter_map(|it| Some((*it, *survey.by_port.get(it)?))));
    let mut fields = survey.deciding_fields(&Vec::from_iter(exits.iter().map(|it| it.1)));
    fields
        .retain(|field| !field.is_validity() && keys.iter().all(|it| it.field.path != field.path));
    fields.sort_by_key(|it| !it.is_matched);
    let drafts = fields.into_iter().filter_map(|field| {
        let is_valid = survey.validity(field)?;
        let scope = scope.and(logic, &Scope::of(is_valid.entering[0], is_valid.read()));
        survey.is_kept(field, |it| logic.and(it.exits, scope.when)).then_some(())?;
        // What merely selects a key's header, as an EtherType does, is no filter.
        let routed = if field.is_matched {
            scope.when
        } else {
            logic.any(keys.iter().map(|it| it.scope.when))
        };
        let sent = logic.values(logic.all([survey.sent, scope.when, routed]), &field.entering);
        let refused =
            |when| sent.without(&logic.values(logic.and(when, scope.when), &field.entering));
        let mut sets = BTreeMap::from_iter(exits.iter().map(|&(exit, when)| (exit, refused(when))));
        sets.values().any(|it| !it.is_empty()).then_some(())?;
        ports.keys().for_each(|&exit| _ = sets.entry(exit).or_default());
        let (table, test) = Static::membership(
            format!("refused_{}", field.word()),
            field,
            "egress_port",
            &sets,
            false,
        );
        let sentence =
            format!("No host gets a packet with a {} that is kept from it today.", field.path);
        let body =
            format!("check {{\nif ({test}) reject(\"got past a filter\", {});\n}}", field.read());
        let name = format!("filter-{}", field.word().replace('_', "-"));
        Some(scope.draft(&name, sentence, body).with([table]))
    });
    drafts.take(MAX_FILTERS).collect()
}
