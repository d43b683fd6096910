//! A project linked in this process, and the frames that its leaves hand to hosts.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use tpc::cli::Session;
use tpc::cli::deployment::{Deployer, Deployment};
use tpc::cli::engine::{self, Packet};
use tpc::cli::project::Project;
use tpc::cli::settings::{Flags, Settings};
use tpc::sim::Admission;
use tpc::source::Reported;
use tpc::target::Manifest;

pub struct Built {
    pub session: Session,
    pub project: Project,
    pub deployment: Deployment,
}

impl Built {
    pub fn new(folder: &Path, mut flags: Flags) -> Built {
        let mut session = Session::default();
        flags.paths.push(folder.to_owned());
        let mut build = || -> Result<_, Reported> {
            let settings = Settings::resolve(&mut session, flags.clone())?;
            let project = Project::load(&mut session, settings)?;
            let deployment = Deployer::new(&project).usual(&mut session.cx)?;
            Ok((project, deployment))
        };
        let (project, deployment) = build().unwrap_or_else(|_| panic!("{}", session.cx.render()));
        Built { session, project, deployment }
    }

    pub fn manifest(&self) -> &Manifest {
        self.deployment.manifest.as_ref().unwrap()
    }

    /// A packet as it reaches a host with a checker, on simulated switches.
    pub fn handed(&mut self, packet: Packet) -> Vec<u8> {
        let (cx, frames) = (&mut self.session.cx, Rc::new(RefCell::new(Vec::new())));
        let mut network = Deployer::new(&self.project).simulate(cx, &self.deployment).unwrap();
        for host in &self.project.topology.checkers {
            let frames = Rc::clone(&frames);
            let keep = move |frame: &mut Vec<u8>, _| {
                frames.borrow_mut().push(frame.clone());
                Admission { passes: false, report: None }
            };
            network.set_filter(host.switch, host.port.unwrap(), Box::new(keep));
        }
        engine::simulate_packet(cx, &mut network, packet);
        frames.take().pop().expect("the packet reaches a checker")
    }
}
