//! What a property can name in a P4 program, and where the program declares it.

use crate::arch::{tna, v1model};
use crate::p4::typed::{BlockId, Program, Type, TypeId, Variable};
use crate::source::{Sources, Span};

/// The names that work in every program, by the position of the parameter that they stand for.
const USUAL_ROOTS: [&str; 3] = ["hdr", "meta", "standard_metadata"];

/// The names with which a path may start. Ingress and egress may each have one of a name.
pub fn roots(program: &Program) -> Vec<(&str, &Variable)> {
    let (blocks, usual): (Vec<BlockId>, _) =
        match (tna::Switch::of(program), v1model::Pipeline::of(program)) {
            (Ok(switch), _) => (
                switch.pipelines.iter().flat_map(|it| [it.ingress, it.egress]).collect(),
                &USUAL_ROOTS[..2],
            ),
            (_, Ok(pipeline)) => (vec![pipeline.ingress, pipeline.egress], &USUAL_ROOTS[..]),
            _ => return Vec::new(),
        };
    let mut roots = Vec::new();
    for block in blocks {
        let parameters = program[block].parameters.iter().map(|it| &program[it.variable]);
        roots.extend(parameters.clone().map(|it| (&it.name[..], it)));
        let is_free = |name: &&str| parameters.clone().all(|it| it.name != *name);
        roots.extend(usual.iter().copied().zip(parameters.clone()).filter(|it| is_free(&it.0)));
    }
    roots
}

/// The types that a path has, such as `hdr.labels[0]`.
pub fn types_at(program: &Program, path: &str) -> Vec<TypeId> {
    let mut steps = path.split(['.', '[']);
    let root = steps.next().unwrap_or_default();
    let step = |ty: TypeId, name: &str| match &program[program.underlying(ty)] {
        Type::Record(record) => record.fields.iter().find(|it| it.name == name).map(|it| it.ty),
        Type::Stack { element, .. } if name.ends_with(']') => Some(*element),
        _ => None,
    };
    let roots = roots(program).into_iter().filter(|it| it.0 == root);
    roots.filter_map(|(_, variable)| steps.clone().try_fold(variable.ty, step)).collect()
}

/// The typed program keeps no place for a field, but P4 declares each name before its first use.
struct Tokens<'a> {
    spans: &'a [Span],
    sources: &'a Sources,
}

impl Tokens<'_> {
    fn text(&self, at: usize) -> &str {
        self.spans.get(at).map_or("", |it| self.sources.snippet(*it))
    }

    /// The first `name` from `start` on that one of `followers` comes after.
    fn find(&self, start: usize, name: &str, followers: &[&str]) -> Option<usize> {
        (start..self.spans.len())
            .find(|&it| self.text(it) == name && followers.contains(&self.text(it + 1)))
    }

    /// A field of a record, or a member of an enum. One that a macro has made gives the type's own place.
    fn member(&self, ty: &str, name: &str) -> Option<Span> {
        let start = self.find(0, ty, &["{", "<"])?;
        let end = (start..self.spans.len()).find(|&it| self.text(it) == "}").unwrap_or(start);
        let found = self.find(start + 1, name, &[";", ",", "=", "}"]).filter(|&it| it < end);
        Some(self.spans[found.unwrap_or(start)])
    }
}

pub fn field_place(program: &Program, sources: &Sources, path: &str) -> Option<Span> {
    let Some((parent, name)) = path.rsplit_once('.') else {
        return roots(program).into_iter().find(|it| it.0 == path).map(|it| program.span(it.1.loc));
    };
    let mut records = types_at(program, parent).into_iter().filter_map(|it| program.record(it));
    let record =
        records.find(|it| name == "isValid" || it.fields.iter().any(|it| it.name == name))?;
    Tokens { spans: &program.token_spans, sources }.member(&record.name, name)
}

/// Of a `const`, a `#define`, an enum, or `Enum.MEMBER`.
pub fn constant_place(program: &Program, sources: &Sources, path: &str) -> Option<Span> {
    let tokens = Tokens { spans: &program.token_spans, sources };
    let (name, member) = path.split_once('.').unwrap_or((path, ""));
    match program.constants.iter().find(|it| it.name == path) {
        Some(constant) if constant.declared.is_some() => {
            Some(tokens.spans[tokens.find(0, path, &["="])?])
        }
        Some(_) => macro_place(sources, path),
        None => enums(program).any(|it| it.0 == name).then(|| tokens.member(name, member))?,
    }
}

fn macro_place(sources: &Sources, name: &str) -> Option<Span> {
    sources.files().find_map(|file| {
        let mut start = 0;
        sources.text(file).split_inclusive('\n').find_map(|line| {
            start += line.len();
            let rest = line
                .trim_start()
                .strip_prefix('#')?
                .trim_start()
                .strip_prefix("define")?
                .trim_start();
            let at = start - rest.len();
            (rest.split_whitespace().next() == Some(name))
                .then(|| Span::new(file, at..at + name.len()))
        })
    })
}

/// The enums whose members are numbers, with those members' names.
pub fn enums(program: &Program) -> impl Iterator<Item = (&str, Vec<&str>)> {
    program.types.iter().filter_map(|ty| match ty {
        Type::Enum { name, underlying: Some(_), members } => {
            Some((&name[..], members.iter().map(|it| &it.0[..]).collect()))
        }
        _ => None,
    })
}
