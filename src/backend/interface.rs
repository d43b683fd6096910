//! What a target must provide, and what it is given.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::bridge::BridgeDesign;
use super::edit::TypePattern;
use super::policy::Policy;
use super::stamp::Saving;
use super::statics::StaticValues;
use super::wire::Wire;
use super::{ControlObjects, Encapsulation, File, Request, TableLayout, int, xdp};
use crate::network::entries::Command;
use crate::place::{Machine, Plan, Workspace};
use crate::report::Layout;
use crate::source::Diagnostic;

/// A target, together with the user's program that the checker goes into, if the target has one.
pub trait Backend {
    /// What a device computes: a switch's `Role`, or a host's `HostCheck`.
    type Check;
    /// What a device is loaded with: a [`SwitchLoad`] or a [`HostLoad`].
    type Load;

    /// What it asks of the whole network.
    fn constraints(&self) -> Constraints {
        Constraints::default()
    }

    /// Refuses a machine that it cannot run. Placement tries the other mode then.
    fn check(&self, _: &Framing, _: &Workspace, _: &Machine) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Changes the layout of reports, which all devices share, to one that it can send. A second
    /// call must change nothing more.
    fn align_report(&self, _: &Framing, _: &Plan, _: &mut Layout) {}

    /// One program for `members`, which are positions among the topology's switches or checkers.
    fn generate(
        &self,
        design: &Design,
        check: &Self::Check,
        members: &[usize],
    ) -> Result<Generated<Self::Load>, Diagnostic>;

    /// The names that `tpc deploy` needs, if it can reach these devices.
    fn objects(&self, _: &Design) -> Option<ControlObjects> {
        None
    }

    /// The register of each sensor, if an upgrade can carry them over.
    fn registers(&self, _: &Design) -> Option<Vec<String>> {
        None
    }

    /// What that program would cost, for `tpc plan`.
    fn measure(&self, _: &Design, _: &Self::Check, _members: &[usize]) -> Option<Size> {
        None
    }
}

pub const MAX_SPECIAL_TYPES: usize = 16;

#[derive(Default)]
pub struct Constraints {
    /// Why the tag encapsulation cannot be used.
    pub tag_obstacle: Option<Diagnostic>,
    /// If usual frames can have the tag all the same, the EtherTypes that make a frame unusual.
    pub special_types: Option<Vec<TypePattern>>,
    /// Why INT cannot.
    pub int_obstacle: Option<Diagnostic>,
    /// Whether a report must fit into the header of the program's own egress mirror.
    pub shares_mirror: bool,
    /// Whether its parser can branch only on bytes that are in the frame, such as the EtherType.
    pub needs_ether_type: bool,
    /// The mirror sessions that the program may name in its source.
    pub used_sessions: BTreeSet<u64>,
    /// Where to look for a free session, if the usual ones are out of range.
    pub first_session: Option<u64>,
}

/// What is settled before placement, from all the targets' constraints.
#[derive(Clone, Copy)]
pub struct Framing<'a> {
    pub request: &'a Request<'a>,
    pub encapsulation: Encapsulation,
    pub shares_mirror: bool,
    pub saving: Saving,
    /// Under [`Saving::Tag`], the EtherTypes that some parser looks ahead for.
    pub special_types: [Option<TypePattern>; MAX_SPECIAL_TYPES],
}

impl Framing<'_> {
    /// What links mostly carry.
    pub fn usual_encapsulation(&self) -> Encapsulation {
        if self.saving == Saving::Tag { Encapsulation::Tag } else { self.encapsulation }
    }

    /// Whether a build with the prefix also takes the tag for its own, or for that of a side.
    pub fn reads_tags(&self) -> bool {
        let mut sides = self.request.bridge.iter().flat_map(|it| &it.sides);
        self.saving == Saving::Tag || sides.any(|it| it.stamp.as_tag().is_some())
    }
}

/// All that is decided once, before any target renders it.
pub struct Design<'a> {
    pub framing: Framing<'a>,
    pub plan: &'a Plan,
    pub policy: &'a Policy,
    pub statics: &'a StaticValues,
    pub layout: &'a Layout,
    pub wire: Wire,
    pub int: Option<&'a int::Int>,
    pub bridge: Option<&'a BridgeDesign<'a>>,
    /// What every name that is added to a switch's program starts with.
    pub prefix: &'a str,
    pub mirror_session: u32,
}

pub struct Generated<L> {
    pub text: String,
    /// One for each member.
    pub loads: Vec<L>,
}

pub struct SwitchLoad {
    /// The checker's entries, to load after the user's own.
    pub commands: Vec<Command>,
    /// The tables of statics, where `tpc snapshot` can read them.
    pub tables: Vec<TableLayout>,
    pub files: EntryFiles,
}

/// The name of the switch's file in each format that it has.
#[derive(Default)]
pub struct EntryFiles {
    pub commands: Option<String>,
    pub runtime_json: Option<String>,
    pub bfrt: Option<String>,
}

pub struct HostLoad {
    pub entries: HostEntries,
    /// The one of `files` that the manifest names.
    pub entries_file: String,
    pub files: Vec<File>,
}

#[derive(Clone)]
pub enum HostEntries {
    /// For the tables of a P4 program.
    Commands(Vec<Command>),
    /// For the maps of a program in the kernel.
    Maps(Rc<xdp::Entries>),
}

/// The most on any one of the members.
pub struct Size {
    pub tables: usize,
    pub entries: usize,
    pub statements: usize,
}
