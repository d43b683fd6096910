//! What one comparison of the two networks says of each claim.

use super::witness::{self, Replayer};
use crate::driver::proof::{Answer, why_cut, why_stopped};
use crate::driver::prove::report::Claim;
use crate::source::{Context, Reported};
use crate::verify::linked::{Comparison, Promise, tied};
use crate::verify::logic::Bit;
use crate::verify::walk::Sender;
use crate::verify::{Finding, SoftConstraints, SymbolicInputs};

/// Each promise, its claim, and what its witness's files are named after.
pub const CLAIMS: [(Promise, &str, &str); 3] = [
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

pub struct Proof<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub sender: &'a Sender,
    pub comparison: &'a Comparison,
    pub replayer: Replayer<'a>,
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

    pub fn decide(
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
    pub fn close(&self, cx: &Context, claims: &mut [Claim]) {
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
