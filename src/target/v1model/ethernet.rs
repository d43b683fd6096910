//! Proving that Ethernet is the first header parsed and emitted, and putting the tag behind it.

use super::survey::{Callable, Request, Survey, call_in, constant, reach, request};
use super::thread::add_parameter;
use crate::p4::Rewriter;
use crate::p4::typed::{
    BlockBody, BlockId, BuiltinMethod, Call, Callee, Direction, Expr, ExprKind, Loc, Next, Node,
    Program, RecordKind, Stmt, StmtKind, Transition, Type, TypeId,
};
use crate::target::fields::casts;
use crate::target::names::Names;

const ETHERNET_BYTES: u32 = 14;

/// A header in the user's header struct, such as `.outer.ethernet`.
#[derive(Clone, PartialEq)]
pub struct HeaderPath {
    pub path: String,
    pub ty: TypeId,
}

/// Where a program takes the tag.
pub struct TagSite<'a> {
    pub header: HeaderPath,
    extract: &'a Stmt,
    emit: &'a Stmt,
    /// What `emit` sends: Ethernet, or a struct that starts with it.
    emitted: HeaderPath,
}

/// Why a program cannot take the tag.
pub struct Obstacle {
    pub reason: &'static str,
    pub loc: Loc,
}

/// The part of `block`'s header parameter that `expr` names.
fn path_of(program: &Program, block: BlockId, expr: &Expr) -> Option<HeaderPath> {
    let path = match &expr.kind {
        ExprKind::Variable(id) if *id == program[block].parameters[1].variable => String::new(),
        ExprKind::Field(parent, position) => {
            let name = &program.record(parent.ty)?.fields[*position].name;
            format!("{}.{name}", path_of(program, block, parent)?.path)
        }
        _ => return None,
    };
    Some(HeaderPath { path, ty: expr.ty })
}

/// The headers, stacks and unions in `part`, in the order of emitting.
fn leaves(program: &Program, part: &HeaderPath) -> Vec<HeaderPath> {
    match program.record(part.ty).filter(|record| record.kind == RecordKind::Struct) {
        None => vec![part.clone()],
        Some(record) => {
            let fields = record.fields.iter();
            let parts =
                fields.map(|f| HeaderPath { path: format!("{}.{}", part.path, f.name), ty: f.ty });
            parts.flat_map(|part| leaves(program, &part)).collect()
        }
    }
}

fn packet_call<'a>(stmt: &'a Stmt, method: &str) -> Option<&'a Expr> {
    let StmtKind::Call(expr) = &stmt.kind else { return None };
    match call_in(expr)? {
        Call { callee: Callee::Method { name, .. }, arguments, .. } if name == method => {
            <&[_; 1]>::try_from(&arguments[..]).ok().map(|[argument]| &argument.value)
        }
        _ => None,
    }
}

fn flatten<'a>(stmt: &'a Stmt, into: &mut Vec<&'a Stmt>) {
    match &stmt.kind {
        StmtKind::Block { body, .. } => body.iter().for_each(|inner| flatten(inner, into)),
        _ => into.push(stmt),
    }
}

/// Whether `stmt` could see the packet or its length, or end the parse.
fn touches_packet(program: &Program, stmt: &Stmt) -> bool {
    let mut touches = false;
    stmt.visit(&mut |node| {
        let Node::Expr(expr) = node else { return };
        touches |= match &expr.kind {
            ExprKind::Call(call) => !matches!(call.callee, Callee::Builtin { .. }),
            ExprKind::Stack(..) => true,
            ExprKind::Field(parent, at) => {
                program.record(parent.ty).is_some_and(|r| r.fields[*at].name == "packet_length")
            }
            _ => false,
        };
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

fn emits(program: &Program, deparser: BlockId) -> Vec<(&Stmt, Option<HeaderPath>)> {
    let mut statements = Vec::new();
    if let BlockBody::Control(body) = &program[deparser].body {
        flatten(body, &mut statements);
    }
    let emitted = |stmt| packet_call(stmt, "emit").and_then(|h| path_of(program, deparser, h));
    statements.into_iter().map(|stmt| (stmt, emitted(stmt))).collect()
}

fn holds(program: &Program, outer: TypeId, inner: TypeId) -> bool {
    let fields = program.record(outer).into_iter().flat_map(|record| &record.fields);
    outer == inner || fields.into_iter().any(|field| holds(program, field.ty, inner))
}

/// What in ingress or egress could take Ethernet, or its end, off the frame.
fn removal(program: &Program, survey: &Survey, ethernet: TypeId) -> Option<Loc> {
    let removes = |call: &Call| match &call.callee {
        Callee::Builtin { receiver, method: BuiltinMethod::SetInvalid } => receiver.ty == ethernet,
        _ if request(call) == Some(Request::Truncate) => {
            constant(&call.arguments[0].value).is_none_or(|length| length < ETHERNET_BYTES.into())
        }
        _ => call.arguments.iter().any(|argument| {
            argument.direction == Direction::Out && holds(program, argument.value.ty, ethernet)
        }),
    };
    let pipeline = survey.pipeline;
    let blocks = [pipeline.parser, pipeline.ingress, pipeline.egress];
    let mut found = Vec::new();
    for callable in blocks.into_iter().flat_map(|block| reach(program, block)) {
        callable.visit(program, &mut |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assign { target, .. }, loc }) => {
                found.extend(holds(program, target.ty, ethernet).then_some(*loc));
            }
            Node::Expr(expr) => {
                let call = call_in(expr).filter(|call| !matches!(&call.callee, Callee::Method { name, .. } if name == "extract"));
                found.extend(call.is_some_and(removes).then_some(expr.loc));
            }
            Node::Stmt(_) => {}
        });
    }
    found.into_iter().min()
}

