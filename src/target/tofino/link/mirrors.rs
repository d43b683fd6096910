//! Keeping the program's own mirrors working.
//!
//! Their copies come to the egress parser too, so each gains a first byte of zero, by which the
//! wrapper knows it. A copy holds the frame's telemetry, which is skipped after the mirror's header.

use std::collections::BTreeMap;

use super::frame::{FrameStart, postponed};
use super::survey::{calls_of, receiver_of};
use crate::arch::tna::Pipeline;
use crate::p4::Rewriter;
use crate::p4::typed::{BlockId, Call, Callable, ExprKind, Loc, Program, TypeId};
use crate::target::edit::{Obstacle, token};
use crate::target::names::Names;

#[derive(Default)]
pub struct Mirrors<'a> {
    emits: Vec<&'a Call>,
    /// Where egress reaches a copy's frame.
    pub starts: Vec<FrameStart<'a>>,
}

fn header_of(call: &Call) -> Option<TypeId> {
    Some(call.arguments.get(1)?.value.ty)
}

impl<'a> Mirrors<'a> {
    pub fn find(program: &'a Program, pipeline: &Pipeline) -> Result<Mirrors<'a>, Obstacle> {
        let deparsers = [pipeline.ingress_deparser, pipeline.egress_deparser].into_iter();
        let emits = deparsers.flat_map(|block| calls_of(program, block, "Mirror", "emit"));
        let mut mirrors =
            Mirrors { emits: emits.map(|(.., call)| call).collect(), starts: Vec::new() };
        let extracts = calls_of(program, pipeline.egress_parser, "packet_in", "extract");
        for call in &mirrors.emits {
            let fails = |reason| Err(Obstacle { reason, loc: call.site.callee });
            let Some(ty) = header_of(call) else { continue };
            if mirrors.are_bare() {
                return fails(
                    "this mirror adds a header and another does not, so their copies cannot be told apart",
                );
            }
            if program
                .record(ty)
                .is_none_or(|it| it.annotations.iter().any(|it| it.name == "flexible"))
            {
                return fails("this mirror's header needs a fixed layout");
            }
            let of_type = extracts.iter().filter(|(.., call)| call.arguments[0].value.ty == ty);
            let found: Vec<_> = of_type
                .filter_map(|&(callable, stmt, _)| match callable {
                    Callable::Block(block) => {
                        Some(postponed(program, FrameStart { block, after: stmt }))
                    }
                    Callable::Routine(_) => None,
                })
                .collect();
            if found.is_empty() {
                return fails(
                    "egress never extracts this mirror's header, so it is not clear where a copy's frame starts",
                );
            }
            mirrors.starts.extend(found);
        }
        Ok(mirrors)
    }

    pub fn exist(&self) -> bool {
        !self.emits.is_empty()
    }

    pub fn are_bare(&self) -> bool {
        self.emits.iter().any(|call| header_of(call).is_none())
    }
}

/// Edits the mirrors of all pipelines. Returns the first place that needs the declarations.
pub fn link<'a>(
    program: &Program,
    all: impl Iterator<Item = &'a Mirrors<'a>> + Clone,
    rewriter: &mut Rewriter,
    names: &mut Names,
) -> Option<Loc> {
    let emits: BTreeMap<Loc, &Call> =
        all.clone().flat_map(|it| &it.emits).map(|&call| (call.site.callee, call)).collect();
    let mut marked_types: BTreeMap<TypeId, String> = BTreeMap::new();
    for call in emits.values() {
        let (Some(receiver), Some(list)) =
            (receiver_of(program, call, "Mirror", "emit"), call.site.arguments)
        else {
            continue;
        };
        let marked = match call.arguments.get(1).map(|argument| &argument.value) {
            None => {
                let name = if call.site.named { "hdr = " } else { "" };
                rewriter.insert_before(token(list.last), format!(", {name}{{ 0 }}"));
                names.fixed("tpc_unmarked_t")
            }
            Some(value) => {
                let fields = program.record(value.ty).map_or(&[][..], |record| &record.fields);
                let parts: Vec<String> = match &value.kind {
                    ExprKind::Aggregate(parts) => {
                        parts.iter().map(|part| rewriter.text(part.loc)).collect()
                    }
                    _ => fields
                        .iter()
                        .map(|field| format!("{}.{}", rewriter.text(value.loc), field.name))
                        .collect(),
                };
                let parts: Vec<String> = ["0".to_owned()].into_iter().chain(parts).collect();
                rewriter.replace(value.loc, format!("{{ {} }}", parts.join(", ")));
                marked_types
                    .entry(value.ty)
                    .or_insert_with(|| declare(program, value.ty, rewriter, names))
                    .clone()
            }
        };
        rewriter
            .replace(call.site.callee, format!("{}.emit<{marked}>", rewriter.text(receiver.loc)));
    }
    let extracts: BTreeMap<Loc, BlockId> =
        all.flat_map(|it| &it.starts).map(|it| (it.after.loc, it.block)).collect();
    for (&loc, &block) in &extracts {
        let (skip, hop) = (names.fixed("tpc_skip"), names.fixed("tpc_hop"));
        let (indent, packet) = (rewriter.indentation(loc), super::packet_name(program, block));
        rewriter.insert_after(loc, format!("\n{indent}{skip}.apply({packet}, {hop});"));
    }
    emits.into_keys().next()
}

/// Declares the header `ty` again, after itself and with the zero first. Returns the new name.
fn declare(program: &Program, ty: TypeId, rewriter: &mut Rewriter, names: &mut Names) -> String {
    let original = program.type_name(ty);
    let name = names.unique(&format!("mirrored_{original}"));
    for &declaration in &program.top_level {
        let opens = |&at: &u32| rewriter.text(token(at)) == "{";
        let Some(brace) = (declaration.first..=declaration.last).find(opens) else { continue };
        if rewriter.text(token(brace - 1)) == original {
            let fields = rewriter.text(Loc { first: brace + 1, last: declaration.last });
            let zero = names.fixed("tpc_zero");
            rewriter
                .insert_after(declaration, format!("\nheader {name} {{ bit<8> {zero}; {fields}"));
        }
    }
    name
}
