//! The stages of an upgrade. After any part of any stage, the network loses no packet and checks each.

use std::collections::BTreeMap;

use super::survey::{Observed, Survey, survey};
use crate::backend::bridge::{Bridge, UNCHECKED};
use crate::backend::stamp::Stamp;
use crate::backend::{FieldsOfAny, Manifest, Rollout, Side};
use crate::driver::build::{BuildOptions, Builder, Deployment, Record};
use crate::monitor::FieldTypes;
use crate::network::topology::{PortRole, Topology};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Swaps in the bridge, which goes on as the switch did.
    Bridge,
    /// Has fabric ports take the frames that the new build's first hops will send with no stamp.
    Accept,
    /// Has the first hops start the new build's traces.
    Turn,
    /// Swaps in the project's own program.
    Final,
}

/// It is finished on every switch before the next begins. Within it, order does not matter.
pub struct Stage {
    pub purpose: Purpose,
    /// Before it, packets must have left the network unless they are of these sides. `None` is the side
    /// of no checker.
    pub drains_to: Option<Vec<Option<Stamp>>>,
    /// What the switches run and hold after it.
    pub deployment: Deployment,
    /// By position in the topology.
    pub switches: Vec<usize>,
}

pub struct Upgrade {
    /// None if only entries differ, which a plain deployment changes.
    pub stages: Vec<Stage>,
    pub target: Deployment,
}

impl Purpose {
    pub fn swaps(self) -> bool {
        matches!(self, Purpose::Bridge | Purpose::Final)
    }
}

/// `observed` has every linked switch. `manifest_of` gives that of a running side's own build.
pub fn plan(
    cx: &mut Context,
    builder: &mut Builder,
    record: &Record,
    observed: &BTreeMap<usize, Observed>,
    manifest_of: &dyn Fn(u32) -> Option<Manifest>,
) -> Result<Upgrade, Reported> {
    let project = builder.project;
    cx.check(check_project(project, observed))?;
    let Survey { mut sides, starts } = cx.check(survey(&project.topology, observed))?;
    let started: Vec<Option<Stamp>> = sides.iter().map(|it| Some(it.stamp)).chain([None]).collect();
    let target = link_target(cx, builder, record, &sides, manifest_of)?;
    let own = target.stored.as_ref().map(|it| &it.sides[0]);
    let goal = own.map_or(UNCHECKED, |own| {
        let known = sides.iter().position(|it| it.has_stamp_of(own));
        sides.extend(known.is_none().then(|| own.clone()));
        1 + known.unwrap_or(sides.len() - 1) as u8
    });
    let starts =
        (0..project.topology.switches.len()).map(|at| starts.get(&at).cloned().unwrap_or_default());
    let (before, goal) = in_order_of_stamps(Bridge { sides, starts: starts.collect() }, goal);
    let accepting = turned(&before, &project.topology, goal, Purpose::Accept);
    let after = turned(&accepting, &project.topology, goal, Purpose::Turn);

    let differs = |deployment: &Deployment| -> Vec<usize> {
        let needs_swap = |&at: &usize| !runs(&observed[&at], project, deployment, at);
        observed.keys().copied().filter(needs_swap).collect()
    };
    let is_bridged = |it: &Observed| it.build.as_ref().is_some_and(|it| it.is_bridge);
    let is_resumed = observed.values().any(is_bridged);
    let mut stages = Vec::new();
    let (last_swaps, drains) = if after.starts == before.starts {
        (differs(&target), is_resumed)
    } else {
        check_sides(cx, project, &before.sides)?;
        let mut earlier = None::<&Bridge>;
        for (purpose, bridge) in
            [(Purpose::Bridge, &before), (Purpose::Accept, &accepting), (Purpose::Turn, &after)]
        {
            if earlier.is_some_and(|it| it.starts == bridge.starts) {
                continue;
            }
            let said = cx.diagnostics.len();
            let deployment =
                builder.link(cx, BuildOptions { bridge: Some(bridge), ..record.variation() });
            let deployment = deployment.inspect_err(|_| blame_bridge(cx, said))?;
            let switches = match earlier.replace(bridge) {
                None => differs(&deployment),
                Some(earlier) => observed
                    .keys()
                    .copied()
                    .filter(|&at| earlier.starts[at] != bridge.starts[at])
                    .collect(),
            };
            // An earlier run may have stopped starting a side a moment ago, and this bridge lacks it.
            let drains_to = (purpose == Purpose::Bridge && is_resumed).then(|| started.clone());
            let drains_to = drains_to.filter(|_| !switches.is_empty());
            stages.push(Stage { purpose, drains_to, deployment, switches });
        }
        (observed.keys().copied().collect(), true)
    };
    if !last_swaps.is_empty() {
        let drains_to = drains.then(|| vec![own.map(|it| it.stamp)]);
        let (purpose, deployment) = (Purpose::Final, target.clone());
        stages.push(Stage { purpose, drains_to, deployment, switches: last_swaps });
    }
    Ok(Upgrade { stages, target })
}

