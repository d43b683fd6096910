//! The members and groups of an action profile.

use std::collections::BTreeMap;

use super::handles::Handles;
use super::refused;
use crate::network::entries::change::ProfileChange;
use crate::network::entries::{ActionCall, Command, EntryAction};
use crate::network::topology::Port;
use crate::source::Diagnostic;

#[derive(Debug, Default)]
pub struct Profile {
    members: Handles<ActionCall>,
    groups: Handles<Group>,
}

/// The members, each with the port that it watches.
type Group = BTreeMap<u32, Option<Port>>;

fn no_member(member: u32) -> Diagnostic {
    Diagnostic::error(format!("the profile has no member {member}"))
}

fn no_group(group: u32) -> Diagnostic {
    Diagnostic::error(format!("the profile has no group {group}"))
}

impl Profile {
    pub fn check(&self, action: &EntryAction) -> Result<(), Diagnostic> {
        match *action {
            EntryAction::Direct(_) => {
                Err(Diagnostic::error("this table takes its actions from a profile"))
            }
            EntryAction::Member(it) => self.members.get(it).map(drop).ok_or_else(|| no_member(it)),
            EntryAction::Group(it) => self.groups.get(it).map(drop).ok_or_else(|| no_group(it)),
        }
    }

    /// `is_used` says whether some table points at a member or a group.
    pub fn apply(
        &mut self,
        change: ProfileChange,
        is_used: impl Fn(EntryAction) -> bool,
    ) -> Result<(), Diagnostic> {
        match change {
            ProfileChange::CreateMember(action) => _ = self.members.add(action),
            ProfileChange::ModifyMember(member, action) => {
                *self.members.get_mut(member).ok_or_else(|| no_member(member))? = action;
            }
            ProfileChange::DeleteMember(member) => {
                let is_grouped = self.groups.iter().any(|group| group.contains_key(&member));
                if is_grouped || is_used(EntryAction::Member(member)) {
                    return Err(refused("this member is still in use"));
                }
                self.members.remove(member).ok_or_else(|| no_member(member))?;
            }
            ProfileChange::CreateGroup => _ = self.groups.add(Group::new()),
            ProfileChange::DeleteGroup(group) if is_used(EntryAction::Group(group)) => {
                return Err(refused("this group is still in use"));
            }
            ProfileChange::DeleteGroup(group) => {
                self.groups.remove(group).ok_or_else(|| no_group(group))?;
            }
            ProfileChange::AddToGroup { member, group } => {
                let members = self.group_for(member, group)?;
                if members.contains_key(&member) {
                    return Err(refused("this member is already in the group"));
                }
                members.insert(member, None);
            }
            ProfileChange::WatchPort { member, group, port } => {
                let absent = || Diagnostic::error("this member is not in the group");
                *self.group_for(member, group)?.get_mut(&member).ok_or_else(absent)? = Some(port);
            }
            ProfileChange::RemoveFromGroup { member, group } => {
                if self.group_for(member, group)?.remove(&member).is_none() {
                    return Err(refused("this member is not in the group"));
                }
            }
        }
        Ok(())
    }

    fn group_for(&mut self, member: u32, group: u32) -> Result<&mut Group, Diagnostic> {
        self.check(&EntryAction::Member(member))?;
        self.groups.get_mut(group).ok_or_else(|| no_group(group))
    }

    /// Makes `action` fit the handles that [`Profile::write`] gives.
    pub fn renumber(&self, action: &mut EntryAction) {
        match action {
            EntryAction::Direct(_) => {}
            EntryAction::Member(member) => *member = self.members.renumbered(*member),
            EntryAction::Group(group) => *group = self.groups.renumbered(*group),
        }
    }

    pub fn write(&self, name: &str, out: &mut Vec<Command>) {
        let profile = || name.to_owned();
        let members = self.members.iter().cloned();
        out.extend(members.map(|action| Command::CreateMember { profile: profile(), action }));
        for (members, group) in self.groups.iter().zip(0..) {
            out.push(Command::CreateGroup { profile: profile() });
            for (&member, watched) in members {
                let member = self.members.renumbered(member);
                out.push(Command::AddMemberToGroup { profile: profile(), member, group });
                let watch = |port| Command::WatchPort { profile: profile(), member, group, port };
                out.extend(watched.map(watch));
            }
        }
    }
}
