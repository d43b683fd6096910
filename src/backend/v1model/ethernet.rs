//! Proving that Ethernet is the first header parsed and emitted, and putting the tag behind it.

use serde_json::{Value, json};

use super::Shared;
use super::survey::{ProgramAnalysis, Request, request};
use crate::backend::Encapsulation;
use crate::backend::edit::{
    ETHERNET_BYTES, HeaderPath, Obstacle, add_parameter, emits, flatten, is_ethernet, is_quiet,
    leaves, packet_call, path_of, removal,
};
use crate::p4::Rewriter;
use crate::p4::typed::{
    BlockBody, BlockId, Call, Callable, Expr, ExprKind, Loc, Next, Node, Program, Stmt, Transition,
    TypeId, reach,
};

/// Where a program takes the tag.
pub struct TagSite<'a> {
    pub header: HeaderPath,
    extract: &'a Stmt,
    emit: &'a Stmt,
    /// What `emit` sends: Ethernet, or a struct that starts with it.
    emitted: HeaderPath,
}

/// Whether `stmt` could see the packet or its length, or end the parse.
fn touches_packet(program: &Program, stmt: &Stmt) -> bool {
    let mut touches = !is_quiet(stmt);
    stmt.visit(&mut |node| {
        if let Node::Expr(Expr { kind: ExprKind::Field(parent, at), .. }) = node {
            touches |=
                program.record(parent.ty).is_some_and(|r| r.fields[*at].name == "packet_length");
        }
    });
    touches
}

fn first_extract(program: &Program, parser: BlockId) -> Result<(&Stmt, HeaderPath), Obstacle> {
    let block = &program[parser];
    let unsure = |loc| Obstacle { reason: "Ethernet is not always the first header parsed", loc };
    let BlockBody::Parser(states) = &block.body else { return Err(unsure(block.loc)) };
    let targets = states.iter().flat_map(|state| match &state.transition {
        Transition::Direct(next) => vec![*next],
        Transition::Select { cases, .. } => cases.iter().map(|case| case.next).collect(),
    });
    let targets: Vec<Next> = targets.collect();
    let mut before: Vec<&Stmt> = block.locals.iter().collect();
    let mut current = 0;
    loop {
        let state = &states[current];
        // A second way in would look for the tag again, further into the packet.
        if targets.iter().filter(|&&next| next == Next::State(current)).count() != current.min(1) {
            return Err(unsure(state.loc));
        }
        state.body.iter().for_each(|stmt| flatten(stmt, &mut before));
        if let Some(stmt) = before.drain(..).find(|stmt| touches_packet(program, stmt)) {
            let header = packet_call(stmt, "extract").and_then(|h| path_of(program, parser, h));
            return header.map(|header| (stmt, header)).ok_or(unsure(stmt.loc));
        }
        match state.transition {
            Transition::Direct(Next::State(next)) => current = next,
            _ => return Err(unsure(state.loc)),
        }
    }
}

pub fn find_tag_site<'a>(
    program: &'a Program,
    survey: &ProgramAnalysis,
) -> Result<TagSite<'a>, Obstacle> {
    let pipeline = survey.pipeline;
    let obstacle = |reason, loc| Err(Obstacle { reason, loc });
    let (extract, header) = first_extract(program, pipeline.parser)?;
    if !is_ethernet(program, header.ty) {
        return obstacle("the first header is not 14 bytes that end in a 16-bit type", extract.loc);
    }

    let first_emit = emits(program, pipeline.deparser).into_iter().next();
    let (emit, emitted) = match first_emit {
        Some((emit, Some(part))) if leaves(program, &part).first() == Some(&header) => (emit, part),
        other => {
            let loc = other.map_or(program[pipeline.deparser].loc, |(stmt, _)| stmt.loc);
            return obstacle("Ethernet is not always the first header emitted", loc);
        }
    };
    let cuts = |call: &Call| {
        request(call) == Some(Request::Truncate)
            && call.arguments[0].value.as_u64().is_none_or(|bytes| bytes < ETHERNET_BYTES.into())
    };
    let blocks = [pipeline.parser, pipeline.ingress, pipeline.egress];
    if let Some(loc) = removal(program, &blocks, header.ty, cuts) {
        return obstacle("this can take the Ethernet header off the frame", loc);
    }
    if let Some(loc) = checksum_over(program, survey, header.ty) {
        return obstacle("a checksum would cover the tag's EtherType", loc);
    }
    let mut blocks = [pipeline.parser, pipeline.deparser].into_iter();
    if let Some(loc) = blocks.find_map(|it| instantiated_twice(program, it)) {
        return obstacle("this block is instantiated twice", loc);
    }
    Ok(TagSite { header, extract, emit, emitted })
}

