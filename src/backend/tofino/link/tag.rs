//! Proving that Ethernet starts the frame all through a pipeline, and putting the tag behind it.

use serde_json::{Value, json};

use super::frame::{FrameStart, packet_calls};
use super::survey::{PipelineAnalysis, calls_of};
use crate::arch::tna::{Bindings, Intrinsic, Pipeline};
use crate::backend::edit::{
    HeaderPath, Obstacle, add_parameter, is_ethernet, is_split_ethernet, leaves, loops_back,
    packet_call, path_of, removal, statements, states,
};
use crate::backend::fields::casts;
use crate::backend::names::Names;
use crate::p4::Rewriter;
use crate::p4::typed::{
    BlockId, Callable, Callee, Expr, Loc, Next, Program, Stmt, StmtKind, Transition, call_in, reach,
};

/// A header that is always extracted.
#[derive(Clone, Copy)]
pub struct Extract<'a> {
    pub block: BlockId,
    pub stmt: &'a Stmt,
    pub header: &'a Expr,
}

pub struct TagSite<'a> {
    /// Egress's Ethernet, and the statement that emits it. Absent if egress leaves the frame alone.
    emitted: Option<(HeaderPath, &'a Stmt, HeaderPath)>,
    deparser: BlockId,
}

/// Follows a parser for as long as it has no choice.
struct Line<'a> {
    program: &'a Program,
    bindings: Bindings,
    /// Nothing is noted until this has been passed.
    skip_through: Option<Loc>,
    found: Vec<(Extract<'a>, Option<String>)>,
}

impl<'a> Line<'a> {
    /// Whether the parser came to its end.
    fn follow(&mut self, block: BlockId, first: usize) -> bool {
        let (states, mut index) = (states(self.program, block), first);
        for _ in 0..states.len() {
            // Coming back would look for the tag again, further into the packet.
            if loops_back(self.program, block, index)
                || !statements(&states[index]).into_iter().all(|stmt| self.pass(block, stmt))
            {
                return false;
            }
            match states[index].transition {
                Transition::Direct(Next::State(next)) => index = next,
                ref other => return matches!(other, Transition::Direct(Next::Accept)),
            }
        }
        false
    }

    fn pass(&mut self, block: BlockId, stmt: &'a Stmt) -> bool {
        if self.skip_through.is_some() {
            self.skip_through.take_if(|loc| *loc == stmt.loc);
        } else if let Some(header) = packet_call(stmt, "extract") {
            self.found
                .push((Extract { block, stmt, header }, self.bindings.path(self.program, header)));
        } else if let StmtKind::Call(expr) = &stmt.kind
            && let Some(call) = call_in(expr)
            && let Callee::Block(inner) = call.callee
        {
            let arguments = call.arguments.iter().map(|argument| &argument.value);
            self.bindings.bind(self.program, &self.program[inner].parameters, arguments);
            return self.follow(inner, 0);
        } else {
            return packet_calls(|f| stmt.visit(&mut |node| f(node))).is_empty();
        }
        true
    }
}

/// Each header that `deparser` emits, with its statement and all that this sends; none if unclear.
fn emitted(program: &Program, deparser: BlockId) -> Vec<Option<(HeaderPath, &Stmt, HeaderPath)>> {
    let at_top = crate::backend::edit::emits(program, deparser);
    let all = calls_of(program, deparser, "packet_out", "emit");
    let is_at_top = |stmt: &Stmt| at_top.iter().any(|(top, _)| top.loc == stmt.loc);
    if !all.iter().all(|(_, stmt, _)| is_at_top(stmt)) {
        return vec![None];
    }
    let parts = all.into_iter().flat_map(|(_, stmt, call)| {
        let value = &call.arguments[0].value;
        let whole = path_of(program, deparser, value);
        // A bridge header may come from the metadata.
        let whole = whole.unwrap_or(HeaderPath { path: "?".into(), ty: value.ty });
        leaves(program, &whole).into_iter().map(move |leaf| Some((leaf, stmt, whole.clone())))
    });
    parts.collect()
}

fn fails(program: &Program, reason: &'static str, block: BlockId) -> Obstacle {
    Obstacle { reason, loc: program[block].parameter_list.loc }
}

/// Whether the parser comes to its end with no choice, and what it extracts until then.
fn line(
    program: &Program,
    block: BlockId,
    state: usize,
    skip_through: Option<Loc>,
) -> (bool, Vec<(Extract<'_>, Option<String>)>) {
    let mut line =
        Line { program, bindings: Bindings::of(program, block), skip_through, found: Vec::new() };
    (line.follow(block, state), line.found)
}

/// The extraction that a parser comes to from `start`, if it has no choice on the way.
pub fn next_extract<'a>(
    program: &'a Program,
    start: &FrameStart,
) -> Option<(Extract<'a>, Option<String>)> {
    let holds_start = |state| statements(state).iter().any(|stmt| stmt.loc == start.after.loc);
    let state = states(program, start.block).iter().position(holds_start)?;
    line(program, start.block, state, Some(start.after.loc)).1.into_iter().next()
}

