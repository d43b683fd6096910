//! The build that switches run during an upgrade. It has the checkers of several builds, its sides, and
//! tells their packets apart by the stamp.
//!
//! Each side keeps its own port roles. Entries say which side starts the trace of a frame that has no
//! stamp. Side 0 is no checker at all, and leaves every packet alone.

use std::ops::Range;

use serde_json::Value;

use super::edit::TypePattern;
use super::negotiate::Backends;
use super::stored::Side;
use super::wire::stamp_cases;
use super::{Build, Request, Rollout, build, statement_index};
use crate::monitor::{Alert, Monitor};
use crate::network::topology::{Port, PortRole, Topology};
use crate::place::{self, Bridged, MAX_HOPS};
use crate::report::Layout;
use crate::source::{Context, Diagnostic, Reported, Span};

/// The side of a switch with no checker.
pub const UNCHECKED: u8 = 0;

/// The highest port that a frame can arrive by.
pub const LAST_PORT: Port = 511;

#[derive(Clone)]
pub struct Bridge {
    /// The first has the number 1. They share their encapsulation and EtherType.
    pub sides: Vec<Side>,
    /// For each switch of the topology and each port, the side that takes a frame with no stamp.
    pub starts: Vec<Vec<u8>>,
}

/// A bridge, and how its machine is made up.
pub struct BridgeDesign<'a> {
    pub bridge: &'a Bridge,
    /// The positions of each side's states.
    pub states: Vec<Range<usize>>,
}

impl Bridge {
    pub fn role(&self, side: u8, switch: &str, port: Port) -> Option<PortRole> {
        match side {
            UNCHECKED => Some(PortRole::Exempt),
            _ => self.sides[usize::from(side) - 1].role(switch, port),
        }
    }

    /// With [`UNCHECKED`].
    pub(super) fn numbers(&self) -> impl Iterator<Item = u8> + Clone + use<> {
        UNCHECKED..=self.sides.len() as u8
    }

    /// What a parser can find on a frame: no stamp, that of each side, and each side's mark of a
    /// controller's packet.
    pub(super) fn stamp_numbers(&self) -> impl Iterator<Item = u8> + Clone + use<> {
        UNCHECKED..=2 * self.sides.len() as u8
    }

    /// The side of a frame with the stamp of this number, and what its port is to that side.
    pub(super) fn arrival(
        &self,
        topology: &Topology,
        switch: usize,
        stamp: u8,
        port: Port,
    ) -> (u8, Option<PortRole>) {
        let (name, start) =
            (&topology.switches[switch].name, self.starts[switch][usize::from(port)]);
        let is_fabric = |side: u8| self.role(side, name, port) == Some(PortRole::Fabric);
        let side = match stamp.checked_sub(self.sides.len() as u8) {
            // A side that does not fail closed may have lost this frame's telemetry on the way.
            _ if stamp == UNCHECKED && is_fabric(start) => {
                let is_open = |side: &u8| {
                    is_fabric(*side) && !self.sides[usize::from(*side) - 1].fails_closed()
                };
                self.numbers().find(is_open).unwrap_or(start)
            }
            _ if stamp == UNCHECKED => start,
            None | Some(0) => stamp,
            // Sides of one length share their mark, which turns over with the port.
            Some(own) => {
                let mark = |side: u8| {
                    self.sides.get(usize::from(side).checked_sub(1)?).map(|it| it.stamp.class())
                };
                let may_send = |&side: &u8| mark(side) == mark(own) && is_fabric(side);
                [start].into_iter().chain(self.numbers()).find(may_send).unwrap_or(own)
            }
        };
        (side, self.role(side, name, port))
    }

    /// The side of each property.
    pub(super) fn owners(&self) -> Vec<u8> {
        let sides = self.sides.iter().zip(1..);
        sides.flat_map(|(side, number)| side.properties.iter().map(move |_| number)).collect()
    }

    /// The most that a frame grows.
    pub(super) fn telemetry_bytes(&self) -> usize {
        self.sides.iter().map(|it| it.stamp.bytes).max().unwrap_or(0)
    }

