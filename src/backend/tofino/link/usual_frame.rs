//! Giving usual frames the tag, in a pipeline that otherwise needs the prefix.
//!
//! The chip's parser writes each field once on any way through it. So a tagged frame takes a detour, from
//! where the frame starts to just after the program's extraction of Ethernet. A mirror's copy takes one too.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::frame::FrameStart;
use super::mirrors::Mirrors;
use super::tag::{Extract, emit_after, next_extract};
use crate::arch::tna::Pipeline;
use crate::backend::edit::{
    TypePattern, UsualRoute, UsualStart, declaration_at, has_addresses, mentions, statements,
    states,
};
use crate::backend::names::Names;
use crate::backend::templates::{Templates, merged};
use crate::p4::Rewriter;
use crate::p4::typed::{
    BlockId, Callable, Callee, ExprKind, Loc, Program, Stmt, StmtKind, Transition, call_in, reach,
};

pub struct UsualFrame<'a> {
    pub special_types: Vec<TypePattern>,
    /// Absent if ingress needs none, as it extracts Ethernet before it reads anything else.
    pub arrivals: Option<Vec<Detour<'a>>>,
    copies: Vec<Detour<'a>>,
    /// Whether some copies need none, as egress reads them with ingress's own parser of Ethernet.
    pub shares_parser: bool,
    pub start: UsualStart<'a>,
    deparser: BlockId,
}

#[derive(Clone, Copy)]
pub struct Detour<'a> {
    from: FrameStart<'a>,
    /// Absent if the parser leaves the frame alone.
    to: Option<Extract<'a>>,
}

/// Whether another state can start right after `stmt`.
fn can_end_state(program: &Program, parser: BlockId, stmt: &Stmt) -> bool {
    states(program, parser).iter().any(|state| {
        let Some(at) = state.body.iter().position(|it| it.loc == stmt.loc) else { return false };
        let (before, after) = state.body.split_at(at + 1);
        before.iter().all(|it| {
            let StmtKind::Declare { variable, .. } = it.kind else { return true };
            let mut is_used = after.iter().any(|it| mentions(it, variable));
            if let Transition::Select { keys, .. } = &state.transition {
                keys.iter().for_each(|key| {
                    key.visit(&mut |it| {
                        is_used |= matches!(it.kind, ExprKind::Variable(id) if id == variable)
                    })
                });
            }
            !is_used
        })
    })
}

/// Whether `outer` accepts with no more of the packet read, once `inner` has.
fn ends_with(program: &Program, outer: BlockId, inner: BlockId) -> bool {
    let applies = |stmt: &&Stmt| matches!(&stmt.kind, StmtKind::Call(expr) if call_in(expr).is_some_and(|it| matches!(it.callee, Callee::Block(id) if id == inner)));
    let mut calls = states(program, outer).iter().flat_map(statements).filter(applies).peekable();
    outer == inner
        || calls.peek().is_some()
            && calls.all(|call| {
                let rest = UsualRoute::find(program, outer, Some(call.loc));
                rest.is_some_and(|it| it.extract.is_none() && it.special_types.is_empty())
            })
}

impl<'a> Detour<'a> {
    fn find(
        program: &'a Program,
        from: FrameStart<'a>,
        special_types: &mut Vec<TypePattern>,
    ) -> Option<Self> {
        let (block, own) = (from.block, program[from.block].parameter_list);
        let route = UsualRoute::find(program, block, Some(from.after.loc))?;
        let to = route.extract.map(|(stmt, header)| Extract { block, stmt, header });
        let mut ends = [from.after].into_iter().chain(to.map(|it| it.stmt));
        let instances = Callable::all(program).filter(|it| it.declaration(program) == own).count();
        special_types.extend(route.special_types);
        (instances == 1
            && route.passed.is_empty()
            && ends.all(|it| can_end_state(program, block, it)))
        .then_some(Detour { from, to })
    }
}

