//! The variables, tables and actions that compute some terms in one control.
//!
//! Work goes in stages: the lookups whose keys are known, then one action with all that can be computed
//! from them. Sensors wait for the last stage that they can, so that a read and its write share an
//! action, which BMv2 runs atomically.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::expression::{Text, bare, operation, repeats_operands};
use crate::place::term::{Lookup, Node, Term, Terms};
use crate::place::{SensorAccess, Workspace, leaf_name};
use crate::target::names::Names;
use crate::target::tables::{Output, Table};

/// A longer expression gets a variable of its own.
const LONGEST_INLINE: usize = 100;

#[derive(Serialize)]
pub struct Action {
    name: String,
    body: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Code {
    pub variables: Vec<String>,
    /// The first is the switch's own configuration, which the caller applies.
    pub tables: Vec<Table>,
    pub actions: Vec<Action>,
    pub steps: Vec<String>,
}

impl Code {
    /// How many statements and table applications it has.
    pub fn size(&self) -> usize {
        self.tables.len() + self.actions.iter().map(|action| action.body.len()).sum::<usize>()
    }
}

pub struct Builder<'a> {
    pub space: &'a Workspace,
    pub names: &'a mut Names,
    /// P4 for the inputs, states and earlier sensor readings, and then for all that is computed.
    pub texts: FxHashMap<Term, Text>,
    /// The register of each sensor in the catalog.
    pub registers: &'a [String],
    /// P4 for a condition without which a lookup's result is not used.
    pub guards: &'a FxHashMap<Term, String>,
    /// Names for terms that no variable of the property holds.
    pub hints: &'a FxHashMap<Term, String>,
    pub code: Code,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Work {
    Compute(Term),
    Write(usize),
}

impl Builder<'_> {
    /// Computes `roots` and runs `accesses`. A term that is to be stored has its place in `texts`.
    pub fn build(&mut self, roots: &[Term], accesses: &[&SensorAccess]) {
        let terms = &self.space.terms;
        let order = order(terms, roots, accesses);
        let stages = stages(terms, &order, accesses);
        let mut uses: FxHashMap<Term, usize> = FxHashMap::default();
        let sensors =
            accesses.iter().flat_map(|access| [access.index, access.index, access.old, access.new]);
        roots.iter().copied().chain(sensors).for_each(|term| *uses.entry(term).or_default() += 1);
        for work in &order {
            let Work::Compute(term) = *work else { continue };
            let times = if repeats_operands(terms, terms.node(term)) { 2 } else { 1 };
            terms
                .node(term)
                .operands()
                .into_iter()
                .for_each(|o| *uses.entry(o).or_default() += times);
        }

        let mut by_stage: BTreeMap<usize, Vec<Work>> = BTreeMap::new();
        order.iter().for_each(|work| by_stage.entry(stages[work]).or_default().push(*work));
        let mut body = Vec::new();
        for works in by_stage.into_values() {
            let lookups = works.iter().filter_map(|work| match *work {
                Work::Compute(term) => as_lookup(terms, term).map(|lookup| (term, lookup)),
                Work::Write(_) => None,
            });
            self.look_up(lookups.collect(), &mut body);
            for work in works {
                match work {
                    Work::Compute(term) => self.compute(term, uses[&term] > 1, accesses, &mut body),
                    Work::Write(access) => {
                        let SensorAccess { sensor, index, old, new, .. } = *accesses[access];
                        let (register, [index, value]) =
                            (&self.registers[sensor], [index, new].map(|t| self.number(t)));
                        body.extend(
                            (new != old).then(|| format!("{register}.write({index}, {value});")),
                        );
                    }
                }
            }
        }
        self.run(&mut body);
    }

    /// P4 for `term` as the whole right side of an assignment to bits.
    fn number(&self, term: Term) -> String {
        bare(&self.texts[&term].as_number()).to_owned()
    }

