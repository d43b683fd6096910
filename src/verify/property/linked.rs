//! What a proof of linked code needs of a property, besides its verdicts.

use super::statement::{Hop, Visitor};
use super::{Cause, SymbolicChecker, Trace};
use crate::verify::logic::Bit;
use crate::verify::switch::{Departure, Fate};
use crate::verify::walk::Visit;

impl Trace {
    pub fn bits_mut(&mut self) -> impl Iterator<Item = &mut Bit> {
        let items = self.variables.iter_mut().flat_map(|list| &mut list.0);
        items
            .flat_map(|(is_present, item)| item.iter_mut().chain([is_present]))
            .chain([&mut self.is_running])
    }
}

impl SymbolicChecker<'_> {
    pub fn reads_drops(&self, property: usize) -> bool {
        self.properties[property].monitor.reads_dropped.is_some()
    }

    /// The packets that a property would reject or overflow on, if this hop were their last.
    pub fn would_stop(
        &mut self,
        property: usize,
        visit: &Visit,
        departure: &Departure,
        trace: &Trace,
    ) -> Bit {
        let Fate::Sent { port, .. } = &departure.fate else { return Bit::FALSE };
        let arriving = Hop::arriving(visit, &departure.arrived, departure.path.when);
        let hop = Hop { leaving: &departure.path.memory, egress_port: port.clone(), ..arriving };
        let (logic, known, mut trace) = (&self.symbolic.logic, self.breaches.len(), trace.clone());
        if visit.hops == 1 {
            let is_chosen = Visitor::new(self, property, &hop, &mut trace).when();
            trace.is_running = logic.and(trace.is_running, is_chosen);
        }
        Visitor::new(self, property, &hop, &mut trace).run();
        let alerts = &self.properties[property].monitor.alerts;
        let stops = self.breaches.drain(known..).filter(|breach| match breach.cause {
            Cause::Alert(id) => alerts[id.0].rejects,
            cause => matches!(cause, Cause::Overflow(_)),
        });
        logic.any(stops.map(|it| it.when))
    }
}