/// Where a checksum that is computed after egress reads a header of type `ethernet`.
pub fn checksum_over(program: &Program, survey: &ProgramAnalysis, ethernet: TypeId) -> Option<Loc> {
    let mut found = None;
    for callable in reach(program, survey.pipeline.compute_checksum) {
        callable.visit(program, &mut |node| match node {
            Node::Expr(expr) if expr.ty == ethernet => found = Some(expr.loc),
            _ => {}
        });
    }
    found
}

/// The block's declaration, if that has another instance.
pub fn instantiated_twice(program: &Program, block: BlockId) -> Option<Loc> {
    let (block, own) = (Callable::Block(block), program[block].parameter_list);
    Callable::all(program)
        .any(|it| it != block && it.declaration(program) == own)
        .then_some(own.loc)
}

/// What is parsed and emitted: the telemetry, or in a bridge the struct of each side's.
pub fn wire_header(shared: &Shared) -> &'static str {
    if shared.bridge.is_some() { "tpc_sides" } else { "tpc_telemetry" }
}

/// The layouts that the parser takes, and the cases of its `select`s that lead to them.
fn known_layouts(shared: &Shared) -> (Vec<Value>, [Vec<String>; 2]) {
    let fixed = |text: &str| shared.names.fixed(text);
    let known: Vec<_> = match shared.bridge {
        None => {
            let (stamp, (class, mask)) = (shared.wire.fabric, shared.wire.fabric.class());
            vec![(stamp, fixed("tpc_own"), fixed("tpc_telemetry"), vec![class], mask)]
        }
        Some(bridge) => Vec::from_iter(bridge.sides.iter().zip(1..).map(|(side, number)| {
            let (stamp, header) = (side.stamp, fixed(&format!("tpc_sides.tpc_side_{number}")));
            let (values, mask) = (vec![stamp.value, stamp.exempt], crate::bits::mask(stamp.bits));
            (stamp, fixed(&format!("tpc_own_{number}")), header, values, mask as u16)
        })),
    };
    let (mut layouts, [mut short, mut long]) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (stamp, state, header, values, mask) in known {
        let (cases, zeros) = if stamp.bits == 8 { (&mut short, "") } else { (&mut long, "0000") };
        let case = |value: u16| format!("{value:#X}{zeros} &&& {mask:#X}{zeros}: {state}");
        cases.extend(stamp.of_ipv4().map(|value| case(value & mask) + "_of_ipv4"));
        cases.extend(values.into_iter().map(case));
        layouts.push(json!({ "stamp": stamp.context(), "state": state, "header": header }));
    }
    (layouts, [short, long])
}