/// Whether a switch has the program that `deployment` gives it, and room for its entries.
fn runs(switch: &Observed, project: &Project, deployment: &Deployment, position: usize) -> bool {
    let stored = switch.build.as_ref().map(|it| it.manifest.report.build);
    let running = switch.schema.as_ref().map_or(stored, |it| it.build());
    let wanted = deployment.checker_state(project, position);
    let is_loaded = !deployment.stored.as_ref().is_some_and(|it| it.is_bridge)
        || switch
            .state
            .as_ref()
            .is_some_and(|it| it.tables.values().any(|it| !it.entries.is_empty()));
    running == deployment.build()
        && is_loaded
        && switch.schema.as_ref().is_none_or(|it| it.check_room(&wanted).is_ok())
}

/// The project's build. It keeps the stamp and the codes of a running side that it equals, and otherwise
/// has a stamp that none of them has.
fn link_target(
    cx: &mut Context,
    builder: &mut Builder,
    record: &Record,
    sides: &[Side],
    manifest_of: &dyn Fn(u32) -> Option<Manifest>,
) -> Result<Deployment, Reported> {
    let project = builder.project;
    if project.monitors.is_empty() {
        return builder.unlinked(cx);
    }
    let running = project.monitors.iter().map(|monitor| {
        let alike = sides.iter().flat_map(|it| &it.properties).filter(|it| it.name == monitor.name);
        let switches = project.topology.switches.iter().map(|it| &it.name);
        (alike.map(|it| it.rollout).min_by_key(|it| *it as u8))
            .or_else(|| record.history.mildest(&monitor.name, switches))
            .unwrap_or_default()
    });
    let options =
        BuildOptions { running: &running.collect::<Vec<Rollout>>(), ..record.variation() };
    for side in sides {
        let (said, previous) = (cx.diagnostics.len(), manifest_of(side.build));
        let linked = builder.link(cx, BuildOptions { previous: previous.as_ref(), ..options })?;
        let is_same = |own: &Side| {
            (own.stamp, own.ether_type) == (side.stamp, side.ether_type)
                && own.switches.iter().all(|(name, it)| side.switches.get(name) == Some(it))
        };
        if linked.stored.iter().flat_map(|it| &it.sides).any(is_same) {
            return Ok(linked);
        }
        cx.diagnostics.truncate(said);
    }
    let taken_stamps = &Vec::from_iter(sides.iter().map(|it| it.stamp));
    builder.link(cx, BuildOptions { taken_stamps, ..options })
}

/// So that the way back needs no other bridge than the way there. Also renumbers `goal`.
fn in_order_of_stamps(mut bridge: Bridge, goal: u8) -> (Bridge, u8) {
    let key = |side: &Side| (side.stamp.value, side.stamp.fingerprint);
    let keys: Vec<_> = bridge.sides.iter().map(key).collect();
    let number = |side: u8| match usize::from(side).checked_sub(1) {
        Some(at) => 1 + keys.iter().filter(|&&it| it < keys[at]).count() as u8,
        None => UNCHECKED,
    };
    bridge.sides.sort_by_key(key);
    bridge.starts.iter_mut().flatten().for_each(|side| *side = number(*side));
    (bridge, number(goal))
}

