//! Tables and action profiles: their entries, lookups, and the control plane's changes to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use num_bigint::BigUint;

use super::Target;
use super::code::{Application, words_for};
use super::matcher::{Bounds, Matcher, Pattern};
use super::words::{from_natural, prefix_mask};
use crate::network::entries::{ActionCall, EntryAction, KeyMatch};
use crate::sim::Step;

/// What the program says of a table.
#[derive(Debug)]
pub struct Schema {
    pub name: String,
    /// Without the `selector` keys.
    pub keys: Vec<KeySchema>,
    pub actions: Vec<ActionSchema>,
    /// Absent for a table with a profile, which starts with no default action.
    pub default: Option<Action>,
    pub default_is_const: bool,
    pub entries_are_const: bool,
    pub size: u64,
    /// BMv2 counts a prefix from the top of the key's first byte, not from its first bit.
    pub pads_prefixes: bool,
    /// A position in [`Tables::profiles`].
    pub profile: Option<usize>,
}

#[derive(Debug)]
pub struct KeySchema {
    pub name: String,
    pub width: u32,
    pub kind: MatchKind,
    /// Of a key written `field & mask`. It applies to the entries too.
    pub mask: Option<BigUint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchKind {
    Exact,
    Prefix,
    Ternary,
    Range,
}

#[derive(Debug)]
pub struct ActionSchema {
    pub name: String,
    pub widths: Vec<u32>,
}

#[derive(Debug, Clone)]
pub enum Action {
    /// A position in [`Schema::actions`], and the words of its arguments.
    Direct(usize, Box<[u64]>),
    Member(u32),
    Group(u32),
}

#[derive(Clone)]
pub struct Table {
    pub schema: Arc<Schema>,
    key_words: usize,
    matcher: Matcher,
    /// By handle.
    entries: Vec<Option<(Box<Pattern>, Action)>>,
    free: BTreeSet<u32>,
    default: Option<Action>,
    /// The members of its profile, as this table's actions.
    members: Vec<Option<Action>>,
}

#[derive(Clone, Default)]
pub struct Profile {
    pub name: String,
    pub has_selector: bool,
    pub members: u32,
    /// The members of each, in the order of their handles.
    pub groups: Vec<Vec<u32>>,
}

#[derive(Clone, Default)]
pub struct Tables {
    pub tables: Vec<Table>,
    pub profiles: Vec<Profile>,
}

fn fit(value: &BigUint, width: u32, what: &str) -> Result<Vec<u64>, String> {
    if value.bits() > width.into() {
        return Err(format!("{value:#x} does not fit the {width} bits of `{what}`"));
    }
    Ok(from_natural(value, width))
}

impl Schema {
    fn pattern(&self, keys: &[KeyMatch], priority: Option<u32>) -> Result<Pattern, String> {
        if keys.len() != self.keys.len() || keys.is_empty() {
            let (name, count) = (&self.name, self.keys.len());
            return Err(format!("table `{name}` has {count} keys, and the entry {}", keys.len()));
        }
        let mut pattern = Pattern::default();
        let mut prefix = 0;
        for (key, KeySchema { name, width, kind, mask: key_mask }) in keys.iter().zip(&self.keys) {
            let words = |value| fit(value, *width, name);
            let padded = if self.pads_prefixes { width.next_multiple_of(8) } else { *width };
            let (value, mask) = match (key, kind) {
                (KeyMatch::Exact(low @ high) | KeyMatch::Range { low, high }, MatchKind::Range) => {
                    let (low, high) = (words(low)?, words(high)?);
                    let at = pattern.value.len()..pattern.value.len() + low.len();
                    let nothing = vec![0; low.len()];
                    pattern.bounds.push(Bounds { words: at, low, high });
                    (nothing.clone(), nothing)
                }
                (KeyMatch::Exact(value), MatchKind::Prefix) => {
                    (words(value)?, prefix_mask(padded, *width))
                }
                (KeyMatch::Exact(value), _) => (words(value)?, prefix_mask(*width, *width)),
                (KeyMatch::Prefix { value, length }, MatchKind::Prefix) if *length <= padded => {
                    (words(value)?, prefix_mask(padded, *length))
                }
                (KeyMatch::Ternary { value, mask }, MatchKind::Ternary) => {
                    (words(value)?, words(mask)?)
                }
                _ => return Err(format!("the key `{name}` cannot be matched in that way")),
            };
            if *kind == MatchKind::Prefix {
                prefix += mask.iter().map(|word| word.count_ones()).sum::<u32>();
            }
            let kept =
                key_mask.as_ref().map_or_else(|| mask.clone(), |it| from_natural(it, *width));
            pattern.value.extend(value.iter().zip(&mask).zip(kept).map(|((v, m), k)| v & m & k));
            pattern.mask.extend(mask);
        }
        let by_priority =
            |key: &KeySchema| matches!(key.kind, MatchKind::Ternary | MatchKind::Range);
        pattern.priority = match self.keys.iter().any(by_priority) {
            true => {
                priority.ok_or_else(|| format!("entries of `{}` need a priority", self.name))?
            }
            false => u32::MAX - prefix,
        };
        Ok(pattern)
    }

