//! The commands that tell a switch that one of its links has failed.

use super::{Program, Project};
use crate::network::document::{Checked, Node};
use crate::network::entries::{Command, InstalledEntries, plant_command, suits};
use crate::network::topology::Port;
use crate::source::{Context, Diagnostic, Reported, Span, all};

const PORT: &str = "{port}";

/// A command in which `{port}` stands for the switch's port on the link.
#[derive(Debug, Clone)]
pub struct LinkCommand {
    pub text: String,
    span: Span,
}

impl LinkCommand {
    pub(super) fn read(node: &Node) -> Checked<LinkCommand> {
        let text = node.text()?;
        if text.replace(PORT, "").contains(['{', '}']) {
            return Err(node.error("only `{port}` may stand in braces here"));
        }
        Ok(LinkCommand { text: text.to_owned(), span: node.span })
    }

    fn for_port(&self, port: Port) -> String {
        self.text.replace(PORT, &port.to_string())
    }

    /// Whether the program has all that it names. What `{port}` becomes may still not fit.
    fn suits(&self, program: &Program) -> bool {
        [0, 1].iter().any(|&port| suits(&self.for_port(port), self.span, &program.catalog))
    }
}

impl Project {
    /// Runs `link_down` for one port. A switch whose program lacks what a command names skips it.
    pub fn plant_failure(
        &self,
        cx: &mut Context,
        switch: usize,
        port: Port,
        installed: &mut InstalledEntries,
    ) -> Result<(), Reported> {
        let Some(setup) = &self.setups[switch] else { return Ok(()) };
        for command in self.settings.link_down.iter().filter(|it| it.suits(&setup.program)) {
            let (text, known) = (command.for_port(port), cx.diagnostics.len());
            let planted = plant_command(cx, &text, command.span, &setup.program.catalog, installed);
            for problem in cx.diagnostics.split_off(known) {
                let name = &self.topology.switches[switch].name;
                cx.diagnostics.push(problem.note(format!("on `{name}`, it is `{text}`")));
            }
            planted?;
        }
        Ok(())
    }

    /// What a switch that held `commands` holds once it has been told that `ports` are down.
    pub fn told_of_failures(
        &self,
        cx: &mut Context,
        switch: usize,
        commands: &[Command],
        program: &Program,
        ports: &[Port],
    ) -> Result<Vec<Command>, Reported> {
        let mut installed = InstalledEntries::replay(commands, &program.catalog);
        ports.iter().try_for_each(|&port| self.plant_failure(cx, switch, port, &mut installed))?;
        Ok(installed.into_commands())
    }
}

/// Refuses a command that suits no switch.
pub(super) fn check(cx: &mut Context, project: &Project) -> Result<(), Reported> {
    let programs = || project.setups.iter().flatten().map(|it| &it.program);
    let Some(first) = programs().next() else { return Ok(()) };
    let commands = project.settings.link_down.iter();
    let unsuited = commands.filter(|command| !programs().any(|it| command.suits(it)));
    let refused = all(unsuited.map(|command| {
        let (text, installed) = (command.for_port(1), &mut InstalledEntries::default());
        plant_command(cx, &text, command.span, &first.catalog, installed)?;
        Err::<(), _>(cx.error(Diagnostic::error("this suits no switch").at(command.span, "")))
    }));
    refused.map(drop)
}
