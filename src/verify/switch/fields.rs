//! Following a path such as `hdr.labels[1].id` from the value that its first name stands for.

use crate::p4::typed::{RecordKind, TypeId};
use crate::verify::execute::{Code, Value};
use crate::verify::logic::{Bit, Logic, Word, number};

const IS_VALID: &str = ".isValid()";

impl Code<'_> {
    /// Each step, with the type that it leads to. A last `isValid()` is no step.
    pub fn steps_to(&self, mut ty: TypeId, path: &str) -> Option<Vec<(usize, TypeId)>> {
        let names = path.trim_end_matches(IS_VALID).split(['.', '[', ']']);
        let steps = names.filter(|name| !name.is_empty()).skip(1).map(|name| {
            let at = match self.program.record(ty) {
                Some(record) => record.fields.iter().position(|field| field.name == name)?,
                None => name.parse().ok()?,
            };
            ty = *self.parts(ty).get(at)?;
            Some((at, ty))
        });
        steps.collect()
    }

    /// A field of an invalid header reads as zero.
    pub fn read(&self, logic: &Logic, root: (&Value, TypeId), path: &str) -> Option<Word> {
        let ((mut value, mut ty), mut is_valid) = (root, Bit::TRUE);
        for (at, inner) in self.steps_to(ty, path)? {
            if self.is_header(ty) {
                is_valid = value.is_valid();
            }
            (value, ty) = (&value.parts()[at], inner);
        }
        Some(match (path.ends_with(IS_VALID), self.kind(ty)) {
            (false, _) => logic.choose(is_valid, value.bits(), &number(0u8, value.bits().len())),
            (true, Some(RecordKind::Union)) => {
                vec![logic.any(value.parts().iter().map(Value::is_valid))]
            }
            (true, _) => vec![value.is_valid()],
        })
    }
}
