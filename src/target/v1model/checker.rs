//! One role's machine as the P4 that the templates place in ingress and egress.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::code::{Builder, Code};
use super::expression::{Text, bare};
use super::{Link, Shared, hand_over};
use crate::monitor::Scalar;
use crate::p4::typed::Program;
use crate::place::term::{Input, Node, Phase, Range, Term};
use crate::place::{Check, Role, SensorAccess, leaf_name};
use crate::report::Statement;
use crate::target::fields;
use crate::target::layout::statement_index;
use crate::target::names::{Names, comment};
use crate::target::tables::{Filler, Output, Table};

pub struct Checker {
    /// The part of the templates' context that depends on the role.
    pub context: Value,
    pub tables: Vec<Table>,
    /// How many statements it adds to the controls.
    pub statements: usize,
}

/// Where each leaf of the terms is read from.
struct Leaves<'a> {
    shared: &'a Shared<'a>,
    /// Absent when the code is only being measured.
    program: Option<&'a Program>,
    names: Names,
    texts: FxHashMap<Term, Text>,
    /// Metadata that carries a value from arrival to departure, and what fills it.
    saved: Vec<Value>,
    saves: Vec<String>,
}

impl Leaves<'_> {
    fn keep(&mut self, name: &str, bits: u32) -> String {
        self.saved.push(json!({ "name": name, "bits": bits }));
        format!("{}.{name}", self.names.fixed("tpc_meta"))
    }

    fn save(&mut self, wanted: &str, bits: u32, value: &Text) -> Text {
        let name = self.names.unique(wanted);
        let place = self.keep(&name, bits);
        self.saves.push(format!("{place} = {};", bare(&value.as_bits())));
        Text::new(place, false)
    }

    fn input(&mut self, term: Term, input: Input, watches_drops: bool) -> Text {
        let space = &self.shared.plan.space;
        let fixed = |text: &str, is_bool| Text::new(self.names.fixed(text), is_bool);
        let now = match input {
            Input::SwitchId => fixed("tpc_switch_id", false),
            Input::FirstHop => fixed("(tpc_meta.tpc_arrival == tpc_trace_starts)", true),
            Input::LastHop if watches_drops => fixed("(tpc_dropped || tpc_role == tpc_edge)", true),
            Input::LastHop => fixed("(tpc_role == tpc_edge)", true),
            Input::Dropped => fixed("tpc_dropped", true),
            Input::IngressPort => fixed("tpc_meta.tpc_ingress_port", false),
            Input::EgressPort if watches_drops => {
                fixed("(tpc_dropped ? tpc_drop_port : tpc_std.egress_port)", false)
            }
            Input::EgressPort => fixed("tpc_std.egress_port", false),
            Input::PacketLength(_) => fixed("tpc_std.packet_length", false),
            Input::QueueLength => fixed("(bit<32>)tpc_std.deq_qdepth", false),
            Input::HopLatency => {
                let arrived = fixed("tpc_std.ingress_global_timestamp", false);
                let left = self.names.fixed("tpc_std.egress_global_timestamp");
                let arrived = self.save("arrival_time", 48, &arrived).as_bits();
                Text::new(format!("((bit<32>)({left} - {arrived}) * 1000)"), false)
            }
            Input::Field(field, _) => {
                let roots = ["tpc_hdr.tpc_user", "tpc_meta.tpc_user", "tpc_std"]
                    .map(|r| self.names.fixed(r));
                let field = &space.catalog.fields[field];
                let text = self.program.map_or(field.path.clone(), |program| {
                    let resolved = fields::resolve(program, &field.path);
                    resolved.expect("the property was checked against this program").read(&roots)
                });
                Text::new(text, field.ty == Scalar::Bool)
            }
        };
        match input {
            Input::PacketLength(Phase::Arrival) | Input::Field(_, Phase::Arrival) => {
                self.save(&leaf_name(space, term), space.terms.width(term), &now)
            }
            _ => now,
        }
    }
}