/// Ingress's extractions of Ethernet or of its addresses, if nothing reads the frame before them, and
/// the header's path.
pub fn first_extracts<'a>(
    program: &'a Program,
    pipeline: &Pipeline,
    starts: &[FrameStart],
) -> Result<(Vec<Extract<'a>>, Option<String>), Obstacle> {
    let not_first = || {
        fails(program, "Ethernet is not always the first header parsed", pipeline.ingress_parser)
    };
    let first =
        |it: &FrameStart| next_extract(program, it).filter(|_| it.block == pipeline.ingress_parser);
    let firsts = starts.iter().map(first).collect::<Option<Vec<_>>>().ok_or_else(not_first)?;
    let (ethernet, path) = (firsts[0].0.header.ty, firsts[0].1.clone());
    let has_addresses = is_ethernet(program, ethernet) || is_split_ethernet(program, ethernet);
    if !has_addresses || firsts.iter().any(|(_, other)| *other != path) {
        return Err(not_first());
    }
    let mut extracts: Vec<Extract> = firsts.into_iter().map(|(extract, _)| extract).collect();
    extracts.sort_by_key(|extract| extract.stmt.loc);
    extracts.dedup_by_key(|extract| extract.stmt.loc);
    // A parser of both sides is told, where it is constructed, which one it serves.
    let in_egress = reach(program, pipeline.egress_parser);
    for callable in reach(program, pipeline.ingress_parser) {
        let twins =
            in_egress.iter().filter(|it| it.declaration(program) == callable.declaration(program));
        for twin in twins {
            let is_plain = |it: &Callable| {
                matches!(*it, Callable::Block(id)
                if program[id].constructor.is_some_and(|made| made.arguments.last == made.arguments.first + 1))
            };
            if let Callable::Block(block) = callable
                && (*twin == callable || !is_plain(twin) || !is_plain(&callable))
            {
                return Err(fails(program, "ingress and egress share this parser", block));
            }
        }
    }
    // A parser that is declared once and used twice in ingress would look for the tag twice.
    let in_ingress = reach(program, pipeline.ingress_parser);
    let applications = |block: BlockId| {
        let calls = in_ingress.iter().flat_map(|callable| callable.calls(program));
        let is_alike =
            |other| Callable::Block(other).declaration(program) == program[block].parameter_list;
        calls.filter(|call| matches!(call.callee, Callee::Block(other) if is_alike(other))).count()
    };
    match extracts.iter().find(|extract| applications(extract.block) > 1) {
        Some(twice) => Err(fails(program, "this parser is applied twice", twice.block)),
        None => Ok((extracts, path)),
    }
}

pub fn find<'a>(
    program: &'a Program,
    survey: &PipelineAnalysis,
    starts: &[FrameStart],
) -> Result<TagSite<'a>, Obstacle> {
    let pipeline = &survey.pipeline;
    for deparser in [pipeline.ingress_deparser, pipeline.egress_deparser] {
        if let Some((_, stmt, _)) = calls_of(program, deparser, "Mirror", "emit").first() {
            return Err(Obstacle {
                reason: "this mirror's copies may not start with Ethernet",
                loc: stmt.loc,
            });
        }
    }

    let (extracts, path) = first_extracts(program, pipeline, starts)?;
    let ethernet = extracts[0].header.ty;
    if !is_ethernet(program, ethernet) {
        return Err(fails(program, "the first header has no EtherType", pipeline.ingress_parser));
    }
    let is_sent = |header: &HeaderPath, path: &Option<String>| {
        path.as_deref().and_then(|it| it.strip_prefix('0')) == Some(&header.path)
    };

    // Egress must take off just what ingress puts before Ethernet.
    let sent: Vec<HeaderPath> = emitted(program, pipeline.ingress_deparser)
        .into_iter()
        .map_while(|it| Some(it?.0))
        .collect();
    let not_kept =
        |block| fails(program, "Ethernet does not provably stay the frame's first header", block);
    let bridged = sent.iter().position(|header| is_sent(header, &path));
    let bridged = bridged.filter(|&count| count == 0 || !survey.features.bypasses);
    let bridged = bridged.ok_or(not_kept(pipeline.ingress_deparser))?;
    let (ends, mut taken) = line(program, pipeline.egress_parser, 0, None);
    taken.retain(|(extract, _)| Some(extract.header.ty) != Intrinsic::Egress.ty(program));
    if !taken
        .iter()
        .map(|it| it.0.header.ty)
        .take(bridged)
        .eq(sent[..bridged].iter().map(|it| it.ty))
    {
        return Err(not_kept(pipeline.egress_parser));
    }
    let emitted =
        match (taken.get(bridged), emitted(program, pipeline.egress_deparser).into_iter().next()) {
            (None, None) if ends => None,
            (Some((_, path)), Some(Some(first)))
                if is_ethernet(program, first.0.ty) && is_sent(&first.0, path) =>
            {
                Some(first)
            }
            _ => return Err(not_kept(pipeline.egress_deparser)),
        };
    let in_egress = emitted.as_ref().map(|(header, ..)| (pipeline.egress, header.ty));
    for (block, ty) in [(pipeline.ingress, ethernet)].into_iter().chain(in_egress) {
        if let Some(loc) = removal(program, &[block], ty, |_| false) {
            return Err(Obstacle {
                reason: "this can take the Ethernet header off the frame",
                loc,
            });
        }
    }
    Ok(TagSite { emitted, deparser: pipeline.egress_deparser })
}

