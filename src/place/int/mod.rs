//! Checking at the last hop when all that travels is a standard INT stack.

mod field_options;
mod host;
mod refusal;
mod replay;
mod stack;
mod unknown;

use rustc_hash::FxHashSet;

pub use field_options::{FieldOptions, Ipv4Part};
pub use stack::{Gap, Instruction, Slot};

use super::lower::lower;
use super::machine::{Check, Machine, Workspace};
use super::print::print;
use super::term::{Input, Node, Term};
use super::{Placement, Plan, Problem, passes, prepare, roles};
use crate::monitor::{BinaryOp, Monitor};
use crate::source::{Context, Diagnostic, Reported};
use replay::Replay;
use stack::Stack;

/// What fills each state of a plan's machines.
pub struct Slots {
    pub leaf: Vec<Slot>,
    pub host: Vec<Slot>,
}

struct Planner<'a> {
    space: Workspace,
    stack: Stack,
    fields: &'a FieldOptions<'a>,
    leaf: Machine,
    host: Option<Machine>,
}

pub fn plan(
    cx: &mut Context,
    problem: &Problem,
    fields: &FieldOptions,
) -> Result<(Plan, Slots), Reported> {
    let (mut space, properties) = prepare(cx, problem)?;
    // A stack has an entry for each hop, whatever is computed from it.
    space.bounds.longest_path = space.bounds.max_hops;
    let host = (!problem.topology.checkers.is_empty()).then(Machine::default);
    let stack = Stack::new(properties.len());
    let mut planner = Planner { space, stack, fields, leaf: Machine::default(), host };
    let (mut printed, mut errors) = (String::new(), Vec::new());
    let mut show = |pass: &str, subject: &str, space: &Workspace, machine: &Machine| {
        if problem.print_after.iter().any(|wanted| wanted == pass || wanted == "all") {
            let text = print(space, machine, &cx.sources);
            printed += &format!("// {subject}, after {pass}\n{text}\n");
        }
    };
    for property in &properties {
        let monitor = property.monitor;
        let added = lower(&mut planner.space, property, Placement::Edge).and_then(|mut machine| {
            show("lower", &monitor.name, &planner.space, &machine);
            passes::simplify(&mut planner.space, &mut machine);
            show("simplify", &monitor.name, &planner.space, &machine);
            planner.add(property.number, monitor, &machine)
        });
        errors.extend(added.err());
    }
    let Planner { mut space, mut stack, leaf: mut machine, mut host, .. } = planner;
    let leaf = stack.declare(&mut space.terms, &mut machine, &[Slot::Damaged, Slot::OwnId]);
    host.iter_mut().for_each(|host| super::tries::run(&mut space, host));
    let host_slots = host.as_mut().map(|host| stack.declare(&mut space.terms, host, &[]));
    machine.carries_items = true;
    show("move-to-edge", "all", &space, &machine);
    errors.extend((problem.check_target)(&space, &machine).err());
    if let Some(reported) = errors.into_iter().map(|error| cx.error(error)).reduce(|a, _| a) {
        return Err(reported);
    }
    let roles = roles::assign(&mut space, &machine, problem.topology, false);
    let placements = vec![Placement::Edge; properties.len()];
    let plan = Plan { space, placements, machine, roles, host, watches_drops: false, printed };
    Ok((plan, Slots { leaf, host: host_slots.unwrap_or_default() }))
}

impl Planner<'_> {
    fn add(
        &mut self,
        number: usize,
        monitor: &Monitor,
        machine: &Machine,
    ) -> Result<(), Diagnostic> {
        let Planner { space, stack, fields, .. } = self;
        let mut replay = replay::run(space, stack, monitor, machine, fields.unchanged)?;
        drop_costly_values(space, &mut replay.checks, self.host.is_some());
        let on_host = self.host.as_ref().map(|_| host::run(space, stack, monitor, &replay, fields));
        let on_host = on_host.transpose()?;

        let statements = unknown::statements(space, number, monitor.span);
        let mut leaf = unknown::guard(space, stack, replay, statements);
        let mut host = on_host.map(|replay| unknown::guard(space, stack, replay, statements));
        // The report is laid out from the leaf's checks, so those include all of the host's.
        let terms = &mut space.terms;
        host.iter_mut().for_each(|host| host.checks.retain(|it| !terms.is(it.condition, 0)));
        leaf.checks.retain(|check| {
            let mut hosts = host.iter().flat_map(|host| &host.checks);
            !terms.is(check.condition, 0) || hosts.any(|it| it.statement == check.statement)
        });
        let last_hop = terms.last_hop();
        for check in &mut leaf.checks {
            check.condition = terms.and(last_hop, check.condition);
        }
        for access in &mut leaf.accesses {
            access.new = terms.choose(last_hop, access.new, access.old);
        }
        self.leaf.absorb(leaf);
        self.host.iter_mut().zip(host).for_each(|(all, one)| all.absorb(one));
        Ok(())
    }
}

/// Leaves out the optional values that would need a word of the stack or a table of their own.
fn drop_costly_values(space: &Workspace, checks: &mut [Check], has_hosts: bool) {
    let terms = &space.terms;
    let needed: FxHashSet<Term> =
        terms.reachable(checks.iter().flat_map(Check::required)).into_iter().collect();
    let parts = checks.iter().flat_map(|check| &check.values).flat_map(|value| &value.parts);
    let costly = terms.tainted(parts.copied(), |term| {
        let costs = match terms.node(term) {
            Node::Lookup(lookup) => lookup.owner.is_some() || !lookup.keys.is_empty(),
            Node::Input(input) => has_hosts && *input != Input::SwitchId,
            Node::Binary(op, ..) => matches!(op, BinaryOp::Divide | BinaryOp::Remainder),
            node => matches!(node, Node::State(_) | Node::Sensor(_) | Node::Hole(_)),
        };
        terms.is_unknown(term) || costs && !needed.contains(&term)
    });
    for check in checks {
        check.values.retain(|it| it.required || !it.parts.iter().any(|p| costly.contains(p)));
    }
}

impl Replay {
    /// All that the verdict and the sensors depend on.
    fn required(&self) -> Vec<Term> {
        let sensors = self.accesses.iter().flat_map(|access| [access.index, access.new]);
        self.checks.iter().flat_map(Check::required).chain(sensors).chain(self.earlier).collect()
    }
}
