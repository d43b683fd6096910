//! `tpc deploy`.

pub mod counters;
pub mod remotes;
mod switch;

use std::collections::BTreeSet;

use serde_json::json;

use self::remotes::RemoteFlags;
use self::switch::Running;
use super::compile::Output;
use super::deployment::{Deployer, Deployment};
use super::project::{Project, Variation, all};
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict, counted, printable, rollout};
use crate::host::control;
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
    #[command(flatten)]
    remotes: RemoteFlags,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, arguments.flags)?;
    let output = Output::open(&settings);
    let project = Project::load(session, settings)?;
    let remotes = arguments.remotes.resolve(session, &project.settings, &project.topology)?;
    let mut deployer = Deployer::new(&project);
    let mut deployment = deployer.link(&mut session.cx, output.variation())?;
    let Some(mut manifest) = deployment.manifest.clone() else { return Ok(Verdict::Passed) };
    session.show_diagnostics();

    let shared: &Manifest = &manifest;
    let switches = control::for_each(&remotes, |(at, remote)| Running::read(*at, remote, shared));
    let mut switches = all(switches.into_iter().map(|switch| session.check(switch)))?;
    let running = mildest_rollout(&switches, &manifest);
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

    if !arguments.dry_run {
        all(switches.iter_mut().map(|switch| session.check(switch.claim())))?;
        // No switch may hold a code that the manifest on disk lacks.
        output.save(session, &project, &deployment)?;
        session.check(write(&mut switches))?;
    }
    session.show_diagnostics();
    match project.settings.format {
        Format::Json => session.terminal.json(&as_json(&switches, &manifest, arguments.dry_run)),
        Format::Text => print(session, &switches, &manifest, arguments.dry_run),
    }
    Ok(Verdict::Passed)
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
    let result = (stages.into_iter())
        .try_for_each(|stage| switches.iter_mut().try_for_each(|switch| switch.write(stage)));
    result.map_err(|error| error.hint("some changes may have been made; deploy again to finish"))
}

fn as_json(switches: &[Running], manifest: &Manifest, dry_run: bool) -> serde_json::Value {
    let switches = switches.iter().map(|switch| {
        let changes: Vec<String> = switch.changes.iter().map(|(_, it)| it.to_string()).collect();
        (switch.remote.name.clone(), json!({"route": switch.route(), "changes": changes}))
    });
    let rollout = manifest.properties.iter().map(|(name, it)| (name.clone(), json!(it.rollout)));
    json!({
        "dry_run": dry_run,
        "rollout": rollout.collect::<serde_json::Map<_, _>>(),
        "switches": switches.collect::<serde_json::Map<_, _>>(),
    })
}

fn print(session: &mut Session, switches: &[Running], manifest: &Manifest, dry_run: bool) {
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
    let properties = (manifest.properties.iter())
        .map(|(name, it)| format!("{}={}", printable(name), rollout::name(it.rollout)));
    session.terminal.line(format_args!("rollout: {}", properties.collect::<Vec<_>>().join(", ")));
}
