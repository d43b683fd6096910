//! The program that a switch says it runs.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::State;
use crate::backend::Manifest;
use crate::network::entries::{KeyMatch, MatchKind};

#[derive(Debug, Clone, Default)]
pub struct Schema {
    pub tables: BTreeMap<String, TableInfo>,
    pub actions: BTreeMap<String, ActionInfo>,
}

#[derive(Debug, Clone)]
pub struct TableInfo {
    pub id: u32,
    pub keys: Vec<Field>,
    pub size: usize,
}

#[derive(Debug, Clone)]
pub struct ActionInfo {
    pub id: u32,
    pub parameters: Vec<Field>,
    pub parameter_names: Vec<String>,
}

/// A key or a parameter.
#[derive(Debug, Clone, Copy)]
pub struct Field {
    pub id: u32,
    pub width: u32,
    /// Known only where a switch leaves out the keys that match everything.
    pub kind: Option<MatchKind>,
}

impl Field {
    /// The match that P4Runtime writes by leaving its field out.
    pub fn every_value(self) -> KeyMatch {
        let zero = BigUint::ZERO;
        match self.kind {
            Some(MatchKind::Prefix) => KeyMatch::Prefix { value: zero, length: 0 },
            Some(MatchKind::Ternary) => KeyMatch::Ternary { value: zero.clone(), mask: zero },
            _ => KeyMatch::Range { low: zero, high: (BigUint::from(1u8) << self.width) - 1u8 },
        }
    }

    /// `value` in as many bytes as the field has, the highest first.
    pub fn bytes(self, value: &BigUint) -> Vec<u8> {
        let mut bytes = value.to_bytes_le();
        bytes.resize(bytes.len().max(self.width.div_ceil(8) as usize), 0);
        bytes.reverse();
        bytes
    }
}

impl Schema {
    /// The tables that tpc added. The user's own are never read or written.
    pub fn checker_tables<'a>(
        &'a self,
        prefix: &str,
    ) -> impl Iterator<Item = (&'a String, &'a TableInfo)> + use<'a> {
        let scopes = ["ingress", "egress"].map(|control| format!("{prefix}{control}.{prefix}"));
        (self.tables.iter()).filter(move |(name, _)| scopes.iter().any(|it| name.starts_with(it)))
    }

    /// Absent if no checker is linked in.
    pub fn build(&self) -> Option<u32> {
        self.actions.keys().find_map(|name| build_named_by(name)).map(|(_, build)| build)
    }

    /// What the names of its checker's objects start with.
    pub fn prefix(&self) -> Option<&str> {
        self.actions.keys().find_map(|name| build_named_by(name)).map(|(prefix, _)| prefix)
    }

    /// Says what the switch runs, unless it is the manifest's build.
    pub fn check_build(&self, manifest: &Manifest) -> Result<(), String> {
        let expected = manifest.report.build;
        match self.build() {
            Some(build) if build == expected => Ok(()),
            Some(build) => Err(format!("it runs build {build:08x}, not {expected:08x}")),
            None => Err("its program has no checker linked in".to_owned()),
        }
    }

    /// Removing a prefix early, to make room, would give its addresses neither their old value nor
    /// their new one.
    pub fn check_room_for_both(&self, current: &State, wanted: &State) -> Result<(), String> {
        for (name, table) in &wanted.tables {
            let old = current.entries(name).filter(|(key, _)| key.prefix_rank().is_some());
            let stale = old.filter(|(key, _)| !table.entries.contains_key(*key)).count();
            let (size, needed) =
                (self.tables.get(name).map_or(0, |it| it.size), table.entries.len() + stale);
            if stale > 0 && needed > size {
                return Err(format!(
                    "`{name}` has room for {size} entries, and the old and new prefixes are {needed}"
                ));
            }
        }
        Ok(())
    }

    /// Says why `wanted` cannot be written to a switch of the right build, if it cannot.
    pub fn check_room(&self, wanted: &State) -> Result<(), String> {
        let lacks =
            |name: &str| format!("it runs the program of another role, which lacks `{name}`");
        for (name, table) in &wanted.tables {
            let info = self.tables.get(name).ok_or_else(|| lacks(name))?;
            if table.entries.keys().any(|key| key.fields.len() != info.keys.len()) {
                return Err(lacks(name));
            }
            for call in table.default.iter().chain(table.entries.values()) {
                let action = self.actions.get(&call.action);
                if action.is_none_or(|action| action.parameters.len() != call.arguments.len()) {
                    return Err(lacks(&call.action));
                }
            }
            if table.entries.len() > info.size {
                let (size, needed) = (info.size, table.entries.len());
                return Err(format!("`{name}` has room for {size} entries, and needs {needed}"));
            }
        }
        Ok(())
    }
}

/// The prefix and the build in `tpc_egress.tpc_build_0123abcd`.
fn build_named_by(action: &str) -> Option<(&str, u32)> {
    let (prefix, name) = action.split_once("egress.")?;
    let digits = name.strip_prefix(prefix)?.strip_prefix("build_")?;
    let is_ours = prefix.starts_with("tpc_") && digits.len() == 8;
    Some((prefix, u32::from_str_radix(digits, 16).ok().filter(|_| is_ours)?))
}
