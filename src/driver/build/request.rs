//! A project as the back ends take it.

use std::rc::Rc;

use crate::backend::bridge::Bridge;
use crate::backend::stamp::Stamp;
use crate::backend::{Forwarding, Manifest, Request, Rollout, SwitchInput};
use crate::place::{MaxHops, Mode};
use crate::project::{Project, field_reads, stem};
use crate::scenario::Scenario;
use crate::source::{Context, Diagnostic, Reported};

/// What a build may change from the project's own settings.
#[derive(Default, Clone, Copy)]
pub struct BuildOptions<'a> {
    pub scenario: Option<&'a Scenario>,
    /// Overrides the scenario's and the user's.
    pub mode: Option<Mode>,
    /// The longest path under today's entries, for the default `max_hops` to hold too.
    pub longest_path: Option<u32>,
    pub previous: Option<&'a Manifest>,
    /// The stamps of running builds, which this one must not have.
    pub taken_stamps: &'a [Stamp],
    /// Links this in place of the properties.
    pub bridge: Option<&'a Bridge>,
    pub print_after: &'a [String],
    /// Whether reports are limited unless the user says otherwise.
    pub for_real_switches: bool,
    /// What switches do now, which stands for each property that the user says nothing of.
    pub running: &'a [Rollout],
}

/// Hands the project to a step of the compiler.
pub fn request<T>(
    cx: &mut Context,
    project: &Project,
    variation: BuildOptions,
    step: impl FnOnce(&mut Context, &Request) -> Result<T, Reported>,
) -> Result<T, Reported> {
    if project.monitors.is_empty() && variation.bridge.is_none() {
        let error = Diagnostic::error("no property is given");
        return Err(cx.error(error.hint("name a `.tpc` file, or a folder with a tpc.toml")));
    }
    project.require_programs(cx)?;
    if !project.topology.switches.iter().any(|switch| switch.checked) {
        return Err(cx.error(Diagnostic::error("the topology has no checked switch")));
    }
    let mut values = project.values.clone();
    variation.scenario.iter().for_each(|scenario| values.overlay(&scenario.values));
    if variation.scenario.is_some_and(|scenario| !scenario.values.is_empty()) {
        field_reads::check(cx, project, &values)?;
    }
    let max_hops = variation.scenario.and_then(|it| it.max_hops).or(project.settings.max_hops);
    let programs: Vec<Forwarding> = (project.programs.iter().enumerate())
        .map(|(index, program)| Forwarding {
            name: program_name(project, index),
            parsed: &program.parsed,
            device: program.device,
        })
        .collect();
    let switches: Vec<Option<SwitchInput>> =
        (project.topology.switches.iter().zip(&project.setups))
            .map(|(switch, setup)| {
                let setup = setup.as_ref().filter(|_| switch.is_linked())?;
                let program =
                    project.programs.iter().position(|it| Rc::ptr_eq(it, &setup.program))?;
                Some(SwitchInput { program, commands: &setup.commands })
            })
            .collect();
    let rollout: Vec<Rollout> = (project.rollout.iter().enumerate())
        .map(|(at, asked)| asked.or(variation.running.get(at).copied()).unwrap_or_default())
        .collect();
    let request = Request {
        monitors: &project.monitors,
        topology: &project.topology,
        values: &values,
        programs: &programs,
        switches: &switches,
        nics: &Vec::from_iter(project.nics.iter().map(|it| Some(&it.as_ref()?.program.parsed))),
        mode: (variation.mode)
            .or_else(|| project.mode_for(variation.scenario?))
            .unwrap_or(project.settings.mode),
        max_hops: max_hops.map_or_else(
            || {
                MaxHops::Default(
                    project.topology.default_max_hops().max(variation.longest_path.unwrap_or(0)),
                )
            },
            MaxHops::Given,
        ),
        ether_type: project.settings.ether_type,
        encapsulation: project.settings.encapsulation,
        int: project.settings.int.as_ref(),
        previous: variation.previous,
        taken_stamps: variation.taken_stamps,
        bridge: variation.bridge,
        rollout: &rollout,
        report_rate: project.settings.report_limit(variation.for_real_switches),
        print_after: variation.print_after,
    };
    step(cx, &request)
}

/// The file's stem, with a number where programs in different folders share it.
fn program_name(project: &Project, index: usize) -> String {
    let name = stem(&project.programs[index].path);
    match project.programs[..index].iter().filter(|it| stem(&it.path) == name).count() {
        0 => name,
        earlier => format!("{name}-{}", earlier + 1),
    }
}
