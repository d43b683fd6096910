//! The one entry that says who a switch is and what its properties do.

use num_traits::ToPrimitive;

use super::State;
use crate::network::entries::ActionCall;
use crate::target::{Manifest, Rollout, book_stamp};

/// The default action of `tpc_config`. Its arguments are the switch's id, each property's rollout,
/// each code book's stamp, and then statics.
#[derive(Clone, Copy)]
pub struct Config<'a> {
    call: &'a ActionCall,
    manifest: &'a Manifest,
}

impl<'a> Config<'a> {
    pub fn table(manifest: &Manifest) -> String {
        format!("{0}egress.{0}config", manifest.prefix)
    }

    /// Absent on a switch that has never been loaded.
    pub fn of(state: &'a State, manifest: &'a Manifest) -> Option<Config<'a>> {
        let call = state.tables.get(&Config::table(manifest))?.default.as_ref()?;
        (call.arguments.len() > manifest.properties.len()).then_some(Config { call, manifest })
    }

    pub fn switch_id(self) -> Option<u16> {
        self.call.arguments[0].to_u16()
    }

    pub fn rollout(self) -> Vec<Rollout> {
        let arguments = self.call.arguments[1..].iter().take(self.manifest.properties.len());
        let rollout = |number| match number {
            Some(0) => Rollout::Off,
            Some(2) => Rollout::Enforce,
            _ => Rollout::Monitor,
        };
        arguments.map(|argument| rollout(argument.to_u8())).collect()
    }

    /// For each property, the milder of this switch's rollout and `other`.
    pub fn milder(self, other: &[Rollout]) -> Vec<Rollout> {
        let pairs = self.rollout().into_iter().zip(other);
        pairs.map(|(own, &other)| std::cmp::min_by_key(own, other, |it| *it as u8)).collect()
    }

    pub(super) fn with_rollout(self, rollout: &[Rollout]) -> ActionCall {
        let mut call = self.call.clone();
        for (argument, &rollout) in call.arguments[1..].iter_mut().zip(rollout) {
            *argument = (rollout as u8).into();
        }
        call
    }

    /// A code book in which the manifest and the switch give some code different meanings.
    pub fn conflicting_book(self) -> Option<&'a str> {
        let stamps = &self.call.arguments[1 + self.manifest.properties.len()..];
        self.manifest.report.codes.iter().zip(stamps).find_map(|((name, book), stamp)| {
            let stamp = stamp.to_u64().unwrap_or_default();
            let known = book.iter().take((stamp >> 32) as usize).map(|value| value.0);
            (book_stamp(known) != stamp).then_some(name.as_str())
        })
    }
}
