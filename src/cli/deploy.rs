//! `tpc deploy`.

use super::flags::Flags;
use super::follow::follow;
use super::remotes::RemoteFlags;
use super::session::{Session, Verdict};
use super::upgrade::{UpgradeFlags, upgrade};
use crate::backend::Manifest;
use crate::driver::build::{Builder, MANIFEST};
use crate::driver::deploy::selection::Selection;
use crate::driver::deploy::{Deployed, Plan, Remote, Switches, update_hosts};
use crate::host::collector::read_manifest;
use crate::host::follow::{Followed, ValuesFollower, Version};
use crate::host::network::{LiveNetwork, local_sites};
use crate::host::upgrade::Progress;
use crate::host::xdp::XdpHosts;
use crate::host::{OutputFolder, Terminal};
use crate::network::topology::Topology;
use crate::project::{Project, Settings, load_bare_topology, rollout};
use crate::source::{Diagnostic, Reported, counted, printable};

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
    /// Replace what the switches hold, whatever its codes and ids. No packet is judged meanwhile, so `enforce` drops all
    #[arg(long, conflicts_with = "as_built")]
    start_over: bool,
    /// Compile nothing and leave the switches alone: give XDP hosts what the output folder holds
    #[arg(long, conflicts_with_all = ["rollout", "report_rate", "values"])]
    as_built: bool,
    /// Then stay: restore the checker on a switch or host that loses it, and deploy edits of the values
    #[arg(long, conflicts_with = "dry_run")]
    follow: bool,
    /// Only follow, since `tpc up` has loaded the network from this project
    #[arg(long, hide = true, requires = "follow", conflicts_with = "as_built")]
    started_by_up: bool,
    #[command(flatten)]
    upgrade: UpgradeFlags,
    #[command(flatten)]
    remotes: RemoteFlags,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = session.settings(arguments.flags.clone())?;
    let (format, selection) = (settings.format, arguments.remotes.selection());
    if arguments.as_built {
        as_built(session, &settings, &arguments)?;
        return Ok(Verdict::Passed);
    }
    let mut version = Version::of(&settings);
    let mut project = session.load(settings)?;
    let Session { cx, disk, .. } = session;
    let left_out = selection.left_out(cx, disk, &project.settings, &project.topology)?;
    let mut followed = None;
    if arguments.upgrade.upgrade {
        let mut project = project.clone();
        project.topology.check_on_leaves(|host| arguments.detach.contains(&host.name));
        upgrade(session, &project, &selection, &arguments.upgrade, arguments.dry_run)?;
    } else if !arguments.started_by_up {
        followed = deploy(session, project.clone(), left_out.clone(), &arguments)?;
    }
    if !arguments.follow {
        return Ok(Verdict::Passed);
    }
    let mut has_checker = !project.monitors.is_empty();
    loop {
        if arguments.started_by_up {
            project.topology.check_on_leaves(|host| !host.kind.is_in_kernel());
        }
        let folder = project.settings.output_folder();
        if followed.is_none() && has_checker {
            followed = Some(last_built(session, &project.settings, &project.topology, &selection)?);
        }
        let values = followed.as_ref().map(|followed| {
            let mut elsewhere = arguments.detach.clone();
            elsewhere.retain(|name| followed.sites.iter().all(|site| site.host != *name));
            ValuesFollower::new(project.clone(), version, left_out.clone(), elsewhere)
        });
        if !follow(session, followed.take().as_ref(), values, &folder, format)? {
            return Ok(Verdict::Passed);
        }
        // An upgrade has brought the network to the project as it now is.
        let settings = session.settings(arguments.flags.clone())?;
        version = Version::of(&settings);
        project = session.load(settings)?;
        has_checker = Progress::read(&folder).to.is_some();
    }
}

/// The folder and the switches are let go at the end, since others may deploy while this one follows.
fn deploy(
    session: &mut Session,
    mut project: Project,
    left_out: Vec<Remote>,
    arguments: &Arguments,
) -> Result<Option<Followed>, Reported> {
    project.topology.check_on_leaves(|host| arguments.detach.contains(&host.name));
    let (Session { cx, disk, terminal, .. }, selection) =
        (&mut *session, arguments.remotes.selection());
    let (settings, notify) = (&project.settings, &mut |cx: &_| terminal.report(cx));
    let remotes = selection.resolve(cx, disk, settings, &project.topology)?;
    let (mut output, mut builder) = (OutputFolder::open(disk, settings), Builder::new(&project));
    let deployment = match arguments.dry_run {
        true => builder.link(cx, output.record.variation())?,
        false => output.link_and_lock(cx, notify, &mut builder, &[])?,
    };
    let Some(manifest) = deployment.manifest.clone() else { return Ok(None) };
    let sites = cx.check(local_sites(&selection, settings, &manifest))?;
    selection.warn_of_unreached(cx, &manifest, &sites);
    selection.check_detached(cx, &manifest, &sites, &arguments.detach, true)?;
    notify(cx);

    let hosts = &mut XdpHosts::read(cx, &sites, &arguments.detach, &manifest)?;
    let switches = Switches::open(cx, &LiveNetwork, &remotes, left_out, &manifest)?;
    let (store, dry_run, starts_over) = (&mut output, arguments.dry_run, arguments.start_over);
    let plan = Plan { store, builder, deployment, manifest, switches, hosts, dry_run, starts_over };
    let (deployed, manifest) = plan.run(cx, notify)?;
    drop(output);
    session.show(settings.format, &deployed, show);
    Ok(Some(Followed {
        remotes,
        sites,
        manifest: Manifest::clone(&manifest),
        folder: settings.output_folder(),
    }))
}

