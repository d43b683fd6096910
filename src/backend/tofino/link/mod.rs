//! Editing one TNA program: six wrappers go in before each pipeline, and take its blocks' places.

mod copies;
mod fields;
mod frame;
mod mirrors;
mod pragmas;
mod survey;
mod tag;
mod threads;
mod usual_frame;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

pub use fields::{Reading, has_field, readings, types_of};
pub use survey::PipelineAnalysis;

use super::Checker;
use crate::arch::tna::{Chip, Intrinsic, Pipeline, Switch};
use crate::backend::edit::{
    Obstacle, TypePattern, UsualStart, declaration_at, find_addresses, instance,
};
use crate::backend::names::Names;
use crate::backend::templates::{Templates, merged};
use crate::p4::typed::{BlockId, Direction, Loc, Program, Type};
use crate::p4::{Parsed, Rewriter};
use crate::source::Diagnostic;
use threads::{LENGTH, Opening, TakingBlocks, uses};

const BLOCKS: [&str; 6] =
    ["ingress_parser", "ingress", "ingress_deparser", "egress_parser", "egress", "egress_deparser"];
/// Tofino 1 has eight egress mirror types, of which 0 means none.
const MIRROR_TYPES: std::ops::RangeInclusive<u64> = 1..=7;

/// A TNA program, ready to take a checker.
pub struct Link<'a> {
    parsed: &'a Parsed,
    pub(super) program: &'a Program,
    pub(super) chip: Chip,
    pub(super) pipes: Vec<PipelineLink<'a>>,
    pub(super) templates: OnceCell<Templates>,
}

/// One pipeline, and where it is edited.
pub struct PipelineLink<'a> {
    pub survey: PipelineAnalysis,
    /// Ends the names of its wrappers.
    pub suffix: String,
    starts: Vec<frame::FrameStart<'a>>,
    tag_site: Result<tag::TagSite<'a>, Obstacle>,
    /// Ingress's extractions of Ethernet, if nothing reads the frame before them.
    first_extracts: Option<Vec<tag::Extract<'a>>>,
    usual_frame: Option<usual_frame::UsualFrame<'a>>,
    pub mirrors: mirrors::Mirrors<'a>,
    intrinsic_extracts: Vec<Loc>,
    /// The free mirror types for a report, and for the program's own copy that a report makes.
    mirror_types: Vec<u64>,
    copies: Vec<copies::Copy>,
}

impl<'a> PipelineLink<'a> {
    fn new(
        program: &'a Program,
        pipeline: &Pipeline,
        chip: Chip,
        suffix: String,
    ) -> Result<Self, Obstacle> {
        let survey = PipelineAnalysis::of(program, pipeline);
        let starts = frame::find(program, pipeline.ingress_parser, chip)?;
        let mirror_types: Vec<u64> =
            MIRROR_TYPES.rev().filter(|it| !survey.mirror_types.contains(it)).take(2).collect();
        if mirror_types.len() < 2 {
            return Err(Obstacle {
                reason: "this leaves fewer than the two mirror types that reports need",
                loc: program[pipeline.egress_deparser].parameter_list.loc,
            });
        }
        let (copies, mirrors) =
            (copies::find(program, &survey)?, mirrors::Mirrors::find(program, pipeline)?);
        let first_extracts = tag::first_extracts(program, pipeline, &starts).ok().map(|it| it.0);
        let firsts = first_extracts.as_deref().unwrap_or_default();
        Ok(PipelineLink {
            usual_frame: usual_frame::UsualFrame::find(
                program,
                pipeline,
                (&starts, firsts),
                &mirrors,
            ),
            copies,
            first_extracts,
            tag_site: tag::find(program, &survey, &starts),
            mirrors,
            intrinsic_extracts: threads::intrinsic_extracts(program, pipeline)?,
            survey,
            suffix,
            starts,
            mirror_types,
        })
    }

    /// Whether its egress reads `pkt_length`.
    pub fn reads_length(&self, program: &Program) -> bool {
        !uses(program, &[self.survey.pipeline.egress], LENGTH).is_empty()
            || self.copies.iter().any(copies::Copy::is_length)
    }

    /// How egress starts a usual frame.
    pub fn usual_start(&self) -> Option<&UsualStart<'a>> {
        Some(&self.usual_frame.as_ref()?.start)
    }

    /// Egress's Ethernet, if the program can take the tag.
    pub fn ethernet(&self, program: &Program, names: &Names) -> Value {
        self.tag_site.as_ref().map_or(Value::Null, |site| site.context(program, names))
    }
}

