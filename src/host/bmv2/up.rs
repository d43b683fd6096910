//! Building a project, and becoming Mininet's prompt for its network.

use std::convert::Infallible;
use std::path::Path;

use super::{Bmv2, HostSetup, NetworkSpec, Prompt, WORK_FOLDER, controller, engine};
use crate::backend::USUAL_MTU;
use crate::driver::build::Builder;
use crate::driver::deploy::BuildStore;
use crate::host::upgrade::{Progress, forget_upgrades};
use crate::host::{Disk, OutputFolder, Terminal, find_program};
use crate::network::topology::CheckerHost;
use crate::network::topology::control::Control;
use crate::network::topology::startup::{P4RUNTIME_SWITCH, Startup};
use crate::project::{Format, Project, Settings};
use crate::source::{Context, Diagnostic, Reported};

/// More than any stamped telemetry or hand-off adds, so that no upgrade needs a larger MTU.
const ROOM_FOR_UPGRADES: usize = 512;

pub struct Options {
    /// Whether hosts are left to ARP, with no static entries for each other.
    pub arp: bool,
    pub runs_scripts: bool,
    /// The arguments from which another `tpc` loads the same project.
    pub project_arguments: Vec<String>,
}

/// Returns only if it fails.
pub fn start(
    cx: &mut Context,
    disk: &Disk,
    terminal: &mut Terminal,
    mut project: Project,
    options: Options,
) -> Result<Infallible, Reported> {
    let mut output = OutputFolder::open(disk, &project.settings);
    project.require_network(cx)?;
    let checkers = real_checkers(cx, &mut project);
    let topology_path = project.settings.topology.as_ref().map(|input| input.path.as_path());
    let controls = Control::load(cx, disk, topology_path, &project.topology)?;
    let (path, own_folder) = (topology_path.unwrap_or(Path::new("")), &project.settings.origin);
    let mut startup = Startup::load(cx, disk, path, own_folder, &project.topology, &controls)?;
    do_without_p4runtime_if_absent(cx, &mut startup);
    let mut builder = Builder::new(&project);
    let deployment = match project.monitors.is_empty() {
        true => builder.unlinked(cx)?,
        false => output.link_and_lock(cx, &mut |cx| terminal.report(cx), &mut builder, &[])?,
    };
    deployment
        .manifest
        .iter()
        .for_each(|manifest| output.record.history.record(manifest, |_| true));
    output.record.deployed_bytes = None;
    output.save(cx, &project, &deployment)?;
    cx.check(forget_upgrades(&output.path))?;
    let folder = output.path.clone();
    drop(output);
    terminal.report(cx);
    deployment.summary().into_iter().for_each(|summary| terminal.line(summary));
    terminal.flush();

    let bmv2 = cx.check(Bmv2::new(&folder.join(WORK_FOLDER)))?;
    let loads = engine::loads(cx, &bmv2, &project, &deployment)?;
    let spec = NetworkSpec {
        topology: &project.topology,
        loads: &loads,
        controls: &controls,
        serves_p4runtime: &startup.serves_p4runtime,
        spare_ports: Default::default(),
        checkers: &checkers,
        host_mtu: USUAL_MTU,
        checker_mtu: USUAL_MTU + deployment.handed_bytes().max(ROOM_FOR_UPGRADES),
        fabric_mtu: USUAL_MTU
            + deployment
                .manifest
                .as_ref()
                .map_or(0, |it| it.telemetry_bytes)
                .max(ROOM_FOR_UPGRADES),
        is_shaped: true,
    };
    let [deploy, follow, watch, upgrade] =
        cx.check(commands(&project.settings, &folder, &spec, &options))?;
    let is_linked = deployment.manifest.is_some();
    let prompt = Prompt {
        deploy: (is_linked && !checkers.is_empty()).then_some(deploy),
        follow,
        watch,
        upgrade,
        is_linked,
        progress: controller::anchored(&Progress::path(&folder)),
        hosts: HostSetup::all(&project.topology, !options.arp),
        stand_ins: controller::stand_ins(cx, disk, &bmv2, &project, &startup, &spec)?,
        folders: controller::folders(&project, &startup),
        scripts: if options.runs_scripts { startup.scripts.clone() } else { Vec::new() },
        script_folder: controller::anchored(&startup.folder),
    };
    if is_linked {
        warn_of_streamed_reports(cx, &spec);
    }
    terminal.report(cx);
    Err(cx.error(bmv2.become_prompt(&spec, &prompt)))
}

