//! The edits inside the program's own blocks, and the parameters that carry their values.
//!
//! ```text
//! packet.extract(eg_intr_md);      removed: the wrapper does it, and reads its own bridge next
//! ig_tm_md.bypass_egress           a bit of tpc_hop.tpc_mark, since the checker must still run
//! eg_intr_md.pkt_length            tpc_hop.tpc_length, which leaves the telemetry out
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::survey::{as_expr, calls_of, member_of, visit};
use super::{PipelineLink, packet_name};
use crate::arch::tna::{Intrinsic, Pipeline};
use crate::backend::edit::{Exits, Obstacle, add_argument, add_parameter, scope, spread, token};
use crate::backend::names::Names;
use crate::p4::Rewriter;
use crate::p4::typed::{
    BlockId, Callable, Callee, Direction, Expr, Loc, ParameterList, Program, reach,
};

/// The declarations that gain each parameter.
#[derive(Default)]
pub struct TakingBlocks {
    pub hop: BTreeSet<ParameterList>,
    /// Parsers of both ingress and egress, which are told which of them is calling.
    pub arriving: BTreeSet<ParameterList>,
}

/// Where `blocks` use the field `name` of `intrinsic`.
pub fn uses<'a>(
    program: &'a Program,
    blocks: &[BlockId],
    (intrinsic, name): (Intrinsic, &str),
) -> Vec<(Callable, &'a Expr)> {
    let mut found = Vec::new();
    visit(program, blocks, |callable, node| {
        let expr = as_expr(node).filter(|expr| member_of(program, expr, intrinsic) == Some(name));
        found.extend(expr.map(|expr| (callable, expr)));
    });
    found
}

pub const LENGTH: (Intrinsic, &str) = (Intrinsic::Egress, "pkt_length");
const BYPASS: (Intrinsic, &str) = (Intrinsic::IngressForTm, "bypass_egress");

/// The statements by which egress takes the chip's header. An egress that is meant to be bypassed
/// may parse nothing at all.
pub fn intrinsic_extracts(program: &Program, pipeline: &Pipeline) -> Result<Vec<Loc>, Obstacle> {
    let calls = |method| calls_of(program, pipeline.egress_parser, "packet_in", method);
    let is_unused = calls("extract").is_empty()
        && calls("advance").is_empty()
        && !uses(program, &[pipeline.ingress_parser, pipeline.ingress], BYPASS).is_empty();
    let of_intrinsic = (calls("extract").into_iter())
        .filter(|(.., call)| Some(call.arguments[0].value.ty) == Intrinsic::Egress.ty(program));
    Some(of_intrinsic.map(|(_, stmt, _)| stmt.loc).collect::<Vec<_>>())
        .filter(|found| is_unused || !found.is_empty())
        .ok_or(Obstacle {
            reason: "this parser must extract the intrinsic metadata",
            loc: program[pipeline.egress_parser].parameter_list.loc,
        })
}

/// Where ingress takes the telemetry off.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    AtEthernet,
    /// That leaves a tag where it is.
    AtFrameStart,
    /// Each adds the call that takes a prefix off.
    ByDetours,
}

/// `exiting` are the blocks after which a wrapper has work left.
pub fn link(
    program: &Program,
    pipes: &[PipelineLink],
    opening: Opening,
    exiting: &[BlockId],
    rewriter: &mut Rewriter,
    names: &Names,
) -> TakingBlocks {
    let (mut takers, untags) = (TakingBlocks::default(), opening == Opening::AtEthernet);
    let mut replaced = BTreeMap::new();
    for pipe in pipes {
        let pipeline = &pipe.survey.pipeline;
        let bypasses = uses(program, &[pipeline.ingress_parser, pipeline.ingress], BYPASS);
        let lengths = uses(program, &[pipeline.egress], LENGTH);
        for (found, text) in
            [(bypasses, "tpc_hop.tpc_mark.tpc_bypasses_or_relays"), (lengths, "tpc_hop.tpc_length")]
        {
            for (callable, expr) in found {
                takers.hop.insert(scope(program, callable));
                replaced.insert(expr.loc, names.fixed(text));
            }
        }
        let edited: Vec<BlockId> = match (&pipe.first_extracts, untags) {
            (Some(extracts), true) => extracts.iter().map(|extract| extract.block).collect(),
            _ => pipe.starts.iter().map(|start| start.block).collect(),
        };
        let skipping = pipe.mirrors.starts.iter().map(|(start, _)| &start.block);
        takers
            .hop
            .extend(edited.iter().chain(skipping).map(|&block| program[block].parameter_list));
        takers
            .arriving
            .extend(edited.iter().map(|&block| program[block].parameter_list).filter(|_| untags));
        hand_intrinsic_down(program, pipe, rewriter);
        for copy in &pipe.copies {
            copy.remove(rewriter, names);
            takers.hop.extend((!copy.is_certain).then(|| scope(program, copy.owner)));
        }
    }
    keep_key_names(program, &replaced, rewriter);
    replaced.into_iter().for_each(|(loc, text)| rewriter.replace(loc, text));
    if opening == Opening::AtFrameStart {
        let starts = pipes.iter().flat_map(|pipe| &pipe.starts);
        for (loc, block) in starts.map(|it| (it.after.loc, it.block)).collect::<BTreeMap<_, _>>() {
            let (indent, packet) = (rewriter.indentation(loc), packet_name(program, block));
            let [unwrap, hop] = ["tpc_unwrap", "tpc_hop"].map(|name| names.fixed(name));
            rewriter.insert_after(loc, format!("\n{indent}{unwrap}.apply({packet}, {hop});"));
        }
    }

    let exits = Exits::among(program, exiting.iter().flat_map(|&block| reach(program, block)));
    let may_exit = Callable::all(program).filter(|it| exits.may_exit(it.declaration(program)));
    takers.hop.extend(may_exit.map(|callable| scope(program, callable)));
    let calls = spread(program, &mut takers.hop);
    tell_direction(program, pipes, &mut takers.arriving, rewriter, names);
    for &list in &takers.hop {
        add_parameter(rewriter, list, &names.fixed("inout tpc_hop_t tpc_hop"));
    }
    calls.into_values().for_each(|site| add_argument(rewriter, site, &names.fixed("tpc_hop")));
    exits.turn_into_returns(program, rewriter, names);
    takers
}

