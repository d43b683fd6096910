//! The values of static variables on each switch.

mod contents;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::document::{self, Checked, Member, Node, Value};
use super::topology::Topology;
use crate::source::{Context, Diagnostic, Loader, Reported, Span, closest};

/// What a property expects of a static.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    pub name: String,
    /// The width of each key; empty unless it is a set or a dict.
    pub key_widths: Vec<u32>,
    /// The positions of the keys that are prefixes.
    pub prefixes: Vec<usize>,
    pub is_set: bool,
    /// The width of the value, or of each item. A `bool` has one bit.
    pub width: u32,
    /// Set if the value is a list.
    pub capacity: Option<u32>,
    /// Where a property declares or first uses it.
    pub span: Span,
}

/// Keys to values. A scalar or a list has the one key `[]`, a scalar value is one item, and each
/// member of a set has the value `[1]`. A missing key means zero, false or empty. A key ends with
/// the length of each of its prefixes.
pub type Contents = BTreeMap<Vec<u128>, Vec<u128>>;

/// One static's contents across the network.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Assignment {
    pub default: Option<Arc<Contents>>,
    /// By position in the topology's switches. Each replaces the default whole.
    pub switches: BTreeMap<usize, Arc<Contents>>,
}

impl Assignment {
    pub fn on(&self, switch: usize) -> Option<&Arc<Contents>> {
        self.switches.get(&switch).or(self.default.as_ref())
    }
}

/// A values file, not yet held against the types of the statics.
#[derive(Debug, Clone, Default)]
pub struct Values {
    default: Section,
    switches: IndexMap<String, (Span, Section)>,
}

type Section = IndexMap<String, Member>;

impl Values {
    pub fn load(
        cx: &mut Context,
        loader: &dyn Loader,
        path: &Path,
        named_at: Option<Span>,
    ) -> Result<Values, Reported> {
        let file = cx.load(loader, path, named_at)?;
        let mut root = document::parse_either(cx, file)?;
        if let Value::Table(members) = &mut root.value {
            // Editors find a JSON file's schema by this key.
            *members = members.iter().filter(|member| member.key != "$schema").cloned().collect();
        }
        Values::read(&root).map_err(|error| cx.error(error))
    }

    pub fn read(root: &Node) -> Checked<Values> {
        let section = |members: &[Member]| -> Section {
            members.iter().map(|member| (member.key.clone(), member.clone())).collect()
        };
        root.allow_only(&["default", "switches"])?;
        let mut switches = IndexMap::new();
        for switch in root.members_of("switches")? {
            switches.insert(switch.key.clone(), (switch.key_span, section(switch.node.members()?)));
        }
        Ok(Values { default: section(root.members_of("default")?), switches })
    }

    pub fn is_empty(&self) -> bool {
        self.sections().all(Section::is_empty)
    }

    /// The values that are written for one switch, or else the default ones.
    pub fn written(&self, switch: Option<&str>) -> impl Iterator<Item = &Member> {
        let own = |name| self.switches.get(name).map(|(_, section)| section);
        switch.map_or(Some(&self.default), own).into_iter().flat_map(Section::values)
    }

    /// Replaces each value for which `changes` has one.
    pub fn overlay(&mut self, changes: &Values) {
        self.default.extend(changes.default.clone());
        for (name, (span, section)) in &changes.switches {
            let (_, own) = self.switches.entry(name.clone()).or_insert((*span, Section::new()));
            own.extend(section.clone());
        }
    }

    /// Refuses values for a switch that the topology lacks.
    pub fn check_switches(&self, cx: &mut Context, topology: &Topology) -> Result<(), Reported> {
        let positions = positions(topology);
        let mut unknown =
            self.switches.iter().filter(|(name, _)| !positions.contains_key(&name[..]));
        if !topology.is_unspecified() {
            let report =
                |(name, (span, _)): (&String, &(Span, _))| topology.switch_named(name, *span);
            return document::read_each(cx, unknown, report).map(drop);
        }
        if let Some((_, (span, _))) = unknown.next() {
            cx.warn(
                Diagnostic::warning("values for single switches have no effect without a topology")
                    .at(*span, ""),
            );
        }
        Ok(())
    }

    /// The contents of one static on each switch.
    pub fn resolve(
        &self,
        cx: &mut Context,
        shape: &Shape,
        topology: &Topology,
    ) -> Result<Assignment, Reported> {
        self.check_switches(cx, topology)?;
        let positions = positions(topology);
        let switch_id = |name: &str| positions.get(name).map(|&index| topology.switches[index].id);
        let own = self.switches.iter().filter_map(|(name, (_, section))| {
            Some((Some(*positions.get(name.as_str())?), section.get(&shape.name)?))
        });
        let given = self.default.get(&shape.name).map(|member| (None, member)).into_iter();
        let resolved = document::read_each(cx, given.chain(own), |(switch, member)| {
            let contents = contents::read(&member.node, shape, &switch_id).map_err(|error| {
                error.at(shape.span, format!("`{}` gets its type here", shape.name))
            })?;
            Ok((switch, Arc::new(contents)))
        })?;
        let mut assignment = Assignment::default();
        for (switch, contents) in resolved {
            match switch {
                Some(switch) => assignment.switches.insert(switch, contents),
                None => assignment.default.replace(contents),
            };
        }
        Ok(assignment)
    }

    /// Warns of each value whose name is not among `used` but is close to one that is.
    pub fn warn_unused<S: AsRef<str>>(&self, cx: &mut Context, used: impl IntoIterator<Item = S>) {
        let used: Vec<String> = used.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let mut first_uses = IndexMap::new();
        for (name, member) in self.sections().flatten().filter(|(name, _)| !used.contains(name)) {
            first_uses.entry(name).or_insert(member.key_span);
        }
        for (name, span) in first_uses {
            if let Some(meant) = closest(name, &used) {
                cx.warn(
                    Diagnostic::warning(format!("no property uses `{name}`"))
                        .at(span, "")
                        .hint(format!("did you mean `{meant}`?")),
                );
            }
        }
    }

    fn sections(&self) -> impl Iterator<Item = &Section> {
        std::iter::once(&self.default).chain(self.switches.values().map(|(_, section)| section))
    }
}

fn positions(topology: &Topology) -> FxHashMap<&str, usize> {
    topology.switches.iter().enumerate().map(|(index, switch)| (&switch.name[..], index)).collect()
}
