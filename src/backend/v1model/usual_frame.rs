//! Giving usual frames the tag, in a program that otherwise needs the prefix.
//!
//! The checker sees only the prefix. The parser turns a tag into one, and egress turns it back: the
//! prefix's addresses take the place of the program's own, whose header it leaves out.

use serde_json::{Value, json};

use super::Shared;
use super::ethernet::{checksum_over, instantiated_twice, wire_header};
use super::survey::ProgramAnalysis;
use crate::backend::edit::{
    HeaderPath, TypePattern, UsualRoute, UsualStart, add_parameter, is_quiet, path_of,
};
use crate::p4::Rewriter;
use crate::p4::typed::{Loc, Program};

pub struct UsualFrame<'a> {
    pub special_types: Vec<TypePattern>,
    /// Of Ethernet's addresses.
    pub extraction: Loc,
    pub start: UsualStart<'a>,
}

impl<'a> UsualFrame<'a> {
    pub fn find(program: &'a Program, survey: &ProgramAnalysis) -> Option<Self> {
        let pipeline = survey.pipeline;
        let route = UsualRoute::find(program, pipeline.parser, None)?;
        let (extract, header) = route.extract?;
        let header = path_of(program, pipeline.parser, header)?;
        let start = UsualStart::find(program, pipeline.deparser, |it| *it == header)?;
        let fits = program[pipeline.parser].locals.iter().all(is_quiet)
            && checksum_over(program, survey, header.ty).is_none()
            && instantiated_twice(program, pipeline.parser).is_none();
        fits.then_some(UsualFrame {
            special_types: route.special_types,
            extraction: extract.loc,
            start,
        })
    }

    /// Takes any tag off right after the addresses. The wrapper has measured it.
    pub fn link_parser(
        &self,
        program: &Program,
        survey: &ProgramAnalysis,
        rewriter: &mut Rewriter,
        shared: &Shared,
    ) {
        let (parser, fixed) = (&program[survey.pipeline.parser], |it: &str| shared.names.fixed(it));
        let [packet, headers] = [0, 1].map(|at| &program[parser.parameters[at].variable].name);
        let wire = wire_header(shared);
        let parameters = format!(
            "in tpc_form_t tpc_form, in bit<32> tpc_bytes, inout tpc_outer_t tpc_outer, inout {wire}_t {wire}, inout tpc_saved_t tpc_saved"
        );
        add_parameter(rewriter, parser.parameter_list, &fixed(&parameters));
        let own = fixed(&format!("tpc_form, tpc_bytes, tpc_outer, {wire}, tpc_saved"));
        let (indent, ethernet) = (rewriter.indentation(self.extraction), &self.start.ethernet.path);
        let call = format!(
            "\n{indent}{}.apply({packet}, {headers}{ethernet}, {own});",
            fixed("tpc_untag")
        );
        rewriter.insert_after(self.extraction, call);
    }

    /// The templates' `usual`.
    pub fn context(&self, program: &Program, shared: &Shared, truncates: bool) -> Value {
        let (start, root) = (&self.start, shared.names.fixed("tpc_hdr.tpc_user"));
        let field = |header: &HeaderPath, root: &str, at| {
            let [name, bits, cast] = header.field(program, root, at);
            json!({ "name": name, "bits": bits, "cast": cast })
        };
        let alone = HeaderPath { path: String::new(), ..start.ethernet };
        let with_type = |it: Value| if start.is_split { Value::Null } else { it };
        let last = if start.is_split { 1 } else { 2 };
        json!({
            "is_split": start.is_split,
            "header_type": program.type_name(start.ethernet.ty),
            "header": format!("{root}{}", start.ethernet.path),
            "destination": field(&start.ethernet, &root, 0),
            "source": field(&start.ethernet, &root, 1),
            "type": with_type(field(&start.ethernet, &root, last)),
            "parsed_type": with_type(field(&alone, &shared.names.fixed("tpc_ethernet"), last)),
            "test": self.test(program, shared, &root, truncates),
        })
    }

    /// P4 that says whether the frame which leaves is usual.
    fn test(&self, program: &Program, shared: &Shared, root: &str, truncates: bool) -> String {
        let start = &self.start;
        let is_usual = |bits: &str| {
            Vec::from_iter(shared.special_types.iter().map(|&(value, mask)| match mask {
                u16::MAX => format!("{bits} != {value:#06X}"),
                _ => format!("({bits} & {mask:#06X}) != {value:#06X}"),
            }))
        };
        let typed = start.type_fields(program, root).into_iter().rev();
        let has_type = typed.fold(String::new(), |later, (header, bits)| {
            let own = [vec![format!("{header}.isValid()")], is_usual(&bits)].concat().join(" && ");
            if later.is_empty() {
                own
            } else {
                format!("({own} || !{header}.isValid() && {later})")
            }
        });
        let has_addresses =
            start.is_split.then(|| format!("{root}{}.isValid()", start.ethernet.path));
        let is_first = start.earlier.iter().map(|it| format!("!{root}{}.isValid()", it.path));
        let is_whole = truncates.then(|| shared.names.fixed("~tpc_meta.tpc_hop.tpc_cut >= 14"));
        Vec::from_iter(has_addresses.into_iter().chain([has_type]).chain(is_first).chain(is_whole))
            .join(" && ")
    }
}
