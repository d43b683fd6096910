//! Finding a property's `%` paths in a TNA program, and choosing where to read them.
//!
//! Ingress and egress parse the packet apart. A value that egress does not change is read in ingress,
//! and one that ingress does not change either is read before ingress starts.

use super::survey::Survey;
use crate::arch::tna::{Intrinsic, Pipeline, Switch};
use crate::monitor::{FieldError, Scalar};
use crate::p4::typed::{BlockId, Program};
use crate::place::term::Phase;
use crate::target::fields::{ResolvedField, follow, unknown_root};
use crate::target::names::Names;

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeIngress,
    AfterIngress,
    AfterEgress,
}

pub struct Reading {
    pub moment: Moment,
    pub field: ResolvedField,
    /// P4 for the parameter that it starts from.
    pub root: String,
}

/// The fields of v1model's `standard_metadata` that mean the same on Tofino.
const STANDARD: [(&str, Intrinsic, &str); 7] = [
    ("ingress_port", Intrinsic::Ingress, "ingress_port"),
    ("egress_spec", Intrinsic::IngressForTm, "ucast_egress_port"),
    ("mcast_grp", Intrinsic::IngressForTm, "mcast_grp_a"),
    ("egress_port", Intrinsic::Egress, "egress_port"),
    ("egress_rid", Intrinsic::Egress, "egress_rid"),
    ("enq_qdepth", Intrinsic::Egress, "enq_qdepth"),
    ("deq_qdepth", Intrinsic::Egress, "deq_qdepth"),
];

fn translated(program: &Program, pipeline: &Pipeline, path: &str) -> Option<String> {
    let name = path.strip_prefix("standard_metadata.")?;
    let (_, intrinsic, field) = STANDARD.iter().find(|(standard, ..)| *standard == name)?;
    let block = if *intrinsic == Intrinsic::Egress { pipeline.egress } else { pipeline.ingress };
    Some(format!("{}.{field}", program[intrinsic.parameter(program, block)?].name))
}

/// The field as ingress has it, and as egress has it.
fn sides(
    program: &Program,
    pipeline: &Pipeline,
    path: &str,
) -> Result<[Option<ResolvedField>; 2], FieldError> {
    let path = &translated(program, pipeline, path).unwrap_or(path.to_owned());
    let root = path.split(['.', '[']).next().unwrap_or_default();
    let names = |block: BlockId| {
        program[block].parameters.iter().map(|it| program[it.variable].name.as_str())
    };
    let [ingress, egress] = [pipeline.ingress, pipeline.egress].map(|block| {
        let usual = || ["hdr", "meta"].iter().position(|name| *name == root);
        let position = names(block).position(|name| name == root).or_else(usual)?;
        Some(follow(
            program,
            path,
            position,
            program[program[block].parameters[position].variable].ty,
        ))
    });
    match (ingress, egress) {
        (None, None) => {
            Err(unknown_root(path, names(pipeline.ingress).chain(names(pipeline.egress))))
        }
        (Some(Ok(a)), Some(Ok(b))) if a.ty != b.ty => Err(FieldError {
            message: format!("`{path}` has different types in ingress and egress"),
            suggestion: None,
        }),
        (Some(Err(error)), None | Some(Err(_))) | (None, Some(Err(error))) => Err(error),
        (ingress, egress) => Ok([ingress, egress].map(|side| side?.ok())),
    }
}

/// The type that `path` has in each pipeline.
pub fn types_of(program: &Program, switch: &Switch, path: &str) -> Result<Vec<Scalar>, FieldError> {
    let sides = switch.pipelines.iter().map(|pipeline| sides(program, pipeline, path));
    Ok(sides
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.ty)
        .collect())
}

/// How to read `path`, and another way for a packet that bypasses egress. None if only egress has
/// a value that is wanted on arrival.
pub fn readings(
    program: &Program,
    survey: &Survey,
    (path, phase): (&str, Phase),
    names: &Names,
) -> Option<(Reading, Option<Reading>)> {
    let [ingress, egress] = sides(program, &survey.pipeline, path).ok()?;
    let [ingress_parser, ingress_control, egress_parser, egress_control] = &survey.touches;
    let reading = |field: ResolvedField, moment| {
        let block = if moment == Moment::AfterEgress {
            survey.pipeline.egress
        } else {
            survey.pipeline.ingress
        };
        Reading { moment, root: names.fixed(super::argument(program, block, field.root)), field }
    };
    if phase == Phase::Arrival {
        return Some((reading(ingress?, Moment::BeforeIngress), None));
    }
    let is_set_in_ingress = ingress.as_ref().map(key).is_some_and(|key| {
        ingress_parser.extracts(&key)
            || ingress_parser.assigns(&key)
            || ingress_control.assigns(&key)
    });
    let is_egress_own = |field: &ResolvedField| {
        let key = key(field);
        ingress.is_none()
            || egress_parser.assigns(&key)
            || egress_control.assigns(&key)
            || egress_parser.extracts(&key) && !is_set_in_ingress
    };
    let egress = egress.filter(is_egress_own).map(|field| reading(field, Moment::AfterEgress));
    let ingress = ingress.map(|field| {
        // The parameters after the first four are those that ingress writes for the chip.
        let is_changed = field.root > 3 || ingress_control.assigns(&key(&field));
        reading(field, if is_changed { Moment::AfterIngress } else { Moment::BeforeIngress })
    });
    match egress {
        Some(egress) => Some((egress, ingress.filter(|_| survey.habits.bypasses))),
        None => Some((ingress?, None)),
    }
}

/// The field as a path of `touches`.
fn key(field: &ResolvedField) -> String {
    let steps = field.rest.split('[').map(|part| {
        part.split_once(']').map_or(part.to_owned(), |(_, after)| format!("[]{after}"))
    });
    format!("{}{}", field.root, steps.collect::<String>())
}