    pub fn action(&self, call: &ActionCall) -> Result<Action, String> {
        let ActionCall { action: name, arguments } = call;
        let Some(index) = self.actions.iter().position(|action| action.name == *name) else {
            return Err(format!("table `{}` has no action `{name}`", self.name));
        };
        let widths = &self.actions[index].widths;
        if arguments.len() != widths.len() {
            return Err(format!(
                "`{name}` takes {} arguments, not {}",
                widths.len(),
                arguments.len()
            ));
        }
        let mut data = Vec::new();
        for (argument, &width) in arguments.iter().zip(widths) {
            data.extend(fit(argument, width, name)?);
        }
        Ok(Action::Direct(index, data.into()))
    }
}

impl Table {
    pub fn new(schema: Schema) -> Self {
        Table {
            key_words: schema.keys.iter().map(|key| words_for(key.width) as usize).sum(),
            default: schema.default.clone(),
            schema: Arc::new(schema),
            matcher: Matcher::default(),
            entries: Vec::new(),
            free: BTreeSet::new(),
            members: Vec::new(),
        }
    }

    /// Adds an entry, whatever the table's size. Returns its handle, or nothing for a repeat.
    pub fn insert(
        &mut self,
        keys: &[KeyMatch],
        priority: Option<u32>,
        action: Action,
    ) -> Result<Option<u32>, String> {
        let pattern = self.schema.pattern(keys, priority)?;
        let handle = self.free.first().copied().unwrap_or(self.entries.len() as u32);
        if !self.matcher.insert(&pattern, handle) {
            return Ok(None);
        }
        if !self.free.remove(&handle) {
            self.entries.push(None);
        }
        self.entries[handle as usize] = Some((Box::new(pattern), action));
        Ok(Some(handle))
    }

    fn check_changeable(&self) -> Result<(), String> {
        match self.schema.entries_are_const {
            true => Err(format!("the entries of `{}` are constant", self.schema.name)),
            false => Ok(()),
        }
    }

    pub fn add(
        &mut self,
        keys: &[KeyMatch],
        priority: Option<u32>,
        action: Action,
    ) -> Result<u32, String> {
        self.check_changeable()?;
        let Schema { name, size, .. } = &*self.schema;
        if (self.entries.len() - self.free.len()) as u64 >= *size {
            return Err(format!("table `{name}` is full: its size is {size}"));
        }
        self.insert(keys, priority, action)?.ok_or_else(|| {
            format!("table `{}` already has an entry for that key", self.schema.name)
        })
    }

    /// The position of an entry. BMv2 keeps a version in a handle's top byte.
    pub fn position(&self, handle: u32) -> Result<usize, String> {
        let position = (handle & 0xff_ffff) as usize;
        match self.entries.get(position) {
            Some(Some(_)) => Ok(position),
            _ => Err(format!("table `{}` has no entry {handle}", self.schema.name)),
        }
    }

    pub fn modify(&mut self, handle: u32, action: Action) -> Result<(), String> {
        self.check_changeable()?;
        let position = self.position(handle)?;
        if let Some(entry) = &mut self.entries[position] {
            entry.1 = action;
        }
        Ok(())
    }

    pub fn delete(&mut self, handle: u32) -> Result<(), String> {
        self.check_changeable()?;
        let position = self.position(handle)?;
        if let Some((pattern, _)) = self.entries[position].take() {
            self.matcher.remove(&pattern, position as u32);
            self.free.insert(position as u32);
        }
        Ok(())
    }

    pub fn clear(&mut self) -> Result<(), String> {
        self.check_changeable()?;
        self.matcher = Matcher::default();
        self.entries.clear();
        self.free.clear();
        Ok(())
    }

    pub fn set_default(&mut self, action: Action) -> Result<(), String> {
        if self.schema.default_is_const {
            return Err(format!("the default action of `{}` is constant", self.schema.name));
        }
        self.default = Some(action);
        Ok(())
    }

    /// Back to `initial`, but for the members of its profile.
    pub fn reset(&mut self, initial: &Table) {
        *self = Table { members: std::mem::take(&mut self.members), ..initial.clone() };
    }

