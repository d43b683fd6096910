//! Running a deployment on real switches.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::{Value, json};

use super::{Bmv2, Compiled, HostLoads, Injection, Load};
use crate::arch::v1model::Pipeline;
use crate::driver::build::Deployment;
use crate::driver::run::{Emission, Engine, Operation, Packet, Stage};
use crate::network::entries::write_commands;
use crate::p4::Options;
use crate::project::{Program, Project, Setup};
use crate::source::{Context, Diagnostic, Reported};

impl Engine for Bmv2 {
    fn run(
        &self,
        cx: &mut Context,
        project: &Project,
        deployment: &Deployment,
        packets: &[Packet],
        stages: &[Stage],
        forecast: &[Vec<Emission>],
    ) -> Result<Vec<Vec<Emission>>, Reported> {
        let loads = loads(cx, self, project, deployment)?;
        let mut injections: Vec<Injection> = (packets.iter().zip(forecast))
            .map(|(&(host, frame), forecast)| Injection {
                host,
                frame,
                forecast,
                steps: Vec::new(),
            })
            .collect();
        for stage in stages {
            let steps = stage.operations.iter().map(|it| step(it, project, deployment));
            injections[stage.sent].steps = cx.check(steps.collect())?;
        }
        let hosts = cx.check(HostLoads::new(&project.topology, deployment))?;
        cx.check(self.send(&project.topology, (&loads, hosts), &injections))
    }
}

fn step(
    operation: &Operation,
    project: &Project,
    deployment: &Deployment,
) -> Result<Value, Diagnostic> {
    Ok(match operation {
        Operation::Link { ends, is_up } => {
            let link = project.topology.links.iter().position(|it| it.ends == *ends);
            json!({"link": link, "is_up": is_up})
        }
        Operation::Wait { nanoseconds } => json!({"seconds": *nanoseconds as f64 / 1e9}),
        Operation::Update { switch, updates } => {
            let catalogs = deployment.setups[*switch].iter().map(|it| &it.program.catalog);
            let lines = catalogs.flat_map(|catalog| updates.iter().map(|it| it.write(catalog)));
            let commands = lines
                .collect::<Result<String, _>>()
                .map_err(|why| Diagnostic::error(format!("a step cannot run on BMv2: {why}")))?;
            json!({"switch": switch, "commands": commands, "restarts": false})
        }
        Operation::Restart { switch, setup } => {
            let commands = write_commands(&setup.commands, &setup.program.catalog);
            json!({"switch": switch, "commands": commands, "restarts": true})
        }
    })
}

/// What each switch runs, compiled with p4c.
pub fn loads(
    cx: &mut Context,
    bmv2: &Bmv2,
    project: &Project,
    deployment: &Deployment,
) -> Result<Vec<Option<Load>>, Reported> {
    let mut switches = project.topology.switches.iter().zip(&project.setups);
    let is_foreign = |setup: &Setup| Pipeline::of(&setup.program.parsed.program).is_err();
    if let Some((switch, _)) = switches.find(|(_, setup)| setup.as_ref().is_some_and(is_foreign)) {
        let title = format!("`{}` is a Tofino, whose program BMv2 cannot run", switch.name);
        return Err(cx.error(Diagnostic::error(title).hint("`tpc sim` and `tpc test` simulate it")));
    }
    let mut compiled = HashMap::new();
    let mut loads = Vec::new();
    for setup in &deployment.setups {
        let Some(setup) = setup else {
            loads.push(None);
            continue;
        };
        let json = (compiled.entry(Rc::as_ptr(&setup.program)))
            .or_insert_with(|| compile(cx, bmv2, &setup.program).map(|it| it.json))
            .clone()?;
        loads.push(Some(Load {
            json,
            commands: write_commands(&setup.commands, &setup.program.catalog),
        }));
    }
    Ok(loads)
}

/// Compiles a program with p4c.
pub fn compile(cx: &mut Context, bmv2: &Bmv2, program: &Program) -> Result<Compiled, Reported> {
    let compiled = match &program.linked_text {
        Some(text) => bmv2.compile_text(text),
        None => bmv2.compile(&program.path, &program.options, source_texts(cx, program)),
    };
    compiled.map_err(|error| cx.error(error))
}

/// A program's P4Info, as P4Runtime sends it.
pub fn binary_p4info(
    cx: &mut Context,
    bmv2: &Bmv2,
    program: &Program,
) -> Result<PathBuf, Reported> {
    let written = match &program.linked_text {
        Some(text) => {
            bmv2.write(text, "p4").and_then(|it| bmv2.p4info(&it, &Options::default(), text, "bin"))
        }
        None => bmv2.p4info(&program.path, &program.options, source_texts(cx, program), "bin"),
    };
    cx.check(written)
}

/// Of every file that a program is made of.
pub fn source_texts<'a>(cx: &'a Context, program: &Program) -> Vec<&'a str> {
    let files: BTreeSet<_> = program.parsed.program.token_spans.iter().map(|it| it.file).collect();
    files.into_iter().map(|file| cx.sources.text(file)).collect()
}
