//! p4c's packet tests, which run on one switch whose ports are all edge ports.

use super::Session;
use super::deployment::Deployer;
use super::project::Project;
use super::settings::{Input, Settings};
use crate::network::topology::Topology;
use crate::sim::stf;
use crate::source::{Diagnostic, Reported};

/// The unmet expectations of each packet test in `settings`.
pub fn run(session: &mut Session, settings: &Settings) -> Result<Vec<Vec<Diagnostic>>, Reported> {
    let mut failures = Vec::new();
    for input in &settings.packet_tests {
        failures.push(run_one(session, settings.clone(), input)?);
    }
    Ok(failures)
}

fn run_one(
    session: &mut Session,
    mut settings: Settings,
    input: &Input,
) -> Result<Vec<Diagnostic>, Reported> {
    // p4c keeps each test beside its program.
    let beside = Input { path: input.path.with_extension("p4"), named_at: None };
    settings.p4 = settings.p4.or(Some(beside).filter(|program| program.path.is_file()));
    let project = Project::load_on(session, settings, Ok(Topology::lone_switch()))?;
    let cx = &mut session.cx;
    let file = cx.load(&session.disk, &input.path, input.named_at)?;
    let script = stf::parse(cx, file)?;
    let mut failures = Vec::new();
    for setup in Deployer::new(&project).usual(cx)?.setups.iter().flatten() {
        let run = stf::run(&setup.program.parsed.program, &script, &setup.commands);
        failures.extend(run.map_err(|error| cx.error(error))?.failures);
    }
    Ok(failures)
}
