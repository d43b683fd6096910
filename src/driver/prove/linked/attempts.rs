//! The comparisons that a proof of linked code takes.

use super::claims::{CLAIMS, Proof};
use super::hosts::SymbolicHosts;
use super::witness::Replayer;
use crate::driver::build::Deployment;
use crate::driver::proof::{Answer, ProofOptions, Subject};
use crate::driver::prove::report::Claim;
use crate::driver::symbolic::Switches;
use crate::source::{Context, Reported};
use crate::verify::SymbolicInputs;
use crate::verify::linked::{Build, Checker, Forgeries, HostChecker};
use crate::verify::property::{Property, SymbolicChecker};
use crate::verify::walk::{Net, Sender};

/// The claims, and the witnesses' files.
type Findings = (Vec<Claim>, Vec<(String, Vec<u8>)>);

pub struct Attempts<'a> {
    pub subject: &'a Subject,
    pub deployment: &'a Deployment,
    pub options: &'a ProofOptions,
    pub unlinked: &'a Switches<'a>,
    pub linked: &'a Switches<'a>,
    pub checker: &'a Checker,
    pub properties: &'a [Property<'a>],
}

impl Attempts<'_> {
    pub fn settle(&self, cx: &mut Context) -> Result<Findings, Reported> {
        let layouts = self.checker.marker.forged_stacks(&self.options.symbolic()).len();
        let found = self.without(cx, &vec![true; layouts])?;
        if layouts == 0 || found.0.iter().any(|it| it.answer != Answer::Holds) {
            return Ok(or_unproved(found, layouts));
        }
        let forgeries = Forgeries {
            unlinked: self.unlinked.shared(),
            linked: self.linked.shared(),
            checker: self.checker,
            assumptions: &self.subject.properties(cx, &self.subject.assumptions)?,
            properties: self.properties,
            is_idle: self.options.idle,
        };
        let mut cleared = forgeries.clear(&self.options.watch, self.options.jobs, layouts);
        // A layout that is in doubt is compared again, for its witness.
        while let Some(at) = cleared.iter().position(|it| !it) {
            let found = self.without(cx, &Vec::from_iter((0..layouts).map(|it| it != at)))?;
            cleared[at] = true;
            if found.0.iter().any(|it| it.answer != Answer::Holds) {
                return Ok(or_unproved(found, cleared.iter().filter(|it| !**it).count()));
            }
        }
        Ok(found)
    }

    /// Of all packets but the forged stacks of the layouts that are `left_out`.
    fn without(&self, cx: &mut Context, left_out: &[bool]) -> Result<Findings, Reported> {
        // Loops multiply the paths, and induction usually spares following them.
        match self.attempt(cx, left_out, None)? {
            Some(found) => Ok(found),
            None => {
                Ok(self.attempt(cx, left_out, Some(self.subject.loop_links()))?.unwrap_or_default())
            }
        }
    }

    /// Without `loop_links`, nothing if packets loop and induction does not settle every claim.
    fn attempt(
        &self,
        cx: &mut Context,
        left_out: &[bool],
        loop_links: Option<usize>,
    ) -> Result<Option<Findings>, Reported> {
        let Attempts { subject, deployment, .. } = *self;
        let (net, linked) = (&self.unlinked.net(), &self.linked.net());
        let mut symbolic = self.options.symbolic();
        symbolic.defers_checksums = true;
        let (symbolic, logic) = (&symbolic, &symbolic.logic);
        let sender = &Sender::any_host_or_cpu(symbolic, net);
        let mut sent = subject.traffic(cx, symbolic, net, sender)?;
        let forged = self.checker.marker.forged_stacks(symbolic).into_iter().zip(left_out);
        let is_left_out = logic.any(forged.filter(|it| *it.1).map(|it| it.0));
        sent.iter_mut().for_each(|it| it.1 = logic.and(it.1, !is_left_out));
        let mut claims = Vec::from(CLAIMS.map(|it| Claim::new(it.1)));
        let hosts = match self.hosts(symbolic) {
            Ok(hosts) => hosts,
            Err(reason) => {
                claims.iter_mut().for_each(|claim| claim.mark_unknown(reason.clone()));
                return Ok(Some((claims, Vec::new())));
            }
        };
        let build = self.build(linked, hosts.as_ref());
        let comparison =
            &build.compare(symbolic, net, self.judge(symbolic, net), &sent, loop_links);
        if comparison.walk.is_abandoned {
            // Telemetry with room for each hop overflows, which is right only past `max_hops`.
            for counted_hops in [1, self.checker.max_hops] {
                if comparison.walk.forwards(symbolic) && self.always_agree(cx, counted_hops)? {
                    return Ok(Some((claims, Vec::new())));
                }
            }
            return Ok(None);
        }
        let replayer = Replayer::new(cx, subject, deployment, &build, net)?;
        let mut proof = Proof { symbolic, sender, comparison, replayer };
        for (claim, (promise, name, stem)) in claims.iter_mut().zip(CLAIMS) {
            *claim = proof.decide(cx, promise, Claim::new(name), stem)?;
        }
        proof.close(cx, &mut claims);
        Ok(Some((claims, proof.replayer.files)))
    }

    fn always_agree(&self, cx: &mut Context, counted_hops: usize) -> Result<bool, Reported> {
        let (net, linked) = (&self.unlinked.net(), &self.linked.net());
        let mut symbolic = self.options.for_induction();
        symbolic.defers_checksums = true;
        let symbolic = &symbolic;
        let sent =
            self.subject.traffic(cx, symbolic, net, &Sender::any_host_or_cpu(symbolic, net))?;
        Ok(self.hosts(symbolic).is_ok_and(|hosts| {
            self.build(linked, hosts.as_ref()).always_agrees(
                symbolic,
                net,
                self.judge(symbolic, net),
                &sent,
                counted_hops,
            )
        }))
    }

    fn hosts<'s>(
        &'s self,
        symbolic: &'s SymbolicInputs,
    ) -> Result<Option<SymbolicHosts<'s>>, String> {
        let (hosts, topology) = (self.deployment.hosts.as_ref(), &self.subject.project.topology);
        hosts.map(|it| SymbolicHosts::new(symbolic, topology, &it.check)).transpose()
    }

    fn build<'s>(&'s self, net: &'s Net, hosts: Option<&'s SymbolicHosts>) -> Build<'s> {
        Build { net, hosts: hosts.map(|it| it as &dyn HostChecker), checker: self.checker }
    }

    fn judge<'s>(&'s self, symbolic: &'s SymbolicInputs, net: &'s Net) -> SymbolicChecker<'s> {
        SymbolicChecker::new(symbolic, net, self.properties, self.checker.max_hops as u32)
    }
}

/// No claim holds while some `layouts` of forged stacks have not been compared.
fn or_unproved((mut claims, files): Findings, layouts: usize) -> Findings {
    for claim in claims.iter_mut().filter(|it| layouts > 0 && it.answer == Answer::Holds) {
        claim
            .mark_unknown("forged INT was not tried, since another claim does not hold".to_owned());
    }
    (claims, files)
}
