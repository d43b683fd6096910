//! Reading all that a project's settings name.

use std::rc::Rc;

use super::library::ProgramCache;
use super::paths::Input;
use super::program::{Program, Setup};
use super::settings::{Settings, Target};
use super::{Project, field_reads, link_down, nics, properties, rollout, snapshot};
use crate::network::entries;
use crate::network::topology::{Feed, Switch, Topology};
use crate::network::values::Values;
use crate::source::{Context, Diagnostic, Loader, Reported, all};

impl Project {
    pub fn load(
        cx: &mut Context,
        loader: &dyn Loader,
        settings: Settings,
    ) -> Result<Project, Reported> {
        let topology = load_topology(cx, loader, &settings);
        Project::load_on(cx, loader, settings, topology)
    }

    /// Goes on after a part fails, so that one run shows the errors of all of them.
    pub fn load_on(
        cx: &mut Context,
        loader: &dyn Loader,
        settings: Settings,
        topology: Result<Topology, Reported>,
    ) -> Result<Project, Reported> {
        let values = match &settings.values {
            Some(input) => Values::load(cx, loader, &input.path, input.named_at),
            None => Ok(Values::default()),
        };
        let fallback = Topology::unspecified();
        let described = topology.as_ref().unwrap_or(&fallback);
        let (switches, mut library) =
            (&described.switches, ProgramCache::new(loader, &settings, described));
        let programs_by_switch = all(switches.iter().map(|switch| library.program_of(cx, switch)));

        let mut programs: Vec<Rc<Program>> = Vec::new();
        for (switch, program) in switches.iter().zip(programs_by_switch.iter().flatten()) {
            let is_new =
                |program: &&Rc<Program>| !programs.iter().any(|it| Rc::ptr_eq(it, program));
            programs
                .extend(program.as_ref().filter(|_| switch.is_linked()).filter(is_new).cloned());
        }
        if !switches.iter().any(Switch::is_linked) {
            // Where all switches speak INT, the project's program only names the fields that hosts read.
            programs.extend(library.program_of(cx, &Switch::new("", 0))?);
        }
        let monitors = properties::load(cx, loader, &settings.properties, &programs, described);
        let mut places = vec![entries::Places::default(); switches.len()];
        let running = switches.iter().zip(programs_by_switch?).zip(&mut places);
        let setups = all(running.map(|((switch, program), places)| {
            let Some(program) = program else { return Ok(None) };
            let feed = if program.device.has_cli() { switch.feed } else { Feed::Direct };
            let commands = entries::load_placed(
                cx,
                loader,
                &Switch { feed, ..switch.clone() },
                &program.catalog,
                places,
            )?;
            Ok(Some(Setup { program, commands }))
        }));
        let (mut topology, values) = (topology?, values?);
        give_checkers(cx, &settings, &mut topology);
        if let (Ok(setups), false) = (&setups, settings.properties.is_empty()) {
            let running = topology.switches.iter_mut().zip(setups);
            all(running.filter(|(switch, _)| switch.is_linked()).map(|(switch, setup)| {
                let device = setup.as_ref().map(|it| it.program.device);
                device.map_or(Ok(()), |device| cx.check(switch.choose_report_port(device)))
            }))?;
        }
        for (position, setup) in setups.iter().flatten().enumerate() {
            let commands = setup.as_ref().map_or(&[][..], |it| &it.commands);
            topology.remove_ports(position, commands).map_err(|error| cx.error(error))?;
        }
        values.check_switches(cx, &topology)?;
        let mut monitors = monitors?;
        if settings.report_path {
            monitors.iter_mut().for_each(|monitor| monitor.list_path());
        }
        let has_all_properties = settings.properties.iter().all(|it| it.named_at.is_some());
        let rollout = rollout::resolve(&settings.rollout, &monitors, has_all_properties)
            .map_err(|error| cx.error(error))?;
        let nics = nics::load(cx, loader, &settings.p4_options, &topology)?;
        let project = Project {
            settings,
            topology,
            values,
            monitors,
            rollout,
            programs,
            setups: setups?,
            nics,
            places: places.into(),
        };
        field_reads::check(cx, &project, &project.values)?;
        link_down::check(cx, &project)?;
        snapshot::warn_of_unread(cx, &project);
        Ok(project)
    }
}

/// The topology alone, for the jobs that compile nothing.
pub fn load_bare_topology(
    cx: &mut Context,
    loader: &dyn Loader,
    settings: &Settings,
) -> Result<Topology, Reported> {
    let Some(input) = &settings.topology else { return Ok(Topology::unspecified()) };
    let program = settings.p4.as_ref().map(|input| input.path.as_path());
    Topology::load(cx, loader, &input.path, input.named_at, program)
}

/// The topology, with the program that each switch would run.
pub fn load_topology(
    cx: &mut Context,
    loader: &dyn Loader,
    settings: &Settings,
) -> Result<Topology, Reported> {
    let mut topology = load_bare_topology(cx, loader, settings)?;
    let own = settings.p4.as_ref();
    if let Some(Input { path, .. }) = &settings.topology {
        topology.settle_programs(loader, path, &settings.origin);
    }
    // Only now, so that a snapshot is linked as the network that it was taken from.
    snapshot::replace_entries(cx, settings, &mut topology)?;
    let mut linked: Vec<_> = topology.switches.iter_mut().filter(|it| it.is_linked()).collect();
    let loaded = linked.iter().map(|it| it.program.clone().filter(|_| it.program_is_loaded));
    let loaded = loaded.collect::<Option<Vec<_>>>().unwrap_or_default();
    let (Some(own), Some(first)) = (own, loaded.first()) else { return Ok(topology) };
    match own.named_at {
        // A flag stands in for the one program that all the runtime files name.
        None if loaded.iter().all(|it| it.path == first.path) => {
            linked.iter_mut().for_each(|it| (it.program, it.program_is_loaded) = (None, false));
        }
        named_at => {
            let title = format!("no switch runs `{}`", own.path.display());
            let label = format!("its `bmv2_json` names `{}`", first.path.display());
            let warning = Diagnostic::warning(title).at(first.span, label);
            cx.warn(named_at.into_iter().fold(warning, |it, span| it.at(span, "")));
        }
    }
    Ok(topology)
}

/// Gives the target's checker, if it is one, to every host that names none.
fn give_checkers(cx: &mut Context, settings: &Settings, topology: &mut Topology) {
    let Some(kind) = settings.target.and_then(Target::checker) else { return };
    let unfit = topology.give_checkers(kind);
    if let Some(&first) = unfit.first() {
        let others =
            if unfit.len() > 1 { format!(" and {} more", unfit.len() - 1) } else { String::new() };
        cx.warn(
            Diagnostic::warning(format!(
                "no checker is given to `{}`{others}",
                topology.hosts[first].name
            ))
            .note("a host with a checker needs a link to an edge port of a checked switch"),
        );
    }
}