    /// Declares `variable`, which the switch's configuration sets. `deploy` finds a rollout by its
    /// parameter's name, so no static's parameter starts as these do.
    pub fn configure(&mut self, variable: &str, width: u32, output: Output) {
        let subject = variable.strip_prefix(&self.names.fixed("tpc_")).unwrap_or(variable);
        let parameter = self.names.unique(&format!("new_{subject}"));
        self.code.variables.push(format!("bit<{width}> {variable} = 0;"));
        self.code.tables[0].add_output(variable, &parameter, width, output);
    }

    /// A new variable that starts as zero.
    fn variable(&mut self, wanted: &str, width: u32, is_bool: bool) -> String {
        let name = self.names.unique(wanted);
        self.code.variables.push(match is_bool {
            true => format!("bool {name} = false;"),
            false => format!("bit<{width}> {name} = 0;"),
        });
        name
    }

    fn named(&mut self, term: Term, is_bool: bool) -> String {
        let hint = self.hints.get(&term).filter(|_| self.space.terms.name(term).is_none());
        let wanted = hint.cloned().unwrap_or_else(|| leaf_name(self.space, term));
        let name = self.variable(&wanted, self.space.terms.width(term), is_bool);
        self.texts.insert(term, Text::new(&name, is_bool));
        name
    }

    /// Ends the action being gathered.
    fn run(&mut self, body: &mut Vec<String>) {
        if !body.is_empty() {
            let name = self.names.unique("compute");
            self.code.steps.push(format!("{name}();"));
            self.code.actions.push(Action { name, body: std::mem::take(body) });
        }
    }

    fn compute(
        &mut self,
        term: Term,
        is_shared: bool,
        accesses: &[&SensorAccess],
        body: &mut Vec<String>,
    ) {
        let terms = &self.space.terms;
        if let Some(access) = accesses.iter().find(|access| access.old == term) {
            let place = self.texts.get(&term).map(Text::as_bits);
            let place = place.unwrap_or_else(|| self.named(term, false));
            body.push(format!(
                "{}.read({place}, {});",
                self.registers[access.sensor],
                self.number(access.index)
            ));
        } else if let Node::Hash(arguments) = terms.node(term) {
            let whole_bytes = arguments.iter().map(|argument| {
                let (width, text) = (terms.width(*argument), self.texts[argument].as_bits());
                if width % 8 == 0 {
                    text
                } else {
                    format!("(bit<{}>){text}", width.next_multiple_of(8))
                }
            });
            let data = whole_bytes.collect::<Vec<_>>().join(", ");
            let name = self.named(term, false);
            body.push(format!(
                "hash({name}, HashAlgorithm.crc32, 32w0, {{ {data} }}, 64w0x100000000);"
            ));
        } else if !self.texts.contains_key(&term) {
            let text = operation(terms, term, |operand| &self.texts[&operand]);
            let is_slight = match *terms.node(term) {
                Node::Constant(_) => true,
                Node::Not(a) | Node::Cast(a) => !self.texts[&a].as_bits().contains(' '),
                _ => false,
            };
            // p4c turns each `?:` into branches, which are cheap only inside an action.
            let chooses = text.as_bits().contains(" ? ");
            if is_slight || !is_shared && !chooses && text.len() <= LONGEST_INLINE {
                self.texts.insert(term, text);
            } else {
                let is_bool = terms.width(term) == 1;
                let value = if is_bool { text.as_bool() } else { text.as_bits() };
                let name = self.named(term, is_bool);
                body.push(format!("{name} = {};", bare(&value)));
            }
        }
    }

