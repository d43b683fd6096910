//! Generated code, linking and entries. Each target is a folder behind `interface::Backend`.

pub mod bridge;
mod build;
mod compare;
mod compare_text;
mod constants;
mod dissector;
mod edit;
mod fields;
pub mod hosts;
mod identity;
pub mod int;
mod interface;
mod layout;
mod manifest;
mod names;
mod negotiate;
pub mod pna;
pub mod policy;
mod prefixes;
pub mod stamp;
mod statics;
mod stored;
mod tables;
mod targets;
mod templates;
mod tofino;
mod v1model;
mod wire;
pub mod xdp;

pub use build::compile;
pub use compare::{Comparison, Possibility, compare};
pub use dissector::dissector;
pub use fields::{FieldsOfAny, ProgramFields};
pub use interface::HostEntries;
pub use layout::statement_index;
pub use manifest::{
    ControlObjects, Encapsulation, HostEntry, MANIFEST_VERSION, Manifest, SwitchEntry,
    TelemetryField,
};
pub use stored::{STORED_BUILD_VERSION, Side, SideSwitch, StoredBuild};
pub use tables::{Output, TableLayout};
pub use targets::{define_macros, device_of};

use serde::{Deserialize, Serialize};

use crate::monitor::Monitor;
use crate::network::entries::{Command, MeterRate};
use crate::network::topology::{Device, Topology};
use crate::network::values::Values;
use crate::p4::Parsed;
use crate::place::{MaxHops, Mode, Static};

/// The MTU of hosts' links. The fabric's must be larger by the telemetry.
pub const USUAL_MTU: usize = 1500;

/// IEEE 802 sets this EtherType aside for local experiments.
pub const DEFAULT_ETHER_TYPE: u16 = 0x88B5;

/// What a property does when it fires. It is an entry, so it can change while switches run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rollout {
    /// Nothing. The telemetry is still kept, so that switches can change over one by one.
    Off = 0,
    /// Reports and counts.
    Monitor = 1,
    /// Also drops.
    #[default]
    Enforce = 2,
}

/// A forwarding program.
pub struct Forwarding<'a> {
    /// The stem of its file's name.
    pub name: String,
    pub parsed: &'a Parsed,
    pub device: Device,
}

pub struct SwitchInput<'a> {
    /// Its position in [`Request::programs`].
    pub program: usize,
    /// The user's own entries.
    pub commands: &'a [Command],
}

/// Everything that a build is made from.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub monitors: &'a [Monitor],
    pub topology: &'a Topology,
    pub values: &'a Values,
    /// Empty only where every switch adds INT by itself.
    pub programs: &'a [Forwarding<'a>],
    /// By position in the topology; absent for an unchecked switch.
    pub switches: &'a [Option<SwitchInput<'a>>],
    /// The NICs' own programs, by position among the topology's checkers.
    pub nics: &'a [Option<&'a Parsed>],
    pub mode: Mode,
    pub max_hops: MaxHops,
    pub ether_type: u16,
    /// Chosen from the programs if absent.
    pub encapsulation: Option<Encapsulation>,
    /// Present if the trace is a standard INT stack.
    pub int: Option<&'a int::Options>,
    /// For each property; one that is left out is enforced.
    pub rollout: &'a [Rollout],
    /// Reports a second from each switch; no limit if absent.
    pub report_rate: Option<u32>,
    /// The manifest being replaced, whose codes are kept.
    pub previous: Option<&'a Manifest>,
    /// Stamps that running builds have, and that this one must not.
    pub taken_stamps: &'a [stamp::Stamp],
    /// Takes the place of the properties.
    pub bridge: Option<&'a bridge::Bridge>,
    /// Passes whose result goes into [`Build::printed`].
    pub print_after: &'a [String],
}

impl Request<'_> {
    fn rollout_of(&self, property: usize) -> Rollout {
        self.rollout.get(property).copied().unwrap_or_default()
    }

    /// Has `meter` let through so many reports a second, after a burst of ten seconds' worth.
    fn limit_reports(&self, meter: String) -> Option<Command> {
        let rate = self.report_rate?;
        let limit = MeterRate { rate: f64::from(rate) / 1e6, burst: rate.saturating_mul(10) };
        Some(Command::MeterSetRates { meter, index: Some(0), rates: vec![limit; 2] })
    }
}

pub struct Build {
    pub manifest: Manifest,
    pub programs: Vec<File>,
    /// By position in the topology; absent for an unchecked switch.
    pub switches: Vec<Option<SwitchBuild>>,
    /// Absent if no host has a checker.
    pub hosts: Option<hosts::HostsBuild>,
    /// Whether something travels for each hop, so that `max_hops` bounds the paths.
    pub carries_items: bool,
    /// What an [`Output`] counts among.
    pub statics: Vec<Static>,
    pub stored: StoredBuild,
    pub printed: String,
}

#[derive(Clone)]
pub struct File {
    pub file_name: String,
    pub text: String,
}

pub struct SwitchBuild {
    /// Its position in [`Build::programs`].
    pub program: usize,
    /// The checker's entries and the mirror session, to load after the user's own.
    pub commands: Vec<Command>,
    /// The tables of statics, where `tpc snapshot` can read them.
    pub tables: Vec<TableLayout>,
}