    /// Gives the report's statements back the words of their own builds.
    pub(super) fn describe(&self, layout: &mut Layout) {
        let own = self.sides.iter().flat_map(|side| &side.statements);
        for (statement, own) in layout.statements[statement_index(0)..].iter_mut().zip(own) {
            statement.property.clone_from(&own.property);
            statement.place.clone_from(&own.place);
            statement.message.clone_from(&own.message);
        }
    }

    /// Each stamp of the encapsulation that the sides share, for the templates of parsers.
    pub(super) fn stamps(&self) -> Vec<Value> {
        stamp_cases(&Vec::from_iter(self.sides.iter().map(|it| it.stamp)), |it| Some(*it))
    }

    /// Refuses programs that cannot take off the tag which a side gives its usual frames.
    pub(super) fn check_tags(
        &self,
        special_types: Option<&[TypePattern]>,
    ) -> Result<(), Diagnostic> {
        let is_read = |side: &Side| {
            special_types.is_some_and(|all| all.iter().all(|it| side.special_types.contains(it)))
        };
        match self.sides.iter().find(|it| it.stamp.as_tag().is_some() && !is_read(it)) {
            Some(side) => Err(Diagnostic::error(format!(
                "the programs cannot read the tag of build {:08x}",
                side.build
            ))
            .hint("first upgrade with the running programs and `--encapsulation prefix`")),
            None => Ok(()),
        }
    }

    /// All that a back end needs to know of each property, now that it has been placed.
    fn monitors(&self, span: Span) -> Vec<Monitor> {
        let properties = self.sides.iter().flat_map(|it| &it.properties).zip(self.owners());
        let monitors = properties.map(|(property, side)| Monitor {
            name: format!("{}_{side}", property.name),
            variables: Vec::new(),
            statics: Vec::new(),
            sensors: Vec::new(),
            fields: Vec::new(),
            alerts: vec![Alert {
                rejects: property.can_reject,
                message: None,
                values: Vec::new(),
                span,
            }],
            when: None,
            init: Vec::new(),
            checker: Vec::new(),
            reads_dropped: None,
            span,
        });
        monitors.collect()
    }
}

/// `request` gives the network and the forwarding programs, and no more.
pub fn compile(cx: &mut Context, request: &Request, bridge: &Bridge) -> Result<Build, Reported> {
    let builds: Vec<String> = bridge.sides.iter().map(|it| format!("{:08x}", it.build)).collect();
    let text = format!("the properties of builds {}", builds.join(" and "));
    let span = Span::new(cx.sources.add("the bridge", &text), 0..text.len());

    // One program serves every role of every side, and leaves check for their hosts meanwhile.
    let mut topology = request.topology.clone();
    topology.check_on_leaves(|_| true);
    (topology.checkers, topology.shares_programs) = (Vec::new(), true);
    let properties = bridge.sides.iter().flat_map(|it| &it.properties);
    let rollout: Vec<Rollout> = properties.map(|it| it.rollout).collect();
    let request = &Request {
        monitors: &bridge.monitors(span),
        topology: &topology,
        nics: &[],
        ether_type: bridge.sides[0].ether_type,
        encapsulation: Some(bridge.sides[0].encapsulation),
        int: None,
        rollout: &rollout,
        previous: None,
        taken_stamps: &[],
        bridge: Some(bridge),
        ..*request
    };
    let sides = bridge.sides.iter().map(|Side { machine, stamp, .. }| Bridged {
        machine,
        padding: (stamp.padding, stamp.padding_bits),
    });
    let max_hops = bridge.sides.iter().map(|it| it.max_hops).max().unwrap_or(MAX_HOPS);
    let damaged = || Diagnostic::error(format!("the output folder's record of {text} is damaged"));
    let placed = place::bridge(&Vec::from_iter(sides), &topology, max_hops, span);
    let (plan, states) = cx.check(placed.ok_or_else(damaged))?;
    let backends = cx.check(Backends::new(request))?;
    build::generate(cx, &backends, &plan, None, Some(&BridgeDesign { bridge, states }))
}
