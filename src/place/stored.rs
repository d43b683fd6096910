//! A placed machine in a form that outlives its sources, so that an upgrade can go on running it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::{Statement, StatementKind, Static};
use super::machine::{Machine, Root, Workspace};
use super::term::{Input, Lookup, Node, Term};
use super::{Placement, Plan};
use crate::monitor::{Field, Scalar, Sensor, StaticType};
use crate::network::topology::Topology;
use crate::network::values::{Assignment, Contents};
use crate::source::Span;

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredMachine {
    pub placements: Vec<Placement>,
    pub watches_drops: bool,
    /// The `%` fields that it reads.
    pub fields: Vec<(String, Scalar)>,
    pub sensors: Vec<StoredSensor>,
    statics: Vec<StoredStatic>,
    /// The property and the kind of each statement.
    statements: Vec<(usize, StatementKind)>,
    /// Operands first, each with its width and its name.
    terms: Vec<(Term, Node, u32, Option<String>)>,
    machine: Machine,
}

/// Two builds whose sensors are equal in this have the same sensor.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSensor {
    name: String,
    ty: Scalar,
    cells: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredStatic {
    name: String,
    ty: StaticType,
    book: Option<String>,
    default: Option<Rows>,
    /// By the switch's name, since its position changes with the topology.
    switches: BTreeMap<String, Rows>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<Row>", into = "Vec<Row>")]
struct Rows(Arc<Contents>);

type Row = (Vec<u128>, Vec<u128>);

impl From<Vec<Row>> for Rows {
    fn from(rows: Vec<Row>) -> Rows {
        Rows(Arc::new(rows.into_iter().collect()))
    }
}

impl From<Rows> for Vec<Row> {
    fn from(rows: Rows) -> Vec<Row> {
        Contents::clone(&rows.0).into_iter().collect()
    }
}

impl From<&Sensor> for StoredSensor {
    fn from(sensor: &Sensor) -> StoredSensor {
        StoredSensor { name: sensor.name.clone(), ty: sensor.ty, cells: sensor.cells }
    }
}

impl StoredMachine {
    pub fn new(plan: &Plan, topology: &Topology) -> StoredMachine {
        let (Workspace { terms, catalog, .. }, machine) = (&plan.space, &plan.machine);
        let states = machine.states.iter().map(|it| it.term);
        let leaves = states.chain(machine.accesses.iter().map(|it| it.old));
        let used = terms.reachable(machine.roots().into_iter().chain(leaves)).into_iter();
        let stored = |term| {
            (term, terms.node(term).clone(), terms.width(term), terms.name(term).map(String::from))
        };
        let mut stored = StoredMachine {
            placements: plan.placements.clone(),
            watches_drops: plan.watches_drops,
            fields: catalog.fields.iter().map(|it| (it.path.clone(), it.ty)).collect(),
            sensors: catalog.sensors.iter().map(StoredSensor::from).collect(),
            statics: Vec::new(),
            statements: catalog.statements.iter().map(|it| (it.property, it.outcome)).collect(),
            terms: used.map(stored).collect(),
            machine: machine.clone(),
        };
        stored.set_statics(&catalog.statics, topology);
        stored
    }

    pub fn statics(&self, topology: &Topology) -> Vec<Static> {
        let restored = |StoredStatic { name, ty, book, default, switches }: &StoredStatic| {
            let own = (topology.switches.iter().enumerate())
                .filter_map(|(at, it)| Some((at, Arc::clone(&switches.get(&it.name)?.0))));
            let default = default.as_ref().map(|it| Arc::clone(&it.0));
            let values = Assignment { default, switches: own.collect() };
            Static { name: name.clone(), ty: ty.clone(), values, book: book.clone() }
        };
        self.statics.iter().map(restored).collect()
    }

    pub fn set_statics(&mut self, statics: &[Static], topology: &Topology) {
        let stored = statics.iter().map(|Static { name, ty, values, book }| {
            let own = (values.switches.iter())
                .map(|(&at, it)| (topology.switches[at].name.clone(), Rows(Arc::clone(it))));
            StoredStatic {
                name: name.clone(),
                ty: ty.clone(),
                book: book.clone(),
                default: values.default.clone().map(Rows),
                switches: own.collect(),
            }
        });
        self.statics = stored.collect();
    }

    /// The machine over the terms of `space`, or nothing if it is damaged. It shares the sensors, and the
    /// statics, that `space` has already. Its properties are numbered from `first_property`.
    pub(super) fn restore(
        &self,
        space: &mut Workspace,
        topology: &Topology,
        first_property: usize,
        span: Span,
    ) -> Option<Machine> {
        let Workspace { terms, catalog, .. } = space;
        let book = |name: &String| format!("{name}_{first_property}");
        let statics = self.statics(topology).into_iter().map(|mut new| {
            new.book = new.book.as_ref().map(book);
            let is_same = |it: &Static| {
                (&it.name, &it.ty, &it.book, &it.values)
                    == (&new.name, &new.ty, &new.book, &new.values)
            };
            catalog.statics.iter().position(is_same).unwrap_or_else(|| {
                while catalog.statics.iter().any(|it| it.name == new.name) {
                    new.name.push('_');
                }
                catalog.add_static(new)
            })
        });
        let statics: Vec<usize> = statics.collect();
        let fields =
            self.fields.iter().map(|(path, ty)| Field { path: path.clone(), ty: *ty, span });
        let fields: Vec<usize> = fields.map(|it| catalog.add_field(&it)).collect();
        let sensors = self.sensors.iter().map(|new| {
            catalog.sensors.iter().position(|it| StoredSensor::from(it) == *new).unwrap_or_else(
                || {
                    let StoredSensor { name, ty, cells } = new.clone();
                    catalog.sensors.push(Sensor { name, ty, cells, span });
                    catalog.sensors.len() - 1
                },
            )
        });
        let sensors: Vec<usize> = sensors.collect();
        let first_statement = catalog.statements.len();
        catalog.statements.extend(self.statements.iter().map(|&(property, outcome)| Statement {
            property: first_property + property,
            outcome,
            message: None,
            span,
        }));

        let mut made = BTreeMap::<Term, Term>::new();
        for (old, node, width, name) in &self.terms {
            node.operands().iter().all(|it| made.contains_key(it)).then_some(())?;
            let new = match node.map_operands(|it| made[&it]) {
                Node::State(_) => terms.fresh(Node::State, *width),
                Node::Sensor(_) => terms.fresh(Node::Sensor, *width),
                Node::Input(Input::Field(at, phase)) => {
                    terms.input(Input::Field(*fields.get(at)?, phase), *width)
                }
                Node::Lookup(lookup) => {
                    let source = *statics.get(lookup.source)?;
                    terms.make(Node::Lookup(Lookup { source, ..lookup }), *width)
                }
                other => terms.make(other, *width),
            };
            name.iter().for_each(|name| terms.suggest_name(new, name));
            made.insert(*old, new);
        }

        let mut machine = self.machine.clone();
        machine.roots().iter().all(|it| made.contains_key(it)).then_some(())?;
        machine.visit_roots(|root| match root {
            Root::Next(state) => state.next = made[&state.next],
            Root::ReportedValue { part, book: name } => {
                (*part, *name) = (made[&*part], name.as_ref().map(book));
            }
            Root::Other(term) => *term = made[&*term],
        });
        for state in &mut machine.states {
            (state.term, state.book) = (*made.get(&state.term)?, state.book.as_ref().map(book));
            state.owners.iter_mut().for_each(|it| *it += first_property);
        }
        for access in &mut machine.accesses {
            (access.sensor, access.old) = (*sensors.get(access.sensor)?, *made.get(&access.old)?);
        }
        for check in &mut machine.checks {
            self.statements.get(check.statement).filter(|it| it.0 < self.placements.len())?;
            check.statement += first_statement;
        }
        machine.books.iter_mut().for_each(|(name, _)| *name = book(name));
        Some(machine)
    }
}
