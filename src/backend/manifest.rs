//! `manifest.json`: what was built, and what each switch must load.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
use crate::network::topology::Checker;
use crate::place::Placement;
use crate::report::Layout;

pub const MANIFEST_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub target: String,
    pub max_hops: u32,
    /// The most that a frame grows on a fabric link.
    pub telemetry_bytes: usize,
    /// How much a usual frame does, where only the others get the prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag_bytes: Option<usize>,
    pub encapsulation: Encapsulation,
    pub ether_type: u16,
    /// What every added name starts with.
    pub prefix: String,
    pub mirror_session: u32,
    /// The counter with a cell for each of the report's statements.
    pub counter: String,
    /// The meter that limits reports.
    pub meter: String,
    /// Those of the switches that `deploy` writes to, if there are any.
    #[serde(default, skip_serializing_if = "ControlObjects::is_empty")]
    pub objects: ControlObjects,
    pub properties: IndexMap<String, PropertyEntry>,
    pub switches: IndexMap<String, SwitchEntry>,
    /// The hosts that check their own packets.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub hosts: IndexMap<String, HostEntry>,
    /// What those hosts get in place of the telemetry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hand_off: Option<HandOff>,
    /// What the nodes must agree on, where the telemetry is INT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub int: Option<super::int::Setup>,
    /// What follows the telemetry's EtherType. Absent with INT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
    /// The fields that follow that, in order.
    pub telemetry: Vec<TelemetryField>,
    pub report: Layout,
}

/// The checker's tables and actions, by the names that a control plane knows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ControlObjects {
    /// The tables that give each port its role.
    pub ingress_ports: String,
    pub egress_ports: String,
    /// The action of the latter for a port with no role.
    pub no_role: String,
    /// The table whose default action has the switch's id as its first argument.
    pub config: String,
    /// That action's parameter for each property's rollout.
    pub rollouts: Vec<String>,
}

impl ControlObjects {
    fn is_empty(&self) -> bool {
        *self == ControlObjects::default()
    }
}

impl Manifest {
    pub fn parse(text: &str) -> serde_json::Result<Manifest> {
        let mut manifest: Manifest = serde_json::from_str(text)?;
        // A stored manifest may predate `objects`. Its switches can be read, but not deployed to.
        if manifest.objects.is_empty() && manifest.switches.values().any(|it| it.commands.is_some())
        {
            manifest.objects = super::v1model::objects(&manifest.prefix, Vec::new());
        }
        Ok(manifest)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encapsulation {
    Tag,
    Prefix,
    /// Only in a manifest: INT is linked round the prefix.
    Int,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PropertyEntry {
    pub mode: Placement,
    pub rollout: super::Rollout,
}

/// Paths are relative to the manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SwitchEntry {
    pub id: u16,
    pub program: String,
    /// Given where the switches are not all of the manifest's `target`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// BMv2's entries, in two formats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commands: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_json: Option<String>,
    /// Tofino's entries, as a script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bfrt: Option<String>,
    pub report_port: u16,
}

/// Paths are relative to the manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HostEntry {
    pub checker: Checker,
    /// Its leaf, and the leaf's port if the topology has links.
    pub switch: String,
    pub port: Option<u16>,
    pub program: String,
    pub entries: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HandOff {
    /// How much a frame grows on the link to a host with a checker.
    pub bytes: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<Stamp>,
    pub fields: Vec<TelemetryField>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TelemetryField {
    pub name: String,
    pub bits: u32,
    /// The report's code book, if the field holds a code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub codes: Option<String>,
}