pub fn find_tag_site<'a>(program: &'a Program, survey: &Survey) -> Result<TagSite<'a>, Obstacle> {
    let pipeline = survey.pipeline;
    let obstacle = |reason, loc| Err(Obstacle { reason, loc });
    let (extract, header) = first_extract(program, pipeline.parser)?;
    let record = program.record(header.ty).filter(|record| record.kind == RecordKind::Header);
    let type_field = record.and_then(|record| record.fields.last());
    let ends_in_type = type_field
        .is_some_and(|f| matches!(program[program.underlying(f.ty)], Type::Bits { width: 16, .. }));
    if !ends_in_type || program.bit_width(header.ty) != Some(8 * ETHERNET_BYTES) {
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
    if let Some(loc) = removal(program, survey, header.ty) {
        return obstacle("this can take the Ethernet header off the frame", loc);
    }
    let mut in_checksum = None;
    for callable in reach(program, pipeline.compute_checksum) {
        callable.visit(program, &mut |node| match node {
            Node::Expr(expr) if expr.ty == header.ty => in_checksum = Some(expr.loc),
            _ => {}
        });
    }
    if let Some(loc) = in_checksum {
        return obstacle("a checksum would cover the tag's EtherType", loc);
    }
    for block in [pipeline.parser, pipeline.deparser].map(Callable::Block) {
        let twin = |other: &Callable| {
            *other != block && other.declaration(program) == block.declaration(program)
        };
        if Callable::all(program).any(|other| twin(&other)) {
            return obstacle("this block is instantiated twice", block.declaration(program).loc);
        }
    }
    Ok(TagSite { header, extract, emit, emitted })
}

/// The first header that starts with two MAC addresses, for the prefix to repeat them to L2 switches.
pub fn find_addresses(program: &Program, survey: &Survey) -> Option<HeaderPath> {
    let emitted = emits(program, survey.pipeline.deparser).into_iter().filter_map(|(_, part)| part);
    let all = HeaderPath { path: String::new(), ty: survey.pipeline.headers };
    emitted.chain([all]).flat_map(|part| leaves(program, &part)).find(|header| {
        let fields = program.record(header.ty).map_or(&[][..], |record| &record.fields);
        let is_address =
            |ty| matches!(program[program.underlying(ty)], Type::Bits { width: 48, .. });
        matches!(fields, [a, b, ..] if is_address(a.ty) && is_address(b.ty))
    })
}

impl HeaderPath {
    /// A field under `root`: its name in P4, its value as plain bits, and the cast to its own type.
    pub fn field(&self, program: &Program, root: &str, position: usize) -> [String; 3] {
        let field = &program.record(self.ty).expect("it is a header").fields[position];
        let name = format!("{root}{}.{}", self.path, field.name);
        let (out, back) = casts(program, field.ty);
        [name.clone(), out + &name, back]
    }

    pub fn last_field(&self, program: &Program, root: &str) -> [String; 3] {
        self.field(program, root, program.record(self.ty).map_or(0, |r| r.fields.len() - 1))
    }
}

impl TagSite<'_> {
    /// Parses and emits the telemetry right after Ethernet.
    pub fn link(
        &self,
        program: &Program,
        survey: &Survey,
        rewriter: &mut Rewriter,
        names: &Names,
        (ether_type, bytes): (u16, usize),
        hands_over: bool,
    ) {
        let (parser, deparser) =
            (&program[survey.pipeline.parser], &program[survey.pipeline.deparser]);
        let name = |parameter: &crate::p4::typed::Parameter| &program[parameter.variable].name;
        let telemetry = names.fixed("tpc_telemetry");
        let saved_type = names.fixed("tpc_telemetry.tpc_ether_type");

        add_parameter(
            rewriter,
            parser.parameter_list,
            &names.fixed("out tpc_telemetry_t tpc_telemetry"),
        );
        let [packet, headers, _, standard] = [0, 1, 2, 3].map(|at| name(&parser.parameters[at]));
        let [field, bits, cast] = self.header.last_field(program, headers);
        let lines = [
            format!("if ({bits} == {ether_type:#06X}) {{"),
            format!("    {packet}.extract({telemetry});"),
            format!("    {field} = {cast}{saved_type};"),
            format!("    {standard}.packet_length = {standard}.packet_length - {bytes};"),
            "}".to_owned(),
        ];
        let indent = rewriter.indentation(self.extract.loc).to_owned();
        rewriter
            .insert_after(self.extract.loc, lines.map(|line| format!("\n{indent}{line}")).concat());

        let added = &["tpc_telemetry", "tpc_handed"][..1 + usize::from(hands_over)];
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

    /// The first place that [`TagSite::link`] edits.
    pub fn first_edit(&self) -> Loc {
        self.extract.loc.min(self.emit.loc)
    }
}
