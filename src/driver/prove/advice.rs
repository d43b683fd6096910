//! What to tell a user whose proof ran out of time or room.

use serde::Serialize;

use super::claims::Proof;
use crate::scenario::ordinary_packets;
use crate::verify::walk::Culprit;

#[derive(Serialize)]
pub struct Unfinished {
    /// Every packet was followed through this many switches, or to its end.
    pub switches_followed: usize,
    /// Which packets took the time, if some stand out.
    pub cause: Option<String>,
    /// Flags with which the proof has less to do.
    pub flags: Vec<String>,
}

impl Proof<'_> {
    /// Nothing if time and room sufficed.
    pub(super) fn unfinished(&self) -> Option<Unfinished> {
        let (symbolic, project) = (self.symbolic, &self.subject.project);
        if self.walk.is_complete && !symbolic.logic.is_stopped() {
            return None;
        }
        let frames = ordinary_packets(&project.topology, 0, project.topology.hosts.len() - 1);
        let ordinary = frames.iter().map(|it| symbolic.given(it, &[(&self.sender.choice, 0)]));
        let took = |what: String, share: f64| {
            Some(format!("{what} took {:.0}% of the work", 100.0 * share))
        };
        let (cause, flags) =
            match self.walk.effort.culprit(symbolic, self.net, &Vec::from_iter(ordinary)) {
                Some(Culprit::Header(name, share)) => {
                    // The flag replaces the project's own assumptions.
                    let all = project
                        .settings
                        .assume
                        .iter()
                        .cloned()
                        .chain([format!("!%{name}.isValid()")]);
                    let flags = all.flat_map(|condition| ["--assume".to_owned(), condition]);
                    (took(format!("packets that are sent with `{name}`"), share), flags.collect())
                }
                Some(Culprit::State(name, share)) => (
                    took(format!("paths that depend on `{name}`"), share),
                    vec!["--idle".to_owned()],
                ),
                None => match self.net.failures.most.checked_sub(1) {
                    Some(fewer) => (None, vec!["--failures".to_owned(), fewer.to_string()]),
                    None => (None, Vec::new()),
                },
            };
        Some(Unfinished { switches_followed: self.walk.rounds, cause, flags })
    }
}
