//! `tpc plan`.

use super::project::{Project, Variation};
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict};
use crate::source::Reported;
use crate::target;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, arguments.flags)?;
    let project = Project::load(session, settings)?;
    let comparison = project.request(&mut session.cx, Variation::default(), target::compare)?;
    session.show_diagnostics();
    match project.settings.format {
        Format::Text => session.terminal.write(comparison),
        Format::Json => session.terminal.json(&comparison),
    }
    Ok(Verdict::Passed)
}
