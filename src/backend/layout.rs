//! What the telemetry and the report hold, which is the same on every switch.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::manifest::TelemetryField;
use super::policy::{Drops, Fault, Policy};
use crate::monitor::{Monitor, Scalar, SwitchIds};
use crate::network::topology::Topology;
use crate::place::term::Terms;
use crate::place::{Machine, Plan, ReportedValue, StatementKind, Workspace};
use crate::report::{
    FIXED_BYTES, FieldLayout, Kind, Layout, Number, Place, Statement, ValueId, ValueLayout,
};
use crate::source::{Diagnostic, Sources, printable};

/// BMv2 lets a packet grow by 512 bytes in one switch. These leave the user's program its share.
const MAX_STATE_BYTES: u32 = 256;
const MAX_REPORT_BYTES: usize = 384;

/// The report's statement for the check at `position` in the plan's machine.
pub fn statement_index(position: usize) -> usize {
    Fault::ALL.len() + position
}

pub fn check_size(
    space: &Workspace,
    machine: &Machine,
    monitors: &[Monitor],
) -> Result<(), Diagnostic> {
    let bytes = machine.wire_bits().div_ceil(8);
    let widest = machine.states.iter().max_by_key(|state| state.wire_bits);
    if let Some(state) = widest.filter(|_| bytes > MAX_STATE_BYTES) {
        return Err(Diagnostic::error(format!("the telemetry needs {bytes} bytes"))
            .at(monitors[state.owners[0]].span, format!("the most is {MAX_STATE_BYTES}"))
            .hint("use narrower types, shorter lists, a smaller `--max-hops` or the other mode"));
    }
    let mut bits = 8 * FIXED_BYTES + Fault::ALL.len();
    let mut seen = HashSet::new();
    for check in &machine.checks {
        let listed =
            check.values.iter().filter(|it| it.required && seen.insert((&it.parts, &it.books)));
        bits += 1 + listed.map(|value| bits_of(&space.terms, value)).sum::<usize>();
        if bits > 8 * MAX_REPORT_BYTES {
            let label =
                format!("this passes the {MAX_REPORT_BYTES} bytes that all statements share");
            return Err(Diagnostic::error("the report's values take too much room")
                .at(space.catalog.statements[check.statement].span, label)
                .hint("list fewer or narrower values"));
        }
    }
    Ok(())
}

/// One field for each state, named `PROPERTY.VARIABLE` where there are several properties.
pub fn telemetry_fields(machine: &Machine, monitors: &[Monitor]) -> Vec<TelemetryField> {
    let fields = machine.states.iter().map(|state| TelemetryField {
        name: match (monitors, &state.owners[..]) {
            ([_, _, ..], &[owner]) => format!("{}.{}", monitors[owner].name, state.name),
            _ => state.name.clone(),
        },
        bits: state.wire_bits,
        codes: state.book.clone(),
    });
    fields.collect()
}

