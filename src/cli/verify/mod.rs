//! `tpc verify`.

mod cases;
mod network;
mod program;

use std::path::PathBuf;

use super::flags::Flags;
use super::junit::{self, JunitFlag};
use super::live::LiveFlags;
use super::proof::{FailureFlag, ProofFlags};
use super::session::{Session, Verdict};
use super::unused::ONE_PROGRAM;
use crate::driver::proof::{Answer, Subject};
use crate::driver::prove::{self, Proved};
use crate::host::OutputFolder;
use crate::source::{Diagnostic, Reported};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    failures: FailureFlag,
    /// Also prove the generated P4 against the properties and the unlinked programs
    #[arg(long)]
    linked: bool,
    /// First plant the entries and values of the scenario that has these words in its name
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// Also write each question to this folder as SMT-LIB
    #[arg(long, value_name = "DIR")]
    smtlib: Option<PathBuf>,
    #[command(flatten)]
    program: program::ProgramFlags,
    #[command(flatten)]
    junit: JunitFlag,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let Arguments { flags, live, proof, failures, linked, scenario, smtlib, program, junit } =
        arguments;
    junit.open(session, "tpc verify")?;
    let settings = session.settings(flags.clone())?;
    let (format, (clock, mut options)) = (settings.format, proof.start());
    options.failures = failures.failures;
    if program.are_meant(&session.disk, &flags, &settings) {
        if live.live {
            let error =
                Diagnostic::error("`--live` reads a network, and this run is about one program");
            let hint = "take a snapshot, and give a switch's file to `--entries`";
            return Err(session.cx.error(error.hint(hint)));
        }
        if options.failures > 0 {
            let error = Diagnostic::error(
                "`--failures` needs a network, and this run is about one program",
            );
            return Err(session.cx.error(error.hint("name a project that has a topology")));
        }
        if linked {
            let error =
                Diagnostic::error("`--linked` needs a network, and this run is about one program");
            return Err(session
                .cx
                .error(error.hint("name a project that has a topology and a property")));
        }
        session.warn_of_unused(&ONE_PROGRAM);
        let Session { cx, disk, terminal, .. } = session;
        program.check_alone(cx, &settings, flags.topology.is_some() || scenario.is_some())?;
        let project = prove::program::load(cx, disk, settings)?;
        terminal.report(cx);
        let (report, outputs) =
            prove::program::prove(cx, disk, &project, &options, &program.options(smtlib))?;
        drop(clock);
        outputs.iter().try_for_each(|it| session.write(it))?;
        junit::record(session, cases::of_program(&report));
        session.show(format, &report, program::show);
        return Ok(Verdict::of(report.checks.iter().all(|it| it.answer == Answer::Holds)));
    }
    options.jobs = program.jobs();
    let project = live.load(session, settings)?;
    let Session { cx, disk, terminal, .. } = session;
    let subject = Subject::new(cx, disk, project, &options.assume, scenario.as_deref())?;
    let record = || OutputFolder::open(disk, &subject.project.settings).record;
    let deployment = linked.then(|| prove::linked::link(cx, &subject, &record())).transpose()?;
    terminal.report(cx);
    let Proved { mut report, mut outputs } =
        prove::network(cx, disk, &subject, &options, smtlib.as_deref())?;
    if let Some(deployment) = &deployment {
        let (claims, witnesses) = prove::linked::prove(cx, &subject, deployment, &options)?;
        report.linked = Some(claims);
        outputs.push(witnesses);
    }
    drop(clock);
    outputs.iter().try_for_each(|it| session.write(it))?;
    junit::record(session, cases::of_network(&report));
    session.show(format, &report, network::show);
    Ok(Verdict::of(report.holds()))
}
