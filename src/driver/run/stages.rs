//! A scenario's steps, as operations that either engine can carry out.

use std::rc::Rc;

use crate::driver::build::{BuildOptions, Builder, Deployment};
use crate::network::entries::{InstalledEntries, Update, suspensions, updates};
use crate::network::quantity::Quantity;
use crate::network::topology::{Endpoint, Port};
use crate::place::Mode;
use crate::project::Setup;
use crate::scenario::{Change, Scenario, Step, StepKind, end_name};
use crate::sim::Network;
use crate::source::{Context, Diagnostic, Reported, Span, one_line};

pub enum Operation {
    Link {
        ends: [Endpoint; 2],
        is_up: bool,
    },
    Wait {
        nanoseconds: u64,
    },
    Update {
        switch: usize,
        updates: Vec<Update>,
    },
    /// A new process, which is loaded with `setup`.
    Restart {
        switch: usize,
        setup: Setup,
    },
}

/// The steps before one packet, and the network that they leave.
pub struct Stage {
    /// Which of the scenario's sends comes next.
    pub send: usize,
    /// How many packets have been sent.
    pub sent: usize,
    pub operations: Vec<Operation>,
    /// Each step, in a few words.
    pub told: Vec<String>,
    pub deployment: Deployment,
}

impl Stage {
    pub fn before(stages: &[Stage], send: usize) -> Option<&Stage> {
        Some(&stages[stages.binary_search_by_key(&send, |it| it.send).ok()?])
    }

    pub fn simulate(
        &self,
        cx: &mut Context,
        builder: &mut Builder,
        network: &mut Network,
    ) -> Result<(), Reported> {
        for operation in &self.operations {
            match operation {
                Operation::Link { ends, is_up } => network.set_link(*ends, *is_up),
                Operation::Wait { nanoseconds } => {
                    network.run_until(network.now().saturating_add(*nanoseconds), &mut |_| {});
                }
                Operation::Update { switch, updates } => {
                    let Some(running) = network.switch_mut(*switch) else { continue };
                    if let Err(why) = updates.iter().try_for_each(|it| running.update(it)) {
                        let name = &builder.project.topology.switches[*switch].name;
                        let title = format!("`{name}` refuses a step of the scenario: {why}");
                        return Err(cx.error(Diagnostic::error(title)));
                    }
                }
                Operation::Restart { switch, setup } => {
                    network.restart(*switch, builder.start_switch(cx, *switch, setup)?);
                }
            }
        }
        Ok(())
    }
}

/// What the control plane has done to a switch since it was loaded.
enum Edit<'a> {
    Change(&'a Change),
    Failure(Port),
}

struct Planner<'a, 'p> {
    builder: &'a mut Builder<'p>,
    /// With the values of the steps so far.
    scenario: Scenario,
    /// What those values give, with no edit.
    loaded: Deployment,
    /// By switch, in order. A link that comes back takes its failure out.
    edits: Vec<Vec<Edit<'a>>>,
    now: Deployment,
    operations: Vec<Operation>,
}

/// `deployment` is the network as the scenario starts.
pub fn stages(
    cx: &mut Context,
    builder: &mut Builder,
    scenario: &Scenario,
    deployment: &Deployment,
) -> Result<Vec<Stage>, Reported> {
    let (mut stages, mut sent) = (Vec::new(), 0);
    if !scenario.has_steps() {
        return Ok(stages);
    }
    let mut planner = Planner {
        builder,
        scenario: scenario.clone(),
        loaded: deployment.clone(),
        edits: deployment.setups.iter().map(|_| Vec::new()).collect(),
        now: deployment.clone(),
        operations: Vec::new(),
    };
    for (position, send) in scenario.sends.iter().enumerate() {
        if !send.steps.is_empty() {
            let told = send.steps.iter().map(|step| planner.take(cx, step));
            let told = told.collect::<Result<_, _>>()?;
            let (operations, deployment) =
                (std::mem::take(&mut planner.operations), planner.now.clone());
            stages.push(Stage { send: position, sent, operations, told, deployment });
        }
        sent += send.count as usize;
    }
    Ok(stages)
}

