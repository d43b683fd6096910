//! The commands for action profiles. Each has an older name, which takes a table for the profile.

use super::tables::{arguments, table};
use super::{Reader, handle, named, port};
use crate::network::document::Checked;
use crate::network::entries::catalog::{Action, Catalog, Names};
use crate::network::entries::change::{Change, ProfileChange};
use crate::network::entries::command_file::line::{ARROW, Line};
use crate::source::Diagnostic;

macro_rules! under_both_names {
    ($($name:literal => $read:expr),* $(,)?) => {&[$(
        (concat!("act_prof_", $name), |line, catalog| {
            change(named(line, &catalog.profiles, "an action profile")?, line, $read)
        }),
        (concat!("table_indirect_", $name), |line, catalog| {
            change(profile_of_table(line, catalog)?, line, $read)
        }),
    )*]};
}

pub const COMMANDS: &[(&str, Reader)] = under_both_names! {
    "create_member" => |line, actions| {
        let action = named(line, actions, "an action")?;
        line.skip_stray_arrow();
        arguments(line, action).map(ProfileChange::CreateMember)
    },
    "modify_member" => |line, actions| {
        let (action, member) = (named(line, actions, "an action")?, handle(line)?);
        line.skip(ARROW);
        Ok(ProfileChange::ModifyMember(member, arguments(line, action)?))
    },
    "delete_member" => |line, _| handle(line).map(ProfileChange::DeleteMember),
    "create_group" => |_, _| Ok(ProfileChange::CreateGroup),
    "delete_group" => |line, _| handle(line).map(ProfileChange::DeleteGroup),
    "add_member_to_group" => |line, _| {
        Ok(ProfileChange::AddToGroup { member: handle(line)?, group: handle(line)? })
    },
    "remove_member_from_group" => |line, _| {
        Ok(ProfileChange::RemoveFromGroup { member: handle(line)?, group: handle(line)? })
    },
    "watch_port" => |line, _| {
        let (member, group) = (handle(line)?, handle(line)?);
        Ok(ProfileChange::WatchPort { member, group, port: port(line)? })
    },
};

type Profile<'a> = (&'a str, &'a Names<Action>);

fn change(
    profile: Profile,
    line: &mut Line,
    read: fn(&mut Line, &Names<Action>) -> Checked<ProfileChange>,
) -> Checked<Change> {
    Ok(Change::Profile(profile.0.to_owned(), read(line, profile.1)?))
}

fn profile_of_table<'a>(line: &mut Line, catalog: &'a Catalog) -> Checked<Profile<'a>> {
    match &table(line, catalog)?.1.profile {
        Some(name) => catalog.profiles.find(name, line.span),
        None => Err(Diagnostic::error("this table has no action profile").at(line.span, "")),
    }
}
