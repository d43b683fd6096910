//! From the entries of the tables of statics back to a values file.
//!
//! A switch holds only the parts of a static that its checker reads, and may hold copies of other
//! switches'. The project's values stand for the rest, which no check can see.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::ToPrimitive;
use serde_json::{Value, json};

use super::SwitchSnapshot;
use crate::backend::{Build, Output, TableLayout};
use crate::monitor::{Scalar, StaticType, Type};
use crate::network::document::{self, Member, Node};
use crate::network::entries::{ActionCall, KeyMatch, UnreadKind};
use crate::network::topology::Topology;
use crate::network::values::Contents;
use crate::operate::State;
use crate::place::Static;
use crate::place::term::Part;
use crate::project::Project;
use crate::report::Layout;

/// No list is longer, so a greater length is not the compiler's.
const MAX_ITEMS: u128 = 1 << 16;

/// One part of one switch's static, as one table holds it.
struct View {
    holder: usize,
    part: Part,
    /// A missing key gives zero.
    rows: BTreeMap<Vec<u128>, u128>,
    /// Whether even a row of zeros counts, since it hides a shorter prefix.
    has_prefixes: bool,
}

#[derive(Default)]
pub struct HeldStatics {
    /// By the static's position in the build, and then that of the switch whose static it is.
    views: BTreeMap<(usize, usize), Vec<View>>,
    /// The switch that holds it, the static, and why it cannot be decoded.
    failures: Vec<(usize, usize, &'static str)>,
}

type Rows<'a> = Vec<(Vec<u128>, &'a ActionCall)>;

/// For each switch whose statics the table holds, its rows. Absent if `deploy` would not write so.
fn rows_by_owner<'a>(
    topology: &Topology,
    holder: usize,
    table: &TableLayout,
    state: &'a State,
) -> Option<BTreeMap<usize, Rows<'a>>> {
    let held = state.tables.get(&table.name)?;
    let sets = |call: &&ActionCall| {
        call.action == table.action && call.arguments.len() == table.outputs.len()
    };
    let default = held.default.as_ref().filter(sets);
    if default.is_some() == table.is_keyed {
        return None;
    }
    let switches = topology.switches.iter().enumerate();
    let owners = switches.filter(|(at, it)| if table.is_copy { it.checked } else { *at == holder });
    let owners: BTreeMap<u128, usize> = owners.map(|(at, it)| (it.id.into(), at)).collect();
    let mut rows: BTreeMap<usize, Rows> = owners.values().map(|&at| (at, Vec::new())).collect();
    for (key, call) in &held.entries {
        let (owner, fields) = match key.fields.split_first() {
            Some((KeyMatch::Exact(id), rest)) if table.is_copy => {
                (owners.get(&id.to_u128()?), rest)
            }
            _ => (Some(&holder), &key.fields[..]),
        };
        let key = table.stored_key(fields, key.priority)?;
        // No packet comes from a switch that the topology lacks.
        let Some(owner) = owner else { continue };
        rows.get_mut(owner)?.push((key, Some(call).filter(sets)?));
    }
    for own in rows.values_mut().filter(|it| it.is_empty()) {
        own.extend(default.map(|call| (Vec::new(), call)));
    }
    Some(rows)
}

impl HeldStatics {
    /// `codes` is absent if the switch's come from another manifest.
    pub fn add(
        &mut self,
        topology: &Topology,
        statics: &[Static],
        codes: Option<&Layout>,
        holder: usize,
        table: &TableLayout,
        state: &State,
    ) {
        const ALTERED: &str = "its table is not as `tpc deploy` leaves it";
        const FOREIGN: &str = "it is held as codes that the output folder's manifest lacks";
        let by_owner = rows_by_owner(topology, holder, table, state);
        for (at, output) in table.outputs.iter().enumerate() {
            let &Output::Static(source, part) = output else { continue };
            let book = statics[source].book.as_ref().filter(|_| part != Part::Length);
            let value = |call: &ActionCall| match (call.arguments[at].to_u128()?, book) {
                (length, _) if part == Part::Length => Some(length).filter(|it| *it <= MAX_ITEMS),
                (value, None) => Some(value),
                (code, Some(book)) => {
                    let book = codes?.codes.get(book)?;
                    Some(book.get(usize::try_from(code).ok()?)?.0)
                }
            };
            let Some(by_owner) = &by_owner else {
                self.failures.push((holder, source, ALTERED));
                continue;
            };
            for (&owner, rows) in by_owner {
                match rows.iter().map(|(key, call)| Some((key.clone(), value(call)?))).collect() {
                    Some(rows) => {
                        let views = self.views.entry((source, owner)).or_default();
                        views.push(View {
                            holder,
                            part,
                            rows,
                            has_prefixes: table.prefixed.is_some(),
                        });
                    }
                    None => {
                        let why = if book.is_some() { FOREIGN } else { ALTERED };
                        self.failures.push((holder, source, why));
                    }
                }
            }
        }
    }

    /// Changes `statics` to what the switches hold. The error has a switch, a static and why it is unread.
    pub fn write_over(self, statics: &mut [Static]) -> Result<(), (usize, String, &'static str)> {
        if let Some(&(holder, source, why)) = self.failures.first() {
            return Err((holder, statics[source].name.clone(), why));
        }
        for ((source, owner), mut views) in self.views {
            let Static { values, ty, .. } = &mut statics[source];
            let given = values.on(owner).cloned().unwrap_or_default();
            if !views.iter().all(|view| view.agrees_with(&given)) {
                views.sort_by_key(|view| view.holder == owner);
                values.switches.insert(owner, rebuilt(&given, &views, ty).into());
            }
        }
        Ok(())
    }

