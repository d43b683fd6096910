//! `tpc up`.

use std::ffi::OsString;

use super::compile::Output;
use super::deployment::Deployer;
use super::project::Project;
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict, engine};
use crate::host::bmv2::{Blueprint, Bmv2};
use crate::network::topology::control::Control;
use crate::source::{Diagnostic, Reported};
use crate::target::USUAL_MTU;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Leave hosts that have no commands to find each other by ARP
    #[arg(long)]
    arp: bool,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, arguments.flags)?;
    let output = Output::open(&settings);
    let project = Project::load(session, settings)?;
    project.require_network(&mut session.cx)?;
    let topology_path = project.settings.topology.as_ref().map(|input| input.path.as_path());
    let controls = Control::load(&mut session.cx, &session.disk, topology_path, &project.topology)?;
    let mut deployer = Deployer::new(&project);
    let deployment = match project.monitors.is_empty() {
        true => deployer.unlinked(&mut session.cx)?,
        false => deployer.link(&mut session.cx, output.variation())?,
    };
    output.save(session, &project, &deployment)?;
    session.show_diagnostics();
    deployment.summary().into_iter().for_each(|summary| session.terminal.line(summary));
    session.terminal.flush();

    let bmv2 = session.check(Bmv2::new(&output.folder.join(WORK_FOLDER)))?;
    let loads = engine::loads(&mut session.cx, &bmv2, &project, &deployment)?;
    let blueprint = Blueprint {
        topology: &project.topology,
        loads: &loads,
        thrift_ports: controls.iter().map(|control| control.thrift.port).collect(),
        spare_ports: Default::default(),
        host_mtu: USUAL_MTU,
        fabric_mtu: USUAL_MTU + deployment.manifest.as_ref().map_or(0, |it| it.telemetry_bytes),
        is_shaped: true,
    };
    let watch = deployment.manifest.is_some().then(|| watch_command(&project.settings, &output));
    let watch = session.check(watch.transpose())?;
    let failure = bmv2.become_prompt(&blueprint, watch, !arguments.arp);
    Err(session.cx.error(failure))
}

/// Inside the output folder: p4c's output, the switches' logs and the scripts that run them.
const WORK_FOLDER: &str = "tpc-mininet";
const REPORTS: &str = "reports.jsonl";

/// `tpc watch` for this project, which prints reports and appends them to a file.
fn watch_command(settings: &Settings, output: &Output) -> Result<Vec<String>, Diagnostic> {
    let tpc = std::env::current_exe()
        .map_err(|cause| Diagnostic::error(format!("cannot find tpc's own program: {cause}")))?;
    let log = output.folder.join(WORK_FOLDER).join(REPORTS);
    let mut words: Vec<OsString> = vec![tpc.into(), "watch".into()];
    let topology = settings.topology.iter().map(|input| ("--topology", &input.path));
    for (flag, path) in topology.chain([("--output", &output.folder), ("--jsonl", &log)]) {
        words.push(format!("{flag}={}", path.display()).into());
    }
    if settings.format == Format::Json {
        words.push("--format=json".into());
    }
    Ok(words.into_iter().map(|word| word.to_string_lossy().into_owned()).collect())
}