    /// Applies a table for each dict with its keys, and one for all the plain statics of a switch.
    fn look_up(&mut self, lookups: Vec<(Term, &Lookup)>, body: &mut Vec<String>) {
        let mut groups: IndexMap<_, Vec<(Term, &Lookup)>> = IndexMap::new();
        for (term, lookup) in lookups {
            let dict = (!lookup.keys.is_empty()).then_some(lookup.source);
            groups.entry((lookup.owner, &lookup.keys, dict)).or_default().push((term, lookup));
        }
        let mut applications = Vec::new();
        for ((owner, keys, _), members) in groups {
            let outputs = members.iter().map(|&(term, lookup)| {
                let whose = if owner.is_some() { "copied" } else { "own" };
                let wanted = format!("{whose}_{}", leaf_name(self.space, term));
                let variable = self.variable(&wanted, self.space.terms.width(term), false);
                self.texts.insert(term, Text::new(&variable, false));
                let parameter =
                    self.names.unique(&format!("given_{}", leaf_name(self.space, term)));
                let width = self.space.terms.width(term);
                (variable, parameter, width, Output::Static(lookup.source, lookup.part))
            });
            let outputs: Vec<_> = outputs.collect();
            let mut position = 0;
            if owner.is_some() || !keys.is_empty() {
                let source = &self.space.catalog.statics[members[0].1.source].name;
                let subject = if keys.is_empty() { "statics" } else { source };
                let mut table = Table::new(self.names, subject, owner.is_some());
                let wanted =
                    owner.iter().map(|&id| (id, "switch")).chain(keys.iter().map(|&k| (k, "key")));
                for (key, role) in wanted {
                    let variable = self.variable(
                        &format!("{subject}_{role}"),
                        self.space.terms.width(key),
                        false,
                    );
                    body.push(format!("{variable} = {};", self.number(key)));
                    table.keys.push(variable);
                }
                let guard = self.guards.get(&members[0].0);
                let guard = guard
                    .filter(|&g| members.iter().all(|(term, _)| self.guards.get(term) == Some(g)));
                applications.push(match guard {
                    Some(guard) => format!("if ({}) {{ {}.apply(); }}", bare(guard), table.name),
                    None => format!("{}.apply();", table.name),
                });
                position = self.code.tables.len();
                self.code.tables.push(table);
            }
            for (variable, parameter, width, output) in outputs {
                self.code.tables[position].add_output(&variable, &parameter, width, output);
            }
        }
        if !applications.is_empty() {
            self.run(body);
            self.code.steps.extend(applications);
        }
    }
}

fn as_lookup(terms: &Terms, term: Term) -> Option<&Lookup> {
    match terms.node(term) {
        Node::Lookup(lookup) => Some(lookup),
        _ => None,
    }
}

/// What must be done before `work`.
fn needs(terms: &Terms, accesses: &[&SensorAccess], work: Work) -> Vec<Work> {
    match work {
        Work::Write(access) => {
            [accesses[access].old, accesses[access].new].map(Work::Compute).into()
        }
        Work::Compute(term) => match accesses.iter().position(|access| access.old == term) {
            Some(own) => {
                let earlier =
                    (0..own).rev().find(|&at| accesses[at].sensor == accesses[own].sensor);
                [Work::Compute(accesses[own].index)]
                    .into_iter()
                    .chain(earlier.map(Work::Write))
                    .collect()
            }
            None => terms.node(term).operands().into_iter().map(Work::Compute).collect(),
        },
    }
}

/// All the work, each piece after what it needs.
fn order(terms: &Terms, roots: &[Term], accesses: &[&SensorAccess]) -> Vec<Work> {
    let wanted =
        (0..accesses.len()).map(Work::Write).chain(roots.iter().copied().map(Work::Compute));
    let mut pending: Vec<(Work, bool)> = wanted.rev().map(|work| (work, false)).collect();
    let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((work, is_ready)) = pending.pop() {
        if is_ready {
            order.push(work);
        } else if seen.insert(work) {
            pending.push((work, true));
            pending
                .extend(needs(terms, accesses, work).into_iter().rev().map(|need| (need, false)));
        }
    }
    order
}

fn stages(terms: &Terms, order: &[Work], accesses: &[&SensorAccess]) -> FxHashMap<Work, usize> {
    let assign = |first_for_sensors: usize| {
        let mut stages: FxHashMap<Work, usize> = FxHashMap::default();
        for &work in order {
            let after = needs(terms, accesses, work).iter().map(|need| stages[need]).max();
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