    /// The project's values, and over them each switch's where they differ.
    pub fn into_values(
        mut self,
        project: &Project,
        build: Option<&Build>,
        switches: &mut BTreeMap<usize, SwitchSnapshot>,
    ) -> Value {
        let statics = build.map_or(&[][..], |it| &it.statics);
        // Two properties may each have a static of one name, which has one value.
        let mut by_name = BTreeMap::<(usize, &str), (usize, Vec<View>)>::new();
        for ((source, owner), views) in self.views {
            let known = by_name.entry((owner, &statics[source].name));
            known.or_insert((source, Vec::new())).1.extend(views);
        }
        let section = |switch| -> BTreeMap<String, Value> {
            project.values.written(switch).map(member_json).collect()
        };
        let names = project.topology.switches.iter().map(|it| &it.name[..]);
        let mut own: Vec<_> = names.clone().map(|name| section(Some(name))).collect();
        for ((owner, name), (source, mut views)) in by_name {
            let (ty, none) = (&statics[source].ty, Contents::new());
            let given = statics[source].values.on(owner).map_or(&none, |it| &**it);
            if views.iter().all(|view| view.agrees_with(given)) {
                continue;
            }
            // A switch's own table outweighs the copies of others.
            views.sort_by_key(|view| view.holder == owner);
            let held = rebuilt(given, &views, ty);
            for view in views.iter().filter(|view| !view.agrees_with(&held)) {
                self.failures.push((view.holder, source, "the tables that hold it disagree"));
            }
            own[owner].insert(name.to_owned(), contents_json(&held, ty));
        }
        for (holder, source, why) in self.failures {
            switches.entry(holder).or_default().miss(
                UnreadKind::Static,
                &statics[source].name,
                why,
            );
        }
        let own: BTreeMap<_, _> = names.zip(own).filter(|(_, it)| !it.is_empty()).collect();
        json!({"default": section(None), "switches": own})
    }
}

impl View {
    fn agrees_with(&self, contents: &Contents) -> bool {
        if self.has_prefixes && !self.rows.keys().eq(contents.keys()) {
            return false;
        }
        self.rows.keys().chain(contents.keys()).all(|key| {
            let items = contents.get(key).map_or(&[][..], Vec::as_slice);
            let expected = match self.part {
                Part::Length => items.len() as u128,
                Part::Item(index) => items.get(index as usize).copied().unwrap_or(0),
            };
            self.rows.get(key).copied().unwrap_or(0) == expected
        })
    }
}

/// `given`, changed to what the views show. The last view of a part wins.
fn rebuilt(given: &Contents, views: &[View], ty: &StaticType) -> Contents {
    let keys: BTreeSet<&Vec<u128>> = views.iter().flat_map(|view| view.rows.keys()).collect();
    let entries = keys.into_iter().filter_map(|key| {
        let (mut items, mut length) = (given.get(key).cloned().unwrap_or_default(), None);
        for view in views {
            let value = view.rows.get(key).copied().unwrap_or(0);
            match view.part {
                Part::Length => length = Some(value as usize),
                Part::Item(index) if value != 0 || (index as usize) < items.len() => {
                    items.resize(items.len().max(index as usize + 1), 0);
                    items[index as usize] = value;
                }
                Part::Item(_) => {}
            }
        }
        items.resize(length.unwrap_or(items.len()), ty.is_set.into());
        if !ty.prefixes.is_empty() && items.is_empty() && matches!(ty.value, Type::Scalar(_)) {
            items.push(0);
        }
        let is_absent = items.is_empty() && ty.prefixes.is_empty() || ty.is_set && items == [0];
        (!is_absent).then(|| (key.clone(), items))
    });
    entries.collect()
}

fn contents_json(contents: &Contents, ty: &StaticType) -> Value {
    let value = |items: &[u128]| match ty.value {
        Type::Scalar(scalar) => scalar_json(items.first().copied().unwrap_or(0), scalar),
        Type::List(scalar, _) => items.iter().map(|&it| scalar_json(it, scalar)).collect(),
    };
    let key = |key: &[u128]| ty.parts(key).map(|it| it.to_string()).collect::<Vec<_>>().join(", ");
    match &ty.keys[..] {
        [] => value(contents.values().next().map_or(&[], Vec::as_slice)),
        &[only] if ty.is_set && ty.prefixes.is_empty() => {
            contents.keys().map(|it| scalar_json(it[0], only)).collect()
        }
        _ if ty.is_set => contents.keys().map(|it| key(it)).collect(),
        _ => Value::Object(contents.iter().map(|(at, items)| (key(at), value(items))).collect()),
    }
}

fn scalar_json(value: u128, scalar: Scalar) -> Value {
    match (scalar, u64::try_from(value)) {
        (Scalar::Bool, _) => (value != 0).into(),
        (_, Ok(small)) => small.into(),
        _ => format!("{value:#x}").into(),
    }
}

pub fn member_json(member: &Member) -> (String, Value) {
    (member.key.clone(), node_json(&member.node))
}

fn node_json(node: &Node) -> Value {
    match &node.value {
        document::Value::Null => Value::Null,
        document::Value::Bool(value) => (*value).into(),
        document::Value::Number(text) => text.parse::<u64>().map_or(json!(text), Value::from),
        document::Value::Text(text) => json!(text),
        document::Value::List(items) => items.iter().map(node_json).collect(),
        document::Value::Table(members) => Value::Object(members.iter().map(member_json).collect()),
    }
}
