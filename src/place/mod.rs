//! Where each computation runs, and which bits travel.

mod bridge;
mod cases;
mod catalog;
mod hand_off;
pub mod int;
mod lower;
mod machine;
mod max_hops;
mod passes;
mod print;
mod problem;
mod reach;
mod roles;
mod statics;
mod stored;
pub mod term;
mod tries;

pub use bridge::{Bridged, SIDE_BITS, bridge};
pub use cases::Case;
pub use catalog::ids_of;
pub use catalog::{StatementKind, Static};
pub use hand_off::handed;
pub use machine::{Check, Machine, ReportedValue, SensorAccess, State, Workspace};
pub use max_hops::{MAX_HOPS, MaxHops};
pub use passes::PASS_NAMES;
pub use print::{fingerprint, leaf_name};
pub use problem::{Mode, Placement, Problem, Trials};
pub use roles::Role;
pub use statics::{shape_of, values_of};
pub use stored::{StoredMachine, StoredSensor};

use crate::source::{Context, Diagnostic, Reported};
use catalog::{Bounds, Catalog};
use passes::Pipeline;
use reach::{Hop, Leaving, ranges_on};

/// All the properties, placed.
pub struct Plan {
    pub space: Workspace,
    pub placements: Vec<Placement>,
    /// What a switch that could stand anywhere would run.
    pub machine: Machine,
    pub roles: Vec<Role>,
    /// What a host with a checker runs, if there is one. Its states are the fields of the hand-off.
    pub host: Option<Machine>,
    /// Whether packets that the forwarding program drops are checked.
    pub watches_drops: bool,
    pub printed: String,
}

impl Plan {
    /// The longest path that is sure to be judged.
    pub fn max_hops(&self) -> u32 {
        let bounds = &self.space.bounds;
        if self.machine.carries_items { bounds.max_hops } else { bounds.longest_path }
    }

    pub fn can_fire_before_last_hop(&self, check: &Check) -> bool {
        let order = self.space.terms.reachable([check.condition]);
        [Hop::First, Hop::Later(&Default::default())].into_iter().any(|hop| {
            ranges_on(&self.space, &order, hop, Leaving::Switch)[&check.condition].high == 1
        })
    }
}

/// One property in one placement, as if it were compiled alone.
pub struct Trial {
    pub placement: Placement,
    pub machine: Machine,
    pub roles: Vec<Role>,
}

/// What `auto` picks of `hop` and `edge`. It never saves bytes by recording hops, since a path with
/// no room for its records gets `overflow` where `hop` may give a verdict.
pub fn choose(machines: [Option<&Machine>; 2]) -> Placement {
    let bytes = |machine: &Machine| machine.wire_bits().div_ceil(8);
    match machines {
        [Some(hop), Some(edge)] if !edge.carries_items && bytes(edge) < bytes(hop) => {
            Placement::Edge
        }
        [None, Some(_)] => Placement::Edge,
        _ => Placement::Hop,
    }
}

pub fn plan(cx: &mut Context, problem: &Problem) -> Result<Plan, Reported> {
    let (mut space, properties) = prepare(cx, problem)?;
    let mut pipeline = Pipeline::new(&mut space, &properties, problem, &cx.sources);
    let (mut placed, mut placements, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..properties.len() {
        let placement = match problem.mode {
            Mode::Hop => Placement::Hop,
            Mode::Edge => Placement::Edge,
            Mode::Auto => choose(pipeline.try_both(number).each_ref().map(|it| it.as_ref().ok())),
        };
        match pipeline.place(number, placement) {
            Ok(machine) => placed.push((number, machine)),
            Err(error) => errors.push(error),
        }
        placements.push(placement);
    }
    let machine = pipeline.join(placed);
    let printed = pipeline.printed;
    errors.extend((problem.check_target)(&space, &machine).err());
    if let Some(reported) = errors.into_iter().map(|error| cx.error(error)).reduce(|a, _| a) {
        return Err(reported);
    }
    let watches_drops = problem.monitors.iter().any(|monitor| monitor.reads_dropped.is_some());
    let mut roles = roles::assign(&mut space, &machine, problem.topology, watches_drops);
    let host = (!problem.topology.checkers.is_empty()).then(|| {
        let (mut host, handed) = hand_off::split(&mut space, &machine);
        tries::run(&mut space, &mut host);
        roles.iter_mut().filter(|role| role.is_leaf).for_each(|role| role.handed = handed.clone());
        host
    });
    Ok(Plan { space, placements, machine, roles, host, watches_drops, printed })
}

/// Each property in both placements, and an empty plan with the workspace that they share.
pub fn try_all(
    cx: &mut Context,
    problem: &Problem,
) -> Result<(Plan, Vec<Trials<Trial>>), Reported> {
    let (mut space, properties) = prepare(cx, problem)?;
    let mut pipeline = Pipeline::new(&mut space, &properties, problem, &cx.sources);
    let trials = problem.monitors.iter().enumerate().map(|(number, monitor)| {
        let [hop, edge] = pipeline.try_both(number);
        [(Placement::Hop, hop), (Placement::Edge, edge)].map(|(placement, machine)| {
            let (machine, watches_drops) = (machine?, monitor.reads_dropped.is_some());
            let roles = roles::assign(pipeline.space, &machine, problem.topology, watches_drops);
            Ok(Trial { placement, machine, roles })
        })
    });
    let trials = trials.collect();
    let (placements, roles) = (Vec::new(), Vec::new());
    let (machine, printed) = (Machine::default(), String::new());
    Ok((
        Plan { space, placements, machine, roles, host: None, watches_drops: false, printed },
        trials,
    ))
}

fn prepare<'a>(
    cx: &mut Context,
    problem: &Problem<'a>,
) -> Result<(Workspace, Vec<lower::Property<'a>>), Reported> {
    let max_hops = problem.max_hops.for_items();
    if !(1..=MAX_HOPS).contains(&max_hops) {
        let error = format!("`max_hops` is {max_hops}, but must be from 1 to {MAX_HOPS}");
        return Err(cx.error(Diagnostic::error(error)));
    }
    let mut space = Workspace {
        terms: Default::default(),
        catalog: Catalog::default(),
        bounds: Bounds::new(problem.topology, problem.max_hops),
    };
    let properties = statics::enter(cx, problem, &mut space)?;
    Ok((space, properties))
}
