//! `tpc plan`.

use super::html::HtmlFlag;
use super::project::{Project, Variation};
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict};
use crate::source::Reported;
use crate::target;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    page: HtmlFlag,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let settings = Settings::resolve(session, arguments.flags)?;
    let project = Project::load(session, settings)?;
    let html = arguments.page.open(session, "plan", &project)?;
    let comparison = project.request(&mut session.cx, Variation::default(), target::compare)?;
    session.show_diagnostics();
    match project.settings.format {
        Format::Text => session.terminal.write(comparison),
        Format::Json => session.terminal.json(&comparison),
    }
    html.map(|html| html.write(session)).transpose()?;
    Ok(Verdict::Passed)
}