/// Fabric ports turn first, since the goal may send them frames with no stamp. A port that is in the fabric
/// only for the goal never turns: until the end, a frame that it gets with no stamp is the earlier side's.
fn turned(bridge: &Bridge, topology: &Topology, goal: u8, purpose: Purpose) -> Bridge {
    let mut turned = bridge.clone();
    for (switch, starts) in topology.switches.iter().zip(&mut turned.starts) {
        for (side, port) in starts.iter_mut().zip(0..) {
            let [was, will_be] = [*side, goal]
                .map(|it| bridge.role(it, &switch.name, port) == Some(PortRole::Fabric));
            if if purpose == Purpose::Accept { was && !will_be } else { was || !will_be } {
                *side = goal;
            }
        }
    }
    turned
}

fn blame_bridge(cx: &mut Context, said: usize) {
    for error in cx.diagnostics.split_off(said) {
        cx.error(
            error.note("this is in the bridge, which runs the old properties and the new together"),
        );
    }
}

fn check_project(
    project: &Project,
    observed: &BTreeMap<usize, Observed>,
) -> Result<(), Diagnostic> {
    let has_int = |it: &Observed| it.build.as_ref().is_some_and(|it| it.sides.is_empty());
    if project.settings.int.is_some() && !project.monitors.is_empty()
        || observed.values().any(has_int)
    {
        return Err(Diagnostic::error(
            "`--upgrade` cannot change a network whose telemetry is INT",
        )
        .note("an INT stack has no stamp to tell two builds apart")
        .hint("restart the switches with their new programs"));
    }
    match project.topology.switches.iter().find(|it| it.is_linked() && !it.has_roles) {
        Some(_) => Err(Diagnostic::error("`--upgrade` needs a topology with the switches' links")),
        None => Ok(()),
    }
}

/// Refuses sides that no one program can run.
fn check_sides(cx: &mut Context, project: &Project, sides: &[Side]) -> Result<(), Reported> {
    const IN_TWO_STEPS: &str = "remove the checker with one upgrade, and install it with another";
    let framing = |side: &Side| (side.encapsulation, side.ether_type);
    if sides.iter().any(|it| framing(it) != framing(&sides[0])) {
        let error =
            Diagnostic::error("an upgrade cannot change the encapsulation or the EtherType");
        return Err(cx.error(error.hint(format!("keep the running ones, or {IN_TWO_STEPS}"))));
    }
    let programs =
        Vec::from_iter(project.programs.iter().map(|it| (String::new(), &it.parsed.program)));
    for (side, (path, ty)) in
        sides.iter().flat_map(|side| side.machine.fields.iter().map(move |it| (side, it)))
    {
        if !FieldsOfAny(&programs)
            .type_of(path)
            .is_ok_and(|it| it.is_none_or(|it| it.width() <= ty.width()))
        {
            let title = format!(
                "build {:08x} reads `%{path}`, which the project's program lacks or has widened",
                side.build
            );
            return Err(cx.error(
                Diagnostic::error(title).hint("change the properties first, and then the program"),
            ));
        }
    }
    for (name, known) in sides.iter().flat_map(|it| &it.switches) {
        match project.topology.switches.iter().find(|it| it.name == *name) {
            Some(now) if !now.is_linked() => {
                let title = format!(
                    "`{name}` has a checker, and the topology now says that it is not checked"
                );
                return Err(cx.error(Diagnostic::error(title).hint(IN_TWO_STEPS)));
            }
            Some(now) if now.id != known.id => {
                let title = format!(
                    "`{name}` runs as switch {}, and the topology gives it the id {}",
                    known.id, now.id
                );
                let hint = format!("correct its address, or give it `\"id\": {}`", known.id);
                return Err(cx.error(Diagnostic::error(title).hint(hint)));
            }
            Some(_) => {}
            None => {
                let warning = Diagnostic::warning(format!(
                    "`{name}` is no longer in the topology, and is left as it is"
                ));
                cx.warn(warning.note(
                    "it will not understand the new telemetry, so no route may lead through it",
                ));
            }
        }
    }
    Ok(())
}
