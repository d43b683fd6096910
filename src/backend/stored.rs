//! What the output folder keeps of every build, so that an upgrade needs none of its sources.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::edit::TypePattern;
use super::interface::Design;
use super::stamp::Stamp;
use super::{Encapsulation, Manifest, Rollout, TableLayout, statement_index};
use crate::network::topology::{MAX_PORT, Port, PortRole, Switch};
use crate::place::{StoredMachine, StoredSensor};
use crate::report::Statement;

pub const STORED_BUILD_VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredBuild {
    pub version: u32,
    pub manifest: Manifest,
    pub is_bridge: bool,
    /// A bridge's, in the order of their numbers. Any other build has one, or under INT none.
    pub sides: Vec<Side>,
    /// Each sensor, with its register's name.
    pub sensors: Vec<(StoredSensor, String)>,
    /// The tables of statics of each program.
    pub tables: BTreeMap<String, Vec<TableLayout>>,
}

/// One way to judge packets: a build's checker, with its statics, its rollout and its ports' roles.
#[derive(Clone, Serialize, Deserialize)]
pub struct Side {
    /// The build that it comes from.
    pub build: u32,
    pub encapsulation: Encapsulation,
    pub ether_type: u16,
    pub stamp: Stamp,
    /// If usual frames get the tag in place of the prefix, the EtherTypes that never do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special_types: Vec<TypePattern>,
    pub max_hops: u32,
    pub properties: Vec<SideProperty>,
    /// One for each of the machine's checks.
    pub statements: Vec<Statement>,
    pub switches: IndexMap<String, SideSwitch>,
    pub machine: StoredMachine,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SideProperty {
    pub name: String,
    pub can_reject: bool,
    pub rollout: Rollout,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SideSwitch {
    pub id: u16,
    /// Runs of ports, from the lowest to the highest. A port in none has no role.
    roles: Vec<(Port, Port, PortRole)>,
}

impl SideSwitch {
    pub fn new(id: u16, role_of: impl Fn(Port) -> Option<PortRole>) -> SideSwitch {
        let roles = runs(MAX_PORT, role_of).filter_map(|(low, high, it)| Some((low, high, it?)));
        SideSwitch { id, roles: roles.collect() }
    }

    fn of(switch: &Switch) -> SideSwitch {
        let others = (switch.is_leaf && switch.has_roles).then_some(PortRole::Edge);
        SideSwitch::new(switch.id, |port| switch.roles.get(&port).copied().or(others))
    }

    fn role(&self, port: Port) -> Option<PortRole> {
        self.roles.iter().find(|(low, high, _)| (low..=high).contains(&&port)).map(|it| it.2)
    }
}

/// The ports up to `last`, in runs that have one value.
pub(super) fn runs<T: PartialEq>(
    last: Port,
    value_of: impl Fn(Port) -> T,
) -> impl Iterator<Item = (Port, Port, T)> {
    let mut runs: Vec<(Port, Port, T)> = Vec::new();
    for port in 0..=last {
        match (runs.last_mut(), value_of(port)) {
            (Some((_, high, known)), value) if *known == value => *high = port,
            (_, value) => runs.push((port, port, value)),
        }
    }
    runs.into_iter()
}

impl Side {
    pub(super) fn of(design: &Design) -> Side {
        let Design { plan, wire, policy, layout, .. } = *design;
        let request = design.framing.request;
        let properties = request.monitors.iter().enumerate().map(|(at, it)| SideProperty {
            name: it.name.clone(),
            can_reject: policy.rejecting.contains(&at),
            rollout: request.rollout_of(at),
        });
        let switches = request.topology.switches.iter().filter(|it| it.is_linked());
        Side {
            build: layout.build,
            encapsulation: wire.encapsulation,
            ether_type: wire.ether_type,
            stamp: wire.fabric,
            special_types: design.framing.special_types.into_iter().flatten().collect(),
            max_hops: plan.max_hops(),
            properties: properties.collect(),
            statements: layout.statements[statement_index(0)..].to_vec(),
            switches: switches.map(|it| (it.name.clone(), SideSwitch::of(it))).collect(),
            machine: StoredMachine::new(plan, request.topology),
        }
    }

    pub fn role(&self, switch: &str, port: Port) -> Option<PortRole> {
        self.switches.get(switch)?.role(port)
    }

    pub fn fails_closed(&self) -> bool {
        self.properties.iter().any(|it| it.can_reject && it.rollout == Rollout::Enforce)
    }

    /// Whether a switch takes the other's telemetry for this one's.
    pub fn has_stamp_of(&self, other: &Side) -> bool {
        self.stamp == other.stamp
    }
}
