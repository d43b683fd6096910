//! What the roles of a switch's ports make of packets that leave it: judged, exempt or in doubt.

use super::reach::Passage;
use super::statement::{Hop, Visitor};
use super::{Breach, Cause, SymbolicChecker, Trace, Unjudged};
use crate::network::topology::{self, PortRole};
use crate::verify::SymbolicInputs;
use crate::verify::logic::Bit;
use crate::verify::switch::{Departure, Drop, Fate};
use crate::verify::walk::Visit;

/// When `port` has this role on a switch.
pub fn has_role(
    symbolic: &SymbolicInputs,
    switch: &topology::Switch,
    port: &[Bit],
    role: PortRole,
) -> Bit {
    let logic = &symbolic.logic;
    let is_other = role == PortRole::Edge && switch.is_leaf;
    let listed = switch.roles.iter().filter(|(_, it)| (**it == role) != is_other);
    let is_listed = logic.any(listed.map(|(&it, _)| logic.is(port, it)));
    if is_other { !is_listed } else { is_listed }
}

/// When the ports of a departure have each role.
struct Ports {
    is_exempt: Bit,
    /// On the first switch, the packet has come by a port that starts no trace.
    is_untracked: Bit,
    to_edge: Bit,
    to_no_role: Bit,
    to_link: Bit,
    to_failed_link: Bit,
}

impl SymbolicChecker<'_> {
    pub(super) fn judge_departure(
        &mut self,
        visit: &Visit,
        departure: &Departure,
        traces: &mut [Trace],
    ) {
        let mut hop = Hop::arriving(visit, &departure.arrived, departure.path.when);
        hop.leaving = &departure.path.memory;
        let ports = self.ports(visit, departure);
        match &departure.fate {
            Fate::Sent { port, .. } => {
                (hop.last_hop, hop.egress_port) = (ports.to_edge, port.clone())
            }
            Fate::Dropped(reason) => {
                hop.is_dropped = true;
                if !matches!(reason, Drop::Ingress | Drop::Egress) {
                    hop.unjudged = Some(Unjudged::Lost(*reason));
                    hop.when = self.symbolic.logic.and(hop.when, !self.is_runt(visit, *reason));
                }
            }
        }
        for (at, trace) in traces.iter_mut().enumerate() {
            if !hop.is_dropped || self.properties[at].monitor.reads_dropped.is_some() {
                self.judge(at, &hop, &ports, trace);
            }
        }
    }

    fn ports(&self, visit: &Visit, departure: &Departure) -> Ports {
        let (symbolic, logic) = (self.symbolic, &self.symbolic.logic);
        let (switch, when) = (&self.net.topology.switches[visit.switch], departure.path.when);
        // What is certain for these packets is made a constant, so that no gates are spent on it.
        let settled = |bit: Bit| match () {
            () if !logic.may(logic.and(when, bit)) => Bit::FALSE,
            () if !logic.may(logic.and(when, !bit)) => Bit::TRUE,
            () => bit,
        };
        let mut ports = Ports {
            is_exempt: Bit::FALSE,
            is_untracked: Bit::FALSE,
            to_edge: Bit::FALSE,
            to_no_role: Bit::FALSE,
            to_link: Bit::FALSE,
            to_failed_link: Bit::FALSE,
        };
        // The packets that have a role other than these, split into the exempt ones and the rest.
        let others = |port: &[Bit], has_usual: Bit| match settled(!has_usual) {
            Bit::FALSE => (Bit::FALSE, Bit::FALSE),
            other => {
                let is_exempt = has_role(symbolic, switch, port, PortRole::Exempt);
                (settled(logic.and(other, is_exempt)), settled(logic.and(other, !is_exempt)))
            }
        };
        if let Fate::Sent { port, .. } = &departure.fate {
            let [edge, fabric] =
                [PortRole::Edge, PortRole::Fabric].map(|it| has_role(symbolic, switch, port, it));
            let (is_exempt, to_no_role) = others(port, logic.or(edge, fabric));
            let to_link =
                logic.any(self.net.peers[visit.switch].keys().map(|&it| logic.is(port, it)));
            let to_failed_link = self.net.is_down(symbolic, visit.switch, port);
            let to_edge = settled(edge);
            ports = Ports { is_exempt, to_edge, to_no_role, to_link, to_failed_link, ..ports };
        }
        if visit.hops == 1 {
            let port = &visit.arrival.port;
            let (is_exempt, is_untracked) =
                others(port, has_role(symbolic, switch, port, PortRole::Edge));
            ports =
                Ports { is_exempt: logic.or(ports.is_exempt, is_exempt), is_untracked, ..ports };
        }
        ports
    }

    /// Runs one property on a departure.
    fn judge(&mut self, property: usize, hop: &Hop, ports: &Ports, trace: &mut Trace) {
        let logic = &self.symbolic.logic;
        trace.is_running = logic.and(trace.is_running, !ports.is_exempt);
        if hop.visit.hops == 1 {
            let is_chosen = Visitor::new(self, property, hop, trace).when();
            trace.is_running = logic.and(trace.is_running, is_chosen);
        }
        for (unjudged, which) in
            [(Unjudged::Untracked, ports.is_untracked), (Unjudged::NoRole, ports.to_no_role)]
        {
            let when = logic.and(hop.when, logic.and(trace.is_running, which));
            self.mark_unknown(property, Cause::Unjudged(unjudged), when, hop.visit);
            trace.is_running = logic.and(trace.is_running, !which);
        }
        let judged = logic.and(hop.when, trace.is_running);
        if hop.is_dropped && hop.unjudged.is_none() {
            self.passages[property].add(Passage::Dropped, judged);
        } else if !hop.is_dropped {
            let sent = logic.and(judged, ports.to_link);
            self.passages[property].add(Passage::Delivered, logic.and(sent, ports.to_edge));
            self.passages[property].add(Passage::Forwarded, logic.and(sent, !ports.to_edge));
            self.doubt_unlinked_port(property, hop, ports.to_link, trace);
            self.judge_loss(property, hop, ports.to_failed_link, trace);
        }
        if hop.visit.hops > self.max_hops as usize {
            self.mark_unknown(property, Cause::LongPath(None), judged, hop.visit);
        }
        Visitor::new(self, property, hop, trace).run();
        trace.is_running = logic.and(trace.is_running, !hop.last_hop);
    }

    /// The checker takes a packet for forwarded even if its link has failed. A property that looks
    /// for drops also gets it as dropped.
    fn judge_loss(&mut self, property: usize, hop: &Hop, to_failed_link: Bit, trace: &Trace) {
        let when = self.symbolic.logic.and(hop.when, to_failed_link);
        if self.properties[property].monitor.reads_dropped.is_some()
            && self.symbolic.logic.may(when)
        {
            let lost = Hop { is_lost: true, ..hop.dropped(when) };
            Visitor::new(self, property, &lost, &mut trace.clone()).run();
        }
    }

    pub(super) fn mark_unknown(&mut self, property: usize, cause: Cause, when: Bit, visit: &Visit) {
        if when != Bit::FALSE {
            let Visit { switch, hops, .. } = *visit;
            self.doubts.push(Breach { property, cause, when, switch, hops });
        }
    }
}
