//! Where a path such as `hdr.ipv4.ttl` is read, in a pipeline.
//!
//! Ingress and egress parse the packet apart. A value that egress does not change is read in ingress,
//! and one that ingress does not change either is read before ingress starts.

use super::{Intrinsic, Pipeline, Touches};
use crate::p4::typed::{BlockId, Program};

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeIngress,
    AfterIngress,
    AfterEgress,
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

/// The path as the program spells it, if it is one of `standard_metadata`.
pub fn native_path(program: &Program, pipeline: &Pipeline, path: &str) -> String {
    translated(program, pipeline, path).unwrap_or(path.to_owned())
}

/// The position of the control's parameter that `path` starts from.
pub fn root_of(program: &Program, control: BlockId, path: &str) -> Option<usize> {
    let root = path.split(['.', '[']).next()?;
    let own = program[control].parameters.iter().position(|it| program[it.variable].name == root);
    own.or(["hdr", "meta"].iter().position(|name| *name == root))
}

/// When to read a field's last value, and then when to read it if egress is bypassed. Ingress and
/// egress each give the position of its root and the rest of its path, if they have the field.
pub fn moments(touches: [&Touches; 4], sides: [Option<(usize, &str)>; 2]) -> Vec<Moment> {
    let [ingress_parser, ingress_control, egress_parser, egress_control] = touches;
    let [ingress, egress] = sides.map(|side| side.map(|(root, rest)| (root, key(root, rest))));
    let is_set_in_ingress = ingress.as_ref().is_some_and(|(_, key)| {
        ingress_parser.extracts(key) || ingress_parser.assigns(key) || ingress_control.assigns(key)
    });
    let egress = egress.filter(|(_, key)| {
        ingress.is_none()
            || egress_parser.assigns(key)
            || egress_control.assigns(key)
            || egress_parser.extracts(key) && !is_set_in_ingress
    });
    // The parameters after the first four are those that ingress writes for the chip.
    let ingress = ingress.map(|(root, key)| match root > 3 || ingress_control.assigns(&key) {
        true => Moment::AfterIngress,
        false => Moment::BeforeIngress,
    });
    egress.map(|_| Moment::AfterEgress).into_iter().chain(ingress).collect()
}

/// The field as a path of `touches`.
fn key(root: usize, rest: &str) -> String {
    let steps = rest.split('[').map(|part| {
        part.split_once(']').map_or(part.to_owned(), |(_, after)| format!("[]{after}"))
    });
    format!("{root}{}", steps.collect::<String>())
}