    pub fn reset_default(&mut self) {
        self.default = self.schema.default.clone();
    }
}

impl Tables {
    /// Checks what an entry of a table is to do.
    pub fn resolve(&self, table: usize, action: &EntryAction) -> Result<Action, String> {
        let schema = &self.tables[table].schema;
        let name = &schema.name;
        match (action, schema.profile.map(|profile| &self.profiles[profile])) {
            (EntryAction::Direct(call), None) => schema.action(call),
            (EntryAction::Direct(_), Some(_)) => {
                Err(format!("table `{name}` takes members of its action profile, not actions"))
            }
            (_, None) => Err(format!("table `{name}` has no action profile")),
            (&EntryAction::Member(member), Some(profile)) => match member < profile.members {
                true => Ok(Action::Member(member)),
                false => Err(format!("`{}` has no member {member}", profile.name)),
            },
            (&EntryAction::Group(group), Some(profile)) => match profile.groups.get(group as usize)
            {
                Some(members) if !members.is_empty() => Ok(Action::Group(group)),
                Some(_) => Err(format!("group {group} of `{}` has no members", profile.name)),
                None => Err(format!("`{}` has no group {group}", profile.name)),
            },
        }
    }

    pub fn create_member(&mut self, profile: usize, call: &ActionCall) -> Result<(), String> {
        let users = self.tables.iter_mut().filter(|table| table.schema.profile == Some(profile));
        let actions: Vec<_> = users.map(|table| (table.schema.action(call), table)).collect();
        if !actions.iter().any(|(action, _)| action.is_ok()) {
            let unused = || format!("no table uses `{}`", self.profiles[profile].name);
            return Err(actions.into_iter().find_map(|it| it.0.err()).unwrap_or_else(unused));
        }
        actions.into_iter().for_each(|(action, table)| table.members.push(action.ok()));
        self.profiles[profile].members += 1;
        Ok(())
    }

    pub fn reset_profile(&mut self, profile: usize) {
        let users = self.tables.iter_mut().filter(|table| table.schema.profile == Some(profile));
        users.for_each(|table| table.members.clear());
        self.profiles[profile].members = 0;
        self.profiles[profile].groups.clear();
    }

    /// Looks the key up and stores the result. Returns the position of the action to run, which is
    /// the number of actions if there is none.
    #[inline]
    pub(super) fn apply(
        &mut self,
        application: &Application,
        memory: &mut [u64],
        target: &mut impl Target,
    ) -> usize {
        let table = &mut self.tables[application.table as usize];
        let handle = match table.entries.is_empty() {
            true => None,
            false => table.matcher.find(&memory[application.key as usize..][..table.key_words]),
        };
        let action = match handle {
            Some(handle) => table.entries[handle as usize].as_ref().map(|entry| &entry.1),
            None => table.default.as_ref(),
        };
        let member = match (action, table.schema.profile) {
            (Some(&Action::Member(member)), _) => Some(member),
            (Some(&Action::Group(group)), Some(profile)) => {
                let members = &self.profiles[profile].groups[group as usize];
                let hash = target.select(application.table, &application.selector, memory);
                // A group whose watched ports are all down is empty, and runs no action.
                hash.checked_rem(members.len() as u64).map(|at| members[at as usize])
            }
            _ => None,
        };
        let action = member.map_or(action, |member| table.members[member as usize].as_ref());
        let (position, data) = match action {
            Some(Action::Direct(position, data)) => (*position, &data[..]),
            _ => (table.schema.actions.len(), &[][..]),
        };
        let result = &mut memory[application.result as usize..][..2 + data.len()];
        result[0] = handle.is_some().into();
        result[1] = position as u64;
        result[2..].copy_from_slice(data);
        target.looked_up(application.table, handle, memory);
        if target.is_tracing() {
            let action = table.schema.actions.get(position).map_or("no action", |it| &it.name);
            let step = Step::Table { name: &table.schema.name, entry: handle, action, member };
            target.trace(application.span, step);
        }
        position
    }
}

impl Profile {
    pub fn create_group(&mut self) -> Result<(), String> {
        if !self.has_selector {
            return Err(format!("`{}` is not an action selector, so it has no groups", self.name));
        }
        self.groups.push(Vec::new());
        Ok(())
    }

    pub fn add_to_group(&mut self, member: u32, group: u32) -> Result<(), String> {
        let name = &self.name;
        let Some(members) = self.groups.get_mut(group as usize) else {
            return Err(format!("`{name}` has no group {group}"));
        };
        match members.binary_search(&member) {
            Ok(_) => Err(format!("member {member} is already in group {group} of `{name}`")),
            Err(_) if member >= self.members => Err(format!("`{name}` has no member {member}")),
            Err(position) => {
                members.insert(position, member);
                Ok(())
            }
        }
    }
}
