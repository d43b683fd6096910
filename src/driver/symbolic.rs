//! A project's switches, as the symbolic executor takes them.

use std::rc::Rc;

use crate::network::entries::{Command, InstalledEntries};
use crate::network::topology::{Port, Topology};
use crate::project::{Project, Setup};
use crate::source::{Context, Diagnostic, Reported, counted};
use crate::verify::failures::{Failures, LinkId, sets_of};
use crate::verify::snapshot::Snapshot;
use crate::verify::switch::SwitchModel;
use crate::verify::threads::SharedNet;
use crate::verify::variants::FailureWrite;
use crate::verify::walk::Net;

/// For how many sets of its own failed links a switch's entries are worked out.
const MAX_VARIANTS: usize = 4096;

/// What a [`Net`] borrows.
pub struct Switches<'a> {
    topology: &'a Topology,
    models: Vec<SwitchModel<'a>>,
    /// Each switch's model, and what it holds.
    pub snapshots: Vec<Option<(usize, Snapshot)>>,
    pub failures: Failures,
}

impl<'a> Switches<'a> {
    /// The simulator must accept the project's programs.
    pub fn of(project: &'a Project) -> Result<Self, Diagnostic> {
        let (mut programs, mut models, mut snapshots) = (Vec::new(), Vec::new(), Vec::new());
        for (switch, setup) in project.setups.iter().enumerate() {
            let Some(setup @ Setup { program, commands }) = setup else {
                snapshots.push(None);
                continue;
            };
            let known = programs.iter().position(|it| Rc::ptr_eq(it, program));
            if known.is_none() {
                programs.push(Rc::clone(program));
                models.push(SwitchModel::new(&program.parsed.program)?);
            }
            let snapshot = snapshot(project, switch, setup, commands);
            snapshots.push(Some((known.unwrap_or(models.len() - 1), snapshot)));
        }
        Ok(Switches {
            topology: &project.topology,
            models,
            snapshots,
            failures: Failures::default(),
        })
    }

    /// Lets links fail, and works out what `link_down` then does to each switch.
    pub fn under(
        mut self,
        cx: &mut Context,
        project: &Project,
        failures: Failures,
    ) -> Result<Self, Reported> {
        self.failures = failures;
        for (switch, links) in self.failures.by_port(self.snapshots.len()).into_iter().enumerate() {
            if let (Some(setup), Some((_, snapshot))) =
                (&project.setups[switch], &mut self.snapshots[switch])
            {
                snapshot.failures.links = links;
                add_failures(cx, project, switch, &setup.commands, self.failures.most, snapshot)?;
            }
        }
        Ok(self)
    }

    /// Gives a switch other commands, and returns what it held before. Nothing for an L2 device.
    pub fn reload(
        &mut self,
        cx: &mut Context,
        project: &Project,
        switch: usize,
        commands: &[Command],
    ) -> Result<Option<Snapshot>, Reported> {
        let (Some(setup), Some((_, old))) = (&project.setups[switch], &mut self.snapshots[switch])
        else {
            return Ok(None);
        };
        let mut new = snapshot(project, switch, setup, commands);
        new.failures.links = old.failures.links.clone();
        add_failures(cx, project, switch, commands, self.failures.most, &mut new)?;
        Ok(Some(std::mem::replace(old, new)))
    }

    pub fn shared(&self) -> SharedNet<'_> {
        let programs = self.models.iter().map(|model| model.code().program).collect();
        SharedNet {
            topology: self.topology,
            programs,
            snapshots: &self.snapshots,
            failures: &self.failures,
        }
    }

    pub fn net(&self) -> Net<'_> {
        let switches =
            self.snapshots.iter().map(|it| it.as_ref().map(|(at, it)| (&self.models[*at], it)));
        Net::new(self.topology, switches.collect()).with_failures(self.failures.clone())
    }
}

fn snapshot(project: &Project, switch: usize, setup: &Setup, commands: &[Command]) -> Snapshot {
    let switch = &project.topology.switches[switch];
    let mut snapshot = Snapshot::new(&setup.program.parsed.program, commands);
    snapshot.queues.per_port = Some(switch.priority_queues);
    let unread = project.unread().filter(|(name, _)| *name == switch.name);
    snapshot.unread = unread.map(|(name, it)| (it.clone(), it.sentence(name))).collect();
    snapshot
}

/// Links fail in the order of their numbers. Writes to registers simply add up, but any other
/// command may act on what an earlier one did.
fn add_failures(
    cx: &mut Context,
    project: &Project,
    switch: usize,
    commands: &[Command],
    most: usize,
    usual: &mut Snapshot,
) -> Result<(), Reported> {
    let Some(setup) = &project.setups[switch] else { return Ok(()) };
    let mut ports: Vec<(LinkId, Port)> =
        usual.failures.links.iter().map(|(&port, &link)| (link, port)).collect();
    ports.sort_unstable();
    let mut verbs = project.settings.link_down.iter().map(|it| it.text.split_whitespace().next());
    if verbs.all(|verb| verb.is_some_and(|it| it.eq_ignore_ascii_case("register_write"))) {
        for (link, port) in ports {
            let mut installed = InstalledEntries::default();
            project.plant_failure(cx, switch, port, &mut installed)?;
            for command in installed.into_commands() {
                if let Command::RegisterWrite { register, index, value } = command {
                    usual.failures.writes.push(FailureWrite { link, register, index, value });
                }
            }
        }
        return Ok(());
    }
    let Some(sets) = sets_of(&ports, most, MAX_VARIANTS) else {
        let (name, links) = (&project.topology.switches[switch].name, counted(ports.len(), "link"));
        let title = format!("the {links} of `{name}` can fail in over {MAX_VARIANTS} ways");
        let hint = "allow fewer failures, or let `link_down` only write registers";
        return Err(cx.error(Diagnostic::error(title).hint(hint)));
    };
    for set in &sets[1..] {
        let (links, ports): (Vec<_>, Vec<_>) = set.iter().copied().unzip();
        let known = cx.diagnostics.len();
        let told = project.told_of_failures(cx, switch, commands, &setup.program, &ports)?;
        // A larger set only repeats the warnings about its links.
        if set.len() > 1 {
            cx.diagnostics.truncate(known);
        }
        usual.add_variant(links, snapshot(project, switch, setup, &told));
    }
    Ok(())
}
