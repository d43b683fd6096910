//! Runs a project's scenarios unlinked and in each mode, and compares every frame that is emitted.
//!
//! A case passes when the simulator and BMv2 emit the same bytes, the scenarios' expectations hold,
//! a packet that is not rejected leaves the network as it does unlinked, and p4c warns of nothing
//! that linking added.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Failed;
use tpc::driver::STACK_BYTES;
use tpc::driver::build::{Builder, Deployment};
use tpc::driver::run::{self, Emission, Engine, Observer, Packet};
use tpc::host::Disk;
use tpc::host::bmv2::{Bmv2, engine};
use tpc::network::topology::{PortRole, Topology};
use tpc::place::Mode;
use tpc::project::Project;
use tpc::project::{Overrides, Settings};
use tpc::scenario::{self, Absent, ExpectationChecker, Names, Scenario};
use tpc::source::Context;
use tpc::source::{Diagnostic, Reported};

use super::transcript::{Blur, Transcriber, first_difference};
use crate::support::needs::is_recording;

/// Writes a scenario file for a topology.
pub type Traffic = Box<dyn Fn(&Topology) -> String + Send + Sync>;

pub struct Case {
    pub name: String,
    /// The project, as it would be given on the command line.
    pub flags: Overrides,
    pub modes: Vec<Mode>,
    /// Replaces the project's own scenarios.
    pub traffic: Option<Traffic>,
    pub blur: Blur,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Case {
    /// `paths` are properties, scenario files, or a folder with a `tpc.toml`.
    pub fn new(name: impl Into<String>, paths: impl IntoIterator<Item = PathBuf>) -> Case {
        Case {
            name: name.into(),
            flags: Overrides { paths: paths.into_iter().collect(), ..Overrides::default() },
            modes: vec![Mode::Hop, Mode::Edge],
            traffic: None,
            blur: Blur::default(),
        }
    }

    /// Returns a transcript of what BMv2 emitted.
    pub fn check_live(&self) -> Result<String, Failed> {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bmv2");
        self.run(Some(&Bmv2::new(&cache).map_err(|error| error.title)?))
    }

    pub fn check_and_record(&self) -> Result<(), Failed> {
        let transcript = self.check_live()?;
        if is_recording() {
            fs::write(self.fixture(), transcript)?;
        }
        Ok(())
    }

    pub fn check_recording(&self) -> Result<(), Failed> {
        let recorded = fs::read_to_string(self.fixture())?;
        match first_difference(&self.run(None)?, &recorded) {
            None => Ok(()),
            Some(difference) => Err(format!(
                "{difference}\nIf the telemetry or the scenarios changed, record again: see docs/testing.md"
            )
            .into()),
        }
    }

    fn fixture(&self) -> PathBuf {
        repository().join(format!("tests/bmv2/fixtures/{}.txt", self.name.replace("::", "-")))
    }

    fn run(&self, bmv2: Option<&Bmv2>) -> Result<String, Failed> {
        let work = || {
            let mut run =
                Run { case: self, bmv2, cx: Context::default(), transcript: String::new() };
            match run.all_modes() {
                Ok(()) => Ok(run.transcript),
                Err(Reported) => Err(run.cx.render().into()),
            }
        };
        std::thread::scope(|scope| {
            let worker =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// For each packet of a scenario, what left the switches.
type Emissions = Vec<Vec<Emission>>;

struct Run<'a> {
    case: &'a Case,
    bmv2: Option<&'a Bmv2>,
    cx: Context,
    transcript: String,
}

impl Run<'_> {
    fn all_modes(&mut self) -> Result<(), Reported> {
        let settings = Settings::resolve(&mut self.cx, &Disk::default(), self.case.flags.clone())?;
        let mut project = Project::load(&mut self.cx, &Disk::default(), settings)?;
        let scenarios = self.scenarios(&project)?;

        let mut unlinked = Vec::new();
        let mut builder = Builder::new(&project);
        for scenario in &scenarios {
            let cx = &mut self.cx;
            let deployment = builder.unlinked(cx)?.planted(cx, scenario)?;
            unlinked.push(self.emit(&mut builder, &deployment, scenario, "unlinked")?);
        }
        let is_silent = unlinked.iter().flatten().all(Vec::is_empty);
        assert!(!is_silent, "no packet gets anywhere, so the case compares nothing");
        for &mode in &self.case.modes {
            project.settings.mode = mode;
            let mut builder = Builder::new(&project);
            let label = format!("{mode:?}").to_lowercase();
            for (scenario, unlinked) in scenarios.iter().zip(&unlinked) {
                if project.mode_for(scenario).is_some() {
                    let deployment = builder.for_scenario(&mut self.cx, scenario)?;
                    let linked = self.emit(&mut builder, &deployment, scenario, &label)?;
                    self.check_warnings(&project, &deployment)?;
                    let checked = judge(&project.topology, &deployment, scenario, &linked)
                        .and_then(|()| {
                            self.check_transparency(&project, &deployment, &linked, unlinked)
                        });
                    let place = format!("in `{}`, {label}", scenario.name);
                    checked.map_err(|failure| self.cx.error(failure.note(place)))?;
                }
            }
        }
        Ok(())
    }

    fn scenarios(&mut self, project: &Project) -> Result<Vec<Scenario>, Reported> {
        let scenarios = match &self.case.traffic {
            None => project.scenarios(&mut self.cx, &Disk::default(), Absent::Refused)?,
            Some(traffic) => {
                let cx = &mut self.cx;
                let file = cx.sources.add("generated.toml", &traffic(&project.topology));
                let properties: Vec<&str> =
                    project.monitors.iter().map(|it| &it.name[..]).collect();
                scenario::parse(
                    cx,
                    file,
                    Names {
                        topology: &project.topology,
                        properties: &properties,
                        programs: &project.first_programs(),
                        absent: Absent::Refused,
                    },
                )?
            }
        };
        assert!(!scenarios.is_empty(), "the case sends nothing");
        Ok(scenarios)
    }

    /// Runs a scenario on the simulator and, if it is live, on BMv2, which must agree.
    fn emit(
        &mut self,
        builder: &mut Builder,
        deployment: &Deployment,
        scenario: &Scenario,
        label: &str,
    ) -> Result<Emissions, Reported> {
        let (cx, project) = (&mut self.cx, builder.project);
        let packets: Vec<Packet> = scenario.packets().collect();
        let transcriber =
            Transcriber { topology: &project.topology, deployment, blur: self.case.blur };
        let heading = format!("{}, {label}", scenario.name);
        let stages = run::stages(cx, builder, scenario, deployment)?;
        let mut emissions = run::run_in_stages(cx, builder, deployment, &packets, &stages)?;
        if let Some(bmv2) = self.bmv2 {
            let simulated = transcriber.transcribe(&heading, &emissions);
            emissions = bmv2.run(cx, project, deployment, &packets, &stages, &emissions)?;
            if let Some(difference) =
                first_difference(&simulated, &transcriber.transcribe(&heading, &emissions))
            {
                return Err(cx.error(Diagnostic::error(difference)));
            }
        }
        self.transcript += &transcriber.transcribe(&heading, &emissions);
        Ok(emissions)
    }

    fn check_warnings(
        &mut self,
        project: &Project,
        deployment: &Deployment,
    ) -> Result<(), Reported> {
        let Some(bmv2) = self.bmv2 else { return Ok(()) };
        let cx = &mut self.cx;
        for (own, linked) in project.setups.iter().flatten().zip(deployment.setups.iter().flatten())
        {
            let before = engine::compile(cx, bmv2, &own.program)?.warnings;
            let after = engine::compile(cx, bmv2, &linked.program)?.warnings;
            let count = |warnings: &str| warnings.matches("warning:").count();
            if count(&after) > count(&before) || after.contains("tpc_") {
                return Err(cx.error(Diagnostic::error("p4c warns of the linked code").note(after)));
            }
        }
        Ok(())
    }

    fn check_transparency(
        &self,
        project: &Project,
        deployment: &Deployment,
        linked: &Emissions,
        unlinked: &Emissions,
    ) -> Result<(), Diagnostic> {
        let topology = &project.topology;
        let transcriber = Transcriber { topology, deployment, blur: self.case.blur };
        let report = |it: &Emission| deployment.report_in(topology, it.switch, it.port, &it.frame);
        let leaving = |emissions: &[Emission]| {
            let is_fabric = |it: &Emission| {
                topology.switches[it.switch].roles.get(&it.port) == Some(&PortRole::Fabric)
            };
            transcriber.lines(emissions.iter().filter(|it| !is_fabric(it) && report(it).is_none()))
        };
        for (index, (linked, unlinked)) in linked.iter().zip(unlinked).enumerate() {
            let is_rejected = linked.iter().filter_map(report).any(|report| report.dropped);
            let (linked, unlinked) = (leaving(linked), leaving(unlinked));
            // A rejection may take copies away, but never changes one.
            if linked != unlinked && !(is_rejected && linked.iter().all(|it| unlinked.contains(it)))
            {
                return Err(Diagnostic::error(format!("linking changed packet {}", index + 1))
                    .note(format!("unlinked: {unlinked:?}"))
                    .note(format!("linked:   {linked:?}")));
            }
        }
        Ok(())
    }
}

fn judge(
    topology: &Topology,
    deployment: &Deployment,
    scenario: &Scenario,
    emissions: &Emissions,
) -> Result<(), Diagnostic> {
    let (observer, modes) = (Observer::new(topology, deployment), deployment.modes());
    let mut emissions = emissions.iter();
    for send in &scenario.sends {
        let mut judge = ExpectationChecker::new(send, topology, &modes);
        for emitted in emissions.by_ref().take(send.count as usize) {
            judge.observe(observer.observe(send.host, emitted));
        }
        judge.failure().map_or(Ok(()), Err)?;
    }
    Ok(())
}
