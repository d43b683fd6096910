//! Taking the differences a class at a time, and replaying a witness of each.

use super::report::{Difference, Example, Fate, Report};
use crate::cli::deployment::Deployer;
use crate::cli::proof::{Answer, Replay, Subject, why_cut, why_stopped, why_unconfirmed};
use crate::scenario::describe;
use crate::source::{Context, Reported};
use crate::verify::diff::{Comparison, Outcome};
use crate::verify::walk::Sender;
use crate::verify::{Finding, Witness, World, classes};

pub struct Lister<'a> {
    pub world: &'a World,
    pub subjects: [&'a Subject; 2],
    pub sender: &'a Sender,
    pub comparison: &'a Comparison<'a>,
}

impl Lister<'_> {
    /// With the frame of each witness.
    pub fn list(&self, cx: &mut Context, most: u32) -> Result<(Report, Vec<Vec<u8>>), Reported> {
        let (world, logic, sides) = (self.world, &self.world.logic, &self.comparison.sides);
        let mut report =
            Report { answer: Answer::Holds, reason: None, differences: Vec::new(), more: false };
        // What was cut short has no outcome, unless that is a loop.
        let unfinished = sides.each_ref().map(|side| {
            logic.and(logic.any(side.walk.cuts.iter().map(|cut| cut.when)), !side.walk.looping)
        });
        let truncated = logic.any(sides.iter().map(|side| side.truncated(world)));
        let mut left = logic.all([self.comparison.differs, !logic.any(unfinished), !truncated]);
        let (hosts, mut frames) = (&sides[0].net.topology.hosts, Vec::new());
        while let Finding::Found(witness) =
            world.find(left, &|it| it.ordinary(hosts, Some(self.sender)))
        {
            report.more = report.differences.len() == most as usize;
            if report.more {
                break;
            }
            let alike = self.comparison.alike(&witness.solution);
            let class = classes::grow(world, sides[0].net, self.sender, &witness.solution, alike);
            left = logic.and(left, !class.packets);
            let mut difference = self.describe(cx, &witness)?;
            difference.from = class.senders.iter().map(|&at| hosts[at].name.clone()).collect();
            difference.conditions = class.conditions;
            report.answer = report.answer.max(if difference.reason.is_some() {
                Answer::Unknown
            } else {
                Answer::Violated
            });
            report.differences.push(difference);
            frames.push(witness.packet);
        }
        let gap = sides.iter().find_map(|side| side.walk.gap(world, !side.walk.looping));
        report.reason = gap.map(|cut| why_cut(cut, &cx.sources));
        if report.reason.is_none() && logic.may(truncated) {
            report.reason =
                Some("some frames are truncated, and their bytes were not compared".to_owned());
        }
        if logic.is_stopped() {
            report.reason = Some(why_stopped(world));
        }
        report.answer = report.answer.max(if report.reason.is_some() {
            Answer::Unknown
        } else {
            Answer::Holds
        });
        Ok((report, frames))
    }

    fn describe(&self, cx: &mut Context, witness: &Witness) -> Result<Difference, Reported> {
        let Witness { solution, packet, .. } = witness;
        let from = &self.subjects[0].project.topology.hosts
            [solution.count(&self.world.logic, &self.sender.choice)]
        .name;
        let mut is_confirmed = true;
        let mut fate = |at: usize| {
            let (side, project) = (&self.comparison.sides[at], &self.subjects[at].project);
            let (outcome, topology) = (side.outcome(self.world, solution), &project.topology);
            let host =
                topology.hosts.iter().position(|host| host.name == *from).unwrap_or_default();
            let mut deployer = Deployer::new(project);
            let deployment = deployer.unlinked(cx)?;
            let replay = Replay::run(cx, &mut deployer, &deployment, (host, packet))?;
            let mut seen: Vec<_> = replay
                .deliveries
                .into_iter()
                .map(|(at, it)| (&topology.hosts[at].name[..], it))
                .collect();
            seen.sort();
            let Outcome { deliveries, loops } = outcome;
            is_confirmed &= (replay.loops || !loops)
                && (seen == deliveries || replay.loops && seen.len() > deliveries.len());
            let path = side
                .walk
                .route(self.world, solution)
                .into_iter()
                .map(|at| topology.switches[at].name.clone());
            Ok(Fate {
                delivered: deliveries.iter().map(|it| it.0.to_owned()).collect(),
                loops,
                path: path.collect(),
            })
        };
        Ok(Difference {
            from: Vec::new(),
            conditions: Vec::new(),
            view: fate(0)?,
            physical: fate(1)?,
            changed: self.comparison.changed_fields(solution),
            witness: Example {
                from: from.clone(),
                packet: describe(packet),
                frame: hex::encode(packet),
            },
            reason: (!is_confirmed).then(|| why_unconfirmed(witness)),
        })
    }
}
