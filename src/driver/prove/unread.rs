//! The answers that rest on what a snapshot could not read.

use super::claims::Proof;
use super::invariants::{InvariantResult, Offender};
use crate::driver::proof::Answer;
use crate::network::entries::UnreadKind;
use crate::project::Project;
use crate::verify::logic::Bit;

impl Proof<'_> {
    /// Why the simulator cannot confirm a packet of `when`: it would use statics, or cells of a
    /// register, that the switches may not hold.
    pub(super) fn why_unread(&self, property: Option<usize>, when: Bit) -> Option<String> {
        let project = &self.subject.project;
        project.unread().next()?;
        property.and_then(|at| project.why_statics_unread(at)).or_else(|| {
            let state = self.symbolic.unknowns_in(when);
            project.why_unread(|unread| match unread.kind {
                UnreadKind::Register => state.iter().any(|it| it.0.name == unread.name),
                // These may steer any packet.
                UnreadKind::Hash | UnreadKind::Selector => true,
                _ => false,
            })
        })
    }
}

/// An invariant may count entries or statics that are missing. Only a packet that offends stands.
pub(super) fn mark_invariants(project: &Project, results: &mut [InvariantResult]) {
    use UnreadKind::{Hash, Meter, Register, Rollout, Selector};
    let why =
        project.why_unread(|it| !matches!(it.kind, Hash | Meter | Register | Rollout | Selector));
    let Some(why) = why else { return };
    for result in results.iter_mut().filter(|it| it.answer != Answer::Unknown) {
        if !result.facts.iter().any(|it| matches!(it, Offender::Flow { result: true, .. })) {
            (result.answer, result.reason) = (Answer::Unknown, Some(why.clone()));
        }
    }
}
