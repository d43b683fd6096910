//! Proving the generated P4 of a project: `tpc verify --linked`.

mod account;
mod build;
mod hosts;
mod witness;

use serde::Serialize;

use self::hosts::SymbolicHosts;
use self::witness::Replayer;
use super::report::Claim;
use crate::backend::Manifest;
use crate::driver::OutputFiles;
use crate::driver::build::{Builder, Deployment, Record};
use crate::driver::proof::{Answer, ProofOptions, Subject, why_cut, why_stopped};
use crate::driver::symbolic::Switches;
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::linked::{Comparison, HostChecker, Promise, tied};
use crate::verify::logic::Bit;
use crate::verify::property::SymbolicChecker;
use crate::verify::walk::Sender;
use crate::verify::{Finding, SoftConstraints, SymbolicInputs};

/// Each promise, its claim, and what its witness's files are named after.
const CLAIMS: [(Promise, &str, &str); 3] = [
    (
        Promise::Verdicts,
        "the linked checker rejects and reports as the properties say",
        "linked-verdicts",
    ),
    (
        Promise::Transparency,
        "all other packets leave as they do without tpc",
        "linked-transparency",
    ),
    (Promise::NoTelemetry, "no telemetry leaves the network", "linked-telemetry"),
];

/// How many packets that the simulator does not bear out are tried for one claim.
const MAX_SUSPECTS: usize = 8;

#[derive(Serialize)]
pub struct LinkedReport {
    pub claims: Vec<Claim>,
    /// What the claims do not cover.
    pub left_out: Vec<String>,
}

struct Proof<'a> {
    symbolic: &'a SymbolicInputs,
    sender: &'a Sender,
    comparison: &'a Comparison,
    replayer: Replayer<'a>,
}

/// Links the subject as `tpc compile` would after the build of `record`.
pub fn link(cx: &mut Context, subject: &Subject, record: &Record) -> Result<Deployment, Reported> {
    if subject.project.monitors.is_empty() {
        let error = Diagnostic::error("`--linked` needs a property to link");
        return Err(cx.error(error.hint("name a `.tpc` file, or `properties` in tpc.toml")));
    }
    Builder::new(&subject.project).link(cx, record.variation())
}

/// `deployment` is the subject's project, linked. Also gives the witnesses' files.
pub fn prove(
    cx: &mut Context,
    subject: &Subject,
    deployment: &Deployment,
    options: &ProofOptions,
) -> Result<(LinkedReport, OutputFiles), Reported> {
    let project = &subject.project;
    let Some(manifest) = deployment.manifest.as_deref() else {
        return Err(cx.error(Diagnostic::error("nothing is linked")));
    };
    let linked = Project { setups: deployment.setups.clone(), ..project.clone() };
    let switches = subject.fallible_switches(cx, options.failures)?;
    let linked_switches =
        cx.check(Switches::of(&linked))?.under(cx, &linked, switches.failures.clone())?;
    let (net, linked_net) = (&switches.net(), &linked_switches.net());
    let properties = subject.properties(cx, &project.monitors)?;
    let mut symbolic = options.symbolic();
    symbolic.defers_checksums = true;
    let symbolic = &symbolic;
    let sender = &Sender::any_host_or_cpu(symbolic, net);
    let sent = subject.traffic(cx, symbolic, net, sender)?;

    let hosts = deployment
        .hosts
        .as_ref()
        .map(|it| SymbolicHosts::new(symbolic, &project.topology, &it.check));
    let (mut report, mut files) =
        (LinkedReport { claims: Vec::new(), left_out: left_out(project, manifest) }, Vec::new());
    if let Some(Err(reason)) = &hosts {
        report.claims.extend(CLAIMS.map(|it| Claim::new(it.1)));
        report.claims.iter_mut().for_each(|claim| claim.mark_unknown(reason.clone()));
    } else {
        let hosts = hosts.iter().flatten().next().map(|it| it as &dyn HostChecker);
        let build = build::describe(cx, &linked, manifest, linked_net, hosts);
        let judge = SymbolicChecker::new(symbolic, net, &properties, manifest.max_hops);
        let comparison = &build.compare(symbolic, net, judge, &sent, subject.loop_links());
        let replayer = Replayer::new(cx, subject, deployment, &build, net)?;
        let mut proof = Proof { symbolic, sender, comparison, replayer };
        for (promise, name, stem) in CLAIMS {
            report.claims.push(proof.decide(cx, promise, Claim::new(name), stem)?);
        }
        proof.close(cx, &mut report.claims);
        files = proof.replayer.files;
    }
    let is_stale = |file: &str| CLAIMS.iter().any(|it| super::witness::is_file_of(it.2, file));
    Ok((report, OutputFiles::new(project.settings.output_folder(), files, is_stale)))
}

