//! What a line of a file does to a switch. `InstalledEntries` turns any run of these into commands.

use num_bigint::BigUint;

use super::{ActionCall, Command};
use crate::network::topology::Port;

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Command(Command),
    Profile(String, ProfileChange),
    Multicast(MulticastChange),
    DeleteMirror {
        session: u32,
    },
    /// With no value, every member.
    RemoveFromValueSet {
        value_set: String,
        value: Option<BigUint>,
    },
    ResetCounter {
        counter: String,
    },
    ResetState,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ProfileChange {
    CreateMember(ActionCall),
    ModifyMember(u32, ActionCall),
    DeleteMember(u32),
    CreateGroup,
    DeleteGroup(u32),
    AddToGroup { member: u32, group: u32 },
    RemoveFromGroup { member: u32, group: u32 },
    WatchPort { member: u32, group: u32, port: Port },
}

#[derive(Debug, Clone, PartialEq)]
pub enum MulticastChange {
    /// With a new node for each replication id and its ports.
    CreateGroup(u16, Vec<(u16, Vec<Port>)>),
    DestroyGroup(u16),
    CreateNode {
        rid: u16,
        members: NodeMembers,
    },
    UpdateNode(u32, NodeMembers),
    DestroyNode(u32),
    Associate {
        group: u16,
        node: u32,
    },
    Dissociate {
        group: u16,
        node: u32,
    },
    SetLag(u16, Vec<Port>),
}

/// Both are in ascending order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeMembers {
    pub ports: Vec<Port>,
    pub lags: Vec<u16>,
}

impl From<Command> for Change {
    fn from(command: Command) -> Change {
        match command {
            Command::CreateMember { profile, action } => {
                Change::Profile(profile, ProfileChange::CreateMember(action))
            }
            Command::CreateGroup { profile } => {
                Change::Profile(profile, ProfileChange::CreateGroup)
            }
            Command::AddMemberToGroup { profile, member, group } => {
                Change::Profile(profile, ProfileChange::AddToGroup { member, group })
            }
            Command::WatchPort { profile, member, group, port } => {
                Change::Profile(profile, ProfileChange::WatchPort { member, group, port })
            }
            Command::CreateMulticastGroup { group } => {
                MulticastChange::CreateGroup(group, Vec::new()).into()
            }
            Command::CreateMulticastNode { rid, ports } => {
                let members = NodeMembers { ports, lags: Vec::new() };
                MulticastChange::CreateNode { rid, members }.into()
            }
            Command::AssociateMulticastNode { group, node } => {
                MulticastChange::Associate { group, node }.into()
            }
            other => Change::Command(other),
        }
    }
}

impl From<MulticastChange> for Change {
    fn from(change: MulticastChange) -> Change {
        Change::Multicast(change)
    }
}

impl Change {
    /// Whether it takes a handle, so that doing it twice differs from doing it once.
    pub fn takes_a_handle(&self) -> bool {
        matches!(
            self,
            Change::Profile(_, ProfileChange::CreateMember(_) | ProfileChange::CreateGroup)
                | Change::Multicast(MulticastChange::CreateNode { .. })
        )
    }
}
