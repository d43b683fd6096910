//! `tpc deploy`.

pub mod counters;
mod host;
mod hosts;
pub mod remotes;
mod switch;

use std::collections::BTreeSet;

use serde_json::json;

use self::hosts::{Files, Hosts};
use self::remotes::{RemoteFlags, require_xdp_host};
use self::switch::Running;
use super::compile::{MANIFEST, Output};
use super::deployment::{Deployer, Deployment};
use super::project::{Project, Variation, all};
use super::settings::{Flags, Format, Settings};
use super::up::WORK_FOLDER;
use super::{Session, Verdict, counted, printable, rollout};
use crate::host::collector::read_manifest;
use crate::host::control;
use crate::host::xdp::{Site, sites_of_network};
use crate::operate::{self, Stage, State};
use crate::source::{Diagnostic, Reported};
use crate::target::{Manifest, Rollout};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Show what would be written, and change neither switches nor files
    #[arg(long)]
    dry_run: bool,
    /// Have these hosts' leaves check for them again, and take their XDP checkers off
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    detach: Vec<String>,
    /// Compile nothing and leave the switches alone: give XDP hosts what the output folder holds
    #[arg(long, conflicts_with_all = ["rollout", "report_rate", "values", "given"])]
    as_built: bool,
    #[command(flatten)]
    remotes: RemoteFlags,
}

pub fn run(session: &mut Session, mut arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, std::mem::take(&mut arguments.flags))?;
    if arguments.as_built {
        return run_as_built(session, &settings, &arguments);
    }
    let output = Output::open(&settings);
    let mut project = Project::load(session, settings)?;
    project.topology.check_on_leaves(|host| arguments.detach.contains(&host.name));
    let remotes = arguments.remotes.resolve(session, &project.settings, &project.topology)?;
    let mut deployer = Deployer::new(&project);
    let mut deployment = deployer.link(&mut session.cx, output.variation())?;
    let Some(mut manifest) = deployment.manifest.clone() else { return Ok(Verdict::Passed) };
    let sites = arguments.remotes.local_sites(session, &project.settings, &manifest)?;
    check_detached(session, &arguments, &manifest, &sites)?;
    session.show_diagnostics();

    let mut hosts = Hosts::read(session, &sites, &manifest)?;
    let shared: &Manifest = &manifest;
    let switches = control::for_each(&remotes, |(at, remote)| Running::read(*at, remote, shared));
    let mut switches = all(switches.into_iter().map(|switch| session.check(switch)))?;
    let mut running = mildest_rollout(&switches, &manifest);
    hosts.soften(&mut running);
    if running.iter().any(|&rollout| rollout != Rollout::default()) {
        let variation = Variation { running: &running, ..output.variation() };
        deployment = deployer.link(&mut session.cx, variation)?;
        manifest = deployment.manifest.clone().unwrap_or(manifest);
    }
    // With every property off on every switch, nothing that they hold can give a wrong verdict.
    let starts_over = switches.len() == manifest.switches.len()
        && manifest.properties.values().all(|property| property.rollout == Rollout::Off);
    all(switches.iter_mut().map(|switch| {
        let wanted = wanted_state(&project, &deployment, switch.position);
        session.check(switch.prepare(&manifest, &wanted, starts_over))
    }))?;
    hosts.prepare(session, (&manifest, Files::Built(&deployment)), &arguments.detach)?;

    if !arguments.dry_run {
        all(switches.iter_mut().map(|switch| session.check(switch.claim())))?;
        // No switch may hold a code that the manifest on disk lacks.
        output.save(session, &project, &deployment)?;
        session.check(hosts.write(|| write(&mut switches)))?;
    }
    Ok(show(session, project.settings.format, (&switches, &hosts), &manifest, arguments.dry_run))
}

fn run_as_built(
    session: &mut Session,
    settings: &Settings,
    arguments: &Arguments,
) -> Result<Verdict, Reported> {
    let folder = settings.output_folder();
    let manifest = session.check(read_manifest(&folder.join(MANIFEST)))?;
    let running = sites_of_network(&folder.join(WORK_FOLDER));
    let sites = session.check(arguments.remotes.sites(&manifest, running))?;
    if sites.is_empty() {
        let error = Diagnostic::error("`--as-built` is for XDP hosts, and none is given");
        return Err(session.cx.error(error.hint("name one with `--host NAME=INTERFACE`")));
    }
    check_detached(session, arguments, &manifest, &sites)?;
    let mut hosts = Hosts::read(session, &sites, &manifest)?;
    hosts.prepare(session, (&manifest, Files::Folder(&folder)), &arguments.detach)?;
    if !arguments.dry_run {
        session.check(hosts.write(|| Ok(())))?;
    }
    Ok(show(session, settings.format, (&[], &hosts), &manifest, arguments.dry_run))
}