fn left_out(project: &Project, manifest: &Manifest) -> Vec<String> {
    let frames = match manifest.int {
        Some(_) => "frames that cannot carry a whole INT stack",
        None => "frames that are sent with another build's telemetry",
    };
    let hosts = "hosts' own checkers, which are taken to do what they were compiled from";
    let all = [Some(frames), (!project.topology.checkers.is_empty()).then_some(hosts)];
    all.into_iter().flatten().map(str::to_owned).collect()
}

impl Proof<'_> {
    fn prefer_plain(&self, preferences: &mut SoftConstraints) {
        let (logic, walk) = (&self.symbolic.logic, &self.comparison.walk);
        preferences.try_add(logic.is_below(&self.sender.choice, self.sender.count as u64));
        let copies = walk.endings.iter().filter(|it| !it.lineage.is_empty());
        preferences.try_add(!logic.any(copies.map(|it| it.when)));
        preferences.try_add(walk.delivered(self.symbolic));
        preferences.try_add(!walk.looping);
        preferences.ordinary(&self.replayer.subject.project.topology, Some(self.sender));
    }

    fn decide(
        &mut self,
        cx: &mut Context,
        promise: Promise,
        mut claim: Claim,
        stem: &str,
    ) -> Result<Claim, Reported> {
        let (symbolic, mut tried) = (self.symbolic, 0);
        for difference in self.comparison.differences.iter().filter(|it| it.promise == promise) {
            let Finding::Found(witness) =
                symbolic.find(tied(symbolic, difference.when), &|it| self.prefer_plain(it))
            else {
                continue;
            };
            let found = witness::Found {
                symbolic,
                sender: self.sender,
                comparison: self.comparison,
                difference,
                witness: &witness,
            };
            let (shown, is_confirmed) = self.replayer.replay(cx, &found, stem)?;
            if is_confirmed {
                claim.suspects.clear();
                return Ok(Claim { answer: Answer::Violated, violations: vec![shown], ..claim });
            }
            claim.answer = Answer::Unknown;
            claim.suspects.extend((tried == 0).then_some(shown));
            tried += 1;
            if tried == MAX_SUSPECTS {
                break;
            }
        }
        Ok(claim)
    }

    /// A claim holds only if every packet was followed to its end, and some packet leaves a switch.
    fn close(&self, cx: &Context, claims: &mut [Claim]) {
        let (symbolic, walk) = (self.symbolic, &self.comparison.walk);
        let gap = walk.gap(symbolic, Bit::TRUE).map(|cut| why_cut(cut, &cx.sources));
        let is_vacuous = || !walk.forwards(symbolic);
        let reason = gap
            .or_else(|| is_vacuous().then(|| "no switch sends any packet over a link".to_owned()));
        let reason = symbolic.logic.is_stopped().then(|| why_stopped(symbolic)).or(reason);
        for claim in claims.iter_mut().filter(|it| it.answer == Answer::Holds) {
            reason.iter().for_each(|reason| claim.mark_unknown(reason.clone()));
        }
    }
}