pub fn generate(shared: &Shared, link: Option<&Link>, role: &Role, filler: &Filler) -> Checker {
    let (space, machine) = (&shared.plan.space, &role.machine);
    let terms = &space.terms;
    let checks: Vec<(usize, &Check)> =
        machine.checks.iter().map(|c| (shared.index_of(c), c)).collect();
    let shown = checks
        .iter()
        .flat_map(|&(index, check)| shown_parts(&shared.layout.statements[index], check));
    let conditions = checks.iter().map(|(_, check)| check.condition);
    let roots: Vec<Term> = conditions.chain(shown.flatten()).chain(machine.nexts()).collect();
    let [on_arrival, on_departure] = [Phase::Arrival, Phase::Departure].map(|phase| {
        machine
            .accesses
            .iter()
            .filter(|access| access.phase == phase)
            .collect::<Vec<&SensorAccess>>()
    });

    let mut leaves = Leaves {
        shared,
        program: link.map(|link| link.program),
        names: shared.members.clone(),
        texts: FxHashMap::default(),
        saved: Vec::new(),
        saves: Vec::new(),
    };
    let wire = shared.names.fixed("tpc_hdr.tpc_telemetry");
    let (mut unpack, mut inconsistent) = (Vec::new(), Vec::new());
    for (state, name) in machine.states.iter().zip(&shared.state_names) {
        let place = leaves.keep(name, state.wire_bits);
        unpack.push(format!("{place} = {wire}.{name};"));
        let limit = state.limit.filter(|&limit| limit < crate::bits::mask(state.wire_bits));
        inconsistent.extend(limit.map(|limit| format!("{wire}.{name} > {limit}")));
        let width = terms.width(state.term);
        let cast = if width == state.wire_bits { String::new() } else { format!("(bit<{width}>)") };
        leaves.texts.insert(state.term, Text::new(cast + &place, false));
    }
    inconsistent.extend(shared.padding.iter().map(|name| format!("{wire}.{name} != 0")));
    let sensor_terms = machine.accesses.iter().flat_map(|access| [access.index, access.new]);
    for term in terms.reachable(roots.iter().chain(&role.handed).copied().chain(sensor_terms)) {
        if let Node::Input(input) = *terms.node(term) {
            let text = leaves.input(term, input, shared.plan.watches_drops);
            leaves.texts.insert(term, text);
        }
    }
    for access in &on_arrival {
        let name = leaves.names.unique(&leaf_name(space, access.old));
        let place = leaves.keep(&name, terms.width(access.old));
        leaves.texts.insert(access.old, Text::new(place, false));
    }
    let Leaves { texts, saved, saves, .. } = leaves;
    let mut names = shared.names.clone();

    let guards = lookup_guards(shared, role, &roots, &texts);
    let hints = name_hints(shared, role);
    let fixed = |text| shared.names.fixed(text);
    // `settings` are what the configuration holds beside statics. p4c warns of any that is unused.
    let mut control = |config: Table, settings: Vec<Output>, accesses: &[_], roots: &[Term]| {
        let (registers, texts) = (&shared.registers[..], texts.clone());
        let code = Code { tables: vec![config], ..Code::default() };
        let mut builder = Builder {
            space,
            names: &mut names,
            texts,
            registers,
            guards: &guards,
            hints: &hints,
            code,
        };
        for setting in settings {
            match setting {
                Output::Rollout(property) => builder.configure(&shared.modes[property], 2, setting),
                _ => builder.configure(&fixed("tpc_switch_id"), 16, setting),
            }
        }
        builder.build(roots, accesses);
        (builder.code, builder.texts)
    };

    let mut config = Table::named(fixed("tpc_config"), fixed("tpc_configure"));
    config.body.push(fixed("tpc_configured = true;"));
    let properties = machine.checks.iter().map(|c| space.catalog.statements[c.statement].property);
    let properties: BTreeSet<usize> = properties.collect();
    let modes = properties.iter().map(|&property| &shared.modes[property]).collect();
    let rollouts = properties.into_iter().map(Output::Rollout);
    let settings = [Output::SwitchId].into_iter().chain(rollouts).collect();
    let (mut departure, computed) = control(config, settings, &on_departure, &roots);

    let config = Table::named(fixed("tpc_arrival_config"), fixed("tpc_arrival_configure"));
    let used = terms.reachable(on_arrival.iter().flat_map(|access| [access.index, access.new]));
    let reads_id = used.iter().any(|&term| *terms.node(term) == Node::Input(Input::SwitchId));
    let (mut arrival, _) =
        control(config, Vec::from_iter(reads_id.then_some(Output::SwitchId)), &on_arrival, &[]);
    if arrival.tables[0].outputs.is_empty() {
        arrival.tables.remove(0);
    } else {
        arrival.steps.insert(0, format!("{}.apply();", arrival.tables[0].name));
    }
    for (code, scope) in [(&mut arrival, "tpc_ingress."), (&mut departure, "tpc_egress.")] {
        for table in &mut code.tables {
            (table.scope, table.size) = (fixed(scope), filler.size(table, &role.switches));
        }
    }

    let pack = machine.states.iter().zip(&shared.state_names).map(|(state, name)| {
        let value = &computed[&state.next];
        match terms.width(state.next) == state.wire_bits {
            true => format!("{wire}.{name} = {};", bare(&value.as_number())),
            false => format!("{wire}.{name} = (bit<{}>){};", state.wire_bits, value.as_bits()),
        }
    });
    let pack: Vec<String> = pack.collect();
    let checks: Vec<Value> = checks
        .iter()
        .map(|&(index, check)| check_context(shared, index, check, &computed))
        .collect();
    let statements =
        pack.len() + unpack.len() + saves.len() + checks.len() + arrival.size() + departure.size();
    let mut context = json!({
        "is_leaf": role.is_leaf,
        "saved": saved,
        "arrival": arrival,
        "departure": departure,
        "rejects": checks.iter().any(|check| check["drops"] == true),
        "checks": checks,
        "pack": pack,
        "hand": hand_over::context(shared, role, &computed, modes),
    });
    context["departure"]["skip"] = json!(fixed("tpc_build_") + super::BUILD_PLACEHOLDER);
    context["arrival"]["skip"] = json!(fixed("tpc_arrival_skip"));
    context["arrival"]["saves"] = json!(saves);
    context["arrival"]["unpack"] = json!(unpack);
    context["arrival"]["inconsistent"] = json!(inconsistent.join(" || "));
    Checker {
        context,
        tables: arrival.tables.into_iter().chain(departure.tables).collect(),
        statements,
    }
}