impl<'a> Link<'a> {
    pub fn new(parsed: &'a Parsed) -> Result<Link<'a>, Diagnostic> {
        let program = &parsed.program;
        let Switch { chip, mut pipelines, .. } = Switch::of(program)?;
        pipelines.sort_by_key(|pipeline| pipeline.loc);
        pipelines.dedup_by_key(|pipeline| pipeline.loc);
        let pipes = pipelines.iter().enumerate().map(|(number, pipeline)| {
            let suffix = if pipelines.len() > 1 { format!("_{number}") } else { String::new() };
            PipelineLink::new(program, pipeline, chip, suffix)
        });
        let pipes = pipes.collect::<Result<_, _>>().map_err(|Obstacle { reason, loc }| {
            Diagnostic::error("a checker cannot be linked into this program")
                .at(program.span(loc), reason)
        })?;
        Ok(Link { parsed, program, chip, pipes, templates: OnceCell::new() })
    }

    /// Why the tag encapsulation cannot be used.
    pub fn tag_obstacle(&self) -> Option<Diagnostic> {
        self.pipes.iter().find_map(|pipe| Some(pipe.tag_site.as_ref().err()?.to_tag(self.program)))
    }

    /// If usual frames can have the tag, the EtherTypes that make a frame unusual.
    pub fn special_types(&self) -> Option<Vec<TypePattern>> {
        let all: Vec<_> =
            self.pipes.iter().map(|it| it.usual_frame.as_ref()).collect::<Option<_>>()?;
        // The pipelines share their headers, and the parser that opens a frame.
        let kinds =
            BTreeSet::from_iter(all.iter().map(|it| (it.start.is_split, it.arrivals.is_some())));
        (kinds.len() == 1).then(|| all.iter().flat_map(|it| it.special_types.clone()).collect())
    }

    pub fn mirrors_in_egress(&self) -> bool {
        self.pipes.iter().any(|pipe| pipe.survey.features.mirrors_in_egress)
    }

    /// Every constant that is as wide as a session's id, since one can reach a mirror by way of any field.
    pub fn mirror_sessions(&self) -> BTreeSet<u64> {
        let (program, mut sessions) = (self.program, BTreeSet::new());
        let width = if self.chip == Chip::Tofino1 { 10 } else { 8 };
        for pipe in self.pipes.iter().filter(|pipe| pipe.mirrors.exist()) {
            let it = &pipe.survey.pipeline;
            let ingress = [it.ingress_parser, it.ingress, it.ingress_deparser];
            let egress = [it.egress_parser, it.egress, it.egress_deparser];
            survey::visit(program, &[ingress, egress].concat(), |_, node| {
                let narrow =
                    survey::as_expr(node).filter(|it| program.bit_width(it.ty) == Some(width));
                sessions.extend(narrow.and_then(|it| it.as_u64()));
            });
        }
        sessions
    }

    pub fn link(&self, checker: &Checker, templates: &Templates) -> String {
        let (program, mut names) = (self.program, checker.names.clone());
        let mut rewriter = Rewriter::new(self.parsed);
        let is_tag = checker.context["tag"] == true;
        let exiting = self.pipes.iter().zip(&checker.pipes).flat_map(|(pipe, code)| {
            let pipeline = &pipe.survey.pipeline;
            [pipeline.egress]
                .into_iter()
                .chain(code.works_after_ingress.then_some(pipeline.ingress))
        });
        let exiting: Vec<BlockId> = exiting.collect();
        let usual = self
            .pipes
            .iter()
            .filter_map(|it| it.usual_frame.as_ref())
            .filter(|_| checker.reads_tags);
        let opening = match usual.clone().next() {
            Some(usual) if usual.arrivals.is_some() => Opening::ByDetours,
            Some(_) => Opening::AtEthernet,
            // Even with the prefix, so that another build's tag can be removed.
            None if self.pipes.iter().all(|pipe| pipe.tag_site.is_ok()) => Opening::AtEthernet,
            None => Opening::AtFrameStart,
        };
        let untags = opening == Opening::AtEthernet;
        let takers = threads::link(program, &self.pipes, opening, &exiting, &mut rewriter, &names);
        let mirrors = self.pipes.iter().map(|pipe| &pipe.mirrors);
        let mut edits: Vec<Loc> = takers.hop.iter().map(|list| list.loc).collect();
        mirrors::link(program, mirrors.clone(), &mut rewriter, &names);
        pragmas::link(program, &self.pipes, &mut rewriter, &names);

        let senders = usual.clone().zip(&self.pipes).filter(|_| checker.sends_tags);
        let senders =
            senders.map(|(it, pipe)| (program[pipe.survey.pipeline.egress_deparser].loc, it));
        for usual in BTreeMap::from_iter(senders).into_values() {
            edits.push(usual.link_deparser(program, &mut rewriter, &names));
        }
        let deparsers = (self.pipes.iter().filter_map(|pipe| pipe.tag_site.as_ref().ok()))
            .filter(|_| is_tag)
            .zip(&self.pipes)
            .map(|(site, pipe)| (program[pipe.survey.pipeline.egress_deparser].loc, site));
        for site in deparsers.collect::<BTreeMap<_, _>>().into_values() {
            edits.extend(site.link_deparser(program, &mut rewriter, &names));
        }
        let mut context = merged([
            &checker.context,
            &json!({
                "copy_flags": self.pipes.iter().flat_map(|it| &it.copies).filter_map(|it| it.flag(&names)).collect::<BTreeSet<_>>(),
                "skips": mirrors.clone().any(|it| it.exist()),
                "unwraps": !untags,
                "takes": { "tags": untags, "rest": true },
                "is_split": usual.clone().any(|it| it.start.is_split),
                "holds_addresses": usual.clone().any(|it| it.holds_addresses()),
                "long_forms": ["prefix", "tag"],
                "skipped_bits": ([64, 32, 16, 8, 4, 2, 1].map(|bytes: u32| json!({ "bytes": bytes, "next": bytes / 2 }))),
            }),
        ]);
        let first_edit =
            edits.into_iter().chain(self.pipes.iter().map(|pipe| pipe.survey.pipeline.loc)).min();
        let declarations = templates.render("declarations", &context);
        first_edit
            .into_iter()
            .for_each(|loc| rewriter.insert_before(declaration_at(program, loc), &declarations));
        let untags_copies = usual.clone().any(|it| it.shares_parser);
        usual_frame::link(program, usual, (templates, &context), &mut rewriter, &mut names);
        let extracts =
            self.pipes.iter().filter(|_| untags).flat_map(|it| it.first_extracts.iter().flatten());
        let extracts = extracts.map(|extract| (extract.stmt.loc, extract));
        for (loc, extract) in extracts.collect::<BTreeMap<_, _>>() {
            let name = names.unique("untag");
            let untag = templates
                .render("untag", &merged([&context, &extract.untag_context(program, &name)]));
            rewriter.insert_before(declaration_at(program, loc), untag);
            let is_shared = takers.arriving.contains(&program[extract.block].parameter_list);
            let of_copies = (is_shared && untags_copies).then(|| names.unique("untag_copy"));
            if let Some(name) = &of_copies {
                let own = merged([
                    &context,
                    &extract.untag_context(program, name),
                    &json!({ "looks_first": true }),
                ]);
                rewriter.insert_before(
                    declaration_at(program, loc),
                    templates.render("untag_copy", &own),
                );
            }
            extract.replace(
                program,
                &mut rewriter,
                &names,
                &name,
                (is_shared, of_copies.as_deref()),
            );
        }

        for (pipe, code) in self.pipes.iter().zip(&checker.pipes) {
            let pipeline = &pipe.survey.pipeline;
            context = merged([
                &context,
                &code.context,
                &self.context(pipe, checker, &takers, &rewriter, &names),
            ]);
            let declaration = declaration_at(program, pipeline.loc);
            rewriter.insert_before(declaration, templates.render("checker", &context));
            for ((block, argument), name) in
                pipeline.blocks().into_iter().zip(pipeline.arguments).zip(BLOCKS)
            {
                rewriter.replace(argument, names.fixed(&format!("tpc_{name}{}()", pipe.suffix)));
                // An instance that was declared just for the package goes.
                let declared = program[block].constructor.map(|it| declaration_at(program, it.ty));
                declared
                    .into_iter()
                    .filter(|&loc| loc != declaration)
                    .for_each(|loc| rewriter.replace(loc, ""));
            }
        }
        rewriter.finish()
    }

    /// The part of the templates' context that depends on the forwarding program.
    fn context(
        &self,
        pipe: &PipelineLink,
        checker: &Checker,
        takers: &TakingBlocks,
        rewriter: &Rewriter,
        names: &Names,
    ) -> Value {
        let (program, survey) = (self.program, &pipe.survey);
        let pipeline = &survey.pipeline;
        let is_in_deparser = pipe.tag_site.as_ref().is_ok_and(|site| site.is_in_deparser());
        let takes_out = checker.sends_tags || checker.context["tag"] == true && is_in_deparser;
        let user = pipeline.blocks().into_iter().zip(BLOCKS).map(|(id, name)| {
            let block = &program[id];
            let added = [
                (takers.hop.contains(&block.parameter_list), "tpc_meta.tpc_hop"),
                (takes_out && id == pipeline.egress_deparser, "tpc_meta.tpc_out"),
            ];
            let added = added.into_iter().filter_map(|(is_taken, text)| is_taken.then_some(text));
            let own = (0..block.parameters.len()).map(|position| argument(program, id, position));
            let call =
                format!("tpc_user.apply({});", added.chain(own).collect::<Vec<_>>().join(", "));
            let (instance, count) = (instance(block, rewriter, names), block.parameters.len());
            (
                name.to_owned(),
                json!({ "instance": instance, "call": names.fixed(&call), "parameters": count }),
            )
        });
        let headers = names.fixed("tpc_hdr");
        let addresses = find_addresses(program, pipeline.egress_deparser, pipeline.egress_headers).map(|header| {
            let [[_, destination, _], [_, source, _]] = [0, 1].map(|at| header.field(program, &headers, at));
            json!({ "header": format!("{headers}{}", header.path), "destination": destination, "source": source })
        });
        let [ingress_sites, egress_sites] = [false, true]
            .map(|in_egress| pipe.mirrors.context(in_egress, program, rewriter, names));
        let sessions =
            egress_sites.as_array().into_iter().flatten().map(|it| it["session"].as_str());
        let has_one_session = sessions.collect::<BTreeSet<_>>().len() == 1;
        json!({
            "s": pipe.suffix,
            "user": Value::Object(user.collect()),
            "ingress_headers": program.type_name(pipeline.ingress_headers),
            "ingress_metadata": program.type_name(pipeline.ingress_metadata),
            "egress_headers": program.type_name(pipeline.egress_headers),
            "egress_metadata": program.type_name(pipeline.egress_metadata),
            "ethernet": pipe.ethernet(program, names),
            "addresses": addresses,
            "bypasses": survey.features.bypasses,
            "resubmits": survey.features.resubmits,
            "copies_to_cpu": survey.copies_to_cpu,
            "mirrors_in_ingress": survey.mirrors_in_ingress,
            "groups": survey.groups,
            "mirrors": pipe.mirrors.exist(),
            "mirrors_bare": pipe.mirrors.are_bare(),
            "mirror_type": pipe.mirror_types[0],
            "session_spare": if self.chip == Chip::Tofino1 { 6 } else { 8 },
            "relay_type": pipe.mirror_types[1],
            "ingress_sites": ingress_sites,
            "egress_sites": egress_sites,
            "has_one_session": has_one_session,
            "copies": pipe.copies.iter().map(|it| it.context(rewriter, names)).collect::<Vec<_>>(),
            "is_tofino2": Intrinsic::EgressForDeparser.ty(program).and_then(|ty| program.record(ty)).is_some_and(|it| it.fields.iter().any(|field| field.name == "mirror_io_select")),
        })
    }
}

/// What a wrapper passes to one of the six blocks as its parameter at `position`.
fn argument(program: &Program, block: BlockId, position: usize) -> &'static str {
    let parameters = &program[block].parameters;
    let ty = program[parameters[position].variable].ty;
    let has_packet = parameters[0].direction == Direction::None;
    let name = program.record(ty).map_or("", |record| &record.name);
    match position + usize::from(!has_packet) {
        0 => "tpc_packet",
        1 => "tpc_hdr",
        2 => "tpc_meta.tpc_user",
        _ if name.ends_with("from_parser_t") => "tpc_parsed",
        _ if name.ends_with("for_deparser_t") => "tpc_deparse",
        _ if name.ends_with("for_tm_t") => "tpc_tm",
        _ if name.ends_with("for_output_port_t") => "tpc_output",
        _ if name.starts_with("ghost") => "tpc_ghost",
        _ => "tpc_intrinsic",
    }
}

/// The name by which a parser knows the packet.
fn packet_name(program: &Program, parser: BlockId) -> &str {
    let mut variables = program[parser].parameters.iter().map(|it| &program[it.variable]);
    let packet = variables
        .find(|it| matches!(&program[it.ty], Type::Extern { name, .. } if name == "packet_in"));
    packet.map_or("", |variable| &variable.name)
}
