//! What terms refer to: the statics, fields, sensors and statements of all the properties.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::term::Range;
use super::{MAX_HOPS, MaxHops};
use crate::monitor::{Field, Sensor, StaticType, Type};
use crate::network::topology::{PortRole, Topology};
use crate::network::values::{Assignment, Contents};
use crate::source::Span;

#[derive(Clone, Default)]
pub struct Catalog {
    pub statics: Vec<Static>,
    pub fields: Vec<Field>,
    /// Named `PROPERTY_SENSOR`.
    pub sensors: Vec<Sensor>,
    pub statements: Vec<Statement>,
    /// Divisions by something that is not a constant, which not every target can do.
    pub divisions: Vec<Span>,
}

#[derive(Clone)]
pub struct Static {
    pub name: String,
    pub ty: StaticType,
    pub values: Assignment,
    /// Set if a lookup gives the value's code in this book instead of the value.
    pub book: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StatementKind {
    Reject,
    Report,
    Overflow,
    /// An INT stack lacks what the property needs.
    Unknown,
}

/// Something that can fire: an alert, or the overflow of a list or of the trace.
#[derive(Debug, Clone)]
pub struct Statement {
    pub property: usize,
    pub outcome: StatementKind,
    pub message: Option<String>,
    pub span: Span,
}

impl Catalog {
    /// Properties that give a static the same name and type share it.
    pub fn add_static(&mut self, new: Static) -> usize {
        let same = |s: &Static| s.name == new.name && s.ty == new.ty && s.book == new.book;
        self.statics.iter().position(same).unwrap_or_else(|| {
            self.statics.push(new);
            self.statics.len() - 1
        })
    }

    pub fn add_field(&mut self, new: &Field) -> usize {
        let same = |field: &Field| field.path == new.path && field.ty == new.ty;
        self.fields.iter().position(same).unwrap_or_else(|| {
            self.fields.push(new.clone());
            self.fields.len() - 1
        })
    }

    /// The statement's number, which is the same however often the property is placed.
    pub fn add_statement(&mut self, new: Statement) -> usize {
        let key = |s: &Statement| (s.property, s.span, s.outcome, s.message.clone());
        self.statements.iter().position(|s| key(s) == key(&new)).unwrap_or_else(|| {
            self.statements.push(new);
            self.statements.len() - 1
        })
    }

    /// Whether firing ends the property's run.
    pub fn stops(&self, statement: usize) -> bool {
        self.statements[statement].outcome != StatementKind::Report
    }
}

impl Static {
    /// Its type, if some key is a prefix.
    pub fn prefixed(&self) -> Option<&StaticType> {
        Some(&self.ty).filter(|ty| !ty.prefixes.is_empty())
    }

    pub fn is_list(&self) -> bool {
        matches!(self.ty.value, Type::List(..))
    }
}

/// What the network says about the size of ids, ports and paths.
#[derive(Clone)]
pub struct Bounds {
    /// How many hops' items can travel.
    pub max_hops: u32,
    /// The path that counters and running values must hold.
    pub longest_path: u32,
    pub switch_ids: Range,
    pub fabric_ports: Range,
    /// Each switch's id, as a static would hold it.
    pub id_values: Assignment,
    /// The pairs of ids that can follow each other in an INT stack; a leaf's also follows itself, for
    /// the start of a path. Only where some switch adds INT by itself, and so might leave its entry out.
    pub steps: Option<Arc<Contents>>,
}

impl Bounds {
    /// Whether the topology says which switches there are.
    pub fn is_known(&self) -> bool {
        self.switch_ids != Range::full(16)
    }

    pub fn new(topology: &Topology, max_hops: MaxHops) -> Bounds {
        let checked = || topology.switches.iter().enumerate().filter(|(_, s)| s.checked);
        // Without links the operator supplies the roles, and perhaps the ids.
        let known = checked().all(|(_, switch)| switch.has_roles);
        let hull = |values: &mut dyn Iterator<Item = u16>, width| {
            let hull = values.map(|value| Range::exactly(value.into())).reduce(Range::join);
            hull.filter(|_| known).unwrap_or(Range::full(width))
        };
        let roles = checked().flat_map(|(_, switch)| &switch.roles);
        let mut fabric = roles.filter(|(_, role)| **role == PortRole::Fabric).map(|(p, _)| *p);
        Bounds {
            max_hops: max_hops.for_items(),
            longest_path: match max_hops {
                MaxHops::Given(hops) => hops,
                MaxHops::Default(hops) => longest_loop_free_path(topology).max(hops),
            },
            switch_ids: hull(&mut checked().map(|(_, switch)| switch.id), 16),
            fabric_ports: hull(&mut fabric, 9),
            id_values: ids_of(topology),
            steps: (known && checked().any(|it| !it.1.is_linked())).then(|| steps_of(topology)),
        }
    }
}

fn steps_of(topology: &Topology) -> Arc<Contents> {
    let switches = topology.switches.iter().enumerate();
    let starts = switches.filter(|(_, it)| it.checked && it.is_leaf).map(|(at, _)| (at, at));
    let id = |switch: usize| u128::from(topology.switches[switch].id);
    let steps = topology.checked_neighbours().into_iter().chain(starts);
    Arc::new(steps.map(|(from, to)| (vec![id(from), id(to)], vec![1])).collect())
}

/// In switches. A packet loops if it leaves twice by one fabric port.
fn longest_loop_free_path(topology: &Topology) -> u32 {
    let checked = || topology.switches.iter().filter(|switch| switch.checked);
    if !checked().all(|switch| switch.has_roles) {
        return MAX_HOPS;
    }
    let roles = checked().flat_map(|switch| switch.roles.values());
    let fabric_ports = roles.filter(|&&role| role == PortRole::Fabric).count();
    (fabric_ports + 1).min(MAX_HOPS as usize) as u32
}

/// Each checked switch's id, as the values of a static.
pub fn ids_of(topology: &Topology) -> Assignment {
    let checked = topology.switches.iter().enumerate().filter(|(_, switch)| switch.checked);
    let id_of = |id: u16| Arc::new(Contents::from([(Vec::new(), vec![id.into()])]));
    Assignment { default: None, switches: checked.map(|(at, it)| (at, id_of(it.id))).collect() }
}
