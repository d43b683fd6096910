//! What fires, drops and counts. It is decided here, once, and every target renders it.

use super::{Request, Rollout};
use crate::backend::int::OnUnknown;
use crate::network::topology::PortRole;
use crate::place::{Check, StatementKind, Workspace};
use crate::report::Kind;

/// What a frame turns out to carry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    Nothing,
    /// Nothing, and it is of a kind that the project exempts by name.
    ExemptKind,
    /// Telemetry that cannot be removed.
    CutShort,
    /// The mark of a controller's packet.
    ExemptMark,
    /// Another build's telemetry.
    Foreign,
    /// This build's, with a value that it cannot have.
    Impossible,
    Trace,
}

/// Why a packet is not judged. These are the first statements of every report, in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Forged,
    Malformed,
    Untracked,
    Unconfigured,
    Foreign,
    Exempt,
}

/// What a switch or a host makes of a packet as it comes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Fault(Fault),
    /// A controller sent it, so nothing fires on its whole path.
    NotJudged,
    TraceStarts,
    TraceGoesOn,
}

impl Fault {
    pub const ALL: [Fault; 6] = [
        Fault::Forged,
        Fault::Malformed,
        Fault::Untracked,
        Fault::Unconfigured,
        Fault::Foreign,
        Fault::Exempt,
    ];

    pub fn kind(self) -> Kind {
        match self {
            Fault::Forged => Kind::Forged,
            Fault::Malformed => Kind::Malformed,
            Fault::Untracked => Kind::Untracked,
            Fault::Unconfigured => Kind::Unconfigured,
            Fault::Foreign => Kind::Foreign,
            Fault::Exempt => Kind::Exempt,
        }
    }

    /// Its position among the report's statements.
    pub fn index(self) -> usize {
        self as usize
    }

    pub fn drops(self) -> Drops {
        match self {
            Fault::Forged | Fault::Malformed => Drops::Always,
            Fault::Untracked | Fault::Unconfigured | Fault::Foreign => Drops::IfFailingClosed,
            Fault::Exempt => Drops::Never,
        }
    }

    /// Every fault is counted.
    pub fn is_reported(self) -> bool {
        self != Fault::Exempt
    }
}

impl Arrival {
    /// The port decides whether a trace starts; the frame never does. A host is on a fabric port.
    pub fn of(port: Option<PortRole>, carried: Carried) -> Arrival {
        Arrival::Fault(match (port, carried) {
            (Some(PortRole::Edge), Carried::Nothing) => return Arrival::TraceStarts,
            (Some(PortRole::Edge | PortRole::Fabric), Carried::ExemptKind) => Fault::Exempt,
            (Some(PortRole::Edge), _) => Fault::Forged,
            (_, Carried::CutShort) => Fault::Malformed,
            (None, _) => Fault::Unconfigured,
            (Some(PortRole::Exempt), _) | (_, Carried::ExemptMark) => return Arrival::NotJudged,
            (_, Carried::Nothing) => Fault::Untracked,
            (_, Carried::Foreign) => Fault::Foreign,
            (_, Carried::Impossible) => Fault::Malformed,
            (_, Carried::Trace) => return Arrival::TraceGoesOn,
        })
    }

    /// Whether leaving by a port with no role, or meeting no configuration, is a further fault.
    pub fn needs_a_role(self) -> bool {
        !matches!(self, Arrival::NotJudged | Arrival::Fault(Fault::Unconfigured))
    }
}

/// When a statement that fires drops the packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drops {
    Never,
    Always,
    /// Where the property of this number is enforced.
    IfEnforced(usize),
    /// Where any property that can `reject` is.
    IfFailingClosed,
}

/// A property's statement. It fires unless the property is off, and is then counted and reported.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub property: usize,
    pub drops: Drops,
}

#[derive(Debug, Clone)]
pub struct Policy {
    /// The properties that can `reject`.
    pub rejecting: Vec<usize>,
    /// Whether a checker with no entries fails closed. It cannot know its rollout, so it follows the
    /// one that it was compiled with.
    pub starts_closed: bool,
    /// In a bridge, the side of each property. It drops no packet of another checker.
    pub sides: Vec<u8>,
    forwards_unknown: bool,
}

impl Policy {
    pub fn new(request: &Request) -> Policy {
        let can_reject = |&at: &usize| request.monitors[at].alerts.iter().any(|it| it.rejects);
        let rejecting: Vec<usize> = (0..request.monitors.len()).filter(can_reject).collect();
        Policy {
            starts_closed: rejecting.iter().any(|&it| request.rollout_of(it) == Rollout::Enforce),
            forwards_unknown: request.int.is_some_and(|it| it.unknown == OnUnknown::Forward),
            sides: request.bridge.map(|it| it.owners()).unwrap_or_default(),
            rejecting,
        }
    }

    pub fn rule(&self, space: &Workspace, check: &Check) -> Rule {
        let statement = &space.catalog.statements[check.statement];
        let property = statement.property;
        let drops = match statement.outcome {
            StatementKind::Reject => true,
            StatementKind::Report => false,
            StatementKind::Overflow => self.rejecting.contains(&property),
            StatementKind::Unknown => self.rejecting.contains(&property) && !self.forwards_unknown,
        };
        Rule { property, drops: if drops { Drops::IfEnforced(property) } else { Drops::Never } }
    }

    /// The properties of which one must be enforced for a statement to drop. None if it always does.
    pub fn enforcers(&self, drops: Drops) -> Option<Vec<usize>> {
        match drops {
            Drops::Always => None,
            Drops::Never => Some(Vec::new()),
            Drops::IfEnforced(property) => Some(vec![property]),
            Drops::IfFailingClosed => Some(self.rejecting.clone()),
        }
    }
}
