//! Entering each property's statics, with their values, and its sensors into the catalog.

use super::Problem;
use super::catalog::{Static, ids_of};
use super::lower::Property;
use super::machine::Workspace;
use crate::monitor::{self, Sensor, Type};
use crate::network::topology::Topology;
use crate::network::values::{Assignment, Shape, Values};
use crate::source::{Context, Diagnostic, Reported};

pub fn enter<'a>(
    cx: &mut Context,
    problem: &Problem<'a>,
    space: &mut Workspace,
) -> Result<Vec<Property<'a>>, Reported> {
    let mut properties = Vec::new();
    for (number, monitor) in problem.monitors.iter().enumerate() {
        let statics =
            monitor.statics.iter().map(|declared| enter_one(cx, problem, space, declared));
        let statics: Vec<_> = statics.collect();
        let first_sensor = space.catalog.sensors.len();
        space.catalog.sensors.extend(monitor.sensors.iter().map(|sensor| Sensor {
            name: format!("{}_{}", monitor.name, sensor.name),
            ..sensor.clone()
        }));
        let statics = statics.into_iter().collect::<Result<_, _>>();
        properties.push(statics.map(|statics| Property { number, monitor, statics, first_sensor }));
    }
    let names = problem.monitors.iter().flat_map(|monitor| &monitor.statics);
    let names: Vec<&str> = names.map(|declared| declared.name.as_str()).collect();
    problem.values.warn_unused(cx, &names);
    properties.into_iter().collect()
}

/// The static's position; none if it is just the built-in `switch_id`.
fn enter_one(
    cx: &mut Context,
    problem: &Problem,
    space: &mut Workspace,
    declared: &monitor::Static,
) -> Result<Option<usize>, Reported> {
    let monitor::Static { name, ty, .. } = declared;
    let known = |s: &Static| s.name == *name && s.ty == *ty;
    if let Some(position) = space.catalog.statics.iter().position(known) {
        return Ok(Some(position));
    }
    let given = (problem.values, problem.topology);
    let Some(values) = values_of(cx, declared, given, problem.max_hops.for_items())? else {
        return Ok(None);
    };
    let entered = Static { name: name.clone(), ty: ty.clone(), values, book: None };
    Ok(Some(space.catalog.add_static(entered)))
}

/// A static's values, with a warning for switches that have none. One named `switch_id` takes the
/// built-in's value there, and is nothing but the built-in if no switch has a value.
pub fn values_of(
    cx: &mut Context,
    declared: &monitor::Static,
    (given, topology): (&Values, &Topology),
    max_hops: u32,
) -> Result<Option<Assignment>, Reported> {
    let monitor::Static { name, ty, span, .. } = declared;
    let shape = shape_of(declared, max_hops);
    let mut values = given.resolve(cx, &shape, topology)?;
    let switches = topology.switches.iter().enumerate().filter(|(_, s)| s.checked);
    let unset: Vec<_> = switches.filter(|(position, _)| values.on(*position).is_none()).collect();
    let is_given = values.default.is_some() || !values.switches.is_empty();

    if name == "switch_id" && ty.keys.is_empty() && shape.capacity.is_none() {
        let too_wide =
            unset.iter().find(|(_, s)| u128::from(s.id) > crate::bits::mask(shape.width));
        if let Some((_, switch)) = too_wide {
            let error = Diagnostic::error(format!("the id of `{}` does not fit", switch.name));
            let label = format!("{} needs more than {} bits", switch.id, shape.width);
            return Err(cx.error(error.at(*span, label)));
        }
        if !is_given {
            return Ok(None);
        }
        let ids = ids_of(topology).switches;
        values
            .switches
            .extend(unset.iter().map(|(position, _)| (*position, ids[position].clone())));
    } else if let Some((_, switch)) = unset.first() {
        let place = match (is_given, unset.len()) {
            (false, _) => String::new(),
            (true, 1) => format!(" on `{}`", switch.name),
            (true, count) => format!(" on `{}` and {} more", switch.name, count - 1),
        };
        let is_scalar = ty.keys.is_empty() && shape.capacity.is_none();
        cx.warn(
            Diagnostic::warning(format!("`{name}` has no value{place}"))
                .at(*span, if is_scalar { "so this is zero" } else { "so this is empty" })
                .hint("give it one in the values file (`--values`)"),
        );
    }
    Ok(Some(values))
}

/// What the values file must hold for a static.
pub fn shape_of(declared: &monitor::Static, max_hops: u32) -> Shape {
    let monitor::Static { name, ty, span, .. } = declared;
    Shape {
        name: name.clone(),
        key_widths: ty.keys.iter().map(|key| key.width()).collect(),
        prefixes: ty.prefixes.clone(),
        is_set: ty.is_set,
        width: ty.value.scalar().width(),
        capacity: match ty.value {
            Type::List(_, capacity) => Some(capacity.items(max_hops)),
            Type::Scalar(_) => None,
        },
        span: *span,
    }
}
