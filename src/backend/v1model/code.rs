//! The tables that look up sets and dicts in one control, and the actions between them.
//!
//! Work goes in stages: the lookups whose keys are known, then one action with all that can be computed
//! from them. Sensors wait for the last stage that they can, so that a read and its write share an
//! action, which BMv2 runs atomically.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::block::{Block, Home, Scope, Work};
use super::expression::{Text, fill};
use crate::backend::tables::{Output, Table};
use crate::place::term::{Lookup, Node, Term, Terms};
use crate::place::{SensorAccess, leaf_name};

/// For a lookup, P4 for a condition without which its result is not used.
pub type Guards = FxHashMap<Term, String>;

#[derive(Serialize)]
pub struct Action {
    name: String,
    body: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Code {
    pub tables: Vec<Table>,
    pub actions: Vec<Action>,
    /// What comes before the steps, for the caller to put into an action that runs anyway.
    pub opening: Vec<String>,
    pub steps: Vec<String>,
}

/// The lookup of `term`, if it needs a table of its own and not just the switch's configuration.
pub fn keyed_lookup(terms: &Terms, term: Term) -> Option<&Lookup> {
    match terms.node(term) {
        Node::Lookup(lookup) if lookup.owner.is_some() || !lookup.keys.is_empty() => Some(lookup),
        _ => None,
    }
}

/// `groups` of statements, each under its condition if it has one.
fn guarded(groups: IndexMap<Option<&String>, Vec<String>>) -> Vec<String> {
    let lines = groups.into_iter().flat_map(|(guard, lines)| match guard {
        Some(guard) => {
            let body = lines.into_iter().map(|line| format!("    {line}"));
            [format!("if ({guard}) {{")].into_iter().chain(body).chain(["}".into()]).collect()
        }
        None => lines,
    });
    lines.collect()
}

impl Code {
    /// Does `lookups`, whose results join `scope.given`, and runs `accesses`.
    pub fn new(
        scope: &mut Scope,
        lookups: &[Term],
        accesses: &[&SensorAccess],
        guards: &Guards,
    ) -> Code {
        let terms = &scope.space.terms;
        let (mut code, mut block) = (Code::default(), Block::new(scope, Home::Metadata));
        let order = block.plan(lookups, accesses);
        let stages = stages(&block, &order, accesses);
        let mut by_stage: BTreeMap<usize, Vec<Work>> = BTreeMap::new();
        order.iter().for_each(|work| by_stage.entry(stages[work]).or_default().push(*work));
        for works in by_stage.into_values() {
            let lookups = works.iter().filter_map(|work| match *work {
                Work::Compute(term) => keyed_lookup(terms, term).map(|lookup| (term, lookup)),
                Work::Write(_) => None,
            });
            let applications = code.look_up(&mut block, lookups.collect(), guards);
            if !applications.is_empty() {
                code.end_action(&mut block, accesses.is_empty());
                code.steps.extend(applications);
            }
            works.into_iter().for_each(|work| block.perform(work, accesses));
        }
        code.end_action(&mut block, false);
        code
    }

    /// How many statements and table applications it has.
    pub fn size(&self) -> usize {
        let bodies = self.actions.iter().map(|action| &action.body).chain([&self.opening]);
        self.tables.len() + bodies.flatten().filter(|line| line.contains(';')).count()
    }

    fn end_action(&mut self, block: &mut Block, may_open: bool) {
        let body = block.take();
        if may_open && self.steps.is_empty() {
            self.opening = body;
        } else if !body.is_empty() {
            let name = block.scope.names.unique("compute");
            self.steps.push(format!("{name}();"));
            self.actions.push(Action { name, body });
        }
    }

    /// Makes one table for all that is looked up by the same keys, and gives the statements that apply
    /// the tables.
    fn look_up(
        &mut self,
        block: &mut Block,
        lookups: Vec<(Term, &Lookup)>,
        guards: &Guards,
    ) -> Vec<String> {
        let space = block.scope.space;
        let mut groups: IndexMap<_, Vec<(Term, &Lookup)>> = IndexMap::new();
        for (term, lookup) in lookups {
            // Two statics' longest matches for one address need not be the same prefix.
            let alone =
                space.catalog.statics[lookup.source].prefixed().map(|it| (lookup.source, it));
            groups.entry((lookup.owner, &lookup.keys, alone)).or_default().push((term, lookup));
        }
        let [mut copies, mut applications] = [(); 2].map(|()| IndexMap::<_, Vec<String>>::new());
        let mut key_fields = FxHashMap::default();
        for ((owner, keys, alone), members) in groups {
            let guard = guards.get(&members[0].0);
            let guard =
                guard.filter(|&g| members.iter().all(|(term, _)| guards.get(term) == Some(g)));
            let source = &space.catalog.statics[members[0].1.source].name;
            let subject = if keys.is_empty() { "statics" } else { source };
            let mut table = Table::new(&mut block.scope.names, subject, owner.is_some());
            table.prefixed = alone.map(|(_, ty)| ty.clone());
            let roles =
                owner.iter().map(|&id| (id, "switch")).chain(keys.iter().map(|&k| (k, "key")));
            for (key, role) in roles {
                let name = block.scope.names.unique(&format!("{subject}_{role}"));
                let value = block.text(key).as_bits();
                let is_field = value.starts_with(char::is_alphabetic)
                    && value.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
                let field: &String = key_fields.entry((key, guard)).or_insert_with(|| {
                    if is_field {
                        return value;
                    }
                    let field = block.scope.declare(&name, space.terms.width(key), false);
                    copies.entry(guard).or_default().push(fill(&field, block.text(key)));
                    field
                });
                let kind = table.add_kind();
                table.keys.push(format!("{field}: {kind} @name(\"{name}\")"));
            }
            for (term, lookup) in members {
                let (name, width) = (leaf_name(space, term), space.terms.width(term));
                let whose = if owner.is_some() { "copied" } else { "own" };
                let field = block.scope.field(&format!("{whose}_{name}"), width, false);
                let parameter = block.scope.names.unique(&format!("given_{name}"));
                table.add_output(
                    &field,
                    &parameter,
                    width,
                    Output::Static(lookup.source, lookup.part),
                );
                block.scope.given.insert(term, Text::new(field, false));
            }
            applications.entry(guard).or_default().push(format!("{}.apply();", table.name));
            self.tables.push(table);
        }
        guarded(copies).into_iter().for_each(|line| block.push(line));
        guarded(applications)
    }
}

fn stages(block: &Block, order: &[Work], accesses: &[&SensorAccess]) -> FxHashMap<Work, usize> {
    let terms = &block.scope.space.terms;
    let assign = |first_for_sensors: usize| {
        let mut stages: FxHashMap<Work, usize> = FxHashMap::default();
        for &work in order {
            let after = block.needs(work, accesses).iter().map(|need| stages[need]).max();
            let stage = match (work, after) {
                (Work::Compute(term), Some(after)) => match terms.node(term) {
                    Node::Lookup(_) => after + 1,
                    Node::Sensor(_) => after.max(first_for_sensors),
                    _ => after,
                },
                _ => after.unwrap_or(0),
            };
            stages.insert(work, stage);
        }
        stages
    };
    let earliest = assign(0);
    assign((0..accesses.len()).map(|access| earliest[&Work::Write(access)]).max().unwrap_or(0))
}