impl TagSite<'_> {
    /// The context of the parser that takes the tag off.
    pub fn untag_context(&self, program: &Program, shared: &Shared) -> Value {
        let alone = HeaderPath { path: String::new(), ty: self.header.ty };
        let [field, bits, cast] = alone.last_field(program, &shared.names.fixed("tpc_ethernet"));
        let (layouts, [short, long]) = known_layouts(shared);
        let long_forms = [("tag", Encapsulation::Tag), ("prefix", Encapsulation::Prefix)]
            .map(|(form, it)| json!({ "form": form, "framing_bytes": it.framing_bytes() }));
        json!({
            "header": program.type_name(self.header.ty),
            "type_field": field,
            "type_bits": bits,
            "type_cast": cast,
            "layouts": layouts,
            "short_stamps": short,
            "long_stamps": long,
            "long_forms": long_forms,
        })
    }

    /// Takes the telemetry off right after Ethernet. With the prefix, that is only another build's tag,
    /// which the wrapper has measured.
    pub fn link_parser(
        &self,
        program: &Program,
        survey: &ProgramAnalysis,
        rewriter: &mut Rewriter,
        shared: &Shared,
        mends_length: bool,
    ) {
        let (parser, names) = (&program[survey.pipeline.parser], &shared.names);
        let [packet, headers, _, standard] =
            [0, 1, 2, 3].map(|at| &program[parser.parameters[at].variable].name);
        let (parameters, text) = if shared.wire.is_tag() {
            // The headers start invalid. p4c would make each so again, on every packet, for an `out`.
            if let Some(direction) = parser.parameters[1].direction_loc {
                rewriter.replace(direction, "inout");
            }
            let wire = wire_header(shared);
            let parameters = format!(
                "inout {wire}_t {wire}, inout tpc_saved_t tpc_saved, inout bit<32> tpc_skipped"
            );
            let [untag, own] =
                ["tpc_untag", &format!("{wire}, tpc_saved, tpc_skipped")].map(|it| names.fixed(it));
            let length = mends_length.then(|| format!(", {standard}.packet_length"));
            let (ethernet, length) = (&self.header.path, length.unwrap_or_default());
            (parameters, format!("{untag}.apply({packet}, {headers}{ethernet}, {own}{length});"))
        } else {
            let [field, _, cast] = self.header.last_field(program, headers);
            let [form, bytes, ipv4] =
                ["tpc_form", "tpc_bytes", "tpc_ipv4_type"].map(|it| names.fixed(it));
            let text = format!(
                "if ({form} == {form}_t.tag) {{
    {packet}.advance(({bytes} - 2) << 3); {field} = {cast}{packet}.lookahead<bit<16>>(); {packet}.advance(16);
}} else if ({form} == {form}_t.tag_of_ipv4) {{
    {packet}.advance({bytes} << 3); {field} = {cast}{ipv4};
}}"
            );
            ("in tpc_form_t tpc_form, in bit<32> tpc_bytes".to_owned(), text)
        };
        add_parameter(rewriter, parser.parameter_list, &names.fixed(&parameters));
        let indent = rewriter.indentation(self.extract.loc);
        let lines = text.lines().map(|line| format!("\n{indent}{line}"));
        rewriter.insert_after(self.extract.loc, lines.collect::<String>());
    }

    /// Emits the telemetry right after Ethernet.
    pub fn link_deparser(
        &self,
        (program, survey): (&Program, &ProgramAnalysis),
        rewriter: &mut Rewriter,
        shared: &Shared,
        hands_over: bool,
    ) {
        let (deparser, names) = (&program[survey.pipeline.deparser], &shared.names);
        let name = |parameter: &crate::p4::typed::Parameter| &program[parameter.variable].name;
        let added = [wire_header(shared), "tpc_saved", "tpc_handed"];
        let added = &added[..2 + usize::from(hands_over)];
        let parameters: Vec<String> = added.iter().map(|it| format!("in {it}_t {it}")).collect();
        add_parameter(rewriter, deparser.parameter_list, &names.fixed(&parameters.join(", ")));
        let [packet, headers] = [0, 1].map(|at| name(&deparser.parameters[at]));
        let emit = |header: &str| format!("{packet}.emit({header});");
        let parts = leaves(program, &self.emitted);
        let mut lines: Vec<String> =
            parts.iter().map(|part| emit(&format!("{headers}{}", part.path))).collect();
        let line_break = format!("\n{}", rewriter.indentation(self.emit.loc));
        let emits: Vec<String> = added.iter().map(|header| emit(&names.fixed(header))).collect();
        lines.insert(1, emits.join(&line_break));
        if self.emitted == self.header {
            rewriter.insert_after(self.emit.loc, line_break + &lines[1]);
        } else {
            rewriter.replace(self.emit.loc, lines.join(&line_break));
        }
    }

    pub fn extraction(&self) -> Loc {
        self.extract.loc
    }

    /// The first place that is edited.
    pub fn first_edit(&self) -> Loc {
        self.extract.loc.min(self.emit.loc)
    }
}