/// Warns of a host that loses its checker while its leaf is left as it is.
fn check_detached(
    session: &mut Session,
    arguments: &Arguments,
    manifest: &Manifest,
    sites: &[Site],
) -> Result<(), Reported> {
    for name in &arguments.detach {
        session.check(require_xdp_host(manifest, name))?;
        let leaf = &manifest.hosts[name].switch;
        let is_leaf_told = !arguments.as_built && arguments.remotes.includes(leaf);
        if !is_leaf_told && sites.iter().any(|site| site.host == *name) {
            let title = format!("`{name}` understands no frame while `{leaf}` hands it the check");
            let hint = format!("`tpc deploy --detach {name} --only {leaf}` tells the leaf");
            session.cx.warn(Diagnostic::warning(title).hint(hint));
        }
    }
    Ok(())
}

type Devices<'a> = (&'a [Running], &'a Hosts);

fn show(
    session: &mut Session,
    format: Format,
    devices: Devices,
    manifest: &Manifest,
    dry_run: bool,
) -> Verdict {
    session.show_diagnostics();
    match format {
        Format::Json => session.terminal.json(&as_json(devices, manifest, dry_run)),
        Format::Text => print(session, devices, manifest, dry_run),
    }
    Verdict::Passed
}

/// So that changing a static never starts to drop what was only being reported.
fn mildest_rollout(switches: &[Running], manifest: &Manifest) -> Vec<Rollout> {
    let mut rollout = vec![Rollout::Enforce; manifest.properties.len()];
    switches.iter().filter_map(|it| it.config(manifest)).for_each(|it| it.soften(&mut rollout));
    rollout
}

fn wanted_state(project: &Project, deployment: &Deployment, position: usize) -> State {
    let users_own = project.setups[position].as_ref().map_or(0, |setup| setup.commands.len());
    let linked = deployment.setups[position].iter().flat_map(|setup| &setup.commands[users_own..]);
    let stamps = deployment.manifest.iter().flat_map(|manifest| operate::stamps(manifest));
    State::after(&linked.cloned().chain(stamps).collect::<Vec<_>>())
}

fn write(switches: &mut [Running]) -> Result<(), Diagnostic> {
    let stages: BTreeSet<Stage> =
        switches.iter().flat_map(|switch| &switch.changes).map(|(stage, _)| *stage).collect();
    (stages.into_iter())
        .try_for_each(|stage| switches.iter_mut().try_for_each(|switch| switch.write(stage)))
}

fn as_json((switches, hosts): Devices, manifest: &Manifest, dry_run: bool) -> serde_json::Value {
    let switches = switches.iter().map(|switch| {
        let changes: Vec<String> = switch.changes.iter().map(|(_, it)| it.to_string()).collect();
        (switch.remote.name.clone(), json!({"route": switch.route(), "changes": changes}))
    });
    let rollout = manifest.properties.iter().map(|(name, it)| (name.clone(), json!(it.rollout)));
    json!({
        "dry_run": dry_run,
        "rollout": rollout.collect::<serde_json::Map<_, _>>(),
        "switches": switches.collect::<serde_json::Map<_, _>>(),
        "hosts": hosts.as_json(),
    })
}

fn print(session: &mut Session, (switches, hosts): Devices, manifest: &Manifest, dry_run: bool) {
    for switch in switches {
        let outcome = match switch.changes.len() {
            0 => "up to date".to_owned(),
            count if dry_run => format!("would make {}", counted(count, "change")),
            count => format!("made {}", counted(count, "change")),
        };
        session.terminal.line(format_args!(
            "{}: {outcome} ({})",
            switch.remote.name,
            switch.route()
        ));
        for (_, change) in switch.changes.iter().filter(|_| dry_run) {
            session.terminal.line(format_args!("  {change}"));
        }
    }
    hosts.print(session, dry_run);
    let properties = (manifest.properties.iter())
        .map(|(name, it)| format!("{}={}", printable(name), rollout::name(it.rollout)));
    session.terminal.line(format_args!("rollout: {}", properties.collect::<Vec<_>>().join(", ")));
}
