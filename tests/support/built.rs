//! A project linked in this process, the frames that its leaves hand to hosts, and its scenarios
//! run on hosts' real checkers.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tpc::backend::Manifest;
use tpc::backend::hosts::Judgement;
use tpc::driver::build::{Builder, Deployment};
use tpc::driver::run::{self, Observer, Packet};
use tpc::host::Disk;
use tpc::network::topology::Topology;
use tpc::place::Mode;
use tpc::project::Project;
use tpc::project::{Overrides, Settings};
use tpc::scenario::{Absent, ExpectationChecker};
use tpc::sim::Admission;
use tpc::source::Context;
use tpc::source::Reported;

use crate::support::nic::Run;
use crate::support::project::repository;

/// Each example in each mode that it can be placed in, after a name for the two.
pub fn examples() -> Vec<(String, PathBuf, Mode)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(repository().join("examples")).unwrap() {
        let folder = entry.unwrap().path();
        let name = folder.file_name().unwrap().to_string_lossy();
        let Ok(property) = fs::read_to_string(folder.join(format!("{name}.tpc"))) else { continue };
        let uses_int = fs::read_to_string(folder.join("tpc.toml")).unwrap().contains("\"int\"");
        if !uses_int {
            found.push((format!("{name}::hop"), folder.clone(), Mode::Hop));
        }
        if !property.contains("to_be_dropped") {
            found.push((format!("{name}::edge"), folder.clone(), Mode::Edge));
        }
    }
    found
}

/// The Tofino version of an example's forwarding program, from the repository's root. Tofino
/// switches do not write INT.
pub fn tna_program(example: &str) -> Option<String> {
    let folder = Path::new("examples").join(example);
    let text = fs::read_to_string(repository().join(&folder).join("tpc.toml")).unwrap();
    let settings: toml::Table = text.parse().unwrap();
    let own = folder.join(settings.get("p4")?.as_str()?);
    let path = own.with_file_name(format!("tna-{}", own.file_name()?.to_str()?));
    let exists = repository().join(&path).exists() && !settings.contains_key("telemetry");
    exists.then(|| path.display().to_string())
}

pub struct Built {
    pub cx: Context,
    pub project: Project,
    pub deployment: Deployment,
}

impl Built {
    pub fn new(folder: &Path, mut flags: Overrides) -> Built {
        let mut cx = Context::default();
        flags.paths.push(folder.to_owned());
        let mut build = || -> Result<_, Reported> {
            let settings = Settings::resolve(&mut cx, &Disk::default(), flags.clone())?;
            let project = Project::load(&mut cx, &Disk::default(), settings)?;
            let deployment = Builder::new(&project).usual(&mut cx)?;
            Ok((project, deployment))
        };
        let (project, deployment) = build().unwrap_or_else(|_| panic!("{}", cx.render()));
        Built { cx, project, deployment }
    }

    pub fn manifest(&self) -> &Manifest {
        self.deployment.manifest.as_ref().unwrap()
    }

    /// Runs the scenarios on simulated switches. `start` gives the checker of the host at a position
    /// among the topology's checkers, or leaves that host simulated.
    pub fn run_scenarios(
        mut self,
        mut start: impl FnMut(&Topology, &Deployment, usize) -> Option<Run>,
    ) {
        let (project, topology) = (&self.project, &self.project.topology);
        let scenarios = project.scenarios(&mut self.cx, &Disk::default(), Absent::Refused);
        let (cx, mut builder) = (&mut self.cx, Builder::new(project));
        let scenarios = scenarios.unwrap_or_else(|_| panic!("{}", cx.render()));
        for scenario in scenarios.iter().filter(|it| project.mode_for(it).is_some()) {
            let deployment = builder.for_scenario(cx, scenario);
            let deployment = deployment.unwrap_or_else(|_| panic!("{}", cx.render()));
            let mut network = builder.simulate(cx, &deployment).unwrap();
            for (position, host) in topology.checkers.iter().enumerate() {
                let Some(mut checker) = start(topology, &deployment, position) else { continue };
                let report_port = topology.switches[host.switch].report_port;
                let filter = move |frame: &mut Vec<u8>, _| {
                    let Judgement { passes, report } = checker(frame);
                    Admission { passes, report: report.map(|it| (report_port, it)) }
                };
                network.set_filter(host.switch, host.port.unwrap(), Box::new(filter));
            }
            let (observer, modes) = (Observer::new(topology, &deployment), deployment.modes());
            let stages = run::stages(cx, &mut builder, scenario, &deployment).unwrap();
            for (position, send) in scenario.sends.iter().enumerate() {
                if let Some(stage) = run::Stage::before(&stages, position) {
                    stage.simulate(cx, &mut builder, &mut network).unwrap();
                }
                let mut judge = ExpectationChecker::new(send, topology, &modes);
                for _ in 0..send.count {
                    let sent = run::simulate_packet(cx, &mut network, (send.host, &send.frame));
                    judge.observe(observer.observe(send.host, &sent));
                }
                assert_eq!(judge.failure().map(|it| it.render(&cx.sources, false)), None);
            }
        }
    }

    /// A packet as it reaches a host with a checker, on simulated switches.
    pub fn handed(&mut self, packet: Packet) -> Vec<u8> {
        let (cx, frames) = (&mut self.cx, Rc::new(RefCell::new(Vec::new())));
        let mut network = Builder::new(&self.project).simulate(cx, &self.deployment).unwrap();
        for host in &self.project.topology.checkers {
            let frames = Rc::clone(&frames);
            let keep = move |frame: &mut Vec<u8>, _| {
                frames.borrow_mut().push(frame.clone());
                Admission { passes: false, report: None }
            };
            network.set_filter(host.switch, host.port.unwrap(), Box::new(keep));
        }
        run::simulate_packet(cx, &mut network, packet);
        frames.take().pop().expect("the packet reaches a checker")
    }
}
