//! What the chip does around a program's blocks.

use super::{Chip, Intrinsic};
use crate::p4::typed::{BlockId, Expr, ExprKind, Node, Program, TypeId};

pub const PIPES: usize = 4;
/// The bits of a port's number below those of its pipe.
pub const LOCAL_PORT_BITS: u32 = 7;

/// Lengths count the frame check sequence, which frames here do not carry.
pub const FCS_BYTES: u64 = 4;

/// The bits of `drop_ctl`.
pub const DROPS: u64 = 1;
pub const DROPS_CPU_COPY: u64 = 2;
pub const DROPS_MIRROR: u64 = 4;

/// The bits of `parser_err`.
pub const NO_MATCH: u64 = 1;
pub const PARTIAL_HEADER: u64 = 2;

impl Chip {
    /// The ports of each pipe that lead back to its own ingress.
    pub fn recirculation_ports(self) -> impl Iterator<Item = u16> {
        let local = if self == Chip::Tofino1 { 68..=71 } else { 6..=6 };
        (0..PIPES as u16)
            .flat_map(move |pipe| local.clone().map(move |port| pipe << LOCAL_PORT_BITS | port))
    }
}

/// The structs whose fields mean nothing to the chip until they are written.
pub fn flagged_structs(program: &Program) -> Vec<TypeId> {
    let all =
        [Intrinsic::IngressForTm, Intrinsic::IngressForDeparser, Intrinsic::EgressForDeparser];
    all.iter().filter_map(|it| it.ty(program)).collect()
}

/// Ingress drops a packet with a parser error, unless its control or deparser reads `parser_err`.
pub fn reads_parser_error(program: &Program, blocks: &[BlockId]) -> bool {
    let (ty, reached) = (Intrinsic::IngressFromParser.ty(program), program.reached_from(blocks));
    let mut is_read = false;
    let mut look = |expr: &Expr| {
        if let ExprKind::Field(record, field) = &expr.kind
            && Some(record.ty) == ty
        {
            is_read |=
                program.record(record.ty).is_some_and(|it| it.fields[*field].name == "parser_err");
        }
    };
    reached.tables.iter().for_each(|&table| program[table].visit(&mut look));
    let mut look = |node: Node| {
        if let Node::Expr(expr) = node {
            look(expr);
        }
    };
    reached.blocks.iter().for_each(|&block| program[block].visit(&mut look));
    reached.routines.iter().for_each(|&routine| program[routine].body.visit(&mut look));
    is_read
}
