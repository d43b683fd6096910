//! Linking the checker into a v1model program.
//!
//! The user's six blocks stay as they are, bar the few edits in `ethernet` and `thread`. Six new ones
//! wrap them, with header and metadata structs that hold the user's, and become the package.

mod arrival;
mod backend;
mod block;
mod bridge;
mod checker;
mod code;
mod ethernet;
mod expression;
mod hand_over;
mod inputs;
mod standard;
mod survey;
mod tables;
mod templates;
mod thread;
mod usual_frame;
mod verdict;
mod wrap;

use std::collections::HashMap;

use serde_json::{Value, json};

use checker::Checker;
pub use tables::objects;
use tables::{PORT_TABLES, REPORT_METER, port_entries};
pub use wrap::Link;

use super::bridge::Bridge;
use super::edit::TypePattern;
use super::interface::Design;
use super::layout::{self, statement_index};
use super::names::{Names, comment};
use super::policy::{Drops, Policy};
use super::templates::{BUILD_PLACEHOLDER, Templates, merged};
use super::wire::Wire;
use crate::network::topology::{Port, PortRole, Topology};
use crate::place::{Check, Plan, Role};
use crate::report::{self, Layout};

/// What all the programs of a build have in common.
pub struct Shared<'a> {
    topology: &'a Topology,
    plan: &'a Plan,
    policy: &'a Policy,
    layout: &'a Layout,
    pub names: Names,
    state_names: Vec<String>,
    /// The report's field at each offset.
    report_names: HashMap<usize, String>,
    /// For each property, the parameter that says whether it is off, monitored or enforced.
    rollouts: Vec<String>,
    registers: Vec<String>,
    wire: Wire,
    reads_tags: bool,
    special_types: Vec<TypePattern>,
    is_int: bool,
    bridge: Option<&'a Bridge>,
    context: Value,
}

impl<'a> Shared<'a> {
    fn new(design: &Design<'a>, templates: &Templates) -> Shared<'a> {
        let Design { plan, policy, layout, wire, mirror_session, .. } = *design;
        let request = design.framing.request;
        let (mut names, machine) = (templates.names.clone(), &plan.machine);
        let field = |name: &str, bits: u32| json!({ "name": name, "bits": bits });

        let states = layout::telemetry_fields(machine, request.monitors);
        let state_names: Vec<String> =
            states.iter().map(|state| names.unique(&state.name)).collect();
        let telemetry: Vec<Value> =
            states.iter().zip(&state_names).map(|(s, name)| field(name, s.bits)).collect();

        let (mut report, mut report_names) = (Vec::new(), HashMap::new());
        let mut offset = layout.flag_offset(statement_index(0));
        let mut report_members = templates.names.clone();
        for (index, statement) in layout.statements.iter().enumerate().skip(statement_index(0)) {
            let values = statement
                .values
                .iter()
                .flat_map(|v| v.fields.iter().map(|f| (&v.label[..], f.bits)));
            for (label, bits) in [(statement.kind.name(), 1)].into_iter().chain(values) {
                let words =
                    label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
                let stem = words.take(4).collect::<Vec<_>>().join("_");
                let name = report_members.unique(&format!("{stem}_{index}"));
                report.push(field(&name, bits));
                report_names.insert(offset, name);
                offset += bits as usize;
            }
        }
        let spare_bits = layout.statement_bits().next_multiple_of(8) - layout.statement_bits();
        report.extend(
            (spare_bits > 0).then(|| field(&names.fixed("tpc_padding"), spare_bits as u32)),
        );

        let rollouts =
            request.monitors.iter().map(|m| names.unique(&format!("{}_rollout", m.name))).collect();
        let sensors = &plan.space.catalog.sensors;
        let registers: Vec<String> =
            sensors.iter().map(|sensor| names.unique(&sensor.name)).collect();
        let used = (0..sensors.len()).filter(|&at| machine.accesses.iter().any(|a| a.sensor == at));
        let used = used.map(|at| json!({ "name": registers[at], "bits": sensors[at].ty.width(), "cells": sensors[at].cells }));

        let properties = request.monitors.iter().zip(&plan.placements);
        let properties: Vec<String> =
            properties.map(|(m, placement)| format!("{} ({placement})", m.name)).collect();
        let context = json!({
            "properties": comment(&properties.join(", ")),
            "bridge": design.bridge.map(|it| bridge::context(it, &telemetry)),
            "telemetry": telemetry,
            "starts_closed": u8::from(policy.starts_closed),
            "watches_drops": plan.watches_drops,
            "sensors": used.collect::<Vec<_>>(),
            "statement_count": layout.statements.len(),
            "report": report,
            "report_bytes": layout.header_bytes() + report::FRAME_BYTES,
            "report_ether_type": format!("{:#06X}", report::ETHER_TYPE),
            "report_version": report::VERSION,
            "build": BUILD_PLACEHOLDER,
            "mirror_session": mirror_session,
        });
        Shared {
            topology: request.topology,
            plan,
            policy,
            layout,
            names,
            state_names,
            report_names,
            rollouts,
            registers,
            wire,
            reads_tags: design.framing.reads_tags(),
            special_types: design.framing.special_types.into_iter().flatten().collect(),
            is_int: request.int.is_some(),
            bridge: request.bridge,
            context: merged([&context, &wire.context(request)]),
        }
    }

    /// Whether an IPv4 frame leaves without its EtherType. A bridge only takes such frames in.
    fn shortens(&self) -> bool {
        self.bridge.is_none() && self.wire.fabric.of_ipv4().is_some()
    }

    /// The ports on which no switch of `role` expects a prefix. INT's layer makes its own, on any port.
    fn exempt_ports(&self, role: &Role) -> Vec<Port> {
        let mut switches = role.switches.iter().map(|&at| &self.topology.switches[at].roles);
        let Some(first) = switches.next().filter(|_| !self.is_int) else { return Vec::new() };
        let is_exempt = |port: &Port| {
            switches.clone().chain([first]).all(|it| it.get(port) == Some(&PortRole::Exempt))
        };
        first.keys().copied().filter(is_exempt).collect()
    }

    /// P4, for the configuration's action, that says whether a statement which fires also drops.
    fn drops(&self, drops: Drops) -> String {
        let Some(properties) = self.policy.enforcers(drops) else { return "true".into() };
        let enforce = self.names.fixed("tpc_enforce");
        let side = self.names.fixed("tpc_meta.tpc_side");
        let tests = properties.iter().map(|&it| {
            let is_enforced = format!("{} == {enforce}", self.rollouts[it]);
            match self.policy.sides.get(it) {
                Some(own) => format!("{is_enforced} && ({side} == {own} || {side} == 0)"),
                None => is_enforced,
            }
        });
        tests.reduce(|all, test| format!("{all} || {test}")).unwrap_or("false".into())
    }

    /// The report's statement for a role's check.
    fn index_of(&self, check: &Check) -> usize {
        let mut checks = self.plan.machine.checks.iter();
        statement_index(
            checks.position(|c| c.statement == check.statement).expect("a role only drops checks"),
        )
    }
}
