//! The values file: statics as facts, and what no property uses as constants and attributes.

use indexmap::IndexSet;

use super::entries::prefix;
use super::kind::STATIC_FIELDS;
use super::{FactId, Facts, Kind, ThingId};
use crate::cover::value::{Item, Value};
use crate::monitor::{KeyPart, Scalar, Static, Type};
use crate::network::topology::Topology;
use crate::network::values::{Contents, Values};
use crate::verify::property::{Property, StaticRead};

impl Facts {
    /// The fact behind a property's read, unless a scenario has put another value in its place.
    pub fn static_read(&self, properties: &[Property], read: &StaticRead) -> Option<FactId> {
        let Property { monitor, statics } = &properties[read.property];
        let name = monitor.statics[read.variable].name.clone();
        let (fact, value) = self.statics.get(&(read.switch, name, read.key.clone()))?;
        (statics[read.variable].on(read.switch)?.get(&read.key)? == value).then_some(*fact)
    }

    pub(super) fn add_values(
        &mut self,
        topology: &Topology,
        properties: &[Property],
        values: &Values,
    ) {
        let statics =
            || properties.iter().flat_map(|it| it.monitor.statics.iter().zip(&it.statics));
        let is_free = |name: &str| statics().all(|(declared, _)| declared.name != name);
        let own = topology.switches.iter().flat_map(|it| values.written(Some(&it.name)));
        let attributes: IndexSet<&str> =
            own.map(|it| &it.key[..]).filter(|it| is_free(it)).collect();
        for (node, switch) in topology.switches.iter().enumerate() {
            let written = |name: &str| {
                values
                    .written(Some(&switch.name))
                    .chain(values.written(None))
                    .find(|it| it.key == name)
            };
            attributes
                .iter()
                .filter_map(|name| written(name))
                .for_each(|it| self.add_attribute(node, it));
            let mut seen = IndexSet::new();
            for (declared, assignment) in statics().filter(|_| switch.checked) {
                if let Some(contents) = written(&declared.name).and(assignment.on(node))
                    && seen.insert(&declared.name)
                {
                    self.add_static(node, declared, contents);
                }
            }
        }
        for member in values.written(None).filter(|it| is_free(&it.key)) {
            let value = self.value_of(&member.node);
            self.globals.insert(member.key.clone(), value);
        }
    }

    /// As the node's field, a set is its members, a dict its facts, and anything else its value.
    fn add_static(&mut self, node: ThingId, Static { name, ty, .. }: &Static, contents: &Contents) {
        let mut items = Vec::new();
        for (raw_key, raw_value) in contents {
            let key = match &Vec::from_iter(
                ty.parts(raw_key).zip(&ty.keys).map(|(it, &ty)| key_part(it, ty)),
            )[..]
            {
                [] => Value::Absent,
                [only] => only.clone(),
                parts => Value::list(parts.iter().cloned()),
            };
            let mut parts = raw_value.iter().map(|&it| typed(it, ty.value.scalar()));
            let value = match ty.value {
                Type::Scalar(_) => parts.next().unwrap_or(Value::Absent),
                Type::List(..) => Value::list(parts),
            };
            let label = match () {
                () if raw_key.is_empty() => format!("{name} = {}", self.show(&value)),
                () if ty.is_set => format!("{name} has {}", self.show(&key)),
                () => format!(
                    "{name}[{}] = {}",
                    self.show(&key).trim_matches(['[', ']']),
                    self.show(&value)
                ),
            };
            let shown = format!("{}: {label}", self.things[node].name);
            let fact = self.add_fact(Kind::Static, node, "statics", label);
            let thing = self.add_thing(Kind::Static, shown, Some(fact));
            self.statics.insert((node, name.clone(), raw_key.clone()), (fact, raw_value.clone()));
            let fields = [Value::Thing(node), Value::text(name), key.clone(), value.clone()];
            STATIC_FIELDS
                .iter()
                .zip(fields)
                .for_each(|(field, value)| self.set(thing, field, value));
            let seen_as = match ty.keys.len() {
                0 => value,
                1 if ty.is_set => key,
                _ => Value::Thing(thing),
            };
            items.push(Item::of(seen_as, Some(fact)));
        }
        let field = match items.first() {
            Some(only) if ty.keys.is_empty() => only.clone(),
            _ => Value::List(items.into()).into(),
        };
        self.things[node].fields.entry(name.clone()).or_insert(field);
    }
}

fn key_part(part: KeyPart, ty: Scalar) -> Value {
    match prefix(&part.value.into(), part.length, part.width as usize) {
        _ if !part.is_prefix => typed(part.value, ty),
        Some(prefix) => Value::Prefix(prefix),
        None => Value::text(&part.to_string()),
    }
}

fn typed(value: u128, ty: Scalar) -> Value {
    match ty {
        Scalar::Bool => Value::Truth((value != 0).into()),
        Scalar::Bits(width) => Value::of_width(value, width as usize),
    }
}