/// Names each term after the first thing that it goes into: a state, a check or a reported value.
fn name_hints(shared: &Shared, role: &Role) -> FxHashMap<Term, String> {
    let (terms, machine) = (&shared.plan.space.terms, &role.machine);
    let nexts = machine.states.iter().map(|state| (state.next, format!("next_{}", state.name)));
    let checks = machine.checks.iter().flat_map(|check| {
        let index = shared.index_of(check);
        let kind = shared.layout.statements[index].kind.name();
        let parts = check.values.iter().flat_map(|value| &value.parts);
        let shown = parts.map(move |&part| (part, format!("shown_in_{index}")));
        [(check.condition, format!("{kind}_{index}_if"))].into_iter().chain(shown)
    });
    let mut hints = FxHashMap::default();
    for (root, name) in nexts.chain(checks) {
        for term in terms.reachable_until([root], |term| hints.contains_key(&term)) {
            let hint = match *terms.node(term) {
                Node::Not(inner) if matches!(terms.node(inner), Node::Input(_)) => {
                    format!("not_{}", leaf_name(&shared.plan.space, inner))
                }
                _ if term == root => name.clone(),
                _ => format!("for_{name}"),
            };
            hints.entry(term).or_insert(hint);
        }
    }
    hints
}

/// The terms for each of the values that the report has room for.
fn shown_parts(statement: &Statement, check: &Check) -> Vec<Vec<Term>> {
    let parts = statement.values.iter().filter_map(|value| {
        Some(check.values.iter().find(|shown| shown.label == value.label)?.parts.clone())
    });
    parts.collect()
}

