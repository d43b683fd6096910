//! Linking a project, as it is or as a scenario changes it.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::deployment::Deployment;
use super::path_limit::longest_forwarded_path;
use super::request::{BuildOptions, request};
use super::simulator::Simulator;
use crate::backend::hosts::HostsBuild;
use crate::backend::{self, Build, File, HostEntries, Manifest};
use crate::p4;
use crate::project::{Nics, Program, Project, Setup};
use crate::scenario::Scenario;
use crate::sim::{Network, Switch};
use crate::source::{Context, MemoryLoader, Reported, Severity};

/// Builds the deployments of one project, and keeps what they share.
pub struct Builder<'a> {
    pub project: &'a Project,
    usual: Option<Deployment>,
    /// Once it has been looked for.
    longest_path: Option<Option<u32>>,
    linked: HashMap<(String, String), Rc<Program>>,
    simulator: Simulator,
}

impl<'a> Builder<'a> {
    pub fn new(project: &'a Project) -> Self {
        Builder {
            project,
            usual: None,
            longest_path: None,
            linked: HashMap::new(),
            simulator: Simulator::default(),
        }
    }

    /// The forwarding programs alone.
    pub fn unlinked(&self, cx: &mut Context) -> Result<Deployment, Reported> {
        Deployment::unlinked(cx, self.project)
    }

    pub fn link(
        &mut self,
        cx: &mut Context,
        variation: BuildOptions,
    ) -> Result<Deployment, Reported> {
        let build = self.compile(cx, variation)?;
        let programs = build.programs.into_iter().map(|program| self.read_back(cx, program));
        let programs = programs.collect::<Result<Vec<_>, _>>()?;
        let mut setups = self.project.setups.clone();
        for (setup, built) in setups.iter_mut().zip(build.switches) {
            if let (Some(setup), Some(built)) = (setup, built) {
                setup.program = Rc::clone(&programs[built.program]);
                setup.commands.extend(built.commands);
            }
        }
        let nics = build.hosts.as_ref().map(|hosts| self.nics(cx, hosts, &build.manifest));
        Ok(Deployment {
            nics: nics.transpose()?.unwrap_or_default(),
            manifest: Some(Rc::new(build.manifest)),
            stored: Some(Rc::new(build.stored)),
            setups,
            hosts: build.hosts.map(Rc::new),
            printed: build.printed,
            down: Vec::new(),
        })
    }

    /// What each host whose checker is P4 runs.
    fn nics(
        &mut self,
        cx: &mut Context,
        hosts: &HostsBuild,
        manifest: &Manifest,
    ) -> Result<Nics, Reported> {
        let Project { topology, nics, .. } = self.project;
        let each = topology.checkers.iter().zip(nics).zip(&hosts.entries);
        let setups = each.map(|((host, own), entries)| {
            let HostEntries::Commands(added) = entries else { return Ok(None) };
            let file_name = manifest.hosts[&host.name].program.clone();
            let program =
                self.read_back(cx, File { text: hosts.file(&file_name).into(), file_name })?;
            let commands = own.iter().flat_map(|it| &it.commands).chain(added).cloned().collect();
            Ok(Some(Setup { program, commands }))
        });
        setups.collect()
    }

    /// A fresh simulated network.
    pub fn simulate(
        &mut self,
        cx: &mut Context,
        deployment: &Deployment,
    ) -> Result<Network, Reported> {
        cx.check(self.simulator.network(&self.project.topology, deployment))
    }

    /// One simulated switch, freshly loaded.
    pub fn start_switch(
        &mut self,
        cx: &mut Context,
        switch: usize,
        setup: &Setup,
    ) -> Result<Switch, Reported> {
        cx.check(self.simulator.start(setup, &self.project.topology.switches[switch], &[]))
    }

    /// Following every packet takes time, so it is done only once items turn out to travel.
    pub fn compile(
        &mut self,
        cx: &mut Context,
        variation: BuildOptions,
    ) -> Result<Build, Reported> {
        let (project, said) = (self.project, cx.diagnostics.len());
        let build = request(cx, project, variation, backend::compile)?;
        let given = variation.scenario.and_then(|it| it.max_hops).or(project.settings.max_hops);
        if given.is_some() || !build.carries_items || variation.bridge.is_some() {
            return Ok(build);
        }
        let warnings = cx.diagnostics.split_off(said);
        let longest_path =
            *self.longest_path.get_or_insert_with(|| longest_forwarded_path(cx, project));
        if longest_path <= Some(build.manifest.max_hops) {
            cx.diagnostics.extend(warnings);
            return Ok(build);
        }
        request(cx, project, BuildOptions { longest_path, ..variation }, backend::compile)
    }

    /// The project as it is: linked if it has a property.
    pub fn usual(&mut self, cx: &mut Context) -> Result<Deployment, Reported> {
        let deployment = match self.usual.take() {
            Some(known) => known,
            None if self.project.monitors.is_empty() => self.unlinked(cx)?,
            None => self.link(cx, BuildOptions::default())?,
        };
        Ok(self.usual.insert(deployment).clone())
    }

    /// The project with a scenario's faults planted.
    pub fn for_scenario(
        &mut self,
        cx: &mut Context,
        scenario: &Scenario,
    ) -> Result<Deployment, Reported> {
        let is_usual = scenario.values.is_empty()
            && scenario.max_hops.is_none()
            && self.project.mode_for(scenario) == Some(self.project.settings.mode);
        let deployment = match is_usual || self.project.monitors.is_empty() {
            true => self.usual(cx)?,
            false => {
                self.link(cx, BuildOptions { scenario: Some(scenario), ..BuildOptions::default() })?
            }
        };
        deployment.planted(cx, scenario)
    }

    fn read_back(&mut self, cx: &mut Context, linked: File) -> Result<Rc<Program>, Reported> {
        let key = (linked.file_name, linked.text);
        if let Some(known) = self.linked.get(&key) {
            return Ok(Rc::clone(known));
        }
        let (path, text) = (Path::new(&key.0), &key.1);
        let known_problems = cx.diagnostics.len();
        let loader = MemoryLoader::default().with(path, text.as_str());
        let program = Program::load(cx, &loader, path, &p4::Options::default());
        // Its warnings repeat those about the user's own text.
        for problem in cx.diagnostics.split_off(known_problems) {
            if problem.severity == Severity::Error {
                cx.error(problem.note("this is in the linked program, and is a fault of tpc"));
            }
        }
        let program = Rc::new(Program { linked_text: Some(text.clone()), ..program? });
        self.linked.insert(key, Rc::clone(&program));
        Ok(program)
    }
}
