//! `tpc deploy --upgrade`.

use std::cell::RefCell;
use std::time::Duration;

use super::remotes::seconds;
use super::session::Session;
use crate::driver::deploy::selection::Selection;
use crate::driver::upgrade::{Step, Upgraded};
use crate::host::upgrade::{Options, Origin, Upgrader, write_stages};
use crate::host::{OutputFolder, Terminal, tell};
use crate::network::topology::Device;
use crate::project::{Format, Project, rollout};
use crate::source::{Diagnostic, Reported, counted, printable};

#[derive(clap::Args)]
#[command(next_help_heading = "Changing programs")]
pub struct UpgradeFlags {
    /// Also change the switches' programs, under traffic. With no property, remove the checker
    #[arg(long, conflicts_with_all = ["as_built", "start_over", "only"])]
    pub upgrade: bool,
    /// How long no packet of the earlier build must have been seen, before that build goes
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds, requires = "upgrade")]
    drain: Duration,
    /// What Tofinos run now. `unlinked` also takes a build that the output folder lacks for no checker
    #[arg(long, value_name = "BUILD|unlinked", value_parser = Origin::parse, requires = "upgrade")]
    from: Option<Origin>,
    /// Let registers, sensors and value sets start afresh on a switch that only P4Runtime reaches
    #[arg(long, requires = "upgrade")]
    reset_registers: bool,
}

pub fn upgrade(
    session: &mut Session,
    project: &Project,
    selection: &Selection,
    flags: &UpgradeFlags,
    dry_run: bool,
) -> Result<(), Reported> {
    let (Session { cx, disk, terminal, .. }, settings) = (&mut *session, &project.settings);
    let options = &Options {
        dry_run,
        from: flags.from,
        quiet: flags.drain,
        may_reset: flags.reset_registers,
    };
    project.require_programs(cx)?;
    let is_staged = project.setups.iter().flatten().any(|it| it.program.device != Device::Bmv2);
    if !is_staged && matches!(flags.from, Some(Origin::Build(_))) {
        let error = Diagnostic::error("`--from BUILD` is for a network with a Tofino");
        return Err(cx.error(error.note("BMv2 says which build it runs")));
    }
    let remotes = &selection.resolve(cx, disk, settings, &project.topology)?;
    let (output, terminal) = (&mut OutputFolder::open(disk, settings), RefCell::new(terminal));
    let notify = &mut |cx: &_| terminal.borrow_mut().report(cx);
    if !dry_run {
        output.lock(cx, notify)?;
    }
    let announce = &mut |step: &Step| match settings.format {
        Format::Json if dry_run => {}
        Format::Json => tell(&step.to_string()),
        Format::Text => {
            let mut terminal = terminal.borrow_mut();
            terminal.line(step);
            terminal.flush();
        }
    };
    let upgraded = match is_staged {
        true => write_stages(cx, output, project, options)?,
        false => {
            Upgrader { project, output, remotes, selection, options, notify, announce }.run(cx)?
        }
    };
    session.show(settings.format, &upgraded, if is_staged { show_stages } else { show });
    Ok(())
}

fn builds(upgraded: &Upgraded) -> String {
    let name = |it: &Option<String>| {
        it.as_ref().map_or("no checker".to_owned(), |it| format!("build {it}"))
    };
    let from: Vec<String> = upgraded.from.iter().map(name).collect();
    format!("from {} to {}", from.join(" and "), name(&upgraded.to))
}

fn show(terminal: &mut Terminal, upgraded: &Upgraded) {
    if upgraded.from == [upgraded.to.clone()] && upgraded.steps.iter().all(|it| it.build.is_none())
    {
        terminal.line("no program has to change");
    } else {
        terminal.line(format_args!(
            "{} {}",
            if upgraded.dry_run { "would upgrade" } else { "upgraded" },
            builds(upgraded)
        ));
    }
    let properties = upgraded
        .rollout
        .iter()
        .map(|(name, it)| format!("{}={}", printable(name), rollout::name(*it)));
    if !upgraded.rollout.is_empty() {
        terminal.line(format_args!("rollout: {}", Vec::from_iter(properties).join(", ")));
    }
}

fn show_stages(terminal: &mut Terminal, upgraded: &Upgraded) {
    terminal.line(format_args!(
        "To go {}, take these steps in order. Drain each switch for its swap.",
        builds(upgraded)
    ));
    upgraded.steps.iter().for_each(|step| terminal.line(format_args!("  {step}")));
    let bytes = counted(upgraded.telemetry_bytes, "byte");
    terminal.line(format_args!(
        "Meanwhile, links between switches need an MTU that exceeds the hosts' by {bytes}."
    ));
}
