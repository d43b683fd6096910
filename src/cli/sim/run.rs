//! One run of `tpc sim`: its packets, each followed and told.

use super::printer::Printer;
use crate::cli::session::Session;
use crate::driver::build::{Builder, Deployment};
use crate::driver::run::journey::{Journey, Tracker};
use crate::driver::run::{EntryIndex, PageRecorder, Stage, stages, warn_of_fault};
use crate::network::topology::Endpoint;
use crate::scenario::{self, ExpectationChecker, Scenario};
use crate::sim::Network;
use crate::source::Reported;

/// Whose steps a trace shows.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Trace {
    Program,
    All,
}

/// One run of the command.
pub struct Run<'a> {
    pub session: &'a mut Session,
    pub builder: Builder<'a>,
    pub printer: Printer<'a>,
    pub trace: Option<Trace>,
    pub html: Option<PageRecorder<'a>>,
}

impl<'a> Run<'a> {
    pub fn tracker<'d>(&self, deployment: &'d Deployment) -> Tracker<'d>
    where
        'a: 'd,
    {
        let (project, sources) = (self.builder.project, &self.session.cx.sources);
        let mut tracker = Tracker::new(project, deployment);
        tracker.entries = self.trace.map(|_| EntryIndex::new(sources, project, deployment));
        tracker
    }

    pub fn tell(&mut self, mut journey: Journey) {
        if self.trace == Some(Trace::Program) {
            self.printer.hide_generated(self.session, &mut journey);
        }
        self.printer.journey(self.session, journey);
    }

    /// A fresh network, announced to the user.
    pub fn start(
        &mut self,
        deployment: &Deployment,
        scenario: Option<&Scenario>,
    ) -> Result<Network, Reported> {
        let mut network = self.builder.simulate(&mut self.session.cx, deployment)?;
        network.set_tracing(self.trace.is_some() || self.html.is_some());
        self.session.show_diagnostics();
        self.printer.heading(self.session, deployment, scenario.map(|it| it.name.as_str()));
        self.html.iter_mut().for_each(|it| it.start(&mut self.session.cx, deployment, scenario));
        Ok(network)
    }

    /// Whether nobody is left to see what more packets do.
    pub fn is_unwatched(&self) -> bool {
        self.html.is_none() && self.session.terminal.is_closed()
    }

    pub fn all_pairs(&mut self) -> Result<(), Reported> {
        let deployment = self.builder.usual(&mut self.session.cx)?;
        let mut network = self.start(&deployment, None)?;
        let topology = &self.builder.project.topology;
        let mut tracker = self.tracker(&deployment);
        let hosts = 0..topology.hosts.len();
        for (from, to) in hosts.clone().flat_map(|from| hosts.clone().map(move |to| (from, to))) {
            if self.is_unwatched() {
                break;
            }
            self.printer.addressee = Some(to);
            let frames = (from != to).then(|| scenario::ordinary_packets(topology, from, to));
            for frame in frames.into_iter().flatten() {
                if let Some(journey) = follow(self, &mut network, &mut tracker, from, &frame) {
                    self.tell(journey);
                }
            }
        }
        Ok(())
    }

    pub fn scenario(&mut self, scenario: &Scenario) -> Result<(), Reported> {
        let deployment = self.builder.for_scenario(&mut self.session.cx, scenario)?;
        let stages = stages(&mut self.session.cx, &mut self.builder, scenario, &deployment)?;
        let mut network = self.start(&deployment, Some(scenario))?;
        let (topology, modes) = (&self.builder.project.topology, deployment.modes());
        let mut tracker = self.tracker(&deployment);
        for (position, send) in scenario.sends.iter().enumerate() {
            if let Some(stage) = Stage::before(&stages, position) {
                stage.simulate(&mut self.session.cx, &mut self.builder, &mut network)?;
                tracker = self.tracker(&stage.deployment);
                self.html.iter_mut().for_each(|it| it.change(&self.session.cx, &stage.deployment));
                self.printer.steps(self.session, &stage.told);
            }
            let mut judge = ExpectationChecker::new(send, topology, &modes);
            for _ in 0..send.count {
                if let Some(journey) =
                    follow(self, &mut network, &mut tracker, send.host, &send.frame)
                {
                    judge.observe(journey.observation.clone());
                    self.html
                        .iter_mut()
                        .filter(|_| judge.blames_latest())
                        .for_each(PageRecorder::suspect);
                    self.tell(journey);
                }
            }
            if let Some(failure) = judge.failure() {
                self.html.iter_mut().for_each(|html| html.fail(&self.session.cx, &failure));
                self.printer.failure(self.session, &failure);
            }
        }
        Ok(())
    }
}

/// Runs one packet until it has left the network.
fn follow(
    run: &mut Run,
    network: &mut Network,
    tracker: &mut Tracker,
    sender: usize,
    frame: &[u8],
) -> Option<Journey> {
    let packet = network.inject(Endpoint::Host(sender), network.now(), frame);
    tracker.begin(packet, sender, frame);
    run.html.iter_mut().for_each(|html| html.send((sender, frame), None));
    let mut finished = None;
    network.run(&mut |event| {
        warn_of_fault(&mut run.session.cx, &event);
        run.html.iter_mut().for_each(|html| html.record(event));
        if run.trace.is_some() || !event.needs_tracing() {
            finished = tracker.record(event).or(finished.take());
        }
    });
    finished
}