impl<'a> Planner<'a, '_> {
    fn take(&mut self, cx: &mut Context, step: &'a Step) -> Result<String, Reported> {
        let topology = &self.builder.project.topology;
        let refusal = |title: &str| Diagnostic::error(title).at(step.span, "");
        match step.kind {
            StepKind::Link { ends, is_up } => {
                let state = if is_up { "up" } else { "down" };
                if self.now.down.contains(&ends) != is_up {
                    return Err(cx.error(refusal(&format!("this link is already {state}"))));
                }
                self.set_link(cx, ends, is_up)?;
                let [a, b] = ends.map(|end| end_name(end, topology));
                Ok(format!("the link from {a} to {b} goes {state}"))
            }
            StepKind::Wait { nanoseconds } => {
                self.operations.push(Operation::Wait { nanoseconds });
                Ok(format!("wait {}", Quantity::Time.show(nanoseconds as f64)))
            }
            StepKind::Entries(ref change) => {
                if self.now.setups[change.switch].is_none() {
                    return Err(cx.error(refusal("an L2 device has no tables")));
                }
                self.edits[change.switch].push(Edit::Change(change));
                self.refresh(cx, change.switch, &self.now.down_ports(change.switch))?;
                let (name, verb) = (
                    &topology.switches[change.switch].name,
                    if change.removes { "remove " } else { "" },
                );
                Ok(format!("{name}: {verb}{}", one_line(&change.text)))
            }
            StepKind::Values(ref values) => {
                values.check_switches(cx, topology)?;
                self.scenario.values.overlay(values);
                self.relink(cx, step.span)?;
                Ok("the values change".to_owned())
            }
            StepKind::Restart { switch } => {
                let Some(setup) = self.now.setups[switch].clone() else {
                    return Err(cx.error(refusal("an L2 device runs no program to restart")));
                };
                let updates = suspensions(&setup.commands, &self.now.down_ports(switch));
                self.operations.push(Operation::Restart { switch, setup });
                self.update(switch, updates);
                Ok(format!("{} restarts", topology.switches[switch].name))
            }
        }
    }

    fn set_link(
        &mut self,
        cx: &mut Context,
        ends: [Endpoint; 2],
        is_up: bool,
    ) -> Result<(), Reported> {
        self.operations.push(Operation::Link { ends, is_up });
        for end in ends {
            let Endpoint::Switch(switch, port) = end else { continue };
            let were_down = self.down_ports(switch);
            match is_up {
                true => self.edits[switch]
                    .retain(|it| !matches!(it, Edit::Failure(own) if *own == port)),
                false => self.edits[switch].push(Edit::Failure(port)),
            }
            self.refresh(cx, switch, &were_down)?;
        }
        self.now.down.retain(|it| *it != ends);
        self.now.down.extend((!is_up).then_some(ends));
        Ok(())
    }

    fn down_ports(&self, switch: usize) -> Vec<Port> {
        Vec::from_iter(self.edits[switch].iter().filter_map(|edit| match edit {
            Edit::Failure(port) => Some(*port),
            Edit::Change(_) => None,
        }))
    }

    /// Gives the switches the checker's entries for the values, as `tpc deploy` would.
    fn relink(&mut self, cx: &mut Context, span: Span) -> Result<(), Reported> {
        let Some(manifest) = self.loaded.manifest.clone() else { return Ok(()) };
        if self.loaded.hosts.is_some() {
            let error = Diagnostic::error("a step cannot change values where hosts check");
            return Err(
                cx.error(error.at(span, "").hint("give the scenario itself these `values`"))
            );
        }
        let (scenario, previous) = (Some(&self.scenario), Some(&*manifest));
        let runs_the_same = |linked: &Deployment| {
            let mut pairs = linked.setups.iter().flatten().zip(self.loaded.setups.iter().flatten());
            pairs.all(|(new, old)| Rc::ptr_eq(&new.program, &old.program))
        };
        let options = |mode| BuildOptions { scenario, mode, previous, ..BuildOptions::default() };
        let usual = Some(self.builder.link(cx, options(None))?).filter(runs_the_same);
        // A page also runs the scenario in the placement that the project does not use.
        let forced = |mode| cx.quietly(|cx| self.builder.link(cx, options(Some(mode))));
        let mut forced = [Mode::Hop, Mode::Edge].into_iter().filter_map(forced);
        let Some(linked) = usual.or_else(|| forced.find(runs_the_same)) else {
            return Err(cx.error(
                Diagnostic::error("these values need other programs than the switches run")
                    .at(span, "")
                    .note("the telemetry's codes and the tables' sizes follow the first values")
                    .hint("give the scenario itself these `values`"),
            ));
        };
        self.loaded = linked.planted(cx, &self.scenario)?;
        (0..self.edits.len())
            .try_for_each(|switch| self.refresh(cx, switch, &self.down_ports(switch)))
    }

    /// Brings a switch to what its edits leave. `were_down` are the ports that it last knew to be down.
    fn refresh(
        &mut self,
        cx: &mut Context,
        switch: usize,
        were_down: &[Port],
    ) -> Result<(), Reported> {
        let down = self.down_ports(switch);
        let (Some(loaded), Some(now)) = (&self.loaded.setups[switch], &mut self.now.setups[switch])
        else {
            return Ok(());
        };
        let catalog = &loaded.program.catalog;
        let mut installed = InstalledEntries::replay(&loaded.commands, catalog);
        // A checker's commands follow the user's, in an order of their own.
        let old = InstalledEntries::replay(&now.commands, catalog).into_commands();
        for edit in &self.edits[switch] {
            match edit {
                Edit::Change(change) => change.plant(cx, catalog, &mut installed)?,
                Edit::Failure(port) => {
                    self.builder.project.plant_failure(cx, switch, *port, &mut installed)?
                }
            }
        }
        let new = installed.into_commands();
        let resumed = suspensions(&old, were_down).into_iter().map(Update::resumed);
        let all =
            resumed.chain(updates(&old, &new, catalog)).chain(suspensions(&new, &down)).collect();
        now.commands = new;
        self.update(switch, all);
        Ok(())
    }

    fn update(&mut self, switch: usize, updates: Vec<Update>) {
        if !updates.is_empty() {
            self.operations.push(Operation::Update { switch, updates });
        }
    }
}
