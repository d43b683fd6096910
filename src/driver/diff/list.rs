//! Taking the differences a class at a time, and replaying a witness of each.

use super::hosts::{Pairing, unlike_nic};
use super::report::{Difference, Example, Fate, Report};
use crate::driver::build::Builder;
use crate::driver::proof::{
    Answer, LinkName, Replay, Sent, Subject, link_names, why_cut, why_stopped, why_unconfirmed,
};
use crate::network::entries::{Unread, UnreadKind};
use crate::source::{Context, Reported};
use crate::verify::diff::{Comparison, PacketFate, Side};
use crate::verify::logic::Bit;
use crate::verify::{Finding, SymbolicInputs, Witness, classes};

pub struct DifferenceFinder<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub subjects: [&'a Subject; 2],
    pub pairing: &'a Pairing,
    pub comparison: &'a Comparison<'a>,
}

impl DifferenceFinder<'_> {
    /// With the frame of each witness.
    pub fn list(&self, cx: &mut Context, most: u32) -> Result<(Report, Vec<Vec<u8>>), Reported> {
        let (symbolic, logic, sides) =
            (self.symbolic, &self.symbolic.logic, &self.comparison.sides);
        let mut report =
            Report { answer: Answer::Holds, reason: None, differences: Vec::new(), more: false };
        // What was cut short has no outcome, unless that is a loop.
        let unfinished = sides.each_ref().map(|side| {
            logic.and(logic.any(side.walk.cuts.iter().map(|cut| cut.when)), !side.walk.looping)
        });
        let truncated = logic.any(sides.iter().map(|side| side.truncated()));
        let mut left = logic.all([self.comparison.differs, !logic.any(unfinished), !truncated]);
        let (sender, mut frames) = (&self.pairing.sender, Vec::new());
        while let Finding::Found(witness) = symbolic.find(left, &|preferences| {
            preferences.try_add(self.comparison.surely_differs);
            preferences.try_add(logic.is_below(&sender.choice, sender.count as u64));
            preferences.ordinary(sides[0].net.topology, Some(sender));
        }) {
            report.more = report.differences.len() == most as usize;
            if report.more {
                break;
            }
            let alike = self.comparison.alike(&witness.solution);
            let class = classes::grow(symbolic, sides[0].net, sender, &witness.solution, alike);
            left = logic.and(left, !class.packets);
            let mut difference = self.describe(cx, &witness)?;
            difference.from =
                class.senders.iter().map(|&at| self.pairing.name(sides[0].net, at)).collect();
            difference.conditions = class.conditions;
            report.answer = report.answer.max(if difference.reason.is_some() {
                Answer::Unknown
            } else {
                Answer::Violated
            });
            report.differences.push(difference);
            frames.push(witness.packet);
        }
        report.reason = self.left_out(cx, truncated, report.differences.is_empty());
        if logic.is_stopped() {
            report.reason = Some(why_stopped(symbolic));
        }
        report.answer = report.answer.max(if report.reason.is_some() {
            Answer::Unknown
        } else {
            Answer::Holds
        });
        Ok((report, frames))
    }

    /// Why some packets were not compared, if that is so.
    fn left_out(&self, cx: &Context, truncated: Bit, seem_alike: bool) -> Option<String> {
        let (symbolic, sides) = (self.symbolic, &self.comparison.sides);
        // A loop is an outcome, though two that seem alike may end differently.
        let gap = sides.iter().find_map(|side| {
            side.walk.gap(symbolic, if seem_alike { Bit::TRUE } else { !side.walk.looping })
        });
        if let Some(cut) = gap {
            Some(why_cut(cut, &cx.sources))
        } else if symbolic.logic.may(truncated) {
            Some("some frames are truncated, and their bytes were not compared".to_owned())
        } else if let Some(why) =
            self.subjects.iter().find_map(|it| it.project.why_unread(is_state))
        {
            Some(why)
        } else if let Some(host) = &self.pairing.unpaired {
            Some(format!("`{host}` is in only one project"))
        } else if let Some(host) = unlike_nic(cx, self.subjects.map(|it| &it.project)) {
            Some(format!("the NICs of `{host}` differ, and a NIC's program is not run"))
        } else {
            let is_idle = |side: &Side| side.net.has_no_entries() && !side.walk.forwards(symbolic);
            let reason = "the switches have no entries, and forward nothing";
            sides.iter().all(is_idle).then(|| reason.to_owned())
        }
    }

    fn describe(&self, cx: &mut Context, witness: &Witness) -> Result<Difference, Reported> {
        let (Witness { solution, packet, .. }, logic) = (witness, &self.symbolic.logic);
        let choice = solution.count(logic, &self.pairing.sender.choice);
        let [(view, view_agrees), (physical, physical_agrees)] =
            [self.replay(cx, 0, choice, witness)?, self.replay(cx, 1, choice, witness)?];
        let reason = if !(view_agrees && physical_agrees) {
            Some(why_unconfirmed(witness))
        } else if !solution.holds(logic, self.comparison.surely_differs) {
            Some("it leaves other state behind, which may change what later packets do".to_owned())
        } else {
            None
        };
        Ok(Difference {
            from: Vec::new(),
            conditions: Vec::new(),
            failed_links: self.failed_links(witness),
            view,
            physical,
            changed: self.comparison.changes(solution),
            witness: Example {
                from: self.pairing.name(self.comparison.sides[0].net, choice),
                packet: Sent::new(&self.pairing.sender, choice, packet.clone())
                    .describe(&self.subjects[0].project),
                frame: hex::encode(packet),
            },
            reason,
        })
    }

    /// Each as the physical network has it, if that does.
    fn failed_links(&self, witness: &Witness) -> Vec<LinkName> {
        let named = witness.failed.iter().filter_map(|&link| {
            let mut nets = self.comparison.sides.iter().rev().map(|it| it.net);
            nets.find_map(|net| link_names(net.topology, &net.failures.ends(&[link])).pop())
        });
        named.collect()
    }

    /// What one network does with a witness, and whether the simulator agrees.
    fn replay(
        &self,
        cx: &mut Context,
        at: usize,
        choice: usize,
        Witness { solution, packet, failed, .. }: &Witness,
    ) -> Result<(Fate, bool), Reported> {
        let (side, project) = (&self.comparison.sides[at], &self.subjects[at].project);
        let (mut builder, topology) = (Builder::new(project), &project.topology);
        let down = side.net.failures.ends(failed);
        let deployment = builder.unlinked(cx)?.with_failures(cx, project, &down)?;
        let link = self.pairing.link(choice, at);
        let (host, link) =
            (link.map_or(0, |it| it.host), link.filter(|_| choice >= self.pairing.sender.count));
        let sent = Sent { host, link, frame: packet.clone() };
        let mut replay = Replay::run(cx, &mut builder, &deployment, &[], &sent)?;
        let named =
            replay.deliveries.into_iter().map(|(at, it)| (&topology.hosts[at].name[..], it));
        let mut seen = Vec::from_iter(named);
        seen.sort();
        replay.exits.sort();
        let PacketFate { deliveries, exits, loops } = side.outcome(solution);
        let agrees = (replay.loops || !loops)
            && (seen == deliveries || replay.loops && seen.len() > deliveries.len())
            && (replay.exits == exits || replay.loops && replay.exits.len() > exits.len());
        let exit = |&(at, port, _): &(usize, _, _)| match &topology.switches[at] {
            switch if switch.cpu_port == Some(port) => format!("the CPU of {}", switch.name),
            switch => format!("port {port} of {}", switch.name),
        };
        let route = side.walk.route(self.symbolic, solution).into_iter();
        let fate = Fate {
            delivered: deliveries.iter().map(|it| it.0.to_owned()).collect(),
            left: exits.iter().map(exit).collect(),
            loops,
            path: route.map(|at| topology.switches[at].name.clone()).collect(),
        };
        Ok((fate, agrees))
    }
}

/// The walks meet other unread objects by themselves, but take these to be the same on both sides.
fn is_state(unread: &Unread) -> bool {
    use UnreadKind::{Meter, Register, Selector, Switch};
    matches!(unread.kind, Meter | Register | Selector | Switch)
}
