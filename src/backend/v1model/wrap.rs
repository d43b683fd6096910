//! Editing one forwarding program: the wrappers go in before the package, and take its blocks' places.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::ethernet::{TagSite, find_tag_site, wire_header};
use super::standard::{reads_length, writes_ingress_port};
use super::survey::ProgramAnalysis;
use super::thread::{self, Threading};
use super::usual_frame::UsualFrame;
use super::{Checker, Shared, Templates, arrival};
use crate::arch::v1model::Pipeline;
use crate::backend::edit::{Obstacle, TypePattern, declaration_at, find_addresses, instance};
use crate::backend::int::{Int, layer};
use crate::backend::templates::merged;
use crate::p4::typed::{BlockId, Loc, Program};
use crate::p4::{Parsed, Rewriter};
use crate::source::Diagnostic;

const PACKAGE: &str = "V1Switch(tpc_parser(), tpc_verify_checksum(), tpc_ingress(), tpc_egress(),
         tpc_compute_checksum(), tpc_deparser()) main;";

/// A forwarding program, ready to take a checker.
pub struct Link<'a> {
    parsed: &'a Parsed,
    pub(super) program: &'a Program,
    survey: ProgramAnalysis,
    tag_site: Result<TagSite<'a>, Obstacle>,
    usual_frame: Option<UsualFrame<'a>>,
    pub(super) templates: OnceCell<Templates>,
}