/// Entries from files load just as well over Thrift.
fn do_without_p4runtime_if_absent(cx: &mut Context, startup: &mut Startup) {
    if startup.serves_p4runtime.contains(&true) && find_program(P4RUNTIME_SWITCH).is_none() {
        let title = format!("`{P4RUNTIME_SWITCH}` is not on PATH, so no switch serves P4Runtime");
        cx.warn(Diagnostic::warning(title).hint("build BMv2 with `--with-pi`"));
        startup.serves_p4runtime.fill(false);
    }
}

fn warn_of_streamed_reports(cx: &mut Context, spec: &NetworkSpec) {
    let mut switches = spec.topology.switches.iter().enumerate();
    let found =
        switches.find(|(at, it)| it.is_linked() && spec.streamed_port(*at) == Some(it.report_port));
    if let Some((_, switch)) = found {
        let title =
            format!("the reports of `{}` go to its controller, and are not shown", switch.name);
        let hint = "give each switch a `report_port` that is not its `cpu_port`";
        cx.warn(Diagnostic::warning(title).hint(hint));
    }
}

/// The hosts whose checkers Mininet can run. The leaves check for the others.
fn real_checkers(cx: &mut Context, project: &mut Project) -> Vec<CheckerHost> {
    let checkers = project.topology.checkers.iter();
    let (real, others): (Vec<_>, _) = checkers.cloned().partition(|it| it.kind.is_in_kernel());
    if let Some(CheckerHost { name, .. }) = others.first().filter(|_| !project.monitors.is_empty())
    {
        let title =
            format!("leaves do the checking for hosts with a NIC's checker, such as `{name}`");
        cx.warn(Diagnostic::warning(title).note("Mininet's hosts have no such NIC"));
    }
    project.topology.check_on_leaves(|host| !host.kind.is_in_kernel());
    real
}

const REPORTS: &str = "reports.jsonl";

/// `tpc deploy` for this project's hosts, the same to follow its network, `tpc watch`, which also
/// appends reports to a file, and `tpc deploy --upgrade`.
fn commands(
    settings: &Settings,
    output: &Path,
    spec: &NetworkSpec,
    options: &Options,
) -> Result<[Vec<String>; 4], Diagnostic> {
    let tpc = std::env::current_exe()
        .map_err(|cause| Diagnostic::error(format!("cannot find tpc's own program: {cause}")))?;
    let (tpc, folder) = (tpc.display().to_string(), format!("--output={}", output.display()));
    let deploy = vec![tpc.clone(), "deploy".into(), "--as-built".into(), folder.clone()];
    let log = output.join(WORK_FOLDER).join(REPORTS);
    // Wherever the topology says that the real switches are, these are on the network's own loopback.
    // Thrift leaves P4Runtime to the controller.
    let switches = spec.topology.switches.iter().zip(spec.controls);
    let addresses: Vec<String> = (switches.filter(|(it, _)| it.is_linked()))
        .map(|(it, control)| format!("--switch={}=thrift://{}", it.name, control.thrift.port))
        .collect();
    let follow = [tpc.clone(), "deploy".into(), "--follow".into(), "--started-by-up".into()];
    let follow = [&follow[..], &addresses, &options.project_arguments].concat();
    let upgrade = [tpc.clone(), "deploy".into(), "--upgrade".into()];
    let upgrade = [&upgrade[..], &addresses, &options.project_arguments].concat();
    let mut watch = vec![tpc, "watch".into(), folder, format!("--jsonl={}", log.display())];
    watch.extend(settings.topology.iter().map(|it| format!("--topology={}", it.path.display())));
    watch.extend((settings.format == Format::Json).then(|| "--format=json".to_owned()));
    watch.extend(addresses);
    Ok([deploy, follow, watch, upgrade])
}