/// The wrapper extracts egress's intrinsic metadata, so the program's parsers must not reset it.
fn hand_intrinsic_down(program: &Program, pipe: &PipelineLink, rewriter: &mut Rewriter) {
    pipe.intrinsic_extracts.iter().for_each(|&loc| rewriter.replace(loc, "{ }"));
    for callable in reach(program, pipe.survey.pipeline.egress_parser) {
        let Callable::Block(block) = callable else { continue };
        for parameter in &program[block].parameters {
            if parameter.direction == Direction::Out
                && Some(program[parameter.variable].ty) == Intrinsic::Egress.ty(program)
            {
                parameter.direction_loc.into_iter().for_each(|loc| rewriter.replace(loc, "inout"));
            }
        }
    }
}

/// A key is named after its text, unless it has a `@name`.
fn keep_key_names(program: &Program, replaced: &BTreeMap<Loc, String>, rewriter: &mut Rewriter) {
    let keys = program.tables.iter().flat_map(|table| &table.keys);
    let keys: BTreeMap<Loc, &str> = keys.map(|key| (key.value.loc, key.name.as_str())).collect();
    for (loc, name) in keys {
        let end = token(loc.last + 3);
        if replaced.keys().any(|it| (loc.first..=loc.last).contains(&it.first))
            && rewriter.text(end) == ";"
        {
            rewriter.insert_before(end, format!(" @name({})", serde_json::json!(name)));
        }
    }
}

/// Keeps in `parsers` those that egress runs too, and has each call say which side it is on.
fn tell_direction(
    program: &Program,
    pipes: &[PipelineLink],
    parsers: &mut BTreeSet<ParameterList>,
    rewriter: &mut Rewriter,
    names: &Names,
) {
    let side = |parser: fn(&Pipeline) -> BlockId| -> Vec<Callable> {
        pipes.iter().flat_map(|pipe| reach(program, parser(&pipe.survey.pipeline))).collect()
    };
    let (in_ingress, in_egress) = (side(|it| it.ingress_parser), side(|it| it.egress_parser));
    let is_in = |side: &[Callable], list| side.iter().any(|it| it.declaration(program) == list);
    let is_shared = |list| is_in(&in_ingress, list) && is_in(&in_egress, list);
    parsers.retain(|&list| is_shared(list));
    spread(program, parsers);
    parsers.retain(|&list| is_shared(list));

    let mut arguments = BTreeMap::new();
    for caller in Callable::all(program) {
        let own = caller.declaration(program);
        let instances = caller.calls(program).into_iter().filter_map(|call| match call.callee {
            Callee::Block(id) if parsers.contains(&program[id].parameter_list) => {
                program[id].constructor
            }
            _ => None,
        });
        let value = if parsers.contains(&own) {
            names.fixed("tpc_arriving")
        } else {
            is_in(&in_ingress, own).to_string()
        };
        arguments.extend(instances.map(|constructor| (constructor.arguments, value.clone())));
    }
    arguments.into_iter().for_each(|(list, value)| rewriter.insert_before(token(list.last), value));
    // A parameter of the constructor, since p4c fails on an `if` whose argument is a constant.
    for list in parsers.iter() {
        rewriter.insert_after(list.loc, names.fixed("(bool tpc_arriving)"));
    }
}