impl<'a> Link<'a> {
    pub fn new(parsed: &'a Parsed) -> Result<Link<'a>, Diagnostic> {
        let program = &parsed.program;
        let survey = ProgramAnalysis::of(program, Pipeline::of(program)?);
        if survey.spare_field_list.is_none() {
            return Err(Diagnostic::error("the program uses all 256 field lists")
                .at(program.span(program.main.loc), "the checker needs one"));
        }
        let tag_site = find_tag_site(program, &survey);
        let usual_frame = UsualFrame::find(program, &survey);
        Ok(Link { parsed, program, tag_site, usual_frame, survey, templates: OnceCell::new() })
    }

    /// Why the tag encapsulation cannot be used.
    pub fn tag_obstacle(&self) -> Option<Diagnostic> {
        self.tag_site.as_ref().err().map(|obstacle| obstacle.to_tag(self.program))
    }

    pub fn special_types(&self) -> Option<Vec<TypePattern>> {
        self.usual_frame.as_ref().map(|it| it.special_types.clone())
    }

    pub fn mirror_sessions(&self) -> &BTreeSet<u64> {
        &self.survey.mirror_sessions
    }

    pub fn link(
        &self,
        shared: &Shared,
        checker: &Checker,
        templates: &Templates,
        int: Option<&Int>,
    ) -> String {
        let (program, survey, names) = (self.program, &self.survey, &shared.names);
        let mut rewriter = Rewriter::new(self.parsed);
        let works_after_ingress = shared.plan.watches_drops || self.clears_length(shared);
        let threading = thread::link(program, survey, works_after_ingress, &mut rewriter, names);
        let mends_length = checker.reads_length || reads_length(program);
        let usual_frame = self.usual_frame.as_ref().filter(|_| shared.reads_tags);
        usual_frame.iter().for_each(|it| it.link_parser(program, survey, &mut rewriter, shared));
        let tag_site = self.tag_site.as_ref().ok().filter(|_| usual_frame.is_none());
        if let Some(site) = tag_site {
            site.link_parser(program, survey, &mut rewriter, shared, mends_length);
            if shared.wire.is_tag() {
                let hands_over = !checker.context["hand"].is_null();
                site.link_deparser((program, survey), &mut rewriter, shared, hands_over);
            }
        }

        let mut own = self.context(shared, &threading, &rewriter);
        own["mends_length"] = json!(mends_length);
        own["usual"] =
            json!(usual_frame.map(|it| it.context(program, shared, threading.truncates)));
        own["shortens"] = json!(shared.shortens());
        own["arrivals"] = arrival::context(shared, &own["ethernet"], &checker.impossible);
        let mut context = merged([&shared.context, &checker.context, &own]);
        if let Some(int) = int {
            context["int"] = layer::context(int, &context, survey.spare_field_list, names);
        }
        let main = declaration_at(program, program.main.loc);
        let edits =
            threading.takers.iter().map(|list| list.loc).chain(tag_site.map(TagSite::first_edit));
        let edits = edits.chain(usual_frame.map(|it| it.extraction));
        let first_edited = declaration_at(program, edits.min().unwrap_or(main).min(main));
        rewriter.insert_before(first_edited, templates.render("declarations", &context));
        if let Some(site) = tag_site.filter(|_| shared.wire.is_tag()) {
            context["untag"] = site.untag_context(program, shared);
            let parser = declaration_at(program, site.extraction());
            rewriter.insert_before(parser, templates.render("untag", &context));
        }
        if let Some(usual) = usual_frame {
            let parser = declaration_at(program, usual.extraction);
            rewriter.insert_before(parser, templates.render("untag_usual", &context));
        }
        let layers = ["checker"].into_iter().chain(int.map(|_| "int_layer"));
        rewriter.insert_before(
            main,
            layers.map(|it| templates.render(it, &context)).collect::<String>(),
        );

        // The package's annotations stay. An instance that was declared just for it goes.
        let is_package =
            |&at: &u32| rewriter.text(Loc { first: at, last: at }) == program.main.type_name;
        let first = (main.first..=main.last).find(is_package).unwrap_or(main.first);
        rewriter.replace(
            Loc { first, last: main.last },
            names.fixed(int.map_or(PACKAGE, |_| layer::PACKAGE)),
        );
        let constructors = self.blocks().into_iter().filter_map(|block| program[block].constructor);
        let instances: BTreeSet<Loc> =
            constructors.map(|c| declaration_at(program, c.ty)).collect();
        instances.into_iter().filter(|&loc| loc != main).for_each(|loc| rewriter.replace(loc, ""));
        rewriter.finish()
    }

    /// BMv2 parses an ingress clone with the `packet_length` that some earlier packet left behind.
    /// The prefix's parser reads it, so every pass must leave zero there.
    fn clears_length(&self, shared: &Shared) -> bool {
        self.survey.clones_in_ingress && !shared.wire.is_tag()
    }

    /// Whether a packet can be cloned or sent round, which only metadata survives.
    pub(super) fn copies_packets(&self) -> bool {
        !self.survey.field_lists.is_empty()
    }

    /// Whether egress may find another `ingress_port` than the packet arrived by.
    pub(super) fn loses_ingress_port(&self) -> bool {
        self.copies_packets() || writes_ingress_port(self.program)
    }

    fn blocks(&self) -> [BlockId; 6] {
        let p = self.survey.pipeline;
        [p.parser, p.verify_checksum, p.ingress, p.egress, p.compute_checksum, p.deparser]
    }

    /// The part of the templates' context that depends on the forwarding program.
    fn context(&self, shared: &Shared, threading: &Threading, rewriter: &Rewriter) -> Value {
        let (program, survey, names) = (self.program, &self.survey, &shared.names);
        let [parser, verify, ingress, egress, compute, deparser] = self.blocks().map(|id| {
            let block = &program[id];
            let takes_hop = threading.takers.contains(&block.parameter_list);
            json!({
                "instance": instance(block, rewriter, names),
                "hop": if takes_hop { names.fixed("tpc_meta.tpc_hop, ") } else { String::new() },
            })
        });
        let headers = names.fixed("tpc_hdr.tpc_user");
        let ethernet = self.tag_site.as_ref().ok().map(|site| {
            let [field, bits, cast] = site.header.last_field(program, &headers);
            let header = format!("{headers}{}", site.header.path);
            json!({ "header": header, "type_field": field, "type_bits": bits, "type_cast": cast })
        });
        let addresses = find_addresses(program, survey.pipeline.deparser, survey.pipeline.headers)
            .map(|header| {
                let [[_, destination, _], [_, source, _]] =
                    [0, 1].map(|at| header.field(program, &headers, at));
                let valid = format!("{headers}{}.isValid()", header.path);
                json!({ "valid": valid, "destination": destination, "source": source })
            });
        let lists: Vec<String> = survey.field_lists.iter().map(u8::to_string).collect();
        json!({
            "parser": parser,
            "ingress": ingress,
            "egress": egress,
            "deparser": deparser,
            "checksums": [
                { "name": names.fixed("tpc_verify_checksum"), "user": verify },
                { "name": names.fixed("tpc_compute_checksum"), "user": compute },
            ],
            "headers_type": program.type_name(survey.pipeline.headers),
            "metadata_type": program.type_name(survey.pipeline.metadata),
            "kept": if lists.is_empty() { String::new() } else { format!("@field_list({}) ", lists.join(", ")) },
            "field_lists": lists,
            "ethernet": ethernet,
            "wire": names.fixed(wire_header(shared)),
            "addresses": addresses,
            "loops_back": survey.loops_back,
            "clears_length": self.clears_length(shared),
            "threads_hop": !threading.takers.is_empty(),
            "exits": threading.exits,
            "clones_in_egress": threading.clones_in_egress,
            "recirculates": threading.recirculates,
            "truncates": threading.truncates,
        })
    }
}
