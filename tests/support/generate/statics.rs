//! The statics that generated properties draw on, and their values on each switch.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::network::{Network, SWITCHES};
use super::{any_width, chance, pick, small_value};

/// What a scalar ranges over.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Flag,
    Number(u32),
    Id,
    Port,
    /// That of one of the hosts, or a neighbour of theirs.
    Address,
}

impl Domain {
    pub fn width(self) -> u32 {
        match self {
            Domain::Flag => 1,
            Domain::Number(width) => width,
            Domain::Id => 16,
            Domain::Port => 9,
            Domain::Address => 32,
        }
    }

    pub fn ty(self) -> String {
        if self == Domain::Flag { "bool".into() } else { format!("bit<{}>", self.width()) }
    }

    pub fn value(self, random: &mut Rng, network: &Network) -> u128 {
        match self {
            Domain::Flag => random.bool().into(),
            Domain::Number(width) => small_value(random, width),
            Domain::Id if chance(random, 8) => pick(random, &[0, 6, 8, 257]),
            Domain::Id => pick(random, &network.ids).into(),
            Domain::Port => random.u128(1..=6),
            Domain::Address => 0x0a00_0000 + random.u128(..6),
        }
    }

    fn json(self, value: u128) -> Value {
        match (self, u32::try_from(value)) {
            (Domain::Flag, _) => json!(value == 1),
            (_, Ok(value)) => json!(value),
            _ => json!(format!("{value:#x}")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar(Domain),
    /// `None` is room for one item a hop.
    List(Domain, Option<u32>),
    Member,
}

/// A key ends with the number of low bits that each part ignores.
type Contents = BTreeMap<Vec<u128>, Vec<u128>>;

#[derive(Clone)]
pub struct Static {
    pub name: String,
    pub keys: Vec<Domain>,
    /// The positions of the keys that are prefixes.
    prefixes: Vec<usize>,
    pub shape: Shape,
    default: Contents,
    switches: BTreeMap<usize, Contents>,
    /// Only these go into the values file.
    pub is_used: bool,
}

impl Static {
    pub fn declaration(&self) -> String {
        let keys =
            self.keys.iter().enumerate().map(|(at, key)| match self.prefixes.contains(&at) {
                true => format!("prefix<{}>", key.width()),
                false => key.ty(),
            });
        let keys: Vec<String> = keys.collect();
        let keys = if keys.len() == 1 { keys[0].clone() } else { format!("({})", keys.join(", ")) };
        let value = match self.shape {
            Shape::Member => return format!("control set<{keys}> {};", self.name),
            Shape::Scalar(item) => item.ty(),
            Shape::List(item, None) => format!("{}[]", item.ty()),
            Shape::List(item, Some(capacity)) => format!("{}[{capacity}]", item.ty()),
        };
        let ty = if self.keys.is_empty() { value } else { format!("dict<{keys}, {value}>") };
        format!("control {ty} {};", self.name)
    }

    fn json(&self, contents: &Contents) -> Value {
        let key = |key: &Vec<u128>| {
            let (values, ignored) = key.split_at(self.keys.len());
            let parts = self.keys.iter().zip(values).zip(ignored).map(|((key, value), ignored)| {
                match ignored {
                    0 => value.to_string(),
                    _ => format!("{value}/{}", u128::from(key.width()) - ignored),
                }
            });
            parts.collect::<Vec<_>>().join(", ")
        };
        let value = |items: &Vec<u128>| match self.shape {
            Shape::Scalar(domain) => domain.json(items[0]),
            Shape::List(domain, _) => items.iter().map(|item| domain.json(*item)).collect(),
            Shape::Member => Value::Null,
        };
        match self.shape {
            Shape::Member => contents.keys().map(key).collect(),
            _ if self.keys.is_empty() => value(&contents[&Vec::new()]),
            _ => contents.iter().map(|(keys, items)| (key(keys), value(items))).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Statics {
    pub all: Vec<Static>,
    max_hops: u32,
}

impl Statics {
    pub fn new(random: &mut Rng, network: &Network, max_hops: u32) -> Self {
        use Domain::{Address, Flag, Id, Port};
        let [usual, other] = [(); 2].map(|()| Domain::Number(any_width(random)));
        let mut statics = Statics { all: Vec::new(), max_hops };
        for (name, keys, shape) in [
            ("zone", vec![], Shape::Scalar(usual)),
            ("level", vec![], Shape::Scalar(other)),
            ("marked", vec![], Shape::Scalar(Flag)),
            ("waypoint", vec![], Shape::Scalar(Id)),
            ("ports", vec![Port], Shape::Member),
            ("zones", vec![usual], Shape::Member),
            ("pairs", vec![Id, usual], Shape::Member),
            ("tenant", vec![Port], Shape::Scalar(usual)),
            ("rank", vec![Id], Shape::Scalar(other)),
            ("peer", vec![usual], Shape::Scalar(Id)),
            ("allowed", vec![usual, Port], Shape::Scalar(Flag)),
            ("wanted", vec![], Shape::List(Id, None)),
            ("limits", vec![], Shape::List(usual, Some(3))),
            ("routes", vec![Domain::Number(6)], Shape::List(Id, None)),
        ] {
            statics.add(random, network, name.into(), keys, shape);
        }
        for (name, keys, prefixes, shape) in [
            ("clients", vec![Address], vec![0], Shape::Member),
            ("flows", vec![Address, usual], vec![0, 1], Shape::Member),
            ("region", vec![Address], vec![0], Shape::Scalar(usual)),
            ("band", vec![other], vec![0], Shape::Scalar(Id)),
            ("policy", vec![usual, Port, Address], vec![0, 2], Shape::Scalar(other)),
            ("trusted", vec![Id, usual], vec![1], Shape::Scalar(Flag)),
            ("detours", vec![Address], vec![0], Shape::List(Id, None)),
        ] {
            statics.add_prefixed(random, network, name.into(), keys, prefixes, shape);
        }
        statics
    }

    pub fn add(
        &mut self,
        random: &mut Rng,
        network: &Network,
        name: String,
        keys: Vec<Domain>,
        shape: Shape,
    ) -> usize {
        self.add_prefixed(random, network, name, keys, Vec::new(), shape)
    }

    fn add_prefixed(
        &mut self,
        random: &mut Rng,
        network: &Network,
        name: String,
        keys: Vec<Domain>,
        prefixes: Vec<usize>,
        shape: Shape,
    ) -> usize {
        let contents = |random: &mut Rng| -> Contents {
            let rows = if keys.is_empty() { 1 } else { random.usize(..=6 * keys.len().pow(2)) };
            let row = |_| {
                let (mut values, mut ignored) = (Vec::new(), Vec::new());
                for (at, domain) in keys.iter().enumerate() {
                    let choices =
                        [0, 0, 0, 1, 1, 1, 2, random.u32(..=domain.width()), domain.width()];
                    let low = if prefixes.contains(&at) { pick(random, &choices) } else { 0 };
                    values.push(domain.value(random, network) & u128::MAX.unbounded_shl(low));
                    ignored.push(low.into());
                }
                ([values, ignored].concat(), self.items(random, network, shape))
            };
            (0..rows).map(row).collect()
        };
        let default = contents(random);
        let differing = pick(random, &[0, 20, 20, 50, 100]);
        let mut switches = BTreeMap::new();
        for switch in 0..SWITCHES {
            if chance(random, differing) {
                switches.insert(switch, contents(random));
            }
        }
        self.all.push(Static { name, keys, prefixes, shape, default, switches, is_used: false });
        self.all.len() - 1
    }

    fn items(&self, random: &mut Rng, network: &Network, shape: Shape) -> Vec<u128> {
        match shape {
            Shape::Member => vec![1],
            Shape::Scalar(domain) => vec![domain.value(random, network)],
            // A real walk, so that some packet's path equals it.
            Shape::List(Domain::Id, None) if chance(random, 70) => {
                let (start, length) = (random.usize(..2), random.usize(1..=3));
                let walk = network.walk(random, start, length).into_iter();
                walk.map(|switch| network.ids[switch].into()).take(self.max_hops as usize).collect()
            }
            Shape::List(domain, capacity) => {
                let length = random.u32(..=capacity.unwrap_or(self.max_hops));
                (0..length).map(|_| domain.value(random, network)).collect()
            }
        }
    }

    /// As `tpc::monitor::Switch::lookup` gives it; `None` if there is no such static.
    pub fn lookup(&self, name: &str, switch: usize, keys: &[u128]) -> Option<Vec<u128>> {
        let variable = self.all.iter().find(|variable| variable.name == name)?;
        let contents = variable.switches.get(&switch).unwrap_or(&variable.default);
        let matching = contents.iter().filter(|(key, _)| {
            let mut parts = keys.iter().zip(*key).zip(&key[keys.len()..]);
            parts.all(|((wanted, value), &low)| (wanted ^ value).unbounded_shr(low as u32) == 0)
        });
        let longest = matching.min_by_key(|(key, _)| &key[keys.len()..]);
        Some(longest.map(|(_, items)| items.clone()).unwrap_or_default())
    }

    pub fn values_json(&self) -> String {
        let used = || self.all.iter().filter(|variable| variable.is_used);
        let default: Map<_, _> = used().map(|v| (v.name.clone(), v.json(&v.default))).collect();
        let on = |switch| -> Map<_, _> {
            used()
                .filter_map(|v| Some((v.name.clone(), v.json(v.switches.get(&switch)?))))
                .collect()
        };
        let switches: Map<_, _> =
            (0..SWITCHES).map(|switch| (format!("s{}", switch + 1), on(switch).into())).collect();
        json!({"default": default, "switches": switches}).to_string()
    }
}
