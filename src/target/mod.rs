//! Per target: generated P4, linking and entries.

mod manifest;

pub use manifest::{Encapsulation, Manifest, SwitchEntry};

use crate::monitor::Monitor;
use crate::network::entries::Command;
use crate::network::topology::Topology;
use crate::place::Mode;

/// Everything that a build is made from.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub monitors: &'a [Monitor],
    pub topology: &'a Topology,
    pub mode: Mode,
    pub max_hops: u32,
    pub ether_type: u16,
    /// Chosen from the programs if absent.
    pub encapsulation: Option<Encapsulation>,
    /// The manifest being replaced, whose codes are kept.
    pub previous: Option<&'a Manifest>,
    /// Passes whose result goes into [`Build::printed`].
    pub print_after: &'a [String],
}

pub struct Build {
    pub manifest: Manifest,
    pub programs: Vec<LinkedProgram>,
    /// By position in the topology; absent for an unchecked switch.
    pub switches: Vec<Option<SwitchBuild>>,
    pub printed: String,
}

pub struct LinkedProgram {
    pub file_name: String,
    pub text: String,
}

pub struct SwitchBuild {
    /// Its position in [`Build::programs`].
    pub program: usize,
    /// The checker's entries and the mirror session, to load after the user's own.
    pub commands: Vec<Command>,
}
