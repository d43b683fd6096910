//! Running a scenario, and holding it to its expectations.

use super::observe::{Emission, Observer, Packet, run_in_stages, watch_packet};
use super::page::PageRecorder;
use super::stages::{Stage, stages};
use crate::driver::build::{Builder, Deployment};
use crate::project::Project;
use crate::scenario::{ExpectationChecker, Scenario};
use crate::source::{Context, Diagnostic, Reported};

/// Real switches, which run packets in place of the simulator.
pub trait Engine {
    /// What leaves the switches for each packet. `forecast` is what the simulator emits.
    fn run(
        &self,
        cx: &mut Context,
        project: &Project,
        deployment: &Deployment,
        packets: &[Packet],
        stages: &[Stage],
        forecast: &[Vec<Emission>],
    ) -> Result<Vec<Vec<Emission>>, Reported>;
}

/// Returns the scenario's unmet expectations.
pub fn scenario(
    cx: &mut Context,
    builder: &mut Builder,
    scenario: &Scenario,
    engine: Option<&dyn Engine>,
    page: &mut Option<PageRecorder>,
) -> Result<Vec<Diagnostic>, Reported> {
    let project = builder.project;
    let deployment = builder.for_scenario(cx, scenario)?;
    let stages = stages(cx, builder, scenario, &deployment)?;
    let mut network = builder.simulate(cx, &deployment)?;
    network.set_tracing(page.is_some());
    let mut from_engine = match engine {
        None => None,
        Some(engine) => {
            let packets: Vec<Packet> = scenario.packets().collect();
            let forecast = run_in_stages(cx, builder, &deployment, &packets, &stages)?;
            Some(engine.run(cx, project, &deployment, &packets, &stages, &forecast)?.into_iter())
        }
    };
    let (mut observer, modes) = (Observer::new(&project.topology, &deployment), deployment.modes());
    let mut failures = Vec::new();
    page.iter_mut().for_each(|page| page.start(cx, &deployment, Some(scenario)));
    for (position, send) in scenario.sends.iter().enumerate() {
        if let Some(stage) = Stage::before(&stages, position) {
            stage.simulate(cx, builder, &mut network)?;
            observer = Observer::new(&project.topology, &stage.deployment);
            page.iter_mut().for_each(|page| page.change(cx, &stage.deployment));
        }
        let mut judge = ExpectationChecker::new(send, &project.topology, &modes);
        for _ in 0..send.count {
            let packet = (send.host, &send.frame[..]);
            let emissions = match &mut from_engine {
                Some(results) => {
                    let emissions = results.next().unwrap_or_default();
                    page.iter_mut().for_each(|page| page.emitted(packet, &emissions));
                    emissions
                }
                None => {
                    page.iter_mut().for_each(|page| page.send(packet, None));
                    watch_packet(cx, &mut network, packet, |event| {
                        page.iter_mut().for_each(|page| page.record(event));
                    })
                }
            };
            judge.observe(observer.observe(send.host, &emissions));
            page.iter_mut().filter(|_| judge.blames_latest()).for_each(PageRecorder::suspect);
        }
        if let Some(failure) = judge.failure() {
            page.iter_mut().for_each(|page| page.fail(cx, &failure));
            failures.push(failure);
        }
    }
    Ok(failures)
}