fn as_built(
    session: &mut Session,
    settings: &Settings,
    arguments: &Arguments,
) -> Result<(), Reported> {
    let selection = arguments.remotes.selection();
    if !arguments.follow || selection.names_hosts() || !arguments.detach.is_empty() {
        let deployed = hosts_as_built(session, settings, arguments)?;
        session.show(settings.format, &deployed, show);
    }
    if !arguments.follow {
        return Ok(());
    }
    let folder = settings.output_folder();
    let mut has_checker = true;
    loop {
        let topology = load_bare_topology(&mut session.cx, &session.disk, settings)?;
        let followed = has_checker.then(|| last_built(session, settings, &topology, &selection));
        if !follow(session, followed.transpose()?.as_ref(), None, &folder, settings.format)? {
            return Ok(());
        }
        has_checker = Progress::read(&folder).to.is_some();
    }
}

/// The chosen devices, with the output folder's build.
fn last_built(
    session: &mut Session,
    settings: &Settings,
    topology: &Topology,
    selection: &Selection,
) -> Result<Followed, Reported> {
    let Session { cx, disk, .. } = session;
    let manifest = cx.check(read_manifest(&settings.output_folder().join(MANIFEST)))?;
    let remotes = selection.resolve(cx, disk, settings, topology)?;
    let sites = cx.check(local_sites(selection, settings, &manifest))?;
    Ok(Followed { remotes, sites, manifest, folder: settings.output_folder() })
}

fn hosts_as_built(
    session: &mut Session,
    settings: &Settings,
    arguments: &Arguments,
) -> Result<Deployed, Reported> {
    let (Session { cx, disk, terminal, .. }, selection) = (session, arguments.remotes.selection());
    if selection.names_switches() && !arguments.follow {
        let error = Diagnostic::error("`--as-built` cannot be used with `--switch`");
        return Err(cx.error(error.note("it leaves the switches alone")));
    }
    let mut output = OutputFolder::open(disk, settings);
    if output.record.previous.is_some() {
        output.lock(cx, &mut |cx| terminal.report(cx))?;
    }
    let manifest = cx.check(read_manifest(&output.path.join(MANIFEST)))?;
    let sites = cx.check(local_sites(&selection, settings, &manifest))?;
    if sites.is_empty() {
        let error = Diagnostic::error("`--as-built` is for XDP hosts, and none is given");
        return Err(cx.error(error.hint("name one with `--host NAME=INTERFACE`")));
    }
    selection.check_detached(cx, &manifest, &sites, &arguments.detach, false)?;
    let mut hosts = XdpHosts::read(cx, &sites, &arguments.detach, &manifest)?;
    hosts.prepare_as_built(cx, disk, &output.path, &manifest)?;
    cx.check(update_hosts(&mut hosts, &manifest, arguments.dry_run))
}

fn show(terminal: &mut Terminal, deployed: &Deployed) {
    for (name, switch) in &deployed.switches {
        let outcome = match switch.changes.len() {
            0 => "up to date".to_owned(),
            count if deployed.dry_run => format!("would make {}", counted(count, "change")),
            count => format!("made {}", counted(count, "change")),
        };
        terminal.line(format_args!("{name}: {outcome} ({})", switch.route));
        for change in switch.changes.iter().filter(|_| deployed.dry_run) {
            terminal.line(format_args!("  {change}"));
        }
    }
    for (name, host) in &deployed.hosts {
        let outcome = match host.changes.first() {
            Some(change) if deployed.dry_run => format!("would {change}"),
            _ => host.made.unwrap_or("up to date").to_owned(),
        };
        terminal.line(printable(&format!("{name}: {outcome} ({})", host.route)));
    }
    let properties = deployed
        .rollout
        .iter()
        .map(|(name, it)| format!("{}={}", printable(name), rollout::name(*it)));
    terminal.line(format_args!("rollout: {}", Vec::from_iter(properties).join(", ")));
}
