//! The paths to each prefix, and their lengths.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::keys::Key;
use super::prefixes::smallest_table;
use super::statics::{Rows, Static};
use super::survey::Survey;
use crate::verify::logic::Bit;

/// A path is checked a hop at a time, so that nothing need travel and any number of paths fit.
pub fn paths(survey: &Survey, key: &Key) -> Option<Draft> {
    let (field, switches) = (key.field, survey.topology.switches.iter().enumerate());
    let rows = switches.filter(|it| it.1.checked).map(|(switch, _)| {
        let sets = key.ports.get(&switch).map_or(&[][..], |it| it);
        let table = smallest_table(field.width(), sets, |ports| ports);
        (switch, table.into_iter().map(|(prefix, ports)| (None, prefix, ports)).collect())
    });
    let rows: BTreeMap<usize, Rows<_>> = rows.collect();
    let most = rows.values().flatten().map(|it| it.2.len()).max()?;
    let (name, (variable, read)) = (format!("ports_by_{}", field.word()), key.carried());
    let body = format!(
        "telemetry {{\nif (egress_port not in {name}[{read}]) reject(\"left its usual paths\", {read});\n}}"
    );
    let table = Static::table(name, field, Some(&format!("bit<9>[{most}]")), &rows);
    let sentence = format!(
        "Each switch sends a packet only by the ports that its {} takes today.",
        field.path
    );
    Some(key.scope.draft(&key.name("paths"), sentence, body).with([table]).carrying(variable))
}

pub fn longest_paths(survey: &Survey, key: &Key) -> Option<Draft> {
    let (logic, field, mut by_hops) = (survey.logic, key.field, BTreeMap::<usize, Vec<Bit>>::new());
    survey.departures.iter().for_each(|it| by_hops.entry(it.hops).or_default().push(it.exits));
    let sets = Vec::from_iter(by_hops.into_iter().map(|(hops, exits)| {
        (hops, logic.values(logic.and(logic.any(exits), key.scope.when), &field.entering))
    }));
    let table = smallest_table(field.width(), &sets, |hops| hops.last().copied().unwrap_or(0));
    let most = table.iter().map(|it| it.1).max().filter(|_| survey.topology.switches.len() > 1)?;
    let rows = Vec::from_iter(table.into_iter().map(|(prefix, hops)| (None, prefix, hops)));
    let leaves = survey.topology.switches.iter().enumerate().filter(|it| it.1.is_leaf);
    let rows = leaves.map(|(switch, _)| (switch, rows.clone())).collect();
    let (name, (variable, read)) = (format!("longest_by_{}", field.word()), key.carried());
    let body = format!(
        "check {{\nif (path_length > {name}[{read}]) reject(\"took a detour\", path_length);\n}}"
    );
    let table = Static::table(name, field, Some("bit<8>"), &rows);
    let sentence = format!(
        "No path is longer than today's longest to its {}, at most {most} switches.",
        field.path
    );
    Some(
        key.scope.draft(&key.name("longest-path"), sentence, body).with([table]).carrying(variable),
    )
}
