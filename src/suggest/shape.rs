//! The shape of paths: no loops, a longest path, waypoints, and no valleys.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::json;

use super::draft::{Draft, Scope};
use super::statics::Static;
use super::survey::Survey;
use crate::bits::width_for;
use crate::network::topology::Endpoint;
use crate::source::counted;
use crate::verify::logic::Bit;

const MAX_WAYPOINTS: usize = 3;
const MAX_NAMED_SWITCHES: usize = 4;

fn has_fabric(survey: &Survey) -> bool {
    survey.departures.iter().any(|it| it.hops > 1)
}

pub fn no_loops(survey: &Survey, scope: &Scope) -> Option<Draft> {
    let sentence = "No packet visits a switch twice.".to_owned();
    (has_fabric(survey) && !survey.may(survey.walk.looping, scope.when))
        .then(|| scope.draft("loops", sentence, "loop_free();".to_owned()))
}

pub fn longest_path(survey: &Survey, scope: &Scope) -> Option<Draft> {
    let sent = survey.departures.iter().filter(|it| survey.may(it.when, scope.when));
    let most = sent.map(|it| it.hops).max()?;
    let sentence = format!("No packet is forwarded by more than {}.", counted(most, "switch"));
    Some(scope.draft("longest-path", sentence, format!("max_length({most});")))
}

/// A group is the hosts of some switches. The waypoints with the most pairs of those are offered.
pub fn waypoints(survey: &Survey, scope: &Scope) -> Vec<Draft> {
    let logic = survey.logic;
    let (mut passing, mut exits) =
        (BTreeMap::<usize, Vec<Bit>>::new(), BTreeMap::<usize, Vec<Bit>>::new());
    for leaving in &survey.departures {
        passing.entry(leaving.switch).or_default().push(leaving.when);
        exits.entry(leaving.switch).or_default().push(leaving.exits);
    }
    let origins = |when| {
        let senders = survey.senders_of(when);
        let senders = survey.senders().filter(|it| senders.contains(it.0 as u128));
        BTreeSet::from_iter(senders.map(|it| it.1.1.0))
    };
    let exits =
        exits.into_iter().map(|(switch, all)| (switch, logic.and(logic.any(all), scope.when)));
    let exits =
        Vec::from_iter(exits.filter(|it| logic.may(it.1)).map(|it| (it.0, it.1, origins(it.1))));
    let found = passing.into_iter().filter_map(|(waypoint, all)| {
        let passes = logic.any(all);
        let guarded = exits.iter().filter(|it| it.0 != waypoint && survey.may(it.1, passes));
        let guarded = Vec::from_iter(guarded.map(|(target, when, all)| {
            let mut sources = all - &origins(logic.and(*when, !passes));
            sources.retain(|it| ![waypoint, *target].contains(it));
            (*target, sources)
        }));
        let groups = guarded.iter().filter(|it| !it.1.is_empty()).map(|(_, sources)| {
            let targets = guarded.iter().filter(|it| it.1.is_superset(sources)).map(|it| it.0);
            (waypoint, Vec::from_iter(sources.iter().copied()), Vec::from_iter(targets))
        });
        groups.rev().max_by_key(|it| it.1.len() * it.2.len())
    });
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|it| std::cmp::Reverse(it.1.len() * it.2.len()));
    found.truncate(MAX_WAYPOINTS);
    found
        .iter()
        .map(|(via, sources, targets)| waypoint(survey, scope, *via, sources, targets))
        .collect()
}

fn waypoint(
    survey: &Survey,
    scope: &Scope,
    via: usize,
    sources: &[usize],
    targets: &[usize],
) -> Draft {
    let name = |&switch: &usize| &survey.topology.switches[switch].name[..];
    let named = |group: &[usize]| match group.len() {
        ..=MAX_NAMED_SWITCHES => Vec::from_iter(group.iter().map(name)).join(", "),
        count => counted(count, "switch"),
    };
    let list =
        |group: &[usize]| Vec::from_iter(group.iter().map(|&it| survey.switch_name(it))).join(", ");
    let sentence = format!(
        "All traffic from the hosts of {} to those of {} passes {}.",
        named(sources),
        named(targets),
        name(&via)
    );
    let (via, targets) = (survey.switch_name(via), list(targets));
    let body = format!(
        "check {{\nif (switch_id in [{targets}] && {via} not in path) reject(\"bypassed the waypoint\");\n}}"
    );
    let mut draft = scope.draft(&format!("waypoint-{via}"), sentence, body);
    draft.conditions.push(format!("switch_id in [{}]", list(sources)));
    draft
}

/// A switch's tier is its distance from the nearest leaf.
pub fn valley_freedom(survey: &Survey, scope: &Scope) -> Option<Draft> {
    let topology = survey.topology;
    let mut neighbours = vec![Vec::new(); topology.switches.len()];
    for link in &topology.links {
        if let [Endpoint::Switch(one, _), Endpoint::Switch(other, _)] = link.ends {
            neighbours[one].push(other);
            neighbours[other].push(one);
        }
    }
    let leaves = topology.switches.iter().enumerate().filter(|it| it.1.is_leaf);
    let (mut open, mut tiers) = (VecDeque::from_iter(leaves.map(|it| (it.0, 0))), BTreeMap::new());
    while let Some((switch, tier)) = open.pop_front() {
        if let std::collections::btree_map::Entry::Vacant(entry) = tiers.entry(switch) {
            entry.insert(tier);
            open.extend(neighbours[switch].iter().map(|&it| (it, tier + 1)));
        }
    }
    let top: u32 = tiers.values().copied().max().filter(|&it| it > 0 && has_fabric(survey))?;
    let ty = format!("bit<{}>", width_for(top.into()));
    let by_switch = tiers.into_iter().map(|(switch, tier)| (switch, json!(tier))).collect();
    let sentence = format!(
        "Once a packet has gone down one of the {} tiers, it never goes up again.",
        top + 1
    );
    let draft = scope.draft("valley-free", sentence, "valley_free(tier);".to_owned());
    Some(draft.with([Static { name: "tier".to_owned(), ty, by_switch }]))
}