impl Extract<'_> {
    /// The context of the parser that takes this statement's place.
    pub fn untag_context(&self, program: &Program, name: &str) -> Value {
        let fields = program.record(self.header.ty).map_or(&[][..], |record| &record.fields);
        let is_split = is_split_ethernet(program, self.header.ty);
        let (addresses, last) = fields.split_at(fields.len() - usize::from(!is_split));
        json!({
            "name": name,
            "header": program.type_name(self.header.ty),
            "addresses": addresses.iter().map(|field| &field.name).collect::<Vec<_>>(),
            "type_field": last.first().map(|it| &it.name),
            "type_cast": last.first().map(|it| casts(program, it.ty).1),
        })
    }

    /// `is_shared` says that egress runs the same parser, which may have one to `untag_copies`.
    pub fn replace(
        &self,
        program: &Program,
        rewriter: &mut Rewriter,
        names: &Names,
        untag: &str,
        (is_shared, untag_copies): (bool, Option<&str>),
    ) {
        let packet = super::packet_name(program, self.block);
        let header = rewriter.text(self.header.loc);
        let call = format!("{untag}.apply({packet}, {header}, {});", names.fixed("tpc_hop"));
        let text = match is_shared {
            true => format!(
                "if ({}) {{ {call} }} else {{ {} }}",
                names.fixed("tpc_arriving"),
                untag_copies.map_or(rewriter.text(self.stmt.loc), |it| format!(
                    "{it}.apply({packet}, {header});"
                ))
            ),
            false => call,
        };
        rewriter.replace(self.stmt.loc, text);
    }
}

impl TagSite<'_> {
    /// Whether the user's egress deparser emits the telemetry, and so takes it as an argument.
    pub fn is_in_deparser(&self) -> bool {
        self.emitted.is_some()
    }

    /// Egress's Ethernet, for the templates.
    pub fn context(&self, program: &Program, names: &Names) -> Value {
        let Some((header, ..)) = &self.emitted else {
            let field = names.fixed("tpc_meta.tpc_ethernet.tpc_ether_type");
            let header = names.fixed("tpc_meta.tpc_ethernet");
            return json!({ "own": true, "header": header, "type_field": field, "type_bits": field, "type_cast": "" });
        };
        let root = names.fixed("tpc_hdr");
        let [field, bits, cast] = header.last_field(program, &root);
        json!({ "own": false, "header": root + &header.path, "type_field": field, "type_bits": bits, "type_cast": cast })
    }

    /// Has the egress deparser emit the telemetry right after Ethernet. Returns what it edits.
    pub fn link_deparser(
        &self,
        program: &Program,
        rewriter: &mut Rewriter,
        names: &Names,
    ) -> Option<Loc> {
        let (header, stmt, whole) = self.emitted.as_ref()?;
        Some(emit_after(program, self.deparser, (header, stmt, whole), "tpc_out", rewriter, names))
    }
}

/// Has `deparser` emit `added`, a part of its new parameter `tpc_out`, after `header`. `stmt` emits that
/// as a part of `whole`. Returns what it edits.
pub fn emit_after(
    program: &Program,
    deparser: BlockId,
    (header, stmt, whole): (&HeaderPath, &Stmt, &HeaderPath),
    added: &str,
    rewriter: &mut Rewriter,
    names: &Names,
) -> Loc {
    let deparser = &program[deparser];
    add_parameter(rewriter, deparser.parameter_list, &names.fixed("in tpc_out_t tpc_out"));
    let [packet, headers] = [0, 1].map(|at| &program[deparser.parameters[at].variable].name);
    let line_break = format!("\n{}", rewriter.indentation(stmt.loc));
    let added = format!("{packet}.emit({});", names.fixed(added));
    if whole == header {
        rewriter.insert_after(stmt.loc, line_break + &added);
    } else {
        let lines = leaves(program, whole).into_iter().flat_map(|part| {
            let own = format!("{packet}.emit({headers}{});", part.path);
            [own].into_iter().chain((part == *header).then(|| added.clone()))
        });
        rewriter.replace(stmt.loc, Vec::from_iter(lines).join(&line_break));
    }
    deparser.parameter_list.loc
}