fn check_context(
    shared: &Shared,
    index: usize,
    check: &Check,
    texts: &FxHashMap<Term, Text>,
) -> Value {
    let statement = &shared.layout.statements[index];
    let pending = shared.names.fixed("tpc_hdr.tpc_pending");
    let values =
        shown_parts(statement, check).into_iter().flatten().map(|part| texts[&part].as_number());
    let fields = shared.report_names[index - statement_index(0)].iter();
    let record = fields.zip(["1".to_owned()].into_iter().chain(values));
    let mode = &shared.modes[shared.plan.space.catalog.statements[check.statement].property];
    let is_on = format!("{mode} != {}", shared.names.fixed("tpc_off"));
    let property = statement.property.as_deref().unwrap_or_default();
    json!({
        "comment": comment(&match (&statement.place, &statement.message) {
            (Some(place), _) => format!("{place}: {}", place.text),
            (None, message) => format!("{property}: {}", message.as_deref().unwrap_or_default()),
        }),
        "condition": match shared.plan.space.terms.value(check.condition) {
            Some(_) => is_on,
            None => format!("{} && {is_on}", texts[&check.condition].as_bool()),
        },
        "record": record.map(|(field, value)| format!("{pending}.{field} = {};", bare(&value))).collect::<Vec<_>>(),
        "index": index,
        "drops": statement.kind.drops(),
        "mode": mode,
    })
}

/// For each lookup that matters only on the last hop or only on the first, P4 for that condition.
fn lookup_guards(
    shared: &Shared,
    role: &Role,
    roots: &[Term],
    texts: &FxHashMap<Term, Text>,
) -> FxHashMap<Term, String> {
    let terms = &shared.plan.space.terms;
    let sensors = role.machine.accesses.iter().flat_map(|access| [access.index, access.new]);
    let order = terms.reachable(roots.iter().copied().chain(sensors.clone()));
    let mut guards = FxHashMap::default();
    for input in [Input::FirstHop, Input::LastHop] {
        let Some(&flag) = order.iter().find(|&&t| *terms.node(t) == Node::Input(input)) else {
            continue;
        };
        let ranges = terms.ranges(&order, |leaf| (leaf == flag).then_some(Range::exactly(0)));
        // Without the flag, a check that cannot fire needs neither its condition nor its values.
        let firing = role.machine.checks.iter().filter(|check| ranges[&check.condition].high > 0);
        let checked = firing.flat_map(|c| {
            c.values.iter().flat_map(|v| v.parts.iter().copied()).chain([c.condition])
        });
        let mut pending: Vec<Term> =
            checked.chain(role.machine.nexts()).chain(sensors.clone()).collect();
        let mut needed = FxHashSet::default();
        while let Some(term) = pending.pop() {
            if ranges.get(&term).is_none_or(|range| range.value().is_some()) || !needed.insert(term)
            {
                continue;
            }
            match *terms.node(term) {
                Node::If(condition, a, b) if ranges[&condition].value().is_some() => {
                    pending.push(if ranges[&condition].low == 1 { a } else { b });
                }
                ref node => pending.extend(node.operands()),
            }
        }
        let unneeded = order
            .iter()
            .filter(|t| matches!(terms.node(**t), Node::Lookup(_)) && !needed.contains(t));
        guards.extend(unneeded.map(|&term| (term, texts[&flag].as_bool())));
    }
    guards
}
