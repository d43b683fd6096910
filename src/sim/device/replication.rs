//! Multicast groups and mirror sessions.

use rustc_hash::FxHashMap;

use crate::network::topology::Port;

/// The bits of a clone's session that BMv2 keeps.
pub const SESSION_MASK: u32 = 0x7fff;

#[derive(Clone, Copy)]
pub enum Session {
    Port(Port),
    Group(u16),
}

struct Node {
    rid: u16,
    /// In ascending order, which is that of the copies.
    ports: Vec<Port>,
    is_associated: bool,
}

#[derive(Default)]
pub struct Replication {
    /// The port and `egress_rid` of each copy.
    groups: FxHashMap<u16, Vec<(Port, u16)>>,
    nodes: Vec<Node>,
    sessions: FxHashMap<u32, Session>,
}

impl Replication {
    pub fn create_group(&mut self, group: u16) -> Result<(), String> {
        if self.groups.contains_key(&group) {
            return Err(format!("multicast group {group} already exists"));
        }
        self.groups.insert(group, Vec::new());
        Ok(())
    }

    pub fn create_node(&mut self, rid: u16, ports: &[Port]) {
        let mut ports = ports.to_vec();
        ports.sort_unstable();
        ports.dedup();
        self.nodes.push(Node { rid, ports, is_associated: false });
    }

    pub fn associate(&mut self, group: u16, handle: u32) -> Result<(), String> {
        match (self.groups.get_mut(&group), self.nodes.get_mut(handle as usize)) {
            (None, _) => Err(format!("there is no multicast group {group}")),
            (_, None) => Err(format!("there is no multicast node {handle}")),
            (_, Some(node)) if node.is_associated => {
                Err(format!("multicast node {handle} is already in a group"))
            }
            (Some(copies), Some(node)) => {
                node.is_associated = true;
                copies.extend(node.ports.iter().map(|&port| (port, node.rid)));
                Ok(())
            }
        }
    }

    pub fn mirror(&mut self, number: u32, session: Session) -> Result<(), String> {
        if number > SESSION_MASK {
            return Err(format!("mirror session {number} is above the highest, {SESSION_MASK}"));
        }
        self.sessions.insert(number, session);
        Ok(())
    }

    pub fn reset_multicast(&mut self) {
        self.groups.clear();
        self.nodes.clear();
    }

    pub fn delete_mirror(&mut self, number: u32) {
        self.sessions.remove(&number);
    }

    pub fn session(&self, number: u32) -> Option<Session> {
        self.sessions.get(&number).copied()
    }

    pub fn copies(&self, group: u16) -> &[(Port, u16)] {
        self.groups.get(&group).map_or(&[], Vec::as_slice)
    }
}