pub fn report(
    plan: &Plan,
    policy: &Policy,
    monitors: &[Monitor],
    topology: &Topology,
    sources: &Sources,
) -> Layout {
    let Plan { space, machine, .. } = plan;
    let faults = Fault::ALL.map(|fault| Statement {
        kind: fault.kind(),
        property: None,
        place: None,
        message: None,
        is_strict: false,
        is_lenient: false,
        values: Vec::new(),
        switch_values: Vec::new(),
    });
    let codes = machine
        .books
        .iter()
        .map(|(name, values)| (name.clone(), values.iter().copied().map(Number).collect()));
    let mut layout =
        Layout { statements: faults.into(), codes: codes.collect(), ..Layout::default() };
    let ids: Vec<_> = monitors.iter().map(SwitchIds::of).collect();
    for check in &machine.checks {
        let statement = &space.catalog.statements[check.statement];
        let drops = policy.rule(space, check).drops != Drops::Never;
        let (monitor, span) = (&monitors[statement.property], statement.span);
        let file = Path::new(sources.name(span.file)).file_name().unwrap_or_default();
        let alerts =
            monitor.alerts.iter().filter(|it| it.span == span && it.message == statement.message);
        let switch_values = alerts.flat_map(|alert| &alert.values).filter(|value| {
            ids[statement.property].are_in(&value.value)
                && check.values.iter().any(|shown| shown.label == value.label)
        });
        layout.statements.push(Statement {
            switch_values: switch_values.map(|value| value.label.clone()).collect(),
            kind: match statement.outcome {
                StatementKind::Reject => Kind::Reject,
                StatementKind::Report => Kind::Report,
                StatementKind::Overflow => Kind::Overflow,
                StatementKind::Unknown => Kind::Unknown,
            },
            property: Some(monitor.name.clone()),
            place: (span != monitor.span).then(|| Place {
                file: file.to_string_lossy().into_owned(),
                line: sources.line(span),
                text: sources.line_text(span).to_owned(),
            }),
            message: statement.message.clone(),
            is_strict: statement.outcome == StatementKind::Unknown && drops,
            is_lenient: statement.outcome == StatementKind::Overflow && !drops,
            values: Vec::new(),
        });
    }
    if !topology.is_unspecified() && layout.statements.iter().any(|it| !it.switch_values.is_empty())
    {
        let checked = topology.switches.iter().filter(|switch| switch.checked);
        layout.switches = checked.map(|it| (it.id, printable(&it.name))).collect();
    }
    let room = (8 * MAX_REPORT_BYTES).saturating_sub(layout.flag_offset(layout.statements.len()));
    let chosen = choose_values(machine, |chosen, _| {
        let own = chosen.iter().flatten().filter(|it| it.same_as.is_none());
        own.map(|it| bits_of(&space.terms, it.value)).sum::<usize>() <= room
    });
    // `check_size` has refused listed values that do not fit.
    set_values(&mut layout, &space.terms, &chosen.unwrap_or_default());
    layout
}

fn bits_of(terms: &Terms, value: &ReportedValue) -> usize {
    value.parts.iter().map(|&part| terms.width(part) as usize).sum()
}

/// A value that a report has room for.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub value: &'a ReportedValue,
    pub same_as: Option<ValueId>,
}

/// For each check, the values to show. Listed ones come first, and the others are added while they fit.
/// Equal values share their bits only if the listed ones need that. `fits` is told whether all are listed.
pub fn choose_values(
    machine: &Machine,
    fits: impl Fn(&[Vec<Shown>], bool) -> bool,
) -> Option<Vec<Vec<Shown<'_>>>> {
    [false, true].into_iter().find_map(|shares| {
        let mut chosen: Vec<Vec<Shown>> = vec![Vec::new(); machine.checks.len()];
        let mut homes = HashMap::new();
        for required in [true, false] {
            for (position, check) in machine.checks.iter().enumerate() {
                for value in check.values.iter().filter(|value| value.required == required) {
                    if chosen[position].iter().any(|other| other.value.label == value.label) {
                        continue;
                    }
                    let id = ValueId {
                        statement: statement_index(position),
                        value: chosen[position].len(),
                    };
                    let same_as = homes.get(&(&value.parts, &value.books)).copied();
                    chosen[position].push(Shown { value, same_as });
                    if !required && same_as.is_none() && !fits(&chosen, false) {
                        chosen[position].pop();
                    } else if shares {
                        homes.entry((&value.parts, &value.books)).or_insert(id);
                    }
                }
            }
            if required && !fits(&chosen, true) {
                return None;
            }
        }
        Some(chosen)
    })
}

pub fn set_values(layout: &mut Layout, terms: &Terms, chosen: &[Vec<Shown>]) {
    for (position, values) in chosen.iter().enumerate() {
        let values = values.iter().map(|shown| value_layout(terms, shown));
        layout.statements[statement_index(position)].values = values.collect();
    }
}

fn value_layout(terms: &Terms, shown: &Shown) -> ValueLayout {
    let Shown { value, same_as } = *shown;
    let parts = value.parts.iter().zip(&value.books).filter(|_| same_as.is_none());
    let fields =
        parts.map(|(&part, book)| FieldLayout { bits: terms.width(part), codes: book.clone() });
    ValueLayout {
        label: value.label.clone(),
        width: if value.ty == Scalar::Bool { 0 } else { value.ty.width() },
        fields: fields.collect(),
        is_list: value.is_list,
        same_as,
    }
}