impl<'a> UsualFrame<'a> {
    /// `firsts` are the extractions of Ethernet with which ingress starts, if it does.
    pub fn find(
        program: &'a Program,
        pipeline: &Pipeline,
        (starts, firsts): (&[FrameStart<'a>], &[Extract]),
        mirrors: &Mirrors<'a>,
    ) -> Option<Self> {
        let (mut special_types, first) = (Vec::new(), firsts.first());
        let mut detour = |from| Detour::find(program, from, &mut special_types);
        let arrivals: Option<Vec<Detour>> = match first {
            Some(_) => None,
            None => Some(
                starts
                    .iter()
                    .map(|&it| detour(it).filter(|it| it.to.is_some()))
                    .collect::<Option<_>>()?,
            ),
        };
        let is_shared = |it: &FrameStart| {
            next_extract(program, it)
                .is_some_and(|it| firsts.iter().any(|first| first.stmt.loc == it.0.stmt.loc))
        };
        let (shared, own): (Vec<_>, Vec<_>) =
            mirrors.starts.iter().map(|it| it.0).partition(is_shared);
        let copies: Vec<Detour> = own.into_iter().map(detour).collect::<Option<_>>()?;
        let ends = |it: &Detour| {
            it.to.is_some() || ends_with(program, pipeline.egress_parser, it.from.block)
        };
        let is_applied_once = |it: &Detour| {
            let parsers = [pipeline.ingress_parser, pipeline.egress_parser].into_iter();
            let calls = parsers.flat_map(|it| reach(program, it)).flat_map(|it| it.calls(program));
            calls
                .filter(|call| matches!(call.callee, Callee::Block(id) if id == it.from.block))
                .count()
                <= 1
        };
        let ethernet = first.copied().or_else(|| arrivals.as_ref()?.first()?.to)?.header;
        let fits = !mirrors.are_bare()
            && has_addresses(program, ethernet.ty)
            && copies.iter().all(ends)
            && copies.iter().chain(arrivals.iter().flatten()).all(is_applied_once);
        // Egress may have other headers with addresses, such as those of a report that it wraps a frame in.
        let name = match &ethernet.kind {
            ExprKind::Field(parent, at) => {
                program.record(parent.ty).map(|it| format!(".{}", it.fields[*at].name))
            }
            _ => None,
        };
        let deparser = pipeline.egress_deparser;
        let start = UsualStart::find(program, deparser, |it| {
            name.as_ref().is_some_and(|name| it.path.ends_with(name))
        });
        let start = start.or_else(|| UsualStart::find(program, deparser, |_| true))?;
        fits.then_some(UsualFrame {
            special_types,
            arrivals,
            copies,
            shares_parser: !shared.is_empty(),
            start,
            deparser,
        })
    }

    pub fn holds_addresses(&self) -> bool {
        self.copies.iter().any(|it| it.to.is_none())
    }

    /// Has the egress deparser emit the tag right after Ethernet. Returns what it edits.
    pub fn link_deparser(&self, program: &Program, rewriter: &mut Rewriter, names: &Names) -> Loc {
        let UsualStart { ethernet, emit, emitted, .. } = &self.start;
        emit_after(
            program,
            self.deparser,
            (ethernet, emit, emitted),
            "tpc_out.tpc_tag",
            rewriter,
            names,
        )
    }
}

/// Adds the detours of all pipelines. Their mirrors must have been linked.
pub fn link<'a>(
    program: &Program,
    all: impl Iterator<Item = &'a UsualFrame<'a>>,
    (templates, context): (&Templates, &Value),
    rewriter: &mut Rewriter,
    names: &mut Names,
) {
    let detours = all.flat_map(|it| {
        let arrivals = it.arrivals.iter().flatten().map(|it| (it, false));
        arrivals.chain(it.copies.iter().map(|it| (it, true)))
    });
    let detours = BTreeMap::from_iter(detours.map(|it| (it.0.from.after.loc, it)));
    let mut rejoined = BTreeMap::<Loc, String>::new();
    for (loc, (Detour { from, to }, is_copy)) in detours {
        let name = names.unique("untag");
        let held = json!({ "name": name, "header": names.fixed("tpc_held_t"), "addresses": ["all"], "type_field": null });
        let own = to.map_or(held, |it| it.untag_context(program, &name));
        let untag = merged([
            context,
            &own,
            &json!({ "takes": { "tags": true, "rest": false }, "looks_first": false }),
        ]);
        let untag = templates.render(if is_copy { "untag_copy" } else { "untag" }, &untag);
        rewriter.insert_before(declaration_at(program, loc), untag);
        let rejoins = to.map(|it| {
            rejoined.entry(it.stmt.loc).or_insert_with(|| names.unique("after_ethernet")).clone()
        });
        let detour = json!({
            "name": name,
            "is_copy": is_copy,
            "packet": super::packet_name(program, from.block),
            "header": to.map_or(names.fixed("tpc_hop.tpc_held"), |it| rewriter.text(it.header.loc)),
            "rejoins": rejoins.as_deref().unwrap_or("accept"),
        });
        rewriter.insert_after(loc, format!("\n{}", templates.render("detour", &detour).trim_end()));
    }
    for (loc, state) in rejoined {
        rewriter.insert_after(
            loc,
            format!("\n        transition {state};\n    }}\n    state {state} {{"),
        );
    }
}
