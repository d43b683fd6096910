//! Checks that each switch's program has the fields which that switch reads.

use std::collections::HashSet;

use super::Project;
use crate::backend::ProgramFields;
use crate::monitor::{Builtin, FieldTypes, Monitor, StaticId, SwitchFacts, Type};
use crate::network::topology::Switch;
use crate::network::values::{Assignment, Values};
use crate::place::shape_of;
use crate::source::{Context, Diagnostic, Reported};

struct Facts<'a> {
    position: usize,
    switch: &'a Switch,
    /// By static. Absent for a list, for prefixes, and for a value that is wrong.
    statics: &'a [Option<Assignment>],
    /// Any switch is the last hop of a packet that it drops.
    watches_drops: bool,
}

impl SwitchFacts for Facts<'_> {
    fn builtin(&self, builtin: Builtin) -> Option<u128> {
        let is_inner = self.switch.has_roles && !self.switch.is_leaf;
        match builtin {
            Builtin::SwitchId => Some(self.switch.id.into()),
            Builtin::FirstHop => is_inner.then_some(0),
            Builtin::LastHop => (is_inner && !self.watches_drops).then_some(0),
            _ => None,
        }
    }

    fn static_value(&self, id: StaticId, keys: &[u128]) -> Option<u128> {
        let contents = self.statics[id.0].as_ref()?.on(self.position);
        Some(contents.and_then(|it| it.get(keys)?.first().copied()).unwrap_or(0))
    }
}

pub fn check(cx: &mut Context, project: &Project, values: &Values) -> Result<(), Reported> {
    if project.programs.len() < 2 {
        return Ok(());
    }
    let watches_drops = project.monitors.iter().any(|it| it.reads_dropped.is_some());
    let mut outcome = Ok(());
    for monitor in &project.monitors {
        let (statics, mut reported) = (statics(project, monitor, values), HashSet::new());
        for (position, switch) in project.topology.switches.iter().enumerate() {
            let Some(setup) = project.setups[position].as_ref().filter(|_| switch.is_linked())
            else {
                continue;
            };
            let (program, path) = ([&setup.program.parsed.program], &setup.program.path);
            let facts = Facts { position, switch, statics: &statics, watches_drops };
            for (id, span) in monitor.fields_read(&facts) {
                let field = &monitor.fields[id.0].path;
                if let Err(cause) = ProgramFields(&program).type_of(field)
                    && reported.insert((id, path))
                {
                    let (name, path) = (&switch.name, path.display());
                    let error = Diagnostic::error(format!("in `{path}`, {}", cause.message))
                        .at(span, format!("`{name}` runs that program, and reads this"))
                        .hint(
                            "read it only on the switches that have it, by `switch_id` or a static",
                        );
                    outcome = Err(cx.error(error));
                }
            }
        }
    }
    outcome
}

/// What is wrong with the values is reported where they are used.
fn statics(project: &Project, monitor: &Monitor, values: &Values) -> Vec<Option<Assignment>> {
    let resolved = monitor.statics.iter().map(|declared| {
        let (Type::Scalar(_), []) = (declared.ty.value, &declared.ty.prefixes[..]) else {
            return None;
        };
        values.resolve(&mut Context::default(), &shape_of(declared, 1), &project.topology).ok()
    });
    resolved.collect()
}
