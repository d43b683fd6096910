//! `tpc plan`: each property's two placements, side by side.

use serde::Serialize;

use super::interface::{Design, Size};
use super::names::USUAL_PREFIX;
use super::negotiate::Backends;
use super::policy::Policy;
use super::statics::StaticValues;
use super::wire::Wire;
use super::{Encapsulation, Request, USUAL_MTU};
use crate::monitor::Monitor;
use crate::place::{self, Mode, Placement, Plan, Problem, Role, StatementKind};
use crate::source::{Context, Diagnostic, Reported, Sources};

#[derive(Serialize)]
pub struct Comparison {
    pub max_hops: u32,
    pub encapsulation: Encapsulation,
    pub properties: Vec<PropertyComparison>,
    /// For all the properties together, in the mode that was asked for; absent if that fails.
    pub telemetry_bytes: Option<usize>,
    /// What a usual frame grows by, where only the others get the prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_bytes: Option<usize>,
    /// What fabric links then need to carry the hosts' 1500-byte packets.
    pub mtu: Option<usize>,
    pub mode: Mode,
    /// Absent for a single property.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub together: Option<Together>,
}

/// All the properties in one placement; absent where that cannot be built.
#[derive(Serialize)]
pub struct Together {
    pub hop: Option<Total>,
    pub edge: Option<Total>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Total {
    pub telemetry_bytes: usize,
    #[serde(skip)]
    tag_bytes: Option<usize>,
    pub mtu: usize,
}

#[derive(Serialize)]
pub struct PropertyComparison {
    pub name: String,
    pub hop: Possibility,
    pub edge: Possibility,
    pub auto: Option<Placement>,
    pub why: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Possibility {
    Possible(Cost),
    Impossible { impossible: String },
}

#[derive(Serialize)]
pub struct Cost {
    pub telemetry_bytes: usize,
    /// On each link between switches of the longest path.
    pub bytes_on_each_hop: Vec<usize>,
    /// What fabric links need to carry the hosts' 1500-byte packets.
    pub mtu: usize,
    pub carried: Vec<String>,
    /// The most on any one switch of each kind; absent if the network has none.
    pub edge_switch: Option<Load>,
    pub core_switch: Option<Load>,
    pub violator_travels: String,
    pub cannot_catch: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Load {
    pub tables: usize,
    pub entries: usize,
    pub statements: usize,
    /// The property's `reject` and `report` statements that are evaluated there.
    pub checks: usize,
}

pub fn compare(cx: &mut Context, request: &Request) -> Result<Comparison, Reported> {
    let backends = &cx.check(Backends::new(request))?;
    let encapsulation = backends.framing.usual_encapsulation();
    let (mut plan, trials) = backends.with_problem(|problem| place::try_all(cx, problem))?;
    let mut properties = Vec::new();
    for (monitor, trials) in request.monitors.iter().zip(trials) {
        let auto = place::choose(trials.each_ref().map(|it| Some(&it.as_ref().ok()?.machine)));
        let [hop, edge] = trials.map(|trial| {
            let cost = trial.map(|trial| {
                (plan.machine, plan.roles) = (trial.machine, trial.roles);
                plan.watches_drops = monitor.reads_dropped.is_some();
                let site = Site { backends, sources: &cx.sources };
                site.cost(&plan, monitor, trial.placement)
            });
            cost.map_or_else(
                |error| Possibility::Impossible { impossible: one_line(&error, &cx.sources) },
                Possibility::Possible,
            )
        });
        let (auto, why) = match (hop.cost(), edge.cost()) {
            (None, None) => (None, "neither can be built".into()),
            (Some(_), None) | (None, Some(_)) => {
                (Some(auto), "it is the only one that can be built".into())
            }
            (Some(hop), Some(edge)) => (
                Some(auto),
                match hop.telemetry_bytes.abs_diff(edge.telemetry_bytes) {
                    0 => "both carry as much, and `hop` stops a violator no later".into(),
                    _ if auto == Placement::Hop && hop.telemetry_bytes > edge.telemetry_bytes => {
                        "`edge` could give `overflow` in place of a verdict".into()
                    }
                    1 => "it carries 1 byte less".into(),
                    bytes => format!("it carries {bytes} bytes less"),
                },
            ),
        };
        properties.push(PropertyComparison { name: monitor.name.clone(), hop, edge, auto, why });
    }
    // What fails here is already explained above.
    let mut total = |mode| {
        let plan = cx.quietly(|cx| {
            backends.with_problem(|problem| place::plan(cx, &Problem { mode, ..*problem }))
        })?;
        let stamp = Wire::new(&plan, &backends.framing).fabric;
        let tag_bytes = stamp.as_tag().map(|it| it.bytes);
        Some(Total { telemetry_bytes: stamp.bytes, tag_bytes, mtu: USUAL_MTU + stamp.bytes })
    };
    let asked = total(request.mode);
    let together =
        (properties.len() > 1).then(|| Together { hop: total(Mode::Hop), edge: total(Mode::Edge) });
    Ok(Comparison {
        max_hops: request.max_hops.for_items(),
        encapsulation,
        properties,
        telemetry_bytes: asked.map(|it| it.telemetry_bytes),
        tag_bytes: asked.and_then(|it| it.tag_bytes),
        mtu: asked.map(|it| it.mtu),
        mode: request.mode,
        together,
    })
}

fn one_line(error: &Diagnostic, sources: &Sources) -> String {
    match error.labels.first() {
        Some((span, label)) => {
            format!("{}; {}:{}: {label}", error.title, sources.name(span.file), sources.line(*span))
        }
        None => error.title.clone(),
    }
}

struct Site<'a> {
    backends: &'a Backends<'a>,
    sources: &'a Sources,
}

impl Site<'_> {
    fn cost(&self, plan: &Plan, monitor: &Monitor, placement: Placement) -> Cost {
        let (framing, machine) = (self.backends.framing, &plan.machine);
        let request = framing.request;
        let (policy, max_hops) = (&Policy::new(request), request.max_hops.for_items());
        let wire = Wire::new(plan, &framing);
        let design = Design {
            framing,
            plan,
            policy,
            statics: &StaticValues::new(plan, request.topology),
            layout: &self.backends.report_layout(plan, policy, self.sources),
            wire,
            int: None,
            bridge: None,
            prefix: USUAL_PREFIX,
            mirror_session: self.backends.mirror_session,
        };
        let outcome = |check: &place::Check| plan.space.catalog.statements[check.statement].outcome;
        let load = |role: &Role| {
            let backend = self.backends.all.first()?;
            let Size { tables, entries, statements } =
                backend.measure(&design, role, &role.switches)?;
            let checks =
                role.machine.checks.iter().filter(|it| outcome(it) != StatementKind::Overflow);
            Some(Load { tables, entries, statements, checks: checks.count() })
        };
        let [edge_switch, core_switch] = [true, false].map(|is_leaf| {
            plan.roles
                .iter()
                .filter(|role| role.is_leaf == is_leaf)
                .filter_map(load)
                .reduce(Load::most)
        });

        let fires = |wanted: StatementKind, before_last: bool| {
            let mut checks = machine.checks.iter().filter(|check| outcome(check) == wanted);
            checks.any(|check| !before_last || plan.can_fire_before_last_hop(check))
        };
        let (stops_early, overflows) =
            (fires(StatementKind::Reject, true), fires(StatementKind::Overflow, true));
        let violator_travels = match fires(StatementKind::Reject, false) {
            true if stops_early => "to the first switch that is sure of it".into(),
            _ if plan.watches_drops => "to where it is dropped or leaves".into(),
            false => "all the way, as nothing is rejected".into(),
            true => format!("to the last switch, up to {} hops", plan.max_hops()),
        };
        let mut cannot_catch = vec![match monitor.reads_dropped {
            Some(_) => "a drop at a full queue",
            None if stops_early => "a packet dropped before the check",
            None => "a packet dropped before the last hop",
        }];
        if placement == Placement::Edge || !stops_early {
            cannot_catch.push(if overflows {
                "an endless loop, except as `overflow`"
            } else {
                "an endless loop"
            });
        }
        let bytes = wire.fabric.bytes;
        let carried =
            machine.states.iter().map(|state| format!("{}:{}", state.name, state.wire_bits));
        Cost {
            telemetry_bytes: bytes,
            bytes_on_each_hop: vec![
                wire.fabric.as_tag().map_or(bytes, |it| it.bytes);
                max_hops as usize - 1
            ],
            mtu: USUAL_MTU + bytes,
            carried: carried.collect(),
            edge_switch,
            core_switch,
            violator_travels,
            cannot_catch: cannot_catch.into_iter().map(String::from).collect(),
        }
    }
}

impl Load {
    fn most(self, other: Load) -> Load {
        Load {
            tables: self.tables.max(other.tables),
            entries: self.entries.max(other.entries),
            statements: self.statements.max(other.statements),
            checks: self.checks.max(other.checks),
        }
    }
}

impl Possibility {
    pub fn cost(&self) -> Option<&Cost> {
        match self {
            Possibility::Possible(cost) => Some(cost),
            Possibility::Impossible { .. } => None,
        }
    }
}
