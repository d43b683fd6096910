//! Finding a property's `%` paths in the forwarding program.

use super::constants;
use super::targets::types_of;
use crate::arch::v1model::Pipeline;
use crate::monitor::{Constant, FieldError, FieldTypes, MAX_WIDTH, Scalar};
use crate::p4::typed::{Program, RecordKind, Type, TypeId};
use crate::source::closest;

/// The names that always work for the three parameters of ingress and egress.
const USUAL_ROOTS: [&str; 3] = ["hdr", "meta", "standard_metadata"];

/// The programs of a network, and the fields that they all have.
pub struct ProgramFields<'a>(pub &'a [&'a Program]);

impl FieldTypes for ProgramFields<'_> {
    fn type_of(&self, path: &str) -> Result<Option<Scalar>, FieldError> {
        let mut found = None;
        for program in self.0 {
            let types = types_of(program, path)?;
            if types.into_iter().any(|ty| found.replace(ty).is_some_and(|other| other != ty)) {
                return Err(error(format!("`{path}` has different types in different programs")));
            }
        }
        Ok(found)
    }

    fn constant(&self, path: &str) -> Result<Option<Constant>, FieldError> {
        constants::find(self.0.iter().copied(), path)
    }
}

/// The same, each with its name, and the fields that any has. A switch whose program lacks a field
/// takes it for zero, so the caller must see that no such switch depends on it.
pub struct FieldsOfAny<'a>(pub &'a [(String, &'a Program)]);

impl FieldTypes for FieldsOfAny<'_> {
    fn type_of(&self, path: &str) -> Result<Option<Scalar>, FieldError> {
        let (mut found, mut failure) = (None, None::<FieldError>);
        for (name, program) in self.0 {
            match (ProgramFields(&[program]).type_of(path), found) {
                (Ok(ty), None) => found = Some((name, ty)),
                (Ok(ty), Some((first, known))) if ty != known => {
                    let title = format!("`{path}` has different types in `{first}` and `{name}`");
                    return Err(error(title));
                }
                (Err(mut cause), _)
                    if failure.as_ref().is_none_or(|it| it.suggestion.is_none()) =>
                {
                    if self.0.len() > 1 {
                        cause.message = format!("in `{name}`, {}", cause.message);
                    }
                    failure = Some(cause);
                }
                _ => {}
            }
        }
        match (found, failure) {
            (None, Some(cause)) => Err(cause),
            _ => Ok(found.and_then(|(_, ty)| ty)),
        }
    }

    fn constant(&self, path: &str) -> Result<Option<Constant>, FieldError> {
        constants::find(self.0.iter().map(|(_, program)| *program), path)
    }
}

/// P4 for a field that the program lacks.
pub fn zero(ty: Scalar) -> String {
    match ty {
        Scalar::Bool => "false".to_owned(),
        Scalar::Bits(width) => format!("{width}w0"),
    }
}

#[derive(Clone)]
pub struct ResolvedField {
    pub ty: Scalar,
    /// Which parameter of the control it starts from.
    pub root: usize,
    pub rest: String,
    /// The header that must be valid.
    pub header: Option<String>,
    pub cast: String,
    /// Whether it shares no byte with a neighbour.
    pub is_whole_bytes: bool,
}

impl ResolvedField {
    /// P4 that reads it, as a `bool` or a `bit<W>`, given P4 for the control's parameters.
    pub fn read(&self, roots: &[String; 3]) -> String {
        let root = &roots[self.root];
        let value = format!("{}{root}{}", self.cast, self.rest);
        match (&self.header, self.ty) {
            (None, _) => value,
            (Some(header), Scalar::Bool) => format!("({root}{header}.isValid() && {value})"),
            (Some(header), Scalar::Bits(width)) => {
                format!("({root}{header}.isValid() ? {value} : {width}w0)")
            }
        }
    }
}

fn error(message: String) -> FieldError {
    FieldError { message, suggestion: None }
}

pub fn resolve(program: &Program, path: &str) -> Result<ResolvedField, FieldError> {
    let pipeline = Pipeline::of(program).map_err(|diagnostic| error(diagnostic.title))?;
    let (root_name, _) = split_root(path);
    let own_roots = [pipeline.ingress, pipeline.egress].into_iter().flat_map(|block| {
        program[block].parameters.iter().map(|p| program[p.variable].name.as_str()).enumerate()
    });
    let roots: Vec<(usize, &str)> = own_roots.chain(USUAL_ROOTS.into_iter().enumerate()).collect();
    let Some(&(root, _)) = roots.iter().find(|(_, name)| *name == root_name) else {
        return Err(unknown_root(path, roots.iter().map(|(_, name)| *name)));
    };
    follow(program, path, root, program[program[pipeline.ingress].parameters[root].variable].ty)
}

fn split_root(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

pub fn unknown_root<'a>(path: &str, known: impl Iterator<Item = &'a str>) -> FieldError {
    let (root, rest) = split_root(path);
    FieldError {
        message: format!("`{root}` is not a parameter of the ingress or egress control"),
        suggestion: closest(root, known).map(|name| format!("{name}{rest}")),
    }
}

/// Follows `path` from the control's parameter at `root`, whose type is `ty`.
pub fn follow(
    program: &Program,
    path: &str,
    root: usize,
    mut ty: TypeId,
) -> Result<ResolvedField, FieldError> {
    let (root_name, mut rest) = split_root(path);
    let (whole, mut header, mut offset) = (rest.to_owned(), None, 0);
    while !rest.is_empty() {
        let so_far = &path[..path.len() - rest.len()];
        let (step, after) =
            rest.split_at(rest[1..].find(['.', '[']).map_or(rest.len(), |at| at + 1));
        ty = match (&program[ty], step.strip_prefix('.')) {
            (Type::Record(record), Some("isValid()")) if record.kind != RecordKind::Struct => {
                let cast = String::new();
                return Ok(ResolvedField {
                    ty: Scalar::Bool,
                    root,
                    rest: whole,
                    header: None,
                    cast,
                    is_whole_bytes: false,
                });
            }
            (Type::Record(record), Some(name)) => {
                if record.kind == RecordKind::Header && header.is_none() {
                    header = Some(so_far[root_name.len()..].to_owned());
                }
                let before =
                    record.fields.iter().take_while(|field| header.is_some() && field.name != name);
                offset += before.filter_map(|field| program.bit_width(field.ty)).sum::<u32>();
                let field = record.fields.iter().find(|field| field.name == name);
                field.map(|field| field.ty).ok_or_else(|| FieldError {
                    message: format!("`{so_far}` has no field `{name}`"),
                    suggestion: closest(name, record.fields.iter().map(|field| &field.name))
                        .map(|name| format!("{so_far}.{name}{after}")),
                })?
            }
            (Type::Stack { element, size }, None) => {
                let index = step.trim_matches(['[', ']']).parse::<u32>().ok();
                index.filter(|index| index < size).map(|_| *element).ok_or_else(|| {
                    error(format!("`{so_far}` has {size} items, so `{step}` is not one"))
                })?
            }
            _ => {
                let kind = program.type_name(ty);
                return Err(error(format!("`{so_far}` is a `{kind}`, which has no `{step}`")));
            }
        };
        rest = after;
    }

    let scalar = match program[program.underlying(ty)] {
        Type::Bool => Scalar::Bool,
        Type::Bits { width: width @ 1..=MAX_WIDTH, .. } => Scalar::Bits(width),
        _ => {
            let kind = program.type_name(ty);
            return Err(error(format!(
                "`{path}` is a `{kind}`; a property reads `bool`s and numbers of up to {MAX_WIDTH} bits"
            )));
        }
    };
    let (cast, is_whole_bytes) = (casts(program, ty).0, (offset | scalar.width()) % 8 == 0);
    Ok(ResolvedField { ty: scalar, root, rest: whole, header, cast, is_whole_bytes })
}

/// The P4 casts that turn a value of `ty` into plain bits, and those that turn it back.
pub fn casts(program: &Program, mut ty: TypeId) -> (String, String) {
    let (mut out, mut back) = (String::new(), String::new());
    loop {
        let (name, inner) = match program[ty] {
            Type::Named { underlying, .. } | Type::Enum { underlying: Some(underlying), .. } => {
                (program.type_name(underlying), Some(underlying))
            }
            Type::Bits { width, signed: true } => (format!("bit<{width}>"), None),
            _ => break,
        };
        out.insert_str(0, &format!("({name})"));
        back.push_str(&format!("({})", program.type_name(ty)));
        let Some(inner) = inner else { break };
        ty = inner;
    }
    (out, back)
}
