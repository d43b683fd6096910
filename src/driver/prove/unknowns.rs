//! What keeps a claim from holding although none of its statements fires.

use std::collections::BTreeMap;

use super::claims::Proof;
use super::report::Claim;
use crate::monitor::Type;
use crate::report::Kind;
use crate::source::{Context, Reported};
use crate::verify::Witness;
use crate::verify::logic::Bit;
use crate::verify::property::{Breach, Cause, Property, SymbolicChecker, Unjudged};
use crate::verify::switch::Drop;
use crate::verify::walk::End;

impl Proof<'_> {
    fn doubts_by_cause(&self, property: usize) -> BTreeMap<Cause, Vec<&Breach>> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for doubt in self.judge.doubts.iter().filter(|it| it.property == property) {
            by_cause.entry(doubt.cause).or_default().push(doubt);
        }
        by_cause
    }

    /// Tries on the linked checker the longest paths that are over `max_hops` and do not loop.
    /// Whether a trace overflows depends on its placement, which only the checker knows.
    pub(super) fn examine_long_paths(
        &mut self,
        cx: &mut Context,
        claim: &mut Claim,
        property: usize,
    ) -> Result<(), Reported> {
        let (logic, mut longest) = (&self.symbolic.logic, None);
        for (cause, by_hops) in self.long_paths(property).into_iter().rev() {
            // A checker at the edge sees only the packets that get there.
            for among in [self.walk.delivered(self.symbolic), Bit::TRUE] {
                let among = logic.and(among, !self.walk.looping);
                let found = by_hops.iter().rev().find_map(|(&hops, whens)| {
                    let when = logic.and(among, logic.any(whens.iter().copied()));
                    Some((hops, self.find(claim, when)?))
                });
                let Some((hops, witness)) = found else { continue };
                let Some(shown) = self.confirm(cx, claim, Some((property, cause)), &witness)?
                else {
                    return Ok(());
                };
                // With no such state, the simulator has taken another path.
                let is_untried = !witness.state.is_empty();
                if longest.as_ref().is_none_or(|(known, _)| *known < (is_untried, hops)) {
                    longest = Some(((is_untried, hops), shown));
                }
            }
        }
        let Some(((is_untried, hops), shown)) = longest else { return Ok(()) };
        // By default counters hold any path with no loop. Sized for less, other packets may fill them.
        let is_unsure = is_untried || self.subject.project.settings.max_hops.is_some();
        if self.manifest.is_none() || is_unsure && self.can_overflow(&claim.name) {
            claim.mark_unknown(format!("a path of {hops} switches may overflow the trace"));
            claim.suspects.push(shown);
        }
        Ok(())
    }

    /// The packets at each number of switches.
    fn long_paths(&self, property: usize) -> BTreeMap<Cause, BTreeMap<usize, Vec<Bit>>> {
        let mut found = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for doubt in self.judge.doubts.iter().filter(|it| it.property == property) {
            if let Cause::LongPath(_) = doubt.cause {
                found
                    .entry(doubt.cause)
                    .or_default()
                    .entry(doubt.hops)
                    .or_default()
                    .push(doubt.when);
            }
        }
        found
    }

    /// Whether the linked property has any way to.
    pub(super) fn can_overflow(&self, name: &str) -> bool {
        let statements = self.manifest.iter().flat_map(|it| &it.report.statements);
        let mut own = statements.filter(|it| it.property.as_deref() == Some(name));
        own.any(|it| matches!(it.kind, Kind::Overflow | Kind::Unknown))
    }

    pub(super) fn examine_unjudged(&self, cx: &Context, claim: &mut Claim, property: usize) {
        let logic = &self.symbolic.logic;
        for (cause, doubts) in self.doubts_by_cause(property) {
            let Cause::Unjudged(unjudged) = cause else { continue };
            let Some(witness) =
                self.find(claim, self.symbolic.one_of(doubts.iter().map(|it| it.when)))
            else {
                continue;
            };
            let mut shown = self.show(cx, Some((property, cause)), &witness);
            let met = doubts.iter().find(|it| witness.solution.holds(logic, it.when));
            shown.reason = met.map(|it| self.explain(unjudged, it.switch, &witness));
            claim.mark_unknown("some packets get past the check".to_owned());
            claim.suspects.push(shown);
        }
    }

    fn explain(
        &self,
        unjudged: Unjudged,
        switch: usize,
        Witness { solution, .. }: &Witness,
    ) -> String {
        let (logic, name) = (&self.symbolic.logic, &self.net.topology.switches[switch].name);
        let mut left =
            self.walk.endings.iter().filter(|it| it.end == End::Left && it.switch == switch);
        let sent = left.find(|it| solution.holds(logic, it.when)).and_then(|it| it.sent.as_ref());
        let port = sent.map_or(0, |(port, _)| solution.count(logic, port));
        let unseen = "where no checker sees the drop";
        match unjudged {
            Unjudged::Untracked => {
                format!("it enters at {name} by a fabric port, so it has no trace")
            }
            Unjudged::NoRole => {
                format!("it leaves {name} by port {port}, which has no link and so no role")
            }
            Unjudged::NoLastHop => {
                format!("it leaves the network from {name}, which is not checked")
            }
            Unjudged::Reentry => {
                format!(
                    "it comes back to {name} by an edge port, and its second trace is not followed"
                )
            }
            Unjudged::Unlinked => format!("it leaves {name} by port {port}, which has no link"),
            Unjudged::Lost(Drop::EmptyGroup) => {
                format!("{name} sends it to a multicast group with no ports, {unseen}")
            }
            Unjudged::Lost(Drop::NoQueue) => {
                format!("{name} sends it to a queue that is missing or has no depth, {unseen}")
            }
            Unjudged::Lost(Drop::LinkDown) => {
                format!("{name}, which is not checked, sends it into a failed link")
            }
            Unjudged::Lost(Drop::Parser) => format!("{name} drops it in the parser, {unseen}"),
            Unjudged::Lost(_) => format!("it fails an `assert` or `assume` at {name}, {unseen}"),
        }
    }

    /// Why it says nothing that a property never fires, if that is so.
    pub(super) fn why_vacuous(&self, at: usize) -> Option<String> {
        if self.judge.is_reached(at) {
            return unset_static(&self.properties[at]);
        }
        let alone =
            &mut SymbolicChecker::new(self.symbolic, self.net, &self.properties[at..=at], 1);
        let cause = if !self.net.topology.switches.iter().any(|it| it.checked) {
            "no switch is checked"
        } else if !alone.admitted(self.sent).iter().any(|it| self.symbolic.is_possible(it.1)) {
            "none meets its `when`"
        } else if self.net.has_no_entries() {
            "the switches have no entries"
        } else if self.walk.deliveries().any(|it| self.symbolic.is_possible(it)) {
            "none that it applies to is delivered to a host"
        } else {
            "none is delivered to a host"
        };
        Some(format!("no packet reaches the check: {cause}"))
    }

    pub(super) fn why_nothing_is_forwarded(&self) -> Option<String> {
        let cause = if self.net.has_no_entries() { ": the switches have no entries" } else { "" };
        (!self.walk.forwards(self.symbolic))
            .then(|| format!("no packet is forwarded over a link{cause}"))
    }
}

/// A set, dict or list that is declared may well be empty. Any other static was meant to be given.
pub(super) fn unset_static(property: &Property) -> Option<String> {
    let mut statics = property.monitor.statics.iter().zip(&property.statics);
    let (unset, _) = statics.find(|(it, values)| {
        let is_scalar = it.ty.keys.is_empty() && matches!(it.ty.value, Type::Scalar(_));
        values.default.is_none() && values.switches.is_empty() && (is_scalar || !it.is_declared)
    })?;
    Some(format!("`{}` has no value on any switch", unset.name))
}
