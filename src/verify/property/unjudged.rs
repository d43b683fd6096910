//! The ways in which a packet gets past a property without being judged.

use super::departure::has_role;
use super::statement::{Hop, Visitor};
use super::{Breach, Cause, SymbolicChecker, Trace};
use crate::network::topology::PortRole;
use crate::verify::logic::Bit;
use crate::verify::switch::Drop;
use crate::verify::walk::{End, Ending, Visit};

/// Ethernet's least, without the frame check sequence.
const MIN_FRAME_BYTES: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unjudged {
    /// It comes to its first checked switch by a fabric port.
    Untracked,
    /// It leaves a transit switch by a port that the topology omits.
    NoRole,
    /// It leaves the network from an unchecked switch, with no last hop.
    NoLastHop,
    /// It comes back in by an edge port, which starts another trace.
    Reentry,
    /// It is dropped out of the checker's sight, and the property would fire on such a drop.
    Lost(Drop),
    /// It leaves by a port with no link, and the property would fire if that were a drop.
    Unlinked,
}

impl SymbolicChecker<'_> {
    /// The frames that a first switch's parser refuses, but which no Ethernet port would hand it.
    pub(super) fn is_runt(&self, visit: &Visit, reason: Drop) -> Bit {
        match (reason, visit.hops) {
            (Drop::Parser, 1) => !visit.arrival.frame.has_bytes(self.symbolic, MIN_FRAME_BYTES),
            _ => Bit::FALSE,
        }
    }

    pub(super) fn doubt_reentry(&mut self, visit: &Visit) {
        let (symbolic, topology) = (self.symbolic, self.net.topology);
        if visit.hops > 1 && self.has_unchecked_switch {
            let from_edge = has_role(
                symbolic,
                &topology.switches[visit.switch],
                &visit.arrival.port,
                PortRole::Edge,
            );
            let when = symbolic.logic.and(visit.arrival.when, from_edge);
            for property in 0..self.properties.len() {
                self.mark_unknown(property, Cause::Unjudged(Unjudged::Reentry), when, visit);
            }
        }
    }

    /// A port with no link may be an uplink, or may lead nowhere. A property that looks for drops
    /// must hold either way.
    pub(super) fn doubt_unlinked_port(
        &mut self,
        property: usize,
        hop: &Hop,
        to_link: Bit,
        trace: &Trace,
    ) {
        if self.properties[property].monitor.reads_dropped.is_none() {
            return;
        }
        let when = self.symbolic.logic.and(hop.when, !to_link);
        if self.symbolic.logic.may(when) {
            let dropped = Hop { unjudged: Some(Unjudged::Unlinked), ..hop.dropped(when) };
            Visitor::new(self, property, &dropped, &mut trace.clone()).run();
        }
    }

    /// Doubts the packets that have left the network while a property still awaited their last hop.
    pub fn mark_unfinished_unknown(&mut self, endings: &[Ending<Vec<Trace>>]) {
        for &Ending { when, switch, hops, end, ref path_state, .. } in endings {
            if hops == 0 || self.net.topology.switches[switch].checked {
                continue;
            }
            let unjudged = match end {
                End::Dropped(Drop::LinkDown) => Unjudged::Lost(Drop::LinkDown),
                End::Dropped(_) => continue,
                End::Host(_) | End::Left => Unjudged::NoLastHop,
            };
            let awaiting = path_state.iter().enumerate().filter(|(property, _)| {
                unjudged == Unjudged::NoLastHop
                    || self.properties[*property].monitor.reads_dropped.is_some()
            });
            let doubts = awaiting.map(|(property, trace)| {
                let when = self.symbolic.logic.and(when, trace.is_running);
                Breach { property, cause: Cause::Unjudged(unjudged), when, switch, hops }
            });
            self.doubts.extend(doubts);
        }
    }
}
