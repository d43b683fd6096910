//! What the control plane loads into a switch, and the file formats that hold it.

mod bfrt;
mod calculations;
mod catalog;
mod change;
mod command;
mod command_file;
mod installed;
pub mod live;
mod places;
mod runtime_json;
mod show;
mod spelling;
mod unread;
mod update;

pub use bfrt::{LinkedChecker, write_bfrt_script};
pub use calculations::{CrcId, CustomCrc, HashSite, configured_crcs, custom_crcs};
pub use catalog::{Catalog, MatchKind};
pub use command::*;
pub use command_file::{plant_command, plant_removal, suits, write_commands};
pub use installed::InstalledEntries;
pub use places::{Places, fingerprint};
pub use runtime_json::write_runtime_json;
pub use unread::{Unread, UnreadKind};
pub use update::{Update, suspensions, updates};

use std::path::Path;

use self::change::MulticastChange;
use super::topology::{Feed, Load, Switch};
use crate::source::{Context, Loader, Reported};

/// Reads a switch's `cli_input` and then its `runtime_json`, as the tutorials' runner does.
///
/// The commands build the state that those files leave behind, so none changes or removes an entry.
pub fn load(
    cx: &mut Context,
    loader: &dyn Loader,
    switch: &Switch,
    catalog: &Catalog,
) -> Result<Vec<Command>, Reported> {
    load_placed(cx, loader, switch, catalog, &mut Places::default())
}

/// The same, and notes in `places` where each was written.
pub fn load_placed(
    cx: &mut Context,
    loader: &dyn Loader,
    switch: &Switch,
    catalog: &Catalog,
    places: &mut Places,
) -> Result<Vec<Command>, Reported> {
    let mut installed = InstalledEntries::default();
    if let Some(named) = &switch.cli_input {
        let file = cx.load(loader, &named.path, Some(named.span))?;
        command_file::read(cx, file, switch.feed, catalog, &mut installed)?;
    }
    for load in &switch.loads {
        match load {
            Load::File(named) => {
                let file = cx.load(loader, &named.path, Some(named.span))?;
                command_file::read(cx, file, switch.feed, catalog, &mut installed)?;
            }
            Load::Command(text, span) => {
                command_file::run(cx, text, *span, switch.feed, catalog, &mut installed)?;
            }
            Load::Route(text, span) => command_file::offer(text, *span, catalog, &mut installed),
            Load::MulticastGroup { group, rid, ports, span } => {
                let change = MulticastChange::CreateGroup(*group, vec![(*rid, ports.clone())]);
                installed.record(cx, change.into(), *span, catalog)?;
            }
        }
    }
    if let Some(named) = &switch.runtime_json {
        let file = cx.load(loader, &named.path, Some(named.span))?;
        runtime_json::read(cx, file, catalog, &mut installed)?;
    }
    *places = std::mem::take(&mut installed.places);
    Ok(installed.into_commands())
}

/// The same for one file of either kind.
pub fn load_file(
    cx: &mut Context,
    loader: &dyn Loader,
    path: &Path,
    catalog: &Catalog,
) -> Result<Vec<Command>, Reported> {
    let (file, mut installed) = (cx.load(loader, path, None)?, InstalledEntries::default());
    match cx.sources.text(file).trim_start().starts_with('{') {
        true => runtime_json::read(cx, file, catalog, &mut installed)?,
        false => command_file::read(cx, file, Feed::Direct, catalog, &mut installed)?,
    }
    Ok(installed.into_commands())
}
