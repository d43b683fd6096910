//! Reading a property's `%` paths from a switch's memory.

use crate::p4::typed::{RecordKind, Type, TypeId};
use crate::verify::execute::Value;
use crate::verify::logic::{Bit, Logic, Word, number};
use crate::verify::v1model::{HEADERS, Model};

const USUAL_ROOTS: [&str; 3] = ["hdr", "meta", "standard_metadata"];

/// The slot that a path such as `hdr.labels[1].id` starts from, and each step with the type that it
/// leads to.
pub fn steps_to(model: &Model, path: &str) -> Option<(usize, Vec<(usize, TypeId)>)> {
    let program = model.code.program;
    let mut names = path.split(['.', '[', ']']).filter(|name| !name.is_empty());
    let root = names.next()?;
    let own = [model.pipeline.ingress, model.pipeline.egress].into_iter().find_map(|block| {
        program[block].parameters.iter().position(|it| program[it.variable].name == root)
    });
    let slot = HEADERS + own.or(USUAL_ROOTS.iter().position(|it| *it == root))?;
    let mut ty = model.type_of(slot)?;
    let steps = names.map(|name| {
        let at = match &program[program.underlying(ty)] {
            Type::Record(record) => record.fields.iter().position(|field| field.name == name)?,
            _ => name.parse().ok()?,
        };
        ty = *model.code.parts(ty).get(at)?;
        Some((at, ty))
    });
    Some((slot, steps.collect::<Option<_>>()?))
}

/// A field of an invalid header reads as zero.
pub fn read(logic: &Logic, model: &Model, memory: &[Value], path: &str) -> Option<Word> {
    let header = path.strip_suffix(".isValid()");
    let (slot, steps) = steps_to(model, header.unwrap_or(path))?;
    let (mut value, mut ty, mut is_valid) = (&memory[slot], model.type_of(slot)?, Bit::TRUE);
    for (at, inner) in steps {
        if model.code.is_header(ty) {
            is_valid = value.is_valid();
        }
        (value, ty) = (&value.parts()[at], inner);
    }
    Some(match (header, model.code.kind(ty)) {
        (None, _) => logic.choose(is_valid, value.bits(), &number(0u8, value.bits().len())),
        (Some(_), Some(RecordKind::Union)) => {
            vec![logic.any(value.parts().iter().map(Value::is_valid))]
        }
        (Some(_), _) => vec![value.is_valid()],
    })
}
